/* The right answer of a sparse product C: the size of its pattern, and C x for a random x, taken one factor at a time. */
#include "reference.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double SPARE_BYTES = 64e6; /* what the target on memory allows beyond the matrices */

/* Replaces x by A x, and its magnitudes by |A| times them. */
static bool apply(const Csr *A, double **x, double **magnitudes)
{
  double *y = calloc(A->rows + 1UL, sizeof *y), *sums = calloc(A->rows + 1UL, sizeof *sums);

  if (y && sums) {
#pragma omp parallel for
    for (int32_t row = 0; row < A->rows; row++) {
      for (int32_t k = A->row_start[row]; k < A->row_start[row + 1]; k++) {
        y[row] += A->values[k] * (*x)[A->column_index[k]];
        sums[row] += fabs(A->values[k]) * (*magnitudes)[A->column_index[k]];
      }
    }
  }
  free(*x);
  free(*magnitudes);
  *x          = y;
  *magnitudes = sums;
  return y && sums;
}

static double longest_row(const Csr *A)
{
  int32_t longest = 0;

  for (int32_t row = 0; row < A->rows; row++)
    if (A->row_start[row + 1] - A->row_start[row] > longest) longest = A->row_start[row + 1] - A->row_start[row];
  return longest;
}

/* The factors are given from right to left. No term passes through more additions than their longest rows and C's have entries. */
static bool probe(const Csr *const factors[], int count, uint64_t seed, Reference *reference)
{
  const int32_t size    = factors[0]->columns;
  double        lengths = count, widest = 1;

  reference->inputs = reference->outputs = size;
  reference->x                           = reference_draw_vector(seed, 0, size);
  reference->expected                    = reference_draw_vector(seed, 0, size);
  reference->allowance                   = calloc(size + 1UL, sizeof(double));
  if (!reference->x || !reference->expected || !reference->allowance) return false;
  for (int32_t i = 0; i < size; i++) reference->allowance[i] = fabs(reference->x[i]);
  for (int i = 0; i < count; i++) {
    if (!apply(factors[i], &reference->expected, &reference->allowance)) return false;
    lengths += longest_row(factors[i]);
    widest *= longest_row(factors[i]);
  }
  lengths += fmin(widest, size);
  for (int32_t i = 0; i < size; i++) reference->allowance[i] = lengths * (DBL_EPSILON * reference->allowance[i] + DBL_MIN);
  return true;
}

static double csr_bytes(double rows, double entries)
{
  return rows * sizeof(int32_t) + entries * (sizeof(int32_t) + sizeof(double));
}

/* C = left times right. `operand` is the one that the target allows a transpose of. */
static bool count_product(const Csr *left, const Csr *right, const Csr *operand, Reference *reference)
{
  reference->entries = csr_product_entries(left, right);
  reference->multiplications += csr_multiplications(left, right);
  reference->allowed_bytes += 2 * csr_bytes(left->rows, (double)reference->entries) + csr_bytes(operand->columns, csr_nonzeros(operand));
  return reference->entries >= 0;
}

static bool fill_triple_product(const Csr *A, const Csr *P, uint64_t seed, Reference *reference)
{
  Csr  AP = {0}, transpose = {0};
  bool made = !csr_multiply(A, P, &AP) && !csr_transpose(P, &transpose);

  if (made) {
    reference->multiplications = csr_multiplications(A, P);
    reference->allowed_bytes += csr_bytes(AP.rows, csr_nonzeros(&AP));
    made = count_product(&transpose, &AP, P, reference) && probe((const Csr *[]){P, A, &transpose}, 3, seed, reference);
  }
  csr_free(&AP);
  csr_free(&transpose);
  return made;
}

bool reference_create_sparse(const Csr *A, const Csr *P, uint64_t seed, Reference *reference)
{
  *reference = (Reference){.matrix = A, .operation = P ? OPERATION_PTAP : OPERATION_SQUARE, .allowed_bytes = SPARE_BYTES};

  const bool made = P ? fill_triple_product(A, P, seed, reference)
                      : count_product(A, A, A, reference) && probe((const Csr *[]){A, A}, 2, seed, reference);

  if (!made) reference_free(reference);
  return made;
}

bool reference_accepts_entries(const Reference *reference, int64_t entries, char cause[CAUSE_LENGTH])
{
  if (entries == reference->entries) return true;
  snprintf(cause, CAUSE_LENGTH, "wrong result: it has %lld entries, not %lld", (long long)entries, (long long)reference->entries);
  return false;
}

bool reference_accepts_order(int32_t rows, const int32_t *row_start, const int32_t *columns, char cause[CAUSE_LENGTH])
{
  for (int32_t row = 0; row < rows; row++) {
    int descents = 0;

    for (int32_t k = row_start[row] - row_start[0] + 1; k < row_start[row + 1] - row_start[0]; k++)
      descents += columns[k] <= columns[k - 1];
    if (!descents) continue;
    snprintf(cause, CAUSE_LENGTH, "wrong result: a row is not sorted, or repeats a column");
    return false;
  }
  return true;
}
