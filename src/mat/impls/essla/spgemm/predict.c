/* The size of a product, before it is formed. */
#include "spgemm.h"
#include <unistd.h>

static PetscErrorCode PredictTerms(const Step *step, PetscInt64 *entries)
{
  PetscFunctionBegin;
  for (const Term *term = step->terms; term < step->terms + step->term_count; term++) {
    int64_t own = 0;

    if (term->product) PetscCallESSLA(essla_predict_product_size(term->left, term->right, &own, NULL));
    *entries += own;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFits(PetscInt64 entries)
{
  const double needed = (double)entries * (sizeof(PetscInt) + sizeof(PetscScalar));
  const double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);

  PetscFunctionBegin;
  PetscCheck(entries <= INT32_MAX || needed <= memory, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "ESSLA: the product would have about %lld entries on one node. That is too many for one rank's 32-bit indices, and for "
             "several ranks they need %.1f GB, of which the node has %.1f",
             (long long)entries, needed / 1e9, memory / 1e9);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. Ranks can share a result that is too large for one to index, as with AIJ. But the host grants each its allocation even
   if they cannot all be met, and then kills them. Only the terms of A B can be predicted from their factors alone. */
PetscErrorCode StepCheckFitsNode(const Step *step, Mat C)
{
  const Pool  *pool    = &step->pool;
  PetscInt64   entries = 0;
  PetscShmComm shared;
  MPI_Comm     node;

  PetscFunctionBegin;
  if (step->type != MATPRODUCT_AB || (double)C->rmap->N * (double)C->cmap->N <= INT32_MAX) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallAgreed(pool, pool->device == ESSLA_DEVICE_CPU ? PredictTerms(step, &entries) : PETSC_SUCCESS);
  PetscCall(PetscShmCommGet(pool->comm, &shared));
  PetscCall(PetscShmCommGetMpiShmComm(shared, &node));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &entries, 1, MPIU_INT64, MPI_SUM, node));
  PetscCallAgreed(pool, CheckFits(entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PredictRows(const Step *step, PetscInt64 counts[2], PetscBool count_multiplications)
{
  EsslaMatrix *a = step->operands[0].blocks[DIAGONAL].local.core, *b = step->operands[1].blocks[DIAGONAL].local.core;
  int64_t      entries, multiplications                              = 0;

  PetscFunctionBegin;
  if (step->parallel) ParallelGetWholeFactors(step, &a, &b);
  PetscCallESSLA(essla_predict_product_size(a, b, &entries, count_multiplications ? &multiplications : NULL));
  counts[0] = entries;
  counts[1] = multiplications;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Predict(Step *step, const Mat operands[], PetscInt64 counts[2], PetscBool count_multiplications)
{
  PetscFunctionBegin;
  PetscCall(MatESSLAGetProductSettings(step->type, operands, step->pool.settings));
  PetscCall(StepBegin(step, operands));
  if (MatESSLAIsParallel(operands[0])) PetscCall(ParallelFetchWhole(step, operands));
  PetscCallAgreed(&step->pool, PredictRows(step, counts, count_multiplications));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, counts, 2, MPIU_INT64, MPI_SUM, step->pool.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAPredictProductSize - Estimates how many nonzeros the product of two sparse matrices will have

  Collective

  Input Parameters:
+ A - the left operand, an assembled ESSLA or AIJ matrix
- B - the right operand, likewise

  Output Parameters:
+ entries         - the estimate, over all processes
- multiplications - the exact count of scalar products; `NULL`, on every process, saves a pass over `A`

  Level: advanced

  Note:
  The estimate comes from a fixed sample of rows, and is exact for small matrices. It may exceed what a matrix can hold.

.seealso: `MATESSLA`, `MatMatMult()`, `MatESSLASetWorkspaceLimit()`
@*/
PetscErrorCode MatESSLAPredictProductSize(Mat A, Mat B, PetscInt64 *entries, PetscInt64 *multiplications)
{
  Step       step      = {.type = MATPRODUCT_AB};
  PetscInt64 counts[2] = {0, 0};

  PetscFunctionBegin;
  PetscCheck(A && B, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "The matrix %s is NULL", A ? "B" : "A");
  PetscCheckSameComm(A, 1, B, 2);
  MatESSLACheckOutput(entries);
  const PetscErrorCode error = Predict(&step, (Mat[]){A, B, NULL}, counts, (PetscBool)(multiplications != NULL));
  PoolClear(&step.pool);
  PetscCall(error);
  *entries = counts[0];
  if (multiplications) *multiplications = counts[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}
