/* Products on the caller's CSR arrays, in place. */
#include "backends/cpu/kernels/decode.h"

INLINE void prefetch_entries(const double *value, const int32_t *column)
{
  prefetch(value, PREFETCH_BYTES);
  prefetch(column, PREFETCH_BYTES / 2);
}

void ISA_NAME(multiply_rows)(const Csr *csr, int32_t begin, int32_t end, Vectors vectors)
{
  const int32_t *column = csr->column, *row_start = csr->row_start;
  const double  *value = csr->value, *x = vectors.x;
  for (int64_t row = begin, k = row_start[begin]; row < end; row++) {
    const int64_t stop = row_start[row + 1];
    double        even = 0, odd = 0;
    prefetch_entries(value + k, column + k);
    for (; k + 4 <= stop; k += 4) {
      prefetch_entries(value + k + 4, column + k + 4);
      even += value[k] * x[column[k]] + value[k + 1] * x[column[k + 1]];
      odd += value[k + 2] * x[column[k + 2]] + value[k + 3] * x[column[k + 3]];
    }
    for (; k < stop; k++) even += value[k] * x[column[k]];
    finish_row(vectors, row, even + odd);
  }
}

/* Adds to y, and ignores z. */
void ISA_NAME(multiply_rows_transposed)(const Csr *csr, int32_t begin, int32_t end, Vectors vectors)
{
  const int32_t *column = csr->column, *row_start = csr->row_start;
  const double  *value = csr->value;
  for (int64_t row = begin, k = row_start[begin]; row < end; row++) {
    const double x = vectors.x[row];
    prefetch_entries(value + k, column + k);
    for (const int64_t stop = row_start[row + 1]; k < stop; k++) vectors.y[column[k]] += value[k] * x;
  }
}
