/* Finding the cut and the threshold that meet a goal. The bound has two parts: that of the pairs under the cut, which is loose, and
   that of the listed pairs, tile by tile. */
#include "core/spamm/spamm.h"
#include <fenv.h>
#include <float.h>

/* The share of a tolerance that the pruned pairs may take. */
static const double PRUNED_SHARE = 0.125;
/* For the rounding in the norms and in their sums. */
static const double MARGIN = 1 + 1e-6;
/* In halvings: fp64's whole range, and more than the count of any error's terms. */
static const double ALL_DEPTHS = 2100, ERROR_DEPTHS = 64;

enum { MOST_PROBES = 24 };

/* Gives a ratio that grows with the threshold, and is at most 1 where the goal is met. */
typedef EsslaStatus Gauge(EsslaSpamm *spamm, double threshold, double goal, double *ratio);

typedef struct {
  Gauge *gauge;
  double goal;
  double precision;      /* of the ratio's logarithm */
  double highest, depth; /* the range of thresholds: down from there, by so many halvings */
  double fallback;       /* if none of them will do */
} Search;

static EsslaStatus gauge_pairs(EsslaSpamm *spamm, double cut, double goal, double *ratio)
{
  TRY(essla_count_pairs(spamm, cut, ratio));
  *ratio = goal / *ratio;
  return ESSLA_OK;
}

static EsslaStatus gauge_pruned(EsslaSpamm *spamm, double cut, double goal, double *ratio)
{
  TRY(essla_bound_pruned(spamm, cut, ratio));
  *ratio /= goal;
  return ESSLA_OK;
}

static EsslaStatus gauge_products(EsslaSpamm *spamm, double threshold, double goal, double *ratio)
{
  Totals totals;
  TRY(essla_judge(spamm, threshold, &totals));
  *ratio = goal / totals.sum;
  return ESSLA_OK;
}

static EsslaStatus gauge_error(EsslaSpamm *spamm, double threshold, double goal, double *ratio)
{
  Totals totals;
  TRY(essla_judge(spamm, threshold, &totals));
  *ratio = totals.norm / goal;
  return ESSLA_OK;
}

/* The Illinois method, on the logarithms of the depth and of the ratio. Under exponential decay, work grows as a power of the depth.
   End 0 misses the goal, and end 1 meets it. */
static EsslaStatus find_threshold(EsslaSpamm *spamm, Search search, double *found)
{
  double x[2] = {-1, log2(search.depth + 1)}, y[2] = {INFINITY, -INFINITY};
  int    moved = -1;
  *found       = search.fallback;
  for (int probe = 0; probe < MOST_PROBES && x[1] - x[0] > 1e-4 && search.goal > 0; probe++) {
    const double secant    = (y[0] + search.precision / 2) / (y[0] - y[1]);
    const double middle    = x[0] + (x[1] - x[0]) * (isfinite(y[0] - y[1]) ? fmin(fmax(secant, 0.02), 0.98) : 0.5);
    const double threshold = fmax(exp2(log2(search.highest) + 1 - exp2(middle)), search.fallback);
    double       ratio;
    TRY(search.gauge(spamm, threshold, search.goal, &ratio));
    const int end = ratio <= 1;
    x[end]        = middle;
    y[end]        = log(ratio);
    if (end) *found = threshold;
    if (end && y[end] >= -search.precision) break;
    if (end == moved) y[!end] /= 2;
    moved = end;
  }
  return ESSLA_OK;
}

static double largest_product(const Sweep *plan)
{
  return plan->left.norms.largest * plan->right.norms.largest;
}

static bool may_overflow(const EsslaSpamm *spamm)
{
  const double left = spamm->plan.left.norms.norm, right = spamm->plan.right.norms.norm;
  return isinf(left) || isinf(right) || left * right > (spamm->shop.scalar == ESSLA_SCALAR_FLOAT64 ? DBL_MAX : FLT_MAX) / 2;
}

/* What numbers too small for their type may add, in the operands, the sums and the norms. */
static double underflow_bound(const EsslaSpamm *spamm)
{
  const Tiles *left = &spamm->plan.left, *right = &spamm->plan.right;
  const double size = (double)LARGER(LARGER(left->rows, left->columns), right->columns), norms = left->norms.norm + right->norms.norm;
  if (left->norms.norm == 0 || right->norms.norm == 0) return 0;
  if (spamm->shop.scalar == ESSLA_SCALAR_FLOAT64) return size * (size * DBL_TRUE_MIN + norms * DBL_TRUE_MIN);
  return size * FLT_MIN * (size + norms);
}

static double final_bound(const EsslaSpamm *spamm, double bound)
{
  return may_overflow(spamm) ? INFINITY : MARGIN * bound + underflow_bound(spamm);
}

/* Of pairs that are listed. */
static EsslaStatus settle(EsslaSpamm *spamm, double pruned, Verdict *verdict)
{
  Totals totals;
  TRY(essla_judge(spamm, verdict->threshold, &totals));
  verdict->products = totals.sum;
  verdict->bound    = final_bound(spamm, pruned + totals.norm);
  return ESSLA_OK;
}

EsslaStatus essla_follow_verdict(EsslaSpamm *spamm, Verdict *verdict)
{
  double pruned;
  TRY(essla_list_pairs(spamm, verdict->cut, &pruned));
  return settle(spamm, pruned, verdict);
}

/* The cut falls until the listed pairs have enough products above it. */
static EsslaStatus plan_share(EsslaSpamm *spamm, double products, Verdict *verdict)
{
  const double highest = largest_product(&spamm->plan);
  double       pairs   = 1.5 * products / (PATCH_TILES * PATCH_SIDE), pruned;
  Totals       above;
  for (;; pairs = fmax(2 * pairs, 1.25 * pairs * products / above.sum)) {
    TRY(find_threshold(spamm, (Search){gauge_pairs, pairs, 0.25, highest, ALL_DEPTHS, 0}, &verdict->cut));
    TRY(essla_list_pairs(spamm, verdict->cut, &pruned));
    TRY(essla_judge(spamm, verdict->cut, &above));
    if (above.sum >= products || verdict->cut == 0) break;
  }
  const double depth = fmin(log2(highest) - log2(verdict->cut), ALL_DEPTHS);
  if (above.sum < products) verdict->threshold = 0;
  else TRY(find_threshold(spamm, (Search){gauge_products, products, 0.03, highest, depth, verdict->cut}, &verdict->threshold));
  return settle(spamm, pruned, verdict);
}

static EsslaStatus plan_error(EsslaSpamm *spamm, double tolerance, Verdict *verdict)
{
  const double allowed = (tolerance - underflow_bound(spamm)) / MARGIN / MARGIN, highest = fmin(allowed, largest_product(&spamm->plan));
  double       pruned;
  TRY(find_threshold(spamm, (Search){gauge_pruned, PRUNED_SHARE * allowed, 1, highest, ERROR_DEPTHS, 0}, &verdict->cut));
  TRY(essla_list_pairs(spamm, verdict->cut, &pruned));
  TRY(find_threshold(spamm, (Search){gauge_error, allowed - pruned, 0.15, highest, ERROR_DEPTHS, 0}, &verdict->threshold));
  TRY(settle(spamm, pruned, verdict));
  if (verdict->bound <= tolerance || verdict->cut == 0) return ESSLA_OK;
  *verdict = (Verdict){0};
  return essla_follow_verdict(spamm, verdict);
}

static EsslaStatus plan_goal(EsslaSpamm *spamm, const Pursuit *pursuit, Verdict *verdict)
{
  const Goal goal = pursuit->next;
  *verdict        = (Verdict){0};
  if (may_overflow(spamm)) return essla_follow_verdict(spamm, verdict);
  if (goal.kind == ESSLA_GOAL_THRESHOLD) verdict->cut = verdict->threshold = goal.value;
  else if (goal.kind == ESSLA_GOAL_SHARE && goal.value == 0) verdict->cut = verdict->threshold = INFINITY;
  else if (goal.value > 0 && (goal.kind != ESSLA_GOAL_SHARE || goal.value < 1) && largest_product(&spamm->plan) > 0)
    return goal.kind == ESSLA_GOAL_SHARE ? plan_share(spamm, goal.value * pursuit->all_products, verdict)
                                         : plan_error(spamm, goal.value, verdict);
  return essla_follow_verdict(spamm, verdict);
}

/* The right factor is ranked. The searches go through infinities, which a program that traps exceptions must not see. */
EsslaStatus essla_plan(EsslaSpamm *spamm, const Pursuit *pursuit, Verdict *verdict)
{
  fenv_t callers;
  (void)feholdexcept(&callers);
  const EsslaStatus status = plan_goal(spamm, pursuit, verdict);
  (void)fesetenv(&callers);
  return status;
}

/* Whether the factors' smallest tiles already show that every product must be kept. If so, it fills the verdict. */
bool essla_keeps_everything(const EsslaSpamm *spamm, const Pursuit *pursuit, Verdict *verdict)
{
  const Totals left = spamm->plan.left.norms, right = spamm->plan.right.norms;
  const Goal   goal = pursuit->wanted;
  if (pursuit->all_products == 0 || left.smallest == 0 || right.smallest == 0 || may_overflow(spamm)) return false;
  const double least = left.smallest * right.smallest, most = left.norm * right.norm;
  const double rounding = most * rounding_share(spamm->plan.rounding, (double)divide_up(spamm->plan.left.columns, TILE_EDGE));
  const double allowed  = goal.kind == ESSLA_GOAL_RELATIVE_ERROR ? goal.value * most : goal.value;
  *verdict = (Verdict){0, goal.kind == ESSLA_GOAL_THRESHOLD ? goal.value : 0, final_bound(spamm, rounding), pursuit->all_products};
  return goal.kind == ESSLA_GOAL_SHARE ? goal.value == 1 : allowed <= least;
}
