/* The settings, and what the preconditioner refuses or fails on. */
#include "tests.h"

static const Problem plane = {.side = 20, .depth = 1};

typedef struct {
  PetscInt       row, column;
  double         value;
  PCFailedReason reason;
  const char    *cause;
} Flaw;

static PetscErrorCode DemandFailure(KSP ksp, PCFailedReason expected, const char *words)
{
  KSPConvergedReason diverged;
  PCFailedReason     reason;
  PetscInt           iterations;
  double             residual;
  const char        *cause;
  PC                 pc;

  PetscFunctionBeginUser;
  PetscCall(Solve(ksp, 1, &iterations, &residual));
  PetscCall(KSPGetConvergedReason(ksp, &diverged));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCGetFailedReason(pc, &reason));
  PetscCall(PCESSLAGetFailureCause(pc, &cause));
  DEMAND(diverged == KSP_DIVERGED_PC_FAILED && reason == expected, "the reasons are %d and %d", diverged, reason);
  DEMAND(cause && strstr(cause, words), "the cause is \"%s\"", cause ? cause : "");
  PetscCall(DemandInView(pc, words));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In a first set-up and in a numeric one. Once the matrix is mended, the same solver works. */
static PetscErrorCode Fails(const void *argument)
{
  const Flaw *flaw = argument;
  const char *cause;
  Mat         A;
  KSP         ksp;
  PC          pc;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(PETSC_COMM_WORLD, &plane, aij_type, &A));
  PetscCall(CreateSolver(A, "", &ksp, &pc));
  for (int round = 0; round < 2; round++) {
    PetscCall(SetEntry(A, flaw->row, flaw->column, flaw->value));
    PetscCall(DemandFailure(ksp, flaw->reason, flaw->cause));
    PetscCall(FillProblem(&plane, A));
    PetscCall(DemandSolves(ksp, 22));
    PetscCall(PCESSLAGetFailureCause(pc, &cause));
    DEMAND(!cause, "the cause is still \"%s\"", cause);
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NeedsConnections(PETSC_UNUSED const void *argument)
{
  Problem isolated = {.side = 10, .depth = 1, .loose_lines = 10, .piece = 1};
  Mat     A;
  KSP     ksp;
  PC      pc;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(PETSC_COMM_WORLD, &isolated, aij_type, &A));
  PetscCall(CreateSolver(A, "", &ksp, &pc));
  PetscCall(DemandFailure(ksp, PC_FACTOR_OTHER, "cannot coarsen"));
  PetscCall(PCESSLASetCoarseSolver(pc, PC_ESSLA_COARSE_SMOOTHER));
  PetscCall(DemandSolves(ksp, 2));
  isolated.boundary = FREE;
  PetscCall(FillProblem(&isolated, A));
  PetscCall(DemandFailure(ksp, PC_FACTOR_NUMERIC_ZEROPIVOT, "row 0 has a zero on the diagonal, and no other nonzero"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An error leaves PETSc's own logging of the set-up unbalanced, so each gets a solver of its own. */
static PetscErrorCode DemandRefusal(Mat A, PetscInt points, const char *words)
{
  PetscReal coordinates[2] = {0};
  KSP       ksp;
  PC        pc;

  PetscFunctionBeginUser;
  PetscCall(CreateSolver(A, "-ksp_error_if_not_converged", &ksp, &pc));
  if (points > 0) PetscCall(PCSetCoordinates(pc, 2, points, coordinates));
  PetscCall(DemandError(KSPSetUp(ksp), words));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refuses(PETSC_UNUSED const void *argument)
{
  Mat A, shell;

  PetscFunctionBeginUser;
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, 5, 5, PETSC_DETERMINE, PETSC_DETERMINE, NULL, &shell));
  PetscCall(DemandRefusal(shell, 0, "needs the matrix's entries, which the type shell"));
  PetscCall(CreateProblem(PETSC_COMM_WORLD, &plane, aij_type, &A));
  PetscCall(DemandRefusal(A, 1, "a point for each local node"));
  PetscCall(SetEntry(A, 7, 7, 0));
  PetscCall(DemandRefusal(A, 0, "row 7 has a zero on the diagonal"));
  PetscCall(MatDestroy(&shell));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepsSettings(PETSC_UNUSED const void *argument)
{
  PCESSLACoarseSolver solver;
  PCESSLAPrecision    precision;
  PetscBool           reuse, graph;
  PetscInt            degree, levels, coarse_size, rows_per_rank;
  PetscReal           threshold;
  Mat                 A;
  KSP                 ksp;
  PC                  pc;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(PETSC_COMM_WORLD, &plane, aij_type, &A));
  PetscCall(CreateSolver(A,
                         "-pc_essla_threshold 0.5 -pc_essla_smoother_degree 3 -pc_essla_max_levels 4 -pc_essla_coarse_solver ksp "
                         "-pc_essla_precision single -pc_essla_reuse_prolongators 0 -pc_essla_use_graph 0",
                         &ksp, &pc));
  PetscCall(DemandError(PCESSLASetThreshold(pc, NAN), "-pc_essla_threshold must be from 0 to 1"));
  PetscCall(DemandError(PCESSLASetSmootherDegree(pc, 0), "-pc_essla_smoother_degree must be"));
  PetscCall(DemandError(PCESSLASetMaxLevels(pc, 21), "-pc_essla_max_levels must be"));
  PetscCall(DemandError(PCESSLASetCoarseSize(pc, -1), "-pc_essla_coarse_size must be"));
  PetscCall(PCESSLAGetThreshold(pc, &threshold));
  PetscCall(PCESSLAGetSmootherDegree(pc, &degree));
  PetscCall(PCESSLAGetMaxLevels(pc, &levels));
  PetscCall(PCESSLAGetCoarseSize(pc, &coarse_size));
  PetscCall(PCESSLAGetRowsPerRank(pc, &rows_per_rank));
  PetscCall(PCESSLAGetCoarseSolver(pc, &solver));
  PetscCall(PCESSLAGetPrecision(pc, &precision));
  PetscCall(PCESSLAGetReuseProlongators(pc, &reuse));
  PetscCall(PCESSLAGetUseGraph(pc, &graph));
  DEMAND(threshold == 0.5 && degree == 3 && levels == 4 && coarse_size == 20 && rows_per_rank == 30 && solver == PC_ESSLA_COARSE_KSP &&
             precision == PC_ESSLA_PRECISION_SINGLE && !reuse && !graph,
         "a getter disagrees with its option");
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(DemandError(PCESSLAGetLevels(pc, &levels), "not an ESSLA preconditioner"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefusesOtherSizes(PETSC_UNUSED const void *argument)
{
  Mat A, small;
  Vec x, y;
  KSP ksp;
  PC  pc;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(PETSC_COMM_WORLD, &plane, aij_type, &A));
  PetscCall(CreateProblem(PETSC_COMM_WORLD, &(Problem){.side = 3}, aij_type, &small));
  PetscCall(MatCreateVecs(small, &x, &y));
  PetscCall(VecSet(x, 1));
  PetscCall(CreateSolver(A, "-ksp_type essla", &ksp, &pc));
  PetscCall(PCSetUp(pc));
  PetscCall(DemandError(PCApplyTranspose(pc, x, y), "was set up for"));
  PetscCall(PCReset(pc));
  PetscCall(KSPSetOperators(ksp, small, A));
  PetscCall(DemandError(KSPSolve(ksp, x, y), "rows"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(MatDestroy(&small));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void TryFaults(void)
{
  Try("a zero on the diagonal", Fails, &(Flaw){391, 391, 0, PC_FACTOR_NUMERIC_ZEROPIVOT, "row 391 has a zero on the diagonal"});
  Try("NaN", Fails, &(Flaw){199, 219, NAN, PC_FACTOR_OTHER, "row 199 has a NaN or infinite entry"});
  Try("infinity", Fails, &(Flaw){0, 0, INFINITY, PC_FACTOR_OTHER, "row 0 has a NaN or infinite entry"});
  TRY(NeedsConnections);
  TRY(KeepsSettings);
  TRY(Refuses);
  TRY(RefusesOtherSizes);
}
