/* Products on the caller's CSR arrays, in place. Each term is made in fp64, so no value is too large or too small for fp32 vectors. */
#include "backends/cpu/kernels/decode.h"

enum {
  /* A second loop costs a second mispredicted branch in each row, which only rows of this mean length repay. */
  UNROLLED_ROW = 20,
  /* Smaller arrays stay in the second-level cache, where prefetching only takes time. */
  CACHED_ENTRIES = 100000
};

INLINE void prefetch_entries(const Csr *csr, int64_t entry)
{
  prefetch(csr->value + entry, PREFETCH_BYTES);
  prefetch(csr->column + entry, PREFETCH_BYTES / 2);
}

INLINE void multiply_rows(bool unrolled, bool streamed, Csr csr, int64_t begin, int64_t end, Operands vectors)
{
  const int32_t *column = csr.column;
  const double  *value  = csr.value;
  const Real    *x      = vectors.x;
  for (int64_t row = begin, k = csr.row_start[begin]; row < end; row++) {
    const int64_t stop = csr.row_start[row + 1];
    double        even = 0, odd = 0;
    if (streamed) prefetch_entries(&csr, k);
    for (; unrolled && k + 4 <= stop; k += 4) {
      if (streamed) prefetch_entries(&csr, k + 4);
      even += value[k] * x[column[k]] + value[k + 1] * x[column[k + 1]];
      odd += value[k + 2] * x[column[k + 2]] + value[k + 3] * x[column[k + 3]];
    }
    for (; k < stop; k++) even += value[k] * x[column[k]];
    write_row(vectors, row - begin, (Real)(vectors.factor * (unrolled ? even + odd : even)));
  }
}

void REAL_NAME(multiply_rows)(const Csr *csr, int32_t begin, int32_t end, Operands vectors)
{
  const bool unrolled = csr->entries >= (int64_t)UNROLLED_ROW * csr->rows, streamed = csr->entries > CACHED_ENTRIES;
  if (unrolled && streamed) multiply_rows(true, true, *csr, begin, end, vectors);
  else if (unrolled) multiply_rows(true, false, *csr, begin, end, vectors);
  else if (streamed) multiply_rows(false, true, *csr, begin, end, vectors);
  else multiply_rows(false, false, *csr, begin, end, vectors);
}

/* Adds to the whole of y, and ignores z. */
void REAL_NAME(multiply_rows_transposed)(const Csr *csr, int32_t begin, int32_t end, Operands vectors)
{
  const int32_t *column = csr->column;
  const double  *value  = csr->value;
  Real          *y      = vectors.y;
  for (int64_t row = begin, k = csr->row_start[begin]; row < end; row++) {
    const double x = vectors.factor * ((const Real *)vectors.x)[row];
    for (const int64_t stop = csr->row_start[row + 1]; k < stop; k++) y[column[k]] += (Real)(value[k] * x);
  }
}
