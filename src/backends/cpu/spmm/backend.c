/* The CPU's table for dense operands. */
#include "backends/cpu/spmm/spmm.h"

/* Eight floats fill half of the widest vector, whose other half would still be fetched from the next cache line. */
EsslaIsa essla_cpu_spmm_isa(const Execution *run, EsslaScalarType scalar, int32_t columns)
{
  const EsslaIsa isa = essla_cpu_isa(run);
  return isa == ESSLA_ISA_AVX512 && scalar != ESSLA_SCALAR_FLOAT64 && columns <= 8 ? ESSLA_ISA_AVX2 : isa;
}

const SpmmKernels *essla_cpu_spmm_kernels(const Execution *run, const Csr *csr, int32_t columns)
{
  const bool fp64 = csr->scalar == ESSLA_SCALAR_FLOAT64;
  switch (essla_cpu_spmm_isa(run, csr->scalar, columns)) {
#ifdef __x86_64__
  case ESSLA_ISA_AVX512: return fp64 ? &essla_spmm_kernels_fp64_avx512 : &essla_spmm_kernels_fp32_avx512;
  case ESSLA_ISA_AVX2: return fp64 ? &essla_spmm_kernels_fp64_avx2 : &essla_spmm_kernels_fp32_avx2;
#endif
  default: return fp64 ? &essla_spmm_kernels_fp64_baseline : &essla_spmm_kernels_fp32_baseline;
  }
}

/* Eight more columns take about as long as a vector product. */
int essla_cpu_spmm_threads(const Execution *run, int64_t work, int32_t columns)
{
  return essla_cpu_threads_for(run, work * (1 + SMALLER(columns, WIDEST_PASS) / 8));
}

const SpmmBackend essla_cpu_spmm = {
    .last_scalar            = ESSLA_SCALAR_FLOAT32,
    .most_vectors           = 2, /* they fill too little of a vector */
    .panel_rows             = {64, TALLEST_PANEL},
    .pass_columns           = {8, WIDEST_PASS},
    .measure_reuse          = essla_cpu_measure_reuse,
    .cluster                = essla_cpu_cluster,
    .charge                 = essla_cpu_charge_spmm,
    .pack                   = essla_cpu_spmm_pack,
    .release_layout         = essla_cpu_spmm_release,
    .load                   = essla_cpu_spmm_load,
    .values_moved           = essla_cpu_spmm_values_moved,
    .workspace_bytes        = essla_cpu_spmm_workspace,
    .apply                  = essla_cpu_spmm_apply,
    .scatter                = essla_cpu_spmm_scatter,
    .sample_workspace_bytes = essla_cpu_sample_workspace,
    .sample                 = essla_cpu_sample,
};
