/* The products that other libraries fail on. They are too large for a plain product, so a random vector judges them. */
#include "trial.h"
#include <math.h>
#include <stdlib.h>

enum { MEGABYTE = 1 << 20, SMALL_WORKSPACE = 4 * MEGABYTE, MANY_THREADS = 48 };

/* Frees x. */
static double *times_vector(const Sample *a, bool transpose, double *x)
{
  double *y = zeroed((size_t)(transpose ? a->columns : a->rows), sizeof *y);
  for (int32_t row = 0; row < a->rows; row++)
    for (int32_t k = a->row_start[row]; k < a->row_start[row + 1]; k++)
      y[transpose ? a->column[k] : row] += a->value[k] * x[transpose ? row : a->column[k]];
  free(x);
  return y;
}

/* All values are positive. So the sums are accurate, and an entry that should not be there is not positive. */
static bool is_right(const Trial *trial, const Sample *result)
{
  double *x = zeroed((size_t)result->columns, sizeof *x), *copy = zeroed((size_t)result->columns, sizeof *x);
  for (int32_t column = 0; column < result->columns; column++) x[column] = copy[column] = 1 + uniform();
  double *y = times_vector(result, false, x), *wanted = times_vector(trial->a.sample, false, times_vector(trial->b.sample, false, copy));
  if (trial->type == ESSLA_PRODUCT_PTAP) wanted = times_vector(trial->b.sample, true, wanted);
  int64_t faults = 0;
  for (int32_t row = 0; row < result->rows; row++) {
    faults += !(fabs(y[row] - wanted[row]) <= 1e-12 * wanted[row]);
    for (int32_t k = result->row_start[row]; k < result->row_start[row + 1]; k++)
      faults += !(result->value[k] > 0) || (k > result->row_start[row] && result->column[k] <= result->column[k - 1]);
  }
  free(y);
  free(wanted);
  return faults == 0;
}

static int64_t csr_bytes(int64_t rows, int64_t entries)
{
  return 4 * rows + 12 * entries;
}

static int64_t memory_allowed(const Trial *trial, const Sample *result)
{
  const Sample *p     = trial->b.sample;
  const int64_t bytes = 2 * csr_bytes(result->rows, entries_of(result)) + (int64_t)64 * MEGABYTE;
  if (trial->type != ESSLA_PRODUCT_PTAP) return bytes;
  return bytes + csr_bytes(p->columns, entries_of(p)) + csr_bytes(p->rows, described_count(trial, " multiplications, "));
}

/* With and without a small workspace, beyond which the CPU may take a byte for each row of an operand. Frees the operands. */
static void test_large(const char *name, EsslaProductType type, Sample *a, Sample *b)
{
  for (int32_t k = 0; k < entries_of(a); k++) a->value[k] = 1 + uniform();
  for (int32_t k = 0; k < entries_of(b); k++) b->value[k] = 1 + uniform();
  for (int64_t limit = 0; limit <= SMALL_WORKSPACE; limit += SMALL_WORKSPACE) {
    Trial trial = start_trial(type, a, b, NULL);
    must(essla_matrix_set_threads(trial.a.matrix, limit ? 2 : MANY_THREADS));
    must(essla_product_set_workspace_limit(trial.product, limit));
    must(essla_product_compute(trial.product, NULL));
    Sample        result = fetch_result(&trial, NULL);
    const int64_t peak   = product_count(&trial, ESSLA_PRODUCT_COUNT_PEAK_BYTES);
    expect(is_right(&trial, &result), "%s, with a limit of %lld", name, (long long)limit);
    expect(peak <= memory_allowed(&trial, &result), "%s takes %lld bytes", name, (long long)peak);
    if (type == ESSLA_PRODUCT_AB) {
      expect(product_count(&trial, ESSLA_PRODUCT_COUNT_MULTIPLICATIONS) == multiplications_of(a, b), "%s: the multiplications", name);
      if (limit)
        expect(peak <= csr_bytes(result.rows + 1, entries_of(&result)) + a->rows + b->rows + limit, "%s takes %lld bytes under a limit",
               name, (long long)peak);
    }
    free_sample(&result);
    end_trial(&trial);
  }
  if (b != a) free_sample(b);
  free_sample(a);
}

static void test_square(const char *name, Sample a)
{
  test_large(name, ESSLA_PRODUCT_AB, &a, &a);
}

static void test_25_million_columns(int width)
{
  Sample a = banded(100000, 100000, width, 1), b = banded(a.columns, 25000000, 2, 1000);
  for (int32_t k = 0; k < entries_of(&b); k++) b.column[k] = k % 2 ? 24999999 - k / 2 : k * 100;
  test_large("25 million columns", ESSLA_PRODUCT_AB, &a, &b);
}

static void test_too_many_entries(void)
{
  Sample ones  = full(50000, 1);
  Trial  trial = start_trial(ESSLA_PRODUCT_ABT, &ones, &ones, NULL);
  expect(refused(essla_product_compute(trial.product, NULL), ESSLA_ERROR_UNSUPPORTED, "32-bit indices"), "2.5e9 entries are refused: %s",
         essla_last_error());
  expect(product_count(&trial, ESSLA_PRODUCT_COUNT_PEAK_BYTES) < (int64_t)64 * MEGABYTE, "the refusal comes before any large allocation");
  ones.rows = 50;
  must(essla_matrix_set_csr(trial.a.matrix, ones.rows, 1, trial.a.row_start, trial.a.column, trial.a.value));
  expect(computes_right(&trial), "a product is usable after a refusal");
  end_trial(&trial);
  free_sample(&ones);
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  test_too_many_entries();
  test_25_million_columns(2);
  test_25_million_columns(20);
  test_square("a full 1300 x 1300 matrix", full(1300, 1300));
  test_square("a bidiagonal matrix with 4,194,305 rows", banded(4194305, 4194305, 2, 1));
  if (!getenv("ESSLA_SLOW_TESTS")) {
    skip("the largest products, as ESSLA_SLOW_TESTS is not set");
    return finish_tests();
  }
  test_square("a bidiagonal matrix with 25 million columns", banded(25000000, 25000000, 2, 1));
  Sample graph = generated("rmat", 16 << 16), p = prolongator(&graph, 8, 1);
  test_large("PtAP of rmat at scale 16", ESSLA_PRODUCT_PTAP, &graph, &p);
  test_square("fem3 on a 64^3 grid", generated("fem3", (int64_t)9 * 190 * 190 * 190));
  return finish_tests();
}
