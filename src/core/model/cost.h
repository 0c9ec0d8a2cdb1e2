/* The performance model. A kernel's time is its counts, each charged at a constant rate:

     serial + |(imbalance compute / threads, bytes at the working set's rate + stalls / threads, chain)|

   The norm is the 4-norm: a maximum, with a little lost where two limits meet. */
#pragma once
#include "core/csr.h"
#include "core/model/rates.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { DEVICES = ESSLA_DEVICE_CUDA + 1 };

/* One product or phase. Times are in nanoseconds. */
typedef struct {
  const double *rates;
  double       *counts; /* or NULL; calibration has them added up here */
  double        time[TIME_KINDS];
  double        bytes, working_set;
  double        threads, imbalance;
} Cost;

#define KIND_OF_RATE(name, kind) KIND_##kind,

static inline RateKind kind_of_rate(Rate rate)
{
  static const RateKind kinds[RATES] = {FOR_EACH_RATE(KIND_OF_RATE)};
  return kinds[rate];
}

static inline void charge(Cost *cost, Rate rate, double count)
{
  cost->time[kind_of_rate(rate)] += cost->rates[rate] * count;
  if (cost->counts) cost->counts[rate] += count;
}

/* For work that is shared among so many. */
static inline void charge_team(Cost *cost, int threads)
{
  cost->threads = threads;
  charge(cost, PER_FORK, threads > 1);
}

/* A rate of 0 is one that the device has no use for. */
extern const double essla_builtin_rates[DEVICES][RATES];

/* cost.c */
Cost   essla_no_cost(EsslaDevice device);
double essla_resident_share(double bytes, double cache_bytes);
double essla_byte_time(const Cost *cost);
double essla_time_with(const Cost *cost, double byte_time);
double essla_time(const Cost *cost);

/* profile.c */
const double *essla_rates(EsslaDevice device);
void          essla_set_rates(EsslaDevice device, const double *rates);

#ifdef __cplusplus
}
#endif
