/* The CPU's table for complex matrices. */
#include "core/complex/backend.h"
#include "backends/cpu/complex/kernels.h"

const ComplexKernels *essla_cpu_complex_kernels(const Execution *run)
{
  switch (essla_cpu_isa(run)) {
#ifdef __x86_64__
  case ESSLA_ISA_AVX512: return &essla_complex_kernels_avx512;
  case ESSLA_ISA_AVX2: return &essla_complex_kernels_avx2;
#endif
  default: return &essla_complex_kernels_baseline;
  }
}

typedef struct {
  const ComplexKernels *kernels;
  const Csr            *csr;
  const DenseOperands  *operands;
  bool                  conjugate;
  int                   parts;
} Product;

static void multiply_part(const void *context, int part)
{
  const Product *product = context;
  product->kernels->multiply(product->csr, product->conjugate, essla_cpu_rows_of_thread(product->csr, part, product->parts),
                             product->operands);
}

static void multiply(const Execution *run, const Csr *csr, bool conjugate, const DenseOperands *operands)
{
  const int threads = essla_cpu_threads_for(run, ((int64_t)csr->entries + csr->rows) * operands->columns);
  essla_cpu_run_parts(multiply_part, &(Product){essla_cpu_complex_kernels(run), csr, operands, conjugate, threads}, threads, threads);
}

static void scatter(const Execution *run, const Csr *csr, bool conjugate, const DenseOperands *operands)
{
  const Dense   y       = operands->y;
  const bool    by_rows = y.row_stride != 1;
  const int64_t lines = by_rows ? csr->columns : operands->columns, length = by_rows ? operands->columns : csr->columns;
  const size_t  bytes = (size_t)scalar_bytes(csr->scalar), line_bytes = (size_t)(by_rows ? y.row_stride : y.column_stride) * bytes;
  for (int64_t line = 0; !operands->add && line < lines; line++)
    memset((char *)y.values + (size_t)line * line_bytes, 0, (size_t)length * bytes);
  if (csr->entries > 0) essla_cpu_complex_kernels(run)->scatter(csr, conjugate, operands);
}

const ComplexBackend essla_cpu_complex = {multiply, scatter};
