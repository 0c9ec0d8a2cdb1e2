/* A dense matrix of PETSc's as the core needs it: this rank's rows, on the sparse matrix's device. Usually that is PETSc's own array.
   A transpose is first turned if there are several ranks, and an array on the host is staged if the product runs on the GPU. */
#include "spmm.h"

PetscBool MatESSLADenseIsOnGPU(PETSC_UNUSED Mat matrix)
{
#if defined(PETSC_HAVE_CUDA)
  return (PetscBool)(!matrix->boundtocpu && strstr(((PetscObject)matrix)->type_name, MATDENSECUDA));
#else
  return PETSC_FALSE;
#endif
}

/* A transposed operand is turned, so it may be divided between the ranks in any way. */
PetscErrorCode OperandCheckFit(const DenseOperand *operand)
{
  const char *name  = operand->role == INPUT ? "dense operand" : "result";
  PetscLayout needs = operand->rows, has = operand->transposed ? operand->matrix->cmap : operand->matrix->rmap;

  PetscFunctionBegin;
  PetscCheck(has->N == needs->N, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The %s has %" PetscInt_FMT " %s, but the sparse matrix needs %" PetscInt_FMT, name, has->N,
             operand->transposed ? "columns" : "rows", needs->N);
  PetscCheck(has->size == needs->size, PETSC_COMM_SELF, PETSC_ERR_ARG_NOTSAMECOMM, "The %s is on %d ranks, but the sparse matrix is on %d",
             name, has->size, needs->size);
  for (PetscMPIInt rank = 0; rank < has->size && !operand->transposed; rank++)
    PetscCheck(has->range[rank + 1] == needs->range[rank + 1], PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
               "Rank %d has %" PetscInt_FMT " rows of the %s, but the sparse matrix needs %" PetscInt_FMT " there", rank,
               has->range[rank + 1] - has->range[rank], name, needs->range[rank + 1] - needs->range[rank]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An output's old values are not fetched from the other device. */
static PetscErrorCode GetArray(DenseOperand *operand)
{
  Mat           matrix = operand->matrix;
  PetscScalar **array  = &operand->array;
  const bool    reads  = operand->role == INPUT;

  PetscFunctionBegin;
  if (operand->array_device == ESSLA_DEVICE_CPU)
    PetscCall(reads ? MatDenseGetArrayRead(matrix, (const PetscScalar **)array) : MatDenseGetArrayWrite(matrix, array));
#if defined(PETSC_HAVE_CUDA)
  else PetscCall(reads ? MatDenseCUDAGetArrayRead(matrix, (const PetscScalar **)array) : MatDenseCUDAGetArrayWrite(matrix, array));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RestoreArray(DenseOperand *operand)
{
  Mat           matrix = operand->matrix;
  PetscScalar **array  = &operand->array;
  const bool    reads  = operand->role == INPUT;

  PetscFunctionBegin;
  if (operand->array_device == ESSLA_DEVICE_CPU)
    PetscCall(reads ? MatDenseRestoreArrayRead(matrix, (const PetscScalar **)array) : MatDenseRestoreArrayWrite(matrix, array));
#if defined(PETSC_HAVE_CUDA)
  else PetscCall(reads ? MatDenseCUDARestoreArrayRead(matrix, (const PetscScalar **)array) : MatDenseCUDARestoreArrayWrite(matrix, array));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Stage(DenseOperand *operand)
{
  EsslaDense *dense = &operand->dense;

  PetscFunctionBegin;
  operand->host = *dense;
  dense->values = operand->buffers->staged.memory;
  dense->stride = dense->layout == ESSLA_ROW_MAJOR ? dense->columns : dense->rows;
  if (operand->role == INPUT) PetscCall(DenseCopyTo(ESSLA_DEVICE_CUDA, &operand->host, dense));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All that can fail for want of memory comes here, before the ranks work together. */
PetscErrorCode OperandReserve(DenseOperand *operand, EsslaDevice device, OperandBuffers *buffers)
{
  const size_t bytes = DenseBytes(&(EsslaDense){.rows = operand->rows->n, .columns = OperandColumns(operand)});

  PetscFunctionBegin;
  operand->buffers      = buffers;
  operand->turned       = (PetscBool)(operand->transposed && operand->rows->size > 1);
  operand->array_device = MatESSLADenseIsOnGPU(operand->matrix) && !operand->turned ? device : ESSLA_DEVICE_CPU;
  operand->staged       = (PetscBool)(operand->array_device != device);
  if (operand->turned) PetscCall(BufferReserve(&buffers->turned, ESSLA_DEVICE_CPU, bytes));
  if (operand->turned)
    PetscCall(BufferReserve(&buffers->requests, ESSLA_DEVICE_CPU, 2 * (size_t)operand->rows->size * sizeof(MPI_Request)));
  if (operand->staged) PetscCall(BufferReserve(&buffers->staged, device, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
PetscErrorCode OperandOpen(DenseOperand *operand)
{
  Mat      matrix = operand->matrix;
  PetscInt stride;

  PetscFunctionBegin;
  PetscCall(GetArray(operand));
  PetscCall(MatDenseGetLDA(matrix, &stride));
  if (operand->turned) {
    operand->dense = RowMajor(operand->buffers->turned.memory, operand->rows->n, matrix->rmap->N);
    if (operand->role == INPUT) PetscCall(OperandTurn(operand));
  } else if (operand->transposed) operand->dense = (EsslaDense){operand->array, matrix->cmap->N, matrix->rmap->n, stride, ESSLA_ROW_MAJOR};
  else operand->dense = ColumnMajor(operand->array, matrix->rmap->n, matrix->cmap->N, stride);
  if (operand->staged) PetscCall(Stage(operand));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
PetscErrorCode OperandClose(DenseOperand *operand)
{
  PetscFunctionBegin;
  if (operand->role == OUTPUT && operand->staged) {
    PetscCall(DenseCopyTo(ESSLA_DEVICE_CPU, &operand->dense, &operand->host));
    operand->dense = operand->host;
  }
  if (operand->role == OUTPUT && operand->turned) PetscCall(OperandTurn(operand));
  PetscCall(RestoreArray(operand));
  PetscFunctionReturn(PETSC_SUCCESS);
}
