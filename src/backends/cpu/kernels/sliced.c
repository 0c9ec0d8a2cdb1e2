/* Sliced and block tiles: a sliced tile is a block tile with 1 x 1 blocks. Each lane walks one (block) row, so a
   slice needs no horizontal sum, and its rows share one loop whose length changes little from slice to slice.
   An idle lane reads the next step's column, or padding, so its load from x is harmless and needs no mask. */
#define GATHERS
#include "backends/cpu/kernels/decode.h"

enum { PARTS = SLICE_ROWS / LANES };

typedef struct {
  const uint8_t *columns, *values;
  const Real    *x; /* from the base column */
} Streams;

/* Leaves the sums in `out`, PANEL_ROWS apart for each row of the block. Returns the next position. */
INLINE int64_t multiply_slice(Coding coding, int block, int index_bytes, const uint8_t *lengths, Streams tile, int64_t position, Real *out)
{
  const int64_t ahead = block == 1 ? PREFETCH_BYTES : 0; /* blocks read x seldom enough for the hardware to keep up */
  Vec           sums[PARTS][LARGEST_BLOCK];
  UNROLLED_FOR (int64_t part = 0; part < PARTS; part++)
    UNROLLED_FOR (int64_t r = 0; r < block; r++) sums[part][r] = vec_splat(0);
  for (int step = 0, steps = lengths[0]; step < steps; step++) {
    Mask    busy[PARTS];
    int64_t lanes = 0;
    UNROLLED_FOR (int64_t part = 0; part < PARTS; part++) {
      busy[part] = mask_longer(lengths + part * LANES, step);
      lanes += mask_count(busy[part]);
    }
    prefetch(tile.columns + position * index_bytes, PREFETCH_BYTES / 2);
    UNROLLED_FOR (int64_t part = 0; part < PARTS; part++)
      UNROLLED_FOR (int64_t c = 0; c < block; c++) {
        const Vec gathered = vec_gather(tile.x + c, tile.columns, index_bytes, position + part * LANES);
        UNROLLED_FOR (int64_t r = 0; r < block; r++) {
          const Vec value = decode(coding, tile.values, position * block * block + (c * block + r) * lanes + part * LANES, ahead);
          sums[part][r]   = vec_fma_masked(busy[part], value, gathered, sums[part][r]);
        }
      }
    position += lanes;
  }
  UNROLLED_FOR (int64_t part = 0; part < PARTS; part++)
    UNROLLED_FOR (int64_t r = 0; r < block; r++) vec_store(out + r * PANEL_ROWS + part * LANES, sums[part][r]);
  return position;
}

/* Sends the sums back to their rows. */
static void unsort(int64_t block, const uint8_t *row, int count, const Real *sums, Operands vectors)
{
  for (int64_t r = 0; r < block; r++, sums += PANEL_ROWS)
    UNROLLED_FOR (int sorted = 0; sorted < count; sorted++)
      write_row(vectors, row[sorted] * block + r, (Real)vectors.factor * sums[sorted]);
}

INLINE void multiply(Coding coding, int block, int index_bytes, const Tile *tile, const uint8_t *pattern, const uint8_t *values,
                     const Lookahead *next, Operands vectors)
{
  const SliceHeader        *header  = (const SliceHeader *)pattern;
  const Streams             streams = {pattern + sizeof *header, values, (const Real *)vectors.x + tile->base_column};
  int                       kept    = tile->panel.kept_rows;
  _Alignas(CACHE_LINE) Real sums[LARGEST_BLOCK * PANEL_ROWS];
  int64_t                   position = 0;
  /* Adding to y in place, empty rows have nothing to do. They are most of a parallel matrix's off-diagonal block. */
  if (vectors.z == vectors.y && kept > 0 && header->length[kept - 1] == 0) kept = (int)strnlen((const char *)header->length, PANEL_ROWS);
  for (int64_t first = 0; first < kept; first += SLICE_ROWS) {
    fetch_ahead(next, first / SLICE_ROWS, PANEL_ROWS / SLICE_ROWS, vectors.x);
    fetch_output((const Real *)vectors.y + first * block, SLICE_ROWS * block);
    position = multiply_slice(coding, block, index_bytes, header->length + first, streams, position, sums + first);
  }
  unsort(block, header->row, kept, sums, vectors);
}

INLINE void multiply_any_width(Coding coding, int block, const Tile *tile, const uint8_t *pattern, const uint8_t *values,
                               const Lookahead *next, Operands vectors)
{
  if (tile->index_bytes == 1) multiply(coding, block, 1, tile, pattern, values, next, vectors);
  else if (tile->index_bytes == 2) multiply(coding, block, 2, tile, pattern, values, next, vectors);
  else multiply(coding, block, 4, tile, pattern, values, next, vectors);
}

/* Testing the index width inside the loop costs a block a few percent, so only the commonest size gets a loop for each. */
INLINE void multiply_any_shape(Coding coding, const Tile *tile, const uint8_t *pattern, const uint8_t *values, const Lookahead *next,
                               Operands vectors)
{
  switch (tile->block) {
  case 1: multiply_any_width(coding, 1, tile, pattern, values, next, vectors); break;
  case 2: multiply(coding, 2, tile->index_bytes, tile, pattern, values, next, vectors); break;
  case 3: multiply_any_width(coding, 3, tile, pattern, values, next, vectors); break;
  case 4: multiply(coding, 4, tile->index_bytes, tile, pattern, values, next, vectors); break;
  case 5: multiply(coding, 5, tile->index_bytes, tile, pattern, values, next, vectors); break;
  default: multiply(coding, LARGEST_BLOCK, tile->index_bytes, tile, pattern, values, next, vectors);
  }
}

void REAL_NAME(multiply_sliced)(const Tile *tile, const uint8_t *pattern, const uint8_t *values, const Lookahead *next, Operands vectors)
{
  WITH_CODING(tile->coding, multiply_any_shape, tile, pattern, values, next, vectors);
}
