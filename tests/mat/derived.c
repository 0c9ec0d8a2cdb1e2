/* Matrices made from an ESSLA matrix are ESSLA, and see new values when they are made again in place. */
#include "tests.h"

typedef struct {
  const char *name;
  PetscErrorCode (*derive)(Mat A, MatReuse reuse, Mat *B);
} Derivation;

static PetscErrorCode Duplicate(Mat A, MatReuse reuse, Mat *B)
{
  return reuse == MAT_INITIAL_MATRIX ? MatDuplicate(A, MAT_COPY_VALUES, B) : MatCopy(A, *B, SAME_NONZERO_PATTERN);
}

static PetscErrorCode Transpose(Mat A, MatReuse reuse, Mat *B)
{
  return MatTranspose(A, reuse, B);
}

static PetscErrorCode Permute(Mat A, MatReuse reuse, Mat *B)
{
  PetscInt first, end;
  IS       reversed;

  PetscFunctionBeginUser;
  if (reuse == MAT_REUSE_MATRIX) PetscCall(MatDestroy(B));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(ISCreateStride(PETSC_COMM_WORLD, end - first, band.rows - 1 - first, -1, &reversed));
  PetscCall(ISToGeneral(reversed));
  PetscCall(ISSetPermutation(reversed));
  PetscCall(MatPermute(A, reversed, reversed, B));
  PetscCall(ISDestroy(&reversed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SubMatrix(Mat A, MatReuse reuse, Mat *B)
{
  IS rows, columns;

  PetscFunctionBeginUser;
  PetscCall(CreateOwnedRows(A, 0, 2, &rows));
  PetscCall(CreateOwnedRows(A, 1, 2, &columns));
  PetscCall(MatCreateSubMatrix(A, rows, columns, reuse, B));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Square(Mat A, MatReuse reuse, Mat *B)
{
  return MatMatMult(A, A, reuse, PETSC_DEFAULT, B);
}

static PetscErrorCode TransposeTimesItself(Mat A, MatReuse reuse, Mat *B)
{
  return MatTransposeMatMult(A, A, reuse, PETSC_DEFAULT, B);
}

static PetscErrorCode Galerkin(Mat A, MatReuse reuse, Mat *B)
{
  return MatPtAP(A, A, reuse, PETSC_DEFAULT, B);
}

static PetscErrorCode TripleProduct(Mat A, MatReuse reuse, Mat *B)
{
  return MatMatMatMult(A, A, A, reuse, PETSC_DEFAULT, B);
}

static PetscErrorCode CheckClose(Mat A, Mat B)
{
  PetscReal size, difference;
  Mat       copy[2];

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &copy[0]));
  PetscCall(MatDuplicate(B, MAT_COPY_VALUES, &copy[1]));
  for (int k = 0; k < 2; k++) PetscCall(MatConvert(copy[k], MATDENSE, MAT_INPLACE_MATRIX, &copy[k]));
  PetscCall(MatNorm(copy[1], NORM_FROBENIUS, &size));
  PetscCall(MatAXPY(copy[0], -1, copy[1], SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(copy[0], NORM_FROBENIUS, &difference));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&copy[k]));
  EXPECT(size > 0 && difference <= 8 * PETSC_MACHINE_EPSILON * size, "the result differs from AIJ's by %g in %g", difference, size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The second matrix of each pair has PETSc's own type for the device, and is derived afresh: cuSPARSE's reuse misses new values
   in a transposed operand. */
static PetscErrorCode DeriveChangeDerive(const void *argument)
{
  const Derivation *derivation = argument;
  Mat               source[2], derived[2];

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, NONSYMMETRIC, &source[0]));
  PetscCall(CreatePlain(mode.aij, &band, NONSYMMETRIC, &source[1]));
  PetscCall(derivation->derive(source[0], MAT_INITIAL_MATRIX, &derived[0]));
  PetscCall(CheckESSLA(derived[0]));
  for (int k = 0; k < 2; k++) PetscCall(SetOneEntry(source[k], 100, 101, 7));
  for (int k = 0; k < 2; k++) PetscCall(derivation->derive(source[k], k ? MAT_INITIAL_MATRIX : MAT_REUSE_MATRIX, &derived[k]));
  PetscCall(CheckESSLA(derived[0]));
  PetscCall(CheckClose(derived[0], derived[1]));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&derived[k]));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&source[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Every rank takes the whole matrix, which PETSc refills without raising its state. */
static PetscErrorCode WholeMatrixOnEachRank(PETSC_UNUSED const void *unused)
{
  PetscInt64 analyses;
  Mat        A, *copies;
  IS         all;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, NONSYMMETRIC, &A));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, band.rows, 0, 1, &all));
  PetscCall(MatCreateSubMatrices(A, 1, &all, &all, MAT_INITIAL_MATRIX, &copies));
  PetscCall(CheckESSLA(copies[0]));
  PetscCall(SetOneEntry(A, 100, 101, 7));
  PetscCall(MatCreateSubMatrices(A, 1, &all, &all, MAT_REUSE_MATRIX, &copies));
  PetscCall(CheckESSLA(copies[0]));
  PetscCall(MatESSLAGetCount(copies[0], ESSLA_NORMAL, ESSLA_COUNT_ANALYSES, &analyses));
  EXPECT(analyses == CAN_PACK, "the pattern was analysed %d times", (int)analyses);
  PetscCall(MatDestroySubMatrices(1, &copies));
  PetscCall(ISDestroy(&all));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Other rows of the same lengths: PETSc rewrites the columns, and leaves the nonzero state alone. */
static PetscErrorCode SubMatrixReusedForOtherRows(PETSC_UNUSED const void *unused)
{
  Mat A, B;
  IS  rows, columns;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, NONSYMMETRIC, &A));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, band.columns, 0, 1, &columns));
  for (int k = 0; k < 2; k++) {
    PetscCall(ISCreateStride(PETSC_COMM_SELF, 200, 50 + 100 * k, 1, &rows));
    PetscCall(MatCreateSubMatrix(A, rows, columns, k ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &B));
    PetscCall(CheckESSLA(B));
    PetscCall(ISDestroy(&rows));
  }
  PetscCall(ISDestroy(&columns));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePartner(const char *kind, Mat *B)
{
  Mat sparse;

  PetscFunctionBeginUser;
  PetscCall(CreatePlain(MATAIJ, &scattered, NONSYMMETRIC, &sparse));
  if (strcmp(kind, MATTRANSPOSEVIRTUAL) == 0) PetscCall(MatCreateTranspose(sparse, B));
  else PetscCall(MatConvert(sparse, kind, MAT_INITIAL_MATRIX, B));
  PetscCall(MatDestroy(&sparse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc looks these products up by the names of both types. */
static PetscErrorCode MixedProducts(const void *kind)
{
  const PetscBool one_order_only = (PetscBool)(mode.ranks > 1 && strcmp(kind, MATTRANSPOSEVIRTUAL) == 0);
  Mat             A[2], B, C[2];

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, NONSYMMETRIC, &A[0]));
  PetscCall(CreatePlain(MATAIJ, &band, NONSYMMETRIC, &A[1]));
  PetscCall(CreatePartner(kind, &B));
  for (int order = 0; order < (one_order_only ? 1 : 2); order++) { /* PETSc has no parallel A B^T */
    for (int k = 0; k < 2; k++) PetscCall(MatMatMult(order ? A[k] : B, order ? B : A[k], MAT_INITIAL_MATRIX, PETSC_DEFAULT, &C[k]));
    PetscCall(CheckClose(C[0], C[1]));
    for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&C[k]));
  }
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&A[k]));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SettingsAreInherited(PETSC_UNUSED const void *unused)
{
  EsslaKernel kernel[3];
  Mat         A, derived[3];

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, NONSYMMETRIC, &A));
  PetscCall(MatESSLASetKernel(A, ESSLA_KERNEL_BALANCED));
  PetscCall(Duplicate(A, MAT_INITIAL_MATRIX, &derived[0]));
  PetscCall(SubMatrix(A, MAT_INITIAL_MATRIX, &derived[1]));
  PetscCall(MatGetDiagonalBlock(derived[1], &derived[2]));
  for (int k = 0; k < 3; k++) PetscCall(MatESSLAGetKernel(derived[k], &kernel[k]));
  for (int k = 0; k < 3; k++) EXPECT(kernel[k] == ESSLA_KERNEL_BALANCED, "derived matrix %d has kernel %d", k, (int)kernel[k]);
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&derived[k]));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestDerived(void)
{
  static const Derivation derivations[] = {{"duplicate", Duplicate}, {"transpose", Transpose}, {"permutation", Permute},
                                           {"submatrix", SubMatrix}, {"A A", Square},          {"At A", TransposeTimesItself},
                                           {"Pt A P", Galerkin},     {"A A A", TripleProduct}};

  PetscFunctionBeginUser;
  for (int takeover = 0; takeover < 2; takeover++) {
    PetscCall(SetMode((PetscBool)takeover, ESSLA_PACK_ALWAYS));
    for (int k = 0; k < LENGTH(derivations); k++) Run(derivations[k].name, DeriveChangeDerive, &derivations[k]);
    RUN(WholeMatrixOnEachRank);
    RUN(SettingsAreInherited);
    if (mode.device != ESSLA_DEVICE_CPU) continue;
    if (mode.ranks == 1) RUN(SubMatrixReusedForOtherRows);
    Run("products with aij", MixedProducts, MATAIJ);
    Run("products with dense", MixedProducts, MATDENSE);
    Run("products with a virtual transpose", MixedProducts, MATTRANSPOSEVIRTUAL);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
