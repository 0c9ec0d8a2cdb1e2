/* What the race needs of CUDA. */
#ifndef BENCH_GPU_H
#define BENCH_GPU_H

#include <petscmat.h>

#if PetscDefined(HAVE_CUDA)
PetscErrorCode GpuSynchronize(void);
PetscErrorCode GpuGetName(char *name, size_t room);
PetscErrorCode GpuMemoryInUse(double *bytes);

/* Makes PETSc copy a sequential GPU matrix to the device now. */
PetscErrorCode GpuUpload(Mat A);

/* The best of several copies, in bytes read and written a second. */
PetscErrorCode GpuTimeCopies(size_t bytes, int passes, double *bandwidth);
#else
  /* No race has LAYOUT_GPU then, so these only have to compile. */
  #define GpuSynchronize()    PETSC_ERR_SUP
  #define GpuGetName(...)     PETSC_ERR_SUP
  #define GpuMemoryInUse(...) PETSC_ERR_SUP
  #define GpuUpload(...)      PETSC_ERR_SUP
  #define GpuTimeCopies(...)  PETSC_ERR_SUP
#endif

#endif
