/* What may happen to a product's operands and result between its phases, and afterwards. */
#include "twins.h"

static PetscErrorCode CreatePhases(const Twins *twins, Mat *result)
{
  PetscFunctionBeginUser;
  if (*result) PetscCall(MatProductCreateWithMat(twins->operands[0], twins->operands[1], twins->operands[2], *result));
  else PetscCall(MatProductCreate(twins->operands[0], twins->operands[1], twins->operands[2], result));
  PetscCall(MatProductSetType(*result, twins->type));
  PetscCall(MatProductSetFromOptions(*result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetInBoth(Twins *twins, int k, PetscInt row, PetscInt column, PetscScalar value)
{
  PetscFunctionBeginUser;
  PetscCall(SetOneEntry(twins->operands[k], row, column, value));
  PetscCall(SetOneEntry(twins->twins[k], row, column, value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PhasesAreSeparate(const void *argument)
{
  Twins     twins;
  Mat       expected;
  PetscReal norm;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(argument, &twins));
  PetscCall(CreatePhases(&twins, &twins.result));
  PetscCall(MatProductSymbolic(twins.result));
  PetscCall(FormExpected(&twins, &expected));
  PetscCall(CheckSamePattern(twins.result, expected));
  PetscCall(MatDestroy(&expected));
  PetscCall(MatNorm(twins.result, NORM_FROBENIUS, &norm));
  EXPECT(norm == 0, "the symbolic phase left values with the norm %g", norm);
  for (int k = 0; k < twins.count; k++) {
    PetscCall(SetInBoth(&twins, k, 0, 0, 77));
    PetscCall(MatProductNumeric(twins.result));
    PetscCall(CheckResult(&twins));
  }
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The old operand is gone by then. A solver that holds the result must not take it for a new pattern. */
static PetscErrorCode OperandsMayBeReplaced(const void *argument)
{
  Twins            twins;
  Mat              copy;
  PetscObjectState before, after;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(argument, &twins));
  PetscCall(MultiplyAndCheck(&twins));
  PetscCall(MatGetNonzeroState(twins.result, &before));
  for (int k = 0; k < twins.count; k++) {
    PetscCall(MatDuplicate(twins.operands[k], MAT_COPY_VALUES, &copy));
    PetscCall(MatDestroy(&twins.operands[k]));
    twins.operands[k] = copy;
    PetscCall(SetInBoth(&twins, k, 0, 0, 55));
    PetscCall(MultiplyAndCheck(&twins));
  }
  PetscCall(MatGetNonzeroState(twins.result, &after));
  EXPECT(after == before, "the result's nonzero state changed");
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OperandsMayGrow(const void *argument)
{
  Twins            twins;
  PetscInt         columns;
  PetscObjectState before, after;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(argument, &twins));
  PetscCall(MultiplyAndCheck(&twins));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatGetNonzeroState(twins.result, &before));
    PetscCall(MatGetSize(twins.operands[k], NULL, &columns));
    PetscCall(SetInBoth(&twins, k, 1, k ? columns / 2 : columns * 3 / 4, 33));
    PetscCall(MultiplyAndCheck(&twins));
    PetscCall(CheckESSLA(twins.result));
    PetscCall(MatGetNonzeroState(twins.result, &after));
    EXPECT(after > before, "the result's nonzero state did not rise");
  }
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An entry that the user adds stays, as a zero, and so do those that the operands no longer reach. */
static PetscErrorCode TheResultKeepsItsPattern(const void *argument)
{
  const PetscInt row = 2;
  Twins          twins;
  Mat            before, expected;
  PetscInt       columns;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(argument, &twins));
  PetscCall(MultiplyAndCheck(&twins));
  PetscCall(MatGetSize(twins.result, NULL, &columns));
  PetscCall(SetOneEntry(twins.result, 0, columns - 1, 11));
  PetscCall(MatDuplicate(twins.result, MAT_COPY_VALUES, &before));
  PetscCall(MatZeroRows(twins.operands[0], 1, &row, 0, NULL, NULL));
  PetscCall(MatZeroRows(twins.twins[0], 1, &row, 0, NULL, NULL));
  PetscCall(FormExpected(&twins, &expected));
  for (int run = 0; run < 2; run++) {
    PetscCall(FormProduct(twins.type, twins.operands, MAT_REUSE_MATRIX, &twins.result));
    PetscCall(CheckSamePattern(twins.result, before));
    PetscCall(CheckSameEntries(twins.result, expected));
  }
  PetscCall(MatDestroy(&before));
  PetscCall(MatDestroy(&expected));
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnOldResultTakesANewProduct(const void *argument)
{
  Twins twins;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(argument, &twins));
  PetscCall(MultiplyAndCheck(&twins));
  PetscCall(SetInBoth(&twins, 0, 1, 90, 33));
  PetscCall(CreatePhases(&twins, &twins.result));
  PetscCall(MatProductSymbolic(twins.result));
  PetscCall(MatProductNumeric(twins.result));
  PetscCall(CheckResult(&twins));
  PetscCall(CheckESSLA(twins.result));
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TheResultIsAnOrdinaryMatrix(const void *argument)
{
  Twins    twins;
  Mat      C, expected, copy;
  PetscInt columns;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(argument, &twins));
  PetscCall(FormProduct(twins.type, twins.operands, MAT_INITIAL_MATRIX, &C));
  PetscCall(FormExpected(&twins, &expected));
  PetscCall(MatProductClear(C));
  PetscCall(DestroyOperands(&twins));
  PetscCall(CheckSameEntries(C, expected));
  PetscCall(MatGetSize(C, NULL, &columns));
  PetscCall(MatSetOption(expected, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  PetscCall(MatSetOption(expected, MAT_NO_OFF_PROC_ENTRIES, PETSC_FALSE));
  for (int k = 0; k < 2; k++) PetscCall(SetOneEntry(k ? expected : C, 0, columns - 1, 11));
  PetscCall(CheckESSLA(C));
  PetscCall(MatDuplicate(C, MAT_COPY_VALUES, &copy));
  PetscCall(MatAXPY(copy, 1, C, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatHeaderReplace(C, &copy));
  PetscCall(MatScale(expected, 2));
  PetscCall(CheckSameEntries(C, expected));
  PetscCall(CheckESSLA(C));
  PetscCall(MatDestroy(&C));
  PetscCall(MatDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt Superdiagonal(PetscInt row, PetscInt columns, PetscInt column[])
{
  column[0] = row + 1;
  return row + 1 < columns;
}

static PetscErrorCode TheDiagonalCanBeForced(PETSC_UNUSED const void *argument)
{
  const Shape shift = {"superdiagonal", 20, 20, Superdiagonal};
  Twins       twins;
  Mat         expected;
  MatInfo     info;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(&(Case){.type = MATPRODUCT_AB, .shapes = {&shift, &shift}}, &twins));
  PetscCall(CreatePhases(&twins, &twins.result));
  PetscCall(MatSetOption(twins.result, MAT_FORCE_DIAGONAL_ENTRIES, PETSC_TRUE));
  PetscCall(MatProductSymbolic(twins.result));
  PetscCall(MatProductNumeric(twins.result));
  PetscCall(MatGetInfo(twins.result, MAT_GLOBAL_SUM, &info));
  EXPECT(info.nz_used == 2 * shift.rows - 2, "the result has %g entries", info.nz_used);
  PetscCall(FormExpected(&twins, &expected));
  PetscCall(CheckSameEntries(twins.result, expected));
  PetscCall(MatDestroy(&expected));
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#if defined(PETSC_HAVE_CUDA)
/* Only the rows that pass between ranks go through the host. */
static PetscErrorCode ValuesStayOnTheGPU(const void *argument)
{
  Twins   twins;
  MatInfo info;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(argument, &twins));
  PetscCall(FormProduct(twins.type, twins.operands, MAT_INITIAL_MATRIX, &twins.result));
  PetscCall(MatGetInfo(twins.result, MAT_LOCAL, &info));
  for (int k = 0; k < twins.count; k++) PetscCall(MatScale(twins.operands[k], 2));
  const PetscLogDouble before = petsc_gtoc_sz + petsc_ctog_sz;
  PetscCall(FormProduct(twins.type, twins.operands, MAT_REUSE_MATRIX, &twins.result));
  const PetscLogDouble moved = petsc_gtoc_sz + petsc_ctog_sz - before;
  EXPECT(mode.ranks > 1 ? moved < info.nz_used * sizeof(PetscScalar) : moved == 0, "%g bytes were moved", moved);
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its pattern reaches the host in several pieces. */
static PetscErrorCode ALargeResultIsComplete(PETSC_UNUSED const void *argument)
{
  const Shape long_band = {"band", 100000, 100000, band.pattern};
  Twins       twins;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(&(Case){.type = MATPRODUCT_AB, .shapes = {&long_band, &long_band}}, &twins));
  PetscCall(MatESSLASetThreads(twins.operands[0], 3));
  PetscCall(MultiplyAndCheck(&twins));
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BindingMayChange(const void *argument)
{
  Twins twins;
  Mat   expected;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(argument, &twins));
  PetscCall(MultiplyAndCheck(&twins));
  for (int k = -1; k < twins.count; k++) {
    PetscCall(MatBindToCPU(k < 0 ? twins.result : twins.operands[k], PETSC_TRUE));
    PetscCall(SetInBoth(&twins, 0, 0, 0, 5 + k));
    PetscCall(FormProduct(twins.type, twins.operands, MAT_REUSE_MATRIX, &twins.result));
    PetscCall(FormExpected(&twins, &expected));
    PetscCall(CheckSameEntries(twins.result, expected));
    PetscCall(MatDestroy(&expected));
  }
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif

#define RUN_WITH(test, argument) Run(#test, test, argument)

PetscErrorCode TestSparseReuse(void)
{
  static const Case cases[] = {{.type = MATPRODUCT_AB, .shapes = {&band, &prolongator}},
                               {.type = MATPRODUCT_PtAP, .shapes = {&band, &prolongator}},
                               {.type = MATPRODUCT_RARt, .shapes = {&band, &restriction}}};

  PetscFunctionBeginUser;
  for (const Case *test = cases; test < cases + LENGTH(cases); test++) {
    PetscCall(SetMode((PetscBool)(test->type == MATPRODUCT_RARt), ESSLA_PACK_ALWAYS));
    RUN_WITH(PhasesAreSeparate, test);
    RUN_WITH(OperandsMayBeReplaced, test);
    RUN_WITH(OperandsMayGrow, test);
    RUN_WITH(TheResultKeepsItsPattern, test);
    RUN_WITH(AnOldResultTakesANewProduct, test);
    RUN_WITH(TheResultIsAnOrdinaryMatrix, test);
#if defined(PETSC_HAVE_CUDA)
    if (mode.device != ESSLA_DEVICE_CUDA) continue;
    RUN_WITH(ValuesStayOnTheGPU, test);
    RUN_WITH(BindingMayChange, test);
#endif
  }
  RUN(TheDiagonalCanBeForced);
#if defined(PETSC_HAVE_CUDA)
  if (mode.device == ESSLA_DEVICE_CUDA) RUN(ALargeResultIsComplete);
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}
