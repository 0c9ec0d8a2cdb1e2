/* A set-up that cannot succeed: finding the cause, and telling it. */
#include "multigrid.h"

/* Every rank calls it, with the same cause. */
void FailSetUp(PC pc, PCFailedReason reason, const char *format, ...)
{
  PC_ESSLA *mg = pc->data;
  va_list   arguments;

  va_start(arguments, format);
  (void)vsnprintf(mg->cause, sizeof mg->cause, format, arguments);
  va_end(arguments);
  pc->failedreason = reason;
}

/* PETSc's reasons are few, so whoever asks for them gets the cause too. */
PetscErrorCode ReportFailedSetUp(PC pc)
{
  const PC_ESSLA *mg     = pc->data;
  PetscObject     object = (PetscObject)pc;
  PetscBool       asked;

  PetscFunctionBegin;
  if (!*mg->cause) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscInfo(pc, "The set-up failed: %s\n", mg->cause));
  PetscCall(PetscOptionsHasName(object->options, object->prefix, "-ksp_converged_reason", &asked));
  if (asked) PetscCall(PetscPrintf(object->comm, "ESSLA multigrid failed: %s\n", mg->cause));
  PetscCheck(!pc->erroriffailure, object->comm, PETSC_ERR_NOT_CONVERGED, "ESSLA multigrid failed: %s", mg->cause);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt FaultyRow(const Level *level, RowFact fault)
{
  return level->A->rows->N - (PetscInt)level->facts[fault];
}

/* An empty row is an isolated vertex only in a matrix that is known to be singular. */
PetscErrorCode LevelCheckRows(PC pc, PetscInt depth)
{
  const Level  *level = &((PC_ESSLA *)pc->data)->levels[depth];
  const double *facts = level->facts;
  MatNullSpace  spaces[2];

  PetscFunctionBegin;
  PetscCall(MatGetNullSpace(pc->mat, &spaces[0]));
  PetscCall(MatGetNullSpace(pc->pmat, &spaces[1]));
  if (depth > 0) {
    if (facts[FIRST_NOT_FINITE] > 0) FailSetUp(pc, PC_FACTOR_OTHER, "level %" PetscInt_FMT " has NaN or infinite entries", depth);
  } else if (facts[FIRST_NOT_FINITE] > 0)
    FailSetUp(pc, PC_FACTOR_OTHER, "row %" PetscInt_FMT " has a NaN or infinite entry", FaultyRow(level, FIRST_NOT_FINITE));
  else if (facts[FIRST_ZERO_DIAGONAL] > 0)
    FailSetUp(pc, PC_FACTOR_NUMERIC_ZEROPIVOT, "row %" PetscInt_FMT " has a zero on the diagonal", FaultyRow(level, FIRST_ZERO_DIAGONAL));
  else if (facts[FIRST_EMPTY] > 0 && !spaces[0] && !spaces[1])
    FailSetUp(pc, PC_FACTOR_NUMERIC_ZEROPIVOT,
              "row %" PetscInt_FMT
              " has a zero on the diagonal, and no other nonzero. If the matrix is meant to be singular, call MatSetNullSpace()",
              FaultyRow(level, FIRST_EMPTY));
  PetscFunctionReturn(PETSC_SUCCESS);
}
