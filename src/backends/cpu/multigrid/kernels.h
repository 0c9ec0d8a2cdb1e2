/* The kernel of the Galerkin product, for one instruction set: a few rows with one pattern, times a matrix. */
#pragma once
#include "backends/cpu/spgemm/kernels.h"

/* The values of one column lie together, in 1 lane or in whole quads. */
typedef struct {
  int32_t  length;
  int32_t *column; /* rising */
  double  *values;
} Strip;

/* For `span` columns from `first` on. All is zero between products. */
typedef struct {
  int64_t  first, span;
  double  *sums;
  uint8_t *marks, *line_marks; /* of each column, and of each cache line of those */
} Accumulator;

/* Returns the terms of one lane. `likeness` is that of the matrix's rows, and is not read with one lane. The product needs room for the
 * span, and WRITE_SLACK. */
typedef int64_t StripKernel(const Strip *strip, int lanes, const Csr *matrix, const uint8_t *likeness, const Accumulator *accumulator,
                            Strip *product);

StripKernel essla_multiply_strip_baseline, essla_multiply_strip_avx2, essla_multiply_strip_avx512;
