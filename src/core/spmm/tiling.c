/* From signatures to a plan: which rows keep their tiles, in what order the others are taken, and in panels of what height. */
#include "core/error.h"
#include "core/memory.h"
#include "core/model/model.h"
#include <math.h>

/* The signature does not see all that a new order costs, such as scattered reads of the CSR arrays. */
static const double LEAST_REORDERING_GAIN = 1.1;

/* Diagonal and block tiles are a copy of the whole matrix, which vector products share. So on a GPU they win a close call if they hold
   most of it. A CPU's light rows need no copy at all. */
static const double STRUCTURE_BENEFIT[DEVICES] = {[ESSLA_DEVICE_CPU] = 1, [ESSLA_DEVICE_CUDA] = 1.15};

static Limits narrowed(Limits limits, int wanted)
{
  if (wanted == 0) return limits;
  const int32_t nearest = LARGER(limits.fewest, SMALLER(wanted, limits.most));
  return (Limits){nearest, nearest};
}

/* Sets the operands' pass, and returns its cost. */
double essla_choose_pass(const EsslaMatrix *matrix, const Csr *csr, const SpmmPlan *plan, DenseOperands *operands)
{
  const SpmmBackend *spmm   = matrix->backend->spmm;
  const Limits       limits = narrowed(spmm->pass_columns, matrix->spmm.pass_columns);
  DenseOperands      trial  = *operands;
  double             least  = INFINITY;
  operands->pass_columns    = limits.fewest;
  for (trial.pass_columns = limits.fewest; trial.pass_columns <= limits.most; trial.pass_columns *= 2) {
    Cost product = no_cost(matrix);
    spmm->charge(&product, &matrix->run, csr, plan, NULL, &trial);
    const double cost = essla_time(&product);
    if (cost < least) {
      least                  = cost;
      operands->pass_columns = trial.pass_columns;
    }
    if (trial.pass_columns >= operands->columns) break;
  }
  return least;
}

/* Takes the signature of the plan's order, and sets the panel height that makes the cost least. */
static EsslaStatus choose_panel_rows(const EsslaMatrix *matrix, const Csr *csr, DenseOperands operands, SpmmPlan *plan, double *least)
{
  const SpmmBackend *spmm   = matrix->backend->spmm;
  const Limits       limits = narrowed(spmm->panel_rows, matrix->spmm.panel_rows);
  plan->reuse               = (Reuse){0};
  if (plan->order.count > 0) TRY(spmm->measure_reuse(&matrix->run, csr, plan->order, &plan->reuse));
  notify(matrix, ESSLA_STEP_CHOOSE, false);
  SpmmPlan trial   = *plan;
  plan->panel_rows = limits.fewest;
  *least           = INFINITY;
  for (trial.panel_rows = limits.fewest; trial.panel_rows <= limits.most; trial.panel_rows *= 2) {
    const double cost = essla_choose_pass(matrix, csr, &trial, &operands);
    if (cost < *least) {
      *least           = cost;
      plan->panel_rows = trial.panel_rows;
    }
  }
  notify(matrix, ESSLA_STEP_CHOOSE, true);
  return ESSLA_OK;
}

static EsslaStatus try_reordering(const EsslaMatrix *matrix, const Csr *csr, const DenseOperands *operands, double cost, SpmmPlan *plan)
{
  const Backend *backend = matrix->backend;
  SpmmPlan       other   = *plan;
  double         other_cost;
  other.reordered = true;
  TRY(backend->allocate((size_t)other.order.count * sizeof *other.order.row, &other.order.row));
  EsslaStatus status = backend->spmm->cluster(&matrix->run, csr, plan->order, other.order);
  if (status == ESSLA_OK) status = choose_panel_rows(matrix, csr, *operands, &other, &other_cost);
  const bool better = status == ESSLA_OK && (matrix->spmm.reorder == ESSLA_REORDER_ALWAYS || other_cost * LEAST_REORDERING_GAIN < cost);
  backend->release(better ? plan->order.row : other.order.row);
  if (better) *plan = other;
  return status;
}

static bool is_structured(const Tile *panel)
{
  return panel->form == ESSLA_KERNEL_DIAGONAL || panel->form == ESSLA_KERNEL_BLOCK;
}

/* `panels` is NULL if no rows keep their tiles. */
static EsslaStatus list_other_rows(const EsslaMatrix *matrix, const Csr *csr, const Tile *panels, SpmmPlan *plan)
{
  int32_t *rows, count = 0;
  TRY(essla_allocate((size_t)csr->rows * sizeof *rows, &rows));
  for (int32_t row = 0; row < csr->rows;)
    if (panels && is_structured(&panels[row / PANEL_ROWS])) row += panels[row / PANEL_ROWS].panel.rows;
    else
      for (const int32_t end = SMALLER(row + PANEL_ROWS, csr->rows); row < end; row++) rows[count++] = row;
  plan->order.count  = count;
  EsslaStatus status = matrix->backend->allocate((size_t)count * sizeof *rows, &plan->order.row);
  if (status == ESSLA_OK) status = matrix->backend->copy(&matrix->run, plan->order.row, rows, (size_t)count * sizeof *rows);
  free(rows);
  return status;
}

/* Orders the other rows as they come, and sets their panel height. */
static EsslaStatus sketch(const EsslaMatrix *matrix, const Csr *csr, const Tile *panels, SpmmPlan *plan, double *cost)
{
  TRY(list_other_rows(matrix, csr, panels, plan));
  return choose_panel_rows(matrix, csr, plan->expected, plan, cost);
}

/* The vector products' plan is not made yet, so `surveyed` stands in for it. */
static EsslaStatus try_structured_tiles(const EsslaMatrix *matrix, const Operand *operand, const Tile *panels, const Plan *surveyed,
                                        SpmmPlan *plan, double *cost)
{
  SpmmPlan other = {.forced = plan->forced, .expected = plan->expected, .tiles = surveyed};
  double   other_cost;
  for (int32_t p = 0; p < surveyed->panels; p++)
    if (is_structured(&panels[p])) other.entries[panels[p].form == ESSLA_KERNEL_BLOCK ? SPMM_BLOCK : SPMM_DIAGONAL] += panels[p].entries;
  const double share = (double)(other.entries[SPMM_BLOCK] + other.entries[SPMM_DIAGONAL]) / operand->csr.entries;
  if (share == 0) return ESSLA_OK;
  const EsslaStatus status  = sketch(matrix, &operand->csr, panels, &other, &other_cost);
  const double      benefit = pow(STRUCTURE_BENEFIT[matrix->backend->device], 2 * share - 1);
  const bool        better  = status == ESSLA_OK && (plan->forced != ESSLA_KERNEL_AUTO || other_cost < *cost * benefit);
  matrix->backend->release(better ? plan->order.row : other.order.row);
  if (!better) return status;
  *plan       = other;
  plan->tiles = &operand->plan;
  *cost       = other_cost;
  return ESSLA_OK;
}

static EsslaStatus divide_rows(const EsslaMatrix *matrix, const Operand *operand, SpmmPlan *plan, double *cost)
{
  Plan  surveyed = {0};
  Tile *panels;
  TRY(sketch(matrix, &operand->csr, NULL, plan, cost));
  if (matrix->scalar != ESSLA_SCALAR_FLOAT64) return ESSLA_OK;
  TRY(essla_survey_panels(matrix, &operand->csr, &surveyed, &panels));
  const EsslaStatus status = try_structured_tiles(matrix, operand, panels, &surveyed, plan, cost);
  free(panels);
  return status;
}

static EsslaStatus order_and_pack(const EsslaMatrix *matrix, const Csr *csr, bool reorder, double cost, SpmmPlan *plan)
{
  if (reorder && plan->order.count > 0) TRY(try_reordering(matrix, csr, &plan->expected, cost, plan));
  return matrix->backend->spmm->pack(&matrix->run, csr, plan);
}

EsslaStatus essla_plan_spmm(EsslaMatrix *matrix, EsslaOperation operation, const DenseOperands *operands, bool reorder)
{
  Operand  *operand = &matrix->operands[operation];
  SpmmPlan *plan    = &operand->spmm.plan;
  double    cost;
  plan->forced   = matrix->kernel;
  plan->expected = *operands;
  TRY(divide_rows(matrix, operand, plan, &cost));
  if (plan->tiles) TRY(essla_pack(matrix, operation));
  notify(matrix, ESSLA_STEP_ANALYSE, false);
  const EsslaStatus status = order_and_pack(matrix, &operand->csr, reorder, cost, plan);
  notify(matrix, ESSLA_STEP_ANALYSE, true);
  return status;
}
