#include "core/precision/backend.h"

const PrecisionBackend essla_cpu_precision = {0};
