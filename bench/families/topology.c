/* Which cells and nodes of a mesh touch each node. */
#include "tetmesh.h"

#include <stdlib.h>
#include <string.h>

void tetmesh_free(TetMesh *mesh)
{
  free(mesh->point);
  free(mesh->corner);
  *mesh = (TetMesh){0};
}

void node_lists_free(NodeLists *lists)
{
  free(lists->start);
  free(lists->item);
  *lists = (NodeLists){0};
}

static const char *node_lists_allocate(int32_t nodes, size_t items, NodeLists *lists)
{
  *lists = (NodeLists){calloc(nodes + 1, sizeof(int32_t)), calloc(items, sizeof(int32_t))};
  if (lists->start && lists->item) return NULL;
  node_lists_free(lists);
  return OUT_OF_MEMORY;
}

const char *tetmesh_find_cells(const TetMesh *mesh, NodeLists *cells)
{
  const char *error = node_lists_allocate(mesh->nodes, 4 * (size_t)mesh->cells, cells);

  if (error) return error;
  for (int32_t cell = 0; cell < mesh->cells; cell++)
    for (int c = 0; c < 4; c++) cells->start[mesh->corner[cell][c]]++;
  for (int32_t node = 0; node < mesh->nodes; node++) cells->start[node + 1] += cells->start[node];
  for (int32_t cell = mesh->cells - 1; cell >= 0; cell--)
    for (int c = 0; c < 4; c++) cells->item[--cells->start[mesh->corner[cell][c]]] = cell;
  return NULL;
}

/* Adds a node to an ascending list that may hold it already, and returns the new length. */
static int32_t insert_once(int32_t node, int32_t *list, int32_t length)
{
  int32_t place = 0, matches = 0;

  for (int32_t i = 0; i < length; i++) {
    place += list[i] < node;
    matches += list[i] == node;
  }
  if (matches) return length;
  memmove(list + place + 1, list + place, (length - place) * sizeof *list);
  list[place] = node;
  return length + 1;
}

/* Each node first writes its list where it has room for all the corners of its cells. The lists then close up. */
const char *tetmesh_find_neighbours(const TetMesh *mesh, const NodeLists *cells, NodeLists *neighbours)
{
  const char *error = node_lists_allocate(mesh->nodes, 16 * (size_t)mesh->cells, neighbours);

  if (error) return error;
#pragma omp parallel for
  for (int32_t node = 0; node < mesh->nodes; node++) {
    int32_t *list = neighbours->item + 4 * (size_t)cells->start[node], length = 0;

    for (int32_t k = cells->start[node]; k < cells->start[node + 1]; k++)
      for (int c = 0; c < 4; c++) length = insert_once(mesh->corner[cells->item[k]][c], list, length);
    neighbours->start[node + 1] = length;
  }
  for (int32_t node = 0; node < mesh->nodes; node++) {
    memmove(neighbours->item + neighbours->start[node], neighbours->item + 4 * (size_t)cells->start[node],
            neighbours->start[node + 1] * sizeof(int32_t));
    neighbours->start[node + 1] += neighbours->start[node];
  }
  return NULL;
}
