#include "backends/cuda/cuda.cuh"
#include "core/spmm/backend.h"

const SpmmBackend essla_cuda_spmm = {};
