/* What the coarsest level's solvers share. Each applies `gain` times the inverse of the weighted matrix. */
#pragma once
#include "multigrid.h"

/* A rank's entries of the weighted matrix, on the host, in global rows and columns. */
typedef struct {
  PetscCount count;
  PetscInt  *row, *column;
  double    *value;
  uint8_t   *kinds;
} Entries;

/* coarse_inverse.c */
PetscErrorCode CoarseSetUpInverse(PC_ESSLA *mg, const Entries *entries);
PetscErrorCode CoarseApplyInverse(const Pass *pass, double gain, const void *b, void *x);

/* coarse_ksp.c */
PetscErrorCode CoarseSetUpKSP(PC pc, Entries *entries, PetscBool *failed);
PetscErrorCode CoarseApplyKSP(const Pass *pass, double gain, const void *b, void *x);
