/* What the kernel files of sparse times sparse share. */
#pragma once
#include "backends/cpu/kernels/vector.h"
#include "backends/cpu/spgemm/kernels.h"

MarkKernel  ISA_NAME(mark_row);
ListKernel  ISA_NAME(list_row);
ShiftKernel ISA_NAME(shift_row);
SumKernel   ISA_NAME(sum_rows), ISA_NAME(sum_groups);

enum {
  INDEX_LANES = 2 * LANES,
  /* A loop over a short list is mispredicted at its end, which costs more than its work. So such lists are first copied end to
     end, a fixed number of entries at a time, and one loop then runs over a whole batch. */
  SHORT_LIST  = 32,
  BATCH       = 512,
  LISTS_AHEAD = 8 /* to cover a miss in the second-level cache */
};

typedef int32_t Indices __attribute__((vector_size(4 * INDEX_LANES), aligned(4), may_alias));

/* The list that is some entries after the left factor's k-th. */
INLINE int32_t later_list(const Csr *left, int32_t k)
{
  return left->column[k < left->entries - LISTS_AHEAD ? k + LISTS_AHEAD : k];
}
