// A block sums one patch of the result in its registers. Its threads first find the layers that keep anything, a batch at a time.
// Those then go through a ring of stages in shared memory, each fetched while earlier ones are multiplied. The sums leave through that
// memory too, so that a warp writes a whole tile.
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
  };
  union {
    Stage stages[Engine::STAGES];
    Real  sums[PATCH_TILES][TILE_EDGE * Engine::LEFT_STRIDE];
  };
  int32_t  left_slots[PATCH_SIDE][Engine::THREADS], right_slots[PATCH_SIDE][Engine::THREADS];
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
    UNROLLED_FOR (int n = 0; n < PATCH_SIDE; n++) {
      shared.left_slots[n][place]  = layer.left[n];
      shared.right_slots[n][place] = layer.right[n];
    }
    shared.kept[place] = layer.kept;
  }
  __syncthreads();
  return count;
}

// Each quarter of the block fetches one tile.
template <typename Engine, int STRIDE, typename Real> DEVICE void stage_tile(const void *values, int32_t slot, Real *to)
{
  constexpr unsigned COUNT = 16 / sizeof(Real), FETCHERS = Engine::THREADS / PATCH_SIDE;
  if (slot == NO_SLOT) return;
  const unsigned own  = threadIdx.x % FETCHERS * COUNT;
  const Real    *from = static_cast<const Real *>(values) + int64_t{slot} * TILE_VALUES + own;
  to += own / TILE_EDGE * STRIDE + own % TILE_EDGE;
  UNROLLED_FOR (int k = 0; k < TILE_VALUES; k += FETCHERS * COUNT) __pipeline_memcpy_async(to + k / TILE_EDGE * STRIDE, from + k, 16);
}

template <typename Engine> DEVICE void fetch_layer(const Sweep &plan, int layer, int count, Shared<Engine> &shared)
{
  if (layer < count) {
    auto         &stage = shared.stages[static_cast<unsigned>(layer) % Engine::STAGES];
    const int     n     = threadIdx.x / (Engine::THREADS / PATCH_SIDE);
    const int32_t left = shared.left_slots[n][layer], right = shared.right_slots[n][layer];
    stage_tile<Engine, Engine::LEFT_STRIDE>(plan.left.values, left, stage.left[n]);
    stage_tile<Engine, Engine::RIGHT_STRIDE>(plan.right.values, right, stage.right[n]);
  }
  __pipeline_commit();
}

// A tile that was not fetched is loaded all the same, and never used. With no branch, all loads can come first.
template <typename Engine, int UNROLLING>
DEVICE void multiply_layer(const typename Shared<Engine>::Stage &stage, uint32_t kept, PatchSums<Engine> &sums)
{
#pragma unroll UNROLLING
  for (int k = 0; k < TILE_EDGE; k += Engine::DEPTH) {
    typename Engine::Right right[PATCH_SIDE];
    UNROLLED_FOR (int j = 0; j < PATCH_SIDE; j++) right[j] = Engine::load_right(stage.right[j], k);
    UNROLLED_FOR (int i = 0; i < PATCH_SIDE; i++) {
      if (Engine::SKIPPING == Skipping::BY_ROWS && !has_row(kept, i)) continue;
      const typename Engine::Left left = Engine::load_left(stage.left[i], k);
      UNROLLED_FOR (int j = 0; j < PATCH_SIDE; j++)
        if (kept >> (i * PATCH_SIDE + j) & 1) Engine::multiply(sums[i * PATCH_SIDE + j], left, right[j]);
    }
  }
}

template <int FIRST = 0, int COUNT = 1 << PATCH_SIDE, typename Use> DEVICE void with_constant(uint32_t choice, Use use)
{
  if constexpr (COUNT == 1) use(FIRST);
  else if (choice & COUNT / 2) with_constant<FIRST + COUNT / 2, COUNT / 2>(choice, use);
  else with_constant<FIRST, COUNT / 2>(choice, use);
}

// Each choice of a row's tiles has code of its own.
template <typename Engine> DEVICE void multiply_chosen(const typename Shared<Engine>::Stage &stage, uint32_t kept, PatchSums<Engine> &sums)
{
  constexpr int STEPS = 2;
#pragma unroll 1
  for (int k = 0; k < TILE_EDGE; k += STEPS * Engine::DEPTH) {
    typename Engine::Left  left[STEPS];
    typename Engine::Right right[STEPS][PATCH_SIDE];
    UNROLLED_FOR (int j = 0; j < PATCH_SIDE; j++)
      if (has_column(kept, j))
        UNROLLED_FOR (int s = 0; s < STEPS; s++) right[s][j] = Engine::load_right(stage.right[j], k + s * Engine::DEPTH);
    UNROLLED_FOR (int i = 0; i < PATCH_SIDE; i++) {
      if (!has_row(kept, i)) continue;
      UNROLLED_FOR (int s = 0; s < STEPS; s++) left[s] = Engine::load_left(stage.left[i], k + s * Engine::DEPTH);
      with_constant(kept >> i * PATCH_SIDE, [&](int columns) {
        UNROLLED_FOR (int s = 0; s < STEPS; s++)
          UNROLLED_FOR (int j = 0; j < PATCH_SIDE; j++)
            if (columns >> j & 1) Engine::multiply(sums[i * PATCH_SIDE + j], left[s], right[s][j]);
      });
    }
  }
}

template <typename Engine>
DEVICE void write_sums(const PatchSums<Engine> &sums, const Patch *patch, const Place &result, Shared<Engine> &shared)
{
  using Real = typename Engine::Real;
  __syncthreads();
  UNROLLED_FOR (int t = 0; t < PATCH_TILES; t++)
    UNROLLED_FOR (int p = 0; p < Engine::PAIRS; p++)
      reinterpret_cast<Run<Real, 2> &>(shared.sums[t][Engine::row(p) * Engine::LEFT_STRIDE + Engine::column(p)]) = {
          {Real(sums[t][2 * p]), Real(sums[t][2 * p + 1])}};
  __syncthreads();
#pragma unroll 1
  for (int t = threadIdx.x / WARP; t < PATCH_TILES; t += Engine::THREADS / WARP)
    if (patch->slot[t] != NO_SLOT)
      Share<Real>(shared.sums[t], {0, Engine::LEFT_STRIDE, 1, TILE_EDGE, TILE_EDGE}).write(result.values, view_of(&result, patch, t));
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
      else if constexpr (Engine::SKIPPING == Skipping::BY_CHOICES) multiply_chosen<Engine>(stage, kept, sums);
      else multiply_layer<Engine, 2>(stage, kept, sums);
    }
  }
  write_sums<Engine>(sums, &plan.result.patches[blockIdx.x], result, shared);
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
