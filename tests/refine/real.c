/* Outcomes on a real matrix beside PETSc's, both with Jacobi and a tolerance at fp64's limit. */
#include "trials.h"
#include "tool/load.h"

static PetscErrorCode CompareMethod(System *system, const char *name, const char *method, PetscBool *keeps_up)
{
  const char *options = strcmp(method, KSPCG) == 0 ? "-ksp_rtol 1e-15 -ksp_max_it 10000" : "-ksp_rtol 1e-15";
  Result      theirs, ours;

  PetscFunctionBeginUser;
  PetscCall(SolveWith(system, PETSC_FALSE, method, options, &theirs));
  PetscCall(SolveWith(system, PETSC_TRUE, method, options, &ours));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-34s %-6s %7.1e %5" PetscInt_FMT " %-23s %7.1e %5" PetscInt_FMT " %-23s %s\n", name, method,
                        theirs.residual, theirs.iterations, KSPConvergedReasons[theirs.reason], ours.residual, ours.iterations,
                        KSPConvergedReasons[ours.reason], ours.narrow ? "fp32" : "fp64"));
  const PetscBool reached = (PetscBool)(ours.reason > 0 || !isfinite(theirs.residual) || ours.residual <= 10 * theirs.residual);
  /* The two products of this check and of the solver round differently, by about the tolerance itself. */
  if (!reached || (ours.reason > 0 && !(ours.residual <= 2e-15))) *keeps_up = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompareOnFile(const char *folder, const char *name)
{
  char      path[PETSC_MAX_PATH_LEN];
  PetscBool symmetric, keeps_up = PETSC_TRUE;
  System    system;
  Mat       A;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(path, sizeof path, "%s/%s", folder, name));
  PetscCall(ToolLoadMatrix(PETSC_COMM_WORLD, path, aij_type, &A));
  PetscCall(MatIsSymmetric(A, 0, &symmetric));
  PetscCall(SystemOfMatrix(A, &system));
  if (symmetric) PetscCall(CompareMethod(&system, name, KSPCG, &keeps_up));
  PetscCall(CompareMethod(&system, name, KSPGMRES, &keeps_up));
  PetscCall(CompareMethod(&system, name, KSPBCGS, &keeps_up));
  PetscCall(SystemDestroy(&system));
  DEMAND(keeps_up, "see the table");
  PetscFunctionReturn(PETSC_SUCCESS);
}
