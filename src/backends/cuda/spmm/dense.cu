// Dense panels, on the fp64 tensor cores. Their tiles store no zeros: each lane finds its entry of a 16 x 4 fragment by counting the
// bits of its row's mask. A warp takes 16 rows, and where a panel has fewer than 128, several share those by words of the masks.
// The zeros of a fragment would turn an Inf in X into a NaN, so a sum that is not finite is done again from the CSR arrays.
#include "backends/cuda/spmm/staging.cuh"

namespace essla
{

constexpr int FRAGMENT_ROWS = 16, FRAGMENT_DEPTH = 4, FRAGMENT_COLUMNS = 8;
constexpr int MOST_FRAGMENTS = MOST_SCALARS<double> / FRAGMENT_COLUMNS;

// Lane 4g + t holds A at (g, t) and (g + 8, t), B at (t, g), and the sums of those rows in columns 2t and 2t + 1.
DEVICE void multiply_fragments(const double (&a)[2], double b, double (&sums)[2][2])
{
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(sums[0][0]), "+d"(sums[0][1]), "+d"(sums[1][0]), "+d"(sums[1][1])
      : "d"(a[0]), "d"(a[1]), "d"(b));
#else
  UNROLLED_FOR (int half = 0; half < 2; half++)
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sums[half][0]), "+d"(sums[half][1])
        : "d"(a[half]), "d"(b));
#endif
}

// Adds the 32 columns from `first` on. `values` points to the first entries there of this lane's two rows.
template <int FRAGMENTS>
DEVICE void add_word(const uint32_t (&masks)[2], const double *const (&values)[2], const double *x, int pitch, int first, int columns,
                     double (&sums)[FRAGMENTS][2][2])
{
  const uint32_t used = __reduce_or_sync(WHOLE_WARP, masks[0] | masks[1]);
#pragma unroll 2
  for (int step = 0; step < WARP; step += FRAGMENT_DEPTH) {
    if ((used >> step & 0xf) == 0) continue;
    const int bit = step + lane_number() % FRAGMENT_DEPTH;
    double    a[2];
    UNROLLED_FOR (int half = 0; half < 2; half++)
      a[half] = masks[half] >> bit & 1 ? values[half][__popc(masks[half] & ((1u << bit) - 1))] : 0;
    const double *b = x + min(first + bit, columns - 1) * pitch + lane_number() / FRAGMENT_DEPTH;
    UNROLLED_FOR (int f = 0; f < FRAGMENTS; f++) multiply_fragments(a, b[f * FRAGMENT_COLUMNS], sums[f]);
  }
}

template <int FRAGMENTS>
static __global__ void __launch_bounds__(SPMM_THREADS, 3) multiply_dense(const __grid_constant__ PanelProduct<double> product)
{
  constexpr int           WIDTH = FRAGMENTS * FRAGMENT_COLUMNS;
  extern __shared__ uint4 shared[];
  const HeavyTiles       &heavy = product.heavy;
  const int32_t           slab  = product.slabs.first_column();
  if (slab >= product.slabs.columns) return;
  const HeavyPanel panel = product.panels[product.slabs.unit()];
  const int        bands = heavy.panel_rows / FRAGMENT_ROWS, parts = SPMM_WARPS / bands, part = threadIdx.x / WARP / bands;
  const int        row = threadIdx.x / WARP % bands * FRAGMENT_ROWS + lane_number() / FRAGMENT_DEPTH; // and the one 8 below
  double           sums[FRAGMENTS][2][2] = {};
  const uint32_t  *tile_masks;
  int32_t          begin[2];

  const auto stage_pattern = [&](HeavyTile, int32_t number, uint4 *room) {
    const int words = heavy.panel_rows * TILE_MASK_WORDS;
    tile_masks      = stage_array(heavy.masks, int64_t{number} * words, words, room);
    UNROLLED_FOR (int half = 0; half < 2; half++) begin[half] = __ldg(heavy.strip_start + number * heavy.panel_rows + row + 8 * half);
  };
  for_each_tile(product, panel, slab, WIDTH, shared, stage_pattern, [&](HeavyTile tile, const double *x, const double *tile_values) {
    const double *values[2] = {tile_values + (begin[0] - tile.first_entry), tile_values + (begin[1] - tile.first_entry)};
    for (int word = 0; word * WARP < tile.columns; word++) {
      const uint32_t masks[2] = {tile_masks[word * heavy.panel_rows + row], tile_masks[word * heavy.panel_rows + row + 8]};
      if ((word & (parts - 1)) == part) add_word(masks, values, x, product.pitch, word * WARP, tile.columns, sums);
      UNROLLED_FOR (int half = 0; half < 2; half++) values[half] += __popc(masks[half]);
    }
  });

  double *const output = reinterpret_cast<double *>(shared);
  for (int turn = 0; turn < parts; turn++) {
    UNROLLED_FOR (int i = 0; i < 4 * FRAGMENTS; i++) {
      const int f = i / 4, half = i / 2 % 2, column = f * FRAGMENT_COLUMNS + lane_number() % FRAGMENT_DEPTH * 2 + i % 2;
      double   &sum = output[(row + 8 * half) * (WIDTH + 1) + column];
      if (turn == part) sum = (turn ? sum : 0) + sums[f][half][i % 2];
    }
    __syncthreads();
  }
  write_panel(product, panel, slab, WIDTH, output, [&](int32_t y_row, int32_t column, double sum) {
    return isfinite(sum) ? sum : plain_sum(product.csr, product.x, y_row, column);
  });
}

EsslaStatus multiply_dense_panels(const Execution *run, const Csr &csr, const Layout &layout, const DenseOperands &operands)
{
  const Slabs slabs(layout.dense_panels, slab_width(operands, FRAGMENT_COLUMNS, MOST_SCALARS<double>), operands);
  // The padding puts a fragment's four rows of X in different banks.
  const PanelProduct<double> product = {
      csr, layout.heavy, layout.heavy.panels, {operands.x, operands}, {operands.y, operands}, slabs, slabs.width + FRAGMENT_DEPTH, true};
  const auto kernel = slabs.width == FRAGMENT_COLUMNS      ? multiply_dense<1>
                      : slabs.width < MOST_SCALARS<double> ? multiply_dense<2>
                                                           : multiply_dense<MOST_FRAGMENTS>;
  return launch_panels(kernel, run, product, layout, layout.heavy.panel_rows * TILE_MASK_WORDS * sizeof(uint32_t));
}

} // namespace essla
