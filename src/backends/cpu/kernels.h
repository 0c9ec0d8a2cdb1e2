/* The microkernels of one instruction set. `pattern` and `values` point to the tile's own bytes. */
#pragma once
#include "core/tile.h"

enum {
  SLICE_ROWS = 8,  /* one AVX-512 vector; narrower ones take a slice in parts */
  READ_SLACK = 128 /* bytes that a kernel may read past the end of a tile's values */
};

/* The stretches of x that a panel reads and its recent predecessors did not. */
enum { STRETCH = 64, MOST_STRETCHES = 63 };
typedef struct {
  int32_t count, first_column[MOST_STRETCHES];
} Lookahead;

typedef void   PanelKernel(const Tile *tile, const uint8_t *pattern, const uint8_t *values, const Lookahead *next, Vectors vectors);
typedef double SegmentKernel(const Tile *tile, const uint8_t *pattern, const uint8_t *values, const double *x);
typedef void   RowsKernel(const Csr *csr, int32_t begin, int32_t end, Vectors vectors);

typedef struct {
  int            lanes;
  PanelKernel   *diagonal, *sliced;
  SegmentKernel *balanced, *dense;
  RowsKernel    *rows, *rows_transposed;
} Kernels;

extern const Kernels essla_kernels_baseline, essla_kernels_avx2, essla_kernels_avx512;
