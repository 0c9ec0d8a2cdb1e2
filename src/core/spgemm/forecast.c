/* Every strategy's predicted time. A copy of the product is taken as far as the estimates need. */
#include "core/error.h"
#include "core/model/model.h"
#include "core/spgemm/product.h"

const Strategy essla_strategies[STRATEGIES] = {
    {"csr", ESSLA_FORMAT_CSR, ESSLA_ACCUMULATOR_AUTO},         {"coo", ESSLA_FORMAT_COO, ESSLA_ACCUMULATOR_AUTO},
    {"ell", ESSLA_FORMAT_ELL, ESSLA_ACCUMULATOR_AUTO},         {"csc", ESSLA_FORMAT_CSC, ESSLA_ACCUMULATOR_AUTO},
    {"csr, merge", ESSLA_FORMAT_CSR, ESSLA_ACCUMULATOR_MERGE}, {"csr, hash", ESSLA_FORMAT_CSR, ESSLA_ACCUMULATOR_HASH},
    {"csr, dense", ESSLA_FORMAT_CSR, ESSLA_ACCUMULATOR_DENSE}};

enum { MIXED = STRATEGIES, CANDIDATES };

static EsslaProduct unanalysed_copy(const EsslaProduct *product)
{
  EsslaProduct copy = {.recipe = product->recipe, .backend = product->backend, .workspace_limit = product->workspace_limit};
  memcpy(copy.operands, product->operands, sizeof copy.operands);
  return copy;
}

static EsslaStatus estimate_stage(EsslaProduct *copy, int stage, int count, Estimate *estimates)
{
  const bool had_transpose = copy->transpose.row_start;
  TRY(essla_start_stage(copy, stage));
  for (Estimate *estimate = estimates; estimate < estimates + count; estimate++) {
    estimate->applies = true;
    charge(&estimate->symbolic, PER_TRANSPOSE_ENTRY, had_transpose ? 0 : copy->transpose.entries);
  }
  if (!has_multiplications(&copy->stages[stage])) return ESSLA_OK;
  return copy->backend->spgemm->estimate(&copy->operands[0]->run, &copy->stages[stage], count, estimates);
}

EsslaStatus essla_estimate_first_stage(const EsslaProduct *product, Estimate *estimate)
{
  EsslaProduct      copy   = unanalysed_copy(product);
  const EsslaStatus status = estimate_stage(&copy, 0, 1, estimate);
  essla_product_release(&copy);
  return status;
}

static EsslaStatus add_stages(const EsslaProduct *product, EsslaProduct *copy, EsslaCandidate *candidates)
{
  const Cost none = essla_no_cost(product->backend->device);
  TRY(essla_check_operands(copy));
  for (int stage = 0; stage < product->recipe->stages; stage++) {
    Estimate estimates[CANDIDATES];
    for (int k = 0; k < CANDIDATES; k++)
      estimates[k] =
          (Estimate){k == MIXED ? (Strategy){"mixed", ESSLA_FORMAT_AUTO, product->accumulator} : essla_strategies[k], none, none, true};
    if (stage > 0) TRY(essla_analyse_stage(copy, stage - 1, false));
    TRY(estimate_stage(copy, stage, CANDIDATES, estimates));
    for (int k = 0; k < CANDIDATES; k++) {
      candidates[k].name    = estimates[k].strategy.name;
      candidates[k].applies = estimates[k].applies && (stage == 0 || candidates[k].applies);
      candidates[k].seconds += seconds_of(&estimates[k].numeric);
      candidates[k].preparation_seconds += seconds_of(&estimates[k].symbolic);
    }
  }
  return ESSLA_OK;
}

static int find_chosen(const EsslaProduct *product, const EsslaCandidate *candidates)
{
  const bool is_forced = product->format != ESSLA_FORMAT_AUTO && product->backend->device == ESSLA_DEVICE_CPU;
  int        chosen    = MIXED;
  for (int k = STRATEGIES - 1; k >= 0; k--) {
    const Strategy *strategy = &essla_strategies[k];
    const bool      is_same  = is_forced ? strategy->format == product->format : candidates[k].seconds == candidates[MIXED].seconds;
    if (is_same && strategy->accumulator == product->accumulator && (is_forced || candidates[k].applies)) return k;
    if (is_same && strategy->accumulator == ESSLA_ACCUMULATOR_AUTO && (is_forced || candidates[k].applies)) chosen = k;
  }
  return chosen;
}

EsslaStatus essla_product_forecast(const EsslaProduct *product, EsslaForecast *forecast)
{
  REQUIRE_POINTER(product);
  REQUIRE_POINTER(forecast);
  REQUIRE_REAL(product->operands[0], "a forecast");
  EsslaProduct      copy   = unanalysed_copy(product);
  EsslaForecast     made   = {.count = CANDIDATES};
  const EsslaStatus status = add_stages(product, &copy, made.candidates);
  essla_product_release(&copy);
  TRY(status);
  made.chosen = find_chosen(product, made.candidates);
  *forecast   = made;
  return ESSLA_OK;
}
