/* Eight floats, with AVX-512's masks where there are any. */
#pragma once
#include <immintrin.h>

enum { LANES = 8 };
#define EACH_LANE(AT) ((Vec){AT(0), AT(1), AT(2), AT(3), AT(4), AT(5), AT(6), AT(7)})

typedef __m256 Vec;

INLINE Vec flags_of(Mask m)
{
  const __m256i bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
  return _mm256_castsi256_ps(_mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32((int)m), bits), bits));
}

// clang-format off
INLINE __m256i widen_bytes(const void *from)        { return _mm256_cvtepu8_epi32(_mm_loadl_epi64(from)); }
INLINE Vec     narrow_doubles(const double *from)   { return _mm256_set_m128(_mm256_cvtpd_ps(_mm256_loadu_pd(from + 4)), _mm256_cvtpd_ps(_mm256_loadu_pd(from))); }
INLINE Vec     vec_splat(float value)               { return _mm256_set1_ps(value); }
INLINE Vec     vec_load(const float *from)          { return _mm256_loadu_ps(from); }
INLINE Vec     vec_load_fp32(const float *from)     { return vec_load(from); }
INLINE Vec     vec_load_fp16(const uint16_t *from)  { return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from)); }
INLINE void    vec_store(float *to, Vec v)          { _mm256_storeu_ps(to, v); }
INLINE Vec     vec_fma(Vec a, Vec b, Vec sum)       { return _mm256_fmadd_ps(a, b, sum); }
INLINE float   vec_sum(Vec v)                       { return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7])); }
INLINE int     mask_count(Mask m)                   { return __builtin_popcount(m); }

#ifdef __AVX512VL__
INLINE Vec  vec_load_masked(Mask m, const float *from)    { return _mm256_maskz_loadu_ps((__mmask8)m, from); }
INLINE Vec  vec_fma_masked(Mask m, Vec a, Vec b, Vec sum) { return _mm256_mask3_fmadd_ps(a, b, sum, (__mmask8)m); }
INLINE Mask mask_longer(const uint8_t *lengths, int step) { return _mm256_cmpgt_epi32_mask(widen_bytes(lengths), _mm256_set1_epi32(step)); }
#else
INLINE Vec  vec_load_masked(Mask m, const float *from)    { return _mm256_maskload_ps(from, _mm256_castps_si256(flags_of(m))); }
INLINE Vec  vec_fma_masked(Mask m, Vec a, Vec b, Vec sum) { return vec_fma(_mm256_and_ps(a, flags_of(m)), _mm256_and_ps(b, flags_of(m)), sum); }
INLINE Mask mask_longer(const uint8_t *lengths, int step) { return (Mask)_mm256_movemask_ps((Vec)_mm256_cmpgt_epi32(widen_bytes(lengths), _mm256_set1_epi32(step))); }
#endif
// clang-format on

/* The mask's bits are spread over eight bytes, and a multiplication then counts those below each. */
INLINE Vec vec_expand(Mask m, Vec v)
{
  const uint64_t ones = 0x0101010101010101, spread = ((m * ones & 0x8040201008040201) + 0x7f * ones) >> 7 & ones;
  return _mm256_permutevar8x32_ps(v, _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)(spread * (ones - 1)))));
}

INLINE Vec vec_look_up(const double *dictionary, const uint8_t *codes)
{
  const __m256i places = widen_bytes(codes);
  return _mm256_blendv_ps(_mm256_permutevar8x32_ps(narrow_doubles(dictionary), places),
                          _mm256_permutevar8x32_ps(narrow_doubles(dictionary + 8), places), (Vec)_mm256_slli_epi32(places, 28));
}

INLINE Vec vec_window(Vec low, Vec high, int first)
{
  const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), shift = _mm256_set1_epi32(first);
  return _mm256_permutevar8x32_ps(_mm256_blendv_ps(low, high, (Vec)_mm256_cmpgt_epi32(shift, lanes)), _mm256_add_epi32(shift, lanes));
}
