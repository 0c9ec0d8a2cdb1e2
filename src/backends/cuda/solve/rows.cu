// The product in place with a group of lanes for each row, which share out its columns and then its entries. It does not balance
// uneven rows, but it waits for memory only three times, which suits the small operators of multigrid. It also takes several columns.
#include "backends/cuda/operands.cuh"

namespace essla
{

constexpr int ENTRIES_PER_LANE = 4; // in flight

template <typename Real> DEVICE double sum_entries(const Csr &csr, const Lane<Real, true> &lane, int64_t begin, int32_t end, int apart)
{
  const Real *x   = lane.start(lane.of.x);
  double      sum = 0;
#pragma unroll 1
  for (int64_t first = begin; first < end; first += ENTRIES_PER_LANE * apart) {
    const int count                    = end - first;
    uint32_t  column[ENTRIES_PER_LANE] = {}, source[ENTRIES_PER_LANE];
    double    a[ENTRIES_PER_LANE]      = {};
    Real      b[ENTRIES_PER_LANE]      = {};
    UNROLLED_FOR (int i = 0; i < ENTRIES_PER_LANE; i++) {
      source[i] = first + i * apart;
      read_if(i * apart < count, reinterpret_cast<const uint32_t *>(csr.column) + source[i], column[i]);
      if (csr.source) read_if(i * apart < count, reinterpret_cast<const uint32_t *>(csr.source) + source[i], source[i]);
    }
    UNROLLED_FOR (int i = 0; i < ENTRIES_PER_LANE; i++) read_if(i * apart < count, csr.value + source[i], a[i]);
    UNROLLED_FOR (int i = 0; i < ENTRIES_PER_LANE; i++) read_if(i * apart < count, lane.below(x, column[i]), b[i]);
    UNROLLED_FOR (int i = 0; i < ENTRIES_PER_LANE; i++) sum += a[i] * b[i];
  }
  return sum;
}

template <typename Real>
static __global__ void __launch_bounds__(PRODUCT_THREADS)
    multiply_by_rows(Csr csr, const __grid_constant__ Operands<Real> operands, int column_bits, int group_bits)
{
  Lane<Real, true> lane(operands, column_bits);
  const int        group = 1 << group_bits, place = (lane_number() & (group - 1)) >> column_bits;
  for (int64_t first = (thread_number() - lane_number()) >> group_bits; first < csr.rows;
       first += gridDim.x * PRODUCT_THREADS >> group_bits) {
    const int32_t row   = min(first + (lane_number() >> group_bits), int64_t{csr.rows});
    const int32_t begin = __ldg(csr.row_start + row), end = __ldg(csr.row_start + row + (row < csr.rows));
    const double  sum = sum_over_lanes(sum_entries(csr, lane, int64_t{begin} + place, end, group >> column_bits), lane.turns(), group);
    lane.finish(row < csr.rows && place == 0 && (begin < end || !operands.spares_empty_rows), row, sum);
  }
  lane.leave_dots(blockIdx.x);
}

static int group_bits(const FusedJob &job)
{
  const int entry_lanes = SMALLER(divide_up(job.csr->entries, int64_t{ENTRIES_PER_LANE} * job.csr->rows), WARP);
  return SMALLER(bits_to_cover(job.product.columns) + bits_to_cover(entry_lanes), bits_to_cover(WARP));
}

static int64_t blocks(const FusedJob &job)
{
  constexpr int MOST_BLOCKS = 16384; // they fill the GPU several times over, and leave few partial dots
  return SMALLER(divide_up(int64_t{job.csr->rows} << group_bits(job), PRODUCT_THREADS), MOST_BLOCKS);
}

static EsslaStatus multiply(const Execution *run, const FusedJob &job)
{
  return with_real(job, [&](auto real) {
    using Real = decltype(real);
    return launch(multiply_by_rows<Real>, {blocks(job), PRODUCT_THREADS}, run, *job.csr, Operands<Real>(job, blocks(job)),
                  bits_to_cover(job.product.columns), group_bits(job));
  });
}

const Method BY_ROWS = {blocks, multiply};

} // namespace essla
