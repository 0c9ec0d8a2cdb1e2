#include "plain.h"
#include "core/scalar.h"
#include <stdlib.h>

enum { EDGE = 32, MARK = -7 };

Plain zero_plain(int64_t rows, int64_t columns)
{
  return (Plain){rows, columns, zeroed((size_t)(rows * columns), sizeof(double))};
}

Plain decaying(int64_t rows, int64_t columns, Decay decay, bool is_signed, double scale, EsslaScalarType scalar)
{
  const Plain  plain = zero_plain(rows, columns), tiles = zero_plain(rows / EDGE + 1, columns / EDGE + 1);
  const double length = 0.4 + 12 * uniform() * uniform(), power = 0.1 + 3 * uniform();
  for (int64_t k = 0; k < tiles.rows * tiles.columns; k++) tiles.value[k] = uniform() < 0.4 ? 0 : pow(10, -8 * uniform());
  for (int64_t i = 0; i < rows; i++)
    for (int64_t j = 0; j < columns; j++) {
      const double apart        = fabs((double)(i - j));
      const double size[DECAYS] = {exp(-apart / length), 1 / (1 + pow(apart, power)), tiles.value[i / EDGE * tiles.columns + j / EDGE], 1};
      double       typed;
      set_scalar(scalar, &typed, 0, scale * size[decay] * (is_signed ? 2 * uniform() - 1 : 1));
      plain.value[i * columns + j] = scalar_at(scalar, &typed, 0);
    }
  free(tiles.value);
  return plain;
}

static int64_t place_of(const Placed *placed, int64_t entry)
{
  const int64_t row = entry / placed->dense.columns, column = entry % placed->dense.columns, stride = placed->dense.stride;
  return placed->offset + (placed->dense.layout == ESSLA_ROW_MAJOR ? row * stride + column : column * stride + row);
}

Placed place(const Plain *plain, EsslaScalarType scalar, EsslaLayout layout, int64_t padding)
{
  const bool    by_rows = layout == ESSLA_ROW_MAJOR;
  const int64_t stride  = (by_rows ? plain->columns : plain->rows) + padding;
  Placed        placed  = {{NULL, plain->rows, plain->columns, stride, layout}, scalar, NULL, padding, 0};
  placed.count          = stride * (by_rows ? plain->rows : plain->columns) + padding + EDGE;
  void *host            = zeroed((size_t)placed.count, sizeof(double));
  for (int64_t k = 0; k < placed.count; k++) set_scalar(scalar, host, k, MARK);
  for (int64_t k = 0; k < plain->rows * plain->columns; k++) set_scalar(scalar, host, place_of(&placed, k), plain->value[k]);
  placed.memory       = to_device(host, (size_t)(placed.count * scalar_bytes(scalar)));
  placed.dense.values = (char *)placed.memory + padding * scalar_bytes(scalar);
  free(host);
  return placed;
}

bool take_back(Placed *placed, Plain *plain)
{
  void *host      = zeroed((size_t)placed->count, sizeof(double));
  bool  untouched = true;
  copy_bytes(host, placed->memory, (size_t)(placed->count * scalar_bytes(placed->scalar)));
  for (int64_t k = 0; k < plain->rows * plain->columns; k++) {
    plain->value[k] = scalar_at(placed->scalar, host, place_of(placed, k));
    set_scalar(placed->scalar, host, place_of(placed, k), MARK);
  }
  for (int64_t k = 0; k < placed->count; k++) untouched &= scalar_at(placed->scalar, host, k) == MARK;
  release(placed->memory);
  free(host);
  return untouched;
}

static EsslaLayout any_layout(void)
{
  return uniform() < 0.5 ? ESSLA_ROW_MAJOR : ESSLA_COLUMN_MAJOR;
}

/* The columns fall. */
void set_tiled(EsslaTiled *tiled, const Plain *plain, EsslaScalarType scalar, bool by_csr)
{
  if (!by_csr) {
    const Placed placed = place(plain, scalar, any_layout(), (int64_t)(2 * uniform()));
    must(essla_tiled_set_dense(tiled, &placed.dense, 0, NULL));
    release(placed.memory);
    return;
  }
  const size_t all       = (size_t)(plain->rows * plain->columns);
  int32_t     *row_start = zeroed((size_t)plain->rows + 1 + all, sizeof *row_start), *column = row_start + plain->rows + 1, count = 0;
  void        *values = zeroed(all, sizeof(double));
  for (int64_t i = 0; i < plain->rows; row_start[++i] = count)
    for (int32_t j = (int32_t)plain->columns - 1; j >= 0; j--) {
      set_scalar(scalar, values, count, plain->value[i * plain->columns + j]);
      column[count] = j;
      count += plain->value[i * plain->columns + j] != 0;
    }
  must(essla_tiled_set_csr(tiled, plain->rows, plain->columns, row_start, column, values));
  free(row_start);
  free(values);
}

bool get_tiled(const EsslaTiled *tiled, Plain *plain, EsslaScalarType scalar, bool by_csr)
{
  if (!by_csr) {
    Placed placed = place(plain, scalar, any_layout(), (int64_t)(2 * uniform()));
    must(essla_tiled_get_dense(tiled, &placed.dense));
    return take_back(&placed, plain);
  }
  int32_t *row_start = zeroed((size_t)plain->rows + 1, sizeof *row_start);
  must(essla_tiled_get_csr(tiled, row_start, NULL, NULL));
  int32_t *column = zeroed((size_t)row_start[plain->rows], sizeof *column);
  void    *values = zeroed((size_t)row_start[plain->rows], sizeof(double));
  bool     sound  = true;
  must(essla_tiled_get_csr(tiled, row_start, column, values));
  memset(plain->value, 0, (size_t)(plain->rows * plain->columns) * sizeof(double));
  for (int64_t i = 0; i < plain->rows; i++)
    for (int32_t k = row_start[i]; k < row_start[i + 1] && sound; k++) {
      sound = column[k] < plain->columns && (k == row_start[i] || column[k] > column[k - 1]) && scalar_at(scalar, values, k) != 0;
      if (sound) plain->value[i * plain->columns + column[k]] = scalar_at(scalar, values, k);
    }
  free(row_start);
  free(column);
  free(values);
  return sound;
}

static long double squares_in(const Plain *plain, int64_t row, int64_t column, int64_t edge)
{
  long double sum = 0;
  for (int64_t i = row; i < SMALLER(row + edge, plain->rows); i++)
    for (int64_t j = column; j < SMALLER(column + edge, plain->columns); j++)
      sum += (long double)plain->value[i * plain->columns + j] * plain->value[i * plain->columns + j];
  return sum;
}

double norm_of(const Plain *plain)
{
  return (double)sqrtl(squares_in(plain, 0, 0, INT32_MAX));
}

void compare_product(const Plain *a, const Plain *b, const Plain *c, double *norm, double *error)
{
  long double squares = 0, errors = 0;
  double     *column = zeroed((size_t)b->rows, sizeof *column);
  for (int64_t j = 0; j < c->columns; j++) {
    for (int64_t k = 0; k < b->rows; k++) column[k] = b->value[k * b->columns + j];
    for (int64_t i = 0; i < c->rows; i++) {
      long double sum = 0;
      for (int64_t k = 0; k < b->rows; k++) sum += (long double)a->value[i * a->columns + k] * column[k];
      squares += sum * sum;
      errors += (sum - c->value[i * c->columns + j]) * (sum - c->value[i * c->columns + j]);
    }
  }
  *norm  = (double)sqrtl(squares);
  *error = (double)sqrtl(errors);
  free(column);
}

int64_t products_over(const Plain *a, const Plain *b, double threshold)
{
  int64_t count = 0;
  for (int64_t k = 0; k < b->rows; k += EDGE)
    for (int64_t i = 0; i < a->rows; i += EDGE) {
      const long double left = squares_in(a, i, k, EDGE);
      for (int64_t j = 0; j < b->columns; j += EDGE) {
        const long double product = sqrtl(left * squares_in(b, k, j, EDGE));
        count += product > 0 && product >= threshold;
      }
    }
  return count;
}
