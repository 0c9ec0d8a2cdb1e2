/* Mixed precision: its settings, and what it needs to know of a parallel matrix. */
#include "esslaimpl.h"
#include "core/precision/runs.h"

PetscInt64 MatESSLAToleranceSetting(PetscReal tolerance)
{
  const bool by_default = tolerance == (PetscReal)PETSC_DEFAULT || tolerance == (PetscReal)PETSC_DECIDE;

  return (MatESSLAReal){.real = by_default ? ESSLA_DEFAULT_TOLERANCE : tolerance}.setting;
}

PetscErrorCode MatESSLAApplyPrecision(const PetscInt64 settings[], EsslaMatrix *core)
{
  PetscFunctionBegin;
  PetscCallESSLA(essla_matrix_set_precision(core, (EsslaPrecision)settings[SETTING_PRECISION]));
  PetscCallESSLA(essla_matrix_set_tolerance(core, (MatESSLAReal){.setting = settings[SETTING_TOLERANCE]}.real));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A run starts with each row, and wherever its columns pass to another owner. */
static PetscInt ListRuns(PetscInt rows, const PetscInt row_start[], const PetscInt column[], const PetscMPIInt owner[], int32_t run_start[])
{
  PetscInt runs = 0;

  for (PetscInt row = 0; row < rows; row++)
    for (PetscInt k = row_start[row]; k < row_start[row + 1]; k++) {
      if (k > row_start[row] && owner[column[k]] == owner[column[k - 1]]) continue;
      run_start[runs++] = (int32_t)k;
    }
  run_start[runs] = (int32_t)row_start[rows];
  return runs;
}

/* A rank sees only its own rows of a ghost's column. The adaptive rule treats (i, j) and (j, i) alike, with no communication,
   if it also sees only as much of a row as the ghost's owner has columns. */
PetscErrorCode MatESSLACutRowsByOwner(Mat A)
{
  Mat             block;
  Mat_ESSLA      *context;
  const PetscInt *ghost, *row_start, *column;
  PetscInt        rows;
  int32_t        *run_start;
  PetscMPIInt    *owner;
  PetscBool       done;

  PetscFunctionBegin;
  PetscCall(MatMPIAIJGetSeqAIJ(A, NULL, &block, &ghost));
  if (PetscDefined(USE_COMPLEX) || !A->assembled || A->structure_only || !ghost || !MatIsESSLA(block)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAGetCurrent(block, &context));
  if (context->entries == 0 || essla_matrix_has_runs(context->core)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc2(block->cmap->n, &owner, (size_t)context->entries + 1, &run_start));
  for (PetscInt k = 0; k < block->cmap->n; k++) PetscCall(PetscLayoutFindOwner(A->cmap, ghost[k], &owner[k]));
  PetscCall(MatGetRowIJ(block, 0, PETSC_FALSE, PETSC_FALSE, &rows, &row_start, &column, &done));
  const EsslaStatus status = essla_matrix_set_runs(context->core, ListRuns(rows, row_start, column, owner, run_start), run_start);
  PetscCall(MatRestoreRowIJ(block, 0, PETSC_FALSE, PETSC_FALSE, &rows, &row_start, &column, &done));
  PetscCall(PetscFree2(owner, run_start));
  PetscCallESSLA(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetPrecision - Sets how products with vectors and dense matrices round the matrix's values

  Logically Collective

  Input Parameters:
+ A         - the matrix; other types ignore the call
- precision - `ESSLA_PRECISION_EXACT`, `ESSLA_PRECISION_ADAPTIVE`, `ESSLA_PRECISION_SINGLE` or `ESSLA_PRECISION_MAGNITUDE`

  Options Database Key:
. -mat_essla_precision (exact|adaptive|single|magnitude) - the precision

  Level: intermediate

  Note:
  Vectors and sums stay in fp64, and every other operation reads the exact values. So do all products under `ESSLA_PACK_NEVER`.

.seealso: `MATESSLA`, `MatESSLAGetPrecision()`, `MatESSLASetTolerance()`
@*/
PetscErrorCode MatESSLASetPrecision(Mat A, EsslaPrecision precision)
{
  PetscFunctionBegin;
  PetscCall(MatESSLASet(A, SETTING_PRECISION, (PetscInt)precision));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAGetPrecision - Gets how products round the matrix's values

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. precision - the setting

  Level: intermediate

.seealso: `MATESSLA`, `MatESSLASetPrecision()`
@*/
PetscErrorCode MatESSLAGetPrecision(Mat A, EsslaPrecision *precision)
{
  PetscInt64 value = 0;

  PetscFunctionBegin;
  MatESSLACheckOutput(precision);
  PetscCall(MatESSLAGet(A, SETTING_PRECISION, &value));
  *precision = (EsslaPrecision)value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetTolerance - Sets the error that `ESSLA_PRECISION_ADAPTIVE` allows

  Logically Collective

  Input Parameters:
+ A         - the matrix; other types ignore the call
- tolerance - from 0 to below 1, or `PETSC_DEFAULT` for 2^-24

  Options Database Key:
. -mat_essla_tolerance eps - the tolerance

  Level: intermediate

  Note:
  No entry changes by more than the tolerance times the largest magnitude in its row, nor by more than that times the largest in its
  column.

.seealso: `MATESSLA`, `MatESSLAGetTolerance()`, `MatESSLASetPrecision()`
@*/
PetscErrorCode MatESSLASetTolerance(Mat A, PetscReal tolerance)
{
  PetscFunctionBegin;
  PetscCall(MatESSLASet(A, SETTING_TOLERANCE, MatESSLAToleranceSetting(tolerance)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAGetTolerance - Gets the error that `ESSLA_PRECISION_ADAPTIVE` allows

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. tolerance - the setting

  Level: intermediate

.seealso: `MATESSLA`, `MatESSLASetTolerance()`
@*/
PetscErrorCode MatESSLAGetTolerance(Mat A, PetscReal *tolerance)
{
  MatESSLAReal value = {0};

  PetscFunctionBegin;
  MatESSLACheckOutput(tolerance);
  PetscCall(MatESSLAGet(A, SETTING_TOLERANCE, &value.setting));
  *tolerance = value.real;
  PetscFunctionReturn(PETSC_SUCCESS);
}
