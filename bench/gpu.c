#include "gpu.h"

#if PetscDefined(HAVE_CUDA)
  #include <petscdevice_cuda.h>
  #include <pthread.h>
  #include <stdatomic.h>

PetscErrorCode GpuSynchronize(void)
{
  PetscFunctionBeginUser;
  PetscCallCUDA(cudaDeviceSynchronize());
  PetscFunctionReturn(0);
}

PetscErrorCode GpuGetName(char *name, size_t room)
{
  struct cudaDeviceProp properties;
  int                   device;

  PetscFunctionBeginUser;
  PetscCall(PetscDeviceInitialize(PETSC_DEVICE_CUDA));
  PetscCallCUDA(cudaGetDevice(&device));
  PetscCallCUDA(cudaGetDeviceProperties(&properties, device));
  PetscCall(
      PetscSNPrintf(name, room, "%s, cuSPARSE %d.%d.%d", properties.name, CUSPARSE_VER_MAJOR, CUSPARSE_VER_MINOR, CUSPARSE_VER_PATCH));
  PetscFunctionReturn(0);
}

PetscErrorCode GpuMemoryInUse(double *bytes)
{
  size_t available, total;

  PetscFunctionBeginUser;
  PetscCall(GpuSynchronize());
  PetscCallCUDA(cudaMemGetInfo(&available, &total));
  *bytes = (double)(total - available);
  PetscFunctionReturn(0);
}

static struct {
  pthread_t   thread;
  int         device;
  atomic_bool stop;
  double      most;
} watch;

static void *Watch(void *unused)
{
  size_t available, total;
  bool   last = false;

  if (cudaSetDevice(watch.device) != cudaSuccess) return unused;
  while (!last) {
    last = watch.stop;
    if (cudaMemGetInfo(&available, &total) == cudaSuccess) watch.most = fmax(watch.most, (double)(total - available));
  }
  return unused;
}

PetscErrorCode GpuWatchMemory(void)
{
  PetscFunctionBeginUser;
  PetscCallCUDA(cudaGetDevice(&watch.device));
  watch.stop = false;
  watch.most = NAN;
  PetscCheck(!pthread_create(&watch.thread, NULL, Watch, NULL), PETSC_COMM_SELF, PETSC_ERR_SYS,
             "cannot start a thread to watch the memory");
  PetscFunctionReturn(0);
}

PetscErrorCode GpuMostMemorySeen(double *bytes)
{
  PetscFunctionBeginUser;
  watch.stop = true;
  PetscCheck(!pthread_join(watch.thread, NULL), PETSC_COMM_SELF, PETSC_ERR_SYS, "cannot stop the thread that watches the memory");
  *bytes = watch.most;
  PetscFunctionReturn(0);
}

PetscErrorCode GpuUpload(Mat A)
{
  const PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(MatSeqAIJCUSPARSEGetArrayRead(A, &values));
  PetscCall(MatSeqAIJCUSPARSERestoreArrayRead(A, &values));
  PetscFunctionReturn(0);
}

PetscErrorCode GpuAllocate(size_t bytes, void **memory)
{
  PetscFunctionBeginUser;
  PetscCallCUDA(cudaMalloc(memory, bytes ? bytes : 1));
  PetscFunctionReturn(0);
}

PetscErrorCode GpuFree(void *memory)
{
  PetscFunctionBeginUser;
  PetscCallCUDA(cudaFree(memory));
  PetscFunctionReturn(0);
}

PetscErrorCode GpuSetBytes(void *memory, int byte, size_t bytes)
{
  PetscFunctionBeginUser;
  PetscCallCUDA(cudaMemset(memory, byte, bytes));
  PetscFunctionReturn(0);
}

PetscErrorCode GpuDuplicate(const void *host, size_t bytes, void **memory)
{
  PetscFunctionBeginUser;
  PetscCall(GpuAllocate(bytes, memory));
  PetscCall(GpuCopy(*memory, host, bytes));
  PetscFunctionReturn(0);
}

PetscErrorCode GpuCopy(void *to, const void *from, size_t bytes)
{
  PetscFunctionBeginUser;
  PetscCallCUDA(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  PetscFunctionReturn(0);
}

PetscErrorCode GpuGather(void *to, const void *from, size_t size, size_t pitch, size_t count)
{
  PetscFunctionBeginUser;
  PetscCallCUDA(cudaMemcpy2D(to, size, from, pitch, size, count, cudaMemcpyDeviceToHost));
  PetscFunctionReturn(0);
}

PetscErrorCode GpuClearError(void)
{
  (void)cudaGetLastError();
  return GpuSynchronize();
}

PetscErrorCode GpuTimeCopies(size_t bytes, int passes, double *bandwidth)
{
  const int copies = 8; /* to hide the launches */
  void     *from, *to;

  PetscFunctionBeginUser;
  PetscCallCUDA(cudaMalloc(&from, bytes));
  PetscCallCUDA(cudaMalloc(&to, bytes));
  PetscCallCUDA(cudaMemset(from, 0x5a, bytes));
  *bandwidth = 0;
  for (int pass = 0; pass < passes; pass++) {
    PetscCall(GpuSynchronize());
    const double start = MPI_Wtime();
    for (int copy = 0; copy < copies; copy++) PetscCallCUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, NULL));
    PetscCall(GpuSynchronize());
    *bandwidth = fmax(*bandwidth, 2.0 * copies * (double)bytes / (MPI_Wtime() - start));
  }
  PetscCallCUDA(cudaFree(from));
  PetscCallCUDA(cudaFree(to));
  PetscFunctionReturn(0);
}

#endif
