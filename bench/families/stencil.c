/* lap7, var27, var27n and fem3: operators on a cubic grid in natural order, with a Dirichlet boundary.

   An entry off the diagonal is minus the weight of its edge. The diagonal is the sum of the row's weights, those of
   edges that leave the grid included, which makes the symmetric operators positive definite. */
#include "generators.h"
#include "random.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  int points;   /* 7 or 27 */
  int unknowns; /* a node */
  double (*weight)(uint64_t seed, int32_t from, int32_t to);
  uint64_t seed;
  int32_t  side;
  int      offset[27][3];
} Stencil;

static double unit_weight(uint64_t seed, int32_t from, int32_t to)
{
  (void)seed, (void)from, (void)to;
  return 1;
}

/* The nodes under the stencil, ascending, with negative numbers for those outside. Returns the count inside. */
static int find_neighbours(const Stencil *stencil, int32_t node, int32_t neighbour[27])
{
  const int32_t side = stencil->side, x = node % side, y = node / side % side, z = node / side / side;
  int           count = 0;

  for (int p = 0; p < stencil->points; p++) {
    const int32_t i = x + stencil->offset[p][0], j = y + stencil->offset[p][1], k = z + stencil->offset[p][2];
    const bool    inside = i >= 0 && i < side && j >= 0 && j < side && k >= 0 && k < side;

    neighbour[p] = inside ? (k * side + j) * side + i : -1 - p;
    count += inside;
  }
  return count;
}

static int32_t row_length(const void *context, int32_t row)
{
  const Stencil *stencil = context;
  int32_t        neighbour[27];

  return stencil->unknowns * find_neighbours(stencil, row / stencil->unknowns, neighbour);
}

static int32_t write_row(const void *context, int32_t row, int32_t *columns, double *values)
{
  const Stencil *stencil = context;
  int32_t        neighbour[27], length = 0, diagonal = 0;
  double         sum = 0;

  find_neighbours(stencil, row / stencil->unknowns, neighbour);
  for (int p = 0; p < stencil->points; p++) {
    for (int u = 0; u < stencil->unknowns; u++) {
      const int32_t column = neighbour[p] * stencil->unknowns + u;
      const double  weight = column == row ? 0 : stencil->weight(stencil->seed, row, column);

      sum += weight;
      if (column < 0) continue;
      if (column == row) diagonal = length;
      columns[length]  = column;
      values[length++] = -weight;
    }
  }
  values[diagonal] = sum;
  return length;
}

static const char *generate_stencil(Stencil *stencil, const FamilyRequest *request, Csr *matrix)
{
  const double nodes = (double)request->nonzeros / (stencil->points * stencil->unknowns * stencil->unknowns);

  stencil->seed = request->seed;
  stencil->side = (int32_t)fmax(2, ceil(cbrt(nodes)));
  for (int cell = 0, p = 0; cell < 27; cell++) {
    const int x = cell % 3 - 1, y = cell / 3 % 3 - 1, z = cell / 9 - 1;

    if (stencil->points == 7 && abs(x) + abs(y) + abs(z) > 1) continue;
    stencil->offset[p][0]   = x;
    stencil->offset[p][1]   = y;
    stencil->offset[p++][2] = z;
  }
  const int64_t rows = (int64_t)stencil->side * stencil->side * stencil->side * stencil->unknowns;

  return csr_build(&(RowSource){rows, rows, stencil, row_length, write_row}, matrix);
}

const char *generate_lap7(const FamilyRequest *request, Csr *matrix)
{
  return generate_stencil(&(Stencil){.points = 7, .unknowns = 1, .weight = unit_weight}, request, matrix);
}

const char *generate_var27(const FamilyRequest *request, Csr *matrix)
{
  return generate_stencil(&(Stencil){.points = 27, .unknowns = 1, .weight = random_symmetric_weight}, request, matrix);
}

const char *generate_var27n(const FamilyRequest *request, Csr *matrix)
{
  return generate_stencil(&(Stencil){.points = 27, .unknowns = 1, .weight = random_weight}, request, matrix);
}

const char *generate_fem3(const FamilyRequest *request, Csr *matrix)
{
  return generate_stencil(&(Stencil){.points = 27, .unknowns = 3, .weight = random_symmetric_weight}, request, matrix);
}
