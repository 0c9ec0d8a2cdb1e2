// The packed product with one column, in one launch. A warp takes a segment, or some words of a panel's rows.
#include "backends/cuda/lead.cuh"
#include "backends/cuda/watch.cuh"
#include <math_constants.h>

namespace essla
{

template <typename Real> using OneColumn = Lane<Real, false>;

template <typename Real> struct TileJob {
  Csr            csr;
  Plan           plan;
  const double  *watched; // or NULL, to trust the packed values
  unsigned      *arrivals;
  Lead           lead;
  Operands<Real> operands;

  // The whole block calls it.
  __device__ bool is_stale() const { return sizeof(Real) == 8 && watched && values_moved<double>(csr, watched); }

  // Scaled as a sum over the packed values is.
  __device__ double sum_in_place(int32_t begin, int32_t end, int stride) const
  {
    double sum = 0;
#pragma unroll 1
    for (int64_t k = begin; k < end; k += stride) sum += csr_value(&csr, k) * operands.x[csr.column[k]];
    return stored_value(false, plan.scale, sum);
  }
};

// Whichever piece of a split row finishes last adds them all up, in their order in the row, and returns true. A fence between a
// piece's sum and its arrival would empty this multiprocessor's cache of x. Instead an empty slot holds a NaN that no sum does, and
// the last piece waits for any store that is still on its way. It leaves the slots and the count ready for the next product.
DEVICE bool join_pieces(const Plan &plan, unsigned *arrivals, const Tile &tile, double &sum)
{
  constexpr long long EMPTY   = -1;
  volatile long long *slots   = reinterpret_cast<long long *>(plan.partial_sums) + tile.segment.first_partial;
  unsigned            arrived = 0;
  if (lane_number() == 0) {
    slots[tile.segment.piece] = __double_as_longlong(isnan(sum) ? CUDART_NAN : sum);
    arrived                   = atomicInc(arrivals + tile.segment.first_partial, tile.segment.pieces - 1) + 1;
  }
  if (__shfl_sync(WHOLE_WARP, arrived, 0) != tile.segment.pieces) return false;
  sum = 0;
  for (int32_t piece = lane_number(); piece < tile.segment.pieces; piece += WARP) {
    long long bits;
    do bits = slots[piece];
    while (bits == EMPTY);
    slots[piece] = EMPTY;
    sum += __longlong_as_double(bits);
  }
  sum = warp_sum(sum);
  return true;
}

// Each piece has a partial dot. A row's goes in its first, whichever warp finishes it.
template <typename Real> DEVICE void finish_segment(const TileJob<Real> &job, const Tile &tile, double sum)
{
  if (tile.segment.pieces > 1 && !join_pieces(job.plan, job.arrivals, tile, sum)) return;
  OneColumn<Real> lane(job.operands);
  lane.finish(lane_number() == 0, tile.first_row, sum);
  if (job.operands.w)
    for (int32_t piece = lane_number(); piece < tile.segment.pieces; piece += WARP)
      job.operands.partial_dots[tile.segment.first_partial + piece] = piece == 0 ? lane.dots[0] : 0;
}

template <typename Stored, typename Real> DEVICE void multiply_segment(const TileJob<Real> &job, int32_t segment)
{
  const Plan    &plan  = job.plan;
  const TileData data  = data_of(plan, plan.panels + min(segment, plan.segments - 1));
  const bool     stale = job.is_stale();
  if (segment >= plan.segments) return;
  job.lead.fetch_for_segment(plan, data.tile, segment);
  const OneColumn<Real> lane(job.operands);
  lane.fetch_rows(data.tile.first_row, data.tile.first_row + 1);
  const int32_t first = data.tile.segment.first_entry;
  const double  sum   = stale                            ? job.sum_in_place(first + lane_number(), first + data.tile.entries, WARP)
                        : is_coded_as<Stored>(data.tile) ? sum_segment<Stored>(data, lane)
                                                         : sum_segment<AnyCoding>(data, lane);
  finish_segment(job, plan.tiles[plan.panels + segment], warp_sum(sum));
}

template <typename Stored, int BLOCK, int WORDS, typename L>
DEVICE void multiply_part(const TileData &data, int part, DiagonalWord *staged, L &lane)
{
  constexpr int PARTS = MASK_WORDS / WORDS;
  if (data.tile.form == ESSLA_KERNEL_DIAGONAL) return multiply_diagonals<Stored, WORDS>(data, part, 0, staged, lane);
#pragma unroll 1
  for (int i = 0; i < WORDS; i++) {
    const int slice = i * PARTS + (i % 2 ? PARTS - 1 - part : part); // slices get shorter, so take from each end in turn
    if (data.tile.form == ESSLA_KERNEL_SLICED) multiply_slice<Stored, 1>(data, slice, 0, lane);
    else if (BLOCK > 1 && data.tile.form == ESSLA_KERNEL_BLOCK) multiply_slice<Stored, BLOCK>(data, slice, 0, lane);
  }
}

template <typename Stored, int BLOCK, int WORDS, typename Real>
DEVICE void multiply_panel(const TileJob<Real> &job, int32_t warp, OneColumn<Real> &lane)
{
  constexpr int           PARTS = MASK_WORDS / WORDS;
  __shared__ DiagonalWord staged[PRODUCT_WARPS][WARP];
  const Plan             &plan  = job.plan;
  const int32_t           panel = warp / PARTS, part = warp % PARTS;
  const TileData          data  = data_of(plan, min(panel, plan.panels - 1));
  const bool              stale = job.is_stale();
  if (panel >= plan.panels || (data.tile.entries == 0 && job.operands.spares_empty_rows)) return;
  job.lead.fetch_for_panel(plan, data.tile, panel, part, job.operands.x);
  if (part == PARTS - 1) lane.fetch_rows(data.tile.first_row, data.tile.first_row + data.tile.panel.rows);
  if (stale) {
    const Tile &tile = plan.tiles[panel];
    for (int32_t row = tile.first_row + part * WARP + lane_number(); row < tile.first_row + tile.panel.rows; row += PARTS * WARP)
      if (csr_row_length(&job.csr, row) <= tile.panel.longest_kept)
        lane.finish(true, row, job.sum_in_place(job.csr.row_start[row], job.csr.row_start[row + 1], 1));
  } else multiply_part<Stored, BLOCK, WORDS>(data, part, staged[threadIdx.x / WARP], lane);
}

// As many as leave a thread the registers that it needs without spilling.
template <typename Stored, typename Real> constexpr int blocks_at_once(int block, int words)
{
  if (block > 1) return block > 3 ? 4 : 6;
  return sizeof(Real) == 4 ? 9 : sizeof(Stored) == 8 && words > 1 ? 7 : 8;
}

// A kernel for each block size, so that a matrix without blocks does not pay for their registers.
template <typename Stored, typename Real, int BLOCK, int WORDS>
static __global__ void __launch_bounds__(PRODUCT_THREADS, blocks_at_once<Stored, Real>(BLOCK, WORDS))
    multiply_tiles(const __grid_constant__ TileJob<Real> job)
{
  const unsigned segment_blocks = (job.plan.segments + PRODUCT_WARPS - 1u) / PRODUCT_WARPS, warp = threadIdx.x / WARP;
  if (blockIdx.x < segment_blocks) return multiply_segment<Stored>(job, blockIdx.x * PRODUCT_WARPS + warp);
  OneColumn<Real> lane(job.operands);
  multiply_panel<Stored, BLOCK, WORDS>(job, (blockIdx.x - segment_blocks) * PRODUCT_WARPS + warp, lane);
  lane.leave_dots(job.plan.segments + blockIdx.x - segment_blocks);
}

// A warp that takes more words spreads its set-up over more rows, which matters most where they are short. That leaves fewer
// warps, and there must be enough to fill the GPU several times over.
static int words_per_warp(const FusedJob &job)
{
  constexpr int ENOUGH_WARPS = 20000, SHORT_ROW = 8;
  int           words = job.plan->block > 1 ? 1 : job.csr->entries <= int64_t{SHORT_ROW} * job.csr->rows ? 4 : 2;
  while (words > 1 && job.plan->panels * (MASK_WORDS / words) < ENOUGH_WARPS) words /= 2;
  return words;
}

static int64_t panel_blocks(const FusedJob &job)
{
  return divide_up(int64_t{job.plan->panels} * (MASK_WORDS / words_per_warp(job)), PRODUCT_WARPS);
}

static int64_t partial_dots(const FusedJob &job)
{
  return job.plan->segments + panel_blocks(job);
}

template <typename Stored, typename Real> static EsslaStatus launch_tiles(const Execution *run, const FusedJob &job, const double *watched)
{
  using Kernel                    = void (*)(TileJob<Real>);
  static constexpr Kernel block[] = {multiply_tiles<Stored, Real, 2, 1>, multiply_tiles<Stored, Real, 3, 1>,
                                     multiply_tiles<Stored, Real, 4, 1>, multiply_tiles<Stored, Real, 5, 1>,
                                     multiply_tiles<Stored, Real, 6, 1>};
  static constexpr Kernel plain[] = {multiply_tiles<Stored, Real, 1, 1>, multiply_tiles<Stored, Real, 1, 2>,
                                     multiply_tiles<Stored, Real, 1, 4>};
  const Plan             &plan    = *job.plan;
  const int               words   = words_per_warp(job);
  const Grid              grid    = {divide_up(plan.segments, PRODUCT_WARPS) + panel_blocks(job), PRODUCT_THREADS};
  return launch(plan.block > 1 ? block[plan.block - 2] : plain[words / 2], grid, run,
                TileJob<Real>{*job.csr, plan, watched, schedule_of(plan).arrivals, {job, grid, words}, {job, partial_dots(job)}});
}

static EsslaStatus multiply(const Execution *run, const FusedJob &job, const double *watched)
{
  if (job.product.scalar == ESSLA_SCALAR_FLOAT32) return launch_tiles<float, float>(run, job, watched);
  return (schedule_of(*job.plan).mostly_fp32 ? launch_tiles<float, double> : launch_tiles<double, double>)(run, job, watched);
}

const Method BY_TILES = {partial_dots, [](const Execution *run, const FusedJob &job) { return multiply(run, job, nullptr); }};

EsslaStatus apply(const Execution *run, const Csr *csr, const Plan *plan, Vectors vectors)
{
  return multiply(run, job_of(csr, plan, vectors), schedule_of(*plan).watched);
}

} // namespace essla
