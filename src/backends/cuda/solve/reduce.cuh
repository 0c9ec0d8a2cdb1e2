// Sums over a block and over a grid, always in the same order.
#pragma once
#include "backends/cuda/cuda.cuh"

namespace essla
{

// Every thread of the block calls it, and every one gets the result.
DEVICE double block_sum(double value)
{
  __shared__ double of_warp[WARP];
  value = warp_sum(value);
  __syncthreads();
  if (lane_number() == 0) of_warp[threadIdx.x / WARP] = value;
  __syncthreads();
  return warp_sum(lane_number() < blockDim.x / WARP ? of_warp[lane_number()] : 0);
}

// For each of `sums` runs of `count` partial sums, laid end to end, writes the total.
EsslaStatus add_partial_sums(const Execution *run, int sums, int64_t count, const double *partial, double *totals);

} // namespace essla
