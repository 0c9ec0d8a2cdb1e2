#include "core/spmm/backend.h"

const SpmmBackend essla_cpu_spmm = {0};
