/* Reading a tile's values, whatever their coding. */
#pragma once
#include "backends/cpu/kernels/vector.h"

/* Hardware prefetchers follow a plain stream well, but lose it among the reads of x. Fetching a page ahead covers the
   memory's latency. */
enum { PREFETCH_BYTES = 4096 };

INLINE const uint8_t *address_of(Coding coding, const uint8_t *values, int64_t position)
{
  return coding == CODING_DICTIONARY ? values + DICTIONARY_BYTES + position : values + position * (8 >> coding);
}

/* LANES values from `position` on. Those past the tile's last one are readable, but mean nothing. */
INLINE Vec decode(Coding coding, const uint8_t *values, int64_t position, int64_t prefetch_bytes)
{
  if (coding == CODING_UNIFORM) return vec_splat(*(const double *)values);
  const uint8_t *from = address_of(coding, values, position);
  if (prefetch_bytes) prefetch(from, prefetch_bytes);
  switch (coding) {
  case CODING_FP32: return vec_load_fp32((const float *)from);
  case CODING_FP16: return vec_load_fp16((const uint16_t *)from);
  case CODING_DICTIONARY: return vec_look_up((const double *)values, from);
  default: return vec_load((const double *)from);
  }
}

/* Calls an inline kernel with a constant coding as its first argument, so that each coding gets its own loop. */
#define WITH_CODING(coding, kernel, ...)                                                                                                   \
  ((coding) == CODING_FP64         ? kernel(CODING_FP64, __VA_ARGS__)                                                                      \
   : (coding) == CODING_FP32       ? kernel(CODING_FP32, __VA_ARGS__)                                                                      \
   : (coding) == CODING_FP16       ? kernel(CODING_FP16, __VA_ARGS__)                                                                      \
   : (coding) == CODING_DICTIONARY ? kernel(CODING_DICTIONARY, __VA_ARGS__)                                                                \
                                   : kernel(CODING_UNIFORM, __VA_ARGS__))
