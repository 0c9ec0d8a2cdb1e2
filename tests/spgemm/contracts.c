/* What a product promises beyond a right answer: reuse, counts, predictions and errors. */
#include "trial.h"
#include "core/spgemm/room.h"
#include <fenv.h>
#include <math.h>
#include <stdlib.h>

static void expect_error(EsslaStatus status, EsslaStatus wanted, const char *text)
{
  expect(refused(status, wanted, text), "an error about \"%s\": status %d, \"%s\"", text, status, essla_last_error());
}

/* Into a new array, and the old one is spoilt. */
static void renew_values(Subject *subject)
{
  const size_t bytes = (size_t)entries_of(subject->sample) * sizeof(double);
  double      *old   = subject->value;
  for (int32_t k = 0; k < entries_of(subject->sample); k++) subject->sample->value[k] = uniform() - 0.5;
  subject->value = to_device(subject->sample->value, bytes);
  void *zeros    = zeroed(bytes, 1);
  copy_bytes(old, zeros, bytes);
  must(essla_matrix_set_values(subject->matrix, subject->value));
  free(zeros);
  release(old);
}

static void test_reuse(EsslaProductType type)
{
  Sample a = generated("fem3", 9000), b = banded(a.rows, a.rows, 4, 3), c = prolongator(&a, 12, 2);
  Trial  trial = start_trial(type, &a, &b, type == ESSLA_PRODUCT_ABC ? &c : NULL);
  expect(computes_right(&trial), "type %d: the first product", type);
  Sample first = fetch_result(&trial, NULL);
  must(essla_product_compute(trial.product, NULL));
  Sample second = fetch_result(&trial, NULL);
  expect(have_same_bits(&first, &second), "type %d: reuse gives the same bits", type);
  renew_values(&trial.a);
  expect(computes_right(&trial), "type %d: reuse after changing only A", type);
  renew_values(&trial.b);
  expect(computes_right(&trial), "type %d: reuse after changing only B", type);
  if (type == ESSLA_PRODUCT_ABC) renew_values(&trial.c);
  must(essla_matrix_set_threads(trial.a.matrix, 1));
  expect(computes_right(&trial), "type %d: reuse after changing C, or the threads", type);
  expect(product_count(&trial, ESSLA_PRODUCT_COUNT_ANALYSES) == 1 && product_count(&trial, ESSLA_PRODUCT_COUNT_COMPUTATIONS) == 5,
         "type %d: reuse is counted, and analyses nothing", type);

  /* A new pattern with the same size, in the same arrays. */
  for (int32_t k = 0; k < entries_of(&b); k++) b.column[k] = b.column[k] * 7 % b.columns;
  copy_bytes(trial.b.column, b.column, (size_t)entries_of(&b) * sizeof(int32_t));
  must(essla_matrix_set_csr(trial.b.matrix, b.rows, b.columns, trial.b.row_start, trial.b.column, trial.b.value));
  expect_error(essla_product_compute(trial.product, trial.b.value), ESSLA_ERROR_ARGUMENT, "new pattern");
  must(essla_matrix_set_check(trial.a.matrix, ESSLA_CHECK_RESULTS));
  expect(computes_right(&trial) && product_count(&trial, ESSLA_PRODUCT_COUNT_ANALYSES) == 2, "type %d: a new pattern is noticed", type);
  end_trial(&trial);
  Sample *samples[] = {&a, &b, &c, &first, &second};
  for (int i = 0; i < 5; i++) free_sample(samples[i]);
}

static void test_cancellation(void)
{
  Sample a = full(40, 2), b = full(2, 40);
  for (int32_t k = 0; k < 40; k++) b.value[k] = -1;
  Trial trial = start_trial(ESSLA_PRODUCT_AB, &a, &b, NULL);
  expect(computes_right(&trial) && product_count(&trial, ESSLA_PRODUCT_COUNT_ENTRIES) == 1600, "entries that cancel stay in the pattern");
  end_trial(&trial);
  free_sample(&a);
  free_sample(&b);
}

/* What one rank sees of a 100 x 3 prolongator whose columns all belong to another, and of having no rows. */
static void test_degenerate_prolongators(void)
{
  Sample a = banded(100, 100, 3, 1), narrow = full(100, 3), no_columns = full(100, 0), no_rows = full(0, 3), nothing = full(0, 0);
  Sample empty_columns = banded(100, 300, 2, 150);
  Trial  trials[]      = {start_trial(ESSLA_PRODUCT_PTAP, &a, &narrow, NULL), start_trial(ESSLA_PRODUCT_PTAP, &a, &no_columns, NULL),
                          start_trial(ESSLA_PRODUCT_PTAP, &nothing, &no_rows, NULL), start_trial(ESSLA_PRODUCT_ATB, &empty_columns, &a, NULL)};
  for (int i = 0; i < 4; i++) {
    expect(computes_right(&trials[i]), "degenerate product %d", i);
    end_trial(&trials[i]);
  }
  Sample *samples[] = {&a, &narrow, &no_columns, &no_rows, &nothing, &empty_columns};
  for (int i = 0; i < 6; i++) free_sample(samples[i]);
}

static void test_order_of_phases(void)
{
  Sample a     = full(4, 4);
  Trial  trial = start_trial(ESSLA_PRODUCT_PTAP, &a, &a, NULL);
  expect_error(essla_product_get_csr(trial.product, NULL, NULL, NULL), ESSLA_ERROR_ARGUMENT, "before the symbolic phase");
  expect_error(essla_product_compute(trial.product, trial.a.value), ESSLA_ERROR_ARGUMENT, "no symbolic phase");
  expect(computes_right(&trial) && described_count(&trial, "peak memory: ") > 0, "a refusal leaves the product usable");
  FILE *full_disk = fopen("/dev/full", "w");
  expect_error(essla_product_describe(trial.product, full_disk), ESSLA_ERROR_ARGUMENT, "the description: No space left");
  (void)fclose(full_disk);
  end_trial(&trial);
  free_sample(&a);
}

static void test_refusals(void)
{
  Sample        square = full(4, 4), tall = full(4, 3);
  Trial         trial = start_trial(ESSLA_PRODUCT_AB, &square, &tall, NULL);
  EsslaMatrix  *a = trial.a.matrix, *b = trial.b.matrix, *other;
  EsslaProduct *product;
  int64_t       count;
  expect_error(essla_product_create(ESSLA_PRODUCT_AB, b, a, NULL, &product), ESSLA_ERROR_ARGUMENT, "A is 4 x 3, and B is 4 x 4");
  expect_error(essla_product_create(ESSLA_PRODUCT_ABT, a, b, NULL, &product), ESSLA_ERROR_ARGUMENT, "B' is 3 x 4");
  expect_error(essla_product_create(ESSLA_PRODUCT_RART, b, b, NULL, &product), ESSLA_ERROR_ARGUMENT, "B is 4 x 3, and A is 4 x 3");
  expect_error(essla_product_create(ESSLA_PRODUCT_ABC, a, b, NULL, &product), ESSLA_ERROR_ARGUMENT, "`c` is NULL");
  expect_error(essla_product_create(ESSLA_PRODUCT_AB, a, b, b, &product), ESSLA_ERROR_ARGUMENT, "must be NULL");
  expect_error(essla_product_create((EsslaProductType)6, a, b, NULL, &product), ESSLA_ERROR_ARGUMENT, "valid `type`");
  expect_error(essla_predict_product_size(b, a, &count, NULL), ESSLA_ERROR_ARGUMENT, "do not fit");
  expect_error(essla_product_set_workspace_limit(trial.product, -1), ESSLA_ERROR_ARGUMENT, "cannot be -1");
  expect_error(essla_product_set_accumulator(trial.product, (EsslaAccumulator)4), ESSLA_ERROR_ARGUMENT, "valid `accumulator`");
  if (essla_matrix_create(device, ESSLA_INDEX_INT32, ESSLA_SCALAR_FLOAT32, &other) != ESSLA_OK) skip(essla_last_error());
  else expect_error(essla_product_create(ESSLA_PRODUCT_AB, a, other, NULL, &product), ESSLA_ERROR_UNSUPPORTED, "fp64");
  essla_matrix_destroy(other);
  if (device == ESSLA_DEVICE_CUDA) {
    must(essla_matrix_create(ESSLA_DEVICE_CPU, ESSLA_INDEX_INT32, ESSLA_SCALAR_FLOAT64, &other));
    expect_error(essla_product_create(ESSLA_PRODUCT_AB, a, other, NULL, &product), ESSLA_ERROR_ARGUMENT, "different devices");
    essla_matrix_destroy(other);
  }
  must(essla_matrix_set_csr(b, 3, 3, trial.b.row_start, trial.b.column, trial.b.value));
  expect_error(essla_product_compute(trial.product, NULL), ESSLA_ERROR_ARGUMENT, "B is 3 x 3");
  must(essla_matrix_set_csr(b, 4, 3, trial.b.row_start, trial.b.column, trial.b.value));
  expect(computes_right(&trial), "a product is usable after refusals");
  end_trial(&trial);
  free_sample(&square);
  free_sample(&tall);
}

/* The write leaves every row of the true product inside the old pattern. A repeated column in B would make a GPU's lanes race. */
static void test_verification(void)
{
  Sample a = banded(50, 50, 2, 1), b = banded(50, 60, 3, 2);
  Trial  trial = start_trial(ESSLA_PRODUCT_AB, &a, &b, NULL);
  must(essla_matrix_set_check(trial.a.matrix, ESSLA_CHECK_RESULTS));
  must(essla_product_compute(trial.product, NULL));
  copy_bytes(trial.a.column + 21, &a.column[20], sizeof(int32_t));
  expect_error(essla_product_compute(trial.product, NULL), ESSLA_ERROR_VERIFY, "needless entry (10, 11)");
  end_trial(&trial);
  free_sample(&a);
  free_sample(&b);
}

/* Returns the relative error. */
static double test_prediction(const char *family, int64_t entries)
{
  Sample  a     = generated(family, entries);
  Trial   trial = start_trial(ESSLA_PRODUCT_AB, &a, &a, NULL);
  int64_t predicted, alone, multiplications;
  must(essla_predict_product_size(trial.a.matrix, trial.a.matrix, &predicted, &multiplications));
  must(essla_predict_product_size(trial.a.matrix, trial.a.matrix, &alone, NULL));
  must(essla_product_analyse(trial.product));
  expect(multiplications == multiplications_of(&a, &a) && multiplications == product_count(&trial, ESSLA_PRODUCT_COUNT_MULTIPLICATIONS),
         "%s: the multiplications are exact", family);
  const double exact = (double)product_count(&trial, ESSLA_PRODUCT_COUNT_ENTRIES);
  end_trial(&trial);
  free_sample(&a);
  return fmax(fabs((double)predicted - exact), fabs((double)alone - exact)) / exact;
}

static void test_predictions(void)
{
  static const char *const families[] = {"lap7", "var27", "fem3", "mesh", "rmat"};
  double                   mean_error = 0;
  for (int i = 0; i < 5; i++) {
    expect(test_prediction(families[i], 2000) == 0, "%s: a small product's size is exact", families[i]);
    mean_error += test_prediction(families[i], i < 4 ? 600000 : 130000) / 5;
  }
  expect(mean_error <= 0.015, "the predicted sizes are off by %.2f%% on average", 100 * mean_error);
  /* Every 48th row of this grid is on its boundary, and a poll takes one row in 48. */
  expect(test_prediction("fem3", 876024) <= 0.03, "a grid's period does not mislead the prediction");
}

typedef struct {
  int32_t *column;
  double  *value;
  int      offers;
} Lender;

static bool lend(void *owner, int64_t capacity, int32_t **column, double **value)
{
  Lender *lender = owner;
  *column = lender->column = zeroed((size_t)capacity, sizeof **column);
  *value = lender->value = zeroed((size_t)capacity, sizeof **value);
  lender->offers++;
  return true;
}

/* Computes into an adapter's arrays, and returns whether the result stayed in them. */
static bool stays_in_lent_room(const Trial *trial)
{
  Lender      lender = {0};
  const void *column;
  void       *value;
  essla_product_set_room(trial->product, lend, &lender);
  expect(computes_right(trial) && lender.offers == 1, "a product in lent arrays");
  must(essla_product_get_csr(trial->product, NULL, &column, &value));
  expect((column == lender.column) == (value == lender.value), "both lent arrays are used, or neither");
  const bool stays = column == lender.column;
  essla_product_set_room(trial->product, NULL, NULL);
  must(essla_product_analyse(trial->product));
  free(lender.column);
  free(lender.value);
  return stays;
}

static void test_chosen_method(const char *label, Sample a)
{
  Trial trial = start_trial(ESSLA_PRODUCT_AB, &a, &a, NULL);
  expect(stays_in_lent_room(&trial), "a predicted result fits its room");
  expect(described_count(&trial, label) > a.rows / 2, "most rows are taken by \"%s\"", label);
  end_trial(&trial);
  free_sample(&a);
}

/* Every row has the same multiplications, which compress to one entry but for a few rows that a sample is likely to miss. */
static void test_misleading_sample(int threads)
{
  enum { ROWS = 6000, TERMS = 1000 };
  Sample a = banded(ROWS, ROWS, 1, 1), b = full(2, TERMS);
  a.columns = 2;
  for (int32_t row = 0; row < ROWS; row++) a.column[row] = row % 1000 == 500;
  for (int32_t k = 0; k < TERMS; k++) b.column[k] = 0;
  Trial trial = start_trial(ESSLA_PRODUCT_AB, &a, &b, NULL);
  must(essla_matrix_set_threads(trial.a.matrix, threads));
  expect(!stays_in_lent_room(&trial) && computes_right(&trial), "a result beyond its prediction, on %d threads", threads);
  expect(described_count(&trial, " entries, ") < product_count(&trial, ESSLA_PRODUCT_COUNT_ENTRIES) * 3 / 4, "the sample is misled");
  end_trial(&trial);
  free_sample(&a);
  free_sample(&b);
}

static void test_accumulator(EsslaAccumulator accumulator, const char *label)
{
  Sample           a     = generated("mesh", 20000);
  Trial            trial = start_trial(ESSLA_PRODUCT_AB, &a, &a, NULL);
  EsslaAccumulator read;
  must(essla_product_set_accumulator(trial.product, accumulator));
  must(essla_product_get_accumulator(trial.product, &read));
  must(essla_product_analyse(trial.product));
  expect(read == accumulator && described_count(&trial, label) == a.rows, "every row is forced to \"%s\"", label);
  end_trial(&trial);
  free_sample(&a);
}

/* The pool's threads were born rounding to nearest. */
static void test_rounding_mode(void)
{
  Sample a     = banded(100000, 100000, 1, 1);
  int    wrong = 0;
  for (int32_t k = 0; k < a.rows; k++) a.value[k] = 1 + 0x1p-52;
  Trial trial = start_trial(ESSLA_PRODUCT_AB, &a, &a, NULL);
  must(essla_matrix_set_threads(trial.a.matrix, 2));
  must(essla_product_analyse(trial.product));
  (void)fesetround(FE_UPWARD);
  must(essla_product_compute(trial.product, NULL));
  (void)fesetround(FE_TONEAREST);
  Sample result = fetch_result(&trial, NULL);
  for (int32_t k = 0; k < a.rows; k++) wrong += result.value[k] != 1 + 0x3p-52;
  expect(wrong == 0, "%d rows ignore the caller's rounding mode", wrong);
  end_trial(&trial);
  free_sample(&a);
  free_sample(&result);
}

static void test_result_as_operand(void)
{
  Sample      a     = banded(40, 40, 40, 1);
  Trial       trial = start_trial(ESSLA_PRODUCT_AB, &a, &a, NULL);
  const void *row_start, *column;
  void       *values;
  must(essla_product_analyse(trial.product));
  expect_error(essla_product_compute(trial.product, trial.a.value), ESSLA_ERROR_ARGUMENT, "overlaps an operand");
  must(essla_product_compute(trial.product, NULL));
  must(essla_product_get_csr(trial.product, &row_start, &column, &values));
  must(essla_matrix_set_values(trial.a.matrix, values));
  expect_error(essla_product_compute(trial.product, NULL), ESSLA_ERROR_ARGUMENT, "overlaps an operand");
  must(essla_matrix_set_csr(trial.a.matrix, a.rows, a.columns, row_start, column, values));
  expect_error(essla_product_compute(trial.product, NULL), ESSLA_ERROR_ARGUMENT, "overlaps an operand");
  must(essla_matrix_set_csr(trial.a.matrix, a.rows, a.columns, trial.a.row_start, trial.a.column, trial.a.value));
  expect(computes_right(&trial), "the product outlasts the refusals");
  end_trial(&trial);
  free_sample(&a);
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  for (EsslaProductType type = ESSLA_PRODUCT_AB; type <= ESSLA_PRODUCT_ABC; type++) test_reuse(type);
  test_cancellation();
  test_degenerate_prolongators();
  test_order_of_phases();
  test_verification();
  test_predictions();
  test_refusals();
  test_result_as_operand();
  if (device == ESSLA_DEVICE_CPU) {
    test_misleading_sample(1);
    test_misleading_sample(3);
    test_accumulator(ESSLA_ACCUMULATOR_MERGE, "merge ");
    test_accumulator(ESSLA_ACCUMULATOR_HASH, "hash ");
    test_accumulator(ESSLA_ACCUMULATOR_DENSE, "dense ");
    test_chosen_method("block ", generated("fem3", 20000));
    test_chosen_method("stencil ", generated("lap7", 50000));
    test_chosen_method("dense ", generated("mesh", 20000));
    test_rounding_mode();
  }
  return finish_tests();
}
