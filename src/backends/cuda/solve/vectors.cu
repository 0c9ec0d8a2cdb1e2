// The plain vector work of solvers.
#include "backends/cuda/solve/reduce.cuh"
#include "core/solve/vectors.h"

namespace essla
{

constexpr int VECTOR_THREADS = 512;

// Few enough blocks for a reduction's scratch, and enough to fill the GPU.
static Grid striding_grid(int64_t count)
{
  return {SMALLER(LARGER(divide_up(count, 2 * VECTOR_THREADS), 1), int64_t{REDUCTION_ROOM}), VECTOR_THREADS};
}

DEVICE int64_t grid_threads()
{
  return static_cast<int64_t>(gridDim.x) * blockDim.x;
}

static __global__ void add_runs(int64_t count, const double *partial, double *totals)
{
  double sum = 0;
#pragma unroll 4
  for (int64_t k = threadIdx.x; k < count; k += blockDim.x) sum += partial[blockIdx.x * count + k];
  sum = block_sum(sum);
  if (threadIdx.x == 0) totals[blockIdx.x] = sum;
}

EsslaStatus add_partial_sums(const Execution *run, int sums, int64_t count, const double *partial, double *totals)
{
  return launch(add_runs, {sums, 1024}, run, count, partial, totals);
}

static EsslaStatus zero(const Execution *run, void *memory, size_t bytes)
{
  return bytes > 0 ? status_of(cudaMemsetAsync(memory, 0, bytes, stream_of(run))) : ESSLA_OK;
}

// Threads follow y's order in memory. Where x's differs, the caches serve its other columns.
template <typename X, typename Y> static __global__ void blend_entries(Blend job)
{
  const int64_t entry = thread_number();
  if (entry >= job.rows * job.columns) return;
  int64_t row = entry, column = 0;
  if (job.columns > 1) {
    row    = job.y.column_stride == 1 ? entry / job.columns : entry % job.rows;
    column = job.y.column_stride == 1 ? entry % job.columns : entry / job.rows;
  }
  Y     &y     = static_cast<Y *>(job.y.values)[row * job.y.row_stride + column * job.y.column_stride];
  double value = job.gain * (job.column_gains ? job.column_gains[column] : 1) *
                 static_cast<const X *>(job.x.values)[row * job.x.row_stride + column * job.x.column_stride];
  if (job.d) value *= static_cast<const Y *>(job.d)[row];
  y = static_cast<Y>(job.keep != 0 ? value + job.keep * y : value);
}

static EsslaStatus blend(const Execution *run, const Blend *job)
{
  const bool narrow_x = job->x_scalar == ESSLA_SCALAR_FLOAT32, narrow_y = job->y_scalar == ESSLA_SCALAR_FLOAT32;
  const auto kernel = narrow_x ? (narrow_y ? blend_entries<float, float> : blend_entries<float, double>)
                               : (narrow_y ? blend_entries<double, float> : blend_entries<double, double>);
  return launch(kernel, thread_for_each(job->rows * job->columns), run, *job);
}

static __global__ void gather_words(int32_t count, const int32_t *row, int words, const uint32_t *from, uint32_t *to)
{
  const int64_t word = thread_number();
  if (word < int64_t{count} * words) to[word] = from[int64_t{row[word / words]} * words + word % words];
}

static EsslaStatus gather(const Execution *run, int32_t count, const int32_t *row, size_t bytes, const void *from, void *to)
{
  const int words = static_cast<int>(bytes / 4);
  return launch(gather_words, thread_for_each(int64_t{count} * words), run, count, row, words, static_cast<const uint32_t *>(from),
                static_cast<uint32_t *>(to));
}

template <typename Real> static __global__ void dot_in_blocks(int64_t rows, const void *x, const void *y, double *partial)
{
  double sum = 0;
#pragma unroll 4
  for (int64_t row = thread_number(); row < rows; row += grid_threads())
    sum += static_cast<double>(static_cast<const Real *>(x)[row]) * static_cast<const Real *>(y)[row];
  sum = block_sum(sum);
  if (threadIdx.x == 0) partial[blockIdx.x] = sum;
}

static EsslaStatus dot(const Execution *run, EsslaScalarType scalar, int64_t rows, const void *x, const void *y, double *scratch,
                       double *sum)
{
  const Grid grid = striding_grid(rows);
  TRY(launch(scalar == ESSLA_SCALAR_FLOAT32 ? dot_in_blocks<float> : dot_in_blocks<double>, grid, run, rows, x, y, scratch));
  return add_partial_sums(run, 1, grid.blocks, scratch, sum);
}

// Magnitudes are ordered as their bits are.
static __global__ void find_largest(int64_t count, const double *values, unsigned long long *found)
{
  double most = 0;
#pragma unroll 4
  for (int64_t k = thread_number(); k < count; k += grid_threads()) most = fmax(most, isfinite(values[k]) ? fabs(values[k]) : 0);
  UNROLLED_FOR (int distance = WARP / 2; distance > 0; distance /= 2) most = fmax(most, __shfl_xor_sync(WHOLE_WARP, most, distance));
  if (lane_number() == 0) atomicMax(found, bits_of(most));
}

static EsslaStatus largest(const Execution *run, int64_t count, const double *values, double *found)
{
  TRY(zero(run, found, sizeof *found));
  return launch(find_largest, striding_grid(count), run, count, values, reinterpret_cast<unsigned long long *>(found));
}

} // namespace essla

const VectorBackend essla_cuda_vectors = {essla::zero, essla::blend, essla::gather, essla::dot, essla::largest};
