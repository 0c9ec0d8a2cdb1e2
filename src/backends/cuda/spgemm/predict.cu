// The size of a product, by the rule of core/spgemm/prediction.h: every row's multiplications, then the sampled rows' entries.
#include "backends/cuda/spgemm/teams.cuh"
#include <cmath>
#include <mutex>

namespace essla
{

constexpr int CENSUS_THREADS = 256;
constexpr int CENSUS_BLOCKS  = 1024; // enough to fill a device, and few enough that their totals do not queue
constexpr int ENTRIES_EACH   = 4;    // of a mean row, for each lane
constexpr int LONGEST_SHARE  = 32;   // a row with more for each lane gets the whole warp

// Where only the entries are asked for, the multiplications of some rows may speak for all.
constexpr int32_t POLLED_ROWS = 1 << 16, FEWEST_FOR_A_POLL = 4 * POLLED_ROWS;
constexpr double  POLL_ERROR = 0.01;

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

DEVICE bool descends(const Csr &csr, uint32_t entry)
{
  return entry > 0 && __ldg(csr.column + entry) <= __ldg(csr.column + entry - 1);
}

// The disorder is all the descents, less those that only start a row.
static __global__ void inspect_right(Csr csr, RowCensus *census)
{
  const uint32_t threads  = gridDim.x * blockDim.x;
  int            disorder = 0;
  uint32_t       longest  = 0;
#pragma unroll 4
  for (uint32_t entry = thread_number(); entry < static_cast<uint32_t>(csr.entries); entry += threads) disorder += descends(csr, entry);
#pragma unroll 2
  for (uint32_t row = thread_number(); row < static_cast<uint32_t>(csr.rows); row += threads) {
    const Range entries = row_range(csr.row_start, row);
    disorder -= entries.begin < entries.end && descends(csr, entries.begin);
    longest = max(longest, entries.end - entries.begin);
  }
  if (longest > LONGEST_SEGMENT) atomicMax(&census->longest_segment, longest);
  scan_team(CENSUS_THREADS, disorder, &disorder);
  if (threadIdx.x == 0) atomicAdd(&census->disorder, disorder);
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
  const bool is_long = entries.end - entries.begin > static_cast<uint32_t>(LONGEST_SHARE * teams.threads());
  int64_t    count   = sum_segments(factors, is_long ? Range{} : entries, teams.threads());
  for (unsigned owners = __ballot_sync(WHOLE_WARP, is_long && teams.member() == 0); owners; owners &= owners - 1) {
    const int     owner  = __ffs(owners) - 1;
    const Range   theirs = {__shfl_sync(WHOLE_WARP, entries.begin, owner), __shfl_sync(WHOLE_WARP, entries.end, owner)};
    const int64_t sum    = sum_segments(factors, theirs, WARP);
    if (lane_number() == owner) count = sum;
  }
  return count;
}

// Takes every row, or `polled` of them.
static __global__ void class_rows(Factors factors, Teams teams, uint32_t polled, int32_t *row_multiplications, RowCensus *census)
{
  __shared__ SplitCount rows[ROW_CLASSES], multiplications[ROW_CLASSES];
  if (threadIdx.x < ROW_CLASSES) rows[threadIdx.x] = multiplications[threadIdx.x] = {};
  __syncthreads();

  const bool is_poll = polled < static_cast<uint32_t>(factors.left.rows);
  int64_t    fewest  = 0;
  for (uint32_t i = teams.in_grid(); __any_sync(WHOLE_WARP, i < polled); i += gridDim.x * blockDim.x >> teams.bits) {
    const int32_t row     = is_poll ? sampled_row(factors.left.rows, POLLED_ROWS, i) : i;
    const Range   entries = i < polled ? row_range(factors.left.row_start, row) : Range{};
    const int64_t count   = count_multiplications(factors, entries, teams);
    if (i >= polled || teams.member() > 0) continue;
    if (row_multiplications) row_multiplications[row] = SMALLER(count, INT32_MAX);
    atomicAdd(&rows[class_of_row(count)].low, 1);
    multiplications[class_of_row(count)].add(count);
    // A row is no shorter than its mean segment.
    if (count > 0) fewest += count >> (32 - __clz(entries.end - entries.begin - 1));
  }

  scan_team(CENSUS_THREADS, fewest, &fewest);
  if (threadIdx.x == 0) add_count(&census->fewest_entries, fewest);
  if (threadIdx.x >= ROW_CLASSES || rows[threadIdx.x].low == 0) return;
  add_count(&census->classes[threadIdx.x].rows, rows[threadIdx.x].total());
  add_count(&census->classes[threadIdx.x].multiplications, multiplications[threadIdx.x].total());
}

static Grid census_grid(int64_t threads)
{
  return {SMALLER(divide_up(threads, CENSUS_THREADS), CENSUS_BLOCKS), CENSUS_THREADS};
}

// The right factor's order is of use only to a product, which is what asks for each row's multiplications.
static EsslaStatus poll_rows(const Execution *run, const Csr &left, const Csr &right, int32_t polled, int32_t *multiplications,
                             RowCensus *on_device, RowCensus *census)
{
  const Teams teams = {SMALLER(bits_to_reach(static_cast<double>(left.entries) / left.rows / ENTRIES_EACH), WARP_BITS)};
  TRY(clear(run, on_device, sizeof *on_device));
  if (multiplications) TRY(launch(inspect_right, census_grid(LARGER(right.rows, right.entries)), run, right, on_device));
  TRY(launch(class_rows, census_grid(static_cast<int64_t>(polled) << teams.bits), run, Factors{left, right}, teams, polled, multiplications,
             on_device));
  TRY(count_samples(run, left, right, multiplications != nullptr, on_device));
  return copy(run, census, on_device, sizeof *census);
}

EsslaStatus take_census(const Execution *run, const Csr &left, const Csr &right, int32_t *multiplications, RowCensus *on_device,
                        RowCensus *census)
{
  return poll_rows(run, left, right, left.rows, multiplications, on_device, census);
}

Prediction prediction_from(const RowCensus &census, int32_t columns)
{
  Prediction prediction = {0, predicted_entries(census.classes, columns)};
  for (const RowClass &row_class : census.classes) prediction.multiplications += row_class.multiplications;
  return prediction;
}

// An allocation would take longer than a prediction does, so those outside a product take turns with one census.
static __device__ RowCensus lent_census;

static EsslaStatus poll_alone(const Execution *run, const Csr &left, const Csr &right, int32_t polled, RowCensus *census)
{
  static std::mutex                 turn;
  const std::lock_guard<std::mutex> lock(turn);
  void                             *on_device;
  CUDA_TRY(cudaGetSymbolAddress(&on_device, lent_census));
  return poll_rows(run, left, right, polled, nullptr, static_cast<RowCensus *>(on_device), census);
}

EsslaStatus count_classes(const Execution *run, const Csr &left, const Csr &right, RowCensus *census)
{
  return poll_alone(run, left, right, left.rows, census);
}

EsslaStatus predict_product(const Execution *run, const Csr *left, const Csr *right, Prediction *prediction)
{
  RowCensus census;
  TRY(count_classes(run, *left, *right, &census));
  *prediction = prediction_from(census, right->columns);
  return ESSLA_OK;
}

// Each class's bound gives a bound on the standard error.
static bool is_poll_close(const RowCensus &census)
{
  double sum = 0, squares = 0;
  for (int which = 0; which < ROW_CLASSES; which++) {
    sum += census.classes[which].multiplications;
    squares += ldexp(census.classes[which].multiplications, which);
  }
  return sqrt(squares) < POLL_ERROR * sum;
}

EsslaStatus predict_entries(const Execution *run, const Csr *left, const Csr *right, int64_t *entries)
{
  RowCensus census;
  int32_t   polled = left->rows < FEWEST_FOR_A_POLL ? left->rows : POLLED_ROWS;
  TRY(poll_alone(run, *left, *right, polled, &census));
  if (polled < left->rows && !is_poll_close(census)) {
    polled = left->rows;
    TRY(poll_alone(run, *left, *right, polled, &census));
  }
  *entries = llround(static_cast<double>(left->rows) / polled * predicted_entries(census.classes, right->columns));
  return ESSLA_OK;
}

} // namespace essla
