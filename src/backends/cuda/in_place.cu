// The product on the caller's CSR arrays, with no preparation and no workspace. Rows plus entries are cut into equal
// windows, and a block takes the rows that start in its window. It puts their products in shared memory with coalesced
// loads, then adds up each row: with a thread if it is short, else with a warp. A last row that runs far past the
// window is added up by the whole block.
#include "backends/cuda/reads.cuh"
#include "backends/cuda/search.cuh"
#include <cub/block/block_reduce.cuh>

namespace essla
{

constexpr int ROW_WARPS = 4, ROW_THREADS = ROW_WARPS * WARP;
constexpr int PRODUCTS_PER_THREAD = 8, PRODUCTS = PRODUCTS_PER_THREAD * ROW_THREADS;
constexpr int WINDOW = PRODUCTS - 96; // so that an ordinary last row fits too

// Rows of one even length would otherwise meet in the same banks of shared memory.
DEVICE int padded(int place)
{
  return place + place / 16;
}

// The first row that starts at or after `work`.
DEVICE int32_t find_row(const Csr &csr, int64_t work)
{
  return warp_lower_bound(csr.rows, work, [&](int64_t row) { return __ldg(csr.row_start + row) + row; });
}

// This thread's products among the entries from `first` up to `end`, or zeros.
template <bool INDIRECT> DEVICE void multiply_entries(const Csr &csr, int64_t first, int32_t end, const double *x, double *products)
{
  const int count                       = min(end - first, int64_t{PRODUCTS}) - threadIdx.x;
  uint32_t  column[PRODUCTS_PER_THREAD] = {}, source[PRODUCTS_PER_THREAD] = {};
  double    value[PRODUCTS_PER_THREAD] = {};
  first += threadIdx.x;
  UNROLLED_FOR (int i = 0; i < PRODUCTS_PER_THREAD; i++) {
    stream_if<4>(i * ROW_THREADS < count, csr.column + first, i * ROW_THREADS, column[i]);
    if (INDIRECT) stream_if<4>(i * ROW_THREADS < count, csr.source + first, i * ROW_THREADS, source[i]);
    else stream_if(i * ROW_THREADS < count, csr.value + first + i * ROW_THREADS, value[i]);
  }
  UNROLLED_FOR (int i = 0; i < PRODUCTS_PER_THREAD; i++) {
    if (INDIRECT) read_if(i * ROW_THREADS < count, csr.value + source[i], value[i]);
    read_if(i * ROW_THREADS < count, x + column[i], products[i] = 0);
  }
  UNROLLED_FOR (int i = 0; i < PRODUCTS_PER_THREAD; i++) products[i] *= value[i];
}

// `products` starts at entry `first`. Neighbouring rows go to different warps, which spreads a run of long ones.
DEVICE void add_up_rows(const Csr &csr, int32_t begin, int32_t end, int32_t first, const double *products, Vectors vectors)
{
  const bool few = end - begin <= ROW_THREADS;
  for (int32_t base = begin; base < end; base += ROW_THREADS) {
    const int32_t row  = base + (few ? lane_number() * ROW_WARPS + threadIdx.x / WARP : threadIdx.x);
    const int32_t from = __ldg(csr.row_start + min(row, end)) - first, to = __ldg(csr.row_start + min(row + 1, end)) - first;
    double        sum = 0;
    if (to - from <= WARP)
      for (int32_t k = from; k < to; k++) sum += products[padded(k)];
    for (unsigned long_rows = __ballot_sync(WHOLE_WARP, to - from > WARP); long_rows; long_rows &= long_rows - 1) {
      const int     owner = __ffs(long_rows) - 1;
      const int32_t stop  = __shfl_sync(WHOLE_WARP, to, owner);
      double        part  = 0;
      for (int32_t k = __shfl_sync(WHOLE_WARP, from, owner) + lane_number(); k < stop; k += WARP) part += products[padded(k)];
      part = warp_sum(part);
      if (lane_number() == owner) sum = part;
    }
    if (row < end) finish_row(vectors, row, sum);
  }
}

template <bool INDIRECT> DEVICE void multiply_long_row(const Csr &csr, int32_t row, Vectors vectors)
{
  double sum = 0, products[PRODUCTS_PER_THREAD];
  for (int64_t first = csr.row_start[row]; first < csr.row_start[row + 1]; first += PRODUCTS) {
    multiply_entries<INDIRECT>(csr, first, csr.row_start[row + 1], vectors.x, products);
    UNROLLED_FOR (int i = 0; i < PRODUCTS_PER_THREAD; i++) sum += products[i];
  }
  sum = cub::BlockReduce<double, ROW_THREADS>().Sum(sum);
  if (threadIdx.x == 0) finish_row(vectors, row, sum);
}

template <bool INDIRECT> static __global__ void __launch_bounds__(ROW_THREADS, 10) multiply_rows(Csr csr, Vectors vectors)
{
  __shared__ double  products[PRODUCTS + PRODUCTS / 16];
  __shared__ int32_t bounds[2];
  const int          warp = threadIdx.x / WARP;
  if (warp < 2) bounds[warp] = find_row(csr, (int64_t{blockIdx.x} + warp) * WINDOW);
  __syncthreads();
  const int32_t begin = bounds[0], end = bounds[1];
  if (begin == end) return;
  const int32_t first = __ldg(csr.row_start + begin), last_start = __ldg(csr.row_start + end - 1), last_end = __ldg(csr.row_start + end);
  if (first == last_end && vectors.z == vectors.y) return; // as in most of a parallel matrix's off-diagonal block
  const bool last_is_long = last_end - first > PRODUCTS;

  double mine[PRODUCTS_PER_THREAD];
  multiply_entries<INDIRECT>(csr, first, last_is_long ? last_start : last_end, vectors.x, mine);
  UNROLLED_FOR (int i = 0; i < PRODUCTS_PER_THREAD; i++) products[padded(i * ROW_THREADS + threadIdx.x)] = mine[i];
  __syncthreads();
  add_up_rows(csr, begin, end - last_is_long, first, products, vectors);
  if (last_is_long) multiply_long_row<INDIRECT>(csr, end - 1, vectors);
}

EsslaStatus apply_in_place(const Execution *run, const Csr *csr, Vectors vectors)
{
  const Grid grid = {divide_up(int64_t{csr->rows} + csr->entries, WINDOW), ROW_THREADS};
  return launch(csr->source ? multiply_rows<true> : multiply_rows<false>, grid, run, *csr, vectors);
}

} // namespace essla
