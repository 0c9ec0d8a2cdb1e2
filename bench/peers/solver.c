/* Iterative solves to a true relative residual, from an assembled matrix on its device. Each run gets a new matrix and a new KSP, so
   it pays for all packing and set-up. */
#include "../gpu.h"
#include "peers.h"

#include <petscesslaksp.h>
#include <petscesslapc.h>

static const double TOLERANCE = 1e-10;
/* PETSc's methods stop on a recurrence, from which the true residual drifts. ESSLA's stop on the true one, which rounding still blurs. */
static const double PETSC_SLACK = 2, ESSLA_SLACK = 1.01;

enum { MOST_ITERATIONS = 100000, BLOCK_COLUMNS = 16 };

/* As its authors advise for 3-D problems. */
static const char BOOMERAMG_OPTIONS[] = "-peer_pc_hypre_boomeramg_coarsen_type HMIS -peer_pc_hypre_boomeramg_interp_type ext+i "
                                        "-peer_pc_hypre_boomeramg_P_max 4 -peer_pc_hypre_boomeramg_agg_nl 1 "
                                        "-peer_pc_hypre_boomeramg_strong_threshold 0.5";

/* The peers' default coarse solvers break down on a singular matrix. */
static const char *const SINGULAR_OPTIONS[][2] = {{"-peer_mg_coarse_pc_type", "svd"},
                                                  {"-peer_pc_hypre_boomeramg_relax_type_coarse", "symmetric-SOR/Jacobi"}};

typedef struct {
  Mat          A, B, X; /* a column of B for each right-hand side */
  MatNullSpace rigid_motions;
  KSP          ksp;
  PetscInt     columns;
} Solver;

static bool UsesOurKSP(Peer peer)
{
  return peer == PEER_ESSLA || peer == PEER_SEPARATE;
}

static PetscErrorCode ChoosePC(const Contender *contender, PC pc)
{
  PetscFunctionBeginUser;
  if (contender->arena->operation != OPERATION_MULTIGRID) PetscCall(PCSetType(pc, PCJACOBI));
  else if (contender->peer == PEER_BOOMERAMG) PetscCall(PCSetType(pc, PCHYPRE));
  else PetscCall(PCSetType(pc, DEFAULT_PEERS & BIT(contender->peer) ? PCGAMG : PCESSLA));
  PetscFunctionReturn(0);
}

static PetscErrorCode MultiplyBehindShell(Mat shell, Vec x, Vec y)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(shell, (void **)&A));
  PetscCall(MatMult(A, x, y));
  PetscFunctionReturn(0);
}

/* The preconditioner still sees the entries. */
static PetscErrorCode HideEntries(KSP ksp, Mat A)
{
  PetscInt rows;
  VecType  type;
  Mat      shell;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(A, &rows, NULL));
  PetscCall(MatGetVecType(A, &type));
  PetscCall(MatCreateShell(PetscObjectComm((PetscObject)A), rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, A, &shell));
  PetscCall(MatShellSetVecType(shell, type));
  PetscCall(MatShellSetOperation(shell, MATOP_MULT, (void (*)(void))MultiplyBehindShell));
  PetscCall(KSPSetOperators(ksp, shell, A));
  PetscCall(MatDestroy(&shell));
  PetscFunctionReturn(0);
}

/* The options of ESSLA's solvers have no prefix, and its peers' have `peer_`. */
static PetscErrorCode CreateKSP(const Contender *contender)
{
  Solver    *solver = contender->data;
  const bool gmres  = contender->arena->operation == OPERATION_JACOBI_GMRES;
  PC         pc;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(contender->arena->comm, &solver->ksp));
  PetscCall(KSPSetOperators(solver->ksp, solver->A, solver->A));
  if (contender->arena->operation == OPERATION_SHELL_CG) PetscCall(HideEntries(solver->ksp, solver->A));
  PetscCall(KSPSetTolerances(solver->ksp, TOLERANCE, 0, PETSC_DEFAULT, MOST_ITERATIONS));
  if (UsesOurKSP(contender->peer)) {
    PetscCall(KSPSetType(solver->ksp, KSPESSLA));
    PetscCall(KSPESSLASetMethod(solver->ksp, gmres ? KSP_ESSLA_GMRES : KSP_ESSLA_CG));
  } else {
    PetscCall(KSPSetOptionsPrefix(solver->ksp, "peer_"));
    PetscCall(KSPSetType(solver->ksp, gmres ? KSPGMRES : KSPCG));
    PetscCall(KSPSetNormType(solver->ksp, KSP_NORM_UNPRECONDITIONED));
  }
  PetscCall(KSPGetPC(solver->ksp, &pc));
  PetscCall(ChoosePC(contender, pc));
  PetscCall(KSPSetFromOptions(solver->ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode Solve(const Contender *contender)
{
  Solver *solver = contender->data;
  Vec     b, x;

  PetscFunctionBeginUser;
  if (solver->columns > 1 && contender->peer == PEER_ESSLA) PetscFunctionReturn(KSPMatSolve(solver->ksp, solver->B, solver->X));
  for (PetscInt column = 0; column < solver->columns; column++) {
    PetscCall(MatDenseGetColumnVecRead(solver->B, column, &b));
    PetscCall(MatDenseGetColumnVecWrite(solver->X, column, &x));
    const PetscErrorCode error = KSPSolve(solver->ksp, b, x);
    if (error) solver->B = solver->X = NULL; /* their columns stay locked, so PETSc would refuse to destroy them */
    PetscCall(error);
    PetscCall(MatDenseRestoreColumnVecWrite(solver->X, column, &x));
    PetscCall(MatDenseRestoreColumnVecRead(solver->B, column, &b));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Run(const Contender *contender, PETSC_UNUSED PetscInt repetitions)
{
  PetscFunctionBeginUser;
  PetscCall(CreateKSP(contender));
  PetscCall(Solve(contender));
  PetscFunctionReturn(0);
}

static PetscErrorCode Reset(const Contender *contender)
{
  const Arena *arena  = contender->arena;
  Solver      *solver = contender->data;

  PetscFunctionBeginUser;
  PetscCall(KSPDestroy(&solver->ksp));
  PetscCall(MatDestroy(&solver->A));
  PetscCall(MatZeroEntries(solver->X));
  PetscCall(OperandCreate(contender, arena->aij, &arena->problem->matrix, &solver->A));
  PetscCall(MatSetOption(solver->A, MAT_SPD, PETSC_TRUE));
  PetscCall(MatSetOption(solver->A, MAT_SPD_ETERNAL, PETSC_TRUE));
  if (arena->operation != OPERATION_MULTIGRID) PetscFunctionReturn(0);
  PetscCall(MatSetNearNullSpace(solver->A, solver->rigid_motions));
  if (arena->problem->free_body) PetscCall(MatSetNullSpace(solver->A, solver->rigid_motions));
  PetscFunctionReturn(0);
}

/* By plain AIJ on the host. */
static PetscErrorCode Check(const Contender *contender, char cause[CAUSE_LENGTH])
{
  const Arena       *arena  = contender->arena;
  const Solver      *solver = contender->data;
  KSPConvergedReason reason;
  PetscInt           iterations;
  PetscReal          residual, size;
  Vec                b, x;

  PetscFunctionBeginUser;
  for (PetscInt column = 0; column < solver->columns; column++) {
    PetscCall(MatDenseGetColumnVecRead(solver->B, column, &b));
    PetscCall(MatDenseGetColumnVecRead(solver->X, column, &x));
    PetscCall(MatMult(arena->aij, x, arena->y));
    PetscCall(VecAXPY(arena->y, -1, b));
    PetscCall(VecNorm(arena->y, NORM_2, &residual));
    PetscCall(VecNorm(b, NORM_2, &size));
    PetscCall(MatDenseRestoreColumnVecRead(solver->X, column, &x));
    PetscCall(MatDenseRestoreColumnVecRead(solver->B, column, &b));
    if (residual <= (UsesOurKSP(contender->peer) ? ESSLA_SLACK : PETSC_SLACK) * TOLERANCE * size) continue;
    PetscCall(KSPGetConvergedReason(solver->ksp, &reason));
    PetscCall(PetscSNPrintf(cause, CAUSE_LENGTH, "wrong result: the relative residual is %.3g, with %s", residual / size,
                            KSPConvergedReasons[reason]));
  }
  PetscCall(KSPGetIterationNumber(solver->ksp, &iterations));
  contender->timing->iterations = iterations;
  PetscFunctionReturn(0);
}

static PetscErrorCode TimeSolve(const Contender *contender, double *seconds)
{
  const Arena *arena = contender->arena;
  double       start, end;

  PetscFunctionBeginUser;
  PetscCall(MachineClock(arena->machine, arena->layout, &start));
  PetscCall(Solve(contender));
  PetscCall(MachineClock(arena->machine, arena->layout, &end));
  *seconds = end - start;
  PetscFunctionReturn(0);
}

/* Either side may put set-up work off to its first cycle. So a set-up is what a solve takes beyond one that needs none. */
static PetscErrorCode TimeReuse(Contender *contender)
{
  enum { REPEATS = 2 };
  const Solver *solver = contender->data;
  double        alone = INFINITY, renewed = INFINITY, seconds;

  PetscFunctionBeginUser;
  for (int repeat = 0; repeat < REPEATS; repeat++) {
    PetscCall(TimeSolve(contender, &seconds));
    alone = fmin(alone, seconds);
    PetscCall(MatScale(solver->A, repeat % 2 ? 0.5 : 2)); /* which restores the borrowed values exactly */
    PetscCall(TimeSolve(contender, &seconds));
    renewed = fmin(renewed, seconds);
  }
  contender->timing->solve_seconds   = alone;
  contender->timing->renewal_seconds = fmax(0, renewed - alone);
  PetscCall(Check(contender, contender->timing->failure));
  PetscFunctionReturn(0);
}

static PetscErrorCode Destroy(Contender *contender)
{
  Solver *solver = contender->data;

  PetscFunctionBeginUser;
  PetscCall(KSPDestroy(&solver->ksp));
  PetscCall(MatDestroy(&solver->A));
  PetscCall(MatDestroy(&solver->B));
  PetscCall(MatDestroy(&solver->X));
  PetscCall(MatNullSpaceDestroy(&solver->rigid_motions));
  PetscCall(PetscFree(solver));
  PetscFunctionReturn(0);
}

/* The same random columns in every layout. A free body's are made consistent by taking out its rigid motions. */
static PetscErrorCode CreateColumns(const Arena *arena, Solver *solver)
{
  PetscInt first, rows;
  Vec      b;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(arena->aij, &first, NULL));
  PetscCall(MatGetSize(arena->aij, &rows, NULL));
  PetscCall(MatCreate(arena->comm, &solver->B));
  PetscCall(MatSetSizes(solver->B, arena->own.rows, PETSC_DECIDE, rows, solver->columns));
  PetscCall(MatSetType(solver->B, arena->layout == LAYOUT_GPU ? MATDENSECUDA : MATDENSE));
  PetscCall(MatSetUp(solver->B));
  PetscCall(MatAssemblyBegin(solver->B, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(solver->B, MAT_FINAL_ASSEMBLY));
  PetscCall(MatDuplicate(solver->B, MAT_DO_NOT_COPY_VALUES, &solver->X));
  for (PetscInt column = 0; column < solver->columns; column++) {
    double      *drawn = reference_draw_vector(arena->problem->seed, column, rows);
    PetscScalar *own;

    PetscCheck(drawn, PETSC_COMM_SELF, PETSC_ERR_MEM, "out of memory for a right-hand side");
    PetscCall(VecGetArrayWrite(arena->x, &own));
    PetscCall(PetscArraycpy(own, drawn + first, arena->own.rows));
    PetscCall(VecRestoreArrayWrite(arena->x, &own));
    free(drawn);
    if (arena->problem->free_body) PetscCall(MatNullSpaceRemove(solver->rigid_motions, arena->x));
    PetscCall(MatDenseGetColumnVecWrite(solver->B, column, &b));
    PetscCall(VecCopy(arena->x, b));
    PetscCall(MatDenseRestoreColumnVecWrite(solver->B, column, &b));
  }
  PetscFunctionReturn(0);
}

static bool Enters(Peer peer, Layout layout)
{
  if (peer == PEER_BOOMERAMG) return PetscDefined(HAVE_HYPRE) && SuitsRanks(layout);
  if (peer == PEER_EXACT) return layout != LAYOUT_THREADS; /* PETSc's vectors have no threads, so its ranks are the stronger rival */
  return peer == PEER_SEPARATE || SuitsPetscType(peer, layout);
}

PetscErrorCode SolverSetUp(Contender *contender)
{
  const Arena *arena = contender->arena;
  Solver      *solver;

  PetscFunctionBeginUser;
  if (!Enters(contender->peer, arena->layout)) PetscFunctionReturn(0);
  if (contender->peer == PEER_BOOMERAMG) PetscCall(PetscOptionsInsertString(NULL, BOOMERAMG_OPTIONS));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(SINGULAR_OPTIONS); i++) {
    const char *const *option = SINGULAR_OPTIONS[i];

    PetscCall(arena->problem->free_body ? PetscOptionsSetValue(NULL, option[0], option[1]) : PetscOptionsClearValue(NULL, option[0]));
  }
  PetscCall(PetscNew(&solver));
  solver->columns    = arena->operation == OPERATION_BLOCK_CG ? BLOCK_COLUMNS : 1;
  contender->data    = solver;
  contender->destroy = Destroy;
  if (arena->coordinates) PetscCall(MatNullSpaceCreateRigidBody(arena->coordinates, &solver->rigid_motions));
  PetscCall(CreateColumns(arena, solver));
  contender->run   = Run;
  contender->reset = Reset;
  contender->check = Check;
  if (arena->operation == OPERATION_MULTIGRID && (DEFAULT_PEERS | BIT(PEER_ESSLA)) & BIT(contender->peer)) contender->conclude = TimeReuse;
  PetscFunctionReturn(0);
}
