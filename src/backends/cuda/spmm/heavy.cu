// Heavy panels. A block takes one, tile by tile, with X in shared memory. Each group of lanes keeps a few rows' sums in registers.
#include "backends/cuda/spmm/staging.cuh"

namespace essla
{

template <typename S> struct alignas(SMALLER(QUAD * sizeof(S), CHUNK_BYTES)) EntryQuad {
  S at[QUAD];
};

// `x` points to this lane's first chunk in the row of zeros.
template <typename S, int CHUNKS>
DEVICE void add_strip(const uint8_t *index, const S *values, int begin, int end, const S *x, int pitch, Sums<S> (&sums)[CHUNKS])
{
#pragma unroll 1
  for (int k = begin; k < end; k += QUAD) {
    const uint32_t     rows    = *reinterpret_cast<const uint32_t *>(index + k);
    const EntryQuad<S> factors = *reinterpret_cast<const EntryQuad<S> *>(values + k);
    UNROLLED_FOR (int i = 0; i < QUAD; i++)
      UNROLLED_FOR (int c = 0; c < CHUNKS; c++) {
        Chunk<S> chunk;
        chunk.words = reinterpret_cast<const uint4 *>(x + (rows >> 8 * i & 0xff) * pitch)[c * ROW_LANES];
        sums[c].add(factors.at[i], chunk);
      }
  }
}

// As many as leave a thread the registers that it needs without spilling.
constexpr int heavy_blocks_at_once(size_t sum_bytes, int chunks)
{
  return chunks > 1 || sum_bytes > 64 ? 3 : sum_bytes > 32 ? 4 : 5;
}

template <typename S, int CHUNKS, int ROWS>
static __global__ void __launch_bounds__(SPMM_THREADS, heavy_blocks_at_once(ROWS * sizeof(Sums<S>), CHUNKS))
    multiply_heavy(const __grid_constant__ PanelProduct<S> product)
{
  extern __shared__ uint4 shared[];
  const HeavyTiles       &heavy = product.heavy;
  const int32_t           slab = product.slabs.first_column(), width = product.slabs.width;
  const Lanes             lanes(CHUNKS > 1 ? ROW_LANES : width / CHUNK_SCALARS<S>);
  if (slab >= product.slabs.columns) return;
  const HeavyPanel panel              = product.panels[product.slabs.unit()];
  Sums<S>          sums[ROWS][CHUNKS] = {};
  int32_t          own[ROWS], begin[ROWS], end[ROWS];
  const uint8_t   *index;
  // A warp's groups walk in step, so they take rows of like length. The warps take the long and the short in turn.
  UNROLLED_FOR (int r = 0, groups = SPMM_THREADS / lanes.count; r < ROWS; r++) {
    const int rank = r * groups + (r % 2 ? groups - 1 - lanes.group : lanes.group);
    own[r]         = rank < heavy.panel_rows ? __ldg(heavy.by_length + panel.first_place + rank) : heavy.panel_rows;
  }

  const auto stage_pattern = [&](HeavyTile tile, int32_t number, uint4 *room) {
    index = stage_array(heavy.index, tile.first_entry, tile.entries, room);
    UNROLLED_FOR (int r = 0; r < ROWS; r++) {
      begin[r] = __ldg(heavy.strip_start + number * heavy.panel_rows + own[r]);
      end[r]   = __ldg(heavy.strip_start + number * heavy.panel_rows + min(own[r] + 1, heavy.panel_rows));
    }
  };
  for_each_tile(product, panel, slab, width, shared, stage_pattern, [&](HeavyTile tile, const S *x, const S *values) {
    UNROLLED_FOR (int r = 0; r < ROWS; r++)
      add_strip(index, values, begin[r] - tile.first_entry, end[r] - tile.first_entry, x - product.pitch + lanes.column<S>(0),
                product.pitch, sums[r]);
  });

  SumOf<S> *const output = reinterpret_cast<SumOf<S> *>(shared);
  UNROLLED_FOR (int r = 0; r < ROWS; r++) {
    const int32_t row = own[r] < heavy.panel_rows ? __ldg(heavy.row + panel.first_place + own[r]) : -1;
    UNROLLED_FOR (int c = 0; c < CHUNKS && row >= 0; c++) {
      if (product.y.aligned) product.y.finish(row, slab + lanes.column<S>(c), sums[r][c]);
      else
        UNROLLED_FOR (int i = 0; i < CHUNK_SCALARS<S>; i++) output[own[r] * (width + 1) + lanes.column<S>(c) + i] = sums[r][c].at[i];
    }
  }
  if (product.y.aligned) return;
  __syncthreads();
  write_panel(product, panel, slab, width, output, [](int32_t, int32_t, SumOf<S> sum) { return sum; });
}

EsslaStatus multiply_heavy_panels(const Execution *run, const Csr &csr, const Layout &layout, const DenseOperands &operands)
{
  return with_scalar(csr.scalar, [&](auto scalar) {
    using S = decltype(scalar);
    const Slabs           slabs(layout.heavy_panels, slab_width(operands, CHUNK_SCALARS<S>, MOST_SCALARS<S>), operands);
    const int             pitch   = slabs.width + CHUNK_SCALARS<S>; // which spreads a column of X over the banks
    const PanelProduct<S> product = {
        csr, layout.heavy, layout.heavy.panels + layout.dense_panels, {operands.x, operands}, {operands.y, operands}, slabs, pitch, false};
    const bool wide   = slabs.width > MOST_SCALARS<S> / MOST_CHUNKS<S>;
    const bool tall   = layout.heavy.panel_rows * SMALLER(slabs.width / CHUNK_SCALARS<S>, ROW_LANES) > 2 * SPMM_THREADS;
    const auto kernel = wide ? (tall ? multiply_heavy<S, MOST_CHUNKS<S>, 4> : multiply_heavy<S, MOST_CHUNKS<S>, 2>)
                             : (tall ? multiply_heavy<S, 1, 4> : multiply_heavy<S, 1, 2>);
    return launch_panels(kernel, run, product, layout, layout.most_entries);
  });
}

} // namespace essla
