/* The vector operations that the microkernels are written in. Each kernel file is compiled once per instruction set,
   with ISA set to its name.

   Vec holds LANES doubles, Ints as many 32-bit integers, and a Mask has a bit for each lane. A masked load or gather
   gives zero in the other lanes and leaves their memory alone. vec_fma_masked takes such a vector as `b`, and anything
   in the other lanes of `a`. vec_expand moves the first lanes to those of the mask. */
#pragma once
#include "backends/cpu/kernels.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR _Pragma("GCC unroll 16") for

typedef unsigned Mask;

#if defined(__AVX512VL__) && defined(__AVX512DQ__)
  #include "backends/cpu/kernels/vector_avx512.h"
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
  #include "backends/cpu/kernels/vector_avx2.h"
#else
  #include "backends/cpu/kernels/vector_baseline.h"
#endif

enum { ALL_LANES = (1 << LANES) - 1, CACHE_LINE = 64 };

#define PASTE_NAME(name, isa)  essla_##name##_##isa
#define EXPAND_NAME(name, isa) PASTE_NAME(name, isa)
#define ISA_NAME(name)         EXPAND_NAME(name, ISA)

PanelKernel   ISA_NAME(multiply_diagonal), ISA_NAME(multiply_sliced);
SegmentKernel ISA_NAME(multiply_balanced), ISA_NAME(multiply_dense);
RowsKernel    ISA_NAME(multiply_rows), ISA_NAME(multiply_rows_transposed);

INLINE Mask first_lanes(int count)
{
  return (1u << count) - 1;
}

/* The address may lie past the end of an array. */
INLINE void prefetch(const void *base, int64_t bytes_ahead)
{
  __builtin_prefetch((const char *)base + bytes_ahead);
}

INLINE Ints ints_load(const uint8_t *numbers, int bytes_each)
{
  return bytes_each == 1 ? ints_load_8(numbers) : bytes_each == 2 ? ints_load_16(numbers) : ints_load_32(numbers);
}
