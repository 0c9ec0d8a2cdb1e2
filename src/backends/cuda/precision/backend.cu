// Rounding a matrix, and cutting it into parts. The atomics are all on integers, so their order does not matter.
#include "backends/cuda/watch.cuh"
#include "core/precision/backend.h"
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>

namespace essla
{
namespace
{

constexpr int LANES = 8; // that share a row

using Norm = unsigned long long;

__global__ void measure_rows(Csr csr, Norm *norms)
{
  const int64_t row = thread_number() / LANES;
  if (row >= csr.rows) return;
  Norm norm = 0;
  for (int64_t k = csr.row_start[row] + threadIdx.x % LANES; k < csr.row_start[row + 1]; k += LANES) {
    const Norm magnitude = finite_magnitude(csr.value[k]);
    Norm      *of_column = norms + csr.rows + csr.column[k];
    norm                 = max(norm, magnitude);
    if (*of_column < magnitude) atomicMax(of_column, magnitude);
  }
  atomicMax(norms + row, norm);
}

// A block takes many rows, to repay its histogram.
__global__ void round_rows(Csr csr, Rule rule, const Norm *norms, double *rounded, Histogram *total)
{
  constexpr int        BINS = sizeof(Histogram) / sizeof(int32_t);
  __shared__ Histogram own;
  int32_t *const       bins = reinterpret_cast<int32_t *>(&own);
  for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) bins[bin] = 0;
  __syncthreads();
  for (int64_t row = thread_number() / LANES; row < csr.rows; row += gridDim.x * blockDim.x / LANES)
    for (int64_t k = csr.row_start[row] + threadIdx.x % LANES; k < csr.row_start[row + 1]; k += LANES) {
      const Rounded entry = round_entry(&rule, min(norms[row], (norms + csr.rows)[csr.column[k]]), csr.value[k]);
      rounded[k]          = entry.value;
      atomicAdd(&own.by_rule[entry.format], 1);
      atomicAdd(&own.by_exponent[format_of_significand(entry.value)][exponent_field(bits_of(entry.value))], 1);
    }
  __syncthreads();
  for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x)
    if (bins[bin] != 0) atomicAdd(reinterpret_cast<int32_t *>(total) + bin, bins[bin]);
}

EsslaStatus round_values(const Execution *run, const Csr *csr, const Rule *rule, uint64_t *scratch, double *rounded, Histogram *histogram)
{
  constexpr int      MOST_BLOCKS = 1024, THREADS = 512;
  const int64_t      threads = int64_t{csr->rows} * LANES;
  Norm *const        norms   = reinterpret_cast<Norm *>(scratch);
  Scratch<Histogram> total;
  TRY(total.reserve(1));
  CUDA_TRY(cudaMemsetAsync(total.data, 0, sizeof(Histogram), stream_of(run)));
  if (rule->precision == ESSLA_PRECISION_ADAPTIVE) TRY(launch(measure_rows, thread_for_each(threads), run, *csr, norms));
  TRY(launch(round_rows, {SMALLER(divide_up(threads, THREADS), MOST_BLOCKS), THREADS}, run, *csr, *rule, norms, rounded, total.data));
  return copy(run, histogram, total.data, sizeof *histogram);
}

__global__ void sample_values(Csr csr, double *watched)
{
  reinterpret_cast<uint64_t *>(watched)[threadIdx.x] = watched_bits<double>(csr, threadIdx.x);
}

EsslaStatus watch(const Execution *run, const Csr *csr, Plan *plan)
{
  return launch(sample_values, {1, WATCHED_VALUES}, run, *csr, static_cast<const Schedule *>(plan->schedule)->watched);
}

__global__ void find_formats_in_rows(Csr csr, Plan plan, uint8_t *formats, int32_t *totals)
{
  const int64_t row             = thread_number() / LANES;
  int32_t       counts[FORMATS] = {};
  if (row < csr.rows) find_formats_in_row(&csr, &plan, row, threadIdx.x % LANES, LANES, formats, counts);
  for (int format = 0; format < FORMATS; format++) {
    const int32_t count = __reduce_add_sync(WHOLE_WARP, counts[format]);
    if (lane_number() == 0 && count != 0) atomicAdd(totals + format, count);
  }
}

EsslaStatus find_formats(const Execution *run, const Csr *csr, const Plan *plan, uint8_t *formats, int32_t counts[FORMATS])
{
  Scratch<int32_t> totals;
  TRY(totals.reserve(FORMATS));
  CUDA_TRY(cudaMemsetAsync(totals.data, 0, FORMATS * sizeof *counts, stream_of(run)));
  TRY(launch(find_formats_in_rows, thread_for_each(int64_t{csr->rows} * LANES), run, *csr, *plan, formats, totals.data));
  return copy(run, counts, totals.data, FORMATS * sizeof *counts);
}

struct IsSelected {
  const uint8_t *formats;
  Format         narrowest, widest;

  __device__ bool operator()(int32_t entry) const { return formats[entry] >= narrowest && formats[entry] <= widest; }
};

// The selection's `column` lists its entries.
__global__ void find_row_starts(Csr csr, Selection selection)
{
  const int64_t row = thread_number();
  if (row <= csr.rows) selection.row_start[row] = lower_bound(selection.column, 0, selection.entries, csr.row_start[row]);
}

__global__ void look_up_entries(Csr csr, Selection selection)
{
  const int64_t place = thread_number();
  if (place >= selection.entries) return;
  const int32_t entry     = selection.column[place];
  selection.column[place] = csr.column[entry];
  selection.source[place] = csr_value_place(&csr, entry);
}

EsslaStatus select_entries(const Execution *run, const Csr *csr, const uint8_t *formats, const Selection *selection)
{
  Scratch<uint8_t> space;
  size_t           bytes = 0;
  const auto       list  = [&] { // their count is known, so it may go where it is overwritten
    return cub::DeviceSelect::If(space.data, bytes, thrust::counting_iterator<int32_t>(0), selection->column, selection->row_start,
                                        csr->entries, IsSelected{formats, selection->narrowest, selection->widest}, stream_of(run));
  };
  CUDA_TRY(list());
  TRY(space.reserve(bytes));
  CUDA_TRY(list());
  TRY(launch(find_row_starts, thread_for_each(csr->rows + int64_t{1}), run, *csr, *selection));
  return launch(look_up_entries, thread_for_each(selection->entries), run, *csr, *selection);
}

} // namespace
} // namespace essla

const PrecisionBackend essla_cuda_precision = {essla::round_values, essla::watch, essla::find_formats, essla::select_entries};
