/* Dense operands, and checking their products against sums over the rows of a plain AIJ twin. */
#include "dense.h"

const Form forms[FORMS] = {[AX]  = {"A X", MATPRODUCT_AB, ESSLA_NORMAL, PETSC_FALSE, PETSC_FALSE},
                           [AtX] = {"A' X", MATPRODUCT_AtB, ESSLA_TRANSPOSE, PETSC_FALSE, PETSC_FALSE},
                           [AXt] = {"A X'", MATPRODUCT_ABt, ESSLA_NORMAL, PETSC_TRUE, PETSC_FALSE},
                           [XA]  = {"X A", MATPRODUCT_AB, ESSLA_TRANSPOSE, PETSC_TRUE, PETSC_TRUE},
                           [XtA] = {"X' A", MATPRODUCT_AtB, ESSLA_TRANSPOSE, PETSC_FALSE, PETSC_TRUE},
                           [XAt] = {"X A'", MATPRODUCT_ABt, ESSLA_NORMAL, PETSC_TRUE, PETSC_TRUE}};

MatType DenseType(void)
{
  return mode.device == ESSLA_DEVICE_CUDA ? MATDENSECUDA : MATDENSE;
}

PetscErrorCode CreateTwins(const Shape *shape, PetscMPIInt idle_rank, Twins *twins)
{
  Mat *both[] = {&twins->twin, &twins->essla};

  PetscFunctionBeginUser;
  for (int essla = 0; essla < 2; essla++) {
    PetscCall(PetscESSLASetTakeover((PetscBool)(essla && mode.takeover)));
    PetscCall(CreateUntyped(shape, idle_rank, both[essla]));
    PetscCall(MatSetType(*both[essla], essla ? mode.type : MATAIJ));
    PetscCall(Preallocate(*both[essla], shape));
    PetscCall(Fill(*both[essla], shape, SMALL_INTEGERS));
    PetscCall(MatSetOption(*both[essla], MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DestroyTwins(Twins *twins)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&twins->essla));
  PetscCall(MatDestroy(&twins->twin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It has the rows of op(A), or is the transpose of one that has. */
PetscErrorCode CreateDense(Mat A, EsslaOperation rows_like, PetscBool transposed, PetscInt columns, MatType type, Mat *D)
{
  PetscInt local[2], global[2];

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(A, &local[ESSLA_NORMAL], &local[ESSLA_TRANSPOSE]));
  PetscCall(MatGetSize(A, &global[ESSLA_NORMAL], &global[ESSLA_TRANSPOSE]));
  PetscCall(MatCreate(PETSC_COMM_WORLD, D));
  if (transposed) PetscCall(MatSetSizes(*D, PETSC_DECIDE, local[rows_like], columns, global[rows_like]));
  else PetscCall(MatSetSizes(*D, local[rows_like], PETSC_DECIDE, global[rows_like], columns));
  PetscCall(MatSetType(*D, type));
  PetscCall(MatSetUp(*D));
  PetscCall(Assemble(*D));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscScalar DenseEntry(PetscInt seed, PetscInt row, PetscInt column)
{
  return seed ? SCALAR((PetscReal)(int)(50 * Random(seed * 2048 + column, row)), (PetscReal)((row + 2 * column) % 7)) : NAN;
}

/* Seed 0 gives NaN. */
PetscErrorCode FillDense(Mat D, PetscBool transposed, PetscInt seed)
{
  PetscInt     first, end, columns, stride;
  PetscScalar *array;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(D, &first, &end));
  PetscCall(MatGetSize(D, NULL, &columns));
  PetscCall(MatDenseGetLDA(D, &stride));
  PetscCall(MatDenseGetArray(D, &array));
  for (PetscInt j = 0; j < columns; j++)
    for (PetscInt i = first; i < end; i++) array[j * stride + i - first] = transposed ? DenseEntry(seed, j, i) : DenseEntry(seed, i, j);
  PetscCall(MatDenseRestoreArray(D, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateOperand(Mat A, const Form *form, PetscInt columns, MatType type, PetscInt seed, Mat *X)
{
  PetscFunctionBeginUser;
  PetscCall(CreateDense(A, form->operation == ESSLA_NORMAL ? ESSLA_TRANSPOSE : ESSLA_NORMAL, form->transposed_x, columns, type, X));
  PetscCall(FillDense(*X, form->transposed_x, seed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MultiplyDense(Mat A, const Form *form, Mat X, MatReuse reuse, Mat *Y)
{
  Mat left = form->transposed_y ? X : A, right = form->transposed_y ? A : X;

  if (form->type == MATPRODUCT_AB) return MatMatMult(left, right, reuse, PETSC_DEFAULT, Y);
  return (form->type == MATPRODUCT_AtB ? MatTransposeMatMult : MatMatTransposeMult)(left, right, reuse, PETSC_DEFAULT, Y);
}

/* All of op(twin) X, row-major, on every rank. */
static PetscErrorCode MultiplyByRows(Mat twin, EsslaOperation operation, PetscInt seed, PetscInt rows, PetscInt columns, PetscScalar y[])
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(twin, &first, &end));
  for (PetscInt row = first; row < end; row++) {
    const PetscInt    *column;
    const PetscScalar *value;
    PetscInt           count;

    PetscCall(MatGetRow(twin, row, &count, &column, &value));
    for (PetscInt k = 0; k < count; k++) {
      const PetscInt to = operation == ESSLA_NORMAL ? row : column[k], from = operation == ESSLA_NORMAL ? column[k] : row;
      for (PetscInt j = 0; j < columns; j++) y[to * columns + j] += value[k] * DenseEntry(seed, from, j);
    }
    PetscCall(MatRestoreRow(twin, row, &count, &column, &value));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, y, rows * columns, MPIU_SCALAR, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckDenseResult(Mat twin, const Form *form, PetscInt seed, Mat Y)
{
  const PetscScalar *array;
  PetscScalar       *expected;
  PetscInt           size[2], sparse_size[2], first, end, stride, wrong = 0;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(Y, &size[0], &size[1]));
  PetscCall(MatGetSize(twin, &sparse_size[ESSLA_NORMAL], &sparse_size[ESSLA_TRANSPOSE]));
  const PetscInt rows = size[form->transposed_y], columns = size[!form->transposed_y];
  EXPECT(rows == sparse_size[form->operation], "%s is %d x %d", form->name, (int)size[0], (int)size[1]);
  PetscCall(PetscCalloc1(rows * columns + 1, &expected));
  PetscCall(MultiplyByRows(twin, form->operation, seed, rows, columns, expected));
  PetscCall(MatGetOwnershipRange(Y, &first, &end));
  PetscCall(MatDenseGetLDA(Y, &stride));
  PetscCall(MatDenseGetArrayRead(Y, &array));
  for (PetscInt j = 0; j < size[1]; j++)
    for (PetscInt i = first; i < end; i++)
      wrong += array[j * stride + i - first] != expected[form->transposed_y ? j * columns + i : i * columns + j];
  PetscCall(MatDenseRestoreArrayRead(Y, &array));
  PetscCall(PetscFree(expected));
  EXPECT(wrong == 0, "%s with %d columns has %d wrong entries here", form->name, (int)columns, (int)wrong);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* This rank's products in ESSLA's kernels, without those in place if all should be packed. */
PetscErrorCode CountDenseProducts(Mat A, EsslaOperation operation, PetscInt64 *count)
{
  PetscInt64 in_place;

  PetscFunctionBeginUser;
  PetscCall(MatESSLAGetCount(A, operation, ESSLA_COUNT_SPMM_PACKED_PRODUCTS, count));
  PetscCall(MatESSLAGetCount(A, operation, ESSLA_COUNT_SPMM_IN_PLACE_PRODUCTS, &in_place));
  if (mode.pack != ESSLA_PACK_ALWAYS || !CAN_PACK) *count += in_place;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The product is right, and ESSLA's kernels made it. */
PetscErrorCode CheckDenseProduct(const Twins *twins, const Form *form, Mat X, PetscInt seed, MatReuse reuse, Mat *Y)
{
  PetscInt64 before, after;
  PetscInt   size[2];
  MatInfo    info;

  PetscFunctionBeginUser;
  PetscCall(CountDenseProducts(twins->essla, form->operation, &before));
  PetscCall(MultiplyDense(twins->essla, form, X, reuse, Y));
  PetscCall(CountDenseProducts(twins->essla, form->operation, &after));
  PetscCall(CheckDenseResult(twins->twin, form, seed, *Y));
  PetscCall(MatGetSize(X, &size[0], &size[1]));
  PetscCall(MatGetInfo(twins->twin, MAT_LOCAL, &info));
  EXPECT(after > before || info.nz_used == 0 || size[0] * size[1] == 0, "ESSLA's kernels did not make %s", form->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A first product, and a second into a result full of NaN. */
PetscErrorCode CheckForm(const Twins *twins, const Form *form, PetscInt columns, MatType type)
{
  Mat X, Y;

  PetscFunctionBeginUser;
  PetscCall(CreateOperand(twins->essla, form, columns, type, 1, &X));
  PetscCall(CheckDenseProduct(twins, form, X, 1, MAT_INITIAL_MATRIX, &Y));
  PetscCall(FillDense(X, form->transposed_x, 2));
  PetscCall(FillDense(Y, form->transposed_y, 0));
  PetscCall(CheckDenseProduct(twins, form, X, 2, MAT_REUSE_MATRIX, &Y));
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&Y));
  PetscFunctionReturn(PETSC_SUCCESS);
}
