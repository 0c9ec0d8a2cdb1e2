#include "dense.h"
#include "core/scalar.h"
#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
  double sum, magnitude, terms;
} Sum;

static size_t bytes_of(const Operand *operand)
{
  return operand->count * (size_t)scalar_bytes(operand->scalar);
}

static int64_t place_of(const Operand *operand, int64_t row, int64_t column)
{
  const EsslaDense *dense = &operand->dense;
  return (int64_t)operand->offset + (dense->layout == ESSLA_ROW_MAJOR ? row * dense->stride + column : row + column * dense->stride);
}

static double entry_of(const Operand *operand, int64_t row, int64_t column)
{
  return scalar_at(operand->scalar, operand->host, place_of(operand, row, column));
}

Operand make_operand(EsslaScalarType scalar, int64_t rows, int64_t columns, Placement placement, bool random)
{
  const bool    row_major = placement.layout == ESSLA_ROW_MAJOR;
  const int64_t stride = (row_major ? columns : rows) + placement.gap, lines = row_major ? rows : columns;
  Operand       operand = {.scalar = scalar,
                           .dense  = {NULL, rows, columns, stride, placement.layout},
                           .offset = (size_t)placement.offset,
                           .count  = (size_t)(placement.offset + lines * stride)};
  operand.host          = memset(zeroed(bytes_of(&operand), 1), 0xff, bytes_of(&operand));
  for (int64_t line = 0; random && line < lines; line++)
    for (int64_t i = 0; i < stride - placement.gap; i++)
      set_scalar(scalar, operand.host, placement.offset + line * stride + i, 2 * uniform() - 1);
  operand.memory       = to_device(operand.host, bytes_of(&operand));
  operand.dense.values = (char *)operand.memory + operand.offset * (size_t)scalar_bytes(scalar);
  return operand;
}

void free_operand(Operand *operand)
{
  free(operand->host);
  release(operand->memory);
}

bool is_untouched(const Operand *operand)
{
  void *now = zeroed(bytes_of(operand), 1);
  copy_bytes(now, operand->memory, bytes_of(operand));
  const bool same = memcmp(now, operand->host, bytes_of(operand)) == 0;
  free(now);
  return same;
}

static void add(Sum *sum, double term)
{
  *sum = (Sum){sum->sum + term, sum->magnitude + fabs(term), sum->terms + 1};
}

/* Each of two sums errs by at most half of this bound. bfloat16 is then rounded once. */
static bool matches(EsslaScalarType scalar, Sum exact, double result)
{
  if (isnan(exact.sum)) return isnan(result);
  if (isinf(exact.sum)) return result == exact.sum;
  const double each = scalar == ESSLA_SCALAR_FLOAT64 ? DBL_EPSILON * exact.magnitude + DBL_MIN : FLT_EPSILON * exact.magnitude + FLT_MIN;
  return fabs(result - exact.sum) <= exact.terms * each + (scalar == ESSLA_SCALAR_BFLOAT16 ? 0x1p-8 * fabs(exact.sum) : 0);
}

/* Compares the output with row-major sums, and puts NaN back in it, so that then all of its memory must be NaN. */
static bool output_is_right(Operand *output, const Sum *exact)
{
  const size_t bytes = (size_t)scalar_bytes(output->scalar);
  copy_bytes(output->host, output->memory, bytes_of(output));
  for (int64_t row = 0; row < output->dense.rows; row++)
    for (int64_t column = 0; column < output->dense.columns; column++, exact++) {
      if (!matches(output->scalar, *exact, entry_of(output, row, column))) {
        printf("(%lld, %lld) is %.17g, not %.17g\n", (long long)row, (long long)column, entry_of(output, row, column), exact->sum);
        return false;
      }
      memset((char *)output->host + (size_t)place_of(output, row, column) * bytes, 0xff, bytes);
    }
  size_t byte = 0;
  while (byte < bytes_of(output) && ((const uint8_t *)output->host)[byte] == 0xff) byte++;
  if (byte < bytes_of(output)) printf("scalar %zu was written, and is not the output's\n", byte / bytes);
  return byte == bytes_of(output);
}

static double stored_value(const Subject *subject, int32_t entry)
{
  double typed;
  set_scalar(subject->scalar, &typed, 0, subject->sample->value[entry]);
  return scalar_at(subject->scalar, &typed, 0);
}

static void put_infinities(Operand *x)
{
  const int64_t rows = x->dense.rows, columns = x->dense.columns;
  for (int64_t i = 0; i < 3 && rows > 0; i++)
    set_scalar(x->scalar, x->host, place_of(x, (rows - 1) * i / 2, (columns - 1) * i / 2), INFINITY);
  copy_bytes(x->memory, x->host, bytes_of(x));
}

static bool report(bool right, Trial trial)
{
  if (!right)
    printf("operation %d, %d columns, update %d; layout, gap and offset of x: %d %d %d, of y: %d %d %d\n", trial.operation, trial.columns,
           trial.update, trial.x.layout, trial.x.gap, trial.x.offset, trial.y.layout, trial.y.gap, trial.y.offset);
  return right;
}

bool spmm_is_right(const Subject *subject, Trial trial)
{
  const Sample *sample = subject->sample;
  const bool    normal = trial.operation == ESSLA_NORMAL;
  const int64_t rows = normal ? sample->rows : sample->columns, columns = trial.columns;
  Operand       x     = make_operand(subject->scalar, normal ? sample->columns : sample->rows, columns, trial.x, true);
  Operand       y     = make_operand(subject->scalar, rows, columns, trial.y, trial.update == ESSLA_ADD);
  Sum          *exact = zeroed((size_t)(rows * columns), sizeof *exact);
  if (trial.infinite) put_infinities(&x);
  for (int64_t row = 0; trial.update == ESSLA_ADD && row < rows; row++)
    for (int64_t c = 0; c < columns; c++) add(&exact[row * columns + c], entry_of(&y, row, c));
  for (int32_t row = 0; row < sample->rows; row++)
    for (int32_t k = sample->row_start[row]; k < sample->row_start[row + 1]; k++) {
      const int64_t to = normal ? row : sample->column[k], from = normal ? sample->column[k] : row;
      const double  value = stored_value(subject, k);
      for (int64_t c = 0; c < columns; c++) add(&exact[to * columns + c], value * entry_of(&x, from, c));
    }

  must(essla_matrix_multiply_dense(subject->matrix, trial.operation, &x.dense, trial.update, &y.dense));
  const bool right = output_is_right(&y, exact) && is_untouched(&x);
  free(exact);
  free_operand(&x);
  free_operand(&y);
  return report(right, trial);
}

bool sddmm_is_right(const Subject *subject, Trial trial)
{
  const Sample *sample = subject->sample;
  Operand       left   = make_operand(subject->scalar, sample->rows, trial.columns, trial.y, true);
  Operand       right  = make_operand(subject->scalar, sample->columns, trial.columns, trial.x, true);
  Operand       values = make_operand(subject->scalar, entries_of(sample), 1, (Placement){ESSLA_COLUMN_MAJOR, 9, trial.x.offset}, false);
  Sum          *exact  = zeroed((size_t)entries_of(sample), sizeof *exact);
  if (trial.infinite) put_infinities(&right);
  for (int32_t row = 0; row < sample->rows; row++)
    for (int32_t k = sample->row_start[row]; k < sample->row_start[row + 1]; k++)
      for (int c = 0; c < trial.columns; c++) add(&exact[k], entry_of(&left, row, c) * entry_of(&right, sample->column[k], c));

  must(essla_matrix_sample_product(subject->matrix, &left.dense, &right.dense, values.dense.values));
  const bool is_right = output_is_right(&values, exact) && is_untouched(&left) && is_untouched(&right);
  free(exact);
  free_operand(&left);
  free_operand(&right);
  free_operand(&values);
  return report(is_right, trial);
}
