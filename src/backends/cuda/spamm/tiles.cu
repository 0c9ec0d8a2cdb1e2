// Measuring and copying tiles. A warp takes one, and a block a row of a patch.
#include "backends/cuda/spamm/share.cuh"

namespace essla::spamm
{

DEVICE int own_tile()
{
  return blockIdx.x % PATCH_SIDE * PATCH_SIDE + threadIdx.x / WARP;
}

template <typename Real> static __global__ void measure_tiles(Place place, Patch *patches)
{
  Patch            *patch = &patches[blockIdx.x / PATCH_SIDE];
  const Share<Real> share(place.values, along_memory(view_of(&place, patch, own_tile())));
  double            scale = 1, squares = 0;
  if constexpr (sizeof(Real) == sizeof(double)) {
    unsigned largest = 0;
    UNROLLED_FOR (int k = 0; k < TILE_EDGE; k++) largest = max(largest, __double2hiint(share[k]) & INT32_MAX);
    scale = safe_scale(__hiloint2double(__reduce_max_sync(WHOLE_WARP, largest), 0));
  }
  UNROLLED_FOR (int k = 0; k < TILE_EDGE; k++) squares += (scale * share[k]) * (scale * share[k]);
  squares = warp_sum(squares);
  if (lane_number() == 0) patch->norm[own_tile()] = norm_from_squares(squares, scale);
}

template <typename Real> static __global__ void move_tiles(Place from, Place to, const Patch *patches)
{
  const Patch *patch = &patches[blockIdx.x / PATCH_SIDE];
  if (patch->slot[own_tile()] == NO_SLOT) return;
  Share<Real>(from.values, view_of(&from, patch, own_tile())).write(to.values, view_of(&to, patch, own_tile()));
}

static Grid warp_for_each_tile(int32_t patches)
{
  return {int64_t{patches} * PATCH_SIDE, PATCH_SIDE * WARP};
}

EsslaStatus measure(Workshop *shop, const Place *place, Patch *patches, int32_t count)
{
  static constexpr decltype(&measure_tiles<double>) kernels[] = {measure_tiles<double>, measure_tiles<float>, measure_tiles<__nv_bfloat16>};
  return launch(kernels[shop->scalar], warp_for_each_tile(count), &shop->run, *place, patches);
}

EsslaStatus move(Workshop *shop, const Place *from, const Place *to, const Patch *patches, int32_t count)
{
  static constexpr decltype(&move_tiles<double>) kernels[] = {move_tiles<double>, move_tiles<float>, move_tiles<__nv_bfloat16>};
  return launch(kernels[shop->scalar], warp_for_each_tile(count), &shop->run, *from, *to, patches);
}

EsslaStatus clear(Workshop *shop, const Place *dense)
{
  const Place  rows  = by_lines(*dense);
  const size_t bytes = scalar_bytes(shop->scalar);
  if (rows.rows == 0 || rows.columns == 0) return ESSLA_OK;
  return status_of(cudaMemset2DAsync(rows.values, rows.row_stride * bytes, 0, rows.columns * bytes, rows.rows, stream_of(&shop->run)));
}

} // namespace essla::spamm
