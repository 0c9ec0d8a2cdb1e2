/* The inputs of a race and its right answer, from plain loops over the CSR arrays. It needs no PETSc. */
#ifndef BENCH_REFERENCE_H
#define BENCH_REFERENCE_H

#include "result.h"

/* The answer y is A x, or its transpose times x, or A x + z; for GMRES it solves A y = x. */
typedef struct {
  const Csr *matrix;
  Operation  operation;
  int32_t    inputs, outputs;
  double    *x, *z;
  double    *expected, *allowance; /* the most by which another order of summation can differ */
} Reference;

/* False if memory ran out. */
bool reference_create(const Csr *matrix, Operation operation, uint64_t seed, Reference *reference);

/* If y is wrong, returns false and says how. */
bool reference_accepts(const Reference *reference, const double *y, char cause[CAUSE_LENGTH]);

void reference_free(Reference *reference);

#endif
