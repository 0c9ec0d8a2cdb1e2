/* The COO and ELL kernels. Each expands a row's terms from its own arrays into a batch, a step at a time, for whichever accumulator the
   row has. Neither reads a row's start: COO compares row numbers to find where a list ends, and ELL takes the same steps for each. */
#include "backends/cpu/spgemm/kernels/window.h"

/* The row that is being added up. */
typedef struct {
  const Window *window;
  const Result *result;
  int32_t       row;
  Method        method;
  int64_t       first;            /* column of the window */
  int64_t       waiting, flushed; /* terms in the batch, and before it */
} RowSum;

/* A bit for each of a step's numbers that equals the one wanted. */
INLINE unsigned find_equal(const int32_t *numbers, int32_t wanted)
{
#ifdef __AVX2__
  return (unsigned)_mm256_movemask_ps((__m256)(*(const Step *)numbers == wanted));
#else
  unsigned mask = 0;
  UNROLLED_FOR (int lane = 0; lane < STEP; lane++) mask |= (unsigned)(numbers[lane] == wanted) << lane;
  return mask;
#endif
}

/* Returns false if the row has no entries. */
INLINE bool open_row(RowSum *sum, int32_t row, const uint8_t *methods, int32_t columns)
{
  const int64_t begin = sum->result->row_start[row], end = sum->result->row_start[row + 1];
  sum->row     = row;
  sum->method  = methods[row];
  sum->waiting = sum->flushed = 0;
  if (begin == end) return false;
  if (sum->method == METHOD_DENSE) sum->first = place_window(sum->window, sum->first, sum->result, begin, end, columns);
  else if (sum->method == METHOD_HASH) essla_hash_open(sum->window, sum->result, row);
  return true;
}

INLINE void flush(RowSum *sum, const Batch *batch)
{
  const Summands terms = {batch->column, batch->term, sum->waiting, 1};
  if (sum->method == METHOD_DENSE) add_batch(batch, sum->waiting, sum->window->sums, sum->first);
  else if (sum->method == METHOD_HASH) essla_hash_add(sum->window, sum->result, sum->row, terms);
  else essla_merge_collect(sum->window, sum->flushed, terms);
  sum->flushed += sum->waiting;
  sum->waiting = 0;
}

INLINE void add_step(RowSum *sum, Batch *batch, const Csr *right, int32_t slot, int count, double scale)
{
  copy_list(right, (Range){slot, slot + count}, STEP, scale, batch, sum->waiting);
  sum->waiting += count;
  if (__builtin_expect(sum->waiting >= BATCH, false)) flush(sum, batch);
}

INLINE void close_row(RowSum *sum, Batch *batch)
{
  const int64_t begin = sum->result->row_start[sum->row], end = sum->result->row_start[sum->row + 1];
  if (sum->method == METHOD_DENSE && sum->flushed == 0 &&
      match_batch(batch, sum->waiting, end - begin, sum->result->column + begin, sum->result->value + begin))
    return;
  flush(sum, batch);
  if (sum->method == METHOD_DENSE) take_sums(sum->result, begin, end, sum->window->sums, sum->first);
  else if (sum->method == METHOD_MERGE) essla_merge_close(sum->window, (int32_t)sum->flushed, sum->result, sum->row);
}

void ISA_NAME(sum_coo)(const Stored *left, const Stored *right, const uint8_t *methods, Range entries, const Window *window,
                       const Result *result)
{
  const Stored a = *left, b = *right;
  RowSum       sum = {.window = window, .result = result};
  Batch        batch;
  for (int32_t k = entries.begin; k < entries.end;) {
    const bool has_terms = open_row(&sum, a.row[k], methods, b.csr.columns);
    for (; a.row[k] == sum.row; k++) {
      const int32_t later = a.list_start[later_entry(&a.csr, k)];
      prefetch_lines(b.row + later, 1);
      prefetch_lines(b.csr.column + later, 1);
      prefetch_lines(b.value + later, 2);
      for (int32_t slot = a.list_start[k], count = STEP; count == STEP; slot += STEP) {
        count = __builtin_ctz(~find_equal(b.row + slot, a.csr.column[k]));
        add_step(&sum, &batch, &b.csr, slot, count, a.value[k]);
      }
    }
    if (has_terms) close_row(&sum, &batch);
  }
}

void ISA_NAME(sum_ell)(const Stored *left, const Stored *right, const uint8_t *methods, Range rows, const Window *window,
                       const Result *result)
{
  const Stored a = *left, b = *right;
  RowSum       sum = {.window = window, .result = result};
  Batch        batch;
  for (int32_t row = rows.begin; row < rows.end; row++) {
    if (!open_row(&sum, row, methods, b.csr.columns)) continue;
    for (int32_t k = row * a.width; k < (row + 1) * a.width && a.csr.column[k] != NOTHING; k++) {
      const int32_t first = a.csr.column[k] * b.width;
      for (int32_t step = 0; step < b.width; step += STEP) {
        const int count = __builtin_ctz(find_equal(b.csr.column + first + step, NOTHING) | 1u << SMALLER(b.width - step, STEP));
        add_step(&sum, &batch, &b.csr, first + step, count, a.value[k]);
      }
    }
    close_row(&sum, &batch);
  }
}
