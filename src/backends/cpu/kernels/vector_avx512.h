#pragma once
#include <immintrin.h>

enum { LANES = 8 };
#define EACH_LANE(AT) ((Vec){AT(0), AT(1), AT(2), AT(3), AT(4), AT(5), AT(6), AT(7)})

typedef __m512d Vec;

// clang-format off
INLINE Vec    vec_splat(double value)                      { return _mm512_set1_pd(value); }
INLINE Vec    vec_load(const double *from)                 { return _mm512_loadu_pd(from); }
INLINE Vec    vec_load_masked(Mask m, const double *from)  { return _mm512_maskz_loadu_pd((__mmask8)m, from); }
INLINE Vec    vec_load_fp32(const float *from)             { return _mm512_cvtps_pd(_mm256_loadu_ps(from)); }
INLINE Vec    vec_load_fp16(const uint16_t *from)          { return _mm512_cvtps_pd(_mm256_cvtph_ps(_mm_loadu_si128((const void *)from))); }
INLINE void   vec_store(double *to, Vec v)                 { _mm512_storeu_pd(to, v); }
INLINE Vec    vec_fma(Vec a, Vec b, Vec sum)               { return _mm512_fmadd_pd(a, b, sum); }
INLINE double vec_sum(Vec v)                               { return _mm512_reduce_add_pd(v); }

INLINE int  mask_count(Mask m)                { return __builtin_popcount(m); }
// clang-format on

/* The barrier keeps the load of `a` out of the instruction. It would be masked there, and Zen 5 then fetches none of its stream ahead. */
INLINE Vec vec_fma_masked(Mask m, Vec a, Vec b, Vec sum)
{
  __asm__("" : : "v"(a));
  return _mm512_mask3_fmadd_pd(a, b, sum, (__mmask8)m);
}

INLINE Vec vec_look_up(const double *dictionary, const uint8_t *codes)
{
  return _mm512_permutex2var_pd(vec_load(dictionary), _mm512_cvtepu8_epi64(_mm_loadl_epi64((const void *)codes)), vec_load(dictionary + 8));
}

INLINE Mask mask_longer(const uint8_t *lengths, int step)
{
  return _mm_cmpgt_epu8_mask(_mm_loadl_epi64((const void *)lengths), _mm_set1_epi8((char)step));
}

/* The barrier keeps the load out of the instruction: AMD's cores run that form in microcode. */
INLINE Vec vec_expand(Mask m, Vec v)
{
  __asm__("" : "+v"(v));
  return _mm512_maskz_expand_pd((__mmask8)m, v);
}

INLINE Vec vec_window(Vec low, Vec high, int first)
{
  return _mm512_permutex2var_pd(low, _mm512_add_epi64(_mm512_set1_epi64(first), _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7)), high);
}
