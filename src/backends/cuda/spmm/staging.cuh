// Moving a heavy or dense tile, and the rows of X that it uses, into shared memory; and a panel's sums out of it.
// Either layout of X arrives row-major, so neither operand needs repacking.
#pragma once
#include "backends/cuda/spmm/chunks.cuh"
#include "backends/cuda/watch.cuh"

namespace essla
{

template <typename S> struct PanelProduct {
  Csr               csr;
  HeavyTiles        heavy;
  const HeavyPanel *panels;
  Operand<S>        x, y;
  int               pitch; // scalars from one staged row of X to the next
};

// Each warp takes 32 of the tile's columns. This thread knows one, or -1.
template <typename S> DEVICE void stage_x(const Operand<S> &x, int32_t own, int32_t slab, int width, int pitch, S *staged)
{
  const int live = min(width, x.columns - slab);
  if (__all_sync(WHOLE_WARP, own < 0)) return;
  if (x.column_stride != 1) {
    const S *from = x.at(own, slab);
#pragma unroll 4
    for (int k = 0; k < live && own >= 0; k++, from += x.column_stride) start_copy(staged + threadIdx.x * pitch + k, from);
    return;
  }
  const int piece = x.aligned ? CHUNK_SCALARS<S> : 1, pieces = width / piece, shift = log2_of(pieces);
  staged += (threadIdx.x - lane_number()) * pitch;
#pragma unroll 4
  for (int i = lane_number(); i < WARP * pieces; i += WARP) {
    const int     k   = (i & (pieces - 1)) * piece;
    const int32_t row = __shfl_sync(WHOLE_WARP, own, i >> shift);
    if (row < 0 || k >= live) continue;
    S *const       to   = staged + (i >> shift) * pitch + k;
    const S *const from = x.values + row * x.row_stride + slab + k;
    if (x.aligned) start_copy(reinterpret_cast<uint4 *>(to), reinterpret_cast<const uint4 *>(from));
    else start_copy(to, from);
  }
}

// Copies the whole chunks that hold `count` elements from `first` on, and advances `room`. Returns where the first one lands.
template <typename T> DEVICE T *stage_array(const T *array, int64_t first, int32_t count, uint4 *&room)
{
  constexpr int IN_CHUNK = CHUNK_BYTES / sizeof(T);
  const int     skipped = first % IN_CHUNK, chunks = (skipped + count + IN_CHUNK - 1) / IN_CHUNK;
  const uint4  *from = reinterpret_cast<const uint4 *>(array + first - skipped);
  for (int i = threadIdx.x; i < chunks; i += SPMM_THREADS) start_copy(room + i, from + i);
  room += chunks;
  return reinterpret_cast<T *>(room - chunks) + skipped;
}

// Takes a panel's tiles in turn. `stage_pattern(tile, number, room)` starts the copy of whatever tells the entries' columns.
// `multiply(tile, x, values)` finds them all in shared memory.
template <typename S, typename StagePattern, typename Multiply>
DEVICE void for_each_tile(const PanelProduct<S> &product, const HeavyPanel &panel, int32_t slab, int width, uint4 *shared,
                          StagePattern stage_pattern, Multiply multiply)
{
  const HeavyTiles &heavy     = product.heavy;
  const auto        column_in = [&](HeavyTile tile) {
    return threadIdx.x < tile.columns ? __ldg(heavy.column + tile.first_column + threadIdx.x) : -1;
  };
  HeavyTile  tile   = panel.first;
  int32_t    column = column_in(tile);
  const bool stale  = values_moved<S>(product.csr, heavy.watched);
  for (int32_t number = panel.first_tile, last = number + panel.tiles - 1; number <= last; number++) {
    const HeavyTile next   = number < last ? heavy.tiles[number + 1] : HeavyTile{};
    S *const        x      = reinterpret_cast<S *>(shared);
    uint4          *room   = reinterpret_cast<uint4 *>(x + tile.columns * product.pitch);
    S *const        values = stage_array(static_cast<const S *>(heavy.value), tile.first_entry, tile.entries, room);
    stage_pattern(tile, number, room);
    stage_x(product.x, column, slab, width, product.pitch, x);
    column = column_in(next);
    wait_for_copies();
    if (stale) {
      for (int k = threadIdx.x; k < tile.entries; k += SPMM_THREADS)
        values[k] = static_cast<const S *>(product.csr.typed_value)[heavy.source[tile.first_entry + k]];
      __syncthreads();
    }
    multiply(tile, x, values);
    __syncthreads();
    tile = next;
  }
}

// Writes a panel's sums, which lie in shared memory in rows of `width` + 1, with the lanes along Y's own lines.
// `mend(row, column, sum)` has the last word on each.
template <typename S, typename Mend>
DEVICE void write_panel(const PanelProduct<S> &product, const HeavyPanel &panel, int32_t slab, int width, const SumOf<S> *sums, Mend mend)
{
  const int  rows       = product.heavy.panel_rows;
  const bool along_rows = product.y.column_stride == 1;
  const int  line = along_rows ? width : rows, shift = log2_of(line);
#pragma unroll 4
  for (int i = threadIdx.x; i < rows * width; i += SPMM_THREADS) {
    const int     r = along_rows ? i >> shift : i & (line - 1), k = along_rows ? i & (line - 1) : i >> shift;
    const int32_t row = __ldg(product.heavy.row + panel.first_place + r);
    if (row >= 0 && slab + k < product.y.columns) product.y.finish(row, slab + k, mend(row, slab + k, sums[r * (width + 1) + k]));
  }
}

// `pattern_bytes` are those of the largest tile.
template <typename S>
EsslaStatus launch_panels(void (*kernel)(PanelProduct<S>, Slabs), const Execution *run, const PanelProduct<S> &product,
                          const Layout &layout, const Slabs &slabs, size_t pattern_bytes)
{
  const size_t row_bytes = product.pitch * sizeof(S), usual_row_bytes = WIDEST_SLAB + CHUNK_BYTES;
  const size_t separate = layout.most_columns * row_bytes + layout.most_entries * sizeof(S) + pattern_bytes;
  // No tile has both the most columns and the most entries. It may pass its share by one of each.
  const size_t together = TILE_BYTES + 2 * usual_row_bytes + layout.most_columns * (LARGER(row_bytes, usual_row_bytes) - usual_row_bytes) +
                          (product.panels == layout.heavy.panels && layout.dense_panels ? pattern_bytes : 0);
  const size_t sum_bytes = layout.heavy.panel_rows * (slabs.width + 1) * sizeof(SumOf<S>);
  const size_t bytes     = LARGER(SMALLER(separate, together) + 4 * CHUNK_BYTES, sum_bytes);
  CUDA_TRY(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, TILE_BYTES + (12 << 10)));
  return launch(kernel, slabs.grid(bytes), run, product, slabs);
}

} // namespace essla
