/* All of SpAMM's bookkeeping, as rules for one item each. A backend sweeps a rule over its items in any order, and joins what they
   return in a fixed one. This file has the rules of the store; pruning.h has those of a product. */
#pragma once
#include "core/scalar.h"
#include "core/spamm/tiles.h"

/* One of the right factor's patches, in a row that is sorted by falling `ceiling`. */
typedef struct {
  int32_t patch;
  double  ceiling; /* no less than its largest norm */
  double  tail;    /* the norm of it and of all after it in the row */
} Ranked;

/* The error of n tile products that add up to one tile is at most the sum of their norm products, times this:
   (1 + fixed) (1 + each)^n - 1. */
typedef struct {
  double each, fixed;
} SumRounding;

typedef struct {
  Tiles left, right, result;

  /* Of the store */
  EsslaScalarType scalar;
  Patch          *renumbered; /* the result's own patches, or room for those that have a tile */
  int32_t        *origin;     /* each new slot's old one, or NULL */
  double          left_factor, right_factor;
  int64_t        *offsets; /* a count for each item, and after a scan its place */
  PatchPair      *pairs;
  int32_t        *first_pair; /* of each patch of the result */
  int32_t         pair_count;

  /* Of a product */
  double      threshold;
  SumRounding rounding;
  Ranked     *ranked;
  int32_t    *first_ranked; /* of each row of the right factor */
  double     *pruned;       /* a bound on what each patch of the left factor loses */
  int32_t    *products;     /* of each tile of the result */
} Sweep;

#define FOR_EACH_SWEEP(SWEEP)                                                                                                              \
  SWEEP(cover)                                                                                                                             \
  SWEEP(sum_up)                                                                                                                            \
  SWEEP(select_by_norm)                                                                                                                    \
  SWEEP(count_slots)                                                                                                                       \
  SWEEP(number_slots)                                                                                                                      \
  SWEEP(flag_groups)                                                                                                                       \
  SWEEP(open_groups)                                                                                                                       \
  SWEEP(list_summands)                                                                                                                     \
  SWEEP(unite)                                                                                                                             \
  SWEEP(add_values)                                                                                                                        \
  SWEEP(clear_padding)                                                                                                                     \
  SWEEP(read_diagonal)                                                                                                                     \
  SWEEP(key_by_norm)                                                                                                                       \
  SWEEP(rank_patch)                                                                                                                        \
  SWEEP(rank_row)                                                                                                                          \
  SWEEP(count_pairs)                                                                                                                       \
  SWEEP(bound_pruned_row)                                                                                                                  \
  SWEEP(list_pairs)                                                                                                                        \
  SWEEP(judge)                                                                                                                             \
  SWEEP(mark_needed)

#define SWEEP_ENUMERATOR(rule) SWEEP_##rule,
typedef enum { FOR_EACH_SWEEP(SWEEP_ENUMERATOR) SWEEPS } SweepRule;

SHARED_RULE int64_t patches_in(int64_t length)
{
  return divide_up(length, PATCH_EDGE);
}

SHARED_RULE uint64_t key_of(const Sweep *s, int32_t row, int32_t column)
{
  return (uint64_t)(row * patches_in(s->result.columns) + column);
}

/* Of each patch of a dense matrix. */
SHARED_RULE Totals cover(const Sweep *s, int64_t item)
{
  s->result.patches[item] = empty_patch(item / patches_in(s->result.columns), item % patches_in(s->result.columns));
  return totals_of(0, 0);
}

/* Of each patch. The smallest norm leaves out the tiles past the matrix's edge. */
SHARED_RULE Totals sum_up(const Sweep *s, int64_t item)
{
  Patch        *patch = &s->result.patches[item];
  const int64_t rows = s->result.rows - (int64_t)patch->row * PATCH_EDGE, columns = s->result.columns - (int64_t)patch->column * PATCH_EDGE;
  Totals        all = totals_of(0, 0);
  for (int64_t t = 0; t < PATCH_TILES; t++) {
    const double norm   = patch->norm[t];
    const bool   inside = t / PATCH_SIDE * TILE_EDGE < rows && t % PATCH_SIDE * TILE_EDGE < columns;
    const Totals tile   = {(double)(norm > 0), norm, norm, inside ? norm : INFINITY};
    all                 = joined_totals(all, tile);
  }
  patch->largest = all.largest;
  patch->total   = all.norm;
  return all;
}

/* Of each patch. Returns the norm of the tiles that lose their slots. */
SHARED_RULE Totals select_by_norm(const Sweep *s, int64_t item)
{
  Patch *patch   = &s->result.patches[item];
  double dropped = 0;
  for (int t = 0; t < PATCH_TILES; t++)
    if (patch->norm[t] > s->threshold || isinf(patch->norm[t])) patch->slot[t] = LARGER(patch->slot[t], 0);
    else {
      dropped        = joined_norm(dropped, patch->norm[t]);
      patch->slot[t] = NO_SLOT;
      patch->norm[t] = 0;
    }
  return totals_of(0, dropped);
}

/* These two are of each patch. One scan places the tiles, in the low half, and the patches that have any. */
SHARED_RULE Totals count_slots(const Sweep *s, int64_t item)
{
  int64_t slots = 0;
  for (int t = 0; t < PATCH_TILES; t++) slots += s->result.patches[item].slot[t] != NO_SLOT;
  s->offsets[item] = (int64_t)(slots > 0) << 32 | slots;
  return totals_of(0, 0);
}

SHARED_RULE Totals number_slots(const Sweep *s, int64_t item)
{
  Patch   patch = s->result.patches[item];
  int32_t next  = (int32_t)s->offsets[item];
  if (s->offsets[item + 1] == s->offsets[item]) return totals_of(0, 0);
  for (int t = 0; t < PATCH_TILES; t++) {
    if (patch.slot[t] == NO_SLOT) continue;
    if (s->origin) s->origin[next] = patch.slot[t];
    patch.slot[t] = next++;
  }
  s->renumbered[s->renumbered == s->result.patches ? item : s->offsets[item] >> 32] = patch;
  return totals_of(0, 0);
}

/* These two are of each sorted pair. Those of one key make a patch of the result. */
SHARED_RULE Totals flag_groups(const Sweep *s, int64_t item)
{
  s->offsets[item] = item == 0 || s->pairs[item].key != s->pairs[item - 1].key;
  return totals_of(0, 0);
}

SHARED_RULE Totals open_groups(const Sweep *s, int64_t item)
{
  const int64_t group = s->offsets[item];
  if (item + 1 == s->pair_count) s->first_pair[s->result.count] = s->pair_count;
  if (s->offsets[item + 1] == group) return totals_of(0, 0);
  const int64_t key = (int64_t)s->pairs[item].key, across = patches_in(s->result.columns);
  s->first_pair[group]     = (int32_t)item;
  s->result.patches[group] = empty_patch(key / across, key % across);
  return totals_of(0, 0);
}

/* Of each patch of either summand. */
SHARED_RULE Totals list_summands(const Sweep *s, int64_t item)
{
  const bool      is_left = item < s->left.count;
  const int32_t   index   = (int32_t)(is_left ? item : item - s->left.count);
  const Patch    *patch   = is_left ? &s->left.patches[index] : &s->right.patches[index];
  const PatchPair pair    = {key_of(s, patch->row, patch->column), is_left ? index : -1, is_left ? -1 : index};
  s->pairs[item]          = pair;
  return totals_of(0, 0);
}

SHARED_RULE int32_t summand_slot(const Sweep *s, int64_t patch, int tile, bool is_left)
{
  const PatchPair first = s->pairs[s->first_pair[patch]], last = s->pairs[s->first_pair[patch + 1] - 1];
  const int32_t   index = is_left ? LARGER(first.left, last.left) : LARGER(first.right, last.right);
  return index < 0 ? NO_SLOT : (is_left ? s->left.patches : s->right.patches)[index].slot[tile];
}

/* Of each tile of a sum. */
SHARED_RULE Totals unite(const Sweep *s, int64_t item)
{
  const int64_t patch                 = item / PATCH_TILES;
  const int     tile                  = (int)(item % PATCH_TILES);
  s->result.patches[patch].slot[tile] = LARGER(summand_slot(s, patch, tile, true), summand_slot(s, patch, tile, false));
  return totals_of(0, 0);
}

/* Of each few values of a sum. */
enum { ADDED_TOGETHER = 8 };

SHARED_RULE Totals add_values(const Sweep *s, int64_t item)
{
  const int64_t first = item * ADDED_TOGETHER % TILE_VALUES, patch = item * ADDED_TOGETHER / TILE_VALUES / PATCH_TILES;
  const int     tile = (int)(item * ADDED_TOGETHER / TILE_VALUES % PATCH_TILES);
  const int64_t to   = s->result.patches[patch].slot[tile];
  if (to == NO_SLOT) return totals_of(0, 0);
  const int64_t left = summand_slot(s, patch, tile, true), right = summand_slot(s, patch, tile, false);
  for (int64_t k = first; k < first + ADDED_TOGETHER; k++) {
    const double a = left == NO_SLOT ? 0 : s->left_factor * scalar_at(s->scalar, s->left.values, left * TILE_VALUES + k);
    const double b = right == NO_SLOT ? 0 : s->right_factor * scalar_at(s->scalar, s->right.values, right * TILE_VALUES + k);
    set_nearest_scalar(s->scalar, s->result.values, to * TILE_VALUES + k, a + b);
  }
  return totals_of(0, 0);
}

/* Of each row of a tile. An Inf times the zeros past the matrix's edge leaves NaN there. */
SHARED_RULE Totals clear_padding(const Sweep *s, int64_t item)
{
  const Patch  *patch = &s->result.patches[item / TILE_EDGE / PATCH_TILES];
  const int64_t tile = item / TILE_EDGE % PATCH_TILES, slot = patch->slot[tile], line = item % TILE_EDGE;
  const int64_t row   = (int64_t)patch->row * PATCH_EDGE + tile / PATCH_SIDE * TILE_EDGE + line;
  const int64_t first = (int64_t)patch->column * PATCH_EDGE + tile % PATCH_SIDE * TILE_EDGE;
  for (int64_t k = 0; slot != NO_SLOT && k < TILE_EDGE; k++)
    if (row >= s->result.rows || first + k >= s->result.columns)
      set_nearest_scalar(s->scalar, s->result.values, slot * TILE_VALUES + line * TILE_EDGE + k, 0);
  return totals_of(0, 0);
}

/* Of each tile on a patch's diagonal. */
SHARED_RULE Totals read_diagonal(const Sweep *s, int64_t item)
{
  const Patch  *patch = &s->result.patches[item / PATCH_SIDE];
  const int64_t slot  = patch->slot[item % PATCH_SIDE * (PATCH_SIDE + 1)];
  double        sum   = 0;
  if (patch->row == patch->column && slot != NO_SLOT)
    for (int64_t k = 0; k < TILE_EDGE; k++) sum += scalar_at(s->scalar, s->result.values, slot * TILE_VALUES + k * (TILE_EDGE + 1));
  return totals_of(sum, 0);
}
