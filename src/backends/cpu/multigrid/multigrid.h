/* What the CPU's files for smoothed aggregation share. */
#pragma once
#include "backends/cpu/cpu.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/multigrid/rules.h"

/* Each node's strong neighbours. A thread's lists lie end to end, and the room between two threads' is never touched. */
typedef struct {
  int32_t  nodes;
  Range   *edges;
  int32_t *neighbour;
  float   *strength;
  double  *scale; /* of each row */
} StrongGraph;

/* What Aggregates.own points to. */
typedef struct {
  StrongGraph graph;
  int32_t    *of_node;
} Grouping;

/* Threads that share a level's nodes, by their entries. */
typedef struct {
  const LevelRows *rows;
  int              parts;
} Team;

/* It can fail only for want of memory. */
typedef EsslaStatus NodeTask(const void *context, Range nodes, int part);

/* team.c */
Team        essla_multigrid_team(const Execution *run, const LevelRows *rows);
Range       essla_nodes_of_part(const LevelRows *rows, int part, int parts);
EsslaStatus essla_multigrid_run(const Team *team, NodeTask *task, const void *context);
int64_t     essla_counts_to_starts(int parts, int64_t *counts); /* returns their sum */

/* strength.c. After a failure the caller still releases the graph. */
EsslaStatus essla_find_strong_graph(const Team *team, double threshold, StrongGraph *graph);

/* roots.c. Gives each node the root whose neighbourhood it is in, or NO_AGGREGATE. */
EsslaStatus essla_find_roots(const Team *team, const StrongGraph *graph, int32_t *root_of);

/* The entries of the backend's table. */
EsslaStatus essla_cpu_aggregate(const Execution *run, const LevelRows *rows, double threshold, Aggregates *aggregates);
void        essla_cpu_release_aggregates(Aggregates *aggregates);
EsslaStatus essla_cpu_factor_modes(const Execution *run, const LevelRows *rows, const Aggregates *aggregates, int32_t modes,
                                   const double *fine, double *tentative, double *coarse);
EsslaStatus essla_cpu_find_prolongator(const Execution *run, const LevelRows *rows, const Tentative *tentative, int32_t **row_start,
                                       int32_t **column, int32_t *entries);
EsslaStatus essla_cpu_smooth(const Execution *run, const LevelRows *rows, const Tentative *tentative, double damping, const Csr *pattern,
                             double *values);
EsslaStatus essla_cpu_galerkin(const Execution *run, const Csr *local, const Csr *prolongator, int32_t modes, Csr *coarse,
                               int64_t *multiplications);

static inline Range equal_share(int64_t count, int part, int parts)
{
  return (Range){(int32_t)(count * part / parts), (int32_t)(count * (part + 1) / parts)};
}

static inline Range rows_of_nodes(const LevelRows *rows, Range nodes)
{
  return (Range){nodes.begin * rows->block, nodes.end * rows->block};
}

static inline Range rows_of_node(const LevelRows *rows, int32_t node)
{
  return rows_of_nodes(rows, (Range){node, node + 1});
}

/* Also of an absent block of ghosts. */
static inline Range entries_of_rows(const Csr *csr, Range rows)
{
  return csr->entries ? (Range){csr->row_start[rows.begin], csr->row_start[rows.end]} : (Range){0, 0};
}

static inline Range entries_of_row(const Csr *csr, int32_t row)
{
  return entries_of_rows(csr, (Range){row, row + 1});
}

static inline EsslaStatus allocate_zeros(size_t bytes, void *pointer)
{
  void *memory = calloc(LARGER(bytes, 1), 1); /* the pages that a thread does not use cost nothing */
  memcpy(pointer, &memory, sizeof memory);
  return memory ? ESSLA_OK : FAILURE(ESSLA_ERROR_MEMORY, "out of host memory: could not allocate %zu bytes", bytes);
}
