/* Timing every kernel on every species of matrix, in and out of the caches. Each timing is kept beside the model's counts for it. */
#include "core/error.h"
#include "core/memory.h"
#include "core/model/calibration.h"
#include "core/solve/vectors.h"
#include "core/spgemm/product.h"
#include <math.h>
#include <time.h>

enum { MOST_OBSERVATIONS = 8192, SIZES = 3, SAMPLES = 3, WARM_UP_SPECIES = 4, YARDSTICK_ROWS = 256 };

static const double SAMPLE_NANOSECONDS = 3e5, SLOWED = 1.3;

/* The matrices' entries, from the nearest cache to beyond the last. A sparse product's size is its multiplications. */
typedef struct {
  double vectors[SIZES], dense[SIZES], sparse[SIZES];
} Sizes;

static const Sizes sizes[DEVICES] = {{{2.5e4, 4e5, 6e6}, {2e4, 1.5e5, 8e5}, {1e5, 1e6, 5e6}},
                                     {{1e5, 2e6, 2e7}, {1e5, 1e6, 8e6}, {1e5, 5e6, 1e8}}};

typedef struct {
  const Backend *backend;
  Observation   *observations;
  int            count;
  EsslaMatrix   *yardstick; /* a CPU's: a small matrix, whose product shows how fast the core is just now */
  int            turn;      /* of the species, to vary what need not be tried on each */

  /* Of the product under way */
  EsslaMatrix   *matrix;
  EsslaOperation operation;
  EsslaDense     x, y;
  EsslaProduct  *product;
} Bench;

typedef EsslaStatus Task(Bench *bench);

static double nanoseconds_now(void)
{
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static double seconds_since(double start)
{
  return 1e-9 * (nanoseconds_now() - start);
}

static EsslaStatus time_batch(Bench *bench, Task *task, int repeats, double *nanoseconds)
{
  TRY(wait_for_backend(bench->backend, &(Execution){0}));
  const double start = nanoseconds_now();
  for (int k = 0; k < repeats; k++) TRY(task(bench));
  TRY(wait_for_backend(bench->backend, &(Execution){0}));
  *nanoseconds = (nanoseconds_now() - start) / repeats;
  return ESSLA_OK;
}

/* The median of three batches, after one run that warms the caches. */
static EsslaStatus time_task(Bench *bench, Task *task, double *nanoseconds)
{
  double first, t[SAMPLES];
  TRY(time_batch(bench, task, 1, &first));
  for (int k = 0; k < SAMPLES; k++) TRY(time_batch(bench, task, (int)ceil(SAMPLE_NANOSECONDS / (k ? t[k - 1] : first)), &t[k]));
  *nanoseconds = fmax(fmin(t[0], t[1]), fmin(fmax(t[0], t[1]), t[2]));
  return ESSLA_OK;
}

static double time_yardstick(EsslaMatrix *yardstick)
{
  static const double x[YARDSTICK_ROWS];
  double              y[YARDSTICK_ROWS], least = INFINITY;
  for (int k = 0; k < 2 * SAMPLES; k++) {
    const double start = nanoseconds_now();
    (void)essla_matrix_multiply(yardstick, ESSLA_NORMAL, x, NULL, y);
    least = fmin(least, nanoseconds_now() - start);
  }
  return least;
}

static int by_yardstick(const void *a, const void *b)
{
  const double first = ((const Observation *)a)->yardstick, second = ((const Observation *)b)->yardstick;
  return (first > second) - (first < second);
}

/* A core slows down for seconds when another guest or thread comes to share it. */
static void mark_slowed(Bench *bench)
{
  qsort(bench->observations, (size_t)bench->count, sizeof *bench->observations, by_yardstick);
  for (int k = 0; k < bench->count; k++)
    bench->observations[k].is_slowed = bench->observations[k].yardstick > SLOWED * bench->observations[bench->count / 16].yardstick;
}

/* Once they are full, the last is overwritten. */
static Observation *observe(Bench *bench)
{
  bench->count += bench->count < MOST_OBSERVATIONS;
  Observation *observation = &bench->observations[bench->count - 1];
  *observation =
      (Observation){.cost = essla_no_cost(bench->backend->device), .yardstick = bench->yardstick ? time_yardstick(bench->yardstick) : 1};
  observation->cost.counts = observation->counts;
  return observation;
}

static EsslaStatus multiply_vector(Bench *bench)
{
  return essla_matrix_multiply(bench->matrix, bench->operation, bench->x.values, NULL, bench->y.values);
}

static EsslaStatus multiply_dense(Bench *bench)
{
  return essla_matrix_multiply_dense(bench->matrix, ESSLA_NORMAL, &bench->x, ESSLA_OVERWRITE, &bench->y);
}

static EsslaStatus pack(Bench *bench)
{
  return essla_matrix_prepare(bench->matrix, bench->operation);
}

static EsslaStatus load(Bench *bench)
{
  essla_forget_values(bench->matrix);
  return pack(bench);
}

static EsslaStatus pack_dense(Bench *bench)
{
  return essla_matrix_prepare_dense(bench->matrix, ESSLA_NORMAL, &bench->x, &bench->y);
}

static EsslaStatus compute(Bench *bench)
{
  return essla_product_compute(bench->product, NULL);
}

static EsslaStatus compute_anew(Bench *bench)
{
  essla_product_release(bench->product);
  return compute(bench);
}

static EsslaStatus observe_packing(Bench *bench)
{
  Observation *both = observe(bench), *alone = observe(bench);
  essla_charge_analysis(&both->cost, bench->matrix, bench->operation);
  essla_charge_load(&both->cost, bench->matrix, bench->operation);
  essla_charge_load(&alone->cost, bench->matrix, bench->operation);
  TRY(time_batch(bench, pack, 1, &both->nanoseconds));
  return time_batch(bench, load, 1, &alone->nanoseconds);
}

static EsslaStatus observe_vector_product(Bench *bench)
{
  const EsslaMatrix *matrix = bench->matrix;
  int64_t            tiles  = 1;
  TRY(matrix->pack == ESSLA_PACK_ALWAYS && matrix->kernel == ESSLA_KERNEL_AUTO ? observe_packing(bench) : pack(bench));
  if (matrix->kernel != ESSLA_KERNEL_AUTO) TRY(essla_matrix_count_tiles(matrix, bench->operation, matrix->kernel, &tiles));
  if (tiles == 0) return ESSLA_OK;
  Observation *observation = observe(bench);
  TRY(essla_charge_vector_product(&observation->cost, matrix, bench->operation));
  return time_task(bench, multiply_vector, &observation->nanoseconds);
}

static EsslaStatus observe_dense_product(Bench *bench)
{
  const EsslaMatrix *matrix = bench->matrix;
  const SpmmState   *state  = &matrix->operands[ESSLA_NORMAL].spmm;
  DenseOperands      operands;
  double             packing;
  TRY(time_batch(bench, pack_dense, 1, &packing));
  if (matrix->kernel == ESSLA_KERNEL_AUTO) {
    Observation *observation = observe(bench);
    observation->nanoseconds = packing;
    essla_charge_dense_analysis(&observation->cost, matrix, ESSLA_NORMAL, state->tried_reordering && state->plan.order.count > 0);
    charge(&observation->cost, PER_LOAD, 1);
    charge(&observation->cost, PER_LOAD_ENTRY, matrix->operands[ESSLA_NORMAL].csr.entries);
  }
  TRY(essla_take_dense_operands(matrix, ESSLA_NORMAL, &bench->x, &bench->y, &operands));
  Observation *observation = observe(bench);
  essla_charge_dense_product(&observation->cost, matrix, ESSLA_NORMAL, operands, true);
  return time_task(bench, multiply_dense, &observation->nanoseconds);
}

static EsslaStatus with_kernel(Bench *bench, EsslaMatrix *matrix, EsslaKernel kernel, EsslaPack pack_when, Task *observer)
{
  EsslaStatus status = essla_borrow_matrix(matrix, kernel, pack_when, &bench->matrix);
  if (status == ESSLA_OK) status = observer(bench);
  essla_matrix_destroy(bench->matrix);
  bench->matrix = NULL;
  return status;
}

/* A form that is forced on the wrong species is only another's timing again, at length. */
static bool suits(const Species *species, EsslaKernel kernel)
{
  if (kernel == ESSLA_KERNEL_DIAGONAL) return species->radius > 0 && species->kept < 1 && species->kept > 0.6;
  if (kernel == ESSLA_KERNEL_DENSE) return species->length > species->reach / 20 && species->reach > 0;
  return kernel != ESSLA_KERNEL_BLOCK;
}

static EsslaStatus try_vectors(Bench *bench, const Species *species, EsslaMatrix *matrix)
{
  bench->operation = ESSLA_NORMAL;
  TRY(with_kernel(bench, matrix, ESSLA_KERNEL_AUTO, ESSLA_PACK_NEVER, observe_vector_product));
  for (EsslaKernel kernel = ESSLA_KERNEL_AUTO; kernel <= FORMS - 1; kernel++)
    if (suits(species, kernel) && (kernel != ESSLA_KERNEL_SLICED || species->radius > 0))
      TRY(with_kernel(bench, matrix, kernel, ESSLA_PACK_ALWAYS, observe_vector_product));
  if (bench->turn % 4 == 1) {
    bench->operation = ESSLA_TRANSPOSE;
    TRY(with_kernel(bench, matrix, ESSLA_KERNEL_AUTO, ESSLA_PACK_NEVER, observe_vector_product));
    TRY(with_kernel(bench, matrix, ESSLA_KERNEL_AUTO, ESSLA_PACK_ALWAYS, observe_vector_product));
  }
  if (bench->backend->device != ESSLA_DEVICE_CPU || bench->turn % 2) return ESSLA_OK;
  bench->operation    = ESSLA_NORMAL;
  matrix->run.threads = 0;
  return with_kernel(bench, matrix, ESSLA_KERNEL_AUTO, ESSLA_PACK_ALWAYS, observe_vector_product);
}

static EsslaStatus try_dense(Bench *bench, const Species *species, EsslaMatrix *matrix)
{
  matrix->spmm.reorder = bench->turn % 2 ? ESSLA_REORDER_NEVER : ESSLA_REORDER_AUTO;
  TRY(with_kernel(bench, matrix, ESSLA_KERNEL_AUTO, ESSLA_PACK_ALWAYS, observe_dense_product));
  matrix->spmm.reorder = bench->turn % 5 ? ESSLA_REORDER_NEVER : ESSLA_REORDER_ALWAYS;
  for (EsslaKernel kernel = ESSLA_KERNEL_SLICED; kernel <= ESSLA_KERNEL_DENSE; kernel++)
    if (suits(species, kernel)) TRY(with_kernel(bench, matrix, kernel, ESSLA_PACK_ALWAYS, observe_dense_product));
  return ESSLA_OK;
}

/* A first product is timed whole, and a later one is then taken off it. */
static EsslaStatus observe_sparse_product(Bench *bench, Strategy strategy)
{
  const int    before   = bench->count;
  Observation *symbolic = observe(bench), *numeric = observe(bench);
  Estimate     estimate = {.strategy = strategy, .symbolic = symbolic->cost, .numeric = numeric->cost};
  TRY(essla_estimate_first_stage(bench->product, &estimate));
  if (!estimate.applies) {
    bench->count = before;
    return ESSLA_OK;
  }
  symbolic->cost              = estimate.symbolic;
  numeric->cost               = estimate.numeric;
  bench->product->format      = strategy.format;
  bench->product->accumulator = strategy.accumulator;
  TRY(time_batch(bench, compute_anew, 1, &symbolic->nanoseconds));
  TRY(time_task(bench, compute, &numeric->nanoseconds));
  symbolic->nanoseconds = fmax(symbolic->nanoseconds - numeric->nanoseconds, 0.1 * symbolic->nanoseconds);
  return ESSLA_OK;
}

/* Each species tries the CSR kernel, and two of the other strategies in turn. */
static EsslaStatus try_sparse(Bench *bench, const Species *species, EsslaMatrix *matrix)
{
  (void)species;
  TRY(essla_product_create(bench->turn % 7 == 6 ? ESSLA_PRODUCT_ABT : ESSLA_PRODUCT_AB, matrix, matrix, NULL, &bench->product));
  EsslaStatus status = ESSLA_OK;
  for (int k = 0; k < STRATEGIES && status == ESSLA_OK; k++)
    if (k == 0 || k % 3 == bench->turn % 3) status = observe_sparse_product(bench, essla_strategies[k]);
  essla_product_destroy(bench->product);
  return status;
}

typedef EsslaStatus Trial(Bench *bench, const Species *species, EsslaMatrix *matrix);

static EsslaStatus make_operands(Bench *bench, int64_t rows, int64_t columns)
{
  const bool   by_rows = bench->turn / 3 % 2;
  const size_t bytes   = (size_t)(rows * columns) * sizeof(double);
  bench->x = bench->y = (EsslaDense){NULL, rows, columns, by_rows ? columns : rows, by_rows ? ESSLA_ROW_MAJOR : ESSLA_COLUMN_MAJOR};
  TRY(bench->backend->allocate(bytes, &bench->x.values));
  TRY(bench->backend->allocate(bytes, &bench->y.values));
  return bench->backend->vectors->zero(&(Execution){0}, bench->x.values, bytes);
}

static EsslaStatus try_specimen(Bench *bench, const Species *species, double entries, int columns, Trial *trial)
{
  Specimen    specimen;
  EsslaStatus status = essla_make_specimen(bench->backend, species, entries, &specimen);
  bench->x.values = bench->y.values = NULL;
  if (status == ESSLA_OK) status = make_operands(bench, specimen.matrix->operands[ESSLA_NORMAL].csr.rows, columns);
  if (status == ESSLA_OK) {
    specimen.matrix->run.threads = 1;
    status                       = trial(bench, species, specimen.matrix);
  }
  bench->backend->release(bench->x.values);
  bench->backend->release(bench->y.values);
  essla_free_specimen(bench->backend, &specimen);
  return status;
}

/* Wide dense operands get a smaller matrix if its rows are short. */
static EsslaStatus try_species(Bench *bench, int which)
{
  const Species *species = &essla_species[which];
  const Sizes   *own     = &sizes[bench->backend->device];
  const double   length  = essla_mean_length(species);
  for (int size = 0; size < SIZES; size++) {
    bench->turn       = which + size;
    const int columns = 8 << 2 * (bench->turn % 3);
    TRY(try_specimen(bench, species, own->vectors[size], 1, try_vectors));
    TRY(try_specimen(bench, species, own->dense[size] * fmin(1, fmin(6 * length, 64) / columns), columns, try_dense));
    TRY(try_specimen(bench, species, own->sparse[size] / (length + species->hub / 3.0), 0, try_sparse));
  }
  return ESSLA_OK;
}

/* A GPU's first runs load its kernels, so they do not count. One species always runs, as one is always measured. */
static EsslaStatus warm_up(Bench *bench, double seconds)
{
  const double start = nanoseconds_now();
  for (int which = 0; which < WARM_UP_SPECIES && (which == 0 || seconds_since(start) < seconds); which++) TRY(try_species(bench, which));
  bench->count = 0;
  return ESSLA_OK;
}

static EsslaStatus try_all(Bench *bench, double seconds, EsslaProgress *progress, void *context)
{
  const double start = nanoseconds_now();
  if (bench->backend->device == ESSLA_DEVICE_CUDA) TRY(warm_up(bench, seconds / 2));
  for (int which = 0; which < essla_species_count; which++) {
    const double spent = seconds_since(start);
    if (which > 0 && spent * (which + 1) / which > seconds) break;
    if (progress) progress(context, fmin(fmax((double)which / essla_species_count, spent / seconds), 1));
    TRY(try_species(bench, which));
  }
  return ESSLA_OK;
}

/* It starts from the built-in constants, so that one calibration owes nothing to an earlier one. */
EsslaStatus essla_profile_calibrate(EsslaDevice device, double seconds, EsslaProgress *progress, void *context)
{
  Bench  bench = {0};
  double rates[RATES];
  REQUIRE(isgreater(seconds, 0), "calibration cannot take %g seconds: give a positive number", seconds);
  TRY(essla_find_backend(device, &bench.backend));
  TRY(essla_allocate(MOST_OBSERVATIONS * sizeof(Observation), &bench.observations));
  memcpy(rates, essla_builtin_rates[device], sizeof rates);
  Specimen      yardstick = {0};
  const Species even      = {.length = 16, .reach = 40, .run = 2, .block = 1};
  EsslaStatus   status =
      device == ESSLA_DEVICE_CPU ? essla_make_specimen(bench.backend, &even, even.length * YARDSTICK_ROWS, &yardstick) : ESSLA_OK;
  bench.yardstick = yardstick.matrix;
  if (bench.yardstick) bench.yardstick->pack = ESSLA_PACK_NEVER;
  if (status == ESSLA_OK) status = try_all(&bench, seconds, progress, context);
  essla_free_specimen(bench.backend, &yardstick);
  mark_slowed(&bench);
  if (status == ESSLA_OK) status = essla_fit_rates(bench.observations, bench.count, rates);
  free(bench.observations);
  TRY(status);
  essla_set_rates(device, rates);
  if (progress) progress(context, 1);
  return ESSLA_OK;
}
