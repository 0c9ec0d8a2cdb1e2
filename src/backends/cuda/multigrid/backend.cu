// The CUDA backend's table for smoothed aggregation.
#include "backends/cuda/multigrid/multigrid.cuh"

namespace essla
{

static constexpr MultigridBackend make_multigrid_table()
{
  MultigridBackend table   = {};
  table.aggregate          = aggregate;
  table.release_aggregates = release_aggregates;
  table.factor_modes       = factor_modes;
  table.find_prolongator   = find_prolongator;
  table.smooth             = smooth;
  return table;
}

} // namespace essla

const MultigridBackend essla_cuda_multigrid = essla::make_multigrid_table();
