#include "backends/cuda/cuda.cuh"
#include "core/multigrid/backend.h"

const MultigridBackend essla_cuda_multigrid = {};
