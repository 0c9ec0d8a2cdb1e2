// SDDMM. Every thread answers for one entry, so the work is balanced. Eight lanes read the rows for their eight entries together,
// and then exchange their partial sums.
#include "backends/cuda/search.cuh"
#include "backends/cuda/spmm/chunks.cuh"

namespace essla
{

// The whole warp calls it, with rising entries.
DEVICE int32_t row_of_entry(const Csr &csr, int32_t entry)
{
  const auto    start = [&](int64_t row) { return __ldg(csr.row_start + row); };
  const int32_t first = warp_lower_bound(csr.rows, __shfl_sync(WHOLE_WARP, entry, 0) + 1, start);
  const int32_t near  = min(first + WARP, csr.rows);
  return lower_bound(csr.row_start, first, start(near) > entry ? near : csr.rows, entry + 1) - 1;
}

template <typename S, bool ALIGNED> static __global__ void sample_entries(Csr csr, Operand<S> left, Operand<S> right, S *values)
{
  const int32_t entry = min(thread_number(), csr.entries - int64_t{1}), row = row_of_entry(csr, entry), column = __ldcs(csr.column + entry);
  const int     own             = threadIdx.x % ROW_LANES;
  SumOf<S>      sums[ROW_LANES] = {};
  for (int32_t slab = 0; slab < left.columns; slab += ROW_LANES * CHUNK_SCALARS<S>) {
    const int32_t k = slab + own * CHUNK_SCALARS<S>;
    UNROLLED_FOR (int e = 0; e < ROW_LANES; e++) {
      const Chunk<S> a = left.template read_if<ALIGNED>(true, __shfl_sync(WHOLE_WARP, row, e, ROW_LANES), k);
      const Chunk<S> b = right.template read_if<ALIGNED>(true, __shfl_sync(WHOLE_WARP, column, e, ROW_LANES), k);
      UNROLLED_FOR (int i = 0; i < CHUNK_SCALARS<S>; i++)
        if (k < left.columns) sums[e] += static_cast<SumOf<S>>(a.at[i]) * static_cast<SumOf<S>>(b.at[i]);
    }
  }
  // In each round a lane keeps half of its entries, and gives its partner the others.
  UNROLLED_FOR (int half = ROW_LANES / 2; half > 0; half /= 2)
    UNROLLED_FOR (int e = 0; e < half; e++) {
      const bool upper = own & half;
      sums[e]          = (upper ? sums[e + half] : sums[e]) + __shfl_xor_sync(WHOLE_WARP, upper ? sums[e] : sums[e + half], half);
    }
  if (thread_number() < csr.entries) values[entry] = static_cast<S>(sums[0]);
}

static size_t repacked_bytes(const Csr &csr, Dense dense, int32_t rows, int32_t columns)
{
  return dense.column_stride == 1 ? 0 : size_t{1} * rows * columns * scalar_bytes(csr.scalar);
}

size_t sample_workspace_bytes(const Execution *, const Csr *csr, const DenseOperands *operands)
{
  return repacked_bytes(*csr, operands->x, csr->columns, operands->columns) +
         repacked_bytes(*csr, operands->y, csr->rows, operands->columns);
}

EsslaStatus sample(const Execution *run, const Csr *csr, const DenseOperands *operands, void *values)
{
  Dense       left = operands->y, right = operands->x;
  char *const second = static_cast<char *>(operands->workspace) + repacked_bytes(*csr, right, csr->columns, operands->columns);
  if (right.column_stride != 1) TRY(repack(run, csr->scalar, csr->columns, operands->columns, operands->workspace, &right));
  if (left.column_stride != 1) TRY(repack(run, csr->scalar, csr->rows, operands->columns, second, &left));
  return with_scalar(csr->scalar, [&](auto scalar) {
    using S = decltype(scalar);
    const Operand<S> a(left, *operands), b(right, *operands);
    return launch(a.aligned && b.aligned ? sample_entries<S, true> : sample_entries<S, false>, thread_for_each(csr->entries), run, *csr, a,
                  b, static_cast<S *>(values));
  });
}

} // namespace essla
