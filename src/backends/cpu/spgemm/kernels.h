/* The kernels of sparse times sparse, for one instruction set. A row of the result adds up lists: the rows of the right factor
   that the left one's row names. */
#pragma once
#include "backends/cpu/cpu.h"

enum {
  WORD_BITS  = 32,
  LINE_WORDS = LINE_BYTES / sizeof(uint32_t),

  STEP        = 8, /* the terms of a list that are copied at once */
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

/* A thread's accumulators. The dense ones cover a stretch of the columns, and their sums are zero between rows. */
typedef struct {
  int32_t   width;
  double   *sums;             /* for each column */
  uint16_t *places;           /* of each column in a group's rows */
  double   *group_sums;       /* for each place, up to GROUP_ROWS */
  void     *table_or_buffers; /* of a hash or a merge */
  int32_t   merged_terms;     /* that the buffers hold */
} Window;

/* A copy of a factor in another format. Its arrays end with a step of padding, whose rows and columns are NOTHING.

   COO  a row, a column and a value for each entry. The left factor's also know where their lists start among the right one's
   ELL  `width` columns and values for each row, the spare ones NOTHING and zero
   CSC  the CSR arrays of the transpose, with the place of each value among the factor's entries */
typedef struct {
  Csr      csr; /* `entries` counts the slots */
  int32_t *row, *list_start, *place;
  int32_t  width;
  double  *value; /* where all its memory starts */
} Stored;

enum { NOTHING = -1 };

typedef int32_t BitmapKernel(const Factors *factors, int32_t row, int64_t multiplications, const Bitmap *bitmap, int32_t *column);
typedef int32_t PeelKernel(const Factors *factors, int32_t row, int32_t multiplications, int32_t *column);
typedef void    ShiftKernel(const int32_t *from, int32_t length, int32_t shift, int32_t *to);
typedef int32_t SumKernel(const Factors *factors, const uint8_t *methods, Range rows, const Window *window, const Result *result);

/* COO is given a range of the left factor's entries, and ELL one of its rows. */
typedef void StoredKernel(const Stored *left, const Stored *right, const uint8_t *methods, Range range, const Window *window,
                          const Result *result);

typedef struct {
  BitmapKernel *find_in_bitmap; /* returns the row's length; `column` may be NULL */
  PeelKernel   *peel_row;       /* likewise, but it needs `column` */
  ShiftKernel  *shift_row;
  SumKernel    *sum_rows, *sum_groups; /* each returns the first row that is not of its methods */
  StoredKernel *sum_coo, *sum_ell;
  int           matched_length; /* of a row whose sums can stay in registers */
} SpgemmKernels;

/* Terms that lie end to end, each `scale` times its value. */
typedef struct {
  const int32_t *column;
  const double  *value;
  int64_t        count;
  double         scale;
} Summands;

/* The accumulators that need no vectors, for any format. A merge collects all of a row's terms, from `place` on, before it adds any. */
void essla_hash_open(const Window *window, const Result *result, int32_t row);
void essla_hash_add(const Window *window, const Result *result, int32_t row, Summands terms);
void essla_merge_collect(const Window *window, int64_t place, Summands terms);
void essla_merge_close(const Window *window, int32_t count, const Result *result, int32_t row);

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

/* Such rows mostly fit a step. They share their cache lines, and fetching them ahead costs more than it saves. */
static inline bool has_tiny_rows(const Csr *right)
{
  return right->entries <= (int64_t)6 * right->rows;
}
