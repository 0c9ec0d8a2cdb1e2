/* The slow tier: iterations beside GAMG's, over sizes and over ranks, and on real matrices. All with the default settings. */
#include "tests.h"
#include "tool/load.h"

/* -1 if it does not reach the residual. */
static PetscErrorCode CountIterations(Mat A, PCType type, PetscInt *iterations)
{
  KSP    ksp;
  PC     pc;
  double residual;

  PetscFunctionBeginUser;
  PetscCall(CreateSolver(A, "-pc_type none -ksp_max_it 10000", &ksp, &pc));
  PetscCall(PCSetType(pc, type));
  PetscCall(Solve(ksp, 1, iterations, &residual));
  if (!(residual < 1.1e-10)) *iterations = -1;
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountForProblem(MPI_Comm comm, const Problem *problem, PCType type, PetscInt *iterations)
{
  MatNullSpace motions = NULL;
  Mat          A;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(comm, problem, aij_type, &A));
  if (problem->truss) PetscCall(CreateRigidMotions(problem, A, &motions));
  PetscCall(MatSetNearNullSpace(A, motions));
  PetscCall(CountIterations(A, type, iterations));
  PetscCall(MatNullSpaceDestroy(&motions));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DemandAtMost(PetscInt iterations, double factor, PetscInt reference)
{
  PetscFunctionBeginUser;
  DEMAND(iterations > 0 && iterations <= factor * reference, "%" PetscInt_FMT " iterations are more than %g times %" PetscInt_FMT,
         iterations, factor, reference);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepsUpWithGAMG(const void *problem)
{
  PetscInt own, gamg;

  PetscFunctionBeginUser;
  PetscCall(CountForProblem(PETSC_COMM_WORLD, problem, PCESSLA, &own));
  PetscCall(CountForProblem(PETSC_COMM_WORLD, problem, PCGAMG, &gamg));
  PetscCall(DemandAtMost(own, 1.5, gamg));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ScalesWithSize(const void *argument)
{
  Problem  problem = *(const Problem *)argument;
  PetscInt small, large;

  PetscFunctionBeginUser;
  PetscCall(CountForProblem(PETSC_COMM_WORLD, &problem, PCESSLA, &small));
  problem.side *= problem.depth == 1 ? 8 : 4;
  PetscCall(CountForProblem(PETSC_COMM_WORLD, &problem, PCESSLA, &large));
  PetscCall(DemandAtMost(large, 1.3, small));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ScalesWithRanks(const void *problem)
{
  PetscInt alone, together;

  PetscFunctionBeginUser;
  PetscCall(CountForProblem(PETSC_COMM_SELF, problem, PCESSLA, &alone));
  PetscCall(CountForProblem(PETSC_COMM_WORLD, problem, PCESSLA, &together));
  PetscCall(DemandAtMost(together, 1.3, alone));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConvergesWhereGAMGDoes(const void *path)
{
  PetscInt own, gamg = -1;
  Mat      A;

  PetscFunctionBeginUser;
  PetscCall(ToolLoadMatrix(PETSC_COMM_WORLD, path, aij_type, &A));
  PetscCall(CountIterations(A, PCESSLA, &own));
  if (own < 0) PetscCall(CountIterations(A, PCGAMG, &gamg));
  DEMAND(gamg < 0, "only GAMG converges, in %" PetscInt_FMT " iterations", gamg);
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The manifest's sixth column says whether a matrix is SPD. */
static PetscErrorCode FindsRealMatrices(const void *folder)
{
  char path[PETSC_MAX_PATH_LEN], line[1024], name[256], spd[8];
  int  found = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(path, sizeof path, "%s/MANIFEST.tsv", (const char *)folder));
  FILE *manifest = fopen(path, "r");
  while (manifest && fgets(line, sizeof line, manifest))
    if (sscanf(line, "%255s %*s %*s %*s %*[^\t] %7s", name, spd) == 2 && strcmp(spd, "yes") == 0) {
      PetscCall(PetscSNPrintf(path, sizeof path, "%s/%s", (const char *)folder, name));
      Try(name, ConvergesWhereGAMGDoes, path);
      found++;
    }
  if (manifest) (void)fclose(manifest);
  DEMAND(found > 0, "the folder's MANIFEST.tsv lists no SPD matrix");
  PetscFunctionReturn(PETSC_SUCCESS);
}

void TryLimits(const char *which)
{
  if (strcmp(which, "growth") == 0) {
    Try("a cube beside GAMG", KeepsUpWithGAMG, &(Problem){.side = 40});
    Try("jumps beside GAMG", KeepsUpWithGAMG, &(Problem){.side = 200, .depth = 1, .jump = 1e3});
    Try("a truss beside GAMG", KeepsUpWithGAMG, &(Problem){.side = 16, .truss = PETSC_TRUE});
    Try("a growing cube", ScalesWithSize, &(Problem){.side = 20});
    Try("a growing plane", ScalesWithSize, &(Problem){.side = 64, .depth = 1});
    Try("a growing truss", ScalesWithSize, &(Problem){.side = 10, .truss = PETSC_TRUE});
  } else if (strcmp(which, "ranks") == 0) {
    Try("a cube on many ranks", ScalesWithRanks, &(Problem){.side = 32});
    Try("a truss on many ranks", ScalesWithRanks, &(Problem){.side = 16, .truss = PETSC_TRUE});
  } else Try("the real matrices", FindsRealMatrices, which);
}
