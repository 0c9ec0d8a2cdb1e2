#include "core/krylov/backend.h"

const KrylovBackend essla_cpu_krylov = {0};
