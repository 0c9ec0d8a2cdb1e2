/* Which format an entry gets, and its value there.

   The adaptive rule is that of Graillat, Jezequel, Mary and Molina: the coarsest format whose unit roundoff u has
   u |a| <= tolerance * theta. Here theta is the smaller of the largest magnitudes in the entry's row and in its column.

   The rule only shortens the significand and keeps the exponent, so its bound holds at any scale. A tile then stores a value in a
   narrow coding only if that has room for its exponent too. All of this works on the bits: it raises no floating-point exception,
   and every backend gets the same values. */
#pragma once
#include "core/plan.h"

typedef enum { FORMAT_DROPPED, FORMAT_FP16, FORMAT_FP32, FORMAT_FP64, FORMATS } Format;

enum { FRACTION_BITS = 52, EXPONENTS = 2048, EXPONENT_OF_ONE = 1023 };

typedef struct {
  EsslaPrecision precision;
  int            tolerance_exponent; /* adaptive: the tolerance is taken down to a power of two */
  double         single_scale;       /* single: the plan's */
} Rule;

typedef struct {
  Format format;
  double value;
} Rounded;

/* A format's unit roundoff is 2 to the minus this. */
SHARED_RULE int significand_bits(Format format)
{
  return format == FORMAT_FP64 ? 53 : format == FORMAT_FP32 ? 24 : format == FORMAT_FP16 ? 11 : 0;
}

SHARED_RULE int exponent_field(uint64_t bits)
{
  return (int)(bits >> FRACTION_BITS) & (EXPONENTS - 1);
}

/* Magnitudes are ordered as these bits are. An infinity or NaN counts as zero, so that it costs its neighbours no accuracy. */
SHARED_RULE uint64_t finite_magnitude(double value)
{
  return exponent_field(bits_of(value)) == EXPONENTS - 1 ? 0 : bits_of(value) << 1 >> 1;
}

/* To the nearest, and from a tie to the even one. */
SHARED_RULE uint64_t shorten_significand(uint64_t bits, Format format)
{
  const int      lost = significand_bits(FORMAT_FP64) - significand_bits(format);
  const uint64_t half = (uint64_t)1 << (lost - 1);
  return (bits + half - 1 + (bits >> lost & 1)) >> lost << lost;
}

SHARED_RULE Rounded round_adaptively(int tolerance_exponent, uint64_t theta, double value)
{
  const uint64_t bits    = bits_of(value);
  Rounded        rounded = {FORMAT_FP64, value};
  if (exponent_field(bits) == EXPONENTS - 1) return rounded;
  /* The entry may err by |a| 2^-needed, as |a| 2^halvings <= theta. */
  const int halvings = (int)((theta - finite_magnitude(value)) >> FRACTION_BITS), needed = -tolerance_exponent - halvings;
  if (needed <= 0 || bits << 1 == 0) {
    rounded.format = FORMAT_DROPPED;
    rounded.value  = 0;
  } else if (needed <= significand_bits(FORMAT_FP32) && exponent_field(bits) > 0) { /* a subnormal number has too few bits to spare */
    const Format   format    = needed <= significand_bits(FORMAT_FP16) ? FORMAT_FP16 : FORMAT_FP32;
    const uint64_t shortened = shorten_significand(bits, format);
    if (exponent_field(shortened) == EXPONENTS - 1) return rounded;
    rounded.format = format;
    memcpy(&rounded.value, &shortened, sizeof shortened);
  }
  return rounded;
}

/* Only the adaptive rule reads theta, which is a finite_magnitude() no less than the value's. */
SHARED_RULE Rounded round_entry(const Rule *rule, uint64_t theta, double value)
{
  if (rule->precision == ESSLA_PRECISION_ADAPTIVE) return round_adaptively(rule->tolerance_exponent, theta, value);
  Rounded rounded = {FORMAT_FP32, value};
  if (rule->precision == ESSLA_PRECISION_SINGLE) rounded.value = stored_value(true, rule->single_scale, value) / rule->single_scale;
  else if (exponent_field(bits_of(value)) < EXPONENT_OF_ONE) rounded.value = stored_value(true, 1, value);
  else rounded.format = FORMAT_FP64;
  if (exponent_field(bits_of(rounded.value)) == EXPONENTS - 1) rounded.value = value; /* rounding up must not overflow */
  return rounded;
}

/* The narrowest format that holds a value's significand, at a scale that suits its exponent. */
SHARED_RULE Format format_of_significand(double value)
{
  const uint64_t bits = bits_of(value);
  if (bits << 1 == 0) return FORMAT_DROPPED;
  if (exponent_field(bits) == 0 || exponent_field(bits) == EXPONENTS - 1) return FORMAT_FP64;
  return bits << (11 + significand_bits(FORMAT_FP16)) == 0   ? FORMAT_FP16
         : bits << (11 + significand_bits(FORMAT_FP32)) == 0 ? FORMAT_FP32
                                                             : FORMAT_FP64;
}

/* The narrowest format that a plan can store a value in. */
SHARED_RULE Format format_in_plan(const Plan *plan, double value)
{
  const double stored = stored_value(false, plan->scale, value);
  return bits_of(stored) << 1 == 0 ? FORMAT_DROPPED : fits_fp16(stored) ? FORMAT_FP16 : fits_fp32(stored) ? FORMAT_FP32 : FORMAT_FP64;
}

/* Sets the format_in_plan() of every `stride`-th entry of a row from its `first`, and counts them. A block that lost an entry would
   need a column for each of the others. So in a block tile, the first row of a block gives all its entries the widest of their formats. */
SHARED_RULE void find_formats_in_row(const Csr *csr, const Plan *plan, int32_t row, int first, int stride, uint8_t *formats,
                                     int32_t *counts)
{
  const int form  = plan->tiles[row / PANEL_ROWS].form;
  const int block = form == ESSLA_KERNEL_BLOCK || form == FORM_COVERED ? plan->block : 1;
  if (row % block != 0) return;
  for (int64_t start = (int64_t)first * block; start < csr_row_length(csr, row); start += (int64_t)stride * block) {
    Format widest = FORMAT_DROPPED;
    for (int r = 0; r < block; r++)
      for (int c = 0; c < block; c++) {
        const Format format = format_in_plan(plan, csr_value(csr, csr->row_start[row + r] + (int32_t)start + c));
        widest              = LARGER(widest, format);
      }
    for (int r = 0; r < block; r++)
      for (int c = 0; c < block; c++) formats[csr->row_start[row + r] + start + c] = (uint8_t)widest;
    counts[widest] += block * block;
  }
}
