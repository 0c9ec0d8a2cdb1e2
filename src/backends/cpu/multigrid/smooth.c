/* The prolongator's values. Each row adds its terms where they belong in the result. */
#include "backends/cpu/multigrid/multigrid.h"

#define SPECIALISED static inline __attribute__((always_inline))

typedef struct {
  const LevelRows *rows;
  const Tentative *tentative;
  const Csr       *pattern;
  double           damping;
  double          *values;
} Smoothing;

SPECIALISED void add_multiple(int modes, double factor, const double *restrict from, double *restrict to)
{
#pragma GCC unroll 6
  for (int mode = 0; mode < modes; mode++) to[mode] += factor * from[mode];
}

/* `end_of` gives each aggregate the end of its entries in the latest row that had any. */
SPECIALISED void smooth_row(const Smoothing *job, int modes, int32_t row, int32_t *end_of)
{
  const Tentative *tentative = job->tentative;
  const Csr       *local     = &job->rows->local;
  const int32_t   *of_row    = tentative->aggregates->of_row;
  const Range      entries = entries_of_row(job->pattern, row), own = entries_of_row(local, row);
  const double     factor = -job->damping / job->rows->diagonal[row];
  double           lost[MOST_MODES];
  bool             dropped = false;
  for (int mode = 0; mode < modes; mode++) lost[mode] = 0;
  for (int32_t k = entries.begin; k < entries.end; k += modes) {
    end_of[job->pattern->column[k] / modes] = k + modes;
    for (int mode = 0; mode < modes; mode++) job->values[k + mode] = 0;
  }

  for (int32_t k = own.begin; k < own.end; k++) {
    const int32_t column = local->column[k], aggregate = of_row[column];
    const double  value = factor * local->value[k];
    if (aggregate == NO_AGGREGATE) continue;
    if (end_of[aggregate] > entries.begin)
      add_multiple(modes, value, tentative->values + (int64_t)column * modes, job->values + end_of[aggregate] - modes);
    else {
      add_lost_modes(tentative, column, value, lost);
      dropped = true;
    }
  }

  double *own_values = job->values + end_of[of_row[row]] - modes;
  if (dropped) lump_lost_modes(tentative, of_row[row], lost);
  add_multiple(modes, 1, lost, own_values);
  add_multiple(modes, 1, tentative->values + (int64_t)row * modes, own_values);
}

SPECIALISED void smooth_rows(const Smoothing *job, int modes, Range rows, int32_t *end_of)
{
  for (int32_t row = rows.begin; row < rows.end; row++)
    if (job->tentative->aggregates->of_row[row] != NO_AGGREGATE) smooth_row(job, modes, row, end_of);
}

static EsslaStatus smooth_nodes(const void *context, Range nodes, int part)
{
  const Smoothing *job  = context;
  const Range      rows = rows_of_nodes(job->rows, nodes);
  int32_t         *end_of;
  (void)part;
  TRY(allocate_zeros((size_t)job->tentative->aggregates->count * sizeof *end_of, &end_of));
  switch (job->tentative->modes) {
  case 1: smooth_rows(job, 1, rows, end_of); break;
  case 3: smooth_rows(job, 3, rows, end_of); break;
  case 6: smooth_rows(job, 6, rows, end_of); break;
  default: smooth_rows(job, job->tentative->modes, rows, end_of); break;
  }
  free(end_of);
  return ESSLA_OK;
}

EsslaStatus essla_cpu_smooth(const Execution *run, const LevelRows *rows, const Tentative *tentative, double damping, const Csr *pattern,
                             double *values)
{
  const Team team = essla_multigrid_team(run, rows);
  Smoothing  job  = {rows, tentative, pattern, damping, NULL};
  job.values      = values;
  return essla_multigrid_run(&team, smooth_nodes, &job);
}
