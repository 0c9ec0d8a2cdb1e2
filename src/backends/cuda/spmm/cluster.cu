// Ordering rows by similarity, by the rule in core/spmm/cluster.h. A few lanes share each row.
#include "backends/cuda/spmm/spmm.cuh"
#include "core/spmm/cluster.h"

namespace essla
{

static __global__ void sow_seeds(int32_t count, Label *labels)
{
  if (thread_number() < count) labels[thread_number()] = first_label(thread_number());
}

// Only the rows that the previous round reached have anything new to tell.
static __global__ void label_columns(Csr csr, RowOrder order, int round, const Label *labels, Label *least)
{
  const int64_t place = thread_number() / ROW_LANES;
  if (place >= order.count || labels[place] >> 56 != static_cast<Label>(round)) return;
  const int32_t row = order.row[place];
  for (int64_t k = csr.row_start[row] + threadIdx.x % ROW_LANES; k < csr.row_start[row + 1]; k += ROW_LANES)
    atomicMin(reinterpret_cast<unsigned long long *>(least + csr.column[k]), labels[place]);
}

static __global__ void label_rows(Csr csr, RowOrder order, const Label *least, Label *labels)
{
  const int64_t place   = thread_number() / ROW_LANES;
  const bool    waiting = place < order.count && labels[place] == NO_LABEL;
  Label         label   = NO_LABEL;
  if (waiting)
    for (int64_t k = csr.row_start[order.row[place]] + threadIdx.x % ROW_LANES; k < csr.row_start[order.row[place] + 1]; k += ROW_LANES)
      label = min(label, least[csr.column[k]]);
  UNROLLED_FOR (int distance = ROW_LANES / 2; distance > 0; distance /= 2) label = min(label, __shfl_xor_sync(WHOLE_WARP, label, distance));
  if (waiting && threadIdx.x % ROW_LANES == 0) labels[place] = label_from_column(label);
}

static __global__ void list_keys(int32_t count, const Label *labels, int32_t *keys)
{
  if (thread_number() < count) keys[thread_number()] = cluster_key(labels[thread_number()], thread_number());
}

static __global__ void replace_places(RowOrder from, RowOrder to)
{
  if (thread_number() < to.count) to.row[thread_number()] = from.row[to.row[thread_number()]];
}

EsslaStatus cluster_rows(const Execution *run, const Csr *csr, RowOrder from, RowOrder to)
{
  const Grid       each_row = thread_for_each(from.count), each_lane = thread_for_each(int64_t{from.count} * ROW_LANES);
  Scratch<Label>   labels; // of the rows, then of the columns
  Scratch<int32_t> keys;   // unsorted, then sorted
  TRY(labels.reserve(int64_t{from.count} + csr->columns));
  TRY(keys.reserve(2 * int64_t{from.count}));
  Label *const least = labels.data + from.count;
  CUDA_TRY(cudaMemsetAsync(least, 0xff, csr->columns * sizeof(Label), stream_of(run)));
  TRY(launch(sow_seeds, each_row, run, from.count, labels.data));
  for (int round = 0; round < CLUSTER_ROUNDS; round++) {
    TRY(launch(label_columns, each_lane, run, *csr, from, round, labels.data, least));
    TRY(launch(label_rows, each_lane, run, *csr, from, least, labels.data));
  }
  TRY(launch(list_keys, each_row, run, from.count, labels.data, keys.data));
  TRY(sort_by_key(run, from.count, from.count, keys.data, keys.data + from.count, to.row));
  return launch(replace_places, each_row, run, from, to);
}

} // namespace essla
