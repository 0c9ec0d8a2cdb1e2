static const char help[] = "Solves a Poisson problem. It knows nothing of ESSLA.\n"
                           "  -hard_code_aij   make the matrix with MatCreateAIJ() rather than with the DMDA\n"
                           "  -dense_products  also multiply by a dense matrix on the host, and transposed\n";

#include <petscdmda.h>
#include <petscksp.h>

static PetscErrorCode FillLaplacian(DM grid, Mat A)
{
  DMDALocalInfo info;

  PetscFunctionBeginUser;
  PetscCall(DMDAGetLocalInfo(grid, &info));
  for (PetscInt j = info.ys; j < info.ys + info.ym; j++) {
    for (PetscInt i = info.xs; i < info.xs + info.xm; i++) {
      const MatStencil neighbours[] = {
          {.i = i, .j = j}, {.i = i - 1, .j = j}, {.i = i + 1, .j = j}, {.i = i, .j = j - 1}, {.i = i, .j = j + 1}};
      for (int k = 0; k < 5; k++) {
        const MatStencil *to = &neighbours[k];
        if (to->i < 0 || to->i == info.mx || to->j < 0 || to->j == info.my) continue;
        PetscCall(MatSetValuesStencil(A, 1, neighbours, 1, to, (PetscScalar[]){k ? -1 : 4}, INSERT_VALUES));
      }
    }
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateMatrix(DM grid, Mat *A)
{
  PetscBool hard_code = PETSC_FALSE;
  Mat       from_grid;
  PetscInt  rows;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-hard_code_aij", &hard_code, NULL));
  PetscCall(DMCreateMatrix(grid, A));
  PetscCall(FillLaplacian(grid, *A));
  if (!hard_code) PetscFunctionReturn(0);
  from_grid = *A;
  PetscCall(MatGetLocalSize(from_grid, &rows, NULL));
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, 5, NULL, 4, NULL, A));
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAXPY(*A, 1, from_grid, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatDestroy(&from_grid));
  PetscFunctionReturn(0);
}

static PetscErrorCode MultiplyByDense(Mat A)
{
  Mat      X, Y;
  PetscInt rows;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(A, &rows, NULL));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, rows, PETSC_DECIDE, PETSC_DETERMINE, 8, NULL, &X));
  PetscCall(MatSetRandom(X, NULL));
  PetscCall(MatMatMult(A, X, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &Y));
  PetscCall(MatTransposeMatMult(A, X, MAT_REUSE_MATRIX, PETSC_DEFAULT, &Y));
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&Y));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  DM        grid;
  Mat       A;
  Vec       b, x;
  KSP       ksp;
  PetscInt  iterations;
  PetscReal norm;
  PetscBool dense_products;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, 33, 33, PETSC_DECIDE, PETSC_DECIDE, 1, 1,
                         NULL, NULL, &grid));
  PetscCall(DMSetFromOptions(grid));
  PetscCall(DMSetUp(grid));
  PetscCall(CreateMatrix(grid, &A));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dense_products", &dense_products));
  if (dense_products) PetscCall(MultiplyByDense(A));
  PetscCall(DMCreateGlobalVector(grid, &b));
  PetscCall(VecDuplicate(b, &x));
  PetscCall(VecSet(b, 1));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(VecNorm(x, NORM_2, &norm));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "answer: %" PetscInt_FMT " iterations, norm %.7e\n", iterations, norm));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&grid));
  PetscCall(PetscFinalize());
  return 0;
}
