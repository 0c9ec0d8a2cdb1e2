// The packed product, in one launch. A warp takes a segment, or some words of a panel's rows.
#include "backends/cuda/microkernels.cuh"
#include "backends/cuda/watch.cuh"
#include <math_constants.h>

namespace essla
{

constexpr int WARPS = 4, THREADS = WARPS * WARP;

DEVICE double sum_in_place(const Csr &csr, int32_t begin, int32_t end, int stride, const double *x)
{
  double sum = 0;
#pragma unroll 1
  for (int64_t k = begin; k < end; k += stride) sum += csr_value(&csr, k) * x[csr.column[k]];
  return sum;
}

DEVICE TileData data_of(const Plan &plan, int32_t t)
{
  const Tile tile = plan.tiles[t];
  return {tile, held(plan.pattern + tile.index_offset), held(plan.values + tile.value_offset)};
}

// A warp's reads depend on each other: the tile, its pattern, then x. Where tiles are small, waiting for memory three times
// is most of their time. So each tile prefetches those three for one that starts a little later. The distances are fixed,
// so that together the tiles cover each array once, and no look-up is needed.
struct Lead {
  int32_t panels, segments;
  int64_t pattern_bytes, x_bytes, x_bytes_per_panel;
};

DEVICE void fetch_ahead(const Plan &plan, const Tile &tile, int64_t later_tile, int64_t lead_bytes, int32_t most_entries)
{
  if (later_tile < plan.panels + plan.segments) prefetch(plan.tiles + later_tile, 0, sizeof(Tile));
  if (tile.form != ESSLA_KERNEL_DIAGONAL && tile.entries > most_entries) return;
  const int32_t bytes = tile.form == ESSLA_KERNEL_DIAGONAL
                            ? tile.panel.diagonals * sizeof(Diagonal)
                            : tile.entries * tile.index_bytes + (is_segment(&tile) ? 0 : sizeof(SliceHeader) + PANEL_ALIGNMENT);
  prefetch(plan.pattern, tile.index_offset + lead_bytes, min(tile.index_offset + lead_bytes + bytes, plan.pattern_bytes));
}

// Whichever piece of a split row finishes last adds them all up, in their order in the row. A fence between a piece's sum
// and its arrival would empty this multiprocessor's cache of x. Instead an empty slot holds a NaN that no sum does, and the
// last piece waits for any store that is still on its way. It leaves the slots and the count ready for the next product.
DEVICE void finish_segment(const Plan &plan, unsigned *arrivals, const Tile &tile, double sum, Vectors vectors)
{
  constexpr long long EMPTY = -1;
  if (tile.segment.pieces > 1) {
    volatile long long *slots   = reinterpret_cast<long long *>(plan.partial_sums) + tile.segment.first_partial;
    unsigned            arrived = 0;
    if (lane_number() == 0) {
      slots[tile.segment.piece] = __double_as_longlong(isnan(sum) ? CUDART_NAN : sum);
      arrived                   = atomicInc(arrivals + tile.segment.first_partial, tile.segment.pieces - 1) + 1;
    }
    if (__shfl_sync(WHOLE_WARP, arrived, 0) != tile.segment.pieces) return;
    sum = 0;
    for (int32_t piece = lane_number(); piece < tile.segment.pieces; piece += WARP) {
      long long bits;
      do bits = slots[piece];
      while (bits == EMPTY);
      slots[piece] = EMPTY;
      sum += __longlong_as_double(bits);
    }
    sum = warp_sum(sum);
  }
  if (lane_number() == 0) finish_row(vectors, tile.first_row, sum);
}

template <bool FP64> DEVICE double sum_segment(const TileData &data, const double *x)
{
  x = held(x + data.tile.base_column);
  return data.tile.form == ESSLA_KERNEL_DENSE ? multiply_dense<FP64>(data, x) : multiply_balanced<FP64>(data, x);
}

DEVICE void multiply_segment(const Csr &csr, const Plan &plan, const Schedule &schedule, const Lead &lead, int32_t segment, Vectors vectors)
{
  const TileData data  = data_of(plan, plan.panels + min(segment, plan.segments - 1));
  const bool     stale = values_moved<double>(csr, schedule.watched);
  if (segment >= plan.segments) return;
  fetch_ahead(plan, data.tile, plan.panels + segment + lead.segments, lead.pattern_bytes, BATCH * WARP);
  const int32_t first = data.tile.segment.first_entry;
  const double  sum   = stale ? sum_in_place(csr, first + lane_number(), first + data.tile.entries, WARP, vectors.x)
                        : data.tile.coding == CODING_FP64 ? sum_segment<true>(data, vectors.x)
                                                          : sum_segment<false>(data, vectors.x);
  finish_segment(plan, schedule.arrivals, plan.tiles[plan.panels + segment], warp_sum(sum), vectors);
}

template <bool FP64, int BLOCK, int WORDS> DEVICE void multiply_part(const TileData &data, int part, DiagonalWord *staged, Vectors vectors)
{
  constexpr int PARTS = MASK_WORDS / WORDS;
  if (data.tile.form == ESSLA_KERNEL_DIAGONAL) return multiply_diagonals<FP64, WORDS>(data, part, staged, vectors);
#pragma unroll 1
  for (int turn = 0; turn < WORDS; turn++) {
    const int slice = turn * PARTS + (turn % 2 ? PARTS - 1 - part : part); // slices get shorter, so take from each end in turn
    if (data.tile.form == ESSLA_KERNEL_SLICED) multiply_slice<FP64, 1>(data, slice, vectors);
    else if (BLOCK > 1 && data.tile.form == ESSLA_KERNEL_BLOCK) multiply_slice<FP64, BLOCK>(data, slice, vectors);
  }
}

template <int BLOCK, int WORDS>
DEVICE void multiply_panel(const Csr &csr, const Plan &plan, const Schedule &schedule, const Lead &lead, int32_t warp, Vectors vectors)
{
  constexpr int           PARTS = MASK_WORDS / WORDS;
  __shared__ DiagonalWord staged[WARPS][WARP];
  const int32_t           panel = warp / PARTS, part = warp % PARTS;
  const TileData          data  = data_of(plan, min(panel, plan.panels - 1));
  const bool              stale = values_moved<double>(csr, schedule.watched);
  if (panel >= plan.panels || (data.tile.entries == 0 && vectors.z == vectors.y)) return;
  if (part == 0) fetch_ahead(plan, data.tile, panel + lead.panels, lead.pattern_bytes, 2 * BATCH * PANEL_ROWS);
  if (part == 1) {
    const int64_t begin = panel * lead.x_bytes_per_panel + lead.x_bytes;
    prefetch(vectors.x, begin, min(begin + lead.x_bytes_per_panel, int64_t{csr.columns} * 8));
  }
  if (stale) {
    const Tile &tile = plan.tiles[panel];
    for (int32_t row = tile.first_row + part * WARP + lane_number(); row < tile.first_row + tile.panel.rows; row += PARTS * WARP)
      if (csr_row_length(&csr, row) <= tile.panel.longest_kept)
        finish_row(vectors, row, sum_in_place(csr, csr.row_start[row], csr.row_start[row + 1], 1, vectors.x));
  } else if (data.tile.coding == CODING_FP64) multiply_part<true, BLOCK, WORDS>(data, part, staged[threadIdx.x / WARP], vectors);
  else multiply_part<false, BLOCK, WORDS>(data, part, staged[threadIdx.x / WARP], vectors);
}

// As many as leave a thread the registers that it needs without spilling.
constexpr int blocks_at_once(int block, int words)
{
  return block > 3 ? 4 : block > 1 ? 6 : words > 1 ? 7 : 8;
}

// A kernel for each block size, so that a matrix without blocks does not pay for their registers.
template <int BLOCK, int WORDS>
static __global__ void __launch_bounds__(THREADS, blocks_at_once(BLOCK, WORDS))
    multiply_tiles(Csr csr, Plan plan, Schedule schedule, Lead lead, Vectors vectors)
{
  const unsigned segment_blocks = (plan.segments + WARPS - 1u) / WARPS, warp = threadIdx.x / WARP;
  if (blockIdx.x < segment_blocks) multiply_segment(csr, plan, schedule, lead, blockIdx.x * WARPS + warp, vectors);
  else multiply_panel<BLOCK, WORDS>(csr, plan, schedule, lead, (blockIdx.x - segment_blocks) * WARPS + warp, vectors);
}

static Lead lead_for(const Csr &csr, const Plan &plan, Grid grid, int words)
{
  constexpr int LEAD_WARPS  = 700; // a sixth of those that run at once: time enough for memory to answer
  constexpr int BAND_PANELS = 400; // how far past its own rows a panel is taken to read x
  const int32_t panels      = LEAD_WARPS * words / MASK_WORDS;
  // A matrix much wider than tall has no stretch of x that belongs to a panel.
  const int64_t x_bytes_per_panel = csr.columns <= 2 * int64_t{csr.rows} ? int64_t{csr.columns} * 8 / plan.panels : 0;
  return {panels, LEAD_WARPS, plan.pattern_bytes * LEAD_WARPS / (grid.blocks * WARPS), (panels + BAND_PANELS) * x_bytes_per_panel,
          x_bytes_per_panel};
}

template <int BLOCK, int WORDS> static EsslaStatus launch_tiles(const Execution *run, const Csr &csr, const Plan &plan, Vectors vectors)
{
  const Grid grid = {divide_up(plan.segments, WARPS) + divide_up(int64_t{plan.panels} * (MASK_WORDS / WORDS), WARPS), THREADS};
  return launch(multiply_tiles<BLOCK, WORDS>, grid, run, csr, plan, *static_cast<const Schedule *>(plan.schedule),
                lead_for(csr, plan, grid, WORDS), vectors);
}

// A warp that takes more words spreads its set-up over more rows, which matters most where they are short. That leaves fewer
// warps, and there must be enough to fill the GPU several times over.
static int words_per_warp(const Csr &csr, const Plan &plan)
{
  constexpr int ENOUGH_WARPS = 20000, SHORT_ROW = 8;
  int           words = csr.entries <= int64_t{SHORT_ROW} * csr.rows ? 4 : 2;
  while (words > 1 && plan.panels * (MASK_WORDS / words) < ENOUGH_WARPS) words /= 2;
  return words;
}

EsslaStatus apply(const Execution *run, const Csr *csr, const Plan *plan, Vectors vectors)
{
  using Launcher                    = decltype(&launch_tiles<1, 1>);
  static constexpr Launcher block[] = {launch_tiles<2, 1>, launch_tiles<3, 1>, launch_tiles<4, 1>, launch_tiles<5, 1>, launch_tiles<6, 1>};
  static constexpr Launcher plain[] = {launch_tiles<1, 1>, launch_tiles<1, 2>, launch_tiles<1, 4>};
  return (plan->block > 1 ? block[plan->block - 2] : plain[words_per_warp(*csr, *plan) / 2])(run, *csr, *plan, vectors);
}

} // namespace essla
