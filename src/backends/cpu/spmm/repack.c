/* Copying a whole column-major matrix to a row-major one. */
#include "backends/cpu/spmm/spmm.h"

typedef struct {
  const SpmmKernels *kernels;
  const Dense       *from;
  int64_t            rows, share_rows;
  int                columns;
  Output             to;
} Repacking;

static void repack_share(const void *context, int thread)
{
  const Repacking *job   = context;
  const int64_t    begin = SMALLER(thread * job->share_rows, job->rows), end = SMALLER(begin + job->share_rows, job->rows);
  Output           to = job->to;
  to.values += begin * to.row_stride;
  job->kernels->repack(job->from, (Range){(int32_t)begin, (int32_t)end}, job->columns, &to);
  if (to.write == WRITE_STREAM) job->kernels->finish_streams();
}

void essla_cpu_repack(const SpmmKernels *kernels, int threads, const Dense *from, int32_t rows, int columns, void *to, int64_t stride)
{
  const bool      stream = rows * stride >= L3_BYTES && ((uintptr_t)to | (uintptr_t)stride) % LINE_BYTES == 0;
  const Output    output = {.values = to, .row_stride = stride, .write = stream ? WRITE_STREAM : WRITE_PLAIN};
  const Repacking job    = {kernels, from, rows, round_up(divide_up(rows, threads), RING_GRAIN), columns, output};
  essla_cpu_run_parts(repack_share, &job, threads, threads);
}
