// The GPU's table for the products of solvers, and its choice of method.
#include "backends/cuda/operands.cuh"
#include "backends/cuda/solve/reduce.cuh"

namespace essla
{

static const Method &method_for(const FusedJob &job)
{
  constexpr int LONG_ROW = 24; // from this mean length on, a row keeps several lanes busy
  if (job.plan) return job.product.columns > 1 ? COLUMNS_BY_TILES : BY_TILES;
  return job.product.columns > 1 || job.csr->entries >= int64_t{LONG_ROW} * job.csr->rows ? BY_ROWS : BY_WINDOWS;
}

static size_t room(const Execution *, const FusedJob *job)
{
  const int64_t piece_sums = job->plan && job->product.columns > 1 ? job->plan->segments : 0;
  return (method_for(*job).partial_dots(*job) + piece_sums) * job->product.columns * sizeof(double);
}

static EsslaStatus apply_fused(const Execution *run, const FusedJob *job)
{
  const Method &method = method_for(*job);
  TRY(method.apply(run, *job));
  if (!job->product.w) return ESSLA_OK;
  return add_partial_sums(run, job->product.columns, method.partial_dots(*job), static_cast<const double *>(job->room), job->product.dots);
}

static constexpr FusedBackend make_table()
{
  FusedBackend fused = {};
  fused.room         = room;
  fused.apply        = apply_fused;
  return fused;
}

} // namespace essla

const FusedBackend essla_cuda_fused = essla::make_table();
