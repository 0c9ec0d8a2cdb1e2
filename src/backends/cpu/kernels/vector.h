/* The vector operations that the microkernels are written in. Each kernel file is compiled once per instruction set,
   with ISA set to its name. Those for either type of vector are compiled once more, with FP32 set. A file that gathers from x sets
   GATHERS, and gets no more lanes than a slice has rows.

   Vec holds LANES Reals, and a Mask has a bit for each lane. A masked load gives zero in the other lanes and leaves
   their memory alone. A masked multiply-add ignores what they hold. vec_expand moves the first lanes to those of the mask.
   vec_window takes LANES lanes, from `first` on, out of two vectors laid end to end. */
#pragma once
#include "backends/cpu/kernels.h"

#define UNROLLED_FOR _Pragma("GCC unroll 16") for

typedef unsigned Mask;

#ifdef FP32
typedef float Real;
  #define REAL_NAME(name) ISA_NAME(name##_fp32)
#else
typedef double Real;
  #define REAL_NAME(name) ISA_NAME(name##_fp64)
#endif

/* For tables that are looked up by a mask of four lanes. */
#define FOR_EACH_MASK(ROW)                                                                                                                 \
  ROW(0), ROW(1), ROW(2), ROW(3), ROW(4), ROW(5), ROW(6), ROW(7), ROW(8), ROW(9), ROW(10), ROW(11), ROW(12), ROW(13), ROW(14), ROW(15)

#if defined(__AVX512VL__) && defined(__AVX512DQ__) && !defined(FP32)
  #include "backends/cpu/kernels/vector_avx512.h"
#elif defined(__AVX512VL__) && defined(__AVX512DQ__) && !defined(GATHERS)
  #include "backends/cpu/kernels/vector_avx512_fp32.h"
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__) && !defined(FP32)
  #include "backends/cpu/kernels/vector_avx2.h"
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
  #include "backends/cpu/kernels/vector_avx2_fp32.h"
#else
  #include "backends/cpu/kernels/vector_baseline.h"
#endif

enum { ALL_LANES = (1 << LANES) - 1, REAL_BYTES = sizeof(Real), REALS_IN_LINE = LINE_BYTES / REAL_BYTES };

#define PASTE_NAME(name, isa)  essla_##name##_##isa
#define EXPAND_NAME(name, isa) PASTE_NAME(name, isa)
#define ISA_NAME(name)         EXPAND_NAME(name, ISA)

PanelKernel   REAL_NAME(multiply_diagonal), REAL_NAME(multiply_sliced);
SegmentKernel REAL_NAME(multiply_balanced), REAL_NAME(multiply_dense);
RowsKernel    REAL_NAME(multiply_rows), REAL_NAME(multiply_rows_transposed);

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
INLINE void fetch_ahead(const Lookahead *next, int64_t turn, int turns, const Real *x)
{
  for (int64_t s = turn; s < next->count; s += turns)
    UNROLLED_FOR (int64_t line = 0; line < STRETCH / REALS_IN_LINE; line++) prefetch(x + next->first_column[s], line * LINE_BYTES);
}

/* Fetches `count` entries of y, a panel ahead. */
INLINE void fetch_output(const Real *y, int count)
{
  UNROLLED_FOR (int row = 0; row < count; row += REALS_IN_LINE) prefetch(y + row, PANEL_ROWS * sizeof *y);
}

INLINE void write_row(Operands vectors, int64_t row, Real product)
{
  ((Real *)vectors.y)[row] = vectors.z ? ((const Real *)vectors.z)[row] + product : product;
}

INLINE uint32_t distance_at(const uint8_t *columns, int index_bytes, int64_t position)
{
  if (index_bytes == 1) return columns[position];
  return index_bytes == 2 ? ((const uint16_t *)columns)[position] : ((const uint32_t *)columns)[position];
}

#ifdef GATHERS
/* Plain loads are twice as fast as the gather instruction on AMD's Zen 4. */
INLINE Vec vec_gather(const Real *x, const uint8_t *columns, int index_bytes, int64_t position)
{
  /* Loads are what limits it, so short distances come in pairs. The barrier keeps the compiler from splitting them again. */
  if (index_bytes == 2 && LANES == 8) {
    uint32_t pairs[4];
    UNROLLED_FOR (int64_t k = 0; k < 4; k++) {
      memcpy(&pairs[k], columns + 2 * position + 4 * k, sizeof *pairs);
      __asm__("" : "+r"(pairs[k]));
    }
  #define AT(lane) x[pairs[(lane) / 2] >> (lane) % 2 * 16 & UINT16_MAX]
    return EACH_LANE(AT);
  #undef AT
  }
  #define AT(lane) x[distance_at(columns, index_bytes, position + (lane))]
  return EACH_LANE(AT);
  #undef AT
}
#endif
