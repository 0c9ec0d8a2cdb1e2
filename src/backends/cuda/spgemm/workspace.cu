// A stage's memory: a few counters and a few bytes for each row of a chunk, whatever the number of multiplications.
#include "backends/cuda/spgemm/spgemm.cuh"
#include <cstdlib>
#include <cub/device/device_scan.cuh>

namespace essla
{

constexpr int32_t SMALLEST_CHUNK = 256; // its list is smaller than the counters, so fewer rows would save nothing
constexpr size_t  COUNTER_BYTES  = (sizeof(Counters) + 15) / 16 * 16;

EsslaStatus allocate_recorded(Stage *stage, size_t bytes, void *pointer)
{
  TRY(allocate(bytes, pointer));
  record_bytes(stage->ledger, static_cast<int64_t>(bytes));
  return ESSLA_OK;
}

// Unsigned, so that the lengths survive in a result too large to index, until it is refused.
EsslaStatus scan_offsets_in_place(const Execution *run, void *space, size_t *bytes, int32_t *offsets, int32_t rows)
{
  uint32_t *const numbers = reinterpret_cast<uint32_t *>(offsets);
  return status_of(cub::DeviceScan::InclusiveSum(space, *bytes, numbers, numbers, static_cast<uint32_t>(rows) + 1, stream_of(run)));
}

EsslaStatus scan_lengths(const Execution *run, const Stage *stage, const RowChunk &chunk)
{
  size_t bytes = workspace_of(stage).list_bytes;
  return scan_offsets_in_place(run, workspace_of(stage).list, &bytes, stage->row_start + chunk.first_row, chunk.rows);
}

static EsslaStatus allocate_for_chunks(const Execution *run, Stage *stage, int32_t chunk_rows)
{
  Workspace &workspace  = workspace_of(stage);
  size_t     scan_bytes = 0;
  TRY(scan_offsets_in_place(run, nullptr, &scan_bytes, nullptr, chunk_rows));
  workspace.list_bytes    = LARGER(scan_bytes, chunk_rows * sizeof(int32_t));
  const bool   is_free    = stage->workspace_limit == 0 && chunk_rows == stage->left.rows;
  const size_t twin_bytes = is_free ? static_cast<size_t>(stage->left.rows) + stage->right.rows : 0;
  const size_t bytes      = COUNTER_BYTES + workspace.list_bytes + twin_bytes;
  TRY(allocate_recorded(stage, bytes, &workspace.counters));
  workspace.bytes = bytes;
  workspace.list  = reinterpret_cast<int32_t *>(workspace.counters) + COUNTER_BYTES / sizeof(int32_t);
  if (is_free) workspace.twin_marks = reinterpret_cast<bool *>(workspace.list) + workspace.list_bytes;
  return ESSLA_OK;
}

static int32_t rows_within_limit(const Stage *stage)
{
  if (stage->workspace_limit == 0) return stage->left.rows;
  const int64_t fitting = (stage->workspace_limit - static_cast<int64_t>(COUNTER_BYTES)) / static_cast<int64_t>(sizeof(int32_t));
  return static_cast<int32_t>(SMALLER(LARGER(fitting, SMALLEST_CHUNK), stage->left.rows));
}

EsslaStatus make_workspace(const Execution *run, Stage *stage)
{
  stage->plan = calloc(1, sizeof(Workspace));
  if (!stage->plan) return FAILURE(ESSLA_ERROR_MEMORY, "there is no host memory for a product's plan");
  int32_t     chunk_rows = rows_within_limit(stage);
  EsslaStatus status;
  while ((status = allocate_for_chunks(run, stage, chunk_rows)) == ESSLA_ERROR_MEMORY && chunk_rows / 2 >= SMALLEST_CHUNK) chunk_rows /= 2;
  TRY(status);

  Workspace &workspace  = workspace_of(stage);
  workspace.block       = 1;
  workspace.chunk_count = static_cast<int32_t>(divide_up(stage->left.rows, chunk_rows));
  workspace.chunks      = static_cast<RowChunk *>(calloc(workspace.chunk_count, sizeof(RowChunk)));
  if (!workspace.chunks) return FAILURE(ESSLA_ERROR_MEMORY, "there is no host memory for a product's %d chunks", workspace.chunk_count);
  for (int32_t i = 0; i < workspace.chunk_count; i++)
    workspace.chunks[i] = {i * chunk_rows, SMALLER(chunk_rows, stage->left.rows - i * chunk_rows), {}};
  return ESSLA_OK;
}

void release_workspace(Stage *stage)
{
  Workspace &workspace = workspace_of(stage);
  release(workspace.counters);
  record_bytes(stage->ledger, -static_cast<int64_t>(workspace.bytes));
  for (cudaStream_t stream : workspace.side_streams)
    if (stream) (void)cudaStreamDestroy(stream);
  if (workspace.fork) (void)cudaEventDestroy(workspace.fork);
  if (workspace.join) (void)cudaEventDestroy(workspace.join);
  free(workspace.chunks);
  free(stage->plan);
}

} // namespace essla
