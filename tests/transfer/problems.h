/* Small problems on a square grid, and the solvers' operators as PETSc's plain matrices. */
#pragma once
#include "ksp/transfer/transfer.h"

#define EXPECT(condition, ...) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, __VA_ARGS__)

typedef struct {
  const char *name;
  PetscInt    side, block, modes;
  PetscInt    rows_per_rank;
  PetscBool   idle_ranks; /* the first and the third own no rows */
  PetscBool   scattered;  /* few neighbours share a rank */
  PetscBool   one_way;    /* some entries have no mirror image */
  PetscBool   fixed_edge; /* the first line's rows are the identity's */
} Problem;

/* Another `variant` gives other values on the same pattern. */
PetscErrorCode ProblemCreate(const Problem *problem, MatType type, Mat *A);
PetscErrorCode ProblemFill(const Problem *problem, int variant, Mat A);
PetscErrorCode ProblemCreateModes(const Problem *problem, const Operator *A, Modes *modes);

/* On the host, for PetscFree(). */
PetscErrorCode Download(const Place *place, const void *array, size_t bytes, void *pointer);
/* On the device, for PlaceRelease(). */
PetscErrorCode Upload(const Place *place, const void *array, size_t bytes, void *pointer);
PetscErrorCode MatFromOperator(const Operator *A, Mat *M);
