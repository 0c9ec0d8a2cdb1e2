// The signature of an order of rows: its entries are sorted by column, so that each follows the previous use of that column.
#include "backends/cuda/spmm/spmm.cuh"
#include <cub/device/device_scan.cuh>

namespace essla
{

EsslaStatus add_up(const Execution *run, int32_t *numbers, int64_t count)
{
  uint32_t *const sums = reinterpret_cast<uint32_t *>(numbers);
  Scratch<char>   space;
  size_t          bytes = 0;
  CUDA_TRY(cub::DeviceScan::ExclusiveSum(nullptr, bytes, sums, count));
  TRY(space.reserve(bytes));
  return status_of(cub::DeviceScan::ExclusiveSum(space.data, bytes, sums, count, stream_of(run)));
}

static __global__ void list_lengths(Csr csr, RowOrder order, int32_t *length)
{
  const int64_t place = thread_number();
  if (place <= order.count) length[place] = place < order.count ? csr_row_length(&csr, order.row[place]) : 0;
}

static __global__ void list_entries(Csr csr, RowOrder order, const int32_t *start, int32_t count, int32_t *column, int32_t *place)
{
  const int64_t number = thread_number();
  if (number >= count) return;
  const int32_t own = lower_bound(start, 0, order.count, number + 1) - 1;
  place[number]     = own;
  column[number]    = csr.column[csr.row_start[order.row[own]] + (number - start[own])];
}

static __global__ void gather(int32_t count, const int32_t *from, const int32_t *places, int32_t *to)
{
  if (thread_number() < count) to[thread_number()] = from[places[thread_number()]];
}

EsslaStatus sort_entries(const Execution *run, const Csr &csr, RowOrder order, SortedEntries *sorted)
{
  TRY(sorted->start.reserve(order.count + 1));
  TRY(launch(list_lengths, thread_for_each(order.count + 1), run, csr, order, sorted->start.data));
  TRY(add_up(run, sorted->start.data, order.count + 1));
  TRY(copy(run, &sorted->count, sorted->start.data + order.count, sizeof sorted->count));
  const int32_t    count = sorted->count;
  Scratch<int32_t> place;
  for (Scratch<int32_t> *array : {&place, &sorted->column, &sorted->place, &sorted->number}) TRY(array->reserve(count));
  if (count == 0) return ESSLA_OK;
  int32_t *const unsorted_column = sorted->place.data;
  TRY(launch(list_entries, thread_for_each(count), run, csr, order, sorted->start.data, count, unsorted_column, place.data));
  TRY(sort_by_key(run, count, csr.columns, unsorted_column, sorted->column.data, sorted->number.data));
  return launch(gather, thread_for_each(count), run, count, place.data, sorted->number.data, sorted->place.data);
}

static __global__ void count_gaps(int32_t count, const int32_t *column, const int32_t *place, Reuse *reuse)
{
  using Count = unsigned long long;
  __shared__ Count gaps[GAP_BINS], sums[GAP_BINS];
  if (threadIdx.x < GAP_BINS) gaps[threadIdx.x] = sums[threadIdx.x] = 0;
  __syncthreads();
  // Lane b counts bin b for its warp.
  Count own_gaps = 0, own_sum = 0;
  for (int64_t first = thread_number() - lane_number(); first < count; first += int64_t{gridDim.x} * blockDim.x) {
    const int64_t  i     = first + lane_number();
    const bool     again = i > 0 && i < count && column[i] == column[i - 1];
    const uint32_t gap   = again ? place[i] - place[i - 1] : 0;
    for (unsigned left = __ballot_sync(WHOLE_WARP, again); left;) {
      const int      bin  = __shfl_sync(WHOLE_WARP, gap_bin(gap), __ffs(left) - 1);
      const bool     mine = again && gap_bin(gap) == bin;
      const unsigned same = __ballot_sync(WHOLE_WARP, mine);
      const Count    sum =
          __reduce_add_sync(WHOLE_WARP, mine ? gap & 0xffff : 0) + (Count{__reduce_add_sync(WHOLE_WARP, mine ? gap >> 16 : 0)} << 16);
      if (lane_number() == bin) own_gaps += __popc(same), own_sum += sum;
      left &= ~same;
    }
  }
  atomicAdd(&gaps[lane_number()], own_gaps);
  atomicAdd(&sums[lane_number()], own_sum);
  __syncthreads();
  if (threadIdx.x >= GAP_BINS) return;
  atomicAdd(reinterpret_cast<Count *>(&reuse->gaps[threadIdx.x]), gaps[threadIdx.x]);
  atomicAdd(reinterpret_cast<Count *>(&reuse->gap_sums[threadIdx.x]), sums[threadIdx.x]);
}

EsslaStatus measure_reuse(const Execution *run, const Csr *csr, RowOrder order, Reuse *reuse)
{
  static_assert(GAP_BINS == WARP);
  constexpr int  ENTRIES_PER_THREAD = 32;
  SortedEntries  sorted;
  Scratch<Reuse> counts;
  TRY(sort_entries(run, *csr, order, &sorted));
  TRY(counts.reserve(1));
  CUDA_TRY(cudaMemsetAsync(counts.data, 0, sizeof(Reuse), stream_of(run)));
  TRY(launch(count_gaps, thread_for_each(divide_up(sorted.count, ENTRIES_PER_THREAD)), run, sorted.count, sorted.column.data,
             sorted.place.data, counts.data));
  TRY(copy(run, reuse, counts.data, sizeof *reuse));
  reuse->rows       = order.count;
  reuse->first_uses = sorted.count;
  for (const int64_t gaps : reuse->gaps) reuse->first_uses -= gaps;
  return ESSLA_OK;
}

// A diagonal meets each column as many rows after the next diagonal as their offsets differ. A sample of the tiles is enough.
static __global__ void count_diagonal_gaps(Plan tiles, int stride, Reuse *reuse)
{
  const int64_t panel = thread_number() * stride;
  if (panel >= tiles.panels || tiles.tiles[panel].form != ESSLA_KERNEL_DIAGONAL) return;
  const Tile     &tile      = tiles.tiles[panel];
  const Diagonal *diagonals = reinterpret_cast<const Diagonal *>(tiles.pattern + tile.index_offset);
  const auto      add       = [&](int64_t *count, int64_t each_row) {
    atomicAdd(reinterpret_cast<unsigned long long *>(count), each_row * stride * tile.panel.rows);
  };
  add(&reuse->rows, 1);
  add(&reuse->first_uses, 1);
  for (int d = 1; d < tile.panel.diagonals; d++) {
    const uint32_t gap = SMALLER(int64_t{diagonals[d].offset} - diagonals[d - 1].offset, INT32_MAX);
    add(&reuse->gaps[gap_bin(gap)], 1);
    add(&reuse->gap_sums[gap_bin(gap)], gap);
  }
}

EsslaStatus measure_diagonal_reuse(const Execution *run, const Plan &tiles, Reuse *reuse)
{
  constexpr int  SAMPLES = 256;
  Scratch<Reuse> counts;
  TRY(counts.reserve(1));
  CUDA_TRY(cudaMemsetAsync(counts.data, 0, sizeof(Reuse), stream_of(run)));
  TRY(launch(count_diagonal_gaps, thread_for_each(SAMPLES), run, tiles, divide_up(tiles.panels, SAMPLES), counts.data));
  return copy(run, reuse, counts.data, sizeof *reuse);
}

} // namespace essla
