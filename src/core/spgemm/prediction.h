/* The size of a product, from the compression ratio of a sample of its rows.

   Rows are classed by the magnitude of their multiplications, because a power-law matrix's long rows compress far more than its
   short ones. The sampled rows are counted exactly, and each class is scaled by the ratio of its own samples. */
#pragma once
#include "core/csr.h"

enum {
  ROW_CLASSES = 64,
  /* Ratios within a class differ by up to a third, so this many rows bring the error near 1%. */
  FEWEST_SAMPLES = 384,
  /* Counting a row costs a part of multiplying it, so this share stays well below 1% of the product. */
  ROWS_PER_SAMPLE = 512,
  MOST_SAMPLES    = 4096
};

typedef struct {
  int64_t rows, multiplications; /* of all its rows */
  int64_t sampled_multiplications, sampled_entries;
} RowClass;

/* The bits in the count: class 0 has the rows without multiplications. */
SHARED_RULE int class_of_row(int64_t multiplications)
{
#ifdef __CUDA_ARCH__
  return 64 - __clzll(multiplications);
#else
  return 63 - __builtin_clzll(2 * (uint64_t)multiplications + 1);
#endif
}

SHARED_RULE int32_t sample_size(int32_t rows)
{
  return SMALLER(rows, LARGER(FEWEST_SAMPLES, SMALLER(rows / ROWS_PER_SAMPLE, MOST_SAMPLES)));
}

/* One row from each of `samples` equal stretches, at a hashed place so that no period in the matrix can mislead. */
SHARED_RULE int32_t sampled_row(int32_t rows, int32_t samples, int32_t sample)
{
  const int64_t begin = (int64_t)rows * sample / samples, end = (int64_t)rows * (sample + 1) / samples;
  uint64_t      bits = ((uint64_t)sample + 1) * 0x9e3779b97f4a7c15u;
  bits               = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9u;
  return (int32_t)(begin + (int64_t)((bits >> 32) * (uint64_t)(end - begin) >> 32));
}

/* Entries per multiplication. A class that the sample missed borrows from the nearest one that it met. */
SHARED_RULE double class_ratio(const RowClass *classes, int which)
{
  for (int distance = 0; distance < ROW_CLASSES; distance++)
    for (int other = which - distance; other <= which + distance; other += LARGER(2 * distance, 1))
      if (other >= 0 && other < ROW_CLASSES && classes[other].sampled_multiplications > 0)
        return (double)classes[other].sampled_entries / (double)classes[other].sampled_multiplications;
  return 1;
}

SHARED_RULE double class_entries(const RowClass *classes, int which, int32_t columns)
{
  if (classes[which].multiplications == 0) return 0;
  const double scaled = (double)classes[which].multiplications * class_ratio(classes, which);
  return SMALLER(scaled, (double)classes[which].rows * columns);
}

SHARED_RULE int64_t predicted_entries(const RowClass *classes, int32_t columns)
{
  double entries = 0.5;
  for (int which = 0; which < ROW_CLASSES; which++) entries += class_entries(classes, which, columns);
  return (int64_t)entries;
}
