/* Y = op(A) X. In parallel the diagonal block's product runs while the halo is in flight. */
#include "spmm.h"

/* The steps of one product on this rank. After the core has refused one, the rest only communicate, so that no rank is left waiting. */
typedef struct {
  EsslaOperation    operation;
  Mat_ESSLA        *blocks[2];
  const EsslaDense *x, *y;
  EsslaStatus       status;
} Job;

PetscErrorCode MatESSLAFreeDenseWork(MatESSLADenseWork **work)
{
  PetscFunctionBegin;
  if (!*work) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HaloFree(&(*work)->halo));
  for (int k = 0; k < 2; k++) {
    PetscCall(BufferFree(&(*work)->buffers[k].turned));
    PetscCall(BufferFree(&(*work)->buffers[k].staged));
    PetscCall(BufferFree(&(*work)->buffers[k].requests));
  }
  PetscCall(PetscFree(*work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunCore(Job *job, EsslaMatrix *core, const EsslaDense *x, EsslaUpdate update, const EsslaDense *y)
{
  PETSC_UNUSED const bool on_gpu = job->blocks[0]->device == ESSLA_DEVICE_CUDA;

  PetscFunctionBegin;
  if (job->status != ESSLA_OK) PetscFunctionReturn(PETSC_SUCCESS);
#if defined(PETSC_HAVE_CUDA)
  if (on_gpu) PetscCall(PetscLogGpuTimeBegin());
#endif
  job->status = essla_matrix_multiply_dense(core, job->operation, x, update, y);
#if defined(PETSC_HAVE_CUDA)
  if (on_gpu) PetscCall(PetscLogGpuTimeEnd());
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyBlock(Job *job, int which, const EsslaDense *x, EsslaUpdate update, const EsslaDense *y)
{
  const Mat_ESSLA     *block = job->blocks[which];
  const PetscLogDouble flops = 2 * block->entries * (PetscLogDouble)y->columns;

  PetscFunctionBegin;
  if (DenseBytes(y) == 0 || (update == ESSLA_ADD && block->entries == 0)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(RunCore(job, block->core, x, update, y));
  if (job->status != ESSLA_OK) PetscFunctionReturn(PETSC_SUCCESS);
  essla_package.tally[TALLY_SPMM_TRANSPOSED] += job->operation == ESSLA_TRANSPOSE;
  essla_package.tally[TALLY_SPMM_CUDA] += block->device == ESSLA_DEVICE_CUDA;
  if (block->device == ESSLA_DEVICE_CPU) PetscCall(PetscLogFlops(flops));
#if defined(PETSC_HAVE_CUDA)
  else PetscCall(PetscLogGpuFlops(flops));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The ghosts are rows of X, or for the transpose, this rank's terms of other ranks' rows of Y. */
static PetscErrorCode MultiplyWithHalo(Job *job, Halo *halo)
{
  const bool normal = job->operation == ESSLA_NORMAL;

  PetscFunctionBegin;
  if (!normal) PetscCall(MultiplyBlock(job, 1, job->x, ESSLA_OVERWRITE, &halo->ghost_rows));
  else if (halo->slots > 0) PetscCall(RunCore(job, halo->selection, job->x, ESSLA_OVERWRITE, &halo->slot_rows));
  PetscCall(HaloBegin(halo, job->operation));
  PetscCall(MultiplyBlock(job, 0, job->x, ESSLA_OVERWRITE, job->y));
  PetscCall(HaloEnd(halo, job->operation));
  if (normal) PetscCall(MultiplyBlock(job, 1, &halo->ghost_rows, ESSLA_ADD, job->y));
  else if (halo->slots > 0) PetscCall(RunCore(job, halo->selection, &halo->slot_rows, ESSLA_ADD, job->y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetCurrentBlocks(Mat A, Mat_ESSLA *contexts[2])
{
  Mat blocks[2];

  PetscFunctionBegin;
  if (MatESSLAIsParallel(A)) PetscCall(MatESSLAUpdateBlocks(A));
  PetscCall(MatESSLAGetBlocks(A, blocks));
  PetscCall(MatESSLAGetCurrent(blocks[0], &contexts[0]));
  if (!blocks[1]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAGetCurrent(blocks[1], &contexts[1]));
  PetscCheck(contexts[1]->device == contexts[0]->device || blocks[1]->cmap->n == 0, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "One block of the matrix is on the GPU and the other is not: call MatBindToCPU() on the whole matrix");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `stale` is a halo that must be made first. */
static PetscErrorCode Reserve(Mat A, DenseOperand *const operands[2], Mat_ESSLA *blocks[2], Halo **halo, PetscBool *stale)
{
  Mat_ESSLA *context;
  Mat        matrices[2];

  PetscFunctionBegin;
  PetscCall(GetCurrentBlocks(A, blocks));
  PetscCall(MatESSLAGetBlocks(A, matrices));
  PetscCall(MatESSLAGetContext(A, &context));
  if (!context->dense_work) PetscCall(PetscNew(&context->dense_work));
  *halo  = blocks[1] ? &context->dense_work->halo : NULL;
  *stale = (PetscBool)(*halo && !HaloFits(*halo, matrices[1]));
  if (*halo && !*stale) PetscCall(HaloReserve(*halo, blocks[0], OperandColumns(operands[0])));
  for (int k = 0; k < 2; k++) PetscCall(OperandReserve(operands[k], blocks[0]->device, &context->dense_work->buffers[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. Also brings the blocks' contexts up to date, and the halo, which a sequential matrix lacks. */
PetscErrorCode MatESSLAOpenOperands(Mat A, DenseOperand *const operands[2], Mat_ESSLA *blocks[2], Halo **halo)
{
  PetscBool stale = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCallOnEachRank(A, Reserve(A, operands, blocks, halo, &stale));
  if (stale) {
    PetscCall(HaloCreate(*halo, A));
    PetscCallOnEachRank(A, Reserve(A, operands, blocks, halo, &stale));
  }
  for (int k = 0; k < 2; k++) PetscCall(OperandOpen(operands[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. The operands' sizes fit A's. */
PetscErrorCode MatESSLAMultiplyDense(Mat A, EsslaOperation operation, DenseOperand *x, DenseOperand *y)
{
  Job   job  = {.operation = operation, .x = &x->dense, .y = &y->dense};
  Halo *halo = NULL;

  PetscFunctionBegin;
  if (OperandColumns(x) == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAOpenOperands(A, (DenseOperand *[]){x, y}, job.blocks, &halo));
  if (halo) PetscCall(MultiplyWithHalo(&job, halo));
  else PetscCall(MultiplyBlock(&job, 0, job.x, ESSLA_OVERWRITE, job.y));
  PetscCall(OperandClose(y));
  PetscCall(OperandClose(x));
  PetscCallESSLA(job.status);
  if (job.blocks[0]->device == ESSLA_DEVICE_CUDA)
    essla_package.tally[TALLY_HOST_DENSE] += !MatESSLADenseIsOnGPU(x->matrix) || !MatESSLADenseIsOnGPU(y->matrix);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAPrepareDense - Packs and reorders the matrix now, for any number of products with dense matrices like one

  Not Collective

  Input Parameters:
+ A         - an assembled ESSLA matrix
. operation - `ESSLA_NORMAL` for `MatMatMult()`, or `ESSLA_TRANSPOSE` for `MatTransposeMatMult()`; each has its own packed copy
- X         - the dense operand, whose values are not read

  Level: intermediate

  Note:
  It honours `ESSLA_PACK_NEVER` and `ESSLA_REORDER_NEVER`.

.seealso: `MATESSLA`, `MatESSLAPrepare()`, `MatESSLASetExpectedProducts()`
@*/
PetscErrorCode MatESSLAPrepareDense(Mat A, EsslaOperation operation, Mat X)
{
  PetscScalar  unread;
  EsslaMatrix *cores[2];
  Mat          blocks[2];
  PetscInt     stride;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetCores(A, cores));
  PetscValidHeaderSpecific(X, MAT_CLASSID, 3);
  PetscCheck(MatESSLAIsDense(X), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "The operand must be a dense matrix, and its type is %s",
             ((PetscObject)X)->type_name ? ((PetscObject)X)->type_name : "not set");
  PetscCheck(X->preallocated, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "Call MatSetUp() on the dense operand first");
  PetscCall(MatDenseGetLDA(X, &stride));
  PetscCall(MatESSLAGetBlocks(A, blocks));
  const bool       normal  = operation == ESSLA_NORMAL;
  const PetscInt   columns = X->cmap->N, rows = normal ? A->rmap->n : A->cmap->n;
  const EsslaDense x = ColumnMajor(&unread, X->rmap->n, columns, stride), y = ColumnMajor(&unread, rows, columns, rows);

  if (cores[0]) PetscCallESSLA(essla_matrix_prepare_dense(cores[0], operation, &x, &y));
  if (!cores[1]) PetscFunctionReturn(PETSC_SUCCESS);
  const EsslaDense ghosts = RowMajor(&unread, blocks[1]->cmap->n, columns);
  PetscCallESSLA(essla_matrix_prepare_dense(cores[1], operation, normal ? &ghosts : &x, normal ? &y : &ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}
