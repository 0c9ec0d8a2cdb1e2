/* A strip is as many columns as a kernel holds in registers: a power of two of whole vectors, or the first lanes of one. */
#pragma once
#include "backends/cpu/spmm/kernels/reals.h"

enum { MOST_SUMS = REGISTERS / 2 }; /* vectors; the other registers hold their factors */

typedef struct {
  int     vectors;
  bool    partial;
  int64_t offset; /* bytes into a row */
  int     columns;
} Strip;

INLINE int strip_columns(int most_vectors, int columns_left)
{
  if (columns_left < REALS) return columns_left;
  return REALS << (31 - __builtin_clz((unsigned)SMALLER(columns_left / REALS, most_vectors)));
}

#define STRIP_OF(vectors) ((Strip){vectors, false, strip_offset, (vectors)*REALS})

/* Calls an inline kernel with each strip of the columns as its first argument, so that each width gets its own loop. */
#define IN_STRIPS(most_vectors, columns, kernel, ...)                                                                                      \
  for (int strip_first = 0, strip_width = 0; strip_first < (columns); strip_first += strip_width) {                                        \
    const int64_t strip_offset = (int64_t)strip_first * REAL_BYTES;                                                                        \
    strip_width                = strip_columns(most_vectors, (columns)-strip_first);                                                       \
    if ((most_vectors) >= 16 && strip_width == 16 * REALS) kernel(STRIP_OF(16), __VA_ARGS__);                                              \
    else if ((most_vectors) >= 8 && strip_width == 8 * REALS) kernel(STRIP_OF(8), __VA_ARGS__);                                            \
    else if ((most_vectors) >= 4 && strip_width == 4 * REALS) kernel(STRIP_OF(4), __VA_ARGS__);                                            \
    else if ((most_vectors) >= 2 && strip_width == 2 * REALS) kernel(STRIP_OF(2), __VA_ARGS__);                                            \
    else if (strip_width == REALS) kernel(STRIP_OF(1), __VA_ARGS__);                                                                       \
    else kernel((Strip){1, true, strip_offset, strip_width}, __VA_ARGS__);                                                                 \
  }

INLINE const char *input_row(Strip strip, Input x, int32_t row)
{
  return x.values + strip.offset + ((uint32_t)row & x.wrap) * x.stride;
}

INLINE Reals strip_load(Strip strip, const char *from, int64_t vector)
{
  return strip.partial ? reals_load_part(part_of(strip.columns), from) : reals_load(from + vector * VECTOR_BYTES);
}

/* For what the matrix's values multiply. */
INLINE Reals strip_load_factor(Strip strip, const char *from, int64_t vector)
{
  return strip.partial ? reals_load_factor(part_of(strip.columns), from) : reals_load(from + vector * VECTOR_BYTES);
}

INLINE void strip_prefetch(Strip strip, const char *from)
{
  UNROLLED_FOR (int64_t byte = 0; byte < (int64_t)strip.vectors * VECTOR_BYTES; byte += LINE_BYTES) prefetch(from, byte);
}

/* How many rows of X ahead to prefetch. The distance must cover a page look-up as well as the memory's latency. */
INLINE int64_t strip_lead(Strip strip)
{
  enum { LEAD_BYTES = 16384 };
  return LEAD_BYTES / LARGER(strip.vectors * VECTOR_BYTES, LINE_BYTES);
}

INLINE void strip_clear(Strip strip, Reals *sums)
{
  UNROLLED_FOR (int v = 0; v < strip.vectors; v++) sums[v] = (Reals){0};
}

INLINE void strip_add(Strip strip, Real value, const char *from, Reals *sums)
{
  UNROLLED_FOR (int v = 0; v < strip.vectors; v++) sums[v] += value * strip_load_factor(strip, from, v);
}

INLINE void strip_write(Strip strip, const Reals *sums, char *row, Write write)
{
  char *to = row + strip.offset;
  if (strip.partial) reals_store_part(part_of(strip.columns), to, write == WRITE_ADD ? sums[0] + strip_load(strip, to, 0) : sums[0]);
  else if (write == WRITE_STREAM)
    UNROLLED_FOR (int64_t v = 0; v < strip.vectors; v++) reals_stream(to + v * VECTOR_BYTES, sums[v]);
  else if (write == WRITE_ADD)
    UNROLLED_FOR (int64_t v = 0; v < strip.vectors; v++) reals_store(to + v * VECTOR_BYTES, sums[v] + strip_load(strip, to, v));
  else
    UNROLLED_FOR (int64_t v = 0; v < strip.vectors; v++) reals_store(to + v * VECTOR_BYTES, sums[v]);
}
