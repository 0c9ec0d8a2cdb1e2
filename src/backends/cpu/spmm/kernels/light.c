/* Light rows, from CSR arrays. A row's sums stay in registers while each entry adds a row of X to them. */
#include "backends/cpu/kernels/decode.h"
#include "backends/cpu/spmm/kernels/strip.h"
#include <stdlib.h>

enum {
  CHAINS      = 4,  /* independent sums that hide the latency of a multiply-add */
  LEAD_ROWS   = 8,  /* of a reordered Y */
  CHAINED_ROW = 24, /* a second loop costs a second mispredicted branch, which only so long a row repays */
};

INLINE Real value_of(const Csr *csr, int64_t entry)
{
  return ((const Real *)csr->typed_value)[csr->source ? csr->source[entry] : entry];
}

INLINE void add_entry(Strip strip, const Csr *csr, int64_t entry, int64_t lead, Input x, Reals *sums)
{
  if (x.far && !x.reused) strip_prefetch(strip, input_row(strip, x, csr->column[entry + lead]));
  strip_add(strip, value_of(csr, entry), input_row(strip, x, csr->column[entry]), sums);
}

/* Only the last step, into the first-level cache: a distant prefetch that skips some lines makes the hardware lose the stream. */
INLINE void prefetch_short_row(const Csr *csr, int64_t entry)
{
  enum { LEAD_ENTRIES = 64 };
  const char *values = (const char *)((const Real *)csr->typed_value + entry + LEAD_ENTRIES);
  __builtin_prefetch(values);
  __builtin_prefetch(values + LINE_BYTES);
  __builtin_prefetch(csr->column + entry + LEAD_ENTRIES);
}

INLINE void prefetch_entries(const Csr *csr, int64_t entry)
{
  prefetch((const Real *)csr->typed_value + entry, PREFETCH_BYTES);
  prefetch(csr->column + entry, PREFETCH_BYTES);
}

INLINE void multiply_rows(Strip strip, Csr csr, Range rows, Input x, Output y)
{
  const int chains = LARGER(SMALLER(2 * CHAINS / strip.vectors, CHAINS), 1);
  int64_t   lead   = strip_lead(strip);
  if (csr.row_start[rows.end] + lead > csr.entries) lead = 0;
  for (int64_t row = rows.begin, k = csr.row_start[row]; row < rows.end; row++) {
    const int64_t stop = csr.row_start[row + 1];
    Reals         sums[MOST_SUMS];
    strip_clear(strip, sums);
    prefetch_short_row(&csr, k);
    if (y.row && y.write != WRITE_STREAM && row + LEAD_ROWS < rows.end)
      strip_prefetch(strip, output_row(&y, row - rows.begin + LEAD_ROWS) + strip.offset);
    if (x.far && x.reused && stop > k) strip_prefetch(strip, input_row(strip, x, csr.column[stop - 1]) + strip_lead(strip) * x.stride);
    if (stop - k >= CHAINED_ROW) {
      UNROLLED_FOR (int64_t c = 1; c < chains; c++) strip_clear(strip, sums + c * strip.vectors);
      for (; k + CHAINS <= stop; k += CHAINS) {
        prefetch_entries(&csr, k);
        UNROLLED_FOR (int64_t c = 0; c < CHAINS; c++) add_entry(strip, &csr, k + c, lead, x, sums + c % chains * strip.vectors);
      }
      UNROLLED_FOR (int v = strip.vectors; v < chains * strip.vectors; v++) sums[v % strip.vectors] += sums[v];
    }
    for (; k < stop; k++) add_entry(strip, &csr, k, lead, x, sums);
    strip_write(strip, sums, output_row(&y, row - rows.begin), y.write);
  }
}

/* Whether sampled rows are long, and reach about the same columns as the rows before them. */
static bool follows_bands(const Csr *csr, Range rows)
{
  enum { SAMPLES = 8, SPACING = 7, LEAST_ROW = 8, NEAR_COLUMNS = 32 };
  if (rows.end - rows.begin <= SAMPLES * SPACING) return false;
  int steady = 0;
  for (int64_t sample = 0; sample < SAMPLES; sample++) {
    const int32_t *start = csr->row_start + rows.begin + sample * SPACING, *column = csr->column;
    const int32_t  first = start[1] - start[0], second = start[2] - start[1];
    if (SMALLER(first, second) < LEAST_ROW) continue;
    steady += abs(column[start[2] - 1] - column[start[1] - 1]) <= NEAR_COLUMNS &&
              abs(column[start[1] + second / 2] - column[start[0] + first / 2]) <= NEAR_COLUMNS;
  }
  return 2 * steady > SAMPLES;
}

void TYPED_NAME(light)(const Csr *csr, Range rows, const Input *x, const Output *y, int columns)
{
  /* The hardware follows bands of X by itself, and with one cache line an entry, a prefetch costs as much as the product. */
  Input input = *x;
  if (input.far && columns * REAL_BYTES <= LINE_BYTES) input.far = !follows_bands(csr, rows);
  if (csr->source || (input.far && !input.reused)) {
    IN_STRIPS(MOST_SUMS, columns, multiply_rows, *csr, rows, input, *y)
    return;
  }
  input.reused = true; /* so this copy of the loop tests nothing for each entry */
  IN_STRIPS(MOST_SUMS, columns, multiply_rows, *csr, rows, input, *y)
}

INLINE void multiply_strided(int columns, Csr csr, Range rows, Dense x, int64_t first_column, Output y)
{
  const Real *from = (const Real *)x.values + first_column * x.column_stride;
  for (int64_t row = rows.begin, k = csr.row_start[row]; row < rows.end; row++) {
    Real sums[CHAINS] = {0};
    for (const int64_t stop = csr.row_start[row + 1]; k < stop; k++)
      UNROLLED_FOR (int c = 0; c < columns; c++) sums[c] += value_of(&csr, k) * from[csr.column[k] * x.row_stride + c * x.column_stride];
    UNROLLED_FOR (int c = 0; c < columns; c++) {
      Real *to = (Real *)(output_row(&y, row - rows.begin) + (first_column + c) * y.column_stride);
      *to      = y.write == WRITE_ADD ? *to + sums[c] : sums[c];
    }
  }
}

/* Without vectors, for an X that is not worth repacking. */
void TYPED_NAME(strided)(const Csr *csr, Range rows, const Dense *x, const Output *y, int columns)
{
  int first = 0;
  for (; first + CHAINS <= columns; first += CHAINS) multiply_strided(CHAINS, *csr, rows, *x, first, *y);
  if (columns - first == 3) multiply_strided(3, *csr, rows, *x, first, *y);
  else if (columns - first == 2) multiply_strided(2, *csr, rows, *x, first, *y);
  else if (columns - first == 1) multiply_strided(1, *csr, rows, *x, first, *y);
}
