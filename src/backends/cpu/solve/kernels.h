/* The microkernels of fused products, for one instruction set and one type of vector. Sums are row-major, like the vectors. */
#pragma once
#include "backends/cpu/spmm/kernels.h"
#include "core/solve/fused.h"
#include "core/solve/vectors.h"

/* Completes some rows, whose s is `factor` times their sums, and adds their terms to `dots`. */
typedef void FinishKernel(const Fused *product, double factor, Range rows, const void *sums, Write write, double *dots);
/* The s of some rows. For the transpose, it adds the rows' terms to the s of every column. */
typedef void InPlaceKernel(const Csr *csr, Range rows, const Fused *product, void *sums);
typedef void WideSegmentKernel(const Plan *plan, const Tile *tile, const Input *x, const Output *y, int columns);

typedef struct {
  const Kernels     *one_column;
  const SpmmKernels *spmm;
  WideSegmentKernel *segment;
  InPlaceKernel     *rows, *rows_transposed;
  FinishKernel      *finish;
} FusedKernels;

extern const FusedKernels essla_fused_kernels_fp64_baseline, essla_fused_kernels_fp64_avx2, essla_fused_kernels_fp64_avx512;
extern const FusedKernels essla_fused_kernels_fp32_baseline, essla_fused_kernels_fp32_avx2, essla_fused_kernels_fp32_avx512;
