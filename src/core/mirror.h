/* Finds where a symmetric matrix already holds a lower diagonal's values. Only the pattern is consulted here:
   the backend compares the values before it relies on them. */
#pragma once
#include "core/tile.h"

/* The tile's diagonal at this offset, if its values are stored there in this coding. */
SHARED_RULE const Diagonal *find_stored_diagonal(const Tile *tile, const uint8_t *pattern, Coding coding, int32_t offset)
{
  if (tile->form != ESSLA_KERNEL_DIAGONAL || tile->coding != coding) return NULL;
  const Diagonal *diagonals = (const Diagonal *)(pattern + tile->index_offset);
  int             low = 0, high = tile->panel.diagonals - 1;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (diagonals[middle].offset < offset) low = middle + 1;
    else high = middle;
  }
  return diagonals[low].offset == offset && diagonals[low].storage == STORAGE_OWN ? &diagonals[low] : NULL;
}

/* The first of the panels that would hold the values of a lower diagonal of `panel`. */
SHARED_RULE int mirror_source(int panel, int32_t offset)
{
  return panel + (offset - (offset & (PANEL_ROWS - 1))) / PANEL_ROWS;
}

/* Looks for the twin of a lower diagonal of panels[panel], no further back than panels[first_panel].
   The twin has the panel's own coding, a floating-point one. If there is one, `mirror` becomes the diagonal that reads from it. */
SHARED_RULE bool find_mirror(const Tile *panels, const uint8_t *pattern, int first_panel, int panel, const Diagonal *lower,
                             Diagonal *mirror)
{
  const int    earliest = mirror_source(panel, lower->offset);
  const Coding coding   = (Coding)panels[panel].coding;
  if (!is_floating(coding) || lower->offset >= 0 || earliest < first_panel) return false;
  *mirror         = *lower;
  mirror->storage = STORAGE_MIRROR;
  for (int part = 0; part < 2; part++) {
    const Tile     *source = &panels[shift_of(mirror) ? earliest + part : earliest];
    const Diagonal *upper  = find_stored_diagonal(source, pattern, coding, -lower->offset);
    if (!upper) return false;
    const int64_t start = (source->value_offset - panels[panel].value_offset) / coded_width(coding) + upper->start[0];
    if (start < INT32_MIN) return false;
    mirror->start[part]  = (int32_t)start;
    mirror->stride[part] = upper->stride[0];
  }
  return true;
}
