// The multigrid cycle's own kernels.
#include "backends/cuda/solve/reduce.cuh"
#include "core/cycle/backend.h"

namespace essla
{
namespace
{

constexpr int THREADS      = 256;
constexpr int SURVEY_LANES = 8; // to a row

Grid reducing_grid(int64_t threads)
{
  return {SMALLER(LARGER(divide_up(threads, THREADS), 1), int64_t{REDUCTION_ROOM}), THREADS};
}

// The facts are never negative, so they are ordered as their bits are.
__global__ void survey_rows(Csr local, Csr remote, SmootherRows rows, unsigned long long *facts)
{
  const int lane             = threadIdx.x % SURVEY_LANES;
  double    found[ROW_FACTS] = {};
  for (int64_t first = thread_number() - lane_number(); first / SURVEY_LANES < rows.rows; first += int64_t{gridDim.x} * THREADS) {
    const int64_t row      = (first + lane_number()) / SURVEY_LANES;
    double        diagonal = 0, total = 0;
    if (row < rows.rows) {
      for (int64_t k = local.row_start[row] + lane; k < local.row_start[row + 1]; k += SURVEY_LANES) {
        total += fabs(local.value[k]);
        if (local.column[k] == row) diagonal += local.value[k];
      }
      if (remote.entries > 0)
        for (int64_t k = remote.row_start[row] + lane; k < remote.row_start[row + 1]; k += SURVEY_LANES) total += fabs(remote.value[k]);
    }
    UNROLLED_FOR (int distance = SURVEY_LANES / 2; distance > 0; distance /= 2) {
      diagonal += __shfl_xor_sync(WHOLE_WARP, diagonal, distance);
      total += __shfl_xor_sync(WHOLE_WARP, total, distance);
    }
    if (row < rows.rows && lane == 0) note_row(&rows, row, diagonal, total, found);
  }
  UNROLLED_FOR (int fact = 0; fact < ROW_FACTS; fact++) {
    UNROLLED_FOR (int distance = WARP / 2; distance >= SURVEY_LANES; distance /= 2)
      found[fact] = fmax(found[fact], __shfl_xor_sync(WHOLE_WARP, found[fact], distance));
    if (lane_number() == 0 && found[fact] > 0) atomicMax(&facts[fact], bits_of(found[fact]));
  }
}

EsslaStatus survey_level(const Execution *run, const Csr *local, const Csr *remote, const SmootherRows *rows, double *facts)
{
  CUDA_TRY(cudaMemsetAsync(facts, 0, ROW_FACTS * sizeof *facts, stream_of(run)));
  return launch(survey_rows, reducing_grid(int64_t{rows->rows} * SURVEY_LANES), run, *local, *remote, *rows,
                reinterpret_cast<unsigned long long *>(facts));
}

__global__ void invert_rows(SmootherRows rows, const double *floors)
{
  if (thread_number() < rows.rows) invert_row(&rows, floors, thread_number());
}

EsslaStatus invert(const Execution *run, const SmootherRows *rows, const double *floors)
{
  return launch(invert_rows, thread_for_each(rows->rows), run, *rows, floors);
}

__global__ void start_rows(SmootherRows rows, void *v)
{
  if (thread_number() < rows.rows) start_row(&rows, v, thread_number());
}

EsslaStatus start(const Execution *run, const SmootherRows *rows, void *v)
{
  return launch(start_rows, thread_for_each(rows->rows), run, *rows, v);
}

__global__ void orthogonalise_rows(SmootherRows rows, double shift, const void *v, void *u, double *partial)
{
  double sums[2] = {};
  for (int64_t row = thread_number(); row < rows.rows; row += int64_t{gridDim.x} * THREADS) {
    double entry = load_real(rows.scalar, u, row);
    orthogonalise_row(load_real(rows.scalar, rows.d, row), shift, load_real(rows.scalar, v, row), &entry, sums);
    if (shift != 0) store_real(rows.scalar, u, row, entry);
  }
  UNROLLED_FOR (int k = 0; k < 2; k++) {
    const double sum = block_sum(sums[k]);
    if (threadIdx.x == 0) partial[k * gridDim.x + blockIdx.x] = sum;
  }
}

EsslaStatus orthogonalise(const Execution *run, const SmootherRows *rows, double shift, const void *v, void *u, double *scratch,
                          double *sums)
{
  const Grid grid = reducing_grid(rows->rows);
  TRY(launch(orthogonalise_rows, grid, run, *rows, shift, v, u, scratch));
  return add_partial_sums(run, 2, grid.blocks, scratch, sums);
}

__global__ void mark_rows(int32_t rows, int32_t block, int32_t component, Dense column)
{
  const int64_t row = thread_number();
  if (row < rows) static_cast<double *>(column.values)[row * column.row_stride] = row % block == component;
}

EsslaStatus mark_component(const Execution *run, int32_t rows, int32_t block, int32_t component, Dense column)
{
  return launch(mark_rows, thread_for_each(rows), run, rows, block, component, column);
}

__global__ void find_column_gains(const double *sizes, double *gains, double *inverses)
{
  find_gain(sizes[threadIdx.x], &gains[threadIdx.x], &inverses[threadIdx.x]);
}

EsslaStatus find_gains(const Execution *run, int32_t columns, const double *sizes, double *gains, double *inverses)
{
  return launch(find_column_gains, {1, columns}, run, sizes, gains, inverses);
}

__global__ void multiply_by_warps(DenseProduct job)
{
  const int64_t output = thread_number() / WARP;
  if (output >= int64_t{job.rows} * job.columns) return;
  const double sum = warp_sum(dense_terms(&job, output, lane_number(), WARP));
  if (lane_number() == 0) store_real(job.scalar, job.x, output, job.gain * sum);
}

EsslaStatus multiply_dense(const Execution *run, const DenseProduct *job)
{
  return launch(multiply_by_warps, thread_for_each(int64_t{job->rows} * job->columns * WARP), run, *job);
}

} // namespace
} // namespace essla

const CycleBackend essla_cuda_cycle = {essla::survey_level,   essla::invert,     essla::start,         essla::orthogonalise,
                                       essla::mark_component, essla::find_gains, essla::multiply_dense};
