/* Takes the CUDA backend's place in a build without it. */
#include "core/backend.h"
#include "core/error.h"

EsslaStatus essla_cuda_backend(const Backend **backend)
{
  *backend = NULL;
  return FAILURE(ESSLA_ERROR_UNSUPPORTED, "this ESSLA was built without CUDA: build it against a CUDA-enabled PETSc, or with CUDA=1");
}
