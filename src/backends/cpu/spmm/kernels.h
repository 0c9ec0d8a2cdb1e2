/* The microkernels for dense operands, of one instruction set and one scalar type. Their lanes run along the rows of X and Y. */
#pragma once
#include "backends/cpu/cpu.h"
#include "core/spmm/backend.h"

enum {
  BATCH_ROWS    = 512, /* of light rows: a column-major operand is then read or written a page at a time */
  TILE_COLUMNS  = 96,  /* their strips of X fill three quarters of a first-level cache */
  BUNDLE_ROWS   = 4,   /* enough independent sums to hide the latency of a multiply-add */
  TALLEST_PANEL = 1024,
  STRIP_BYTES   = 256, /* the most of a row of X that a heavy or block tile takes at once */
  /* A thread's room for sums or decoded values. It stays in the second-level cache, and is too large for a small stack. */
  SCRATCH_BYTES = (TALLEST_PANEL + 1) * STRIP_BYTES
};

/* The caches that the thresholds and the cost assume. They are not read from the machine, so that every one gives the same bits. */
enum { L1_BYTES = 32 << 10, L2_BYTES = 1 << 20, L3_BYTES = 16 << 20 };

/* A streamed write goes past the caches, so it need not read the old line first. */
typedef enum { WRITE_PLAIN, WRITE_ADD, WRITE_STREAM } Write;

/* Rows of X. Row j starts (j & wrap) * stride bytes in. */
typedef struct {
  const char *values;
  int64_t     stride;
  uint32_t    wrap;
  bool        far;    /* they are worth prefetching */
  bool        reused; /* but most entries find theirs in the cache, so only the rows that are new */
} Input;

/* Where some rows of results go. Strides are in bytes. The i-th goes to row `row[i]`, or to row i if there is no list. */
typedef struct {
  char          *values;
  int64_t        row_stride, column_stride;
  const int32_t *row;
  Write          write;
} Output;

/* Rows that advance together, an entry of each at a step. */
typedef struct {
  uint16_t row[BUNDLE_ROWS]; /* in the panel; an idle place names the row after the last */
  int32_t  steps;
} Bundle;

/* The dense bundles come first. Their rows share their columns, so a step has one index. In the others it has one for each row,
   and a row that has ended goes on with zeros, times an added row of zeros at index TILE_COLUMNS. */
typedef struct {
  int32_t columns, dense_bundles, bundles;
  int32_t column[TILE_COLUMNS];
} HeavyTile;

/* A copy of some of the matrix's values. */
typedef struct {
  int64_t  count;
  int32_t *place; /* of each in the caller's array, or -1 for a zero */
  void    *values;
} ValueCopy;

/* Each array runs through all the tiles in turn. They share the panel's allocation. */
typedef struct {
  int32_t    rows, tile_count;
  int32_t    columns, runs; /* a run is a row's entries in one tile */
  int64_t    dense_entries, bytes;
  HeavyTile *tiles;
  Bundle    *bundles;
  uint8_t   *index;
  ValueCopy  copy;
} HeavyPanel;

/* These three need a row-major Y, aligned to cache lines if it is streamed. */
typedef void LightKernel(const Csr *csr, Range rows, const Input *x, const Output *y, int columns);
typedef void TileKernel(const Plan *plan, const Tile *tile, const Input *x, const Output *y, int columns);
/* The rest take any Y. */
typedef void HeavyKernel(const HeavyPanel *panel, const Input *x, const Output *y, int columns, void *scratch);
typedef void StridedKernel(const Csr *csr, Range rows, const Dense *x, const Output *y, int columns);
typedef void ColumnsKernel(const Plan *plan, const Tile *tile, const Dense *x, const Output *y, int columns, void *scratch);
typedef void DeliverKernel(const void *sums, int64_t stride, int rows, int columns, const Output *y);

/* Copies rows of a column-major matrix to the first rows of a row-major one. */
typedef void RepackKernel(const Dense *from, Range rows, int columns, const Output *to);
typedef void SampleKernel(const Csr *csr, Range entries, int32_t first_row, const DenseOperands *operands, void *values);

typedef struct {
  LightKernel   *light;
  StridedKernel *strided;
  HeavyKernel   *heavy;
  TileKernel    *block, *diagonal;    /* the first takes sliced tiles too */
  ColumnsKernel *diagonal_by_columns; /* for fp64 alone */
  DeliverKernel *deliver;
  RepackKernel  *repack;
  SampleKernel  *sample;
  void (*finish_streams)(void);
} SpmmKernels;

extern const SpmmKernels essla_spmm_kernels_fp64_baseline, essla_spmm_kernels_fp64_avx2, essla_spmm_kernels_fp64_avx512;
extern const SpmmKernels essla_spmm_kernels_fp32_baseline, essla_spmm_kernels_fp32_avx2, essla_spmm_kernels_fp32_avx512;

static inline char *output_row(const Output *y, int64_t i)
{
  return y->values + (y->row ? y->row[i] : i) * y->row_stride;
}

static inline Output from_column(Output y, int64_t column)
{
  y.values += column * y.column_stride;
  return y;
}
