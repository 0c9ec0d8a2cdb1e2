#include "core/multigrid/backend.h"

const MultigridBackend essla_cpu_multigrid = {0};
