static const char help[] = "Shrinks a round drop by the Allen-Cahn equation, u_t = div grad u + (u - u^3) / eps^2, in a periodic square.\n\
Each Newton step assembles a new Jacobian. In theory the drop loses area at the rate 2 pi, which is checked.\n\
  -n N               grid points along an edge\n\
  -device cpu|cuda\n\
  -o FILE.vts        the last state, for ParaView\n\n";

#include "pde.h"
#include <petscdmda.h>
#include <petscts.h>

static const PetscReal RADIUS = 0.35, EPS = 0.02, END = 0.01;

static PetscErrorCode Rate(DMDALocalInfo *own, PETSC_UNUSED PetscReal time, void *state, void *rate, PETSC_UNUSED void *context)
{
  PetscScalar **u = state, **f = rate;

  PetscFunctionBeginUser;
  for (PetscInt j = own->ys; j < own->ys + own->ym; j++)
    for (PetscInt i = own->xs; i < own->xs + own->xm; i++) {
      const PetscScalar here = u[j][i], around = u[j][i - 1] + u[j][i + 1] + u[j - 1][i] + u[j + 1][i];

      f[j][i] = (around - 4 * here) * own->mx * own->mx + (here - here * here * here) / (EPS * EPS);
    }
  PetscFunctionReturn(0);
}

static PetscErrorCode Jacobian(DMDALocalInfo *own, PETSC_UNUSED PetscReal time, void *state, PETSC_UNUSED Mat A, Mat J,
                               PETSC_UNUSED void *context)
{
  const PetscScalar link = (PetscScalar)own->mx * own->mx;
  PetscScalar     **u    = state;

  PetscFunctionBeginUser;
  for (PetscInt j = own->ys; j < own->ys + own->ym; j++)
    for (PetscInt i = own->xs; i < own->xs + own->xm; i++) {
      const MatStencil columns[] = {
          {.i = i, .j = j}, {.i = i - 1, .j = j}, {.i = i + 1, .j = j}, {.i = i, .j = j - 1}, {.i = i, .j = j + 1}};
      const PetscScalar values[] = {(1 - 3 * u[j][i] * u[j][i]) / (EPS * EPS) - 4 * link, link, link, link, link};

      PetscCall(MatSetValuesStencil(J, 1, columns, 5, columns, values, INSERT_VALUES));
    }
  PetscCall(MatAssemblyBegin(J, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(J, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

/* u is 1 inside the drop, and -1 outside. */
static PetscErrorCode PlaceDrop(DM grid, Vec state)
{
  DMDALocalInfo own;
  PetscScalar **u;

  PetscFunctionBeginUser;
  PetscCall(DMDAGetLocalInfo(grid, &own));
  PetscCall(DMDAVecGetArray(grid, state, &u));
  for (PetscInt j = own.ys; j < own.ys + own.ym; j++)
    for (PetscInt i = own.xs; i < own.xs + own.xm; i++)
      u[j][i] = tanh((RADIUS - hypot((PetscReal)i / own.mx - 0.5, (PetscReal)j / own.mx - 0.5)) / (PETSC_SQRT2 * EPS));
  PetscCall(DMDAVecRestoreArray(grid, state, &u));
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateStepper(DM grid, TS *ts)
{
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(DMDATSSetRHSFunctionLocal(grid, INSERT_VALUES, Rate, NULL));
  PetscCall(DMDATSSetRHSJacobianLocal(grid, Jacobian, NULL));
  PetscCall(TSCreate(PETSC_COMM_WORLD, ts));
  PetscCall(TSSetDM(*ts, grid));
  PetscCall(TSSetType(*ts, TSCN));
  PetscCall(TSSetTimeStep(*ts, EPS * EPS));
  PetscCall(TSSetMaxTime(*ts, END));
  PetscCall(TSSetExactFinalTime(*ts, TS_EXACTFINALTIME_MATCHSTEP));
  SNES newton;
  PetscCall(TSGetSNES(*ts, &newton));
  PetscCall(SNESGetKSP(newton, &ksp));
  PetscCall(UseCG(ksp, PCJACOBI, 1e-6));
  PetscCall(TSSetFromOptions(*ts));
  PetscFunctionReturn(0);
}

/* Only the matrix's type differs between the two runs. */
static PetscErrorCode Shrink(const Types *types, void *size, PetscLogDouble *seconds)
{
  const PetscInt n = *(PetscInt *)size;
  PetscScalar    before, after;
  PetscReal      time;
  PetscInt       jacobians;
  DM             grid;
  TS             ts;
  Vec            u;

  PetscFunctionBeginUser;
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_PERIODIC, DM_BOUNDARY_PERIODIC, DMDA_STENCIL_STAR, n, n, PETSC_DECIDE, PETSC_DECIDE,
                         1, 1, NULL, NULL, &grid));
  PetscCall(DMSetMatType(grid, types->sparse));
  PetscCall(DMSetVecType(grid, types->vectors));
  PetscCall(DMSetUp(grid));
  PetscCall(DMDASetUniformCoordinates(grid, 0, 1, 0, 1, 0, 0));
  PetscCall(DMCreateGlobalVector(grid, &u));
  PetscCall(PlaceDrop(grid, u));
  PetscCall(VecSum(u, &before));
  PetscCall(CreateStepper(grid, &ts));
  const PetscLogDouble start = Now(types);
  PetscCall(TSSolve(ts, u));
  *seconds = Now(types) - start;

  PetscCall(VecSum(u, &after));
  PetscCall(TSGetTime(ts, &time));
  PetscCall(TSGetSNESIterations(ts, &jacobians));
  const PetscReal rate = (before - after) / 2 / n / n / time;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-12s %d Jacobians; the area falls at the rate %.6f\n", types->sparse, (int)jacobians, rate));
  CHECK_ANSWER(PetscAbsReal(rate / (2 * PETSC_PI) - 1) < 0.05, "The rate should be 2 pi. Is the grid fine enough?");
  if (types->which == WITH_ESSLA) PetscCall(WriteVTK(u, "phase", "allen_cahn.vts"));
  PetscCall(TSDestroy(&ts));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&grid));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  PetscInt n = 320;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCheck(n > 1, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "-n must be at least 2");
  PetscCall(Compare("All steps", Shrink, &n));
  PetscCall(PetscFinalize());
  return 0;
}
