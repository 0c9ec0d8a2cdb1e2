/* A relative error needs the norm of the exact product, which the factors' norms bound only from above. A cheap trial product
   estimates it. A result stands only if its own norm, less its bound, proves the goal met. */
#include "core/spamm/spamm.h"

/* Of the upper bound. Under exponential decay the trial then takes a few percent of the work. */
static const double TRIAL_ERROR = 0.25;
/* In case the trial's norm was a little high. */
static const double CAUTION = 0.9;

enum { MOST_TRIALS = 3 };

EsslaStatus essla_check_goal(Goal goal)
{
  static const char *const names[] = {"threshold", "share", "tolerance", "relative tolerance"};
  REQUIRE((unsigned)goal.kind <= ESSLA_GOAL_RELATIVE_ERROR, "%d is not an EsslaGoal", (int)goal.kind);
  REQUIRE(isfinite(goal.value) && goal.value >= 0, "a SpAMM %s cannot be %g: give a finite number, 0 or more", names[goal.kind],
          goal.value);
  REQUIRE(goal.kind != ESSLA_GOAL_SHARE || goal.value <= 1, "a SpAMM share cannot be %g: give a number from 0 to 1", goal.value);
  return ESSLA_OK;
}

Pursuit essla_begin_pursuit(Goal goal, int64_t rows, int64_t inner, int64_t columns)
{
  const double all = (double)divide_up(rows, TILE_EDGE) * (double)divide_up(inner, TILE_EDGE) * (double)divide_up(columns, TILE_EDGE);
  return (Pursuit){.wanted = goal, .next = goal, .all_products = all, .report = {.imbalance = 1}};
}

/* The right factor is ranked. */
EsslaStatus essla_aim_first_attempt(EsslaSpamm *spamm, Pursuit *pursuit)
{
  double ceiling = 0;
  if (pursuit->wanted.kind != ESSLA_GOAL_RELATIVE_ERROR) return ESSLA_OK;
  if (pursuit->wanted.value > 0) TRY(essla_bound_pruned(spamm, INFINITY, &ceiling));
  pursuit->next = (Goal){ESSLA_GOAL_ERROR, TRIAL_ERROR * ceiling};
  return ESSLA_OK;
}

/* Records an attempt, and aims the next if one is needed. Only a relative error needs the result's norm. */
bool essla_is_satisfied(Pursuit *pursuit, const Verdict *verdict, double result_norm)
{
  const double relative     = pursuit->wanted.value;
  pursuit->report.bound     = verdict->bound;
  pursuit->report.threshold = verdict->threshold;
  pursuit->report.skipped   = pursuit->all_products > 0 ? fmax(1 - verdict->products / pursuit->all_products, 0) : 0;
  pursuit->report.tile_products += (int64_t)verdict->products;
  if (pursuit->wanted.kind != ESSLA_GOAL_RELATIVE_ERROR || (verdict->cut == 0 && verdict->threshold == 0)) return true;
  if (verdict->bound <= relative * (result_norm - verdict->bound)) return true;
  const double aim    = fmin(CAUTION * result_norm * relative / (1 + relative), verdict->bound / 2);
  pursuit->next.value = ++pursuit->attempts > MOST_TRIALS ? 0 : result_norm > 0 ? aim : TRIAL_ERROR * verdict->bound;
  return false;
}
