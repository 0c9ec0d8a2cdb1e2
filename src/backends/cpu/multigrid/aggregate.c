/* From the roots to the aggregate of each row. */
#include "backends/cpu/multigrid/multigrid.h"

typedef struct {
  const LevelRows *rows;
  Aggregates      *aggregates;
  Grouping        *grouping;
  int32_t         *root_of;
  int64_t         *first_numbers; /* of each thread's roots */
} Joining;

static EsslaStatus count_roots(const void *context, Range nodes, int part)
{
  const Joining *job   = context;
  int32_t        count = 0;
  for (int32_t node = nodes.begin; node < nodes.end; node++) count += job->root_of[node] == node;
  job->first_numbers[part] = count;
  return ESSLA_OK;
}

/* What it writes for other nodes is replaced when they join. */
static EsslaStatus number_roots(const void *context, Range nodes, int part)
{
  const Joining *job    = context;
  int32_t        number = (int32_t)job->first_numbers[part];
  for (int32_t node = nodes.begin; node < nodes.end; node++) {
    job->grouping->of_node[node] = number;
    number += job->root_of[node] == node;
  }
  return ESSLA_OK;
}

static int32_t root_to_follow(const StrongGraph *graph, const int32_t *root_of, int32_t node)
{
  int32_t leader = NO_AGGREGATE;
  float   pull   = 0;
  for (int32_t k = graph->edges[node].begin; k < graph->edges[node].end; k++) {
    const int32_t other = graph->neighbour[k];
    if (root_of[other] == NO_AGGREGATE || !pulls_harder(graph->strength[k], other, pull, leader)) continue;
    leader = other;
    pull   = graph->strength[k];
  }
  return leader == NO_AGGREGATE ? NO_AGGREGATE : root_of[leader];
}

static EsslaStatus join_roots(const void *context, Range nodes, int part)
{
  const Joining     *job     = context;
  const StrongGraph *graph   = &job->grouping->graph;
  int32_t           *of_node = job->grouping->of_node;
  (void)part;
  for (int32_t node = nodes.begin; node < nodes.end; node++) {
    const int32_t root = job->root_of[node] == NO_AGGREGATE ? root_to_follow(graph, job->root_of, node) : job->root_of[node];
    const Range   rows = rows_of_node(job->rows, node);
    if (root != node) of_node[node] = root == NO_AGGREGATE ? NO_AGGREGATE : of_node[root];
    for (int32_t row = rows.begin; row < rows.end; row++)
      job->aggregates->of_row[row] = graph->scale[row] == 0 ? NO_AGGREGATE : of_node[node];
  }
  return ESSLA_OK;
}

static EsslaStatus gather_nodes(const Team *team, double threshold, Joining *job)
{
  TRY(allocate_zeros(sizeof *job->grouping, &job->grouping));
  job->aggregates->own = job->grouping;
  StrongGraph *graph   = &job->grouping->graph;
  TRY(essla_find_strong_graph(team, threshold, graph));
  TRY(essla_allocate((size_t)graph->nodes * sizeof *job->root_of, &job->root_of));
  TRY(essla_find_roots(team, graph, job->root_of));

  TRY(essla_allocate((size_t)team->parts * sizeof *job->first_numbers, &job->first_numbers));
  TRY(essla_allocate((size_t)graph->nodes * sizeof *job->grouping->of_node, &job->grouping->of_node));
  TRY(essla_multigrid_run(team, count_roots, job));
  job->aggregates->count = (int32_t)essla_counts_to_starts(team->parts, job->first_numbers);
  TRY(essla_multigrid_run(team, number_roots, job));
  return essla_multigrid_run(team, join_roots, job);
}

EsslaStatus essla_cpu_aggregate(const Execution *run, const LevelRows *rows, double threshold, Aggregates *aggregates)
{
  const Team team = essla_multigrid_team(run, rows);
  Joining    job  = {.rows = rows, .aggregates = aggregates};
  aggregates->own = NULL;

  const EsslaStatus status = gather_nodes(&team, threshold, &job);
  free(job.root_of);
  free(job.first_numbers);
  if (status != ESSLA_OK) essla_cpu_release_aggregates(aggregates);
  return status;
}

void essla_cpu_release_aggregates(Aggregates *aggregates)
{
  Grouping *grouping = aggregates->own;
  if (!grouping) return;
  free(grouping->graph.edges);
  free(grouping->graph.neighbour);
  free(grouping->graph.strength);
  free(grouping->graph.scale);
  free(grouping->of_node);
  free(grouping);
  aggregates->own = NULL;
}
