/* Reads the nodes and tetrahedra of a Gmsh 4.1 ASCII file whose node tags run from 1 without gaps. */
#include "tetmesh.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define MALFORMED "the mesh is not a Gmsh 4.1 ASCII file of tetrahedra"

enum { LINE_LENGTH = 1024, GMSH_TETRAHEDRON = 4 };

static bool find_section(gzFile file, const char *name)
{
  char line[LINE_LENGTH];

  while (gzgets(file, line, sizeof line))
    if (!strncmp(line, name, strlen(name))) return true;
  return false;
}

/* Reads a line, and its first `count` numbers. */
static bool read_reals(gzFile file, int count, double *numbers)
{
  char line[LINE_LENGTH], *at = gzgets(file, line, sizeof line), *end = NULL;

  if (!at) return false;
  for (int i = 0; i < count; i++, at = end) {
    numbers[i] = strtod(at, &end);
    if (end == at) return false;
  }
  return true;
}

/* The same for up to five counts or tags. */
static bool read_integers(gzFile file, int count, int32_t *numbers)
{
  double reals[5];

  if (!read_reals(file, count, reals)) return false;
  for (int i = 0; i < count; i++) {
    if (!(reals[i] >= 0 && reals[i] <= INT32_MAX)) return false;
    numbers[i] = (int32_t)reals[i];
  }
  return true;
}

/* A block lists its nodes' tags, then their coordinates. `tags` has room for every node. */
static bool read_node_block(gzFile file, int32_t *tags, TetMesh *mesh)
{
  int32_t header[4];

  if (!read_integers(file, 4, header) || header[3] > mesh->nodes) return false;
  for (int32_t i = 0; i < header[3]; i++)
    if (!read_integers(file, 1, &tags[i]) || tags[i] < 1 || tags[i] > mesh->nodes) return false;
  for (int32_t i = 0; i < header[3]; i++)
    if (!read_reals(file, 3, mesh->point[tags[i] - 1])) return false;
  return true;
}

static const char *read_nodes(gzFile file, TetMesh *mesh)
{
  int32_t header[2];

  if (!find_section(file, "$Nodes") || !read_integers(file, 2, header) || header[1] == 0) return MALFORMED;
  mesh->nodes = header[1];
  mesh->point = calloc(mesh->nodes, sizeof *mesh->point);

  int32_t    *tags  = calloc(mesh->nodes, sizeof *tags);
  const char *error = mesh->point && tags ? NULL : OUT_OF_MEMORY;

  for (int32_t block = 0; block < header[0] && !error; block++)
    if (!read_node_block(file, tags, mesh)) error = MALFORMED;
  free(tags);
  return error;
}

static bool read_element_block(gzFile file, int32_t room, TetMesh *mesh)
{
  int32_t header[4], element[5];

  if (!read_integers(file, 4, header) || header[3] > room - mesh->cells) return false;

  const bool wanted = header[2] == GMSH_TETRAHEDRON;

  for (int32_t i = 0; i < header[3]; i++) {
    if (!read_integers(file, wanted ? 5 : 1, element)) return false;
    if (!wanted) continue;
    for (int c = 0; c < 4; c++) {
      if (element[c + 1] < 1 || element[c + 1] > mesh->nodes) return false;
      mesh->corner[mesh->cells][c] = element[c + 1] - 1;
    }
    mesh->cells++;
  }
  return true;
}

static const char *read_elements(gzFile file, TetMesh *mesh)
{
  int32_t header[2];

  if (!find_section(file, "$Elements") || !read_integers(file, 2, header) || header[1] == 0) return MALFORMED;
  mesh->corner = calloc(header[1], sizeof *mesh->corner);
  if (!mesh->corner) return OUT_OF_MEMORY;
  for (int32_t block = 0; block < header[0]; block++)
    if (!read_element_block(file, header[1], mesh)) return MALFORMED;
  return mesh->cells > 0 ? NULL : MALFORMED;
}

const char *tetmesh_read(const char *path, TetMesh *mesh)
{
  gzFile file = gzopen(path, "rb");

  *mesh = (TetMesh){0};
  if (!file) return "cannot open the mesh file";

  const char *error = find_section(file, "$MeshFormat") && find_section(file, "4.1 0 ") ? read_nodes(file, mesh) : MALFORMED;

  if (!error) error = read_elements(file, mesh);
  if (error) tetmesh_free(mesh);
  gzclose(file);
  return error;
}
