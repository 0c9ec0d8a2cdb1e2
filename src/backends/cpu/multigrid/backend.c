#include "backends/cpu/multigrid/multigrid.h"

const MultigridBackend essla_cpu_multigrid = {
    .aggregate          = essla_cpu_aggregate,
    .release_aggregates = essla_cpu_release_aggregates,
    .factor_modes       = essla_cpu_factor_modes,
    .find_prolongator   = essla_cpu_find_prolongator,
    .smooth             = essla_cpu_smooth,
    .galerkin           = essla_cpu_galerkin,
};
