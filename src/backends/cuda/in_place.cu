// The product on the caller's CSR arrays, with no preparation and no workspace. Rows plus entries are cut into equal
// windows, and a block takes the rows that start in its window. It puts their products in shared memory with coalesced
// loads, then adds up each row: with a thread if it is short, else with a warp. A last row that runs far past the
// window is added up by the whole block.
#include "backends/cuda/operands.cuh"
#include "backends/cuda/search.cuh"
#include <cub/block/block_reduce.cuh>

namespace essla
{

constexpr int PRODUCTS_PER_THREAD = 8, PRODUCTS = PRODUCTS_PER_THREAD * PRODUCT_THREADS;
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
template <bool INDIRECT, typename Real>
DEVICE void multiply_entries(const Csr &csr, int64_t first, int32_t end, const Real *x, double *products)
{
  const int count                       = min(end - first, int64_t{PRODUCTS}) - threadIdx.x;
  uint32_t  column[PRODUCTS_PER_THREAD] = {}, source[PRODUCTS_PER_THREAD] = {};
  double    value[PRODUCTS_PER_THREAD]  = {};
  Real      factor[PRODUCTS_PER_THREAD] = {};
  first += threadIdx.x;
  UNROLLED_FOR (int i = 0; i < PRODUCTS_PER_THREAD; i++) {
    stream_if<4>(i * PRODUCT_THREADS < count, csr.column + first, i * PRODUCT_THREADS, column[i]);
    if (INDIRECT) stream_if<4>(i * PRODUCT_THREADS < count, csr.source + first, i * PRODUCT_THREADS, source[i]);
    else stream_if(i * PRODUCT_THREADS < count, csr.value + first + i * PRODUCT_THREADS, value[i]);
  }
  UNROLLED_FOR (int i = 0; i < PRODUCTS_PER_THREAD; i++) {
    if (INDIRECT) read_if(i * PRODUCT_THREADS < count, csr.value + source[i], value[i]);
    read_if(i * PRODUCT_THREADS < count, x + column[i], factor[i]);
  }
  UNROLLED_FOR (int i = 0; i < PRODUCTS_PER_THREAD; i++) products[i] = value[i] * factor[i];
}

// `products` starts at entry `first`. Neighbouring rows go to different warps, which spreads a run of long ones.
template <typename L> DEVICE void add_up_rows(const Csr &csr, int32_t begin, int32_t end, int32_t first, const double *products, L &lane)
{
  const bool few = end - begin <= PRODUCT_THREADS;
  for (int32_t base = begin; base < end; base += PRODUCT_THREADS) {
    const int32_t row  = base + (few ? lane_number() * PRODUCT_WARPS + threadIdx.x / WARP : threadIdx.x);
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
    lane.finish(row < end, row, sum);
  }
}

template <bool INDIRECT, typename L> DEVICE void multiply_long_row(const Csr &csr, int32_t row, L &lane)
{
  double sum = 0, products[PRODUCTS_PER_THREAD];
  for (int64_t first = csr.row_start[row]; first < csr.row_start[row + 1]; first += PRODUCTS) {
    multiply_entries<INDIRECT>(csr, first, csr.row_start[row + 1], lane.of.x, products);
    UNROLLED_FOR (int i = 0; i < PRODUCTS_PER_THREAD; i++) sum += products[i];
  }
  sum = cub::BlockReduce<double, PRODUCT_THREADS>().Sum(sum);
  lane.finish(threadIdx.x == 0, row, sum);
}

template <bool INDIRECT, typename L> DEVICE void multiply_window(const Csr &csr, L &lane)
{
  __shared__ double  products[PRODUCTS + PRODUCTS / 16];
  __shared__ int32_t bounds[2];
  const int          warp = threadIdx.x / WARP;
  if (warp < 2) bounds[warp] = find_row(csr, (int64_t{blockIdx.x} + warp) * WINDOW);
  __syncthreads();
  const int32_t begin = bounds[0], end = bounds[1];
  if (begin == end) return;
  const int32_t first = __ldg(csr.row_start + begin), last_start = __ldg(csr.row_start + end - 1), last_end = __ldg(csr.row_start + end);
  if (first == last_end && lane.of.spares_empty_rows) return;
  if (warp == PRODUCT_WARPS - 1) lane.fetch_rows(begin, end);
  const bool last_is_long = last_end - first > PRODUCTS;

  double mine[PRODUCTS_PER_THREAD];
  multiply_entries<INDIRECT>(csr, first, last_is_long ? last_start : last_end, lane.of.x, mine);
  UNROLLED_FOR (int i = 0; i < PRODUCTS_PER_THREAD; i++) products[padded(i * PRODUCT_THREADS + threadIdx.x)] = mine[i];
  __syncthreads();
  add_up_rows(csr, begin, end - last_is_long, first, products, lane);
  if (last_is_long) multiply_long_row<INDIRECT>(csr, end - 1, lane);
}

template <bool INDIRECT, typename Real>
static __global__ void __launch_bounds__(PRODUCT_THREADS, 10) multiply_by_windows(Csr csr, const __grid_constant__ Operands<Real> operands)
{
  Lane<Real, false> lane(operands);
  multiply_window<INDIRECT>(csr, lane);
  lane.leave_dots(blockIdx.x);
}

static int64_t windows(const FusedJob &job)
{
  return divide_up(int64_t{job.csr->rows} + job.csr->entries, WINDOW);
}

static EsslaStatus multiply(const Execution *run, const FusedJob &job)
{
  return with_real(job, [&](auto real) {
    using Real = decltype(real);
    return launch(job.csr->source ? multiply_by_windows<true, Real> : multiply_by_windows<false, Real>, {windows(job), PRODUCT_THREADS},
                  run, *job.csr, Operands<Real>(job, windows(job)));
  });
}

const Method BY_WINDOWS = {windows, multiply};

EsslaStatus apply_in_place(const Execution *run, const Csr *csr, Vectors vectors)
{
  return multiply(run, job_of(csr, nullptr, vectors));
}

} // namespace essla
