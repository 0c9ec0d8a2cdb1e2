/* What SpAMM's files share. A parallel product in the PETSc adapter is made of the same steps.

   context.c    settings and workspace     pairs.c     the pairs of patches that survive a cut
   store.c      slots, norms and owners    plan.c      the cut and the threshold for a goal
   dense.c      from and to dense          pursuit.c   the trials of a relative error
   csr.c        from and to CSR            multiply.c  products
   add.c        sums */
#pragma once
#include "core/error.h"
#include "core/spamm/backend.h"
#include <essla_spamm.h>

/* So that 32 bits number the slots. */
enum { MOST_PATCHES = INT32_MAX / PATCH_TILES };

typedef struct {
  Tiles   tiles;
  Reserve patches, values;
} Store;

/* Makes one rank's totals those of all. It returns false if any rank has failed, and a rank that has says so in one last call. */
typedef bool TotalsJoiner(void *context, bool failed, Totals *totals);

struct EsslaSpamm {
  Workshop      shop;
  Sweep         plan;
  Store         left, right; /* the tiles that a product needs, of factors that are not stored in tiles */
  Store         result;      /* until its owner takes it */
  Reserve       offsets, pairs, first_pair, ranked, first_ranked, pruned, products, origin;
  TotalsJoiner *join; /* NULL in one process */
  void         *join_context;
};

struct EsslaTiled {
  EsslaSpamm *spamm;
  Store       store;
};

typedef struct {
  EsslaGoal kind;
  double    value;
} Goal;

/* Pairs of patches under the cut are pruned, and products of tiles under the threshold are skipped. */
typedef struct {
  double cut, threshold, bound, products;
} Verdict;

/* The attempts at a goal. Any but a relative error takes one. */
typedef struct {
  Goal             wanted, next;
  double           all_products; /* of a dense product */
  int              attempts;
  EsslaSpammReport report;
} Pursuit;

#define RESERVE(spamm, name, count)                                                                                                        \
  essla_grow(&(spamm)->shop, &(spamm)->name, (size_t)(count) * sizeof *(spamm)->plan.name, &(spamm)->plan.name)

static inline const SpammBackend *kernels_of(const EsslaSpamm *spamm)
{
  return spamm->shop.backend->spamm;
}

static inline EsslaStatus run_sweep(EsslaSpamm *spamm, SweepRule rule, int64_t items, Totals *totals)
{
  return kernels_of(spamm)->sweep(&spamm->shop, rule, &spamm->plan, items, totals);
}

static inline EsslaDevice spamm_device(const EsslaSpamm *spamm)
{
  return spamm->shop.backend->device;
}

static inline size_t tile_bytes(const EsslaSpamm *spamm)
{
  return (size_t)scalar_bytes(spamm->shop.scalar) * TILE_VALUES;
}

/* store.c */
void        essla_release_store(const EsslaSpamm *spamm, Store *store);
EsslaStatus essla_reserve_patches(EsslaSpamm *spamm, Store *store, int64_t rows, int64_t columns, int64_t count);
EsslaStatus essla_reserve_slots(EsslaSpamm *spamm, Store *store);
EsslaStatus essla_sum_up(EsslaSpamm *spamm, Tiles *tiles);
EsslaStatus essla_measure(EsslaSpamm *spamm, const Place *place, Tiles *tiles);
EsslaStatus essla_number_slots(EsslaSpamm *spamm, Store *store);
EsslaStatus essla_keep_tiles(EsslaSpamm *spamm, const Place *source, double drop, double *dropped, Store *owner);
EsslaStatus essla_adopt_tiles(EsslaSpamm *spamm, const Tiles *given, Store *owner);
EsslaStatus essla_deliver(EsslaSpamm *spamm, Store *owner);
EsslaStatus essla_group_pairs(EsslaSpamm *spamm, int64_t rows, int64_t columns);

/* dense.c */
EsslaStatus essla_take_dense(const EsslaSpamm *spamm, const char *name, const EsslaDense *dense, Place *place);
EsslaStatus essla_survey_dense(EsslaSpamm *spamm, const Place *dense, Store *store);

/* pairs.c. The factors are the plan's, and the result is the workspace's. */
void        essla_set_factors(EsslaSpamm *spamm, const Tiles *left, const Tiles *right);
EsslaStatus essla_rank_patches(EsslaSpamm *spamm);
EsslaStatus essla_count_pairs(EsslaSpamm *spamm, double cut, double *pairs);
EsslaStatus essla_bound_pruned(EsslaSpamm *spamm, double cut, double *bound);
EsslaStatus essla_list_pairs(EsslaSpamm *spamm, double cut, double *pruned);
EsslaStatus essla_judge(EsslaSpamm *spamm, double threshold, Totals *totals);
EsslaStatus essla_find_needed_tiles(EsslaSpamm *spamm);

/* plan.c */
EsslaStatus essla_plan(EsslaSpamm *spamm, const Pursuit *pursuit, Verdict *verdict);
EsslaStatus essla_follow_verdict(EsslaSpamm *spamm, Verdict *verdict);
bool        essla_keeps_everything(const EsslaSpamm *spamm, const Pursuit *pursuit, Verdict *verdict);

/* pursuit.c */
EsslaStatus essla_check_goal(Goal goal);
Pursuit     essla_begin_pursuit(Goal goal, int64_t rows, int64_t inner, int64_t columns);
EsslaStatus essla_aim_first_attempt(EsslaSpamm *spamm, Pursuit *pursuit);
bool        essla_is_satisfied(Pursuit *pursuit, const Verdict *verdict, double result_norm);

/* multiply.c */
EsslaStatus essla_compute_tiles(EsslaSpamm *spamm);
