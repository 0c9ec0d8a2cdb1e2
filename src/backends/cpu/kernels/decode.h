/* Reading a tile's values, whatever their coding. */
#pragma once
#include "backends/cpu/kernels/vector.h"

/* Hardware prefetchers follow a plain stream well, but lose it among the reads of x. Fetching a page ahead covers the
   memory's latency. */
enum { PREFETCH_BYTES = 4096 };

INLINE const uint8_t *address_of(Coding coding, const uint8_t *values, int64_t position)
{
  return coding == CODING_DICTIONARY ? values + DICTIONARY_BYTES + position : values + position * coded_width(coding);
}

/* LANES values from `position` on. Those past the tile's last one are readable, but mean nothing. */
INLINE Vec decode(Coding coding, const uint8_t *values, int64_t position, int64_t prefetch_bytes)
{
  if (coding == CODING_UNIFORM) return vec_splat((Real) * (const double *)values);
  const uint8_t *from = address_of(coding, values, position);
  if (prefetch_bytes) prefetch(from, prefetch_bytes);
  switch (coding) {
  case CODING_FP32: return vec_load_fp32((const float *)from);
  case CODING_FP16: return vec_load_fp16((const uint16_t *)from);
  case CODING_DICTIONARY: return vec_look_up((const double *)values, from);
  default: return vec_load((const Real *)from);
  }
}

/* Writes whole vectors. */
INLINE void decode_values(Coding coding, const uint8_t *values, int64_t first, int64_t count, Real *out)
{
  for (int64_t k = 0; k < count; k += LANES) vec_store(out + k, decode(coding, values, first + k, PREFETCH_BYTES));
}

/* Calls an inline kernel with a constant coding as its first argument, so that each coding gets its own loop.
   Floats meet only single plans, which store nothing in fp64. */
#ifdef FP32
  #define REAL_CODING CODING_FP32
  #define WITH_CODING WITH_NARROW_CODING
#else
  #define REAL_CODING CODING_FP64
  #define WITH_CODING(coding, kernel, ...)                                                                                                 \
    ((coding) == CODING_FP64 ? kernel(CODING_FP64, __VA_ARGS__) : WITH_NARROW_CODING(coding, kernel, __VA_ARGS__))
#endif
#define WITH_NARROW_CODING(coding, kernel, ...)                                                                                            \
  ((coding) <= CODING_FP32         ? kernel(CODING_FP32, __VA_ARGS__)                                                                      \
   : (coding) == CODING_FP16       ? kernel(CODING_FP16, __VA_ARGS__)                                                                      \
   : (coding) == CODING_DICTIONARY ? kernel(CODING_DICTIONARY, __VA_ARGS__)                                                                \
                                   : kernel(CODING_UNIFORM, __VA_ARGS__))
