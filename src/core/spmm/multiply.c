/* Y = op(A) X, packed or in place. */
#include "core/complex/backend.h"
#include "core/error.h"
#include "core/model/model.h"
#include "core/precision/precision.h"
#include "core/verify.h"

EsslaStatus essla_take_dense_operands(const EsslaMatrix *matrix, EsslaOperation operation, const EsslaDense *x, const EsslaDense *y,
                                      DenseOperands *operands)
{
  const Csr *csr = &matrix->operands[operation].csr;
  TRY(essla_check_dense(matrix, "x", x, csr->columns, operation == ESSLA_NORMAL ? "columns" : "rows"));
  TRY(essla_check_dense(matrix, "y", y, csr->rows, operation == ESSLA_NORMAL ? "rows" : "columns"));
  return essla_pair_operands("x", x, "y", y, operands);
}

bool essla_goes_by_vectors(const EsslaMatrix *matrix, const DenseOperands *operands)
{
  return matrix->scalar == ESSLA_SCALAR_FLOAT64 && operands->x.row_stride == 1 && operands->y.row_stride == 1 &&
         operands->columns <= matrix->backend->spmm->most_vectors;
}

static EsslaStatus apply_by_vectors(EsslaMatrix *matrix, EsslaOperation operation, DenseOperands *operands)
{
  for (int64_t k = 0; k < operands->columns; k++) {
    const double *x = operands->x.values;
    double       *y = (double *)operands->y.values + k * operands->y.column_stride;
    TRY(essla_run_vectors(matrix, operation, (Vectors){x ? x + k * operands->x.column_stride : x, operands->add ? y : NULL, y}));
  }
  return ESSLA_OK;
}

static EsslaStatus apply(EsslaMatrix *matrix, EsslaOperation operation, DenseOperands *operands)
{
  matrix                     = dense_worker(matrix);
  const Operand     *operand = &matrix->operands[operation];
  const SpmmBackend *spmm    = matrix->backend->spmm;
  const SpmmPlan    *plan    = operand->spmm.is_loaded ? &operand->spmm.plan : NULL;
  if (operation == ESSLA_TRANSPOSE && !matrix->transposed_pattern) return spmm->scatter(&matrix->operands[ESSLA_NORMAL].csr, operands);
  essla_choose_pass(matrix, &operand->csr, plan, operands);
  TRY(essla_reserve_workspace(matrix, spmm->workspace_bytes(&matrix->run, &operand->csr, plan, operands), operands));
  return spmm->apply(&matrix->run, &operand->csr, plan, operands);
}

static EsslaStatus apply_to_probe(EsslaMatrix *matrix, EsslaOperation operation, void *x, void *y)
{
  return apply(matrix, operation, &(DenseOperands){.x = {x, 1, 1}, .y = {y, 1, 1}, .columns = 1});
}

static EsslaStatus apply_and_verify(EsslaMatrix *matrix, EsslaOperation operation, DenseOperands *operands)
{
  if (dense_worker(matrix)->operands[operation].spmm.is_loaded) TRY(essla_verify_packed_copy(matrix, operation, apply_to_probe));
  Expectation expectation;
  TRY(essla_expect_product(matrix, operation, operands->x, operands->add ? &operands->y : NULL, operands->columns, &expectation));
  return essla_verify_result(&expectation, apply(matrix, operation, operands), operands->y, "the product");
}

static EsslaStatus ready_arrays(EsslaMatrix *matrix, EsslaOperation operation)
{
  const Operand     *operand = &matrix->operands[operation];
  const SpmmBackend *spmm    = matrix->backend->spmm;
  essla_watch_values(matrix, operation);
  if (operand->spmm.is_loaded && spmm->values_moved && spmm->values_moved(&operand->csr, &operand->spmm.plan)) essla_forget_values(matrix);
  TRY(essla_count_entries(matrix));
  return operation == ESSLA_TRANSPOSE ? essla_transpose_pattern(matrix) : ESSLA_OK;
}

static EsslaStatus pack_if_due(EsslaMatrix *matrix, EsslaOperation operation, const DenseOperands *operands)
{
  SpmmState *state = &matrix->operands[operation].spmm;
  if (operation == ESSLA_TRANSPOSE && !essla_transposing_is_due(matrix, operands->columns)) return essla_count_entries(matrix);
  TRY(ready_arrays(matrix, operation));
  if (state->payback.columns != operands->columns) state->payback = essla_dense_payback(matrix, operation, operands->columns);
  if (!state->is_loaded && essla_reason_not_to_pack_spmm(matrix, operation, operands->columns)) return ESSLA_OK;
  const EsslaStatus status = essla_pack_spmm(matrix, operation, operands, essla_reordering_is_due(matrix, operation, operands->columns));
  /* Without memory, the product can still run in place. A failed packing may have taken the transposed pattern with it. */
  return status == ESSLA_ERROR_MEMORY ? ready_arrays(matrix, operation) : status;
}

EsslaStatus essla_matrix_prepare_dense(EsslaMatrix *matrix, EsslaOperation operation, const EsslaDense *x, const EsslaDense *y)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_ENUM(operation, ESSLA_TRANSPOSE);
  DenseOperands operands;
  TRY(essla_take_dense_operands(matrix, operation, x, y, &operands));
  if (y->rows == 0 || y->columns == 0) return ESSLA_OK;
  if (essla_goes_by_vectors(matrix, &operands)) return essla_matrix_prepare(matrix, operation);
  TRY(essla_ready_twin(matrix));
  return essla_prepare_spmm(dense_worker(matrix), operation, &operands);
}

EsslaStatus essla_prepare_spmm(EsslaMatrix *matrix, EsslaOperation operation, const DenseOperands *operands)
{
  if (is_complex(matrix->scalar)) return ESSLA_OK;
  TRY(ready_arrays(matrix, operation));
  if (matrix->pack == ESSLA_PACK_NEVER || matrix->operands[operation].csr.entries == 0) return ESSLA_OK;
  return essla_pack_spmm(matrix, operation, operands, matrix->spmm.reorder != ESSLA_REORDER_NEVER);
}

EsslaStatus essla_multiply_dense(EsslaMatrix *matrix, EsslaOperation operation, DenseOperands *operands)
{
  const Operand *operand = &matrix->operands[operation];
  if (operand->csr.rows == 0 || operands->columns == 0) return ESSLA_OK;
  const bool by_vectors = essla_goes_by_vectors(matrix, operands);
  TRY(by_vectors ? essla_ready_vectors(matrix, operation) : essla_ready_twin(matrix));
  if (!by_vectors) TRY(pack_if_due(dense_worker(matrix), operation, operands));

  SpmmState      *state  = &dense_worker(matrix)->operands[operation].spmm;
  const bool      packed = by_vectors ? operand->is_loaded : state->is_loaded;
  const EsslaStep step   = packed ? ESSLA_STEP_SPMM_PACKED : ESSLA_STEP_SPMM_IN_PLACE;
  notify(matrix, step, false);
  const EsslaStatus status = (by_vectors                             ? apply_by_vectors
                              : matrix->check == ESSLA_CHECK_RESULTS ? apply_and_verify
                                                                     : apply)(matrix, operation, operands);
  notify(matrix, step, true);
  state->columns      = operands->columns;
  state->pass_columns = by_vectors ? 0 : operands->pass_columns;
  state->columns_on_pattern += operands->columns;
  state->columns_on_values += operands->columns;
  if (packed) state->packed_products++;
  else state->in_place_products++;
  return status;
}

EsslaStatus essla_matrix_multiply_dense(EsslaMatrix *matrix, EsslaOperation operation, const EsslaDense *x, EsslaUpdate update,
                                        const EsslaDense *y)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_ENUM(operation, ESSLA_CONJUGATE_TRANSPOSE);
  REQUIRE_ENUM(update, ESSLA_ADD);
  DenseOperands operands;
  TRY(essla_take_dense_operands(matrix, without_conjugate(operation), x, y, &operands));
  REQUIRE(!essla_dense_overlap(matrix->scalar, x, y), "`x` overlaps `y`: a product needs separate operands");
  operands.add = update == ESSLA_ADD;
  if (is_complex(matrix->scalar)) return essla_multiply_complex(matrix, operation, &operands, false);
  return essla_multiply_dense(matrix, without_conjugate(operation), &operands);
}
