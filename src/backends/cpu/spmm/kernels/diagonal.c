/* Diagonal tiles. Their values are decoded once, and then serve every column. With a row-major X the lanes run along its
   rows, and a few rows of Y advance together. With a column-major X they run down its columns, as in a vector product. */
#include "backends/cpu/kernels/decode.h"
#include "backends/cpu/spmm/kernels/strip.h"

enum {
  VECTORS   = WORD_ROWS / LANES,
  MOST_ROWS = 8,
  GROUP     = LARGER(MOST_SUMS / VECTORS, 1), /* the columns of a column-major X that share a load of the values */
  NEAR_ROWS = 512,                            /* a diagonal so close behind another finds X in the second-level cache */
};

typedef Real Word[WORD_ROWS];

INLINE void decode_mirror(Coding coding, const Diagonal *diagonal, const uint8_t *values, int word, Real *out)
{
  const size_t  shift = (size_t)diagonal->offset % PANEL_ROWS;
  const int     twin = (int)(shift / WORD_ROWS) + word, skipped = (int)(shift % WORD_ROWS / LANES * LANES);
  const int64_t first = word_start(diagonal, twin) + skipped, second = word_start(diagonal, twin + 1) + skipped - WORD_ROWS;
  const int64_t ahead = (int64_t)diagonal->stride[1] * 4 * WORD_ROWS * coded_width(coding);
  Vec           low   = decode(coding, values, first, 0);
  UNROLLED_FOR (int next = LANES; next <= WORD_ROWS; next += LANES) {
    const Vec high = decode(coding, values, (skipped + next < WORD_ROWS ? first : second) + next, ahead);
    vec_store(out + next - LANES, vec_window(low, high, (int)(shift % LANES)));
    low = high;
  }
}

/* A missing entry becomes a zero. */
INLINE void decode_diagonals(Coding coding, const Tile *tile, const Diagonal *diagonals, const uint8_t *values, int word, Word *out)
{
  for (const Diagonal *diagonal = diagonals, *end = diagonals + tile->panel.diagonals; diagonal < end; diagonal++, out++) {
    if (diagonal->storage == STORAGE_CONSTANT)
      UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++)
        vec_store(*out + v * LANES, vec_fma_masked(diagonal->rows[word] >> v * LANES & ALL_LANES, vec_splat((Real)diagonal->constant),
                                                   vec_splat(1), vec_splat(0)));
    else if (is_floating(coding) && diagonal->storage == STORAGE_MIRROR) decode_mirror(coding, diagonal, values, word, *out);
    else {
      const int64_t start = word_start(diagonal, word);
      UNROLLED_FOR (int row = 0; row < WORD_ROWS; row += LANES) vec_store(*out + row, decode(coding, values, start + row, PREFETCH_BYTES));
    }
  }
}

static void decode_word(const Plan *plan, const Tile *tile, int word, Word *out)
{
  WITH_CODING(tile->coding, decode_diagonals, tile, (const Diagonal *)(plan->pattern + tile->index_offset),
              plan->values + tile->value_offset, word, out);
}

/* One word of a tile. */
typedef struct {
  const Diagonal *diagonals;
  int             count, word, rows;
  int64_t         first_row;
  Word           *values;
} Band;

/* Whether the diagonal is the first to reach its rows of X. */
INLINE bool leads(const Band *band, int d)
{
  return d + 1 == band->count || (int64_t)band->diagonals[d + 1].offset - band->diagonals[d].offset > NEAR_ROWS;
}

/* Whether this diagonal and the next two are neighbours, and have all of some rows. */
INLINE bool starts_triple(const Band *band, int d, uint32_t rows)
{
  const Diagonal *first = &band->diagonals[d];
  return d + 2 < band->count && first[2].offset - 2 == first->offset &&
         (first[0].rows[band->word] & first[1].rows[band->word] & first[2].rows[band->word] & rows) == rows;
}

/* Each row of X that is loaded serves three rows of Y. */
INLINE void add_triple(Strip strip, int height, const Real *value, const char *from, int64_t stride, Reals *sums)
{
  UNROLLED_FOR (int64_t j = 0; j < height + 2; j++)
    UNROLLED_FOR (int v = 0; v < strip.vectors; v++) {
      const Reals x = strip_load_factor(strip, from + j * stride, v);
      UNROLLED_FOR (int64_t d = 0; d < 3; d++)
        if (j - d >= 0 && j - d < height) sums[(j - d) * strip.vectors + v] += value[d * WORD_ROWS + j - d] * x;
    }
}

/* NOLINTBEGIN(clang-analyzer-core.CallAndMessage): decode_word wrote the values, a vector at a time */
INLINE void multiply_rows(Strip strip, Band band, Input x, Output y)
{
  const int      height = LARGER(MOST_ROWS / strip.vectors, 1); /* more would fetch and write in bursts */
  const uint32_t all    = (1u << height) - 1;
  const int64_t  lead   = strip_lead(strip);
  for (int first = 0; first < band.rows; first += height) {
    Reals sums[MOST_SUMS] = {{0}};
    for (int d = 0; d < band.count; d++) {
      const uint32_t present = band.diagonals[d].rows[band.word] >> first & all;
      const char    *from    = x.values + strip.offset + (band.first_row + first + band.diagonals[d].offset) * x.stride;
      const Real    *value   = band.values[d] + first;
      const bool     triple  = height > 1 && starts_triple(&band, d, all << first);
      if (triple) d += 2;
      if (x.far && leads(&band, d))
        UNROLLED_FOR (int r = 0; r < height; r++) strip_prefetch(strip, from + (r + lead) * x.stride);
      if (triple) add_triple(strip, height, value, from, x.stride, sums);
      else if (present == all)
        UNROLLED_FOR (int64_t r = 0; r < height; r++) strip_add(strip, value[r], from + r * x.stride, sums + r * strip.vectors);
      else
        UNROLLED_FOR (int64_t r = 0; r < height; r++)
          if (present >> r & 1) strip_add(strip, value[r], from + r * x.stride, sums + r * strip.vectors);
    }
    UNROLLED_FOR (int64_t r = 0; r < height; r++)
      if (first + r < band.rows) strip_write(strip, sums + r * strip.vectors, y.values + (first + r) * y.row_stride, y.write);
  }
}
/* NOLINTEND(clang-analyzer-core.CallAndMessage) */

INLINE Band band_of(const Plan *plan, const Tile *tile, int word, Word *values)
{
  return (Band){.diagonals = (const Diagonal *)(plan->pattern + tile->index_offset),
                .count     = tile->panel.diagonals,
                .word      = word,
                .rows      = SMALLER(tile->panel.rows - word * WORD_ROWS, WORD_ROWS),
                .first_row = tile->first_row + word * WORD_ROWS,
                .values    = values};
}

void TYPED_NAME(diagonal)(const Plan *plan, const Tile *tile, const Input *x, const Output *y, int columns)
{
  _Alignas(LINE_BYTES) Word values[MOST_DIAGONALS];
  Output                    to = *y;
  for (int word = 0; word * WORD_ROWS < tile->panel.rows; word++, to.values += WORD_ROWS * to.row_stride) {
    decode_word(plan, tile, word, values);
    IN_STRIPS(MOST_SUMS, columns, multiply_rows, band_of(plan, tile, word, values), *x, to)
  }
}

#ifndef FP32
INLINE void multiply_columns(int columns, Band band, const Real *x, int64_t stride, Real (*out)[PANEL_ROWS])
{
  Vec sums[GROUP][VECTORS];
  /* The last diagonal is the first to reach X. Prefetching for the others takes longer than it saves. */
  UNROLLED_FOR (int c = 0; c < columns; c++)
    fetch_output(x + c * stride + (band.first_row + band.diagonals[band.count - 1].offset), WORD_ROWS);
  UNROLLED_FOR (int c = 0; c < columns; c++)
    UNROLLED_FOR (int v = 0; v < VECTORS; v++) sums[c][v] = vec_splat(0);
  for (int d = 0; d < band.count; d++) {
    const uint32_t present = band.diagonals[d].rows[band.word];
    const Real    *from    = x + (band.first_row + band.diagonals[d].offset);

    UNROLLED_FOR (int64_t v = 0; v < VECTORS; v++)
      UNROLLED_FOR (int c = 0; c < columns; c++)
        sums[c][v] +=
            vec_load(band.values[d] + v * LANES) * vec_load_masked(present >> v * LANES & ALL_LANES, from + c * stride + v * LANES);
  }
  UNROLLED_FOR (int c = 0; c < columns; c++)
    UNROLLED_FOR (int v = 0; v < VECTORS; v++) vec_store(&out[c][band.word * WORD_ROWS + v * LANES], sums[c][v]);
}

void TYPED_NAME(diagonal_by_columns)(const Plan *plan, const Tile *tile, const Dense *x, const Output *y, int columns, void *scratch)
{
  _Static_assert(sizeof(Word) * MOST_DIAGONALS * MASK_WORDS <= SCRATCH_BYTES, "the scratch holds a whole tile");
  _Alignas(LINE_BYTES) Real sums[GROUP][PANEL_ROWS];
  const int                 words = (int)divide_up(tile->panel.rows, WORD_ROWS);
  for (int first = 0, count = 0; first < columns; first += count) {
    const Real *from = (const Real *)x->values + first * x->column_stride;
    count            = first + GROUP <= columns ? GROUP : 1;
    for (int word = 0; word < words; word++) {
      const Band band = band_of(plan, tile, word, (Word *)scratch + (int64_t)word * tile->panel.diagonals);
      if (first == 0) decode_word(plan, tile, word, band.values);
      if (count > 1) multiply_columns(GROUP, band, from, x->column_stride, sums);
      else multiply_columns(1, band, from, x->column_stride, sums);
    }
    for (int c = 0; c < count; c++) {
      const Output to = from_column(*y, first + c);
      TYPED_NAME(deliver_column)(sums[c], tile->panel.rows, &to);
    }
  }
}
#endif
