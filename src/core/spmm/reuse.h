/* A matrix's signature for dense operands: how soon each row of X is needed again.

   An entry's gap is the number of rows, in the order that they are taken, since its column was last used. Bin b holds the
   gaps up to 2^b that no earlier bin does; a repeated column's gap is 0. That is enough to count, for every power of two, the
   rows of X that a panel of that height reads, and from there the misses of any cache. */
#pragma once
#include "core/csr.h"

enum { GAP_BINS = 32 };

typedef struct {
  int64_t rows, first_uses;
  int64_t gaps[GAP_BINS], gap_sums[GAP_BINS];
} Reuse;

SHARED_RULE int gap_bin(uint32_t gap)
{
#ifdef __CUDA_ARCH__
  return gap <= 1 ? 0 : 32 - __clz(gap - 1);
#else
  return gap <= 1 ? 0 : 32 - __builtin_clz(gap - 1);
#endif
}

/* The entries whose column none of the previous `rows` rows has used. */
SHARED_RULE double entries_beyond(const Reuse *reuse, int64_t rows)
{
  int64_t entries = reuse->first_uses;
  for (int bin = 0; bin < GAP_BINS; bin++) entries += (INT64_C(1) << bin) > rows ? reuse->gaps[bin] : 0;
  return (double)entries;
}

SHARED_RULE double entries_in(const Reuse *reuse)
{
  return entries_beyond(reuse, 0);
}

/* The rows of X that all panels of this height read together. A panel begins inside a gap of d with a chance of d / height. */
SHARED_RULE double active_pairs(const Reuse *reuse, int64_t height)
{
  double pairs = entries_beyond(reuse, height);
  for (int bin = 0; bin < GAP_BINS && (INT64_C(1) << bin) <= height; bin++) pairs += (double)reuse->gap_sums[bin] / (double)height;
  return pairs;
}

/* The reads that miss a cache which holds the `capacity` most recently used rows of X. */
SHARED_RULE double cache_misses(const Reuse *reuse, double capacity)
{
  double misses = entries_in(reuse), held = 0;
  for (int64_t height = 1; height < 2 * reuse->rows; height *= 2) {
    const double needed = active_pairs(reuse, height) * (double)SMALLER(height, reuse->rows) / (double)reuse->rows;
    const double fewer  = entries_beyond(reuse, height);
    if (needed > capacity) return misses + (fewer - misses) * (capacity - held) / (needed - held);
    misses = fewer;
    held   = needed;
  }
  return misses;
}
