/* The vector operations that the microkernels are written in. Each kernel file is compiled once per instruction set,
   with ISA set to its name.

   Vec holds LANES doubles, and a Mask has a bit for each lane. A masked load gives zero in the other lanes and leaves
   their memory alone. A masked multiply-add ignores what they hold. vec_expand moves the first lanes to those of the mask.
   vec_window takes LANES lanes, from `first` on, out of two vectors laid end to end. */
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

enum { ALL_LANES = (1 << LANES) - 1, CACHE_LINE = 64, DOUBLES_IN_LINE = CACHE_LINE / 8 };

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

/* Into the second-level cache, which can have many more misses outstanding than the first. The address may lie past
   the end of an array. */
INLINE void prefetch(const void *base, int64_t bytes_ahead)
{
  __builtin_prefetch((const char *)base + bytes_ahead, 0, 2);
}

/* Fetches the turn-th of every `turns` stretches. A kernel spreads the turns over its work, so that it never waits for them. */
INLINE void fetch_ahead(const Lookahead *next, int64_t turn, int turns, const double *x)
{
  for (int64_t s = turn; s < next->count; s += turns)
    UNROLLED_FOR (int64_t line = 0; line < STRETCH / DOUBLES_IN_LINE; line++) prefetch(x + next->first_column[s], line * CACHE_LINE);
}

/* Fetches `count` entries of y, a panel ahead. */
INLINE void fetch_output(const double *y, int count)
{
  UNROLLED_FOR (int row = 0; row < count; row += DOUBLES_IN_LINE) prefetch(y + row, PANEL_ROWS * sizeof *y);
}

INLINE uint32_t distance_at(const uint8_t *columns, int index_bytes, int64_t position)
{
  if (index_bytes == 1) return columns[position];
  return index_bytes == 2 ? ((const uint16_t *)columns)[position] : ((const uint32_t *)columns)[position];
}

/* Plain loads are twice as fast as the gather instruction on AMD's Zen 4. */
INLINE Vec vec_gather(const double *x, const uint8_t *columns, int index_bytes, int64_t position)
{
#define AT(lane) x[distance_at(columns, index_bytes, position + (lane))]
  return EACH_LANE(AT);
#undef AT
}
