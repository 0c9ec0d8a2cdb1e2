#include "reference.h"
#include "families/random.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* GMRES stops on the preconditioned residual, at 1e-8. The true one may be somewhat larger. */
static const double MOST_RESIDUAL = 1e-6;

/* What the target asks of a direct solve. */
static const double MOST_LU_RESIDUAL = 1e-10;

double *reference_draw_vector(uint64_t seed, int32_t stream, int32_t length)
{
  double *vector = calloc((size_t)length + 1, sizeof *vector);
  Random  random = random_open(seed, -1, stream);

  for (int32_t i = 0; vector && i < length; i++) vector[i] = random_operand(&random);
  return vector;
}

/* A sum of n terms is within n / 2 epsilons of exact, relative to their magnitudes. That holds for both sides. */
static double rounding_bound(int32_t terms, double magnitude)
{
  return (terms + 1.0) * DBL_EPSILON * magnitude + DBL_MIN;
}

static void multiply(Reference *reference)
{
  const Csr *A = reference->matrix;

#pragma omp parallel for
  for (int32_t row = 0; row < A->rows; row++) {
    double sum = reference->operation == OPERATION_ADD ? reference->z[row] : 0, magnitude = fabs(sum);

    for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) {
      const double term = A->values[k] * reference->x[A->column_index[k]];

      sum += term;
      magnitude += fabs(term);
    }
    reference->expected[row]  = sum;
    reference->allowance[row] = rounding_bound(A->row_start[row + 1] - A->row_start[row] + 1, magnitude);
  }
}

/* Adaptive precision may move each entry by the tolerance times its row's largest. */
static void allow_rounding(Reference *reference)
{
  const Csr *A = reference->matrix;

  for (int32_t row = 0; row < A->rows; row++) {
    double largest = 0, inputs = 0;

    for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) {
      largest = fmax(largest, fabs(A->values[k]));
      inputs += fabs(reference->x[A->column_index[k]]);
    }
    reference->allowance[row] += ROUNDED_TOLERANCE * largest * inputs;
  }
}

static bool multiply_transpose(Reference *reference)
{
  const Csr *A     = reference->matrix;
  int32_t   *terms = calloc((size_t)A->columns + 1, sizeof *terms);

  if (!terms) return false;
  for (int32_t row = 0; row < A->rows; row++) {
    for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) {
      const int32_t column = A->column_index[k];
      const double  term   = A->values[k] * reference->x[row];

      reference->expected[column] += term;
      reference->allowance[column] += fabs(term);
      terms[column]++;
    }
  }
  for (int32_t column = 0; column < A->columns; column++)
    reference->allowance[column] = rounding_bound(terms[column], reference->allowance[column]);
  free(terms);
  return true;
}

bool reference_create(const Csr *matrix, Operation operation, uint64_t seed, Reference *reference)
{
  const bool    transposed = operation == OPERATION_TRANSPOSE;
  const int32_t inputs = transposed ? matrix->rows : matrix->columns, outputs = transposed ? matrix->columns : matrix->rows;

  *reference           = (Reference){.matrix = matrix, .operation = operation, .inputs = inputs, .outputs = outputs};
  reference->x         = reference_draw_vector(seed, 0, inputs);
  reference->z         = reference_draw_vector(seed, 1, operation == OPERATION_ADD ? outputs : 0);
  reference->expected  = calloc((size_t)outputs + 1, sizeof(double));
  reference->allowance = calloc((size_t)outputs + 1, sizeof(double));

  bool made = reference->x && reference->z && reference->expected && reference->allowance;

  if (made && transposed) made = multiply_transpose(reference);
  else if (made) multiply(reference);
  if (made && operation == OPERATION_ROUNDED) allow_rounding(reference);
  if (!made) reference_free(reference);
  return made;
}

static bool accepts_solution(const Reference *reference, const double *y, char cause[CAUSE_LENGTH])
{
  const Csr *A        = reference->matrix;
  double     residual = 0, right_side = 0;

  for (int32_t row = 0; row < A->rows; row++) {
    double difference = reference->x[row];

    for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) difference -= A->values[k] * y[A->column_index[k]];
    residual += difference * difference;
    right_side += reference->x[row] * reference->x[row];
  }
  residual = sqrt(residual / right_side);
  if (residual <= (reference->operation == OPERATION_LU ? MOST_LU_RESIDUAL : MOST_RESIDUAL)) return true;
  snprintf(cause, CAUSE_LENGTH, "wrong result: the relative residual is %.3g", residual);
  return false;
}

bool reference_accepts(const Reference *reference, const double *y, char cause[CAUSE_LENGTH])
{
  if (reference->operation == OPERATION_GMRES || reference->operation == OPERATION_LU) return accepts_solution(reference, y, cause);
  for (int32_t i = 0; i < reference->outputs; i++) {
    const double expected = reference->expected[i];

    if (isfinite(expected) ? fabs(y[i] - expected) <= reference->allowance[i] : !isfinite(y[i])) continue;
    snprintf(cause, CAUSE_LENGTH, "wrong result: entry %d is %.17g, not %.17g", i, y[i], expected);
    return false;
  }
  return true;
}

double reference_error(const Reference *reference, const double *y)
{
  double worst = 0;

  for (int32_t i = 0; i < reference->outputs; i++)
    if (isfinite(reference->expected[i]))
      worst = fmax(worst, isnan(y[i]) ? INFINITY : fabs(y[i] - reference->expected[i]) / reference->allowance[i]);
  return worst;
}

void reference_free(Reference *reference)
{
  free(reference->x);
  free(reference->z);
  free(reference->expected);
  free(reference->allowance);
  *reference = (Reference){0};
}
