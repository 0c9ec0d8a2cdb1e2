/* The transposed pattern, by a counting sort on the columns. */
#include "backends/cpu/cpu.h"

EsslaStatus essla_cpu_transpose(const Execution *run, const Csr *csr, int32_t *row_start, int32_t *column, int32_t *source)
{
  (void)run;
  memset(row_start, 0, ((size_t)csr->columns + 1) * sizeof *row_start);
  for (int32_t k = 0; k < csr->entries; k++) row_start[csr->column[k]]++;
  for (int32_t c = 0; c < csr->columns; c++) row_start[c + 1] += row_start[c];
  /* Filling each row from its end leaves its start behind. */
  for (int32_t row = csr->rows - 1; row >= 0; row--)
    for (int32_t k = csr->row_start[row + 1] - 1; k >= csr->row_start[row]; k--) {
      const int32_t place = --row_start[csr->column[k]];
      column[place]       = row;
      source[place]       = k;
    }
  return ESSLA_OK;
}
