/* The size of a matrix's values, from which narrow copies and solvers take their scale. */
#include "core/error.h"
#include "core/matrix.h"
#include "core/solve/vectors.h"

EsslaStatus essla_largest_value(EsslaMatrix *matrix, double *largest)
{
  const Backend *backend = matrix->backend;
  const Csr     *csr     = &matrix->operands[ESSLA_NORMAL].csr;
  TRY(essla_count_entries(matrix));
  if (!matrix->knows_largest || watch_sees_change(&matrix->largest_watch, csr)) {
    double *found;
    TRY(backend->allocate(sizeof *found, &found));
    EsslaStatus status = backend->vectors->largest(&matrix->run, csr->entries, csr->value, found);
    if (status == ESSLA_OK) status = backend->copy(&matrix->run, &matrix->largest, found, sizeof *found);
    backend->release(found);
    TRY(status);
    matrix->knows_largest = true;
    if (backend->values_moved) start_watch(&matrix->largest_watch, csr);
  }
  *largest = matrix->largest;
  return ESSLA_OK;
}
