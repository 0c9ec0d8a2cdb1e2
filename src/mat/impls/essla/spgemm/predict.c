/* The size of a product, before it is formed. */
#include "spgemm.h"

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
