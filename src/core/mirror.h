/* Finds where a symmetric matrix already holds a lower diagonal's values. Only the pattern is consulted here:
   the backend compares the values before it relies on them. */
#pragma once
#include "core/tile.h"

#ifndef count_bits
  #define count_bits __builtin_popcount
#endif

SHARED_RULE int entries_before(const Diagonal *diagonal, int row)
{
  int count = 0;
  for (int word = 0; word < row / 32; word++) count += count_bits(diagonal->rows[word]);
  return row % 32 ? count + count_bits(diagonal->rows[row / 32] << (32 - row % 32)) : count;
}

/* The tile's diagonal at this offset, if its values are stored there in fp64. */
SHARED_RULE const Diagonal *find_stored_diagonal(const Tile *tile, const uint8_t *pattern, int32_t offset)
{
  if (tile->form != ESSLA_KERNEL_DIAGONAL || tile->coding != CODING_FP64) return NULL;
  const Diagonal *diagonals = (const Diagonal *)(pattern + tile->index_offset);
  int             low = 0, high = tile->panel.diagonals - 1;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (diagonals[middle].offset < offset) low = middle + 1;
    else high = middle;
  }
  return diagonals[low].offset == offset && diagonals[low].storage == STORAGE_OWN ? &diagonals[low] : NULL;
}

typedef struct {
  int     split;
  int     entries[2];
  int32_t run[2];
} Mirror;

/* Looks for the twin of a lower diagonal of panels[panel], no further back than panels[first_panel]. */
SHARED_RULE bool find_mirror(const Tile *panels, const uint8_t *pattern, int first_panel, int panel, const Diagonal *lower, Mirror *mirror)
{
  if (lower->offset >= 0) return false;
  const int shift    = lower->offset & (PANEL_ROWS - 1);
  const int earliest = panel + (lower->offset - shift) / PANEL_ROWS;
  mirror->split      = PANEL_ROWS - shift;
  mirror->entries[0] = entries_before(lower, mirror->split);
  mirror->entries[1] = entries_before(lower, PANEL_ROWS) - mirror->entries[0];
  for (int part = 0; part < 2; part++) {
    mirror->run[part] = 0;
    if (mirror->entries[part] == 0) continue;
    if (earliest + part < first_panel) return false;
    const Tile     *source = &panels[earliest + part];
    const Diagonal *upper  = find_stored_diagonal(source, pattern, -lower->offset);
    if (!upper) return false;
    const int     skipped = part == 0 ? entries_before(upper, shift) : 0;
    const int64_t run     = (source->value_offset - panels[panel].value_offset) / 8 + upper->run.start + skipped;
    if (skipped + mirror->entries[part] > entries_before(upper, PANEL_ROWS) || run < -INT32_MAX / 2) return false;
    mirror->run[part] = (int32_t)run;
  }
  return true;
}

SHARED_RULE void use_mirror(Diagonal *lower, const Mirror *mirror)
{
  lower->storage   = STORAGE_MIRROR;
  lower->split     = (uint16_t)mirror->split;
  lower->run.start = mirror->run[0];
  lower->run.jump  = mirror->run[1] - mirror->run[0] - mirror->entries[0];
}
