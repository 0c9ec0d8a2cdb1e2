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

/* Of the values of a step. Blocks in fp64 read x seldom enough for the hardware to keep up. */
INLINE int64_t fetched_bytes(Coding coding, int64_t block)
{
  return coding == CODING_UNIFORM || (coding == CODING_FP64 && block > 1) ? 0 : SLICE_ROWS * block * block * coded_width(coding);
}

typedef Vec SliceSums[PARTS][LARGEST_BLOCK];

/* Returns the busy lanes, which are known if it is `full`. */
INLINE int64_t add_step(Coding coding, int block, int index_bytes, bool full, const uint8_t *lengths, int step, Streams tile,
                        int64_t position, SliceSums sums)
{
  Mask    busy[PARTS];
  int64_t lanes = 0;
  UNROLLED_FOR (int64_t part = 0; part < PARTS; part++) {
    busy[part] = full ? ALL_LANES : mask_longer(lengths + part * LANES, step);
    lanes += mask_count(busy[part]);
  }
  prefetch(tile.columns + position * index_bytes, PREFETCH_BYTES / 2);
  UNROLLED_FOR (int64_t byte = 0; byte < fetched_bytes(coding, block); byte += LINE_BYTES)
    prefetch(address_of(coding, tile.values, position * block * block), PREFETCH_BYTES + byte);
  UNROLLED_FOR (int64_t part = 0; part < PARTS; part++)
    UNROLLED_FOR (int64_t c = 0; c < block; c++) {
      const Vec gathered = vec_gather(tile.x + c, tile.columns, index_bytes, position + part * LANES);
      UNROLLED_FOR (int64_t r = 0; r < block; r++) {
        const Vec value = decode(coding, tile.values, position * block * block + (c * block + r) * lanes + part * LANES, 0);
        sums[part][r]   = full ? vec_fma(value, gathered, sums[part][r]) : vec_fma_masked(busy[part], value, gathered, sums[part][r]);
      }
    }
  return lanes;
}

/* Leaves the sums in `out`, PANEL_ROWS apart for each row of the block. Returns the next position. */
INLINE int64_t multiply_slice(Coding coding, int block, int index_bytes, const uint8_t *lengths, Streams tile, int64_t position, Real *out)
{
  SliceSums sums;
  UNROLLED_FOR (int64_t part = 0; part < PARTS; part++)
    UNROLLED_FOR (int64_t r = 0; r < block; r++) sums[part][r] = vec_splat(0);
  int step = 0;
  /* Without blocks, finding the busy lanes is a large part of a step. */
  if (block == 1)
    for (const int full = lengths[SLICE_ROWS - 1]; step < full; step++)
      position += add_step(coding, 1, index_bytes, true, lengths, step, tile, position, sums);
  for (const int steps = lengths[0]; step < steps; step++)
    position += add_step(coding, block, index_bytes, false, lengths, step, tile, position, sums);
  UNROLLED_FOR (int64_t part = 0; part < PARTS; part++)
    UNROLLED_FOR (int64_t r = 0; r < block; r++) vec_store(out + r * PANEL_ROWS + part * LANES, sums[part][r]);
  return position;
}

/* A tile's slices, with room for their sums. */
typedef struct {
  const Tile      *tile;
  const uint8_t   *lengths;
  int              rows; /* counted in blocks */
  Streams          streams;
  const Lookahead *next;
  const Real      *x, *y; /* to fetch from */
  Real            *sums;
} Slices;

INLINE void multiply(Coding coding, int block, int index_bytes, const Slices *slices)
{
  const Slices tile     = *slices;
  int64_t      position = 0;
  for (int64_t first = 0; first < tile.rows; first += SLICE_ROWS) {
    fetch_ahead(tile.next, first / SLICE_ROWS, PANEL_ROWS / SLICE_ROWS, tile.x);
    fetch_output(tile.y + first * block, SLICE_ROWS * block);
    position = multiply_slice(coding, block, index_bytes, tile.lengths + first, tile.streams, position, tile.sums + first);
  }
}

INLINE void multiply_any_width(Coding coding, int block, const Slices *slices)
{
  if (slices->tile->index_bytes == 1) multiply(coding, block, 1, slices);
  else if (slices->tile->index_bytes == 2) multiply(coding, block, 2, slices);
  else multiply(coding, block, 4, slices);
}

/* A function for each block size: compilers take much longer over one for all. Testing the index width inside the loop costs a
   block a few percent, so only the commonest sizes get a loop for each. */
// clang-format off
static void multiply_1(const Slices *slices) { WITH_CODING(slices->tile->coding, multiply_any_width, 1, slices); }
static void multiply_2(const Slices *slices) { WITH_CODING(slices->tile->coding, multiply, 2, slices->tile->index_bytes, slices); }
static void multiply_3(const Slices *slices) { WITH_CODING(slices->tile->coding, multiply_any_width, 3, slices); }
static void multiply_4(const Slices *slices) { WITH_CODING(slices->tile->coding, multiply, 4, slices->tile->index_bytes, slices); }
static void multiply_5(const Slices *slices) { WITH_CODING(slices->tile->coding, multiply, 5, slices->tile->index_bytes, slices); }
static void multiply_6(const Slices *slices) { WITH_CODING(slices->tile->coding, multiply, 6, slices->tile->index_bytes, slices); }
// clang-format on

/* Sends the sums back to their rows. */
INLINE void unsort(int64_t block, const uint8_t *row, int count, const Real *sums, Operands vectors)
{
  for (int64_t r = 0; r < block; r++, sums += PANEL_ROWS)
    _Pragma("GCC unroll 4") for (int sorted = 0; sorted < count; sorted++)
        write_row(vectors, row[sorted] * block + r, (Real)vectors.factor * sums[sorted]);
}

void REAL_NAME(multiply_sliced)(const Tile *tile, const uint8_t *pattern, const uint8_t *values, const Lookahead *next, Operands vectors)
{
  static void (*const by_block[LARGEST_BLOCK])(const Slices *) = {multiply_1, multiply_2, multiply_3, multiply_4, multiply_5, multiply_6};
  const SliceHeader        *header                             = (const SliceHeader *)pattern;
  const Streams             streams = {pattern + sizeof *header, values, (const Real *)vectors.x + tile->base_column};
  int                       kept    = tile->panel.kept_rows;
  _Alignas(LINE_BYTES) Real sums[LARGEST_BLOCK * PANEL_ROWS];
  /* Adding to y in place, empty rows have nothing to do. They are most of a parallel matrix's off-diagonal block. */
  if (vectors.z == vectors.y && kept > 0 && header->length[kept - 1] == 0) kept = (int)strnlen((const char *)header->length, PANEL_ROWS);
  by_block[tile->block - 1](&(Slices){tile, header->length, kept, streams, next, vectors.x, vectors.y, sums});
  if (tile->block == 1 && !vectors.z) unsort(1, header->row, kept, sums, vectors);
  else unsort(tile->block, header->row, kept, sums, vectors);
}
