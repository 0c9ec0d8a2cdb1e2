/* How a backend cuts its tiles. tiling.c chooses the panels' forms, and the segments' are chosen here. */
#pragma once
#include "core/tile.h"

/* Emptier diagonals, or segments of shorter rows, would make the packed copy more than 1.25 times the CSR matrix. */
#define LEAST_DIAGONAL_FILL 0.6
enum { SHORTEST_CUT_ROW = 24 };

/* The numbers in which backends differ. Each backend gives the reasons for its own. */
typedef struct {
  EsslaKernel forced;
  bool        chained_columns; /* they fit fewer bytes more often, but a lane must add them up */
  int32_t     slice_rows;
  int32_t     short_row, longest_sliced; /* a sliced panel keeps the rows up to one of these lengths; at most 255 */
  int32_t     longest_segment;           /* in entries */
  float       narrowness;                /* what narrower vectors cost a kernel that streams, over one that gathers */
  float       dense_fill;                /* the least share of its span that a dense segment fills. The model sets it */
} TileRules;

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
  tile->base_column  = lowest;
  tile->segment.span = highest - lowest + 1;
  tile->index_bytes  = bytes_for_distance((uint64_t)(highest - lowest));
  /* Even when forced, a bit for each column of the span may not outweigh four bytes for each entry. */
  const double fill = rules->forced == ESSLA_KERNEL_DENSE ? 1.0 / 32 : rules->dense_fill;
  const bool   may  = ascending && (rules->forced == ESSLA_KERNEL_AUTO || rules->forced == ESSLA_KERNEL_DENSE);
  tile->form        = may && tile->entries >= fill * tile->segment.span ? ESSLA_KERNEL_DENSE : ESSLA_KERNEL_BALANCED;
}

/* Segments run in the order of this key, not row by row: neighbours then read the same part of x, while it is in cache. */
SHARED_RULE int32_t segment_order(const Tile *segment)
{
  return segment->base_column / 512;
}
