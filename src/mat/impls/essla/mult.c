/* y = op(A) x + z. A parallel matrix keeps PETSc's overlapped halo exchange, which calls its two blocks. */
#include "esslaimpl.h"

static PetscErrorCode MatESSLAMultiply_Host(Mat_ESSLA *context, EsslaOperation operation, Vec x, Vec z, Vec y, PetscLogDouble flops)
{
  const PetscScalar *x_array;
  PetscScalar       *z_array = NULL, *y_array;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(x, &x_array));
  PetscCall(z ? VecGetArrayPair(z, y, &z_array, &y_array) : VecGetArrayWrite(y, &y_array));
  const EsslaStatus status = essla_matrix_multiply(context->core, operation, x_array, z_array, y_array);
  PetscCall(z ? VecRestoreArrayPair(z, y, &z_array, &y_array) : VecRestoreArrayWrite(y, &y_array));
  PetscCall(VecRestoreArrayRead(x, &x_array));
  PetscCallESSLA(status);
  PetscCall(PetscLogFlops(flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* During a parallel product, its first error. The halo exchange goes on, so that no rank is left waiting. */
static _Thread_local PetscErrorCode *deferred_error;

/* z may be NULL. As a block, A gets the parallel vectors, so only their local arrays may be used. */
static PetscErrorCode MultiplyBlock(Mat A, EsslaOperation operation, Vec x, Vec z, Vec y)
{
  Mat_ESSLA *context;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetCurrent(A, &context));
  if (context->entries == 0 && z == y) PetscFunctionReturn(PETSC_SUCCESS); /* a rank with no ghosts */
  const PetscLogDouble first_terms = operation == ESSLA_NORMAL && !z ? PetscMin(A->rmap->n, context->entries) : 0;
  const PetscLogDouble flops       = 2 * context->entries - first_terms;
  if (context->device == ESSLA_DEVICE_CUDA) PetscCall(MatESSLAMultiply_CUDA(context, operation, x, z, y, flops));
  else PetscCall(MatESSLAMultiply_Host(context, operation, x, z, y, flops));
  essla_package.tally[TALLY_TRANSPOSED] += operation != ESSLA_NORMAL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(Mat A, EsslaOperation operation, Vec x, Vec z, Vec y)
{
  if (!deferred_error) return MultiplyBlock(A, operation, x, z, y);
  if (!*deferred_error) *deferred_error = MultiplyBlock(A, operation, x, z, y);
  return PETSC_SUCCESS;
}

static PetscErrorCode MatMult_SeqAIJESSLA(Mat A, Vec x, Vec y)
{
  return Multiply(A, ESSLA_NORMAL, x, NULL, y);
}

static PetscErrorCode MatMultAdd_SeqAIJESSLA(Mat A, Vec x, Vec z, Vec y)
{
  return Multiply(A, ESSLA_NORMAL, x, z, y);
}

static PetscErrorCode MatMultTranspose_SeqAIJESSLA(Mat A, Vec x, Vec y)
{
  return Multiply(A, ESSLA_TRANSPOSE, x, NULL, y);
}

static PetscErrorCode MatMultTransposeAdd_SeqAIJESSLA(Mat A, Vec x, Vec z, Vec y)
{
  return Multiply(A, ESSLA_TRANSPOSE, x, z, y);
}

static PetscErrorCode MatMultHermitianTranspose_SeqAIJESSLA(Mat A, Vec x, Vec y)
{
  return Multiply(A, ESSLA_CONJUGATE_TRANSPOSE, x, NULL, y);
}

static PetscErrorCode MatMultHermitianTransposeAdd_SeqAIJESSLA(Mat A, Vec x, Vec z, Vec y)
{
  return Multiply(A, ESSLA_CONJUGATE_TRANSPOSE, x, z, y);
}

const struct _MatOps MatMultOps_SeqAIJESSLA = {.mult                      = MatMult_SeqAIJESSLA,
                                               .multadd                   = MatMultAdd_SeqAIJESSLA,
                                               .multtranspose             = MatMultTranspose_SeqAIJESSLA,
                                               .multtransposeadd          = MatMultTransposeAdd_SeqAIJESSLA,
                                               .multhermitiantranspose    = MatMultHermitianTranspose_SeqAIJESSLA,
                                               .multhermitiantransposeadd = MatMultHermitianTransposeAdd_SeqAIJESSLA};

static PetscErrorCode MultiplyParallel(Mat A, EsslaOperation operation, Vec x, Vec z, Vec y)
{
  const bool      normal = operation == ESSLA_NORMAL;
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  const struct _MatOps *ops          = &parent->ops;
  PetscErrorCode        blocks_error = MatESSLAUpdateBlocks(A);
  deferred_error                     = &blocks_error;
  const PetscErrorCode error =
      z ? (normal ? ops->multadd : ops->multtransposeadd)(A, x, z, y) : (normal ? ops->mult : ops->multtranspose)(A, x, y);
  deferred_error = NULL;
  PetscCall(error);
  PetscCall(blocks_error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_MPIAIJESSLA(Mat A, Vec x, Vec y)
{
  return MultiplyParallel(A, ESSLA_NORMAL, x, NULL, y);
}

static PetscErrorCode MatMultAdd_MPIAIJESSLA(Mat A, Vec x, Vec z, Vec y)
{
  return MultiplyParallel(A, ESSLA_NORMAL, x, z, y);
}

static PetscErrorCode MatMultTranspose_MPIAIJESSLA(Mat A, Vec x, Vec y)
{
  return MultiplyParallel(A, ESSLA_TRANSPOSE, x, NULL, y);
}

static PetscErrorCode MatMultTransposeAdd_MPIAIJESSLA(Mat A, Vec x, Vec z, Vec y)
{
  return MultiplyParallel(A, ESSLA_TRANSPOSE, x, z, y);
}

const struct _MatOps MatMultOps_MPIAIJESSLA = {.mult             = MatMult_MPIAIJESSLA,
                                               .multadd          = MatMultAdd_MPIAIJESSLA,
                                               .multtranspose    = MatMultTranspose_MPIAIJESSLA,
                                               .multtransposeadd = MatMultTransposeAdd_MPIAIJESSLA};
