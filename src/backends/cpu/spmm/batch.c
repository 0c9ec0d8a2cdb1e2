/* Multiplying one batch: bringing its rows of X into the ring, calling its kernel, and getting the sums to Y. */
#include "backends/cpu/spmm/spmm.h"

static void fill_ring(Worker *worker, Range window)
{
  const Pass *pass = worker->pass;
  if (pass->access != ACCESS_RING) return;
  for (int32_t begin = LARGER(worker->repacked_end, window.begin); begin < window.end; begin = worker->repacked_end) {
    const int64_t slot   = (uint32_t)begin & worker->input.wrap;
    const Output  to     = {.values = (char *)worker->input.values + slot * worker->input.stride, .row_stride = worker->input.stride};
    worker->repacked_end = (int32_t)SMALLER(window.end, begin - slot + worker->input.wrap + 1);
    pass->kernels->repack(&pass->x, (Range){begin, worker->repacked_end}, pass->columns, &to);
  }
}

/* Where a batch's light rows are. */
typedef struct {
  const Csr *csr;
  Range      rows;
} LightRows;

static LightRows light_rows_of(const Pass *pass, const Batch *batch)
{
  const Layout *layout = layout_of(pass->plan);
  if (layout && layout->pattern) return (LightRows){&layout->light, {batch->place, batch->place + batch->rows}};
  return (LightRows){pass->csr, {batch->first_row, batch->first_row + batch->rows}};
}

static Output from_row(Output y, int64_t row)
{
  if (y.row) y.row += row;
  else y.values += row * y.row_stride;
  return y;
}

static const Tile *tile_of(const Pass *pass, const Batch *batch)
{
  return &pass->plan->tiles->tiles[batch->first_row / PANEL_ROWS];
}

/* Either a tile, or light rows. */
static void call_kernel(const Pass *pass, const Tile *tile, LightRows light, const Input *x, const Output *y, int columns)
{
  if (!tile) pass->kernels->light(light.csr, light.rows, x, y, columns);
  else (tile->form == ESSLA_KERNEL_BLOCK ? pass->kernels->block : pass->kernels->diagonal)(pass->plan->tiles, tile, x, y, columns);
}

/* The sums go through the scratch if they must be transposed, or shifted to be streamed. */
static void multiply_rows(const Worker *worker, const Tile *tile, LightRows light, const Output *y)
{
  const Pass *pass    = worker->pass;
  const int   size    = scalar_bytes(pass->csr->scalar);
  const bool  aligned = ((uintptr_t)y->values | (uintptr_t)y->row_stride) % LINE_BYTES == 0;
  if (y->column_stride == size && (aligned || y->write != WRITE_STREAM)) {
    call_kernel(pass, tile, light, &worker->input, y, pass->columns);
    return;
  }
  const int rows  = tile ? tile->panel.rows : light.rows.end - light.rows.begin;
  int       width = WIDEST_PASS;
  while ((int64_t)SMALLER(width, pass->columns) * size * rows > pass->scratch_bytes) width /= 2;
  Input x = worker->input;
  for (int first = 0; first < pass->columns; first += width, x.values += (int64_t)width * size) {
    const int    columns = SMALLER(pass->columns - first, width);
    const Output sums = {worker->scratch, (int64_t)columns * size, size, NULL, WRITE_PLAIN}, to = from_column(*y, first);
    call_kernel(pass, tile, light, &x, &sums, columns);
    pass->kernels->deliver(sums.values, sums.row_stride, rows, columns, &to);
  }
}

static void multiply_light(const Worker *worker, LightRows light, const Output *y)
{
  const Pass *pass = worker->pass;
  if (pass->access == ACCESS_STRIDED || (pass->access == ACCESS_ROWS && pass->columns < FEWEST_LANES)) {
    pass->kernels->strided(light.csr, light.rows, &pass->x, y, pass->columns);
    return;
  }
  /* Rows of a row-major Y are streamed whole, so the scratch must hold all their columns. */
  const int64_t most = y->row_stride > y->column_stride ? pass->scratch_bytes / (WIDEST_PASS * (int64_t)sizeof(double)) : BATCH_ROWS;
  for (int64_t begin = light.rows.begin; begin < light.rows.end; begin += most) {
    const Output to = from_row(*y, begin - light.rows.begin);
    multiply_rows(worker, NULL, (LightRows){light.csr, {(int32_t)begin, (int32_t)SMALLER(begin + most, light.rows.end)}}, &to);
  }
}

/* Leaves the empty rows of Y alone. They are most of a parallel matrix's off-diagonal block. */
static void add_busy_rows(const Worker *worker, LightRows light, const Output *y)
{
  const int32_t *start = light.csr->row_start;
  for (int32_t begin = light.rows.begin, end = 0; start[begin] < start[light.rows.end]; begin = end) {
    while (start[begin + 1] == start[begin]) begin++;
    for (end = begin + 1; end < light.rows.end && start[end + 1] > start[end];) end++;
    const Output to = from_row(*y, begin - light.rows.begin);
    multiply_light(worker, (LightRows){light.csr, {begin, end}}, &to);
  }
}

/* Streamed writes queue up behind one that waits for its page to be looked up, or for the rest of its cache line. */
static void prepare_stream(const Output *y, const Batch *batch, int columns)
{
  enum { PAGE_BYTES = 4096 };
  const int64_t bytes = batch->rows * y->row_stride, step = LARGER(y->row_stride, PAGE_BYTES);
  if (y->row_stride > y->column_stride) {
    for (int64_t byte = step; byte <= bytes; byte += step) __builtin_prefetch(y->values + byte, 0, 2);
    return;
  }
  for (int c = 0; batch->kind == SPMM_LIGHT && c < columns; c++) {
    const char *end = y->values + c * y->column_stride + bytes;
    if ((uintptr_t)end % LINE_BYTES) __builtin_prefetch(end, 0, 2);
  }
}

void essla_cpu_multiply_batch(Worker *worker, const Batch *batch)
{
  const Pass *pass = worker->pass;
  Output      y    = pass->y;
  if (batch->entries == 0 && y.write == WRITE_ADD) return;
  y.row = batch->row;
  if (!y.row) y = from_row(y, batch->first_row);
  fill_ring(worker, batch->window);
  if (y.write == WRITE_STREAM && !y.row) prepare_stream(&y, batch, pass->columns);
  if (batch->kind == SPMM_HEAVY) pass->kernels->heavy(batch->heavy, &worker->input, &y, pass->columns, worker->scratch);
  else if (batch->kind == SPMM_DIAGONAL && pass->x.row_stride == 1)
    pass->kernels->diagonal_by_columns(pass->plan->tiles, tile_of(pass, batch), &pass->x, &y, pass->columns, worker->scratch);
  else if (batch->kind != SPMM_LIGHT) multiply_rows(worker, tile_of(pass, batch), (LightRows){0}, &y);
  else if (y.write == WRITE_ADD && batch->entries < batch->rows) add_busy_rows(worker, light_rows_of(pass, batch), &y);
  else multiply_light(worker, light_rows_of(pass, batch), &y);
}

/* Some entries of a batch that is one light row, counted from its first. */
void essla_cpu_multiply_piece(Worker *worker, const Batch *batch, Range entries, const Output *y)
{
  const LightRows light    = light_rows_of(worker->pass, batch);
  const int32_t   first    = light.csr->row_start[light.rows.begin];
  const int32_t   bounds[] = {first + entries.begin, first + entries.end};
  Csr             piece    = *light.csr;
  piece.row_start          = bounds;
  fill_ring(worker, batch->window);
  multiply_light(worker, (LightRows){&piece, {0, 1}}, y);
}
