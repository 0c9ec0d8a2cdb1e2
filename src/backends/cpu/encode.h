/* Choosing a tile's coding, and writing its values in it. */
#pragma once
#include "core/coding.h"

enum { HINT_BITS = 9 }; /* so few of a dictionary's values share a hint */

typedef struct {
  ValueCensus found;
  bool        single; /* the values are rounded to fp32, which then holds them all */
  double      dictionary[DICTIONARY_SIZE];
  uint8_t     hints[1 << HINT_BITS]; /* by a value's hash, the code that it probably has */
} Census;

static inline Census start_census(bool single)
{
  return (Census){.found = {0, true, true}, .single = single};
}

void   essla_cpu_take_census(Census *census, const double *values, int64_t count);
Coding essla_cpu_coding_for(const Census *census, int64_t count);
void   essla_cpu_encode_floating(Coding coding, const double *values, int64_t count, uint8_t *coded);
/* Both return the bytes of the codes with their padding. */
int64_t essla_cpu_encode(Coding coding, const Census *census, const double *values, int64_t count, uint8_t *coded);
int64_t essla_cpu_pad(Coding coding, int64_t count, uint8_t *coded);
