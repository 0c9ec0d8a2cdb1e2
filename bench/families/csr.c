/* Builds a CSR matrix from its rows, in parallel. */
#include "generators.h"

#include <stdlib.h>
#include <string.h>

/* Small enough to share out R-MAT's long rows, which lie close together. */
enum { ROWS_A_TASK = 256 };

void csr_free(Csr *matrix)
{
  free(matrix->row_start);
  free(matrix->column_index);
  free(matrix->values);
  *matrix = (Csr){0};
}

static const char *make_room(const RowSource *source, Csr *matrix)
{
  int32_t *start = matrix->row_start;
  int64_t  total = 0;

#pragma omp parallel for schedule(dynamic, ROWS_A_TASK) reduction(+ : total)
  for (int32_t row = 0; row < matrix->rows; row++) {
    start[row + 1] = source->room(source->context, row);
    total += start[row + 1];
  }
  if (total > INT32_MAX) return TOO_LARGE;
  for (int32_t row = 0; row < matrix->rows; row++) start[row + 1] += start[row];
  matrix->column_index = malloc((total + 1) * sizeof(int32_t));
  matrix->values       = malloc((total + 1) * sizeof(double));
  return matrix->column_index && matrix->values ? NULL : OUT_OF_MEMORY;
}

static void close_gaps(const int32_t *length, Csr *matrix)
{
  int32_t next = 0;

  for (int32_t row = 0; row < matrix->rows; row++) {
    const int32_t start = matrix->row_start[row];

    if (start != next) {
      memmove(matrix->column_index + next, matrix->column_index + start, length[row] * sizeof(int32_t));
      memmove(matrix->values + next, matrix->values + start, length[row] * sizeof(double));
    }
    matrix->row_start[row] = next;
    next += length[row];
  }
  matrix->row_start[matrix->rows] = next;
}

const char *csr_build(const RowSource *source, Csr *matrix)
{
  *matrix = (Csr){0};
  if (source->rows >= INT32_MAX || source->columns >= INT32_MAX) return TOO_LARGE;
  matrix->rows      = (int32_t)source->rows;
  matrix->columns   = (int32_t)source->columns;
  matrix->row_start = calloc(source->rows + 1, sizeof(int32_t));

  int32_t    *length = calloc(source->rows + 1, sizeof(int32_t));
  const char *error  = matrix->row_start && length ? make_room(source, matrix) : OUT_OF_MEMORY;

  if (error) csr_free(matrix);
  else {
#pragma omp parallel for schedule(dynamic, ROWS_A_TASK)
    for (int32_t row = 0; row < matrix->rows; row++) {
      const int32_t start = matrix->row_start[row];

      length[row] = source->write(source->context, row, matrix->column_index + start, matrix->values + start);
    }
    close_gaps(length, matrix);
  }
  free(length);
  return error;
}
