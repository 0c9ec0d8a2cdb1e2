/* The life of the packed copy for dense operands: when it is made, and when it is dropped. */
#include "core/error.h"
#include "core/matrix.h"
#include "core/precision/precision.h"

/* In columns of X: as much again as there has been, this product included, unless the caller expects more. */
static double expected_work(const EsslaMatrix *matrix, const SpmmState *state, int32_t columns)
{
  const double so_far = (double)(state->columns_on_pattern + columns), announced = (double)matrix->spmm.expected_products * columns;
  return LARGER(so_far, announced);
}

/* NULL once packing is due for a product of so many columns. */
const char *essla_reason_not_to_pack_spmm(const EsslaMatrix *matrix, EsslaOperation operation, int32_t columns)
{
  const Operand     *operand   = &matrix->operands[operation];
  const SpmmState   *state     = &operand->spmm;
  const SpmmPayback *payback   = &state->payback;
  const int64_t      on_values = LARGER(state->columns_on_values + columns, state->columns_on_previous_values);
  return essla_reason_to_stay_in_place(
      &(PackingFacts){.pack            = matrix->pack,
                      .entries         = operand->csr.entries,
                      .can_repay       = payback->columns_per_load != NEVER_REPAID,
                      .out_of_memory   = state->out_of_memory,
                      .repays_analysis = state->has_plan || expected_work(matrix, state, columns) >= (double)payback->columns_per_analysis,
                      .repays_load     = !state->has_plan || on_values >= payback->columns_per_load});
}

bool essla_transposing_is_due(const EsslaMatrix *matrix, int32_t columns)
{
  enum { TRANSPOSING_COLUMNS = 8 }; /* so many transposed vector products in place take as long as transposing a scattered pattern */
  const bool can_scatter = is_complex(matrix->scalar) || (matrix->backend->spmm->scatter && matrix->scalar == ESSLA_SCALAR_FLOAT64);
  if (matrix->transposed_pattern || matrix->pack == ESSLA_PACK_ALWAYS || !can_scatter) return true;
  return expected_work(matrix, &matrix->operands[ESSLA_TRANSPOSE].spmm, columns) >= TRANSPOSING_COLUMNS;
}

bool essla_reordering_is_due(const EsslaMatrix *matrix, EsslaOperation operation, int32_t columns)
{
  if (matrix->spmm.reorder != ESSLA_REORDER_AUTO) return matrix->spmm.reorder == ESSLA_REORDER_ALWAYS;
  const SpmmState *state = &matrix->operands[operation].spmm;
  return expected_work(matrix, state, columns) >= (double)state->payback.columns_per_reordering;
}

void essla_drop_spmm_plan(EsslaMatrix *matrix, EsslaOperation operation)
{
  SpmmState *state = &matrix->operands[operation].spmm;
  matrix->backend->release(state->plan.order.row);
  if (state->plan.layout) matrix->backend->spmm->release_layout(state->plan.layout);
  state->plan     = (SpmmPlan){0};
  state->has_plan = state->is_loaded = state->tried_reordering = false;
}

void essla_forget_spmm_plans(EsslaMatrix *matrix)
{
  essla_drop_twin(matrix);
  essla_drop_spmm_plan(matrix, ESSLA_NORMAL);
  essla_drop_spmm_plan(matrix, ESSLA_TRANSPOSE);
}

static EsslaStatus load(EsslaMatrix *matrix, EsslaOperation operation)
{
  Operand *operand = &matrix->operands[operation];
  if (operand->spmm.plan.tiles) TRY(essla_pack(matrix, operation));
  notify(matrix, ESSLA_STEP_LOAD, false);
  const EsslaStatus status = matrix->backend->spmm->load(&matrix->run, &operand->csr, &operand->spmm.plan);
  notify(matrix, ESSLA_STEP_LOAD, true);
  operand->spmm.loads++;
  return status;
}

/* Brings the packed copy up to date. After a failure there is none. */
EsslaStatus essla_pack_spmm(EsslaMatrix *matrix, EsslaOperation operation, const DenseOperands *operands, bool reorder)
{
  SpmmState  *state  = &matrix->operands[operation].spmm;
  EsslaStatus status = ESSLA_OK;
  if (state->has_plan && reorder && !state->tried_reordering && state->plan.order.count > 0) essla_drop_spmm_plan(matrix, operation);
  if (!state->has_plan) {
    status = essla_plan_spmm(matrix, operation, operands, reorder);
    state->analyses++;
    state->tried_reordering = reorder;
  }
  if (status == ESSLA_OK && !state->is_loaded) status = load(matrix, operation);
  state->out_of_memory = status == ESSLA_ERROR_MEMORY;
  state->has_plan = state->is_loaded = true;
  if (status != ESSLA_OK) essla_drop_spmm_plan(matrix, operation);
  return status;
}
