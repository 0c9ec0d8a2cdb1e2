#pragma once
#include <immintrin.h>

enum { LANES = 8 };

typedef __m512d Vec;
typedef __m256i Ints;

// clang-format off
INLINE Vec    vec_splat(double value)                      { return _mm512_set1_pd(value); }
INLINE Vec    vec_load(const double *from)                 { return _mm512_loadu_pd(from); }
INLINE Vec    vec_load_masked(Mask m, const double *from)  { return _mm512_maskz_loadu_pd((__mmask8)m, from); }
INLINE Vec    vec_load_fp32(const float *from)             { return _mm512_cvtps_pd(_mm256_loadu_ps(from)); }
INLINE Vec    vec_load_fp16(const uint16_t *from)          { return _mm512_cvtps_pd(_mm256_cvtph_ps(_mm_loadu_si128((const void *)from))); }
INLINE void   vec_store(double *to, Vec v)                 { _mm512_storeu_pd(to, v); }
INLINE Vec    vec_fma(Vec a, Vec b, Vec sum)               { return _mm512_fmadd_pd(a, b, sum); }
INLINE Vec    vec_fma_masked(Mask m, Vec a, Vec b, Vec sum) { return _mm512_mask3_fmadd_pd(a, b, sum, (__mmask8)m); }
INLINE Vec    vec_expand(Mask m, Vec v)                    { return _mm512_maskz_expand_pd((__mmask8)m, v); }
INLINE double vec_sum(Vec v)                               { return _mm512_reduce_add_pd(v); }
INLINE Vec    vec_gather(Mask m, const double *x, Ints at) { return _mm512_mask_i32gather_pd(_mm512_setzero_pd(), (__mmask8)m, at, x, 8); }

INLINE Ints ints_splat(int32_t value)         { return _mm256_set1_epi32(value); }
INLINE Ints ints_load_8(const uint8_t *from)  { return _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from)); }
INLINE Ints ints_load_16(const uint8_t *from) { return _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from)); }
INLINE Ints ints_load_32(const uint8_t *from) { return _mm256_loadu_si256((const void *)from); }
INLINE Ints ints_add(Ints a, Ints b)          { return _mm256_add_epi32(a, b); }
INLINE Mask ints_greater(Ints a, Ints b)      { return _mm256_cmpgt_epi32_mask(a, b); }
INLINE int  mask_count(Mask m)                { return __builtin_popcount(m); }
// clang-format on

INLINE Vec vec_look_up(const double *dictionary, const uint8_t *codes)
{
  return _mm512_permutex2var_pd(vec_load(dictionary), _mm512_cvtepu8_epi64(_mm_loadl_epi64((const void *)codes)), vec_load(dictionary + 8));
}
