/* The check of the caller's pattern. */
#include "core/error.h"
#include "core/matrix.h"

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
