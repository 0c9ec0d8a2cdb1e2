/* Sums and traces, which a chain of products needs between its steps. */
#include "core/spamm/spamm.h"

EsslaStatus essla_tiled_add(double alpha, const EsslaTiled *a, double beta, const EsslaTiled *b, EsslaTiled *c)
{
  REQUIRE_POINTER(a);
  REQUIRE_POINTER(b);
  REQUIRE_POINTER(c);
  EsslaSpamm  *spamm = c->spamm;
  Sweep       *plan  = &spamm->plan;
  const Tiles *left = &a->store.tiles, *right = &b->store.tiles;
  REQUIRE(a->spamm == spamm && b->spamm == spamm, "%s: the matrices were made on different EsslaSpamm objects", __func__);
  REQUIRE(left->rows == right->rows && left->columns == right->columns, "a %lld x %lld matrix cannot be added to a %lld x %lld one",
          (long long)right->rows, (long long)right->columns, (long long)left->rows, (long long)left->columns);
  REQUIRE(isfinite(alpha) && isfinite(beta), "the factors of a sum must be finite, not %g and %g", alpha, beta);
  plan->left = plan->result = *left;
  plan->right               = *right;
  plan->left_factor         = alpha;
  plan->right_factor        = beta;
  plan->pair_count          = left->count + right->count;
  TRY(RESERVE(spamm, pairs, plan->pair_count));
  TRY(run_sweep(spamm, SWEEP_list_summands, plan->pair_count, NULL));
  TRY(essla_group_pairs(spamm, left->rows, left->columns));
  TRY(run_sweep(spamm, SWEEP_unite, (int64_t)plan->result.count * PATCH_TILES, NULL));
  TRY(essla_number_slots(spamm, &spamm->result));
  plan->result = spamm->result.tiles;
  TRY(run_sweep(spamm, SWEEP_add_values, (int64_t)plan->result.count * PATCH_TILES * (TILE_VALUES / ADDED_TOGETHER), NULL));
  const Place values = in_slots(plan->result.values);
  TRY(essla_measure(spamm, &values, &spamm->result.tiles));
  return essla_deliver(spamm, &c->store);
}

EsslaStatus essla_tiled_get_trace(const EsslaTiled *tiled, double *trace)
{
  REQUIRE_POINTER(tiled);
  REQUIRE_POINTER(trace);
  Totals diagonal;
  tiled->spamm->plan.result = tiled->store.tiles;
  TRY(run_sweep(tiled->spamm, SWEEP_read_diagonal, (int64_t)tiled->store.tiles.count * PATCH_SIDE, &diagonal));
  *trace = diagonal.sum;
  return ESSLA_OK;
}
