/* Sliced and block tiles: a sliced tile is a block tile with 1 x 1 blocks. Each lane walks one (block) row, so a
   slice needs no horizontal sum, and its rows share one loop whose length changes little from slice to slice. */
#include "backends/cpu/kernels/decode.h"

enum { PARTS = SLICE_ROWS / LANES };

/* Where the walk through the tile's two streams has got to. */
typedef struct {
  const uint8_t *columns;
  int64_t        position;
} Cursor;

INLINE void multiply_slice(Coding coding, int block, int index_bytes, const Tile *tile, const uint8_t *lengths, const uint8_t *values,
                           Cursor *cursor, const double *x, double (*out)[PANEL_ROWS], int first)
{
  Ints length[PARTS], column[PARTS];
  Vec  sums[PARTS][LARGEST_BLOCK];
  UNROLLED_FOR (int part = 0; part < PARTS; part++) {
    length[part] = ints_load_8(lengths + part * LANES);
    column[part] = ints_splat(tile->base_column);
    UNROLLED_FOR (int r = 0; r < block; r++) sums[part][r] = vec_splat(0);
  }
  for (int step = 0; step < lengths[0]; step++) {
    Mask busy[PARTS];
    int  lanes = 0;
    UNROLLED_FOR (int part = 0; part < PARTS; part++) {
      busy[part]   = ints_greater(length[part], ints_splat(step));
      column[part] = ints_add(column[part], ints_load(cursor->columns + part * LANES * index_bytes, index_bytes));
      lanes += mask_count(busy[part]);
    }
    prefetch(cursor->columns, PREFETCH_BYTES / 2);
    cursor->columns += lanes * index_bytes;
    UNROLLED_FOR (int part = 0; part < PARTS; part++) {
      for (int c = 0; c < block; c++) {
        const Vec gathered = vec_gather(busy[part], x + c, column[part]);
        UNROLLED_FOR (int r = 0; r < block; r++) {
          const Vec value = decode(coding, values, cursor->position + (r * block + c) * lanes + part * LANES, PREFETCH_BYTES);
          sums[part][r]   = vec_fma_masked(busy[part], value, gathered, sums[part][r]);
        }
      }
    }
    cursor->position += block * block * lanes;
  }
  UNROLLED_FOR (int part = 0; part < PARTS; part++) {
    UNROLLED_FOR (int r = 0; r < block; r++) vec_store(&out[r][first + part * LANES], sums[part][r]);
  }
}

INLINE void multiply(Coding coding, int block, int index_bytes, const Tile *tile, const uint8_t *pattern, const uint8_t *values,
                     Vectors vectors)
{
  const SliceHeader *header = (const SliceHeader *)pattern;
  const int          kept   = tile->panel.kept_rows;
  Cursor             cursor = {pattern + sizeof *header, 0};
  double             sums[LARGEST_BLOCK][PANEL_ROWS];
  for (int first = 0; first < kept; first += SLICE_ROWS)
    multiply_slice(coding, block, index_bytes, tile, header->length + first, values, &cursor, vectors.x, sums, first);
  for (int sorted = 0; sorted < kept; sorted++) {
    UNROLLED_FOR (int r = 0; r < block; r++) finish_row(vectors, tile->first_row + header->row[sorted] * block + r, sums[r][sorted]);
  }
}

/* A block spreads the cost of testing the index width over its entries, so only single entries get a loop for each. */
INLINE void multiply_any_shape(Coding coding, const Tile *tile, const uint8_t *pattern, const uint8_t *values, Vectors vectors)
{
  const int width = tile->index_bytes;
  switch (tile->block) {
  case 2: multiply(coding, 2, width, tile, pattern, values, vectors); break;
  case 3: multiply(coding, 3, width, tile, pattern, values, vectors); break;
  case 4: multiply(coding, 4, width, tile, pattern, values, vectors); break;
  case 5: multiply(coding, 5, width, tile, pattern, values, vectors); break;
  case 6: multiply(coding, 6, width, tile, pattern, values, vectors); break;
  default:
    if (width == 1) multiply(coding, 1, 1, tile, pattern, values, vectors);
    else if (width == 2) multiply(coding, 1, 2, tile, pattern, values, vectors);
    else multiply(coding, 1, 4, tile, pattern, values, vectors);
  }
}

void ISA_NAME(multiply_sliced)(const Tile *tile, const uint8_t *pattern, const uint8_t *values, Vectors vectors)
{
  WITH_CODING(tile->coding, multiply_any_shape, tile, pattern, values, vectors);
}
