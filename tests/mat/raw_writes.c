/* Writes to the values that PETSc is not told of. */
#include "tests.h"

enum { UNSAMPLED_ENTRY = 101 };

static PetscErrorCode WriteRaw(Mat A, PetscInt first, PetscInt step)
{
  const PetscInt *row_start;
  PetscScalar    *values;
  PetscInt        rows;
  Mat             block;

  PetscFunctionBeginUser;
  PetscCall(MatGetDiagonalBlock(A, &block));
  PetscCall(MatGetSize(block, &rows, NULL));
  PetscCall(MatSeqAIJGetCSRAndMemType(block, &row_start, NULL, &values, NULL));
  for (PetscInt k = first; k < row_start[rows]; k += step) values[k] += 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RawWrites(PETSC_UNUSED const void *unused)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, NONSYMMETRIC, &A));
  PetscCall(CheckESSLA(A));
  PetscCall(WriteRaw(A, 0, 1)); /* the sample notices */
  PetscCall(CheckESSLA(A));
  PetscCall(WriteRaw(A, UNSAMPLED_ENTRY, PETSC_MAX_INT / 2));
  PetscCall(Assemble(A));
  PetscCall(CheckESSLA(A));
  PetscCall(MatESSLASetPack(A, ESSLA_PACK_NEVER));
  PetscCall(CheckProducts(A));
  PetscCall(WriteRaw(A, UNSAMPLED_ENTRY, PETSC_MAX_INT / 2));
  PetscCall(CheckProducts(A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VerifyFindsRawWrite(PETSC_UNUSED const void *unused)
{
  Mat A, block;
  Vec x, y;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, NONSYMMETRIC, &A));
  PetscCall(MatGetDiagonalBlock(A, &block));
  PetscCall(MatCreateVecs(block, &x, &y));
  PetscCall(VecSet(x, 1));
  PetscCall(PetscESSLASetVerify(PETSC_TRUE));
  PetscCall(CheckESSLA(A));
  PetscCall(WriteRaw(A, UNSAMPLED_ENTRY, PETSC_MAX_INT / 2));
  const PetscErrorCode error = MatMult(block, x, y);
  PetscCall(PetscESSLASetVerify(PETSC_FALSE));
  PetscCall(ExpectFailed(error, "ESSLA"));
  PetscCall(Assemble(A));
  PetscCall(CheckESSLA(A));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestRawWrites(void)
{
  PetscFunctionBeginUser;
  if (mode.device != ESSLA_DEVICE_CPU) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_ALWAYS));
  RUN(RawWrites);
  if (CAN_PACK) RUN(VerifyFindsRawWrite);
  PetscFunctionReturn(PETSC_SUCCESS);
}
