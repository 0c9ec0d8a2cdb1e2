/* Solves A x = b, for the b that a known x gives. */
#include "tool/commands.h"

#include <petscesslapc.h>

/* The known solution, in [1, 2), is the same on any number of ranks. It is not constant, as a Laplacian would map that to zero. */
static PetscErrorCode SetKnownSolution(Vec x)
{
  const double golden_ratio = 0.6180339887498949;
  PetscInt     first, end;
  PetscScalar *entries;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(x, &first, &end));
  PetscCall(VecGetArrayWrite(x, &entries));
  for (PetscInt i = first; i < end; i++) entries[i - first] = 1 + fmod(golden_ratio * i, 1);
  PetscCall(VecRestoreArrayWrite(x, &entries));
  PetscFunctionReturn(0);
}

static PetscErrorCode RelativeResidual(Mat A, Vec x, Vec b, PetscReal *relative)
{
  PetscReal largest, residual_norm, b_norm;
  Vec       work;

  PetscFunctionBeginUser;
  PetscCall(VecNorm(b, NORM_INFINITY, &largest));
  const PetscReal scale = isnormal(largest) ? 1 / largest : 1; /* or the norms' squares could underflow */
  PetscCall(VecDuplicate(b, &work));
  PetscCall(MatResidual(A, b, x, work));
  PetscCall(VecScale(work, scale));
  PetscCall(VecNorm(work, NORM_2, &residual_norm));
  PetscCall(VecAXPBY(work, scale, 0, b));
  PetscCall(VecNorm(work, NORM_2, &b_norm));
  PetscCall(VecDestroy(&work));
  *relative = b_norm > 0 ? residual_norm / b_norm : residual_norm;
  PetscFunctionReturn(0);
}

static PetscErrorCode PrintOutcome(KSP ksp, Mat A, Vec x, Vec b, const char *name)
{
  MPI_Comm           comm = PetscObjectComm((PetscObject)A);
  PetscInt           rows, columns, iterations;
  PetscReal          residual = 0;
  KSPConvergedReason reason;
  MatType            mat_type;
  KSPType            ksp_type;
  PCType             pc_type;
  PC                 pc;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &rows, &columns));
  PetscCall(MatGetType(A, &mat_type));
  PetscCall(KSPGetType(ksp, &ksp_type));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCGetType(pc, &pc_type));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(RelativeResidual(A, x, b, &residual));
  PetscCall(PetscPrintf(comm, "matrix:        %s, %" PetscInt_FMT " x %" PetscInt_FMT ", %s\n", name, rows, columns, mat_type));
  PetscCall(PetscPrintf(comm, "solver:        %s with %s\n", ksp_type, pc_type));
  PetscCall(PetscPrintf(comm, "iterations:    %" PetscInt_FMT "\n", iterations));
  PetscCall(PetscPrintf(comm, "reason:        %s\n", KSPConvergedReasons[reason]));
  PetscCall(PetscPrintf(comm, "true residual: %.3e of |b|\n", (double)residual));
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckShape(KSP ksp, Mat A, const char *name)
{
  PetscInt  rows, columns;
  PetscBool is_least_squares;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &rows, &columns));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &is_least_squares, KSPLSQR, KSPCGLS, ""));
  PetscCheck(rows == columns || is_least_squares, PetscObjectComm((PetscObject)A), PETSC_ERR_USER_INPUT,
             "%s: the matrix is %" PetscInt_FMT " x %" PetscInt_FMT ", not square; for least squares use -ksp_type lsqr -pc_type none",
             name, rows, columns);
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckConverged(KSP ksp, const char *name)
{
  MPI_Comm           comm = PetscObjectComm((PetscObject)ksp);
  KSPConvergedReason reason;
  PCFailedReason     pc_reason;
  const char        *cause = NULL;
  PC                 pc;

  PetscFunctionBeginUser;
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCGetFailedReason(pc, &pc_reason));
#if !defined(PETSC_USE_COMPLEX)
  PetscBool is_ours;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCESSLA, &is_ours));
  if (is_ours) PetscCall(PCESSLAGetFailureCause(pc, &cause));
#endif
  PetscCheck(reason != KSP_DIVERGED_PC_FAILED, comm, PETSC_ERR_NOT_CONVERGED, "%s: the preconditioner failed (%s); try another -pc_type",
             name, cause && cause[0] ? cause : PCFailedReasons[pc_reason]);
  PetscCheck(reason > 0, comm, PETSC_ERR_NOT_CONVERGED, "%s: the solver did not converge (%s)", name, KSPConvergedReasons[reason]);
  PetscFunctionReturn(0);
}

PetscErrorCode ToolSolve(Mat A, const char *name)
{
  KSP ksp;
  Vec x, b;

  PetscFunctionBeginUser;
  PetscCall(ToolConvertFromOptions(A));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)A), &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(CheckShape(ksp, A, name));

  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(SetKnownSolution(x));
  PetscCall(MatMult(A, x, b));
  PetscCall(VecZeroEntries(x));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(MatESSLASetPrecision(A, ESSLA_PRECISION_EXACT)); /* for the true residual */
  PetscCall(PrintOutcome(ksp, A, x, b, name));
  PetscCall(CheckConverged(ksp, name));

  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}
