/* The life of a packed copy: when it is made, how, and when it is dropped. */
#include "core/error.h"
#include "core/matrix.h"
#include "core/memory.h"
#include "core/model/model.h"
#include "core/precision/precision.h"
#include "core/solve/vectors.h"
#include <float.h>
#include <math.h>

/* NULL once packing is due. */
const char *essla_reason_to_stay_in_place(const PackingFacts *facts)
{
  if (facts->pack == ESSLA_PACK_NEVER) return "packing is switched off";
  if (facts->entries == 0) return "the matrix has no entries";
  if (facts->out_of_memory) return "there was no memory for a packed copy";
  if (facts->pack == ESSLA_PACK_ALWAYS) return NULL;
  if (!facts->can_repay) return "the matrix is too small, or its tiles too slow, to repay packing";
  if (!facts->repays_analysis) return "too few products so far to repay packing";
  return facts->repays_load ? NULL : "too few products between changes of the values to repay loading them";
}

/* Values are expected to last as long as the previous ones did, so a solver that reassembles often stays in place, and one that
   iterates long loads at once. Rounded values never wait: a solver must see one matrix from its first product on. */
const char *essla_reason_not_to_pack(const EsslaMatrix *matrix, EsslaOperation operation)
{
  const Operand *operand = &matrix->operands[operation];
  if (!matrix->knows_entries && matrix->pack != ESSLA_PACK_NEVER) return "there has been no product on this pattern";
  const Payback payback = operand->payback.products_per_load ? operand->payback : essla_vector_payback(matrix, operation, sizeof(double));
  return essla_reason_to_stay_in_place(&(PackingFacts){
      .pack            = is_rounded(matrix) ? ESSLA_PACK_ALWAYS : matrix->pack,
      .entries         = operand->csr.entries,
      .out_of_memory   = operand->out_of_memory,
      .can_repay       = payback.products_per_load != NEVER_REPAID,
      .repays_analysis = operand->has_plan || operand->products_on_pattern >= payback.products_per_analysis,
      .repays_load     = LARGER(operand->products_on_values, operand->products_on_previous_values) >= payback.products_per_load});
}

void essla_drop_transposed_pattern(EsslaMatrix *matrix)
{
  matrix->backend->release(matrix->transposed_pattern);
  matrix->transposed_pattern = NULL;
}

int64_t essla_plan_bytes(const Plan *plan)
{
  return tile_count(plan) * (int64_t)sizeof(Tile) + plan->segments * (int64_t)sizeof(double) + plan->pattern_bytes + plan->value_bytes +
         plan->schedule_bytes;
}

void essla_release_plan(const Backend *backend, Plan *plan)
{
  backend->release(plan->tiles);
  backend->release(plan->pattern);
  backend->release(plan->values);
  backend->release(plan->partial_sums);
  backend->release_schedule(plan->schedule);
  *plan = (Plan){0};
}

static void drop_plan(EsslaMatrix *matrix, Operand *operand)
{
  essla_drop_spmm_plan(matrix, (EsslaOperation)(operand - matrix->operands)); /* it may read these tiles */
  if (operand == &matrix->operands[ESSLA_TRANSPOSE] && matrix->backend->apply_transposed_in_place) essla_drop_transposed_pattern(matrix);
  essla_release_plan(matrix->backend, &operand->plan);
  essla_drop_split(matrix, (EsslaOperation)(operand - matrix->operands));
  operand->has_plan = operand->is_loaded = false;
}

void essla_drop_workspace(EsslaMatrix *matrix)
{
  matrix->backend->release(matrix->workspace);
  matrix->workspace       = NULL;
  matrix->workspace_bytes = 0;
}

/* Looks for a write that nobody announced. */
void essla_watch_values(EsslaMatrix *matrix, EsslaOperation operation)
{
  const Operand *operand = &matrix->operands[operation];
  const Backend *backend = matrix->backend;
  if (operand->is_loaded && backend->values_moved && backend->values_moved(&operand->csr, &operand->plan)) essla_forget_values(matrix);
}

void essla_forget_values(EsslaMatrix *matrix)
{
  matrix->knows_largest = false;
  essla_forget_rounded_values(matrix);
  for (Operand *operand = matrix->operands; operand < matrix->operands + 2; operand++) {
    if (operand->products_on_values > 0) operand->products_on_previous_values = operand->products_on_values;
    operand->products_on_values = 0;
    operand->is_loaded          = false;
    SpmmState *spmm             = &operand->spmm;
    if (spmm->columns_on_values > 0) spmm->columns_on_previous_values = spmm->columns_on_values;
    spmm->columns_on_values = 0;
    spmm->is_loaded         = false;
  }
}

void essla_forget_plans(EsslaMatrix *matrix)
{
  essla_forget_spmm_plans(matrix);
  essla_forget_rounded_values(matrix);
  if (matrix->rounding) memset(matrix->rounding->split_was_futile, 0, sizeof matrix->rounding->split_was_futile);
  for (Operand *operand = matrix->operands; operand < matrix->operands + 2; operand++) {
    if (operand->has_plan) drop_plan(matrix, operand);
    operand->payback      = (Payback){0};
    operand->spmm.payback = (SpmmPayback){0};
  }
}

void essla_forget_pattern(EsslaMatrix *matrix)
{
  essla_forget_plans(matrix);
  essla_drop_transposed_pattern(matrix);
  essla_drop_workspace(matrix);
  essla_drop_fused_rooms(matrix);
  essla_drop_rounding(matrix);
  matrix->knows_entries = matrix->knows_largest = false;
  matrix->pattern_version++;
  for (Operand *operand = matrix->operands; operand < matrix->operands + 2; operand++) {
    operand->products_on_pattern = operand->products_on_values = operand->products_on_previous_values = 0;
    operand->spmm.columns_on_pattern = operand->spmm.columns_on_values = operand->spmm.columns_on_previous_values = 0;

    operand->out_of_memory = operand->spmm.out_of_memory = false;
  }
}

EsslaStatus essla_count_entries(EsslaMatrix *matrix)
{
  if (matrix->knows_entries) return ESSLA_OK;
  Csr *csr = &matrix->operands[ESSLA_NORMAL].csr;
  if (csr->rows > 0) TRY(matrix->backend->copy(&matrix->run, &csr->entries, csr->row_start + csr->rows, sizeof csr->entries));
  REQUIRE(csr->entries == 0 || (csr->column && csr->value), "the matrix has %d entries, but its columns or values are NULL", csr->entries);
  matrix->operands[ESSLA_TRANSPOSE].csr.entries = csr->entries;
  matrix->knows_entries                         = true;
  return ESSLA_OK;
}

EsslaStatus essla_transpose_pattern(EsslaMatrix *matrix)
{
  if (matrix->transposed_pattern) return ESSLA_OK;
  Csr     *transposed = &matrix->operands[ESSLA_TRANSPOSE].csr;
  int32_t *row_start;
  TRY(matrix->backend->allocate(((size_t)transposed->rows + 1 + 2 * (size_t)transposed->entries) * sizeof *row_start, &row_start));
  int32_t          *column = row_start + transposed->rows + 1, *source = column + transposed->entries;
  const EsslaStatus status = matrix->backend->transpose(&matrix->run, &matrix->operands[ESSLA_NORMAL].csr, row_start, column, source);
  if (status != ESSLA_OK) {
    matrix->backend->release(row_start);
    return status;
  }
  transposed->row_start = matrix->transposed_pattern = row_start;
  transposed->column                                 = column;
  transposed->source                                 = source;
  return ESSLA_OK;
}

/* Sets a new plan's rules and counts, and makes its panels on the host, for the caller to free. */
EsslaStatus essla_survey_panels(const EsslaMatrix *matrix, const Csr *csr, Plan *plan, Tile **panels)
{
  plan->panels       = (int32_t)divide_up(csr->rows, PANEL_ROWS);
  plan->rules        = matrix->backend->tile_rules(&matrix->run);
  plan->rules.forced = matrix->kernel;
  /* Only segments take these two forms, so forcing one sends every row there. */
  if (matrix->kernel == ESSLA_KERNEL_BALANCED || matrix->kernel == ESSLA_KERNEL_DENSE)
    plan->rules.short_row = plan->rules.longest_sliced = 0;

  Cost product = no_cost(matrix);
  essla_charge_pass(&product, matrix, csr, sizeof(double));
  product.bytes += sizeof(double) * (double)csr->entries;
  product.working_set += sizeof(double) * (double)csr->entries;
  plan->rules.short_row  = (int32_t)fmin(plan->rules.short_row, fmax(essla_free_steps(&product), SHORTEST_CUT_ROW));
  plan->rules.dense_fill = essla_least_dense_fill(&plan->rules, &product);

  TRY(essla_allocate((size_t)plan->panels * (sizeof(Tile) + sizeof(Shape)), panels));
  Shape            *signature = (Shape *)(*panels + plan->panels);
  const EsslaStatus status    = matrix->backend->survey(&matrix->run, csr, &plan->rules, signature);
  if (status != ESSLA_OK) {
    free(*panels);
    return status;
  }
  notify(matrix, ESSLA_STEP_CHOOSE, false);
  essla_lay_out_panels(csr, signature, &product, plan, *panels);
  notify(matrix, ESSLA_STEP_CHOOSE, true);
  return status;
}

static EsslaStatus build_plan(const EsslaMatrix *matrix, const Csr *csr, const Tile *panels, Plan *plan)
{
  const Backend *backend = matrix->backend;
  TRY(backend->allocate(((size_t)plan->panels + (size_t)plan->segments) * sizeof(Tile), &plan->tiles));
  if (plan->segments > 0) TRY(backend->allocate((size_t)plan->segments * sizeof(double), &plan->partial_sums));
  TRY(backend->copy(&matrix->run, plan->tiles, panels, (size_t)plan->panels * sizeof(Tile)));
  return backend->pack_pattern(&matrix->run, csr, plan);
}

/* Makes the tiles of a zeroed plan. essla_release_plan() follows, after a failure too. */
EsslaStatus essla_analyse(const EsslaMatrix *matrix, const Csr *csr, Plan *plan)
{
  Tile *panels;
  TRY(essla_survey_panels(matrix, csr, plan, &panels));
  const EsslaStatus status = build_plan(matrix, csr, panels, plan);
  free(panels);
  return status;
}

/* The power of two that brings the largest magnitude into [1, 2), or the nearest that is normal and has a normal inverse. */
double essla_single_scale(double largest)
{
  return largest > 0 ? ldexp(1, -ilogb(SMALLER(LARGER(largest, DBL_MIN), 1 / DBL_MIN))) : 1;
}

static EsslaStatus ready_pattern(EsslaMatrix *matrix, EsslaOperation operation)
{
  return operation == ESSLA_TRANSPOSE ? essla_transpose_pattern(matrix) : ESSLA_OK;
}

static EsslaStatus load(EsslaMatrix *matrix, EsslaOperation operation)
{
  TRY(ready_pattern(matrix, operation));
  if (matrix->precision == ESSLA_PRECISION_ADAPTIVE || matrix->precision == ESSLA_PRECISION_MAGNITUDE)
    return essla_load_rounded(matrix, operation);
  Operand *operand = &matrix->operands[operation];
  Plan    *plan    = &operand->plan;
  plan->single     = matrix->precision == ESSLA_PRECISION_SINGLE;
  if (plan->single) {
    double largest;
    TRY(essla_largest_value(matrix, &largest));
    plan->scale = essla_single_scale(largest);
  }
  return matrix->backend->load(&matrix->run, &operand->csr, plan);
}

/* Brings the packed copy up to date. After a failure there is none. */
EsslaStatus essla_pack(EsslaMatrix *matrix, EsslaOperation operation)
{
  Operand    *operand = &matrix->operands[operation];
  EsslaStatus status  = ESSLA_OK;
  if (!operand->is_loaded && split_of(matrix, operation)) drop_plan(matrix, operand); /* its tiles followed from the old values */
  if (!operand->has_plan) {
    notify(matrix, ESSLA_STEP_ANALYSE, false);
    status = ready_pattern(matrix, operation);
    if (status == ESSLA_OK) status = essla_analyse(matrix, &operand->csr, &operand->plan);
    notify(matrix, ESSLA_STEP_ANALYSE, true);
    operand->analyses++;
    operand->payback = (Payback){0}; /* now that the structure is known */
  }
  if (status == ESSLA_OK && !operand->is_loaded) {
    notify(matrix, ESSLA_STEP_LOAD, false);
    status = load(matrix, operation);
    notify(matrix, ESSLA_STEP_LOAD, true);
    operand->loads++;
  }
  operand->out_of_memory = status == ESSLA_ERROR_MEMORY;
  operand->has_plan = operand->is_loaded = true;
  if (status != ESSLA_OK) drop_plan(matrix, operand);
  return status;
}
