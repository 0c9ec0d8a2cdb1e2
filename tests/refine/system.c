/* Systems, their solvers, and what is demanded of a solve. */
#include "trials.h"

/* On several ranks, the first has no rows. */
const Problem diffusion = {.side = 7, .idle_rank = PETSC_TRUE}, truss = {.side = 6, .truss = PETSC_TRUE},
              convection = {.side = 7, .depth = 5, .wind = 2};

PetscErrorCode SystemOfMatrix(Mat A, System *system)
{
  PetscFunctionBeginUser;
  *system = (System){.A = A};
  PetscCall(MatCreateVecs(A, &system->x, &system->b));
  PetscCall(FillVector(1, system->x));
  PetscCall(MatMult(A, system->x, system->b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SystemCreate(const Problem *problem, System *system)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(PETSC_COMM_WORLD, problem, aij_type, &A));
  PetscCall(SystemOfMatrix(A, system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SystemDestroy(System *system)
{
  PetscFunctionBeginUser;
  PetscCall(KSPDestroy(&system->ksp));
  PetscCall(VecDestroy(&system->b));
  PetscCall(VecDestroy(&system->x));
  PetscCall(MatDestroy(&system->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode UseSolver(System *system, PetscBool ours, const char *method, const char *options)
{
  char all[256];
  PC   pc;

  PetscFunctionBeginUser;
  (void)snprintf(all, sizeof all, "-ksp_type %s%s -pc_type jacobi -ksp_max_it 2000 %s", ours ? "essla -ksp_essla_method " : "", method,
                 options);
  PetscCall(KSPDestroy(&system->ksp));
  PetscCall(PetscOptionsClear(NULL));
  PetscCall(CreateSolver(system->A, all, &system->ksp, &pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Examine(const System *system, PetscBool transposed, Result *result)
{
  EsslaScalarType precision = ESSLA_SCALAR_FLOAT64;
  PetscBool       ours;
  double          size;
  Vec             r;

  PetscFunctionBeginUser;
  PetscCall(KSPGetConvergedReason(system->ksp, &result->reason));
  PetscCall(KSPGetIterationNumber(system->ksp, &result->iterations));
  PetscCall(PetscObjectTypeCompare((PetscObject)system->ksp, KSPESSLA, &ours));
  if (ours) PetscCall(KSPESSLAGetPrecision(system->ksp, &precision));
  result->narrow = (PetscBool)(precision == ESSLA_SCALAR_FLOAT32);
  PetscCall(VecDuplicate(system->x, &r));
  PetscCall((transposed ? MatMultTranspose : MatMult)(system->A, system->x, r));
  PetscCall(VecAXPY(r, -1, system->b));
  PetscCall(VecNorm(r, NORM_2, &result->residual));
  PetscCall(VecNorm(system->b, NORM_2, &size));
  if (size > 0) result->residual /= size;
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolveSystem(const System *system, Result *result)
{
  PetscFunctionBeginUser;
  PetscCall(KSPSolve(system->ksp, system->b, system->x));
  PetscCall(Examine(system, PETSC_FALSE, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolveWith(System *system, PetscBool ours, const char *method, const char *options, Result *result)
{
  PetscFunctionBeginUser;
  PetscCall(UseSolver(system, ours, method, options));
  PetscCall(SolveSystem(system, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DemandReason(const Result *result, KSPConvergedReason reason)
{
  PetscFunctionBeginUser;
  DEMAND(result->reason == reason, "it ends with %s, not %s, at %g after %" PetscInt_FMT " iterations", KSPConvergedReasons[result->reason],
         KSPConvergedReasons[reason], result->residual, result->iterations);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The allowance is for another order of summation. */
PetscErrorCode DemandConverged(const Result *result)
{
  PetscFunctionBeginUser;
  DEMAND(result->reason > 0 && result->residual <= 1.001e-10, "it ends with %s at %g after %" PetscInt_FMT " iterations",
         KSPConvergedReasons[result->reason], result->residual, result->iterations);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DemandNarrowSolve(const System *system)
{
  Result result;

  PetscFunctionBeginUser;
  PetscCall(SolveSystem(system, &result));
  PetscCall(DemandConverged(&result));
  DEMAND(result.narrow, "it needed fp64");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DemandViewSays(KSP ksp, const char *words)
{
  char        view[1 << 16] = "";
  PetscViewer viewer;
  FILE       *memory = fmemopen(view, sizeof view - 1, "w");

  PetscFunctionBeginUser;
  PetscCall(PetscViewerASCIIOpenWithFILE(PETSC_COMM_WORLD, memory, &viewer));
  PetscCall(KSPView(ksp, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  (void)fclose(memory);
  int found = strstr(view, words) != NULL;
  PetscCallMPI(MPI_Bcast(&found, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  DEMAND(found, "\"%s\" is not in\n%s", words, view);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DemandSolvedBeside(KSP ksp, MatType type)
{
  return DemandViewSays(ksp, strcmp(type, MATAIJCUSPARSE) == 0 ? "on the GPU, with" : "on the CPU, with");
}
