static const char help[] = "Solves -div(k grad u) = f in the unit cube, for a known u, and checks that the error falls with h^2.\n\
  -n N               cells along an edge of the finest of three grids, a multiple of 4\n\
  -device cpu|cuda\n\
  -o FILE.vts        the solution, for ParaView\n\n";

#include "pde.h"
#include <petscdmda.h>

static PetscReal Conductivity(const PetscReal x[3])
{
  return PetscExpReal(x[0] + 2 * x[1] * x[2]);
}

static PetscReal Solution(const PetscReal x[3])
{
  return PetscSinReal(PETSC_PI * x[0]) * PetscSinReal(PETSC_PI * x[1]) * PetscSinReal(PETSC_PI * x[2]);
}

static PetscReal Source(const PetscReal x[3])
{
  const PetscReal slope_of_log_k[3] = {1, 2 * x[2], 2 * x[1]};
  PetscReal       sum               = 3 * PETSC_PI * PETSC_PI;

  for (int d = 0; d < 3; d++) sum -= slope_of_log_k[d] * PETSC_PI / PetscTanReal(PETSC_PI * x[d]);
  return Conductivity(x) * Solution(x) * sum;
}

/* The fluxes through the six faces around a point. Neighbours on the boundary hold zero, and drop out. */
static PetscErrorCode AssembleRow(Mat A, PetscInt n, MatStencil row, const PetscReal x[3])
{
  MatStencil  columns[7] = {row};
  PetscScalar values[7]  = {0};
  PetscInt    count      = 1;

  PetscFunctionBeginUser;
  for (int face = 0; face < 6; face++) {
    PetscInt  to[3]     = {row.i, row.j, row.k};
    PetscReal middle[3] = {x[0], x[1], x[2]};
    const int d = face / 2, step = face % 2 ? 1 : -1;

    to[d] += step;
    middle[d] += 0.5 * step / n;
    const PetscReal flux = Conductivity(middle) * n * n;
    values[0] += flux;
    if (to[d] < 0 || to[d] == n - 1) continue;
    columns[count]  = (MatStencil){.i = to[0], .j = to[1], .k = to[2]};
    values[count++] = -flux;
  }
  PetscCall(MatSetValuesStencil(A, 1, &row, count, columns, values, INSERT_VALUES));
  PetscFunctionReturn(0);
}

static PetscErrorCode Assemble(DM grid, PetscInt n, Mat A, Vec b, Vec exact)
{
  DMDALocalInfo  own;
  PetscScalar ***f, ***u;

  PetscFunctionBeginUser;
  PetscCall(DMDAGetLocalInfo(grid, &own));
  PetscCall(DMDAVecGetArray(grid, b, &f));
  PetscCall(DMDAVecGetArray(grid, exact, &u));
  for (PetscInt k = own.zs; k < own.zs + own.zm; k++)
    for (PetscInt j = own.ys; j < own.ys + own.ym; j++)
      for (PetscInt i = own.xs; i < own.xs + own.xm; i++) {
        const PetscReal x[3] = {(i + 1.0) / n, (j + 1.0) / n, (k + 1.0) / n};

        f[k][j][i] = Source(x);
        u[k][j][i] = Solution(x);
        PetscCall(AssembleRow(A, n, (MatStencil){.i = i, .j = j, .k = k}, x));
      }
  PetscCall(DMDAVecRestoreArray(grid, b, &f));
  PetscCall(DMDAVecRestoreArray(grid, exact, &u));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

/* aij gets PETSc's CG, and ESSLA its own, both with Jacobi. */
static PetscErrorCode Solve(const Types *types, PetscInt n, PetscBool writes, PetscReal *error, PetscLogDouble *seconds)
{
  DM  grid;
  Mat A;
  Vec b, u, exact;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, n - 1, n - 1, n - 1,
                         PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, NULL, &grid));
  PetscCall(DMSetMatType(grid, types->sparse));
  PetscCall(DMSetVecType(grid, types->vectors));
  PetscCall(DMSetUp(grid));
  PetscCall(DMDASetUniformCoordinates(grid, 1.0 / n, 1 - 1.0 / n, 1.0 / n, 1 - 1.0 / n, 1.0 / n, 1 - 1.0 / n));
  PetscCall(DMCreateMatrix(grid, &A));
  PetscCall(DMCreateGlobalVector(grid, &u));
  PetscCall(VecDuplicate(u, &b));
  PetscCall(VecDuplicate(u, &exact));
  PetscCall(Assemble(grid, n, A, b, exact));
  PetscCall(MatSetOption(A, MAT_SPD, PETSC_TRUE));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(UseCG(ksp, PCJACOBI, 1e-10));
  if (types->which == WITH_ESSLA) PetscCall(KSPSetType(ksp, KSPESSLA));
  PetscCall(KSPSetFromOptions(ksp));
  const PetscLogDouble start = Now(types);
  PetscCall(KSPSolve(ksp, b, u));
  *seconds = Now(types) - start;

  if (writes) PetscCall(WriteVTK(u, "u", "poisson.vts"));
  PetscCall(VecAXPY(exact, -1, u));
  PetscCall(VecNorm(exact, NORM_INFINITY, error));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&exact));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&grid));
  PetscFunctionReturn(0);
}

static PetscErrorCode Refine(const Types *types, void *finest, PetscLogDouble *seconds)
{
  const PetscInt n = *(PetscInt *)finest;
  PetscReal      errors[3];

  PetscFunctionBeginUser;
  for (int k = 0; k < 3; k++) PetscCall(Solve(types, n >> (2 - k), (PetscBool)(k == 2 && types->which == WITH_ESSLA), &errors[k], seconds));
  const PetscReal order = PetscLog2Real(errors[0] / errors[2]) / 2;
  PetscCall(
      PetscPrintf(PETSC_COMM_WORLD, "%-12s errors %.3e, %.3e, %.3e: order %.2f\n", types->sparse, errors[0], errors[1], errors[2], order));
  CHECK_ANSWER(PetscAbsReal(order - 2) < 0.1, "The order should be 2");
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  PetscInt n = 80;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCheck(n >= 24 && n % 4 == 0, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "-n must be a multiple of 4, and at least 24");
  PetscCall(Compare("The finest solve", Refine, &n));
  PetscCall(PetscFinalize());
  return 0;
}
