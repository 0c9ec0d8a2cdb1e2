/* essla-bench-spamm. SpAMM and the dense library take turns, and each time is the median of its rounds. An error is against the library's
   product in fp64 of the same rounded operands, over its norm. */
#include "core/scalar.h"
#include "spamm.h"

#include <getopt.h>
#include <stdlib.h>

static const char usage[] =
    "usage: essla-bench-spamm [--device cpu|cuda] [--type fp64|fp32|tf32|bf16] [--decay NAME] [--rounds N] [--hindsight]\n"
    "                         SIZE|FILE.mtx...";

static const double SHARE = 0.05, TOLERANCE = 1e-6;

enum { MOST_ROUNDS = 15, HALVINGS = 11 };

static EsslaDevice     device;
static EsslaScalarType scalar;
static bool            tf32, hindsight;
static int             rounds = 3;

typedef struct {
  const char *name;
  int64_t     n;
  EsslaSpamm *spamm;
  double     *values, *exact; /* on the host */
  void       *typed;          /* room there */
  EsslaDense  a, b, c;
} Race;

static size_t bytes_of(const Race *race, EsslaScalarType type)
{
  return (size_t)(race->n * race->n) * (size_t)scalar_bytes(type);
}

static double error_of_result(const Race *race)
{
  double errors = 0, squares = 0;
  copy_bytes(race->typed, race->c.values, bytes_of(race, scalar));
#pragma omp parallel for reduction(+ : errors, squares)
  for (int64_t k = 0; k < race->n * race->n; k++) {
    const double error = scalar_at(scalar, race->typed, k) - race->exact[k];
    errors += error * error;
    squares += race->exact[k] * race->exact[k];
  }
  return sqrt(errors / squares);
}

static EsslaSpammReport multiply(const Race *race, EsslaGoal goal, double value)
{
  EsslaSpammReport report;
  must(essla_spamm_multiply_dense(race->spamm, &race->a, &race->b, goal, value, &race->c, &report));
  wait_for_device();
  return report;
}

static int by_value(const void *a, const void *b)
{
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

typedef struct {
  EsslaSpammReport report;
  double           seconds, error;
} Outcome;

static Outcome run_race(const Race *race, const char *title, EsslaGoal goal, double value)
{
  double  times[2][MOST_ROUNDS];
  Outcome outcome = {.report = multiply(race, goal, value)};
  for (int round = 0; round < rounds; round++) {
    const double start = seconds_now();
    library_product(device, scalar, tf32, race->n, race->a.values, race->b.values, race->c.values);
    wait_for_device();
    const double middle = seconds_now();
    multiply(race, goal, value);
    times[0][round] = middle - start;
    times[1][round] = seconds_now() - middle;
  }
  for (int k = 0; k < 2; k++) qsort(times[k], (size_t)rounds, sizeof **times, by_value);
  outcome.seconds = times[1][rounds / 2];
  outcome.error   = error_of_result(race);
  printf("%-28.28s %6lld %-9s kept %7.3f%%  %9.3f ms, library %10.3f ms: %7.2fx  error %.1e  spread %.0f%%\n", race->name,
         (long long)race->n, title, 100 * (1 - outcome.report.skipped), 1e3 * outcome.seconds, 1e3 * times[0][rounds / 2],
         times[0][rounds / 2] / outcome.seconds, outcome.error, 100 * (times[1][rounds - 1] - times[1][0]) / outcome.seconds);
  (void)fflush(stdout);
  return outcome;
}

typedef double ErrorAt(const Race *race, double level);

/* The highest level whose true error is allowed. */
static double bisect(const Race *race, ErrorAt *error_at, double low, double high, double allowed)
{
  for (int step = 0; step < HALVINGS; step++) {
    const double middle                                 = sqrt(low * high);
    *(error_at(race, middle) <= allowed ? &low : &high) = middle;
  }
  return low;
}

static double error_at_threshold(const Race *race, double threshold)
{
  multiply(race, ESSLA_GOAL_THRESHOLD, threshold);
  return error_of_result(race);
}

#ifdef HAVE_CUDA
static double error_at_drop(const Race *race, double drop)
{
  for (int64_t k = 0; k < race->n * race->n; k++) ((double *)race->typed)[k] = fabs(race->values[k]) > drop ? race->values[k] : 0;
  void *truncated = to_device(race->typed, bytes_of(race, scalar));
  library_product(device, scalar, false, race->n, truncated, truncated, race->c.values);
  release(truncated);
  return error_of_result(race);
}
#endif

static void look_back(const Race *race, const Outcome *outcome)
{
  const double found = outcome->report.threshold;
  if (found == 0) return;
  const EsslaSpammReport best = multiply(race, ESSLA_GOAL_THRESHOLD, bisect(race, error_at_threshold, found, 1e6 * found, TOLERANCE));
  printf("    flops over those of the best threshold in hindsight: %.2f\n",
         (double)outcome->report.tile_products / (double)best.tile_products);
#ifdef HAVE_CUDA
  if (device == ESSLA_DEVICE_CPU) return;
  double       fill;
  const double seconds = time_cusparse(race->n, race->values, bisect(race, error_at_drop, 1e-18, 1e-2, outcome->error), &fill);
  printf("    cuSPARSE at the same error, %.1f%% full: %.1f ms, %.1fx\n", 100 * fill, 1e3 * seconds, seconds / outcome->seconds);
#endif
}

/* Rounds the values to the type. */
static void place_operands(Race *race)
{
  const size_t bytes = bytes_of(race, scalar), wide = bytes_of(race, ESSLA_SCALAR_FLOAT64);
#pragma omp parallel for
  for (int64_t k = 0; k < race->n * race->n; k++) {
    set_scalar(scalar, race->typed, k, race->values[k]);
    race->values[k] = scalar_at(scalar, race->typed, k);
  }
  void *operand = to_device(race->values, wide), *product = to_device(NULL, wide);
  library_product(device, ESSLA_SCALAR_FLOAT64, false, race->n, operand, operand, product);
  copy_bytes(race->exact, product, wide);
  release(operand);
  race->a = race->b = race->c = (EsslaDense){product, race->n, race->n, race->n, ESSLA_ROW_MAJOR};
  race->a.values              = to_device(race->typed, bytes);
  race->b.values              = to_device(race->a.values, bytes);
}

/* Without exponential decay, a small error keeps everything. */
static void race_matrix(const char *name, int64_t n, double *values, const Decay *decay)
{
  Race race  = {.name = name, .n = n, .values = values};
  race.exact = checked(malloc(bytes_of(&race, ESSLA_SCALAR_FLOAT64) + 1));
  race.typed = checked(malloc(bytes_of(&race, scalar) + 1));
  must(essla_spamm_create(device, scalar, &race.spamm));
  must(essla_spamm_set_tf32(race.spamm, tf32));
  place_operands(&race);
  if (decay && !decay->is_signed) run_race(&race, "5% kept", ESSLA_GOAL_SHARE, SHARE);
  if (decay && decay->is_algebraic && decay->dimensions == 1) run_race(&race, "all kept", ESSLA_GOAL_THRESHOLD, 0);
  if ((!decay || !decay->is_algebraic) && scalar == ESSLA_SCALAR_FLOAT64) {
    const Outcome outcome = run_race(&race, "1e-6", ESSLA_GOAL_RELATIVE_ERROR, TOLERANCE);
    if (outcome.error > TOLERANCE) give_up("the error exceeds the tolerance");
    if (hindsight) look_back(&race, &outcome);
  }
  essla_spamm_destroy(race.spamm);
  release(race.a.values);
  release(race.b.values);
  release(race.c.values);
  free(race.exact);
  free(race.typed);
  free(values);
}

static int index_in(const char *word, const char *const names[], int count)
{
  for (int k = 0; k < count; k++)
    if (strcmp(word, names[k]) == 0) return k;
  give_up(usage);
}

static void race_argument(const char *argument, const char *only)
{
  char   *end;
  int64_t n     = strtoll(argument, &end, 10);
  int     raced = 0;
  if (*end) {
    double *values = read_dense(argument, &n);
    race_matrix(strrchr(argument, '/') ? strrchr(argument, '/') + 1 : argument, n, values, NULL);
    return;
  }
  for (const Decay *decay = decays; decay < decays + DECAYS && n > 0 && n <= 1 << 16; decay++) {
    if (only ? strcmp(only, decay->name) != 0 : decay->is_signed && !hindsight) continue;
    double *values = checked(malloc((size_t)(n * n) * sizeof *values));
    fill_decay(decay, n, values);
    race_matrix(decay->name, n, values, decay);
    raced++;
  }
  if (!raced) give_up(usage);
}

int main(int argc, char **argv)
{
  static const struct option options[] = {{"device", 1, NULL, 'd'}, {"type", 1, NULL, 't'},      {"decay", 1, NULL, 'y'},
                                          {"rounds", 1, NULL, 'r'}, {"hindsight", 0, NULL, 'h'}, {0}};
  const char                *only      = NULL;
  int                        type      = 0;
  for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) switch (option) {
    case 'd': device = index_in(optarg, (const char *[]){"cpu", "cuda"}, 2); break;
    case 't': type = index_in(optarg, (const char *[]){"fp64", "fp32", "bf16", "tf32"}, 4); break;
    case 'y': only = optarg; break;
    case 'r': rounds = (int)strtol(optarg, NULL, 10); break;
    case 'h': hindsight = true; break;
    default: give_up(usage);
    }
  tf32   = type > ESSLA_SCALAR_BFLOAT16;
  scalar = tf32 ? ESSLA_SCALAR_FLOAT32 : type;
  if (optind == argc || rounds < 1 || rounds > MOST_ROUNDS) give_up(usage);
  if (device == ESSLA_DEVICE_CPU && scalar != ESSLA_SCALAR_FLOAT64) give_up("the CPU's races are in fp64");
  use_device(device);
  while (optind < argc) race_argument(argv[optind++], only);
  return EXIT_SUCCESS;
}
