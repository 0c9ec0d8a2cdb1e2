/* pruned: a square layer of weights, 90% of them removed. As after pruning by magnitude, some rows and columns keep
   far more than others: a weight survives with a chance proportional to its row's and its column's importance. */
#include "generators.h"
#include "random.h"

#include <math.h>
#include <stdlib.h>

static const double DENSITY = 0.1;
static const double SPREAD  = 0.5; /* the standard deviation of the logarithm of importance */

typedef struct {
  int32_t  side;
  uint64_t seed;
  double  *importance; /* of the rows, then of the columns */
} Layer;

/* Log-normal with mean 1, by Box and Muller's transform. */
static double draw_importance(Random *random)
{
  const double radius = sqrt(-2 * log(1 - random_uniform(random, 0, 1)));
  const double normal = radius * cos(random_uniform(random, 0, 2 * M_PI));

  return exp(SPREAD * normal - SPREAD * SPREAD / 2);
}

/* Counts a row's survivors, and lists them if columns is not NULL. */
static inline int32_t find_survivors(const Layer *layer, int32_t row, int32_t *columns)
{
  const double  chance            = DENSITY * layer->importance[row];
  const double *column_importance = layer->importance + layer->side;
  Random        random            = random_open(layer->seed, row, 1);
  int32_t       count             = 0;

  for (int32_t column = 0; column < layer->side; column++) {
    const bool survives = random_uniform(&random, 0, 1) < chance * column_importance[column];

    if (columns && survives) columns[count] = column;
    count += survives;
  }
  return count;
}

static int32_t row_length(const void *context, int32_t row)
{
  return find_survivors(context, row, NULL);
}

static int32_t write_row(const void *context, int32_t row, int32_t *columns, double *values)
{
  const Layer  *layer  = context;
  const int32_t length = find_survivors(layer, row, columns);
  Random        random = random_open(layer->seed, row, 2);

  for (int32_t k = 0; k < length; k++) {
    const double excess = random_uniform(&random, -0.2, 0.2);

    values[k] = excess + copysign(0.05, excess); /* the small weights are the ones that went */
  }
  return length;
}

const char *generate_pruned(const FamilyRequest *request, Csr *matrix)
{
  const int32_t side   = (int32_t)ceil(sqrt((double)request->nonzeros / DENSITY));
  const Layer   layer  = {side, request->seed, malloc(2 * sizeof(double) * side)};
  Random        random = random_open(request->seed, 0, 0);

  if (!layer.importance) return OUT_OF_MEMORY;
  for (int32_t i = 0; i < 2 * side; i++) layer.importance[i] = draw_importance(&random);

  const char *error = csr_build(&(RowSource){side, side, &layer, row_length, write_row}, matrix);

  free(layer.importance);
  return error;
}
