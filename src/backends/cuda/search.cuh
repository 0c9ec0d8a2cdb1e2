#pragma once
#include "backends/cuda/cuda.cuh"

namespace essla
{

// The first of `count` places whose rising `start` is `wanted` or more, or else `count`. The warp probes 32 places at a time.
template <typename Start> DEVICE int32_t warp_lower_bound(int32_t count, int64_t wanted, Start start)
{
  int32_t low = 0, high = count;
  while (low < high) {
    const int32_t stride = (high - low + WARP - 1) / WARP;
    const int64_t probe  = low + int64_t{stride} * lane_number();
    const int     before = __popc(__ballot_sync(WHOLE_WARP, probe < high && start(probe) < wanted));
    if (before == 0) break;
    high = min(int64_t{high}, low + int64_t{stride} * before);
    low += stride * (before - 1) + 1;
  }
  return low;
}

} // namespace essla
