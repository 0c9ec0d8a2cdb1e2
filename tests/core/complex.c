/* Complex matrices against dense sums. All parts are small integers, so every order of summation gives the same bits. */
#include "harness.h"

#include <complex.h>
#include <essla_model.h>
#include <essla_product.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef double complex Number;

/* With unsorted and repeated columns, and empty rows. */
typedef struct {
  int64_t      rows, columns;
  int32_t     *row_start, *column;
  Number      *value, *dense;
  EsslaMatrix *matrix;
} Twin;

static Number draw_number(void)
{
  const double real = floor(19 * uniform()) - 9;
  return real + I * (floor(19 * uniform()) - 9);
}

static Twin make_twin(int64_t rows, int64_t columns, int longest)
{
  const size_t most = (size_t)(rows * longest);
  Twin         twin = {rows,
                       columns,
                       zeroed((size_t)rows + 1, sizeof(int32_t)),
                       zeroed(most, sizeof(int32_t)),
                       zeroed(most, sizeof(Number)),
                       zeroed((size_t)(rows * columns), sizeof(Number)),
                       NULL};
  for (int32_t row = 0, k = 0; row < rows; twin.row_start[++row] = k)
    for (int left = (int)(uniform() * longest); left > 0; left--, k++) {
      twin.column[k] = (int32_t)(uniform() * (double)columns);
      twin.value[k]  = draw_number();
      twin.dense[row * columns + twin.column[k]] += twin.value[k];
    }
  must(essla_matrix_create(ESSLA_DEVICE_CPU, ESSLA_INDEX_INT32, ESSLA_SCALAR_COMPLEX128, &twin.matrix));
  must(essla_matrix_set_csr(twin.matrix, rows, columns, twin.row_start, twin.column, twin.value));
  return twin;
}

static void free_twin(Twin *twin)
{
  essla_matrix_destroy(twin->matrix);
  free(twin->row_start);
  free(twin->column);
  free(twin->value);
  free(twin->dense);
}

static Number entry_of(const Twin *twin, EsslaOperation operation, int64_t row, int64_t column)
{
  if (operation == ESSLA_NORMAL) return twin->dense[row * twin->columns + column];
  return operation == ESSLA_TRANSPOSE ? twin->dense[column * twin->columns + row] : conj(twin->dense[column * twin->columns + row]);
}

static Number *place_of(const EsslaDense *dense, int64_t row, int64_t column)
{
  return (Number *)dense->values + (dense->layout == ESSLA_ROW_MAJOR ? row * dense->stride + column : column * dense->stride + row);
}

static EsslaDense make_dense(int64_t rows, int64_t columns, EsslaLayout layout, bool of_nans)
{
  const EsslaDense dense = {zeroed((size_t)((rows + 1) * (columns + 1)), sizeof(Number)), rows, columns,
                            1 + (layout == ESSLA_ROW_MAJOR ? columns : rows), layout};
  for (int64_t k = 0; k < rows * columns; k++) *place_of(&dense, k / columns, k % columns) = of_nans ? NAN : draw_number();
  return dense;
}

/* No columns stands for a vector. */
static bool product_is_exact(const Twin *twin, EsslaOperation operation, int64_t columns, EsslaLayout layout, bool adds)
{
  const int64_t    rows = operation == ESSLA_NORMAL ? twin->rows : twin->columns, inner = twin->rows + twin->columns - rows;
  const int64_t    width = columns ? columns : 1;
  const EsslaDense x     = make_dense(inner, width, columns ? layout : ESSLA_COLUMN_MAJOR, false);
  const EsslaDense y     = make_dense(rows, width, x.layout, !adds);
  Number          *exact = zeroed((size_t)(rows * width), sizeof *exact);
  for (int64_t k = 0; adds && k < rows * width; k++) exact[k] = *place_of(&y, k / width, k % width);
  for (int64_t row = 0; row < rows; row++)
    for (int64_t j = 0; j < inner; j++) {
      const Number a = entry_of(twin, operation, row, j);
      for (int64_t c = 0; a != 0 && c < width; c++) exact[row * width + c] += a * *place_of(&x, j, c);
    }
  bool right = (columns ? essla_matrix_multiply_dense(twin->matrix, operation, &x, adds ? ESSLA_ADD : ESSLA_OVERWRITE, &y)
                        : essla_matrix_multiply(twin->matrix, operation, x.values, adds ? y.values : NULL, y.values)) == ESSLA_OK;
  for (int64_t k = 0; k < rows * width; k++) right &= *place_of(&y, k / width, k % width) == exact[k];
  free(x.values);
  free(y.values);
  free(exact);
  return right;
}

/* Three threads come to use a transposed pattern. */
static void test_products(const Twin *twin, int threads)
{
  static const int widths[] = {0, 1, 2, 13};
  must(essla_matrix_set_threads(twin->matrix, threads));
  must(essla_matrix_set_check(twin->matrix, threads > 1 ? ESSLA_CHECK_RESULTS : ESSLA_CHECK_PATTERN));
  for (EsslaOperation operation = ESSLA_NORMAL; operation <= ESSLA_CONJUGATE_TRANSPOSE; operation++)
    for (int trial = 0; trial < 16; trial++)
      expect(product_is_exact(twin, operation, widths[trial % 4], trial / 4 % 2, trial / 8), "operation %d, trial %d, %d threads",
             operation, trial, threads);
}

static bool sparse_product_is_exact(EsslaProductType type, const Twin *a, const Twin *b, int64_t workspace)
{
  const EsslaOperation left = type == ESSLA_PRODUCT_ATB, right = type == ESSLA_PRODUCT_ABT;
  const int64_t        rows = left ? a->columns : a->rows, inner = left ? a->rows : a->columns, columns = right ? b->rows : b->columns;
  const int32_t       *row_start, *column;
  Number              *value, *exact = zeroed((size_t)columns, sizeof *exact);
  EsslaProduct        *product;
  bool                 same = true;
  must(essla_product_create(type, a->matrix, b->matrix, NULL, &product));
  must(essla_product_set_workspace_limit(product, workspace));
  for (int phase = 0; phase < 2; phase++) must(essla_product_compute(product, NULL));
  must(essla_product_get_csr(product, (const void **)&row_start, (const void **)&column, (void **)&value));
  for (int64_t row = 0; row < rows; row++) {
    for (int64_t j = 0; j < inner; j++) {
      const Number factor = entry_of(a, left, row, j);
      for (int64_t c = 0; factor != 0 && c < columns; c++) exact[c] += factor * entry_of(b, right, j, c);
    }
    for (int32_t k = row_start[row]; k < row_start[row + 1]; k++) exact[column[k]] -= value[k];
    for (int64_t c = 0; c < columns; c++) same &= exact[c] == 0;
  }
  essla_product_destroy(product);
  free(exact);
  return same;
}

/* The smaller workspace has no room to look places up. */
static void test_sparse_products(const Twin *a, const Twin *b)
{
  for (int64_t workspace = 0; workspace <= 512; workspace += 512) {
    expect(sparse_product_is_exact(ESSLA_PRODUCT_AB, a, b, workspace), "A B in %lld bytes", (long long)workspace);
    expect(sparse_product_is_exact(ESSLA_PRODUCT_ATB, b, b, workspace), "B' B in %lld bytes", (long long)workspace);
    expect(sparse_product_is_exact(ESSLA_PRODUCT_ABT, b, b, workspace), "B B' in %lld bytes", (long long)workspace);
  }
}

static void test_refusals(const Twin *twin)
{
  EsslaForecast forecast;
  EsslaMatrix  *real;
  EsslaProduct *product;
  must(essla_matrix_create(ESSLA_DEVICE_CPU, ESSLA_INDEX_INT32, ESSLA_SCALAR_FLOAT64, &real));
  expect(refused(essla_matrix_forecast(twin->matrix, ESSLA_NORMAL, &forecast), ESSLA_ERROR_UNSUPPORTED, "complex"), "a forecast");
  expect(refused(essla_matrix_sample_product(twin->matrix, NULL, NULL, NULL), ESSLA_ERROR_UNSUPPORTED, "SDDMM needs real"), "SDDMM");
  expect(refused(essla_matrix_set_precision(twin->matrix, ESSLA_PRECISION_SINGLE), ESSLA_ERROR_UNSUPPORTED, "complex"), "rounding");
  expect(refused(essla_product_create(ESSLA_PRODUCT_AB, twin->matrix, real, NULL, &product), ESSLA_ERROR_UNSUPPORTED, "needs complex"),
         "complex times real");
  essla_matrix_destroy(real);
}

int main(int argc, char **argv)
{
  EsslaMatrix *matrix;
  start_tests(argc, argv);
  if (device != ESSLA_DEVICE_CPU) {
    expect(refused(essla_matrix_create(device, ESSLA_INDEX_INT32, ESSLA_SCALAR_COMPLEX128, &matrix), ESSLA_ERROR_UNSUPPORTED, "complex"),
           "the GPU refuses complex values");
    return finish_tests();
  }
  Twin large = make_twin(700, 300, 100), small = make_twin(300, 211, 9);
  for (EsslaIsa isa = ESSLA_ISA_BASELINE; isa <= ESSLA_ISA_AVX512; isa++) {
    if (essla_matrix_set_isa(large.matrix, isa) != ESSLA_OK || essla_matrix_set_isa(small.matrix, isa) != ESSLA_OK) {
      skip("an instruction set that this CPU lacks");
      continue;
    }
    test_products(&small, 1);
    test_products(&large, 3);
    test_sparse_products(&large, &small);
  }
  test_refusals(&small);
  free_twin(&large);
  free_twin(&small);
  return finish_tests();
}
