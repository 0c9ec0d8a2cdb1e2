/* Diagonal tiles. A word of 32 rows keeps its sums in registers while each diagonal adds to them. x is read contiguously,
   and there are no column indices. A missing entry is a stored zero times a masked-off x. */
#include "backends/cpu/kernels/decode.h"

enum {
  VECTORS     = WORD_ROWS / LANES,
  NEAR_ROWS   = 1024, /* values read so recently are still in the second-level cache */
  MIRROR_LEAD = 4     /* words, about as far as the tile's own stream is fetched ahead */
};

INLINE Mask lanes_of(uint32_t rows, int64_t vector)
{
  return rows >> vector * LANES & ALL_LANES;
}

INLINE void add_constant(double constant, uint32_t rows, const double *x, Vec *sums)
{
  UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++)
    sums[v] = vec_fma_masked(lanes_of(rows, v), vec_splat(constant), vec_load_masked(lanes_of(rows, v), x + v * LANES), sums[v]);
}

INLINE void add_own(Coding coding, const uint8_t *values, int64_t position, uint32_t rows, const double *x, Vec *sums)
{
  UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++)
    sums[v] =
        vec_fma(decode(coding, values, position + v * LANES, PREFETCH_BYTES), vec_load_masked(lanes_of(rows, v), x + v * LANES), sums[v]);
}

/* The values lie across two words of the twin. Each vector is cut from two aligned ones, which may be in either. */
INLINE void add_mirror(const Diagonal *diagonal, const double *values, const int32_t *starts, int64_t word, const double *x, Vec *sums)
{
  const size_t  source = (size_t)diagonal->offset, skipped = source % WORD_ROWS / LANES * LANES;
  const double *first  = values + starts[word] + skipped;
  const double *second = values + starts[word + 1] + skipped - WORD_ROWS;
  /* A far twin has left the caches, and its short pieces are no stream that the hardware would follow. */
  if (diagonal->offset < -NEAR_ROWS)
    UNROLLED_FOR (int64_t line = 0; line < WORD_ROWS / DOUBLES_IN_LINE; line++)
      prefetch(values + starts[word + 1] + (int64_t)diagonal->stride[1] * MIRROR_LEAD * WORD_ROWS, line * CACHE_LINE);
  Vec low = vec_load(first);
  UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++) {
    const size_t next = (size_t)(v + 1) * LANES;
    const Vec    high = vec_load((skipped + next < WORD_ROWS ? first : second) + next);
    sums[v] =
        vec_fma(vec_window(low, high, (int)(source % LANES)), vec_load_masked(lanes_of(diagonal->rows[word], v), x + v * LANES), sums[v]);
    low = high;
  }
}

INLINE void finish_word(const Vec *sums, int64_t first_row, int64_t rows_left, Vectors vectors)
{
  if (rows_left >= WORD_ROWS) {
    UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++) {
      const int64_t row = first_row + v * LANES;
      vec_store(vectors.y + row, sums[v] + (vectors.z ? vec_load(vectors.z + row) : vec_splat(0)));
    }
    return;
  }
  double last[WORD_ROWS];
  UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++) vec_store(last + v * LANES, sums[v]);
  for (int row = 0; row < rows_left; row++) finish_row(vectors, first_row + row, last[row]);
}

INLINE void multiply(Coding coding, const Tile *tile, const Diagonal *diagonals, const uint8_t *values, const Lookahead *next,
                     Vectors vectors)
{
  int64_t position = 0;
  /* Where each mirror's words are. */
  int32_t starts[MOST_DIAGONALS][MASK_WORDS + 1];
  for (int d = 0; coding == CODING_FP64 && d < tile->panel.diagonals; d++)
    if (diagonals[d].storage == STORAGE_MIRROR)
      for (int word = 0; word <= MASK_WORDS; word++)
        starts[d][word] = word_start(&diagonals[d], shift_of(&diagonals[d]) / WORD_ROWS + word);
  for (int64_t word = 0; word * WORD_ROWS < tile->panel.rows; word++) {
    const int64_t first_row = tile->first_row + word * WORD_ROWS;
    fetch_ahead(next, word, MASK_WORDS, vectors.x);
    fetch_output(vectors.y + first_row, WORD_ROWS);
    Vec sums[VECTORS];
    UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++) sums[v] = vec_splat(0);
    for (const Diagonal *diagonal = diagonals; diagonal < diagonals + tile->panel.diagonals; diagonal++) {
      const double *x = vectors.x + (first_row + diagonal->offset);
      if (diagonal->storage == STORAGE_CONSTANT) add_constant(diagonal->constant, diagonal->rows[word], x, sums);
      else if (coding == CODING_FP64 && diagonal->storage == STORAGE_MIRROR)
        add_mirror(diagonal, (const double *)values, starts[diagonal - diagonals], word, x, sums);
      else {
        add_own(coding, values, position, diagonal->rows[word], x, sums);
        position += WORD_ROWS;
      }
    }
    finish_word(sums, first_row, tile->panel.rows - word * WORD_ROWS, vectors);
  }
}

void ISA_NAME(multiply_diagonal)(const Tile *tile, const uint8_t *pattern, const uint8_t *values, const Lookahead *next, Vectors vectors)
{
  WITH_CODING(tile->coding, multiply, tile, (const Diagonal *)pattern, values, next, vectors);
}
