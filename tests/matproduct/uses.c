/* Sparse products within PETSc: its algorithms, other types, multigrid and errors. */
#include "twins.h"
#include <petscksp.h>
#include <unistd.h>
#include <stdbool.h>

static const Case galerkin = {.type = MATPRODUCT_PtAP, .shapes = {&band, &prolongator}};

static PetscErrorCode CheckLeftToPETSc(const Twins *twins)
{
  Mat       expected;
  PetscBool formed;

  PetscFunctionBeginUser;
  PetscCall(IsFormedByESSLA(twins->result, &formed));
  EXPECT(!formed, "ESSLA formed the product");
  PetscCall(FormExpected(twins, &expected));
  PetscCall(CheckSameEntries(twins->result, expected));
  PetscCall(MatDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ANamedAlgorithmIsUsed(PETSC_UNUSED const void *argument)
{
  const PetscBool cuda   = (PetscBool)(mode.device == ESSLA_DEVICE_CUDA);
  const char     *option = cuda ? "-matptap_backend_cpu" : "-matptap_via";
  Twins           twins;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(&galerkin, &twins));
  PetscCall(PetscOptionsSetValue(NULL, option, cuda ? "true" : "scalable"));
  PetscCall(FormProduct(twins.type, twins.operands, MAT_INITIAL_MATRIX, &twins.result));
  PetscCall(PetscOptionsClearValue(NULL, option));
  PetscCall(CheckLeftToPETSc(&twins));
  PetscCall(MatDestroy(&twins.result));

  PetscCall(MatProductCreate(twins.operands[0], twins.operands[1], NULL, &twins.result));
  PetscCall(MatProductSetType(twins.result, twins.type));
  PetscCall(MatProductSetAlgorithm(twins.result, cuda ? MATPRODUCTALGORITHMBACKEND : MATPRODUCTALGORITHMSCALABLE));
  PetscCall(MatProductSetFromOptions(twins.result));
  PetscCall(MatProductSymbolic(twins.result));
  PetscCall(MatProductNumeric(twins.result));
  PetscCall(CheckLeftToPETSc(&twins));
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc turns it into A' B. */
static PetscErrorCode AVirtualTransposeIsSeenThrough(PETSC_UNUSED const void *argument)
{
  Twins twins;
  Mat   transpose;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(&(Case){.type = MATPRODUCT_AtB, .shapes = {&prolongator, &band}}, &twins));
  PetscCall(MatCreateTranspose(twins.operands[0], &transpose));
  PetscCall(MatMatMult(transpose, twins.operands[1], MAT_INITIAL_MATRIX, PETSC_DEFAULT, &twins.result));
  PetscCall(CheckResult(&twins));
  PetscCall(MatDestroy(&transpose));
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As a DMDA with several fields interpolates. In parallel P stops following its one field, as it does with AIJ. */
static PetscErrorCode AProlongatorMayBeMAIJ(PETSC_UNUSED const void *argument)
{
  enum { FIELDS = 3 };
  const Shape one_field = {"one field", 24, 6, prolongator.pattern};
  Twins       fields, twins = {.type = MATPRODUCT_PtAP, .count = 2};

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(&(Case){.shapes = {&(Shape){"band", 24, 24, band.pattern}, &one_field}, .kinds = {PLAIN_ON_HOST, PLAIN_ON_HOST}},
                           &fields));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatCreateMAIJ(fields.twins[k], FIELDS, &twins.twins[k]));
    PetscCall(MatConvert(twins.twins[k], mode.ranks > 1 ? MATMPIAIJ : MATSEQAIJ, MAT_INPLACE_MATRIX, &twins.twins[k]));
  }
  PetscCall(MatConvert(twins.twins[0], mode.type, MAT_INITIAL_MATRIX, &twins.operands[0]));
  PetscCall(MatCreateMAIJ(fields.operands[1], FIELDS, &twins.operands[1]));
  PetscCall(MultiplyAndCheck(&twins));
  PetscCall(CheckESSLA(twins.result));
  PetscCall(MatScale(twins.operands[0], 2));
  PetscCall(MatScale(twins.twins[0], 2));
  PetscCall(MultiplyAndCheck(&twins));
  const bool is_converted = mode.ranks > 1 || mode.device == ESSLA_DEVICE_CUDA;
  PetscCall(MatScale(is_converted ? twins.operands[1] : fields.operands[1], 3));
  PetscCall(MatScale(twins.twins[1], 3));
  PetscCall(MultiplyAndCheck(&twins));
  PetscCall(DestroyOperands(&twins));
  PetscCall(DestroyOperands(&fields));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpMultigrid(KSP ksp, PCType type, MatType matrix_type)
{
  PC  pc;
  Mat P;

  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, type));
  if (strcmp(type, PCGAMG) == 0) {
    PetscCall(PCGAMGSetProcEqLim(pc, 1)); /* a level that moves to fewer ranks forgets its product */
    PetscCall(PCGAMGSetNlevels(pc, 3));
    PetscCall(KSPSetFromOptions(ksp));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(CreateFilled(matrix_type, &prolongator, NONSYMMETRIC, &P));
  PetscCall(PCMGSetLevels(pc, 2, NULL));
  PetscCall(PCMGSetGalerkin(pc, PC_MG_GALERKIN_BOTH));
  PetscCall(PCMGSetInterpolation(pc, 1, P));
  PetscCall(MatDestroy(&P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Twice, the second time with new values. */
static PetscErrorCode Solve(PCType type, MatType matrix_type, PetscInt iterations[2], PetscBool *formed)
{
  KSP      ksp, level;
  PC       pc;
  Mat      A, coarse;
  Vec      x, b;
  PetscInt levels;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(matrix_type, &band, DOMINANT, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(SetUpMultigrid(ksp, type, matrix_type));
  for (int run = 0; run < 2; run++) {
    PetscCall(KSPSolve(ksp, b, x));
    PetscCall(KSPGetIterationNumber(ksp, &iterations[run]));
    PetscCall(MatShift(A, 2));
  }
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCMGGetLevels(pc, &levels));
  PetscCall(PCMGGetSmoother(pc, levels - 2, &level));
  PetscCall(KSPGetOperators(level, &coarse, NULL));
  PetscCall(IsFormedByESSLA(coarse, formed));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultigridTakesAsManyIterations(const void *type)
{
  PetscInt  ours[2], theirs[2];
  PetscBool formed;

  PetscFunctionBeginUser;
  PetscCall(Solve(type, mode.type, ours, &formed));
  EXPECT(formed, "ESSLA did not form the coarse operator");
  PetscCall(Solve(type, mode.aij, theirs, &formed));
  EXPECT(!formed, "ESSLA formed AIJ's coarse operator");
  EXPECT(ours[0] == theirs[0] && ours[1] == theirs[1], "%d and %d iterations, not %d and %d", (int)ours[0], (int)ours[1], (int)theirs[0],
         (int)theirs[1]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt FirstColumn(PETSC_UNUSED PetscInt row, PETSC_UNUSED PetscInt columns, PetscInt column[])
{
  column[0] = 0;
  return 1;
}

static const Shape tall = {"one column", 50000, 1, FirstColumn};

/* The last rank owns every row, so it alone finds the fault. */
static PetscErrorCode TooLargeAResultIsRefused(PETSC_UNUSED const void *argument)
{
  const PetscInt last = mode.rank + 1 == mode.ranks;
  Mat            ones, row, C = NULL;
  PetscInt64     entries;

  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_WORLD, &ones));
  PetscCall(MatSetSizes(ones, last * tall.rows, last, tall.rows, 1));
  PetscCall(MatSetType(ones, mode.type));
  PetscCall(Preallocate(ones, &tall));
  PetscCall(Fill(ones, &tall, CONSTANT));
  PetscCall(MatTranspose(ones, MAT_INITIAL_MATRIX, &row));
  PetscCall(MatESSLAPredictProductSize(ones, row, &entries, NULL));
  EXPECT(entries == (PetscInt64)tall.rows * tall.rows, "%lld entries were predicted", (long long)entries);
  const Mat operands[][2] = {[MATPRODUCT_AB] = {ones, row}, [MATPRODUCT_AtB] = {row, row}, [MATPRODUCT_ABt] = {ones, ones}};
  for (int type = MATPRODUCT_AB; type <= MATPRODUCT_ABt; type++) {
    PetscCall(ExpectFailed(FormProduct((MatProductType)type, operands[type], MAT_INITIAL_MATRIX, &C), "32-bit"));
    PetscCall(MatDestroy(&C));
  }
  PetscCall(CheckESSLA(ones));
  PetscCall(MatDestroy(&ones));
  PetscCall(MatDestroy(&row));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank could index its share. */
static PetscErrorCode AResultBeyondMemoryIsRefused(PETSC_UNUSED const void *argument)
{
  Mat ones, C = NULL;

  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_WORLD, &ones));
  PetscCall(MatSetSizes(ones, PETSC_DECIDE, PETSC_DECIDE, tall.rows, 1));
  PetscCall(MatSetType(ones, mode.type));
  PetscCall(Preallocate(ones, &tall));
  PetscCall(Fill(ones, &tall, CONSTANT));
  PetscCall(ExpectFailed(MatMatTransposeMult(ones, ones, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &C), "GB, of which the node has"));
  PetscCall(MatDestroy(&C));
  PetscCall(MatDestroy(&ones));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void RunBeyondMemory(void)
{
  const double needed = (double)tall.rows * tall.rows * (sizeof(PetscInt) + sizeof(PetscScalar));

  if (mode.ranks == 1 || mode.device != ESSLA_DEVICE_CPU) return;
  if (needed > (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE)) RUN(AResultBeyondMemoryIsRefused);
  else Skip("a result beyond the node's memory", "this node could hold it");
}

static PetscErrorCode AnOperandMayBecomeASubclass(PETSC_UNUSED const void *argument)
{
  Twins twins;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(&(Case){.type = MATPRODUCT_PtAP, .shapes = {&band, &prolongator}, .kinds = {ESSLA, PLAIN_ON_HOST}}, &twins));
  PetscCall(MultiplyAndCheck(&twins));
  PetscCall(MatConvert(twins.operands[1], MATAIJPERM, MAT_INPLACE_MATRIX, &twins.operands[1]));
  PetscCall(MatScale(twins.operands[1], 2));
  PetscCall(MatScale(twins.twins[1], 2));
  PetscCall(MultiplyAndCheck(&twins));
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BadOperandsAreRefused(PETSC_UNUSED const void *argument)
{
  Twins twins, idle;
  Mat   C = NULL;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(&galerkin, &twins));
  PetscCall(CreateOperands(&(Case){.type = MATPRODUCT_PtAP, .shapes = {&band, &prolongator}, .idle_rank = 1}, &idle));
  if (mode.ranks > 1) PetscCall(ExpectFailed(MatPtAP(twins.operands[0], idle.operands[1], MAT_INITIAL_MATRIX, 1, &C), "incompatible"));
  PetscCall(MatDestroy(&C));
  PetscCall(MultiplyAndCheck(&twins));
  if (mode.rank == 0) PetscCall(MatSetValue(twins.operands[0], 0, 0, 0, ADD_VALUES));
  PetscCall(ExpectFailed(MatProductNumeric(twins.result), "not assembled"));
  PetscCall(Assemble(twins.operands[0]));
  PetscCall(MultiplyAndCheck(&twins));
  PetscCall(DestroyOperands(&twins));
  PetscCall(DestroyOperands(&idle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SmallSizesArePredictedExactly(PETSC_UNUSED const void *argument)
{
  const Shape A = {"band", 60, 60, band.pattern}, P = {"prolongator", 60, 15, prolongator.pattern};
  Twins       twins;
  MatInfo     result, left;
  PetscInt64  entries, multiplications;

  PetscFunctionBeginUser;
  PetscCall(CreateOperands(&(Case){.type = MATPRODUCT_AB, .shapes = {&A, &P}}, &twins));
  PetscCall(MatESSLAPredictProductSize(twins.operands[0], twins.operands[1], &entries, &multiplications));
  PetscCall(MultiplyAndCheck(&twins));
  PetscCall(MatGetInfo(twins.result, MAT_GLOBAL_SUM, &result));
  PetscCall(MatGetInfo(twins.operands[0], MAT_GLOBAL_SUM, &left));
  EXPECT(entries == (PetscInt64)result.nz_used && multiplications == 2 * (PetscInt64)left.nz_used, "%lld entries and %lld multiplications",
         (long long)entries, (long long)multiplications);
  PetscCall(DestroyOperands(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSparseUses(void)
{
  PetscFunctionBeginUser;
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_AUTO));
  RUN(ANamedAlgorithmIsUsed);
  RUN(AVirtualTransposeIsSeenThrough);
  RUN(AProlongatorMayBeMAIJ);
  Run("GAMG takes as many iterations", MultigridTakesAsManyIterations, PCGAMG);
  Run("Galerkin multigrid takes as many iterations", MultigridTakesAsManyIterations, PCMG);
  RUN(TooLargeAResultIsRefused);
  RunBeyondMemory();
  RUN(AnOperandMayBecomeASubclass);
  RUN(BadOperandsAreRefused);
  RUN(SmallSizesArePredictedExactly);
  PetscFunctionReturn(PETSC_SUCCESS);
}
