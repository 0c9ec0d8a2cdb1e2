/* A level's way through a backend's table. */
#include "coarsen.h"

enum { MOST_ARRAYS = 16 };

typedef struct {
  const Backend *backend;
  Execution      run;
  void          *arrays[MOST_ARRAYS];
  int            array_count;
} Place;

/* Without `host`, every bit is set, which no output may show. */
static void *put(Place *place, const void *host, int64_t count, size_t size)
{
  const size_t bytes  = (size_t)count * size;
  void        *poison = memset(zeroed(bytes, 1), 0xff, bytes), **array = &place->arrays[place->array_count++];
  must(place->backend->allocate(bytes, (void *)array));
  must(place->backend->copy(&place->run, *array, host ? host : poison, bytes));
  free(poison);
  return *array;
}

static void *get(const Place *place, const void *array, int64_t count, size_t size)
{
  void *host = zeroed((size_t)count, size);
  must(place->backend->copy(&place->run, host, array, (size_t)count * size));
  return host;
}

static Csr put_matrix(Place *place, const Sample *sample)
{
  if (!sample->rows) return (Csr){0};
  Csr csr       = {.rows = sample->rows, .columns = sample->columns, .entries = entries_of(sample)};
  csr.row_start = put(place, sample->row_start, csr.rows + 1, sizeof(int32_t));
  csr.column    = put(place, sample->column, csr.entries, sizeof(int32_t));
  csr.value     = put(place, sample->value, csr.entries, sizeof(double));
  return csr;
}

static LevelRows put_level(Place *place, const Level *level)
{
  const int32_t count    = level->matrix.rows;
  double       *diagonal = zeroed((size_t)count, sizeof *diagonal);
  LevelRows     rows     = {.local = put_matrix(place, &level->matrix), .block = level->block};
  for (int32_t row = 0; row < count; row++) diagonal[row] = diagonal_of(&level->matrix, row);
  rows.remote   = put_matrix(place, &level->ghosts);
  rows.diagonal = put(place, diagonal, count, sizeof *diagonal);
  free(diagonal);
  return rows;
}

static void prolong(Place *place, const Level *level, const LevelRows *rows, Aggregates *aggregates, Outcome *outcome)
{
  const MultigridBackend *table     = place->backend->multigrid;
  const int32_t           modes     = level->modes;
  Csr                     p         = {.rows = rows->local.rows, .columns = aggregates->count * modes};
  const int64_t           fine_size = (int64_t)p.rows * modes, coarse_size = (int64_t)p.columns * modes;
  const double           *fine   = put(place, level->near_null, fine_size, sizeof(double));
  double                 *values = put(place, NULL, fine_size, sizeof(double)), *coarse = put(place, NULL, coarse_size, sizeof(double));
  const Tentative         tentative = {aggregates, modes, values, coarse};
  int32_t                *row_start, *column;
  must(table->factor_modes(&place->run, rows, aggregates, modes, fine, values, coarse));
  must(table->find_prolongator(&place->run, rows, &tentative, &row_start, &column, &p.entries));
  table->release_aggregates(aggregates);
  p.row_start      = row_start;
  p.column         = column;
  double *smoothed = put(place, NULL, p.entries, sizeof(double));
  must(table->smooth(&place->run, rows, &tentative, DAMPING, &p, smoothed));

  outcome->tentative   = get(place, values, fine_size, sizeof(double));
  outcome->coarse      = get(place, coarse, coarse_size, sizeof(double));
  outcome->prolongator = (Sample){p.rows, p.columns, get(place, row_start, p.rows + 1, sizeof(int32_t)),
                                  get(place, column, p.entries, sizeof(int32_t)), get(place, smoothed, p.entries, sizeof(double))};
  place->backend->release(row_start);
  place->backend->release(column);
}

Outcome coarsen(const Level *level, EsslaDevice where, int threads)
{
  Place place = {.run = {.threads = threads}};
  must((where == ESSLA_DEVICE_CUDA ? essla_cuda_backend : essla_cpu_backend)(&place.backend));
  LevelRows  rows       = put_level(&place, level);
  Aggregates aggregates = {.of_row = put(&place, NULL, rows.local.rows, sizeof(int32_t))};
  must(place.backend->multigrid->aggregate(&place.run, &rows, level->threshold, &aggregates));
  Outcome outcome = {.count = aggregates.count, .of_row = get(&place, aggregates.of_row, rows.local.rows, sizeof(int32_t))};
  rows.remote     = (Csr){0};
  if (aggregates.count) prolong(&place, level, &rows, &aggregates, &outcome);
  else place.backend->multigrid->release_aggregates(&aggregates);
  while (place.array_count) place.backend->release(place.arrays[--place.array_count]);
  return outcome;
}

void free_outcome(Outcome *outcome)
{
  free(outcome->of_row);
  free(outcome->tentative);
  free(outcome->coarse);
  free_matrix(&outcome->prolongator);
}
