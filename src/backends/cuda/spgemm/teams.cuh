// How threads share the rows of the result.
//
// A team of threads has a row's table in shared memory. An entry of the left factor selects a segment, a row of the right factor.
// A warp lays the segments of all its teams end to end and takes 32 multiplications a step, so uneven rows leave no lane idle.
#pragma once
#include "backends/cuda/spgemm/spgemm.cuh"

namespace essla
{

constexpr int      WARP_BITS      = 5;
constexpr int      SMALLEST_BLOCK = 128;        // a block holds its memory until its slowest team ends, so blocks are small
constexpr uint32_t NONE           = 0xffffffff; // no column, and an empty slot
constexpr int32_t  NO_ROW         = -1;

struct Teams {
  int bits;

  __host__ __device__ int threads() const { return 1 << bits; }
  __host__ __device__ int warps() const { return LARGER(threads() / WARP, 1); }

  int block_threads() const { return LARGER(threads(), SMALLEST_BLOCK); }
  int per_block() const { return block_threads() >> bits; }

  __device__ int      member() const { return threadIdx.x & (threads() - 1); }
  __device__ int      in_block() const { return threadIdx.x >> bits; }
  __device__ uint32_t in_grid() const { return blockIdx.x * (blockDim.x >> bits) + in_block(); }
};

struct Range {
  uint32_t begin, end;
};

DEVICE uint32_t length_of(Range range)
{
  return range.end - range.begin;
}

// Every thread of the block must call this and the next.
DEVICE void sync_team(int threads)
{
  if (threads > WARP) __syncthreads();
  else __syncwarp();
}

// The sum over the team's earlier members.
template <typename T> DEVICE T scan_team(int threads, T value, T *total)
{
  __shared__ T warp_totals[WARP];
  const int    width = SMALLER(threads, WARP), lane = threadIdx.x & (width - 1);
  T            sum = value;
  for (int distance = 1; distance < width; distance *= 2) {
    const T earlier = __shfl_up_sync(WHOLE_WARP, sum, distance, width);
    if (lane >= distance) sum += earlier;
  }
  *total = __shfl_sync(WHOLE_WARP, sum, width - 1, width);
  if (threads <= WARP) return sum - value;

  const int warp = threadIdx.x / WARP, first_warp = (threadIdx.x & -threads) / WARP;
  if (lane == 0) warp_totals[warp] = *total;
  __syncthreads();
  *total = 0;
  for (int other = first_warp; other < first_warp + threads / WARP; other++) {
    if (other == warp) sum += *total;
    *total += warp_totals[other];
  }
  __syncthreads();
  return sum - value;
}

DEVICE void add_count(int64_t *counter, int64_t count)
{
  atomicAdd(reinterpret_cast<unsigned long long *>(counter), static_cast<unsigned long long>(count));
}

DEVICE int32_t row_in(const Bin &bin, uint32_t place)
{
  return place < static_cast<uint32_t>(bin.count) ? __ldg(bin.rows + place) : NO_ROW;
}

DEVICE Range row_range(const int32_t *row_start, int32_t row)
{
  return {static_cast<uint32_t>(__ldg(row_start + row)), static_cast<uint32_t>(__ldg(row_start + row + 1))};
}

DEVICE Range selected_by(const Factors &factors, uint32_t left_entry)
{
  return row_range(factors.right.row_start, __ldg(factors.left.column + left_entry));
}

// The part of a sorted row from column `first` to column `last`. The two searches share their loads until they part.
DEVICE Range clip(const int32_t *column, Range row, int32_t first, int32_t last)
{
  Range low = row, high = row;
  while (low.begin < low.end || high.begin < high.end) {
    const uint32_t low_middle = (low.begin + low.end) / 2, high_middle = (high.begin + high.end) / 2;
    const bool     is_shared = low.begin < low.end && high_middle == low_middle;
    const int32_t  at_low    = low.begin < low.end ? __ldg(column + low_middle) : 0;
    const int32_t  at_high   = high.begin < high.end && !is_shared ? __ldg(column + high_middle) : 0;
    if (low.begin < low.end && at_low < first) low.begin = low_middle + 1;
    else low.end = low_middle;
    if (high.begin < high.end && (is_shared ? at_low : at_high) <= last) high.begin = high_middle + 1;
    else high.end = high_middle;
  }
  return {low.begin, high.begin};
}

// The slots to try for a column: the top bits of a linear congruential sequence, which reaches them all and forms no clusters.
struct Probe {
  // Near 2^32 over the golden ratio, so that neighbouring columns spread evenly. Unlike the usual choice's, so do its next powers.
  static constexpr uint32_t MULTIPLIER = 0x9e3c12ed;

  uint32_t state;

  __device__ uint32_t next(int slot_bits) { return (state = state * MULTIPLIER + 1) >> (32 - slot_bits); }
};

// What multiplies a segment: a number, or a block that the selecting lane has put in shared memory.
union Weight {
  double scale;
  struct {
    uint32_t lane, right_length;
  } block;
};

struct Selection {
  Range  entries;
  Weight weight;
};

// A segment in its warp's queue.
struct alignas(16) Segment {
  uint32_t origin; // adding the number of a multiplication gives its entry of the right factor
  uint16_t team;   // in the block
  uint16_t turn;   // rises along the queue, and no two segments of a team share one
  Weight   weight;
};

// A lane's multiplication. The lanes past the queue's end repeat its last.
struct Step {
  Segment  segment;
  uint32_t entry;
  bool     is_repeat;
};

template <int in_flight, typename Read, typename Use>
DEVICE void walk_queue(const Segment *queue, uint32_t start, uint32_t total, Read read, Use use)
{
  const unsigned up_to_own = WHOLE_WARP >> (WARP - 1 - lane_number());
  const Segment *latest    = queue - 1;
  for (uint32_t first = 0; first < total; first += in_flight * WARP) {
    decltype(read(Step{})) terms[in_flight];
    UNROLLED_FOR (int i = 0; i < in_flight; i++) {
      const unsigned starts  = __reduce_or_sync(WHOLE_WARP, __funnelshift_lc(0, 1, start - first - i * WARP));
      const uint32_t number  = first + i * WARP + lane_number();
      const Segment  segment = latest[__popc(starts & up_to_own)];
      terms[i]               = read(Step{segment, segment.origin + min(number, total - 1), number >= total});
      latest += __popc(starts);
    }
    UNROLLED_FOR (int i = 0; i < in_flight; i++)
      if (i == 0 || first + i * WARP < total) use(terms[i]);
  }
}

// Every multiplication of each team's `entries` in the left factor goes through `read` and then `use`, in an order that the pattern
// fixes. `in_flight` steps are read before the first is used. Whole warps call all three. `queues` has a place for each thread.
template <int in_flight, typename Select, typename Read, typename Use>
DEVICE void walk_rows(Teams teams, Range entries, Segment *queues, Select select, Read read, Use use)
{
  // A warp's teams alternate along its queue, so that a step seldom has two segments of one row. A team's warps alternate too.
  const int      sharing_bits = LARGER(WARP_BITS - teams.bits, 0), turn = lane_number() >> sharing_bits;
  const int      owner = (lane_number() << teams.bits) % WARP, warp_start = threadIdx.x - lane_number();
  const uint32_t end   = __shfl_sync(WHOLE_WARP, entries.end, owner);
  uint32_t       entry = __shfl_sync(WHOLE_WARP, entries.begin, owner) + turn * teams.warps() + teams.member() / WARP;
  Segment *const queue = queues + warp_start;
  for (; __any_sync(WHOLE_WARP, entry < end); entry += teams.threads()) {
    const Selection selection = entry < end ? select(entry, end) : Selection{};
    const uint32_t  length    = min(selection.entries.end - selection.entries.begin, LONGEST_SEGMENT);
    uint32_t        total;
    const uint32_t  start = scan_team(WARP, length, &total);
    const int       place = lanes_below(__ballot_sync(WHOLE_WARP, length > 0));
    if (length > 0)
      queue[place] = {selection.entries.begin - start, static_cast<uint16_t>((warp_start + owner) >> teams.bits),
                      static_cast<uint16_t>(sharing_bits > 0 ? turn : place), selection.weight};
    __syncwarp();
    walk_queue<in_flight>(queue, length > 0 ? start : NONE, total, read, use);
    __syncwarp();
  }
}

} // namespace essla
