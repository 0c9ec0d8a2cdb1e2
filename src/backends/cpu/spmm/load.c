/* Loading values into the heavy panels and the copied light rows. They move as bits, which raises no floating-point exception. */
#include "backends/cpu/spmm/spmm.h"

static inline void gather(size_t size, const char *from, ValueCopy copy, int64_t begin, int64_t end)
{
  static const double zero = 0;
  for (int64_t k = begin; k < end; k++)
    memcpy((char *)copy.values + k * size, copy.place[k] < 0 ? (const char *)&zero : from + copy.place[k] * size, size);
}

static void load_range(const Csr *csr, ValueCopy copy, int64_t begin, int64_t end)
{
  if (csr->scalar == ESSLA_SCALAR_FLOAT64) gather(sizeof(double), csr->typed_value, copy, begin, end);
  else gather(sizeof(float), csr->typed_value, copy, begin, end);
}

EsslaStatus essla_cpu_spmm_load(const Execution *run, const Csr *csr, SpmmPlan *plan)
{
  Layout *layout = plan->layout;
#pragma omp parallel for schedule(guided) num_threads(essla_cpu_threads(run, csr))
  for (int32_t b = 0; b < layout->batch_count; b++) {
    const Batch *batch = &layout->batches[b];
    if (batch->heavy) load_range(csr, batch->heavy->copy, 0, batch->heavy->copy.count);
    else if (batch->kind == SPMM_LIGHT && layout->pattern)
      load_range(csr, layout->copy, layout->light.row_start[batch->place], layout->light.row_start[batch->place + batch->rows]);
  }
  start_watch(&layout->watch, csr);
  return ESSLA_OK;
}

bool essla_cpu_spmm_values_moved(const Csr *csr, const SpmmPlan *plan)
{
  return watch_sees_change(&((const Layout *)plan->layout)->watch, csr);
}
