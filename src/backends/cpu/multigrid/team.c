/* Sharing a level's nodes among threads. */
#include "backends/cpu/multigrid/multigrid.h"
#include "backends/cpu/spgemm/spgemm.h"

typedef struct {
  const LevelRows *rows;
  NodeTask        *task;
  const void      *context;
} NodeJob;

Team essla_multigrid_team(const Execution *run, const LevelRows *rows)
{
  return (Team){rows, essla_cpu_threads(run, &rows->local)};
}

Range essla_nodes_of_part(const LevelRows *rows, int part, int parts)
{
  const Range share = essla_cpu_rows_of_thread(&rows->local, part, parts);
  return (Range){share.begin / rows->block, share.end / rows->block};
}

static EsslaStatus run_on_nodes(void *context, int part, int parts)
{
  const NodeJob *job = context;
  return job->task(job->context, essla_nodes_of_part(job->rows, part, parts), part);
}

EsslaStatus essla_multigrid_run(const Team *team, NodeTask *task, const void *context)
{
  return essla_spgemm_run(&(Execution){.threads = team->parts}, team->parts, run_on_nodes, &(NodeJob){team->rows, task, context});
}

int64_t essla_counts_to_starts(int parts, int64_t *counts)
{
  int64_t sum = 0;
  for (int part = 0; part < parts; part++) {
    sum += counts[part];
    counts[part] = sum - counts[part];
  }
  return sum;
}
