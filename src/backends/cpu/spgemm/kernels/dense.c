/* A row's values, in a dense accumulator that the known pattern then reads and clears. The accumulator covers a window of the
   columns, which moves only when a row leaves it, so a banded matrix needs little more than its band. */
#include "backends/cpu/spgemm/kernels/common.h"

enum {
  LONG_LIST     = 4 * STEP, /* a shorter one seldom has a whole step of consecutive columns */
  ENTRIES_AHEAD = 256       /* of the result */
};

INLINE bool are_consecutive(const int32_t *column)
{
  typedef int64_t Pairs __attribute__((vector_size(sizeof(Step))));
  if (column[STEP - 1] - column[0] != STEP - 1) return false;
  const Pairs differences = (Pairs)(*(const Step *)column - column[0] - (Step){0, 1, 2, 3, 4, 5, 6, 7});
  return !(differences[0] | differences[1] | differences[2] | differences[3]);
}

/* In this and what follows, sums[0] is that of the column `first`. */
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

typedef struct {
  int32_t column[BATCH + STEP];
  double  term[BATCH + STEP];
} Batch;

/* The values beyond the list's end are read, but not multiplied. */
INLINE void copy_list(const Csr *right, Range list, double scale, Batch *batch, int32_t place)
{
  const Mask wanted                = first_lanes(list.end - list.begin);
  *(Step *)(batch->column + place) = *(const Step *)(right->column + list.begin);
  UNROLLED_FOR (int lane = 0; lane < STEP; lane += LANES) {
    const Vec values = vec_load(right->value + list.begin + lane);
    vec_store(batch->term + place + lane, vec_fma_masked(wanted >> lane & ALL_LANES, vec_splat(scale), values, vec_splat(0)));
  }
}

INLINE void add_batch(const Batch *batch, int32_t count, double *sums, int64_t first)
{
  for (int64_t j = 0; j < count; j++) sums[batch->column[j] - first] += batch->term[j];
}

INLINE void fetch_later_list(const Csr *left, const Csr *right, int32_t k)
{
  const int32_t later = later_entry(left, k), begin = right->row_start[left->column[later]];
  prefetch_lines(right->column + begin, 2);
  prefetch_lines(right->value + begin, 3);
  if (left->source) prefetch_lines(left->value + left->source[later_entry(left, later)], 1);
}

INLINE void add_lists(const Csr *left, const Csr *right, int32_t row, double *sums, int64_t first)
{
  const Range lists = entries_in_row(left, row);
  const bool  tiny  = has_tiny_rows(right);
  Batch       batch;
  int32_t     count = 0;
  for (int32_t k = lists.begin; k < lists.end; k++) {
    if (!tiny) fetch_later_list(left, right, k);
    const Range list = entries_in_row(right, left->column[k]);
    if (list.end - list.begin > STEP || list.begin > right->entries - STEP) {
      add_list(right, list, csr_value(left, k), sums, first);
      continue;
    }
    copy_list(right, list, csr_value(left, k), &batch, count);
    count += list.end - list.begin;
    if (count < BATCH) continue;
    add_batch(&batch, count, sums, first);
    count = 0;
  }
  add_batch(&batch, count, sums, first);
}

static void add_transposed_lists(const Csr *left, const Csr *right, int32_t row, double *sums, int64_t first)
{
  for (int32_t k = left->row_start[row]; k < left->row_start[row + 1]; k++) {
    const Range  list  = entries_in_row(right, left->column[k]);
    const double scale = csr_value(left, k);
    for (int64_t j = list.begin; j < list.end; j++) sums[right->column[j] - first] += scale * right->value[right->source[j]];
  }
}

INLINE void take_sum(double *sum, double *value)
{
  *value = *sum;
  *sum   = 0;
}

INLINE void take_sums(const Result *result, int64_t j, int64_t end, double *sums, int64_t first)
{
  const int32_t *column = result->column;
  double        *value  = result->value;
  /* In a sparser row, the test for consecutive columns would be mispredicted too often. */
  const bool nearly_full = column[end - 1] - column[j] < (end - j) + (end - j) / 2;
  for (;; j += STEP) {
    prefetch(value + j, ENTRIES_AHEAD * sizeof *value);
    prefetch(column + j, ENTRIES_AHEAD * sizeof *column);
    if (j + STEP > end) break;
    if (nearly_full && column[j + STEP - 1] - column[j] == STEP - 1) {
      memcpy(value + j, &sums[column[j] - first], STEP * sizeof *value);
      memset(&sums[column[j] - first], 0, STEP * sizeof *value);
    } else
      UNROLLED_FOR (int i = 0; i < STEP; i++) take_sum(&sums[column[j + i] - first], value + j + i);
  }
  for (; j < end; j++) take_sum(&sums[column[j] - first], value + j);
}

int32_t ISA_NAME(sum_rows)(const Factors *factors, const uint8_t *methods, Range rows, const Window *window, const Result *result)
{
  const Csr      left = factors->left, right = factors->right;
  const int32_t *column = result->column;
  double        *sums   = window->sums;
  int64_t        first  = 0;
  int32_t        row    = rows.begin;
  for (; row < rows.end && methods[row] == METHOD_DENSE; row++) {
    const int64_t begin = result->row_start[row], end = result->row_start[row + 1];
    if (begin == end) continue;
    if (column[begin] < first || column[end - 1] >= first + window->width) first = SMALLER(column[begin], right.columns - window->width);
    if (right.source) add_transposed_lists(&factors->left, &factors->right, row, sums, first);
    else add_lists(&left, &right, row, sums, first);
    take_sums(result, begin, end, sums, first);
  }
  return row;
}
