/* The solver type essla on matrices whose entries differ by more than fp32 can span. */
#include "lu.h"

static PetscErrorCode Scales(PETSC_UNUSED const void *unused)
{
  static const PetscReal scales[] = {1e-40, 1, 1e40};
  System                 system;

  PetscFunctionBeginUser;
  for (int k = 0; k < LENGTH(scales); k++) {
    PetscCall(FactorCube(mode.type, windy, &system));
    PetscCall(MatScale(system.A, scales[k]));
    PetscCall(MatLUFactorNumeric(system.F, system.A, &system.info));
    for (int j = 0; j < LENGTH(scales); j++) {
      PetscCall(FillVector(system.b, scales[j]));
      PetscCall(CheckSolves(&system, ESSLA_SCALAR_FLOAT32));
    }
    PetscCall(Destroy(&system));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A penalty of 1e60 dwarfs the other rows in any norm, so the solution itself is compared. Transposed, the scaled right-hand
   side spans more than fp32 can, which only the solve finds out. */
static PetscErrorCode Penalty(PETSC_UNUSED const void *unused)
{
  System    system;
  Vec       expected;
  PetscReal error;

  PetscFunctionBeginUser;
  PetscCall(FactorCube(mode.type, windy, &system));
  PetscCall(MatSetValue(system.A, 5, 5, 1e60, INSERT_VALUES));
  PetscCall(Assemble(system.A));
  PetscCall(MatLUFactorNumeric(system.F, system.A, &system.info));
  PetscCall(VecDuplicate(system.x, &expected));
  PetscCall(FillVector(expected, 1));
  for (int transposed = 0; transposed < 2; transposed++) {
    PetscCall((transposed ? MatMultTranspose : MatMult)(system.A, expected, system.b));
    PetscCall((transposed ? MatSolveTranspose : MatSolve)(system.F, system.b, system.x));
    PetscCall(VecAXPY(system.x, -1, expected));
    PetscCall(VecNorm(system.x, NORM_2, &error));
    EXPECT(error < 1e-11, "the solution is off by %g", error);
    PetscCall(CheckView(system.F, transposed ? "in fp32 refinement stalls" : "factors in fp32"));
  }
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(Destroy(&system));
}

/* Here the penalised unknown is about 1e-60, and only the residual tells that from zero. */
static PetscErrorCode LoadOnPenalty(PETSC_UNUSED const void *unused)
{
  System    system;
  Vec       residual;
  PetscReal norm;

  PetscFunctionBeginUser;
  PetscCall(FactorCube(mode.type, windy, &system));
  PetscCall(MatZeroRowsColumns(system.A, 1, (PetscInt[]){5}, 1e60, NULL, NULL));
  PetscCall(MatLUFactorNumeric(system.F, system.A, &system.info));
  PetscCall(MatSolve(system.F, system.b, system.x));
  PetscCall(VecDuplicate(system.b, &residual));
  PetscCall(MatResidual(system.A, system.b, system.x, residual));
  PetscCall(VecNorm(residual, NORM_INFINITY, &norm));
  EXPECT(norm < 1e-12, "the residual is %g", norm);
  PetscCall(VecDestroy(&residual));
  PetscFunctionReturn(Destroy(&system));
}

/* Some unknowns are in other units, which leaves a regular matrix regular and a singular one singular. */
static PetscErrorCode OtherUnits(const void *cube)
{
  System    system;
  Vec       units, expected;
  PetscReal error;
  PetscInt  n;

  PetscFunctionBeginUser;
  PetscCall(FactorCube(mode.type, *(const Cube *)cube, &system));
  PetscCall(MatCreateVecs(system.A, &units, &expected));
  PetscCall(FillVector(expected, 1));
  PetscCall(MatMult(system.A, expected, system.b));
  PetscCall(VecGetSize(units, &n));
  for (PetscInt i = 0; i < n; i++) PetscCall(VecSetValue(units, i, i % 11 == 3 ? 0x1p60 : 1, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(units));
  PetscCall(VecAssemblyEnd(units));
  PetscCall(MatDiagonalScale(system.A, NULL, units));
  PetscCall(MatLUFactorNumeric(system.F, system.A, &system.info));
  PetscCall(MatSolve(system.F, system.b, system.x));
  PetscCall(VecPointwiseMult(system.x, system.x, units));
  PetscCall(VecAXPY(system.x, -1, expected));
  PetscCall(VecNorm(system.x, NORM_2, &error));
  if (((const Cube *)cube)->reaction == 0) PetscCall(CheckFailed(&system, "a pivot is zero"));
  else EXPECT(error < 1e-11, "the solution is off by %g", error);
  PetscCall(VecDestroy(&units));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(Destroy(&system));
}

void TestLUScales(void)
{
  RUN(Scales);
  RUN(Penalty);
  RUN(LoadOnPenalty);
  Run("other units", OtherUnits, &windy);
  Run("other units in a singular matrix", OtherUnits, &(Cube){3, 0, 0});
}
