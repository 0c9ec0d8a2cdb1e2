// Cutting long rows into segments, ordering them, and packing their columns. A warp takes a segment.
#include "backends/cuda/cuda.cuh"
#include <cub/block/block_scan.cuh>

namespace essla
{

static __global__ void __launch_bounds__(PANEL_ROWS) cut_long_rows(Csr csr, Plan plan, Tile *segments)
{
  const Tile tile = plan.tiles[blockIdx.x];
  if (tile.form != ESSLA_KERNEL_SLICED || tile.panel.kept_rows == tile.panel.rows) return;
  const int32_t row    = tile.first_row + threadIdx.x;
  const bool    taken  = row < csr.rows && kept_length(&csr, &tile, threadIdx.x) < 0;
  const int32_t pieces = taken ? segments_in_row(&plan.rules, csr_row_length(&csr, row)) : 0;
  int32_t       first;
  cub::BlockScan<int32_t, PANEL_ROWS>().ExclusiveSum(pieces, first);
  first += tile.panel.first_segment;
  for (int32_t piece = 0; piece < pieces; piece++) segments[first + piece] = cut_segment(&csr, row, piece, pieces, first);
}

static __global__ void shape_segments(Csr csr, Plan plan, Tile *segments, int32_t *keys)
{
  const int64_t segment = thread_number() / WARP;
  if (segment >= plan.segments) return;
  Tile           tile   = segments[segment];
  const int32_t *column = csr.column + tile.segment.first_entry;
  int32_t        lowest = INT32_MAX, highest = 0;
  bool           ascending = true;
  for (int32_t k = lane_number(); k < tile.entries; k += WARP) {
    lowest  = min(lowest, column[k]);
    highest = max(highest, column[k]);
    ascending &= k == 0 || column[k] > column[k - 1];
  }
  shape_segment(&plan.rules, &tile, __reduce_min_sync(WHOLE_WARP, lowest), __reduce_max_sync(WHOLE_WARP, highest),
                __all_sync(WHOLE_WARP, ascending));
  if (lane_number() > 0) return;
  segments[segment] = tile;
  keys[segment]     = segment_order(&tile);
}

static __global__ void put_in_order(Plan plan, const Tile *segments, const int32_t *order, int64_t *sizes)
{
  const int64_t place = thread_number();
  if (place >= plan.segments) return;
  plan.tiles[plan.panels + place] = segments[order[place]];
  sizes[place]                    = pattern_bytes(&segments[order[place]]);
}

// Adds the segments to the plan's tiles and pattern bytes, and leaves their places in the schedule's offsets.
EsslaStatus lay_out_segments(const Execution *run, const Csr &csr, Plan *plan)
{
  const Schedule &schedule = *static_cast<Schedule *>(plan->schedule);
  const int64_t   count    = plan->segments;
  Scratch<Tile>   by_row; // then three numbers for each
  TRY(by_row.reserve(count + divide_up(3 * count * sizeof(int32_t), sizeof(Tile))));
  int32_t *keys = reinterpret_cast<int32_t *>(by_row.data + count), *sorted_keys = keys + count, *order = sorted_keys + count;
  TRY(launch(cut_long_rows, {plan->panels, PANEL_ROWS}, run, csr, *plan, by_row.data));
  TRY(launch(shape_segments, thread_for_each(count * WARP), run, csr, *plan, by_row.data, keys));
  TRY(sort_by_key(run, count, csr.columns, keys, sorted_keys, order));
  TRY(launch(put_in_order, thread_for_each(count), run, *plan, by_row.data, order, schedule.offsets));
  CUDA_TRY(cudaMemsetAsync(plan->partial_sums, 0xff, count * sizeof(double), stream_of(run))); // empty slots
  Report report;
  TRY(scan_offsets(run, schedule, count, &report));
  plan->pattern_bytes += report.total_bytes;
  return ESSLA_OK;
}

static __global__ void pack_columns(Csr csr, Plan plan, int64_t first_offset, const int64_t *offsets)
{
  const int64_t segment = thread_number() / WARP;
  if (segment >= plan.segments) return;
  const Tile     tile    = plan.tiles[plan.panels + segment];
  const int32_t *column  = csr.column + tile.segment.first_entry;
  uint8_t       *pattern = plan.pattern + first_offset + offsets[segment];
  uint32_t      *present = reinterpret_cast<uint32_t *>(pattern);
  if (tile.form == ESSLA_KERNEL_DENSE)
    for (int32_t word = lane_number(); word < pattern_bytes(&tile) / 4; word += WARP) present[word] = 0;
  __syncwarp();
  for (int32_t k = lane_number(); k < tile.entries; k += WARP) {
    const int32_t distance = column[k] - tile.base_column;
    if (tile.form == ESSLA_KERNEL_DENSE) atomicOr(&present[distance / 32], 1u << distance % 32);
    else store_distance(pattern, tile.index_bytes, k, tile.base_column, column[k]);
  }
  if (lane_number() == 0) plan.tiles[plan.panels + segment].index_offset = first_offset + offsets[segment];
}

EsslaStatus pack_segments(const Execution *run, const Csr &csr, const Plan &plan, int64_t first_offset)
{
  const int64_t *offsets = static_cast<Schedule *>(plan.schedule)->offsets;
  return launch(pack_columns, thread_for_each(int64_t{plan.segments} * WARP), run, csr, plan, first_offset, offsets);
}

} // namespace essla
