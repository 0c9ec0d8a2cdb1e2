/* Balanced and dense tiles: a piece of one long row, with the lanes along it. */
#define GATHERS
#include "backends/cpu/kernels/decode.h"

INLINE Vec add_gathered(Coding coding, int index_bytes, const uint8_t *columns, const uint8_t *values, int64_t position, Mask busy,
                        const Real *x, Vec sum)
{
  return vec_fma_masked(busy, decode(coding, values, position, PREFETCH_BYTES), vec_gather(x, columns, index_bytes, position), sum);
}

INLINE Real balanced(Coding coding, int index_bytes, const Tile *tile, const uint8_t *columns, const uint8_t *values, const Real *x)
{
  Vec     even = vec_splat(0), odd = even;
  int64_t k = 0;
  for (; k + LANES + LANES <= tile->entries; k += LANES + LANES) {
    prefetch(columns + k * index_bytes, PREFETCH_BYTES / 2);
    even = add_gathered(coding, index_bytes, columns, values, k, ALL_LANES, x, even);
    odd  = add_gathered(coding, index_bytes, columns, values, k + LANES, ALL_LANES, x, odd);
  }
  for (; k < tile->entries; k += LANES)
    even = add_gathered(coding, index_bytes, columns, values, k, first_lanes((int)SMALLER(tile->entries - k, LANES)), x, even);
  return vec_sum(even + odd);
}

double REAL_NAME(multiply_balanced)(const Tile *tile, const uint8_t *pattern, const uint8_t *values, const void *vector)
{
  const Real *x = (const Real *)vector + tile->base_column;
  if (tile->index_bytes == 1) return WITH_CODING(tile->coding, balanced, 1, tile, pattern, values, x);
  if (tile->index_bytes == 2) return WITH_CODING(tile->coding, balanced, 2, tile, pattern, values, x);
  return WITH_CODING(tile->coding, balanced, 4, tile, pattern, values, x);
}

INLINE Real dense(Coding coding, const Tile *tile, const uint64_t *present, const uint8_t *values, const Real *x)
{
  enum { SUMS = 4 }; /* enough to hide the latency of an addition */
  Vec     sums[SUMS] = {vec_splat(0), vec_splat(0), vec_splat(0), vec_splat(0)};
  int64_t position   = 0;
  for (int32_t first = 0; first < tile->segment.span; first += 64) {
    const uint64_t word = present[first / 64];
    UNROLLED_FOR (int64_t v = 0; v < 64 / LANES; v++) {
      const Mask here  = word >> v * LANES & ALL_LANES;
      const Vec  value = vec_expand(here, decode(coding, values, position, PREFETCH_BYTES));
      sums[v % SUMS]   = vec_fma_masked(here, value, vec_load_masked(here, x + first + v * LANES), sums[v % SUMS]);
      position += mask_count(here);
    }
  }
  return vec_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

double REAL_NAME(multiply_dense)(const Tile *tile, const uint8_t *pattern, const uint8_t *values, const void *x)
{
  return WITH_CODING(tile->coding, dense, tile, (const uint64_t *)pattern, values, (const Real *)x + tile->base_column);
}
