/* The rules that plan a product. Each row of the right factor is sorted by its patches' largest norms. A patch of the left factor then
   pairs with a first part of that row, found by bisection, and one stored norm bounds its product with all the rest. So planning costs
   as much as the pairs that survive. Only those are judged tile by tile. */
#pragma once
#include "core/spamm/sweeps.h"

/* A GPU's thread would otherwise wait for each turn's loads. */
#ifdef __CUDA_ARCH__
  #define SOME_AT_ONCE_FOR _Pragma("unroll 4") for
#else
  #define SOME_AT_ONCE_FOR for
#endif

/* Of each patch of the right factor. Norms are ordered as their bits are, and the upper half of those is enough. */
SHARED_RULE Totals key_by_norm(const Sweep *s, int64_t item)
{
  const Patch *patch = &s->right.patches[item];
  uint64_t     bits;
  memcpy(&bits, &patch->largest, sizeof bits);
  const PatchPair pair = {(uint64_t)patch->row << 32 | (UINT32_MAX - (bits >> 32)), 0, (int32_t)item};
  s->pairs[item]       = pair;
  return totals_of(0, 0);
}

SHARED_RULE int32_t first_in_row(const Tiles *tiles, int64_t row)
{
  int32_t begin = 0, end = tiles->count;
  while (begin < end) {
    const int32_t middle = begin + (end - begin) / 2;
    if (tiles->patches[middle].row < row) begin = middle + 1;
    else end = middle;
  }
  return begin;
}

/* Of each patch of the right factor, once they are sorted. */
SHARED_RULE Totals rank_patch(const Sweep *s, int64_t item)
{
  const int32_t index  = s->pairs[item].right;
  const Ranked  ranked = {index, s->right.patches[index].largest, s->right.patches[index].total};
  s->ranked[item]      = ranked;
  return totals_of(0, 0);
}

/* Of each row of the right factor, and of one more. */
SHARED_RULE Totals rank_row(const Sweep *s, int64_t item)
{
  const int32_t begin = first_in_row(&s->right, item);
  Ranked        next  = {0, 0, 0};
  for (int32_t k = first_in_row(&s->right, item + 1) - 1; k >= begin; k--) {
    const Ranked own = s->ranked[k];
    next.patch       = own.patch;
    next.ceiling     = LARGER(next.ceiling, own.ceiling);
    next.tail        = joined_norm(next.tail, own.tail);
    s->ranked[k]     = next;
  }
  s->first_ranked[item] = begin;
  return totals_of(0, 0);
}

/* Of each patch of the left factor. Returns its pairs. */
SHARED_RULE Totals count_pairs(const Sweep *s, int64_t item)
{
  const Patch  *patch = &s->left.patches[item];
  const int32_t first = s->first_ranked[patch->column], last = s->first_ranked[patch->column + 1];
  int32_t       begin = first, end = last;
  while (begin < end) {
    const int32_t middle = begin + (end - begin) / 2;
    if (is_kept(patch->largest, s->ranked[middle].ceiling, s->threshold)) begin = middle + 1;
    else end = middle;
  }
  s->offsets[item] = begin - first;
  s->pruned[item]  = begin < last && patch->total > 0 && s->ranked[begin].tail > 0 ? patch->total * s->ranked[begin].tail : 0;
  return totals_of(begin - first, 0);
}

/* Of each row of the left factor. */
SHARED_RULE Totals bound_pruned_row(const Sweep *s, int64_t item)
{
  const int32_t end = first_in_row(&s->left, item + 1);
  double        sum = 0;
  SOME_AT_ONCE_FOR (int32_t k = first_in_row(&s->left, item); k < end; k++) sum += s->pruned[k];
  return totals_of(0, sum);
}

/* Of each lane of each patch of the left factor. */
enum { LISTING_LANES = 8 };

SHARED_RULE Totals list_pairs(const Sweep *s, int64_t item)
{
  const int32_t left   = (int32_t)(item / LISTING_LANES);
  const Patch  *patch  = &s->left.patches[left];
  const Ranked *ranked = s->ranked + s->first_ranked[patch->column];
  const int64_t first = s->offsets[left], count = s->offsets[left + 1] - first;
  for (int64_t k = item % LISTING_LANES; k < count; k += LISTING_LANES) {
    const PatchPair pair = {key_of(s, patch->row, s->right.patches[ranked[k].patch].column), left, ranked[k].patch};
    s->pairs[first + k]  = pair;
  }
  return totals_of(0, 0);
}

/* e^x - 1 is at most x (1 + x) up to 1. */
SHARED_RULE double rounding_share(SumRounding rounding, double products)
{
  const double x = rounding.each * products + rounding.fixed;
  return x <= 1 ? x * (1 + x) : INFINITY;
}

/* Of each tile of the result. Returns the products that it keeps, and a bound on its error. */
SHARED_RULE Totals judge(const Sweep *s, int64_t item)
{
  const int64_t patch = item / PATCH_TILES, tile = item % PATCH_TILES, column = tile % PATCH_SIDE;
  const int32_t end   = s->first_pair[patch + 1];
  int32_t       count = 0;
  double        kept = 0, skipped = 0;
  SOME_AT_ONCE_FOR (int32_t p = s->first_pair[patch]; p < end; p++) {
    const double *left = s->left.patches[s->pairs[p].left].norm + tile - column, *right = s->right.patches[s->pairs[p].right].norm + column;
    for (int64_t k = 0; k < PATCH_SIDE; k++) {
      const bool   keeps   = is_kept(left[k], right[k * PATCH_SIDE], s->threshold);
      const double product = left[k] > 0 && right[k * PATCH_SIDE] > 0 ? left[k] * right[k * PATCH_SIDE] : 0;
      count += keeps;
      kept += keeps ? product : 0;
      skipped += keeps ? 0 : product;
    }
  }
  s->products[item]                   = count;
  s->result.patches[patch].slot[tile] = count > 0 ? 0 : NO_SLOT;
  return totals_of(count, skipped + (kept > 0 ? rounding_share(s->rounding, count) * kept : 0));
}

/* Many items may mark one tile, all alike. */
// NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes it
SHARED_RULE void mark_slot(int32_t *slot)
{
#ifdef __CUDA_ARCH__
  *slot = 0;
#else
  __atomic_store_n(slot, 0, __ATOMIC_RELAXED);
#endif
}

/* Of each layer of each pair, for factors whose tiles have no slots yet. */
SHARED_RULE Totals mark_needed(const Sweep *s, int64_t item)
{
  const PatchPair pair = s->pairs[item / PATCH_SIDE];
  const int       k    = (int)(item % PATCH_SIDE);
  Patch          *left = &s->left.patches[pair.left], *right = &s->right.patches[pair.right];
  const uint32_t  kept = kept_in_layer(left, right, k, s->threshold);
  for (int n = 0; n < PATCH_SIDE; n++) {
    if (has_row(kept, n)) mark_slot(&left->slot[n * PATCH_SIDE + k]);
    if (has_column(kept, n)) mark_slot(&right->slot[k * PATCH_SIDE + n]);
  }
  return totals_of(0, 0);
}
