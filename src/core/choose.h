/* Which kernel a tile gets. */
#pragma once
#include "core/tile.h"

/* The numbers in which backends differ. Each backend gives the reasons for its own. */
typedef struct {
  EsslaKernel forced;
  bool        chained_columns; /* they fit fewer bytes more often, but a lane must add them up */
  int32_t     short_row;       /* a panel of mostly such rows keeps no longer one */
  int32_t     longest_sliced;  /* no sliced panel keeps a longer row; at most 255 */
  int32_t     longest_segment; /* in entries */
  float       diagonal_fill;   /* the least share of a diagonal's rows that have an entry */
  float       dense_fill;      /* the least share of a segment's span that has one */
} TileRules;

/* What the choice rests on. A form that the tile cannot take has a zero. */
typedef struct {
  bool    is_segment;
  int64_t entries, rows;
  int     diagonals, block;
  int64_t span;
} TileFacts;

/* Every choice of kernel is made here. The forms are tried from the fewest bytes to the most. */
SHARED_RULE EsslaKernel choose_kernel(const TileRules *rules, const TileFacts *tile)
{
  const bool   free_choice = rules->forced == ESSLA_KERNEL_AUTO;
  const double entries     = (double)tile->entries;
  if (tile->is_segment) {
    /* Even when forced, a bit for each column of the span may not outweigh four bytes for each entry. */
    const double fill = free_choice ? rules->dense_fill : 1.0 / 32;
    const bool   fits = tile->span > 0 && entries >= fill * (double)tile->span;
    return fits && (free_choice || rules->forced == ESSLA_KERNEL_DENSE) ? ESSLA_KERNEL_DENSE : ESSLA_KERNEL_BALANCED;
  }
  /* Blocks need almost no indices and no zeros, so only diagonals that are as good as full beat them. */
  const double fill = tile->block > 1 ? 0.95 : rules->diagonal_fill;
  const bool   well_filled =
      entries >= fill * (double)(tile->diagonals * round_up(tile->rows, PANEL_ROWS)); /* a short panel is stored whole */
  if (tile->diagonals > 0 && (free_choice ? well_filled : rules->forced == ESSLA_KERNEL_DIAGONAL)) return ESSLA_KERNEL_DIAGONAL;
  if (tile->block > 1 && (free_choice || rules->forced == ESSLA_KERNEL_BLOCK)) return ESSLA_KERNEL_BLOCK;
  return ESSLA_KERNEL_SLICED;
}

SHARED_RULE int32_t segments_in_row(const TileRules *rules, int32_t length)
{
  return (int32_t)divide_up(length, rules->longest_segment);
}

/* One of the equal pieces of a long row. Its form waits for its columns to be read. */
SHARED_RULE Tile cut_segment(const Csr *csr, int32_t row, int32_t piece, int32_t pieces, int32_t first_partial)
{
  const int64_t length = csr_row_length(csr, row);
  const int32_t begin = (int32_t)(length * piece / pieces), end = (int32_t)(length * (piece + 1) / pieces);
  Tile          tile;
  memset(&tile, 0, sizeof tile);
  tile.first_row             = row;
  tile.entries               = end - begin;
  tile.block                 = 1;
  tile.segment.first_entry   = csr->row_start[row] + begin;
  tile.segment.piece         = piece;
  tile.segment.pieces        = pieces;
  tile.segment.first_partial = first_partial;
  return tile;
}

SHARED_RULE void shape_segment(const TileRules *rules, Tile *tile, int32_t lowest, int32_t highest, bool ascending)
{
  tile->base_column     = lowest;
  tile->segment.span    = highest - lowest + 1;
  tile->index_bytes     = bytes_for_distance((uint64_t)(highest - lowest));
  const TileFacts facts = {true, tile->entries, 1, 0, 0, ascending ? tile->segment.span : 0};
  tile->form            = (uint8_t)choose_kernel(rules, &facts);
}

/* Segments run in the order of this key, not row by row: neighbours then read the same part of x, while it is in cache. */
SHARED_RULE int32_t segment_order(const Tile *segment)
{
  return segment->base_column / 512;
}
