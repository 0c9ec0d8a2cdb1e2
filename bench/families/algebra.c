/* Plain sparse products and transposes, for the prolongators and the right answers. */
#include "generators.h"

#include <omp.h>
#include <stdlib.h>

typedef struct {
  const Csr *A, *B;
  uint32_t  *marks; /* for each thread, one for each column of B */
} Factors;

static uint32_t *own_marks(const Factors *factors)
{
  return factors->marks + (size_t)omp_get_thread_num() * factors->B->columns;
}

/* A column's mark is the latest row that met it, plus one. */
static int32_t count_row(const void *context, int32_t row)
{
  const Factors *factors = context;
  const Csr     *A = factors->A, *B = factors->B;
  uint32_t      *marks  = own_marks(factors);
  int32_t        length = 0;

  for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) {
    const int32_t end = B->row_start[A->column_index[k] + 1];

    for (int32_t j = B->row_start[A->column_index[k]]; j < end; j++) {
      length += marks[B->column_index[j]] != row + 1U;
      marks[B->column_index[j]] = row + 1U;
    }
  }
  return length;
}

/* A column's mark is its place in the row, and holds only if that place agrees. */
static int32_t write_row(const void *context, int32_t row, int32_t *columns, double *values)
{
  const Factors *factors = context;
  const Csr     *A = factors->A, *B = factors->B;
  uint32_t      *marks  = own_marks(factors);
  uint32_t       length = 0;

  for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) {
    for (int32_t j = B->row_start[A->column_index[k]]; j < B->row_start[A->column_index[k] + 1]; j++) {
      const int32_t column = B->column_index[j];

      if (marks[column] >= length || columns[marks[column]] != column) {
        marks[column]    = length;
        columns[length]  = column;
        values[length++] = 0;
      }
      values[marks[column]] += A->values[k] * B->values[j];
    }
  }
  return (int32_t)length;
}

static Factors open_factors(const Csr *A, const Csr *B)
{
  return (Factors){A, B, calloc((size_t)omp_get_max_threads() * B->columns + 1, sizeof(uint32_t))};
}

const char *csr_multiply(const Csr *A, const Csr *B, Csr *product)
{
  const Factors factors = open_factors(A, B);

  *product          = (Csr){0};
  const char *error = factors.marks ? csr_build(&(RowSource){A->rows, B->columns, &factors, count_row, write_row}, product) : OUT_OF_MEMORY;

  free(factors.marks);
  return error;
}

int64_t csr_product_entries(const Csr *A, const Csr *B)
{
  const Factors factors = open_factors(A, B);
  int64_t       entries = 0;

  if (!factors.marks) return -1;
#pragma omp parallel for schedule(dynamic, 16) reduction(+ : entries)
  for (int32_t row = 0; row < A->rows; row++) entries += count_row(&factors, row);
  free(factors.marks);
  return entries;
}

int64_t csr_multiplications(const Csr *A, const Csr *B)
{
  int64_t count = 0;

#pragma omp parallel for reduction(+ : count)
  for (int32_t k = 0; k < csr_nonzeros(A); k++) count += B->row_start[A->column_index[k] + 1] - B->row_start[A->column_index[k]];
  return count;
}

const char *csr_transpose(const Csr *A, Csr *transpose)
{
  const size_t nonzeros = csr_nonzeros(A);
  int32_t     *start    = calloc(A->columns + 2UL, sizeof *start);

  *transpose = (Csr){A->columns, A->rows, start, malloc((nonzeros + 1) * sizeof(int32_t)), malloc((nonzeros + 1) * sizeof(double))};
  if (!start || !transpose->column_index || !transpose->values) {
    csr_free(transpose);
    return OUT_OF_MEMORY;
  }
  for (size_t k = 0; k < nonzeros; k++) start[A->column_index[k] + 2]++;
  for (int32_t column = 0; column < A->columns; column++) start[column + 2] += start[column + 1];
  for (int32_t row = 0; row < A->rows; row++) {
    for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) {
      const int32_t place = start[A->column_index[k] + 1]++;

      transpose->column_index[place] = row;
      transpose->values[place]       = A->values[k];
    }
  }
  return NULL;
}
