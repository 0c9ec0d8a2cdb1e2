/* From a kernel's charges to its time. */
#include "core/model/cost.h"
#include <math.h>

Cost essla_no_cost(EsslaDevice device)
{
  return (Cost){.rates = essla_rates(device), .threads = 1, .imbalance = 1};
}

/* Of bytes that are read again and again. No cache goes from all to nothing at its size. */
double essla_resident_share(double bytes, double cache_bytes)
{
  const double ratio = cache_bytes > 0 ? bytes / cache_bytes : 1e9;
  return 1 / (1 + ratio * ratio * ratio);
}

double essla_byte_time(const Cost *cost)
{
  const double *rates  = cost->rates;
  const double  near   = essla_resident_share(cost->working_set, cost->threads * rates[PER_NEAR_CACHE]);
  const double  far    = essla_resident_share(cost->working_set, rates[PER_FAR_CACHE]);
  const double  memory = LARGER(rates[PER_MEMORY_BYTE], cost->threads * rates[PER_SHARED_BYTE]);
  return (near * rates[PER_NEAR_BYTE] + (1 - near) * (far * rates[PER_FAR_BYTE] + (1 - far) * memory)) / cost->threads;
}

static double fourth_power(double time)
{
  return time * time * time * time;
}

/* For a part of a product, whose bytes come at the rate of the whole. */
double essla_time_with(const Cost *cost, double byte_time)
{
  const double compute = cost->imbalance * cost->time[KIND_COMPUTE] / cost->threads, chain = cost->time[KIND_CHAIN];
  const double memory = cost->bytes * byte_time + cost->time[KIND_STALL] / cost->threads;
  return cost->time[KIND_SERIAL] + sqrt(sqrt(fourth_power(compute) + fourth_power(memory) + fourth_power(chain)));
}

double essla_time(const Cost *cost)
{
  return essla_time_with(cost, essla_byte_time(cost));
}
