/* The tests' matrices, and solving with them. */
#include "tests.h"

enum { CUBE = 4 }; /* the side of a region with one coefficient */

typedef struct {
  PetscInt at[3];
} Node;

static PetscInt Depth(const Problem *problem)
{
  return problem->depth ? problem->depth : problem->side;
}

static Node NodeAt(const Problem *problem, PetscInt number)
{
  return (Node){{number % problem->side, number / problem->side % problem->side, number / problem->side / problem->side}};
}

/* -1 outside the grid. */
static PetscInt NumberOf(const Problem *problem, Node node)
{
  for (int axis = 0; axis < 3; axis++)
    if (node.at[axis] < 0 || node.at[axis] >= (axis < 2 ? problem->side : Depth(problem))) return -1;
  return (node.at[2] * problem->side + node.at[1]) * problem->side + node.at[0];
}

/* 0 for the main part. */
static PetscInt PieceOf(const Problem *problem, PetscInt number)
{
  return number < problem->loose_lines * problem->side ? 1 + number / problem->piece : 0;
}

/* The factor varies a little, so that sums round. */
static double Coefficient(const Problem *problem, Node node)
{
  const PetscBool inside = (PetscBool)(node.at[0] / CUBE % 2 && node.at[1] / CUBE % 2 && (Depth(problem) == 1 || node.at[2] / CUBE % 2));

  return (problem->scale != 0 ? problem->scale : 1) * (inside && problem->jump != 0 ? problem->jump : 1) *
         (1 + 0.1 * sin(node.at[0] + 2.0 * node.at[1] + 3.0 * node.at[2]));
}

/* Adds a node's side of its connection to the one `step` away. The face x = 0 is the boundary that holds. */
static PetscErrorCode Connect(const Problem *problem, PetscInt number, const PetscInt step[3], Mat A)
{
  const Node     node = NodeAt(problem, number), there = {{node.at[0] + step[0], node.at[1] + step[1], node.at[2] + step[2]}};
  const PetscInt other  = NumberOf(problem, there);
  double         weight = 2 / (1 / Coefficient(problem, node) + 1 / Coefficient(problem, there)), own[9], across[9];

  PetscFunctionBeginUser;
  if (other >= 0 ? PieceOf(problem, number) != PieceOf(problem, other) : there.at[0] >= 0 || problem->boundary == FREE)
    PetscFunctionReturn(PETSC_SUCCESS);
  if (step[0] != 0 && problem->anisotropy != 0) weight *= problem->anisotropy;
  if (step[0] < 0) weight *= 1 + problem->wind;
  if (other < 0 && problem->boundary == PENALTY) weight *= 1e30;
  for (int k = 0; k < 9; k++) {
    const PetscInt along = step[k / 3] * step[k % 3];
    own[k]               = problem->truss ? weight * along : weight;
    across[k]            = -own[k];
  }
  PetscCall(MatSetValuesBlocked(A, 1, &number, 1, &number, own, ADD_VALUES));
  PetscCall(MatSetValuesBlocked(A, 1, &number, 1, &other, across, ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillNode(const Problem *problem, PetscInt number, Mat A)
{
  PetscFunctionBeginUser;
  if (problem->boundary == IDENTITY_ROWS && NodeAt(problem, number).at[0] == 0)
    PetscFunctionReturn(MatSetValue(A, number, number, 1, ADD_VALUES));
  if (PieceOf(problem, number) && problem->boundary != FREE) PetscCall(MatSetValue(A, number, number, 1, ADD_VALUES));
  for (int k = 0; k < 27; k++) {
    const PetscInt step[3] = {k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1}, length = PetscAbs(step[0]) + PetscAbs(step[1]) + PetscAbs(step[2]);
    if (length == 1 || (length == 2 && problem->truss)) PetscCall(Connect(problem, number, step, A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FillProblem(const Problem *problem, Mat A)
{
  const PetscInt block = problem->truss ? 3 : 1;
  PetscInt       first, end;

  PetscFunctionBeginUser;
  PetscCall(MatZeroEntries(A));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt number = first / block; number < end / block; number++) PetscCall(FillNode(problem, number, A));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateProblem(MPI_Comm comm, const Problem *problem, MatType type, Mat *A)
{
  const PetscInt nodes = problem->side * problem->side * Depth(problem), block = problem->truss ? 3 : 1, longest = problem->truss ? 57 : 7;
  PetscMPIInt    rank, ranks;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  const int      idle = problem->idle_rank && ranks > 1, place = rank - idle, places = ranks - idle;
  const PetscInt own = place < 0 ? 0 : nodes * (place + 1) / places - nodes * place / places;
  PetscCall(MatCreate(comm, A));
  PetscCall(MatSetSizes(*A, own * block, own * block, nodes * block, nodes * block));
  PetscCall(MatSetBlockSize(*A, block));
  PetscCall(MatSetType(*A, type));
  PetscCall(MatSeqAIJSetPreallocation(*A, longest, NULL));
  PetscCall(MatMPIAIJSetPreallocation(*A, longest, NULL, longest, NULL));
  PetscCall(MatSetBlockSize(*A, block)); /* again, or mpiaijcusparse's diagonal block lacks it */
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(FillProblem(problem, *A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of a truss. */
PetscErrorCode CreateCoordinates(const Problem *problem, Mat A, Vec *coordinates)
{
  PetscInt first, end;
  double  *values;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, coordinates, NULL));
  PetscCall(VecGetOwnershipRange(*coordinates, &first, &end));
  PetscCall(VecGetArrayWrite(*coordinates, &values));
  for (PetscInt row = first; row < end; row++) {
    const PetscInt place = NodeAt(problem, row / 3).at[row % 3];

    values[row - first] = place;
  }
  PetscCall(VecRestoreArrayWrite(*coordinates, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In vectors of the matrix's type. PETSc makes them on the host, and leaks a little when it removes those from one on the GPU. */
PetscErrorCode CreateRigidMotions(const Problem *problem, Mat A, MatNullSpace *motions)
{
  MatNullSpace on_host;
  const Vec   *originals;
  Vec          coordinates, *copies;
  PetscInt     count;

  PetscFunctionBeginUser;
  PetscCall(CreateCoordinates(problem, A, &coordinates));
  PetscCall(MatNullSpaceCreateRigidBody(coordinates, &on_host));
  PetscCall(MatNullSpaceGetVecs(on_host, NULL, &count, &originals));
  PetscCall(VecDuplicateVecs(coordinates, count, &copies));
  for (PetscInt k = 0; k < count; k++) PetscCall(VecCopy(originals[k], copies[k]));
  PetscCall(MatNullSpaceCreate(PetscObjectComm((PetscObject)A), PETSC_FALSE, count, copies, motions));
  PetscCall(VecDestroyVecs(count, &copies));
  PetscCall(MatNullSpaceDestroy(&on_host));
  PetscCall(VecDestroy(&coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SetEntry(Mat A, PetscInt row, PetscInt column, double value)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  if (row >= first && row < end) PetscCall(MatSetValue(A, row, column, value, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rough and smooth at once, and the same on any number of ranks. */
PetscErrorCode FillVector(PetscInt seed, Vec x)
{
  PetscInt first, end;
  double  *values;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(x, &first, &end));
  PetscCall(VecGetArrayWrite(x, &values));
  for (PetscInt row = first; row < end; row++) values[row - first] = 1 + sin((double)(row + seed) * (row + 7 * seed));
  PetscCall(VecRestoreArrayWrite(x, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each solver has a prefix of its own, so that its options can stay in the database. */
PetscErrorCode CreateSolver(Mat A, const char *options, KSP *ksp, PC *pc)
{
  static int solvers;
  char       prefix[32];

  PetscFunctionBeginUser;
  (void)snprintf(prefix, sizeof prefix, "solver%d_", solvers++);
  PetscCall(PetscOptionsPrefixPush(NULL, prefix));
  PetscCall(PetscOptionsInsertString(NULL, "-ksp_type cg -pc_type essla -pc_essla_coarse_size 20 -pc_essla_rows_per_rank 30"));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(PetscOptionsPrefixPop(NULL));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)A), ksp));
  PetscCall(KSPSetOptionsPrefix(*ksp, prefix));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPSetTolerances(*ksp, 1e-10, 0, PETSC_DEFAULT, 200));
  PetscCall(KSPSetNormType(*ksp, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscCall(KSPGetPC(*ksp, pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a solution of this size. The residual is the true, relative one, or infinite if the solver did not converge. */
PetscErrorCode Solve(KSP ksp, double size, PetscInt *iterations, double *residual)
{
  KSPConvergedReason reason;
  Mat                A, P;
  Vec                x, b, r;
  double             norm;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOperators(ksp, &A, &P));
  PetscCall(KSPSetOperators(ksp, A, P));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(FillVector(1, x));
  PetscCall(VecScale(x, size));
  PetscCall(MatMult(A, x, b));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, iterations));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(VecNorm(r, NORM_2, residual));
  PetscCall(VecNorm(b, NORM_2, &norm));
  *residual = reason > 0 ? *residual / norm : INFINITY;
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DemandSolves(KSP ksp, PetscInt most_iterations)
{
  PetscInt iterations;
  double   residual;

  PetscFunctionBeginUser;
  PetscCall(Solve(ksp, 1, &iterations, &residual));
  DEMAND(residual < 1.1e-10 && iterations <= most_iterations, "the residual is %g after %" PetscInt_FMT " iterations", residual,
         iterations);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DemandInView(PC pc, const char *words)
{
  char        text[8192] = "";
  FILE       *file       = fmemopen(text, sizeof text - 1, "w");
  PetscViewer viewer;

  PetscFunctionBeginUser;
  PetscCall(PetscViewerASCIIOpenWithFILE(PETSC_COMM_WORLD, file, &viewer));
  PetscCall(PCView(pc, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  (void)fclose(file);
  PetscCallMPI(MPI_Bcast(text, sizeof text, MPI_CHAR, 0, PETSC_COMM_WORLD));
  DEMAND(strstr(text, words), "the view lacks \"%s\"", words);
  PetscFunctionReturn(PETSC_SUCCESS);
}
