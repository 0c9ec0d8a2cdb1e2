// Loading values, a block to a tile. `classify` chooses each tile's coding, `measure` guesses from one entry which
// diagonals are mirrors and sizes the tile, a scan places it, and `fill` writes it. `confirm` then checks every guess;
// if one was wrong, the load is repeated without mirrors.
#include "backends/cuda/census.cuh"
#include "backends/cuda/diagonals.cuh"
#include "backends/cuda/slices.cuh"
#include "core/mirror.h"
#include <cub/block/block_scan.cuh>
#include <cuda_fp16.h>

namespace essla
{

constexpr int BATCH = 4; // values that a thread asks for before it uses the first

struct TileView {
  const Csr &csr;
  Tile       tile;
  uint8_t   *pattern;
  bool       single;
  double     scale;

  __device__ TileView(const Csr &matrix, const Plan &plan, int t)
      : csr(matrix), tile(plan.tiles[t]), pattern(plan.pattern + tile.index_offset), single(plan.single), scale(plan.scale)
  {
  }
  __device__ Diagonal *diagonals() const { return reinterpret_cast<Diagonal *>(pattern); }
  __device__ double    stored(double value) const { return stored_value(single, scale, value); }
};

// A CSR entry, or -1, and its place among the tile's values.
struct Move {
  int32_t entry, position;
};

// Calls `use(value, position, number)` for each of `count` moves, which `next` gives in order, until `done()`.
template <typename Next, typename Use, typename Done>
DEVICE void for_each_move(const TileView &view, int count, Next next, Use use, Done done)
{
  for (int first = 0; first < count && !__any_sync(WHOLE_WARP, done()); first += BATCH) {
    Move   moves[BATCH];
    double values[BATCH];
    UNROLLED_FOR (int i = 0; i < BATCH; i++) {
      moves[i]  = first + i < count ? next(first + i) : Move{-1, 0};
      values[i] = moves[i].entry < 0 ? 0 : csr_value(&view.csr, moves[i].entry);
    }
    UNROLLED_FOR (int i = 0; i < BATCH; i++)
      if (moves[i].entry >= 0) use(view.stored(values[i]), moves[i].position, first + i);
  }
}

// A copy of a tile's diagonals in shared memory.
DEVICE void stage_diagonals(const TileView &view, Diagonal *staged)
{
  __syncthreads();
  if (threadIdx.x < view.tile.panel.diagonals) staged[threadIdx.x] = view.diagonals()[threadIdx.x];
  __syncthreads();
}

// The values on the diagonals that have this storage. A place where the row has no entry is never written or read.
template <typename Use, typename Done>
DEVICE void for_each_on_diagonals(const TileView &view, Diagonal *staged, Storage storage, Use use, Done done)
{
  stage_diagonals(view, staged);
  int32_t    entry = view.csr.row_start[min(view.tile.first_row + static_cast<int>(threadIdx.x), view.csr.rows)];
  const auto next  = [&](int d) {
    const bool here = staged[d].rows[threadIdx.x / WARP] >> lane_number() & 1;
    entry += here;
    if (staged[d].storage != storage) return Move{-1, 0};
    return Move{here ? entry - 1 : -1, word_of(staged[d], threadIdx.x / WARP).value_position()};
  };
  for_each_move(view, view.tile.panel.diagonals, next, use, done);
}

template <typename Use, typename Done> DEVICE void for_each_in_slices(const TileView &view, Use use, Done done)
{
  const int block = view.tile.block;
  for (int r = 0; r < block; r++) {
    SliceWalk       walk(view.tile, reinterpret_cast<const SliceHeader *>(view.pattern), threadIdx.x / WARP);
    SliceWalk::Step step        = {};
    const int32_t   start       = view.csr.row_start[view.tile.first_row + walk.row * block + r];
    int             steps_taken = 0, c = block;
    const auto      next = [&](int k) {
      if (c == block) {
        step = walk.take(steps_taken++);
        c    = 0;
      }
      return Move{step.busy ? start + k : -1, SliceWalk::value_position(step, block, r, c++)};
    };
    for_each_move(view, walk.steps * block, next, use, done);
  }
}

// The values that the tile stores itself.
template <typename Use, typename Done> DEVICE void for_each_value(const TileView &view, Diagonal *staged, Use use, Done done)
{
  const Tile &tile = view.tile;
  if (is_segment(&tile)) {
    const auto next = [&](int step) {
      const int32_t k = step * WARP + lane_number();
      return Move{k < tile.entries ? tile.segment.first_entry + k : -1, k};
    };
    for_each_move(view, (tile.entries + WARP - 1) / WARP, next, use, done);
  } else if (tile.form == ESSLA_KERNEL_DIAGONAL) {
    for_each_on_diagonals(view, staged, STORAGE_OWN, use, done);
  } else for_each_in_slices(view, use, done);
}

struct Never {
  __device__ bool operator()() const { return false; }
};

// The entry at (row, column), or -1. The row's columns must rise for it to be found.
DEVICE int32_t find_entry(const Csr &csr, int32_t row, int32_t column)
{
  if (row >= csr.rows) return -1;
  const int32_t end = csr.row_start[row + 1], entry = lower_bound(csr.column, csr.row_start[row], end, column);
  return entry < end && csr.column[entry] == column ? entry : -1;
}

// The first or the last row in which a diagonal has an entry.
DEVICE int32_t end_of(const Tile &tile, const Diagonal &diagonal, bool last)
{
  int word = last ? MASK_WORDS - 1 : 0;
  while (diagonal.rows[word] == 0) word += last ? -1 : 1;
  return tile.first_row + 32 * word + (last ? 31 - __clz(diagonal.rows[word]) : __ffs(diagonal.rows[word]) - 1);
}

DEVICE double value_on(const TileView &view, const Diagonal &diagonal, int32_t row)
{
  return view.stored(csr_value(&view.csr, find_entry(view.csr, row, row + diagonal.offset)));
}

// Only a diagonal whose ends agree is read in full. A constant must be finite, since the kernel multiplies it by zero
// where a row has no entry. Returns the values that are left to store.
DEVICE int32_t find_constants(const TileView &view, Diagonal *staged)
{
  __shared__ int varies[MOST_DIAGONALS];
  const bool     has_diagonal = threadIdx.x < view.tile.panel.diagonals;
  Diagonal      &diagonal     = view.diagonals()[has_diagonal ? threadIdx.x : 0];
  bool           ends_agree   = false;
  if (has_diagonal) {
    const double first  = value_on(view, diagonal, end_of(view.tile, diagonal, false));
    ends_agree          = isfinite(first) && bits_of(first) == bits_of(value_on(view, diagonal, end_of(view.tile, diagonal, true)));
    varies[threadIdx.x] = !ends_agree;
    set_own(&diagonal, 0, 0);
    if (ends_agree) {
      diagonal.storage  = STORAGE_CONSTANT;
      diagonal.constant = first;
    }
  }
  if (__syncthreads_or(ends_agree)) {
    const auto compare = [&](double value, int32_t, int d) {
      if (bits_of(value) != bits_of(staged[d].constant)) atomicOr(&varies[d], 1);
    };
    for_each_on_diagonals(view, staged, STORAGE_CONSTANT, compare, Never());
    __syncthreads();
  }
  const bool stored = has_diagonal && varies[threadIdx.x];
  if (stored) set_own(&diagonal, 0, 0);
  return __syncthreads_count(stored) * PANEL_ROWS;
}

static __global__ void __launch_bounds__(PANEL_ROWS) classify(Csr csr, Plan plan, int first_tile, int64_t *sizes, Report *report)
{
  extern __shared__ Diagonal staged[];
  __shared__ Dictionary      dictionary;
  const int                  t = first_tile + blockIdx.x;
  const TileView             view(csr, plan, t);
  Census                     census{dictionary};
  dictionary.clear();
  const int32_t stored = view.tile.form == ESSLA_KERNEL_DIAGONAL ? find_constants(view, staged) : view.tile.entries;
  if (stored > 0)
    for_each_value(
        view, staged, [&](double value, int32_t, int) { census.add(value); }, [&] { return census.is_settled(plan.single); });
  const Coding coding = choose_coding(census.outcome(plan.single), stored);
  if (threadIdx.x > 0) return;
  plan.tiles[t].coding = coding;
  sizes[t]             = aligned_bytes(&view.tile, coded_bytes(coding, stored));
  if (stored > 0 && coding <= CODING_FP32)
    atomicAdd(reinterpret_cast<unsigned long long *>(&report->fp32_lead), int64_t{coding == CODING_FP32 ? stored : -stored});
}

DEVICE bool looks_mirrored(const TileView &view, const Plan &plan, const Diagonal &lower)
{
  Diagonal mirror;
  if (!find_mirror(plan.tiles, plan.pattern, 0, blockIdx.x, &lower, &mirror)) return false;
  const int32_t row = end_of(view.tile, lower, false), twin = find_entry(view.csr, row + lower.offset, row);
  return twin >= 0 && bits_of(view.stored(csr_value(&view.csr, twin))) == bits_of(value_on(view, lower, row));
}

// For diagonal tiles, with a thread for each diagonal.
static __global__ void __launch_bounds__(MOST_DIAGONALS) measure(Csr csr, Plan plan, bool with_mirrors, int64_t *sizes, Report *report)
{
  const TileView view(csr, plan, blockIdx.x);
  if (view.tile.form != ESSLA_KERNEL_DIAGONAL) return;
  const bool has_diagonal = threadIdx.x < view.tile.panel.diagonals;
  Diagonal  &diagonal     = view.diagonals()[has_diagonal ? threadIdx.x : 0];
  const bool varies       = has_diagonal && diagonal.storage != STORAGE_CONSTANT;
  const bool mirrored     = varies && with_mirrors && looks_mirrored(view, plan, diagonal);
  int        place, stored;
  cub::BlockScan<int, MOST_DIAGONALS>().ExclusiveSum(varies && !mirrored, place, stored);
  if (varies) set_own(&diagonal, place, stored);
  if (mirrored) {
    diagonal.storage    = STORAGE_MIRROR;
    report->has_mirrors = true;
  }
  if (threadIdx.x == 0)
    sizes[blockIdx.x] = aligned_bytes(&view.tile, coded_bytes(static_cast<Coding>(view.tile.coding), stored * PANEL_ROWS));
}

static __global__ void __launch_bounds__(PANEL_ROWS) fill(Csr csr, Plan plan, int first_tile, Schedule schedule)
{
  extern __shared__ Diagonal staged[];
  __shared__ Dictionary      dictionary;
  const int                  t = first_tile + blockIdx.x;
  const TileView             view(csr, plan, t);
  const Coding               coding = static_cast<Coding>(view.tile.coding);
  uint8_t                   *coded  = plan.values + schedule.offsets[t];
  if (t == 0 && threadIdx.x < WATCHED_VALUES)
    schedule.watched[threadIdx.x] = csr.value[watched_entry(threadIdx.x, WATCHED_VALUES, csr.entries)];
  dictionary.clear();
  if (threadIdx.x == 0) plan.tiles[t].value_offset = schedule.offsets[t];
  if (schedule.offsets[t + 1] == schedule.offsets[t]) return;

  bool       found = false;
  const auto store = [&](double value, int32_t position, int) {
    found = true;
    if (coding == CODING_UNIFORM) *reinterpret_cast<double *>(coded) = value;
    else if (coding == CODING_DICTIONARY) coded[DICTIONARY_BYTES + position] = dictionary.code_of(value);
    else encode_value(coding, coded, position, value);
  };
  for_each_value(view, staged, store, [&] { return coding == CODING_UNIFORM && found; });
  if (coding != CODING_DICTIONARY) return;
  __syncthreads();
  if (threadIdx.x < DICTIONARY_SIZE) reinterpret_cast<unsigned long long *>(coded)[threadIdx.x] = dictionary.entries[threadIdx.x];
}

DEVICE double decoded(int coding, const uint8_t *coded, int32_t position)
{
  if (coding == CODING_FP64) return reinterpret_cast<const double *>(coded)[position];
  if (coding == CODING_FP32) return reinterpret_cast<const float *>(coded)[position];
  return __half2float(reinterpret_cast<const __half *>(coded)[position]);
}

static __global__ void __launch_bounds__(PANEL_ROWS) confirm(Csr csr, Plan plan, Report *report)
{
  extern __shared__ Diagonal staged[];
  const TileView             view(csr, plan, blockIdx.x);
  if (view.tile.form != ESSLA_KERNEL_DIAGONAL) return;
  bool wrong = false;
  if (threadIdx.x < view.tile.panel.diagonals && view.diagonals()[threadIdx.x].storage == STORAGE_MIRROR) {
    Diagonal &lower = view.diagonals()[threadIdx.x], mirror;
    wrong           = !find_mirror(plan.tiles, plan.pattern, 0, blockIdx.x, &lower, &mirror);
    if (!wrong) lower = mirror;
  }
  if (!__syncthreads_or(wrong)) {
    const uint8_t *coded   = plan.values + view.tile.value_offset;
    const auto     compare = [&](double value, int32_t position, int) {
      wrong |= bits_of(value) != bits_of(decoded(view.tile.coding, coded, position));
    };
    for_each_on_diagonals(view, staged, STORAGE_MIRROR, compare, Never());
  }
  if (wrong) report->mirror_is_wrong = true;
}

// Keeps the old array while it fits and is not mostly waste.
static EsslaStatus make_room(Plan *plan, Schedule &schedule, int64_t bytes)
{
  plan->value_bytes = bytes;
  if (plan->values && bytes <= schedule.value_room && bytes >= schedule.value_room - schedule.value_room / 8) return ESSLA_OK;
  release(plan->values);
  plan->values        = nullptr;
  schedule.value_room = bytes;
  return allocate(bytes, &plan->values);
}

static EsslaStatus place_and_fill(const Execution *run, const Csr &csr, Plan *plan, Grid panels, Grid segments, Report *report)
{
  Schedule &schedule = *static_cast<Schedule *>(plan->schedule);
  CUDA_TRY(cudaMemsetAsync(schedule.report, 0, sizeof(Report), stream_of(run)));
  TRY(launch(classify, panels, run, csr, *plan, 0, schedule.offsets, schedule.report));
  TRY(launch(classify, segments, run, csr, *plan, plan->panels, schedule.offsets, schedule.report));
  if (plan->most_diagonals > 0)
    TRY(launch(measure, {plan->panels, MOST_DIAGONALS}, run, csr, *plan, !schedule.mirrors_misled, schedule.offsets, schedule.report));
  TRY(scan_offsets(run, schedule, tile_count(plan), report));
  schedule.mostly_fp32 = report->fp32_lead > 0;
  TRY(make_room(plan, schedule, report->total_bytes));
  TRY(launch(fill, panels, run, csr, *plan, 0, schedule));
  TRY(launch(fill, segments, run, csr, *plan, plan->panels, schedule));
  if (!report->has_mirrors) return ESSLA_OK;
  TRY(launch(confirm, panels, run, csr, *plan, schedule.report));
  return copy(run, report, schedule.report, sizeof *report);
}

EsslaStatus load(const Execution *run, const Csr *csr, Plan *plan)
{
  const Grid panels = {plan->panels, PANEL_ROWS, plan->most_diagonals * sizeof(Diagonal)}, segments = {plan->segments, WARP};
  Report     report;
  TRY(place_and_fill(run, *csr, plan, panels, segments, &report));
  if (!report.mirror_is_wrong) return ESSLA_OK;
  static_cast<Schedule *>(plan->schedule)->mirrors_misled = true;
  return place_and_fill(run, *csr, plan, panels, segments, &report);
}

} // namespace essla
