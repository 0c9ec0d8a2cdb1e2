/* Operands that are unusual: of a new inner size, refilled in place, or the result itself. */
#include "twins.h"

static PetscErrorCode InnerSizeMayChange(const void *type)
{
  const Shape narrow           = {"narrow", band.rows, band.columns / 2, scattered.pattern},
              flat             = {"flat", band.columns / 2, band.rows, scattered.pattern};
  const Shape          half    = {"half", band.columns / 2, band.columns / 2, band.pattern};
  const MatProductType product = *(const MatProductType *)type;
  Case                 before = {.type = product, .shapes = {&band, &band, &band}}, after = {.type = product, .shapes = {&narrow, &narrow}};
  Twins                twins, others;

  PetscFunctionBeginUser;
  if (product == MATPRODUCT_RARt) after.shapes[0] = &half;
  if (product == MATPRODUCT_ABC) after = (Case){.type = product, .shapes = {&narrow, &flat, &band}};
  PetscCall(CreateOperands(&before, &twins));
  PetscCall(CreateOperands(&after, &others));
  PetscCall(MultiplyAndCheck(&twins));
  PetscCall(FormProduct(product, others.operands, MAT_REUSE_MATRIX, &twins.result));
  PetscCall(FormExpected(&others, &others.result));
  PetscCall(CheckSameEntries(twins.result, others.result));
  PetscCall(DestroyOperands(&twins));
  PetscCall(DestroyOperands(&others));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rows from inside the band are equally long, so PETSc allows the reuse. */
static PetscErrorCode ASubmatrixMayBeRefilled(PETSC_UNUSED const void *argument)
{
  Twins twins;
  Mat   part = NULL, result = NULL;
  IS    rows, columns;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(&(Case){.type = MATPRODUCT_AB, .shapes = {&band, &band}}, &twins));
  PetscCall(ISCreateStride(PETSC_COMM_WORLD, band.columns, 0, 1, &columns));
  for (PetscInt round = 0; round < 2; round++) {
    const MatReuse reuse = round ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX;

    PetscCall(ISCreateStride(PETSC_COMM_WORLD, 20, band.rows / 2 + 25 * round, 1, &rows));
    PetscCall(MatCreateSubMatrix(twins.operands[0], rows, columns, reuse, &part));
    PetscCall(MatMatMult(part, twins.operands[1], reuse, PETSC_DEFAULT, &result));
    PetscCall(ISDestroy(&rows));
  }
  PetscCall(MatMatMult(part, twins.operands[1], MAT_INITIAL_MATRIX, PETSC_DEFAULT, &twins.result));
  PetscCall(CheckSameEntries(result, twins.result));
  PetscCall(ISDestroy(&columns));
  PetscCall(MatDestroy(&part));
  PetscCall(MatDestroy(&result));
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The product would then keep itself alive, hence the clearing. */
static PetscErrorCode TheResultIsNoOperand(PETSC_UNUSED const void *argument)
{
  Twins twins;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(&(Case){.type = MATPRODUCT_AB, .shapes = {&band, &band}}, &twins));
  PetscCall(MultiplyAndCheck(&twins));
  PetscCall(
      ExpectFailed(MatMatMult(twins.operands[0], twins.result, MAT_REUSE_MATRIX, PETSC_DEFAULT, &twins.result), "cannot be an operand"));
  PetscCall(MatProductClear(twins.result));
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSparseOperands(void)
{
  static const MatProductType types[] = {MATPRODUCT_ABt, MATPRODUCT_RARt, MATPRODUCT_ABC};

  PetscFunctionBeginUser;
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_AUTO));
  for (int k = 0; k < LENGTH(types); k++) Run("InnerSizeMayChange", InnerSizeMayChange, &types[k]);
  RUN(TheResultIsNoOperand);
  if (mode.ranks == 1 && mode.device == ESSLA_DEVICE_CPU) RUN(ASubmatrixMayBeRefilled);
  PetscFunctionReturn(PETSC_SUCCESS);
}
