/* The operands X and Y of a product with a dense matrix, on the host or the GPU. A rank holds its own rows of each. */
#ifndef BENCH_DENSE_H
#define BENCH_DENSE_H

#include "dense_reference.h"

#include <petscmat.h>

typedef struct {
  bool            on_gpu;
  EsslaScalarType scalar;
  int             columns;
  int32_t         inputs, outputs; /* this rank's rows of X and of Y */
  void           *x, *y;
  DenseReference *references; /* for each EsslaLayout; only column-major holds on several ranks */
} Dense;

/* Fills in the rest, given the members up to `columns`. `own` is this rank's part of A. */
PetscErrorCode DenseSetUp(Dense *dense, Mat A, const Csr *own);

/* Accepts one that is all zero. */
PetscErrorCode DenseDestroy(Dense *dense);

/* Fills Y with NaN. */
PetscErrorCode DenseSpoil(const Dense *dense);

/* If this rank's rows of Y are wrong, says how. */
PetscErrorCode DenseCheck(const Dense *dense, EsslaLayout layout, char cause[CAUSE_LENGTH]);

EsslaDense DenseInput(const Dense *dense, EsslaLayout layout);
EsslaDense DenseOutput(const Dense *dense, EsslaLayout layout);

#endif
