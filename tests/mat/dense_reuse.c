/* Products with dense matrices, done again: after changes, with other operands, and into the user's own arrays. */
#include "dense.h"

enum { COLUMNS = 6, PADDING = 3 };

/* The ghosts change, and PETSc 3.18 keeps the off-diagonal block. */
static PetscErrorCode Refill(Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(MatResetPreallocation(A));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(Fill(A, &scattered, SMALL_INTEGERS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChangeBoth(Twins *twins, int step)
{
  Mat both[] = {twins->essla, twins->twin};

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    if (step == 0) PetscCall(MatScale(both[k], -2));
    if (step == 1) PetscCall(SetOneEntry(both[k], 0, band.columns - 1, 7)); /* a new ghost, on the first rank only */
    if (step == 2) PetscCall(SetOneEntry(both[k], 0, band.columns - 1, 9));
    if (step == 3) PetscCall(MatZeroRows(both[k], mode.rank == 0, (PetscInt[]){0}, 3, NULL, NULL));
    if (step == 4) PetscCall(Refill(both[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChangedMatrix(const void *argument)
{
  const Form *form = argument;
  Twins       twins;
  Mat         X, Y;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&band, -1, &twins));
  PetscCall(CreateOperand(twins.essla, form, COLUMNS, DenseType(), 1, &X));
  PetscCall(CheckDenseProduct(&twins, form, X, 1, MAT_INITIAL_MATRIX, &Y));
  for (int step = 0; step < 5; step++) {
    PetscCall(ChangeBoth(&twins, step));
    PetscCall(CheckDenseProduct(&twins, form, X, 1, MAT_REUSE_MATRIX, &Y));
  }
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&Y));
  PetscCall(DestroyTwins(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReplacedOperands(const void *argument)
{
  const Form *form = argument;
  Twins       twins;
  Mat         X, Y;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(CreateTwins(k ? &scattered : &band, -1, &twins));
    PetscCall(CreateOperand(twins.essla, form, COLUMNS, k ? MATDENSE : DenseType(), k + 1, &X));
    PetscCall(CheckDenseProduct(&twins, form, X, k + 1, k ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &Y));
    PetscCall(MatDestroy(&X));
    PetscCall(DestroyTwins(&twins));
  }
  PetscCall(MatDestroy(&Y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A host matrix of the same sizes, whose columns lie in a longer array full of NaN. */
static PetscErrorCode CreatePadded(Mat like, PetscScalar **array, Mat *padded)
{
  PetscInt rows, local_columns, columns;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(like, &rows, &local_columns));
  PetscCall(MatGetSize(like, NULL, &columns));
  PetscCall(PetscMalloc1((rows + PADDING) * columns, array));
  for (PetscInt k = 0; k < (rows + PADDING) * columns; k++) (*array)[k] = NAN;
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, rows, local_columns, PETSC_DETERMINE, columns, *array, padded));
  PetscCall(MatDenseSetLDA(*padded, rows + PADDING));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UsersArrays(const void *argument)
{
  const Form  *form = argument;
  Twins        twins;
  Mat          tight[2], padded[2];
  PetscScalar *arrays[2];
  PetscInt     rows, columns, overwritten = 0;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&scattered, -1, &twins));
  PetscCall(CreateOperand(twins.essla, form, COLUMNS, MATDENSE, 1, &tight[0]));
  PetscCall(CreateDense(twins.essla, form->operation, form->transposed_y, COLUMNS, MATDENSE, &tight[1]));
  for (int k = 0; k < 2; k++) PetscCall(CreatePadded(tight[k], &arrays[k], &padded[k]));
  PetscCall(FillDense(padded[0], form->transposed_x, 1));
  PetscCall(CheckDenseProduct(&twins, form, padded[0], 1, MAT_REUSE_MATRIX, &padded[1]));
  PetscCall(MatGetLocalSize(padded[1], &rows, NULL));
  PetscCall(MatGetSize(padded[1], NULL, &columns));
  for (PetscInt k = 0; k < (rows + PADDING) * columns; k++) overwritten += !PetscIsNanScalar(arrays[1][k]);
  for (int k = 0; k < 2; k++) {
    PetscCall(MatDestroy(&tight[k]));
    PetscCall(MatDestroy(&padded[k]));
    PetscCall(PetscFree(arrays[k]));
  }
  PetscCall(DestroyTwins(&twins));
  EXPECT(overwritten == rows * columns, "%d of the array's entries were written, not %d", (int)overwritten, (int)(rows * columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each operand is part of a matrix with more rows, which the last rank owns, and more columns. */
static PetscErrorCode Submatrices(const void *argument)
{
  const Form *form = argument;
  Twins       twins;
  Mat         whole[2], part[2];
  PetscInt    rows;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&scattered, -1, &twins));
  PetscCall(MatGetLocalSize(twins.essla, &rows, NULL));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatCreate(PETSC_COMM_WORLD, &whole[k]));
    PetscCall(MatSetSizes(whole[k], rows + (mode.rank == mode.ranks - 1 ? PADDING : 0), PETSC_DECIDE, PETSC_DETERMINE, COLUMNS + PADDING));
    PetscCall(MatSetType(whole[k], DenseType()));
    PetscCall(MatSetUp(whole[k]));
    PetscCall(FillDense(whole[k], PETSC_FALSE, k ? 0 : 1));
    PetscCall(MatDenseGetSubMatrix(whole[k], 0, scattered.rows, k, k + COLUMNS, &part[k]));
  }
  PetscCall(CheckDenseProduct(&twins, form, part[0], 1, MAT_REUSE_MATRIX, &part[1]));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatDenseRestoreSubMatrix(whole[k], &part[k]));
    PetscCall(MatDestroy(&whole[k]));
  }
  PetscCall(DestroyTwins(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OperandsThatDoNotFit(PETSC_UNUSED const void *unused)
{
  Twins twins, uneven;
  Mat   X, Y, wide, elsewhere;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&band, -1, &twins));
  PetscCall(CreateTwins(&band, 0, &uneven));
  PetscCall(CreateOperand(twins.essla, &forms[AX], COLUMNS, DenseType(), 1, &X));
  PetscCall(CreateOperand(twins.essla, &forms[AX], COLUMNS + 1, DenseType(), 1, &wide));
  PetscCall(CreateOperand(uneven.essla, &forms[AX], COLUMNS, DenseType(), 1, &elsewhere));
  PetscCall(MultiplyDense(twins.essla, &forms[AX], X, MAT_INITIAL_MATRIX, &Y));
  PetscCall(ExpectFailed(MultiplyDense(twins.essla, &forms[AX], wide, MAT_REUSE_MATRIX, &Y), "The result is 606 x 6"));
  if (mode.ranks > 1) PetscCall(ExpectFailed(MultiplyDense(twins.essla, &forms[AX], elsewhere, MAT_REUSE_MATRIX, &Y), "Rank 0 has 0 rows"));
  PetscCall(ExpectFailed(MatESSLAPrepareDense(twins.essla, ESSLA_NORMAL, twins.twin), "must be a dense matrix"));
  PetscCall(CheckDenseResult(twins.twin, &forms[AX], 1, Y));
  PetscCall(CheckDenseProduct(&twins, &forms[AX], X, 1, MAT_REUSE_MATRIX, &Y));
  Mat *used[] = {&X, &Y, &wide, &elsewhere};
  for (int k = 0; k < LENGTH(used); k++) PetscCall(MatDestroy(used[k]));
  PetscCall(DestroyTwins(&uneven));
  PetscCall(DestroyTwins(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After MatESSLAPrepareDense() a product only multiplies, with the tiling that was asked for, and logs two flops a term. */
static PetscErrorCode Prepared(const void *argument)
{
  const EsslaCount counted[] = {ESSLA_COUNT_SPMM_ANALYSES, ESSLA_COUNT_SPMM_LOADS, ESSLA_COUNT_SPMM_IN_PLACE_PRODUCTS};
  const Form      *form      = argument;
  PetscInt64       before[LENGTH(counted)], after, panel_rows, pass_columns;
  PetscLogDouble   flops[2];
  MatInfo          info;
  Twins            twins;
  Mat              X, Y;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&scattered, -1, &twins));
  PetscCall(MatESSLASetPanelRows(twins.essla, 64));
  PetscCall(MatESSLASetPassColumns(twins.essla, 16));
  PetscCall(CreateOperand(twins.essla, form, 40, DenseType(), 1, &X));
  PetscCall(MatESSLAPrepareDense(twins.essla, form->operation, X));
  for (int k = 0; k < LENGTH(counted); k++) PetscCall(MatESSLAGetCount(twins.essla, form->operation, counted[k], &before[k]));
  PetscCall(PetscGetFlops(&flops[0]));
  PetscCall(CheckDenseProduct(&twins, form, X, 1, MAT_INITIAL_MATRIX, &Y));
  PetscCall(PetscGetFlops(&flops[1]));
  for (int k = 0; k < LENGTH(counted); k++) {
    PetscCall(MatESSLAGetCount(twins.essla, form->operation, counted[k], &after));
    EXPECT(after == before[k], "count %d rose in the product", (int)counted[k]);
  }
  PetscCall(MatESSLAGetCount(twins.essla, form->operation, ESSLA_COUNT_SPMM_PANEL_ROWS, &panel_rows));
  PetscCall(MatESSLAGetCount(twins.essla, form->operation, ESSLA_COUNT_SPMM_PASS_COLUMNS, &pass_columns));
  EXPECT(panel_rows == 64 && pass_columns == 16, "the tiling is %d x %d", (int)panel_rows, (int)pass_columns);
  PetscCall(MatGetInfo(twins.twin, MAT_LOCAL, &info));
  EXPECT(flops[1] - flops[0] == 2 * 40 * info.nz_used, "%g flops were logged for %g entries", flops[1] - flops[0], info.nz_used);
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&Y));
  PetscCall(DestroyTwins(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestDenseReuse(void)
{
  PetscFunctionBeginUser;
  for (int takeover = 0; takeover < 2; takeover++) {
    PetscCall(SetMode((PetscBool)takeover, takeover ? ESSLA_PACK_ALWAYS : ESSLA_PACK_AUTO));
    for (int form = 0; form < FORMS; form++) {
      Run("ChangedMatrix", ChangedMatrix, &forms[form]);
      Run("ReplacedOperands", ReplacedOperands, &forms[form]);
      Run("UsersArrays", UsersArrays, &forms[form]);
      if (form != AX && form != AtX) continue;
      Run("Submatrices", Submatrices, &forms[form]);
      if (CAN_PACK) Run("Prepared", Prepared, &forms[form]);
    }
    RUN(OperandsThatDoNotFit);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
