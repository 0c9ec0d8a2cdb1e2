/* Sampled products. A strip of the left row stays in registers while each of its entries gets a vector of partial sums. One tree
   of additions then reduces a vector's worth of those, from whatever rows. */
#include "backends/cpu/kernels/decode.h"
#include "backends/cpu/spmm/kernels/strip.h"

enum { RUN_ENTRIES = 128 }; /* whose partial sums stay in the first-level cache */

INLINE void add_strip(Strip strip, const Csr *csr, Range entries, int64_t row, Input left, Input right, Reals *partial)
{
  const int64_t lead = SMALLER(strip_lead(strip), csr->entries - entries.end);
  for (int64_t k = entries.begin; k < entries.end; row++) {
    const int64_t stop = SMALLER(csr->row_start[row + 1], entries.end);
    if (k == stop) continue;
    Reals held[MOST_SUMS];
    if (left.far) strip_prefetch(strip, input_row(strip, left, (int32_t)SMALLER(row + strip_lead(strip) / 4, csr->rows)));
    UNROLLED_FOR (int v = 0; v < strip.vectors; v++) held[v] = strip_load(strip, input_row(strip, left, (int32_t)row), v);
    for (; k < stop; k++) {
      if (right.far) strip_prefetch(strip, input_row(strip, right, csr->column[k + lead]));
      Reals sums[2] = {strip.offset ? partial[k - entries.begin] : (Reals){0}, {0}};
      UNROLLED_FOR (int v = 0; v < strip.vectors; v++)
        sums[v / 4 % 2] += held[v] * strip_load(strip, input_row(strip, right, csr->column[k]), v);
      partial[k - entries.begin] = strip.vectors > 4 ? sums[0] + sums[1] : sums[0];
    }
  }
}

/* Lane i is the total of vector i. */
INLINE Reals totals(Reals *sums)
{
  UNROLLED_FOR (int round = 1; round <= __builtin_ctz(REALS); round++) {
    const int half = REALS >> round;
    UNROLLED_FOR (int v = 0; v < half; v++) sums[v] = reals_zip(false, sums[v], sums[v + half]) + reals_zip(true, sums[v], sums[v + half]);
  }
  return sums[0];
}

static Input input_of(Dense operand, int64_t rows, int64_t columns)
{
  return (Input){operand.values, operand.row_stride * REAL_BYTES, UINT32_MAX, rows * columns * REAL_BYTES > L2_BYTES, false};
}

static void sample_rows(Csr csr, Range entries, int64_t row, DenseOperands operands, Real *values)
{
  const Input left = input_of(operands.y, csr.rows, operands.columns), right = input_of(operands.x, csr.columns, operands.columns);
  for (Range run = {entries.begin, entries.begin}; run.end < entries.end; run.begin = run.end) {
    Reals     partial[RUN_ENTRIES];
    const int count = SMALLER(entries.end - run.begin, RUN_ENTRIES);
    run.end += count;
    while (run.begin >= csr.row_start[row + 1]) row++;
    IN_STRIPS(MOST_SUMS, operands.columns, add_strip, &csr, run, row, left, right, partial)
    for (int k = count; k % REALS; k++) partial[k] = (Reals){0};
    for (int64_t k = 0; k < count; k += REALS) {
      Reals sums[REALS];
      prefetch(csr.column + run.begin + k, PREFETCH_BYTES);
      prefetch(values + run.begin + k, PREFETCH_BYTES);
      UNROLLED_FOR (int v = 0; v < REALS; v++) sums[v] = partial[k + v];
      if (k + REALS <= count) reals_store(values + run.begin + k, totals(sums));
      else reals_store_part(part_of((int)(count - k)), values + run.begin + k, totals(sums));
    }
  }
}

static void sample_strided(Csr csr, Range entries, int64_t row, DenseOperands operands, Real *values)
{
  for (int64_t k = entries.begin; k < entries.end; k++) {
    while (k >= csr.row_start[row + 1]) row++;
    const Real *left  = (const Real *)operands.y.values + row * operands.y.row_stride;
    const Real *right = (const Real *)operands.x.values + csr.column[k] * operands.x.row_stride;
    Real        sum   = 0;
    for (int64_t c = 0; c < operands.columns; c++) sum += left[c * operands.y.column_stride] * right[c * operands.x.column_stride];
    values[k] = sum;
  }
}

void TYPED_NAME(sample)(const Csr *csr, Range entries, int32_t first_row, const DenseOperands *operands, void *values)
{
  if (operands->x.column_stride == 1 && operands->y.column_stride == 1 && operands->columns > 1)
    sample_rows(*csr, entries, first_row, *operands, values);
  else sample_strided(*csr, entries, first_row, *operands, values);
}
