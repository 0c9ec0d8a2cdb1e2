/* What differs under 64-bit indices and under complex scalars. */
#include "tests.h"

#if defined(PETSC_USE_64BIT_INDICES)

static PetscErrorCode CreateOneEntry(PetscInt columns, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 1, columns, 1, NULL, A));
  PetscCall(MatSetValue(*A, 0, columns - 1, 2, INSERT_VALUES));
  PetscCall(Assemble(*A));
  PetscCall(MatConvert(*A, MATESSLA, MAT_INPLACE_MATRIX, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Cut to 32 bits, the column would pass for column 4. */
static PetscErrorCode ShareTooLarge(PETSC_UNUSED const void *argument)
{
  const PetscInt columns = ((PetscInt)1 << 32) + 5;
  PetscInt64     entries;
  PetscScalar    value;
  Mat            A, B;

  PetscFunctionBeginUser;
  PetscCall(CreateOneEntry(1, &A));
  PetscCall(CreateOneEntry(columns, &B));
  PetscCall(ExpectFailed(MatESSLAPrepare(B, ESSLA_NORMAL), "1 x 4294967301 with 1 nonzeros. Use more ranks"));
  PetscCall(ExpectFailed(MatESSLAPredictProductSize(A, B, &entries, NULL), "Use more ranks"));
  PetscCall(MatGetValue(B, 0, columns - 1, &value));
  EXPECT(value == 2, "the entry is lost");
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#endif

#if defined(PETSC_USE_COMPLEX)

static PetscErrorCode SolversAreRefused(PETSC_UNUSED const void *argument)
{
  KSP ksp;
  PC  pc;
  Mat A, F;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(ExpectFailed(KSPSetType(ksp, KSPESSLA), "-ksp_type essla needs real scalars"));
  PetscCall(ExpectFailed(PCSetType(pc, PCESSLA), "Use gamg"));
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 1, 1, 1, NULL, &A));
  PetscCall(ExpectFailed(MatGetFactor(A, MATSOLVERESSLA, MAT_FACTOR_LU, &F), "needs real scalars"));
  PetscCall(MatDestroy(&A));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProductsStayExact(PETSC_UNUSED const void *argument)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &scattered, NONSYMMETRIC, &A));
  PetscCall(MatESSLASetPrecision(A, ESSLA_PRECISION_SINGLE));
  PetscCall(CheckESSLA(A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#endif

PetscErrorCode TestVariants(void)
{
  PetscFunctionBeginUser;
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_AUTO));
#if defined(PETSC_USE_64BIT_INDICES)
  RUN(ShareTooLarge);
#endif
#if defined(PETSC_USE_COMPLEX)
  RUN(SolversAreRefused);
  RUN(ProductsStayExact);
  Skip("LU, mixed precision, SpAMM and whatever counts packed copies", "the scalars are complex");
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}
