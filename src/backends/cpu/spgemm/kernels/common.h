/* What the kernel files of sparse times sparse share. */
#pragma once
#include "backends/cpu/kernels/vector.h"
#include "backends/cpu/spgemm/kernels.h"

BitmapKernel ISA_NAME(find_in_bitmap);
PeelKernel   ISA_NAME(peel_row);
ShiftKernel  ISA_NAME(shift_row);
SumKernel    ISA_NAME(sum_rows), ISA_NAME(sum_groups);
StoredKernel ISA_NAME(sum_coo), ISA_NAME(sum_ell);

/* A loop over a short list is mispredicted at its end, which costs more than its work. So such lists are first copied end to end,
   a step at a time, and one loop then runs over a whole batch. */
enum { BATCH = 512 };

/* A store across two pages is many times slower, so a batch starts where the first terms, which every row has, cross none. */
enum { BATCH_ALIGNMENT = 1024 };

enum { INDEX_LANES = 2 * LANES };

/* It takes mask registers for matching to beat the window. */
#ifdef __AVX512VL__
enum { MATCHED_LENGTH = INDEX_LANES };
#else
enum { MATCHED_LENGTH = 0 };
#endif

/* A group's rows take a lane each, and up to DEPTH lists with the same columns go together. */
enum { MOST_QUADS = GROUP_ROWS / QUAD, DEPTH = 3 };

typedef double  Quad __attribute__((vector_size(QUAD * sizeof(double)), aligned(8), may_alias));
typedef int32_t Step __attribute__((vector_size(STEP * sizeof(int32_t)), aligned(4), may_alias));
typedef int32_t Indices __attribute__((vector_size(INDEX_LANES * sizeof(int32_t)), aligned(4), may_alias));

/* An entry far enough after the k-th to cover a miss in the second-level cache. */
INLINE int32_t later_entry(const Csr *left, int32_t k)
{
  enum { LISTS_AHEAD = 8 };
  return k < left->entries - LISTS_AHEAD ? k + LISTS_AHEAD : k;
}

INLINE void prefetch_lines(const void *first, int lines)
{
  UNROLLED_FOR (int64_t line = 0; line < lines; line++) prefetch(first, line * LINE_BYTES);
}
