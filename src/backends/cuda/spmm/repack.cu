// From column-major to row-major, through shared memory.
#include "backends/cuda/spmm/chunks.cuh"

namespace essla
{

constexpr int REPACKED = 8 * SPMM_THREADS; // scalars in a block

template <typename S> static __global__ void repack_rows(Operand<S> from, S *to, int32_t rows, Slabs slabs)
{
  __shared__ S  staged[REPACKED + 2 * WARP];
  const int     height = REPACKED / slabs.width, row_bits = log2_of(height), column_bits = log2_of(slabs.width);
  const int64_t first_row = int64_t{slabs.unit()} * height;
  const int32_t slab      = slabs.first_column();
  UNROLLED_FOR (int turn = 0; turn < REPACKED / SPMM_THREADS; turn++) {
    const int i = turn * SPMM_THREADS + threadIdx.x, r = i & (height - 1), k = i >> row_bits;
    if (first_row + r < rows && slab + k < from.columns) start_copy(&staged[k * (height + 1) + r], from.at(first_row + r, slab + k));
  }
  wait_for_copies();
  UNROLLED_FOR (int turn = 0; turn < REPACKED / SPMM_THREADS; turn++) {
    const int i = turn * SPMM_THREADS + threadIdx.x, r = i >> column_bits, k = i & (slabs.width - 1);
    if (first_row + r < rows && slab + k < from.columns) to[(first_row + r) * from.columns + slab + k] = staged[k * (height + 1) + r];
  }
}

EsslaStatus repack(const Execution *run, EsslaScalarType scalar, int32_t rows, int32_t columns, void *room, Dense *dense)
{
  DenseOperands shape = {};
  shape.columns = shape.pass_columns = columns;
  const int   width                  = slab_width(shape, 1, WARP);
  const Slabs slabs(divide_up(rows, REPACKED / width), width, shape);
  const Dense from = *dense;
  *dense           = {room, columns, 1};
  return with_scalar(scalar, [&](auto value) {
    using S = decltype(value);
    return launch(repack_rows<S>, slabs.grid(), run, Operand<S>(from, shape), static_cast<S *>(room), rows, slabs);
  });
}

} // namespace essla
