/* The multigrid cycle's own kernels. */
#include "core/cycle/backend.h"
#include "backends/cpu/cpu.h"
#include <float.h>

/* A sum in one chain would wait for each addition. */
static double add_magnitudes(const Csr *csr, int32_t row)
{
  double        sums[4] = {0};
  int32_t       k       = csr->row_start[row];
  const int32_t end     = csr->row_start[row + 1];
  for (; k + 4 <= end; k += 4)
    for (int lane = 0; lane < 4; lane++) sums[lane] += fabs(csr->value[k + lane]);
  for (; k < end; k++) sums[0] += fabs(csr->value[k]);
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

/* No column is repeated. The row before tells where to look first. */
static double find_diagonal(const Csr *csr, int32_t row, int32_t *place_in_row)
{
  const int32_t begin = csr->row_start[row], length = csr_row_length(csr, row), *column = csr->column + begin;
  if (*place_in_row >= length || column[*place_in_row] != row) {
    int32_t found = 0;
    for (int32_t k = 0; k < length; k++) found |= column[k] == row ? k + 1 : 0;
    if (found == 0) return 0;
    *place_in_row = found - 1;
  }
  return csr->value[begin + *place_in_row];
}

static EsslaStatus survey(const Execution *run, const Csr *local, const Csr *remote, const SmootherRows *rows, double *facts)
{
  const SmootherRows own              = *rows;
  double             found[ROW_FACTS] = {0};
  int32_t            place            = 0;
#pragma omp parallel for schedule(static) num_threads(essla_cpu_threads(run, local)) firstprivate(place) reduction(max : found)
  for (int32_t row = 0; row < own.rows; row++) {
    const double total = add_magnitudes(local, row) + (remote->entries > 0 ? add_magnitudes(remote, row) : 0);
    note_row(&own, row, find_diagonal(local, row, &place), total, found);
  }
  memcpy(facts, found, sizeof found);
  return ESSLA_OK;
}

static EsslaStatus invert(const Execution *run, const SmootherRows *rows, const double *floors)
{
  const SmootherRows own = *rows;
#pragma omp parallel for schedule(static) num_threads(essla_cpu_threads_for(run, own.rows))
  for (int32_t row = 0; row < own.rows; row++) invert_row(&own, floors, row);
  return ESSLA_OK;
}

static EsslaStatus start(const Execution *run, const SmootherRows *rows, void *v)
{
  const SmootherRows own = *rows;
#pragma omp parallel for schedule(static) num_threads(essla_cpu_threads_for(run, own.rows))
  for (int32_t row = 0; row < own.rows; row++) start_row(&own, v, row);
  return ESSLA_OK;
}

/* An estimate needs few digits, so strips are summed in the vectors' own type. In a void row u is zero, and FLT_MIN keeps it so. */
enum { STRIP_ROWS = 1024 };

static void orthogonalise_fp32(int32_t rows, const float *d, float shift, const float *v, float *u, double sums[2])
{
  float across = 0, square = 0;
#pragma omp simd reduction(+ : across, square)
  for (int32_t row = 0; row < rows; row++) {
    u[row] -= shift * v[row];
    const float weighted = u[row] / (fabsf(d[row]) + FLT_MIN);
    across += weighted * v[row];
    square += weighted * u[row];
  }
  sums[0] += across;
  sums[1] += square;
}

static void orthogonalise_fp64(int32_t rows, const double *d, double shift, const double *v, double *u, double sums[2])
{
  for (int32_t row = 0; row < rows; row++) orthogonalise_row(d[row], shift, v[row], &u[row], sums);
}

static EsslaStatus orthogonalise(const Execution *run, const SmootherRows *rows, double shift, const void *v, void *u, double *scratch,
                                 double *sums)
{
  const int parts = SMALLER(essla_cpu_threads_for(run, rows->rows), REDUCTION_ROOM);
#pragma omp parallel for schedule(static) num_threads(parts)
  for (int64_t part = 0; part < parts; part++) {
    const int64_t end    = rows->rows * (part + 1) / parts;
    double        own[2] = {0};
    for (int64_t first = rows->rows * part / parts; first < end; first += STRIP_ROWS) {
      const int32_t count = (int32_t)SMALLER(STRIP_ROWS, end - first);
      if (rows->scalar == ESSLA_SCALAR_FLOAT32)
        orthogonalise_fp32(count, (float *)rows->d + first, (float)shift, (const float *)v + first, (float *)u + first, own);
      else orthogonalise_fp64(count, (double *)rows->d + first, shift, (const double *)v + first, (double *)u + first, own);
    }
    memcpy(&scratch[2 * part], own, sizeof own);
  }
  sums[0] = sums[1] = 0;
  for (int k = 0; k < 2 * parts; k++) sums[k % 2] += scratch[k];
  return ESSLA_OK;
}

static EsslaStatus mark_component(const Execution *run, int32_t rows, int32_t block, int32_t component, Dense column)
{
#pragma omp parallel for schedule(static) num_threads(essla_cpu_threads_for(run, rows))
  for (int64_t first = 0; first < rows; first += block)
    for (int32_t k = 0; k < block; k++) ((double *)column.values)[(first + k) * column.row_stride] = k == component;
  return ESSLA_OK;
}

static EsslaStatus find_gains(const Execution *run, int32_t columns, const double *sizes, double *gains, double *inverses)
{
  (void)run;
  for (int32_t column = 0; column < columns; column++) find_gain(sizes[column], &gains[column], &inverses[column]);
  return ESSLA_OK;
}

static EsslaStatus multiply_dense(const Execution *run, const DenseProduct *job)
{
  const int64_t outputs = (int64_t)job->rows * job->columns;
#pragma omp parallel for schedule(static) num_threads(essla_cpu_threads_for(run, outputs * job->size))
  for (int64_t output = 0; output < outputs; output++) store_real(job->scalar, job->x, output, job->gain * dense_terms(job, output, 0, 1));
  return ESSLA_OK;
}

const CycleBackend essla_cpu_cycle = {.survey         = survey,
                                      .invert         = invert,
                                      .start          = start,
                                      .orthogonalise  = orthogonalise,
                                      .mark_component = mark_component,
                                      .find_gains     = find_gains,
                                      .multiply_dense = multiply_dense};
