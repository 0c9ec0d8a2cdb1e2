/* Sparse times sparse on the CPU, with a dense accumulator. */
#include "core/spgemm/backend.h"
#include "core/error.h"
#include "core/memory.h"

static int compare_columns(const void *a, const void *b)
{
  return *(const int32_t *)a - *(const int32_t *)b;
}

static int32_t list_row(const Csr *left, const Csr *right, int32_t row, int32_t *seen, int32_t *columns, int64_t *multiplications)
{
  int32_t length = 0;
  for (int32_t k = left->row_start[row]; k < left->row_start[row + 1]; k++)
    for (int32_t j = right->row_start[left->column[k]]; j < right->row_start[left->column[k] + 1]; j++, ++*multiplications) {
      if (seen[right->column[j]] == row + 1) continue;
      seen[right->column[j]] = row + 1;
      if (columns) columns[length] = right->column[j];
      length++;
    }
  return length;
}

static EsslaStatus predict(const Execution *run, const Csr *left, const Csr *right, Prediction *prediction)
{
  int32_t *seen = calloc((size_t)right->columns, sizeof *seen);
  (void)run;
  *prediction = (Prediction){0};
  if (!seen) return FAILURE(ESSLA_ERROR_MEMORY, "out of host memory");
  for (int32_t row = 0; row < left->rows; row++)
    prediction->entries += list_row(left, right, row, seen, NULL, &prediction->multiplications);
  free(seen);
  return ESSLA_OK;
}

static EsslaStatus analyse(const Execution *run, Stage *stage, bool with_values)
{
  (void)with_values;
  TRY(predict(run, &stage->left, &stage->right, &stage->predicted));
  TRY(essla_check_result_size(stage, stage->predicted.entries));
  stage->entries = (int32_t)stage->predicted.entries;
  TRY(essla_allocate(((size_t)stage->left.rows + 1) * sizeof(int32_t), &stage->row_start));
  TRY(essla_allocate((size_t)stage->entries * sizeof(int32_t), &stage->column));
  record_bytes(stage->ledger, 4 * ((int64_t)stage->left.rows + 1 + stage->entries));
  int32_t *seen            = calloc((size_t)stage->right.columns, sizeof *seen);
  int64_t  multiplications = 0;
  if (!seen) return FAILURE(ESSLA_ERROR_MEMORY, "out of host memory");
  stage->row_start[0] = 0;
  for (int32_t row = 0; row < stage->left.rows; row++) {
    int32_t      *columns = stage->column + stage->row_start[row];
    const int32_t length  = list_row(&stage->left, &stage->right, row, seen, columns, &multiplications);
    qsort(columns, (size_t)length, sizeof *columns, compare_columns);
    stage->row_start[row + 1] = stage->row_start[row] + length;
  }
  free(seen);
  return ESSLA_OK;
}

static EsslaStatus compute(const Execution *run, Stage *stage, double *values)
{
  const Csr *left = &stage->left, *right = &stage->right;
  double    *sums = calloc((size_t)right->columns, sizeof *sums);
  (void)run;
  if (!sums) return FAILURE(ESSLA_ERROR_MEMORY, "out of host memory");
  for (int32_t row = 0; row < left->rows; row++) {
    for (int32_t k = left->row_start[row]; k < left->row_start[row + 1]; k++)
      for (int32_t j = right->row_start[left->column[k]]; j < right->row_start[left->column[k] + 1]; j++)
        sums[right->column[j]] += csr_value(left, k) * csr_value(right, j);
    for (int32_t j = stage->row_start[row]; j < stage->row_start[row + 1]; j++) {
      values[j]              = sums[stage->column[j]];
      sums[stage->column[j]] = 0;
    }
  }
  free(sums);
  return ESSLA_OK;
}

const SpgemmBackend essla_cpu_spgemm = {.predict = predict, .analyse = analyse, .compute = compute};
