// Moving a heavy or dense tile, and the rows of X that it uses, into shared memory; and a panel's sums out of it.
// Either layout of X arrives row-major, so neither operand needs repacking.
#pragma once
#include "backends/cuda/reads.cuh"
#include "backends/cuda/spmm/chunks.cuh"
#include "backends/cuda/watch.cuh"

namespace essla
{

template <typename S> struct PanelProduct {
  Csr               csr;
  HeavyTiles        heavy;
  const HeavyPanel *panels;
  Operand<S>        x, y;
  Slabs             slabs;
  int               pitch;                                       // scalars from one staged row of X to the next
  bool              by_masks;                                    // as dense tiles are, and not by indices
  int32_t           lead = BLOCKS_AT_ONCE / slabs.slabs_in_pass; // in panels
};

// The lanes go along the rows of X, in pieces of type T. `own` is as for stage_x().
template <typename T, typename S> DEVICE void stage_by_rows(const Operand<S> &x, int32_t own, int32_t slab, int width, int pitch, S *staged)
{
  constexpr int PIECE = sizeof(T) / sizeof(S);
  const int     lanes = min(width / PIECE, WARP), rows_at_once = WARP >> log2_of(lanes), rows = __popc(__ballot_sync(WHOLE_WARP, own >= 0));
  const int     first = lane_number() >> log2_of(lanes);
  const unsigned step = rows_at_once * pitch * sizeof(S);
#pragma unroll 1
  for (int k = (lane_number() & (lanes - 1)) * PIECE; k < width; k += WARP * PIECE) {
    const int last = slab + k < x.columns ? rows : 0;
    unsigned  to   = shared_address(staged + (threadIdx.x - lane_number() + first) * pitch + k);
#pragma unroll 4
    for (int r = 0; r < rows; r += rows_at_once, to += step) {
      const int32_t row = __shfl_sync(WHOLE_WARP, own, r + first);
      if (r + first >= last) continue;
      if constexpr (PIECE > 1) start_copy(to, x.chunk_at(row, slab + k));
      else start_copy(to, x.at(row, slab + k));
    }
  }
}

// Each warp takes 32 of the tile's columns. This thread knows one, or -1.
template <typename S> DEVICE void stage_x(const Operand<S> &x, int32_t own, int32_t slab, int width, int pitch, S *staged)
{
  if (x.aligned) return stage_by_rows<uint4>(x, own, slab, width, pitch, staged);
  if (x.column_stride == 1) return stage_by_rows<S>(x, own, slab, width, pitch, staged);
  const int      live = own < 0 ? 0 : min(width, x.columns - slab);
  const unsigned to   = shared_address(staged + threadIdx.x * pitch);
  const S       *from = x.at(own, slab);
#pragma unroll 8
  for (int k = 0; k < live; k++, from += x.column_stride) start_copy(to + k * static_cast<unsigned>(sizeof(S)), from);
}

// Copies the whole chunks that hold `count` elements from `first` on, and advances `room`. Returns where the first one lands.
template <typename T> DEVICE T *stage_array(const T *array, int64_t first, int32_t count, uint4 *&room)
{
  constexpr int IN_CHUNK = CHUNK_BYTES / sizeof(T);
  const int     skipped = first & (IN_CHUNK - 1), chunks = (skipped + count + IN_CHUNK - 1u) / IN_CHUNK;
  const uint4  *from = reinterpret_cast<const uint4 *>(array + first - skipped);
#pragma unroll 1
  for (int i = threadIdx.x; i < chunks; i += SPMM_THREADS) start_copy(room + i, from + i);
  room += chunks;
  return reinterpret_cast<T *>(room - chunks) + skipped;
}

// A tile's reads depend on each other, and each would wait for memory. One warp brings what the next tile needs into the second-level
// cache, or at a panel's last tile, what a panel that starts a little later does.
template <typename S> DEVICE void fetch_ahead(const PanelProduct<S> &product, int32_t number, int32_t last, HeavyTile next)
{
  const HeavyTiles &heavy = product.heavy;
  if (number < last) number++;
  else {
    const int32_t later = product.slabs.unit() + product.lead;
    if (blockIdx.x % product.slabs.slabs_in_pass || later >= product.slabs.units) return;
    if (later + product.lead < product.slabs.units) prefetch(product.panels + later + product.lead, 0, 1);
    const HeavyPanel panel = product.panels[later];
    next                   = panel.first;
    number                 = panel.first_tile;
    prefetch(heavy.row + panel.first_place, 0, heavy.panel_rows * sizeof *heavy.row);
    prefetch(heavy.by_length + panel.first_place, 0, heavy.panel_rows);
    prefetch(heavy.column + next.first_column, 0, next.columns * sizeof *heavy.column);
    if (panel.tiles > 1) prefetch(heavy.tiles + number + 1, 0, 1);
  }
  prefetch(heavy.strip_start + number * heavy.panel_rows, 0, heavy.panel_rows * sizeof *heavy.strip_start);
  prefetch(static_cast<const S *>(heavy.value) + next.first_entry, 0, next.entries * sizeof(S));
  if (!product.by_masks) prefetch(heavy.index + next.first_entry, 0, next.entries);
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
  S *const   x      = reinterpret_cast<S *>(shared) + product.pitch;
  if (threadIdx.x < product.pitch) x[static_cast<int>(threadIdx.x) - product.pitch] = 0;
  for (int32_t number = panel.first_tile, last = number + panel.tiles - 1; number <= last; number++) {
    const HeavyTile next   = number < last ? heavy.tiles[number + 1] : HeavyTile{};
    uint4          *room   = reinterpret_cast<uint4 *>(x + tile.columns * product.pitch);
    S *const        values = stage_array(static_cast<const S *>(heavy.value), tile.first_entry, tile.entries, room);
    stage_pattern(tile, number, room);
    stage_x(product.x, column, slab, width, product.pitch, x);
    column = column_in(next);
    if (threadIdx.x / WARP == SPMM_WARPS - 1) fetch_ahead(product, number, last, next);
    wait_for_copies();
    if (stale) {
      for (int k = threadIdx.x; k < tile.entries; k += SPMM_THREADS)
        if (const int32_t source = heavy.source[tile.first_entry + k]; source >= 0)
          values[k] = static_cast<const S *>(product.csr.typed_value)[source];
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
  const int32_t *const row_of = product.heavy.row + panel.first_place;
  const int            rows = product.heavy.panel_rows, live = min(width, product.y.columns - slab);
  const auto write = [&](int r, int32_t row, int k) { product.y.finish(row, slab + k, mend(row, slab + k, sums[r * (width + 1) + k])); };
  if (product.y.column_stride == 1) {
    const int k = threadIdx.x & (width - 1);
    for (int r = threadIdx.x >> log2_of(width); r < rows && k < live; r += SPMM_THREADS >> log2_of(width))
      if (const int32_t row = __ldg(row_of + r); row >= 0) write(r, row, k);
  } else if (const int32_t r = threadIdx.x & (rows - 1), row = __ldg(row_of + r); row >= 0) {
#pragma unroll 4
    for (int k = threadIdx.x >> log2_of(rows); k < live; k += SPMM_THREADS >> log2_of(rows)) write(r, row, k);
  }
}

// `pattern_bytes` are those of the largest tile.
template <typename S>
EsslaStatus launch_panels(void (*kernel)(PanelProduct<S>), const Execution *run, const PanelProduct<S> &product, const Layout &layout,
                          size_t pattern_bytes)
{
  const size_t row_bytes = product.pitch * sizeof(S), usual_row_bytes = WIDEST_SLAB + CHUNK_BYTES, rows = layout.heavy.panel_rows;
  const size_t separate = layout.most_columns * row_bytes + layout.most_entries * sizeof(S) + pattern_bytes;
  // No tile has both the most columns and the most entries. It may pass its share by one of each, and by its padding.
  const size_t together = TILE_BYTES + 2 * usual_row_bytes + rows * (QUAD - 1) * (sizeof(S) + 1) + (product.by_masks ? pattern_bytes : 0) +
                          layout.most_columns * (LARGER(row_bytes, usual_row_bytes) - usual_row_bytes);
  const size_t staged_bytes = row_bytes + SMALLER(separate, together) + 4 * CHUNK_BYTES;
  const size_t sum_bytes    = rows * (product.slabs.width + 1) * sizeof(SumOf<S>);
  CUDA_TRY(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, TILE_BYTES + (13 << 10)));
  return launch(kernel, product.slabs.grid(LARGER(staged_bytes, sum_bytes)), run, product);
}

} // namespace essla
