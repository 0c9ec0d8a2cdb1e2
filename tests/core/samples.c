#include "samples.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* From 0 up to 1, and a function of its arguments alone. */
static double hashed(int64_t a, int64_t b)
{
  uint64_t bits = (uint64_t)a * 0x9e3779b97f4a7c15u + (uint64_t)b + 0x51ed270b;
  for (int round = 0; round < 3; round++) bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9u;
  return ldexp((double)(bits >> 11), -53);
}

static double hashed_pair(int32_t a, int32_t b)
{
  return a < b ? hashed(a, b) : hashed(b, a);
}

/* A symmetric stencil with near and far diagonals, of which `percent` of the entries are present. */
static int32_t stencil_row(int32_t row, int32_t columns, int percent, int32_t *column)
{
  static const int32_t offsets[] = {-1031, -512, -300, -64, -37, -1, 0, 1, 37, 64, 300, 512, 1031};
  int32_t              count     = 0;
  for (size_t d = 0; d < sizeof offsets / sizeof *offsets; d++) {
    const int32_t c = row + offsets[d];
    if (c >= 0 && c < columns && 100 * hashed_pair(row + 7, c + 7) < percent) column[count++] = c;
  }
  return count;
}

/* Up to `most` ascending columns from the whole width. */
static int32_t scattered_row(int32_t row, int32_t columns, int most, int32_t *column)
{
  const int32_t count = (int32_t)(hashed(row, -1) * (most + 1)), width = count ? columns / count : 0;
  for (int32_t k = 0; k < count; k++) column[k] = k * width + (int32_t)(hashed(row, k) * width);
  return count;
}

static int32_t block_row(int32_t row, int32_t columns, int block, int32_t *column)
{
  const int32_t blocks = scattered_row(row / block, columns / block, 9, column);
  for (int32_t k = blocks * block - 1; k >= 0; k--) column[k] = column[k / block] * block + k % block;
  return blocks * block;
}

/* Blocks, except in a few rows. */
static int32_t broken_block_row(int32_t row, int32_t columns, int block, int32_t *column)
{
  return row % 2000 == 1000 ? scattered_row(row, columns, 300, column) : block_row(row, columns, block, column);
}

static int32_t filled_row(int32_t row, int32_t columns, int percent, int32_t *column)
{
  int32_t count = 0;
  for (int32_t c = 0; c < columns; c++)
    if (100 * hashed(row, c) < percent) column[count++] = c;
  return count;
}

/* Short rows, and one that has `percent` of all columns. */
static int32_t one_long_row(int32_t row, int32_t columns, int percent, int32_t *column)
{
  return row == 300 ? filled_row(row, columns, percent, column) : scattered_row(row, columns, 4, column);
}

static int32_t power_law_row(int32_t row, int32_t columns, int most, int32_t *column)
{
  return scattered_row(row, columns, (int)(most * pow(hashed(row, -2), 12)) + 2, column);
}

/* Whole panels of empty rows. */
static int32_t gappy_row(int32_t row, int32_t columns, int most, int32_t *column)
{
  return row / 600 % 2 ? scattered_row(row, columns, most, column) : 0;
}

static int32_t jumbled_row(int32_t row, int32_t columns, int most, int32_t *column)
{
  const int32_t count = power_law_row(row, columns, most, column);
  for (int32_t k = 0; k < count; k++) column[k] = (row + (int32_t)(hashed(k, row) * 40)) % columns;
  return count;
}

/* Rows whose numbers differ by a multiple of `groups` draw on the same few columns, which no neighbours do. */
static int32_t shuffled_row(int32_t row, int32_t columns, int groups, int32_t *column)
{
  const int32_t count = filled_row(row, columns / groups, 10, column);
  for (int32_t k = 0; k < count; k++) column[k] = column[k] * groups + row % groups;
  return count;
}

/* Two diagonals in the upper half, and in the lower one with a stray entry in each row. */
static int32_t short_row(int32_t row, int32_t columns, int stride, int32_t *column)
{
  const bool upper = row < columns / 2;
  column[0]        = upper ? row : (int32_t)((int64_t)row * stride % (columns / 2));
  column[1]        = upper ? row + 1 : row;
  return 2;
}

const Pattern patterns[] = {
    {"0 x 0", 0, 0, scattered_row, 0, ESSLA_KERNEL_AUTO},
    {"no rows", 0, 5, scattered_row, 0, ESSLA_KERNEL_AUTO},
    {"no columns", 5, 0, scattered_row, 0, ESSLA_KERNEL_AUTO},
    {"no entries", 700, 300, scattered_row, 0, ESSLA_KERNEL_AUTO},
    {"1 x 1", 1, 1, filled_row, 100, ESSLA_KERNEL_SLICED},
    {"short stencil", 40, 2000, stencil_row, 100, ESSLA_KERNEL_SLICED},
    {"stencil", 6141, 6141, stencil_row, 100, ESSLA_KERNEL_DIAGONAL},
    {"stencil with holes", 5003, 5003, stencil_row, 93, ESSLA_KERNEL_DIAGONAL},
    {"sparse stencil", 2311, 2311, stencil_row, 45, ESSLA_KERNEL_AUTO},
    {"tall stencil", 2100, 777, stencil_row, 100, ESSLA_KERNEL_DIAGONAL},
    {"2 x 2 blocks", 1030, 200, block_row, 2, ESSLA_KERNEL_BLOCK},
    {"3 x 3 blocks", 2403, 2403, block_row, 3, ESSLA_KERNEL_BLOCK},
    {"4 x 4 blocks", 516, 70000, block_row, 4, ESSLA_KERNEL_BLOCK},
    {"5 x 5 blocks", 1285, 1000, block_row, 5, ESSLA_KERNEL_BLOCK},
    {"6 x 6 blocks", 1542, 1542, block_row, 6, ESSLA_KERNEL_BLOCK},
    {"long block rows", 66, 198, filled_row, 100, ESSLA_KERNEL_BLOCK},
    {"broken blocks", 3300, 3300, broken_block_row, 3, ESSLA_KERNEL_BLOCK},
    {"narrow", 1021, 250, scattered_row, 12, ESSLA_KERNEL_SLICED},
    {"scattered", 3001, 3001, scattered_row, 30, ESSLA_KERNEL_SLICED},
    {"wide", 515, 70001, scattered_row, 9, ESSLA_KERNEL_SLICED},
    {"longish rows", 263, 2000, scattered_row, 400, ESSLA_KERNEL_BALANCED},
    {"empty panels", 2500, 900, gappy_row, 6, ESSLA_KERNEL_SLICED},
    {"one dense row", 700, 30011, one_long_row, 100, ESSLA_KERNEL_DENSE},
    {"one long row", 700, 100003, one_long_row, 1, ESSLA_KERNEL_BALANCED},
    {"one split row", 700, 100003, one_long_row, 20, ESSLA_KERNEL_BALANCED},
    {"nearly full", 67, 611, filled_row, 92, ESSLA_KERNEL_DENSE},
    {"tiny", 13, 13, filled_row, 50, ESSLA_KERNEL_AUTO},
    {"full", 37, 37, filled_row, 100, ESSLA_KERNEL_AUTO},
    {"power law", 2049, 4000, power_law_row, 900, ESSLA_KERNEL_BALANCED},
    {"unsorted with repeats", 1300, 1300, jumbled_row, 200, ESSLA_KERNEL_SLICED},
    {"pruned", 333, 701, filled_row, 12, ESSLA_KERNEL_AUTO},
    {"shuffled groups", 4099, 4099, shuffled_row, 13, ESSLA_KERNEL_SLICED},
    {0},
};

/* For single tests: they are too large to go through every kernel. */
static const Pattern large_patterns[] = {{"large shuffled groups", 52003, 4099, shuffled_row, 13, ESSLA_KERNEL_SLICED},
                                         {"a million rows", 1300021, 1300021, short_row, 7919, ESSLA_KERNEL_AUTO},
                                         {"two million rows", 2600021, 2600021, short_row, 7919, ESSLA_KERNEL_AUTO},
                                         {0}};

static double value_at(int32_t row, int32_t column, Values values)
{
  const double random = 2 * hashed(row, column) - 1;
  switch (values) {
  case VALUES_CONSTANT: return 0.1;
  case VALUES_SYMMETRIC:
  case VALUES_ALMOST_SYMMETRIC: return hashed_pair(row, column) - 0.5;
  case VALUES_STENCIL: return hashed(column - row, 0);
  case VALUES_FEW: return trunc(8 * random) / 3; /* 15 numbers, and a negative zero */
  case VALUES_FP16:
  case VALUES_ALMOST_FP16: return ldexp(trunc(2048 * random), 5 - row % 20);
  case VALUES_FP32: return (float)random;
  case VALUES_BEYOND_FP32: return ldexp(trunc(64 * random), row / 256 % 2 ? 125 : -130);
  default: return random;
  }
}

void fill_values(Sample *sample, Values values)
{
  for (int32_t row = 0; row < sample->rows; row++)
    for (int32_t k = sample->row_start[row]; k < sample->row_start[row + 1]; k++)
      sample->value[k] = value_at(row, sample->column[k], values);
  if (values == VALUES_ALMOST_SYMMETRIC || values == VALUES_ALMOST_FP16)
    for (int32_t k = entries_of(sample) / 2; k < entries_of(sample); k += 4999) sample->value[k] *= 1.001;
}

Sample make_sample(const char *name, Values values)
{
  const Pattern *pattern = patterns;
  while (strcmp(pattern->name, name) != 0) pattern = pattern[1].name ? pattern + 1 : large_patterns;
  Sample   sample = {pattern->rows, pattern->columns, zeroed((size_t)pattern->rows + 1, sizeof(int32_t)), NULL, NULL};
  int32_t *trial  = zeroed((size_t)pattern->columns, sizeof *trial);
  for (int32_t row = 0; row < sample.rows; row++)
    sample.row_start[row + 1] = sample.row_start[row] + pattern->make_row(row, sample.columns, pattern->parameter, trial);
  free(trial);
  sample.column = zeroed((size_t)entries_of(&sample), sizeof *sample.column);
  sample.value  = zeroed((size_t)entries_of(&sample), sizeof *sample.value);
  for (int32_t row = 0; row < sample.rows; row++)
    pattern->make_row(row, sample.columns, pattern->parameter, sample.column + sample.row_start[row]);
  fill_values(&sample, values);
  return sample;
}

void free_sample(Sample *sample)
{
  free(sample->row_start);
  free(sample->column);
  free(sample->value);
}
