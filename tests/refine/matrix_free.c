/* Operators that give products, but no entries. */
#include "trials.h"

/* An operator with no entries, and a separate matrix for the preconditioner; then the same with entries. */
static PetscErrorCode MatrixFree(const char *method)
{
  System system;
  Result result;
  Mat    hidden, rough;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(HardestFor(method), &system));
  PetscCall(MatCreateComposite(PETSC_COMM_WORLD, 1, &system.A, &hidden));
  PetscCall(MatDuplicate(system.A, MAT_COPY_VALUES, &rough));
  PetscCall(MatShift(rough, 0.5));
  PetscCall(UseSolver(&system, PETSC_TRUE, method, "-pc_type bjacobi"));
  PetscCall(KSPSetOperators(system.ksp, hidden, rough));
  PetscCall(SolveSystem(&system, &result));
  PetscCall(DemandConverged(&result));
  PetscCall(DemandViewSays(system.ksp, "not an AIJ matrix"));
  PetscCall(DemandSolvedBeside(system.ksp, aij_type));
  DEMAND(!result.narrow, "it claims fp32");
  PetscCall(KSPSetOperators(system.ksp, system.A, rough));
  PetscCall(DemandNarrowSolve(&system));
  PetscCall(MatDestroy(&rough));
  PetscCall(MatDestroy(&hidden));
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Forward(Mat shell, Vec x, Vec y)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(shell, &A));
  PetscCall(MatMult(A, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The shell is told nothing of its vectors' type. */
static PetscErrorCode SolveThroughShell(const char *method, PetscBool is_bound)
{
  System   system;
  Result   result;
  PetscInt rows;
  Mat      shell;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(&diffusion, &system));
  PetscCall(MatBindToCPU(system.A, is_bound));
  PetscCall(VecBindToCPU(system.x, is_bound));
  PetscCall(VecDestroy(&system.b));
  PetscCall(VecDuplicate(system.x, &system.b));
  PetscCall(MatMult(system.A, system.x, system.b));
  PetscCall(VecGetLocalSize(system.b, &rows));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, system.A, &shell));
  PetscCall(MatShellSetOperation(shell, MATOP_MULT, (void (*)(void))Forward));
  PetscCall(UseSolver(&system, PETSC_TRUE, method, "-pc_type essla -pc_essla_coarse_size 20"));
  PetscCall(KSPSetOperators(system.ksp, shell, system.A));
  PetscCall(SolveSystem(&system, &result));
  PetscCall(DemandConverged(&result));
  PetscCall(DemandSolvedBeside(system.ksp, is_bound ? MATAIJ : aij_type));
  PetscCall(MatDestroy(&shell));
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ShellFollowsVectors(const char *method)
{
  PetscFunctionBeginUser;
  PetscCall(SolveThroughShell(method, PETSC_FALSE));
  PetscCall(SolveThroughShell(method, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MethodTrial matrix_free_trials[] = {{"matrix-free", MatrixFree}, {"matrix-free, on the vectors' device", ShellFollowsVectors}, {0}};
