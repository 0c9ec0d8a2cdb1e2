/* Heavy and dense tiles. A tile's rows of X are copied side by side, where they stay in the first-level cache whatever their
   stride was. The panel's sums wait in the second-level cache from one tile to the next. */
#include "backends/cpu/kernels/decode.h"
#include "backends/cpu/spmm/kernels/strip.h"

enum { WIDEST = MOST_SUMS / BUNDLE_ROWS };

typedef struct {
  const Bundle  *bundle;
  const uint8_t *index;
  const Real    *value;
} Cursor;

INLINE void multiply_bundle(Strip strip, bool dense, Cursor *at, const Reals *x, Reals *panel_sums)
{
  const Bundle bundle = *at->bundle++;
  Reals        sums[BUNDLE_ROWS][WIDEST];
  UNROLLED_FOR (int r = 0; r < BUNDLE_ROWS; r++) strip_clear(strip, sums[r]);
  UNROLLED_FOR (int r = 0; r < BUNDLE_ROWS; r++)
    UNROLLED_FOR (int v = 0; v < strip.vectors; v++) __builtin_prefetch(&panel_sums[bundle.row[r] * strip.vectors + v]);
  prefetch(at->index, PREFETCH_BYTES / 4);
  prefetch(at->bundle, PREFETCH_BYTES / 8);
  for (int32_t step = 0; step < bundle.steps; step++) {
    prefetch(at->value, PREFETCH_BYTES);
    UNROLLED_FOR (int r = 0; r < BUNDLE_ROWS; r++) {
      const Reals *row = x + (int64_t)at->index[dense ? 0 : r] * strip.vectors;
      UNROLLED_FOR (int v = 0; v < strip.vectors; v++) sums[r][v] += at->value[r] * row[v];
    }
    at->index += dense ? 1 : BUNDLE_ROWS;
    at->value += BUNDLE_ROWS;
  }
  UNROLLED_FOR (int r = 0; r < BUNDLE_ROWS; r++)
    UNROLLED_FOR (int v = 0; v < strip.vectors; v++) panel_sums[bundle.row[r] * strip.vectors + v] += sums[r][v];
}

INLINE void multiply_panel(Strip strip, const HeavyPanel *panel, Input x, const Output *y, Reals *sums)
{
  Reals  near[(TILE_COLUMNS + 1) * WIDEST];
  Cursor at = {panel->bundles, panel->index, panel->copy.values};
  strip_clear(strip, near + (int64_t)TILE_COLUMNS * strip.vectors);
  memset(sums, 0, (size_t)(panel->rows + 1) * strip.vectors * VECTOR_BYTES);
  for (const HeavyTile *tile = panel->tiles, *end = tile + panel->tile_count; tile < end; tile++) {
    const int32_t upcoming = tile + 1 < end ? tile[1].columns : 0;
    for (int c = 0; c < tile->columns; c++)
      UNROLLED_FOR (int v = 0; v < strip.vectors; v++)
        near[c * strip.vectors + v] = strip_load_factor(strip, input_row(strip, x, tile->column[c]), v);
    for (int32_t b = 0; b < LARGER(tile->bundles, upcoming); b++) {
      if (b < upcoming) strip_prefetch(strip, input_row(strip, x, tile[1].column[b]));
      if (b < tile->dense_bundles) multiply_bundle(strip, true, &at, near, sums);
      else if (b < tile->bundles) multiply_bundle(strip, false, &at, near, sums);
    }
  }
  const Output to = from_column(*y, strip.offset / REAL_BYTES);
  TYPED_NAME(deliver)(sums, (int64_t)strip.vectors * VECTOR_BYTES, panel->rows, strip.columns, &to);
}

void TYPED_NAME(heavy)(const HeavyPanel *panel, const Input *x, const Output *y, int columns, void *scratch)
{
  IN_STRIPS(WIDEST, columns, multiply_panel, panel, *x, y, scratch)
}
