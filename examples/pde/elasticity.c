static const char help[] =
    "Bends a steel beam under its own weight, by linear elements on a Gmsh mesh, and checks its tip against beam theory.\n\
aij is preconditioned by GAMG, and ESSLA by its own multigrid.\n\
  -mesh FILE.msh     tetrahedra that fill a box, which is clamped at x = 0\n\
  -refine N          splits each into 8, so many times\n\
  -device cpu|cuda\n\
  -o FILE.vtu        the displacement, for ParaView\n\n";

#include "pde.h"
#include <petscdmplex.h>

static const PetscReal YOUNG = 2e11, POISSON = 0.3, WEIGHT = 7.7e4; /* in N and m */

static PetscErrorCode CheckTetrahedra(DM mesh, const char *file)
{
  PetscInt       first, end;
  int            others = 0;
  DMPolytopeType shape;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetHeightStratum(mesh, 0, &first, &end));
  for (PetscInt cell = first; cell < end; cell++) {
    PetscCall(DMPlexGetCellType(mesh, cell, &shape));
    others |= shape != DM_POLYTOPE_TETRAHEDRON;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &others, 1, MPI_INT, MPI_LOR, PETSC_COMM_WORLD));
  PetscCheck(!others, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "%s has cells that are not tetrahedra", file);
  PetscFunctionReturn(0);
}

static PetscErrorCode LoadMesh(DM *mesh)
{
  char             file[PETSC_MAX_PATH_LEN] = "examples/pde/beam.msh";
  PetscInt         refinements              = 2;
  DM               next;
  PetscFE          element;
  PetscPartitioner partitioner;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mesh", file, sizeof file, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-refine", &refinements, NULL));
  PetscCheck(refinements >= 0, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "-refine cannot be negative");
  PetscCall(DMPlexCreateGmshFromFile(PETSC_COMM_WORLD, file, PETSC_TRUE, mesh));
  PetscCall(CheckTetrahedra(*mesh, file));
  PetscCall(DMPlexGetPartitioner(*mesh, &partitioner));
  /* Debian's PETSc with 64-bit indices defaults to a Scotch with 32-bit ones, which crashes. */
  if (sizeof(PetscInt) > 4) PetscCall(PetscPartitionerSetType(partitioner, PETSCPARTITIONERSIMPLE));
  PetscCall(PetscPartitionerSetFromOptions(partitioner));
  for (PetscInt step = 0; step <= refinements; step++) {
    PetscCall(step == 0 ? DMPlexDistribute(*mesh, 0, NULL, &next) : DMRefine(*mesh, PETSC_COMM_WORLD, &next));
    if (!next) continue; /* one rank has nothing to distribute */
    PetscCall(DMDestroy(mesh));
    *mesh = next;
  }
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 3, 3, PETSC_TRUE, 1, PETSC_DETERMINE, &element));
  PetscCall(DMSetField(*mesh, 0, NULL, (PetscObject)element));
  PetscCall(DMCreateDS(*mesh));
  PetscCall(PetscFEDestroy(&element));
  PetscFunctionReturn(0);
}

/* The gradients of a tetrahedron's four shape functions. Returns its volume. */
static PetscReal Gradients(const PetscScalar corner[12], PetscReal gradient[4][3])
{
  PetscReal edge[3][3], determinant = 0;

  for (int k = 0; k < 9; k++) edge[k / 3][k % 3] = corner[k + 3] - corner[k % 3];
  for (int a = 0; a < 3; a++)
    for (int d = 0; d < 3; d++) {
      const PetscReal *u = edge[(a + 1) % 3], *v = edge[(a + 2) % 3];
      gradient[a + 1][d] = u[(d + 1) % 3] * v[(d + 2) % 3] - u[(d + 2) % 3] * v[(d + 1) % 3];
    }
  for (int d = 0; d < 3; d++) determinant += edge[0][d] * gradient[1][d];
  for (int d = 0; d < 3; d++) {
    for (int a = 1; a < 4; a++) gradient[a][d] /= determinant;
    gradient[0][d] = -gradient[1][d] - gradient[2][d] - gradient[3][d];
  }
  return PetscAbsReal(determinant) / 6;
}

static PetscErrorCode AddCell(DM mesh, PetscInt cell, Mat A, Vec load)
{
  const PetscReal mu = YOUNG / 2 / (1 + POISSON), lambda = 2 * mu * POISSON / (1 - 2 * POISSON);
  PetscScalar     stiffness[12][12], force[12], *corner = NULL;
  PetscReal       g[4][3];
  DM              geometry;
  Vec             coordinates;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinateDM(mesh, &geometry));
  PetscCall(DMGetCoordinatesLocal(mesh, &coordinates));
  PetscCall(DMPlexVecGetClosure(geometry, NULL, coordinates, cell, NULL, &corner));
  const PetscReal volume = Gradients(corner, g);
  PetscCall(DMPlexVecRestoreClosure(geometry, NULL, coordinates, cell, NULL, &corner));
  for (int row = 0; row < 12; row++) {
    force[row] = row % 3 == 2 ? -WEIGHT * volume / 4 : 0;
    for (int column = 0; column < 12; column++) {
      const PetscReal *a = g[row / 3], *b = g[column / 3], shear = row % 3 == column % 3 ? a[0] * b[0] + a[1] * b[1] + a[2] * b[2] : 0;
      stiffness[row][column] = volume * (lambda * a[row % 3] * b[column % 3] + mu * (a[column % 3] * b[row % 3] + shear));
    }
  }
  PetscCall(DMPlexMatSetClosure(mesh, NULL, NULL, A, cell, stiffness[0], ADD_VALUES));
  PetscCall(DMPlexVecSetClosure(mesh, NULL, load, cell, force, ADD_VALUES));
  PetscFunctionReturn(0);
}

/* The coordinates are laid out like the unknowns. */
static PetscErrorCode Clamp(Vec coordinates, Mat A, Vec b)
{
  const PetscScalar *x;
  PetscInt           first, end, count = 0, *rows;
  Vec                zero;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(coordinates, &first, &end));
  PetscCall(PetscMalloc1(end - first, &rows));
  PetscCall(VecGetArrayRead(coordinates, &x));
  for (PetscInt k = 0; k < end - first; k++)
    if (PetscAbsReal(x[k - k % 3]) < 1e-12) rows[count++] = first + k;
  PetscCall(VecRestoreArrayRead(coordinates, &x));
  PetscCall(VecDuplicate(b, &zero));
  PetscCall(VecZeroEntries(zero));
  PetscCall(MatZeroRowsColumns(A, count, rows, YOUNG, zero, b));
  PetscCall(VecDestroy(&zero));
  PetscCall(PetscFree(rows));
  PetscFunctionReturn(0);
}

static PetscErrorCode Assemble(DM mesh, Mat A, Vec b)
{
  MatNullSpace rigid_motions;
  PetscInt     first, end;
  Vec          load, coordinates;

  PetscFunctionBeginUser;
  PetscCall(DMCreateLocalVector(mesh, &load));
  PetscCall(DMPlexGetHeightStratum(mesh, 0, &first, &end));
  for (PetscInt cell = first; cell < end; cell++) PetscCall(AddCell(mesh, cell, A, load));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(DMLocalToGlobal(mesh, load, ADD_VALUES, b));
  PetscCall(VecDestroy(&load));
  PetscCall(DMGetCoordinates(mesh, &coordinates));
  PetscCall(Clamp(coordinates, A, b));
  PetscCall(MatNullSpaceCreateRigidBody(coordinates, &rigid_motions));
  PetscCall(MatSetNearNullSpace(A, rigid_motions));
  PetscCall(MatNullSpaceDestroy(&rigid_motions));
  PetscFunctionReturn(0);
}

/* Linear elements are too stiff, by less with each refinement. */
static PetscErrorCode CheckTip(DM mesh, const Types *types, Vec u, PetscInt iterations)
{
  PetscReal low[3], high[3], tip;

  PetscFunctionBeginUser;
  PetscCall(DMGetBoundingBox(mesh, low, high));
  PetscCall(VecNorm(u, NORM_INFINITY, &tip));
  const PetscReal theory = 1.5 * WEIGHT * PetscPowRealInt(high[0], 4) / (YOUNG * PetscSqr(high[2] - low[2]));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-12s %d iterations; the tip sinks %.5f mm, and %.5f mm in theory\n", types->sparse,
                        (int)iterations, 1e3 * tip, 1e3 * theory));
  CHECK_ANSWER(PetscAbsReal(tip / theory - 1) < 0.1, "The tip is more than 10%% off. Is the mesh a slender beam, and fine enough?");
  PetscFunctionReturn(0);
}

static PetscErrorCode Bend(const Types *types, void *mesh, PetscLogDouble *seconds)
{
  PetscInt iterations;
  Mat      A;
  Vec      b, u;
  KSP      ksp;

  PetscFunctionBeginUser;
  PetscCall(DMSetMatType(mesh, types->sparse));
  PetscCall(DMSetVecType(mesh, types->vectors));
  PetscCall(DMCreateMatrix(mesh, &A));
  PetscCall(DMCreateGlobalVector(mesh, &u));
  PetscCall(VecDuplicate(u, &b));
  PetscCall(Assemble(mesh, A, b));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(UseCG(ksp, types->which == WITH_ESSLA ? PCESSLA : PCGAMG, 1e-8));
  PetscCall(KSPSetFromOptions(ksp));
  const PetscLogDouble start = Now(types);
  PetscCall(KSPSolve(ksp, b, u));
  *seconds = Now(types) - start;

  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(CheckTip(mesh, types, u, iterations));
  if (types->which == WITH_ESSLA) PetscCall(WriteVTK(u, "displacement", "elasticity.vtu"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  DM mesh;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(LoadMesh(&mesh));
  PetscCall(Compare("Set-up and solve", Bend, mesh));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}
