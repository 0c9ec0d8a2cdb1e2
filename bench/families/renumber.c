/* Reverse Cuthill-McKee, the numbering that finite element codes commonly give their nodes. */
#include "tetmesh.h"

#include <stdlib.h>
#include <string.h>

/* Breadth-first from the root, each node's new neighbours by rising degree. Fills `order` and returns how many it reached. */
static int32_t search(const NodeLists *neighbours, int32_t root, bool *seen, int32_t *order)
{
  int32_t reached = 1;

  order[0]   = root;
  seen[root] = true;
  for (int32_t next = 0; next < reached; next++) {
    const int32_t node = order[next], first_new = reached;

    for (int32_t k = neighbours->start[node]; k < neighbours->start[node + 1]; k++) {
      const int32_t other = neighbours->item[k];

      if (seen[other]) continue;
      seen[other] = true;

      int32_t place = reached++;

      for (; place > first_new && node_list_length(neighbours, order[place - 1]) > node_list_length(neighbours, other); place--)
        order[place] = order[place - 1];
      order[place] = other;
    }
  }
  return reached;
}

/* A first search of each component finds a far node, from which the second starts. */
static void order_nodes(const NodeLists *neighbours, int32_t nodes, bool *seen, int32_t *order)
{
  for (int32_t node = 0; node < nodes; node++) {
    if (seen[node]) continue;

    const int32_t reached = search(neighbours, node, seen, order);

    for (int32_t i = 0; i < reached; i++) seen[order[i]] = false;
    order += search(neighbours, order[reached - 1], seen, order);
  }
}

static const char *apply_reversed(const NodeLists *neighbours, TetMesh *mesh)
{
  bool    *seen        = calloc(mesh->nodes, sizeof *seen);
  int32_t *order       = calloc(mesh->nodes, sizeof *order);
  int32_t *number      = calloc(mesh->nodes, sizeof *number);
  double(*point)[3]    = calloc(mesh->nodes, sizeof *point);
  const bool allocated = seen && order && number && point;

  if (allocated) {
    order_nodes(neighbours, mesh->nodes, seen, order);
    for (int32_t i = 0; i < mesh->nodes; i++) number[order[i]] = mesh->nodes - 1 - i;
    for (int32_t node = 0; node < mesh->nodes; node++) memcpy(point[number[node]], mesh->point[node], sizeof *point);
    memcpy(mesh->point, point, mesh->nodes * sizeof *point);
    for (int32_t cell = 0; cell < mesh->cells; cell++)
      for (int c = 0; c < 4; c++) mesh->corner[cell][c] = number[mesh->corner[cell][c]];
  }
  free(seen);
  free(order);
  free(number);
  free(point);
  return allocated ? NULL : OUT_OF_MEMORY;
}

const char *tetmesh_renumber(TetMesh *mesh)
{
  NodeLists   cells = {0}, neighbours = {0};
  const char *error = tetmesh_find_cells(mesh, &cells);

  if (!error) error = tetmesh_find_neighbours(mesh, &cells, &neighbours);
  if (!error) error = apply_reversed(&neighbours, mesh);
  node_lists_free(&cells);
  node_lists_free(&neighbours);
  return error;
}
