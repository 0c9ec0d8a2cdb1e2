/* The pattern of a row with few terms and fewer columns. Each turn peels the least and the greatest column off the terms, which are
   read a vector at a time. There is no map to write, search and clear, however wide the matrix is. */
#include "backends/cpu/spgemm/kernels/common.h"

typedef uint32_t Distances __attribute__((vector_size(sizeof(Indices))));

/* The lesser of each pair of lanes, and the least of all lanes in every lane. */
#if defined(__AVX512VL__)
INLINE Distances lesser(Distances a, Distances b)
{
  return (Distances)_mm512_min_epu32((__m512i)a, (__m512i)b);
}

INLINE Distances least(Distances all)
{
  all = lesser(all, (Distances)_mm512_shuffle_i32x4((__m512i)all, (__m512i)all, _MM_PERM_BADC));
  all = lesser(all, (Distances)_mm512_shuffle_i32x4((__m512i)all, (__m512i)all, _MM_PERM_CDAB));
  all = lesser(all, (Distances)_mm512_shuffle_epi32((__m512i)all, _MM_PERM_BADC));
  return lesser(all, (Distances)_mm512_shuffle_epi32((__m512i)all, _MM_PERM_CDAB));
}
#elif defined(__AVX2__)
INLINE Distances lesser(Distances a, Distances b)
{
  return (Distances)_mm256_min_epu32((__m256i)a, (__m256i)b);
}

INLINE Distances least(Distances all)
{
  all = lesser(all, (Distances)_mm256_permute2x128_si256((__m256i)all, (__m256i)all, 1));
  all = lesser(all, (Distances)_mm256_shuffle_epi32((__m256i)all, _MM_SHUFFLE(1, 0, 3, 2)));
  return lesser(all, (Distances)_mm256_shuffle_epi32((__m256i)all, _MM_SHUFFLE(2, 3, 0, 1)));
}
#else
INLINE Distances lesser(Distances a, Distances b)
{
  return b ^ ((a ^ b) & (Distances)(a < b));
}

INLINE Distances least(Distances all)
{
  return (Distances){0} + SMALLER(SMALLER(all[0], all[1]), SMALLER(all[2], all[3]));
}
#endif

/* Copies the lists end to end, and fills the last vector with one of their columns. */
INLINE void write_terms(const Factors *factors, int32_t row, int32_t *terms)
{
  const Csr   left = factors->left, right = factors->right;
  const Range lists = entries_in_row(&left, row);
  int32_t    *end   = terms;
  for (int64_t k = lists.begin; k < lists.end; k++) {
    const Range    list   = entries_in_row(&right, left.column[k]);
    const int64_t  length = list.end - list.begin;
    const int32_t *from   = right.column + list.begin;
    if (list.end > right.entries - STEP) memcpy(end, from, (size_t)length * sizeof *end);
    else {
      *(Step *)end = *(const Step *)from;
      for (int64_t j = STEP; __builtin_expect(j < length, 0); j += STEP) *(Step *)(end + j) = *(const Step *)(from + j);
    }
    end += length;
  }
  *(Indices *)end = (Indices){0} + terms[0];
}

/* A column that has been peeled off lies outside [low, high], and its unsigned distance wraps around. */
int32_t ISA_NAME(peel_row)(const Factors *factors, int32_t row, int32_t multiplications, int32_t *column)
{
  _Alignas(BATCH_ALIGNMENT) int32_t terms[MOST_PEELED_TERMS + WRITE_SLACK];
  int32_t                           greatest[MOST_PEELED_TERMS / 2 + STEP];
  int32_t                          *top = greatest + MOST_PEELED_TERMS / 2; /* they are listed downwards from here */
  Distances                         low = {0}, high = low + INT32_MAX;
  int32_t                           turns = 0;
  write_terms(factors, row, terms);
  for (;; turns++, low += 1, high -= 1) {
    Distances above = ~(Distances){0}, below = above;
    for (int64_t j = 0; j < multiplications; j += INDEX_LANES) {
      const Distances these = (Distances) * (const Indices *)(terms + j);
      above                 = lesser(above, these - low);
      below                 = lesser(below, high - these);
    }
    low += least(above);
    high -= least(below);
    column[turns] = (int32_t)low[0];
    if (low[0] >= high[0]) break;
    top[-1 - turns] = (int32_t)high[0];
  }
  const int32_t lower = turns + (low[0] == high[0]);
  for (int64_t j = 0; j < turns; j += STEP) *(Step *)(column + lower + j) = *(const Step *)(top - turns + j);
  return lower + turns;
}
