/* A stage's result against a plain product on the host. */
#include "core/error.h"
#include "core/memory.h"
#include "core/spgemm/product.h"
#include "core/verify.h"

#define MISMATCH(format, ...)                                                                                                              \
  FAILURE(ESSLA_ERROR_VERIFY, "the product " format ". Was an operand's pattern written to directly, without announcing the change?",      \
          __VA_ARGS__)

/* All that a verification allocates. */
typedef struct {
  Csr         left, right, result; /* the last without values */
  Expectation expectation;
} HostCopy;

static Number value_of(const Csr *csr, int32_t entry)
{
  return number_at(csr->scalar, csr->typed_value, csr_value_place(csr, entry));
}

/* Checks the row's pattern, and works out its values. */
static EsslaStatus expect_row(const HostCopy *host, int32_t row)
{
  const Csr    *left = &host->left, *right = &host->right;
  const int32_t length = csr_row_length(&host->result, row), *columns = host->result.column + host->result.row_start[row];
  const int64_t parts      = parts_of(left->scalar);
  Reference    *references = host->expectation.reference + host->result.row_start[row] * parts;
  for (int32_t j = 1; j < length; j++)
    if (columns[j] <= columns[j - 1]) return MISMATCH("is not sorted in row %d", row);
  for (int32_t k = left->row_start[row]; k < left->row_start[row + 1]; k++)
    for (int32_t j = right->row_start[left->column[k]]; j < right->row_start[left->column[k] + 1]; j++) {
      const int32_t *found = bsearch(&right->column[j], columns, (size_t)length, sizeof *columns, by_rising_index);
      if (!found) return MISMATCH("lacks the entry (%d, %d)", row, right->column[j]);
      add_product(left->scalar, &references[(found - columns) * parts], value_of(left, k), value_of(right, j));
    }
  for (int32_t j = 0; j < length; j++)
    if (references[j * parts].terms == 0) return MISMATCH("has a needless entry (%d, %d)", row, columns[j]);
  return ESSLA_OK;
}

static EsslaStatus expect_result(const EsslaMatrix *matrix, const Stage *stage, HostCopy *host)
{
  Csr pattern   = result_of(stage);
  pattern.value = NULL;
  TRY(essla_fetch_csr(matrix, &stage->left, &host->left));
  TRY(essla_fetch_csr(matrix, &stage->right, &host->right));
  TRY(essla_fetch_csr(matrix, &pattern, &host->result));
  TRY(essla_expect_zeros(matrix, pattern.entries, 1, &host->expectation));
  for (int32_t row = 0; row < pattern.rows; row++) TRY(expect_row(host, row));
  return ESSLA_OK;
}

EsslaStatus essla_verify_stage(const EsslaMatrix *matrix, const Stage *stage, double *values)
{
  if (!has_multiplications(stage)) return ESSLA_OK;
  HostCopy          host   = {0};
  const EsslaStatus status = expect_result(matrix, stage, &host);
  essla_free_csr(&host.left);
  essla_free_csr(&host.right);
  essla_free_csr(&host.result);
  return essla_verify_result(&host.expectation, status, (Dense){values, 1, 1}, "the product's array of values");
}
