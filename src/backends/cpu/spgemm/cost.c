/* What a row of the numeric phase costs: reading its terms from the format, and adding them up by the method. */
#include "backends/cpu/spgemm/choose.h"
#include <math.h>

enum { FIRST_CACHE_BYTES = 32 << 10 };

/* One whose lists are all of the mean length. */
RowWork essla_typical_row(const MethodLimits *limits, double lists, double terms, double length, double span)
{
  const double list = terms / lists;
  return (RowWork){.lists      = lists,
                   .terms      = terms,
                   .length     = length,
                   .span       = span,
                   .long_terms = list > limits->batched_list ? terms : 0,
                   .steps      = lists * (list / STEP + 0.5),
                   .unevenness = 1,
                   .group      = 1,
                   .depth      = 1};
}

/* A look at a column serves all the group's rows, in whole quads of lanes. */
static void charge_grouped_row(Cost *cost, Method method, const RowWork *row, double times)
{
  const double share = times / row->group, lanes = ceil(row->group / QUAD);
  charge(cost, PER_SUM_ROW, share);
  charge(cost, PER_GROUP_LIST, share * lanes * row->lists);
  charge(cost, PER_GROUP_ENTRY, times * row->length);
  if (method == METHOD_STENCIL) charge(cost, PER_STENCIL_TERM, share * lanes * row->terms);
  else {
    charge(cost, PER_BLOCK_COLUMN_TERM, share * row->terms / row->depth);
    charge(cost, PER_BLOCK_TERM, share * lanes * row->terms);
  }
}

static void charge_dense_row(Cost *cost, const MethodLimits *limits, const RowWork *row, double times)
{
  const double touched = SMALLER(sizeof(double) * row->span, LINE_BYTES * row->length);
  if (!limits->is_indirect && row->length <= limits->matched_length && row->long_terms == 0) {
    charge(cost, PER_SUM_MATCHED_TERM, times * row->terms);
    return;
  }
  charge(cost, PER_SUM_ENTRY, times * row->length);
  charge(cost, PER_SUM_SPARSE_ENTRY, times * sparse_entries(row));
  charge(cost, PER_SUM_WIDE_TERM,
         touched > FIRST_CACHE_BYTES ? times * (row->terms - row->run_terms) * (1 - FIRST_CACHE_BYTES / touched) : 0);
  if (limits->is_indirect) return;
  charge(cost, PER_SUM_TERM, times * (row->terms - row->long_terms));
  charge(cost, PER_SUM_LONG_TERM, times * (row->long_terms - row->run_terms));
  charge(cost, PER_SUM_RUN_TERM, times * row->run_terms);
}

void essla_charge_row(Cost *cost, const MethodLimits *limits, Method method, const RowWork *row, double times)
{
  if (method >= METHOD_BLOCK) {
    charge_grouped_row(cost, method, row, times);
    return;
  }
  charge(cost, PER_SUM_ROW, times);
  if (limits->format == ESSLA_FORMAT_COO) {
    charge(cost, PER_COO_LIST, times * row->lists);
    charge(cost, PER_COO_STEP, times * row->steps);
  } else if (limits->format == ESSLA_FORMAT_ELL)
    charge(cost, PER_ELL_STEP, times * row->lists * (double)divide_up(limits->ell_width, STEP));
  else charge(cost, PER_SUM_LIST, times * row->lists);
  charge(cost, PER_SUM_UNEVEN_LIST, times * row->unevenness * row->lists);
  charge(cost, PER_SUM_FAR_LIST, times * row->far_lists);
  charge(cost, PER_SUM_INDIRECT_TERM, limits->is_indirect ? times * row->terms : 0);

  if (method == METHOD_DENSE) charge_dense_row(cost, limits, row, times);
  else if (method == METHOD_HASH) {
    charge(cost, PER_HASH_TERM, times * row->terms);
    charge(cost, PER_HASH_UNEVEN_TERM, times * row->unevenness * (row->terms - row->run_terms));
    charge(cost, PER_HASH_ENTRY, times * row->length);
  } else {
    charge(cost, PER_MERGE_TERM, times * merged_terms(row));
    charge(cost, PER_MERGE_UNEVEN_TERM, times * row->unevenness * merged_terms(row) * (1 - row->run_terms / LARGER(row->terms, 1)));
    charge(cost, PER_MERGE_LIST, times * row->lists);
  }
}

Method essla_cheapest_method(const MethodLimits *limits, unsigned allowed, const RowWork *row)
{
  Method best  = METHOD_HASH;
  double least = INFINITY;
  for (Method method = METHOD_DENSE; method < METHOD_GROUPED; method++) {
    if (!(allowed >> method & 1)) continue;
    Cost cost = essla_no_cost(ESSLA_DEVICE_CPU);
    essla_charge_row(&cost, limits, method, row, 1);
    if (cost.time[KIND_COMPUTE] >= least) continue;
    least = cost.time[KIND_COMPUTE];
    best  = method;
  }
  return best;
}

/* For a row's pattern. A merge moves each term once more for every doubling of the lists, and a hash table must be sorted. */
int64_t essla_most_merged_lists(EsslaAccumulator accumulator)
{
  const double *rates = essla_rates(ESSLA_DEVICE_CPU);
  if (!suits_dense(accumulator)) return accumulator == ESSLA_ACCUMULATOR_MERGE ? INT32_MAX : 0;
  return (int64_t)exp2(fmin(rates[PER_FOUND_HASH_TERM] / rates[PER_FOUND_MERGE_TERM], 31));
}
