/* A solver's device: its memory and its stream. */
#include "operator.h"
#include <petsc/private/vecimpl.h>

#if defined(PETSC_HAVE_CUDA)
  #include <petscdevice_cuda.h>
#endif

void PlaceFollowStream(PETSC_UNUSED Place *place)
{
#if defined(PETSC_HAVE_CUDA)
  place->run.stream = PetscDefaultCudaStream;
#endif
}

static bool HasGPUType(Vec vector)
{
  return strstr(((PetscObject)vector)->type_name, VECCUDA);
}

/* A vector that is bound to the CPU lends no array on the GPU. Nor do its duplicates, though they are not marked as bound. */
EsslaDevice DeviceOfVec(Vec vector)
{
  return HasGPUType(vector) && vector->ops->getarrayandmemtype ? ESSLA_DEVICE_CUDA : ESSLA_DEVICE_CPU;
}

/* Under VecDuplicate() alone, the duplicate of a bound vector's duplicate would have no array at all. */
PetscErrorCode DuplicateVecOnItsDevice(Vec vector, Vec *duplicate)
{
  PetscFunctionBegin;
  PetscCall(VecDuplicate(vector, duplicate));
  if (HasGPUType(vector) && DeviceOfVec(vector) == ESSLA_DEVICE_CPU) PetscCall(VecBindToCPU(*duplicate, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlaceOfMat(Mat M, EsslaDevice device, Place *place)
{
  Mat_ESSLA *context;

  PetscFunctionBegin;
  *place = (Place){.comm = PetscObjectComm((PetscObject)M), .device = device};
  PetscCallMPI(MPI_Comm_size(place->comm, &place->ranks));
  PetscCallESSLA(essla_find_backend(place->device, &place->backend));
  PetscCall(MatESSLAFindContext(M, &context));
  if (context) memcpy(place->settings, context->settings, sizeof place->settings);
  else PetscCall(MatESSLAReadSettings(M, place->settings));
  place->run.threads = PetscESSLAThreads((PetscInt)place->settings[SETTING_THREADS]);
  place->run.isa     = (EsslaIsa)place->settings[SETTING_ISA];
  PlaceFollowStream(place);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlaceAllocate(const Place *place, size_t bytes, void *pointer)
{
  PetscFunctionBegin;
  PetscCallESSLA(place->backend->allocate(bytes, pointer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlaceAllocateOnAll(const Place *place, size_t bytes, void *pointer)
{
  PetscFunctionBegin;
  memset(pointer, 0, sizeof(void *));
  const PetscErrorCode error = MatESSLAAgree(place->comm, PlaceAllocate(place, bytes, pointer));
  if (error) PlaceRelease(place, pointer);
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void PlaceRelease(const Place *place, void *pointer)
{
  void *memory;

  memcpy(&memory, pointer, sizeof memory);
  if (memory) place->backend->release(memory);
  memset(pointer, 0, sizeof memory);
}

PetscErrorCode PlaceSum(const Place *place, int count, double *values)
{
  enum { BATCH = 1024 };
  double on_host[BATCH];

  PetscFunctionBegin;
  for (int first = 0; place->ranks > 1 && first < count; first += BATCH) {
    const int batch = PetscMin(count - first, BATCH);
    PetscCallESSLA(place->backend->copy(&place->run, on_host, values + first, (size_t)batch * sizeof *values));
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, on_host, batch, MPI_DOUBLE, MPI_SUM, place->comm));
    PetscCallESSLA(place->backend->copy(&place->run, values + first, on_host, (size_t)batch * sizeof *values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
