/* The microkernels of one instruction set and one type of vector. `pattern` and `values` point to the tile's own bytes. */
#pragma once
#include "core/tile.h"

#define INLINE static inline __attribute__((always_inline))

enum {
  LINE_BYTES      = 64, /* of a cache */
  DOUBLES_IN_LINE = LINE_BYTES / sizeof(double),
  SLICE_ROWS      = 8,   /* one AVX-512 vector; narrower ones take a slice in parts */
  LONGEST_SEGMENT = 384, /* spans about as much of x as the first-level cache holds, at a tenth full */
  READ_SLACK      = 128  /* bytes that a kernel may read past the end of a tile's values */
};

/* The stretches of x that a panel reads and its recent predecessors did not. */
enum { STRETCH = 64, MOST_STRETCHES = 63 };
typedef struct {
  int32_t count, first_column[MOST_STRETCHES];
} Lookahead;

/* y = factor A x + z. y and z start at the first row that a kernel is given. z may be NULL, or y. */
typedef struct {
  const void *x, *z;
  void       *y;
  double      factor;
} Operands;

typedef void   PanelKernel(const Tile *tile, const uint8_t *pattern, const uint8_t *values, const Lookahead *next, Operands vectors);
typedef double SegmentKernel(const Tile *tile, const uint8_t *pattern, const uint8_t *values, const void *x);
typedef void   RowsKernel(const Csr *csr, int32_t begin, int32_t end, Operands vectors);

typedef struct {
  int            lanes;
  PanelKernel   *diagonal, *sliced;
  SegmentKernel *balanced, *dense;
  RowsKernel    *rows, *rows_transposed;
} Kernels;

extern const Kernels essla_kernels_fp64_baseline, essla_kernels_fp64_avx2, essla_kernels_fp64_avx512;
extern const Kernels essla_kernels_fp32_baseline, essla_kernels_fp32_avx2, essla_kernels_fp32_avx512;
