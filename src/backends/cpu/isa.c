/* Which instruction set runs. */
#include "backends/cpu/cpu.h"

bool essla_cpu_has(EsslaIsa isa)
{
#ifdef __x86_64__
  /* Every CPU with AVX2 and FMA has F16C too. */
  if (isa == ESSLA_ISA_AVX2) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (isa == ESSLA_ISA_AVX512)
    return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
#endif
  return isa == ESSLA_ISA_AUTO || isa == ESSLA_ISA_BASELINE;
}

EsslaIsa essla_cpu_isa(const Execution *run)
{
  if (run->isa != ESSLA_ISA_AUTO) return run->isa;
  return essla_cpu_has(ESSLA_ISA_AVX512) ? ESSLA_ISA_AVX512 : essla_cpu_has(ESSLA_ISA_AVX2) ? ESSLA_ISA_AVX2 : ESSLA_ISA_BASELINE;
}

const Kernels *essla_cpu_kernels(const Execution *run)
{
  switch (essla_cpu_isa(run)) {
#ifdef __x86_64__
  case ESSLA_ISA_AVX512: return &essla_kernels_fp64_avx512;
  case ESSLA_ISA_AVX2: return &essla_kernels_fp64_avx2;
#endif
  default: return &essla_kernels_fp64_baseline;
  }
}
