/* The sweeps of pruning.h, in their order. With several ranks, each has some rows of the left factor, and all get the same totals. */
#include "core/spamm/spamm.h"

static EsslaStatus sweep_all_ranks(EsslaSpamm *spamm, SweepRule rule, int64_t items, Totals *totals)
{
  TRY(run_sweep(spamm, rule, items, totals));
  if (spamm->join && !spamm->join(spamm->join_context, false, totals)) return FAILURE(ESSLA_ERROR_DEVICE, "another rank has failed");
  return ESSLA_OK;
}

/* A tensor core may cut its sums where others round them, after aligning several terms. tf32 keeps 10 bits of each factor. */
static SumRounding rounding_of(const Workshop *shop)
{
  if (shop->scalar == ESSLA_SCALAR_FLOAT64) return (SumRounding){TILE_EDGE * 0x1p-53, 0x1p-53};
  if (shop->scalar == ESSLA_SCALAR_BFLOAT16) return (SumRounding){TILE_EDGE * 0x1p-22, 0x1p-8};
  return shop->uses_tf32 ? (SumRounding){TILE_EDGE * 0x1p-22, 0x1p-9} : (SumRounding){TILE_EDGE * 0x1p-24, 0x1p-24};
}

void essla_set_factors(EsslaSpamm *spamm, const Tiles *left, const Tiles *right)
{
  spamm->plan.left     = *left;
  spamm->plan.right    = *right;
  spamm->plan.rounding = rounding_of(&spamm->shop);
}

EsslaStatus essla_rank_patches(EsslaSpamm *spamm)
{
  Sweep        *plan = &spamm->plan;
  const int64_t rows = patches_in(plan->right.rows);
  TRY(RESERVE(spamm, pairs, plan->right.count));
  TRY(RESERVE(spamm, ranked, plan->right.count));
  TRY(RESERVE(spamm, first_ranked, rows + 1));
  TRY(RESERVE(spamm, pruned, plan->left.count));
  TRY(RESERVE(spamm, offsets, plan->left.count + 1));
  TRY(run_sweep(spamm, SWEEP_key_by_norm, plan->right.count, NULL));
  TRY(kernels_of(spamm)->sort(&spamm->shop, plan->pairs, plan->right.count, (uint64_t)rows << 32));
  TRY(run_sweep(spamm, SWEEP_rank_patch, plan->right.count, NULL));
  return run_sweep(spamm, SWEEP_rank_row, rows + 1, NULL);
}

EsslaStatus essla_count_pairs(EsslaSpamm *spamm, double cut, double *pairs)
{
  Totals totals;
  spamm->plan.threshold = cut;
  TRY(sweep_all_ranks(spamm, SWEEP_count_pairs, spamm->plan.left.count, &totals));
  *pairs = totals.sum;
  return ESSLA_OK;
}

EsslaStatus essla_bound_pruned(EsslaSpamm *spamm, double cut, double *bound)
{
  Totals totals;
  spamm->plan.threshold = cut;
  TRY(run_sweep(spamm, SWEEP_count_pairs, spamm->plan.left.count, NULL));
  TRY(sweep_all_ranks(spamm, SWEEP_bound_pruned_row, patches_in(spamm->plan.left.rows), &totals));
  *bound = totals.norm;
  return ESSLA_OK;
}

/* `pruned` gets the bound on what the other pairs would add. */
EsslaStatus essla_list_pairs(EsslaSpamm *spamm, double cut, double *pruned)
{
  Sweep  *plan = &spamm->plan;
  int64_t count;
  TRY(essla_bound_pruned(spamm, cut, pruned));
  TRY(kernels_of(spamm)->scan(&spamm->shop, plan->offsets, plan->left.count, &count));
  if (count >= INT32_MAX)
    return FAILURE(ESSLA_ERROR_UNSUPPORTED,
                   "the product would keep %lld pairs of patches, more than 32 bits can count: allow a larger error", (long long)count);
  plan->pair_count     = (int32_t)count;
  plan->result.columns = plan->right.columns;
  TRY(RESERVE(spamm, pairs, count));
  TRY(run_sweep(spamm, SWEEP_list_pairs, (int64_t)plan->left.count * LISTING_LANES, NULL));
  TRY(essla_group_pairs(spamm, plan->left.rows, plan->right.columns));
  return RESERVE(spamm, products, (int64_t)plan->result.count * PATCH_TILES);
}

/* The sum counts the tile products that are kept, and the norm bounds the error of the listed pairs. */
EsslaStatus essla_judge(EsslaSpamm *spamm, double threshold, Totals *totals)
{
  spamm->plan.threshold = threshold;
  return sweep_all_ranks(spamm, SWEEP_judge, (int64_t)spamm->plan.result.count * PATCH_TILES, totals);
}

/* For factors that are the workspace's own, and have no slots. Their values are then to be filled in. */
EsslaStatus essla_find_needed_tiles(EsslaSpamm *spamm)
{
  TRY(run_sweep(spamm, SWEEP_mark_needed, (int64_t)spamm->plan.pair_count * PATCH_SIDE, NULL));
  TRY(essla_number_slots(spamm, &spamm->left));
  TRY(essla_number_slots(spamm, &spamm->right));
  spamm->plan.left.values  = spamm->left.tiles.values;
  spamm->plan.right.values = spamm->right.tiles.values;
  return ESSLA_OK;
}
