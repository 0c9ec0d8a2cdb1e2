/* The property: whatever the matrices, sizes, layouts, types and goal, the true error is within the bound, and the goal is met. */
#include "core/csr.h"
#include "plain.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CASES = 360 };

typedef enum { BY_DENSE, BY_TILES, BY_CSR, ROUTES } Route;

typedef struct {
  EsslaScalarType scalar;
  bool            tf32, gpu_only;
  double          rounding; /* per term, and once */
  double          once;
} Arithmetic;

static const Arithmetic arithmetics[] = {{ESSLA_SCALAR_FLOAT64, false, false, 0x1p-52, 0},
                                         {ESSLA_SCALAR_FLOAT32, false, false, 0x1p-23, 0},
                                         {ESSLA_SCALAR_FLOAT32, true, true, 0x1p-21, 0x1p-8},
                                         {ESSLA_SCALAR_BFLOAT16, false, true, 0x1p-21, 0x1p-7}};

typedef struct {
  const Arithmetic *arithmetic;
  Plain             a, b, c;
  Route             route;
  EsslaGoal         goal;
  double            value;
  EsslaSpammReport  report;
} Case;

static int pick(int count)
{
  return (int)(count * uniform());
}

static int64_t any_size(void)
{
  static const int64_t edges[] = {0, 1, 2, 31, 32, 33, 127, 128, 129, 256};
  return pick(4) == 0 ? edges[pick(10)] : 100 + pick(230);
}

static Case make_case(const Arithmetic *arithmetic)
{
  const bool    is_long = pick(25) == 0; /* more layers than a GPU's block takes at once */
  const int64_t rows = is_long ? 40 : any_size(), inner = is_long ? 9000 : any_size(), columns = is_long ? 35 : any_size();
  const Decay   decay = is_long ? SCATTERED_TILES + pick(2) : pick(DECAYS);
  const double  range = pick(4) ? 0 : arithmetic->scalar == ESSLA_SCALAR_FLOAT64 ? 200 : 20, scale = pow(10, range * (2 * uniform() - 1));
  const bool    is_signed = pick(2);
  Case          made      = {arithmetic, .route = pick(ROUTES), .goal = pick(4)};
  made.a                  = decaying(rows, inner, decay, is_signed, scale, arithmetic->scalar);
  made.b                  = decaying(inner, columns, decay, is_signed, pick(2) ? 1 / scale : 1, arithmetic->scalar);
  made.c                  = zero_plain(rows, columns);
  const double small      = pick(8) == 0 ? 0 : pow(10, -12 * uniform() * uniform());
  made.value              = made.goal == ESSLA_GOAL_SHARE ? fmin(1.1 * uniform(), 1) : small;
  if (made.goal == ESSLA_GOAL_THRESHOLD || made.goal == ESSLA_GOAL_ERROR) made.value *= norm_of(&made.a) * norm_of(&made.b) / 30;
  return made;
}

/* Returns false if anything else was written. */
static bool multiply_case(EsslaSpamm *spamm, Case *test, int variant)
{
  const EsslaScalarType scalar = test->arithmetic->scalar;
  for (int64_t k = 0; k < test->c.rows * test->c.columns; k++) test->c.value[k] = NAN;
  if (test->route == BY_DENSE) {
    Placed a = place(&test->a, scalar, variant & 1, variant >> 3), b = place(&test->b, scalar, variant >> 1 & 1, variant >> 3);
    Placed c = place(&test->c, scalar, variant >> 2 & 1, variant >> 3);
    must(essla_spamm_multiply_dense(spamm, &a.dense, &b.dense, test->goal, test->value, &c.dense, &test->report));
    return take_back(&a, &test->a) + take_back(&b, &test->b) + take_back(&c, &test->c) == 3;
  }
  EsslaTiled *tiled[3];
  for (int k = 0; k < 3; k++) must(essla_tiled_create(spamm, &tiled[k]));
  set_tiled(tiled[0], &test->a, scalar, test->route == BY_CSR);
  set_tiled(tiled[1], &test->b, scalar, test->route == BY_CSR);
  must(essla_tiled_multiply(tiled[0], tiled[1], test->goal, test->value, tiled[variant % 3], &test->report));
  const bool sound = get_tiled(tiled[variant % 3], &test->c, scalar, test->route == BY_CSR);
  for (int k = 0; k < 3; k++) essla_tiled_destroy(tiled[k]);
  return sound;
}

static bool repeats_on_threads(EsslaSpamm *spamm, Case *test, int variant)
{
  const size_t bytes = (size_t)(test->c.rows * test->c.columns) * sizeof(double);
  const double bound = test->report.bound;
  void        *first = memcpy(zeroed(bytes, 1), test->c.value, bytes);
  must(essla_spamm_set_threads(spamm, 3));
  (void)multiply_case(spamm, test, variant);
  const bool same = test->report.bound == bound && !memcmp(first, test->c.value, bytes);
  free(first);
  return same;
}

/* Norm products within rounding of the threshold may fall either way. */
static bool meets_goal(const Case *test, double norm)
{
  const EsslaSpammReport *report = &test->report;
  const double            all    = (double)(divide_up(test->a.rows, 32) * divide_up(test->a.columns, 32) * divide_up(test->b.columns, 32));
  const int64_t           kept = llround((1 - report->skipped) * all), possible = products_over(&test->a, &test->b, 0);
  const double            rounding = test->arithmetic->rounding * (double)(test->a.columns + 32) + test->arithmetic->once;
  if (kept == possible &&
      report->bound > rounding * norm_of(&test->a) * norm_of(&test->b) + 1e-30 * (1 + norm_of(&test->a) + norm_of(&test->b)))
    return false;
  if (test->goal == ESSLA_GOAL_ERROR) return report->bound <= test->value || kept == possible;
  if (test->goal == ESSLA_GOAL_RELATIVE_ERROR) return report->bound <= test->value * norm || kept == possible;
  if (test->goal == ESSLA_GOAL_SHARE && kept < possible && (double)kept < test->value * all) return false;
  return kept == report->tile_products && kept >= products_over(&test->a, &test->b, report->threshold * (1 + 1e-12)) &&
         kept <= products_over(&test->a, &test->b, report->threshold * (1 - 1e-12));
}

static void try_arithmetic(const Arithmetic *arithmetic)
{
  EsslaSpamm *spamm;
  int         skipping = 0, close = 0;
  must(essla_spamm_create(device, arithmetic->scalar, &spamm));
  must(essla_spamm_set_tf32(spamm, arithmetic->tf32));
  for (int number = 0; number < CASES; number++) {
    Case      test    = make_case(arithmetic);
    const int variant = pick(24);
    double    norm, error;
    (void)essla_spamm_set_isa(spamm, ESSLA_ISA_BASELINE + number % 3);
    must(essla_spamm_set_threads(spamm, 1));
    const bool sound = multiply_case(spamm, &test, variant);
    compare_product(&test.a, &test.b, &test.c, &norm, &error);
    expect(sound && error <= test.report.bound && meets_goal(&test, norm),
           "case %d of type %d: route %d, %d x %d x %d, goal %d at %g: error %g, bound %g, norm %g, skipped %g, sound %d", number,
           (int)(arithmetic - arithmetics), test.route, (int)test.a.rows, (int)test.a.columns, (int)test.b.columns, test.goal, test.value,
           error, test.report.bound, norm, test.report.skipped, sound);
    skipping += test.report.skipped > 0 && test.report.tile_products > 0;
    close += error > test.report.bound / 4;

    if (test.route == BY_DENSE) expect(repeats_on_threads(spamm, &test, variant), "case %d gives the same bits again", number);
    free(test.a.value);
    free(test.b.value);
    free(test.c.value);
  }
  expect(skipping > CASES / 5 && close > CASES / 20, "%d cases skip some products, and %d come near their bounds", skipping, close);
  essla_spamm_destroy(spamm);
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  for (const Arithmetic *arithmetic = arithmetics; arithmetic < arithmetics + 4; arithmetic++)
    if (device == ESSLA_DEVICE_CUDA || !arithmetic->gpu_only) try_arithmetic(arithmetic);
  return finish_tests();
}
