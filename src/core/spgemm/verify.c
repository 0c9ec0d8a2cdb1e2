/* A stage's result against a plain product on the host. */
#include "core/error.h"
#include "core/memory.h"
#include "core/spgemm/product.h"
#include <float.h>
#include <math.h>

typedef struct {
  long double sum, magnitude;
  int64_t     terms;
} Reference;

static void add_term(Reference *reference, long double term)
{
  *reference = (Reference){reference->sum + term, reference->magnitude + fabsl(term), reference->terms + 1};
}

static bool agrees(const Reference *reference, double result)
{
  if (!isfinite(reference->magnitude)) return !isfinite(result);
  if (reference->magnitude > DBL_MAX) return true;
  return fabsl(result - reference->sum) <= (long double)reference->terms * (DBL_EPSILON * reference->magnitude + DBL_MIN);
}

#define MISMATCH(format, ...)                                                                                                              \
  FAILURE(ESSLA_ERROR_VERIFY, "the product " format ". Was an operand's pattern written to directly, without announcing the change?",      \
          __VA_ARGS__)

/* All that a verification allocates. */
typedef struct {
  Csr        left, right, result;
  Reference *references;
} HostCopy;

static EsslaStatus fetch_csr(const EsslaMatrix *matrix, const Csr *csr, Csr *host)
{
  const size_t entries = (size_t)csr->entries;
  *host                = (Csr){.rows = csr->rows, .columns = csr->columns, .entries = csr->entries};
  TRY(essla_fetch(matrix, csr->row_start, ((size_t)csr->rows + 1) * sizeof(int32_t), &host->row_start));
  TRY(essla_fetch(matrix, csr->column, entries * sizeof(int32_t), &host->column));
  if (csr->source) TRY(essla_fetch(matrix, csr->source, entries * sizeof(int32_t), &host->source));
  return essla_fetch(matrix, csr->value, entries * sizeof(double), &host->value);
}

static void free_csr(const Csr *host)
{
  free((void *)host->row_start);
  free((void *)host->column);
  free((void *)host->source);
  free((void *)host->value);
}

static int compare_columns(const void *a, const void *b)
{
  return *(const int32_t *)a - *(const int32_t *)b;
}

static EsslaStatus verify_row(const HostCopy *host, int32_t row)
{
  const Csr    *left = &host->left, *right = &host->right;
  const int32_t length = csr_row_length(&host->result, row), *columns = host->result.column + host->result.row_start[row];
  const double *values = host->result.value + host->result.row_start[row];
  memset(host->references, 0, (size_t)length * sizeof(Reference));
  for (int32_t j = 1; j < length; j++)
    if (columns[j] <= columns[j - 1]) return MISMATCH("is not sorted in row %d", row);
  for (int32_t k = left->row_start[row]; k < left->row_start[row + 1]; k++)
    for (int32_t j = right->row_start[left->column[k]]; j < right->row_start[left->column[k] + 1]; j++) {
      const int32_t *found = bsearch(&right->column[j], columns, (size_t)length, sizeof *columns, compare_columns);
      if (!found) return MISMATCH("lacks the entry (%d, %d)", row, right->column[j]);
      add_term(&host->references[found - columns], (long double)csr_value(left, k) * csr_value(right, j));
    }
  for (int32_t j = 0; j < length; j++) {
    const Reference *reference = &host->references[j];
    if (reference->terms == 0) return MISMATCH("has a needless entry (%d, %d)", row, columns[j]);
    if (!agrees(reference, values[j]))
      return MISMATCH("has %.17g at (%d, %d) instead of %.17g", values[j], row, columns[j], (double)reference->sum);
  }
  return ESSLA_OK;
}

static EsslaStatus verify(const EsslaMatrix *matrix, const Stage *stage, const double *values, HostCopy *host)
{
  Csr     result  = result_of(stage);
  int32_t longest = 0;
  result.value    = values;
  TRY(fetch_csr(matrix, &stage->left, &host->left));
  TRY(fetch_csr(matrix, &stage->right, &host->right));
  TRY(fetch_csr(matrix, &result, &host->result));
  for (int32_t row = 0; row < result.rows; row++) longest = LARGER(longest, csr_row_length(&host->result, row));
  TRY(essla_allocate((size_t)longest * sizeof(Reference), &host->references));
  for (int32_t row = 0; row < result.rows; row++) TRY(verify_row(host, row));
  return ESSLA_OK;
}

EsslaStatus essla_verify_stage(const EsslaMatrix *matrix, const Stage *stage, const double *values)
{
  if (!has_multiplications(stage)) return ESSLA_OK;
  HostCopy          host   = {0};
  const EsslaStatus status = verify(matrix, stage, values, &host);
  free_csr(&host.left);
  free_csr(&host.right);
  free_csr(&host.result);
  free(host.references);
  return status;
}
