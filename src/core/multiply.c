/* y = op(A) x + z, packed or in place. */
#include "core/complex/backend.h"
#include "core/error.h"
#include "core/model/model.h"
#include "core/precision/precision.h"
#include "core/verify.h"

static EsslaStatus ready_arrays(EsslaMatrix *matrix, EsslaOperation operation)
{
  essla_watch_values(matrix, operation);
  TRY(essla_count_entries(matrix));
  return operation == ESSLA_TRANSPOSE && !matrix->backend->apply_transposed_in_place ? essla_transpose_pattern(matrix) : ESSLA_OK;
}

EsslaStatus essla_matrix_prepare(EsslaMatrix *matrix, EsslaOperation operation)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_ENUM(operation, ESSLA_TRANSPOSE);
  if (matrix->scalar != ESSLA_SCALAR_FLOAT64)
    return essla_prepare_spmm(matrix, operation, &(DenseOperands){.x = {NULL, 1, 1}, .y = {NULL, 1, 1}, .columns = 1});
  TRY(ready_arrays(matrix, operation));
  if (matrix->pack == ESSLA_PACK_NEVER || matrix->operands[operation].csr.entries == 0) return ESSLA_OK;
  return essla_pack(matrix, operation);
}

static EsslaStatus apply(const EsslaMatrix *matrix, EsslaOperation operation, Vectors vectors)
{
  const Operand *operand = &matrix->operands[operation];
  const Backend *backend = matrix->backend;
  if (operand->csr.rows == 0) return ESSLA_OK;
  if (operand->is_loaded && split_of(matrix, operation)) return essla_apply_split(matrix, operation, vectors);
  if (operand->is_loaded) return backend->apply(&matrix->run, &operand->csr, &operand->plan, vectors);
  if (operation == ESSLA_TRANSPOSE && backend->apply_transposed_in_place)
    return backend->apply_transposed_in_place(&matrix->run, &matrix->operands[ESSLA_NORMAL].csr, vectors);
  return backend->apply_in_place(&matrix->run, &operand->csr, vectors);
}

static EsslaStatus apply_to_probe(EsslaMatrix *matrix, EsslaOperation operation, void *x, void *y)
{
  return apply(matrix, operation, (Vectors){.x = x, .y = y});
}

static Dense as_column(const void *vector)
{
  return (Dense){(void *)vector, 1, 1};
}

static EsslaStatus apply_and_verify(EsslaMatrix *matrix, EsslaOperation operation, Vectors vectors)
{
  if (matrix->operands[operation].is_loaded) TRY(essla_verify_packed_copy(matrix, operation, apply_to_probe));
  const Dense z = as_column(vectors.z);
  Expectation expectation;
  TRY(essla_expect_product(matrix, operation, as_column(vectors.x), vectors.z ? &z : NULL, 1, &expectation));
  return essla_verify_result(&expectation, apply(matrix, operation, vectors), as_column(vectors.y), "the product");
}

/* Packs if that is due. */
EsslaStatus essla_ready_vectors(EsslaMatrix *matrix, EsslaOperation operation)
{
  TRY(ready_arrays(matrix, operation));
  Operand *operand = &matrix->operands[operation];
  if (operand->is_loaded) return ESSLA_OK;
  if (!operand->payback.products_per_load) operand->payback = essla_vector_payback(matrix, operation, sizeof(double));
  if (essla_reason_not_to_pack(matrix, operation)) return ESSLA_OK;
  const EsslaStatus status = essla_pack(matrix, operation);
  return status == ESSLA_ERROR_MEMORY ? ESSLA_OK : status; /* without memory, the product can still run in place */
}

EsslaStatus essla_run_vectors(EsslaMatrix *matrix, EsslaOperation operation, Vectors vectors)
{
  matrix->operands[operation].products_on_pattern++;
  matrix->operands[operation].products_on_values++;
  return matrix->check == ESSLA_CHECK_RESULTS ? apply_and_verify(matrix, operation, vectors) : apply(matrix, operation, vectors);
}

/* The other types have only the kernels for dense matrices. */
static EsslaStatus multiply_one_column(EsslaMatrix *matrix, EsslaOperation operation, const void *x, const void *z, void *y)
{
  const size_t bytes = (size_t)matrix->operands[without_conjugate(operation)].csr.rows * (size_t)scalar_bytes(matrix->scalar);
  if (z && z != y) TRY(matrix->backend->copy(&matrix->run, y, z, bytes));
  DenseOperands operands = {.x = as_column(x), .y = as_column(y), .columns = 1, .add = z != NULL};
  if (is_complex(matrix->scalar)) return essla_multiply_complex(matrix, operation, &operands, true);
  return essla_multiply_dense(matrix, operation, &operands);
}

EsslaStatus essla_matrix_multiply(EsslaMatrix *matrix, EsslaOperation operation, const void *x, const void *z, void *y)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_ENUM(operation, ESSLA_CONJUGATE_TRANSPOSE);
  if (!is_complex(matrix->scalar)) operation = without_conjugate(operation);
  Operand     *operand = &matrix->operands[without_conjugate(operation)];
  const size_t bytes   = (size_t)scalar_bytes(matrix->scalar);
  const size_t x_bytes = (size_t)operand->csr.columns * bytes, y_bytes = (size_t)operand->csr.rows * bytes;
  if (x_bytes > 0) REQUIRE_POINTER(x);
  if (y_bytes > 0) REQUIRE_POINTER(y);
  REQUIRE(!overlap(x, x_bytes, y, y_bytes), "x overlaps y: a product needs separate vectors");
  REQUIRE(!z || z == y || !overlap(z, y_bytes, y, y_bytes), "z overlaps y without being y");
  if (matrix->scalar != ESSLA_SCALAR_FLOAT64) return multiply_one_column(matrix, operation, x, z, y);

  TRY(essla_ready_vectors(matrix, operation));
  const EsslaStep step = operand->is_loaded ? ESSLA_STEP_APPLY_PACKED : ESSLA_STEP_APPLY_IN_PLACE;
  notify(matrix, step, false);
  const EsslaStatus status = essla_run_vectors(matrix, operation, (Vectors){x, z, y});
  notify(matrix, step, true);
  if (operand->is_loaded) operand->packed_products++;
  else operand->in_place_products++;
  return status;
}
