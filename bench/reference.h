/* The inputs of a race and its right answer, from plain loops over the CSR arrays. It needs no PETSc. */
#ifndef BENCH_REFERENCE_H
#define BENCH_REFERENCE_H

#include "result.h"

/* The answer y is A x, or its transpose times x, or A x + z; for GMRES it solves A y = x. For a sparse product it is the
   result times x. */
typedef struct {
  const Csr *matrix;
  Operation  operation;
  int32_t    inputs, outputs;
  double    *x, *z;
  double    *expected, *allowance;     /* the most by which another order of summation can differ */
  int64_t    entries, multiplications; /* of a sparse product */
  double     allowed_bytes;            /* its target for the peak of memory */
} Reference;

/* Of the races in adaptive precision. */
#define ROUNDED_TOLERANCE 0x1p-24

/* False if memory ran out. */
bool reference_create(const Csr *matrix, Operation operation, uint64_t seed, Reference *reference);

/* For A A, or for Pt A P if there is a P. */
bool reference_create_sparse(const Csr *A, const Csr *P, uint64_t seed, Reference *reference);

/* From calloc(). */
double *reference_draw_vector(uint64_t seed, int32_t stream, int32_t length);

/* If y is wrong, returns false and says how. */
bool reference_accepts(const Reference *reference, const double *y, char cause[CAUSE_LENGTH]);

/* The largest of the differences, each over its allowance. */
double reference_error(const Reference *reference, const double *y);

/* Likewise for a sparse product's pattern. Its rows may be any stretch, and `columns` then starts with that. */
bool reference_accepts_entries(const Reference *reference, int64_t entries, char cause[CAUSE_LENGTH]);
bool reference_accepts_order(int32_t rows, const int32_t *row_start, const int32_t *columns, char cause[CAUSE_LENGTH]);

void reference_free(Reference *reference);

#endif
