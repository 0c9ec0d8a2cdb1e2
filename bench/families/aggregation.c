/* A smoothed-aggregation prolongator, P = (I - w A / D) T, that any square matrix gets in a moment.

   A node whose neighbours are all free gathers them into an aggregate, and each node that is left joins a neighbour's. T maps
   an aggregate's unknowns to those of its nodes. D holds the rows' sums of magnitudes, which need no diagonal. */
#include "generators.h"

#include <math.h>
#include <stdlib.h>

static const double DAMPING = 4.0 / 3;
static const double HUB     = 2; /* a row this many times the mean length is no root: it would gather most of a power-law graph */

typedef struct {
  const Csr *A;
  int        block_size;
  int32_t   *aggregate; /* of each node, from 1; negative for a node that joined late, and 0 for one that is left out */
} Aggregation;

/* The aggregate of the first neighbour that was gathered by a root; 0 if none was, and -1 if there is no neighbour. */
static int32_t find_gathered_neighbour(const Aggregation *aggregation, int32_t node)
{
  const Csr    *A     = aggregation->A;
  const int32_t row   = node * aggregation->block_size;
  int32_t       found = -1;

  for (int32_t k = A->row_start[row]; k < A->row_start[row + 1] && found <= 0; k++) {
    const int32_t neighbour = A->column_index[k] / aggregation->block_size;

    if (neighbour != node) found = aggregation->aggregate[neighbour] > 0 ? aggregation->aggregate[neighbour] : 0;
  }
  return found;
}

static int32_t aggregate_nodes(const Aggregation *aggregation)
{
  const Csr    *A         = aggregation->A;
  const int     size      = aggregation->block_size;
  const int32_t nodes     = A->rows / size;
  int32_t      *aggregate = aggregation->aggregate, count = 0;

  for (int32_t node = 0, row = 0; node < nodes; node++, row += size) {
    if (A->row_start[row + 1] - A->row_start[row] > HUB * csr_nonzeros(A) / A->rows) continue;
    if (aggregate[node] || find_gathered_neighbour(aggregation, node)) continue;
    aggregate[node] = ++count;
    for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) aggregate[A->column_index[k] / size] = count;
  }
  for (int32_t node = 0; node < nodes; node++) {
    const int32_t joined = aggregate[node] ? 0 : find_gathered_neighbour(aggregation, node);

    if (joined > 0) aggregate[node] = -joined;
  }
  return count;
}

/* Adds to the coarse column of a fine one, and keeps the row sorted. */
static int32_t add_entry(const Aggregation *aggregation, int32_t fine, double value, int32_t length, int32_t *columns, double *values)
{
  const int32_t aggregate = abs(aggregation->aggregate[fine / aggregation->block_size]);
  const int32_t column    = (aggregate - 1) * aggregation->block_size + fine % aggregation->block_size;
  int32_t       place     = length;

  if (!aggregate) return length;
  while (place > 0 && columns[place - 1] >= column) place--;
  if (place == length || columns[place] != column) {
    for (int32_t k = length++; k > place; k--) {
      columns[k] = columns[k - 1];
      values[k]  = values[k - 1];
    }
    columns[place] = column;
    values[place]  = 0;
  }
  values[place] += value;
  return length;
}

static int32_t row_room(const void *context, int32_t row)
{
  const Csr *A = ((const Aggregation *)context)->A;

  return A->row_start[row + 1] - A->row_start[row] + 1;
}

static int32_t write_row(const void *context, int32_t row, int32_t *columns, double *values)
{
  const Csr *A         = ((const Aggregation *)context)->A;
  int32_t    length    = add_entry(context, row, 1, 0, columns, values);
  double     magnitude = 0;

  for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) magnitude += fabs(A->values[k]);
  for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++)
    length = add_entry(context, A->column_index[k], magnitude > 0 ? -DAMPING * A->values[k] / magnitude : 0, length, columns, values);
  return length;
}

const char *family_prolongator(const Csr *matrix, int block_size, Csr *prolongator)
{
  const Aggregation aggregation = {matrix, block_size, calloc(matrix->rows / block_size + 1, sizeof(int32_t))};
  const char       *error       = "no row has a neighbour to aggregate";

  *prolongator = (Csr){0};
  if (!aggregation.aggregate) return OUT_OF_MEMORY;

  const int64_t count = aggregate_nodes(&aggregation);

  if (count) error = csr_build(&(RowSource){matrix->rows, count * block_size, &aggregation, row_room, write_row}, prolongator);
  free(aggregation.aggregate);
  return error;
}
