// The tentative prolongator: Gram-Schmidt, twice, on each aggregate's rows of the modes. A warp takes an aggregate, or a block a huge one.
// Each thread keeps to the same rows, so only the sums pass between threads.
#include "backends/cuda/multigrid/multigrid.cuh"
#include "backends/cuda/solve/reduce.cuh"

namespace essla
{

constexpr int32_t HUGE_AGGREGATE = 4096; // rows; a warp would end long after all the rest
constexpr int     HUGE_THREADS   = 1024;

struct Factoring {
  const int32_t *member_start, *member; // the rows, by aggregate
  int32_t        aggregates, modes;
  const double  *fine;
  double        *tentative, *coarse;
};

// The rows without an aggregate sort last.
static __global__ void find_member_starts(int32_t rows, int32_t aggregates, const int32_t *sorted, int32_t *member_start)
{
  const int64_t i = thread_number();
  if (i > rows) return;
  const int32_t own = i < rows ? sorted[i] : NO_AGGREGATE;
  if (i == 0 || sorted[i - 1] != own) member_start[own == NO_AGGREGATE ? aggregates : own] = i;
}

// `threads` of them call it, and `add_up` adds a number over those.
template <int threads, typename AddUp> DEVICE void factor_aggregate(const Factoring &work, int32_t aggregate, AddUp add_up)
{
  const int     modes    = work.modes;
  const Range   members  = row_range(work.member_start, aggregate);
  double *const triangle = work.coarse + static_cast<int64_t>(aggregate) * modes * modes;
  const bool    records  = threadIdx.x % threads == 0;
  const auto    sum_over = [&](auto term) {
    double sum = 0;
    for (uint32_t i = members.begin + threadIdx.x % threads; i < members.end; i += threads)
      sum += term(static_cast<int64_t>(__ldg(work.member + i)) * modes);
    return add_up(sum);
  };
  double *const q = work.tentative;
  for (int m = 0; m < modes; m++) {
    const double before = sum_over([&](int64_t row) { return q[row + m] = work.fine[row + m], q[row + m] * q[row + m]; });
    double       after  = before;
    for (int step = 0; step < 2 * m; step++) {
      const int    earlier = step % m;
      const double share   = sum_over([&](int64_t row) { return q[row + earlier] * q[row + m]; });
      after                = sum_over([&](int64_t row) { return q[row + m] -= share * q[row + earlier], q[row + m] * q[row + m]; });
      if (records) triangle[earlier * modes + m] += share;
    }
    const double norm = mode_has_room(before, after) ? sqrt(after) : 0;
    sum_over([&](int64_t row) { return q[row + m] = norm > 0 ? q[row + m] / norm : 0; });
    if (records) triangle[m * modes + m] = norm;
  }
}

DEVICE bool is_huge(const Factoring &work, int64_t aggregate)
{
  return length_of(row_range(work.member_start, aggregate)) > HUGE_AGGREGATE;
}

static __global__ void factor_by_warps(Factoring work)
{
  const int64_t aggregate = thread_number() / WARP;
  if (aggregate < work.aggregates && !is_huge(work, aggregate))
    factor_aggregate<WARP>(work, aggregate, [](double x) { return warp_sum(x); });
}

// Each block has a stretch of HUGE_AGGREGATE members, whose last place lies in any huge aggregate that starts in it.
static __global__ __launch_bounds__(HUGE_THREADS) void factor_by_blocks(Factoring work, const int32_t *sorted)
{
  const int32_t first = blockIdx.x * HUGE_AGGREGATE, aggregate = sorted[first + HUGE_AGGREGATE - 1];
  if (aggregate != NO_AGGREGATE && work.member_start[aggregate] >= first && is_huge(work, aggregate))
    factor_aggregate<HUGE_THREADS>(work, aggregate, [](double x) { return block_sum(x); });
}

EsslaStatus factor_modes(const Execution *run, const LevelRows *rows, const Aggregates *aggregates, int32_t modes, const double *fine,
                         double *tentative, double *coarse)
{
  const size_t row_count = rows->local.rows, count = aggregates->count;
  if (row_count > 0) TRY(clear(run, tentative, row_count * modes * sizeof(double)));
  if (count == 0) return ESSLA_OK;
  TRY(clear(run, coarse, count * modes * modes * sizeof(double)));

  Scratch<int32_t> memory;
  TRY(memory.reserve(2 * row_count + count + 1));
  int32_t *const sorted = memory.data, *const member = sorted + row_count, *const member_start = member + row_count;
  TRY(sort_by_key(run, row_count, count, aggregates->of_row, sorted, member));
  TRY(launch(find_member_starts, thread_for_each(row_count + 1), run, row_count, count, sorted, member_start));
  const Factoring work = {member_start, member, aggregates->count, modes, fine, tentative, coarse};
  TRY(launch(factor_by_blocks, {rows->local.rows / HUGE_AGGREGATE, HUGE_THREADS}, run, work, sorted));
  return launch(factor_by_warps, team_for_each(count, Teams{WARP_BITS}), run, work);
}

} // namespace essla
