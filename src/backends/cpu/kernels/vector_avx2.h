#pragma once
#include <immintrin.h>

enum { LANES = 4 };
#define EACH_LANE(AT) ((Vec){AT(0), AT(1), AT(2), AT(3)})

typedef __m256d Vec;

/* AVX2 has neither mask registers nor an expand, so both are looked up by the mask's bits. */
#define BIT(m, lane) ((m) >> (lane)&1)
#define HALVES(lane) 2 * (lane), 2 * (lane) + 1
// clang-format off
#define LANE_FLAGS(m) {-BIT(m, 0), -BIT(m, 1), -BIT(m, 2), -BIT(m, 3)}
#define EXPANSION(m)  {HALVES(0), HALVES(BIT(m, 0)), HALVES(BIT(m, 0) + BIT(m, 1)), HALVES(BIT(m, 0) + BIT(m, 1) + BIT(m, 2))}

static const _Alignas(32) int64_t lane_flags[16][4] = {FOR_EACH_MASK(LANE_FLAGS)};
static const _Alignas(32) int32_t expansions[16][8] = {FOR_EACH_MASK(EXPANSION)};

INLINE Vec  flags_of(Mask m)                             { return _mm256_load_pd((const void *)lane_flags[m]); }
INLINE Vec  vec_splat(double value)                      { return _mm256_set1_pd(value); }
INLINE Vec  vec_load(const double *from)                 { return _mm256_loadu_pd(from); }
INLINE Vec  vec_load_masked(Mask m, const double *from)  { return _mm256_maskload_pd(from, _mm256_castpd_si256(flags_of(m))); }
INLINE Vec  vec_load_fp32(const float *from)             { return _mm256_cvtps_pd(_mm_loadu_ps(from)); }
INLINE Vec  vec_load_fp16(const uint16_t *from)          { return _mm256_cvtps_pd(_mm_cvtph_ps(_mm_loadl_epi64((const void *)from))); }
INLINE void vec_store(double *to, Vec v)                 { _mm256_storeu_pd(to, v); }
INLINE Vec  vec_fma(Vec a, Vec b, Vec sum)               { return _mm256_fmadd_pd(a, b, sum); }
INLINE Vec  vec_fma_masked(Mask m, Vec a, Vec b, Vec sum) { return _mm256_fmadd_pd(_mm256_and_pd(a, flags_of(m)), _mm256_and_pd(b, flags_of(m)), sum); }

INLINE int  mask_count(Mask m)                { return __builtin_popcount(m); }
// clang-format on

INLINE Vec vec_expand(Mask m, Vec v)
{
  return _mm256_castps_pd(_mm256_permutevar8x32_ps(_mm256_castpd_ps(v), _mm256_load_si256((const void *)expansions[m])));
}

INLINE double vec_sum(Vec v)
{
  return (v[0] + v[2]) + (v[1] + v[3]);
}

INLINE Vec vec_look_up(const double *dictionary, const uint8_t *codes)
{
  return (Vec){dictionary[codes[0]], dictionary[codes[1]], dictionary[codes[2]], dictionary[codes[3]]};
}

INLINE Mask mask_longer(const uint8_t *lengths, int step)
{
  int32_t four; /* _mm_loadu_si32() is missing or wrong before GCC 11.3 */
  memcpy(&four, lengths, sizeof four);
  return (Mask)_mm_movemask_ps(_mm_castsi128_ps(_mm_cmpgt_epi32(_mm_cvtepu8_epi32(_mm_cvtsi32_si128(four)), _mm_set1_epi32(step))));
}

INLINE Vec vec_window(Vec low, Vec high, int first)
{
  const Vec     both     = _mm256_blendv_pd(low, high, flags_of((1u << first) - 1));
  const __m256i rotation = _mm256_add_epi32(_mm256_set1_epi32(2 * first), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  return _mm256_castps_pd(_mm256_permutevar8x32_ps(_mm256_castpd_ps(both), rotation));
}
