/* The error bounds of every precision: on every kind of tile, on the real matrices, and at the ends of the exponent range. */
#include "../core/real.h"
#include "model.h"
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const Setting settings[] = {{ESSLA_PRECISION_ADAPTIVE, ESSLA_DEFAULT_TOLERANCE},
                                   {ESSLA_PRECISION_ADAPTIVE, 1e-3},
                                   {ESSLA_PRECISION_ADAPTIVE, 1e-11},
                                   {ESSLA_PRECISION_SINGLE, 0},
                                   {ESSLA_PRECISION_MAGNITUDE, 0},
                                   {ESSLA_PRECISION_ADAPTIVE, 0}};

enum { SETTINGS = sizeof settings / sizeof *settings };

static bool slow;

static void check(const char *name, const Subject *subject, int which, EsslaOperation operation)
{
  apply_setting(subject, settings[which]);
  expect(vectors_follow(subject, settings[which], operation, (Addend)(which % 3)), "%s, setting %d, operation %d", name, which,
         (int)operation);
}

/* The quick tier takes every sample through some of the settings, and every setting through many samples. */
static void test_sample(const char *name, const Sample *sample, int settings_to_try)
{
  static int turn;
  Subject    subject = make_subject(sample);
  split_eagerly(turn++ % 2);
  for (int k = 0; k < (slow ? SETTINGS : settings_to_try); k++) {
    const int which = k == 0 ? 0 : 1 + (turn + k) % (SETTINGS - 1);
    check(name, &subject, which, ESSLA_NORMAL);
    if (slow || k == settings_to_try - 1) check(name, &subject, which, ESSLA_TRANSPOSE);
  }
  free_subject(&subject);
}

static void test_real_matrix(const char *path, const Sample *sample)
{
  test_sample(path, sample, 2);
}

static void test_patterns(void)
{
  for (const Pattern *pattern = patterns; pattern->name; pattern++) {
    Sample sample = make_sample(pattern->name, VALUES_NONSYMMETRIC);
    spread_values(&sample, 40);
    scale_values(&sample, 100);
    test_sample(pattern->name, &sample, 3);
    free_sample(&sample);
  }
}

/* The storage stays as narrow at any scale, unless the rule is the one that depends on it. */
static void test_scales(const char *name)
{
  static const double scales[] = {1, 1e40, 1e-40, 1e300, 1e-280};
  int64_t             bytes[SETTINGS];
  for (size_t s = 0; s < sizeof scales / sizeof *scales; s++) {
    Sample sample = make_sample(name, VALUES_SYMMETRIC);
    scale_values(&sample, scales[s]);
    Subject subject = make_subject(&sample);
    for (int which = 0; which < SETTINGS; which++) {
      check(name, &subject, which, ESSLA_NORMAL);
      const int64_t packed = count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_PACKED_BYTES);
      if (s == 0) bytes[which] = packed;
      else if (settings[which].precision != ESSLA_PRECISION_MAGNITUDE)
        expect(packed == bytes[which], "%s, setting %d, is as small at scale %g", name, which, scales[s]);
    }
    free_subject(&subject);
    free_sample(&sample);
  }
  expect(bytes[1] < bytes[0] && bytes[0] < bytes[SETTINGS - 1], "%s is the smaller, the larger the tolerance", name);
}

/* No one scale brings these into fp32's range, and each row must keep its own accuracy. */
static void test_rows_of_all_sizes(void)
{
  Sample sample = make_sample("stencil with holes", VALUES_NONSYMMETRIC);
  for (int32_t row = 0; row < sample.rows; row++)
    for (int32_t k = sample.row_start[row]; k < sample.row_start[row + 1]; k++) sample.value[k] *= pow(10, 300 - 600.0 * row / sample.rows);
  test_sample("rows from 1e300 to 1e-300", &sample, SETTINGS);
  free_sample(&sample);
}

static void test_special_values(void)
{
  static const double special[] = {INFINITY,     -INFINITY, NAN,           -0.0,        DBL_TRUE_MIN,
                                   -DBL_MIN / 3, DBL_MIN,   FLT_MIN / 3.0, 1 + 0x1p-24, 1 - 0x1p-30};
  Sample              sample    = make_sample("narrow", VALUES_NONSYMMETRIC);
  for (int32_t k = 0; k < entries_of(&sample); k += 37) sample.value[k] = special[k % (sizeof special / sizeof *special)];
  test_sample("infinities, NaN and subnormal numbers", &sample, SETTINGS);

  fill_values(&sample, VALUES_NONSYMMETRIC);
  scale_values(&sample, DBL_MIN / 1000);
  Subject subject = make_subject(&sample);
  check("only subnormal numbers", &subject, 0, ESSLA_NORMAL);
  scale_values(&sample, 0);
  write_values(&subject);
  check("only zeros", &subject, 1, ESSLA_NORMAL);
  sample.value[0] = DBL_MAX;
  write_values(&subject);
  check("a value that would round to infinity", &subject, 0, ESSLA_NORMAL);
  free_subject(&subject);
  free_sample(&sample);
}

/* A product with a unit vector gives a column of the rounded matrix, or a row, to the bit. */
static void test_symmetry(const char *name)
{
  Sample sample = make_sample(name, VALUES_SYMMETRIC);
  spread_values(&sample, 30);
  const size_t n = (size_t)sample.rows;
  double      *x = zeroed(3 * n, sizeof *x), *column = x + n, *row = column + n;
  for (int which = 0; which < SETTINGS; which++) {
    Subject subject     = make_rounded(&sample, settings[which]);
    size_t  differences = 0;
    split_eagerly(true);
    for (size_t j = 0; j < n; j += n / 17) {
      x[j] = 1;
      must(multiply(&subject, ESSLA_NORMAL, Z_NONE, x, NULL, column));
      must(multiply(&subject, ESSLA_TRANSPOSE, Z_NONE, x, NULL, row));
      for (size_t i = 0; i < n; i++) differences += column[i] != row[i];
      x[j] = 0;
    }
    expect(differences == 0, "%s stays symmetric under setting %d", name, which);
    free_subject(&subject);
  }
  free(x);
  free_sample(&sample);
}

static void test_dense_products(const char *name)
{
  Sample sample = make_sample(name, VALUES_NONSYMMETRIC);
  spread_values(&sample, 30);
  scale_values(&sample, 1e40);
  Subject subject = make_subject(&sample);
  for (int which = 0; which < SETTINGS; which++) {
    apply_setting(&subject, settings[which]);
    must(essla_matrix_set_pack(subject.matrix, which % 2 ? ESSLA_PACK_AUTO : ESSLA_PACK_ALWAYS));
    const EsslaOperation operation = which % 3 == 1 ? ESSLA_TRANSPOSE : ESSLA_NORMAL;
    expect(dense_follows(&subject, settings[which], operation, 5 + which, ESSLA_ROW_MAJOR) &&
               dense_follows(&subject, settings[which], operation, which % 2 ? 1 : 9, ESSLA_COLUMN_MAJOR),
           "%s times dense matrices, setting %d", name, which);
  }
  free_subject(&subject);
  free_sample(&sample);
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  const char *tier = getenv("ESSLA_SLOW_TESTS");
  slow             = tier && strcmp(tier, "1") == 0;
  if (!slow) skip("every setting on every matrix, as ESSLA_SLOW_TESTS is not 1");
  test_patterns();
  test_scales("tall stencil");
  test_scales("2 x 2 blocks");
  test_rows_of_all_sizes();
  test_special_values();
  test_symmetry("stencil with holes");
  test_symmetry("full");
  test_dense_products("tall stencil");
  test_dense_products("2 x 2 blocks");
  test_dense_products("pruned");
  test_contracts();
  for_each_real_matrix(test_real_matrix);
  return finish_tests();
}
