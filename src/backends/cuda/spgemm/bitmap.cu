// The patterns of long rows, of rows whose tables overflowed, and of the prediction's samples.
//
// A block marks a row's columns in a bitmap in shared memory, from which they come out sorted. A row wider than the bitmap takes
// several windows, so no row needs device memory, however long it is.
#include "backends/cuda/spgemm/teams.cuh"

namespace essla
{

constexpr int     WORD_BITS        = 32;
constexpr int32_t WIDEST_WINDOW    = 1 << 18; // columns; with a batch, nearly all of a block's shared memory
constexpr int32_t NARROWEST_WINDOW = 1 << 16; // leaves room for as many blocks as can run
constexpr int     MARKS_IN_FLIGHT  = 4;
constexpr int     SAMPLE_THREADS   = 256;
constexpr int     MOST_THREADS     = 1024;

// The heaviest rows would otherwise end long after the rest.
constexpr int MARKING_THREADS[LOADS] = {SMALLEST_BLOCK, 256, 512, MOST_THREADS};

// A block's shared memory. A batch is a segment for each thread, with their multiplications numbered in one run.
struct Canvas {
  int64_t  *batch_ends;
  uint32_t *batch_origins; // adding a multiplication's number gives its entry of the right factor
  uint32_t *words;

  __device__ Canvas()
  {
    extern __shared__ int64_t canvas_memory[];
    batch_ends    = canvas_memory;
    batch_origins = reinterpret_cast<uint32_t *>(batch_ends + blockDim.x);
    words         = batch_origins + blockDim.x;
  }
};

struct Span {
  int32_t first, last;
};

// The first of the batch's segments from `begin` on that ends after the multiplication.
DEVICE int find_segment(const Canvas &canvas, int begin, int end, int64_t multiplication)
{
  while (begin < end) {
    const int middle = (begin + end) / 2;
    if (canvas.batch_ends[middle] <= multiplication) begin = middle + 1;
    else end = middle;
  }
  return begin;
}

// The threads get equal shares of the multiplications, however uneven the segments are.
template <typename Use> DEVICE void use_batch(const Factors &factors, const Canvas &canvas, int segments, int64_t total, Use use)
{
  int      segment = -1;
  int64_t  end     = 0;
  uint32_t origin  = 0;
  for (int64_t first = threadIdx.x / WARP * WARP * MARKS_IN_FLIGHT + lane_number(); first < total; first += blockDim.x * MARKS_IN_FLIGHT) {
    uint32_t columns[MARKS_IN_FLIGHT];
    UNROLLED_FOR (int i = 0; i < MARKS_IN_FLIGHT; i++) {
      const int64_t multiplication = SMALLER(first + i * WARP, total - 1); // to meet the last one again does no harm
      if (multiplication >= end) {
        segment = find_segment(canvas, segment + 1, segments - 1, multiplication);
        end     = canvas.batch_ends[segment];
        origin  = canvas.batch_origins[segment];
      }
      columns[i] = origin + static_cast<uint32_t>(multiplication);
    }
    UNROLLED_FOR (int i = 0; i < MARKS_IN_FLIGHT; i++) columns[i] = __ldg(factors.right.column + columns[i]);
    UNROLLED_FOR (int i = 0; i < MARKS_IN_FLIGHT; i++) use(columns[i]);
  }
}

// Gives `use` every column that the row meets in the segments that `select` returns. Returns the number of multiplications.
template <typename Select, typename Use> DEVICE int64_t for_each_column(const Factors &factors, Range entries, Select select, Use use)
{
  const Canvas canvas;
  int64_t      multiplications = 0;
  for (uint32_t first = entries.begin; first < entries.end; first += blockDim.x) {
    const Range   segment = first + threadIdx.x < entries.end ? select(first + threadIdx.x) : Range{};
    int64_t       total;
    const int64_t before              = scan_team<int64_t>(blockDim.x, segment.end - segment.begin, &total);
    canvas.batch_ends[threadIdx.x]    = before + (segment.end - segment.begin);
    canvas.batch_origins[threadIdx.x] = segment.begin - static_cast<uint32_t>(before);
    __syncthreads();
    use_batch(factors, canvas, SMALLER(entries.end - first, blockDim.x), total, use);
    __syncthreads();
    multiplications += total;
  }
  return multiplications;
}

// The row's first and last columns.
DEVICE Span find_span(const Factors &factors, Range entries)
{
  __shared__ Span span;
  Span            own   = {INT32_MAX, -1};
  const auto      widen = [&](int32_t column) { own = {min(own.first, column), max(own.last, column)}; };
  __syncthreads();
  if (threadIdx.x == 0) span = own;
  if (!factors.is_tidy)
    for_each_column(
        factors, entries, [&](uint32_t entry) { return selected_by(factors, entry); }, widen);
  else
    for (uint32_t entry = entries.begin + threadIdx.x; entry < entries.end; entry += blockDim.x) {
      const Range segment = selected_by(factors, entry);
      if (segment.begin < segment.end) widen(factors.right.column[segment.begin]), widen(factors.right.column[segment.end - 1]);
    }
  own = {__reduce_min_sync(WHOLE_WARP, own.first), __reduce_max_sync(WHOLE_WARP, own.last)};
  __syncthreads();
  if (lane_number() == 0) atomicMin(&span.first, own.first), atomicMax(&span.last, own.last);
  __syncthreads();
  return span;
}

// Writes the marked columns from `column` on, unless that is NULL, and counts them. Each warp takes a stretch of the words.
DEVICE int32_t read_window(int32_t first_column, int words, int32_t *column)
{
  const Canvas canvas;
  const int    stretch = (words + blockDim.x - 1) / blockDim.x * WARP, begin = threadIdx.x / WARP * stretch;
  const int    end    = SMALLER(begin + stretch, words);
  int          marked = 0, total;
  for (int word = begin + lane_number(); word < end; word += WARP) marked += __popc(canvas.words[word]);
  int place = __shfl_sync(WHOLE_WARP, scan_team(blockDim.x, marked, &total), 0);
  for (int first = begin; column && first < end; first += WARP) {
    const int word = first + lane_number();
    uint32_t  bits = word < end ? canvas.words[word] : 0;
    if (!__any_sync(WHOLE_WARP, bits)) continue;
    int32_t *next = column + place + scan_team(WARP, __popc(bits), &marked);
    for (; bits; bits &= bits - 1) *next++ = first_column + word * WORD_BITS + (__ffs(bits) - 1);
    place += marked;
  }
  __syncthreads();
  return total;
}

struct Sweep {
  int64_t multiplications;
  int32_t entries, width;
};

DEVICE Sweep sweep_row(const Factors &factors, int32_t row, int32_t window, int32_t *column)
{
  const Canvas canvas;
  const Range  entries = row_range(factors.left.row_start, row);
  const Span   span    = find_span(factors, entries);
  Sweep        sweep   = {};
  for (int64_t first = span.first; first <= span.last; first += window) {
    const uint32_t width      = SMALLER(span.last - first + 1, window);
    const int      words      = (width + WORD_BITS - 1) / WORD_BITS;
    const bool     is_clipped = factors.is_tidy && span.last - span.first >= window;
    for (int word = threadIdx.x; word < words; word += blockDim.x) canvas.words[word] = 0;
    const int64_t met = for_each_column(
        factors, entries,
        [&](uint32_t entry) {
          const Range segment = selected_by(factors, entry);
          return is_clipped ? clip(factors.right.column, segment, first, first + width - 1) : segment;
        },
        [&](uint32_t met_column) {
          const uint32_t bit = met_column - static_cast<uint32_t>(first);
          if (bit < width) atomicOr(canvas.words + bit / WORD_BITS, 1u << bit % WORD_BITS);
        });
    sweep.multiplications = is_clipped ? sweep.multiplications + met : met;
    sweep.entries += read_window(first, words, column ? column + sweep.entries : nullptr);
    sweep.width += width;
  }
  return sweep;
}

static __global__ __launch_bounds__(MOST_THREADS, 2) void count_marked(Factors factors, Bin bin, int32_t window, int32_t *lengths)
{
  const int32_t count = bin.count_on_device ? *bin.count_on_device : bin.count;
  for (uint32_t i = blockIdx.x; i < static_cast<uint32_t>(count); i += gridDim.x) {
    const int32_t length = sweep_row(factors, bin.rows[i], window, nullptr).entries;
    if (threadIdx.x == 0) lengths[bin.rows[i]] = length;
  }
}

static __global__ __launch_bounds__(MOST_THREADS, 2) void fill_marked(Factors factors, Bin bin, int32_t window, const int32_t *row_start,
                                                                      int32_t *column)
{
  const int32_t row = bin.rows[blockIdx.x];
  sweep_row(factors, row, window, column + row_start[row]);
}

static __global__ __launch_bounds__(MOST_THREADS, 2) void count_sampled(Factors factors, bool is_order_known, RowCensus *census)
{
  factors.is_tidy   = is_order_known && census->disorder == 0;
  const Sweep sweep = sweep_row(factors, sampled_row(factors.left.rows, gridDim.x, blockIdx.x), WIDEST_WINDOW, nullptr);
  if (threadIdx.x > 0) return;
  RowClass &row_class = census->classes[class_of_row(sweep.multiplications)];
  add_count(&row_class.sampled_multiplications, sweep.multiplications);
  add_count(&row_class.sampled_entries, sweep.entries);
  atomicMax(&census->widest_sample, sweep.width);
}

static Grid grid_for(int64_t blocks, int threads, int32_t width)
{
  return {blocks, threads, threads * (sizeof(int64_t) + sizeof(uint32_t)) + divide_up(width, WORD_BITS) * sizeof(uint32_t)};
}

// A light row is taken to be about as wide as the samples. If it is wider, it takes more windows.
static int32_t window_for(const Stage *stage, const Bin &bin)
{
  const int64_t wanted = bin.load > 1 ? WIDEST_WINDOW : LARGER(2 * static_cast<int64_t>(workspace_of(stage).usual_width), NARROWEST_WINDOW);
  return static_cast<int32_t>(SMALLER(wanted, SMALLER(stage->right.columns, WIDEST_WINDOW)));
}

EsslaStatus count_by_bitmap(const Execution *run, const Stage *stage, const Bin &bin)
{
  const int32_t window = window_for(stage, bin);
  return launch(count_marked, grid_for(bin.count, MARKING_THREADS[bin.load], window), run, factors_of(stage), bin, window,
                stage->row_start + 1);
}

EsslaStatus fill_by_bitmap(const Execution *run, const Stage *stage, const Bin &bin)
{
  const int32_t window = window_for(stage, bin);
  return launch(fill_marked, grid_for(bin.count, MARKING_THREADS[bin.load], window), run, factors_of(stage), bin, window, stage->row_start,
                stage->column);
}

EsslaStatus count_samples(const Execution *run, const Csr &left, const Csr &right, bool is_order_known, RowCensus *on_device)
{
  const int32_t samples = sample_size(left.rows); // where they are few, the heaviest decides the time
  const Grid    grid = grid_for(samples, samples > FEWEST_SAMPLES ? SAMPLE_THREADS : MOST_THREADS, SMALLER(right.columns, WIDEST_WINDOW));
  return launch(count_sampled, grid, run, Factors{left, right}, is_order_known, on_device);
}

} // namespace essla
