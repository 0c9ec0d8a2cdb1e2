/* The kernels of sparse times sparse, for one instruction set. A row of the result adds up lists: the rows of the right factor
   that the left one's row names. */
#pragma once
#include "backends/cpu/cpu.h"

enum {
  WORD_BITS  = 32,
  LINE_WORDS = 16,
  LINE_BYTES = LINE_WORDS * sizeof(uint32_t),

  QUAD        = 4,
  GROUP_ROWS  = 8, /* their sums for one column fill a cache line */
  WRITE_SLACK = 32 /* columns that a kernel may write past the end of a row */
};

/* Peeling reads all of a row's terms for every two of its columns. Beyond these sizes a bitmap is faster. */
enum { MOST_PEELED_TERMS = 256, LONGEST_PEELED_ROW = 16 };

/* How a row's pattern relates to that of the row before. Blocks give the second, and stencils the third. */
typedef enum { UNLIKE, SAME, SHIFTED } Likeness;

/* How a row's values are added up. A group of alike rows has its method in the first, and METHOD_GROUPED in the others. */
typedef enum { METHOD_DENSE, METHOD_MERGE, METHOD_HASH, METHOD_BLOCK, METHOD_STENCIL, METHOD_GROUPED } Method;

/* Some of a row's columns, as they lie in a bitmap. */
typedef struct {
  uint32_t index, bits;
} Word;

typedef struct {
  Csr      left, right;
  uint8_t *right_likeness; /* or NULL */
  Word    *words;          /* the right factor's pattern, or NULL */
  Range   *words_of_row;
} Factors;

/* The flags, bits and bytes are clear between rows. */
typedef struct {
  int32_t   lines;
  uint8_t  *flags;       /* for each cache line of the bits or bytes */
  uint32_t *bits, *used; /* the second lists the words that a row has set */
  uint8_t  *bytes;       /* one for each column, or NULL */
} Bitmap;

typedef struct {
  const int32_t *row_start, *column;
  double        *value;
} Result;

/* Accumulators for a stretch of the columns. The sums are zero between rows. */
typedef struct {
  int32_t   width;
  double   *sums;       /* for each column */
  uint16_t *places;     /* of each column in a group's rows */
  double   *group_sums; /* for each place, up to GROUP_ROWS */
} Window;

typedef int32_t BitmapKernel(const Factors *factors, int32_t row, int64_t multiplications, const Bitmap *bitmap, int32_t *column);
typedef int32_t PeelKernel(const Factors *factors, int32_t row, int32_t multiplications, int32_t *column);
typedef void    ShiftKernel(const int32_t *from, int32_t length, int32_t shift, int32_t *to);
typedef int32_t SumKernel(const Factors *factors, const uint8_t *methods, Range rows, const Window *window, const Result *result);

typedef struct {
  BitmapKernel *find_in_bitmap; /* returns the row's length; `column` may be NULL */
  PeelKernel   *peel_row;       /* likewise, but it needs `column` */
  ShiftKernel  *shift_row;
  SumKernel    *sum_rows, *sum_groups; /* each returns the first row that is not of its methods */
} SpgemmKernels;

extern const SpgemmKernels essla_spgemm_kernels_baseline, essla_spgemm_kernels_avx2, essla_spgemm_kernels_avx512;

static inline Range entries_in_row(const Csr *csr, int32_t row)
{
  return (Range){csr->row_start[row], csr->row_start[row + 1]};
}

/* Whether the list of the left factor's entry k has the columns of the list before it. */
static inline bool repeats_list(const Factors *factors, int32_t k)
{
  const int32_t *column = factors->left.column;
  return factors->right_likeness && factors->right_likeness[column[k]] == SAME && column[k] == column[k - 1] + 1;
}
