/* Every candidate's predicted time, for products with vectors and dense matrices. Each is packed into a matrix of its own, which borrows
   the arrays. core/spgemm/forecast.c has the sparse products. */
#include "core/error.h"
#include "core/model/model.h"
#include "core/names.h"
#include "core/precision/precision.h"

/* The forms come between these two, each at its own number. */
enum { IN_PLACE = 0, MIXED = FORMS };

typedef struct {
  EsslaMatrix      *matrix;
  EsslaOperation    operation;
  const EsslaDense *x, *y; /* NULL for vectors */
  DenseOperands     operands;
} Question;

/* With the matrix's settings but for these two. The caller destroys it, after a failure too. */
EsslaStatus essla_borrow_matrix(EsslaMatrix *matrix, EsslaKernel kernel, EsslaPack pack, EsslaMatrix **borrower)
{
  const Csr *csr = &matrix->operands[ESSLA_NORMAL].csr;
  TRY(essla_matrix_create(matrix->backend->device, ESSLA_INDEX_INT32, matrix->scalar, borrower));
  EsslaMatrix *made = *borrower;
  made->run         = matrix->run;
  made->spmm        = matrix->spmm;
  made->precision   = matrix->precision;
  made->tolerance   = matrix->tolerance;
  made->kernel      = kernel;
  made->pack        = pack;
  made->check       = ESSLA_CHECK_NONE;
  TRY(essla_matrix_set_csr(made, csr->rows, csr->columns, csr->row_start, csr->column, csr->typed_value));
  return essla_count_entries(made);
}

/* In place, a packed copy of light rows in their own order lends its signature. */
void essla_charge_dense_product(Cost *cost, const EsslaMatrix *matrix, EsslaOperation operation, DenseOperands operands, bool packed)
{
  const Operand  *operand = &dense_worker(matrix)->operands[operation];
  const SpmmPlan *plan    = packed && operand->spmm.is_loaded ? &operand->spmm.plan : NULL;
  essla_choose_pass(matrix, &operand->csr, plan, &operands);
  matrix->backend->spmm->charge(cost, &matrix->run, &operand->csr, plan, plan ? NULL : &operand->spmm.plan.reuse, &operands);
}

static EsslaStatus forecast_vectors(const Question *question, EsslaMatrix *trial, int which, EsslaCandidate *candidate)
{
  const EsslaOperation operation = question->operation;
  Cost                 product = no_cost(trial), analysis = product, load = product;
  int64_t              tiles = 1;
  TRY(essla_matrix_prepare(trial, operation));
  if (which != IN_PLACE && which != MIXED) TRY(essla_matrix_count_tiles(trial, operation, which, &tiles));
  TRY(essla_charge_vector_product(&product, trial, operation));
  essla_charge_analysis(&analysis, trial, operation);
  essla_charge_load(&load, trial, operation);
  candidate->applies             = tiles > 0;
  candidate->seconds             = seconds_of(&product);
  candidate->preparation_seconds = seconds_of(&analysis) + seconds_of(&load);
  return ESSLA_OK;
}

static EsslaStatus forecast_dense(const Question *question, EsslaMatrix *trial, int which, EsslaCandidate *candidate)
{
  static const SpmmKind kinds[FORMS] = {[ESSLA_KERNEL_DIAGONAL] = SPMM_DIAGONAL,
                                        [ESSLA_KERNEL_BLOCK]    = SPMM_BLOCK,
                                        [ESSLA_KERNEL_SLICED]   = SPMM_HEAVY,
                                        [ESSLA_KERNEL_BALANCED] = SPMM_LIGHT,
                                        [ESSLA_KERNEL_DENSE]    = SPMM_DENSE};
  const EsslaOperation  operation    = question->operation;
  Cost                  product = no_cost(trial), analysis = product, load = product;
  if (which == IN_PLACE) {
    trial->pack         = ESSLA_PACK_ALWAYS;
    trial->kernel       = ESSLA_KERNEL_BALANCED;
    trial->spmm.reorder = ESSLA_REORDER_NEVER;
  }
  TRY(essla_matrix_prepare_dense(trial, operation, question->x, question->y));
  const SpmmState *state = &dense_worker(trial)->operands[operation].spmm;
  essla_charge_dense_product(&product, trial, operation, question->operands, which != IN_PLACE);
  essla_charge_dense_analysis(&analysis, trial, operation, state->tried_reordering && state->plan.order.count > 0);
  essla_charge_load(&load, trial, operation);
  candidate->applies             = which == IN_PLACE || which == MIXED || state->plan.entries[kinds[which]] > 0;
  candidate->seconds             = seconds_of(&product);
  candidate->preparation_seconds = seconds_of(&analysis) + seconds_of(&load);
  return ESSLA_OK;
}

static bool stays_in_place(const Question *question)
{
  const EsslaMatrix *matrix = question->matrix;
  if (matrix->pack == ESSLA_PACK_NEVER || matrix->operands[question->operation].csr.entries == 0) return true;
  if (matrix->pack == ESSLA_PACK_ALWAYS) return false;
  if (question->x) return essla_dense_payback(matrix, question->operation, question->operands.columns).columns_per_analysis == NEVER_REPAID;
  return !is_rounded(matrix) && essla_vector_payback(matrix, question->operation, sizeof(double)).products_per_analysis == NEVER_REPAID;
}

/* A mixture of one form alone goes by that form's name. */
static int find_chosen(const Question *question, const EsslaCandidate *candidates)
{
  if (stays_in_place(question)) return IN_PLACE;
  if (question->matrix->kernel != ESSLA_KERNEL_AUTO) return question->matrix->kernel;
  for (int form = IN_PLACE + 1; form < MIXED; form++)
    if (candidates[form].applies && candidates[form].seconds == candidates[MIXED].seconds) return form;
  return MIXED;
}

static EsslaStatus answer(const Question *question, EsslaForecast *forecast)
{
  EsslaForecast made = {.count = MIXED + 1};
  TRY(essla_count_entries(question->matrix));
  for (int which = IN_PLACE; which <= MIXED; which++) {
    EsslaCandidate *candidate = &made.candidates[which];
    EsslaMatrix    *trial     = NULL;
    EsslaStatus     status    = essla_borrow_matrix(question->matrix, which == MIXED ? ESSLA_KERNEL_AUTO : which,
                                             which == IN_PLACE ? ESSLA_PACK_NEVER : ESSLA_PACK_ALWAYS, &trial);
    if (status == ESSLA_OK) status = (question->x ? forecast_dense : forecast_vectors)(question, trial, which, candidate);
    essla_matrix_destroy(trial);
    TRY(status);
    candidate->name = which == IN_PLACE ? "in place" : which == MIXED ? "mixed" : essla_kernel_names[which];
  }
  made.candidates[IN_PLACE].preparation_seconds = 0;
  made.chosen                                   = find_chosen(question, made.candidates);
  *forecast                                     = made;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_forecast(EsslaMatrix *matrix, EsslaOperation operation, EsslaForecast *forecast)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(forecast);
  REQUIRE_ENUM(operation, ESSLA_TRANSPOSE);
  REQUIRE_REAL(matrix, "a forecast");
  REQUIRE(matrix->scalar == ESSLA_SCALAR_FLOAT64, "%s: a matrix of %s values takes a vector as a dense matrix of one column", __func__,
          essla_scalar_names[matrix->scalar]);
  return answer(&(Question){.matrix = matrix, .operation = operation}, forecast);
}

EsslaStatus essla_matrix_forecast_dense(EsslaMatrix *matrix, EsslaOperation operation, const EsslaDense *x, const EsslaDense *y,
                                        EsslaForecast *forecast)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(forecast);
  REQUIRE_ENUM(operation, ESSLA_TRANSPOSE);
  REQUIRE_REAL(matrix, "a forecast");
  Question question = {.matrix = matrix, .operation = operation, .x = x, .y = y};
  TRY(essla_take_dense_operands(matrix, operation, x, y, &question.operands));
  if (y->columns > 0 && y->rows > 0 && !essla_goes_by_vectors(matrix, &question.operands)) return answer(&question, forecast);
  question.x = NULL;
  TRY(answer(&question, forecast));
  for (int which = 0; which < forecast->count; which++) forecast->candidates[which].seconds *= (double)y->columns;
  return ESSLA_OK;
}
