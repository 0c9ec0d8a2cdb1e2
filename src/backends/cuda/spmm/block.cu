// Block tiles. A thread block takes a slice of 32 block rows, a few steps at a time. Each warp decodes one step into shared memory,
// with a lane for each block row. Then eight lanes share a block row, and use each row of X that they read for all of its rows.
#include "backends/cuda/slices.cuh"
#include "backends/cuda/spmm/structured.cuh"

namespace essla
{

constexpr int SLICES = PANEL_ROWS / WARP;
static_assert(SPMM_THREADS == WARP * ROW_LANES);

template <int BLOCK> struct Steps {
  static constexpr int COUNT = BLOCK <= 3 ? SPMM_WARPS : SPMM_WARPS / 2;
  double               value[COUNT][BLOCK * BLOCK][WARP]; // by column of the block, then by row
  uint32_t             distance[COUNT][WARP];
};

// Every warp walks all the steps, and stages one.
template <int BLOCK> DEVICE void stage_steps(const TileProduct &product, const Tile &tile, SliceWalk &walk, int first, Steps<BLOCK> &steps)
{
  const int       own  = threadIdx.x / WARP;
  SliceWalk::Step step = {};
  UNROLLED_FOR (int s = 0; s < Steps<BLOCK>::COUNT; s++) {
    const SliceWalk::Step next = walk.take(first + s);
    if (s == own) step = next;
  }
  if (!step.busy) return;
  const uint8_t *values = product.values + tile.value_offset;
  if (tile.coding == CODING_FP64) {
    UNROLLED_FOR (int e = 0; e < BLOCK * BLOCK; e++)
      start_copy(&steps.value[own][e][lane_number()],
                 reinterpret_cast<const double *>(values) + SliceWalk::value_position(step, BLOCK, e % BLOCK, e / BLOCK));
  } else {
#pragma unroll 1
    for (int e = 0; e < BLOCK * BLOCK; e++)
      steps.value[own][e][lane_number()] =
          value_if<false>(true, values, tile.coding, SliceWalk::value_position(step, BLOCK, e % BLOCK, e / BLOCK));
  }
  const Want want[1] = {{true, step.first + lane_number()}};
  uint32_t   distance[1];
  read_numbers(product.pattern + tile.index_offset + sizeof(SliceHeader), tile.index_bytes, want, distance);
  steps.distance[own][lane_number()] = distance[0];
}

// A lane's share of a row of the slab: some chunks, or with no chunks one scalar, which needs no alignment.
template <int CHUNKS> struct RowShare {
  static constexpr int WIDTH        = ROW_LANES * CHUNKS * CHUNK_SCALARS<double>;
  Sums<double>         sums[CHUNKS] = {};

  struct Read {
    Chunk<double> chunks[CHUNKS];
  };
  DEVICE Read read(const Operand<double> &x, int32_t row, int32_t slab)
  {
    Read got;
    UNROLLED_FOR (int c = 0; c < CHUNKS; c++) got.chunks[c] = x.read_if<true>(true, row, slab + Lanes(ROW_LANES).column<double>(c));
    return got;
  }
  __device__ void add(double factor, const Read &got)
  {
    UNROLLED_FOR (int c = 0; c < CHUNKS; c++) sums[c].add(factor, got.chunks[c]);
  }
  __device__ void finish(const Operand<double> &y, int32_t row, int32_t slab, double weight) const
  {
    UNROLLED_FOR (int c = 0; c < CHUNKS; c++) y.finish(row, slab + Lanes(ROW_LANES).column<double>(c), sums[c].times(weight));
  }
};

template <> struct RowShare<0> {
  static constexpr int WIDTH = ROW_LANES;
  double               sum   = 0;

  using Read = double;
  DEVICE Read read(const Operand<double> &x, int32_t row, int32_t slab)
  {
    return __ldg(x.at(row, min(slab + Lanes(ROW_LANES).own, x.columns - 1)));
  }
  __device__ void add(double factor, Read got) { sum += factor * got; }
  __device__ void finish(const Operand<double> &y, int32_t row, int32_t slab, double weight) const
  {
    if (slab + Lanes(ROW_LANES).own < y.columns) y.finish(row, slab + Lanes(ROW_LANES).own, weight * sum);
  }
};

template <int BLOCK, int CHUNKS>
static __global__ void __launch_bounds__(SPMM_THREADS, CHUNKS       ? 3
                                                       : BLOCK <= 3 ? 5
                                                                    : 4)
    multiply_blocks(const __grid_constant__ TileProduct product, Slabs slabs)
{
  __shared__ Steps<BLOCK> steps;
  const Tile              tile  = product.tiles[slabs.unit() / SLICES * BLOCK];
  const int32_t           slice = slabs.unit() % SLICES, slab = slabs.first_column(), first_row = slice * WARP * BLOCK;
  if (slab >= slabs.columns || tile.form != ESSLA_KERNEL_BLOCK || first_row >= tile.panel.rows) return;
  if (product.fall_back(tile.first_row + first_row, min(WARP * BLOCK, tile.panel.rows - first_row), slab, slabs.width)) return;
  SliceWalk        walk(tile, reinterpret_cast<const SliceHeader *>(product.pattern + tile.index_offset), slice);
  const int        group = threadIdx.x / ROW_LANES, length = __shfl_sync(WHOLE_WARP, walk.length, group);
  const int        row    = __shfl_sync(WHOLE_WARP, walk.kept ? walk.row : -1, group);
  uint32_t         column = tile.base_column;
  RowShare<CHUNKS> rows[BLOCK];
  for (int first = 0; first < walk.steps; first += Steps<BLOCK>::COUNT) {
    if (first > 0) __syncthreads();
    stage_steps(product, tile, walk, first, steps);
    wait_for_copies();
    const int count = min(length - first, Steps<BLOCK>::COUNT);
#pragma unroll(CHUNKS ? 1 : 2)
    for (int s = 0; s < count; s++) {
      column += steps.distance[s][group];
      typename RowShare<CHUNKS>::Read x[BLOCK];
      UNROLLED_FOR (int c = 0; c < BLOCK; c++) x[c] = RowShare<CHUNKS>::read(product.x, column + c, slab);
      UNROLLED_FOR (int e = 0; e < BLOCK * BLOCK; e++) rows[e % BLOCK].add(steps.value[s][e][group], x[e / BLOCK]);
    }
  }
  UNROLLED_FOR (int r = 0; r < BLOCK; r++)
    if (row >= 0) rows[r].finish(product.y, tile.first_row + row * BLOCK + r, slab, product.weight);
}

template <int BLOCK>
static EsslaStatus launch_blocks(const Execution *run, const TileProduct &product, int32_t panels, const DenseOperands &operands)
{
  constexpr int CHUNKS = BLOCK <= 3 ? 2 : 1; // as the registers allow
  const bool    wide   = product.x.aligned && operands.columns > RowShare<0>::WIDTH;
  const Slabs   slabs(divide_up(panels, BLOCK) * SLICES, wide ? RowShare<CHUNKS>::WIDTH : RowShare<0>::WIDTH, operands);
  return launch(wide ? multiply_blocks<BLOCK, CHUNKS> : multiply_blocks<BLOCK, 0>, slabs.grid(), run, product, slabs);
}

EsslaStatus multiply_block_tiles(const Execution *run, const Csr &csr, const Plan &tiles, const DenseOperands &operands)
{
  static constexpr decltype(&launch_blocks<2>) by_size[] = {launch_blocks<2>, launch_blocks<3>, launch_blocks<4>, launch_blocks<5>,
                                                            launch_blocks<6>};
  return by_size[tiles.block - 2](run, TileProduct(csr, tiles, operands), tiles.panels, operands);
}

} // namespace essla
