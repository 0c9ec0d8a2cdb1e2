/* How a tile stores its values. Every coding gives back the same bits. */
#pragma once
#include "core/csr.h"
#include <string.h>

typedef enum { CODING_FP64, CODING_FP32, CODING_FP16, CODING_DICTIONARY, CODING_UNIFORM, CODINGS } Coding;

enum {
  DICTIONARY_SIZE  = 16, /* what one AVX-512 permutation can look up */
  DICTIONARY_BYTES = DICTIONARY_SIZE * sizeof(double),
  CODE_PADDING     = 32 /* after narrow codes; the CPU zeroes it, so that a load past the last one decodes harmlessly */
};

/* What is true of all of a tile's values. */
typedef struct {
  int  distinct; /* counted up to DICTIONARY_SIZE + 1 */
  bool fit_fp32, fit_fp16;
} ValueCensus;

SHARED_RULE uint64_t bits_of(double value)
{
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* Zero or a normal number of the narrow format. Reading the bits raises no floating-point exception. */
SHARED_RULE bool fits_format(double value, int fraction_bits, int largest_exponent)
{
  const uint64_t bits     = bits_of(value);
  const int      exponent = (int)(bits >> 52 & 0x7ff) - 1023;
  return bits << 1 == 0 || (bits << (12 + fraction_bits) == 0 && exponent > -largest_exponent && exponent <= largest_exponent);
}

SHARED_RULE bool fits_fp32(double value)
{
  return fits_format(value, 23, 127);
}

SHARED_RULE bool fits_fp16(double value)
{
  return fits_format(value, 10, 15);
}

/* The bytes of one value in a floating-point coding. */
SHARED_RULE int coded_width(Coding coding)
{
  return 8 >> coding;
}

SHARED_RULE bool is_floating(Coding coding)
{
  return coding <= CODING_FP16;
}

SHARED_RULE int64_t coded_bytes(Coding coding, int64_t count)
{
  switch (coding) {
  case CODING_FP32: return 4 * count + CODE_PADDING;
  case CODING_FP16: return 2 * count + CODE_PADDING;
  case CODING_DICTIONARY: return DICTIONARY_BYTES + count + CODE_PADDING;
  case CODING_UNIFORM: return 8;
  default: return 8 * count;
  }
}

/* The smallest coding that loses nothing. It is never larger than fp64. */
SHARED_RULE Coding choose_coding(ValueCensus census, int64_t count)
{
  const bool possible[CODINGS] = {true, census.fit_fp32, census.fit_fp16, census.distinct <= DICTIONARY_SIZE, census.distinct == 1};
  Coding     best              = CODING_FP64;
  for (int coding = 0; coding < CODINGS; coding++)
    if (possible[coding] && coded_bytes((Coding)coding, count) < coded_bytes(best, count)) best = (Coding)coding;
  return best;
}

/* Writes a value in a floating-point coding that can hold it. */
SHARED_RULE void encode_value(Coding coding, uint8_t *coded, int64_t position, double value)
{
  const uint64_t bits = bits_of(value), magnitude = bits << 1 == 0 ? 0 : (bits << 1 >> 43) - ((1023 - 15) << 10);
  if (coding == CODING_FP64) ((double *)coded)[position] = value;
  else if (coding == CODING_FP32) ((float *)coded)[position] = (float)value;
  else ((uint16_t *)coded)[position] = (uint16_t)((bits >> 48 & 0x8000) | magnitude);
}

/* A few values are watched, to notice writes to the caller's array that nobody announced. This spreads them evenly,
   but off any stride, which could meet the same stencil point every time. */
SHARED_RULE int32_t watched_entry(int sample, int samples, int32_t entries)
{
  const uint64_t scattered = (uint32_t)(sample + 1) * 2654435761u >> 16;
  return (int32_t)((((uint64_t)sample << 16) + scattered) * (uint64_t)entries / ((uint64_t)samples << 16));
}
