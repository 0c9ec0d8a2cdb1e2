/* What the CPU backend's files share. */
#pragma once
#include "backends/cpu/kernels.h"
#include "core/backend.h"
#include "core/watch.h"

typedef struct {
  int32_t begin, end;
} Range;

/* The tiles that one thread packs and later reads, so that their pages are near it. */
typedef struct {
  Range   panels, segments;         /* places in the plan's tiles */
  int64_t value_offset, value_room; /* in bytes, enough for fp64; what narrower values leave is never touched */
  int64_t value_bytes;
  int32_t largest_tile;
} Share;

typedef struct {
  int32_t row, first_partial, pieces;
} SplitRow;

typedef struct {
  Watch      watch;
  Lookahead *lookaheads; /* for each panel, what the next one needs */
  SplitRow  *split_rows;
  int32_t    split_row_count;
  int        share_count;
  Share      shares[];
} Schedule;

typedef void PartRunner(const void *context, int part);

/* schedule.c */
int         essla_cpu_threads_for(const Execution *run, int64_t work); /* in entries of a vector product */
void        essla_cpu_run_parts(PartRunner *run_part, const void *context, int parts, int threads);
int32_t     essla_cpu_row_after_work(const Csr *csr, int row_work, int64_t work);
int         essla_cpu_threads(const Execution *run, const Csr *csr);
int         essla_cpu_team(const Execution *run, const Csr *csr, const Schedule *schedule);
Range       essla_cpu_rows_of_thread(const Csr *csr, int thread, int threads);
EsslaStatus essla_cpu_schedule(int threads, Plan *plan);
void        essla_cpu_release_schedule(void *schedule);

/* isa.c */
EsslaIsa       essla_cpu_isa(const Execution *run);
const Kernels *essla_cpu_kernels(const Execution *run);

/* lookahead.c */
void essla_cpu_look_ahead(const Csr *csr, const Plan *plan, Range panels);

/* diagonals.c */
int  essla_cpu_count_diagonals(const Csr *csr, Range rows, int period, int most);
void essla_cpu_pack_diagonals(const Csr *csr, const Tile *tile, Diagonal *diagonals);

/* The entries of the backend's table. */
EsslaStatus essla_cpu_survey(const Execution *run, const Csr *csr, const TileRules *rules, Shape *signature);
EsslaStatus essla_cpu_pack_pattern(const Execution *run, const Csr *csr, Plan *plan);
EsslaStatus essla_cpu_load(const Execution *run, const Csr *csr, Plan *plan);
bool        essla_cpu_values_moved(const Csr *csr, const Plan *plan);
EsslaStatus essla_cpu_apply(const Execution *run, const Csr *csr, const Plan *plan, Vectors vectors);
EsslaStatus essla_cpu_apply_in_place(const Execution *run, const Csr *csr, Vectors vectors);
EsslaStatus essla_cpu_apply_transposed_in_place(const Execution *run, const Csr *csr, Vectors vectors);
EsslaStatus essla_cpu_transpose(const Execution *run, const Csr *csr, int32_t *row_start, int32_t *column, int32_t *source);

/* A slice's lanes that are busy at `step`, given how many were at the step before. */
static inline int busy_lanes(const uint8_t *lengths, int lanes, int64_t step)
{
  while (lengths[lanes - 1] <= step) lanes--;
  return lanes;
}
