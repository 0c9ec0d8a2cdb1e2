/* Running a pass. Each thread takes an equal stretch of the work, which may end inside a long row. The next
   thread then carries its part of that row's sums, and the carries are added in order, so every run gives the same bits. */
#include "backends/cpu/spmm/spmm.h"

/* A batch, or in place a row, and how many of its entries come before the cut. */
typedef struct {
  int32_t item, entries;
} Cut;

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
  _Alignas(LINE_BYTES) char on_stack[STACK_SCRATCH];
  const Pass               *pass   = context;
  Worker                    worker = {pass, pass->input, 0, pass->scratch ? pass->scratch + thread * pass->scratch_bytes : on_stack};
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

void essla_cpu_run_pass(const Pass *pass)
{
  essla_cpu_run_parts(multiply_stretch, pass, pass->threads, pass->threads);
  add_carries(pass);
}
