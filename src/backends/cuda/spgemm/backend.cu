#include "backends/cuda/cuda.cuh"
#include "core/spgemm/backend.h"

const SpgemmBackend essla_cuda_spgemm = {};
