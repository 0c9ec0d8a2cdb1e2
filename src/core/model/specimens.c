/* The matrices that calibration times. Between them they reach every kernel, coding and kind of miss. */
#include "core/error.h"
#include "core/memory.h"
#include "core/model/calibration.h"
#include <math.h>

enum { MOST_RADIUS = 3, MOST_NEIGHBOURS = 343 };

/* Unlike ones are neighbours, as a slow machine may not get to the last. */
const Species essla_species[] = {
    {.radius = 3, .kept = 1, .block = 1, .values = FILL_SYMMETRIC},
    {.radius = 5, .kept = 0.25, .block = 1},
    {.length = 12, .spread = 1.4, .reach = 1e9, .run = 1, .block = 1},
    {.radius = 2, .kept = 0.8, .block = 3},
    {.length = 120, .spread = 0.4, .reach = 300, .run = 12, .block = 1},
    {.length = 5, .block = 1, .hub = 900},
    {.radius = 1, .kept = 1, .block = 1, .values = FILL_BY_DIAGONAL},
    {.length = 5, .spread = 0.6, .reach = 2000, .run = 1, .block = 1},
    {.length = 200, .spread = 0.6, .reach = 2500, .run = 1, .block = 1},
    {.radius = 2, .kept = 0.85, .block = 1},
    {.length = 7, .spread = 1.0, .reach = 20000, .run = 1, .block = 1, .values = FILL_ONES},
    {.radius = 2, .kept = 0.5, .block = 6},
    {.length = 40, .spread = 0.3, .reach = 500, .run = 3, .block = 1, .values = FILL_SHORT},
    {.radius = 1, .kept = 1, .block = 1},
    {.length = 400, .spread = 0.2, .reach = 300, .run = 60, .block = 1},
    {.length = 16, .spread = 0.2, .reach = 60, .run = 2, .block = 1, .values = FILL_FEW},
    {.radius = 3, .kept = 0.4, .block = 2},
};

const int essla_species_count = sizeof essla_species / sizeof *essla_species;

static uint64_t scrambled(uint64_t a, uint64_t b)
{
  uint64_t bits = (a + 1) * 0x9e3779b97f4a7c15u + b * 0xd1b54a32d192ed03u;
  bits          = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
  bits          = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
  return bits ^ bits >> 31;
}

/* From 0 up to 1. */
static double drawn(uint64_t a, uint64_t b)
{
  return (double)(int64_t)(scrambled(a, b) >> 11) * 0x1p-53;
}

/* By rising offset, on a grid of that edge. */
static int list_neighbours(int radius, int32_t edge, int32_t *offsets)
{
  int count = 0;
  for (int z = -MOST_RADIUS; z <= MOST_RADIUS; z++)
    for (int y = -MOST_RADIUS; y <= MOST_RADIUS; y++)
      for (int x = -MOST_RADIUS; x <= MOST_RADIUS; x++)
        if (x * x + y * y + z * z <= radius) offsets[count++] = (z * edge + y) * edge + x;
  return count;
}

double essla_mean_length(const Species *species)
{
  int32_t offsets[MOST_NEIGHBOURS];
  return species->radius ? species->block * species->kept * list_neighbours(species->radius, 1, offsets) : species->length;
}

typedef struct {
  const Species *species;
  int32_t        nodes, edge, offsets[MOST_NEIGHBOURS], neighbours;
} Maker;

/* These three write a node's columns, in blocks, and return their count. Lines of the grid end, as a real one's do. */
static int32_t join_neighbours(const Maker *maker, int32_t node, int32_t *column)
{
  int32_t count = 0;
  for (int n = 0; n < maker->neighbours; n++) {
    const int32_t other = node + maker->offsets[n];
    if (other < 0 || other >= maker->nodes || (node % maker->edge == 0 && n < maker->neighbours / 2 && n % 3 == 0)) continue;
    column[count] = other;
    count += maker->species->kept == 1 || drawn((uint64_t)SMALLER(node, other), (uint64_t)LARGER(node, other)) < maker->species->kept;
  }
  return count;
}

static int32_t scatter_runs(const Maker *maker, int32_t node, int32_t *column)
{
  const Species *species = maker->species;
  const double   normal  = sqrt(-2 * log(1 - drawn((uint64_t)node, 1))) * cos(2 * M_PI * drawn((uint64_t)node, 2));
  const double   length  = species->length * exp(species->spread * (normal - species->spread / 2));
  const double   first = fmax(node - species->reach, 0), width = fmin(node + species->reach, maker->nodes) - first;
  const int32_t  runs  = (int32_t)fmin(ceil(length / species->run), floor(width / species->run));
  int32_t        count = 0;
  for (int32_t r = 0; r < runs; r++) {
    const int32_t begin = (int32_t)(first + width * r / runs), room = (int32_t)(first + width * (r + 1) / runs) - begin;
    const int32_t start = begin + (int32_t)(drawn((uint64_t)node, (uint64_t)r + 3) * (room - species->run + 1));
    for (int k = 0; k < SMALLER(species->run, room); k++) column[count++] = LARGER(start, begin) + k;
  }
  return count;
}

static int32_t join_hub(const Maker *maker, int32_t node, int32_t *column)
{
  const int32_t hub  = node - node % maker->species->hub,
                step = node == hub ? 1 : maker->species->hub / (int32_t)(1 + 5 * drawn((uint64_t)node, 0));
  int32_t count      = 0;
  for (int32_t other = hub; other < SMALLER(hub + maker->species->hub, maker->nodes); other += step)
    column[count++] = other == hub ? hub : SMALLER(other + (int32_t)(step * drawn((uint64_t)node, (uint64_t)other)), maker->nodes - 1);
  return count;
}

static double value_at(SpecimenValues values, int32_t row, int32_t column)
{
  const double random = drawn((uint64_t)(values == FILL_SYMMETRIC ? SMALLER(row, column) : row),
                              (uint64_t)(values == FILL_SYMMETRIC ? LARGER(row, column) : column));
  switch (values) {
  case FILL_BY_DIAGONAL: return row == column ? 6 : -1;
  case FILL_FEW: return 0.1 * (int)(8 * random);
  case FILL_SHORT: return (float)random;
  case FILL_ONES: return 1;
  default: return random;
  }
}

/* Rows that would overflow the arrays stay empty. */
static void fill_rows(const Maker *maker, int32_t *blocks, int32_t room, int32_t *row_start, int32_t *column, double *value)
{
  const int block = maker->species->block;
  int32_t   count = 0;
  row_start[0]    = 0;
  for (int32_t node = 0; node < maker->nodes; node++) {
    int32_t length = (maker->species->radius ? join_neighbours : maker->species->hub ? join_hub : scatter_runs)(maker, node, blocks);
    if ((int64_t)length * block * block > room - count) length = 0;
    for (int32_t row = node * block; row < (node + 1) * block; row++) {
      for (int32_t k = 0; k < length; k++)
        for (int c = 0; c < block; c++, count++) {
          column[count] = blocks[k] * block + c;
          value[count]  = value_at(maker->species->values, row, column[count]);
        }
      row_start[row + 1] = count;
    }
  }
}

EsslaStatus essla_make_specimen(const Backend *backend, const Species *species, double entries, Specimen *specimen)
{
  Maker maker      = {.species = species, .nodes = (int32_t)fmax(entries / essla_mean_length(species) / species->block, 64)};
  maker.edge       = (int32_t)fmax(cbrt(maker.nodes), 2 * MOST_RADIUS + 1);
  maker.neighbours = list_neighbours(species->radius, maker.edge, maker.offsets);
  *specimen        = (Specimen){0};

  const int64_t rows = (int64_t)maker.nodes * species->block,
                room = round_up((int64_t)(1.3 * essla_mean_length(species) * (double)rows), 64);
  const size_t bytes = (size_t)room * (sizeof(double) + sizeof(int32_t)) + ((size_t)rows + 1) * sizeof(int32_t);
  double      *host;
  TRY(essla_allocate(bytes + ((size_t)maker.nodes + MOST_NEIGHBOURS) * sizeof(int32_t), &host));
  int32_t *column = (int32_t *)(host + room), *row_start = column + room;
  fill_rows(&maker, row_start + rows + 1, (int32_t)room, row_start, column, host);
  if (backend->device == ESSLA_DEVICE_CPU) specimen->arrays = host;
  else {
    EsslaStatus status = backend->allocate(bytes, &specimen->arrays);
    if (status == ESSLA_OK) status = backend->copy(&(Execution){0}, specimen->arrays, host, bytes);
    free(host);
    TRY(status);
  }
  const double  *value   = specimen->arrays;
  const int32_t *pattern = (const int32_t *)(value + room);
  TRY(essla_matrix_create(backend->device, ESSLA_INDEX_INT32, ESSLA_SCALAR_FLOAT64, &specimen->matrix));
  TRY(essla_matrix_set_check(specimen->matrix, ESSLA_CHECK_NONE));
  TRY(essla_matrix_set_csr(specimen->matrix, rows, rows, pattern + room, pattern, value));
  return essla_count_entries(specimen->matrix);
}

void essla_free_specimen(const Backend *backend, Specimen *specimen)
{
  essla_matrix_destroy(specimen->matrix);
  backend->release(specimen->arrays);
}
