// How threads share a row of the result.
//
// A team takes a row. It has one or more ways, which share out the row's entries in the left factor. For each of its entries, a way's
// lanes step through the segment of the right factor that it selects.
#pragma once
#include "backends/cuda/spgemm/spgemm.cuh"

namespace essla
{

constexpr int      WARP_BITS      = 5;
constexpr int      SMALLEST_BLOCK = 128;        // a block holds its memory until its slowest team ends, so blocks are small
constexpr int      IN_FLIGHT      = 4;          // steps whose loads a lane starts before it uses the first
constexpr uint32_t NONE           = 0xffffffff; // no column, and an empty slot

struct Teams {
  int lane_bits, way_bits;

  __host__ __device__ int lanes() const { return 1 << lane_bits; }
  __host__ __device__ int ways() const { return 1 << way_bits; }
  __host__ __device__ int bits() const { return lane_bits + way_bits; }
  __host__ __device__ int threads() const { return 1 << bits(); }

  int block_threads() const { return LARGER(threads(), SMALLEST_BLOCK); }
  int per_block() const { return block_threads() >> bits(); }

  __device__ int     member() const { return threadIdx.x & (threads() - 1); }
  __device__ int     in_block() const { return threadIdx.x >> bits(); }
  __device__ int64_t in_grid() const { return thread_number() >> bits(); }
};

struct Range {
  uint32_t begin, end;
};

struct alignas(16) Segment {
  Range  entries;
  double scale;
};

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

DEVICE Range row_range(const int32_t *row_start, int32_t row)
{
  return {static_cast<uint32_t>(__ldg(row_start + row)), static_cast<uint32_t>(__ldg(row_start + row + 1))};
}

DEVICE Range selected_by(const Factors &factors, uint32_t left_entry)
{
  return row_range(factors.right.row_start, __ldg(factors.left.column + left_entry));
}

// The part of a sorted row from column `first` to column `last`. The two searches wait for memory together.
DEVICE Range clip(const int32_t *column, Range row, int32_t first, int32_t last)
{
  Range low = row, high = row;
  while (low.begin < low.end || high.begin < high.end) {
    const uint32_t low_middle = (low.begin + low.end) / 2, high_middle = (high.begin + high.end) / 2;
    const bool     is_before = low.begin < low.end && __ldg(column + low_middle) < first;
    const bool     is_within = high.begin < high.end && __ldg(column + high_middle) <= last;
    if (is_before) low.begin = low_middle + 1;
    else low.end = low_middle;
    if (is_within) high.begin = high_middle + 1;
    else high.end = high_middle;
  }
  return {low.begin, high.begin};
}

// Visits a table's slots at the triangular numbers from a hashed start, which reaches them all.
struct Probe {
  uint32_t slot, steps = 0;

  __device__      Probe(uint32_t column, int slot_bits) : slot(column * 0x9e3779b1u >> (32 - slot_bits)) {}
  __device__ void advance(int slot_bits) { slot = (slot + ++steps) & ((1u << slot_bits) - 1); }
};

// One multiplication of a lane's, or none.
struct Term {
  uint32_t column;
  double   scale, value;
};

// Gives `use` every multiplication of the left factor's `entries`, in an order that the pattern and `teams` fix. At each call the
// lanes of a way are in one segment. Whole warps must call it, and whole warps call the `use` and `read` that they pass.
// `queues` has a place for each thread of the block.
template <typename Select, typename Read, typename Use>
DEVICE void walk_row(Teams teams, Range entries, Segment *queues, Select select, Read read, Use use)
{
  const int      lane     = threadIdx.x & (teams.lanes() - 1);
  const unsigned way_mask = WHOLE_WARP >> (WARP - teams.lanes()) << (lane_number() - lane);
  Segment *const queue    = queues + (threadIdx.x - lane);
  uint32_t       entry    = entries.begin + (lane << teams.way_bits) + (teams.member() >> teams.lane_bits);
  for (; __any_sync(WHOLE_WARP, entry < entries.end); entry += teams.threads()) {
    Segment        segment   = entry < entries.end ? select(entry) : Segment{};
    const bool     is_filled = segment.entries.begin < segment.entries.end;
    const unsigned filled    = __ballot_sync(WHOLE_WARP, is_filled) & way_mask;
    if (is_filled) queue[lanes_below(filled)] = segment;
    __syncwarp();

    const Segment *next = queue, *const end = queue + __popc(filled);
    segment = {};
    do {
      Term terms[IN_FLIGHT];
      UNROLLED_FOR (int i = 0; i < IN_FLIGHT; i++) {
        if (segment.entries.begin >= segment.entries.end && next < end) segment = *next++;
        terms[i] = {NONE, segment.scale, 0};
        if (segment.entries.begin + lane < segment.entries.end) read(segment.entries.begin + lane, &terms[i]);
        segment.entries.begin += teams.lanes();
      }
      UNROLLED_FOR (int i = 0; i < IN_FLIGHT; i++) use(terms[i]);
    } while (__any_sync(WHOLE_WARP, segment.entries.begin < segment.entries.end || next < end));
    __syncwarp();
  }
}

} // namespace essla
