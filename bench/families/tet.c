/* tet: P1 linear elasticity on a refined Gmsh mesh. The body is free, so its rigid motions are the null space.

   A thread assembles the three rows of a node from the cells around it, always in the same order. */
#include "tetmesh.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

#define MESH_FILE "meshes/gridap_solid.msh.gz"

/* Lame's parameters for Young's modulus 1 and Poisson's ratio 0.3. */
static const double LAMBDA = 0.3 / (1.3 * 0.4), MU = 1 / 2.6;

/* A fine mesh has about 6 cells and 15 blocks of 9 entries for each node. */
static const double NONZEROS_A_CELL = 15.0 * 9 / 6;

typedef struct {
  double volume, gradient[4][3]; /* of the corners' shape functions */
} Shape;

static double dot(const double a[3], const double b[3])
{
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static Shape find_shape(const TetMesh *mesh, const int32_t corner[4])
{
  Shape  shape = {0};
  double edge[3][3], normal[3][3];

  for (int e = 0; e < 3; e++)
    for (int i = 0; i < 3; i++) edge[e][i] = mesh->point[corner[e + 1]][i] - mesh->point[corner[0]][i];
  for (int e = 0; e < 3; e++) {
    const double *a = edge[(e + 1) % 3], *b = edge[(e + 2) % 3];

    for (int i = 0; i < 3; i++) normal[e][i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
  }
  const double determinant = dot(edge[0], normal[0]), inverse = 1 / determinant;

  shape.volume = fabs(determinant) / 6;
  for (int e = 0; e < 3; e++) {
    for (int i = 0; i < 3; i++) {
      shape.gradient[e + 1][i] = normal[e][i] * inverse;
      shape.gradient[0][i] -= shape.gradient[e + 1][i];
    }
  }
  return shape;
}

/* Adds the coupling of two corners, with gradients a and b, to a 3 x 3 block whose rows lie `stride` apart. */
static void add_block(double volume, const double a[3], const double b[3], int64_t stride, double *block)
{
  const double along = MU * dot(a, b);

  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) block[i * stride + j] += volume * (LAMBDA * (a[i] * b[j]) + MU * (a[j] * b[i]) + (i == j ? along : 0));
}

static void assemble_node(const TetMesh *mesh, const NodeLists *cells, const NodeLists *neighbours, int32_t node, double *rows)
{
  const int32_t *neighbour = neighbours->item + neighbours->start[node];
  const int64_t  blocks    = node_list_length(neighbours, node);

  for (int32_t k = cells->start[node]; k < cells->start[node + 1]; k++) {
    const int32_t *corner = mesh->corner[cells->item[k]];
    const Shape    shape  = find_shape(mesh, corner);
    const int      self   = (corner[1] == node) + 2 * (corner[2] == node) + 3 * (corner[3] == node);

    for (int c = 0; c < 4; c++) {
      int32_t place = 0;

      for (int64_t i = 0; i < blocks; i++) place += neighbour[i] < corner[c];
      add_block(shape.volume, shape.gradient[self], shape.gradient[c], 3 * blocks, rows + 3 * (int64_t)place);
    }
  }
}

static int32_t row_length(const void *context, int32_t row)
{
  return 3 * node_list_length(context, row / 3);
}

static int32_t write_zeros(const void *context, int32_t row, int32_t *columns, double *values)
{
  const NodeLists *neighbours = context;
  const int32_t    length     = row_length(neighbours, row);

  for (int32_t k = 0; k < length; k++) {
    columns[k] = 3 * neighbours->item[neighbours->start[row / 3] + k / 3] + k % 3;
    values[k]  = 0;
  }
  return length;
}

const char *tetmesh_for_request(const FamilyRequest *request, TetMesh *mesh)
{
  char    path[PATH_MAX];
  TetMesh coarse;

  *mesh = (TetMesh){0};
  if (snprintf(path, sizeof path, "%s/" MESH_FILE, request->folder) >= (int)sizeof path) return "the folder's name is too long";

  const char *error = tetmesh_read(path, &coarse);

  if (error) return error;
  error = tetmesh_refine(&coarse, (int)fmax(1, round(cbrt((double)request->nonzeros / (NONZEROS_A_CELL * coarse.cells)))), mesh);
  if (!error) error = tetmesh_renumber(mesh);
  if (error) tetmesh_free(mesh);
  tetmesh_free(&coarse);
  return error;
}

const char *generate_tet(const FamilyRequest *request, Csr *matrix)
{
  TetMesh       mesh;
  NodeLists     cells = {0}, neighbours = {0};
  const char   *error = tetmesh_for_request(request, &mesh);
  const int64_t rows  = 3 * (int64_t)mesh.nodes;

  if (!error) error = tetmesh_find_cells(&mesh, &cells);
  if (!error) error = tetmesh_find_neighbours(&mesh, &cells, &neighbours);
  if (!error) error = csr_build(&(RowSource){rows, rows, &neighbours, row_length, write_zeros}, matrix);
  if (!error) {
#pragma omp parallel for
    for (int32_t node = 0; node < mesh.nodes; node++)
      assemble_node(&mesh, &cells, &neighbours, node, matrix->values + matrix->row_start[3 * (int64_t)node]);
  }
  node_lists_free(&cells);
  node_lists_free(&neighbours);
  tetmesh_free(&mesh);
  return error;
}

const char *locate_tet(const FamilyRequest *request, double **coordinates)
{
  TetMesh     mesh;
  const char *error = tetmesh_for_request(request, &mesh);

  *coordinates = (double *)mesh.point;
  mesh.point   = NULL;
  tetmesh_free(&mesh);
  return error;
}
