/* What the tests of products with dense matrices share. Entries are small integers, so every order of summation gives the same bits. */
#pragma once
#include "tests.h"

/* One way to ask PETSc for Y = op(A) X. */
typedef struct {
  const char    *name;
  MatProductType type;
  EsslaOperation operation;
  PetscBool      transposed_x, transposed_y; /* PETSc's matrix is the transpose; that of Y is when the dense operand comes first */
} Form;

enum { AX, AtX, AXt, XA, XtA, XAt, FORMS };

extern const Form forms[FORMS];

/* An ESSLA matrix, and a plain AIJ one on the host with the same entries. */
typedef struct {
  Mat essla, twin;
} Twins;

MatType        DenseType(void);
PetscScalar    DenseEntry(PetscInt seed, PetscInt row, PetscInt column);
PetscErrorCode CreateTwins(const Shape *shape, PetscMPIInt idle_rank, Twins *twins);
PetscErrorCode DestroyTwins(Twins *twins);
PetscErrorCode CreateDense(Mat A, EsslaOperation rows_like, PetscBool transposed, PetscInt columns, MatType type, Mat *D);
PetscErrorCode FillDense(Mat D, PetscBool transposed, PetscInt seed);
PetscErrorCode CreateOperand(Mat A, const Form *form, PetscInt columns, MatType type, PetscInt seed, Mat *X);
PetscErrorCode MultiplyDense(Mat A, const Form *form, Mat X, MatReuse reuse, Mat *Y);
PetscErrorCode CountDenseProducts(Mat A, EsslaOperation operation, PetscInt64 *count);
PetscErrorCode CheckDenseResult(Mat twin, const Form *form, PetscInt seed, Mat Y);
PetscErrorCode CheckDenseProduct(const Twins *twins, const Form *form, Mat X, PetscInt seed, MatReuse reuse, Mat *Y);
PetscErrorCode CheckForm(const Twins *twins, const Form *form, PetscInt columns, MatType type);
