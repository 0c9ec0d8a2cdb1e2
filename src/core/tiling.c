/* From a signature to panels: their forms, index widths and places. */
#include "core/model/model.h"
#include <math.h>

/* A sliced panel gives its rows over one of the two lengths to segments. */
typedef enum { AS_DIAGONALS, AS_BLOCKS, AS_SHORT_SLICES, AS_SLICES, WAYS } Way;

/* All that a way's time depends on. */
typedef struct {
  int32_t  entries, rows, longest_row, diagonals, block, index_bytes;
  LongRows over_short, over_sliced;
} PanelFacts;

enum { REMEMBERED_PANELS = 32 }; /* a grid has few kinds of them */

typedef struct {
  const TileRules *rules;
  Cost             none;
  double           byte_time;
  double           free_steps; /* of a lane, that the rest of the product hides */
  PanelFacts       remembered[REMEMBERED_PANELS];
  Way              their_ways[REMEMBERED_PANELS];
} Chooser;

/* A lane's steps wait for each other, which holds up a small product on a GPU. */
static void charge_chain(const Chooser *chooser, double steps, Cost *cost)
{
  if (steps > chooser->free_steps) charge(cost, PER_CHAIN_STEP, steps - chooser->free_steps);
}

/* The values are yet to come, so they are taken as fp64. */
static double time_of(const Chooser *chooser, const PanelFacts *panel, Way way)
{
  const TileRules *rules = chooser->rules;
  const LongRows   none = {0}, taken = way == AS_SHORT_SLICES ? panel->over_short : way == AS_SLICES ? panel->over_sliced : none;
  Cost             cost = chooser->none;
  if (way == AS_DIAGONALS) {
    const double slots = (double)(panel->diagonals * round_up(panel->rows, PANEL_ROWS));
    essla_charge_tile(&cost, rules, &(TileLoad){.form = ESSLA_KERNEL_DIAGONAL, .rows = panel->rows, .slots = slots});
    charge_chain(chooser, panel->diagonals, &cost);
    cost.bytes = slots * (sizeof(double) + (double)sizeof(Diagonal) / PANEL_ROWS);
    return essla_time_with(&cost, chooser->byte_time);
  }
  const int    block = way == AS_BLOCKS ? panel->block : 1, rows = panel->rows - taken.rows;
  const int    limit = way == AS_BLOCKS ? INT32_MAX : way == AS_SLICES ? rules->longest_sliced : rules->short_row;
  const double slots =
      estimated_slots(rules, (double)(panel->entries - taken.entries) / block, (double)rows / block, SMALLER(panel->longest_row, limit));
  essla_charge_tile(&cost, rules, &(TileLoad){.form = ESSLA_KERNEL_SLICED, .block = block, .rows = rows, .slots = slots * block});
  charge_chain(chooser, chain_steps(SMALLER(panel->longest_row, limit), block), &cost);
  charge(&cost, PER_SEGMENT, taken.segments);
  charge(&cost, PER_BALANCED_ENTRY, taken.entries);
  charge(&cost, PER_FP64_VALUE, taken.entries);
  cost.bytes = panel->entries * (sizeof(double) + (double)panel->index_bytes / block / block) + (double)sizeof(SliceHeader) +
               taken.segments * (double)(sizeof(Tile) + COLUMN_PADDING);
  return essla_time_with(&cost, chooser->byte_time);
}

static Way choose_way(Chooser *chooser, const PanelFacts *panel)
{
  const EsslaKernel forced = chooser->rules->forced;
  if (forced == ESSLA_KERNEL_DIAGONAL && panel->diagonals > 0) return AS_DIAGONALS;
  if (forced == ESSLA_KERNEL_BLOCK && panel->block > 1) return AS_BLOCKS;
  const double slots          = (double)(panel->diagonals * round_up(panel->rows, PANEL_ROWS)); /* a short panel is stored whole */
  const bool   possible[WAYS] = {forced == ESSLA_KERNEL_AUTO && slots > 0 && panel->entries >= LEAST_DIAGONAL_FILL * slots,
                                 forced == ESSLA_KERNEL_AUTO && panel->block > 1 && panel->entries > 0,
                                 panel->over_short.rows > panel->over_sliced.rows, true};
  if (!possible[AS_DIAGONALS] && !possible[AS_BLOCKS] && !possible[AS_SHORT_SLICES]) return AS_SLICES;
  const uint32_t place = (uint32_t)panel->entries % REMEMBERED_PANELS;
  if (memcmp(&chooser->remembered[place], panel, sizeof *panel) == 0) return chooser->their_ways[place];
  double least = INFINITY;
  for (Way way = 0; way < WAYS; way++) {
    const double time = possible[way] ? time_of(chooser, panel, way) : INFINITY;
    if (time >= least) continue;
    least                      = time;
    chooser->their_ways[place] = way;
  }
  chooser->remembered[place] = *panel;
  return chooser->their_ways[place];
}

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
static Tile make_panel(const Csr *csr, const Shape *signature, int32_t first, int count, int block, Chooser *chooser)
{
  Shape shape = signature[first];
  for (int p = 1; p < count; p++) {
    const int32_t diagonals = signature[first + p].diagonals;
    shape                   = merge_shapes(shape, signature[first + p]);
    shape.diagonals         = shape.diagonals && diagonals ? LARGER(shape.diagonals, diagonals) : 0;
  }
  const int32_t    rows = SMALLER(count * PANEL_ROWS, csr->rows - first * PANEL_ROWS), base = SMALLER(shape.lowest, shape.highest);
  const uint64_t   from_base = (uint64_t)(shape.highest - base);
  const PanelFacts facts     = {.entries     = shape.entries,
                                .rows        = rows,
                                .longest_row = shape.longest_row,
                                .diagonals   = shape.diagonals,
                                .block       = shape.block_sizes >> block & 1 ? block : 0,
                                .index_bytes = bytes_for_distance(LARGER(from_base, shape.widest_gap)),
                                .over_short  = shape.over_short,
                                .over_sliced = shape.over_sliced};
  const Way        way       = choose_way(chooser, &facts);
  Tile             tile      = {.first_row = first * PANEL_ROWS, .entries = shape.entries, .form = ESSLA_KERNEL_SLICED, .block = 1};
  tile.panel.rows = tile.panel.kept_rows = (uint16_t)rows;
  tile.panel.longest_kept                = INT32_MAX;
  if (way == AS_DIAGONALS) {
    tile.form            = ESSLA_KERNEL_DIAGONAL;
    tile.panel.diagonals = (uint16_t)shape.diagonals;
    return tile;
  }
  if (way == AS_BLOCKS) {
    tile.form            = ESSLA_KERNEL_BLOCK;
    tile.block           = (uint8_t)block;
    tile.panel.kept_rows = (uint16_t)(rows / block);
  } else {
    const LongRows taken    = way == AS_SHORT_SLICES ? shape.over_short : shape.over_sliced;
    tile.panel.longest_kept = way == AS_SHORT_SLICES ? chooser->rules->short_row : chooser->rules->longest_sliced;
    tile.panel.kept_rows    = (uint16_t)(rows - taken.rows);
    tile.entries -= taken.entries;
  }
  tile.base_column = base;
  tile.index_bytes = bytes_for_distance(LARGER(from_base, (uint64_t)shape.widest_gap + tile.block - 1));
  return tile;
}

static int32_t segments_taken(const Tile *panel, const Shape *shape, const TileRules *rules)
{
  if (panel->form != ESSLA_KERNEL_SLICED) return 0;
  return panel->panel.longest_kept == rules->short_row ? shape->over_short.segments : shape->over_sliced.segments;
}

/* A grid's few odd panels follow its diagonal ones. Their neighbours can then mirror them, and dense operands need one kernel less. */
static void complete_diagonals(const Csr *csr, const Shape *signature, const Plan *plan, Tile *panels)
{
  enum { FEW = 16 };
  int64_t slots = 0;
  for (int32_t p = 0; p < plan->panels; p++) {
    if (panels[p].form == ESSLA_KERNEL_DIAGONAL || signature[p].entries == 0) continue;
    if (panels[p].form != ESSLA_KERNEL_SLICED || signature[p].diagonals == 0) return;
    slots += (int64_t)signature[p].diagonals * PANEL_ROWS;
  }
  TileRules rules = plan->rules;
  rules.forced    = ESSLA_KERNEL_DIAGONAL;
  Chooser forcing = {.rules = &rules};
  for (int32_t p = 0; p < plan->panels && slots > 0 && FEW * slots <= csr->entries; p++)
    if (panels[p].form == ESSLA_KERNEL_SLICED && signature[p].entries > 0) panels[p] = make_panel(csr, signature, p, 1, 1, &forcing);
}

void essla_lay_out_panels(const Csr *csr, const Shape *signature, const Cost *product, Plan *plan, Tile *panels)
{
  Chooser   chooser = {&plan->rules,
                       {.rates = product->rates, .threads = product->threads, .imbalance = 1},
                       essla_byte_time(product),
                       essla_free_steps(product),
                       {{0}},
                       {0}};
  const int block   = dominant_block_size(signature, plan->panels);
  for (int32_t first = 0; first < plan->panels; first += block) {
    const int count = SMALLER(block, plan->panels - first);
    panels[first]   = make_panel(csr, signature, first, count, block, &chooser);
    if (block > 1 && panels[first].form != ESSLA_KERNEL_BLOCK)
      for (int p = 0; p < count; p++) panels[first + p] = make_panel(csr, signature, first + p, 1, 1, &chooser);
    else
      for (int p = 1; p < count; p++) panels[first + p] = (Tile){.form = FORM_COVERED, .block = 1};
  }
  if (plan->rules.forced == ESSLA_KERNEL_AUTO) complete_diagonals(csr, signature, plan, panels);
  for (int32_t p = 0; p < plan->panels; p++) {
    panels[p].index_offset        = plan->pattern_bytes;
    panels[p].panel.first_segment = plan->segments;
    plan->block                   = LARGER(plan->block, panels[p].block);
    plan->most_diagonals          = LARGER(plan->most_diagonals, panels[p].panel.diagonals);
    plan->pattern_bytes += pattern_bytes(&panels[p]);
    plan->diagonal_slots += panels[p].form == ESSLA_KERNEL_DIAGONAL ? value_slots(&panels[p]) : 0;
    plan->structured_entries += panels[p].form == ESSLA_KERNEL_SLICED ? 0 : panels[p].entries;
    plan->segments += segments_taken(&panels[p], &signature[p], &plan->rules);
  }
}
