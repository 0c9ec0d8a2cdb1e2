/* What a step does only on the GPU, on PETSc's stream. */
#include "spgemm.h"

#if defined(PETSC_HAVE_CUDA)
  #include <petscdevice_cuda.h>

void *DeviceStream(void)
{
  return PetscDefaultCudaStream;
}

PetscErrorCode DeviceCopyWithin(void *to, const void *from, size_t bytes)
{
  PetscFunctionBegin;
  if (bytes > 0) PetscCallCUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, PetscDefaultCudaStream));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Pinned memory is copied several times as fast, which repays pinning for a large array that goes both ways. It is only advice. */
PetscBool DevicePin(void *host, size_t bytes)
{
  enum { FEWEST_BYTES = 8 << 20 };

  if (bytes < FEWEST_BYTES) return PETSC_FALSE;
  if (cudaHostRegister(host, bytes, cudaHostRegisterDefault) == cudaSuccess) return PETSC_TRUE;
  (void)cudaGetLastError();
  return PETSC_FALSE;
}

void DeviceUnpin(void *host)
{
  (void)cudaHostUnregister(host);
}

PetscErrorCode DeviceZero(void *memory, size_t bytes)
{
  PetscFunctionBegin;
  if (bytes > 0) PetscCallCUDA(cudaMemsetAsync(memory, 0, bytes, PetscDefaultCudaStream));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For overwriting. The block may have a host copy only, or one that is about to be outdated. */
PetscErrorCode DeviceOpenValues(Mat block, PetscScalar **values)
{
  PetscFunctionBegin;
  PetscCall(MatSeqAIJCUSPARSEGetArray(block, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DeviceCloseValues(Mat block, PetscScalar **values)
{
  PetscFunctionBegin;
  PetscCall(MatSeqAIJCUSPARSERestoreArray(block, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DeviceCompute(EsslaProduct *product, PetscScalar *values, PetscLogDouble flops)
{
  PetscFunctionBegin;
  PetscCall(PetscLogGpuTimeBegin());
  const EsslaStatus status = essla_product_compute(product, values);
  PetscCall(PetscLogGpuTimeEnd());
  PetscCallESSLA(status);
  PetscCall(PetscLogGpuFlops(flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives a new block its device copy, with zeros for values. aijcusparse makes that copy only from the host's arrays, and skips the
   values only if the host has none. These are two thirds of the bytes, and their pages have not been touched yet, so PETSc's pointer
   to them is hidden for the length of the call. Its struct is private: the pointer is found by its value. */
PetscErrorCode DeviceUploadPattern(Mat block)
{
  PetscScalar *host, *device, **slot = block->data;

  PetscFunctionBegin;
  PetscCall(MatSeqAIJGetArrayWrite(block, &host));
  while (*slot != host) slot++;
  PetscCall(MatSeqAIJRestoreArrayWrite(block, &host));
  host                       = *slot;
  *slot                      = NULL;
  const PetscErrorCode error = DeviceOpenValues(block, &device);
  *slot                      = host;
  PetscCall(error);
  PetscCall(DeviceCloseValues(block, &device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#else

void *DeviceStream(void)
{
  return NULL;
}

PetscErrorCode DeviceCopyWithin(PETSC_UNUSED void *to, PETSC_UNUSED const void *from, PETSC_UNUSED size_t bytes)
{
  return MatESSLARequireCUDA();
}

PetscBool DevicePin(PETSC_UNUSED void *host, PETSC_UNUSED size_t bytes)
{
  return PETSC_FALSE;
}

void DeviceUnpin(PETSC_UNUSED void *host) {}

PetscErrorCode DeviceZero(PETSC_UNUSED void *memory, PETSC_UNUSED size_t bytes)
{
  return MatESSLARequireCUDA();
}

PetscErrorCode DeviceOpenValues(PETSC_UNUSED Mat block, PETSC_UNUSED PetscScalar **values)
{
  return MatESSLARequireCUDA();
}

PetscErrorCode DeviceCloseValues(PETSC_UNUSED Mat block, PETSC_UNUSED PetscScalar **values)
{
  return MatESSLARequireCUDA();
}

PetscErrorCode DeviceCompute(PETSC_UNUSED EsslaProduct *product, PETSC_UNUSED PetscScalar *values, PETSC_UNUSED PetscLogDouble flops)
{
  return MatESSLARequireCUDA();
}

PetscErrorCode DeviceUploadPattern(PETSC_UNUSED Mat block)
{
  return MatESSLARequireCUDA();
}

#endif
