// What the steps of packing share.
#pragma once
#include "backends/cuda/spmm/spmm.cuh"

namespace essla
{

struct SpmmPanelFacts {
  int32_t first, entries, columns; // in the sorted entries
  int32_t has_repeats;
  // Set by the host. `slot` is the place in the list of heavy panels, or -1.
  SpmmKind kind;
  int32_t  slot, first_tile, tiles, first_entry, first_column;
};

// The entries, sorted by panel and then by column. Those of rows that are light in any case come last.
struct Survey {
  Csr             csr;
  RowOrder        order;
  int32_t         panel_rows, panels, count;
  int32_t        *start;                   // of each row's entries, before sorting
  int32_t        *column, *place, *number; // sorted by column alone; `by_column` leads there
  int32_t        *panel, *by_column;
  int32_t        *columns_before; // how many columns of panels began before each entry
  SpmmPanelFacts *facts;

  // One group of lanes walks each row, so a far longer one than its neighbours would hold up their block.
  __device__ bool is_outlier(int32_t at) const
  {
    constexpr int64_t HARMLESS = 64, MOST_OVER_MEAN = 8;
    const int32_t     first = at / panel_rows * panel_rows, last = min(first + panel_rows, order.count);
    const int64_t     length = start[at + 1] - start[at];
    return length > HARMLESS && length * (last - first) > MOST_OVER_MEAN * (start[last] - start[first]);
  }
  __device__ bool is_packed(int32_t i) const { return i < count && panel[i] < panels && facts[panel[i]].slot >= 0; }
  // Among its panel's columns.
  __device__ int32_t column_rank(int32_t i) const { return columns_before[i + 1] - 1 - columns_before[facts[panel[i]].first]; }
};

SHARED_RULE int64_t staged_bytes(const Csr &csr, int64_t columns, int64_t entries)
{
  return columns * (WIDEST_SLAB + CHUNK_BYTES) + entries * (scalar_bytes(csr.scalar) + 1);
}

// Of all heavy and dense panels together.
struct Sizes {
  int32_t tiles, dense_tiles, columns, entries;
};

// Zeroed, with room for a last chunk to run over.
template <typename T> static EsslaStatus keep(const Execution *run, SpmmPlan *plan, T **array, int64_t count, size_t size = sizeof(T))
{
  const size_t bytes = count * size + CHUNK_BYTES;
  TRY(allocate(bytes, array));
  plan->bytes += bytes;
  return status_of(cudaMemsetAsync(*array, 0, bytes, stream_of(run)));
}

EsslaStatus pack_tiles(const Execution *run, const Survey &survey, Sizes sizes, SpmmPlan *plan, Layout *layout);
EsslaStatus pack_rows(const Execution *run, const Survey &survey, SpmmPlan *plan, Layout *layout);

} // namespace essla
