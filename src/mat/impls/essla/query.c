/* Packing on request, and counts. */
#include "esslaimpl.h"

/* The cores of this rank's blocks, up to date. Those that do not exist are NULL. */
PetscErrorCode MatESSLAGetCores(Mat A, EsslaMatrix *cores[2])
{
  Mat        blocks[2];
  Mat_ESSLA *context;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  MatESSLACheckType(A);
  PetscCheck(A->assembled, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "Not for an unassembled matrix");
  PetscCheck(A->factortype == MAT_FACTOR_NONE, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "Not for a factored matrix");
  PetscCall(MatESSLAGetBlocks(A, blocks));
  if (blocks[0] != A) PetscCall(MatESSLAUpdateBlocks(A));
  for (int k = 0; k < 2; k++) {
    cores[k] = NULL;
    if (!blocks[k] || !MatIsESSLA(blocks[k])) continue;
    PetscCall(MatESSLAGetCurrent(blocks[k], &context));
    cores[k] = context->core;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAPrepare - Packs the matrix now, so that the next product only multiplies

  Not Collective

  Input Parameters:
+ A         - an assembled ESSLA matrix
- operation - `ESSLA_NORMAL` or `ESSLA_TRANSPOSE`; each has its own packed copy

  Level: intermediate

  Note:
  It does nothing under `ESSLA_PACK_NEVER`.

.seealso: `MATESSLA`, `MatESSLASetPack()`
@*/
PetscErrorCode MatESSLAPrepare(Mat A, EsslaOperation operation)
{
  EsslaMatrix *cores[2];

  PetscFunctionBegin;
  PetscCall(MatESSLAGetCores(A, cores));
  for (int k = 0; k < 2; k++)
    if (cores[k]) PetscCallESSLA(essla_matrix_prepare(cores[k], operation));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAGetCount - Gets one of ESSLA's counts, summed over this process's diagonal and off-diagonal blocks

  Not Collective

  Input Parameters:
+ A         - an assembled ESSLA matrix
. operation - `ESSLA_NORMAL` or `ESSLA_TRANSPOSE`
- which     - products, analyses, loads, bytes or entries; see `EsslaCount` in essla.h

  Output Parameter:
. count - the count

  Level: advanced

  Notes:
  The panel rows and the pass columns are not summed: they are the diagonal block's, or if it has none, the other's.

  A block's counts start again when PETSc replaces the block, or when its products move to another device.

.seealso: `MATESSLA`, `MatESSLAGetTileCount()`
@*/
PetscErrorCode MatESSLAGetCount(Mat A, EsslaOperation operation, EsslaCount which, PetscInt64 *count)
{
  EsslaMatrix *cores[2];
  int64_t      counts[2] = {0};

  PetscFunctionBegin;
  MatESSLACheckOutput(count);
  PetscCall(MatESSLAGetCores(A, cores));
  for (int k = 0; k < 2; k++)
    if (cores[k]) PetscCallESSLA(essla_matrix_get_count(cores[k], operation, which, &counts[k]));
  const bool is_choice = which == ESSLA_COUNT_SPMM_PANEL_ROWS || which == ESSLA_COUNT_SPMM_PASS_COLUMNS;
  *count               = is_choice && counts[0] > 0 ? counts[0] : counts[0] + counts[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAGetTileCount - Counts the tiles of one form in the packed copies of this process's blocks

  Not Collective

  Input Parameters:
+ A         - an assembled ESSLA matrix
. operation - `ESSLA_NORMAL` or `ESSLA_TRANSPOSE`
- kernel    - the form; not `ESSLA_KERNEL_AUTO`

  Output Parameter:
. tiles - the count, which is 0 while there is no packed copy

  Level: advanced

.seealso: `MATESSLA`, `MatESSLAGetCount()`, `MatESSLAPrepare()`
@*/
PetscErrorCode MatESSLAGetTileCount(Mat A, EsslaOperation operation, EsslaKernel kernel, PetscInt64 *tiles)
{
  EsslaMatrix *cores[2];
  int64_t      counts[2] = {0};

  PetscFunctionBegin;
  MatESSLACheckOutput(tiles);
  PetscCall(MatESSLAGetCores(A, cores));
  for (int k = 0; k < 2; k++)
    if (cores[k]) PetscCallESSLA(essla_matrix_count_tiles(cores[k], operation, kernel, &counts[k]));
  *tiles = counts[0] + counts[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}
