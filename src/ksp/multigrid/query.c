/* What the latest set-up made. */
#include "multigrid.h"

/*@C
  PCESSLAGetLevels - Gives the number of levels

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. count - with the finest; 0 before the set-up

  Level: intermediate

.seealso: `PCESSLA`, `PCView()`
@*/
PetscErrorCode PCESSLAGetLevels(PC pc, PetscInt *count)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  const PC_ESSLA *mg = pc->data;
  MatESSLACheckOutput(count);
  *count = mg->level_count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLAGetLevelSize - Gives the size of a level

  Not Collective

  Input Parameters:
+ pc    - the preconditioner
- level - 0 for the finest

  Output Parameters:
+ rows    - of all ranks, or `NULL`
. entries - of all ranks, or `NULL`
- ranks   - that have rows, or `NULL`

  Level: intermediate

.seealso: `PCESSLA`, `PCView()`
@*/
PetscErrorCode PCESSLAGetLevelSize(PC pc, PetscInt level, PetscInt *rows, PetscInt64 *entries, PetscInt *ranks)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  const PC_ESSLA *mg = pc->data;
  PetscCheck(level >= 0 && level < mg->level_count, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "There is no level %" PetscInt_FMT " among the %" PetscInt_FMT " that are set up", level, mg->level_count);
  if (rows) *rows = mg->levels[level].A->rows->N;
  if (entries) *entries = mg->levels[level].entries;
  if (ranks) *ranks = mg->levels[level].ranks;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLAGetOperatorComplexity - Gives the entries of all levels, as a multiple of the finest one's

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. complexity - 0 before the set-up

  Level: intermediate

.seealso: `PCESSLA`, `PCView()`
@*/
PetscErrorCode PCESSLAGetOperatorComplexity(PC pc, PetscReal *complexity)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  const PC_ESSLA *mg = pc->data;
  MatESSLACheckOutput(complexity);
  *complexity = 0;
  for (PetscInt depth = 0; depth < mg->level_count; depth++)
    *complexity += (double)mg->levels[depth].entries / (double)PetscMax(mg->levels[0].entries, 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLAGetCycleScalarType - Tells whether the cycle runs in fp32 or fp64

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. scalar - `ESSLA_SCALAR_FLOAT32` or `ESSLA_SCALAR_FLOAT64`, as the latest set-up or solve chose

  Level: intermediate

.seealso: `PCESSLA`, `PCView()`
@*/
PetscErrorCode PCESSLAGetCycleScalarType(PC pc, EsslaScalarType *scalar)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  const PC_ESSLA *mg = pc->data;
  MatESSLACheckOutput(scalar);
  *scalar = mg->scalar;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLAGetSetUpCounts - Counts the set-ups so far

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameters:
+ full    - those that made the levels anew, or `NULL`
- numeric - those that only gave them new values, or `NULL`

  Level: intermediate

.seealso: `PCESSLA`, `PCView()`
@*/
PetscErrorCode PCESSLAGetSetUpCounts(PC pc, PetscInt *full, PetscInt *numeric)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  const PC_ESSLA *mg = pc->data;
  if (full) *full = mg->full_set_ups;
  if (numeric) *numeric = mg->numeric_set_ups;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLAGetFailureCause - Says in words why the set-up failed

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. cause - the same on all ranks, and valid until the next set-up; `NULL` if it did not fail

  Level: intermediate

.seealso: `PCESSLA`, `PCView()`
@*/
PetscErrorCode PCESSLAGetFailureCause(PC pc, const char *cause[])
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  const PC_ESSLA *mg = pc->data;
  MatESSLACheckOutput(cause);
  *cause = *mg->cause ? mg->cause : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
