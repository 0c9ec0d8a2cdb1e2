// Diagonal tiles. A warp takes a word of 32 rows, and each lane reads one row's value of each diagonal. The lanes read X along its own
// lines, so neither layout is repacked.
#include "backends/cuda/diagonals.cuh"
#include "backends/cuda/spmm/structured.cuh"

namespace essla
{

// A lane takes one row, in all of the slab's columns.
struct AlongColumns {
  static constexpr int WIDTH       = 8;
  double               sums[WIDTH] = {};

  __device__ void add(const Operand<double> &x, int32_t first_row, int32_t slab, DiagonalWord word, bool, double value)
  {
    const double *from     = x.at(first_row + word.offset + lane_number(), slab);
    double        b[WIDTH] = {};
    UNROLLED_FOR (int k = 0; k < WIDTH; k++, from += x.column_stride) read_if(word.has_entry() && slab + k < x.columns, from, b[k]);
    UNROLLED_FOR (int k = 0; k < WIDTH; k++) sums[k] += value * b[k];
  }
  __device__ void finish(const Operand<double> &y, int32_t first_row, int rows, int32_t slab, double weight) const
  {
    UNROLLED_FOR (int k = 0; k < WIDTH; k++)
      if (lane_number() < rows && slab + k < y.columns) y.finish(first_row + lane_number(), slab + k, weight * sums[k]);
  }
};

// A lane takes one chunk of several rows, and gets their values from the lanes that read them.
template <int WIDTH, bool ALIGNED> struct AlongRows {
  static constexpr int LANES = WIDTH / CHUNK_SCALARS<double>, APART = WARP / LANES;
  Sums<double>         sums[LANES] = {};

  DEVICE int row(int i) { return i * APART + lane_number() / LANES; }
  DEVICE int column() { return lane_number() % LANES * CHUNK_SCALARS<double>; }

  __device__ void add(const Operand<double> &x, int32_t first_row, int32_t slab, DiagonalWord word, bool constant, double value)
  {
    const uint32_t present = word.rows >> row(0);
    Chunk<double>  b[LANES];
    UNROLLED_FOR (int i = 0; i < LANES; i++)
      b[i] = x.read_if<ALIGNED>(present >> i * APART & 1, first_row + word.offset + row(i), slab + column());
    if (constant) {
      UNROLLED_FOR (int i = 0; i < LANES; i++)
        if (present >> i * APART & 1) sums[i].add(word.constant, b[i]);
      return;
    }
    UNROLLED_FOR (int i = 0; i < LANES; i++) {
      const double a = __shfl_sync(WHOLE_WARP, value, row(i));
      if (present >> i * APART & 1) sums[i].add(a, b[i]);
    }
  }
  __device__ void finish(const Operand<double> &y, int32_t first_row, int rows, int32_t slab, double weight) const
  {
    UNROLLED_FOR (int i = 0; i < LANES; i++)
      if (row(i) < rows) y.finish(first_row + row(i), slab + column(), sums[i].times(weight));
  }
};

template <bool FP64, typename Walker>
DEVICE void add_diagonals(const TileProduct &product, const Tile &tile, int32_t slab, DiagonalWord *staged, Walker &walker)
{
  const Diagonal *diagonals = reinterpret_cast<const Diagonal *>(product.pattern + tile.index_offset);
  const uint8_t  *values    = product.values + tile.value_offset;
  const int       word      = threadIdx.x / WARP;
  const Coding    coding    = FP64 ? CODING_FP64 : static_cast<Coding>(tile.coding);
  for (int first = 0; first < tile.panel.diagonals; first += WARP) {
    const int          count    = min(tile.panel.diagonals - first, WARP);
    const Diagonal    &diagonal = diagonals[first + min(lane_number(), count - 1)];
    const DiagonalWord mine     = word_of(diagonal, word);
    __syncwarp();
    staged[lane_number()] = mine;
    __syncwarp();
    const unsigned constants = __ballot_sync(WHOLE_WARP, diagonal.storage == STORAGE_CONSTANT);
    // Each diagonal waits for its values, so they should at least be in the second-level cache.
    if (is_floating(coding) && diagonal.storage == STORAGE_OWN && lane_number() < count)
      UNROLLED_FOR (int half = 0; half < (FP64 ? 2 : 1); half++)
        prefetch_line(values + (mine.position[0] + half * WARP / 2) * coded_width(coding));
#pragma unroll 1
    for (int d = 0; d < count; d++) {
      const DiagonalWord part     = staged[d];
      const bool         constant = constants >> d & 1;
      const double       stored   = value_if<FP64>(part.has_entry() && !constant, values, tile.coding, part.value_position());
      walker.add(product.x, tile.first_row + word * WARP, slab, part, constant, constant && part.has_entry() ? part.constant : stored);
    }
  }
}

template <typename Walker, int RESIDENT>
static __global__ void __launch_bounds__(SPMM_THREADS, RESIDENT)
    multiply_diagonals(const __grid_constant__ TileProduct product, Slabs slabs)
{
  __shared__ DiagonalWord staged[SPMM_WARPS][WARP];
  const Tile              tile = product.tiles[slabs.unit()];
  const int32_t           slab = slabs.first_column(), skipped = threadIdx.x - lane_number();
  if (slab >= slabs.columns || tile.form != ESSLA_KERNEL_DIAGONAL) return;
  if (product.fall_back(tile.first_row, tile.panel.rows, slab, slabs.width) || skipped >= tile.panel.rows) return;
  Walker walker;
  if (tile.coding == CODING_FP64) add_diagonals<true>(product, tile, slab, staged[threadIdx.x / WARP], walker);
  else add_diagonals<false>(product, tile, slab, staged[threadIdx.x / WARP], walker);
  walker.finish(product.y, tile.first_row + skipped, tile.panel.rows - skipped, slab, product.weight);
}

EsslaStatus multiply_diagonal_tiles(const Execution *run, const Csr &csr, const Plan &tiles, const DenseOperands &operands)
{
  static_assert(SPMM_THREADS == PANEL_ROWS);
  const TileProduct product(csr, tiles, operands);
  const bool        along_rows = operands.x.row_stride != 1;
  const Slabs       slabs(tiles.panels, slab_width(operands, 8, along_rows && product.x.aligned ? 16 : 8), operands);
  const auto        kernel = !along_rows          ? multiply_diagonals<AlongColumns, 4>
                             : !product.x.aligned ? multiply_diagonals<AlongRows<8, false>, 4>
                             : slabs.width == 8   ? multiply_diagonals<AlongRows<8, true>, 4>
                                                  : multiply_diagonals<AlongRows<16, true>, 2>;
  return launch(kernel, slabs.grid(), run, product, slabs);
}

} // namespace essla
