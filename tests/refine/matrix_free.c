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

static PetscErrorCode GetMemory(Vec vector, PetscMemType *memory)
{
  const PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(VecGetArrayReadAndMemType(vector, &values, memory));
  PetscCall(VecRestoreArrayReadAndMemType(vector, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DemandLikeRightSide(KSP ksp, Vec x)
{
  PetscMemType memory, wanted_memory;
  VecType      type, wanted_type;
  Vec          b;

  PetscFunctionBeginUser;
  PetscCall(KSPGetRhs(ksp, &b));
  PetscCall(VecGetType(x, &type));
  PetscCall(VecGetType(b, &wanted_type));
  DEMAND(strcmp(type, wanted_type) == 0, "the shell gets a vector of type %s, not %s", type, wanted_type);
  PetscCall(GetMemory(x, &memory));
  PetscCall(GetMemory(b, &wanted_memory));
  DEMAND(PetscMemTypeDevice(memory) == PetscMemTypeDevice(wanted_memory), "the shell gets a vector on the wrong device");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Forward(Mat shell, Vec x, Vec y)
{
  PetscBool is_nested;
  System   *system;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(shell, (void **)&system));
  PetscCall(DemandLikeRightSide(system->ksp, x));
  PetscCall(PetscObjectTypeCompare((PetscObject)x, VECNEST, &is_nested));
  if (is_nested) PetscCall(VecNestGetSubVec(x, 0, &x));
  if (is_nested) PetscCall(VecNestGetSubVec(y, 0, &y));
  PetscCall(MatMult(system->A, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The shell is told nothing of its vectors' type. */
static PetscErrorCode UseShell(System *system, const char *method, const char *options)
{
  PetscInt rows;
  Mat      shell;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(system->b, &rows));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, system, &shell));
  PetscCall(MatShellSetOperation(shell, MATOP_MULT, (void (*)(void))Forward));
  PetscCall(UseSolver(system, PETSC_TRUE, method, options));
  PetscCall(KSPSetOperators(system->ksp, shell, system->A));
  PetscCall(MatDestroy(&shell));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The right-hand side is a duplicate, which PETSc does not mark as bound. */
static PetscErrorCode SolveBound(System *system, PetscBool is_bound)
{
  Result result;

  PetscFunctionBeginUser;
  PetscCall(MatBindToCPU(system->A, is_bound));
  PetscCall(VecBindToCPU(system->x, is_bound));
  PetscCall(VecDestroy(&system->b));
  PetscCall(VecDuplicate(system->x, &system->b));
  PetscCall(FillVector(1, system->x));
  PetscCall(MatMult(system->A, system->x, system->b));
  PetscCall(SolveSystem(system, &result));
  PetscCall(DemandConverged(&result));
  PetscCall(DemandSolvedBeside(system->ksp, is_bound ? MATAIJ : aij_type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveNested(const System *system)
{
  Result result;
  Vec    x = system->x, b = system->b, nested_x, nested_b;

  PetscFunctionBeginUser;
  PetscCall(VecCreateNest(PETSC_COMM_WORLD, 1, NULL, &x, &nested_x));
  PetscCall(VecCreateNest(PETSC_COMM_WORLD, 1, NULL, &b, &nested_b));
  PetscCall(KSPSolve(system->ksp, nested_b, nested_x));
  PetscCall(Examine(system, PETSC_FALSE, &result));
  PetscCall(DemandConverged(&result));
  PetscCall(DemandSolvedBeside(system->ksp, MATAIJ));
  PetscCall(VecDestroy(&nested_b));
  PetscCall(VecDestroy(&nested_x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ShellFollowsVectors(const char *method)
{
  System system;

  PetscFunctionBeginUser;
  for (int is_bound = 0; is_bound < 2; is_bound++) {
    PetscCall(SystemCreate(&diffusion, &system));
    PetscCall(UseShell(&system, method, "-pc_type essla -pc_essla_coarse_size 20"));
    PetscCall(SolveBound(&system, (PetscBool)is_bound));
    PetscCall(SystemDestroy(&system));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Through a shell, and then with entries. */
static PetscErrorCode VectorsChange(const char *method)
{
  System system;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(&diffusion, &system));
  PetscCall(UseShell(&system, method, "-pc_type none"));
  PetscCall(SolveBound(&system, PETSC_TRUE));
  PetscCall(SolveBound(&system, PETSC_FALSE));
  PetscCall(SolveNested(&system));
  PetscCall(SolveBound(&system, PETSC_FALSE));
  PetscCall(UseSolver(&system, PETSC_TRUE, method, ""));
  PetscCall(SolveBound(&system, PETSC_TRUE));
  PetscCall(SolveBound(&system, PETSC_FALSE));
  PetscCall(SolveBound(&system, PETSC_TRUE));
  PetscCall(SystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const MethodTrial matrix_free_trials[] = {{"matrix-free", MatrixFree},
                                          {"matrix-free, on the vectors' device", ShellFollowsVectors},
                                          {"matrix-free, with other vectors at each solve", VectorsChange},
                                          {0}};
