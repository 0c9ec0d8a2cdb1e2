/* Sampled products. Each of a vector's worth of entries, from whatever rows, gets a vector of partial sums. One tree of
   additions then reduces them all. */
#include "backends/cpu/spmm/kernels/strip.h"

enum { LEAD_ENTRIES = 16 };

INLINE Reals partial_sums(const Real *left, const Real *right, int64_t columns, const Real *upcoming)
{
  Reals   even = {0}, odd = {0};
  int64_t c = 0;
  for (; c + REALS + REALS <= columns; c += REALS + REALS) {
    strip_prefetch((Strip){.vectors = 2}, (const char *)(upcoming + c));
    even += reals_load(left + c) * reals_load(right + c);
    odd += reals_load(left + c + REALS) * reals_load(right + c + REALS);
  }
  if (c < columns) prefetch(upcoming + c, 0);
  if (c + REALS <= columns) {
    even += reals_load(left + c) * reals_load(right + c);
    c += REALS;
  }
  if (c < columns) odd += reals_load_part(part_of((int)(columns - c)), left + c) * reals_load_part(part_of((int)(columns - c)), right + c);
  return even + odd;
}

/* Lane i is the total of vector i. */
INLINE Reals totals(Reals *sums)
{
  UNROLLED_FOR (int round = 1; round <= __builtin_ctz(REALS); round++)
    UNROLLED_FOR (int v = 0; v < REALS >> round; v++)
      sums[v] = reals_zip(false, sums[v], sums[v + (REALS >> round)]) + reals_zip(true, sums[v], sums[v + (REALS >> round)]);
  return sums[0];
}

static void sample_rows(Csr csr, Range entries, int64_t row, DenseOperands operands, Real *values)
{
  const Real *left = operands.y.values, *right = operands.x.values;
  for (int64_t first = entries.begin; first < entries.end; first += REALS) {
    const int count = (int)SMALLER(entries.end - first, REALS);
    Reals     sums[REALS];
    for (int lane = 0; lane < count; lane++) {
      const int64_t k = first + lane, later = SMALLER(k + LEAD_ENTRIES, entries.end - 1);
      while (k >= csr.row_start[row + 1]) row++;
      sums[lane] = partial_sums(left + row * operands.y.row_stride, right + csr.column[k] * operands.x.row_stride, operands.columns,
                                right + csr.column[later] * operands.x.row_stride);
    }
    for (int lane = count; lane < REALS; lane++) sums[lane] = (Reals){0};
    if (count == REALS) reals_store(values + first, totals(sums));
    else reals_store_part(part_of(count), values + first, totals(sums));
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
