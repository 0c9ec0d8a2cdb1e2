/* How rounded values are stored, kept current, checked and described. */
#include "core/precision/precision.h"
#include "model.h"
#include <float.h>
#include <math.h>
#include <stdlib.h>

static const Setting EXACT = {ESSLA_PRECISION_EXACT, 0};

void split_eagerly(bool eagerly)
{
  double rates[RATES];
  memcpy(rates, essla_builtin_rates[device], sizeof rates);
  for (Rate rate = 0; eagerly && rate < RATES; rate++)
    if (kind_of_rate(rate) == KIND_SIZE || kind_of_rate(rate) == KIND_SERIAL || kind_of_rate(rate) == KIND_CHAIN) rates[rate] = 0;
  /* Narrower vectors make arithmetic dearer and a split's gain smaller, but these tests must mean the same on every CPU. */
  if (eagerly && device == ESSLA_DEVICE_CPU) {
    const Backend *cpu;
    must(essla_cpu_backend(&cpu));
    rates[PER_DIAGONAL_SLOT] /= cpu->tile_rules(&(Execution){0}).narrowness;
  }
  if (eagerly) rates[PER_MEMORY_BYTE] *= device == ESSLA_DEVICE_CPU ? 0.5 : 2;
  essla_set_rates(device, rates);
}

static int64_t packed_bytes(const Subject *subject)
{
  return count_of(subject, ESSLA_NORMAL, ESSLA_COUNT_PACKED_BYTES);
}

static int64_t tiles_of(const Subject *subject, EsslaKernel form)
{
  int64_t tiles = 0;
  must(essla_matrix_count_tiles(subject->matrix, ESSLA_NORMAL, form, &tiles));
  return tiles;
}

/* A large main diagonal over small entries. */
static Sample make_dominant(double factor)
{
  Sample sample = make_sample("stencil", VALUES_NONSYMMETRIC);
  for (int32_t row = 0; row < sample.rows; row++)
    for (int32_t k = sample.row_start[row]; k < sample.row_start[row + 1]; k++)
      sample.value[k] = (1 + uniform()) * (sample.column[k] == row ? 1 : factor);
  return sample;
}

static void test_split(const char *name, Sample sample, double tolerance, EsslaKernel form, const char *said)
{
  Subject subject = make_subject(&sample);
  split_eagerly(true);
  must(essla_matrix_set_threads(subject.matrix, 1));
  must(essla_matrix_prepare(subject.matrix, ESSLA_NORMAL));
  const int64_t exact_bytes = packed_bytes(&subject), exact_tiles = tiles_of(&subject, form);
  apply_setting(&subject, adaptive(tolerance));
  for (Addend addend = Z_NONE; addend <= Z_IS_Y; addend++)
    expect(vectors_follow(&subject, adaptive(tolerance), ESSLA_NORMAL, addend), "%s, addend %d", name, (int)addend);
  expect(description_has(&subject, "  split: ") && description_has(&subject, said), "%s is split", name);
  expect(packed_bytes(&subject) < exact_bytes * 3 / 4 && tiles_of(&subject, form) >= exact_tiles, "%s is smaller, in the same form", name);
  expect(vectors_follow(&subject, adaptive(tolerance), ESSLA_TRANSPOSE, Z_IS_Y), "%s, transposed", name);

  fill_values(&sample, VALUES_NONSYMMETRIC);
  write_values(&subject);
  must(essla_matrix_set_values(subject.matrix, subject.value));
  for (EsslaOperation operation = ESSLA_NORMAL; operation <= ESSLA_TRANSPOSE; operation++)
    expect(vectors_follow(&subject, adaptive(tolerance), operation, Z_NONE), "%s regains its entries with new values", name);
  expect(!description_has(&subject, "  split: "), "%s is whole again", name);
  free_subject(&subject);
  free_sample(&sample);
}

static void test_splits(void)
{
  test_split("a wide diagonal", make_dominant(1e-5), 1e-11, ESSLA_KERNEL_DIAGONAL, " 0.0% of the entries are left out");
  test_split("negligible diagonals", make_dominant(1e-9), ESSLA_DEFAULT_TOLERANCE, ESSLA_KERNEL_DIAGONAL, " 0.0% are in a wider part");
  Sample blocks = make_sample("6 x 6 blocks", VALUES_NONSYMMETRIC);
  for (int32_t row = 0; row < blocks.rows; row++) /* only one corner of a few blocks matters */
    for (int32_t k = blocks.row_start[row]; k < blocks.row_start[row + 1]; k++)
      if ((row / 6 + blocks.column[k] / 6) % 2 || (row % 6 != blocks.column[k] % 6)) blocks.value[k] *= 1e-12;
  test_split("negligible blocks", blocks, ESSLA_DEFAULT_TOLERANCE, ESSLA_KERNEL_BLOCK, "of 6 x 6");
}

static bool splits_on_two_threads(int32_t rows, int percent_zero)
{
  Sample sample = make_sample("scattered", VALUES_NONSYMMETRIC);
  sample.rows   = rows;
  for (int32_t k = 0; k < entries_of(&sample); k++) sample.value[k] = k * 37 % 100 < percent_zero ? 0 : 1 + uniform();
  Subject subject = make_rounded(&sample, adaptive(ESSLA_DEFAULT_TOLERANCE));
  must(essla_matrix_set_threads(subject.matrix, 2));
  must(essla_matrix_prepare(subject.matrix, ESSLA_NORMAL));
  const bool is_split = description_has(&subject, "  split: ");
  free_subject(&subject);
  free_sample(&sample);
  return is_split;
}

static void test_splits_when_forks_cost(double nanoseconds)
{
  enum { BARELY_THREADED_ROWS = 1330, WELL_THREADED_ROWS = 3000 };
  double rates[RATES];
  memcpy(rates, essla_builtin_rates[device], sizeof rates);
  rates[PER_FORK] = nanoseconds;
  essla_set_rates(device, rates);
  expect(!splits_on_two_threads(BARELY_THREADED_ROWS, 10), "no thread is given up to drop a tenth, with forks of %g ns", nanoseconds);
  expect(splits_on_two_threads(BARELY_THREADED_ROWS, 90), "one is given up to drop nine tenths, with forks of %g ns", nanoseconds);
  expect(splits_on_two_threads(WELL_THREADED_ROWS, 50), "half is dropped where both stay busy, with forks of %g ns", nanoseconds);
}

static void change_values(const Subject *subject, Sample *sample)
{
  for (int32_t k = 0; k < entries_of(sample); k++) sample->value[k] *= 1 + uniform();
  write_values(subject);
}

static void test_staleness(Setting setting)
{
  split_eagerly(false);
  Sample    sample  = make_sample("tall stencil", VALUES_NONSYMMETRIC);
  Subject   subject = make_rounded(&sample, setting);
  const int which   = (int)setting.precision;
  expect(count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_FP64_ENTRIES) == entries_of(&sample), "precision %d rounds nothing before a product",
         which);
  for (int round = 0; round < 3; round++) {
    expect(vectors_follow(&subject, setting, ESSLA_NORMAL, Z_NONE) && dense_follows(&subject, setting, ESSLA_NORMAL, 8, ESSLA_ROW_MAJOR),
           "precision %d follows new values, round %d", which, round);
    scale_values(&sample, 1e-60);
    change_values(&subject, &sample);
    must(essla_matrix_set_values(subject.matrix, subject.value));
  }
  expect(count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_IN_PLACE_PRODUCTS) == 0 &&
             count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_ANALYSES) == 1 && count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_LOADS) == 3,
         "precision %d packs at once, and loads once for each set of values", which);

  fill_values(&sample, VALUES_NONSYMMETRIC);
  write_values(&subject);
  must(essla_matrix_prepare(subject.matrix, ESSLA_NORMAL));
  change_values(&subject, &sample);
  expect(device == ESSLA_DEVICE_CPU ? vectors_follow(&subject, setting, ESSLA_NORMAL, Z_NONE)
                                    : product_is_right(&subject, ESSLA_NORMAL, Z_NONE, false),
         "precision %d notices an unannounced write", which);
  if (device == ESSLA_DEVICE_CPU) {
    expect(dense_follows(&subject, setting, ESSLA_NORMAL, 8, ESSLA_ROW_MAJOR), "precision %d shares what it noticed", which);
    change_values(&subject, &sample);
    expect(dense_follows(&subject, setting, ESSLA_NORMAL, 8, ESSLA_ROW_MAJOR), "precision %d notices one in a dense product", which);
  }

  must(essla_matrix_set_pack(subject.matrix, ESSLA_PACK_NEVER));
  expect(vectors_follow(&subject, EXACT, ESSLA_NORMAL, Z_NONE) && dense_follows(&subject, EXACT, ESSLA_NORMAL, 8, ESSLA_ROW_MAJOR) &&
             description_has(&subject, "products are exact"),
         "precision %d is exact without packing", which);
  const int64_t dense_products = count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_SPMM_PACKED_PRODUCTS) +
                                 count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_SPMM_IN_PLACE_PRODUCTS);
  expect(dense_products == (device == ESSLA_DEVICE_CPU ? 6 : 4), "precision %d counts all its dense products", which);
  free_subject(&subject);
  free_sample(&sample);
}

static void test_verification(Setting setting)
{
  Sample sample = make_sample("narrow", VALUES_NONSYMMETRIC);
  spread_values(&sample, 30);
  Subject subject = make_rounded(&sample, setting);
  double *x = zeroed((size_t)sample.columns + (size_t)sample.rows, sizeof *x), *y = x + sample.columns;
  must(essla_matrix_set_check(subject.matrix, ESSLA_CHECK_RESULTS));
  split_eagerly(true);
  expect(vectors_follow(&subject, setting, ESSLA_TRANSPOSE, Z_SEPARATE) &&
             dense_follows(&subject, setting, ESSLA_NORMAL, 7, ESSLA_ROW_MAJOR),
         "the check allows for precision %d", (int)setting.precision);
  x[0] = INFINITY;
  x[1] = NAN;
  expect(multiply(&subject, ESSLA_NORMAL, Z_NONE, x, NULL, y) == ESSLA_OK, "the check allows for a dropped entry that meets an infinity");
  sample.value[1] += 1e-5;
  write_values(&subject);
  expect(refused(multiply(&subject, ESSLA_NORMAL, Z_NONE, x, NULL, y), ESSLA_ERROR_VERIFY, "differs"),
         "the check finds one stale value under precision %d", (int)setting.precision);
  free(x);
  free_subject(&subject);
  free_sample(&sample);
}

static const Backend *real_backend;
static int            allocations_left;

static EsslaStatus allocate_scarcely(size_t bytes, void *pointer)
{
  return allocations_left-- == 0 ? ESSLA_ERROR_MEMORY : real_backend->allocate(bytes, pointer);
}

/* Whichever allocation fails, the product is exact or rounded, and stays so. */
static void test_lack_of_memory(void)
{
  Sample        sample  = make_dominant(1e-5);
  const Setting setting = adaptive(1e-11);
  sample.rows           = 1024;
  for (int failing = 0; failing == 0 || allocations_left < 0; failing++) {
    Subject subject = make_rounded(&sample, setting);
    split_eagerly(true);
    real_backend            = subject.matrix->backend;
    Backend scarce          = *real_backend;
    scarce.allocate         = allocate_scarcely;
    subject.matrix->backend = &scarce;
    allocations_left        = failing;
    const bool packed       = essla_matrix_prepare(subject.matrix, ESSLA_NORMAL) == ESSLA_OK;
    expect(packed ? vectors_follow(&subject, setting, ESSLA_NORMAL, Z_NONE)
                  : vectors_follow(&subject, EXACT, ESSLA_NORMAL, Z_NONE) && description_has(&subject, "no memory"),
           "allocation %d fails", failing);
    free_subject(&subject);
  }
  free_sample(&sample);
}

static void test_settings(void)
{
  Sample         sample  = make_sample("tall stencil", VALUES_NONSYMMETRIC);
  Subject        subject = make_subject(&sample), narrow = make_typed_subject(&sample, ESSLA_SCALAR_FLOAT32);
  EsslaPrecision precision;
  double         tolerance;
  const double   bad[] = {-1e-9, 1, INFINITY, NAN};
  for (int k = 0; k < 4; k++)
    expect(refused(essla_matrix_set_tolerance(subject.matrix, bad[k]), ESSLA_ERROR_ARGUMENT, "from 0 to below 1"), "a tolerance of %g",
           bad[k]);
  expect(refused(essla_matrix_set_precision(subject.matrix, (EsslaPrecision)4), ESSLA_ERROR_ARGUMENT, "precision"), "an unknown precision");
  expect(refused(essla_matrix_set_precision(narrow.matrix, ESSLA_PRECISION_ADAPTIVE), ESSLA_ERROR_UNSUPPORTED, "fp32"),
         "rounding fp32 values");
  must(essla_matrix_get_precision(subject.matrix, &precision));
  must(essla_matrix_get_tolerance(subject.matrix, &tolerance));
  expect(precision == ESSLA_PRECISION_EXACT && tolerance == 0x1p-24 && !description_has(&subject, "precision"), "the defaults");

  apply_setting(&subject, adaptive(1e-6));
  must(essla_matrix_prepare(subject.matrix, ESSLA_NORMAL));
  static const char *const said[] = {"precision: adaptive, tolerance 1e-06",
                                     "1e-06 max_k |a_ik|",
                                     "by the rule: 0.0% fp64",
                                     "as stored: 100.0% fp32",
                                     "which saves",
                                     "not split"};
  for (size_t k = 0; k < sizeof said / sizeof *said; k++)
    expect(description_has(&subject, said[k]), "the description says \"%s\"", said[k]);
  apply_setting(&subject, EXACT);
  must(essla_matrix_prepare(subject.matrix, ESSLA_NORMAL));
  expect(vectors_follow(&subject, EXACT, ESSLA_NORMAL, Z_NONE), "the exact values come back");
  free_subject(&subject);
  free_subject(&narrow);
  free_sample(&sample);
}

/* A copy that is first made after an unannounced write takes its scale from the new values. */
static void test_new_scale(void)
{
  const Setting single  = {ESSLA_PRECISION_SINGLE, 0};
  Sample        sample  = make_sample("narrow", VALUES_NONSYMMETRIC);
  Subject       subject = make_rounded(&sample, single);
  must(essla_matrix_prepare(subject.matrix, ESSLA_NORMAL));
  scale_values(&sample, 1e50);
  write_values(&subject);
  expect(vectors_follow(&subject, single, ESSLA_TRANSPOSE, Z_NONE), "single precision finds the scale of values written unannounced");
  free_subject(&subject);
  free_sample(&sample);
}

static void test_largest_number(void)
{
  const Sample sample  = {1, 1, (int32_t[]){0, 1}, (int32_t[]){0}, (double[]){DBL_MAX}};
  Subject      subject = make_rounded(&sample, (Setting){ESSLA_PRECISION_SINGLE, 0});
  double       pair[] = {0.25, 0}, *there = to_device(pair, sizeof pair);
  must(essla_matrix_multiply_dense(subject.matrix, ESSLA_NORMAL, &(EsslaDense){there, 1, 1, 1, ESSLA_ROW_MAJOR}, ESSLA_OVERWRITE,
                                   &(EsslaDense){there + 1, 1, 1, 1, ESSLA_ROW_MAJOR}));
  copy_bytes(pair, there, sizeof pair);
  expect(fabs(pair[1] / (DBL_MAX / 4) - 1) <= 0x1p-24, "single precision turns a quarter of the largest number into %g", pair[1]);
  release(there);
  free_subject(&subject);
}

void test_contracts(void)
{
  test_splits();
  if (device == ESSLA_DEVICE_CPU) {
    test_splits_when_forks_cost(0);
    test_splits_when_forks_cost(1e6);
  }
  for (EsslaPrecision precision = ESSLA_PRECISION_ADAPTIVE; precision <= ESSLA_PRECISION_MAGNITUDE; precision++) {
    test_staleness((Setting){precision, ESSLA_DEFAULT_TOLERANCE});
    test_verification((Setting){precision, ESSLA_DEFAULT_TOLERANCE});
  }
  if (device == ESSLA_DEVICE_CPU) test_new_scale();
  test_largest_number();
  test_lack_of_memory();
  test_settings();
}
