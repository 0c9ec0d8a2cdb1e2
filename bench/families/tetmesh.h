/* Tetrahedral meshes: read, refined and renumbered. Errors are as in families.h. */
#ifndef BENCH_FAMILIES_TETMESH_H
#define BENCH_FAMILIES_TETMESH_H

#include "generators.h"

typedef struct {
  int32_t nodes, cells;
  double (*point)[3];
  int32_t (*corner)[4];
} TetMesh;

/* A list of numbers for each node: item[start[node]] up to item[start[node + 1]]. */
typedef struct {
  int32_t *start, *item;
} NodeLists;

/* Reads Gmsh's format 4.1, ASCII, plain or gzip. */
const char *tetmesh_read(const char *path, TetMesh *mesh);

/* Cuts every edge into `pieces`, and so every cell into pieces^3 of equal volume. */
const char *tetmesh_refine(const TetMesh *coarse, int pieces, TetMesh *fine);

/* Renumbers the nodes by reverse Cuthill-McKee. */
const char *tetmesh_renumber(TetMesh *mesh);

/* The cells around each node, ascending. */
const char *tetmesh_find_cells(const TetMesh *mesh, NodeLists *cells);

/* The nodes that share a cell with each node, ascending, itself among them. */
const char *tetmesh_find_neighbours(const TetMesh *mesh, const NodeLists *cells, NodeLists *neighbours);

/* The mesh that the family `tet` is assembled on. */
const char *tetmesh_for_request(const FamilyRequest *request, TetMesh *mesh);

void tetmesh_free(TetMesh *mesh);
void node_lists_free(NodeLists *lists);

static inline int32_t node_list_length(const NodeLists *lists, int32_t node)
{
  return lists->start[node + 1] - lists->start[node];
}

#endif
