// A warp's reads depend on each other: the tile, its pattern, then x. Where tiles are small, waiting for memory three times
// is most of their time. So each tile prefetches those three for one that starts a little later. The distances are fixed,
// so that together the tiles cover each array once, and no look-up is needed.
#pragma once
#include "backends/cuda/microkernels.cuh"

namespace essla
{

struct Lead {
  static constexpr int WARPS       = 700; // a sixth of those that run at once: time enough for memory to answer
  static constexpr int BAND_PANELS = 400; // how far past its own rows a panel is taken to read x

  int32_t panels;
  int64_t pattern_bytes, value_bytes, x_bytes, x_bytes_per_panel, all_x_bytes;

  Lead(const FusedJob &job, Grid grid, int words)
  {
    const Csr  &csr  = *job.csr;
    const Plan &plan = *job.plan;
    panels           = WARPS * words / MASK_WORDS;
    pattern_bytes    = plan.pattern_bytes * WARPS / (grid.blocks * PRODUCT_WARPS);
    value_bytes      = plan.value_bytes * WARPS / (grid.blocks * PRODUCT_WARPS);
    all_x_bytes      = int64_t{csr.columns} * job.product.columns * scalar_bytes(job.product.scalar);
    // A matrix much wider than tall has no stretch of x that belongs to a panel.
    x_bytes_per_panel = csr.columns <= 2 * int64_t{csr.rows} ? all_x_bytes / plan.panels : 0;
    x_bytes           = (panels + BAND_PANELS) * x_bytes_per_panel;
  }

  __device__ void fetch_for_segment(const Plan &plan, const Tile &tile, int32_t segment) const
  {
    fetch_tile(plan, tile, int64_t{plan.panels} + segment + WARPS, BATCH * WARP);
  }

  // Two of a panel's warps share the work.
  __device__ void fetch_for_panel(const Plan &plan, const Tile &tile, int32_t panel, int part, const void *x) const
  {
    if (part == 0) fetch_tile(plan, tile, panel + panels, 2 * BATCH * PANEL_ROWS);
    if (part != 1) return;
    const int64_t begin = panel * x_bytes_per_panel + x_bytes;
    prefetch(x, begin, min(begin + x_bytes_per_panel, all_x_bytes));
  }

private:
  __device__ void fetch_tile(const Plan &plan, const Tile &tile, int64_t later_tile, int32_t most_entries) const
  {
    if (later_tile < plan.panels + plan.segments) prefetch(plan.tiles + later_tile, 0, sizeof(Tile));
    if (tile.form != ESSLA_KERNEL_DIAGONAL && tile.entries > most_entries) return;
    const int32_t bytes = tile.form == ESSLA_KERNEL_DIAGONAL
                              ? tile.panel.diagonals * sizeof(Diagonal)
                              : tile.entries * tile.index_bytes + (is_segment(&tile) ? 0 : sizeof(SliceHeader) + PANEL_ALIGNMENT);
    prefetch(plan.pattern, tile.index_offset + pattern_bytes, min(tile.index_offset + pattern_bytes + bytes, plan.pattern_bytes));
  }
};

} // namespace essla
