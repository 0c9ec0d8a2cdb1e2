/* mesh: the graph Laplacian of jittered grid points, in grid order, with an edge between every two within a radius. */
#include "generators.h"
#include "random.h"

#include <math.h>
#include <stdlib.h>

static const double JITTER = 0.4;  /* the most that a point moves along an axis, in grid spacings */
static const double RADIUS = 1.53; /* gives the mean row length below */
static const double SHIFT  = 0.01; /* added to the diagonal, to make the Laplacian definite */

enum {
  MEAN_ROW_LENGTH = 15,
  REACH           = 2, /* floor(RADIUS + 2 JITTER): how many grid steps away a neighbour can be */
  MOST_NEIGHBOURS = (2 * REACH + 1) * (2 * REACH + 1) * (2 * REACH + 1)
};

typedef struct {
  int32_t  side;
  uint64_t seed;
  double (*point)[3];
} Cloud;

static int32_t window_start(int32_t at)
{
  return at > REACH ? at - REACH : 0;
}

static int32_t window_end(const Cloud *cloud, int32_t at)
{
  return at + REACH < cloud->side ? at + REACH + 1 : cloud->side;
}

/* The points within the radius, ascending, the centre among them. Returns their count. */
static int32_t find_neighbours(const Cloud *cloud, int32_t centre, int32_t neighbour[MOST_NEIGHBOURS])
{
  const int32_t side = cloud->side, x = centre % side, y = centre / side % side, z = centre / side / side;
  const int32_t x_end = window_end(cloud, x), y_end = window_end(cloud, y), z_end = window_end(cloud, z);
  const double *here  = cloud->point[centre];
  int32_t       count = 0;

  for (int32_t k = window_start(z); k < z_end; k++) {
    for (int32_t j = window_start(y); j < y_end; j++) {
      for (int32_t i = window_start(x); i < x_end; i++) {
        const int32_t other = (k * side + j) * side + i;
        const double *there = cloud->point[other];
        const double  dx = there[0] - here[0], dy = there[1] - here[1], dz = there[2] - here[2];

        neighbour[count] = other;
        count += dx * dx + dy * dy + dz * dz < RADIUS * RADIUS;
      }
    }
  }
  return count;
}

static int32_t row_length(const void *context, int32_t row)
{
  int32_t neighbour[MOST_NEIGHBOURS];

  return find_neighbours(context, row, neighbour);
}

static int32_t write_row(const void *context, int32_t row, int32_t *columns, double *values)
{
  const Cloud  *cloud                      = context;
  int32_t       neighbour[MOST_NEIGHBOURS] = {0}, diagonal = 0;
  const int32_t length = find_neighbours(cloud, row, neighbour);
  double        sum    = SHIFT;

  for (int32_t k = 0; k < length; k++) {
    columns[k] = neighbour[k];
    if (columns[k] == row) diagonal = k;
    else {
      values[k] = -random_symmetric_weight(cloud->seed, row, columns[k]);
      sum -= values[k];
    }
  }
  values[diagonal] = sum;
  return length;
}

const char *generate_mesh(const FamilyRequest *request, Csr *matrix)
{
  const int32_t side = (int32_t)fmax(2, ceil(cbrt((double)request->nonzeros / MEAN_ROW_LENGTH))), points = side * side * side;
  const Cloud   cloud = {side, request->seed, malloc(points * sizeof(double[3]))};

  if (!cloud.point) return OUT_OF_MEMORY;
#pragma omp parallel for
  for (int32_t p = 0; p < points; p++) {
    const int32_t grid[3] = {p % side, p / side % side, p / side / side};
    Random        random  = random_open(request->seed, p, p);

    for (int axis = 0; axis < 3; axis++) cloud.point[p][axis] = grid[axis] + random_uniform(&random, -JITTER, JITTER);
  }
  const char *error = csr_build(&(RowSource){points, points, &cloud, row_length, write_row}, matrix);

  free(cloud.point);
  return error;
}
