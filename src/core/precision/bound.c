/* How far each precision promises to move an entry at most. It is worked out apart from the rule, which it serves to check. */
#include "core/error.h"
#include "core/memory.h"
#include "core/precision/precision.h"
#include <float.h>
#include <math.h>

static double magnitude_of(double value)
{
  return isfinite(value) ? fabs(value) : 0;
}

static EsslaStatus bound_adaptive(const Csr *csr, double tolerance, double *bounds)
{
  double *column_norms;
  TRY(essla_allocate((size_t)csr->columns * sizeof *column_norms, &column_norms));
  memset(column_norms, 0, (size_t)csr->columns * sizeof *column_norms);
  for (int32_t k = 0; k < csr->entries; k++) column_norms[csr->column[k]] = fmax(column_norms[csr->column[k]], magnitude_of(csr->value[k]));
  for (int32_t row = 0; row < csr->rows; row++) {
    double norm = 0;
    for (int32_t k = csr->row_start[row]; k < csr->row_start[row + 1]; k++) norm = fmax(norm, magnitude_of(csr->value[k]));
    for (int32_t k = csr->row_start[row]; k < csr->row_start[row + 1]; k++)
      bounds[k] = tolerance * fmin(norm, column_norms[csr->column[k]]);
  }
  free(column_norms);
  return ESSLA_OK;
}

/* `host` is a copy of the matrix's arrays on the host. */
EsslaStatus essla_bound_rounding(const EsslaMatrix *matrix, const Csr *host, double *bounds)
{
  if (matrix->precision == ESSLA_PRECISION_ADAPTIVE) return bound_adaptive(host, matrix->tolerance, bounds);
  const bool single  = matrix->precision == ESSLA_PRECISION_SINGLE;
  double     largest = single ? 0 : 1;
  for (int32_t k = 0; single && k < host->entries; k++) largest = fmax(largest, magnitude_of(host->value[k]));
  for (int32_t k = 0; k < host->entries; k++) {
    const double magnitude = magnitude_of(host->value[k]);
    bounds[k]              = single || magnitude < 1 ? fmax(FLT_EPSILON / 2 * magnitude, FLT_MIN * largest) : 0;
  }
  return ESSLA_OK;
}
