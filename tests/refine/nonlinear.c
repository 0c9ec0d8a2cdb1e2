/* As the linear solver of a nonlinear one. */
#include "trials.h"
#include <petscts.h>

/* u' = -A u - u^3 */
static PetscErrorCode Slope(PETSC_UNUSED TS ts, PETSC_UNUSED PetscReal time, Vec u, Vec slope, void *A)
{
  PetscFunctionBeginUser;
  PetscCall(VecPointwiseMult(slope, u, u));
  PetscCall(VecPointwiseMult(slope, slope, u));
  PetscCall(MatMultAdd(A, u, slope, slope));
  PetscCall(VecScale(slope, -1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Jacobian(PETSC_UNUSED TS ts, PETSC_UNUSED PetscReal time, Vec u, Mat J, PETSC_UNUSED Mat P, void *A)
{
  Vec squares;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(u, &squares));
  PetscCall(VecPointwiseMult(squares, u, u));
  PetscCall(VecScale(squares, 3));
  PetscCall(MatCopy(A, J, SAME_NONZERO_PATTERN));
  PetscCall(MatDiagonalSet(J, squares, ADD_VALUES));
  PetscCall(MatScale(J, -1));
  PetscCall(VecDestroy(&squares));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the end state in x, and counts Newton's steps. */
static PetscErrorCode Integrate(System *system, PetscBool ours, const char *method, PetscInt *newton_steps)
{
  TS  ts;
  Mat J;

  PetscFunctionBeginUser;
  PetscCall(UseSolver(system, ours, method, ""));
  PetscCall(MatDuplicate(system->A, MAT_COPY_VALUES, &J));
  PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
  PetscCall(TSSetType(ts, TSBEULER));
  SNES snes;
  PetscCall(TSGetSNES(ts, &snes));
  PetscCall(SNESSetKSP(snes, system->ksp));
  PetscCall(TSSetRHSFunction(ts, NULL, Slope, system->A));
  PetscCall(TSSetRHSJacobian(ts, J, J, Jacobian, system->A));
  PetscCall(TSSetTimeStep(ts, 0.5));
  PetscCall(TSSetMaxSteps(ts, 2));
  PetscCall(TSSetExactFinalTime(ts, TS_EXACTFINALTIME_STEPOVER));
  PetscCall(FillVector(1, system->x));
  PetscCall(TSSolve(ts, system->x));
  PetscCall(TSGetSNESIterations(ts, newton_steps));
  PetscCall(TSDestroy(&ts));
  PetscCall(MatDestroy(&J));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InsideTSAndSNES(const char *method)
{
  PetscInt theirs, ours;
  System   system;
  double   difference;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(&diffusion, &system));
  PetscCall(Integrate(&system, PETSC_FALSE, method, &theirs));
  PetscCall(VecCopy(system.x, system.b));
  PetscCall(Integrate(&system, PETSC_TRUE, method, &ours));
  PetscCall(VecAXPY(system.x, -1, system.b));
  PetscCall(VecNorm(system.x, NORM_INFINITY, &difference));
  DEMAND(ours == theirs && ours > 4 && difference < 1e-10, "%" PetscInt_FMT " Newton steps end %g from PETSc's", ours, difference);
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SlopeForDifferences(void *A, Vec u, Vec slope)
{
  PetscFunctionBeginUser;
  PetscCall(Slope(NULL, 0, u, slope, A));
  PetscCall(VecScale(slope, -1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const double BELOW_NOISE = 1e-9;

typedef PetscErrorCode ConvergenceTest(KSP, PetscInt, PetscReal, KSPConvergedReason *, void *);

static PetscErrorCode IsTiny(PETSC_UNUSED KSP ksp, PETSC_UNUSED PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                             PETSC_UNUSED void *context)
{
  *reason = norm < 1e-12 ? KSP_CONVERGED_STEP_LENGTH : KSP_CONVERGED_ITERATING;
  return PETSC_SUCCESS;
}

/* The last iteration ends a leg. */
static PetscErrorCode IsSmallAtLast(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason, PETSC_UNUSED void *context)
{
  PetscInt last;

  PetscFunctionBeginUser;
  PetscCall(KSPGetTolerances(ksp, NULL, NULL, NULL, &last));
  *reason = iteration == last && norm < BELOW_NOISE ? KSP_CONVERGED_STEP_LENGTH : KSP_CONVERGED_ITERATING;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The solver's operator becomes the differences of the slope. The preconditioner keeps the matrix, which the caller destroys. */
static PetscErrorCode UseDifferences(System *system, Mat *A)
{
  Vec      base;
  PetscInt rows;
  VecType  vectors;

  PetscFunctionBeginUser;
  *A = system->A;
  PetscCall(VecDuplicate(system->x, &base));
  PetscCall(VecSet(base, 0.1));
  PetscCall(VecGetLocalSize(base, &rows));
  PetscCall(MatCreateMFFD(PETSC_COMM_WORLD, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, &system->A));
  PetscCall(VecGetType(base, &vectors));
  PetscCall(MatSetVecType(system->A, vectors));
  PetscCall(MatMFFDSetFunction(system->A, SlopeForDifferences, *A));
  PetscCall(MatMFFDSetBase(system->A, base, NULL));
  PetscCall(KSPSetOperators(system->ksp, system->A, *A));
  PetscCall(VecDestroy(&base));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Such a test accepts only an estimate, which is then the norm to report. */
static PetscErrorCode SolveToPass(const System *system, ConvergenceTest *test, Result *result)
{
  PetscReal norm;

  PetscFunctionBeginUser;
  PetscCall(KSPSetConvergenceTest(system->ksp, test, NULL, NULL));
  PetscCall(SolveSystem(system, result));
  PetscCall(DemandReason(result, KSP_CONVERGED_STEP_LENGTH));
  PetscCall(KSPGetResidualNorm(system->ksp, &norm));
  DEMAND(norm < BELOW_NOISE && result->residual < 1e-6, "it reports %g, and the true residual is %g", norm, result->residual);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveBelowNoise(const char *method, const char *options)
{
  System system;
  Result usual, tiny, at_last;
  Mat    A;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(&diffusion, &system));
  PetscCall(UseSolver(&system, PETSC_TRUE, method, options));
  PetscCall(UseDifferences(&system, &A));
  PetscCall(SolveSystem(&system, &usual));
  PetscCall(DemandReason(&usual, KSP_CONVERGED_RTOL));
  DEMAND(usual.residual > 1e-10 && usual.residual < 1e-6, "the true residual is %g", usual.residual);
  PetscCall(DemandViewSays(system.ksp, "finite differences"));
  PetscCall(DemandSolvedBeside(system.ksp, aij_type));
  PetscCall(VecNormalize(system.b, NULL));
  PetscCall(SolveToPass(&system, IsTiny, &tiny));
  DEMAND(tiny.iterations <= 2 * usual.iterations, "two more digits take %" PetscInt_FMT " iterations after %" PetscInt_FMT,
         tiny.iterations - usual.iterations, usual.iterations);
  PetscCall(KSPSetTolerances(system.ksp, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, tiny.iterations));
  PetscCall(SolveToPass(&system, IsSmallAtLast, &at_last));
  PetscCall(MatDestroy(&A));
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The differences' noise keeps the true residual far above the tolerance. No short cycle of GMRES gets from there to a tiny one. */
static PetscErrorCode FiniteDifferences(const char *method)
{
  PetscFunctionBeginUser;
  PetscCall(SolveBelowNoise(method, ""));
  if (strcmp(method, KSPGMRES) == 0) PetscCall(SolveBelowNoise(method, "-ksp_essla_restart 10"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MethodTrial nonlinear_trials[] = {{"inside TS and SNES", InsideTSAndSNES}, {"finite differences", FiniteDifferences}, {0}};
