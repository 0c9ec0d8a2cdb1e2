/* What the kernel files of sparse times sparse share. */
#pragma once
#include "backends/cpu/kernels/vector.h"
#include "backends/cpu/spgemm/kernels.h"

BitmapKernel ISA_NAME(find_in_bitmap);
PeelKernel   ISA_NAME(peel_row);
ShiftKernel  ISA_NAME(shift_row);
SumKernel    ISA_NAME(sum_rows), ISA_NAME(sum_groups);

/* A loop over a short list is mispredicted at its end, which costs more than its work. So such lists are first copied end to end,
   a step at a time, and one loop then runs over a whole batch. */
enum { STEP = 8, BATCH = 512 };

/* A store across two pages is many times slower, so a batch starts where the first terms, which every row has, cross none. */
enum { BATCH_ALIGNMENT = 1024 };

enum { INDEX_LANES = 2 * LANES };

/* A group's rows take a lane each, and up to DEPTH lists with the same columns go together. */
enum { MOST_QUADS = GROUP_ROWS / QUAD, DEPTH = 3 };

typedef double  Quad __attribute__((vector_size(QUAD * sizeof(double)), aligned(8), may_alias));
typedef int32_t Step __attribute__((vector_size(STEP * sizeof(int32_t)), aligned(4), may_alias));
typedef int32_t Indices __attribute__((vector_size(INDEX_LANES * sizeof(int32_t)), aligned(4), may_alias));

/* Such rows mostly fit a step. They share their cache lines, and fetching them ahead costs more than it saves. */
INLINE bool has_tiny_rows(const Csr *right)
{
  return right->entries <= (int64_t)6 * right->rows;
}

/* An entry far enough after the k-th to cover a miss in the second-level cache. */
INLINE int32_t later_entry(const Csr *left, int32_t k)
{
  enum { LISTS_AHEAD = 8 };
  return k < left->entries - LISTS_AHEAD ? k + LISTS_AHEAD : k;
}

INLINE void prefetch_lines(const void *first, int lines)
{
  UNROLLED_FOR (int64_t line = 0; line < lines; line++) prefetch(first, line * CACHE_LINE);
}
