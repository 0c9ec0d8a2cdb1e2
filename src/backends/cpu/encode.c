#include "backends/cpu/encode.h"

static inline size_t hash_of(double value)
{
  return bits_of(value) * 0x9e3779b97f4a7c15u >> (64 - HINT_BITS);
}

/* The value's place among the dictionary's first `distinct`, or `distinct`. */
static inline int code_of(const Census *census, int distinct, double value)
{
  int code = census->hints[hash_of(value)];
  if (__builtin_expect(bits_of(census->dictionary[code]) == bits_of(value), 1)) return code;
  for (code = 0; code < distinct && bits_of(census->dictionary[code]) != bits_of(value);) code++;
  return code;
}

/* Gives up as soon as no narrower coding is left, which ordinary values show at once. */
void essla_cpu_take_census(Census *census, const double *values, int64_t count)
{
  ValueCensus found = census->found;
  int64_t     k     = 0;
  for (; k < count && found.distinct <= DICTIONARY_SIZE; k++) {
    if (code_of(census, found.distinct, values[k]) < found.distinct) continue;
    if (found.distinct < DICTIONARY_SIZE) {
      census->dictionary[found.distinct] = values[k];
      census->hints[hash_of(values[k])]  = (uint8_t)found.distinct;
    }
    found.distinct++;
    found.fit_fp32 &= fits_fp32(values[k]);
    found.fit_fp16 &= fits_fp16(values[k]);
  }
  while (k < count && found.fit_fp16 && fits_fp16(values[k])) k++;
  found.fit_fp16 &= k == count;
  for (; k < count && found.fit_fp32 && !census->single; k++) found.fit_fp32 = fits_fp32(values[k]);
  found.fit_fp32 |= census->single;
  census->found = found;
}

/* The kernels for fp32 vectors read no fp64, even where padding makes that smaller. */
Coding essla_cpu_coding_for(const Census *census, int64_t count)
{
  const Coding coding = choose_coding(census->found, count);
  return census->single && count > 0 && coding == CODING_FP64 ? CODING_FP32 : coding;
}

void essla_cpu_encode_floating(Coding coding, const double *values, int64_t count, uint8_t *coded)
{
  if (coding == CODING_FP64) memcpy(coded, values, (size_t)count * sizeof *values);
  else if (coding == CODING_FP32)
    for (int64_t k = 0; k < count; k++) encode_value(CODING_FP32, coded, k, values[k]);
  else
    for (int64_t k = 0; k < count; k++) encode_value(CODING_FP16, coded, k, values[k]);
}

int64_t essla_cpu_pad(Coding coding, int64_t count, uint8_t *coded)
{
  const int64_t bytes = coded_bytes(coding, count);
  if (coding != CODING_FP64 && coding != CODING_UNIFORM) memset(coded + bytes - CODE_PADDING, 0, CODE_PADDING);
  return bytes;
}

int64_t essla_cpu_encode(Coding coding, const Census *census, const double *values, int64_t count, uint8_t *coded)
{
  if (is_floating(coding)) essla_cpu_encode_floating(coding, values, count, coded);
  else if (coding == CODING_UNIFORM) memcpy(coded, values, sizeof *values);
  else {
    memcpy(coded, census->dictionary, DICTIONARY_BYTES);
    const int distinct = census->found.distinct;
    for (int64_t k = 0; k < count; k++) coded[DICTIONARY_BYTES + k] = (uint8_t)code_of(census, distinct, values[k]);
  }
  return essla_cpu_pad(coding, count, coded);
}
