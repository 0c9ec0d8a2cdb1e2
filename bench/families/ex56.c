/* ex56: the operator of PETSc's elasticity tutorial of that name, at any size. Trilinear elements fill the unit cube, a sphere at its
   centre is soft, and the bottom is clamped by clearing its rows and columns. */
#include "generators.h"

#include <math.h>
#include <stdlib.h>

/* The tutorial's material and boundary. The moduli are for Young's 1 and Poisson's ratio 0.25. */
static const double SHEAR = 0.4, BULK = 2.0 / 3, SOFT_RADIUS = 0.25, SOFTNESS = 1e-3, CLAMPED_DIAGONAL = 0.1;

typedef struct {
  int32_t side; /* in nodes */
  double  element[8][8][3][3];
} Cube;

static int32_t side_for(const FamilyRequest *request)
{
  return (int32_t)fmax(2, round(cbrt((double)request->nonzeros / (27 * 9)) + 2.0 / 3));
}

/* Over the unit cell: corner a's shape function, differentiated along i, times b's along j. A corner's bits are its coordinates. */
static double integrate(int a, int i, int b, int j)
{
  double product = 1;

  for (int axis = 0; axis < 3; axis++) {
    const double slope_a = a >> axis & 1 ? 1 : -1, slope_b = b >> axis & 1 ? 1 : -1;

    if (axis == i && axis == j) product *= slope_a * slope_b;
    else if (axis == i || axis == j) product *= (axis == i ? slope_a : slope_b) / 2;
    else product *= slope_a == slope_b ? 1.0 / 3 : 1.0 / 6;
  }
  return product;
}

/* The volume's change is taken as constant in a cell. */
static void make_element(Cube *cube)
{
  for (int a = 0; a < 8; a++)
    for (int b = 0; b < 8; b++)
      for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
          const double along            = i == j ? integrate(a, 0, b, 0) + integrate(a, 1, b, 1) + integrate(a, 2, b, 2) : 0;
          const double mean_dilatations = (a >> i & 1) == (b >> j & 1) ? 1.0 / 16 : -1.0 / 16;

          cube->element[a][b][i][j] = SHEAR * (along + integrate(a, j, b, i) - 2 * integrate(a, i, b, j) / 3) + BULK * mean_dilatations;
        }
}

static void find_place(int32_t side, int32_t node, int32_t place[3])
{
  place[0] = node % side;
  place[1] = node / side % side;
  place[2] = node / side / side;
}

/* Adds up the cells that hold both nodes, in an order that does not depend on which comes first. */
static double couple(const Cube *cube, const int32_t from[3], int i, const int32_t to[3], int j)
{
  const int32_t cells = cube->side - 1;
  double        sum   = 0;

  for (int a = 7; a >= 0; a--) {
    double distance = 0;
    int    b        = 0;
    bool   shared   = true;

    for (int axis = 0; axis < 3; axis++) {
      const int32_t cell = from[axis] - (a >> axis & 1), corner = to[axis] - cell;
      const double  off_centre = (cell + 0.5) / cells - 0.5;

      shared &= cell >= 0 && cell < cells && corner >= 0 && corner <= 1;
      b |= (corner & 1) << axis;
      distance += off_centre * off_centre;
    }
    if (!shared) continue;

    const double clamping = from[2] > 0 && to[2] > 0 ? 1 : a == b && i == j ? CLAMPED_DIAGONAL : 0;

    sum += (sqrt(distance) < SOFT_RADIUS ? SOFTNESS : 1) * clamping * cube->element[a][b][i][j];
  }
  return sum;
}

static int32_t room(const void *context, int32_t row)
{
  (void)context;
  (void)row;
  return 27 * 3;
}

static int32_t write_row(const void *context, int32_t row, int32_t *columns, double *values)
{
  const Cube *cube = context;
  int32_t     from[3], length = 0;

  find_place(cube->side, row / 3, from);
  for (int32_t neighbour = 0; neighbour < 27; neighbour++) {
    int32_t to[3];
    bool    inside = true;

    find_place(3, neighbour, to);
    for (int axis = 0; axis < 3; axis++) {
      to[axis] += from[axis] - 1;
      inside &= to[axis] >= 0 && to[axis] < cube->side;
    }
    for (int j = 0; inside && j < 3; j++) {
      columns[length]  = 3 * (to[0] + cube->side * (to[1] + cube->side * to[2])) + j;
      values[length++] = couple(cube, from, row % 3, to, j);
    }
  }
  return length;
}

const char *generate_ex56(const FamilyRequest *request, Csr *matrix)
{
  Cube          cube = {.side = side_for(request)};
  const int64_t rows = 3 * (int64_t)cube.side * cube.side * cube.side;

  make_element(&cube);
  return csr_build(&(RowSource){rows, rows, &cube, room, write_row}, matrix);
}

const char *locate_ex56(const FamilyRequest *request, double **coordinates)
{
  const int32_t side = side_for(request), nodes = side * side * side;

  *coordinates = malloc(3 * (size_t)nodes * sizeof(double));
  if (!*coordinates) return OUT_OF_MEMORY;
  for (int32_t node = 0; node < nodes; node++) {
    int32_t place[3];

    find_place(side, node, place);
    for (int axis = 0; axis < 3; axis++) (*coordinates)[3 * (int64_t)node + axis] = (double)place[axis] / (side - 1);
  }
  return NULL;
}
