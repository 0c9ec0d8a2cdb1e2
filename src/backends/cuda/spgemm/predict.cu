// The size of a product, by the rule of core/spgemm/prediction.h: every row's multiplications, then the sampled rows' entries.
#include "backends/cuda/spgemm/teams.cuh"

namespace essla
{

constexpr int CENSUS_THREADS = 256;
constexpr int CENSUS_BLOCKS  = 1024; // enough to fill a device, and few enough that their totals do not queue
constexpr int ENTRIES_EACH   = 4;    // of a mean row, for each lane
constexpr int LONGEST_SHARE  = 32;   // a row with more for each lane gets the whole warp

// A count in shared memory, where only additions of 32 bits are native.
struct SplitCount {
  uint32_t low, high;

  __device__ void add(int64_t count)
  {
    const uint32_t own   = static_cast<uint32_t>(count);
    const uint32_t carry = static_cast<uint32_t>(count >> 32) + (atomicAdd(&low, own) + own < own);
    if (carry) atomicAdd(&high, carry);
  }
  __device__ int64_t total() const { return static_cast<int64_t>(high) << 32 | low; }
};

DEVICE bool descends(const Csr &csr, int64_t entry)
{
  return entry > 0 && __ldg(csr.column + entry) <= __ldg(csr.column + entry - 1);
}

// This thread's part of all the descents, less its part of those that only start a row.
DEVICE int count_disorder(const Csr &csr)
{
  const int64_t threads  = static_cast<int64_t>(gridDim.x) * blockDim.x;
  int           disorder = 0;
#pragma unroll 4
  for (int64_t entry = thread_number(); entry < csr.entries; entry += threads) disorder += descends(csr, entry);
  for (int64_t row = thread_number(); row < csr.rows; row += threads) {
    const Range entries = row_range(csr.row_start, row);
    disorder -= entries.begin < entries.end && descends(csr, entries.begin);
  }
  return disorder;
}

DEVICE int64_t sum_segments(const Factors &factors, Range entries, int lanes)
{
  int64_t sum = 0;
#pragma unroll 4
  for (uint32_t entry = entries.begin + (threadIdx.x & (lanes - 1)); entry < entries.end; entry += lanes) {
    const Range segment = selected_by(factors, entry);
    sum += segment.end - segment.begin;
  }
  for (int distance = lanes / 2; distance > 0; distance /= 2) sum += __shfl_xor_sync(WHOLE_WARP, sum, distance);
  return sum;
}

// Right in the first of a row's lanes.
DEVICE int64_t count_multiplications(const Factors &factors, Range entries, Teams teams)
{
  const bool is_long = entries.end - entries.begin > static_cast<uint32_t>(LONGEST_SHARE * teams.lanes());
  int64_t    count   = sum_segments(factors, is_long ? Range{} : entries, teams.lanes());
  for (unsigned owners = __ballot_sync(WHOLE_WARP, is_long && teams.member() == 0); owners; owners &= owners - 1) {
    const int     owner  = __ffs(owners) - 1;
    const Range   theirs = {__shfl_sync(WHOLE_WARP, entries.begin, owner), __shfl_sync(WHOLE_WARP, entries.end, owner)};
    const int64_t sum    = sum_segments(factors, theirs, WARP);
    if (lane_number() == owner) count = sum;
  }
  return count;
}

static __global__ void class_rows(Factors factors, Teams teams, int32_t *row_multiplications, Census *census)
{
  __shared__ SplitCount rows[ROW_CLASSES], multiplications[ROW_CLASSES];
  if (threadIdx.x < ROW_CLASSES) rows[threadIdx.x] = multiplications[threadIdx.x] = {};
  __syncthreads();

  int64_t fewest = 0;
  for (int64_t row = teams.in_grid(); __any_sync(WHOLE_WARP, row < factors.left.rows); row += gridDim.x * blockDim.x >> teams.bits()) {
    const Range   entries = row < factors.left.rows ? row_range(factors.left.row_start, row) : Range{};
    const int64_t count   = count_multiplications(factors, entries, teams);
    if (row >= factors.left.rows || teams.member() > 0) continue;
    if (row_multiplications) row_multiplications[row] = SMALLER(count, INT32_MAX);
    atomicAdd(&rows[class_of_row(count)].low, 1);
    multiplications[class_of_row(count)].add(count);
    // A row is no shorter than its mean segment.
    if (count > 0) fewest += count >> (32 - __clz(entries.end - entries.begin - 1));
  }

  int disorder;
  scan_team(CENSUS_THREADS, count_disorder(factors.right), &disorder);
  scan_team(CENSUS_THREADS, fewest, &fewest);
  if (threadIdx.x == 0) atomicAdd(&census->disorder, disorder), add_count(&census->fewest_entries, fewest);
  if (threadIdx.x >= ROW_CLASSES || rows[threadIdx.x].low == 0) return;
  add_count(&census->classes[threadIdx.x].rows, rows[threadIdx.x].total());
  add_count(&census->classes[threadIdx.x].multiplications, multiplications[threadIdx.x].total());
}

EsslaStatus take_census(const Execution *run, const Csr &left, const Csr &right, int32_t *multiplications, Census *on_device,
                        Census *census)
{
  const Teams   teams   = {SMALLER(bits_to_reach(static_cast<double>(left.entries) / left.rows / ENTRIES_EACH), WARP_BITS), 0};
  const int64_t threads = LARGER(static_cast<int64_t>(left.rows) * teams.lanes(), right.entries);
  const Grid    grid    = {SMALLER(divide_up(threads, CENSUS_THREADS), CENSUS_BLOCKS), CENSUS_THREADS};
  TRY(clear(run, on_device, sizeof *on_device));
  TRY(launch(class_rows, grid, run, Factors{left, right, false}, teams, multiplications, on_device));
  TRY(count_samples(run, left, right, on_device));
  return copy(run, census, on_device, sizeof *census);
}

Prediction prediction_from(const Census &census, int32_t columns)
{
  Prediction prediction = {0, predicted_entries(census.classes, columns)};
  for (const RowClass &row_class : census.classes) prediction.multiplications += row_class.multiplications;
  return prediction;
}

EsslaStatus predict_product(const Execution *run, const Csr *left, const Csr *right, Prediction *prediction)
{
  Scratch<Census> on_device;
  Census          census;
  TRY(on_device.reserve(1));
  TRY(take_census(run, *left, *right, nullptr, on_device.data, &census));
  *prediction = prediction_from(census, right->columns);
  return ESSLA_OK;
}

} // namespace essla
