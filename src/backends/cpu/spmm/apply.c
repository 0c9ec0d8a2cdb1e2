/* Setting a product up: how it reaches X and writes Y, its workspace, and its passes. */
#include "backends/cpu/spmm/spmm.h"

Access essla_cpu_spmm_access(const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands, int threads)
{
  const Layout *layout = layout_of(plan);
  if (operands->x.column_stride == 1) return ACCESS_ROWS;
  const bool    ring  = layout && layout->ring_rows * threads <= csr->columns;
  const int64_t light = layout ? plan->entries[SPMM_LIGHT] : csr->entries, rows = ring ? layout->repacked_rows : csr->columns;
  /* Block and heavy tiles can only read rows. */
  const bool needed = layout && light + plan->entries[SPMM_DIAGONAL] < csr->entries;
  if (!needed && (light <= REPACKED_USES * rows || operands->columns < FEWEST_LANES)) return ACCESS_STRIDED;
  return ring ? ACCESS_RING : ACCESS_WHOLE;
}

/* The workspace holds the threads' scratch if there is no packed copy to hold it, the repacked rows of X, and the threads' carries. */
typedef struct {
  int     threads, width;
  Access  access;
  int64_t stride, scratch_bytes, repacked_bytes, bytes;
} Setup;

static Setup set_up(const Execution *run, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands)
{
  const int64_t size    = scalar_bytes(csr->scalar);
  const int64_t work    = csr->entries + (int64_t)csr->rows * row_work(csr, operands->add);
  const int     useful  = essla_cpu_spmm_threads(run, work, operands->columns);
  const int     threads = plan ? SMALLER(useful, layout_of(plan)->threads) : useful;
  /* No more carries than Y has rows. */
  Setup setup  = {.threads = SMALLER(threads - 1, csr->rows) + 1, .width = SMALLER(operands->pass_columns, operands->columns)};
  setup.access = essla_cpu_spmm_access(csr, plan, operands, setup.threads);
  int64_t rows = setup.access == ACCESS_WHOLE ? csr->columns : 0;
  if (setup.access == ACCESS_RING) rows = layout_of(plan)->ring_rows * setup.threads;

  /* Rows are padded to whole cache lines where there is room, unless that would double them. */
  const int64_t row_bytes = setup.width * size, padded = round_up(row_bytes, LINE_BYTES);
  const int64_t carries = (setup.threads - 1) * row_bytes;
  const int64_t room    = ((int64_t)csr->rows + csr->columns) * operands->columns * size;
  setup.stride          = rows * padded + carries <= room && padded < 2 * row_bytes ? padded : row_bytes;
  setup.repacked_bytes  = rows * setup.stride;

  /* Light rows make do with less scratch, by taking fewer columns at a time. */
  const int64_t spare = (room - setup.repacked_bytes - carries) / setup.threads / LINE_BYTES * LINE_BYTES;
  if (!plan && setup.access != ACCESS_STRIDED && spare > STACK_SCRATCH) setup.scratch_bytes = SMALLER(spare, SCRATCH_BYTES);
  setup.bytes = setup.threads * setup.scratch_bytes + setup.repacked_bytes + carries;
  return setup;
}

size_t essla_cpu_spmm_workspace(const Execution *run, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands)
{
  return (size_t)set_up(run, csr, plan, operands).bytes;
}

/* A Y that the caches cannot hold is streamed, unless that would cut its cache lines into pieces. */
static Write write_mode(const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands, int64_t width)
{
  const int64_t size = scalar_bytes(csr->scalar), row_bytes = operands->y.row_stride * size;
  if (operands->add) return WRITE_ADD;
  if ((int64_t)csr->rows * operands->columns * size < L3_BYTES / 2) return WRITE_PLAIN;
  const bool aligned = ((uintptr_t)operands->y.values | (uintptr_t)row_bytes | (uintptr_t)(width * size)) % LINE_BYTES == 0;
  /* Block and heavy tiles write a strip at a time. */
  const bool whole   = !plan || (!plan->reordered && plan->entries[SPMM_LIGHT] + plan->entries[SPMM_DIAGONAL] == csr->entries);
  const bool gapless = whole && row_bytes == width * size;
  return operands->y.column_stride != 1 || aligned || gapless ? WRITE_STREAM : WRITE_PLAIN;
}

/* A prefetch for each entry costs about as much as a miss for every seventh. */
static bool is_reused(const Pass *pass, int64_t row_bytes)
{
  return pass->plan && 7 * layout_of(pass->plan)->misses[cache_level(L2_BYTES / 2.0, (double)row_bytes)] < pass->csr->entries;
}

static Input input_of(const Pass *pass, const Setup *setup, const void *workspace)
{
  const int64_t size = scalar_bytes(pass->csr->scalar);
  const bool    ring = pass->access == ACCESS_RING;
  const int64_t rows = ring ? layout_of(pass->plan)->ring_rows : pass->csr->columns;
  const bool    far = rows * setup->width * size > L2_BYTES, reused = is_reused(pass, setup->width * size);
  if (pass->access == ACCESS_ROWS) return (Input){pass->x.values, pass->x.row_stride * size, UINT32_MAX, far, reused};
  return (Input){workspace, setup->stride, ring ? (uint32_t)(rows - 1) : UINT32_MAX, far, reused};
}

/* Returns the workspace that is left. */
static char *place_scratch(Pass *pass, const Setup *setup, char *workspace)
{
  pass->scratch       = pass->plan ? layout_of(pass->plan)->scratch : NULL;
  pass->scratch_bytes = pass->plan ? SCRATCH_BYTES : STACK_SCRATCH;
  if (setup->scratch_bytes == 0) return workspace;
  pass->scratch       = workspace;
  pass->scratch_bytes = setup->scratch_bytes;
  return workspace + setup->threads * setup->scratch_bytes;
}

EsslaStatus essla_cpu_spmm_apply(const Execution *run, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands)
{
  const Setup   setup = set_up(run, csr, plan, operands);
  const int64_t size  = scalar_bytes(csr->scalar);
  const Dense   x = operands->x, y = operands->y;
  const Output  whole_y = {y.values, y.row_stride * size, y.column_stride * size, NULL, write_mode(csr, plan, operands, setup.width)};

  Pass pass      = {.csr = csr, .plan = plan, .threads = setup.threads, .access = setup.access, .x = x};
  pass.kernels   = essla_cpu_spmm_kernels(run, csr, operands->columns);
  char *repacked = place_scratch(&pass, &setup, operands->workspace);
  pass.carries   = setup.threads > 1 ? repacked + setup.repacked_bytes : NULL;
  for (int64_t first = 0; first < operands->columns; first += setup.width) {
    pass.columns  = (int)SMALLER(operands->columns - first, setup.width);
    pass.x.values = (char *)x.values + first * x.column_stride * size;
    pass.y        = from_column(whole_y, first);
    pass.input    = input_of(&pass, &setup, repacked);
    if (setup.access == ACCESS_WHOLE)
      essla_cpu_repack(pass.kernels, pass.threads, &pass.x, csr->columns, pass.columns, repacked, setup.stride);
    essla_cpu_run_pass(&pass);
  }
  return ESSLA_OK;
}
