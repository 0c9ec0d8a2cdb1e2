/* A row's values, in a dense accumulator that the known pattern then reads and clears. The accumulator covers a window of the
   columns, which moves only when a row leaves it, so a banded matrix needs little more than its band. */
#include "backends/cpu/spgemm/kernels/batch.h"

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

INLINE void add_batch(const Batch *batch, int64_t count, double *sums, int64_t first)
{
  for (int64_t j = 0; j < count; j++) sums[batch->column[j] - first] += batch->term[j];
}

#ifdef __AVX512VL__
/* The sums of a short row stay in registers, and each term goes to the lane that has its column. */
INLINE void match_terms(Batch *batch, int64_t count, int vectors, int length, const int32_t *column, double *value)
{
  enum { CHAINS = 4 /* of additions that do not wait for each other */ };
  const Mask    places                            = first_lanes(length);
  const __m512i columns                           = _mm512_maskz_loadu_epi32((__mmask16)places, column);
  Vec           sums[CHAINS][INDEX_LANES / LANES] = {0};
  *(Step *)(batch->column + count)                = (Step){0} - 1;
  for (int64_t j = 0; j < count; j += CHAINS)
    UNROLLED_FOR (int c = 0; c < CHAINS; c++) {
      const __mmask16 match = _mm512_cmpeq_epi32_mask(columns, _mm512_set1_epi32(batch->column[j + c]));
      const Vec       term  = vec_splat(batch->term[j + c]);
      sums[c][0]            = vec_fma_masked(match, term, vec_splat(1), sums[c][0]);
      if (vectors > 1) sums[c][1] = vec_fma_masked(_kshiftri_mask16(match, LANES), term, vec_splat(1), sums[c][1]);
    }
  UNROLLED_FOR (int64_t v = 0; v < vectors; v++)
    _mm512_mask_storeu_pd(value + v * LANES, (__mmask8)(places >> v * LANES), (sums[0][v] + sums[1][v]) + (sums[2][v] + sums[3][v]));
}
#endif

/* Writes a row's values from a batch that has all its terms, or returns false. It takes mask registers to beat the window. */
INLINE bool match_batch(Batch *batch, int64_t count, const Result *result, int64_t begin, int64_t end)
{
#ifdef __AVX512VL__
  if (end - begin > INDEX_LANES) return false;
  if (end - begin <= LANES) match_terms(batch, count, 1, (int)(end - begin), result->column + begin, result->value + begin);
  else match_terms(batch, count, 2, (int)(end - begin), result->column + begin, result->value + begin);
  return true;
#else
  (void)batch, (void)count, (void)result, (void)begin, (void)end;
  return false;
#endif
}

INLINE void fetch_later_list(const Csr *left, const Csr *right, int32_t k)
{
  const int32_t later = later_entry(left, k), begin = right->row_start[left->column[later]];
  prefetch_lines(right->column + begin, 2);
  prefetch_lines(right->value + begin, 3);
  if (left->source) prefetch_lines(left->value + left->source[later_entry(left, later)], 1);
}

/* Leaves the last terms in the batch, and returns their count. */
INLINE int64_t add_lists(const Csr *left, const Csr *right, int32_t row, bool tiny, double *sums, int64_t first, Batch *batch,
                         bool *has_added)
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
    add_batch(batch, count, sums, first);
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

INLINE int32_t sum_rows(const Factors *factors, bool tiny, const uint8_t *methods, Range rows, const Window *window, const Result *result)
{
  const Csr      left = factors->left, right = factors->right;
  const int32_t *column = result->column;
  double        *sums   = window->sums;
  int64_t        first  = 0;
  int32_t        row    = rows.begin;
  Batch          batch;
  for (; row < rows.end && methods[row] == METHOD_DENSE; row++) {
    const int64_t begin = result->row_start[row], end = result->row_start[row + 1];
    if (begin == end) continue;
    if (column[begin] < first || column[end - 1] >= first + window->width) first = SMALLER(column[begin], right.columns - window->width);
    if (right.source) add_transposed_lists(&factors->left, &factors->right, row, sums, first);
    else {
      bool          has_added = false;
      const int64_t count     = add_lists(&left, &right, row, tiny, sums, first, &batch, &has_added);
      if (!has_added && match_batch(&batch, count, result, begin, end)) continue;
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
