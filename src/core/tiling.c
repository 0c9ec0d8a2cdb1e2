/* From a signature to panels: their forms, index widths and places. */
#include "core/plan.h"

/* The size that explains the most entries. Of two that do equally well, the larger saves more. */
static int dominant_block_size(const Shape *signature, int32_t panels)
{
  int     best         = 1;
  int64_t most_entries = 1;
  for (int block = 2; block <= LARGEST_BLOCK; block++) {
    int64_t entries = 0;
    for (int32_t p = 0; p < panels; p++) entries += signature[p].block_sizes >> block & 1 ? signature[p].entries : 0;
    if (entries >= most_entries) {
      best         = block;
      most_entries = entries;
    }
  }
  return best;
}

/* The tile that `count` panels from `first` would make together. `block` is the block size to consider. */
static Tile make_panel(const Csr *csr, const Shape *signature, int32_t first, int count, int block, const Plan *plan)
{
  Shape shape = signature[first];
  for (int p = 1; p < count; p++) {
    const int32_t diagonals = signature[first + p].diagonals;
    shape                   = merge_shapes(shape, signature[first + p]);
    shape.diagonals         = shape.diagonals && diagonals ? LARGER(shape.diagonals, diagonals) : 0;
  }
  const int32_t   rows  = SMALLER(count * PANEL_ROWS, csr->rows - first * PANEL_ROWS);
  const TileFacts facts = {
      .entries = shape.entries, .rows = rows, .diagonals = shape.diagonals, .block = shape.block_sizes >> block & 1 ? block : 0};
  Tile tile       = {.first_row = first * PANEL_ROWS, .entries = shape.entries, .form = choose_kernel(&plan->rules, &facts), .block = 1};
  tile.panel.rows = tile.panel.kept_rows = (uint16_t)rows;
  tile.panel.longest_kept                = INT32_MAX;
  if (tile.form == ESSLA_KERNEL_DIAGONAL) {
    tile.panel.diagonals = (uint16_t)shape.diagonals;
    return tile;
  }
  if (tile.form == ESSLA_KERNEL_BLOCK) {
    tile.block           = (uint8_t)block;
    tile.panel.kept_rows = (uint16_t)(rows / block);
  } else {
    /* A few long rows among short ones would leave most lanes of their slice idle. */
    const bool     uneven   = 4 * shape.over_short.rows < rows;
    const LongRows taken    = uneven ? shape.over_short : shape.over_sliced;
    tile.panel.longest_kept = uneven ? plan->rules.short_row : plan->rules.longest_sliced;
    tile.panel.kept_rows    = (uint16_t)(rows - taken.rows);
    tile.entries -= taken.entries;
  }
  tile.base_column         = SMALLER(shape.lowest, shape.highest);
  const uint64_t from_base = (uint64_t)(shape.highest - tile.base_column), chained = (uint64_t)shape.widest_gap + tile.block - 1;
  tile.index_bytes = bytes_for_distance(LARGER(from_base, chained));
  return tile;
}

static int32_t segments_taken(const Tile *panel, const Shape *shape, const TileRules *rules)
{
  if (panel->form != ESSLA_KERNEL_SLICED) return 0;
  return panel->panel.longest_kept == rules->short_row ? shape->over_short.segments : shape->over_sliced.segments;
}

void essla_lay_out_panels(const Csr *csr, const Shape *signature, Plan *plan, Tile *panels)
{
  const int block = dominant_block_size(signature, plan->panels);
  for (int32_t first = 0; first < plan->panels; first += block) {
    const int count = SMALLER(block, plan->panels - first);
    panels[first]   = make_panel(csr, signature, first, count, block, plan);
    if (block > 1 && panels[first].form != ESSLA_KERNEL_BLOCK)
      for (int p = 0; p < count; p++) panels[first + p] = make_panel(csr, signature, first + p, 1, 1, plan);
    else
      for (int p = 1; p < count; p++) panels[first + p] = (Tile){.form = FORM_COVERED, .block = 1};
  }
  for (int32_t p = 0; p < plan->panels; p++) {
    panels[p].index_offset        = plan->pattern_bytes;
    panels[p].panel.first_segment = plan->segments;
    plan->block                   = LARGER(plan->block, panels[p].block);
    plan->most_diagonals          = LARGER(plan->most_diagonals, panels[p].panel.diagonals);
    plan->pattern_bytes += pattern_bytes(&panels[p]);
    plan->segments += segments_taken(&panels[p], &signature[p], &plan->rules);
  }
}
