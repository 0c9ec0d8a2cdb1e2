/* rmat: a directed R-MAT graph, its vertices numbered as drawn and its repeated edges merged.

   R-MAT picks a quadrant for each bit of an edge's (row, column). Here the row comes first: its number of edges is a
   Poisson variate about its share. They then fall left or right, a bit at a time, and so arrive in sorted order. */
#include "generators.h"
#include "random.h"

#include <math.h>

static const double QUADRANT[2][2] = {{0.57, 0.19}, {0.19, 0.05}};

enum { EDGES_A_VERTEX = 16, MOST_BITS = 32 };

typedef struct {
  int      bits;
  uint64_t seed;
  double   half[2];  /* the chance that a row's bit is 0, or 1 */
  uint64_t right[2]; /* given that bit, random bits below this set the column's */
} Rmat;

/* Edges whose columns agree except in their lowest bits, which are still open. */
typedef struct {
  int32_t column, edges;
  int     open_bits;
} Bundle;

/* Knuth's product of uniform variates, on pieces of the mean small enough not to underflow. */
static int32_t poisson(Random *random, double mean)
{
  const int    pieces = (int)(mean / 256) + 1;
  const double limit  = exp(-mean / pieces);
  int32_t      count  = 0;

  for (int piece = 0; piece < pieces; piece++) {
    double product = 1;

    while ((product *= random_uniform(random, 0, 1)) > limit) count++;
  }
  return count;
}

static int32_t count_edges(const void *context, int32_t row)
{
  const Rmat *rmat   = context;
  Random      random = random_open(rmat->seed, row, -1);
  double      mean   = EDGES_A_VERTEX;

  for (int bit = 0; bit < rmat->bits; bit++) mean *= 2 * rmat->half[row >> bit & 1];
  return poisson(&random, mean);
}

static int32_t write_row(const void *context, int32_t row, int32_t *columns, double *values)
{
  const Rmat *rmat             = context;
  Random      random           = random_open(rmat->seed, row, -2);
  Bundle      stack[MOST_BITS] = {{0, count_edges(rmat, row), rmat->bits}};
  int         depth            = stack[0].edges > 0;
  int32_t     length           = 0;

  while (depth > 0) {
    Bundle bundle = stack[--depth];
    int    bit    = bundle.open_bits;

    while (bit > 0 && bundle.edges > 1) {
      const uint64_t threshold = rmat->right[row >> --bit & 1];
      int32_t        right     = 0;

      for (int32_t edge = 0; edge < bundle.edges; edge++) right += random_bits(&random) < threshold;
      if (right == bundle.edges) bundle.column |= 1 << bit;
      else if (right > 0) {
        stack[depth++] = (Bundle){bundle.column | 1 << bit, right, bit};
        bundle.edges -= right;
      }
    }
    while (bit-- > 0) bundle.column |= (random_bits(&random) < rmat->right[row >> bit & 1]) << bit;
    columns[length]  = bundle.column;
    values[length++] = random_uniform(&random, 0.1, 1.9);
  }
  return length;
}

const char *generate_rmat(const FamilyRequest *request, Csr *matrix)
{
  Rmat          rmat     = {.bits = (int)fmax(1, round(log2((double)request->nonzeros / EDGES_A_VERTEX))), .seed = request->seed};
  const int64_t vertices = (int64_t)1 << rmat.bits;

  for (int bit = 0; bit < 2; bit++) {
    rmat.half[bit]  = QUADRANT[bit][0] + QUADRANT[bit][1];
    rmat.right[bit] = (uint64_t)(QUADRANT[bit][1] / rmat.half[bit] * 0x1p64);
  }
  return csr_build(&(RowSource){vertices, vertices, &rmat, count_edges, write_row}, matrix);
}
