/* MATSOLVERESSLA: LU factors in fp32, and solves that are refined against the matrix in fp64.

   type.c      the PETSc type, its option and its view     matrix.c    the copy of the matrix
   numeric.c   equilibration, and the choice of precision  order.c     the choice of ordering
   solve.c     refinement                                  superlu.c   all that knows SuperLU */
#pragma once
#include "core/scalar.h"
#include "mat/impls/essla/esslaimpl.h"

/* A square CSR matrix with sorted rows. */
typedef struct {
  int          n, *row_start, *column;
  PetscScalar *values;
} LUMatrix;

typedef enum { LU_ORDER_NONE, LU_ORDER_GIVEN, LU_ORDER_MINIMUM_DEGREE, LU_ORDER_DISSECTION, LU_ORDER_COLAMD } LUOrdering;

typedef enum { LU_FINE, LU_ZERO_PIVOT, LU_OVERFLOW, LU_STALLED, LU_STRUCTURALLY_SINGULAR, LU_NOT_FINITE, LU_NO_MEMORY } LUTrouble;

typedef struct LUFactors LUFactors;

/* Of the latest factorisation. */
typedef struct {
  PetscLogDouble entries, bytes;
  PetscReal      least_pivot; /* in magnitude, but for those that scaling alone made small; NaN if any is not finite */
  PetscInt       least_pivot_row;
} LUFacts;

typedef struct {
  PetscInt  most_steps; /* or PETSC_DECIDE */
  PetscReal zero_pivot, first_shift;
  PetscBool error_if_failure;

  LUMatrix   matrix;      /* a copy, as the operator may change or go while its factors serve */
  int       *exponent[2]; /* the rows, and the columns, are multiplied by 2 to these powers */
  PetscReal  least_entry; /* in magnitude, of the nonzeros so scaled */
  LUOrdering ordering;
  int       *position; /* of each row in the ordering */
  PetscBool  diagonal_pivots;

  LUFactors      *factors;
  LUFacts         facts;
  EsslaScalarType precision;
  LUTrouble       fp32_trouble, failure;
  PetscReal       shift;

  PetscScalar *residual, *terms, *ceiling, *term_limits; /* solve.c's */
  void        *scaled;                                   /* one vector in the factors' precision */
  PetscInt64   solves, steps;
} Mat_ESSLALU;

typedef struct {
  PetscLogEvent order, factor[2], refine; /* factor is by EsslaScalarType */
} LUEvents;

extern LUEvents essla_lu_events;

/* matrix.c */
PetscErrorCode LUMatrixCopy(Mat A, LUMatrix *copy);
PetscErrorCode LUMatrixFree(LUMatrix *matrix);
PetscInt       LUMatrixFind(const LUMatrix *matrix, PetscInt row, PetscInt column);
PetscErrorCode LUMatrixCompleteDiagonal(LUMatrix *matrix);
PetscErrorCode LUFindUnmatchedRow(const LUMatrix *matrix, PetscInt *unmatched);

/* order.c */
PetscErrorCode LUPlaceRows(IS rows, PetscInt n, int position[]);
PetscErrorCode LUChooseOrdering(Mat_ESSLALU *lu, Mat A);

/* numeric.c */
extern const char *const essla_lu_troubles[];
PetscErrorCode           MatLUFactorNumeric_ESSLA(Mat F, Mat A, const MatFactorInfo *info);
PetscErrorCode           MatESSLARefactorInFP64(Mat F, LUTrouble why);

/* solve.c */
PetscErrorCode LUProbe(Mat_ESSLALU *lu, PetscBool *stalled);
PetscErrorCode MatSolve_ESSLA(Mat F, Vec b, Vec x);
PetscErrorCode MatSolveTranspose_ESSLA(Mat F, Vec b, Vec x);

/* superlu.c */
PetscErrorCode LURequireSuperLU(void);
PetscErrorCode LUOrderBySuperLU(Mat_ESSLALU *lu);
/* The values are in lu's precision. It leaves no factors if memory runs out. */
PetscErrorCode LUFactorsCreate(Mat_ESSLALU *lu, void *values);
PetscErrorCode LUFactorsSolve(LUFactors *factors, EsslaOperation operation, void *vector);
PetscErrorCode LUFactorsDestroy(LUFactors **factors);
