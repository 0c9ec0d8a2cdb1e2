static const char help[] = "Solves -div(k grad u) = 1 in the unit cube, with u = 0 outside it, once with aij and once with essla.\n\
Trilinear finite elements; k varies smoothly by a factor of 10. The solver is CG with Jacobi, unless options choose another.\n\
  -n N  grid points along each edge\n\n";

#include <petscdmda.h>
#include <petscessla.h>
#include <petscksp.h>

typedef struct {
  PetscLogDouble seconds;
  PetscInt       iterations;
  PetscReal      residual;
} Outcome;

/* k at the middle of the cell whose lowest corner is the point (i, j, l). */
static PetscReal Conductivity(PetscReal h, PetscInt i, PetscInt j, PetscInt l)
{
  const PetscReal x = h * (i + 1.5), y = h * (j + 1.5), z = h * (l + 1.5);

  return 5.5 + 4.5 * PetscSinReal(7 * x + y) * PetscCosReal(5 * y - z) * PetscSinReal(3 * z + 1);
}

/* A cube's stiffness between two of its corners, given as bit masks of x, y and z. */
static PetscReal Stiffness(PetscReal h, int a, int b)
{
  static const PetscReal by_distance[] = {1.0 / 3, 0, -1.0 / 12, -1.0 / 12};

  return h * by_distance[__builtin_popcount(a ^ b)];
}

/* One row gathers from the eight cells around its point. Neighbours on the boundary hold zero, and drop out. */
static PetscErrorCode AssembleRow(Mat A, PetscInt n, MatStencil row)
{
  const PetscReal h                = 1.0 / (n + 1);
  PetscScalar     stencil[3][3][3] = {{{0}}}, values[27];
  MatStencil      columns[27];
  PetscInt        count = 0;

  PetscFunctionBeginUser;
  for (int cell = 0; cell < 8; cell++) {
    const int       di = cell & 1, dj = cell >> 1 & 1, dl = cell >> 2;
    const PetscReal k = Conductivity(h, row.i + di - 1, row.j + dj - 1, row.k + dl - 1);

    for (int corner = 0; corner < 8; corner++)
      stencil[dl + (corner >> 2)][dj + (corner >> 1 & 1)][di + (corner & 1)] += k * Stiffness(h, 7 - cell, corner);
  }
  for (int s = 0; s < 27; s++) {
    const MatStencil at = {.i = row.i + s % 3 - 1, .j = row.j + s / 3 % 3 - 1, .k = row.k + s / 9 - 1};

    if (PetscMin(at.i, PetscMin(at.j, at.k)) < 0 || PetscMax(at.i, PetscMax(at.j, at.k)) >= n) continue;
    columns[count]  = at;
    values[count++] = stencil[s / 9][s / 3 % 3][s % 3];
  }
  PetscCall(MatSetValuesStencil(A, 1, &row, count, columns, values, INSERT_VALUES));
  PetscFunctionReturn(0);
}

static PetscErrorCode Assemble(DM grid, MatType type, Mat *A)
{
  DMDALocalInfo own;

  PetscFunctionBeginUser;
  PetscCall(DMSetMatType(grid, type));
  PetscCall(DMCreateMatrix(grid, A));
  PetscCall(DMDAGetLocalInfo(grid, &own));
  for (PetscInt l = own.zs; l < own.zs + own.zm; l++)
    for (PetscInt j = own.ys; j < own.ys + own.ym; j++)
      for (PetscInt i = own.xs; i < own.xs + own.xm; i++) PetscCall(AssembleRow(*A, own.mx, (MatStencil){.i = i, .j = j, .k = l}));
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

static PetscErrorCode RelativeResidual(Mat A, Vec b, Vec u, PetscReal *relative)
{
  PetscReal b_norm;
  Vec       residual;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &residual));
  PetscCall(MatResidual(A, b, u, residual));
  PetscCall(VecNorm(residual, NORM_2, relative));
  PetscCall(VecNorm(b, NORM_2, &b_norm));
  PetscCall(VecDestroy(&residual));
  *relative /= b_norm;
  PetscFunctionReturn(0);
}

/* The time covers the solver's set-up and, since A has not been used yet, ESSLA's analysis and packing. AIJ judges the answer. */
static PetscErrorCode Solve(Mat A, Mat aij, Vec b, Outcome *outcome)
{
  PetscLogDouble start, end;
  KSP            ksp;
  PC             pc;
  Vec            u;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &u));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(KSPSetTolerances(ksp, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));

  PetscCall(PetscBarrier((PetscObject)A));
  PetscCall(PetscTime(&start));
  PetscCall(KSPSolve(ksp, b, u));
  PetscCall(PetscTime(&end));

  outcome->seconds = end - start;
  PetscCall(KSPGetIterationNumber(ksp, &outcome->iterations));
  PetscCall(RelativeResidual(aij, b, u, &outcome->residual));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&u));
  PetscFunctionReturn(0);
}

static PetscErrorCode PrintOutcome(const char *type, Outcome outcome)
{
  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-8s %10.3f %12" PetscInt_FMT " %15.3e\n", type, outcome.seconds, outcome.iterations,
                        (double)outcome.residual));
  PetscFunctionReturn(0);
}

static PetscErrorCode Compare(DM grid, PetscInt n)
{
  Outcome with_aij, with_essla;
  Mat     aij, essla;
  Vec     b;

  PetscFunctionBeginUser;
  PetscCall(
      PetscPrintf(PETSC_COMM_WORLD, "3-D diffusion with a varying coefficient, trilinear elements, %" PetscInt_FMT "^3 unknowns\n\n", n));
  PetscCall(Assemble(grid, MATAIJ, &aij));
  PetscCall(Assemble(grid, MATESSLA, &essla));
  PetscCall(DMCreateGlobalVector(grid, &b));
  PetscCall(VecSet(b, PetscPowRealInt(1.0 / (n + 1), 3)));

  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-8s %10s %12s %15s\n", "type", "solve (s)", "iterations", "true residual"));
  PetscCall(Solve(aij, aij, b, &with_aij));
  PetscCall(PrintOutcome(MATAIJ, with_aij));
  PetscCall(Solve(essla, aij, b, &with_essla));
  PetscCall(PrintOutcome(MATESSLA, with_essla));
  /* The floor leaves room for options that round the matrix. */
  PetscCheck(with_essla.residual <= PetscMax(10 * with_aij.residual, 1e-3), PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED,
             "essla's solution is not aij's");
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\nessla ran at %.2f times aij's speed, its packing included.\n",
                        with_aij.seconds / with_essla.seconds));

  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&essla));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  PetscInt n = 80;
  DM       grid;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscESSLAInitializePackage());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCheck(n > 0, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "-n must be positive");
  PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_BOX, n, n, n, PETSC_DECIDE,
                         PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, NULL, &grid));
  PetscCall(DMSetUp(grid));
  PetscCall(Compare(grid, n));
  PetscCall(DMDestroy(&grid));
  PetscCall(PetscFinalize());
  return 0;
}
