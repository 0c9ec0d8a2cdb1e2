// The passes and steps of Krylov methods.
//
// A block works through tiles of whole rows. A thread has DEPTH entries of a tile, all in one column, so its factors and its sums
// need no index. The blocks' sums are added by a second kernel.
#include "backends/cuda/solve/reduce.cuh"
#include "core/krylov/steps.h"

namespace essla
{

constexpr int PASS_THREADS       = LARGEST_FUSED_BLOCK * MOST_COLUMNS;
constexpr int PASS_BLOCKS_PER_SM = 4;
constexpr int DEPTH              = 4; // with fewer loads in flight, fp32 does not fill the memory's pipeline
constexpr int PROJECTED_TOGETHER = 8; // their sums fit in registers

struct Tiling {
  Sweep   sweep;
  int     width; // the threads that have entries
  int64_t tiles;
};

// A thread's entries of one tile.
template <typename Real> struct Pack {
  Real at[DEPTH];
};

struct Spots {
  int64_t first, first_row;
  int     step, row_step;
  int     count; // that lie inside the vector
};

DEVICE Spots spots_in(const Tiling &tiling, int64_t tile)
{
  const int     columns = tiling.sweep.columns, row_step = tiling.width / columns;
  const int64_t first = tile * DEPTH * tiling.width + threadIdx.x, left = tiling.sweep.rows * columns - first;
  int           count = 0;
  UNROLLED_FOR (int k = 0; k < DEPTH; k++) count += threadIdx.x < tiling.width && k * tiling.width < left;
  return {first, tile * DEPTH * row_step + threadIdx.x / columns, tiling.width, row_step, count};
}

template <typename Real> DEVICE Pack<Real> load_pack(const Real *first, int step, int count)
{
  Pack<Real> pack;
  UNROLLED_FOR (int k = 0; k < DEPTH; k++) pack.at[k] = k < count ? first[k * step] : 0;
  return pack;
}

// Zeros for NULL.
template <typename Real> DEVICE Pack<Real> entries_of(const void *vector, const Spots &spots, int64_t offset = 0)
{
  return load_pack(static_cast<const Real *>(vector) + offset + spots.first, spots.step, vector ? spots.count : 0);
}

template <typename Real> DEVICE Pack<Real> rows_of(const void *column, const Spots &spots, int64_t offset = 0)
{
  return load_pack(static_cast<const Real *>(column) + offset + spots.first_row, spots.row_step, column ? spots.count : 0);
}

template <typename Real> DEVICE void store_pack(void *vector, const Spots &spots, const Pack<Real> &pack)
{
  UNROLLED_FOR (int k = 0; k < DEPTH; k++)
    if (k < spots.count) static_cast<Real *>(vector)[spots.first + k * spots.step] = pack.at[k];
}

template <typename Real> DEVICE Real dot_packs(const Pack<Real> &a, const Pack<Real> &b)
{
  Real sum = 0;
  UNROLLED_FOR (int k = 0; k < DEPTH; k++) sum += a.at[k] * b.at[k];
  return sum;
}

DEVICE bool is_halted(const Sweep &sweep)
{
  return sweep.halted && *sweep.halted;
}

// Adds the threads' sums for each column, and leaves them in the scratch as add_partial_sums() wants them.
template <int MOST> DEVICE void leave_sums(const Tiling &tiling, const double (&sums)[MOST], int first_sum, int count, int part, int parts)
{
  __shared__ double of_thread[MOST][PASS_THREADS];
  const int         columns = tiling.sweep.columns;
  UNROLLED_FOR (int k = 0; k < MOST; k++) of_thread[k][threadIdx.x] = sums[k];
  __syncthreads();
  for (int task = threadIdx.x / WARP; task < count * columns; task += PASS_THREADS / WARP) {
    double sum = 0;
    for (int t = task % columns + lane_number() * columns; t < tiling.width; t += WARP * columns) sum += of_thread[task / columns][t];
    sum = warp_sum(sum);
    if (lane_number() == 0) tiling.sweep.scratch[(static_cast<int64_t>(first_sum) * columns + task) * parts + part] = sum;
  }
}

template <typename Real> DEVICE Pack<Real> add_terms(const Sweep &sweep, const Combination &job, const Spots &spots)
{
  const double *factors = job.factors + threadIdx.x % sweep.columns;
  Pack<Real>    y       = entries_of<Real>(job.x, spots);
  UNROLLED_FOR (int k = 0; k < DEPTH; k++) y.at[k] *= static_cast<Real>(factors[0]);
#pragma unroll 4
  for (int i = 0; i < job.count; i++) {
    const Pack<Real> term   = entries_of<Real>(job.terms, spots, i * sweep.stride);
    const Real       factor = static_cast<Real>(factors[(i + 1) * sweep.columns]);
    UNROLLED_FOR (int k = 0; k < DEPTH; k++) y.at[k] += factor * term.at[k];
  }
  return y;
}

// The other rows of a point block belong to neighbouring threads.
template <typename Real> DEVICE Pack<Real> apply_blocks(const Sweep &sweep, const Combination &job, const Spots &spots, const Pack<Real> &y)
{
  __shared__ Real of_thread[DEPTH][PASS_THREADS];
  const int       top = threadIdx.x - threadIdx.x / sweep.columns % job.block * sweep.columns;
  Pack<Real>      z   = {};
  __syncthreads();
  UNROLLED_FOR (int k = 0; k < DEPTH; k++) of_thread[k][threadIdx.x] = y.at[k];
  __syncthreads();
  for (int j = 0; j < job.block && spots.count > 0; j++) {
    const Pack<Real> d = rows_of<Real>(job.d, spots, j * sweep.rows);
    UNROLLED_FOR (int k = 0; k < DEPTH; k++) z.at[k] += d.at[k] * of_thread[k][top + j * sweep.columns];
  }
  return z;
}

// It follows a product or a projection, whose last rows are still in cache, so it starts with those.
template <typename Real>
static __global__ void __launch_bounds__(PASS_THREADS, PASS_BLOCKS_PER_SM) combine_tiles(Tiling tiling, Combination job)
{
  if (is_halted(tiling.sweep)) return;
  double sums[COMBINATION_SUMS] = {};
  for (int64_t tile = tiling.tiles - 1 - blockIdx.x; tile >= 0; tile -= gridDim.x) {
    const Spots      spots = spots_in(tiling, tile);
    Pack<Real>       z     = job.z_is_given ? entries_of<Real>(job.z, spots) : rows_of<Real>(job.block > 1 ? nullptr : job.d, spots);
    const Pack<Real> u     = entries_of<Real>(job.u, spots);
    const Pack<Real> y     = job.factors ? add_terms<Real>(tiling.sweep, job, spots) : entries_of<Real>(job.y, spots);
    if (job.factors) store_pack(job.y, spots, y);
    if (job.block > 1) z = apply_blocks(tiling.sweep, job, spots, y);
    else if (!job.z_is_given)
      UNROLLED_FOR (int k = 0; k < DEPTH; k++) z.at[k] = job.d ? z.at[k] * y.at[k] : y.at[k];
    if (job.z && !job.z_is_given) store_pack(job.z, spots, z);
    sums[SUM_YY] += dot_packs(y, y);
    sums[SUM_YZ] += dot_packs(y, z);
    sums[SUM_ZU] += dot_packs(z, u);
  }
  if (job.sums) leave_sums(tiling, sums, 0, COMBINATION_SUMS, blockIdx.x, gridDim.x);
}

template <typename Real> static __global__ void __launch_bounds__(PASS_THREADS, PASS_BLOCKS_PER_SM) turn_tiles(Tiling tiling, Turn job)
{
  if (is_halted(tiling.sweep)) return;
  const int  columns = tiling.sweep.columns, column = threadIdx.x % columns;
  const Real alpha = static_cast<Real>(job.factors[column]), beta = static_cast<Real>(job.factors[columns + column]);
  for (int64_t tile = blockIdx.x; tile < tiling.tiles; tile += gridDim.x) {
    const Spots      spots = spots_in(tiling, tile);
    const Pack<Real> z = entries_of<Real>(job.z, spots), d = rows_of<Real>(job.d, spots);
    Pack<Real>       e = entries_of<Real>(job.e, spots), p = entries_of<Real>(job.p, spots);
    UNROLLED_FOR (int k = 0; k < DEPTH; k++) {
      e.at[k] += alpha * p.at[k];
      p.at[k] = (job.d ? d.at[k] * z.at[k] : z.at[k]) + beta * p.at[k];
    }
    store_pack(job.e, spots, e);
    store_pack(job.p, spots, p);
  }
}

// Neighbouring blocks take the same tiles against other basis vectors, so x comes from memory once.
template <typename Real>
static __global__ void __launch_bounds__(PASS_THREADS, PASS_BLOCKS_PER_SM) project_tiles(Tiling tiling, Projection job, int groups)
{
  if (is_halted(tiling.sweep)) return;
  const int group = blockIdx.x % groups, part = blockIdx.x / groups, parts = gridDim.x / groups;
  const int first = job.count * group / groups, count = job.count * (group + 1) / groups - first;
  double    sums[PROJECTED_TOGETHER] = {};
  for (int64_t tile = part; tile < tiling.tiles; tile += parts) {
    const Spots      spots = spots_in(tiling, tile);
    const Pack<Real> x     = entries_of<Real>(job.x, spots);
    UNROLLED_FOR (int i = 0; i < PROJECTED_TOGETHER; i++)
      sums[i] += dot_packs(x, entries_of<Real>(i < count ? job.basis : nullptr, spots, (first + i) * tiling.sweep.stride));
  }
  leave_sums(tiling, sums, first, count, part, parts);
}

static __global__ void step_columns(Sweep sweep, Step step)
{
  const bool halted = is_halted(sweep);
  if (!halted && threadIdx.x < sweep.columns) take_step(&step, sweep.columns, threadIdx.x);
  __syncwarp();
  if (!halted && threadIdx.x == 0) close_step(&step, sweep.columns);
}

static Tiling tiling_of(const Sweep &sweep, int block)
{
  const int width = PASS_THREADS - PASS_THREADS % (LARGER(block, 1) * sweep.columns);
  return {sweep, width, divide_up(sweep.rows * sweep.columns, DEPTH * width)};
}

// One wave of blocks, of which `groups` share each part of the rows.
static EsslaStatus count_parts(const Tiling &tiling, int groups, int64_t *parts)
{
  int device, multiprocessors;
  CUDA_TRY(cudaGetDevice(&device));
  CUDA_TRY(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device));
  const int64_t most = SMALLER(multiprocessors * PASS_BLOCKS_PER_SM / groups, int{REDUCTION_ROOM});
  *parts             = LARGER(SMALLER(tiling.tiles, most), 1);
  return ESSLA_OK;
}

static bool is_narrow(const Sweep *sweep)
{
  return sweep->scalar == ESSLA_SCALAR_FLOAT32;
}

static EsslaStatus combine(const Execution *run, const Sweep *sweep, const Combination *job)
{
  const Tiling tiling = tiling_of(*sweep, job->block);
  int64_t      parts;
  TRY(count_parts(tiling, 1, &parts));
  TRY(launch(is_narrow(sweep) ? combine_tiles<float> : combine_tiles<double>, {parts, PASS_THREADS}, run, tiling, *job));
  return job->sums ? add_partial_sums(run, COMBINATION_SUMS * sweep->columns, parts, sweep->scratch, job->sums) : ESSLA_OK;
}

static EsslaStatus turn(const Execution *run, const Sweep *sweep, const Turn *job)
{
  const Tiling tiling = tiling_of(*sweep, 1);
  int64_t      parts;
  TRY(count_parts(tiling, 1, &parts));
  return launch(is_narrow(sweep) ? turn_tiles<float> : turn_tiles<double>, {parts, PASS_THREADS}, run, tiling, *job);
}

static EsslaStatus project(const Execution *run, const Sweep *sweep, const Projection *job)
{
  const Tiling tiling = tiling_of(*sweep, 1);
  const int    groups = static_cast<int>(divide_up(job->count, PROJECTED_TOGETHER));
  int64_t      parts;
  TRY(count_parts(tiling, groups, &parts));
  TRY(launch(is_narrow(sweep) ? project_tiles<float> : project_tiles<double>, {parts * groups, PASS_THREADS}, run, tiling, *job, groups));
  return add_partial_sums(run, job->count * sweep->columns, parts, sweep->scratch, job->sums);
}

static EsslaStatus step(const Execution *run, const Sweep *sweep, const Step *job)
{
  static_assert(MOST_COLUMNS <= WARP, "a lane takes a column");
  return launch(step_columns, {1, WARP}, run, *sweep, *job);
}

} // namespace essla

const KrylovBackend essla_cuda_krylov = {LONGEST_BATCH, essla::combine, essla::turn, essla::project, essla::step};
