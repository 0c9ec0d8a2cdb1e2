/* Fused products against plain ones: every term, tile form, coding, instruction set and type, packed and in place. */
#include "core/names.h"
#include "core/solve/vectors.h"
#include "trial.h"
#include <float.h>
#include <math.h>

enum {
  EVERY_TERM = WITH_D | WITH_B | WITH_Z | WITH_W | WITH_OWN,
  ONLY_ADDS  = WITH_Z | Z_IS_ALSO_Y | KEEP_ALL, /* so empty rows may be skipped */
  MANY       = 100000                           /* products */
};

static Subject make_solvers_subject(const Sample *sample, EsslaScalarType scalar)
{
  Subject subject = make_subject(sample);
  must(essla_matrix_set_precision(subject.matrix, scalar == ESSLA_SCALAR_FLOAT32 ? ESSLA_PRECISION_SINGLE : ESSLA_PRECISION_EXACT));
  return subject;
}

static void announce_values(const Subject *subject)
{
  write_values(subject);
  must(essla_matrix_set_values(subject->matrix, subject->value));
}

static void prepare(const Subject *subject, const Trial *trial, int64_t products)
{
  must(essla_prepare_fused(subject->matrix, trial->operation, trial->product.scalar, trial->product.columns, products));
}

static bool passes_as(bool packed, const Trial *trial, const Subject *subject)
{
  const int64_t before = count_of(subject, trial->operation, ESSLA_COUNT_PACKED_PRODUCTS);
  return trial_passes(trial, subject, NULL) && count_of(subject, trial->operation, ESSLA_COUNT_PACKED_PRODUCTS) - before == packed;
}

/* In place, as after any new values, and then packed. */
static bool both_ways_pass(const Trial *trials, int count, const Subject *subject)
{
  bool right = true;
  must(essla_matrix_set_values(subject->matrix, subject->value));
  must(essla_matrix_set_pack(subject->matrix, ESSLA_PACK_ALWAYS));
  for (int packed = 0; packed < 2; packed++)
    for (const Trial *trial = trials; trial < trials + count; trial++) {
      if (packed) prepare(subject, trial, 1);
      right &= passes_as(packed && entries_of(subject->sample) > 0, trial, subject);
    }
  return right;
}

static bool one_trial_passes(const Subject *subject, EsslaOperation operation, EsslaScalarType scalar, int32_t columns, int terms)
{
  Trial      trial = make_trial(subject->sample, operation, scalar, columns, terms);
  const bool right = both_ways_pass(&trial, 1, subject);
  free_trial(&trial);
  return right;
}

/* Each kind of values meets one column and several. The other choices take turns. */
static void test_pattern(const Pattern *pattern, EsslaScalarType scalar)
{
  static const Values  kinds[]  = {VALUES_SYMMETRIC, VALUES_CONSTANT, VALUES_FEW, VALUES_FP16, VALUES_NONSYMMETRIC};
  static const int32_t widths[] = {2, 16, 3, 8, MOST_COLUMNS, 5, 21};
  static int           turn;
  Sample               sample  = make_sample(pattern->name, VALUES_CONSTANT);
  Subject              subject = make_solvers_subject(&sample, scalar);
  /* A GPU would choose blocks only for larger matrices. */
  if (pattern->expected == ESSLA_KERNEL_BLOCK) must(essla_matrix_set_kernel(subject.matrix, ESSLA_KERNEL_BLOCK));
  for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++, turn++) {
    const EsslaOperation operation = kinds[kind] == VALUES_NONSYMMETRIC ? ESSLA_TRANSPOSE : ESSLA_NORMAL;
    const int32_t        columns   = sample.columns > 10000 && operation == ESSLA_TRANSPOSE ? 2 : widths[turn % 7];
    fill_values(&sample, kinds[kind]);
    announce_values(&subject);
    Trial trials[] = {make_trial(&sample, operation, scalar, 1, turn % 3 ? turn * 101 % TERM_MIXTURES : ONLY_ADDS | WITH_D | WITH_W),
                      make_trial(&sample, operation, scalar, columns, turn % 4 ? turn * 77 % TERM_MIXTURES : ONLY_ADDS)};
    for (EsslaIsa isa = ESSLA_ISA_AUTO; next_isa(&subject, &isa);) {
      must(essla_matrix_set_threads(subject.matrix, 1 + (turn + (int)isa) % 3));
      expect(both_ways_pass(trials, 2, &subject), "%s, %s, %s, values of kind %d", pattern->name, essla_scalar_names[scalar],
             essla_isa_names[isa], (int)kinds[kind]);
    }
    free_trial(&trials[0]);
    free_trial(&trials[1]);
  }
  free_subject(&subject);
  free_sample(&sample);
}

static void test_every_mixture_and_width(EsslaScalarType scalar)
{
  Sample  sample  = make_sample("full", VALUES_NONSYMMETRIC);
  Subject subject = make_solvers_subject(&sample, scalar);
  for (EsslaIsa isa = ESSLA_ISA_AUTO; next_isa(&subject, &isa);) {
    bool right = true;
    for (int terms = 0; terms < NONFINITE_X; terms++)
      right &= one_trial_passes(&subject, ESSLA_NORMAL, scalar, terms % 3 ? 1 : 1 + terms / 3 % MOST_COLUMNS, terms);
    for (int32_t columns = 1; columns <= MOST_COLUMNS; columns++)
      right &= one_trial_passes(&subject, ESSLA_TRANSPOSE, scalar, columns, EVERY_TERM);
    expect(right, "every mixture of terms and every width, %s, %s", essla_scalar_names[scalar], essla_isa_names[isa]);
  }
  free_subject(&subject);
  free_sample(&sample);
}

static bool all_kinds_of_product_pass(const Subject *subject, EsslaScalarType scalar, int terms)
{
  bool right = true;
  announce_values(subject);
  for (int variant = 0; variant < 4; variant++)
    right &= one_trial_passes(subject, (EsslaOperation)(variant / 2), scalar, variant % 2 ? 4 : 1, terms);
  return right;
}

static void test_extreme_values(const char *name, EsslaScalarType scalar)
{
  static const double scales[] = {1e40, 1e-40, 1e200, 1e-200};
  Sample              sample   = make_sample(name, VALUES_BEYOND_FP32);
  Subject             subject  = make_solvers_subject(&sample, scalar);
  expect(all_kinds_of_product_pass(&subject, scalar, EVERY_TERM), "%s, %s, a wider range than fp32's", name, essla_scalar_names[scalar]);
  for (size_t s = 0; s < sizeof scales / sizeof *scales; s++) {
    fill_values(&sample, VALUES_SYMMETRIC);
    for (int32_t k = 0; k < entries_of(&sample); k++) sample.value[k] *= scales[s];
    expect(all_kinds_of_product_pass(&subject, scalar, EVERY_TERM), "%s, %s, scaled by %g", name, essla_scalar_names[scalar], scales[s]);
  }
  expect(all_kinds_of_product_pass(&subject, scalar, NONFINITE_X), "%s, %s, contains x's infinities", name, essla_scalar_names[scalar]);
  for (int32_t k = 7; k < entries_of(&sample); k += 3001) sample.value[k] = k % 2 ? NAN : -INFINITY;
  expect(all_kinds_of_product_pass(&subject, scalar, WITH_B), "%s, %s, contains its own infinities", name, essla_scalar_names[scalar]);
  free_subject(&subject);
  free_sample(&sample);
}

/* The bytes of the packed stencil, with its values rounded to so many bits. */
static int64_t test_stencil(EsslaScalarType scalar, Values values, int bits)
{
  Sample sample = make_sample("stencil", values);
  for (int32_t k = 0; k < entries_of(&sample); k++) sample.value[k] = ldexp(round(ldexp(sample.value[k], bits)), -bits);
  Subject subject = make_solvers_subject(&sample, scalar);
  must(essla_matrix_set_threads(subject.matrix, 1));
  for (EsslaIsa isa = ESSLA_ISA_AUTO; next_isa(&subject, &isa);)
    expect(all_kinds_of_product_pass(&subject, scalar, EVERY_TERM), "stencil, %s, %s, values of kind %d with %d bits",
           essla_scalar_names[scalar], essla_isa_names[isa], (int)values, bits);
  expect(one_trial_passes(&subject, ESSLA_NORMAL, scalar, 1, 0) && product_is_right(&subject, ESSLA_NORMAL, Z_SEPARATE, true),
         "the same copy serves a plain product");
  const int64_t bytes = count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_PACKED_BYTES);
  free_subject(&subject);
  free_sample(&sample);
  return bytes;
}

static void test_narrow_diagonals(EsslaScalarType scalar)
{
  for (int bits = 10; bits <= 22; bits += 12) {
    const int64_t unmirrored = test_stencil(scalar, VALUES_NONSYMMETRIC, bits);
    expect((double)test_stencil(scalar, VALUES_SYMMETRIC, bits) < 0.8 * (double)unmirrored, "values of %d bits are mirrored", bits);
  }
  test_stencil(scalar, VALUES_ALMOST_SYMMETRIC, 22);
  test_stencil(scalar, VALUES_STENCIL, 22);
}

static void test_preparing(EsslaOperation operation)
{
  Sample  sample  = make_sample("large shuffled groups", VALUES_NONSYMMETRIC);
  Subject subject = make_solvers_subject(&sample, ESSLA_SCALAR_FLOAT32);
  Trial   trial   = make_trial(&sample, operation, ESSLA_SCALAR_FLOAT32, 1, EVERY_TERM);
  must(essla_matrix_set_threads(subject.matrix, 3));
  for (int packed = 0; packed < 2; packed++) {
    uint64_t first = 0, second = 0;
    prepare(&subject, &trial, packed ? MANY : 1);
    expect(passes_as(packed, &trial, &subject), "only many products are worth packing for");
    expect(trial_passes(&trial, &subject, &first) && trial_passes(&trial, &subject, &second) && first == second, "the bits repeat");
  }
  prepare(&subject, &trial, MANY);
  expect(count_of(&subject, operation, ESSLA_COUNT_LOADS) == 1, "preparing again loads nothing");
  announce_values(&subject);
  prepare(&subject, &trial, MANY);
  expect(passes_as(true, &trial, &subject) && count_of(&subject, operation, ESSLA_COUNT_ANALYSES) == 1, "new values are only loaded");
  must(essla_matrix_set_pack(subject.matrix, ESSLA_PACK_NEVER));
  prepare(&subject, &trial, MANY);
  expect(passes_as(false, &trial, &subject), "packing can be switched off");

  volatile float subnormal = FLT_MIN;
  subnormal /= 4;
  expect(subnormal * 4 == FLT_MIN, "the caller's subnormal numbers still work");
  free_trial(&trial);
  free_subject(&subject);
  free_sample(&sample);
}

/* A large y is written past the caches. */
static void test_large_result(EsslaScalarType scalar)
{
  Sample  sample  = make_sample("one long row", VALUES_NONSYMMETRIC);
  Subject subject = make_solvers_subject(&sample, scalar);
  expect(one_trial_passes(&subject, ESSLA_TRANSPOSE, scalar, MOST_COLUMNS, EVERY_TERM), "a large result in %s", essla_scalar_names[scalar]);
  free_subject(&subject);
  free_sample(&sample);
}

/* From about these sizes on, a GPU's warp takes two and four times the rows. Each mixture of stored and summed types has its kernels. */
static void test_tall_matrix(const char *name)
{
  Sample sample = make_sample(name, VALUES_NONSYMMETRIC);
  for (int mixture = 0; mixture < 3; mixture++) {
    const EsslaScalarType scalar = mixture < 2 ? ESSLA_SCALAR_FLOAT64 : ESSLA_SCALAR_FLOAT32;
    if (mixture == 1) fill_values(&sample, VALUES_FP32);
    Subject subject = make_solvers_subject(&sample, scalar);
    Trial   trial   = make_trial(&sample, ESSLA_NORMAL, scalar, 1, EVERY_TERM);
    prepare(&subject, &trial, MANY);
    expect(passes_as(true, &trial, &subject), "%s, mixture %d", name, mixture);
    free_trial(&trial);
    free_subject(&subject);
  }
  free_sample(&sample);
}

static void test_refusals(void)
{
  Sample       sample  = make_sample("narrow", VALUES_CONSTANT);
  Subject      subject = make_subject(&sample);
  Trial        trial   = make_trial(&sample, ESSLA_NORMAL, ESSLA_SCALAR_FLOAT64, 1, 0);
  EsslaMatrix *matrix  = subject.matrix;
  expect(refused(essla_prepare_fused(matrix, ESSLA_NORMAL, ESSLA_SCALAR_FLOAT32, 1, 1), ESSLA_ERROR_ARGUMENT, "single precision"),
         "fp32 vectors need a single matrix");
  expect(refused(essla_prepare_fused(matrix, ESSLA_NORMAL, ESSLA_SCALAR_FLOAT64, MOST_COLUMNS + 1, 1), ESSLA_ERROR_ARGUMENT, "columns"),
         "too many columns are refused");
  trial.product.own = 1;
  expect(refused(essla_multiply_fused(matrix, ESSLA_NORMAL, &trial.product), ESSLA_ERROR_ARGUMENT, "square"), "x must be as long as y");
  free_trial(&trial);
  free_subject(&subject);
  free_sample(&sample);
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  make_pools();
  for (EsslaScalarType scalar = ESSLA_SCALAR_FLOAT64; scalar <= ESSLA_SCALAR_FLOAT32; scalar++) {
    for (const Pattern *pattern = patterns; pattern->name; pattern++) test_pattern(pattern, scalar);
    test_every_mixture_and_width(scalar);
    test_narrow_diagonals(scalar);
    test_extreme_values("stencil with holes", scalar);
    test_extreme_values("broken blocks", scalar);
    test_extreme_values("nearly full", scalar);
  }
  test_preparing(ESSLA_NORMAL);
  test_preparing(ESSLA_TRANSPOSE);
  test_large_result(ESSLA_SCALAR_FLOAT64);
  test_refusals();
  if (device == ESSLA_DEVICE_CUDA) test_tall_matrix("a million rows");
  if (device == ESSLA_DEVICE_CUDA) test_tall_matrix("two million rows");
  free_pools();
  return finish_tests();
}
