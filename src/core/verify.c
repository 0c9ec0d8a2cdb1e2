/* Checks of the caller's pattern, and of ESSLA's own results against a plain product on the host. */
#include "core/error.h"
#include "core/matrix.h"
#include "core/memory.h"
#include <fenv.h>
#include <float.h>
#include <math.h>

/* Also sets the count of entries. */
EsslaStatus essla_check_pattern(const EsslaMatrix *matrix, Csr *csr)
{
  const Backend *backend = matrix->backend;
  int32_t        row, bounds[2];
  if (csr->rows == 0) return ESSLA_OK;
  TRY(backend->copy(&matrix->run, bounds, csr->row_start, sizeof *bounds));
  TRY(backend->copy(&matrix->run, &csr->entries, csr->row_start + csr->rows, sizeof csr->entries));
  REQUIRE(bounds[0] == 0, "row 0 starts at entry %d: CSR arrays must be zero-based", bounds[0]);
  REQUIRE(csr->entries <= 0 || (csr->column && csr->value), "the matrix has %d entries, but its columns or values are NULL", csr->entries);
  TRY(backend->find_invalid_row(&matrix->run, csr, &row));
  if (row == csr->rows) return ESSLA_OK;
  TRY(backend->copy(&matrix->run, bounds, csr->row_start + row, sizeof bounds));
  REQUIRE(bounds[1] >= bounds[0], "row %d ends at entry %d, before its start at %d", row, bounds[1], bounds[0]);
  REQUIRE(bounds[1] <= csr->entries, "row %d ends at entry %d, after the last row's end at %d", row, bounds[1], csr->entries);
  return FAILURE(ESSLA_ERROR_ARGUMENT, "row %d has a column index outside 0 to %d", row, csr->columns - 1);
}

typedef struct {
  long double sum, magnitude;
  int64_t     terms;
} Reference;

/* All that a verification allocates. */
typedef struct {
  int32_t   *row_start, *column;
  double    *value, *x, *y;
  Reference *reference;
  double    *probe; /* in the backend's memory */
} Workspace;

static void add_term(Reference *reference, long double term)
{
  reference->sum += term;
  reference->magnitude += fabsl(term);
  reference->terms++;
}

/* Any order of summation stays within this bound, unless a partial sum can overflow. */
static bool agrees(const Reference *reference, double result)
{
  if (!isfinite(reference->magnitude)) return !isfinite(result);
  if (reference->magnitude > DBL_MAX) return true;
  return isfinite(result) &&
         fabsl(result - reference->sum) <= (long double)reference->terms * (DBL_EPSILON * reference->magnitude + DBL_MIN);
}

static EsslaStatus verify_product(const EsslaMatrix *matrix, EsslaOperation operation, Vectors vectors, const Workspace *host,
                                  const char *what)
{
  const Csr   *csr     = &matrix->operands[operation].csr;
  const size_t y_bytes = (size_t)csr->rows * sizeof(double);
  memset(host->reference, 0, (size_t)csr->rows * sizeof(Reference));
  if (vectors.z) {
    TRY(matrix->backend->copy(&matrix->run, host->y, vectors.z, y_bytes));
    for (int32_t row = 0; row < csr->rows; row++) add_term(&host->reference[row], host->y[row]);
  }
  TRY(matrix->backend->copy(&matrix->run, host->x, vectors.x, (size_t)csr->columns * sizeof(double)));
  for (int32_t row = 0; row < matrix->operands[ESSLA_NORMAL].csr.rows; row++)
    for (int32_t k = host->row_start[row]; k < host->row_start[row + 1]; k++) {
      const int32_t to = operation == ESSLA_NORMAL ? row : host->column[k], from = operation == ESSLA_NORMAL ? host->column[k] : row;
      add_term(&host->reference[to], (long double)host->value[k] * host->x[from]);
    }

  TRY(essla_apply(matrix, operation, vectors));
  TRY(matrix->backend->copy(&matrix->run, host->y, vectors.y, y_bytes));
  for (int32_t row = 0; row < csr->rows; row++)
    if (!agrees(&host->reference[row], host->y[row]))
      return FAILURE(ESSLA_ERROR_VERIFY,
                     "%s differs from the CSR matrix in row %d: %.17g instead of %.17g. Were the matrix's arrays written to directly, "
                     "without announcing the change?",
                     what, row, host->y[row], (double)host->reference[row].sum);
  return ESSLA_OK;
}

/* A vector with no zero brings out a wrong entry anywhere, which the caller's own vector may not. */
static EsslaStatus verify_packed_copy(const EsslaMatrix *matrix, EsslaOperation operation, Workspace *host)
{
  const Csr *csr = &matrix->operands[operation].csr;
  TRY(matrix->backend->allocate(((size_t)csr->columns + (size_t)csr->rows) * sizeof(double), &host->probe));
  for (int32_t column = 0; column < csr->columns; column++) host->x[column] = 0.5 + ldexp((uint32_t)column * 2654435761u, -33);
  TRY(matrix->backend->copy(&matrix->run, host->probe, host->x, (size_t)csr->columns * sizeof(double)));
  fenv_t callers; /* the probe may overflow where the caller's vector does not */
  (void)feholdexcept(&callers);
  const EsslaStatus status =
      verify_product(matrix, operation, (Vectors){.x = host->probe, .y = host->probe + csr->columns}, host, "the packed copy");
  (void)fesetenv(&callers);
  return status;
}

static EsslaStatus verify(const EsslaMatrix *matrix, EsslaOperation operation, Vectors vectors, Workspace *host)
{
  const Csr     *csr     = &matrix->operands[ESSLA_NORMAL].csr;
  const Operand *operand = &matrix->operands[operation];
  TRY(essla_fetch(matrix, csr->row_start, csr->rows ? ((size_t)csr->rows + 1) * sizeof(int32_t) : 0, &host->row_start));
  TRY(essla_fetch(matrix, csr->column, (size_t)csr->entries * sizeof(int32_t), &host->column));
  TRY(essla_fetch(matrix, csr->value, (size_t)csr->entries * sizeof(double), &host->value));
  TRY(essla_allocate((size_t)operand->csr.columns * sizeof(double), &host->x));
  TRY(essla_allocate((size_t)operand->csr.rows * sizeof(double), &host->y));
  TRY(essla_allocate((size_t)operand->csr.rows * sizeof(Reference), &host->reference));
  if (operand->is_loaded) TRY(verify_packed_copy(matrix, operation, host));
  return verify_product(matrix, operation, vectors, host, "the product");
}

EsslaStatus essla_apply_and_verify(const EsslaMatrix *matrix, EsslaOperation operation, Vectors vectors)
{
  Workspace         host   = {0};
  const EsslaStatus status = verify(matrix, operation, vectors, &host);
  free(host.row_start);
  free(host.column);
  free(host.value);
  free(host.x);
  free(host.y);
  free(host.reference);
  matrix->backend->release(host.probe);
  return status;
}
