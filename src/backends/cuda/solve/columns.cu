// The packed product with several columns. A warp takes a word of a panel's rows or a segment, as it does for one column, but a few
// lanes share each entry. Segments leave their sums in the room, and one more kernel finishes their rows.
#include "backends/cuda/lead.cuh"

namespace essla
{

template <typename T> using SomeColumns = Lane<T, true>;

template <typename Real> struct ColumnsJob {
  Plan           plan;
  Lead           lead;
  Operands<Real> operands;
  Real          *piece_sums; // a row for each segment, in the order of the matrix's rows
};

template <typename Stored, int BLOCK, typename L> DEVICE void multiply_word(const TileData &data, int word, DiagonalWord *staged, L &lane)
{
#pragma unroll 1
  for (int turn = 0; turn < lane.turns(); turn++) {
    if (data.tile.form == ESSLA_KERNEL_DIAGONAL) multiply_diagonals<Stored, 1>(data, word, turn, staged, lane);
    else if (data.tile.form == ESSLA_KERNEL_SLICED) multiply_slice<Stored, 1>(data, word, turn, lane);
    else if (BLOCK > 1 && data.tile.form == ESSLA_KERNEL_BLOCK) multiply_slice<Stored, BLOCK>(data, word, turn, lane);
  }
}

template <typename T, int BLOCK, typename Real>
static __global__ void __launch_bounds__(PRODUCT_THREADS, BLOCK > 3 ? 3 : 5)
    multiply_panels(const __grid_constant__ ColumnsJob<Real> job, int bits)
{
  __shared__ DiagonalWord staged[PRODUCT_WARPS][WARP];
  const int32_t           warp = blockIdx.x * PRODUCT_WARPS + threadIdx.x / WARP, panel = warp / MASK_WORDS, word = warp % MASK_WORDS;
  const TileData          data = data_of(job.plan, panel);
  SomeColumns<T>          lane(job.operands, bits);
  if (data.tile.entries > 0 || !job.operands.spares_empty_rows) {
    job.lead.fetch_for_panel(job.plan, data.tile, panel, word, job.operands.x);
    lane.fetch_rows(data.tile.first_row + data.tile.panel.rows * word / MASK_WORDS,
                    data.tile.first_row + data.tile.panel.rows * (word + 1) / MASK_WORDS);
    // Only the widest loads are fast enough to gain from a known coding.
    multiply_word<std::conditional_t<std::is_same_v<T, Quad>, float, AnyCoding>, BLOCK>(data, word, staged[threadIdx.x / WARP], lane);
  }
  lane.leave_dots(blockIdx.x);
}

template <typename T, typename Real>
static __global__ void __launch_bounds__(PRODUCT_THREADS) sum_segments(const __grid_constant__ ColumnsJob<Real> job, int bits)
{
  const int64_t segment = thread_number() / WARP;
  if (segment >= job.plan.segments) return;
  const TileData       data = data_of(job.plan, job.plan.panels + segment);
  const SomeColumns<T> lane(job.operands, bits);
  T                    sum = sum_segment<AnyCoding>(data, lane);
  UNROLLED_FOR (int c = 0; c < lane.WIDTH; c++) {
    const Real total = sum_over_lanes(column_of(sum, c), lane.turns(), WARP);
    if (lane_number() < lane.turns() && lane.has_columns())
      job.piece_sums[int64_t{data.tile.segment.first_partial + data.tile.segment.piece} * job.operands.columns + lane.first_column() + c] =
          total;
  }
}

// The lanes of a row's first piece add up all of them.
template <typename Real>
static __global__ void __launch_bounds__(PRODUCT_THREADS) finish_segments(const __grid_constant__ ColumnsJob<Real> job, int bits)
{
  SomeColumns<Real> lane(job.operands, bits);
  const int64_t     segment = thread_number() >> bits;
  const Tile        tile    = job.plan.tiles[job.plan.panels + min(segment, job.plan.segments - int64_t{1})];
  if (segment < job.plan.segments && tile.segment.piece == 0) {
    double sum = 0;
    for (int32_t piece = 0; piece < tile.segment.pieces; piece++)
      sum += *lane.below(lane.start(job.piece_sums), tile.segment.first_partial + piece);
    lane.finish(true, tile.first_row, sum);
  }
  lane.leave_dots(job.operands.partials - gridDim.x + blockIdx.x);
}

static Grid panel_grid(const FusedJob &job)
{
  return {int64_t{job.plan->panels} * (MASK_WORDS / PRODUCT_WARPS), PRODUCT_THREADS};
}

static Grid finishing_grid(const FusedJob &job)
{
  return {divide_up(int64_t{job.plan->segments} << bits_to_cover(job.product.columns), PRODUCT_THREADS), PRODUCT_THREADS};
}

static int64_t partial_dots(const FusedJob &job)
{
  return panel_grid(job).blocks + finishing_grid(job).blocks;
}

template <typename T> static EsslaStatus launch_columns(const Execution *run, const FusedJob &job)
{
  using Real                      = typename SomeColumns<T>::Real;
  using Kernel                    = void (*)(ColumnsJob<Real>, int);
  static constexpr Kernel block[] = {multiply_panels<T, 1, Real>, multiply_panels<T, 2, Real>, multiply_panels<T, 3, Real>,
                                     multiply_panels<T, 4, Real>, multiply_panels<T, 5, Real>, multiply_panels<T, 6, Real>};
  const int               columns = job.product.columns, bits = bits_to_cover(columns / SomeColumns<T>::WIDTH);
  const int64_t           partials = partial_dots(job);
  const ColumnsJob<Real>  given    = {*job.plan,
                                      {job, panel_grid(job), 1},
                                      {job, partials},
                                      reinterpret_cast<Real *>(static_cast<double *>(job.room) + partials * columns)};
  TRY(launch(block[job.plan->block - 1], panel_grid(job), run, given, bits));
  TRY(launch(sum_segments<T, Real>, {divide_up(job.plan->segments, PRODUCT_WARPS), PRODUCT_THREADS}, run, given, bits));
  return launch(finish_segments<Real>, finishing_grid(job), run, given, bits_to_cover(columns));
}

static bool has_whole_quads(const Fused &product)
{
  uintptr_t bits = product.columns * sizeof(float);
  for (const void *vector : {product.x, static_cast<const void *>(product.y), product.b, product.z, product.w})
    bits |= reinterpret_cast<uintptr_t>(vector);
  return bits % sizeof(Quad) == 0;
}

static EsslaStatus multiply(const Execution *run, const FusedJob &job)
{
  if (job.product.scalar == ESSLA_SCALAR_FLOAT64) return launch_columns<double>(run, job);
  return has_whole_quads(job.product) ? launch_columns<Quad>(run, job) : launch_columns<float>(run, job);
}

const Method COLUMNS_BY_TILES = {partial_dots, multiply};

} // namespace essla
