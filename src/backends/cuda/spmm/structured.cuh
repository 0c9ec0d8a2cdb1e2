// What the kernels for diagonal and block tiles share. They read the packed copy of vector products.
#pragma once
#include "backends/cuda/reads.cuh"
#include "backends/cuda/spmm/chunks.cuh"
#include "backends/cuda/watch.cuh"

namespace essla
{

struct TileProduct {
  Csr             csr;
  const Tile     *tiles;
  const uint8_t  *pattern, *values;
  const double   *watched;
  double          weight; // which undoes the plan's scale
  Operand<double> x, y;

  TileProduct(const Csr &matrix, const Plan &plan, const DenseOperands &operands)
      : csr(matrix), tiles(plan.tiles), pattern(plan.pattern), values(plan.values),
        watched(static_cast<const Schedule *>(plan.schedule)->watched), weight(unscale(&plan)), x(operands.x, operands),
        y(operands.y, operands)
  {
  }

  // If the values have moved, the block does these rows from the CSR arrays instead.
  __device__ bool fall_back(int32_t first_row, int rows, int32_t slab, int width) const
  {
    if (!values_moved<double>(csr, watched)) return false;
    for (int i = threadIdx.x; i < rows * width; i += SPMM_THREADS) {
      const int32_t row = first_row + i / width, column = slab + i % width;
      if (column < y.columns) y.finish(row, column, plain_sum(csr, x, row, column));
    }
    return true;
  }
};

// One of a tile's values, or zero.
template <bool FP64> DEVICE double value_if(bool wanted, const uint8_t *values, int coding, int32_t position)
{
  const Want want[1] = {{wanted, position}};
  double     value[1];
  Values<std::conditional_t<FP64, double, AnyCoding>, 1>(values, coding, want, true).get(want, value);
  return value[0];
}

} // namespace essla
