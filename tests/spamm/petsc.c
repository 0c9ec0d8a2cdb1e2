/* SpAMM through PETSc, as the spamm suite of matessla. The reference is AIJ's own product. */
#include "../mat/tests.h"

typedef struct {
  PetscInt  rows, columns;
  PetscReal length;     /* of the decay, in the first row */
  PetscReal stretching; /* that length's growth, up to the last row */
} Decay;

typedef struct {
  EsslaGoal goal;
  PetscReal value;
} Goal;

static const Decay tall = {700, 530, 3, 4}, wide = {530, 610, 5, 0};
static const Goal  goals[] = {{ESSLA_GOAL_THRESHOLD, 0},
                              {ESSLA_GOAL_THRESHOLD, 1e-3},
                              {ESSLA_GOAL_SHARE, 0.02},
                              {ESSLA_GOAL_ERROR, 1e-4},
                              {ESSLA_GOAL_RELATIVE_ERROR, 1e-6}};

/* With three ranks, the middle one owns nothing. */
static PetscErrorCode CreateDecaying(const Decay *decay, MatType type, Mat *A)
{
  const PetscInt reach = (PetscInt)(20 * decay->length * (1 + decay->stretching));
  PetscInt       own   = mode.ranks != 3 ? PETSC_DECIDE : mode.rank == 1 ? 0 : (decay->rows + mode.rank / 2) / 2, first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, own,
                         mode.ranks == 3 && decay->columns == wide.rows ? (mode.rank == 1 ? 0 : wide.rows / 2) : PETSC_DECIDE, decay->rows,
                         decay->columns, 2 * reach + 1, NULL, 2 * reach + 1, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt row = first; row < end; row++) {
    const PetscReal length = decay->length * (1 + decay->stretching * row / decay->rows);

    for (PetscInt column = PetscMax(row - reach, 0); column < PetscMin(row + reach, decay->columns); column++)
      PetscCall(MatSetValue(*A, row, column, (0.3 + Random(row, column)) * PetscExpReal(-PetscAbs(row - column) / length), INSERT_VALUES));
  }
  PetscCall(Assemble(*A));
  PetscCall(MatConvert(*A, type, MAT_INPLACE_MATRIX, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckAgainst(Mat exact, Mat C, Goal goal)
{
  EsslaSpammReport report;
  PetscReal        norm, error;
  Mat              difference, dense;

  PetscFunctionBeginUser;
  PetscCall(MatESSLAGetSpAMMReport(C, &report));
  PetscCall(MatConvert(C, MATDENSE, MAT_INITIAL_MATRIX, &difference));
  PetscCall(MatConvert(exact, MATDENSE, MAT_INITIAL_MATRIX, &dense));
  PetscCall(MatAXPY(difference, -1, dense, SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(difference, NORM_FROBENIUS, &error));
  PetscCall(MatNorm(exact, NORM_FROBENIUS, &norm));
  PetscCall(MatDestroy(&difference));
  PetscCall(MatDestroy(&dense));
  EXPECT(error <= report.bound, "goal %d errs by %g, over its bound of %g", goal.goal, (double)error, report.bound);
  EXPECT(goal.value == 0 ? report.bound < 1e-12 * norm : error > 1e-12 * norm, "goal %d at %g errs by %g", goal.goal, (double)goal.value,
         (double)error);
  if (goal.goal >= ESSLA_GOAL_ERROR)
    EXPECT(report.bound <= goal.value * (goal.goal == ESSLA_GOAL_ERROR ? 1 : norm), "goal %d has a bound of %g", goal.goal, report.bound);
  if (goal.goal == ESSLA_GOAL_SHARE)
    EXPECT(PetscAbsReal(1 - report.skipped - 1.1 * goal.value) <= 0.1 * goal.value, "%g is skipped", report.skipped);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateExact(Mat *exact)
{
  Mat A, B;

  PetscFunctionBeginUser;
  PetscCall(CreateDecaying(&tall, MATAIJ, &A));
  PetscCall(CreateDecaying(&wide, MATAIJ, &B));
  PetscCall(MatMatMult(A, B, MAT_INITIAL_MATRIX, PETSC_DEFAULT, exact));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each goal gives the one result another pattern, which its own products must follow. */
static PetscErrorCode ByOption(const void *exact)
{
  EsslaSpammReport report;
  Mat              A, B, C;

  PetscFunctionBeginUser;
  PetscCall(CreateDecaying(&tall, mode.type, &A));
  PetscCall(CreateDecaying(&wide, mode.aij, &B));
  PetscCall(MatMatMult(A, B, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &C));
  PetscCall(ExpectFailed(MatESSLAGetSpAMMReport(C, &report), "has not computed"));
  PetscCall(MatDestroy(&C));
  PetscCall(PetscOptionsSetValue(NULL, "-matmatmult_via", "spamm"));
  for (int k = 0; k < LENGTH(goals); k++) {
    if (k > 0) PetscCall(MatESSLASetSpAMMGoal(A, goals[k].goal, goals[k].value));
    PetscCall(MatMatMult(A, B, k ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, PETSC_DEFAULT, &C));
    PetscCall(CheckAgainst((Mat)exact, C, goals[k]));
    PetscCall(CheckESSLA(C));
  }
  PetscCall(PetscOptionsClearValue(NULL, "-matmatmult_via"));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A' A, A A', and A' (A A') A, which is exact. */
static PetscErrorCode OtherProducts(PETSC_UNUSED const void *argument)
{
  static const MatProductType types[] = {MATPRODUCT_AtB, MATPRODUCT_ABt};
  Goal                        goal;
  Mat                         A, plain, C = NULL, exact, triple;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsInsertString(NULL, "-mat_essla_spamm_tolerance 1e-3"));
  PetscCall(CreateDecaying(&wide, mode.type, &A));
  PetscCall(MatESSLAGetSpAMMGoal(A, &goal.goal, &goal.value));
  PetscCall(PetscOptionsClearValue(NULL, "-mat_essla_spamm_tolerance"));
  EXPECT(goal.goal == ESSLA_GOAL_ERROR && goal.value == 1e-3, "the option gives goal %d at %g", goal.goal, (double)goal.value);
  PetscCall(CreateDecaying(&wide, MATAIJ, &plain));
  for (int k = 0; k < LENGTH(types); k++) {
    PetscCall(MatDestroy(&C));
    PetscCall((k ? MatMatTransposeMult : MatTransposeMatMult)(plain, plain, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &exact));
    PetscCall(MatProductCreate(A, A, NULL, &C));
    PetscCall(MatProductSetType(C, types[k]));
    PetscCall(k ? PetscOptionsSetValue(NULL, "-mat_product_algorithm", "spamm") : MatProductSetAlgorithm(C, MATPRODUCTALGORITHMSPAMM));
    PetscCall(MatProductSetFromOptions(C));
    PetscCall(PetscOptionsClearValue(NULL, "-mat_product_algorithm"));
    PetscCall(MatProductSymbolic(C));
    PetscCall(MatProductNumeric(C));
    PetscCall(CheckAgainst(exact, C, goal));
    PetscCall(MatDestroy(&exact));
  }
  PetscCall(MatPtAP(C, A, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &exact));
  PetscCall(PetscOptionsSetValue(NULL, "-matptap_via", "spamm"));
  PetscCall(MatPtAP(C, A, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &triple));
  PetscCall(PetscOptionsClearValue(NULL, "-matptap_via"));
  PetscCall(CheckSameEntries(exact, triple));
  for (Mat *matrix = (Mat[]){A, plain, C, exact, triple, NULL}; *matrix; matrix++) PetscCall(MatDestroy(matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each mixture of dense and sparse operands. On the GPU, one of two dense operands is on the host. */
static PetscErrorCode ByFunction(const void *exact)
{
  PetscFunctionBeginUser;
  for (int mixture = 0; mixture < 4; mixture++) {
    MatType dense = mode.device == ESSLA_DEVICE_CUDA && mixture != 2 ? MATDENSECUDA : MATDENSE;
    Mat     A, B, C;

    PetscCall(CreateDecaying(&tall, mixture & 1 ? MATDENSE : mode.aij, &A));
    PetscCall(CreateDecaying(&wide, mixture & 2 ? MATDENSE : mode.type, &B));
    if (mixture & 1) PetscCall(MatConvert(A, dense, MAT_INPLACE_MATRIX, &A));
    for (int k = 0; k < LENGTH(goals); k++) {
      PetscCall(MatESSLASpAMM(A, B, goals[k].goal, goals[k].value, k ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &C, NULL));
      PetscCall(CheckAgainst((Mat)exact, C, goals[k]));
    }
    for (Mat *matrix = (Mat[]){A, B, C, NULL}; *matrix; matrix++) PetscCall(MatDestroy(matrix));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Faults(PETSC_UNUSED const void *argument)
{
  EsslaSpammReport report;
  PetscReal        norm;
  Mat              A, B, C = NULL, plain;

  PetscFunctionBeginUser;
  PetscCall(CreateDecaying(&(Decay){9, 9, 1, 0}, MATDENSE, &plain));
  PetscCall(CreateDecaying(&tall, mode.type, &A));
  PetscCall(CreateDecaying(&wide, mode.type, &B));
  PetscCall(ExpectFailed(MatESSLASpAMM(B, A, ESSLA_GOAL_ERROR, 1, MAT_INITIAL_MATRIX, &C, NULL), "610 columns of A meet 700 rows"));
  PetscCall(ExpectFailed(MatESSLASpAMM(A, B, ESSLA_GOAL_ERROR, -1, MAT_INITIAL_MATRIX, &C, NULL), "cannot be -1"));
  PetscCall(ExpectFailed(MatESSLASpAMM(A, B, ESSLA_GOAL_ERROR, 1, MAT_REUSE_MATRIX, &A, NULL), "cannot be an operand"));
  PetscCall(ExpectFailed(MatESSLASetSpAMMGoal(A, ESSLA_GOAL_SHARE, 2), "from 0 to 1"));
  PetscCall(PetscOptionsInsertString(NULL, "-mat_essla_spamm_tolerance 1 -mat_essla_spamm_share 1"));
  const PetscErrorCode both = MatESSLASpAMM(plain, plain, ESSLA_GOAL_ERROR, 1, MAT_INITIAL_MATRIX, &C, NULL);
  PetscCall(PetscOptionsClearValue(NULL, "-mat_essla_spamm_tolerance"));
  PetscCall(PetscOptionsClearValue(NULL, "-mat_essla_spamm_share"));
  PetscCall(ExpectFailed(both, "not both"));
  PetscCall(SetOneEntry(B, 529, 609, NAN));
  PetscCall(MatESSLASpAMM(A, B, ESSLA_GOAL_ERROR, 1e9, MAT_INITIAL_MATRIX, &C, &report));
  PetscCall(MatNorm(C, NORM_FROBENIUS, &norm));
  EXPECT(isinf(report.bound) && isnan(norm), "a NaN on one rank gives a bound of %g and a norm of %g", report.bound, (double)norm);
  for (Mat *matrix = (Mat[]){A, B, C, plain, NULL}; *matrix; matrix++) PetscCall(MatDestroy(matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReuseOfOtherSizes(PETSC_UNUSED const void *argument)
{
  Mat small, A, B, C;

  PetscFunctionBeginUser;
  PetscCall(CreateDecaying(&(Decay){40, 40, 1, 0}, mode.type, &small));
  PetscCall(CreateDecaying(&(Decay){400, 40, 1, 0}, mode.type, &A));
  PetscCall(CreateDecaying(&(Decay){40, 400, 1, 0}, mode.type, &B));
  PetscCall(PetscOptionsSetValue(NULL, "-matmatmult_via", "spamm"));
  PetscCall(MatMatMult(small, small, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &C));
  PetscCall(PetscOptionsClearValue(NULL, "-matmatmult_via"));
  PetscCall(ExpectFailed(MatMatMult(A, small, MAT_REUSE_MATRIX, PETSC_DEFAULT, &C), "needs A's rows"));
  PetscCall(ExpectFailed(MatMatMult(small, B, MAT_REUSE_MATRIX, PETSC_DEFAULT, &C), "needs A's rows"));
  PetscCall(ExpectFailed(MatMatMult(B, small, MAT_REUSE_MATRIX, PETSC_DEFAULT, &C), "400 columns of A meet 40 rows"));
  for (Mat *matrix = (Mat[]){small, A, B, C, NULL}; *matrix; matrix++) PetscCall(MatDestroy(matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* SpAMM reads the exact values, and so must its check. */
static PetscErrorCode RoundedOperandsAndOldFlags(PETSC_UNUSED const void *argument)
{
  PetscBool known, symmetric;
  Mat       A, C;

  PetscFunctionBeginUser;
  PetscCall(CreateDecaying(&(Decay){90, 90, 2, 0}, mode.type, &A));
  PetscCall(MatESSLASetPrecision(A, ESSLA_PRECISION_SINGLE));
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &C));
  PetscCall(MatSetOption(C, MAT_SPD, PETSC_TRUE));
  PetscCall(PetscESSLASetVerify(PETSC_TRUE));
  const PetscErrorCode error = MatESSLASpAMM(A, A, ESSLA_GOAL_THRESHOLD, 0, MAT_REUSE_MATRIX, &C, NULL);
  PetscCall(PetscESSLASetVerify(PETSC_FALSE));
  PetscCall(error);
  PetscCall(MatIsSymmetricKnown(C, &known, &symmetric));
  EXPECT(!known, "the result is still known to be symmetric");
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last rows have many times the work of the first. */
static PetscErrorCode Balance(PETSC_UNUSED const void *argument)
{
  const Decay      uneven = {6144, 6144, 1, 6};
  EsslaSpammReport report;
  Mat              A, C;

  PetscFunctionBeginUser;
  PetscCall(CreateDecaying(&uneven, mode.type, &A));
  PetscCall(PetscESSLASetVerify(PETSC_TRUE));
  PetscCall(MatESSLASpAMM(A, A, ESSLA_GOAL_ERROR, 1e-4, MAT_INITIAL_MATRIX, &C, &report));
  PetscCall(PetscESSLASetVerify(PETSC_FALSE));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "the busiest of %d ranks has %.3f of the mean, and %d tiles were fetched\n", mode.ranks,
                        report.imbalance, (int)report.fetched_tiles));
  EXPECT(report.imbalance <= 1.1, "the busiest rank has %g of the mean work", report.imbalance);
  /* The band has 11 tiles in a row, so a copy of both factors on every other rank would be this many. */
  EXPECT(report.fetched_tiles > 0 && report.fetched_tiles < 2 * 11 * 192 * (mode.ranks - 1) / 4, "%d tiles were fetched",
         (int)report.fetched_tiles);
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSpAMM(void)
{
  Mat exact;

  PetscFunctionBeginUser;
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_AUTO));
  if (mode.ranks > 3) {
    RUN(Balance);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(CreateExact(&exact));
  Run("ByOption", ByOption, exact);
  Run("ByFunction", ByFunction, exact);
  RUN(OtherProducts);
  RUN(Faults);
  RUN(ReuseOfOtherSizes);
  RUN(RoundedOperandsAndOldFlags);
  PetscCall(MatDestroy(&exact));
  PetscFunctionReturn(PETSC_SUCCESS);
}
