#include "backends/cuda/cuda.cuh"
#include "core/precision/backend.h"

const PrecisionBackend essla_cuda_precision = {};
