#include "core/verify.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/precision/precision.h"
#include <fenv.h>
#include <float.h>

typedef struct {
  Csr     csr;
  Dense   x, y;
  double *bounds; /* on each entry's rounding, or NULL */
} HostCopies;

static void free_copies(HostCopies *host)
{
  essla_free_csr(&host->csr);
  free(host->bounds);
  free(host->x.values);
  free(host->y.values);
}

static EsslaStatus fetch_dense(const EsslaMatrix *matrix, Dense from, int64_t rows, int64_t columns, Dense *to)
{
  *to = (Dense){NULL, from.row_stride, from.column_stride};
  return essla_fetch(matrix, from.values, dense_extent(from, rows, columns) * (size_t)scalar_bytes(matrix->scalar), &to->values);
}

/* Fetches the matrix, and the operands of one of its operations. `y` may be NULL. */
static EsslaStatus fetch_copies(const EsslaMatrix *matrix, EsslaOperation operation, Dense x, const Dense *y, int32_t columns,
                                HostCopies *host)
{
  const Csr *operated = &matrix->operands[without_conjugate(operation)].csr;
  TRY(essla_fetch_csr(matrix, &matrix->operands[ESSLA_NORMAL].csr, &host->csr));
  TRY(fetch_dense(matrix, x, operated->columns, columns, &host->x));
  return y ? fetch_dense(matrix, *y, operated->rows, columns, &host->y) : ESSLA_OK;
}

static Number dense_at(const EsslaMatrix *matrix, Dense dense, int64_t row, int64_t column)
{
  return number_at(matrix->scalar, dense.values, row * dense.row_stride + column * dense.column_stride);
}

EsslaStatus essla_expect_zeros(const EsslaMatrix *matrix, int64_t rows, int64_t columns, Expectation *expectation)
{
  const size_t bytes = (size_t)(rows * columns * parts_of(matrix->scalar)) * sizeof(Reference);
  *expectation       = (Expectation){matrix, rows, columns, NULL};
  TRY(essla_allocate(bytes, &expectation->reference));
  memset(expectation->reference, 0, bytes);
  return ESSLA_OK;
}

/* An entry that may be dropped may also keep an infinity or NaN out of its row. */
static long double slack_of_term(double value, double bound, long double x)
{
  if (!isfinite(value)) return 0;
  return isfinite(x) ? bound * fabsl(x) : fabs(value) <= bound ? INFINITY : 0;
}

static EsslaStatus bound_rounding(const EsslaMatrix *matrix, HostCopies *host)
{
  if (!is_rounded(matrix)) return ESSLA_OK;
  TRY(essla_allocate((size_t)host->csr.entries * sizeof *host->bounds, &host->bounds));
  return essla_bound_rounding(matrix, &host->csr, host->bounds);
}

static Reference *reference_at(const Expectation *expectation, int64_t row, int64_t column)
{
  return &expectation->reference[(row * expectation->columns + column) * parts_of(expectation->matrix->scalar)];
}

static void add_products(const HostCopies *host, EsslaOperation operation, Expectation *expectation)
{
  const EsslaMatrix *matrix  = expectation->matrix;
  const int64_t      columns = expectation->columns;
  for (int64_t row = 0; host->y.values && row < expectation->rows; row++)
    for (int64_t c = 0; c < columns; c++)
      add_product(matrix->scalar, reference_at(expectation, row, c), (Number){1, 0}, dense_at(matrix, host->y, row, c));
  for (int32_t row = 0; row < matrix->operands[ESSLA_NORMAL].csr.rows; row++)
    for (int32_t k = host->csr.row_start[row]; k < host->csr.row_start[row + 1]; k++) {
      const int32_t to   = operation == ESSLA_NORMAL ? row : host->csr.column[k],
                    from = operation == ESSLA_NORMAL ? host->csr.column[k] : row;
      Number value       = number_at(matrix->scalar, host->csr.typed_value, k);
      if (operation == ESSLA_CONJUGATE_TRANSPOSE) value.imaginary = -value.imaginary;
      for (int64_t c = 0; c < columns; c++) {
        const Number x = dense_at(matrix, host->x, from, c);
        add_product(matrix->scalar, reference_at(expectation, to, c), value, x);
        if (host->bounds) reference_at(expectation, to, c)->slack += slack_of_term((double)value.real, host->bounds[k], x.real);
      }
    }
}

EsslaStatus essla_expect_product(const EsslaMatrix *matrix, EsslaOperation operation, Dense x, const Dense *z, int32_t columns,
                                 Expectation *expectation)
{
  HostCopies  host   = {0};
  EsslaStatus status = fetch_copies(matrix, operation, x, z, columns, &host);
  if (status == ESSLA_OK) status = bound_rounding(matrix, &host);
  if (status == ESSLA_OK)
    status = essla_expect_zeros(matrix, matrix->operands[without_conjugate(operation)].csr.rows, columns, expectation);
  if (status == ESSLA_OK) add_products(&host, operation, expectation);
  free_copies(&host);
  return status;
}

EsslaStatus essla_expect_sample(const EsslaMatrix *matrix, const DenseOperands *operands, Expectation *expectation)
{
  const Csr  *csr    = &matrix->operands[ESSLA_NORMAL].csr;
  HostCopies  host   = {0};
  EsslaStatus status = fetch_copies(matrix, ESSLA_NORMAL, operands->x, &operands->y, operands->columns, &host);
  if (status == ESSLA_OK) status = essla_expect_zeros(matrix, csr->entries, 1, expectation);
  for (int32_t row = 0; status == ESSLA_OK && row < csr->rows; row++)
    for (int32_t k = host.csr.row_start[row]; k < host.csr.row_start[row + 1]; k++)
      for (int64_t c = 0; c < operands->columns; c++)
        add_product(matrix->scalar, &expectation->reference[k], dense_at(matrix, host.y, row, c),
                    dense_at(matrix, host.x, host.csr.column[k], c));
  free_copies(&host);
  return status;
}

/* Any order of summation stays within this bound, unless a partial sum can overflow. bfloat16 is rounded once more, at the end. */
static bool agrees(EsslaScalarType scalar, const Reference *reference, long double result)
{
  const bool        fp64     = scalar == ESSLA_SCALAR_FLOAT64 || is_complex(scalar);
  const long double rounding = scalar == ESSLA_SCALAR_BFLOAT16 ? 0x1p-8L : 0;
  if (isinf(reference->slack)) return true;
  if (!isfinite(reference->magnitude)) return !isfinite(result);
  if (reference->magnitude * (1 + rounding) + reference->slack > (fp64 ? DBL_MAX : FLT_MAX)) return true;
  const long double each_term =
      fp64 ? DBL_EPSILON * (reference->magnitude + reference->slack) + DBL_MIN : FLT_EPSILON * reference->magnitude + FLT_MIN;
  return isfinite(result) &&
         fabsl(result - reference->sum) <= (long double)reference->terms * each_term + reference->slack + rounding * fabsl(reference->sum);
}

static EsslaStatus compare_part(const Expectation *expectation, const Reference *reference, long double value, int64_t row,
                                const char *what)
{
  if (agrees(expectation->matrix->scalar, reference, value)) return ESSLA_OK;
  return FAILURE(ESSLA_ERROR_VERIFY,
                 "%s differs from the CSR matrix in row %lld: %.17g instead of %.17g. Were the matrix's arrays written to "
                 "directly, without announcing the change?",
                 what, (long long)row, (double)value, (double)reference->sum);
}

/* A complex number that is not finite may be so in either part. */
static EsslaStatus compare(const Expectation *expectation, Dense result, const char *what)
{
  const bool has_two_parts = is_complex(expectation->matrix->scalar);
  for (int64_t row = 0; row < expectation->rows; row++)
    for (int64_t column = 0; column < expectation->columns; column++) {
      const Reference *parts = reference_at(expectation, row, column);
      const Number     value = dense_at(expectation->matrix, result, row, column);
      if (has_two_parts && !isfinite(parts[0].magnitude + parts[1].magnitude) && !isfinite(value.real + value.imaginary)) continue;
      TRY(compare_part(expectation, &parts[0], value.real, row, what));
      if (has_two_parts) TRY(compare_part(expectation, &parts[1], value.imaginary, row, what));
    }
  return ESSLA_OK;
}

EsslaStatus essla_verify_result(Expectation *expectation, EsslaStatus status, Dense result, const char *what)
{
  Dense host = {0};
  if (status == ESSLA_OK) status = fetch_dense(expectation->matrix, result, expectation->rows, expectation->columns, &host);
  if (status == ESSLA_OK) status = compare(expectation, host, what);
  free(host.values);
  free(expectation->reference);
  return status;
}

/* A vector with no zero brings out a wrong entry anywhere, which the caller's own operand may not. */
static EsslaStatus write_probe(const EsslaMatrix *matrix, int32_t length, void *probe)
{
  const size_t bytes = (size_t)length * (size_t)scalar_bytes(matrix->scalar);
  void        *host;
  TRY(essla_allocate(bytes, &host));
  for (int32_t i = 0; i < length; i++) set_scalar(matrix->scalar, host, i, 0.5 + ldexp((uint32_t)i * 2654435761u, -33));
  const EsslaStatus status = matrix->backend->copy(&matrix->run, probe, host, bytes);
  free(host);
  return status;
}

static EsslaStatus multiply_probe(EsslaMatrix *matrix, EsslaOperation operation, ProbeProduct *multiply, void *x, void *y)
{
  Expectation expectation;
  TRY(write_probe(matrix, matrix->operands[operation].csr.columns, x));
  TRY(essla_expect_product(matrix, operation, (Dense){x, 1, 1}, NULL, 1, &expectation));
  return essla_verify_result(&expectation, multiply(matrix, operation, x, y), (Dense){y, 1, 1}, "the packed copy");
}

EsslaStatus essla_verify_packed_copy(EsslaMatrix *matrix, EsslaOperation operation, ProbeProduct *multiply)
{
  const Csr   *csr   = &matrix->operands[operation].csr;
  const size_t bytes = (size_t)scalar_bytes(matrix->scalar);
  char        *probe;
  TRY(matrix->backend->allocate(((size_t)csr->columns + (size_t)csr->rows) * bytes, &probe));
  fenv_t callers; /* the probe may overflow where the caller's operand does not */
  (void)feholdexcept(&callers);
  const EsslaStatus status = multiply_probe(matrix, operation, multiply, probe, probe + (size_t)csr->columns * bytes);
  (void)fesetenv(&callers);
  matrix->backend->release(probe);
  return status;
}
