/* A transposed fp64 product with a few columns, before the pattern is transposed. On one thread: rows scatter to the same rows of Y. */
#include "backends/cpu/spmm/spmm.h"

EsslaStatus essla_cpu_spmm_scatter(const Csr *csr, const DenseOperands *operands)
{
  const Dense   x = operands->x, y = operands->y;
  const int64_t columns = operands->columns;
  const double *from    = x.values;
  double       *to      = y.values;
  for (int64_t row = 0; !operands->add && row < csr->columns; row++)
    for (int64_t c = 0; c < columns; c++) to[row * y.row_stride + c * y.column_stride] = 0;
  for (int64_t row = 0; row < csr->rows; row++)
    for (int64_t c = 0, begin = csr->row_start[row], end = csr->row_start[row + 1]; c < columns && begin < end; c++) {
      const double factor = from[row * x.row_stride + c * x.column_stride];
      double      *column = to + c * y.column_stride;
      for (int64_t k = begin; k < end; k++) column[csr->column[k] * y.row_stride] += csr->value[k] * factor;
    }
  return ESSLA_OK;
}
