// The transposed pattern, by a stable sort of the entries on their columns.
#include "backends/cuda/cuda.cuh"
#include <cub/device/device_radix_sort.cuh>

namespace essla
{

static __global__ void number_entries(int32_t entries, int32_t *number)
{
  if (thread_number() < entries) number[thread_number()] = thread_number();
}

static __global__ void read_off_transpose(Csr csr, const int32_t *sorted_columns, const int32_t *source, int32_t *row_start,
                                          int32_t *column)
{
  const int64_t i = thread_number();
  if (i <= csr.columns) row_start[i] = lower_bound(sorted_columns, 0, csr.entries, i);
  if (i < csr.entries) column[i] = lower_bound(csr.row_start, 0, csr.rows, source[i] + 1) - 1;
}

EsslaStatus sort_by_key(const Execution *run, int32_t count, int32_t largest, const int32_t *keys, int32_t *sorted_keys, int32_t *order)
{
  int key_bits = 1;
  while (largest >> key_bits) key_bits++;
  Scratch<int32_t> numbers; // then the sort's own space
  size_t           sort_bytes = 0;
  const auto       sort       = [&](void *space) {
    return cub::DeviceRadixSort::SortPairs(space, sort_bytes, keys, sorted_keys, numbers.data, order, count, 0, key_bits, stream_of(run));
  };
  CUDA_TRY(sort(nullptr));
  TRY(numbers.reserve(count + divide_up(sort_bytes, sizeof(int32_t))));
  TRY(launch(number_entries, thread_for_each(count), run, count, numbers.data));
  return status_of(sort(numbers.data + count));
}

EsslaStatus transpose(const Execution *run, const Csr *csr, int32_t *row_start, int32_t *column, int32_t *source)
{
  Scratch<int32_t> sorted_columns;
  TRY(sorted_columns.reserve(csr->entries));
  TRY(sort_by_key(run, csr->entries, csr->columns, csr->column, sorted_columns.data, source));
  return launch(read_off_transpose, thread_for_each(LARGER(csr->entries, csr->columns + 1)), run, *csr, sorted_columns.data, source,
                row_start, column);
}

} // namespace essla
