/* Running the microkernels, on one thread or several. */
#include "backends/cpu/cpu.h"

static Operands from_row(Vectors vectors, int32_t row, double factor)
{
  return (Operands){vectors.x, vectors.z ? vectors.z + row : NULL, vectors.y + row, factor};
}

static void apply_share(const Kernels *kernels, const Plan *plan, int part, Vectors vectors)
{
  const Schedule *schedule = plan->schedule;
  const double    factor   = unscale(plan);
  const Share    *share    = &schedule->shares[part];
  for (const Tile *tile = plan->tiles + share->panels.begin; tile < plan->tiles + share->panels.end; tile++) {
    if (tile->form == FORM_COVERED || (tile->entries == 0 && vectors.z && vectors.z == vectors.y)) continue;
    PanelKernel *kernel = tile->form == ESSLA_KERNEL_DIAGONAL ? kernels->diagonal : kernels->sliced;
    kernel(tile, plan->pattern + tile->index_offset, plan->values + tile->value_offset, &schedule->lookaheads[tile - plan->tiles],
           from_row(vectors, tile->first_row, factor));
  }
  for (int32_t t = share->segments.begin; t < share->segments.end; t++) {
    const Tile    *tile   = &plan->tiles[t];
    SegmentKernel *kernel = tile->form == ESSLA_KERNEL_DENSE ? kernels->dense : kernels->balanced;
    const double   sum    = kernel(tile, plan->pattern + tile->index_offset, plan->values + tile->value_offset, vectors.x);
    if (tile->segment.pieces == 1) finish_row(vectors, tile->first_row, factor * sum);
    else plan->partial_sums[tile->segment.first_partial + tile->segment.piece] = sum;
  }
}

/* The pieces add up in their order in the row, whichever threads computed them. */
static void finish_split_rows(const Plan *plan, const Schedule *schedule, Vectors vectors)
{
  for (const SplitRow *split = schedule->split_rows; split < schedule->split_rows + schedule->split_row_count; split++) {
    double sum = 0;
    for (int32_t piece = 0; piece < split->pieces; piece++) sum += plan->partial_sums[split->first_partial + piece];
    finish_row(vectors, split->row, unscale(plan) * sum);
  }
}

/* When adding to y, steps over runs of empty rows, which are most of a parallel matrix's off-diagonal block. */
static void apply_rows(const Kernels *kernels, bool transposed, const Csr *csr, Range rows, Vectors vectors)
{
  enum { RUN = 64 };
  RowsKernel *kernel = transposed ? kernels->rows_transposed : kernels->rows;
  if (vectors.z != vectors.y || csr->entries >= csr->rows) {
    kernel(csr, rows.begin, rows.end, from_row(vectors, transposed ? 0 : rows.begin, 1));
    return;
  }
  for (int32_t begin = rows.begin; begin < rows.end; begin += RUN) {
    const int32_t end = SMALLER(begin + RUN, rows.end);
    if (csr->row_start[end] > csr->row_start[begin]) kernel(csr, begin, end, from_row(vectors, transposed ? 0 : begin, 1));
  }
}

typedef struct {
  const Kernels *kernels;
  const Csr     *csr;
  const Plan    *plan; /* NULL for a product in place */
  Vectors        vectors;
  int            parts;
} Product;

static void apply_part(const void *context, int part)
{
  const Product *product = context;
  if (product->plan) apply_share(product->kernels, product->plan, part, product->vectors);
  else apply_rows(product->kernels, false, product->csr, essla_cpu_rows_of_thread(product->csr, part, product->parts), product->vectors);
}

/* If OpenMP now allows fewer threads than there are shares, each takes several, and the bits stay the same. */
EsslaStatus essla_cpu_apply(const Execution *run, const Csr *csr, const Plan *plan, Vectors vectors)
{
  const Schedule *schedule = plan->schedule;
  const Product   product  = {essla_cpu_kernels(run), csr, plan, vectors, schedule->share_count};
  essla_cpu_run_parts(apply_part, &product, product.parts, essla_cpu_team(run, csr, schedule));
  finish_split_rows(plan, schedule, vectors);
  return ESSLA_OK;
}

EsslaStatus essla_cpu_apply_in_place(const Execution *run, const Csr *csr, Vectors vectors)
{
  const int threads = essla_cpu_threads(run, csr);
  essla_cpu_run_parts(apply_part, &(Product){essla_cpu_kernels(run), csr, NULL, vectors, threads}, threads, threads);
  return ESSLA_OK;
}

/* On one thread: rows scatter to the same entries of y. A matrix used this way often gets a transposed copy. */
EsslaStatus essla_cpu_apply_transposed_in_place(const Execution *run, const Csr *csr, Vectors vectors)
{
  const size_t bytes = (size_t)csr->columns * sizeof *vectors.y;
  if (!vectors.z) memset(vectors.y, 0, bytes);
  else if (vectors.z != vectors.y) memcpy(vectors.y, vectors.z, bytes);
  vectors.z = vectors.y;
  if (csr->entries > 0) apply_rows(essla_cpu_kernels(run), true, csr, (Range){0, csr->rows}, vectors);
  return ESSLA_OK;
}
