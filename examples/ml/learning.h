/* What the learning examples share. */
#pragma once
#include "../example.h"

/* In [0, 1), and the same on any number of ranks. */
static inline PetscReal Uniform(PetscInt seed, PetscInt row, PetscInt column)
{
  uint64_t bits = (uint64_t)seed << 56 ^ (uint64_t)row << 28 ^ (uint64_t)column;

  for (int round = 0; round < 3; round++) bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15 + 1;
  return (PetscReal)(bits >> 11) / 0x1p53;
}

static inline PetscErrorCode Assemble(Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

typedef PetscReal Formula(const void *context, PetscInt row, PetscInt column);

/* In (-1, 1). The context points to a seed. */
static inline PetscReal Noise(const void *seed, PetscInt row, PetscInt column)
{
  return 2 * Uniform(*(const PetscInt *)seed, row, column) - 1;
}

/* A dense matrix from a formula. */
static inline PetscErrorCode Tabulate(MatType type, PetscInt rows, PetscInt columns, Formula *formula, const void *context, Mat *A)
{
  PetscScalar *values;
  PetscInt     first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, rows, columns, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  PetscCall(MatDenseGetArrayWrite(*A, &values));
  for (PetscInt64 column = 0; column < columns; column++)
    for (PetscInt row = first; row < end; row++) values[column * (end - first) + row - first] = formula(context, row, (PetscInt)column);
  PetscCall(MatDenseRestoreArrayWrite(*A, &values));
  PetscCall(Assemble(*A));
  PetscCall(MatConvert(*A, type, MAT_INPLACE_MATRIX, A));
  PetscFunctionReturn(0);
}

/* The same for a sparse type, without the formula's zeros. */
static inline PetscErrorCode TabulateSparse(MatType type, PetscInt rows, PetscInt columns, Formula *formula, const void *context, Mat *A)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, rows, columns, columns, NULL, columns, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt row = first; row < end; row++)
    for (PetscInt column = 0; column < columns; column++) {
      const PetscReal value = formula(context, row, column);

      if (value != 0) PetscCall(MatSetValue(*A, row, column, value, INSERT_VALUES));
    }
  PetscCall(Assemble(*A));
  PetscCall(MatConvert(*A, type, MAT_INPLACE_MATRIX, A));
  PetscFunctionReturn(0);
}

/* C = A B, into the earlier result if there is one. */
static inline PetscErrorCode Multiply(Mat A, Mat B, Mat *C)
{
  return MatMatMult(A, B, *C ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, PETSC_DEFAULT, C);
}

/* Y = combine(Y, X), entry by entry, on their device. Without X it is zero. */
static inline PetscErrorCode Pointwise(PetscErrorCode (*combine)(Vec, Vec, Vec), Mat Y, Mat X)
{
  PetscInt columns;
  Vec      x = NULL, y, zero;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(Y, NULL, &columns));
  PetscCall(MatCreateVecs(Y, NULL, &zero));
  PetscCall(VecZeroEntries(zero));
  for (PetscInt column = 0; column < columns; column++) {
    PetscCall(MatDenseGetColumnVec(Y, column, &y));
    if (X) PetscCall(MatDenseGetColumnVecRead(X, column, &x));
    PetscCall(combine(y, y, X ? x : zero));
    if (X) PetscCall(MatDenseRestoreColumnVecRead(X, column, &x));
    PetscCall(MatDenseRestoreColumnVec(Y, column, &y));
  }
  PetscCall(VecDestroy(&zero));
  PetscFunctionReturn(0);
}

/* G, which has W's pattern, gets those entries of L R'. PETSc has no such product, so aij needs the whole of it, in `whole`. */
static inline PetscErrorCode SampleProduct(const Types *types, Mat W, Mat L, Mat R, Mat *whole, Mat G)
{
  const PetscScalar *all;
  PetscScalar       *picked;
  PetscInt           first, end, stride, columns;

  PetscFunctionBeginUser;
  if (types->which == WITH_ESSLA) PetscFunctionReturn(MatESSLASampleProduct(G, L, R));
  PetscCall(MatMatTransposeMult(L, R, *whole ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, PETSC_DEFAULT, whole));
  PetscCall(MatGetOwnershipRange(W, &first, &end));
  PetscCall(MatGetSize(W, NULL, &columns));
  PetscCall(PetscMalloc1(columns, &picked));
  PetscCall(MatDenseGetLDA(*whole, &stride));
  PetscCall(MatDenseGetArrayRead(*whole, &all));
  for (PetscInt row = first; row < end; row++) {
    const PetscInt *column;
    PetscInt        count;

    PetscCall(MatGetRow(W, row, &count, &column, NULL));
    for (PetscInt k = 0; k < count; k++) picked[k] = all[(PetscInt64)column[k] * stride + row - first];
    PetscCall(MatSetValues(G, 1, &row, count, column, picked, INSERT_VALUES));
    PetscCall(MatRestoreRow(W, row, &count, &column, NULL));
  }
  PetscCall(MatDenseRestoreArrayRead(*whole, &all));
  PetscCall(PetscFree(picked));
  PetscCall(Assemble(G));
  PetscFunctionReturn(0);
}

static inline PetscErrorCode DestroyAll(int count, Mat *const matrices[])
{
  PetscFunctionBeginUser;
  for (int k = 0; k < count; k++) PetscCall(MatDestroy(matrices[k]));
  PetscFunctionReturn(0);
}

#define DESTROY_ALL(...) DestroyAll((int)PETSC_STATIC_ARRAY_LENGTH(((Mat *[]){__VA_ARGS__})), (Mat *[]){__VA_ARGS__})
