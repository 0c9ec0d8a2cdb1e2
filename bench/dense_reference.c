#include "dense_reference.h"
#include "families/random.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const double BFLOAT16_EPSILON = 0x1p-7;

EsslaScalarType dense_scalar_type(Operation operation)
{
  if (operation == OPERATION_SPMM_BF16) return ESSLA_SCALAR_BFLOAT16;
  return operation == OPERATION_SPMM_FP32 ? ESSLA_SCALAR_FLOAT32 : ESSLA_SCALAR_FLOAT64;
}

size_t dense_scalar_size(EsslaScalarType scalar)
{
  if (scalar == ESSLA_SCALAR_BFLOAT16) return sizeof(uint16_t);
  return scalar == ESSLA_SCALAR_FLOAT32 ? sizeof(float) : sizeof(double);
}

/* A bfloat16 is the upper half of a float. */
typedef union {
  float    value;
  uint32_t bits;
} Single;

static double narrowed(EsslaScalarType scalar, double value)
{
  Single single = {.value = (float)value};

  if (scalar == ESSLA_SCALAR_BFLOAT16) single.bits &= 0xffff0000U;
  return scalar == ESSLA_SCALAR_FLOAT64 ? value : single.value;
}

void dense_encode(EsslaScalarType scalar, const double *values, size_t count, void *scalars)
{
#pragma omp parallel for if (count > DENSE_PERIOD)
  for (size_t i = 0; i < count; i++) {
    const Single single = {.value = (float)values[i]};

    if (scalar == ESSLA_SCALAR_BFLOAT16) ((uint16_t *)scalars)[i] = (uint16_t)(single.bits >> 16);
    else if (scalar == ESSLA_SCALAR_FLOAT32) ((float *)scalars)[i] = single.value;
    else ((double *)scalars)[i] = values[i];
  }
}

static double decode(EsslaScalarType scalar, const void *scalars, int64_t i)
{
  if (scalar == ESSLA_SCALAR_BFLOAT16) return (Single){.bits = (uint32_t)((const uint16_t *)scalars)[i] << 16}.value;
  return scalar == ESSLA_SCALAR_FLOAT32 ? ((const float *)scalars)[i] : ((const double *)scalars)[i];
}

void dense_draw_pattern(double pattern[DENSE_PERIOD])
{
  Random random = random_open(1, -1, 2);

  for (int i = 0; i < DENSE_PERIOD; i++) pattern[i] = random_operand(&random);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
  while (b) {
    const int64_t remainder = a % b;

    a = b;
    b = remainder;
  }
  return a;
}

static void locate(const DenseReference *reference, int64_t sample, int64_t *row, int64_t *column)
{
  const int64_t position = reference->first + sample * reference->step;
  const bool    by_rows  = reference->layout == ESSLA_ROW_MAJOR;

  *row    = by_rows ? position / reference->columns : position % reference->rows;
  *column = by_rows ? position % reference->columns : position / reference->rows;
}

/* What another order of summation allows, and for bfloat16 the rounding of the result too. */
static double allowance(EsslaScalarType scalar, int32_t terms, double sum, double magnitude)
{
  if (scalar == ESSLA_SCALAR_FLOAT64) return (terms + 1.0) * DBL_EPSILON * magnitude + DBL_MIN;
  return (terms + 1.0) * (FLT_EPSILON * magnitude + 2 * FLT_MIN) + (scalar == ESSLA_SCALAR_BFLOAT16 ? BFLOAT16_EPSILON * fabs(sum) : 0);
}

void dense_reference_fill(DenseReference *reference, const Csr *matrix, int64_t inputs, const double pattern[DENSE_PERIOD])
{
  const EsslaScalarType scalar = reference->scalar;
  const int64_t         size   = reference->rows * reference->columns;

  reference->count = 0;
  if (!size) return;
  reference->step = (size - 1) / DENSE_SAMPLES + 1;
  while (common_divisor(reference->step, size) > 1) reference->step++;
  reference->first = (size - 1) % reference->step;
  reference->count = (size - 1) / reference->step + 1;
  for (int64_t sample = 0; sample < reference->count; sample++) {
    double  sum = 0, magnitude = 0;
    int64_t row, column;

    locate(reference, sample, &row, &column);
    for (int32_t k = matrix->row_start[row]; k < matrix->row_start[row + 1]; k++) {
      const int64_t input    = matrix->column_index[k];
      const int64_t position = reference->layout == ESSLA_ROW_MAJOR ? input * reference->columns + column : column * inputs + input;
      const double  term     = narrowed(scalar, matrix->values[k]) * narrowed(scalar, pattern[position % DENSE_PERIOD]);

      sum += term;
      magnitude += fabs(term);
    }
    reference->expected[sample]  = sum;
    reference->allowance[sample] = allowance(scalar, matrix->row_start[row + 1] - matrix->row_start[row], sum, magnitude);
  }
}

bool dense_reference_accepts(const DenseReference *reference, const void *samples, char cause[CAUSE_LENGTH])
{
  for (int64_t sample = 0; sample < reference->count; sample++) {
    const double expected = reference->expected[sample], found = decode(reference->scalar, samples, sample);
    int64_t      row, column;

    if (isfinite(narrowed(reference->scalar, expected)) ? fabs(found - expected) <= reference->allowance[sample] : !isfinite(found))
      continue;
    locate(reference, sample, &row, &column);
    snprintf(cause, CAUSE_LENGTH, "wrong result: entry (%lld, %lld) is %.17g, not %.17g", (long long)row, (long long)column, found,
             expected);
    return false;
  }
  return true;
}
