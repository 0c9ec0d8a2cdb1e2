/* What the race needs of CUDA. */
#ifndef BENCH_GPU_H
#define BENCH_GPU_H

#include <petscmat.h>

#if PetscDefined(HAVE_CUDA)
PetscErrorCode GpuSynchronize(void);
PetscErrorCode GpuGetName(char *name, size_t room);
PetscErrorCode GpuMemoryInUse(double *bytes);

/* CUDA keeps no peak, so between these two a thread keeps asking for the memory in use. */
PetscErrorCode GpuWatchMemory(void);
PetscErrorCode GpuMostMemorySeen(double *bytes);

/* Makes PETSc copy a sequential GPU matrix to the device now. */
PetscErrorCode GpuUpload(Mat A);

PetscErrorCode GpuAllocate(size_t bytes, void **memory);
PetscErrorCode GpuFree(void *memory);
PetscErrorCode GpuSetBytes(void *memory, int byte, size_t bytes);

/* A copy of a host array, in new memory. */
PetscErrorCode GpuDuplicate(const void *host, size_t bytes, void **memory);

/* Either side may be on the host. */
PetscErrorCode GpuCopy(void *to, const void *from, size_t bytes);

/* Packs `count` pieces of `size` bytes, which lie `pitch` bytes apart on the device, into a host array. */
PetscErrorCode GpuGather(void *to, const void *from, size_t size, size_t pitch, size_t count);

/* Forgets a failed call's error, which the next launch would otherwise report as its own. */
PetscErrorCode GpuClearError(void);

/* The best of several copies, in bytes read and written a second. */
PetscErrorCode GpuTimeCopies(size_t bytes, int passes, double *bandwidth);
#else
  /* No race has LAYOUT_GPU then, so these only have to compile. */
  #define GpuSynchronize()       PETSC_ERR_SUP
  #define GpuGetName(...)        PETSC_ERR_SUP
  #define GpuMemoryInUse(...)    PETSC_ERR_SUP
  #define GpuWatchMemory()       PETSC_ERR_SUP
  #define GpuMostMemorySeen(...) PETSC_ERR_SUP
  #define GpuUpload(...)         PETSC_ERR_SUP
  #define GpuTimeCopies(...)     PETSC_ERR_SUP
  #define GpuAllocate(...)       PETSC_ERR_SUP
  #define GpuFree(...)           PETSC_ERR_SUP
  #define GpuSetBytes(...)       PETSC_ERR_SUP
  #define GpuDuplicate(...)      PETSC_ERR_SUP
  #define GpuCopy(...)           PETSC_ERR_SUP
  #define GpuGather(...)         PETSC_ERR_SUP
  #define GpuClearError()        PETSC_ERR_SUP
#endif

#endif
