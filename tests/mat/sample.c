/* MatESSLASampleProduct(). The operands are small integers, so every order of summation gives the same bits. */
#include "dense.h"

enum { LEFT_SEED = 1, RIGHT_SEED = 2 };

static PetscErrorCode CheckSamples(Mat C, PetscInt columns)
{
  PetscInt first, end, wrong = 0;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(C, &first, &end));
  for (PetscInt row = first; row < end; row++) {
    const PetscInt    *column;
    const PetscScalar *value;
    PetscInt           count;

    PetscCall(MatGetRow(C, row, &count, &column, &value));
    for (PetscInt k = 0; k < count; k++) {
      PetscScalar sum = 0;

      for (PetscInt j = 0; j < columns; j++) sum += DenseEntry(LEFT_SEED, row, j) * DenseEntry(RIGHT_SEED, column[k], j);
      wrong += value[k] != sum;
    }
    PetscCall(MatRestoreRow(C, row, &count, &column, &value));
  }
  EXPECT(wrong == 0, "%d entries are wrong with %d columns", (int)wrong, (int)columns);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Products before and after show that a packed copy follows the new values. */
static PetscErrorCode SampledProducts(const void *shape)
{
  Twins twins;
  Mat   L, R;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(shape, mode.ranks > 2 ? 1 : -1, &twins));
  PetscCall(CheckESSLA(twins.essla));
  for (PetscInt columns = 0; columns < 40; columns = 5 * columns + 1) {
    PetscCall(CreateOperand(twins.essla, &forms[AtX], columns, DenseType(), LEFT_SEED, &L));
    PetscCall(CreateOperand(twins.essla, &forms[AX], columns, columns == 6 ? MATDENSE : DenseType(), RIGHT_SEED, &R));
    PetscCall(MatESSLASampleProduct(twins.essla, L, R));
    PetscCall(CheckESSLA(twins.essla));
    PetscCall(CheckSamples(twins.essla, columns));
    PetscCall(MatDestroy(&L));
    PetscCall(MatDestroy(&R));
  }
  PetscCall(DestroyTwins(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefusedSamples(PETSC_UNUSED const void *argument)
{
  Twins twins;
  Mat   narrow, wide, tall;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&band, -1, &twins));
  PetscCall(CreateOperand(twins.essla, &forms[AX], 2, DenseType(), 1, &narrow));
  PetscCall(CreateOperand(twins.essla, &forms[AX], 3, DenseType(), 1, &wide));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, band.rows + 1, 2, NULL, &tall));
  PetscCall(Assemble(tall));
  if (PetscDefined(USE_COMPLEX)) PetscCall(ExpectFailed(MatESSLASampleProduct(twins.essla, narrow, narrow), "needs real scalars"));
  else {
    PetscCall(ExpectFailed(MatESSLASampleProduct(twins.essla, narrow, wide), "L has 2 columns, but R has 3"));
    PetscCall(ExpectFailed(MatESSLASampleProduct(twins.essla, narrow, tall), "but the sparse matrix needs"));
    PetscCall(ExpectFailed(MatESSLASampleProduct(twins.essla, twins.twin, narrow), "must be dense"));
  }
  PetscCall(ExpectFailed(MatESSLASampleProduct(twins.twin, narrow, narrow), "not an ESSLA matrix"));
  PetscCall(CheckSameEntries(twins.essla, twins.twin));
  PetscCall(MatDestroy(&narrow));
  PetscCall(MatDestroy(&wide));
  PetscCall(MatDestroy(&tall));
  PetscCall(DestroyTwins(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SamplesForgetSymmetry(PETSC_UNUSED const void *argument)
{
  PetscBool known[2], holds;
  Twins     twins;
  Mat       L, R;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&band, -1, &twins));
  PetscCall(CreateOperand(twins.essla, &forms[AX], 2, DenseType(), 1, &L));
  PetscCall(CreateOperand(twins.essla, &forms[AX], 2, DenseType(), 2, &R));
  PetscCall(MatSetOption(twins.essla, MAT_SPD, PETSC_TRUE));
  PetscCall(MatESSLASampleProduct(twins.essla, L, R));
  PetscCall(MatIsSymmetricKnown(twins.essla, &known[0], &holds));
  PetscCall(MatIsSPDKnown(twins.essla, &known[1], &holds));
  EXPECT(!known[0] && !known[1], "the old values' flags remain");
  PetscCall(MatDestroy(&L));
  PetscCall(MatDestroy(&R));
  PetscCall(DestroyTwins(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSampledProducts(void)
{
  PetscFunctionBeginUser;
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_ALWAYS));
  for (int k = 0; k < shape_count && !PetscDefined(USE_COMPLEX); k++) Run(shapes[k].name, SampledProducts, &shapes[k]);
  if (!PetscDefined(USE_COMPLEX)) RUN(SamplesForgetSymmetry);
  RUN(RefusedSamples);
  PetscFunctionReturn(PETSC_SUCCESS);
}
