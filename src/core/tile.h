/* The packed format, which all backends share.

   Rows are cut into panels, each diagonal, block or sliced. A row too long for its sliced panel is taken out and cut
   into segments, each balanced or dense. Panels and segments are the tiles. No form pads: masks and lengths say which
   lanes take part, so a tile's values are only a reordering of its CSR values. */
#pragma once
#include "core/coding.h"
#include <essla.h>

enum {
  PANEL_ROWS      = 256, /* so that one byte names a row of the panel */
  MASK_WORDS      = PANEL_ROWS / 32,
  MOST_DIAGONALS  = 128, /* room for a 27-point stencil with 3 unknowns a node, or a 125-point one */
  LARGEST_BLOCK   = 6,   /* shell elements */
  PANEL_ALIGNMENT = 128, /* a GPU's cache line, and two of a CPU's */
  /* The form of the slots after a block tile, which spans as many panels as its block size. */
  FORM_COVERED = ESSLA_KERNEL_AUTO,
  FORMS        = ESSLA_KERNEL_DENSE + 1
};

typedef struct {
  int64_t index_offset, value_offset; /* bytes into the plan's two arrays */
  int32_t first_row, entries;
  int32_t base_column; /* what stored columns are relative to */
  uint8_t form;        /* an EsslaKernel */
  uint8_t coding;      /* a Coding */
  uint8_t block;       /* 1 outside the block form */
  uint8_t index_bytes; /* of one stored column */
  union {
    struct {
      int32_t  first_segment;
      int32_t  longest_kept; /* longer rows are in segments */
      uint16_t rows;
      uint16_t kept_rows; /* counted in blocks */
      uint16_t diagonals;
    } panel;
    struct {
      int32_t first_entry;
      int32_t span; /* columns from the lowest to the highest */
      int32_t piece, pieces;
    } segment;
  };
} Tile;

/* Sliced and block tiles. Their (block) rows are sorted by falling length and cut into slices. Step k of a slice holds
   entry k of each row that has one, so the busy lanes are always the first ones. After this header come the columns, each
   as the distance from the row's previous one. A block's values are stored by position in the block, then by lane. */
typedef struct {
  uint8_t row[PANEL_ROWS], length[PANEL_ROWS];
} SliceHeader;

/* A diagonal tile is a list of these, by rising offset. The values of one are consecutive, and those of a symmetric
   matrix's lower diagonal are not stored: they are the upper one's, a few rows earlier. That stretch of rows lies in two
   panels, so it is found in two runs. */
typedef struct {
  uint32_t rows[MASK_WORDS]; /* a bit for each row that has an entry */
  int32_t  offset;           /* column - row */
  uint16_t storage;          /* a Storage */
  uint16_t split;            /* the row where the second run starts; PANEL_ROWS if there is none */
  union {
    double constant;
    struct {
      int32_t start; /* of the first run, counted from the tile's first value */
      int32_t jump;  /* from the end of the first run to the start of the second */
    } run;
  };
} Diagonal;

typedef enum { STORAGE_OWN, STORAGE_CONSTANT, STORAGE_MIRROR } Storage;

/* A balanced segment stores each column's distance from the base. A dense one stores a bit for each column of its span. */

SHARED_RULE bool is_segment(const Tile *tile)
{
  return tile->form == ESSLA_KERNEL_BALANCED || tile->form == ESSLA_KERNEL_DENSE;
}

/* Segments can be short and many, so they are not aligned to cache lines. */
SHARED_RULE int64_t aligned_bytes(const Tile *tile, int64_t bytes)
{
  return round_up(bytes, is_segment(tile) ? 8 : PANEL_ALIGNMENT);
}

SHARED_RULE int64_t pattern_bytes(const Tile *tile)
{
  const int64_t columns = (int64_t)tile->entries / (tile->block * tile->block) * tile->index_bytes;
  switch (tile->form) {
  case ESSLA_KERNEL_DIAGONAL: return aligned_bytes(tile, tile->panel.diagonals * (int64_t)sizeof(Diagonal));
  case ESSLA_KERNEL_BLOCK:
  case ESSLA_KERNEL_SLICED: return aligned_bytes(tile, (int64_t)sizeof(SliceHeader) + columns);
  case ESSLA_KERNEL_BALANCED: return aligned_bytes(tile, columns);
  case ESSLA_KERNEL_DENSE: return divide_up(tile->segment.span, 64) * 8;
  default: return 0;
  }
}

SHARED_RULE uint8_t bytes_for_distance(uint64_t distance)
{
  return distance <= UINT8_MAX ? 1 : distance <= UINT16_MAX ? 2 : 4;
}

/* Distances wrap around, so four bytes also hold the backward steps of an unsorted row. */
SHARED_RULE void store_distance(uint8_t *columns, int index_bytes, int64_t position, int32_t from, int32_t to)
{
  const uint32_t distance = (uint32_t)to - (uint32_t)from;
  if (index_bytes == 1) columns[position] = (uint8_t)distance;
  else if (index_bytes == 2) ((uint16_t *)columns)[position] = (uint16_t)distance;
  else ((uint32_t *)columns)[position] = distance;
}

/* A row's length in blocks, or -1 if the panel does not keep it. */
SHARED_RULE int kept_length(const Csr *csr, const Tile *tile, int block_row)
{
  if (block_row * tile->block >= tile->panel.rows) return -1;
  const int32_t length = csr_row_length(csr, tile->first_row + block_row * tile->block);
  return length > tile->panel.longest_kept ? -1 : length / tile->block;
}
