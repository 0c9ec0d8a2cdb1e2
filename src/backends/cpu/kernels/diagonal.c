/* Diagonal tiles. A few words of 32 rows keep their sums in registers while each diagonal adds to them. x is read contiguously,
   and there are no column indices. A missing entry is a stored zero times a masked-off x. */
#include "backends/cpu/kernels/decode.h"

enum {
  VECTORS     = WORD_ROWS / LANES,
  WORDS       = LARGER(8 / VECTORS, 1), /* eight vectors repay the work of finding a diagonal */
  NEAR_ROWS   = 1024,                   /* values read so recently are still in the second-level cache */
  MIRROR_LEAD = 8                       /* words, about as far as the tile's own stream is fetched ahead */
};

typedef Vec WordSums[VECTORS];

/* Wide vectors are x86's, where a mask is quicker to load from its own bytes than to shift out of its word. */
INLINE Mask lanes_of(const uint32_t *rows, int64_t vector)
{
  if (LANES < 8) return *rows >> vector * LANES & ALL_LANES;
  uint16_t mask = 0;
  memcpy(&mask, (const uint8_t *)rows + vector * LANES / 8, LANES / 8);
  return mask;
}

INLINE Vec load_x(const uint32_t *rows, int64_t word, int64_t vector, const Real *x)
{
  return vec_load_masked(lanes_of(rows + word, vector), x + word * WORD_ROWS + vector * LANES);
}

INLINE void prefetch_words(Coding coding, const uint8_t *values, int64_t position, int64_t words, int64_t bytes_ahead)
{
  const int64_t bytes = coding == CODING_UNIFORM ? 0 : words * WORD_ROWS * coded_width(coding);
  UNROLLED_FOR (int64_t byte = 0; byte < bytes; byte += LINE_BYTES) prefetch(address_of(coding, values, position), bytes_ahead + byte);
}

INLINE void add_constant(Real constant, const uint32_t *rows, const Real *x, WordSums *sums)
{
  UNROLLED_FOR (int64_t w = 0; w < WORDS; w++)
    UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++)
      sums[w][v] = vec_fma_masked(lanes_of(rows + w, v), vec_splat(constant), load_x(rows, w, v, x), sums[w][v]);
}

INLINE void add_own(Coding coding, const Diagonal *diagonal, const uint8_t *values, int64_t word, const Real *x, WordSums *sums)
{
  const int64_t stride = (int64_t)diagonal->stride[0] * WORD_ROWS, position = word * stride + diagonal->start[0];
  /* The words are read across the stream, but fetched along it. */
  prefetch_words(coding, values, (word + WORDS - 1) * stride + (int64_t)diagonal->start[0] * WORDS, WORDS, PREFETCH_BYTES);
  UNROLLED_FOR (int64_t w = 0; w < WORDS; w++)
    UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++)
      sums[w][v] =
          vec_fma(decode(coding, values, position + w * stride + v * LANES, 0), load_x(diagonal->rows + word, w, v, x), sums[w][v]);
}

/* A word's values lie across two words of the twin. Each vector is cut from two aligned ones, which may be in either. */
INLINE void add_mirror(Coding coding, const Diagonal *diagonal, const uint8_t *values, int64_t word, const Real *x, WordSums *sums)
{
  const size_t  shift = (size_t)diagonal->offset % PANEL_ROWS;
  const int64_t twin = (int64_t)(shift / WORD_ROWS) + word, skipped = (int64_t)(shift % WORD_ROWS / LANES * LANES);
  const int64_t strides[] = {(int64_t)diagonal->stride[0] * WORD_ROWS, (int64_t)diagonal->stride[1] * WORD_ROWS};
  int64_t       starts[]  = {diagonal->start[0] + twin * strides[0], diagonal->start[1] + (twin - MASK_WORDS) * strides[1]};
  int64_t       first     = (twin < MASK_WORDS ? starts[0] : starts[1]) + skipped;
  /* A far twin has left the caches, and its short pieces are no stream that the hardware would follow. */
  if (diagonal->offset < -NEAR_ROWS)
    UNROLLED_FOR (int64_t w = 0; w < WORDS; w++) prefetch_words(coding, values, starts[1] + (MIRROR_LEAD + w) * strides[1], 1, 0);
  Vec low = decode(coding, values, first, 0);
  UNROLLED_FOR (int64_t w = 0; w < WORDS; w++) {
    starts[0] += strides[0];
    starts[1] += strides[1];
    const int64_t second = (twin + w + 1 < MASK_WORDS ? starts[0] : starts[1]) + skipped;
    UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++) {
      const int64_t next = (v + 1) * LANES;
      const Vec     high = decode(coding, values, (skipped + next < WORD_ROWS ? first : second - WORD_ROWS) + next, 0);
      sums[w][v]         = vec_fma(vec_window(low, high, (int)(shift % LANES)), load_x(diagonal->rows + word, w, v, x), sums[w][v]);
      low                = high;
    }
    first = second;
  }
}

static __attribute__((noinline)) void finish_rows(const Real *sums, int64_t first_row, int64_t rows, Operands vectors)
{
  for (int64_t row = 0; row < rows; row++) write_row(vectors, first_row + row, (Real)vectors.factor * sums[row]);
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
  finish_rows(last, first_row, rows_left, vectors);
}

INLINE void multiply(Coding coding, const Tile *tile, const Diagonal *diagonals, const uint8_t *values, const Lookahead *next,
                     Operands vectors)
{
  for (int64_t word = 0; word * WORD_ROWS < tile->panel.rows; word += WORDS) {
    const int64_t first_row = tile->first_row + word * WORD_ROWS;
    fetch_ahead(next, word / WORDS, MASK_WORDS / WORDS, vectors.x);
    fetch_output((const Real *)vectors.y + word * WORD_ROWS, WORDS * WORD_ROWS);
    WordSums sums[WORDS];
    UNROLLED_FOR (int64_t w = 0; w < WORDS; w++)
      UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++) sums[w][v] = vec_splat(0);
    for (const Diagonal *diagonal = diagonals; diagonal < diagonals + tile->panel.diagonals; diagonal++) {
      const Real *x = (const Real *)vectors.x + (first_row + diagonal->offset);
      if (diagonal->storage == STORAGE_CONSTANT) add_constant((Real)diagonal->constant, diagonal->rows + word, x, sums);
      else if (is_floating(coding) && diagonal->storage == STORAGE_MIRROR) add_mirror(coding, diagonal, values, word, x, sums);
      else add_own(coding, diagonal, values, word, x, sums);
    }
    UNROLLED_FOR (int64_t w = 0; w < WORDS; w++)
      finish_word(sums[w], (word + w) * WORD_ROWS, tile->panel.rows - (word + w) * WORD_ROWS, vectors);
  }
}

void REAL_NAME(multiply_diagonal)(const Tile *tile, const uint8_t *pattern, const uint8_t *values, const Lookahead *next, Operands vectors)
{
  WITH_CODING(tile->coding, multiply, tile, (const Diagonal *)pattern, values, next, vectors);
}
