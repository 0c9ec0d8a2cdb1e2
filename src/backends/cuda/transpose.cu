// The transposed pattern, by a stable sort of the entries on their columns.
// The entries are sorted in two halves and merged, so that the scratch memory is one index for each.
#include "backends/cuda/cuda.cuh"
#include <cub/device/device_radix_sort.cuh>

namespace essla
{

static __global__ void number_entries(int32_t entries, int32_t *number)
{
  if (thread_number() < entries) number[thread_number()] = thread_number();
}

static int bits_of(int32_t largest)
{
  int bits = 1;
  while (largest >> bits) bits++;
  return bits;
}

EsslaStatus sort_by_key(const Execution *run, int32_t count, int32_t largest, const int32_t *keys, int32_t *sorted_keys, int32_t *order)
{
  const int        key_bits = bits_of(largest);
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

// In place. `spare` has room for the keys and the values, and `space` is the sort's own; if that is NULL, only `bytes` is set.
static EsslaStatus sort_pairs(const Execution *run, int32_t count, int key_bits, int32_t *keys, int32_t *values, int32_t *spare,
                              void *space, size_t *bytes)
{
  cub::DoubleBuffer<int32_t> key_buffers(keys, spare), value_buffers(values, spare ? spare + count : nullptr);
  CUDA_TRY(cub::DeviceRadixSort::SortPairs(space, *bytes, key_buffers, value_buffers, count, 0, key_bits, stream_of(run)));
  if (!space || key_buffers.Current() == keys) return ESSLA_OK;
  CUDA_TRY(cudaMemcpyAsync(keys, key_buffers.Current(), count * sizeof(int32_t), cudaMemcpyDeviceToDevice, stream_of(run)));
  return status_of(cudaMemcpyAsync(values, value_buffers.Current(), count * sizeof(int32_t), cudaMemcpyDeviceToDevice, stream_of(run)));
}

// An entry's place is the number of entries before it in both halves. Among equal keys, the first half's come first.
static __global__ void merge_halves(Csr csr, int32_t half, const int32_t *keys, const int32_t *values, int32_t *merged, int32_t *row_start)
{
  const int64_t i = thread_number();
  if (i <= csr.columns) row_start[i] = lower_bound(keys, 0, half, i) + (lower_bound(keys, half, csr.entries, i) - half);
  if (i >= csr.entries) return;
  const int32_t other      = i < half ? lower_bound(keys, half, csr.entries, keys[i]) : lower_bound(keys, 0, half, keys[i] + 1);
  merged[i + other - half] = values[i];
}

static __global__ void read_off_transpose(Csr csr, const int32_t *merged, int32_t *column, int32_t *source)
{
  const int64_t i = thread_number();
  if (i >= csr.entries) return;
  source[i] = merged[i];
  column[i] = lower_bound(csr.row_start, 0, csr.rows, merged[i] + 1) - 1;
}

EsslaStatus transpose(const Execution *run, const Csr *csr, int32_t *row_start, int32_t *column, int32_t *source)
{
  const int32_t    entries = csr->entries, half = entries - entries / 2;
  const int        key_bits = bits_of(csr->columns);
  Scratch<int32_t> spare; // then the sort's own space
  size_t           sort_bytes = 0;
  TRY(sort_pairs(run, half, key_bits, column, source, nullptr, nullptr, &sort_bytes));
  TRY(spare.reserve(2 * static_cast<size_t>(half) + divide_up(sort_bytes, sizeof(int32_t))));
  int32_t *const space = spare.data + 2 * static_cast<size_t>(half);

  if (entries > 0) CUDA_TRY(cudaMemcpyAsync(column, csr->column, entries * sizeof(int32_t), cudaMemcpyDeviceToDevice, stream_of(run)));
  TRY(launch(number_entries, thread_for_each(entries), run, entries, source));
  TRY(sort_pairs(run, half, key_bits, column, source, spare.data, space, &sort_bytes));
  TRY(sort_pairs(run, entries - half, key_bits, column + half, source + half, spare.data, space, &sort_bytes));
  TRY(launch(merge_halves, thread_for_each(LARGER(entries, csr->columns + int64_t{1})), run, *csr, half, column, source, spare.data,
             row_start));
  return launch(read_off_transpose, thread_for_each(entries), run, *csr, spare.data, column, source);
}

} // namespace essla
