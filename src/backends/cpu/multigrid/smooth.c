/* The prolongator's values. Adding to a place that has only just been looked up stalls the processor, so the terms of one block are
   first added in registers. */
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

/* Puts a row of -damping D^-1 A T into the result, and what was dropped into `lost`. `end_of` gives each aggregate the end of its entries
   in the latest row that had any. */
SPECIALISED void sum_row(const Smoothing *job, int modes, int32_t row, const int32_t *end_of, double *lost)
{
  const Tentative *tentative = job->tentative;
  const Csr       *local     = &job->rows->local;
  const int32_t   *of_row    = tentative->aggregates->of_row;
  const Range      entries = entries_of_row(job->pattern, row), terms = entries_of_row(local, row);
  const double     factor = -job->damping / job->rows->diagonal[row];
  const int32_t    block  = modes == 1 ? 1 : job->rows->block;
  for (int32_t k = terms.begin; k < terms.end;) {
    /* A run ends with a block's length at the latest, where the processor can foresee it. */
    const int32_t aggregate = of_row[local->column[k]], end = k + SMALLER(block, terms.end - k);
    double        run[MOST_MODES];
    for (int mode = 0; mode < modes; mode++) run[mode] = 0;
    do add_multiple(modes, factor * local->value[k], tentative->values + (int64_t)local->column[k] * modes, run);
    while (++k < end && of_row[local->column[k]] == aggregate);
    if (aggregate == NO_AGGREGATE) continue;
    if (end_of[aggregate] > entries.begin) add_multiple(modes, 1, run, job->values + end_of[aggregate] - modes);
    else add_lost_terms(modes, triangle_of(tentative, aggregate), 1, run, lost);
  }
}

SPECIALISED void smooth_row(const Smoothing *job, int modes, int32_t row, int32_t *end_of)
{
  const Tentative *tentative = job->tentative;
  const int32_t    own       = tentative->aggregates->of_row[row];
  const Range      entries   = entries_of_row(job->pattern, row);
  double           lost[MOST_MODES];
  if (own == NO_AGGREGATE) return;
  for (int mode = 0; mode < modes; mode++) lost[mode] = 0;
  for (int32_t k = entries.begin; k < entries.end; k += modes) {
    end_of[job->pattern->column[k] / modes] = k + modes;
    for (int mode = 0; mode < modes; mode++) job->values[k + mode] = 0;
  }
  sum_row(job, modes, row, end_of, lost);

  double *own_values = job->values + end_of[own] - modes;
  lump_lost_modes(tentative, own, lost);
  add_multiple(modes, 1, lost, own_values);
  add_multiple(modes, 1, tentative->values + (int64_t)row * modes, own_values);
}

SPECIALISED void smooth_rows(const Smoothing *job, int modes, Range rows, int32_t *end_of)
{
  for (int32_t row = rows.begin; row < rows.end; row++) smooth_row(job, modes, row, end_of);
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
