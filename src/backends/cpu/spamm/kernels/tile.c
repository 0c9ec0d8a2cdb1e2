/* Multiplying, copying and measuring one tile. */
#include "backends/cpu/spamm/kernels.h"
#include "backends/cpu/spmm/kernels/reals.h"

/* The sums of a strip take three quarters of the registers. Four tall strips and two short ones make a tile. */
enum { ROW_VECTORS = TILE_EDGE / REALS, WIDTH = SMALLER(REGISTERS / 8, ROW_VECTORS), TALL = 6, SHORT = 4, TALL_ROWS = 4 * TALL };

INLINE void multiply_strip(const Real *left, const Real *right, Real *sums, int64_t row, int height, int64_t column, Upcoming upcoming)
{
  Reals held[TALL][WIDTH];
  UNROLLED_FOR (int64_t r = 0; r < height; r++)
    UNROLLED_FOR (int64_t v = 0; v < WIDTH; v++) held[r][v] = reals_load(sums + (row + r) * TILE_EDGE + column + v * REALS);
#pragma GCC unroll 2
  for (int64_t k = 0; k < TILE_EDGE; k++) {
    Reals across[WIDTH];
    UNROLLED_FOR (int64_t v = 0; v < WIDTH; v++) across[v] = reals_load(right + k * TILE_EDGE + column + v * REALS);
    UNROLLED_FOR (int64_t r = 0; r < height; r++)
      UNROLLED_FOR (int64_t v = 0; v < WIDTH; v++) held[r][v] += left[(row + r) * TILE_EDGE + k] * across[v];
    __builtin_prefetch((const Real *)upcoming.soon + row * TILE_EDGE + k * height, 0, 3);
    prefetch((const Real *)upcoming.later + row * TILE_EDGE + k * height, 0);
  }
  UNROLLED_FOR (int64_t r = 0; r < height; r++)
    UNROLLED_FOR (int64_t v = 0; v < WIDTH; v++) reals_store(sums + (row + r) * TILE_EDGE + column + v * REALS, held[r][v]);
}

static void multiply_add(const void *left, const void *right, void *sums, Upcoming upcoming)
{
  for (int64_t column = 0; column < TILE_EDGE; column += (int64_t)WIDTH * REALS) {
    for (int64_t row = 0; row < TALL_ROWS; row += TALL) multiply_strip(left, right, sums, row, TALL, column, upcoming);
    for (int64_t row = TALL_ROWS; row < TILE_EDGE; row += SHORT) multiply_strip(left, right, sums, row, SHORT, column, upcoming);
  }
}

static bool is_whole(TileView view)
{
  return view.rows == TILE_EDGE && view.columns == TILE_EDGE && view.column_stride == 1;
}

/* A dense matrix's next tile is most likely the one to the right. */
static void copy(const void *from, TileView source, void *to, TileView target)
{
  const Real *in  = (const Real *)from + source.offset;
  Real       *out = (Real *)to + target.offset;
  if (is_whole(source) && is_whole(target)) {
    for (int64_t row = 0; row < TILE_EDGE; row++, in += source.row_stride, out += target.row_stride) {
      UNROLLED_FOR (int64_t k = 0; k < TILE_EDGE; k += REALS_IN_LINE) prefetch(in + k, TILE_EDGE * sizeof *in);
      UNROLLED_FOR (int64_t k = 0; k < TILE_EDGE; k += REALS) reals_store(out + k, reals_load(in + k));
    }
    return;
  }
  for (int64_t row = 0; row < target.rows; row++)
    for (int64_t k = 0; k < target.columns; k++)
      out[row * target.row_stride + k * target.column_stride] =
          row < source.rows && k < source.columns ? in[row * source.row_stride + k * source.column_stride] : 0;
}

#ifdef FP32
static double scale_for(const Real *tile)
{
  (void)tile;
  return 1;
}
#else
/* The largest exponent shows in the largest of the magnitudes' bits. */
static double scale_for(const Real *tile)
{
  typedef int64_t Bits __attribute__((vector_size(sizeof(Reals))));
  Bits            most    = {0};
  int64_t         largest = 0;
  double          magnitude;
  for (int64_t k = 0; k < TILE_VALUES; k += REALS) {
    const Bits bits = (Bits)reals_load(tile + k) & INT64_MAX, exceeds = bits > most;
    most = (bits & exceeds) | (most & ~exceeds);
  }
  for (int lane = 0; lane < REALS; lane++) largest = LARGER(largest, most[lane]);
  memcpy(&magnitude, &largest, sizeof magnitude);
  return isfinite(magnitude) ? safe_scale(magnitude) : 1;
}
#endif

/* A dense matrix's rows may all fall on one set of the cache, so the tile is read from there only once. */
static double norm(const void *values, TileView view)
{
  enum { CHAINS = 4 };
  _Alignas(LINE_BYTES) Real tile[TILE_VALUES];
  Doubles                   squares[CHAINS] = {{0}};
  double                    sum             = 0;
  if (view.rows <= 0 || view.columns <= 0) return 0;
  copy(values, along_memory(view), tile, (TileView){0, TILE_EDGE, 1, TILE_EDGE, TILE_EDGE});
  const double scale = scale_for(tile);
  for (int64_t k = 0; k < TILE_VALUES; k += (int64_t)CHAINS * REALS)
    UNROLLED_FOR (int64_t chain = 0; chain < CHAINS; chain++) {
      const Doubles scaled = scale * WIDENED(reals_load(tile + k + chain * REALS));
      squares[chain] += scaled * scaled;
    }
  for (int chain = 0; chain < CHAINS; chain++)
    for (int lane = 0; lane < REALS; lane++) sum += squares[chain][lane];
  return norm_from_squares(sum, scale);
}

const SpammKernels REAL_NAME(spamm_kernels) = {multiply_add, copy, norm};
