/* Uniform refinement by Freudenthal's edgewise subdivision.

   With n pieces an edge, a cell is the simplex n >= a >= b >= c >= 0 of the integer lattice. Each unit cube splits into
   six tetrahedra, one for each order in which to step along the three axes; those inside the simplex are the children.
   A lattice point is a weighted mean of coarse nodes. A hash table of those weights joins the cells that share it. */
#include "random.h"
#include "tetmesh.h"

#include <stdlib.h>
#include <string.h>

/* The coarse nodes with positive weights, ascending, then zeros. */
typedef struct {
  int32_t node[4], weight[4];
} Mean;

typedef struct {
  const TetMesh *coarse;
  TetMesh       *fine;
  int            pieces;
  Mean          *mean;  /* of each fine node */
  int32_t       *table; /* fine nodes plus one; 0 is a free slot */
  size_t         slots;
  int32_t       *lattice; /* the current cell's fine nodes */
} Refinement;

static const int AXIS_ORDERS[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};

static int compare_nodes(const void *a, const void *b)
{
  return *(const int32_t *)a - *(const int32_t *)b;
}

static int32_t find_or_add_node(Refinement *work, const Mean *mean)
{
  uint64_t hash = 0;

  for (int c = 0; c < 4; c++) hash = random_open(hash, mean->node[c], mean->weight[c]).state;

  size_t slot = hash % work->slots;

  for (; work->table[slot]; slot = (slot + 1) % work->slots)
    if (!memcmp(&work->mean[work->table[slot] - 1], mean, sizeof *mean)) return work->table[slot] - 1;

  const int32_t node = work->fine->nodes++;

  work->table[slot] = node + 1;
  work->mean[node]  = *mean;
  for (int c = 0; c < 4; c++)
    for (int axis = 0; axis < 3; axis++)
      work->fine->point[node][axis] += (double)mean->weight[c] / work->pieces * work->coarse->point[mean->node[c]][axis];
  return node;
}

static int32_t *lattice_node(const Refinement *work, const int at[3])
{
  return &work->lattice[(at[0] * (work->pieces + 1) + at[1]) * (work->pieces + 1) + at[2]];
}

static void add_node(Refinement *work, const int32_t corner[4], const int at[3])
{
  const int weight[4] = {work->pieces - at[0], at[0] - at[1], at[1] - at[2], at[2]};
  Mean      mean      = {0};

  for (int c = 0, used = 0; c < 4; c++) {
    if (!weight[c]) continue;
    mean.node[used]     = corner[c];
    mean.weight[used++] = weight[c];
  }
  *lattice_node(work, at) = find_or_add_node(work, &mean);
}

static void add_child_if_inside(Refinement *work, const int origin[3], const int order[3])
{
  int     at[3]    = {origin[0], origin[1], origin[2]};
  int32_t child[4] = {*lattice_node(work, at)};

  for (int step = 0; step < 3; step++) {
    at[order[step]]++;
    if (at[0] < at[1] || at[1] < at[2]) return;
    child[step + 1] = *lattice_node(work, at);
  }
  memcpy(work->fine->corner[work->fine->cells++], child, sizeof child);
}

static void refine_cell(Refinement *work, int32_t cell)
{
  int32_t corner[4];

  memcpy(corner, work->coarse->corner[cell], sizeof corner);
  qsort(corner, 4, sizeof *corner, compare_nodes);
  for (int a = 0; a <= work->pieces; a++)
    for (int b = 0; b <= a; b++)
      for (int c = 0; c <= b; c++) add_node(work, corner, (int[]){a, b, c});
  for (int a = 0; a < work->pieces; a++)
    for (int b = 0; b <= a; b++)
      for (int c = 0; c <= b; c++)
        for (int order = 0; order < 6; order++) add_child_if_inside(work, (int[]){a, b, c}, AXIS_ORDERS[order]);
}

const char *tetmesh_refine(const TetMesh *coarse, int pieces, TetMesh *fine)
{
  const size_t n = pieces, cells = coarse->cells * n * n * n, most_nodes = coarse->cells * ((n + 1) * (n + 2) * (n + 3) / 6);
  Refinement   work = {.coarse = coarse, .fine = fine, .pieces = pieces, .slots = 2 * most_nodes};

  *fine = (TetMesh){0};
  if (4 * cells > INT32_MAX) return TOO_LARGE;
  fine->point  = calloc(most_nodes, sizeof *fine->point);
  fine->corner = calloc(cells, sizeof *fine->corner);
  work.mean    = calloc(most_nodes, sizeof *work.mean);
  work.table   = calloc(work.slots, sizeof *work.table);
  work.lattice = calloc((n + 1) * (n + 1) * (n + 1), sizeof *work.lattice);

  const bool allocated = fine->point && fine->corner && work.mean && work.table && work.lattice;

  if (!allocated) tetmesh_free(fine);
  for (int32_t cell = 0; allocated && cell < coarse->cells; cell++) refine_cell(&work, cell);
  free(work.mean);
  free(work.table);
  free(work.lattice);
  return allocated ? NULL : OUT_OF_MEMORY;
}
