/* essla-bench-model: every candidate of every product, on one thread or the GPU. The candidates take turns, round after round. */
#include "core/observer.h"
#include "model.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] = "usage: essla-bench-model [--device cpu|cuda] [--profile FILE] [--matrices FOLDER] [--only spmv|spmm|spgemm]\n"
                            "                         [--scale FACTOR] [--plot FILE.svg] [--projection] [--wait]";

static const double SAMPLE_SECONDS = 1e-3;

/* The nonzeros for SpMV and SpMM, and the multiplications for SpGEMM. */
static const double sizes[][3] = {{8e6, 1e6, 1e7}, {2e7, 6e6, 1e8}};

static EsslaDevice device;
static bool (*is_quiet)(void);

typedef struct {
  EsslaMatrix  *matrix;
  EsslaProduct *product;
  EsslaDense    x, y;
} Entrant;

typedef struct {
  const Csr *csr;
  void      *row_start, *column, *values;
} Arrays;

static double choosing_seconds;

static void time_choosing(EsslaStep step, bool finished)
{
  if (step == ESSLA_STEP_CHOOSE) choosing_seconds += finished ? seconds_now() : -seconds_now();
}

static Arrays copy_arrays(const Csr *csr)
{
  const size_t entries = (size_t)csr_nonzeros(csr);
  return (Arrays){csr, to_device(csr->row_start, ((size_t)csr->rows + 1) * sizeof(int32_t)),
                  to_device(csr->column_index, entries * sizeof(int32_t)), to_device(csr->values, entries * sizeof(double))};
}

static void release_arrays(Arrays arrays)
{
  release(arrays.row_start);
  release(arrays.column);
  release(arrays.values);
}

static EsslaMatrix *make_matrix(Arrays arrays)
{
  EsslaMatrix *matrix;
  must(essla_matrix_create(device, ESSLA_INDEX_INT32, ESSLA_SCALAR_FLOAT64, &matrix));
  must(essla_matrix_set_check(matrix, ESSLA_CHECK_NONE));
  must(essla_matrix_set_threads(matrix, 1));
  must(essla_matrix_set_csr(matrix, arrays.csr->rows, arrays.csr->columns, arrays.row_start, arrays.column, arrays.values));
  essla_matrix_set_observer(matrix, time_choosing);
  return matrix;
}

static void multiply(const Entrant *entrant)
{
  if (entrant->product) must(essla_product_compute(entrant->product, NULL));
  else must(essla_matrix_multiply_dense(entrant->matrix, ESSLA_NORMAL, &entrant->x, ESSLA_OVERWRITE, &entrant->y));
}

static double time_batch(const Entrant *entrant, int repeats)
{
  wait_for_device();
  const double start = seconds_now();
  for (int k = 0; k < repeats; k++) multiply(entrant);
  wait_for_device();
  return (seconds_now() - start) / repeats;
}

/* A product that the caches hold takes them back first. */
static double time_sample(const Entrant *entrant)
{
  const double first = time_batch(entrant, 1);
  if (first > 10 * SAMPLE_SECONDS) return first;
  return time_batch(entrant, (int)ceil(SAMPLE_SECONDS / time_batch(entrant, 1)));
}

/* The forecast lists a product in place, each form at its own number, and the mixture. */
static void race_forms(Kind kind, const char *name, const Csr *csr, int columns, EsslaLayout layout)
{
  const Arrays  arrays                          = copy_arrays(csr);
  const bool    by_rows                         = layout == ESSLA_ROW_MAJOR;
  Entrant       entrants[ESSLA_MOST_CANDIDATES] = {0}, plain = {.matrix = make_matrix(arrays)};
  EsslaForecast forecast;
  Timings       timings = {0};
  plain.x = (EsslaDense){to_device(NULL, sizeof(double) * csr->columns * columns), csr->columns, columns, by_rows ? columns : csr->columns,
                         layout};
  plain.y = (EsslaDense){to_device(NULL, sizeof(double) * csr->rows * columns), csr->rows, columns, by_rows ? columns : csr->rows, layout};
  must(essla_matrix_forecast_dense(plain.matrix, ESSLA_NORMAL, &plain.x, &plain.y, &forecast));
  for (int k = 0; k < forecast.count; k++) {
    if (!is_worth_timing(&forecast, k)) continue;
    entrants[k]        = plain;
    entrants[k].matrix = make_matrix(arrays);
    must(essla_matrix_set_pack(entrants[k].matrix, k == 0 ? ESSLA_PACK_NEVER : ESSLA_PACK_ALWAYS));
    must(essla_matrix_set_kernel(entrants[k].matrix, k == forecast.count - 1 ? ESSLA_KERNEL_AUTO : k));
    must(essla_matrix_prepare_dense(entrants[k].matrix, ESSLA_NORMAL, &plain.x, &plain.y));
  }
  for (int round = 0; round < ROUNDS; round++)
    for (int k = 0; k < forecast.count; k++)
      for (int taken = 0; entrants[k].matrix && !sample_stands(taken, is_quiet); taken++)
        timings.seconds[k][round] = time_sample(&entrants[k]);
  for (int k = 0; k < forecast.count; k++) essla_matrix_destroy(entrants[k].matrix);
  record_times(kind, name, &forecast, &timings);
  record_choice(kind, name, &forecast, &timings, NULL);

  choosing_seconds   = 0;
  const double start = seconds_now();
  must(essla_matrix_prepare_dense(plain.matrix, ESSLA_NORMAL, &plain.x, &plain.y));
  wait_for_device();
  record_choosing(kind, name, choosing_seconds, seconds_now() - start);
  essla_matrix_destroy(plain.matrix);
  release(plain.x.values);
  release(plain.y.values);
  release_arrays(arrays);
}

static void race_spmv(const char *name, const Csr *csr)
{
  race_forms(SPMV, name, csr, 1, ESSLA_COLUMN_MAJOR);
}

/* The matrices take the widths and the layouts in turn. Short rows are spared the widest. */
static void race_spmm(const char *name, const Csr *csr)
{
  static int turn;
  char       full_name[NAME_ROOM];
  const int  columns = turn % 3 == 2 && csr_nonzeros(csr) < 20 * (int64_t)csr->rows ? 32 : 8 << 2 * (turn % 3);
  const bool by_rows = turn++ / 3 % 2;
  (void)snprintf(full_name, sizeof full_name, "%.22s/%d%c", name, columns, by_rows ? 'r' : 'c');
  race_forms(SPMM, full_name, csr, columns, by_rows ? ESSLA_ROW_MAJOR : ESSLA_COLUMN_MAJOR);
}

static EsslaProduct *make_square(EsslaMatrix *matrix, int candidate)
{
  EsslaProduct *product;
  must(essla_product_create(ESSLA_PRODUCT_AB, matrix, matrix, NULL, &product));
  must(essla_product_set_format(product, format_of_candidate(candidate)));
  must(essla_product_set_accumulator(product, accumulator_of_candidate(candidate)));
  return product;
}

static void race_spgemm(const char *name, const Csr *csr)
{
  const Arrays  arrays = copy_arrays(csr);
  EsslaMatrix  *matrix = make_matrix(arrays);
  EsslaProduct *plain;
  EsslaForecast forecast;
  Timings       firsts = {0}, laters = {0};
  must(essla_product_create(ESSLA_PRODUCT_AB, matrix, matrix, NULL, &plain));
  must(essla_product_forecast(plain, &forecast));
  for (int round = 0; round < ROUNDS; round++)
    for (int k = 0; k < forecast.count; k++)
      for (int taken = 0; is_worth_timing(&forecast, k) && !sample_stands(taken, is_quiet); taken++) {
        Entrant entrant          = {.product = make_square(matrix, k)};
        firsts.seconds[k][round] = time_batch(&entrant, 1);
        laters.seconds[k][round] = time_sample(&entrant);
        essla_product_destroy(entrant.product);
      }
  record_times(SPGEMM_REUSED, name, &forecast, &laters);
  record_times(SPGEMM_FIRST, name, &forecast, &firsts);
  record_choice(SPGEMM_FIRST, name, &forecast, &laters, &firsts);

  choosing_seconds   = 0;
  const double start = seconds_now();
  must(essla_product_analyse(plain));
  record_choosing(SPGEMM_FIRST, name, choosing_seconds, seconds_now() - start);
  essla_product_destroy(plain);
  essla_matrix_destroy(matrix);
  release_arrays(arrays);
}

int main(int argc, char **argv)
{
  static const struct option options[] = {{"device", 1, NULL, 'd'},     {"profile", 1, NULL, 'p'}, {"matrices", 1, NULL, 'm'},
                                          {"only", 1, NULL, 'o'},       {"scale", 1, NULL, 's'},   {"plot", 1, NULL, 'g'},
                                          {"projection", 0, NULL, 'j'}, {"wait", 0, NULL, 'w'},    {0}};
  static const char *const   names[]   = {"spmv", "spmm", "spgemm"};
  static Visitor *const      racers[]  = {race_spmv, race_spmm, race_spgemm};
  const char                *folder = NULL, *only = NULL, *plot = NULL;
  double                     scale = 1;
  int                        raced = 0;
  for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) switch (option) {
    case 'd':
      device = strcmp(optarg, "cuda") == 0;
      if (!device && strcmp(optarg, "cpu") != 0) give_up(usage);
      break;
    case 'p': must(essla_profile_load(optarg)); break;
    case 'm': folder = optarg; break;
    case 'o': only = optarg; break;
    case 's': scale = strtod(optarg, NULL); break;
    case 'g': plot = optarg; break;
    case 'w': is_quiet = core_is_quiet; break;
    case 'j': print_projection(); return EXIT_SUCCESS;
    default: give_up(usage);
    }
  if (optind < argc || !(scale > 0 && scale <= 20)) give_up(usage);
  use_device(device);
  for (int k = 0; k < 3; k++) {
    if (only && strcmp(only, names[k]) != 0) continue;
    visit_corpus(folder, (int64_t)ceil(scale * sizes[device][k]), racers[k] == race_spgemm, racers[k]);
    raced++;
  }
  if (!raced) give_up(usage);
  print_scores();
  if (plot) write_plot(plot);
  return EXIT_SUCCESS;
}
