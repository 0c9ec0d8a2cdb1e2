/* A sparse product of ESSLA's beside the same one of AIJ's. The values are small integers, so the two agree exactly. */
#pragma once
#include "../mat/tests.h"

typedef enum { ESSLA, PLAIN, PLAIN_ON_HOST } Kind;

typedef struct {
  const char    *name;
  MatProductType type;
  const Shape   *shapes[3];
  Kind           kinds[3];
  int            idle_rank;       /* counts from 1; 0 for none */
  PetscBool      columns_at_last; /* all those of the second operand belong to the last rank */
} Case;

typedef struct {
  MatProductType type;
  int            count;
  Mat            operands[3], twins[3], result;
} Twins;

extern const Shape prolongator, restriction;

/* twins.c */
PetscErrorCode CreateOperands(const Case *test, Twins *twins);
PetscErrorCode DestroyOperands(Twins *twins);
PetscErrorCode FormProduct(MatProductType type, const Mat operands[], MatReuse reuse, Mat *result);
PetscErrorCode FormExpected(const Twins *twins, Mat *expected);
PetscErrorCode IsFormedByESSLA(Mat result, PetscBool *formed);
PetscErrorCode CheckSamePattern(Mat A, Mat B);
PetscErrorCode CheckResult(const Twins *twins);
PetscErrorCode MultiplyAndCheck(Twins *twins);

PetscErrorCode TestSparseReuse(void);
PetscErrorCode TestSparseOperands(void);
PetscErrorCode TestSparseUses(void);
