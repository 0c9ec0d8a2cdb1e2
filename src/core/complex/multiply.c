/* Y = op(A) X for a complex matrix, on the caller's arrays. */
#include "core/complex/backend.h"
#include "core/error.h"
#include "core/verify.h"

/* A transposed pattern lets threads share the rows of Y. One thread does better without it, as its values lie scattered. */
static bool wants_transposed_pattern(const EsslaMatrix *matrix, int32_t columns)
{
  const Operand *operand = &matrix->operands[ESSLA_TRANSPOSE];
  return matrix->pack != ESSLA_PACK_NEVER && matrix->backend->threads_for(&matrix->run, operand->csr.entries) > 1 &&
         essla_transposing_is_due(matrix, columns);
}

static EsslaStatus apply(EsslaMatrix *matrix, EsslaOperation operation, const DenseOperands *operands)
{
  const ComplexBackend *backend   = matrix->backend->complex_values;
  const bool            conjugate = operation == ESSLA_CONJUGATE_TRANSPOSE;
  if (operation == ESSLA_NORMAL || (wants_transposed_pattern(matrix, operands->columns) && essla_transpose_pattern(matrix) == ESSLA_OK))
    backend->multiply(&matrix->run, &matrix->operands[without_conjugate(operation)].csr, conjugate, operands);
  else backend->scatter(&matrix->run, &matrix->operands[ESSLA_NORMAL].csr, conjugate, operands);
  return ESSLA_OK;
}

static EsslaStatus apply_and_verify(EsslaMatrix *matrix, EsslaOperation operation, const DenseOperands *operands)
{
  Expectation expectation;
  TRY(essla_expect_product(matrix, operation, operands->x, operands->add ? &operands->y : NULL, operands->columns, &expectation));
  return essla_verify_result(&expectation, apply(matrix, operation, operands), operands->y, "the product");
}

EsslaStatus essla_multiply_complex(EsslaMatrix *matrix, EsslaOperation operation, const DenseOperands *operands, bool is_vector)
{
  Operand *operand = &matrix->operands[without_conjugate(operation)];
  if (operand->csr.rows == 0 || operands->columns == 0) return ESSLA_OK;
  TRY(essla_count_entries(matrix));
  const EsslaStep step = is_vector ? ESSLA_STEP_APPLY_IN_PLACE : ESSLA_STEP_SPMM_IN_PLACE;
  notify(matrix, step, false);
  const EsslaStatus status = (matrix->check == ESSLA_CHECK_RESULTS ? apply_and_verify : apply)(matrix, operation, operands);
  notify(matrix, step, true);
  operand->spmm.columns_on_pattern += operands->columns;
  if (is_vector) operand->in_place_products++;
  else operand->spmm.in_place_products++;
  return status;
}

void essla_describe_complex(const EsslaMatrix *matrix, FILE *output)
{
  const Operand *normal = &matrix->operands[ESSLA_NORMAL], *transposed = &matrix->operands[ESSLA_TRANSPOSE];
  (void)fprintf(output, "products (%lld with vectors, %lld with dense matrices so far): in place, because the values are complex\n",
                (long long)normal->in_place_products + transposed->in_place_products,
                (long long)normal->spmm.in_place_products + transposed->spmm.in_place_products);
}
