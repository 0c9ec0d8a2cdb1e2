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

INLINE void add_constant(Real constant, uint32_t rows, const Real *x, Vec *sums)
{
  UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++)
    sums[v] = vec_fma_masked(lanes_of(rows, v), vec_splat(constant), vec_load_masked(lanes_of(rows, v), x + v * LANES), sums[v]);
}

INLINE void add_own(Coding coding, const uint8_t *values, int64_t position, uint32_t rows, const Real *x, Vec *sums)
{
  UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++)
    sums[v] =
        vec_fma(decode(coding, values, position + v * LANES, PREFETCH_BYTES), vec_load_masked(lanes_of(rows, v), x + v * LANES), sums[v]);
}

/* The values lie across two words of the twin. Each vector is cut from two aligned ones, which may be in either. */
INLINE void add_mirror(Coding coding, const Diagonal *diagonal, const uint8_t *values, const int32_t *starts, int64_t word, const Real *x,
                       Vec *sums)
{
  const size_t  source = (size_t)diagonal->offset, skipped = source % WORD_ROWS / LANES * LANES;
  const int64_t first  = starts[word] + (int64_t)skipped;
  const int64_t second = starts[word + 1] + (int64_t)skipped - WORD_ROWS;
  /* A far twin has left the caches, and its short pieces are no stream that the hardware would follow. */
  if (diagonal->offset < -NEAR_ROWS)
    UNROLLED_FOR (int64_t byte = 0; byte < (int64_t)WORD_ROWS * coded_width(coding); byte += CACHE_LINE)
      prefetch(address_of(coding, values, starts[word + 1] + (int64_t)diagonal->stride[1] * MIRROR_LEAD * WORD_ROWS), byte);
  Vec low = decode(coding, values, first, 0);
  UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++) {
    const size_t next = (size_t)(v + 1) * LANES;
    const Vec    high = decode(coding, values, (skipped + next < WORD_ROWS ? first : second) + (int64_t)next, 0);
    sums[v] =
        vec_fma(vec_window(low, high, (int)(source % LANES)), vec_load_masked(lanes_of(diagonal->rows[word], v), x + v * LANES), sums[v]);
    low = high;
  }
}

INLINE void finish_word(const Vec *sums, int64_t first_row, int64_t rows_left, Operands vectors)
{
  const Real factor = (Real)vectors.factor;
  if (rows_left >= WORD_ROWS) {
    UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++) {
      const int64_t row = first_row + v * LANES;
      vec_store((Real *)vectors.y + row,
                vec_fma(vec_splat(factor), sums[v], vectors.z ? vec_load((const Real *)vectors.z + row) : vec_splat(0)));
    }
    return;
  }
  Real last[WORD_ROWS];
  UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++) vec_store(last + v * LANES, sums[v]);
  for (int row = 0; row < rows_left; row++) write_row(vectors, first_row + row, factor * last[row]);
}

INLINE void multiply(Coding coding, const Tile *tile, const Diagonal *diagonals, const uint8_t *values, const Lookahead *next,
                     Operands vectors)
{
  int64_t position = 0;
  /* Where each mirror's words are. */
  int32_t starts[MOST_DIAGONALS][MASK_WORDS + 1];
  for (int d = 0; is_floating(coding) && d < tile->panel.diagonals; d++)
    if (diagonals[d].storage == STORAGE_MIRROR)
      for (int word = 0; word <= MASK_WORDS; word++)
        starts[d][word] = word_start(&diagonals[d], shift_of(&diagonals[d]) / WORD_ROWS + word);
  for (int64_t word = 0; word * WORD_ROWS < tile->panel.rows; word++) {
    const int64_t first_row = tile->first_row + word * WORD_ROWS;
    fetch_ahead(next, word, MASK_WORDS, vectors.x);
    fetch_output((const Real *)vectors.y + word * WORD_ROWS, WORD_ROWS);
    Vec sums[VECTORS];
    UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++) sums[v] = vec_splat(0);
    for (const Diagonal *diagonal = diagonals; diagonal < diagonals + tile->panel.diagonals; diagonal++) {
      const Real *x = (const Real *)vectors.x + (first_row + diagonal->offset);
      if (diagonal->storage == STORAGE_CONSTANT) add_constant((Real)diagonal->constant, diagonal->rows[word], x, sums);
      else if (is_floating(coding) && diagonal->storage == STORAGE_MIRROR)
        add_mirror(coding, diagonal, values, starts[diagonal - diagonals], word, x, sums);
      else {
        add_own(coding, values, position, diagonal->rows[word], x, sums);
        position += WORD_ROWS;
      }
    }
    finish_word(sums, word * WORD_ROWS, tile->panel.rows - word * WORD_ROWS, vectors);
  }
}

void REAL_NAME(multiply_diagonal)(const Tile *tile, const uint8_t *pattern, const uint8_t *values, const Lookahead *next, Operands vectors)
{
  WITH_CODING(tile->coding, multiply, tile, (const Diagonal *)pattern, values, next, vectors);
}
