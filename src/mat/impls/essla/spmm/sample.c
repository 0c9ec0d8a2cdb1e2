/* SDDMM into a matrix's own values. In parallel the diagonal block's are computed while the ghosts' rows are in flight. */
#include "spmm.h"

static PetscErrorCode OpenValues(Mat block, EsslaDevice device, PetscScalar **values)
{
#if defined(PETSC_HAVE_CUDA)
  if (device == ESSLA_DEVICE_CUDA) return MatSeqAIJCUSPARSEGetArray(block, values);
#endif
  return device == ESSLA_DEVICE_CPU ? MatSeqAIJGetArrayWrite(block, values) : MatESSLARequireCUDA();
}

static PetscErrorCode CloseValues(Mat block, EsslaDevice device, PetscScalar **values)
{
#if defined(PETSC_HAVE_CUDA)
  if (device == ESSLA_DEVICE_CUDA) return MatSeqAIJCUSPARSERestoreArray(block, values);
#endif
  return device == ESSLA_DEVICE_CPU ? MatSeqAIJRestoreArrayWrite(block, values) : MatESSLARequireCUDA();
}

/* After the core has refused a step, the rest only communicate, so that no rank is left waiting. */
static PetscErrorCode SampleBlock(Mat block, const Mat_ESSLA *context, const EsslaDense *left, const EsslaDense *right, EsslaStatus *status)
{
  PetscScalar *values = NULL;

  PetscFunctionBegin;
  if (*status != ESSLA_OK || context->entries == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OpenValues(block, context->device, &values));
  *status = essla_matrix_sample_product(context->core, left, right, values);
  PetscCall(CloseValues(block, context->device, &values));
  PetscCall(PetscLogFlops(2 * context->entries * (PetscLogDouble)left->columns));
  essla_package.tally[TALLY_SDDMM]++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Sample(Mat C, DenseOperand *left, DenseOperand *right)
{
  EsslaStatus status = ESSLA_OK;
  Mat         blocks[2];
  Mat_ESSLA  *contexts[2] = {NULL, NULL};
  Halo       *halo        = NULL;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetBlocks(C, blocks));
  PetscCall(MatESSLAOpenOperands(C, (DenseOperand *[]){left, right}, contexts, &halo));
  if (halo && halo->slots > 0)
    status = essla_matrix_multiply_dense(halo->selection, ESSLA_NORMAL, &right->dense, ESSLA_OVERWRITE, &halo->slot_rows);
  if (halo) PetscCall(HaloBegin(halo, ESSLA_NORMAL));
  PetscCall(SampleBlock(blocks[0], contexts[0], &left->dense, &right->dense, &status));
  if (halo) PetscCall(HaloEnd(halo, ESSLA_NORMAL));
  if (halo) PetscCall(SampleBlock(blocks[1], contexts[1], &left->dense, &halo->ghost_rows, &status));
  PetscCall(OperandClose(right));
  PetscCall(OperandClose(left));
  PetscCall(PetscObjectStateIncrease((PetscObject)C));
  PetscCallESSLA(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASampleProduct - Overwrites each nonzero of a sparse matrix with that entry of the product of two dense ones, L R^T (SDDMM)

  Collective

  Input Parameters:
+ C - an assembled ESSLA matrix, whose pattern stays
. L - a dense matrix with a row for each of `C`'s rows, on the same process
- R - a dense matrix with a row for each of `C`'s columns, on the same process, and as many columns as `L`

  Level: intermediate

  Note:
  For Y = W X, the gradient of W's nonzeros is this with the gradient of Y as `L` and X as `R`. It needs real scalars.

.seealso: `MATESSLA`, `MatMatMult()`, `MatDuplicate()`
@*/
PetscErrorCode MatESSLASampleProduct(Mat C, Mat L, Mat R)
{
  PetscFunctionBegin;
  PetscCheck(C && L && R, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "The matrix %s is NULL", !C ? "C" : !L ? "L" : "R");
  MatESSLACheckType(C);
  PetscCheck(!PetscDefined(USE_COMPLEX), PETSC_COMM_SELF, PETSC_ERR_SUP, "ESSLA's SDDMM needs real scalars, and this PETSc is complex");
  PetscCheck(MatESSLAIsDense(L) && MatESSLAIsDense(R), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "L and R must be dense matrices");
  PetscCheck(C->assembled && L->assembled && R->assembled, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "Not for an unassembled matrix");
  PetscCheck(L->cmap->N == R->cmap->N, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ, "L has %" PetscInt_FMT " columns, but R has %" PetscInt_FMT,
             L->cmap->N, R->cmap->N);
  DenseOperand left = {.role = INPUT, .matrix = L, .rows = C->rmap}, right = {.role = INPUT, .matrix = R, .rows = C->cmap};
  PetscCall(OperandCheckFit(&left));
  PetscCall(OperandCheckFit(&right));
  MatESSLAForgetSymmetry(C);
  PetscCall(L->cmap->N > 0 ? Sample(C, &left, &right) : MatZeroEntries(C));
  PetscFunctionReturn(PETSC_SUCCESS);
}
