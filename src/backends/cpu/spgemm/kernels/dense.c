/* A row's values, in a dense accumulator that the known pattern then reads and clears. The accumulator covers a window of the
   columns, which moves only when a row leaves it, so a banded matrix needs little more than its band. */
#include "backends/cpu/spgemm/kernels/common.h"
#include <stdlib.h>
extern int T[8];

enum { STEP = 16 };

INLINE void add_list(const int32_t *column, const double *value, Range list, double scale, double *sums, int64_t first)
{
  _Pragma("GCC unroll 4") for (int64_t j = list.begin; j < list.end; j++) sums[column[j] - first] += scale * value[j];
}

INLINE void add_terms(const int32_t *column, const double *term, int32_t count, double *sums, int64_t first)
{
  _Pragma("GCC unroll 4") for (int64_t j = 0; j < count; j++) sums[column[j] - first] += term[j];
}

/* Copies STEP columns, and scales those of the values that are among the first `count`. */
INLINE void copy_step(const Csr *right, int32_t entry, int32_t count, Vec scale, int32_t *column, double *term)
{
  const Mask wanted = first_lanes(SMALLER(count, STEP));
  memcpy(column, right->column + entry, STEP * sizeof *column);
  UNROLLED_FOR (int lane = 0; lane < STEP; lane += LANES)
    vec_store(term + lane, vec_fma_masked(wanted >> lane & ALL_LANES, scale, vec_load(right->value + entry + lane), vec_splat(0)));
}

INLINE void add_lists(const Csr *left, const Csr *right, int32_t row, double *sums, int64_t first)
{
  const Range lists = entries_in_row(left, row);
  int32_t     columns[BATCH + 2 * SHORT_LIST], count = 0;
  double      terms[BATCH + 2 * SHORT_LIST];
  const int   shortest = T[0], pf = T[1];
  for (int32_t k = lists.begin; k < lists.end; k++) {
    if (pf) {
      const int32_t later = right->row_start[later_list(left, k)];
      prefetch(right->column + later, 0);
      prefetch(right->value + later, 0);
      prefetch(right->value + later, CACHE_LINE);
    }
    const Range   list   = entries_in_row(right, left->column[k]);
    const int32_t length = list.end - list.begin;
    const double  scale  = csr_value(left, k);
    if (length > shortest || list.end > right->entries - STEP) {
      add_list(right->column, right->value, list, scale, sums, first);
      continue;
    }
    int32_t j = 0;
    do copy_step(right, list.begin + j, length - j, vec_splat(scale), columns + count + j, terms + count + j);
    while ((j += STEP) < length);
    count += length;
    if (count < BATCH) continue;
    add_terms(columns, terms, count, sums, first);
    count = 0;
  }
  add_terms(columns, terms, count, sums, first);
}

static void add_transposed_lists(const Csr *left, const Csr *right, int32_t row, double *sums, int64_t first)
{
  for (int32_t k = left->row_start[row]; k < left->row_start[row + 1]; k++) {
    const Range  list  = entries_in_row(right, left->column[k]);
    const double scale = csr_value(left, k);
    for (int64_t j = list.begin; j < list.end; j++) sums[right->column[j] - first] += scale * right->value[right->source[j]];
  }
}

int32_t ISA_NAME(sum_rows)(const Factors *factors, const uint8_t *methods, Range rows, const Window *window, const Result *result)
{
  const Csr      left = factors->left, right = factors->right;
  const int32_t *column = result->column;
  double        *sums = window->sums, *value = result->value;
  int64_t        first = 0; /* the window's first column */
  int32_t        row   = rows.begin;
  for (; row < rows.end && methods[row] == METHOD_DENSE; row++) {
    const int64_t begin = result->row_start[row], end = result->row_start[row + 1];
    if (begin == end) continue;
    if (column[begin] < first || column[end - 1] >= first + window->width) first = SMALLER(column[begin], right.columns - window->width);
    if (right.source) add_transposed_lists(&factors->left, &factors->right, row, sums, first);
    else add_lists(&left, &right, row, sums, first);
    _Pragma("GCC unroll 4") for (int64_t j = begin; j < end; j++)
    {
      double *sum = &sums[column[j] - first];
      value[j]    = *sum;
      *sum        = 0;
    }
  }
  return row;
}
