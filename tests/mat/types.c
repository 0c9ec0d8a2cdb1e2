/* Setting the type, and converting. */
#include "tests.h"

static const char *ESSLAName(void)
{
  if (mode.device == ESSLA_DEVICE_CUDA) return "aijcusparse";
  return mode.takeover ? "aij" : "aijessla";
}

static PetscErrorCode CheckAgainstPlain(Mat A)
{
  Mat plain;

  PetscFunctionBeginUser;
  PetscCall(CreatePlain(MATAIJ, &band, SYMMETRIC, &plain));
  PetscCall(CheckSameEntries(A, plain));
  PetscCall(MatDestroy(&plain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Checks that A is the symmetric band matrix in ESSLA's type, and destroys it. */
static PetscErrorCode Finish(Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(CheckType(*A, ESSLAName()));
  PetscCall(CheckESSLA(*A));
  PetscCall(CheckAgainstPlain(*A));
  PetscCall(MatDestroy(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ByName(const void *type)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(type, &band, SYMMETRIC, &A));
  PetscCall(Finish(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Recent versions of PETSc assemble this through a hash table. */
static PetscErrorCode WithoutPreallocation(PETSC_UNUSED const void *unused)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateUntyped(&band, -1, &A));
  PetscCall(MatSetType(A, mode.type));
  PetscCall(MatSetUp(A));
  PetscCall(MatSetType(A, mode.type));
  PetscCall(Fill(A, &band, SYMMETRIC));
  PetscCall(Finish(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetTypeFromOptions(Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_type", mode.type));
  const PetscErrorCode error = MatSetFromOptions(A);
  PetscCall(PetscOptionsClearValue(NULL, "-mat_type"));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PreallocationSurvives(PETSC_UNUSED const void *unused)
{
  MatInfo info;
  Mat     A;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, band.rows, band.columns, 11, NULL, 7, NULL, &A));
  PetscCall(SetTypeFromOptions(A));
  PetscCall(MatGetInfo(A, MAT_GLOBAL_SUM, &info));
  EXPECT(info.nz_allocated == band.rows * (mode.ranks > 1 ? 18 : 11), "there is room for %g entries", info.nz_allocated);
  PetscCall(Fill(A, &band, SYMMETRIC));
  PetscCall(Finish(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AssembledAIJFromOptions(const void *type)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(type, &band, SYMMETRIC, &A));
  PetscCall(SetTypeFromOptions(A));
  PetscCall(Finish(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TypeSetAgain(PETSC_UNUSED const void *unused)
{
  MatNullSpace space, kept;
  EsslaKernel  kernel;
  Mat          A;

  PetscFunctionBeginUser;
  PetscCall(CreateUntyped(&band, -1, &A));
  PetscCall(MatSetType(A, mode.type));
  PetscCall(MatESSLASetKernel(A, ESSLA_KERNEL_SLICED));
  PetscCall(MatSetType(A, MATESSLA));
  PetscCall(Preallocate(A, &band));
  PetscCall(MatSetType(A, mode.type));
  PetscCall(Fill(A, &band, SYMMETRIC));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &space));
  PetscCall(MatSetNearNullSpace(A, space));
  PetscCall(CheckESSLA(A));
  PetscCall(MatScale(A, 2)); /* on the GPU, only the device now has the values */
  PetscCall(SetTypeFromOptions(A));
  PetscCall(MatSetType(A, MATESSLA));
  PetscCall(MatScale(A, 0.5));
  PetscCall(MatGetNearNullSpace(A, &kept));
  PetscCall(MatESSLAGetKernel(A, &kernel));
  EXPECT(kept == space && kernel == ESSLA_KERNEL_SLICED, "the null space or a setting is lost");
  PetscCall(MatNullSpaceDestroy(&space));
  PetscCall(CheckESSLA(A));
  PetscCall(Fill(A, &band, SYMMETRIC));
  PetscCall(Finish(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What was parked on the way to another type must not come back later. */
static PetscErrorCode ByWayOfAnotherType(PETSC_UNUSED const void *unused)
{
  PetscBool assembled;
  Mat       A;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &scattered, NONSYMMETRIC, &A));
  PetscCall(CheckESSLA(A));
  PetscCall(MatSetType(A, MATBAIJ));
  PetscCall(MatSetType(A, mode.type));
  PetscCall(MatAssembled(A, &assembled));
  EXPECT(!assembled, "the old entries came back");
  PetscCall(Preallocate(A, &band));
  PetscCall(Fill(A, &band, SYMMETRIC));
  PetscCall(Finish(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckPlain(Mat A, MatType type)
{
  EsslaPack pack;

  PetscFunctionBeginUser;
  PetscCall(CheckType(A, type));
  PetscCall(ExpectFailed(MatESSLAGetPack(A, &pack), "not an ESSLA matrix"));
  if (strcmp(type, MATSBAIJ) != 0) PetscCall(CheckAgainstPlain(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BackToAIJ(PETSC_UNUSED const void *unused)
{
  Mat A, block;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, SYMMETRIC, &A));
  PetscCall(CheckESSLA(A));
  PetscCall(MatSetType(A, MATAIJ));
  PetscCall(CheckPlain(A, MATAIJ));
  PetscCall(MatGetDiagonalBlock(A, &block));
  PetscCall(CheckType(block, MATAIJ));
  PetscCall(CheckProducts(A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSymmetryKnown(Mat A)
{
  PetscBool known, symmetric;

  PetscFunctionBeginUser;
  PetscCall(MatIsSymmetricKnown(A, &known, &symmetric));
  EXPECT(known && symmetric, "the symmetry flag is lost");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* There and back: into new matrices, into old ones, and in place. */
static PetscErrorCode Conversion(const void *type)
{
  MatType names[2];
  Mat     A, other, back;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, SYMMETRIC, &A));
  PetscCall(MatSetOption(A, MAT_SYMMETRIC, PETSC_TRUE));
  PetscCall(CheckESSLA(A));
  PetscCall(MatGetType(A, &names[0]));
  PetscCall(MatConvert(A, type, MAT_INITIAL_MATRIX, &other));
  PetscCall(MatGetType(A, &names[1]));
  EXPECT(names[0] == names[1], "the string from MatGetType() was freed");
  PetscCall(CheckPlain(other, type));
  PetscCall(CheckESSLA(A));
  PetscCall(MatConvert(other, mode.type, MAT_INITIAL_MATRIX, &back));
  PetscCall(CheckSymmetryKnown(back));
  PetscCall(MatScale(back, 2));
  PetscCall(CheckESSLA(back));
  PetscCall(MatConvert(other, mode.type, MAT_REUSE_MATRIX, &back));
  PetscCall(Finish(&back));
  PetscCall(MatDestroy(&other));

  PetscCall(MatConvert(A, type, MAT_INPLACE_MATRIX, &A));
  PetscCall(CheckPlain(A, type));
  PetscCall(MatConvert(A, mode.type, MAT_INPLACE_MATRIX, &A));
  PetscCall(CheckSymmetryKnown(A));
  PetscCall(Finish(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConversionIntoOldAIJ(PETSC_UNUSED const void *unused)
{
  Mat A, plain;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, SYMMETRIC, &A));
  PetscCall(CreatePlain(MATAIJ, &band, CONSTANT, &plain));
  PetscCall(MatConvert(A, MATAIJ, MAT_REUSE_MATRIX, &plain));
  PetscCall(CheckPlain(plain, MATAIJ));
  PetscCall(MatDestroy(&plain));
  PetscCall(Finish(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConversionKeepsArrays(PETSC_UNUSED const void *unused)
{
  const PetscInt *before, *after;
  Mat             A, block;

  PetscFunctionBeginUser;
  PetscCall(CreatePlain(MATAIJ, &band, SYMMETRIC, &A));
  PetscCall(MatGetDiagonalBlock(A, &block));
  PetscCall(MatSeqAIJGetCSRAndMemType(block, NULL, &before, NULL, NULL));
  PetscCall(MatConvert(A, MATESSLA, MAT_INPLACE_MATRIX, &A));
  PetscCall(MatGetDiagonalBlock(A, &block));
  PetscCall(CheckType(block, "aijessla"));
  PetscCall(MatSeqAIJGetCSRAndMemType(block, NULL, &after, NULL, NULL));
  EXPECT(before == after, "the conversion copied the matrix");
  PetscCall(Finish(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SeqAIJSubtype(PETSC_UNUSED const void *unused)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_seqaij_type", MATSEQAIJESSLA));
  const PetscErrorCode error = CreateFilled(MATAIJ, &band, SYMMETRIC, &A);
  PetscCall(PetscOptionsClearValue(NULL, "-mat_seqaij_type"));
  PetscCall(error);
  PetscCall(Finish(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own subtypes replace only some of the operations that takeover has set. */
static PetscErrorCode OtherSubtype(const void *type)
{
  Mat A, B;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(type, &band, SYMMETRIC, &A));
  PetscCall(CheckType(A, type));
  PetscCall(CheckProducts(A));
  PetscCall(SetOneEntry(A, 7, 8, 9));
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &B));
  PetscCall(CheckProducts(A));
  PetscCall(CheckProducts(B));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MissingGPUIsExplained(PETSC_UNUSED const void *unused)
{
  Mat A, B;

  PetscFunctionBeginUser;
  PetscCall(CreateUntyped(&band, -1, &A));
  PetscCall(ExpectFailed(MatSetType(A, MATESSLACUDA), PetscDefined(HAVE_CUDA) ? "ESSLA" : "--with-cuda"));
  PetscCall(CreateFilled(MATESSLA, &band, SYMMETRIC, &B));
  PetscCall(ExpectFailed(MatESSLASetDevice(B, ESSLA_DEVICE_CUDA), PetscDefined(HAVE_CUDA) ? "ESSLA" : "--with-cuda"));
  PetscCall(MatDestroy(&A));
  PetscCall(Finish(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestNamedTypes(void)
{
  MatType others[] = {MATAIJ, MATBAIJ, MATSBAIJ, MATDENSE};

  PetscFunctionBeginUser;
  RUN(PreallocationSurvives);
  RUN(TypeSetAgain);
  RUN(ConversionIntoOldAIJ);
  Run("assembled aij from options", AssembledAIJFromOptions, MATAIJ);
  for (int k = 0; k < (mode.device == ESSLA_DEVICE_CPU ? LENGTH(others) : 1); k++) Run(others[k], Conversion, others[k]);
  if (mode.device == ESSLA_DEVICE_CUDA) {
    Run("assembled aijcusparse from options", AssembledAIJFromOptions, MATAIJCUSPARSE);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  Run(MATAIJESSLA, ByName, MATAIJESSLA);
  Run(MATMPIAIJESSLA, ByName, MATMPIAIJESSLA);
  RUN(BackToAIJ);
  RUN(ConversionKeepsArrays);
  if (mode.ranks == 1) {
    Run(MATSEQAIJESSLA, ByName, MATSEQAIJESSLA);
    Run(MATSELL, Conversion, MATSELL);
    RUN(SeqAIJSubtype);
  }
  if (essla_device_available(ESSLA_DEVICE_CUDA) != ESSLA_OK) RUN(MissingGPUIsExplained);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestTypes(void)
{
  PetscFunctionBeginUser;
  for (int takeover = 0; takeover < 2; takeover++) {
    PetscCall(SetMode((PetscBool)takeover, ESSLA_PACK_ALWAYS));
    Run(mode.type, ByName, mode.type);
    RUN(WithoutPreallocation);
    RUN(ByWayOfAnotherType);
    if (!takeover) PetscCall(TestNamedTypes());
  }
  if (mode.device == ESSLA_DEVICE_CUDA) Run("aij converted to aijcusparse", AssembledAIJFromOptions, MATAIJ);
  Run(MATAIJPERM, OtherSubtype, MATAIJPERM);
  PetscFunctionReturn(PETSC_SUCCESS);
}
