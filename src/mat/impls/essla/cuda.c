/* Products on the GPU. aijcusparse keeps the device's CSR arrays current, and the kernels are queued on PETSc's stream. */
#include "esslaimpl.h"

#if defined(PETSC_HAVE_CUDA)
  #include <petscdevice_cuda.h>

PetscErrorCode MatESSLARequireCUDA(void)
{
  PetscFunctionBegin;
  PetscCallESSLA(essla_device_available(ESSLA_DEVICE_CUDA));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Uploads whatever changed on the host. The stream of the core, if there is one, follows PETSc's current device context. */
PetscErrorCode MatESSLAGetArrays_CUDA(Mat A, EsslaMatrix *core, MatESSLAArrays *arrays)
{
  const PetscInt    *row_start, *column;
  const PetscScalar *values;

  PetscFunctionBegin;
  PetscCall(MatSeqAIJCUSPARSEGetIJ(A, PETSC_FALSE, &row_start, &column));
  PetscCall(MatSeqAIJCUSPARSEGetArrayRead(A, &values));
  arrays->row_start = row_start;
  arrays->column    = column;
  arrays->values    = values;
  PetscCall(MatSeqAIJCUSPARSERestoreArrayRead(A, &values));
  PetscCall(MatSeqAIJCUSPARSERestoreIJ(A, PETSC_FALSE, &row_start, &column));
  if (core) PetscCallESSLA(essla_matrix_set_stream(core, PetscDefaultCudaStream));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef enum { READ, WRITE, UPDATE } Access;

/* A vector's local entries during a product. Those of a host vector pass through the staging area. */
typedef struct {
  Vec          vector;
  Access       access;
  PetscInt     length;
  PetscScalar *array, *on_device;
} StagedVector;

enum { X, Y, Z, OPERANDS };

static PetscErrorCode OpenOperand(Mat_ESSLA *context, StagedVector operands[], int which)
{
  StagedVector *operand = &operands[which];
  const size_t  room    = (size_t)PetscMax(context->seen.rows, context->seen.columns);
  const size_t  bytes   = (size_t)operand->length * sizeof(PetscScalar);
  PetscMemType  memory;

  PetscFunctionBegin;
  if (operand->access == READ) PetscCall(VecGetArrayReadAndMemType(operand->vector, (const PetscScalar **)&operand->array, &memory));
  else if (operand->access == WRITE) PetscCall(VecGetArrayWriteAndMemType(operand->vector, &operand->array, &memory));
  else PetscCall(VecGetArrayAndMemType(operand->vector, &operand->array, &memory));
  operand->on_device = operand->array;
  if (PetscMemTypeDevice(memory) || bytes == 0) PetscFunctionReturn(PETSC_SUCCESS);

  PetscCall(BufferReserve(&context->staging, ESSLA_DEVICE_CUDA, OPERANDS * room * sizeof(PetscScalar)));
  operand->on_device = (PetscScalar *)context->staging.memory + (size_t)which * room;
  if (operand->access == WRITE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallCUDA(cudaMemcpyAsync(operand->on_device, operand->array, bytes, cudaMemcpyHostToDevice, PetscDefaultCudaStream));
  PetscCall(PetscLogCpuToGpu((PetscLogDouble)bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CloseOperand(StagedVector *operand, PetscBool *staged)
{
  const size_t bytes = (size_t)operand->length * sizeof(PetscScalar);

  PetscFunctionBegin;
  if (operand->on_device != operand->array) {
    *staged = PETSC_TRUE;
    if (operand->access != READ) {
      PetscCallCUDA(cudaMemcpyAsync(operand->array, operand->on_device, bytes, cudaMemcpyDeviceToHost, PetscDefaultCudaStream));
      PetscCall(PetscLogGpuToCpu((PetscLogDouble)bytes));
    }
    PetscCallCUDA(cudaStreamSynchronize(PetscDefaultCudaStream));
  }
  if (operand->access == READ) PetscCall(VecRestoreArrayReadAndMemType(operand->vector, (const PetscScalar **)&operand->array));
  else if (operand->access == WRITE) PetscCall(VecRestoreArrayWriteAndMemType(operand->vector, &operand->array));
  else PetscCall(VecRestoreArrayAndMemType(operand->vector, &operand->array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatESSLAMultiply_CUDA(Mat_ESSLA *context, EsslaOperation operation, Vec x, Vec z, Vec y, PetscLogDouble flops)
{
  const PetscInt inputs  = operation == ESSLA_NORMAL ? context->seen.columns : context->seen.rows;
  const PetscInt outputs = operation == ESSLA_NORMAL ? context->seen.rows : context->seen.columns;
  const int      count   = z && z != y ? OPERANDS : OPERANDS - 1;
  PetscBool      staged  = PETSC_FALSE;

  StagedVector operands[] = {[X] = {.vector = x, .access = READ, .length = inputs},
                             [Y] = {.vector = y, .access = z == y ? UPDATE : WRITE, .length = outputs},
                             [Z] = {.vector = z, .access = READ, .length = outputs}};

  PetscFunctionBegin;
  for (int k = 0; k < count; k++) PetscCall(OpenOperand(context, operands, k));
  PetscCall(PetscLogGpuTimeBegin());
  const EsslaStatus status =
      essla_matrix_multiply(context->core, operation, operands[X].on_device, operands[z == y ? Y : Z].on_device, operands[Y].on_device);
  PetscCall(PetscLogGpuTimeEnd());
  for (int k = 0; k < count; k++) PetscCall(CloseOperand(&operands[k], &staged));
  PetscCallESSLA(status);
  PetscCall(PetscLogGpuFlops(flops));
  essla_package.tally[TALLY_CUDA]++;
  essla_package.tally[TALLY_HOST_VECTORS] += staged;
  PetscFunctionReturn(PETSC_SUCCESS);
}

#else

PetscErrorCode MatESSLARequireCUDA(void)
{
  PetscFunctionBegin;
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_SUP,
          "ESSLA needs a PETSc configured with --with-cuda to use the GPU, and this one was not. Build one with `make petsc-cuda`, and "
          "rebuild ESSLA with PETSC_DIR set to it");
}

PetscErrorCode MatESSLAGetArrays_CUDA(PETSC_UNUSED Mat A, PETSC_UNUSED EsslaMatrix *core, PETSC_UNUSED MatESSLAArrays *arrays)
{
  return MatESSLARequireCUDA();
}

PetscErrorCode MatESSLAMultiply_CUDA(PETSC_UNUSED Mat_ESSLA *context, PETSC_UNUSED EsslaOperation operation, PETSC_UNUSED Vec x,
                                     PETSC_UNUSED Vec z, PETSC_UNUSED Vec y, PETSC_UNUSED PetscLogDouble flops)
{
  return MatESSLARequireCUDA();
}

#endif
