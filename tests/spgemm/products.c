/* Every type of product against a plain one, on every kind of pattern and with every setting. */
#include "../core/real.h"
#include "trial.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SMALL_WORKSPACE = 256 << 10 };

typedef struct {
  EsslaIsa         isa;
  int              threads;
  EsslaAccumulator accumulator;
  int64_t          workspace_limit;
  EsslaFormat      format;
} Variant;

/* The first two concern the GPU too. */
static const Variant variants[] = {
    {ESSLA_ISA_AUTO, 1, ESSLA_ACCUMULATOR_AUTO, 0, ESSLA_FORMAT_AUTO},
    {ESSLA_ISA_AUTO, 2, ESSLA_ACCUMULATOR_AUTO, SMALL_WORKSPACE, ESSLA_FORMAT_AUTO},
    {ESSLA_ISA_AVX2, 3, ESSLA_ACCUMULATOR_AUTO, 0, ESSLA_FORMAT_CSR},
    {ESSLA_ISA_BASELINE, 7, ESSLA_ACCUMULATOR_AUTO, 0, ESSLA_FORMAT_CSR},
    {ESSLA_ISA_AUTO, 2, ESSLA_ACCUMULATOR_MERGE, 0, ESSLA_FORMAT_CSR},
    {ESSLA_ISA_AUTO, 2, ESSLA_ACCUMULATOR_HASH, 0, ESSLA_FORMAT_CSR},
    {ESSLA_ISA_AUTO, 2, ESSLA_ACCUMULATOR_DENSE, 0, ESSLA_FORMAT_CSR},
};

static int results_in_ell;

/* The phases apart, into an array of the caller's that starts as NaN. */
static Sample compute_in_two_phases(const Trial *trial)
{
  must(essla_product_analyse(trial->product));
  const size_t bytes  = (size_t)product_count(trial, ESSLA_PRODUCT_COUNT_ENTRIES) * sizeof(double);
  void        *nans   = memset(zeroed(bytes, 1), 0xff, bytes);
  double      *values = to_device(nans, bytes);
  must(essla_product_compute(trial->product, values));
  const Sample result = fetch_result(trial, values);
  release(values);
  free(nans);
  return result;
}

/* From product to product, each of the other formats meets every instruction set, accumulator and thread count. */
static void test_formats(const char *name, const Trial *trial, const Expected *expected)
{
  static int turn;
  for (EsslaFormat format = ESSLA_FORMAT_COO; format <= ESSLA_FORMAT_CSC; format++) {
    (void)essla_matrix_set_isa(trial->a.matrix, ESSLA_ISA_BASELINE + (turn + format) % 3);
    must(essla_matrix_set_threads(trial->a.matrix, 1 + turn % 5));
    must(essla_product_set_accumulator(trial->product, turn % 7 % 4));
    must(essla_product_set_format(trial->product, format));
    if (format == ESSLA_FORMAT_ELL && refused(essla_product_analyse(trial->product), ESSLA_ERROR_UNSUPPORTED, "ELL would pad")) continue;
    Sample result = compute_in_two_phases(trial);
    expect(is_as_expected(&result, expected), "%s, type %d, format %d, turn %d", name, trial->type, format, turn);
    results_in_ell += format == ESSLA_FORMAT_ELL && described_count(trial, "format: ell") >= 0;
    free_sample(&result);
  }
  turn++;
}

static void test_product(const char *name, EsslaProductType type, const Sample *a, const Sample *b, const Sample *c)
{
  Expected expected = expected_product(type, a, b, c);
  Trial    trial    = start_trial(type, a, b, c);
  must(essla_matrix_set_threads(trial.a.matrix, variants[0].threads));
  must(essla_product_compute(trial.product, NULL));
  Sample first = fetch_result(&trial, NULL);
  for (size_t v = 0; v < (device == ESSLA_DEVICE_CPU ? sizeof variants / sizeof *variants : 2); v++) {
    if (essla_matrix_set_isa(trial.a.matrix, variants[v].isa) != ESSLA_OK) {
      skip(essla_last_error());
      continue;
    }
    must(essla_matrix_set_threads(trial.a.matrix, variants[v].threads));
    must(essla_product_set_accumulator(trial.product, variants[v].accumulator));
    must(essla_product_set_workspace_limit(trial.product, variants[v].workspace_limit));
    must(essla_product_set_format(trial.product, variants[v].format));
    Sample result = compute_in_two_phases(&trial);
    expect(is_as_expected(&result, &expected), "%s, type %d, variant %zu", name, type, v);
    if (v == 0 || device == ESSLA_DEVICE_CUDA) expect(have_same_bits(&first, &result), "%s, type %d, variant %zu: the bits", name, type, v);
    free_sample(&result);
  }
  if (device == ESSLA_DEVICE_CPU) test_formats(name, &trial, &expected);
  free_sample(&first);
  free_expected(&expected);
  end_trial(&trial);
}

/* A pattern on the left and on the right. Products that the plain one would be slow on are left out. */
static void test_pattern(const char *name)
{
  enum { MOST_MULTIPLICATIONS = 1500000 };
  Sample a = make_sample(name, VALUES_NONSYMMETRIC), transpose = transposed(&a);
  Sample before = banded(a.rows / 3, a.rows, 3, a.rows / 4 + 1), after = banded(a.columns, a.columns + 70, 2, 67);
  test_product(name, ESSLA_PRODUCT_ABC, &before, &a, &after);
  test_product(name, ESSLA_PRODUCT_AB, &before, &a, NULL);
  if (multiplications_of(&a, &transpose) <= MOST_MULTIPLICATIONS) test_product(name, ESSLA_PRODUCT_ABT, &a, &a, NULL);
  if (multiplications_of(&transpose, &a) <= MOST_MULTIPLICATIONS) test_product(name, ESSLA_PRODUCT_ATB, &a, &a, NULL);
  if (a.rows == a.columns && multiplications_of(&a, &a) <= MOST_MULTIPLICATIONS) test_product(name, ESSLA_PRODUCT_AB, &a, &a, NULL);
  free_sample(&a);
  free_sample(&transpose);
  free_sample(&before);
  free_sample(&after);
}

static void test_multigrid(const char *family, int64_t entries, int aggregate, int unknowns)
{
  Sample a = generated(family, entries), p = prolongator(&a, aggregate, unknowns), r = transposed(&p);
  fill_values(&p, VALUES_NONSYMMETRIC);
  test_product(family, ESSLA_PRODUCT_AB, &a, &a, NULL);
  test_product(family, ESSLA_PRODUCT_PTAP, &a, &p, NULL);
  test_product(family, ESSLA_PRODUCT_RART, &a, &r, NULL);
  test_product(family, ESSLA_PRODUCT_ABC, &r, &a, &p);

  /* Neither may reach an entry that does not use it. */
  a.value[entries_of(&a) / 3] = INFINITY;
  a.value[entries_of(&a) / 2] = NAN;
  test_product(family, ESSLA_PRODUCT_AB, &a, &a, NULL);
  free_sample(&a);
  free_sample(&p);
  free_sample(&r);
}

static void test_padding(void)
{
  Sample a     = generated("rmat", 16000);
  Trial  trial = start_trial(ESSLA_PRODUCT_AB, &a, &a, NULL);
  must(essla_product_set_format(trial.product, ESSLA_FORMAT_ELL));
  expect(refused(essla_product_compute(trial.product, NULL), ESSLA_ERROR_UNSUPPORTED, "ELL would pad"), "ELL refuses a power law");
  must(essla_product_set_format(trial.product, ESSLA_FORMAT_COO));
  expect(computes_right(&trial) && results_in_ell > 50, "COO then takes it, and ELL took %d others", results_in_ell);
  end_trial(&trial);
  free_sample(&a);
}

static double prediction_errors;
static int    real_matrices;

static void test_real_matrix(const char *path, const Sample *a)
{
  Sample  transpose = transposed(a);
  Trial   trial     = start_trial(ESSLA_PRODUCT_AB, a, &transpose, NULL);
  int64_t predicted;
  must(essla_predict_product_size(trial.a.matrix, trial.b.matrix, &predicted, NULL));
  if (multiplications_of(a, &transpose) < 5000000 || getenv("ESSLA_SLOW_TESTS")) expect(computes_right(&trial), "%s", path);
  else must(essla_product_analyse(trial.product));
  real_matrices++;
  prediction_errors += fabs((double)predicted / (double)product_count(&trial, ESSLA_PRODUCT_COUNT_ENTRIES) - 1);
  end_trial(&trial);
  free_sample(&transpose);
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  for (const Pattern *pattern = patterns; pattern->name; pattern++) test_pattern(pattern->name);
  test_multigrid("lap7", 25000, 5, 1);
  test_multigrid("var27", 30000, 9, 1);
  test_multigrid("fem3", 25000, 24, 6);
  test_multigrid("mesh", 30000, 10, 1);
  test_multigrid("rmat", 16000, 8, 1);
  if (device == ESSLA_DEVICE_CPU) test_padding();
  for_each_real_matrix(test_real_matrix);
  if (real_matrices)
    expect(prediction_errors <= 0.015 * real_matrices, "real products' sizes are mispredicted by %.2f%%",
           100 * prediction_errors / real_matrices);
  return finish_tests();
}
