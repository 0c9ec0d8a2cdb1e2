/* A matrix's signature: one Shape for each panel, found in one pass over the pattern. */
#pragma once
#include "core/choose.h"

enum {
  MOST_BLOCKS_IN_ROW = 96, /* a block tile cannot give rows away, and one lane walks each */
  ALL_BLOCK_SIZES    = (2 << LARGEST_BLOCK) - 4
};

/* The rows that are longer than some limit. */
typedef struct {
  int32_t rows, entries, segments;
} LongRows;

typedef struct {
  int32_t  entries, longest_row;
  int32_t  diagonals;       /* 0 if they are too many, or a row is unsorted; the backend counts them */
  uint32_t block_sizes;     /* bit b: the rows are made of aligned b x b blocks */
  int32_t  lowest, highest; /* of the columns that would be stored as distances from the base */
  uint32_t widest_gap;      /* before a chained column */
  LongRows over_short, over_sliced;
} Shape;

SHARED_RULE Shape empty_shape(void)
{
  const Shape shape = {0, 0, 0, ALL_BLOCK_SIZES, INT32_MAX, 0, 0, {0, 0, 0}, {0, 0, 0}};
  return shape;
}

SHARED_RULE LongRows add_long_rows(LongRows a, LongRows b)
{
  const LongRows sum = {a.rows + b.rows, a.entries + b.entries, a.segments + b.segments};
  return sum;
}

SHARED_RULE Shape merge_shapes(Shape a, Shape b)
{
  a.entries += b.entries;
  a.block_sizes &= b.block_sizes;
  a.longest_row = LARGER(a.longest_row, b.longest_row);
  a.lowest      = SMALLER(a.lowest, b.lowest);
  a.highest     = LARGER(a.highest, b.highest);
  a.widest_gap  = LARGER(a.widest_gap, b.widest_gap);
  a.over_short  = add_long_rows(a.over_short, b.over_short);
  a.over_sliced = add_long_rows(a.over_sliced, b.over_sliced);
  return a;
}

/* A block's first row has aligned runs of columns, and the others repeat the row above. */
SHARED_RULE bool row_has_blocks(const Csr *csr, int32_t row, int block)
{
  const int32_t  length = csr_row_length(csr, row);
  const int32_t *column = csr->column + csr->row_start[row];
  if (length % block || length > block * MOST_BLOCKS_IN_ROW || csr->rows % block) return false;
  int32_t differences = 0;
  if (row % block) {
    if (length != csr_row_length(csr, row - 1)) return false;
    for (int32_t k = 0; k < length; k++) differences |= column[k] ^ column[k - length];
  } else {
    for (int32_t k = 0; k < length && !differences; k += block) {
      differences = column[k] % block;
      for (int c = 1; c < block; c++) differences |= column[k + c] - column[k] - c;
    }
  }
  return differences == 0;
}

/* Only the block sizes among `candidates` are tried. */
SHARED_RULE Shape survey_row(const Csr *csr, const TileRules *rules, int32_t row, uint32_t candidates)
{
  const int32_t  length = csr_row_length(csr, row);
  const int32_t *column = csr->column + csr->row_start[row];
  Shape          shape  = empty_shape();
  shape.entries = shape.longest_row = length;
  shape.block_sizes                 = 0;
  for (int block = 2; candidates >> block; block++)
    if (candidates >> block & 1 && row_has_blocks(csr, row, block)) shape.block_sizes |= 1u << block;
  if (length > rules->short_row) {
    const LongRows this_row = {1, length, segments_in_row(rules, length)};
    shape.over_short        = this_row;
    if (length > rules->longest_sliced) shape.over_sliced = this_row;
  }
  if (length == 0 || (length > rules->longest_sliced && !shape.block_sizes)) return shape;
  shape.lowest = shape.highest = column[0];
  for (int32_t k = 1; k < length; k++) {
    if (rules->chained_columns) {
      shape.widest_gap = LARGER(shape.widest_gap, (uint32_t)(column[k] - column[k - 1]));
    } else {
      shape.lowest  = SMALLER(shape.lowest, column[k]);
      shape.highest = LARGER(shape.highest, column[k]);
    }
  }
  return shape;
}
