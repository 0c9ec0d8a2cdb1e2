/* The core's promises: when it packs, that it is never stale, that runs repeat, and that bad input is named. */
#include "samples.h"
#include <essla_model.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void test_malformed_patterns(void)
{
  static const struct {
    int32_t     row_start[4], column[4];
    const char *cause;
  } cases[] = {
      {{1, 2, 3, 4}, {0, 1, 2, 0}, "zero-based"},
      {{0, 3, 2, 4}, {0, 1, 2, 0}, "row 1 ends at entry 2, before its start"},
      {{0, 1, 9, 4}, {0, 1, 2, 0}, "row 1 ends at entry 9, after the last"},
      {{0, 1, 2, 4}, {0, 1, 2, 3}, "row 2 has a column index outside 0 to 2"},
      {{0, 1, 2, 4}, {0, -1, 2, 0}, "row 1 has a column index outside"},
  };
  Sample  sample  = make_sample("narrow", VALUES_NONSYMMETRIC);
  Subject subject = make_subject(&sample);
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    int32_t *row_start = to_device(cases[c].row_start, sizeof cases[c].row_start),
            *column    = to_device(cases[c].column, sizeof cases[c].column);
    expect(refused(essla_matrix_set_csr(subject.matrix, 3, 3, row_start, column, subject.value), ESSLA_ERROR_ARGUMENT, cases[c].cause),
           "expected \"%s\", got \"%s\"", cases[c].cause, essla_last_error());
    release(row_start);
    release(column);
  }
  expect(product_is_right(&subject, ESSLA_NORMAL, Z_NONE, false), "a refused pattern leaves the old one in use");
  free_subject(&subject);
  free_sample(&sample);
}

static void test_full_disk(void)
{
  Sample  sample  = make_sample("stencil", VALUES_CONSTANT);
  Subject subject = make_subject(&sample);
  FILE   *full    = fopen("/dev/full", "w");
  expect(refused(essla_matrix_describe(subject.matrix, full), ESSLA_ERROR_ARGUMENT, "the description: No space left"),
         "a lost description");
  clearerr(full);
  expect(refused(essla_matrix_draw(subject.matrix, ESSLA_COLOUR_BY_FORM, "", full), ESSLA_ERROR_ARGUMENT, "the picture: No space left"),
         "a lost picture");
  (void)fclose(full);
  free_subject(&subject);
  free_sample(&sample);
}

static void test_bad_arguments(void)
{
  Sample       sample  = make_sample("full", VALUES_NONSYMMETRIC);
  Subject      subject = make_subject(&sample);
  EsslaMatrix *matrix  = subject.matrix, *other;
  double      *v       = subject.value;
  expect(refused(essla_matrix_multiply(matrix, ESSLA_NORMAL, v, NULL, v + 36), ESSLA_ERROR_ARGUMENT, "x overlaps y"), "x over y");
  expect(refused(essla_matrix_multiply(matrix, ESSLA_NORMAL, v, v + 101, v + 100), ESSLA_ERROR_ARGUMENT, "z overlaps y"), "z over y");
  expect(refused(essla_matrix_multiply(matrix, ESSLA_NORMAL, NULL, NULL, v), ESSLA_ERROR_ARGUMENT, "`x` is NULL"), "no x");
  expect(refused(essla_matrix_set_csr(matrix, 1LL << 31, 1, v, v, v), ESSLA_ERROR_ARGUMENT, "2147483648 x 1"), "too many rows");
  expect(refused(essla_matrix_set_threads(matrix, -2), ESSLA_ERROR_ARGUMENT, "cannot be -2"), "negative threads");
  expect(refused(essla_matrix_set_kernel(matrix, (EsslaKernel)6), ESSLA_ERROR_ARGUMENT, "6 is not a valid `kernel`"), "unknown kernel");
  expect(refused(essla_matrix_create(device, (EsslaIndexType)1, ESSLA_SCALAR_FLOAT64, &other), ESSLA_ERROR_UNSUPPORTED, "32-bit"),
         "unknown tag");
  must(essla_matrix_set_check(matrix, ESSLA_CHECK_NONE));
  must(essla_matrix_set_csr(matrix, sample.rows, sample.columns, subject.row_start, subject.column, NULL));
  expect(refused(essla_matrix_multiply(matrix, ESSLA_NORMAL, v, NULL, v + 100), ESSLA_ERROR_ARGUMENT, "values are NULL"),
         "no values, unchecked");
  if (essla_device_available(ESSLA_DEVICE_CUDA) != ESSLA_OK)
    expect(
        refused(essla_matrix_create(ESSLA_DEVICE_CUDA, ESSLA_INDEX_INT32, ESSLA_SCALAR_FLOAT64, &other), ESSLA_ERROR_UNSUPPORTED, "CUDA"),
        "asking for an absent GPU");
  free_subject(&subject);
  free_sample(&sample);
}

/* A tridiagonal matrix that every backend finds large enough to pack. */
static Sample make_large_sample(void)
{
  const int32_t rows = 1000000;
  Sample sample      = {rows, rows, zeroed(rows + 1, sizeof(int32_t)), zeroed(rows, 3 * sizeof(int32_t)), zeroed(rows, 3 * sizeof(double))};
  for (int32_t row = 0, k = 0; row < rows; sample.row_start[++row] = k)
    for (int32_t column = row - (row > 0); column <= row + (row < rows - 1); column++) sample.column[k++] = column;
  fill_values(&sample, VALUES_NONSYMMETRIC);
  return sample;
}

/* Gives new values `rounds` times, with `products` products after each. */
static void reassemble(const Subject *subject, int rounds, int products)
{
  const size_t bytes = ((size_t)subject->sample->rows + (size_t)subject->sample->columns) * sizeof(double);
  double      *host = zeroed(bytes, 1), *x = to_device(host, bytes);
  for (int round = 0; round < rounds; round++) {
    must(essla_matrix_set_values(subject->matrix, subject->value));
    for (int p = 0; p < products; p++) must(essla_matrix_multiply(subject->matrix, ESSLA_NORMAL, x, NULL, x + subject->sample->columns));
  }
  release(x);
  free(host);
}

static void test_when_to_pack(void)
{
  Sample  small = make_sample("tiny", VALUES_NONSYMMETRIC), large = make_large_sample();
  Subject subject = make_subject(&small);
  reassemble(&subject, 1, 200);
  expect(count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_ANALYSES) == 0 && description_has(&subject, "too small"),
         "a small matrix stays in place");
  free_subject(&subject);

  subject = make_subject(&large);
  reassemble(&subject, 12, 5);
  expect(count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_ANALYSES) == 0, "five products on each set of values stay in place");
  const int long_run = device == ESSLA_DEVICE_CPU ? 40 : 400; /* a GPU's analysis has a large fixed cost */
  reassemble(&subject, 1, long_run);
  const int64_t in_place = count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_IN_PLACE_PRODUCTS);
  expect(in_place < 60 + long_run, "a long run of products packs");
  reassemble(&subject, 3, long_run);
  expect(count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_IN_PLACE_PRODUCTS) == in_place, "after a long run, new values load at once");
  expect(count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_ANALYSES) == 1 && count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_LOADS) == 4,
         "new values repeat only the load");
  expect(count_of(&subject, ESSLA_TRANSPOSE, ESSLA_COUNT_CSR_BYTES) == 0, "no transposed copy is made unasked");
  expect(product_is_right(&subject, ESSLA_NORMAL, Z_NONE, false), "the large packed product");
  must(essla_matrix_set_pack(subject.matrix, ESSLA_PACK_NEVER));
  reassemble(&subject, 1, 40);
  expect(count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_PACKED_BYTES) == 0, "switching packing off frees the packed copy");
  free_subject(&subject);
  free_sample(&small);
  free_sample(&large);
}

static void test_unannounced_writes(const char *name, EsslaOperation operation)
{
  Sample  sample  = make_sample(name, VALUES_SYMMETRIC);
  Subject subject = make_subject(&sample);
  must(essla_matrix_prepare(subject.matrix, operation));
  fill_values(&sample, VALUES_NONSYMMETRIC);
  write_values(&subject);
  expect(product_is_right(&subject, operation, Z_IS_Y, false), "%s: rewriting all values is noticed", name);

  must(essla_matrix_set_values(subject.matrix, subject.value));
  must(essla_matrix_set_check(subject.matrix, ESSLA_CHECK_RESULTS));
  must(essla_matrix_prepare(subject.matrix, operation));
  expect(product_is_right(&subject, operation, Z_IS_Y, true), "%s: verification accepts a right product", name);
  /* One entry escapes the watch, and a zero x would hide it from a check of the result alone. */
  sample.value[1] += 1e-6;
  write_values(&subject);
  double *x = zeroed((size_t)sample.rows + (size_t)sample.columns, 2 * sizeof *x);
  expect(
      refused(multiply(&subject, operation, Z_NONE, x, NULL, x + sample.rows + sample.columns), ESSLA_ERROR_VERIFY, "packed copy differs"),
      "%s: verification finds one changed value", name);
  must(essla_matrix_set_pack(subject.matrix, ESSLA_PACK_NEVER));
  expect(product_is_right(&subject, operation, Z_NONE, false), "%s: in place, every write is seen", name);
  free(x);
  free_subject(&subject);
  free_sample(&sample);
}

static void test_same_bits(const char *name, EsslaPack pack, EsslaOperation operation)
{
  Sample       sample = make_sample(name, VALUES_NONSYMMETRIC);
  const size_t length = (size_t)sample.rows + (size_t)sample.columns;
  double      *x = zeroed(3 * length, sizeof *x), *first = x + length, *again = first + length;
  for (size_t i = 0; i < length; i++) x[i] = ldexp(uniform() - 0.5, (int)(40 * uniform()));
  bool same = true;
  for (int run = 0; run < 8; run++) {
    Subject subject = make_subject(&sample);
    must(essla_matrix_set_pack(subject.matrix, pack));
    must(essla_matrix_set_threads(subject.matrix, 3));
    must(multiply(&subject, operation, Z_NONE, x, NULL, run ? again : first));
    same &= run == 0 || memcmp((const void *)first, (const void *)again, length * sizeof *x) == 0;
    free_subject(&subject);
  }
  expect(same, "%s gives the same bits on every run", name);
  free(x);
  free_sample(&sample);
}

/* The view names each saving, and the packed copy shrinks and grows with the values. */
static void test_narrowing(void)
{
  static const struct {
    Values      values;
    const char *saving;
    double      value_bytes; /* for each entry; symmetry leaves 7 of 13 diagonals, and the first rows */
  } cases[]       = {{VALUES_STENCIL, "100.0% constant", 0},   {VALUES_SYMMETRIC, "shared by symmetry", 4.5},
                     {VALUES_NONSYMMETRIC, "100.0% fp64", 8},  {VALUES_FP32, "100.0% exact in fp32", 4},
                     {VALUES_FP16, "100.0% exact in fp16", 2}, {VALUES_FEW, "100.0% from a dictionary", 1},
                     {VALUES_CONSTANT, "100.0% constant", 0}};
  Sample  sample  = make_sample("stencil", VALUES_CONSTANT);
  Subject subject = make_subject(&sample);
  must(essla_matrix_set_threads(subject.matrix, 1));
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    fill_values(&sample, cases[c].values);
    write_values(&subject);
    must(essla_matrix_set_values(subject.matrix, subject.value));
    must(essla_matrix_prepare(subject.matrix, ESSLA_NORMAL));
    const double bytes = (double)count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_PACKED_BYTES) / entries_of(&sample);
    expect(description_has(&subject, cases[c].saving) && bytes <= cases[c].value_bytes + 0.6, "%s, in %.2f bytes an entry", cases[c].saving,
           bytes);
  }
  free_subject(&subject);
  free_sample(&sample);
}

static void test_size_limit(const char *name)
{
  Sample  sample  = make_sample(name, VALUES_NONSYMMETRIC);
  Subject subject = make_subject(&sample);
  must(essla_matrix_prepare(subject.matrix, ESSLA_NORMAL));
  const int64_t packed = count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_PACKED_BYTES),
                csr    = count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_CSR_BYTES);
  expect(packed <= csr + csr / 4 + 3000, "%s packs %lld bytes into %lld", name, (long long)csr, (long long)packed);
  free_subject(&subject);
  free_sample(&sample);
}

/* Threads that were started under traps must not keep them, and a probe must not trip them. */
static void test_floating_point_traps(void)
{
  Sample  sample  = make_sample("stencil", VALUES_CONSTANT);
  Subject subject = make_subject(&sample);
  double *x = zeroed(2 * (size_t)sample.rows, sizeof *x), *y = x + sample.rows;
  must(essla_matrix_set_threads(subject.matrix, 7)); /* more than any earlier test started */
  must(essla_matrix_set_pack(subject.matrix, ESSLA_PACK_ALWAYS));
  must(essla_matrix_set_check(subject.matrix, ESSLA_CHECK_RESULTS));
  for (int32_t k = 0; k < entries_of(&sample); k++) sample.value[k] = DBL_MAX;
  write_values(&subject);
  feenableexcept(FE_INVALID | FE_OVERFLOW);
  must(multiply(&subject, ESSLA_NORMAL, Z_NONE, x, NULL, y));
  fedisableexcept(FE_INVALID | FE_OVERFLOW);
  expect(y[sample.rows - 1] == 0, "huge values times zeros, under traps");
  for (int32_t column = 0; column < sample.columns; column++) x[column] = 1;
  must(multiply(&subject, ESSLA_NORMAL, Z_NONE, x, NULL, y));
  expect(isinf(y[sample.rows - 1]), "an overflow after the traps are off");
  free(x);
  free_subject(&subject);
  free_sample(&sample);
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  test_malformed_patterns();
  test_bad_arguments();
  test_full_disk();
  test_when_to_pack();
  test_narrowing();
  test_floating_point_traps();
  for (const Pattern *pattern = patterns; pattern->name; pattern++) test_size_limit(pattern->name);
  for (EsslaOperation operation = ESSLA_NORMAL; operation <= ESSLA_TRANSPOSE; operation++) {
    test_unannounced_writes("stencil", operation);
    test_unannounced_writes("3 x 3 blocks", operation);
    test_unannounced_writes("one split row", operation);
    for (EsslaPack pack = ESSLA_PACK_ALWAYS; pack <= ESSLA_PACK_NEVER; pack++) {
      test_same_bits("one split row", pack, operation);
      test_same_bits("power law", pack, operation);
    }
  }
  return finish_tests();
}
