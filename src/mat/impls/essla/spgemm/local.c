/* PETSc's blocks as the core's matrices. A step has cores of its own, since its operands may be plain AIJ or be replaced. */
#include "spgemm.h"

/* These are AIJ's own arrays, on the host for aijcusparse too, and need no restoring. */
PetscErrorCode PatternOfBlock(Mat block, Pattern *pattern)
{
  PetscBool done;

  PetscFunctionBegin;
  PetscUseTypeMethod(block, getrowij, 0, PETSC_FALSE, PETSC_FALSE, &pattern->rows, &pattern->row_start, &pattern->column, &done);
  pattern->columns = block->cmap->n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IdentityOfBlock(Mat block, Identity *identity)
{
  Mat_ESSLA *context;

  PetscFunctionBegin;
  PetscCall(MatESSLAFindContext(block, &context));
  identity->origins      = context ? context->origins : 0;
  identity->id           = ((PetscObject)block)->id;
  identity->nonzerostate = block->nonzerostate;
  PetscCall(PatternOfBlock(block, &identity->pattern));
  identity->entries = PatternEntries(&identity->pattern);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only ever sets `changed`. */
PetscErrorCode IdentityCheck(Mat block, const Identity *identity, PetscBool *changed)
{
  Identity now;

  PetscFunctionBegin;
  PetscCall(IdentityOfBlock(block, &now));
  if (now.id != identity->id || now.nonzerostate != identity->nonzerostate || now.entries != identity->entries ||
      now.origins != identity->origins || now.pattern.row_start != identity->pattern.row_start ||
      now.pattern.column != identity->pattern.column)
    *changed = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LocalCreate(Pool *pool, const Pattern *pattern, const PetscScalar *values, Local *local)
{
  const MatESSLAArrays arrays = {
      .rows = pattern->rows, .columns = pattern->columns, .row_start = pattern->row_start, .column = pattern->column, .values = values};
  Csr csr = {.rows = (int32_t)pattern->rows, .columns = (int32_t)pattern->columns, .typed_value = values};

  PetscFunctionBegin;
  *local = (Local){.pattern = *pattern, .values = values};
  if (pool->device == ESSLA_DEVICE_CPU) PetscFunctionReturn(PoolCreateMatrix(pool, &arrays, &local->core));
  PetscCall(PoolSendIndices(pool, pattern->rows + 1, pattern->row_start, &csr.row_start));
  PetscCall(PoolSendIndices(pool, PatternEntries(pattern), pattern->column, &csr.column));
  PetscCall(PoolCreateCore(pool, &csr, &local->core));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsOnGPU(const Pool *pool, Mat block)
{
  return (PetscBool)(pool->device == ESSLA_DEVICE_CUDA && MatESSLACurrentDevice(block) == ESSLA_DEVICE_CUDA);
}

/* This also makes PETSc bring them up to date. */
static PetscErrorCode GetArrays(const Pool *pool, Mat block, MatESSLAArrays *arrays)
{
  const PetscScalar *values;

  PetscFunctionBegin;
  *arrays = (MatESSLAArrays){.rows = block->rmap->n, .columns = block->cmap->n};
  if (IsOnGPU(pool, block)) {
    PetscCall(MatESSLAGetArrays_CUDA(block, NULL, arrays));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatSeqAIJGetArrayRead(block, &values));
  arrays->values = values;
  PetscCall(MatSeqAIJRestoreArrayRead(block, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BlockCreate(Pool *pool, Mat matrix, Block *block)
{
  PetscFunctionBegin;
  PetscCall(IdentityOfBlock(matrix, &block->identity));
  PetscCall(GetArrays(pool, matrix, &block->arrays));
  if (IsOnGPU(pool, matrix)) {
    block->local = (Local){.pattern = block->identity.pattern, .values = block->arrays.values};
    PetscCall(PoolCreateMatrix(pool, &block->arrays, &block->local.core));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (pool->device == ESSLA_DEVICE_CUDA) PetscCall(PoolDeviceArray(pool, block->identity.entries, &block->staging));
  PetscCall(LocalCreate(pool, &block->identity.pattern, block->staging ? block->staging : block->arrays.values, &block->local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperandCreate(Pool *pool, Mat A, SparseOperand *operand)
{
  Mat blocks[PARTS];

  PetscFunctionBegin;
  PetscCall(MatESSLAGetBlocks(A, blocks));
  for (int k = 0; k < PARTS && blocks[k]; k++) PetscCall(BlockCreate(pool, blocks[k], &operand->blocks[k]));
  if (blocks[OFF_DIAGONAL]) PetscCall(MatMPIAIJGetSeqAIJ(A, NULL, NULL, &operand->ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets `changed` unless A is still what the operand was made from, with at most new values in the same arrays. */
PetscErrorCode OperandCheck(const Pool *pool, Mat A, const SparseOperand *operand, PetscBool *changed)
{
  Mat            blocks[PARTS];
  MatESSLAArrays now;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetBlocks(A, blocks));
  for (int k = 0; k < PARTS && blocks[k]; k++) {
    const Block *block = &operand->blocks[k];

    PetscCall(IdentityCheck(blocks[k], &block->identity, changed));
    PetscCall(GetArrays(pool, blocks[k], &now));
    if (now.row_start != block->arrays.row_start || now.column != block->arrays.column || now.values != block->arrays.values)
      *changed = PETSC_TRUE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperandStage(const SparseOperand *operand)
{
  PetscFunctionBegin;
  for (const Block *block = operand->blocks; block < operand->blocks + PARTS; block++)
    if (block->staging)
      PetscCall(
          BytesCopyTo(ESSLA_DEVICE_CUDA, block->staging, block->arrays.values, (size_t)block->identity.entries * sizeof(PetscScalar)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
