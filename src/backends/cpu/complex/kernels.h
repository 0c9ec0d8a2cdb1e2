/* The kernels for complex values, for one instruction set. */
#pragma once
#include "backends/cpu/spgemm/kernels.h"
#include "core/spmm/backend.h"

typedef struct {
  /* These rows of Y = A X, or with the conjugate of A. */
  void (*multiply)(const Csr *csr, bool conjugate, Range rows, const DenseOperands *operands);
  /* Adds the product by the matrix's transpose to Y. */
  void (*scatter)(const Csr *csr, bool conjugate, const DenseOperands *operands);
  /* These rows' values in a sparse product. `places` has room for `width` columns. */
  void (*sum_rows)(const Factors *factors, Range rows, int32_t *places, int32_t width, const Result *result);
} ComplexKernels;

extern const ComplexKernels essla_complex_kernels_baseline, essla_complex_kernels_avx2, essla_complex_kernels_avx512;

const ComplexKernels *essla_cpu_complex_kernels(const Execution *run);
