/* The CSR kernel for rows that take the dense accumulator. */
#include "backends/cpu/spgemm/kernels/window.h"

enum { LONG_LIST = 4 * STEP }; /* a shorter one seldom has a whole step of consecutive columns */

INLINE bool are_consecutive(const int32_t *column)
{
  typedef int64_t Pairs __attribute__((vector_size(sizeof(Step))));
  if (column[STEP - 1] - column[0] != STEP - 1) return false;
  const Pairs differences = (Pairs)(*(const Step *)column - column[0] - (Step){0, 1, 2, 3, 4, 5, 6, 7});
  return !(differences[0] | differences[1] | differences[2] | differences[3]);
}

INLINE void add_entries(const Csr *right, int64_t entry, int count, double scale, double *sums, int64_t first)
{
  UNROLLED_FOR (int i = 0; i < count; i++) sums[right->column[entry + i] - first] += scale * right->value[entry + i];
}

INLINE void add_run(const double *value, double scale, double *sums)
{
  UNROLLED_FOR (int i = 0; i < STEP; i += LANES) vec_store(sums + i, vec_load(sums + i) + scale * vec_load(value + i));
}

INLINE void add_list(const Csr *right, Range list, double scale, double *sums, int64_t first)
{
  int64_t j = list.begin;
  if (list.end - j >= LONG_LIST)
    for (; j + STEP <= list.end; j += STEP) {
      if (are_consecutive(right->column + j)) add_run(right->value + j, scale, &sums[right->column[j] - first]);
      else add_entries(right, j, STEP, scale, sums, first);
    }
  for (; j + 2 <= list.end; j += 2) add_entries(right, j, 2, scale, sums, first);
  if (j < list.end) add_entries(right, j, 1, scale, sums, first);
}

INLINE void fetch_later_list(const Csr *left, const Csr *right, int32_t k)
{
  const int32_t later = later_entry(left, k), begin = right->row_start[left->column[later]];
  prefetch_lines(right->column + begin, 2);
  prefetch_lines(right->value + begin, 3);
  if (left->source) prefetch_lines(left->value + left->source[later_entry(left, later)], 1);
}

/* In the window, each of a short row's terms would wait for the one before. */
static void add_full_batch(Batch *batch, int64_t count, const Result *result, int32_t row, double *sums, int64_t first)
{
  const int32_t *column = result->column + result->row_start[row], length = result->row_start[row + 1] - result->row_start[row];
  double         matched[INDEX_LANES];
  if (match_batch(batch, count, length, column, matched))
    for (int64_t j = 0; j < length; j++) sums[column[j] - first] += matched[j];
  else add_batch(batch, count, sums, first);
}

/* Leaves the last terms in the batch, and returns their count. */
INLINE int64_t add_lists(const Csr *left, const Csr *right, int32_t row, bool tiny, const Result *result, double *sums, int64_t first,
                         Batch *batch, bool *has_added)
{
  const Range lists = entries_in_row(left, row);
  const int   reach = tiny ? STEP : 2 * STEP;
  int64_t     count = 0;
  for (int32_t k = lists.begin; k < lists.end; k++) {
    if (!tiny) fetch_later_list(left, right, k);
    const Range list = entries_in_row(right, left->column[k]);
    if (__builtin_expect(list.end - list.begin > reach || list.begin > right->entries - reach, false)) {
      add_list(right, list, csr_value(left, k), sums, first);
      *has_added = true;
      continue;
    }
    copy_list(right, list, reach, csr_value(left, k), batch, count);
    count += list.end - list.begin;
    if (__builtin_expect(count < BATCH, true)) continue;
    add_full_batch(batch, count, result, row, sums, first);
    *has_added = true;
    count      = 0;
  }
  return count;
}

static void add_transposed_lists(const Csr *left, const Csr *right, int32_t row, double *sums, int64_t first)
{
  for (int32_t k = left->row_start[row]; k < left->row_start[row + 1]; k++) {
    const Range  list  = entries_in_row(right, left->column[k]);
    const double scale = csr_value(left, k);
    for (int64_t j = list.begin; j < list.end; j++) sums[right->column[j] - first] += scale * right->value[right->source[j]];
  }
}

INLINE int32_t sum_rows(const Factors *factors, bool tiny, const uint8_t *methods, Range rows, const Window *window, const Result *result)
{
  const Csr left = factors->left, right = factors->right;
  double   *sums  = window->sums;
  int64_t   first = 0;
  int32_t   row   = rows.begin;
  Batch     batch;
  for (; row < rows.end && methods[row] == METHOD_DENSE; row++) {
    const int64_t begin = result->row_start[row], end = result->row_start[row + 1];
    if (begin == end) continue;
    first = place_window(window, first, result, begin, end, right.columns);
    if (right.source) add_transposed_lists(&factors->left, &factors->right, row, sums, first);
    else {
      bool          has_added = false;
      const int64_t count     = add_lists(&left, &right, row, tiny, result, sums, first, &batch, &has_added);
      if (!has_added && match_batch(&batch, count, end - begin, result->column + begin, result->value + begin)) continue;
      add_batch(&batch, count, sums, first);
    }
    take_sums(result, begin, end, sums, first);
  }
  return row;
}

int32_t ISA_NAME(sum_rows)(const Factors *factors, const uint8_t *methods, Range rows, const Window *window, const Result *result)
{
  if (has_tiny_rows(&factors->right)) return sum_rows(factors, true, methods, rows, window, result);
  return sum_rows(factors, false, methods, rows, window, result);
}
