/* Reading and writing any scalar type where speed matters little. */
#pragma once
#include "core/csr.h"
#include <math.h>
#include <string.h>

SHARED_RULE double scalar_at(EsslaScalarType scalar, const void *values, int64_t place)
{
  if (scalar == ESSLA_SCALAR_FLOAT64) return ((const double *)values)[place];
  if (scalar == ESSLA_SCALAR_FLOAT32) return ((const float *)values)[place];
  const uint32_t bits = (uint32_t)((const uint16_t *)values)[place] << 16;
  float          value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* bfloat16 is cut, not rounded. */
SHARED_RULE void set_scalar(EsslaScalarType scalar, void *values, int64_t place, double value)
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

SHARED_RULE void set_nearest_scalar(EsslaScalarType scalar, void *values, int64_t place, double value)
{
  if (scalar == ESSLA_SCALAR_BFLOAT16 && isfinite(value)) {
    int exponent;
    value = rint(256 * frexp(value, &exponent));
    value = ldexp(value, exponent - 8);
  }
  set_scalar(scalar, values, place, value);
}
