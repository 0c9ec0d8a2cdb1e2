/* The graph of strong connections, in one pass over the matrix. */
#include "backends/cpu/multigrid/multigrid.h"

typedef struct {
  const LevelRows *rows;
  StrongGraph     *graph;
  double           threshold;
} Weighing;

static bool is_lone(const LevelRows *rows, int32_t row)
{
  const Range local = entries_of_row(&rows->local, row), remote = entries_of_row(&rows->remote, row);
  for (int32_t k = local.begin; k < local.end; k++)
    if (rows->local.column[k] != row && couples_row(rows->local.value[k], rows->diagonal[row])) return false;
  for (int32_t k = remote.begin; k < remote.end; k++)
    if (couples_row(rows->remote.value[k], rows->diagonal[row])) return false;
  return true;
}

static EsslaStatus scale_rows(const void *context, Range nodes, int part)
{
  const Weighing *job  = context;
  const Range     rows = rows_of_nodes(job->rows, nodes);
  (void)part;
  for (int32_t row = rows.begin; row < rows.end; row++)
    job->graph->scale[row] = row_scale(job->rows->diagonal[row], is_lone(job->rows, row));
  return ESSLA_OK;
}

/* The two list a node's connections, and return how many. The one to itself has no strength. */
static int32_t weigh_row(const Csr *local, const double *scale, int32_t row, int32_t *neighbour, float *strength)
{
  const Range entries = entries_of_row(local, row);
  for (int32_t k = entries.begin; k < entries.end; k++) {
    const int32_t column         = local->column[k];
    neighbour[k - entries.begin] = column;
    strength[k - entries.begin]  = entry_strength(local->value[k], scale[row], scale[column] * (column != row), true);
  }
  return entries.end - entries.begin;
}

/* A neighbour that the node's first row lacks may be listed more than once, which changes nothing. */
static int32_t weigh_blocks(const LevelRows *rows, const double *scale, int32_t node, int32_t *neighbour, float *strength)
{
  const Csr    *local = &rows->local;
  const int32_t block = rows->block;
  int32_t       count = 0;
  for (int32_t component = 0, row = node * block; component < block; component++, row++) {
    const Range entries = entries_of_row(local, row);
    for (int32_t k = entries.begin, place = 0; k < entries.end;) {
      const int32_t other = local->column[k] / block, first = other * block;
      float         strongest = 0;
      for (; k < entries.end && local->column[k] < first + block; k++) {
        const int32_t column = local->column[k];
        const float   entry  = entry_strength(local->value[k], scale[row], scale[column], column - first == component);
        strongest            = LARGER(entry, strongest);
      }
      if (other == node) continue;
      while (place < count && neighbour[place] < other) place++;
      if (place < count && neighbour[place] == other) {
        strength[place] = LARGER(strongest, strength[place]);
        place++;
      } else {
        neighbour[count]  = other;
        strength[count++] = strongest;
      }
    }
  }
  return count;
}

static float strongest_ghost(const LevelRows *rows, const double *scale, int32_t node)
{
  const Range own       = rows_of_node(rows, node);
  float       strongest = 0;
  for (int32_t row = own.begin; row < own.end; row++) {
    const Range entries = entries_of_row(&rows->remote, row);
    for (int32_t k = entries.begin; k < entries.end; k++) strongest = fmaxf(ghost_strength(rows->remote.value[k], scale[row]), strongest);
  }
  return strongest;
}

static int32_t keep_strong(double threshold, float strongest, int32_t count, int32_t *neighbour, float *strength)
{
  int32_t kept = 0;
  for (int32_t k = 0; k < count; k++) strongest = LARGER(strength[k], strongest);
  for (int32_t k = 0; k < count; k++) {
    neighbour[kept] = neighbour[k];
    strength[kept]  = strength[k];
    kept += is_strong(strength[k], strongest, threshold);
  }
  return kept;
}

static EsslaStatus list_strong(const void *context, Range nodes, int part)
{
  const Weighing    *job   = context;
  const LevelRows   *rows  = job->rows;
  const StrongGraph *graph = job->graph;
  int32_t            end   = entries_of_rows(&rows->local, rows_of_nodes(rows, nodes)).begin;
  (void)part;
  for (int32_t node = nodes.begin; node < nodes.end; node++) {
    int32_t      *neighbour = graph->neighbour + end;
    float        *strength  = graph->strength + end;
    const int32_t count     = rows->block == 1 ? weigh_row(&rows->local, graph->scale, node, neighbour, strength)
                                               : weigh_blocks(rows, graph->scale, node, neighbour, strength);
    graph->edges[node] =
        (Range){end, end + keep_strong(job->threshold, strongest_ghost(rows, graph->scale, node), count, neighbour, strength)};
    end = graph->edges[node].end;
  }
  return ESSLA_OK;
}

EsslaStatus essla_find_strong_graph(const Team *team, double threshold, StrongGraph *graph)
{
  const Csr     *local = &team->rows->local;
  const Weighing job   = {team->rows, graph, threshold_for_block(threshold, team->rows->block)};
  graph->nodes         = local->rows / team->rows->block;
  TRY(essla_allocate((size_t)local->rows * sizeof *graph->scale, &graph->scale));
  TRY(essla_allocate((size_t)graph->nodes * sizeof *graph->edges, &graph->edges));
  TRY(essla_allocate((size_t)local->entries * sizeof *graph->neighbour, &graph->neighbour));
  TRY(essla_allocate((size_t)local->entries * sizeof *graph->strength, &graph->strength));
  TRY(essla_multigrid_run(team, scale_rows, &job));
  return essla_multigrid_run(team, list_strong, &job);
}
