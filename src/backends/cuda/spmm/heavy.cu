// Heavy panels. A block takes one, tile by tile, with X in shared memory. Each group of lanes keeps a few rows' sums in registers.
#include "backends/cuda/spmm/staging.cuh"

namespace essla
{

#ifndef T_UNROLL
  #define T_UNROLL 4
#endif
constexpr int UNROLL = T_UNROLL;

template <typename S, int CHUNKS, int ROWS>
static __global__ void __launch_bounds__(SPMM_THREADS, CHUNKS > 1 ? 3 : 4)
    multiply_heavy(const __grid_constant__ PanelProduct<S> product, Slabs slabs)
{
  extern __shared__ uint4 shared[];
  const HeavyTiles       &heavy = product.heavy;
  const Lanes             lanes(CHUNKS > 1 ? 8 : slabs.width / CHUNK_SCALARS<S>);
  const int               groups = SPMM_THREADS / lanes.count;
  const int32_t           slab   = slabs.first_column();
  if (slab >= slabs.columns) return;
  const HeavyPanel panel              = product.panels[slabs.unit()];
  Sums<S>          sums[ROWS][CHUNKS] = {};
  int32_t          begin[ROWS], end[ROWS], row[ROWS];
  const uint8_t   *index;
  UNROLLED_FOR (int r = 0; r < ROWS; r++)
    row[r] = r * groups + lanes.group < heavy.panel_rows ? __ldg(heavy.row + panel.first_place + r * groups + lanes.group) : -1;

  const auto stage_pattern = [&](HeavyTile tile, int32_t number, uint4 *room) {
    index = stage_array(heavy.index, tile.first_entry, tile.entries, room);
    UNROLLED_FOR (int r = 0; r < ROWS; r++) {
      const int32_t *strip = heavy.strip_start + number * heavy.panel_rows;
      begin[r]             = __ldg(strip + min(r * groups + lanes.group, heavy.panel_rows));
      end[r]               = __ldg(strip + min(r * groups + lanes.group + 1, heavy.panel_rows));
    }
  };
  for_each_tile(product, panel, slab, slabs.width, shared, stage_pattern, [&](HeavyTile tile, const S *x, const S *values) {
    x += lanes.column<S>(0);
    UNROLLED_FOR (int r = 0; r < ROWS; r++) {
#pragma unroll UNROLL
      for (int k = begin[r] - tile.first_entry; k < end[r] - tile.first_entry; k++) {
        const Chunk<S> *chunks = reinterpret_cast<const Chunk<S> *>(x + index[k] * product.pitch);
        UNROLLED_FOR (int c = 0; c < CHUNKS; c++) {
          Chunk<S> chunk;
          chunk.words = chunks[c * lanes.count].words;
          sums[r][c].add(values[k], chunk);
        }
      }
    }
  });

  SumOf<S> *const output = reinterpret_cast<SumOf<S> *>(shared);
  UNROLLED_FOR (int r = 0; r < ROWS; r++)
    UNROLLED_FOR (int c = 0; c < CHUNKS && row[r] >= 0; c++) {
      if (product.y.aligned) product.y.finish(row[r], slab + lanes.column<S>(c), sums[r][c]);
      else
        UNROLLED_FOR (int i = 0; i < CHUNK_SCALARS<S>; i++)
          output[(r * groups + lanes.group) * (slabs.width + 1) + lanes.column<S>(c) + i] = sums[r][c].at[i];
    }
  if (product.y.aligned) return;
  __syncthreads();
  write_panel(product, panel, slab, slabs.width, output, [](int32_t, int32_t, SumOf<S> sum) { return sum; });
}

EsslaStatus multiply_heavy_panels(const Execution *run, const Csr &csr, const Layout &layout, const DenseOperands &operands)
{
  return with_scalar(csr.scalar, [&](auto scalar) {
    using S = decltype(scalar);
    const Slabs slabs(layout.heavy_panels, slab_width(operands, CHUNK_SCALARS<S>, MOST_SCALARS<S>), operands);
    // The padding spreads a column of X over the banks.
    const PanelProduct<S> product = {csr,
                                     layout.heavy,
                                     layout.heavy.panels + layout.dense_panels,
                                     {operands.x, operands},
                                     {operands.y, operands},
                                     slabs.width + CHUNK_SCALARS<S>};
    const bool            wide    = slabs.width > MOST_SCALARS<S> / MOST_CHUNKS<S>;
    const bool            tall    = layout.heavy.panel_rows * SMALLER(slabs.width / CHUNK_SCALARS<S>, 8) > 2 * SPMM_THREADS;
    const auto            kernel  = wide ? (tall ? multiply_heavy<S, MOST_CHUNKS<S>, 4> : multiply_heavy<S, MOST_CHUNKS<S>, 2>)
                                         : (tall ? multiply_heavy<S, 1, 4> : multiply_heavy<S, 1, 2>);
    return launch_panels(kernel, run, product, layout, slabs, layout.most_entries);
  });
}

} // namespace essla
