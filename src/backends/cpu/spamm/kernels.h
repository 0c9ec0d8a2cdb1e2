/* SpAMM's kernels, for one instruction set and one scalar type. */
#pragma once
#include "core/spamm/tiles.h"

/* Two tiles to fetch during a product: one for the next product, and one for the next layer. */
typedef struct {
  const void *soon, *later;
} Upcoming;

typedef struct {
  /* The three are whole tiles. */
  void (*multiply_add)(const void *left, const void *right, void *sums, Upcoming upcoming);
  /* Copies the rows and columns that both views have. A target with more gets zeros there. */
  void (*copy)(const void *from, TileView source, void *to, TileView target);
  double (*norm)(const void *values, TileView view);
} SpammKernels;

extern const SpammKernels essla_spamm_kernels_fp64_baseline, essla_spamm_kernels_fp64_avx2, essla_spamm_kernels_fp64_avx512;
extern const SpammKernels essla_spamm_kernels_fp32_baseline, essla_spamm_kernels_fp32_avx2, essla_spamm_kernels_fp32_avx512;
