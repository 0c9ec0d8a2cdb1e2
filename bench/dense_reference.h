/* The dense input of a race, and a sample of its right answer from a plain loop. It needs no PETSc.

   The input repeats a short pattern along its memory. So one array serves both layouts, and a GPU fills it by copies. */
#ifndef BENCH_DENSE_REFERENCE_H
#define BENCH_DENSE_REFERENCE_H

#include "result.h"

#include <essla.h>

enum { DENSE_PERIOD = 65521, DENSE_SAMPLES = 4096 }; /* the period is prime, so that no stride meets it */

EsslaScalarType dense_scalar_type(Operation operation);
size_t          dense_scalar_size(EsslaScalarType scalar);

/* Narrows values to the type. */
void dense_encode(EsslaScalarType scalar, const double *values, size_t count, void *scalars);

void dense_draw_pattern(double pattern[DENSE_PERIOD]);

/* Every step-th scalar of the output, counted back from the last. The step has no factor in common with either size, so the
   samples spread over all rows and columns. */
typedef struct {
  EsslaScalarType scalar;
  EsslaLayout     layout;
  int64_t         rows, columns;
  int64_t         first, step, count;
  double          expected[DENSE_SAMPLES], allowance[DENSE_SAMPLES];
} DenseReference;

/* Fills in the rest, given the members up to `columns`. The matrix may be some rows of one with `inputs` columns. */
void dense_reference_fill(DenseReference *reference, const Csr *matrix, int64_t inputs, const double pattern[DENSE_PERIOD]);

/* If the samples, which are of the scalar type, are wrong, returns false and says how. */
bool dense_reference_accepts(const DenseReference *reference, const void *samples, char cause[CAUSE_LENGTH]);

#endif
