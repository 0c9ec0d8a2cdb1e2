/* The GPU's memory, on PETSc's stream. */
#include "spgemm.h"

#if defined(PETSC_HAVE_CUDA)
  #include <petscdevice_cuda.h>

void *DeviceStream(void)
{
  return PetscDefaultCudaStream;
}

PetscErrorCode DeviceAllocate(size_t bytes, void *pointer)
{
  PetscFunctionBegin;
  PetscCallCUDA(cudaMalloc(pointer, PetscMax(bytes, 1)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void DeviceRelease(void *memory)
{
  (void)cudaFree(memory);
}

/* On return the host's side may be used. */
PetscErrorCode DeviceCopy(Direction direction, void *to, const void *from, size_t bytes)
{
  PetscFunctionBegin;
  if (bytes == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallCUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, PetscDefaultCudaStream));
  if (direction == WITHIN_DEVICE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallCUDA(cudaStreamSynchronize(PetscDefaultCudaStream));
  PetscCall(direction == TO_DEVICE ? PetscLogCpuToGpu((PetscLogDouble)bytes) : PetscLogGpuToCpu((PetscLogDouble)bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Into untouched memory, whose page faults take several times as long as the copy. Other threads take them, a piece at a time, while
   this one does the given work. */
PetscErrorCode DeviceDownloadWhile(int threads, void *to, const void *from, size_t bytes, PetscErrorCode (*work)(void *), void *argument)
{
  enum { PIECE = 4 << 20, PAGE = 4096 };
  const size_t        pieces  = (bytes + PIECE - 1) / PIECE;
  cudaStream_t        stream  = PetscDefaultCudaStream;
  PetscErrorCode      error   = PETSC_SUCCESS;
  _Atomic cudaError_t failure = cudaSuccess;
  int                 device;

  PetscFunctionBegin;
  PetscCallCUDA(cudaGetDevice(&device));
  #pragma omp parallel num_threads(threads) if (pieces > 1)
  {
  #pragma omp master
    error = work(argument);
  #pragma omp for schedule(dynamic)
    for (size_t piece = 0; piece < pieces; piece++) {
      const size_t begin = piece * PIECE, end = PetscMin(bytes, begin + PIECE);

      for (size_t at = begin; at < end; at += PAGE) ((char *)to)[at] = 0;
      cudaError_t status = cudaSetDevice(device);
      if (status == cudaSuccess)
        status = cudaMemcpyAsync((char *)to + begin, (const char *)from + begin, end - begin, cudaMemcpyDeviceToHost, stream);
      if (status != cudaSuccess) failure = status;
    }
  }
  PetscCallCUDA(failure);
  PetscCallCUDA(cudaStreamSynchronize(stream));
  PetscCall(error);
  PetscCall(PetscLogGpuToCpu((PetscLogDouble)bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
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

PetscErrorCode DeviceAllocate(PETSC_UNUSED size_t bytes, PETSC_UNUSED void *pointer)
{
  return MatESSLARequireCUDA();
}

void DeviceRelease(PETSC_UNUSED void *memory) {}

PetscErrorCode DeviceCopy(PETSC_UNUSED Direction direction, PETSC_UNUSED void *to, PETSC_UNUSED const void *from, PETSC_UNUSED size_t bytes)
{
  return MatESSLARequireCUDA();
}

PetscErrorCode DeviceDownloadWhile(PETSC_UNUSED int threads, PETSC_UNUSED void *to, PETSC_UNUSED const void *from,
                                   PETSC_UNUSED size_t bytes, PETSC_UNUSED PetscErrorCode (*work)(void *), PETSC_UNUSED void *argument)
{
  return MatESSLARequireCUDA();
}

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
