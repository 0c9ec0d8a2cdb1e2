#include "trial.h"
#include "core/scalar.h"
#include "core/solve/vectors.h"
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
  LONGEST = 100003 * MOST_COLUMNS,
  GUARD   = 64, /* numbers after y */
  /* Where each operand starts in its pool. No two are aligned alike. */
  X_AT    = 0,
  D_AT    = 11,
  B_AT    = 22,
  Z_AT    = 37,
  W_AT    = 52,
  POOLED  = LONGEST + W_AT + GUARD,
  SPOILED = 1021 /* the distance between a pool's infinities and NaNs */
};

typedef enum { POOL_FINITE, POOL_SPOILED, POOLS } Pool;

static double *numbers[POOLS];      /* each is a float */
static char   *on_device[POOLS][2]; /* by scalar type */
static char   *device_y;
static double *device_dots;

void make_pools(void)
{
  float *narrow = zeroed(POOLED, sizeof *narrow);
  for (Pool pool = 0; pool < POOLS; pool++) {
    double *wide = numbers[pool] = zeroed(POOLED, sizeof *wide);
    for (int k = 0; pool == POOL_FINITE && k < POOLED; k++) narrow[k] = (float)(2 * uniform() - 1);
    for (int k = 0; pool == POOL_SPOILED && k < POOLED; k += SPOILED) narrow[k] = k % 2 ? NAN : INFINITY;
    for (int k = 0; k < POOLED; k++) wide[k] = narrow[k];
    on_device[pool][ESSLA_SCALAR_FLOAT64] = to_device(wide, POOLED * sizeof *wide);
    on_device[pool][ESSLA_SCALAR_FLOAT32] = to_device(narrow, POOLED * sizeof *narrow);
  }
  device_y    = to_device(numbers[POOL_FINITE], POOLED * sizeof(double));
  device_dots = to_device(numbers[POOL_FINITE], MOST_COLUMNS * sizeof(double));
  free(narrow);
}

void free_pools(void)
{
  for (Pool pool = 0; pool < POOLS; pool++) {
    free(numbers[pool]);
    release(on_device[pool][ESSLA_SCALAR_FLOAT64]);
    release(on_device[pool][ESSLA_SCALAR_FLOAT32]);
  }
  release(device_y);
  release(device_dots);
}

static const void *operand(Pool pool, EsslaScalarType scalar, int64_t at)
{
  return on_device[pool][scalar != ESSLA_SCALAR_FLOAT64] + at * scalar_bytes(scalar);
}

static Pool pool_of_x(int terms)
{
  return terms & NONFINITE_X ? POOL_SPOILED : POOL_FINITE;
}

static double weight_for(const Sample *sample)
{
  double largest = 0;
  for (int32_t k = 0; k < entries_of(sample); k++)
    if (isfinite(sample->value[k])) largest = LARGER(largest, fabs(sample->value[k]));
  return largest > 0 ? -0.7 / largest : 1;
}

static Fused make_product(const Sample *sample, EsslaScalarType scalar, int32_t columns, int terms)
{
  Fused product = plain_product(scalar, columns, weight_for(sample), operand(pool_of_x(terms), scalar, X_AT), device_y);
  if (terms == 0) return product;
  product.gain = 1.3;
  product.keep = terms & KEEP_ALL ? 1 : -0.6;
  product.dots = device_dots;
  if (terms & WITH_D) product.d = operand(POOL_FINITE, scalar, D_AT);
  if (terms & WITH_B) product.b = terms & B_IS_Y ? device_y : operand(POOL_FINITE, scalar, B_AT);
  if (terms & WITH_Z) product.z = terms & Z_IS_ALSO_Y ? device_y : operand(POOL_FINITE, scalar, Z_AT);
  if (terms & WITH_W) product.w = operand(POOL_FINITE, scalar, W_AT);
  if (terms & WITH_OWN && sample->rows == sample->columns) product.own = 0.4;
  return product;
}

/* Leaves s where y is expected, and the sum of its terms' magnitudes where the error is allowed. */
static void expect_sums(const Sample *sample, const Trial *trial, int32_t *lengths)
{
  const int64_t columns = trial->product.columns;
  const bool    normal  = trial->operation == ESSLA_NORMAL;
  for (int32_t row = 0; row < sample->rows; row++)
    for (int32_t k = sample->row_start[row]; k < sample->row_start[row + 1]; k++) {
      const int64_t to = normal ? row : sample->column[k], from = normal ? sample->column[k] : row;
      const double *x = numbers[pool_of_x(trial->terms)] + X_AT + from * columns, value = trial->product.weight * sample->value[k];
      lengths[to]++;
      for (int64_t c = 0; c < columns; c++) {
        trial->expected[to * columns + c] += value * x[c];
        trial->allowed[to * columns + c] += fabs(value * x[c]);
      }
    }
}

/* y starts with z's numbers, if it is read. */
static void expect_row(const Trial *trial, int64_t row, int32_t length)
{
  enum { OTHER_ROUNDINGS = 8 };
  const Fused  *product  = &trial->product;
  const bool    wide     = product->scalar == ESSLA_SCALAR_FLOAT64;
  const double *finite   = numbers[POOL_FINITE];
  const double  relative = (length + OTHER_ROUNDINGS) * (wide ? DBL_EPSILON : FLT_EPSILON);
  const double  flushed  = (length + OTHER_ROUNDINGS) * 2 * (wide ? DBL_MIN : FLT_MIN);
  const double  gain     = product->gain * (product->d ? finite[D_AT + row] : 1);
  for (int64_t c = 0, place = row * product->columns; c < product->columns; c++, place++) {
    const double s = trial->expected[place], size = trial->allowed[place], w = finite[W_AT + place];
    const double b   = product->b ? finite[(product->b == product->y ? Z_AT : B_AT) + place] : 0;
    const double own = product->own != 0 ? product->own * numbers[pool_of_x(trial->terms)][X_AT + place] : 0;
    const double z   = product->z ? product->keep * finite[Z_AT + place] : 0;

    trial->expected[place] = gain * (b + s) + own + z;
    trial->allowed[place]  = relative * (fabs(gain) * (fabs(b) + size) + fabs(own) + fabs(z)) + flushed;
    trial->expected[trial->count + c] += w * s;
    trial->allowed[trial->count + c] += (relative + (double)trial->count * DBL_EPSILON) * fabs(w) * size + flushed;
  }
}

Trial make_trial(const Sample *sample, EsslaOperation operation, EsslaScalarType scalar, int32_t columns, int terms)
{
  const int64_t rows    = operation == ESSLA_NORMAL ? sample->rows : sample->columns;
  Trial         trial   = {operation, terms, rows * columns, make_product(sample, scalar, columns, terms), NULL, NULL};
  int32_t      *lengths = zeroed((size_t)rows, sizeof *lengths);
  trial.expected        = zeroed(2 * (size_t)(trial.count + columns), sizeof(double));
  trial.allowed         = trial.expected + trial.count + columns;
  expect_sums(sample, &trial, lengths);
  for (int64_t row = 0; row < rows; row++) expect_row(&trial, row, lengths[row]);
  free(lengths);
  return trial;
}

void free_trial(Trial *trial)
{
  free(trial->expected);
}

static bool matches(const Trial *trial, int64_t place, double result, uint64_t *digest)
{
  const double expected = trial->expected[place];
  if (digest) *digest = *digest * 31 + bits_of(result);
  if (isfinite(expected) ? fabs(result - expected) <= trial->allowed[place] : !isfinite(result)) return true;
  printf("with terms %d and %d columns, number %lld of %lld is %.17g, not %.17g\n", trial->terms, trial->product.columns, (long long)place,
         (long long)trial->count, result, expected);
  return false;
}

bool trial_passes(const Trial *trial, const Subject *subject, uint64_t *digest)
{
  const Fused *product = &trial->product;
  const size_t bytes   = (size_t)(trial->count + GUARD) * (size_t)scalar_bytes(product->scalar);
  const Pool   start   = product->z == product->y || product->b == product->y ? POOL_FINITE : POOL_SPOILED;
  double       dots[MOST_COLUMNS];
  void        *y = zeroed(bytes, 1);
  copy_bytes(y, operand(start, product->scalar, Z_AT), bytes);
  copy_bytes(product->y, y, bytes);
  copy_bytes(device_dots, numbers[POOL_SPOILED], sizeof dots);
  must(essla_multiply_fused(subject->matrix, trial->operation, product));
  copy_bytes(y, product->y, bytes);
  copy_bytes(dots, device_dots, sizeof dots);

  bool right = true;
  for (int64_t place = 0; right && place < trial->count; place++)
    right = matches(trial, place, scalar_at(product->scalar, y, place), digest);
  for (int c = 0; right && product->w && c < product->columns; c++) right = matches(trial, trial->count + c, dots[c], digest);
  for (int64_t place = trial->count; right && place < trial->count + GUARD; place++)
    right = bits_of(scalar_at(product->scalar, y, place)) == bits_of(numbers[start][Z_AT + place]);
  free(y);
  return right;
}
