/* Diagonal tiles. A chunk of rows keeps its sums in registers while each diagonal adds to them; x is read
   contiguously, and there are no column indices. */
#include "backends/cpu/kernels/decode.h"

enum { VECTORS = 8, CHUNK = VECTORS * LANES };

static const uint64_t WHOLE_CHUNK = UINT64_MAX >> (64 - CHUNK);

INLINE uint64_t rows_in_chunk(const Diagonal *diagonal, int first)
{
  uint64_t word;
  memcpy(&word, diagonal->rows + first / 64 * 2, sizeof word);
  return word >> first % 64 & WHOLE_CHUNK;
}

/* Returns the next position. */
INLINE int64_t add_run(Coding coding, const uint8_t *values, int64_t position, int64_t ahead, uint64_t rows, const double *x, Vec *sums)
{
  if (rows == WHOLE_CHUNK) {
    UNROLLED_FOR (int v = 0; v < VECTORS; v++) {
      sums[v] = vec_fma(decode(coding, values, position + v * LANES, ahead), vec_load(x + v * LANES), sums[v]);
    }
    return position + CHUNK;
  }
  if (rows == 0) return position;
  UNROLLED_FOR (int v = 0; v < VECTORS; v++) {
    position = add_present(coding, values, position, ahead, rows >> v * LANES & ALL_LANES, x + v * LANES, &sums[v]);
  }
  return position;
}

INLINE void finish_chunk(const Vec *sums, int64_t first_row, int rows, Vectors vectors)
{
  if (rows >= CHUNK) {
    UNROLLED_FOR (int v = 0; v < VECTORS; v++) {
      const int64_t row = first_row + v * LANES;
      vec_store(vectors.y + row, sums[v] + (vectors.z ? vec_load(vectors.z + row) : vec_splat(0)));
    }
    return;
  }
  double last[CHUNK];
  UNROLLED_FOR (int v = 0; v < VECTORS; v++) vec_store(last + v * LANES, sums[v]);
  for (int row = 0; row < rows; row++) finish_row(vectors, first_row + row, last[row]);
}

INLINE void multiply(Coding coding, const Tile *tile, const Diagonal *diagonals, const uint8_t *values, Vectors vectors)
{
  /* The next tile is most likely laid out like this one, mirrors included, so each load fetches its counterpart there. */
  const int64_t ahead = LARGER(tile->value_offset - tile[tile->first_row ? -1 : 0].value_offset, PREFETCH_BYTES);
  const int     count = tile->panel.diagonals;
  int64_t       position[MOST_DIAGONALS];
  for (int d = 0; d < count; d++) position[d] = diagonals[d].run.start;

  for (int first = 0; first < tile->panel.rows; first += CHUNK) {
    Vec sums[VECTORS];
    UNROLLED_FOR (int v = 0; v < VECTORS; v++) sums[v] = vec_splat(0);
    for (int d = 0; d < count; d++) {
      const Diagonal *diagonal = &diagonals[d];
      const double   *x        = vectors.x + ((int64_t)tile->first_row + first + diagonal->offset);
      uint64_t        rows     = rows_in_chunk(diagonal, first);
      if (diagonal->storage == STORAGE_CONSTANT) {
        add_run(CODING_UNIFORM, (const uint8_t *)&diagonal->constant, 0, 0, rows, x, sums);
        continue;
      }
      const unsigned split = (unsigned)(diagonal->split - first);
      if (coding == CODING_FP64 && split < CHUNK) {
        const uint64_t before = rows & (((uint64_t)1 << split) - 1);
        position[d]           = add_run(coding, values, position[d], ahead, before, x, sums) + diagonal->run.jump;
        rows ^= before;
      }
      position[d] = add_run(coding, values, position[d], ahead, rows, x, sums);
    }
    finish_chunk(sums, tile->first_row + first, tile->panel.rows - first, vectors);
  }
}

void ISA_NAME(multiply_diagonal)(const Tile *tile, const uint8_t *pattern, const uint8_t *values, Vectors vectors)
{
  WITH_CODING(tile->coding, multiply, tile, (const Diagonal *)pattern, values, vectors);
}
