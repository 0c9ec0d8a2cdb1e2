// Light rows, from the caller's CSR arrays, balanced whatever their lengths.
//
// The rows' entries and ends make one list of items. A block takes a span of equal windows of it, and copies each into shared memory.
// Each group of lanes then walks an equal run of the window, with several rows of X in flight, and writes a row of Y at each end.
// A row that began in an earlier run adds the sums that those left over. For one that began in an earlier block, both leave their sums
// in the workspace, and a second kernel adds them. The order of every sum is fixed.
#include "backends/cuda/search.cuh"
#include "backends/cuda/spmm/chunks.cuh"

namespace essla
{

constexpr int     WINDOW  = LIGHT_WINDOW;
constexpr int32_t NO_ITEM = INT32_MIN; // an item is a column, or the complement of the row that it ends, or this

// Runs would otherwise start in the same bank.
DEVICE constexpr int padded(int item)
{
  return item + item / WARP * QUAD;
}

// A lane keeps eight chunks in flight. With narrow slabs, smaller blocks keep more windows in flight.
template <typename S, int CHUNKS> struct LightWindow {
  static constexpr int IN_FLIGHT = 8 / CHUNKS, THREADS = CHUNKS * SPMM_THREADS / 2, WARPS = THREADS / WARP, ITEMS_EACH = WINDOW / THREADS;

  alignas(16) int32_t item[padded(WINDOW)];
  alignas(16) SumOf<S> value[padded(WINDOW)];
  union {
    uint32_t entry_shift[WINDOW + 1];     // for each row, from an item's place to its entry's
    Sums<S>  first_sums[CHUNKS][THREADS]; // of each run's first row
  };
  Sums<S>  left_over[WARPS][CHUNKS][ROW_LANES];
  Sums<S>  carried[CHUNKS][ROW_LANES]; // from the previous window
  uint32_t ends[WARP];                 // a bit for each item
  int32_t  bounds[2];
  bool     ended_a_row[WARPS];
};

template <typename S> struct LightProduct {
  Csr        csr;
  LightRows  rows;
  Operand<S> x, y;
  int64_t    span;     // items in a block
  SumOf<S>  *partials; // for each block, the sums of its first row and of its last

  __device__ int32_t row_at(int32_t place) const { return rows.row ? __ldg(rows.row + place) : place; }
  __device__ int64_t start_of(int64_t place) const { return rows.start ? __ldg(rows.start + place) : __ldg(csr.row_start + place) + place; }
  // The whole warp calls it.
  __device__ int32_t place_of_window(int64_t window) const
  {
    if (rows.window_place) return __ldg(rows.window_place + window);
    const int64_t item = min(window * WINDOW, rows.items - int64_t{1});
    return warp_lower_bound(rows.count, item + 1, [this](int64_t place) { return start_of(place); }) - 1;
  }
  __device__ SumOf<S> *partial(int64_t block, bool last) const { return partials + (2 * block + last) * x.columns; }

  __device__ void leave_partial(int64_t block, bool last, int32_t column, const Sums<S> &sums) const
  {
    UNROLLED_FOR (int i = 0; i < CHUNK_SCALARS<S>; i++)
      if (column + i < x.columns) partial(block, last)[column + i] = sums.at[i];
  }
};

// Returns whether the window holds anything to do.
template <typename S, int CHUNKS> DEVICE bool stage_window(const LightProduct<S> &product, int64_t first, LightWindow<S, CHUNKS> &window)
{
  constexpr int THREADS = LightWindow<S, CHUNKS>::THREADS, EACH = LightWindow<S, CHUNKS>::ITEMS_EACH;
  const int     count = min(int64_t{WINDOW}, product.rows.items - first), warp = threadIdx.x / WARP;
  if (warp < 2) window.bounds[warp] = product.place_of_window(first / WINDOW + warp);
  else if (warp == 2) window.ends[lane_number()] = 0;
  __syncthreads();
  bool has_work = false;
  for (int32_t place = window.bounds[0] + threadIdx.x; place <= window.bounds[1]; place += THREADS) {
    const int32_t row   = product.row_at(place);
    const int64_t start = product.start_of(place) - first, end = product.start_of(place + 1) - first - 1;
    const bool    idle = product.y.add && end == start;
    has_work |= !idle;
    window.entry_shift[place - window.bounds[0]] = __ldg(product.csr.row_start + row) - start;
    if (end >= count) continue;
    window.item[padded(end)] = idle ? NO_ITEM : ~row;
    atomicOr(&window.ends[end / WARP], 1u << end % WARP);
  }
  if (!__syncthreads_or(has_work)) return false;

  const int ends_in_word = __popc(window.ends[lane_number()]);
  int32_t   entries[EACH], columns[EACH] = {};
  S         values[EACH] = {};
  UNROLLED_FOR (int i = 0; i < EACH; i++) {
    const int      item = i * THREADS + threadIdx.x, word = item / WARP;
    const uint32_t ends   = window.ends[word];
    const int      before = __reduce_add_sync(WHOLE_WARP, lane_number() < word ? ends_in_word : 0) + lanes_below(ends);
    entries[i]            = item < count && !(ends >> lane_number() & 1) ? static_cast<int32_t>(window.entry_shift[before] + item) : -1;
    if (item >= count) window.item[padded(item)] = NO_ITEM;
  }
  UNROLLED_FOR (int i = 0; i < EACH; i++) {
    if (entries[i] < 0) continue;
    columns[i] = __ldcs(product.csr.column + entries[i]);
    values[i]  = __ldcs(static_cast<const S *>(product.csr.typed_value) + csr_value_place(&product.csr, entries[i]));
  }
  UNROLLED_FOR (int i = 0; i < EACH; i++) {
    if (entries[i] < 0) continue;
    window.item[padded(i * THREADS + threadIdx.x)]  = columns[i];
    window.value[padded(i * THREADS + threadIdx.x)] = values[i];
  }
  __syncthreads();
  return true;
}

// What a group has after its run.
template <typename S, int CHUNKS> struct Run {
  int32_t first_row; // the first that it ended, which is not written yet; or -1
  Sums<S> last[CHUNKS];
};

template <typename S, int CHUNKS, bool ALIGNED>
DEVICE void walk_run(const LightProduct<S> &product, LightWindow<S, CHUNKS> &window, Lanes lanes, int32_t slab, Run<S, CHUNKS> &run)
{
  constexpr int IN_FLIGHT = LightWindow<S, CHUNKS>::IN_FLIGHT;
  const int     length    = LightWindow<S, CHUNKS>::ITEMS_EACH * lanes.count;
#pragma unroll 1
  for (int first = lanes.group * length, end = first + length; first < end; first += IN_FLIGHT) {
    const int           at = padded(first);
    alignas(16) int32_t item[IN_FLIGHT];
    UNROLLED_FOR (int i = 0; i < IN_FLIGHT; i += QUAD)
      *reinterpret_cast<int4 *>(&item[i]) = *reinterpret_cast<const int4 *>(&window.item[at + i]);
    Chunk<S> x[IN_FLIGHT][CHUNKS];
    UNROLLED_FOR (int i = 0; i < IN_FLIGHT; i++)
      UNROLLED_FOR (int c = 0; c < CHUNKS; c++)
        x[i][c] = product.x.template read_if<ALIGNED>(item[i] >= 0, item[i], slab + lanes.column<S>(c));
    UNROLLED_FOR (int i = 0; i < IN_FLIGHT; i++) {
      if (item[i] >= 0) {
        UNROLLED_FOR (int c = 0; c < CHUNKS; c++) run.last[c].add(window.value[at + i], x[i][c]);
      } else if (item[i] != NO_ITEM) {
        UNROLLED_FOR (int c = 0; c < CHUNKS; c++) {
          if (run.first_row < 0) window.first_sums[c][threadIdx.x] = run.last[c];
          else product.y.finish(~item[i], slab + lanes.column<S>(c), run.last[c]);
          run.last[c] = {};
        }
        if (run.first_row < 0) run.first_row = ~item[i];
      }
    }
  }
}

template <typename S> DEVICE Sums<S> from_lower_lane(Sums<S> sums, int distance)
{
  UNROLLED_FOR (int i = 0; i < CHUNK_SCALARS<S>; i++) sums.at[i] = __shfl_up_sync(WHOLE_WARP, sums.at[i], distance);
  return sums;
}

// Gives each run's first row, and the next window, what the runs before it left over: a scan that restarts at each end of a row,
// first within the warps and then across them.
template <typename S, int CHUNKS> DEVICE void join_runs(LightWindow<S, CHUNKS> &window, Lanes lanes, Run<S, CHUNKS> &run)
{
  const int      warp = threadIdx.x / WARP, lane = lane_number();
  const unsigned ended   = __ballot_sync(WHOLE_WARP, run.first_row >= 0);
  const int      restart = 31 - __clz(ended & ((2u << lane) - 1)); // the last lane up to this one that ended a row, or -1
  for (int distance = lanes.count; distance < WARP; distance *= 2)
    UNROLLED_FOR (int c = 0; c < CHUNKS; c++) {
      const Sums<S> lower = from_lower_lane(run.last[c], distance);
      if (lane - distance >= (max(restart, 0) & -lanes.count)) run.last[c].add(lower);
    }
  const bool is_last = lane + lanes.count >= WARP;
  UNROLLED_FOR (int c = 0; c < CHUNKS && is_last; c++) window.left_over[warp][c][lanes.own] = run.last[c];
  if (lane == 0) window.ended_a_row[warp] = ended;
  __syncthreads();
  UNROLLED_FOR (int c = 0; c < CHUNKS; c++) {
    Sums<S> incoming = {};
    for (int earlier = warp - 1; earlier >= 0; earlier--) {
      incoming.add(window.left_over[earlier][c][lanes.own]);
      if (window.ended_a_row[earlier]) break;
    }
    if (restart < 0) run.last[c].add(incoming);
    const Sums<S> lower = from_lower_lane(run.last[c], lanes.count);
    if (lane >= lanes.count) incoming = lower;
    if (run.first_row >= 0) window.first_sums[c][threadIdx.x].add(incoming);
    if (is_last && warp == window.WARPS - 1) window.carried[c][lanes.own] = run.last[c];
  }
}

template <typename S, int CHUNKS, bool ALIGNED>
static __global__ void __launch_bounds__(LightWindow<S, CHUNKS>::THREADS, 6 / CHUNKS)
    multiply_windows(const __grid_constant__ LightProduct<S> product, Slabs slabs)
{
  __shared__ LightWindow<S, CHUNKS> window;
  const Lanes                       lanes(slabs.width / (CHUNKS * CHUNK_SCALARS<S>));
  const int32_t                     block = slabs.unit(), slab = slabs.first_column();
  if (slab >= slabs.columns) return;
  const int64_t begin = block * product.span, end = min(begin + product.span, int64_t{product.rows.items});
  int32_t       shared_row = -1; // begun by an earlier block
  if (lanes.group == 0)
    UNROLLED_FOR (int c = 0; c < CHUNKS; c++) window.carried[c][lanes.own] = {};
  for (int64_t first = begin; first < end; first += WINDOW) {
    if (stage_window(product, first, window)) {
      if (first == begin && product.start_of(window.bounds[0]) < begin) shared_row = product.row_at(window.bounds[0]);
      Run<S, CHUNKS> run = {-1};
      if (lanes.group == 0)
        UNROLLED_FOR (int c = 0; c < CHUNKS; c++) run.last[c] = window.carried[c][lanes.own];
      walk_run<S, CHUNKS, ALIGNED>(product, window, lanes, slab, run);
      join_runs(window, lanes, run);
      UNROLLED_FOR (int c = 0; c < CHUNKS && run.first_row >= 0; c++) {
        if (run.first_row == shared_row) product.leave_partial(block, false, slab + lanes.column<S>(c), window.first_sums[c][threadIdx.x]);
        else product.y.finish(run.first_row, slab + lanes.column<S>(c), window.first_sums[c][threadIdx.x]);
      }
    }
    __syncthreads();
  }
  if (lanes.group == 0 && end < product.rows.items)
    UNROLLED_FOR (int c = 0; c < CHUNKS; c++) product.leave_partial(block, true, slab + lanes.column<S>(c), window.carried[c][lanes.own]);
}

// A warp for each block, which finishes the row that the block took over, if it also ended it.
template <typename S> static __global__ void finish_shared_rows(const __grid_constant__ LightProduct<S> product)
{
  const int64_t block = thread_number() / WARP, begin = block * product.span;
  if (begin >= product.rows.items) return;
  const int32_t place = product.place_of_window(begin / WINDOW);
  const int64_t start = product.start_of(place);
  if (start == begin || product.start_of(place + 1) > begin + product.span) return;
  for (int32_t column = lane_number(); column < product.x.columns; column += WARP) {
    SumOf<S> sum = product.partial(block, false)[column];
#pragma unroll 8
    for (int64_t earlier = start / product.span; earlier < block; earlier++) sum += product.partial(earlier, true)[column];
    product.y.finish(product.row_at(place), column, sum);
  }
}

static size_t sum_bytes(const Csr &csr)
{
  return LARGER(scalar_bytes(csr.scalar), 4);
}

// One window, unless the blocks' partial sums would then outgrow Y, less a row for their alignment.
static int64_t span_of(const Csr &csr, const LightRows &rows)
{
  const int64_t most_blocks = (csr.rows - int64_t{2}) * scalar_bytes(csr.scalar) / static_cast<int64_t>(2 * sum_bytes(csr));
  return WINDOW * divide_up(divide_up(rows.items, WINDOW), LARGER(most_blocks, 1));
}

size_t light_workspace_bytes(const Csr &csr, const LightRows &rows, int32_t columns)
{
  const int64_t blocks = rows.count ? divide_up(rows.items, span_of(csr, rows)) : 0;
  return blocks > 1 ? 2 * blocks * columns * sum_bytes(csr) : 0;
}

EsslaStatus multiply_light_rows(const Execution *run, const Csr &csr, const LightRows &rows, const DenseOperands &operands)
{
  return with_scalar(csr.scalar, [&](auto scalar) {
    using S                       = decltype(scalar);
    const LightProduct<S> product = {
        csr, rows, {operands.x, operands}, {operands.y, operands}, span_of(csr, rows), static_cast<SumOf<S> *>(operands.workspace)};
    const int   narrow = MOST_SCALARS<S> / MOST_CHUNKS<S>;
    const Slabs slabs(divide_up(rows.items, product.span),
                      slab_width(operands, CHUNK_SCALARS<S>, product.x.aligned ? MOST_SCALARS<S> : narrow), operands);
    const auto  kernel  = slabs.width > narrow ? multiply_windows<S, MOST_CHUNKS<S>, true>
                          : product.x.aligned  ? multiply_windows<S, 1, true>
                                               : multiply_windows<S, 1, false>;
    const int   threads = slabs.width > narrow ? LightWindow<S, MOST_CHUNKS<S>>::THREADS : LightWindow<S, 1>::THREADS;
    TRY(launch(kernel, slabs.grid(0, threads), run, product, slabs));
    return slabs.units > 1 ? launch(finish_shared_rows<S>, thread_for_each(int64_t{slabs.units} * WARP), run, product) : ESSLA_OK;
  });
}

} // namespace essla
