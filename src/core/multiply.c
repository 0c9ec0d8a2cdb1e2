/* y = op(A) x + z, packed or in place. */
#include "core/error.h"
#include "core/matrix.h"

static EsslaStatus ready_arrays(EsslaMatrix *matrix, EsslaOperation operation)
{
  const Operand *operand = &matrix->operands[operation];
  const Backend *backend = matrix->backend;
  if (operand->is_loaded && backend->values_moved && backend->values_moved(&operand->csr, &operand->plan)) essla_forget_values(matrix);
  TRY(essla_count_entries(matrix));
  return operation == ESSLA_TRANSPOSE && !backend->apply_transposed_in_place ? essla_transpose_pattern(matrix) : ESSLA_OK;
}

EsslaStatus essla_matrix_prepare(EsslaMatrix *matrix, EsslaOperation operation)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_ENUM(operation, ESSLA_TRANSPOSE);
  TRY(ready_arrays(matrix, operation));
  if (matrix->pack == ESSLA_PACK_NEVER || matrix->operands[operation].csr.entries == 0) return ESSLA_OK;
  return essla_pack(matrix, operation);
}

EsslaStatus essla_apply(const EsslaMatrix *matrix, EsslaOperation operation, Vectors vectors)
{
  const Operand *operand = &matrix->operands[operation];
  const Backend *backend = matrix->backend;
  if (operand->csr.rows == 0) return ESSLA_OK;
  if (operand->is_loaded) return backend->apply(&matrix->run, &operand->csr, &operand->plan, vectors);
  if (operation == ESSLA_TRANSPOSE && backend->apply_transposed_in_place)
    return backend->apply_transposed_in_place(&matrix->run, &matrix->operands[ESSLA_NORMAL].csr, vectors);
  return backend->apply_in_place(&matrix->run, &operand->csr, vectors);
}

static bool overlap(const double *a, int64_t a_length, const double *b, int64_t b_length)
{
  const uintptr_t a_begin = (uintptr_t)a, b_begin = (uintptr_t)b;
  return a_length && b_length && a_begin < b_begin + (uintptr_t)b_length * sizeof *b && b_begin < a_begin + (uintptr_t)a_length * sizeof *a;
}

EsslaStatus essla_matrix_multiply(EsslaMatrix *matrix, EsslaOperation operation, const void *x, const void *z, void *y)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_ENUM(operation, ESSLA_TRANSPOSE);
  Operand      *operand = &matrix->operands[operation];
  const int32_t rows = operand->csr.rows, columns = operand->csr.columns;
  if (columns > 0) REQUIRE_POINTER(x);
  if (rows > 0) REQUIRE_POINTER(y);
  REQUIRE(!overlap(x, columns, y, rows), "x overlaps y: a product needs separate vectors");
  REQUIRE(!z || z == y || !overlap(z, rows, y, rows), "z overlaps y without being y");

  TRY(ready_arrays(matrix, operation));
  if (!operand->is_loaded && !essla_reason_not_to_pack(matrix, operation)) {
    const EsslaStatus status = essla_pack(matrix, operation);
    if (status != ESSLA_ERROR_MEMORY) TRY(status); /* without memory, the product can still run in place */
  }

  const Vectors   vectors = {x, z, y};
  const EsslaStep step    = operand->is_loaded ? ESSLA_STEP_APPLY_PACKED : ESSLA_STEP_APPLY_IN_PLACE;
  notify(matrix, step, false);
  const EsslaStatus status = (matrix->check == ESSLA_CHECK_RESULTS ? essla_apply_and_verify : essla_apply)(matrix, operation, vectors);
  notify(matrix, step, true);
  operand->products_on_pattern++;
  operand->products_on_values++;
  if (operand->is_loaded) operand->packed_products++;
  else operand->in_place_products++;
  return status;
}
