/* Products of a strip and a matrix with sorted rows. */
#pragma once
#include "backends/cpu/multigrid/kernels.h"
#include "backends/cpu/spgemm/spgemm.h"

typedef struct {
  const Csr   *matrix;
  int          lanes;
  StripKernel *multiply;
  Range       *extents; /* the columns that each band of rows reaches. Freeing it releases all */
  uint8_t     *likeness;
} Factor;

/* A strip and an accumulator for up to `width` columns. It starts as zeros. */
typedef struct {
  int64_t     width, terms; /* the second counts those of all its products, in one lane */
  Scratch     scratch;
  Strip       strip;
  Accumulator accumulator;
} Workspace;

EsslaStatus essla_prepare_factor(const Execution *run, const Csr *matrix, int lanes, Factor *factor);
EsslaStatus essla_widen(Workspace *workspace, int lanes, int64_t width);
/* Into the workspace's strip. */
EsslaStatus essla_multiply_strip(const Strip *strip, const Factor *factor, Workspace *workspace);
