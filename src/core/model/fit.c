/* Least squares on the logarithms of the rates and of the times, by Levenberg and Marquardt's method. Logarithms keep the rates
   positive and make every observation's relative error count alike. A weak pull towards the starting rates, all scaled by one factor,
   settles those that the observations cannot tell apart. */
#include "core/error.h"
#include "core/memory.h"
#include "core/model/calibration.h"
#include <math.h>

enum { STEPS = 40 };

/* An error beyond this counts as its size and not its square, so that a disturbed timing does little harm. */
static const double USUAL_ERROR = 0.1;
/* Doubling a rate must repay as much as one observation's error of this share of a doubling. */
static const double PULL  = 0.3;
static const double NUDGE = 1e-4, LONGEST_STEP = 0.7;

typedef struct {
  const Observation *observations;
  int                count;
  double             start[RATES];
  double             slowing; /* of the arithmetic, on a core that is shared */
  double             normal[RATES][RATES], gradient[RATES];
} Fit;

static Cost cost_under(const Fit *fit, const Observation *observation, const double *rates)
{
  Cost cost   = observation->cost;
  cost.rates  = rates;
  cost.counts = NULL;
  cost.imbalance *= observation->is_slowed ? fit->slowing : 1;
  memset(cost.time, 0, sizeof cost.time);
  for (Rate rate = 0; rate < RATES; rate++)
    if (observation->counts[rate] != 0) charge(&cost, rate, observation->counts[rate]);
  return cost;
}

static double error_of(const Observation *observation, const Cost *cost)
{
  return log(essla_time(cost) / observation->nanoseconds);
}

static double misfit(const Fit *fit, const double *rates)
{
  double sum = 0;
  for (const Observation *observation = fit->observations; observation < fit->observations + fit->count; observation++) {
    const Cost   cost  = cost_under(fit, observation, rates);
    const double error = fabs(error_of(observation, &cost));
    sum += error < USUAL_ERROR ? error * error : USUAL_ERROR * (2 * error - USUAL_ERROR);
  }
  for (Rate rate = 0; rate < RATES; rate++)
    if (rates[rate] > 0) sum += pow(PULL * log(rates[rate] / fit->start[rate]), 2);
  return sum;
}

static void add_observation(Fit *fit, const Observation *observation, double *rates)
{
  const Cost   cost  = cost_under(fit, observation, rates);
  const double error = error_of(observation, &cost), weight = USUAL_ERROR / fmax(fabs(error), USUAL_ERROR);
  double       slopes[RATES] = {0};
  for (Rate rate = 0; rate < RATES; rate++) {
    const double own    = rates[rate];
    Cost         nudged = cost;
    if (kind_of_rate(rate) >= TIME_KINDS) rates[rate] *= 1 + NUDGE;
    else if (observation->counts[rate] != 0) charge(&nudged, rate, NUDGE * observation->counts[rate]);
    else continue;
    slopes[rate] = (error_of(observation, &nudged) - error) / NUDGE;
    rates[rate]  = own;
  }
  for (Rate i = 0; i < RATES; i++) {
    fit->gradient[i] += weight * slopes[i] * error;
    for (Rate j = 0; slopes[i] != 0 && j < RATES; j++) fit->normal[i][j] += weight * slopes[i] * slopes[j];
  }
}

/* Leaves the step, reversed, in the gradient. The matrix is positive definite, so it needs no pivots. */
static void find_step(Fit *fit, double *rates, double damping)
{
  memset(fit->normal, 0, sizeof fit->normal);
  for (Rate rate = 0; rate < RATES; rate++) {
    fit->normal[rate][rate] = PULL * PULL + damping;
    fit->gradient[rate]     = rates[rate] > 0 ? PULL * PULL * log(rates[rate] / fit->start[rate]) : 0;
  }
  for (int k = 0; k < fit->count; k++) add_observation(fit, &fit->observations[k], rates);
  for (int pivot = 0; pivot < RATES; pivot++)
    for (int i = 0; i < RATES; i++) {
      const double factor = i == pivot ? 0 : fit->normal[i][pivot] / fit->normal[pivot][pivot];
      for (int j = pivot; j < RATES; j++) fit->normal[i][j] -= factor * fit->normal[pivot][j];
      fit->gradient[i] -= factor * fit->gradient[pivot];
    }
  for (Rate rate = 0; rate < RATES; rate++) fit->gradient[rate] /= fit->normal[rate][rate];
}

/* The links between ranks are measured apart. */
static void scale_to_machine(const Fit *fit, double *rates)
{
  double mean_error = 0;
  for (const Observation *observation = fit->observations; observation < fit->observations + fit->count; observation++) {
    const Cost cost = cost_under(fit, observation, rates);
    mean_error += error_of(observation, &cost) / fit->count;
  }
  for (Rate rate = 0; rate < RATES; rate++)
    if (kind_of_rate(rate) != KIND_SIZE && rate != PER_LINK_MESSAGE && rate != PER_LINK_BYTE) rates[rate] *= exp(-mean_error);
}

/* So that the slowed observations err as the others do. The rates are then those of a core that is not shared. */
static void refit_slowing(Fit *fit, const double *rates)
{
  double errors[2] = {0}, counts[2] = {1, 1};
  for (const Observation *observation = fit->observations; observation < fit->observations + fit->count; observation++) {
    const Cost cost = cost_under(fit, observation, rates);
    errors[observation->is_slowed] += fmax(-3 * USUAL_ERROR, fmin(error_of(observation, &cost), 3 * USUAL_ERROR));
    counts[observation->is_slowed]++;
  }
  fit->slowing = fmax(fit->slowing * exp(errors[0] / counts[0] - errors[1] / counts[1]), 1);
}

EsslaStatus essla_fit_rates(const Observation *observations, int count, double rates[RATES])
{
  Fit *fit;
  TRY(essla_allocate(sizeof *fit, &fit));
  fit->observations = observations;
  fit->count        = count;
  fit->slowing      = 1.5;
  scale_to_machine(fit, rates);
  memcpy(fit->start, rates, sizeof fit->start);
  double damping = 1, tried[RATES];
  for (int step = 0; step < STEPS; step++) {
    refit_slowing(fit, rates);
    const double least = misfit(fit, rates);
    find_step(fit, rates, damping);
    for (Rate rate = 0; rate < RATES; rate++)
      tried[rate] = rates[rate] * exp(-fmax(-LONGEST_STEP, fmin(fit->gradient[rate], LONGEST_STEP)));
    const double found = misfit(fit, tried);
    damping *= found < least ? 0.3 : 10;
    if (found < least) memcpy(rates, tried, sizeof tried);
  }
  free(fit);
  return ESSLA_OK;
}
