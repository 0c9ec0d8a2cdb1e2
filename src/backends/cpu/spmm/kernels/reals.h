/* Vectors of either scalar type. Each kernel file is compiled once per instruction set for fp64, and once with FP32 set.

   Reals holds REALS numbers. A Part names a vector's first lanes: loading it gives zero in the others, and neither that nor
   storing it touches their memory. reals_load_factor gives a quiet NaN there instead, which unlike zero may multiply an infinity
   without raising an exception. reals_zip interleaves the lower or the upper halves of two vectors. reals_stream needs an
   aligned address. The compiler fuses multiplications with additions. */
#pragma once
#include "backends/cpu/kernels/vector.h"
#include "backends/cpu/spmm/kernels.h"

#define TYPED_NAME(name) REAL_NAME(spmm_##name)

typedef Real Reals __attribute__((vector_size(sizeof(Vec))));
typedef Real UnalignedReals __attribute__((vector_size(sizeof(Vec)), aligned(sizeof(Real)), may_alias));

/* Reals in fp64, for long sums. */
typedef double Doubles __attribute__((vector_size(LANES * sizeof(double))));
#define WIDENED(v) __builtin_convertvector(v, Doubles)

enum { VECTOR_BYTES = sizeof(Vec), REALS = VECTOR_BYTES / REAL_BYTES };

LightKernel   TYPED_NAME(light);
StridedKernel TYPED_NAME(strided);
HeavyKernel   TYPED_NAME(heavy);
TileKernel    TYPED_NAME(block), TYPED_NAME(diagonal);
ColumnsKernel TYPED_NAME(diagonal_by_columns);
DeliverKernel TYPED_NAME(deliver);
RepackKernel  TYPED_NAME(repack);
SampleKernel  TYPED_NAME(sample);

/* Writes `count` consecutive numbers down one column of Y. */
void TYPED_NAME(deliver_column)(const Real *sums, int count, const Output *y);

// clang-format off
INLINE Reals reals_load(const void *from)   { return *(const UnalignedReals *)from; }
INLINE void  reals_store(void *to, Reals v) { *(UnalignedReals *)to = v; }

#if defined(__AVX512VL__) && defined(__AVX512DQ__)
enum { REGISTERS = 32 };
typedef __mmask16 Part;

INLINE Part  part_of(int lanes)                             { return (Part)first_lanes(lanes * REAL_BYTES / 4); }
INLINE Reals reals_load_part(Part part, const void *from)   { return (Reals)_mm512_maskz_loadu_ps(part, from); }
INLINE Reals reals_load_factor(Part part, const void *from) { return (Reals)_mm512_mask_loadu_ps((__m512)_mm512_set1_epi32(-1), part, from); }
INLINE void  reals_store_part(Part part, void *to, Reals v) { _mm512_mask_storeu_ps(to, part, (__m512)v); }
INLINE void  reals_stream(void *to, Reals v)                { _mm512_stream_ps(to, (__m512)v); }
// clang-format on

INLINE Reals reals_zip(bool upper, Reals a, Reals b)
{
  const __m512i lower = REAL_BYTES == 4 ? _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23)
                                        : _mm512_setr_epi32(0, 1, 16, 17, 2, 3, 18, 19, 4, 5, 20, 21, 6, 7, 22, 23);
  return (Reals)_mm512_permutex2var_ps((__m512)a, _mm512_add_epi32(lower, _mm512_set1_epi32(8 * upper)), (__m512)b);
}

#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
enum { REGISTERS = 16 };
typedef __m256i Part;

// clang-format off
INLINE Part  part_of(int lanes) { return _mm256_cmpgt_epi32(_mm256_set1_epi32(lanes * REAL_BYTES / 4), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)); }
INLINE Reals reals_load_part(Part part, const void *from)   { return (Reals)_mm256_maskload_ps(from, part); }
INLINE Reals reals_load_factor(Part part, const void *from) { return (Reals)((__m256i)reals_load_part(part, from) | ~part); }
INLINE void  reals_store_part(Part part, void *to, Reals v) { _mm256_maskstore_ps(to, part, (__m256)v); }
INLINE void  reals_stream(void *to, Reals v)                { _mm256_stream_ps(to, (__m256)v); }
// clang-format on

INLINE Reals reals_zip(bool upper, Reals a, Reals b)
{
  const __m256 low  = REAL_BYTES == 4 ? _mm256_unpacklo_ps((__m256)a, (__m256)b) : (__m256)_mm256_unpacklo_pd((__m256d)a, (__m256d)b);
  const __m256 high = REAL_BYTES == 4 ? _mm256_unpackhi_ps((__m256)a, (__m256)b) : (__m256)_mm256_unpackhi_pd((__m256d)a, (__m256d)b);
  return upper ? (Reals)_mm256_permute2f128_ps(low, high, 0x31) : (Reals)_mm256_permute2f128_ps(low, high, 0x20);
}

#else
enum { REGISTERS = 16 };
typedef int Part;

// clang-format off
INLINE Part part_of(int lanes)              { return lanes; }
INLINE void reals_stream(void *to, Reals v) { reals_store(to, v); }
// clang-format on

INLINE Reals load_padded(Part part, const void *from, Real padding)
{
  Reals v = {0};
  // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): callers write those lanes
  UNROLLED_FOR (int lane = 0; lane < REALS; lane++) v[lane] = lane < part ? ((const Real *)from)[lane] : padding;
  return v;
}

// clang-format off
INLINE Reals reals_load_part(Part part, const void *from)   { return load_padded(part, from, 0); }
INLINE Reals reals_load_factor(Part part, const void *from) { return load_padded(part, from, __builtin_nanf("")); }
// clang-format on

INLINE void reals_store_part(Part part, void *to, Reals v)
{
  UNROLLED_FOR (int lane = 0; lane < REALS; lane++)
    if (lane < part) ((Real *)to)[lane] = v[lane];
}

INLINE Reals reals_zip(bool upper, Reals a, Reals b)
{
  Reals v = {0};
  UNROLLED_FOR (int lane = 0; lane < REALS; lane++) v[lane] = (lane % 2 ? b : a)[lane / 2 + upper * REALS / 2];
  return v;
}
#endif
