/* The terms of short lists, laid end to end. */
#pragma once
#include "backends/cpu/spgemm/kernels/common.h"

typedef struct {
  _Alignas(BATCH_ALIGNMENT) int32_t column[BATCH + 2 * STEP];
  _Alignas(BATCH_ALIGNMENT) double term[BATCH + 2 * STEP];
} Batch;

/* Copies `reach` entries. The values beyond the list's end are read, but not multiplied. */
INLINE void copy_list(const Csr *right, Range list, int reach, double scale, Batch *batch, int64_t place)
{
  const Mask wanted = first_lanes(list.end - list.begin);
  memcpy(batch->column + place, right->column + list.begin, reach * sizeof(int32_t));
  UNROLLED_FOR (int lane = 0; lane < reach; lane += LANES) {
    const Vec values = vec_load(right->value + list.begin + lane);
    vec_store(batch->term + place + lane, vec_fma_masked(wanted >> lane & ALL_LANES, values, vec_splat(scale), vec_splat(0)));
  }
}
