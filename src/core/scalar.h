/* Reading and writing any scalar type on the host, where speed does not matter. */
#pragma once
#include "core/csr.h"
#include <string.h>

static inline double scalar_at(EsslaScalarType scalar, const void *values, int64_t place)
{
  if (scalar == ESSLA_SCALAR_FLOAT64) return ((const double *)values)[place];
  if (scalar == ESSLA_SCALAR_FLOAT32) return ((const float *)values)[place];
  const uint32_t bits = (uint32_t)((const uint16_t *)values)[place] << 16;
  float          value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* bfloat16 is cut, not rounded. */
static inline void set_scalar(EsslaScalarType scalar, void *values, int64_t place, double value)
{
  if (scalar == ESSLA_SCALAR_FLOAT64) {
    ((double *)values)[place] = value;
    return;
  }
  const float single = (float)value;
  uint32_t    bits;
  memcpy(&bits, &single, sizeof bits);
  if (scalar == ESSLA_SCALAR_FLOAT32) ((float *)values)[place] = single;
  else ((uint16_t *)values)[place] = (uint16_t)(bits >> 16);
}
