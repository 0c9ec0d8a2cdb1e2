/* Reading a tile's values, whatever their coding. */
#pragma once
#include "backends/cpu/kernels/vector.h"

/* Hardware prefetchers do not run far enough ahead to keep one core's share of the memory busy. */
enum { PREFETCH_BYTES = 2048 };

INLINE const uint8_t *address_of(Coding coding, const uint8_t *values, int64_t position)
{
  return coding == CODING_DICTIONARY ? values + DICTIONARY_BYTES + position : values + position * (8 >> coding);
}

/* LANES values from `position` on. Those past the tile's last one are readable, but mean nothing. */
INLINE Vec decode(Coding coding, const uint8_t *values, int64_t position, int64_t prefetch_bytes)
{
  if (coding == CODING_UNIFORM) return vec_splat(*(const double *)values);
  const uint8_t *from = address_of(coding, values, position);
  prefetch(from, prefetch_bytes);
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

/* Adds values * x over the lanes of `present`, where the values are stored with no gaps. Returns the next position. */
INLINE int64_t add_present(Coding coding, const uint8_t *values, int64_t position, int64_t prefetch_bytes, Mask present, const double *x,
                           Vec *sum)
{
  const Vec stored = decode(coding, values, position, prefetch_bytes);
  *sum = vec_fma_masked(present, coding == CODING_UNIFORM ? stored : vec_expand(present, stored), vec_load_masked(present, x), *sum);
  return position + mask_count(present);
}
