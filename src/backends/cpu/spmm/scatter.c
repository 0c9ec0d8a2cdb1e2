/* A transposed fp64 product with a few columns, before the pattern is transposed. On one thread: rows scatter to the same rows of Y. */
#include "backends/cpu/spmm/spmm.h"

static void scatter_columns(const Csr *csr, const DenseOperands *operands, int64_t first, int64_t end)
{
  const Dense   x = operands->x, y = operands->y;
  const double *from = x.values;
  double       *to   = y.values;
  for (int64_t row = 0; !operands->add && row < csr->columns; row++)
    for (int64_t c = first; c < end; c++) to[row * y.row_stride + c * y.column_stride] = 0;
  for (int64_t row = 0; row < csr->rows; row++)
    for (int64_t c = first, begin = csr->row_start[row], stop = csr->row_start[row + 1]; c < end && begin < stop; c++) {
      const double factor = from[row * x.row_stride + c * x.column_stride];
      double      *column = to + c * y.column_stride;
      for (int64_t k = begin; k < stop; k++) column[csr->column[k] * y.row_stride] += csr->value[k] * factor;
    }
}

/* Columns that share no cache lines go one by one, so that more of each stays in cache. */
EsslaStatus essla_cpu_spmm_scatter(const Csr *csr, const DenseOperands *operands)
{
  const int64_t together = operands->y.column_stride == 1 ? operands->columns : 1;
  for (int64_t first = 0; first < operands->columns; first += together) scatter_columns(csr, operands, first, first + together);
  return ESSLA_OK;
}
