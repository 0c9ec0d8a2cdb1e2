/* Memory on either device, and copies between the two. */
#pragma once
#include <petscessla.h>

/* It only grows, so that repeated products allocate nothing. */
typedef struct {
  EsslaDevice device;
  size_t      bytes;
  void       *memory;
} Buffer;

PetscErrorCode BufferReserve(Buffer *buffer, EsslaDevice device, size_t bytes);
PetscErrorCode BufferFree(Buffer *buffer);
PetscErrorCode BufferFill(Buffer *buffer, size_t offset, const void *host, size_t bytes);
PetscErrorCode BytesCopyTo(EsslaDevice target, void *to, const void *from, size_t bytes);
PetscErrorCode DenseCopyTo(EsslaDevice target, const EsslaDense *from, const EsslaDense *to);
