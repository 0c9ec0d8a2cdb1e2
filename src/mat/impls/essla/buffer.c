#include "core/backend.h"
#include "esslaimpl.h"

#if defined(PETSC_HAVE_CUDA)
  #include <petscdevice_cuda.h>
#endif

PetscErrorCode BufferFree(Buffer *buffer)
{
  const Backend *backend;

  PetscFunctionBegin;
  PetscCallESSLA(essla_find_backend(buffer->device, &backend));
  backend->release(buffer->memory);
  *buffer = (Buffer){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The contents are lost if it grows or moves. The memory is never NULL afterwards. */
PetscErrorCode BufferReserve(Buffer *buffer, EsslaDevice device, size_t bytes)
{
  const Backend *backend;
  void          *memory;

  PetscFunctionBegin;
  if (buffer->memory && buffer->device == device && buffer->bytes >= bytes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BufferFree(buffer));
  PetscCallESSLA(essla_find_backend(device, &backend));
  PetscCallESSLA(backend->allocate(bytes, &memory));
  *buffer = (Buffer){device, bytes, memory};
  PetscFunctionReturn(PETSC_SUCCESS);
}

#if defined(PETSC_HAVE_CUDA)

/* Copies `lines` pieces of `width` bytes, each a pitch after the last, and waits. */
static PetscErrorCode CopyLines(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t lines,
                                EsslaDevice target)
{
  const enum cudaMemcpyKind kind = target == ESSLA_DEVICE_CUDA ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;

  PetscFunctionBegin;
  if (width == 0 || lines == 0) PetscFunctionReturn(PETSC_SUCCESS);
  if (to_pitch == from_pitch && to_pitch == width) PetscCallCUDA(cudaMemcpyAsync(to, from, width * lines, kind, PetscDefaultCudaStream));
  else PetscCallCUDA(cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, lines, kind, PetscDefaultCudaStream));
  PetscCallCUDA(cudaStreamSynchronize(PetscDefaultCudaStream));
  if (target == ESSLA_DEVICE_CUDA) PetscCall(PetscLogCpuToGpu((PetscLogDouble)(width * lines)));
  else PetscCall(PetscLogGpuToCpu((PetscLogDouble)(width * lines)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#else

static PetscErrorCode CopyLines(PETSC_UNUSED void *to, PETSC_UNUSED size_t to_pitch, PETSC_UNUSED const void *from,
                                PETSC_UNUSED size_t from_pitch, PETSC_UNUSED size_t width, PETSC_UNUSED size_t lines,
                                PETSC_UNUSED EsslaDevice target)
{
  return MatESSLARequireCUDA();
}

#endif

/* From one device to the other. It waits, so the host's side may be used on return. */
PetscErrorCode BytesCopyTo(EsslaDevice target, void *to, const void *from, size_t bytes)
{
  return CopyLines(to, bytes, from, bytes, bytes, 1, target);
}

PetscErrorCode BufferFill(Buffer *buffer, size_t offset, const void *host, size_t bytes)
{
  char *to = (char *)buffer->memory + offset;

  return buffer->device == ESSLA_DEVICE_CPU ? PetscMemcpy(to, host, bytes) : BytesCopyTo(buffer->device, to, host, bytes);
}

/* From one device to the other. The two have the same sizes and layout. */
PetscErrorCode DenseCopyTo(EsslaDevice target, const EsslaDense *from, const EsslaDense *to)
{
  const size_t scalar = sizeof(PetscScalar), rows = (size_t)from->rows, columns = (size_t)from->columns;
  const bool   by_rows = from->layout == ESSLA_ROW_MAJOR;

  return CopyLines(to->values, (size_t)to->stride * scalar, from->values, (size_t)from->stride * scalar,
                   (by_rows ? columns : rows) * scalar, by_rows ? rows : columns, target);
}
