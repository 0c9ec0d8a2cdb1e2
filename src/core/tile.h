/* The packed format, which all backends share.

   Rows are cut into panels, each diagonal, block or sliced. A row too long for its sliced panel is taken out and cut
   into segments, each balanced or dense. Panels and segments are the tiles. Masks and lengths say which lanes take
   part, so x is never multiplied into a row that does not use it. Only diagonals keep a place for a missing entry. */
#pragma once
#include "core/coding.h"
#include <essla.h>

enum {
  PANEL_ROWS      = 256, /* so that one byte names a row of the panel */
  WORD_ROWS       = 32,
  MASK_WORDS      = PANEL_ROWS / WORD_ROWS,
  MOST_DIAGONALS  = 128, /* room for a 27-point stencil with 3 unknowns a node, or a 125-point one */
  LARGEST_BLOCK   = 6,   /* shell elements */
  PANEL_ALIGNMENT = 128, /* a GPU's cache line, and two of a CPU's */
  COLUMN_PADDING  = 32,  /* after a tile's columns; the CPU zeroes it, so that its idle lanes stay inside x */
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
      int32_t first_partial; /* where the pieces of its row leave their sums */
    } segment;
  };
} Tile;

/* Sliced and block tiles. Their (block) rows are sorted by falling length and cut into slices. Step k of a slice holds
   entry k of each row that has one, so the busy lanes are always the first ones. A step's values are stored by column of the
   block, then by row of the block, then by lane.

   After this header come the columns, as distances from the base or, where the backend chains them, from the row's
   previous column. */
typedef struct {
  uint8_t row[PANEL_ROWS], length[PANEL_ROWS];
} SliceHeader;

/* A diagonal tile is a list of these, by rising offset. Its values are stored by word of 32 rows, then by diagonal, then
   by row, so they are read as one rising stream. A constant diagonal stores none. Nor does a mirror, the lower diagonal
   of a symmetric matrix: its values are the upper one's, some rows earlier, in a stretch that covers two panels. */
typedef struct {
  uint32_t rows[MASK_WORDS]; /* a bit for each row that has an entry */
  int32_t  offset;           /* column - row */
  uint8_t  storage;          /* a Storage */
  uint8_t  stride[2];        /* the diagonals stored in the panel that holds the values; [1] is a mirror's second panel */
  union {
    double  constant;
    int32_t start[2]; /* of the values there, counted in values from this tile's first */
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
  const int64_t columns = (int64_t)(tile->entries / (tile->block * tile->block)) * tile->index_bytes;
  switch (tile->form) {
  case ESSLA_KERNEL_DIAGONAL: return aligned_bytes(tile, tile->panel.diagonals * (int64_t)sizeof(Diagonal));
  case ESSLA_KERNEL_BLOCK:
  case ESSLA_KERNEL_SLICED: return aligned_bytes(tile, (int64_t)sizeof(SliceHeader) + columns + COLUMN_PADDING);
  case ESSLA_KERNEL_BALANCED: return aligned_bytes(tile, columns);
  case ESSLA_KERNEL_DENSE: return divide_up(tile->segment.span, 64) * 8;
  default: return 0;
  }
}

/* The values that a tile stores at most. */
SHARED_RULE int32_t value_slots(const Tile *tile)
{
  return tile->form == ESSLA_KERNEL_DIAGONAL ? tile->panel.diagonals * PANEL_ROWS : tile->entries;
}

SHARED_RULE uint8_t bytes_for_distance(uint64_t distance)
{
  return distance <= UINT8_MAX ? 1 : distance <= UINT16_MAX ? 2 : 4;
}

/* Distances wrap around, so four bytes also chain the backward steps of an unsorted row. */
SHARED_RULE void store_distance(uint8_t *columns, int index_bytes, int64_t position, int32_t from, int32_t to)
{
  const uint32_t distance = (uint32_t)to - (uint32_t)from;
  if (index_bytes == 1) columns[position] = (uint8_t)distance;
  else if (index_bytes == 2) ((uint16_t *)columns)[position] = (uint16_t)distance;
  else ((uint32_t *)columns)[position] = distance;
}

/* A mirror's row r has the value of row r + shift, counted from the first panel that holds its values. */
SHARED_RULE int shift_of(const Diagonal *diagonal)
{
  return diagonal->storage == STORAGE_MIRROR ? diagonal->offset & (PANEL_ROWS - 1) : 0;
}

/* Where the values of a word start. Words from MASK_WORDS on are in a mirror's second panel. */
SHARED_RULE int32_t word_start(const Diagonal *diagonal, int word)
{
  const int second = word >= MASK_WORDS;
  return diagonal->start[second] + word % MASK_WORDS * diagonal->stride[second] * WORD_ROWS;
}

SHARED_RULE void set_own(Diagonal *diagonal, int place, int stored_diagonals)
{
  diagonal->storage  = STORAGE_OWN;
  diagonal->start[0] = diagonal->start[1] = place * WORD_ROWS;
  diagonal->stride[0] = diagonal->stride[1] = (uint8_t)stored_diagonals;
}

/* A row's length in blocks, or -1 if the panel does not keep it. */
SHARED_RULE int kept_length(const Csr *csr, const Tile *tile, int block_row)
{
  if (block_row * tile->block >= tile->panel.rows) return -1;
  const int32_t length = csr_row_length(csr, tile->first_row + block_row * tile->block);
  return length > tile->panel.longest_kept ? -1 : length / tile->block;
}
