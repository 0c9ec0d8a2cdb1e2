/* Matrices that come from an ESSLA matrix are ESSLA too, with its settings: its blocks, duplicates and submatrices.
   A named type would pass itself on, but one on the GPU has no name of its own. */
#include "esslaimpl.h"

PetscErrorCode MatESSLAInherit(Mat A, Mat B)
{
  MatESSLAParent *parent;
  Mat_ESSLA      *from, *to;

  PetscFunctionBegin;
  if (!MatESSLACanInstall(B)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAGetParent(B, &parent));
  PetscCall(MatESSLAFindContext(A, &from));
  if (from) {
    PetscCall(MatESSLAGetContext(B, &to));
    memcpy(to->settings, from->settings, sizeof to->settings);
    to->settings_applied = PETSC_FALSE;
  }
  if (MatESSLAIsHashing(B, parent)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAInstall(B, MatESSLAIsNamed(A)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A sequential matrix is its own first block. Blocks that do not exist are NULL. */
PetscErrorCode MatESSLAGetBlocks(Mat A, Mat blocks[2])
{
  PetscFunctionBegin;
  blocks[0] = A;
  blocks[1] = NULL;
  if (MatESSLAIsParallel(A)) PetscCall(MatMPIAIJGetSeqAIJ(A, &blocks[0], &blocks[1], NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* mpiaijcusparse's preallocation does not, and point-block Jacobi then reads past the end of its inverses. */
static PetscErrorCode PassOnBlockSizes(Mat A, Mat diagonal)
{
  PetscFunctionBegin;
  if (A->rmap->bs > 1 && diagonal->rmap->bs <= 1) PetscCall(MatSetBlockSizesFromMats(diagonal, A, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc replaces a parallel matrix's blocks in many places, and in some writes to them while raising only the outer state.
   So this runs before each product. */
PetscErrorCode MatESSLAUpdateBlocks(Mat A)
{
  Mat_ESSLA *outer, *inner;
  Mat        blocks[2];

  PetscFunctionBegin;
  PetscCall(MatESSLAGetContext(A, &outer));
  PetscCall(MatESSLAGetBlocks(A, blocks));
  for (int k = 0; k < 2; k++) {
    if (!blocks[k]) continue;
    const PetscObjectId id = ((PetscObject)blocks[k])->id;
    if (!outer->settings_applied || id != outer->block_ids[k] || !MatIsESSLA(blocks[k])) PetscCall(MatESSLAInherit(A, blocks[k]));
    if (k == 0 && id != outer->block_ids[k]) PetscCall(PassOnBlockSizes(A, blocks[k]));
    outer->block_ids[k] = id;
    if (outer->outer_state == ((PetscObject)A)->state) continue;
    PetscCall(MatESSLAFindContext(blocks[k], &inner));
    if (inner) inner->seen.state = -1;
  }
  outer->settings_applied = PETSC_TRUE;
  outer->outer_state      = ((PetscObject)A)->state;
  if (outer->settings[SETTING_PRECISION] == ESSLA_PRECISION_ADAPTIVE) PetscCall(MatESSLACutRowsByOwner(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The blocks follow at once, since a preconditioner may take the diagonal one before any product. */
static PetscErrorCode InheritWithBlocks(Mat A, Mat B)
{
  PetscFunctionBegin;
  PetscCall(MatESSLAInherit(A, B));
  if (MatIsESSLA(B) && B->assembled && MatESSLAIsParallel(B)) PetscCall(MatESSLAUpdateBlocks(B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatDuplicate_ESSLA(Mat A, MatDuplicateOption values, Mat *B)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(parent->ops.duplicate(A, values, B));
  PetscCallOnEachRank(*B, InheritWithBlocks(A, *B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatTranspose_ESSLA(Mat A, MatReuse reuse, Mat *B)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(parent->ops.transpose(A, reuse, B));
  if (reuse == MAT_INITIAL_MATRIX) PetscCallOnEachRank(*B, InheritWithBlocks(A, *B));
  if (reuse == MAT_REUSE_MATRIX) PetscCall(MatESSLAHostValuesChanged(*B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatPermute_ESSLA(Mat A, IS rows, IS columns, Mat *B)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(parent->ops.permute(A, rows, columns, B));
  PetscCallOnEachRank(*B, InheritWithBlocks(A, *B));
  if (parent->device == ESSLA_DEVICE_CUDA) PetscCall(MatESSLASetDevice(*B, parent->device)); /* in parallel it is made on the host */
  PetscFunctionReturn(PETSC_SUCCESS);
}

static MatESSLAStamp Stamp(IS indices)
{
  return indices ? (MatESSLAStamp){((PetscObject)indices)->id, ((PetscObject)indices)->state} : (MatESSLAStamp){0};
}

/* Reuse overwrites a submatrix's values, and with other index sets its columns too, without always raising either state. */
static PetscErrorCode FinishSubMatrix(Mat A, IS rows, IS columns, MatReuse reuse, Mat B)
{
  const MatESSLAStamp origin[] = {{((PetscObject)A)->id, A->nonzerostate}, Stamp(rows), Stamp(columns)};
  Mat_ESSLA          *context;

  PetscFunctionBegin;
  if (reuse == MAT_REUSE_MATRIX) PetscCall(MatESSLAHostValuesChanged(B));
  else PetscCall(InheritWithBlocks(A, B));
  if (!MatIsESSLA(B)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAGetContext(B, &context));
  if (memcmp(context->origin, origin, sizeof origin) == 0) PetscFunctionReturn(PETSC_SUCCESS);
  context->seen = (MatESSLAArrays){0};
  context->origins++;
  memcpy(context->origin, origin, sizeof origin);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCreateSubMatrix_ESSLA(Mat A, IS rows, IS columns, MatReuse reuse, Mat *B)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(parent->ops.createsubmatrix(A, rows, columns, reuse, B));
  PetscCallOnEachRank(*B, FinishSubMatrix(A, rows, columns, reuse, *B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCreateSubMatrices_ESSLA(Mat A, PetscInt count, const IS rows[], const IS columns[], MatReuse reuse, Mat **B)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(parent->ops.createsubmatrices(A, count, rows, columns, reuse, B));
  for (PetscInt k = 0; k < count; k++) PetscCall(FinishSubMatrix(A, rows[k], columns[k], reuse, (*B)[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
