/* Running a sampled product. Each thread takes an equal number of entries. */
#include "backends/cpu/spmm/spmm.h"

typedef struct {
  const SpmmKernels *kernels;
  const Csr         *csr;
  DenseOperands      operands;
  void              *values;
  int                threads;
} Sampling;

static int64_t column_major_rows(const Csr *csr, const DenseOperands *operands)
{
  return (int64_t)(operands->x.column_stride != 1) * csr->columns + (int64_t)(operands->y.column_stride != 1) * csr->rows;
}

/* Each entry reads a row of both operands. */
size_t essla_cpu_sample_workspace(const Execution *run, const Csr *csr, const DenseOperands *operands)
{
  (void)run;
  const int64_t rows = column_major_rows(csr, operands);
  if (2 * (int64_t)csr->entries <= REPACKED_USES * rows || operands->columns < FEWEST_LANES) return 0;
  return (size_t)(rows * operands->columns * scalar_bytes(csr->scalar));
}

/* Returns the workspace that is left. */
static char *make_row_major(const Sampling *job, Dense *operand, int32_t rows, char *workspace)
{
  const int64_t stride = (int64_t)job->operands.columns * scalar_bytes(job->csr->scalar);
  if (operand->column_stride == 1) return workspace;
  essla_cpu_repack(job->kernels, job->threads, operand, rows, job->operands.columns, workspace, stride);
  *operand = (Dense){workspace, job->operands.columns, 1};
  return workspace + rows * stride;
}

static void sample_share(const void *context, int thread)
{
  const Sampling *job     = context;
  const int64_t   entries = job->csr->entries;
  const Range     share   = {(int32_t)(entries * thread / job->threads), (int32_t)(entries * (thread + 1) / job->threads)};
  job->kernels->sample(job->csr, share, essla_cpu_row_after_work(job->csr, 0, share.begin + 1) - 1, &job->operands, job->values);
}

EsslaStatus essla_cpu_sample(const Execution *run, const Csr *csr, const DenseOperands *operands, void *values)
{
  Sampling job = {essla_cpu_spmm_kernels(run, csr, operands->columns), csr, *operands, values,
                  essla_cpu_spmm_threads(run, csr->entries, operands->columns)};
  if (essla_cpu_sample_workspace(run, csr, operands) > 0)
    make_row_major(&job, &job.operands.y, csr->rows, make_row_major(&job, &job.operands.x, csr->columns, operands->workspace));
  essla_cpu_run_parts(sample_share, &job, job.threads, job.threads);
  return ESSLA_OK;
}
