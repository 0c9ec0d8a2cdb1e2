/* Linear systems, their factors, and checks on both. */
#include "lu.h"

PetscErrorCode CreateCube(MPI_Comm comm, MatType type, Cube cube, Mat *A)
{
  const PetscInt n = cube.edge * cube.edge * cube.edge;
  PetscInt       first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreate(comm, A));
  PetscCall(MatSetSizes(*A, PETSC_DECIDE, PETSC_DECIDE, n, n));
  PetscCall(MatSetType(*A, type));
  PetscCall(MatSeqAIJSetPreallocation(*A, 7, NULL));
  PetscCall(MatMPIAIJSetPreallocation(*A, 7, NULL, 6, NULL));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt row = first; row < end; row++) {
    PetscScalar diagonal = cube.reaction;

    for (PetscInt stride = 1; stride < n; stride *= cube.edge) {
      for (PetscInt side = -1; side <= 1; side += 2) {
        const PetscInt  column = row + side * stride, place = row / stride % cube.edge + side;
        const PetscReal weight = 1 + Random(PetscMin(row, column), PetscMax(row, column)) / 4 + side * cube.wind;

        if (place < 0 || place == cube.edge) continue;
        PetscCall(MatSetValue(*A, row, column, -weight, INSERT_VALUES));
        diagonal += weight;
      }
    }
    PetscCall(MatSetValue(*A, row, row, diagonal, INSERT_VALUES));
  }
  PetscCall(Assemble(*A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FillVector(Vec x, PetscReal scale)
{
  PetscScalar *values;
  PetscInt     first, end;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(x, &first, &end));
  PetscCall(VecGetArrayWrite(x, &values));
  for (PetscInt i = first; i < end; i++) values[i - first] = scale * (0.3 + Random(i, 1));
  PetscCall(VecRestoreArrayWrite(x, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BackwardError(Mat A, EsslaOperation operation, Vec b, Vec x, PetscReal *error)
{
  PetscReal of_r, of_A, of_x, of_b, sum;
  Vec       r;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &r));
  PetscCall((operation == ESSLA_NORMAL ? MatMult : MatMultTranspose)(A, x, r));
  PetscCall(VecAXPY(r, -1, b));
  PetscCall(VecNorm(r, NORM_INFINITY, &of_r));
  PetscCall(VecNorm(r, NORM_1, &sum));
  PetscCall(MatNorm(A, operation == ESSLA_NORMAL ? NORM_INFINITY : NORM_1, &of_A));
  PetscCall(VecNorm(x, NORM_INFINITY, &of_x));
  PetscCall(VecNorm(b, NORM_INFINITY, &of_b));
  PetscCall(VecDestroy(&r));
  *error = isfinite(sum) ? of_r / (of_A * of_x + of_b) : INFINITY;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Factor(System *system, MatSolverType solver, MatOrderingType ordering)
{
  IS rows = NULL, columns = NULL;

  PetscFunctionBeginUser;
  system->info.fill      = 5;
  system->info.zeropivot = 100 * PETSC_MACHINE_EPSILON;
  PetscCall(MatCreateVecs(system->A, &system->x, &system->b));
  PetscCall(FillVector(system->b, 1));
  PetscCall(MatGetFactor(system->A, solver, MAT_FACTOR_LU, &system->F));
  if (ordering) PetscCall(MatGetOrdering(system->A, ordering, &rows, &columns));
  const PetscErrorCode error = MatLUFactorSymbolic(system->F, system->A, rows, columns, &system->info);
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&columns));
  PetscCall(error);
  PetscCall(MatLUFactorNumeric(system->F, system->A, &system->info));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FactorCube(MatType type, Cube cube, System *system)
{
  PetscFunctionBeginUser;
  *system = (System){0};
  PetscCall(CreateCube(PETSC_COMM_SELF, type, cube, &system->A));
  PetscCall(Factor(system, MATSOLVERESSLA, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Destroy(System *system)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&system->A));
  PetscCall(MatDestroy(&system->F));
  PetscCall(VecDestroy(&system->b));
  PetscCall(VecDestroy(&system->x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Solve(const System *system, EsslaOperation operation, PetscReal *error)
{
  PetscFunctionBeginUser;
  PetscCall(VecSet(system->x, NAN));
  PetscCall((operation == ESSLA_NORMAL ? MatSolve : MatSolveTranspose)(system->F, system->b, system->x));
  PetscCall(BackwardError(system->A, operation, system->b, system->x, error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckSolves(const System *system, EsslaScalarType expected)
{
  PetscReal       normal, transposed;
  EsslaScalarType precision;

  PetscFunctionBeginUser;
  PetscCall(Solve(system, ESSLA_NORMAL, &normal));
  PetscCall(Solve(system, ESSLA_TRANSPOSE, &transposed));
  PetscCall(MatESSLAGetFactorPrecision(system->F, &precision));
  EXPECT(normal < FP64_ERROR && transposed < FP64_ERROR && precision == expected, "errors %g and %g, in precision %d", normal, transposed,
         precision);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckView(Mat F, const char *expected)
{
  char        text[1024] = "";
  FILE       *file       = fmemopen(text, sizeof text - 1, "w");
  PetscViewer viewer;

  PetscFunctionBeginUser;
  PetscCall(PetscViewerASCIIOpenWithFILE(PETSC_COMM_SELF, file, &viewer));
  PetscCall(PetscViewerPushFormat(viewer, PETSC_VIEWER_ASCII_INFO));
  PetscCall(MatView(F, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  EXPECT(!fclose(file) && strstr(text, expected), "the view lacks \"%s\":\n%s", expected, text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckFailed(const System *system, const char *cause)
{
  MatFactorError failure;

  PetscFunctionBeginUser;
  PetscCall(MatFactorGetError(system->F, &failure));
  EXPECT(failure == MAT_FACTOR_NUMERIC_ZEROPIVOT, "the failure is %d", failure);
  PetscCall(CheckView(system->F, cause));
  PetscFunctionReturn(PETSC_SUCCESS);
}
