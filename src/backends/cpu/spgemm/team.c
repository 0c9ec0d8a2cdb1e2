/* Threads and workspace. */
#include "backends/cpu/spgemm/spgemm.h"

typedef struct {
  PartTask *task;
  void     *context;
  int       parts, *failures;
} Job;

static void run_part(const void *context, int part)
{
  const Job *job = context;
  if (job->task(job->context, part, job->parts) == ESSLA_OK) return;
#pragma omp atomic
  ++*job->failures;
}

int essla_spgemm_parts(const Execution *run, const Stage *stage, int64_t work)
{
  const int threads = essla_cpu_threads_for(run, work);
  return SMALLER(threads, stage->left.rows);
}

/* A task can fail only for want of memory. If OpenMP allows fewer threads than there are parts, each takes several. */
EsslaStatus essla_spgemm_run(const Execution *run, int parts, PartTask *task, void *context)
{
  const int allowed  = essla_cpu_threads_for(run, INT64_MAX);
  int       failures = 0;
  essla_cpu_run_parts(run_part, &(Job){task, context, parts, &failures}, parts, SMALLER(parts, allowed));
  return failures ? FAILURE(ESSLA_ERROR_MEMORY, "out of host memory in %d of %d threads", failures, parts) : ESSLA_OK;
}

const SpgemmKernels *essla_spgemm_kernels(const Execution *run)
{
  switch (essla_cpu_isa(run)) {
#ifdef __x86_64__
  case ESSLA_ISA_AVX512: return &essla_spgemm_kernels_avx512;
  case ESSLA_ISA_AVX2: return &essla_spgemm_kernels_avx2;
#endif
  default: return &essla_spgemm_kernels_baseline;
  }
}

EsslaStatus essla_reserve(Scratch *scratch, int64_t bytes)
{
  if (bytes <= scratch->bytes) return ESSLA_OK;
  free(scratch->memory);
  *scratch = (Scratch){0};
  TRY(essla_allocate((size_t)bytes, &scratch->memory));
  scratch->bytes = bytes;
  return ESSLA_OK;
}

EsslaStatus essla_allocate_recorded(Ledger *ledger, int64_t bytes, void *pointer)
{
  TRY(essla_allocate((size_t)bytes, pointer));
  record_bytes(ledger, bytes);
  return ESSLA_OK;
}

/* Half of the 64 MB that a product may always take, as it may have two stages, and a third of the result. */
int64_t essla_spgemm_budget(const Stage *stage)
{
  const int64_t budget = ((int64_t)32 << 20) + 4 * stage->predicted.entries;
  return stage->workspace_limit ? SMALLER(budget, stage->workspace_limit / 2) : budget;
}
