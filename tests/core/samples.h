/* Seeded matrices that reach every tile form, index width and coding. */
#pragma once
#include "harness.h"

/* Writes a row's columns, and returns their number. */
typedef int32_t RowMaker(int32_t row, int32_t columns, int parameter, int32_t *column);

typedef struct {
  const char *name;
  int32_t     rows, columns;
  RowMaker   *make_row;
  int         parameter;
  EsslaKernel expected; /* a form that the matrix must get when nothing is forced, or AUTO for no claim */
} Pattern;

typedef enum {
  VALUES_CONSTANT,
  VALUES_SYMMETRIC,
  VALUES_NONSYMMETRIC,
  VALUES_STENCIL, /* constant along each diagonal */
  VALUES_ALMOST_SYMMETRIC,
  VALUES_FEW,
  VALUES_FP16,
  VALUES_ALMOST_FP16,
  VALUES_FP32,
  VALUES_BEYOND_FP32, /* short fractions, with exponents that fp32 lacks */
  VALUE_KINDS
} Values;

extern const Pattern patterns[]; /* ends with a NULL name */

Sample make_sample(const char *name, Values values);
void   fill_values(Sample *sample, Values values);
void   free_sample(Sample *sample);
