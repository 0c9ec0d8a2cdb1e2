/* The solver type essla, through the functions of a factored Mat. */
#include "lu.h"
#include "tool/load.h"
#include <glob.h>

/* Factors serve the values that they were made from, until they are made again. */
static PetscErrorCode NewValues(const void *type)
{
  System system;
  Mat    changed, original;

  PetscFunctionBeginUser;
  PetscCall(FactorCube(type, windy, &system));
  changed = system.A;
  PetscCall(MatDuplicate(changed, MAT_COPY_VALUES, &original));
  PetscCall(MatShift(changed, 0.7));
  system.A = original;
  PetscCall(CheckSolves(&system, ESSLA_SCALAR_FLOAT32));
  PetscCall(MatDestroy(&original));
  system.A = changed;
  PetscCall(MatLUFactorNumeric(system.F, changed, &system.info));
  PetscCall(CheckSolves(&system, ESSLA_SCALAR_FLOAT32));
  PetscCall(CheckView(system.F, "factors in fp32"));
  PetscFunctionReturn(Destroy(&system));
}

/* The eigenvalues run from the reaction to about 12. Near 1e7 either precision may serve. */
static PetscErrorCode Conditions(PETSC_UNUSED const void *unused)
{
  System    system;
  PetscReal error;

  PetscFunctionBeginUser;
  for (int digits = 2; digits <= 12; digits++) {
    PetscCall(FactorCube(mode.type, (Cube){7, 12 * pow(10, -digits), 0}, &system));
    PetscCall(Solve(&system, ESSLA_NORMAL, &error));
    EXPECT(error < FP64_ERROR, "the error is %g at a condition number of 1e%d", error, digits);
    if (digits <= 6) PetscCall(CheckSolves(&system, ESSLA_SCALAR_FLOAT32));
    /* In fp32 the last pivot is then noise, which some BLAS libraries make zero. Otherwise refinement stalls. */
    if (digits >= 10 && CheckView(system.F, "factors in fp64, since in fp32 a pivot is zero"))
      PetscCall(CheckView(system.F, "factors in fp64, since in fp32 refinement stalls"));
    PetscCall(Destroy(&system));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OddRightSides(PETSC_UNUSED const void *unused)
{
  System    system;
  PetscReal norm;

  PetscFunctionBeginUser;
  PetscCall(FactorCube(mode.type, (Cube){7, 1e4, 0.4}, &system));
  for (int k = 0; k < 3; k++) {
    PetscCall(VecSet(system.b, 0));
    PetscCall(VecSetValue(system.b, 3, (PetscScalar[]){NAN, INFINITY, 0}[k], INSERT_VALUES));
    PetscCall(VecAssemblyBegin(system.b));
    PetscCall(VecAssemblyEnd(system.b));
    PetscCall(MatSolve(system.F, system.b, system.x));
    PetscCall(VecNorm(system.x, NORM_1, &norm));
    EXPECT(k < 2 ? isnan(norm) : norm == 0, "right-hand side %d gives a solution of norm %g", k, norm);
  }
  /* The answer to a point source decays to far below fp32's range. */
  PetscCall(VecSetValue(system.b, 0, 1, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(system.b));
  PetscCall(VecAssemblyEnd(system.b));
  PetscCall(CheckSolves(&system, ESSLA_SCALAR_FLOAT32));
  PetscFunctionReturn(Destroy(&system));
}

typedef struct {
  const char *name, *view;
  PetscBool   fails;
  PetscScalar entries[3][3];
} Small;

static const Small smalls[] = {
    {"no diagonal", "COLAMD", PETSC_FALSE, {{0, 0.3, 0}, {0, 0, 0.7}, {1.1, 0.1, 0}}},
    {"singular in fp32", "in fp32 a pivot is zero", PETSC_FALSE, {{1, 1, 0}, {1, 1 + 1e-10, 0}, {0, 0, 1}}},
    {"equal rows", "failed: a pivot is zero", PETSC_TRUE, {{1, 2, 0}, {1, 2, 0}, {0, 1, 1}}},
    {"two rows in one column", "structurally singular", PETSC_TRUE, {{1, 0, 0}, {2, 0, 0}, {1, 1, 1}}},
    {"no entries", "structurally singular", PETSC_TRUE, {{0}}},
    {"NaN", "Inf or NaN", PETSC_TRUE, {{1, 0, 0}, {0, 1, NAN}, {0, 0, 1}}},
    {"Inf", "Inf or NaN", PETSC_TRUE, {{1, 0, 0}, {0, INFINITY, 0}, {0, 0, 1}}},
};

static PetscErrorCode SmallMatrix(const void *argument)
{
  const Small *small  = argument;
  System       system = {0};
  PetscReal    error;

  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 3, 3, 3, NULL, &system.A));
  for (int k = 0; k < 9; k++)
    if (small->entries[k / 3][k % 3] != 0) PetscCall(MatSetValue(system.A, k / 3, k % 3, small->entries[k / 3][k % 3], INSERT_VALUES));
  PetscCall(Assemble(system.A));
  PetscCall(Factor(&system, MATSOLVERESSLA, NULL));
  PetscCall((small->fails ? CheckFailed(&system, small->view) : CheckView(system.F, small->view)));
  if (!small->fails) {
    PetscCall(Solve(&system, ESSLA_NORMAL, &error));
    EXPECT(error < FP64_ERROR, "the error is %g", error);
  } else if (!strstr(small->view, "NaN")) {
    system.info.shifttype = MAT_SHIFT_NONZERO;
    PetscCall(MatLUFactorNumeric(system.F, system.A, &system.info));
    PetscCall(CheckView(system.F, "is shifted by"));
  }
  PetscFunctionReturn(Destroy(&system));
}

/* One column of each matrix is the sum of two others. Now and then fp32's rounding hides that well. */
static PetscErrorCode SingularMatrices(PETSC_UNUSED const void *unused)
{
  enum { N = 12, MATRICES = 1000 };
  unsigned short state[3] = {0};

  PetscFunctionBeginUser;
  for (int k = 0; k < MATRICES; k++) {
    System system = {0};

    PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, N, N, N, NULL, &system.A));
    for (PetscInt row = 0; row < N; row++) {
      PetscScalar entries[N];

      for (PetscInt j = 0; j < N; j++) entries[j] = j == row || erand48(state) < 0.2 ? copysign(1, erand48(state) - 0.5) : 0;
      entries[0] = entries[1] + entries[2];
      for (PetscInt j = 0; j < N; j++)
        if (entries[j] != 0) PetscCall(MatSetValue(system.A, row, j, entries[j], INSERT_VALUES));
    }
    PetscCall(Assemble(system.A));
    PetscCall(Factor(&system, MATSOLVERESSLA, NULL));
    PetscCall(CheckFailed(&system, "failed"));
    PetscCall(Destroy(&system));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Partial pivoting doubles the last entry of each row of this matrix at every step, to 2^199. */
static PetscErrorCode Growth(PETSC_UNUSED const void *unused)
{
  const PetscInt n      = 200;
  System         system = {0};

  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, n, n, n, NULL, &system.A));
  for (PetscInt row = 0; row < n; row++)
    for (PetscInt column = row < n - 1 ? row : 0; column < n; column++)
      PetscCall(MatSetValue(system.A, row, column, column == row || row == n - 1 ? 1 : -1, INSERT_VALUES));
  PetscCall(Assemble(system.A));
  PetscCall(Factor(&system, MATSOLVERESSLA, MATORDERINGNATURAL));
  PetscCall(CheckView(system.F, "in fp32 the factors overflow"));
  PetscFunctionReturn(Destroy(&system));
}

static PetscErrorCode Steps(PETSC_UNUSED const void *unused)
{
  System    system;
  PetscReal errors[2];
  PetscInt  steps;

  PetscFunctionBeginUser;
  PetscCall(FactorCube(mode.type, (Cube){7, 1e-3, 0.4}, &system));
  PetscCall(MatESSLAGetRefinementSteps(system.F, &steps));
  EXPECT(steps == PETSC_DECIDE, "the default is %d steps", (int)steps);
  for (steps = 0; steps < 2; steps++) {
    PetscCall(MatESSLASetRefinementSteps(system.F, steps));
    PetscCall(Solve(&system, ESSLA_NORMAL, &errors[steps]));
  }
  EXPECT(errors[0] > 1e-9 && errors[0] < 1e-5 && errors[1] < errors[0] / 100, "the errors are %g and %g", errors[0], errors[1]);
  PetscCall(CheckView(system.F, "1 refinement steps in 2 solves"));
  PetscCall(ExpectFailed(MatESSLASetRefinementSteps(system.F, -3), "0 or more"));
  PetscCall(ExpectFailed(MatESSLAGetRefinementSteps(system.A, &steps), "not a factor"));
  PetscFunctionReturn(Destroy(&system));
}

static PetscErrorCode ManyRightSides(PETSC_UNUSED const void *unused)
{
  System    system;
  Mat       B, X;
  PetscInt  n;
  PetscReal error;

  PetscFunctionBeginUser;
  PetscCall(FactorCube(mode.type, windy, &system));
  PetscCall(VecGetSize(system.b, &n));
  PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, n, 3, NULL, &B));
  PetscCall(MatSetRandom(B, NULL));
  PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X));
  PetscCall(MatMatSolve(system.F, B, X));
  for (PetscInt column = 0; column < 3; column++) {
    PetscCall(MatGetColumnVector(B, system.b, column));
    PetscCall(MatGetColumnVector(X, system.x, column));
    PetscCall(BackwardError(system.A, ESSLA_NORMAL, system.b, system.x, &error));
    EXPECT(error < FP64_ERROR, "column %d has the error %g", (int)column, error);
  }
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  PetscFunctionReturn(Destroy(&system));
}

static PetscErrorCode Orderings(PETSC_UNUSED const void *unused)
{
  static const MatOrderingType orderings[] = {NULL, MATORDERINGND, MATORDERINGNATURAL};
  MatInfo                      info[LENGTH(orderings)];

  PetscFunctionBeginUser;
  for (int k = 0; k < LENGTH(orderings); k++) {
    System system = {0};

    PetscCall(CreateCube(PETSC_COMM_SELF, mode.type, (Cube){14, 0.1, 0.4}, &system.A));
    PetscCall(Factor(&system, MATSOLVERESSLA, orderings[k]));
    PetscCall(CheckSolves(&system, ESSLA_SCALAR_FLOAT32));
    PetscCall(CheckView(system.F, k ? "as given" : "nested dissection"));
    PetscCall(MatGetInfo(system.F, MAT_LOCAL, &info[k]));
    PetscCall(Destroy(&system));
  }
  EXPECT(info[0].nz_used < 1.1 * info[1].nz_used && 2 * info[1].nz_used < info[2].nz_used, "the factors have %g, %g and %g entries",
         info[0].nz_used, info[1].nz_used, info[2].nz_used);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refusal(const void *message)
{
  Mat A, F;

  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 2, 3, 0, NULL, &A));
  PetscCall(Assemble(A));
  PetscCall(ExpectFailed(MatGetFactor(A, MATSOLVERESSLA, MAT_FACTOR_LU, &F), message));
  PetscFunctionReturn(MatDestroy(&A));
}

/* PETSc's LU does not pivot, so it refuses or fails on some matrices that are regular. Those leave an infinite error. */
static PetscErrorCode SolveByPETSc(Mat A, PetscReal *error)
{
  enum { QUICK_ROWS = 20000 };
  const char *slow   = getenv("ESSLA_SLOW_TESTS");
  System      system = {.A = A};
  PetscBool   whole  = PETSC_TRUE;
  PetscInt    n;

  PetscFunctionBeginUser;
  *error = INFINITY;
  PetscCall(MatGetSize(A, &n, NULL));
  for (PetscInt row = 0; row < n && whole; row++) {
    PetscScalar diagonal;

    PetscCall(MatGetValue(A, row, row, &diagonal));
    whole = (PetscBool)(diagonal != 0);
  }
  if (!whole) PetscFunctionReturn(PETSC_SUCCESS);
  if (n > QUICK_ROWS && strcmp(slow ? slow : "", "1") != 0) {
    Skip("PETSc's LU of a large matrix", "ESSLA_SLOW_TESTS is not 1");
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscObjectReference((PetscObject)A));
  PetscCall(Factor(&system, MATSOLVERPETSC, MATORDERINGND));
  PetscCall(Solve(&system, ESSLA_NORMAL, error));
  PetscFunctionReturn(Destroy(&system));
}

static PetscErrorCode RealMatrix(const void *path)
{
  static const char *const singular[] = {"/cora.", "/email-Enron.", "/graphchallenge_", "/pubmed.", "/rajat01.", "/wiki-Vote."};
  System                   system     = {0};
  PetscBool                regular    = PETSC_TRUE;
  PetscInt                 rows, columns;
  PetscReal                ours, transposed, petsc;

  PetscFunctionBeginUser;
  const PetscErrorCode error = ToolLoadMatrix(PETSC_COMM_SELF, path, MATSEQAIJ, &system.A);
  if (error) PetscFunctionReturn(ExpectFailed(error, "complex"));
  PetscCall(MatGetSize(system.A, &rows, &columns));
  if (rows != columns) {
    PetscCall(ExpectFailed(MatGetFactor(system.A, MATSOLVERESSLA, MAT_FACTOR_LU, &system.F), "square"));
    PetscFunctionReturn(Destroy(&system));
  }
  for (int k = 0; k < LENGTH(singular); k++)
    if (strstr(path, singular[k])) regular = PETSC_FALSE;
  PetscCall(SolveByPETSc(system.A, &petsc));
  PetscCall(Factor(&system, MATSOLVERESSLA, NULL));
  PetscCall(Solve(&system, ESSLA_NORMAL, &ours));
  PetscCall(Solve(&system, ESSLA_TRANSPOSE, &transposed));
  PetscCall(PetscInfo(NULL, "%s: backward error %.1e, transposed %.1e; PETSc's %.1e\n", (const char *)path, ours, transposed, petsc));
  if (!regular) PetscCall(CheckFailed(&system, "failed"));
  EXPECT(regular ? ours < fmin(FP64_ERROR, 10 * petsc) && transposed < FP64_ERROR : isinf(petsc),
         "the error is %g, transposed %g, and PETSc's %g", ours, transposed, petsc);
  PetscFunctionReturn(Destroy(&system));
}

static PetscErrorCode RunRealMatrices(void)
{
  char      pattern[PETSC_MAX_PATH_LEN];
  PetscBool given;
  glob_t    files;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-matrices", pattern, sizeof pattern, &given));
  if (!given) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscStrlcat(pattern, "/*.mtx*", sizeof pattern));
  EXPECT(glob(pattern, 0, NULL, &files) == 0, "no file matches %s", pattern);
  for (size_t k = 0; k < files.gl_pathc; k++) Run(files.gl_pathv[k], RealMatrix, files.gl_pathv[k]);
  globfree(&files);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestLU(void)
{
  PetscFunctionBeginUser;
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_AUTO));
  Run("a refusal", Refusal, ESSLA_HAVE_SUPERLU ? "square" : "built without");
  if (ESSLA_HAVE_SUPERLU) TestLUInSolvers();
  else Skip("the solver type essla", "ESSLA was built without SuperLU");
  if (!ESSLA_HAVE_SUPERLU || mode.ranks > 1) PetscFunctionReturn(PETSC_SUCCESS);
  Run("new values in PETSc's type", NewValues, mode.aij);
  Run("new values in ESSLA's type", NewValues, mode.type);
  TestLUScales();
  RUN(Conditions);
  RUN(OddRightSides);
  for (int k = 0; k < LENGTH(smalls); k++) Run(smalls[k].name, SmallMatrix, &smalls[k]);
  RUN(SingularMatrices);
  RUN(Growth);
  RUN(Steps);
  RUN(ManyRightSides);
  RUN(Orderings);
  PetscFunctionReturn(RunRealMatrices());
}
