/* The dense accumulator, which every format shares. It covers a window of the columns, which moves only when a row leaves it, so a
   banded matrix needs little more than its band. The known pattern reads and clears it. sums[0] is that of the column `first`. */
#pragma once
#include "backends/cpu/spgemm/kernels/batch.h"

enum { ENTRIES_AHEAD = 256 }; /* of the result */

/* Returns the first column of a window that holds the result's entries from `begin` to `end`. */
INLINE int64_t place_window(const Window *window, int64_t first, const Result *result, int64_t begin, int64_t end, int32_t columns)
{
  const bool holds = result->column[begin] >= first && result->column[end - 1] < first + window->width;
  return holds ? first : SMALLER(result->column[begin], columns - window->width);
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

/* Writes the batch's sum for each of a row's columns, or returns false. */
// NOLINTNEXTLINE(readability-non-const-parameter): AVX-512 writes it
INLINE bool match_batch(Batch *batch, int64_t count, int64_t length, const int32_t *column, double *value)
{
#ifdef __AVX512VL__
  if (length > INDEX_LANES) return false;
  if (length <= LANES) match_terms(batch, count, 1, (int)length, column, value);
  else match_terms(batch, count, 2, (int)length, column, value);
  return true;
#else
  (void)batch, (void)count, (void)length, (void)column, (void)value;
  return false;
#endif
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
