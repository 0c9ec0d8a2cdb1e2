#include "core/spgemm/backend.h"

const SpgemmBackend essla_cpu_spgemm = {0};
