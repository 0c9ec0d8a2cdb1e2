// Sorts a chunk's rows into bins, and runs a pass over the bins on several streams.
#include "backends/cuda/spgemm/teams.cuh"

namespace essla
{

constexpr int BINNING_THREADS = 1024; // a block's rows stay together in their bin, and share the cache later
constexpr int FEW_ROWS        = 4096; // take less time than a launch and a stream of their own
constexpr int NO_BIN          = -1;

// The most entries on the left for the lighter loads. One way takes the first in a step or two of its queue.
constexpr int LIGHT_ROW = 48, MEDIUM_ROW = 256, HEAVY_ROW = 2048;

struct BinStarts {
  int32_t of[BINS];
};

struct ChunkRows {
  const int32_t *left_start, *result_start;
  int32_t        first, count, block;
  Lengths        lengths;
};

DEVICE uint32_t length_of(const ChunkRows &rows, int32_t row)
{
  const Range result = row_range(rows.result_start, row);
  return rows.lengths == Lengths::SCANNED ? result.end - result.begin : result.end;
}

DEVICE int bin_of(const ChunkRows &rows, int32_t row, uint32_t length)
{
  if (length == 0) return NO_BIN;
  const int32_t entries = rows.left_start[row + 1] - rows.left_start[row];
  const int     load    = (entries > LIGHT_ROW) + (entries > MEDIUM_ROW) + (entries > HEAVY_ROW);
  return load * LENGTH_CLASSES + LARGER(32 - __clz(length - 1) - SHORTEST_BITS, 0);
}

// Counts in shared memory, so that a block touches each of the device's counters once. With a list, it also places the rows.
static __global__ __launch_bounds__(BINNING_THREADS, 2) void bin_rows(ChunkRows rows, Tally *tally,
                                                                      const __grid_constant__ BinStarts starts, int32_t *list)
{
  __shared__ int32_t counts[BINS];
  if (threadIdx.x < BINS) counts[threadIdx.x] = 0;
  __syncthreads();

  const int32_t  row    = rows.first + SMALLER(thread_number(), rows.count);
  const uint32_t length = thread_number() < rows.count && (rows.block == 1 || row % rows.block == 0) ? length_of(rows, row) : 0;
  const int      bin    = bin_of(rows, row, length);
  const unsigned alike  = __match_any_sync(WHOLE_WARP, bin);
  int32_t        place  = bin != NO_BIN && lanes_below(alike) == 0 ? atomicAdd(&counts[bin], __popc(alike)) : 0;
  place                 = __shfl_sync(WHOLE_WARP, place, __ffs(alike) - 1) + lanes_below(alike);
  __syncthreads();
  if (threadIdx.x < BINS && counts[threadIdx.x] > 0)
    counts[threadIdx.x] = starts.of[threadIdx.x] + atomicAdd(&tally->rows[threadIdx.x], counts[threadIdx.x]);

  if (list) {
    __syncthreads();
    if (bin != NO_BIN) list[counts[bin] + place] = row;
  } else if (rows.lengths == Lengths::SCANNED) {
    int64_t entries;
    scan_team<int64_t>(BINNING_THREADS, length, &entries);
    if (threadIdx.x == 0) add_count(&tally->entries, entries);
  }
}

static BinStarts starts_of(const RowChunk &chunk)
{
  BinStarts starts = {};
  for (int bin = 1; bin < BINS; bin++) starts.of[bin] = starts.of[bin - 1] + chunk.tally.rows[bin - 1];
  return starts;
}

static EsslaStatus bin_chunk(const Execution *run, const Stage *stage, const RowChunk &chunk, Lengths lengths, int32_t *list)
{
  Tally *const    tally = &workspace_of(stage).counters->tally;
  const ChunkRows rows  = {stage->left.row_start, stage->row_start, chunk.first_row, chunk.rows, workspace_of(stage).block, lengths};
  TRY(clear(run, tally, offsetof(Tally, overflows)));
  return launch(bin_rows, {divide_up(chunk.rows, BINNING_THREADS), BINNING_THREADS}, run, rows, tally, starts_of(chunk), list);
}

EsslaStatus tally_rows(const Execution *run, const Stage *stage, const RowChunk &chunk, Lengths lengths)
{
  return bin_chunk(run, stage, chunk, lengths, nullptr);
}

EsslaStatus list_rows(const Execution *run, const Stage *stage, const RowChunk &chunk, Lengths lengths)
{
  return bin_chunk(run, stage, chunk, lengths, workspace_of(stage).list);
}

// The heaviest and longest rows come first, and the short ones fill the gaps that they leave. Returns how many bins there are.
static int order_bins(const Workspace &workspace, const RowChunk &chunk, Bin *bins)
{
  const BinStarts starts = starts_of(chunk);
  int             count  = 0;
  for (int number = BINS - 1; number >= 0; number--) {
    Bin bin = {number % LENGTH_CLASSES + SHORTEST_BITS, number / LENGTH_CLASSES, workspace.list + starts.of[number],
               chunk.tally.rows[number], nullptr};
    if (bin.count == 0) continue;
    if (count > 0 && bin.count <= FEW_ROWS && bins[count - 1].load == bin.load && bins[count - 1].length_bits <= SHARED_BIN_BITS) {
      bins[count - 1].rows = bin.rows;
      bins[count - 1].count += bin.count;
    } else bins[count++] = bin;
  }
  return count;
}

// The symbolic phase meets the same bins as the numeric one, and so makes all that this needs.
static EsslaStatus make_streams(Workspace &workspace, int count)
{
  if (!workspace.fork) CUDA_TRY(cudaEventCreateWithFlags(&workspace.fork, cudaEventDisableTiming));
  if (!workspace.join) CUDA_TRY(cudaEventCreateWithFlags(&workspace.join, cudaEventDisableTiming));
  for (int i = 0; i < count; i++)
    if (!workspace.side_streams[i]) CUDA_TRY(cudaStreamCreateWithFlags(&workspace.side_streams[i], cudaStreamNonBlocking));
  return ESSLA_OK;
}

static EsslaStatus start_bins(const Execution *run, const Stage *stage, const Bin *bins, int count, BinPass *pass)
{
  const Workspace &workspace = workspace_of(stage);
  for (int i = 0; i < count; i++) {
    Execution side = *run;
    if (i % STREAMS > 0) side.stream = workspace.side_streams[i % STREAMS - 1];
    if (i > 0 && i < STREAMS) CUDA_TRY(cudaStreamWaitEvent(stream_of(&side), workspace.fork));
    TRY(pass(&side, stage, bins[i]));
  }
  return ESSLA_OK;
}

EsslaStatus for_each_bin(const Execution *run, const Stage *stage, const RowChunk &chunk, BinPass *pass)
{
  Workspace &workspace = workspace_of(stage);
  Bin        bins[BINS];
  const int  count = order_bins(workspace, chunk, bins), side_streams = SMALLER(count, STREAMS) - 1;
  if (side_streams > 0) {
    TRY(make_streams(workspace, side_streams));
    CUDA_TRY(cudaEventRecord(workspace.fork, stream_of(run)));
  }
  const EsslaStatus status = start_bins(run, stage, bins, count, pass);
  for (int i = 0; i < side_streams; i++) {
    CUDA_TRY(cudaEventRecord(workspace.join, workspace.side_streams[i]));
    CUDA_TRY(cudaStreamWaitEvent(stream_of(run), workspace.join));
  }
  return status;
}

} // namespace essla
