/* Running a product: pass by pass, each thread taking an equal stretch of the work. A stretch may end inside a long row. The
   next thread then carries its part of that row's sums, and the carries are added in order, so every run gives the same bits. */
#include "backends/cpu/spmm/spmm.h"

/* A batch, or in place a row, and how many of its entries come before the cut. */
typedef struct {
  int32_t item, entries;
} Cut;

static const Layout *layout_of(const SpmmPlan *plan)
{
  return plan ? plan->layout : NULL;
}

/* When adding, most rows may be empty, and those cost nothing. */
static int row_work(const Csr *csr, bool add)
{
  return add && csr->entries < csr->rows ? 0 : ROW_WORK;
}

static Batch rows_in_place(const Csr *csr, int32_t begin, int32_t end)
{
  return (Batch){.kind = SPMM_LIGHT, .first_row = begin, .rows = end - begin, .entries = csr->row_start[end] - csr->row_start[begin]};
}

static Batch item_at(const Pass *pass, int32_t item)
{
  return pass->plan ? layout_of(pass->plan)->batches[item] : rows_in_place(pass->csr, item, item + 1);
}

static int64_t work_before(const Pass *pass, int32_t item)
{
  if (pass->plan) return layout_of(pass->plan)->batches[item].work_before;
  return pass->csr->row_start[item] + (int64_t)item * row_work(pass->csr, pass->y.write == WRITE_ADD);
}

static Cut cut_before(const Pass *pass, int thread)
{
  int32_t low = 0, high = pass->plan ? layout_of(pass->plan)->batch_count : pass->csr->rows;
  if (thread == 0 || thread == pass->threads) return (Cut){thread ? high : 0, 0};
  const int64_t goal = work_before(pass, high) * thread / pass->threads;
  while (high - low > 1) {
    const int32_t middle = low + (high - low) / 2;
    if (work_before(pass, middle) <= goal) low = middle;
    else high = middle;
  }
  const Batch   batch  = item_at(pass, low);
  const int64_t inside = goal - work_before(pass, low);
  if (batch.kind == SPMM_LIGHT && batch.entries > BATCH_ENTRIES && inside < batch.entries) return (Cut){low, (int32_t)inside};
  return (Cut){2 * inside > batch.entries ? high : low, 0};
}

static Output row_of_y(const Pass *pass, const Batch *batch)
{
  Output y = pass->y;
  y.values += batch->first_row * y.row_stride;
  return y;
}

static Output carry_of(const Pass *pass, int thread)
{
  const int size = scalar_bytes(pass->csr->scalar);
  return (Output){pass->carries + (int64_t)(thread - 1) * pass->columns * size, (int64_t)pass->columns * size, size, NULL, WRITE_PLAIN};
}

static void multiply_items(Worker *worker, Range items)
{
  const Pass *pass = worker->pass;
  if (pass->plan) {
    for (int32_t b = items.begin; b < items.end; b++) essla_cpu_multiply_batch(worker, &layout_of(pass->plan)->batches[b]);
    return;
  }
  for (int64_t row = items.begin; row < items.end; row += BATCH_ROWS) {
    const Batch batch = rows_in_place(pass->csr, (int32_t)row, (int32_t)SMALLER(row + BATCH_ROWS, items.end));
    essla_cpu_multiply_batch(worker, &batch);
  }
}

static void multiply_stretch(const void *context, int thread)
{
  _Alignas(LINE_BYTES) char scratch[SCRATCH_BYTES];
  const Pass               *pass   = context;
  Worker                    worker = {pass, pass->input, 0, scratch};
  if (pass->access == ACCESS_RING) worker.input.values += thread * layout_of(pass->plan)->ring_rows * worker.input.stride;
  Cut       from = cut_before(pass, thread);
  const Cut to   = cut_before(pass, thread + 1);
  if (from.entries > 0) {
    const Batch  row   = item_at(pass, from.item);
    const Output carry = carry_of(pass, thread);
    essla_cpu_multiply_piece(&worker, &row, (Range){from.entries, to.item == from.item ? to.entries : row.entries}, &carry);
    from.item++;
  }
  multiply_items(&worker, (Range){from.item, to.item});
  if (to.entries > 0 && to.item >= from.item) {
    const Batch  row = item_at(pass, to.item);
    const Output y   = row_of_y(pass, &row);
    essla_cpu_multiply_piece(&worker, &row, (Range){0, to.entries}, &y);
  }
  if (pass->y.write == WRITE_STREAM) pass->kernels->finish_streams();
}

static void add_carries(const Pass *pass)
{
  for (int thread = 1; thread < pass->threads; thread++) {
    const Cut cut = cut_before(pass, thread);
    if (cut.entries == 0) continue;
    const Batch  row   = item_at(pass, cut.item);
    const Output carry = carry_of(pass, thread);
    Output       y     = row_of_y(pass, &row);
    y.write            = WRITE_ADD;
    pass->kernels->deliver(carry.values, carry.row_stride, 1, pass->columns, &y);
  }
}

Access essla_cpu_spmm_access(const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands, int threads)
{
  const Layout *layout = layout_of(plan);
  if (operands->x.column_stride == 1) return ACCESS_ROWS;
  const bool    ring  = layout && layout->ring_rows * threads <= csr->columns;
  const int64_t light = layout ? plan->entries[SPMM_LIGHT] : csr->entries, rows = ring ? layout->repacked_rows : csr->columns;
  const bool    needed = layout && light + plan->entries[SPMM_DIAGONAL] < csr->entries;
  if (!needed && (light <= REPACKED_USES * rows || operands->columns < FEWEST_LANES)) return ACCESS_STRIDED;
  return ring ? ACCESS_RING : ACCESS_WHOLE;
}

/* How a product runs, and what it keeps in the workspace: first X's repacked rows, then the carries. */
typedef struct {
  int     threads, width;
  Access  access;
  int64_t stride, repacked_bytes, bytes;
} Setup;

static Setup set_up(const Execution *run, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands)
{
  const int64_t size = scalar_bytes(csr->scalar), work = csr->entries + (int64_t)csr->rows * row_work(csr, operands->add);
  const int     threads = essla_cpu_spmm_threads(run, work, operands->columns);
  Setup         setup   = {.threads = SMALLER(threads, csr->rows + 1), .width = SMALLER(operands->pass_columns, operands->columns)};
  setup.access          = essla_cpu_spmm_access(csr, plan, operands, setup.threads);
  const int64_t rows    = setup.access == ACCESS_RING    ? layout_of(plan)->ring_rows * setup.threads
                          : setup.access == ACCESS_WHOLE ? csr->columns
                                                         : 0;
  const int64_t carries = (int64_t)(setup.threads - 1) * setup.width * size,
                room    = ((int64_t)csr->rows + csr->columns) * operands->columns * size;
  /* Rows are padded to whole cache lines where there is room, unless that would double them. */
  setup.stride = round_up(setup.width * size, LINE_BYTES);
  if (rows * setup.stride + carries > room || setup.stride >= 2 * size * setup.width) setup.stride = setup.width * size;
  setup.repacked_bytes = rows * setup.stride;
  setup.bytes          = setup.repacked_bytes + carries;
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
  const bool gapless = row_bytes == width * size && !(plan && (plan->reordered || plan->entries[SPMM_BLOCK] > 0));
  return operands->y.column_stride != 1 || aligned || gapless ? WRITE_STREAM : WRITE_PLAIN;
}

EsslaStatus essla_cpu_spmm_apply(const Execution *run, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands)
{
  const Setup   setup = set_up(run, csr, plan, operands);
  const int64_t size  = scalar_bytes(csr->scalar);
  const Dense   x = operands->x, y = operands->y;
  const Output  whole_y = {y.values, y.row_stride * size, y.column_stride * size, NULL, write_mode(csr, plan, operands, setup.width)};
  Pass          pass    = {
                  .kernels = essla_cpu_spmm_kernels(run, csr), .csr = csr, .plan = plan, .threads = setup.threads, .access = setup.access, .x = x};
  pass.input = (Input){operands->workspace, setup.stride, UINT32_MAX, (int64_t)csr->columns * setup.width * size > L2_BYTES};
  if (setup.access == ACCESS_RING) {
    pass.input.wrap = (uint32_t)(layout_of(plan)->ring_rows - 1);
    pass.input.far  = layout_of(plan)->ring_rows * setup.stride > L2_BYTES;
  }
  if (setup.threads > 1) pass.carries = (char *)operands->workspace + setup.repacked_bytes;
  for (int64_t first = 0; first < operands->columns; first += setup.width) {
    pass.columns  = (int)SMALLER(operands->columns - first, setup.width);
    pass.x.values = (char *)x.values + first * x.column_stride * size;
    pass.y        = from_column(whole_y, first);
    if (setup.access == ACCESS_ROWS) pass.input = (Input){pass.x.values, x.row_stride * size, UINT32_MAX, pass.input.far};
    if (setup.access == ACCESS_WHOLE)
      essla_cpu_repack(pass.kernels, pass.threads, &pass.x, csr->columns, pass.columns, operands->workspace, setup.stride);
    essla_cpu_run_parts(multiply_stretch, &pass, pass.threads, pass.threads);
    add_carries(&pass);
  }
  return ESSLA_OK;
}
