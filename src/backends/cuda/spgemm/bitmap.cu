// The patterns of long rows, of rows whose tables overflowed, and of the prediction's samples.
//
// A block marks a row's columns in a bitmap in shared memory, from which they come out sorted. A row wider than the bitmap takes
// several windows, so no row needs device memory, however long it is.
#include "backends/cuda/spgemm/teams.cuh"

namespace essla
{

constexpr int WINDOW_WORDS  = 8192; // with a batch, nearly all of a block's shared memory
constexpr int WORD_BITS     = 32;
constexpr int USUAL_THREADS = 256;
constexpr int MOST_THREADS  = 1024; // for the rows that would otherwise end long after the rest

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
  for (int64_t first = threadIdx.x / WARP * WARP * IN_FLIGHT + lane_number(); first < total; first += blockDim.x * IN_FLIGHT) {
    uint32_t columns[IN_FLIGHT];
    UNROLLED_FOR (int i = 0; i < IN_FLIGHT; i++) {
      const int64_t multiplication = SMALLER(first + i * WARP, total - 1); // to meet the last one again does no harm
      if (multiplication >= end) {
        segment = find_segment(canvas, segment + 1, segments - 1, multiplication);
        end     = canvas.batch_ends[segment];
        origin  = canvas.batch_origins[segment];
      }
      columns[i] = origin + static_cast<uint32_t>(multiplication);
    }
    UNROLLED_FOR (int i = 0; i < IN_FLIGHT; i++) columns[i] = __ldg(factors.right.column + columns[i]);
    UNROLLED_FOR (int i = 0; i < IN_FLIGHT; i++) use(columns[i]);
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

// The row's first and last columns, or bounds on them.
DEVICE Span find_span(const Factors &factors, Range entries)
{
  if (!factors.is_tidy) return {0, entries.begin < entries.end ? factors.right.columns - 1 : -1};
  __shared__ Span span;
  Span            own = {INT32_MAX, -1};
  __syncthreads();
  if (threadIdx.x == 0) span = own;
  for (uint32_t entry = entries.begin + threadIdx.x; entry < entries.end; entry += blockDim.x) {
    const Range segment = selected_by(factors, entry);
    if (segment.begin == segment.end) continue;
    own = {min(own.first, factors.right.column[segment.begin]), max(own.last, factors.right.column[segment.end - 1])};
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

DEVICE Sweep sweep_row(const Factors &factors, int32_t row, int32_t *column)
{
  const Canvas canvas;
  const Range  entries = row_range(factors.left.row_start, row);
  const Span   span    = find_span(factors, entries);
  Sweep        sweep   = {};
  for (int64_t first = span.first; first <= span.last; first += WINDOW_WORDS * WORD_BITS) {
    const uint32_t width      = SMALLER(span.last - first + 1, WINDOW_WORDS * WORD_BITS);
    const int      words      = (width + WORD_BITS - 1) / WORD_BITS;
    const bool     is_clipped = factors.is_tidy && span.last - span.first >= WINDOW_WORDS * WORD_BITS;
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

static __global__ __launch_bounds__(MOST_THREADS) void count_marked(Factors factors, Bin bin, int32_t *lengths)
{
  const int32_t count = *bin.count_on_device;
  for (uint32_t i = blockIdx.x; i < static_cast<uint32_t>(count); i += gridDim.x) {
    const int32_t length = sweep_row(factors, bin.rows[i], nullptr).entries;
    if (threadIdx.x == 0) lengths[bin.rows[i]] = length;
  }
}

static __global__ __launch_bounds__(MOST_THREADS) void fill_marked(Factors factors, Bin bin, const int32_t *row_start, int32_t *column)
{
  const int32_t row = bin.rows[blockIdx.x];
  sweep_row(factors, row, column + row_start[row]);
}

static __global__ void count_sampled(Factors factors, Census *census)
{
  factors.is_tidy   = census->disorder == 0;
  const Sweep sweep = sweep_row(factors, sampled_row(factors.left.rows, gridDim.x, blockIdx.x), nullptr);
  if (threadIdx.x > 0) return;
  RowClass &row_class = census->classes[class_of_row(sweep.multiplications)];
  add_count(&row_class.sampled_multiplications, sweep.multiplications);
  add_count(&row_class.sampled_entries, sweep.entries);
  atomicMax(&census->widest_sample, sweep.width);
}

static Grid grid_for(int64_t blocks, int threads, int32_t columns)
{
  const size_t words = SMALLER(divide_up(columns, WORD_BITS), WINDOW_WORDS);
  return {blocks, threads, threads * (sizeof(int64_t) + sizeof(uint32_t)) + words * sizeof(uint32_t)};
}

static Grid grid_for(const Stage *stage, const Bin &bin)
{
  return grid_for(bin.count, bin.load == LOADS - 1 ? MOST_THREADS : USUAL_THREADS, stage->right.columns);
}

EsslaStatus count_by_bitmap(const Execution *run, const Stage *stage, const Bin &bin)
{
  return launch(count_marked, grid_for(stage, bin), run, factors_of(stage), bin, stage->row_start + 1);
}

EsslaStatus fill_by_bitmap(const Execution *run, const Stage *stage, const Bin &bin)
{
  return launch(fill_marked, grid_for(stage, bin), run, factors_of(stage), bin, stage->row_start, stage->column);
}

EsslaStatus count_samples(const Execution *run, const Csr &left, const Csr &right, Census *on_device)
{
  const Grid grid = grid_for(sample_size(left.rows), USUAL_THREADS, right.columns);
  return launch(count_sampled, grid, run, Factors{left, right, false}, on_device);
}

} // namespace essla
