/* Sixteen floats. Only kernels that read x contiguously use so many. */
#pragma once
#include <immintrin.h>

enum { LANES = 16 };

typedef __m512 Vec;

// clang-format off
INLINE Vec  vec_splat(float value)                        { return _mm512_set1_ps(value); }
INLINE Vec  vec_load(const float *from)                   { return _mm512_loadu_ps(from); }
INLINE Vec  vec_load_masked(Mask m, const float *from)    { return _mm512_maskz_loadu_ps((__mmask16)m, from); }
INLINE Vec  vec_load_fp32(const float *from)              { return vec_load(from); }
INLINE Vec  vec_load_fp16(const uint16_t *from)           { return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from)); }
INLINE void vec_store(float *to, Vec v)                   { _mm512_storeu_ps(to, v); }
INLINE Vec  vec_fma(Vec a, Vec b, Vec sum)                { return _mm512_fmadd_ps(a, b, sum); }
INLINE Vec  vec_fma_masked(Mask m, Vec a, Vec b, Vec sum) { return _mm512_mask3_fmadd_ps(a, b, sum, (__mmask16)m); }
// clang-format on

INLINE Vec vec_look_up(const double *dictionary, const uint8_t *codes)
{
  const __m256 low = _mm512_cvtpd_ps(_mm512_loadu_pd(dictionary)), high = _mm512_cvtpd_ps(_mm512_loadu_pd(dictionary + 8));
  return _mm512_permutexvar_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)codes)),
                               _mm512_insertf32x8(_mm512_castps256_ps512(low), high, 1));
}

INLINE Vec vec_window(Vec low, Vec high, int first)
{
  const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  return _mm512_permutex2var_ps(low, _mm512_add_epi32(_mm512_set1_epi32(first), lanes), high);
}
