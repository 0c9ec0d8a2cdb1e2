/* Running the microkernels, on one thread or several. */
#include "backends/cpu/cpu.h"

static void apply_share(const Kernels *kernels, const Plan *plan, const Share *share, Vectors vectors)
{
  for (const Tile *tile = plan->tiles + share->panels.begin; tile < plan->tiles + share->panels.end; tile++) {
    if (tile->form == FORM_COVERED) continue;
    PanelKernel *kernel = tile->form == ESSLA_KERNEL_DIAGONAL ? kernels->diagonal : kernels->sliced;
    kernel(tile, plan->pattern + tile->index_offset, plan->values + tile->value_offset, &((const Schedule *)plan->schedule)->lookaheads[tile - plan->tiles], vectors);
  }
  for (int32_t t = share->segments.begin; t < share->segments.end; t++) {
    const Tile    *tile   = &plan->tiles[t];
    SegmentKernel *kernel = tile->form == ESSLA_KERNEL_DENSE ? kernels->dense : kernels->balanced;
    const double   sum    = kernel(tile, plan->pattern + tile->index_offset, plan->values + tile->value_offset, vectors.x);
    if (tile->segment.pieces == 1) finish_row(vectors, tile->first_row, sum);
    else plan->partial_sums[tile->segment.first_partial + tile->segment.piece] = sum;
  }
}

/* The pieces add up in their order in the row, whichever threads computed them. */
static void finish_split_rows(const Plan *plan, const Schedule *schedule, Vectors vectors)
{
  for (const SplitRow *split = schedule->split_rows; split < schedule->split_rows + schedule->split_row_count; split++) {
    double sum = 0;
    for (int32_t piece = 0; piece < split->pieces; piece++) sum += plan->partial_sums[split->first_partial + piece];
    finish_row(vectors, split->row, sum);
  }
}

/* Even a team of one costs OpenMP an allocation, so a single thread never enters a parallel region. */
EsslaStatus essla_cpu_apply(const Execution *run, const Csr *csr, const Plan *plan, Vectors vectors)
{
  (void)csr;
  const Kernels  *kernels  = essla_cpu_kernels(run);
  const Schedule *schedule = plan->schedule;
  if (schedule->share_count == 1) apply_share(kernels, plan, schedule->shares, vectors);
  else {
#pragma omp parallel for schedule(static) num_threads(schedule->share_count)
    for (int s = 0; s < schedule->share_count; s++) apply_share(kernels, plan, &schedule->shares[s], vectors);
  }
  finish_split_rows(plan, schedule, vectors);
  return ESSLA_OK;
}

EsslaStatus essla_cpu_apply_in_place(const Execution *run, const Csr *csr, Vectors vectors)
{
  RowsKernel *kernel  = essla_cpu_kernels(run)->rows;
  const int   threads = essla_cpu_threads(run, csr);
  if (threads == 1) kernel(csr, 0, csr->rows, vectors);
  else {
#pragma omp parallel for schedule(static) num_threads(threads)
    for (int thread = 0; thread < threads; thread++) {
      const Range rows = essla_cpu_rows_of_thread(csr, thread, threads);
      kernel(csr, rows.begin, rows.end, vectors);
    }
  }
  return ESSLA_OK;
}

/* On one thread: rows scatter to the same entries of y. A matrix used this way often gets a transposed copy. */
EsslaStatus essla_cpu_apply_transposed_in_place(const Execution *run, const Csr *csr, Vectors vectors)
{
  const size_t bytes = (size_t)csr->columns * sizeof *vectors.y;
  if (!vectors.z) memset(vectors.y, 0, bytes);
  else if (vectors.z != vectors.y) memcpy(vectors.y, vectors.z, bytes);
  if (csr->entries > 0) essla_cpu_kernels(run)->rows_transposed(csr, 0, csr->rows, vectors);
  return ESSLA_OK;
}
