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

constexpr int     WINDOW = WARP * WARP, IN_FLIGHT = 4;
constexpr int32_t NO_ITEM = INT32_MIN; // an item is a column, or the complement of the row that it ends, or this

// Runs would otherwise start in the same bank.
DEVICE constexpr int padded(int item)
{
  return item + item / WARP * IN_FLIGHT;
}

template <typename S, int CHUNKS> struct LightWindow {
  alignas(16) int32_t item[padded(WINDOW)];
  alignas(16) SumOf<S> value[padded(WINDOW)];
  union {
    uint32_t entry_shift[WINDOW + 1]; // for each row, from an item's place to its entry's
    Sums<S>  left_over[CHUNKS][SPMM_THREADS];
  };
  Sums<S>  first_sums[CHUNKS][SPMM_THREADS]; // of each run's first row
  Sums<S>  carried[CHUNKS][WARP];            // from the previous window
  uint32_t ends[WARP];                       // a bit for each item
  int32_t  bounds[2];
  bool     ended_a_row[SPMM_THREADS];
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
  __device__ int32_t place_of(int64_t item) const
  {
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
  const int count = min(int64_t{WINDOW}, product.rows.items - first), warp = threadIdx.x / WARP;
  if (warp < 2) window.bounds[warp] = product.place_of(first + warp * (count - 1));
  else if (warp == 2) window.ends[lane_number()] = 0;
  __syncthreads();
  bool has_work = false;
  for (int32_t place = window.bounds[0] + threadIdx.x; place <= window.bounds[1]; place += SPMM_THREADS) {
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
  int32_t   entries[WINDOW / SPMM_THREADS], columns[WINDOW / SPMM_THREADS];
  S         values[WINDOW / SPMM_THREADS];
  UNROLLED_FOR (int i = 0; i < WINDOW / SPMM_THREADS; i++) {
    const int      item = i * SPMM_THREADS + threadIdx.x, word = item / WARP;
    const uint32_t ends   = window.ends[word];
    const int      before = __reduce_add_sync(WHOLE_WARP, lane_number() < word ? ends_in_word : 0) + lanes_below(ends);
    entries[i]            = item < count && !(ends >> lane_number() & 1) ? static_cast<int32_t>(window.entry_shift[before] + item) : -1;
    if (item >= count) window.item[padded(item)] = NO_ITEM;
  }
  UNROLLED_FOR (int i = 0; i < WINDOW / SPMM_THREADS; i++) {
    const int32_t entry = max(entries[i], 0);
    if (product.csr.entries == 0) break;
    columns[i] = __ldcs(product.csr.column + entry);
    values[i]  = __ldcs(static_cast<const S *>(product.csr.typed_value) + csr_value_place(&product.csr, entry));
  }
  UNROLLED_FOR (int i = 0; i < WINDOW / SPMM_THREADS; i++) {
    if (entries[i] < 0) continue;
    window.item[padded(i * SPMM_THREADS + threadIdx.x)]  = columns[i];
    window.value[padded(i * SPMM_THREADS + threadIdx.x)] = values[i];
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
  const int length = WINDOW / SPMM_THREADS * lanes.count;
#pragma unroll 1
  for (int at = padded(lanes.group * length), end = at + length; at < end; at += IN_FLIGHT) {
    const int4    four            = *reinterpret_cast<const int4 *>(&window.item[at]);
    const int32_t item[IN_FLIGHT] = {four.x, four.y, four.z, four.w};
    Chunk<S>      x[IN_FLIGHT][CHUNKS];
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

// Gives each run's first row, or the window's last one, what the runs before it left over.
template <typename S, int CHUNKS> DEVICE void join_runs(LightWindow<S, CHUNKS> &window, Lanes lanes, Run<S, CHUNKS> &run)
{
  UNROLLED_FOR (int c = 0; c < CHUNKS; c++) window.left_over[c][threadIdx.x] = run.last[c];
  window.ended_a_row[threadIdx.x] = run.first_row >= 0;
  __syncthreads();
  const bool is_last = threadIdx.x + lanes.count >= SPMM_THREADS;
  if (run.first_row < 0 && !is_last) return;
  Sums<S> before[CHUNKS] = {};
  for (int thread = static_cast<int>(threadIdx.x) - lanes.count; thread >= 0; thread -= lanes.count) {
    UNROLLED_FOR (int c = 0; c < CHUNKS; c++) before[c].add(window.left_over[c][thread]);
    if (window.ended_a_row[thread]) break;
  }
  UNROLLED_FOR (int c = 0; c < CHUNKS; c++) {
    if (run.first_row >= 0) window.first_sums[c][threadIdx.x].add(before[c]);
    else run.last[c].add(before[c]);
    if (is_last) window.carried[c][lanes.own] = run.last[c];
  }
}

template <typename S, int CHUNKS, bool ALIGNED>
static __global__ void __launch_bounds__(SPMM_THREADS, CHUNKS * sizeof(Sums<S>) > CHUNK_BYTES ? 3 : 4)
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
  const int32_t place = product.place_of(begin);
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
    const auto  kernel = slabs.width > narrow ? multiply_windows<S, MOST_CHUNKS<S>, true>
                         : product.x.aligned  ? multiply_windows<S, 1, true>
                                              : multiply_windows<S, 1, false>;
    TRY(launch(kernel, slabs.grid(), run, product, slabs));
    return slabs.units > 1 ? launch(finish_shared_rows<S>, thread_for_each(int64_t{slabs.units} * WARP), run, product) : ESSLA_OK;
  });
}

} // namespace essla
