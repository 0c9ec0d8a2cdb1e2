// A block sums one patch of the result in its registers. Its threads first find the layers that keep anything, a batch at a time.
// Those then go through a ring of stages in shared memory, each fetched while earlier ones are multiplied.
#include "backends/cuda/spamm/engines.cuh"
#include <cub/block/block_scan.cuh>
#include <cuda_pipeline.h>

namespace essla::spamm
{

constexpr uint32_t ALL_KEPT = (1u << PATCH_TILES) - 1;

template <typename Engine> struct Shared {
  using Real = typename Engine::Real;

  struct alignas(16) Stage {
    Real left[PATCH_SIDE][TILE_EDGE * Engine::LEFT_STRIDE], right[PATCH_SIDE][TILE_EDGE * Engine::RIGHT_STRIDE];
  } stages[Engine::STAGES];
  int4     left_slots[Engine::THREADS], right_slots[Engine::THREADS];
  uint32_t kept[Engine::THREADS];
};

template <typename Engine> using PatchSums = typename Engine::Sum[PATCH_TILES][2 * Engine::PAIRS];

// Returns their count.
template <typename Engine> DEVICE int find_layers(const Sweep &plan, int64_t first, int64_t end, Shared<Engine> &shared)
{
  const int64_t own = first + threadIdx.x;
  Layer         layer;
  int           place, count;
  layer.kept = 0;
  if (own < end) {
    const PatchPair pair = plan.pairs[own / PATCH_SIDE];
    layer                = layer_of(&plan.left.patches[pair.left], &plan.right.patches[pair.right], own % PATCH_SIDE, plan.threshold);
  }
  __syncthreads();
  cub::BlockScan<int, Engine::THREADS, cub::BLOCK_SCAN_WARP_SCANS>().ExclusiveSum(layer.kept != 0, place, count);
  if (layer.kept) {
    shared.left_slots[place]  = {layer.left[0], layer.left[1], layer.left[2], layer.left[3]};
    shared.right_slots[place] = {layer.right[0], layer.right[1], layer.right[2], layer.right[3]};
    shared.kept[place]        = layer.kept;
  }
  __syncthreads();
  return count;
}

template <typename Engine, int STRIDE, typename Real>
DEVICE void fetch_tiles(const void *values, int4 slots, Real (*to)[TILE_EDGE * STRIDE])
{
  constexpr int COUNT = 16 / sizeof(Real), AT_ONCE = Engine::THREADS * COUNT;
  const int     slot[] = {slots.x, slots.y, slots.z, slots.w}, own = threadIdx.x * COUNT;
  UNROLLED_FOR (int n = 0; n < PATCH_SIDE; n++) {
    if (slot[n] == NO_SLOT) continue;
    const Real *from = static_cast<const Real *>(values) + int64_t{slot[n]} * TILE_VALUES + own;
    UNROLLED_FOR (int k = 0; k < TILE_VALUES; k += AT_ONCE)
      __pipeline_memcpy_async(&to[n][(k / TILE_EDGE + own / TILE_EDGE) * STRIDE + own % TILE_EDGE], from + k, 16);
  }
}

template <typename Engine> DEVICE void fetch_layer(const Sweep &plan, int layer, int count, Shared<Engine> &shared)
{
  if (layer < count) {
    auto &stage = shared.stages[static_cast<unsigned>(layer) % Engine::STAGES];
    fetch_tiles<Engine, Engine::LEFT_STRIDE>(plan.left.values, shared.left_slots[layer], stage.left);
    fetch_tiles<Engine, Engine::RIGHT_STRIDE>(plan.right.values, shared.right_slots[layer], stage.right);
  }
  __pipeline_commit();
}

// A tile that was not fetched is loaded all the same, and never used.
template <typename Engine, int UNROLLING>
DEVICE void multiply_layer(const typename Shared<Engine>::Stage &stage, uint32_t kept, PatchSums<Engine> &sums)
{
#pragma unroll UNROLLING
  for (int k = 0; k < TILE_EDGE; k += Engine::DEPTH) {
    typename Engine::Right right[PATCH_SIDE];
    UNROLLED_FOR (int j = 0; j < PATCH_SIDE; j++) right[j] = Engine::load_right(stage.right[j], k);
    UNROLLED_FOR (int i = 0; i < PATCH_SIDE; i++) {
      if (!has_row(kept, i)) continue;
      const typename Engine::Left left = Engine::load_left(stage.left[i], k);
      UNROLLED_FOR (int j = 0; j < PATCH_SIDE; j++)
        if (kept >> (i * PATCH_SIDE + j) & 1) Engine::multiply(sums[i * PATCH_SIDE + j], left, right[j]);
    }
  }
}

template <typename Engine> DEVICE void write_sums(const PatchSums<Engine> &sums, const Patch *patch, const Place &result)
{
  using Real = typename Engine::Real;
  UNROLLED_FOR (int t = 0; t < PATCH_TILES; t++) {
    if (patch->slot[t] == NO_SLOT) continue;
    const TileView view = view_of(&result, patch, t);
    UNROLLED_FOR (int p = 0; p < Engine::PAIRS; p++)
      Run<Real, 2>{{Real(sums[t][2 * p]), Real(sums[t][2 * p + 1])}}.write(result.values, view, Engine::row(p), Engine::column(p));
  }
}

template <typename Engine>
static __global__ __launch_bounds__(Engine::THREADS, Engine::BLOCKS) void multiply_patches(const __grid_constant__ Sweep plan, Place result)
{
  extern __shared__ int4 memory[];
  auto                  &shared = *reinterpret_cast<Shared<Engine> *>(memory);
  const int64_t          end    = int64_t{plan.first_pair[blockIdx.x + 1]} * PATCH_SIDE;
  PatchSums<Engine>      sums   = {};
  for (int64_t first = int64_t{plan.first_pair[blockIdx.x]} * PATCH_SIDE; first < end; first += Engine::THREADS) {
    const int count = find_layers(plan, first, end, shared);
    for (int layer = 0; layer < Engine::STAGES - 1; layer++) fetch_layer(plan, layer, count, shared);
    for (int layer = 0; layer < count; layer++) {
      const auto    &stage = shared.stages[static_cast<unsigned>(layer) % Engine::STAGES];
      const uint32_t kept  = shared.kept[layer];
      __pipeline_wait_prior(Engine::STAGES - 2);
      __syncthreads();
      fetch_layer(plan, layer + Engine::STAGES - 1, count, shared);
      if (kept == ALL_KEPT) multiply_layer<Engine, 4>(stage, ALL_KEPT, sums);
      else multiply_layer<Engine, 2>(stage, kept, sums);
    }
  }
  write_sums<Engine>(sums, &plan.result.patches[blockIdx.x], result);
}

template <typename Engine> static EsslaStatus multiply_on(Workshop *shop, const Sweep *plan, const Place *result)
{
  constexpr size_t bytes = sizeof(Shared<Engine>);
  if (status_of(cudaFuncSetAttribute(multiply_patches<Engine>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes)) != ESSLA_OK)
    return FAILURE(ESSLA_ERROR_UNSUPPORTED, "this GPU cannot give a block the %zu bytes of shared memory that SpAMM needs for this type",
                   bytes);
  return launch(multiply_patches<Engine>, {plan->result.count, Engine::THREADS, bytes}, &shop->run, *plan, *result);
}

EsslaStatus multiply(Workshop *shop, const Sweep *plan, const Place *result)
{
  if (shop->scalar == ESSLA_SCALAR_FLOAT64) return multiply_on<Fp64Engine>(shop, plan, result);
  if (shop->scalar == ESSLA_SCALAR_BFLOAT16) return multiply_on<Bf16Engine>(shop, plan, result);
  return shop->uses_tf32 ? multiply_on<Tf32Engine>(shop, plan, result) : multiply_on<Fp32Engine>(shop, plan, result);
}

} // namespace essla::spamm
