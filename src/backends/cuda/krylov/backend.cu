#include "backends/cuda/cuda.cuh"
#include "core/krylov/backend.h"

const KrylovBackend essla_cuda_krylov = {};
