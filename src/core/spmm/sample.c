/* SDDMM: a product of two dense matrices, computed only at the sparse one's entries. */
#include "core/error.h"
#include "core/matrix.h"
#include "core/verify.h"

static EsslaStatus apply(EsslaMatrix *matrix, DenseOperands *operands, void *values)
{
  const SpmmBackend *spmm = matrix->backend->spmm;
  const Csr         *csr  = &matrix->operands[ESSLA_NORMAL].csr;
  if (values == csr->typed_value) essla_forget_values(matrix);
  operands->pass_columns = spmm->pass_columns.most;
  TRY(essla_reserve_workspace(matrix, spmm->sample_workspace_bytes(&matrix->run, csr, operands), operands));
  return spmm->sample(&matrix->run, csr, operands, values);
}

EsslaStatus essla_matrix_sample_product(EsslaMatrix *matrix, const EsslaDense *left, const EsslaDense *right, void *values)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_REAL(matrix, "SDDMM");
  const Csr    *csr = &matrix->operands[ESSLA_NORMAL].csr;
  DenseOperands operands;
  TRY(essla_check_dense(matrix, "left", left, csr->rows, "rows"));
  TRY(essla_check_dense(matrix, "right", right, csr->columns, "columns"));
  TRY(essla_pair_operands("right", right, "left", left, &operands));
  REQUIRE(operands.columns > 0, "`left` and `right` have no columns");
  TRY(essla_count_entries(matrix));
  if (csr->entries == 0) return ESSLA_OK;
  const EsslaDense output = {values, csr->entries, 1, csr->entries, ESSLA_COLUMN_MAJOR};
  TRY(essla_check_dense(matrix, "values", &output, csr->entries, "entries"));
  REQUIRE(!essla_dense_overlap(matrix->scalar, &output, left) && !essla_dense_overlap(matrix->scalar, &output, right),
          "`values` overlaps an operand");

  if (matrix->check != ESSLA_CHECK_RESULTS) return apply(matrix, &operands, values);
  Expectation expectation;
  TRY(essla_expect_sample(matrix, &operands, &expectation));
  return essla_verify_result(&expectation, apply(matrix, &operands, values), (Dense){values, 1, 1}, "the list of sampled products");
}
