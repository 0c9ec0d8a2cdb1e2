// The packed product, in one launch. A block takes a panel, or a segment for each of its warps. Each kernel asks for a
// batch of values before it uses the first, since only many loads in flight reach the memory's bandwidth.
#include "backends/cuda/diagonals.cuh"
#include "backends/cuda/slices.cuh"
#include <cuda_fp16.h>
#include <type_traits>

#ifndef T_WARPS
  #define T_WARPS 4
#endif
#ifndef T_DB
  #define T_DB 2
#endif
#ifndef T_SB
  #define T_SB 4
#endif
#ifndef T_OCC
  #define T_OCC 1536
#endif
#ifndef T_BOCC
  #define T_BOCC 768
#endif
#ifndef T_BB
  #define T_BB 2
#endif
#ifndef T_LD
  #define T_LD __ldcs
#endif

namespace essla
{

constexpr int WARPS = T_WARPS, THREADS = WARPS * WARP;
constexpr int SLICES_PER_WARP = PANEL_ROWS / THREADS;
constexpr int DIAGONAL_BATCH = T_DB, GATHER_BATCH = T_SB;

// Values that are read once should not push x out of the caches. A diagonal's may be read again, as a mirror.
enum class Reuse { NONE, LIKELY };

template <Reuse reuse, typename T> DEVICE T read(const void *array, int32_t position)
{
  const T *address = static_cast<const T *>(array) + position;
  return reuse == Reuse::NONE ? T_LD(address) : __ldg(address);
}

template <Coding coding, Reuse reuse = Reuse::NONE> DEVICE double decode(const uint8_t *values, int32_t position)
{
  if constexpr (coding == CODING_FP64) return read<reuse, double>(values, position);
  else if constexpr (coding == CODING_FP32) return read<reuse, float>(values, position);
  else if constexpr (coding == CODING_FP16) return __half2float(read<reuse, __half>(values, position));
  else if constexpr (coding == CODING_UNIFORM) return read<Reuse::LIKELY, double>(values, 0);
  else return read<Reuse::LIKELY, double>(values, read<reuse, uint8_t>(values + DICTIONARY_BYTES, position));
}

// Calls `kernel` with the coding as a compile-time constant.
template <typename Kernel> DEVICE void with_coding(int coding, Kernel kernel)
{
  if (coding == CODING_FP64) kernel(std::integral_constant<Coding, CODING_FP64>());
  else if (coding == CODING_FP32) kernel(std::integral_constant<Coding, CODING_FP32>());
  else if (coding == CODING_FP16) kernel(std::integral_constant<Coding, CODING_FP16>());
  else if (coding == CODING_DICTIONARY) kernel(std::integral_constant<Coding, CODING_DICTIONARY>());
  else kernel(std::integral_constant<Coding, CODING_UNIFORM>());
}

// Any index width through the same instructions: the word that holds the distance is loaded, then cut.
struct Distances {
  const uint8_t *bytes;
  int            width;

  __device__ uint32_t word_at(int32_t position) const { return read<Reuse::NONE, uint32_t>(bytes, position * width >> 2); }
  __device__ uint32_t cut(uint32_t word, int32_t position) const { return word >> (position * width & 3) * 8 & ~0u >> (32 - 8 * width); }
};

template <Coding coding>
DEVICE void multiply_diagonals(const Tile &tile, const StagedDiagonal *staged, const uint8_t *values, Vectors vectors)
{
  const double *x                     = vectors.x + tile.first_row + threadIdx.x;
  double        sums[SLICES_PER_WARP] = {};
  for (int first = 0; first < tile.panel.diagonals; first += DIAGONAL_BATCH) {
    double a[DIAGONAL_BATCH][SLICES_PER_WARP] = {}, b[DIAGONAL_BATCH][SLICES_PER_WARP] = {};
    UNROLLED_FOR (int d = 0; d < DIAGONAL_BATCH; d++) {
      const StagedDiagonal::Head head = staged[first + d].head;
      UNROLLED_FOR (int s = 0; s < SLICES_PER_WARP; s++) {
        const int                  row  = s * THREADS + threadIdx.x;
        const StagedDiagonal::Word word = staged[first + d].words[row / WARP];
        const bool                 here = has_entry(word), constant = head.storage == STORAGE_CONSTANT;
        if (here) b[d][s] = __ldg(x + (s * THREADS + head.offset));
        if (here && constant) a[d][s] = head.constant;
        if (here && !constant) a[d][s] = decode<coding, Reuse::LIKELY>(values, value_position(head, word, row));
      }
    }
    UNROLLED_FOR (int d = 0; d < DIAGONAL_BATCH; d++)
      UNROLLED_FOR (int s = 0; s < SLICES_PER_WARP; s++) sums[s] += a[d][s] * b[d][s];
  }
  UNROLLED_FOR (int s = 0; s < SLICES_PER_WARP; s++) {
    const int row = s * THREADS + threadIdx.x;
    if (row < tile.panel.rows) finish_row(vectors, tile.first_row + row, sums[s]);
  }
}

template <Coding coding, int BLOCK>
DEVICE void multiply_slice(const Tile &tile, int slice, const uint8_t *pattern, const uint8_t *values, Vectors vectors)
{
  constexpr int   BATCH = BLOCK == 1 ? GATHER_BATCH : BLOCK <= 3 ? T_BB : 1;
  SliceWalk       walk(tile, reinterpret_cast<const SliceHeader *>(pattern), slice);
  const Distances distances   = {pattern + sizeof(SliceHeader), tile.index_bytes};
  uint32_t        column      = tile.base_column;
  double          sums[BLOCK] = {};
  for (int first = 0; first < walk.steps; first += BATCH) {
    SliceWalk::Step steps[BATCH];
    uint32_t        words[BATCH]           = {};
    double          a[BATCH][BLOCK][BLOCK] = {}, b[BATCH][BLOCK] = {};
    UNROLLED_FOR (int k = 0; k < BATCH; k++) {
      steps[k] = walk.take(first + k);
      if (steps[k].busy) words[k] = distances.word_at(steps[k].first + lane_number());
      UNROLLED_FOR (int r = 0; r < BLOCK; r++)
        UNROLLED_FOR (int c = 0; c < BLOCK; c++)
          if (steps[k].busy) a[k][r][c] = decode<coding>(values, SliceWalk::value_position(steps[k], BLOCK, r, c));
    }
    UNROLLED_FOR (int k = 0; k < BATCH; k++) {
      column += distances.cut(words[k], steps[k].first + lane_number());
      UNROLLED_FOR (int c = 0; c < BLOCK; c++)
        if (steps[k].busy) b[k][c] = __ldg(vectors.x + column + c);
    }
    UNROLLED_FOR (int k = 0; k < BATCH; k++)
      UNROLLED_FOR (int r = 0; r < BLOCK; r++)
        UNROLLED_FOR (int c = 0; c < BLOCK; c++) sums[r] += a[k][r][c] * b[k][c];
  }
  UNROLLED_FOR (int r = 0; r < BLOCK; r++)
    if (walk.kept) finish_row(vectors, tile.first_row + walk.row * BLOCK + r, sums[r]);
}

// Slices get shorter, so a warp takes one from each end in turn.
template <Coding coding, int BLOCK>
DEVICE void multiply_slices(const Tile &tile, const uint8_t *pattern, const uint8_t *values, Vectors vectors)
{
  const int warp = threadIdx.x / WARP;
#pragma unroll 1
  for (int turn = 0; turn < SLICES_PER_WARP; turn++)
    multiply_slice<coding, BLOCK>(tile, turn * WARPS + (turn % 2 ? WARPS - 1 - warp : warp), pattern, values, vectors);
}

// The two segment kernels return this lane's part of the sum.
template <Coding coding> DEVICE double multiply_balanced(const Tile &tile, const uint8_t *pattern, const uint8_t *values, const double *x)
{
  const Distances distances = {pattern, tile.index_bytes};
  double          sum       = 0;
  for (int32_t first = lane_number(); first < tile.entries; first += GATHER_BATCH * WARP) {
    uint32_t words[GATHER_BATCH] = {};
    double   a[GATHER_BATCH] = {}, b[GATHER_BATCH] = {};
    UNROLLED_FOR (int k = 0; k < GATHER_BATCH; k++) {
      if (first + k * WARP < tile.entries) words[k] = distances.word_at(first + k * WARP);
      if (first + k * WARP < tile.entries) a[k] = decode<coding>(values, first + k * WARP);
    }
    UNROLLED_FOR (int k = 0; k < GATHER_BATCH; k++)
      if (first + k * WARP < tile.entries) b[k] = __ldg(x + distances.cut(words[k], first));
    UNROLLED_FOR (int k = 0; k < GATHER_BATCH; k++) sum += a[k] * b[k];
  }
  return sum;
}

template <Coding coding> DEVICE double multiply_dense(const Tile &tile, const uint8_t *pattern, const uint8_t *values, const double *x)
{
  double  sum      = 0;
  int32_t position = 0;
  for (int32_t first = 0; first < tile.segment.span; first += GATHER_BATCH * WARP) {
    double a[GATHER_BATCH] = {}, b[GATHER_BATCH] = {};
    UNROLLED_FOR (int k = 0; k < GATHER_BATCH; k++) {
      const int32_t  column  = first + k * WARP;
      const uint32_t present = column < tile.segment.span ? read<Reuse::LIKELY, uint32_t>(pattern, column / WARP) : 0;
      if (present >> lane_number() & 1) a[k] = decode<coding>(values, position + lanes_below(present));
      if (present >> lane_number() & 1) b[k] = __ldg(x + column + lane_number());
      position += __popc(present);
    }
    UNROLLED_FOR (int k = 0; k < GATHER_BATCH; k++) sum += a[k] * b[k];
  }
  return sum;
}

// Whichever piece of a split row finishes last adds them all up, in their order in the row.
DEVICE void finish_segment(const Plan &plan, unsigned *arrivals, int32_t segment, const Tile &tile, double sum, Vectors vectors)
{
  if (tile.segment.pieces > 1) {
    const int32_t first   = segment - tile.segment.piece;
    unsigned      arrived = 0;
    if (lane_number() == 0) {
      plan.partial_sums[segment] = sum;
      __threadfence();
      arrived = atomicInc(&arrivals[first], tile.segment.pieces - 1) + 1; // wraps to 0 for the next product
    }
    if (__shfl_sync(WHOLE_WARP, arrived, 0) != tile.segment.pieces) return;
    __threadfence();
    sum = 0;
    for (int32_t piece = lane_number(); piece < tile.segment.pieces; piece += WARP) sum += __ldcg(&plan.partial_sums[first + piece]);
    sum = warp_sum(sum);
  }
  if (lane_number() == 0) finish_row(vectors, tile.first_row, sum);
}

// Asking the host about the watched values would stall it. Instead every block compares them, and if they have moved,
// reads its part of the CSR arrays in place.
DEVICE bool values_moved(const Csr &csr, const double *watched)
{
  const int w = threadIdx.x;
  return __syncthreads_or(w < WATCHED_VALUES &&
                          bits_of(__ldg(watched + w)) != bits_of(__ldg(csr.value + watched_entry(w, WATCHED_VALUES, csr.entries))));
}

DEVICE double sum_in_place(const Csr &csr, int32_t begin, int32_t end, int stride, const double *x)
{
  double sum = 0;
#pragma unroll 1
  for (int64_t k = begin; k < end; k += stride) sum += csr_value(&csr, k) * x[csr.column[k]];
  return sum;
}

DEVICE void multiply_segment(const Csr &csr, const Plan &plan, const Schedule &schedule, int32_t segment, Vectors vectors)
{
  const Tile tile  = plan.tiles[plan.panels + min(segment, plan.segments - 1)];
  const bool stale = values_moved(csr, schedule.watched);
  if (segment >= plan.segments) return;
  const uint8_t *pattern = plan.pattern + tile.index_offset, *values = plan.values + tile.value_offset;
  const double  *x = vectors.x + tile.base_column;
  double         sum;
  if (stale) sum = sum_in_place(csr, tile.segment.first_entry + lane_number(), tile.segment.first_entry + tile.entries, WARP, vectors.x);
  else
    with_coding(tile.coding, [&](auto coding) {
      sum = tile.form == ESSLA_KERNEL_DENSE ? multiply_dense<coding.value>(tile, pattern, values, x)
                                            : multiply_balanced<coding.value>(tile, pattern, values, x);
    });
  finish_segment(plan, schedule.arrivals, segment, tile, warp_sum(sum), vectors);
}

template <int BLOCK> DEVICE void multiply_panel(const Csr &csr, const Plan &plan, const Schedule &schedule, int32_t panel, Vectors vectors)
{
  extern __shared__ StagedDiagonal staged[];
  const Tile                       tile    = plan.tiles[panel];
  const uint8_t                   *pattern = plan.pattern + tile.index_offset, *values = plan.values + tile.value_offset;
  if (values_moved(csr, schedule.watched)) {
    for (int32_t row = tile.first_row + threadIdx.x; row < tile.first_row + tile.panel.rows; row += THREADS)
      if (csr_row_length(&csr, row) <= tile.panel.longest_kept)
        finish_row(vectors, row, sum_in_place(csr, csr.row_start[row], csr.row_start[row + 1], 1, vectors.x));
    return;
  }
  if (tile.form == ESSLA_KERNEL_DIAGONAL)
    stage_diagonals(reinterpret_cast<const Diagonal *>(pattern), tile.panel.diagonals, DIAGONAL_BATCH, staged);
  with_coding(tile.coding, [&](auto coding) {
    if (tile.form == ESSLA_KERNEL_DIAGONAL) multiply_diagonals<coding.value>(tile, staged, values, vectors);
    else if (tile.form == ESSLA_KERNEL_SLICED) multiply_slices<coding.value, 1>(tile, pattern, values, vectors);
    else if (BLOCK > 1 && tile.form == ESSLA_KERNEL_BLOCK) multiply_slices<coding.value, BLOCK>(tile, pattern, values, vectors);
  });
}

// A kernel for each block size, so that a matrix without blocks does not pay for their registers.
template <int BLOCK>
static __global__ void __launch_bounds__(THREADS, (BLOCK == 1   ? T_OCC
                                                   : BLOCK <= 4 ? T_BOCC
                                                                : 512) /
                                                      THREADS) multiply_tiles(Csr csr, Plan plan, Schedule schedule, Vectors vectors)
{
  const int segment_blocks = (plan.segments + WARPS - 1) / WARPS;
  if (blockIdx.x < segment_blocks) multiply_segment(csr, plan, schedule, blockIdx.x * WARPS + threadIdx.x / WARP, vectors);
  else multiply_panel<BLOCK>(csr, plan, schedule, blockIdx.x - segment_blocks, vectors);
}

EsslaStatus apply(const Execution *run, const Csr *csr, const Plan *plan, Vectors vectors)
{
  static constexpr decltype(&multiply_tiles<1>) kernels[LARGEST_BLOCK] = {multiply_tiles<1>, multiply_tiles<2>, multiply_tiles<3>,
                                                                          multiply_tiles<4>, multiply_tiles<5>, multiply_tiles<6>};
  const Grid                                    grid                   = {divide_up(plan->segments, WARPS) + plan->panels, THREADS,
                                                                          round_up(plan->most_diagonals, DIAGONAL_BATCH) * sizeof(StagedDiagonal)};
  return launch(kernels[plan->block - 1], grid, run, *csr, *plan, *static_cast<const Schedule *>(plan->schedule), vectors);
}

} // namespace essla
