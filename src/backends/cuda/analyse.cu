// Surveying the pattern, and packing its panels. A block takes a panel, with a thread for each row.
#include "backends/cuda/slices.cuh"
#include <cub/block/block_reduce.cuh>

namespace essla
{

// A panel's distinct offsets. Every thread may add one more before it sees that there are too many.
struct OffsetSet {
  static constexpr int     SLOT_BITS = 9, SLOTS = 1 << SLOT_BITS;
  static constexpr int32_t NO_OFFSET = INT32_MIN;
  static_assert(SLOTS > MOST_DIAGONALS + PANEL_ROWS);

  int32_t slots[SLOTS], found[MOST_DIAGONALS];
  int     count;

  // Returns false if this offset is one too many. Of the lanes that bring the same one, only the first adds it.
  __device__ bool add(int32_t offset)
  {
    if (lanes_below(__match_any_sync(__activemask(), offset)) > 0) return true;
    for (uint32_t slot = offset * 2654435761u >> (32 - SLOT_BITS);; slot = (slot + 1) % SLOTS) {
      const int32_t held = atomicCAS(&slots[slot], NO_OFFSET, offset);
      if (held == offset) return true;
      if (held != NO_OFFSET) continue;
      const int number = atomicAdd(&count, 1);
      if (number < MOST_DIAGONALS) found[number] = offset;
      return number < MOST_DIAGONALS;
    }
  }

  // Returns the count: 0 if there are too many, or if a row's columns do not rise.
  __device__ int collect(const Csr &csr, int32_t row)
  {
    for (int slot = threadIdx.x; slot < SLOTS; slot += PANEL_ROWS) slots[slot] = NO_OFFSET;
    if (threadIdx.x == 0) count = 0;
    const int32_t begin = csr.row_start[min(row, csr.rows)], end = csr.row_start[min(row + 1, csr.rows)];
    bool          hopeless = __syncthreads_or(end - begin > MOST_DIAGONALS);
    for (int32_t k = begin, previous = -1; k < end && !hopeless; previous = csr.column[k++])
      hopeless = !add(csr.column[k] - row) || csr.column[k] <= previous;
    return __syncthreads_or(hopeless) || count > MOST_DIAGONALS ? 0 : count;
  }
};

static __global__ void __launch_bounds__(PANEL_ROWS) survey_panels(Csr csr, TileRules rules, Shape *signature)
{
  __shared__ OffsetSet offsets;
  const int32_t        row   = thread_number();
  const Shape          mine  = row < csr.rows ? survey_row(&csr, &rules, row, ALL_BLOCK_SIZES) : empty_shape();
  Shape                shape = cub::BlockReduce<Shape, PANEL_ROWS>().Reduce(mine, [](Shape a, Shape b) { return merge_shapes(a, b); });
  shape.diagonals            = offsets.collect(csr, row);
  if (threadIdx.x == 0) signature[blockIdx.x] = shape;
}

EsslaStatus survey(const Execution *run, const Csr *csr, const TileRules *rules, Shape *signature)
{
  const int64_t  panels = divide_up(csr->rows, PANEL_ROWS);
  Scratch<Shape> shapes;
  TRY(shapes.reserve(panels));
  TRY(launch(survey_panels, {panels, PANEL_ROWS}, run, *csr, *rules, shapes.data));
  return copy(run, signature, shapes.data, panels * sizeof(Shape));
}

// The whole block calls this. Returns the panel's offsets in rising order, in shared memory.
DEVICE const int32_t *sorted_offsets(const Csr &csr, const Tile &tile)
{
  __shared__ OffsetSet offsets;
  __shared__ int32_t   sorted[MOST_DIAGONALS];
  const int            count = offsets.collect(csr, tile.first_row + threadIdx.x);
  if (threadIdx.x < count) {
    int rank = 0;
    for (int d = 0; d < count; d++) rank += offsets.found[d] < offsets.found[threadIdx.x];
    sorted[rank] = offsets.found[threadIdx.x];
  }
  __syncthreads();
  return sorted;
}

DEVICE void pack_diagonals(const Csr &csr, const Tile &tile, Diagonal *diagonals)
{
  const int32_t *sorted = sorted_offsets(csr, tile);
  const int32_t  row = tile.first_row + threadIdx.x, count = tile.panel.diagonals;
  if (threadIdx.x < count) diagonals[threadIdx.x].offset = sorted[threadIdx.x];
  int32_t       k   = csr.row_start[min(row, csr.rows)];
  const int32_t end = csr.row_start[min(row + 1, csr.rows)];
  for (int d = 0; d < count; d++) {
    const bool     present = k < end && csr.column[k] - row == sorted[d];
    const uint32_t rows    = __ballot_sync(WHOLE_WARP, present);
    if (lane_number() == 0) diagonals[d].rows[threadIdx.x / WARP] = rows;
    k += present;
  }
}

// Longest first. The keys are distinct, so a row's place is the number of larger ones.
DEVICE void sort_rows(const Csr &csr, const Tile &tile, SliceHeader *header)
{
  __shared__ int keys[PANEL_ROWS];
  const int      length = kept_length(&csr, &tile, threadIdx.x), key = length * PANEL_ROWS - static_cast<int>(threadIdx.x);
  keys[threadIdx.x] = key;
  __syncthreads();
  int place = 0;
  for (int r = 0; r < PANEL_ROWS; r++) place += keys[r] > key;
  header->row[place]    = length < 0 ? 0 : threadIdx.x;
  header->length[place] = max(length, 0);
  __syncthreads();
}

DEVICE void pack_slices(const Csr &csr, const Tile &tile, uint8_t *pattern)
{
  SliceHeader *header = reinterpret_cast<SliceHeader *>(pattern);
  sort_rows(csr, tile, header);
  SliceWalk      walk(tile, header, threadIdx.x / WARP);
  const int32_t *column   = csr.column + csr.row_start[tile.first_row + walk.row * tile.block];
  int32_t        previous = tile.base_column;
  for (int k = 0; k < walk.steps; k++) {
    const SliceWalk::Step step = walk.take(k);
    if (!step.busy) continue;
    const int32_t next = column[k * tile.block];
    store_distance(pattern + sizeof *header, tile.index_bytes, step.first + lane_number(), previous, next);
    previous = next;
  }
}

static __global__ void __launch_bounds__(PANEL_ROWS) pack_panels(Csr csr, Plan plan)
{
  const Tile tile    = plan.tiles[blockIdx.x];
  uint8_t   *pattern = plan.pattern + tile.index_offset;
  if (tile.form == ESSLA_KERNEL_DIAGONAL) pack_diagonals(csr, tile, reinterpret_cast<Diagonal *>(pattern));
  else if (tile.form != FORM_COVERED) pack_slices(csr, tile, pattern);
}

EsslaStatus pack_pattern(const Execution *run, const Csr *csr, Plan *plan)
{
  TRY(make_schedule(run, plan));
  const int64_t panel_bytes = plan->pattern_bytes;
  if (plan->segments > 0) TRY(lay_out_segments(run, *csr, plan));
  TRY(allocate(plan->pattern_bytes, &plan->pattern));
  TRY(launch(pack_panels, {plan->panels, PANEL_ROWS}, run, *csr, *plan));
  return pack_segments(run, *csr, *plan, panel_bytes);
}

} // namespace essla
