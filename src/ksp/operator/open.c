/* PETSc's vectors and dense matrices in a solver's memory. Those on the host are copied for a solver on the GPU. */
#include "operator.h"
#include <petsc/private/vecimpl.h>

static PetscErrorCode Stage(const Place *place, size_t bytes, PetscBool filled, double **values, double **host_values)
{
  PetscFunctionBegin;
  if (bytes == 0) PetscFunctionReturn(PETSC_SUCCESS);
  *host_values = *values;
  PetscCall(PlaceAllocate(place, bytes, values));
  if (filled) PetscCallESSLA(place->backend->copy(&place->run, *values, *host_values, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Even a copy of nothing waits for the kernels that use the memory. */
static PetscErrorCode Unstage(const Place *place, size_t bytes, VecAccess access, double **values, double *host_values)
{
  PetscFunctionBegin;
  if (!host_values) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallESSLA(place->backend->copy(&place->run, host_values, *values, access == VEC_READ ? 0 : bytes));
  PlaceRelease(place, values);
  *values = host_values;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static size_t BytesOfVec(const OpenVec *open)
{
  return (size_t)open->vector->map->n * sizeof(double);
}

PetscErrorCode PlaceOpenVec(const Place *place, Vec vector, VecAccess access, OpenVec *open)
{
  const PetscBool     host   = (PetscBool)(place->device == ESSLA_DEVICE_CPU);
  PetscScalar       **array  = &open->values;
  const PetscScalar **input  = (const PetscScalar **)array;
  PetscMemType        memory = PETSC_MEMTYPE_HOST;

  PetscFunctionBegin;
  *open = (OpenVec){.vector = vector, .access = access};
  if (access == VEC_READ) PetscCall(host ? VecGetArrayRead(vector, input) : VecGetArrayReadAndMemType(vector, input, &memory));
  else if (access == VEC_WRITE) PetscCall(host ? VecGetArrayWrite(vector, array) : VecGetArrayWriteAndMemType(vector, array, &memory));
  else PetscCall(host ? VecGetArray(vector, array) : VecGetArrayAndMemType(vector, array, &memory));
  if (!host && !PetscMemTypeDevice(memory))
    PetscCall(Stage(place, BytesOfVec(open), (PetscBool)(access != VEC_WRITE), array, &open->host_values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlaceCloseVec(const Place *place, OpenVec *open)
{
  const PetscBool     host   = (PetscBool)(place->device == ESSLA_DEVICE_CPU);
  Vec                 vector = open->vector;
  PetscScalar       **array  = &open->values;
  const PetscScalar **input  = (const PetscScalar **)array;

  PetscFunctionBegin;
  PetscCall(Unstage(place, BytesOfVec(open), open->access, array, open->host_values));
  if (open->access == VEC_READ) PetscCall(host ? VecRestoreArrayRead(vector, input) : VecRestoreArrayReadAndMemType(vector, input));
  else if (open->access == VEC_WRITE) PetscCall(host ? VecRestoreArrayWrite(vector, array) : VecRestoreArrayWriteAndMemType(vector, array));
  else PetscCall(host ? VecRestoreArray(vector, array) : VecRestoreArrayAndMemType(vector, array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static size_t BytesOfDense(const OpenDense *open)
{
  const size_t rows = (size_t)open->matrix->rmap->n, columns = (size_t)open->matrix->cmap->N;

  return rows && columns ? ((columns - 1) * (size_t)open->stride + rows) * sizeof(double) : 0;
}

/* The calls that lend a dense matrix's array on one device, or those that take it back. */
typedef struct {
  PetscErrorCode (*read)(Mat, const PetscScalar **), (*write)(Mat, PetscScalar **), (*update)(Mat, PetscScalar **);
} DenseCalls;

static const DenseCalls get[] = {
    {MatDenseGetArrayRead, MatDenseGetArrayWrite, MatDenseGetArray},
#if defined(PETSC_HAVE_CUDA)
    {MatDenseCUDAGetArrayRead, MatDenseCUDAGetArrayWrite, MatDenseCUDAGetArray},
#endif
};

static const DenseCalls restore[] = {
    {MatDenseRestoreArrayRead, MatDenseRestoreArrayWrite, MatDenseRestoreArray},
#if defined(PETSC_HAVE_CUDA)
    {MatDenseCUDARestoreArrayRead, MatDenseCUDARestoreArrayWrite, MatDenseCUDARestoreArray},
#endif
};

static PetscErrorCode CallOn(const DenseCalls *calls, OpenDense *open)
{
  if (open->access == VEC_READ) return calls->read(open->matrix, (const PetscScalar **)&open->values);
  return (open->access == VEC_WRITE ? calls->write : calls->update)(open->matrix, &open->values);
}

PetscErrorCode PlaceOpenDense(const Place *place, Mat matrix, VecAccess access, OpenDense *open)
{
  PetscFunctionBegin;
  *open = (OpenDense){.matrix = matrix, .access = access, .lender = MatESSLADenseIsOnGPU(matrix) ? place->device : ESSLA_DEVICE_CPU};
  PetscCall(MatDenseGetLDA(matrix, &open->stride));
  /* What lies between the columns belongs to others, and must survive. */
  if (access == VEC_WRITE && open->stride > matrix->rmap->n) open->access = VEC_UPDATE;
  PetscCall(CallOn(&get[open->lender], open));
  if (open->lender != place->device)
    PetscCall(Stage(place, BytesOfDense(open), (PetscBool)(open->access != VEC_WRITE), &open->values, &open->host_values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlaceCloseDense(const Place *place, OpenDense *open)
{
  PetscFunctionBegin;
  PetscCall(Unstage(place, BytesOfDense(open), open->access, &open->values, open->host_values));
  PetscCall(CallOn(&restore[open->lender], open));
  PetscFunctionReturn(PETSC_SUCCESS);
}
