/* The time of a sparse product, before it is formed: its terms', and in parallel that of fetching rows and of adding the terms up. */
#include "core/model/cost.h"
#include "parallel.h"

static PetscErrorCode AddTerm(const Step *step, const Term *term, EsslaForecast *forecast)
{
  const double *rates   = essla_rates(step->pool.device);
  int64_t       entries = 0;
  EsslaForecast part;

  PetscFunctionBegin;
  PetscCallESSLA(essla_product_forecast(term->product, &part));
  if (step->parallel) PetscCallESSLA(essla_predict_product_size(term->left, term->right, &entries, NULL));
  for (int k = 0; k < part.count; k++) {
    part.candidates[k].seconds += 1e-9 * rates[PER_RANK_SUM_ENTRY] * (double)entries;
    part.candidates[k].preparation_seconds += 1e-9 * rates[PER_RANK_PATTERN_ENTRY] * (double)entries;
    if (!part.candidates[k].applies) forecast->candidates[k].applies = 0;
  }
  MatESSLAAddForecast(forecast, &part);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The ranks also agree on errors after each local phase, and assemble the result. */
static void AddMessages(const Step *step, EsslaForecast *forecast)
{
  enum { NUMERIC_REDUCTIONS = 10, SYMBOLIC_REDUCTIONS = 60 };
  const Exchange *fetched  = &step->parallel->fetched.entries;
  double          messages = 0, entries = 0;

  for (PetscMPIInt rank = 0; rank < fetched->ranks; rank++) {
    messages += rank != fetched->rank && fetched->received.count[rank] > 0;
    entries += fetched->received.count[rank];
  }
  const double rounds = ceil(log2(fetched->ranks));
  for (EsslaCandidate *candidate = forecast->candidates; candidate < forecast->candidates + forecast->count; candidate++) {
    candidate->seconds += MatESSLALinkSeconds(step->pool.device, messages + NUMERIC_REDUCTIONS * rounds, sizeof(PetscScalar) * entries);
    candidate->preparation_seconds +=
        MatESSLALinkSeconds(step->pool.device, 3 * messages + SYMBOLIC_REDUCTIONS * rounds, sizeof(PetscInt) * entries);
  }
}

static PetscErrorCode ForecastRank(Step *step, EsslaForecast *forecast)
{
  PetscFunctionBegin;
  *forecast = (EsslaForecast){0};
  if (!step->parallel)
    PetscCall(PoolCreateProduct(&step->pool, ESSLA_PRODUCT_AB, step->operands[0].blocks[DIAGONAL].local.core,
                                step->operands[1].blocks[DIAGONAL].local.core, NULL, &step->terms[step->term_count++].product));
  for (const Term *term = step->terms; term < step->terms + step->term_count; term++)
    if (term->product) PetscCall(AddTerm(step, term, forecast));
  if (step->parallel) AddMessages(step, forecast);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Forecast(Step *step, const Mat operands[], EsslaForecast *forecast)
{
  PetscFunctionBegin;
  PetscCall(MatESSLAGetProductSettings(step->type, operands, step->pool.settings));
  PetscCall(StepBegin(step, operands));
  if (MatESSLAIsParallel(operands[0])) PetscCall(ParallelCreateTerms(step, operands));
  PetscCallAgreed(&step->pool, ForecastRank(step, forecast));
  PetscCall(MatESSLAReduceForecast(step->pool.comm, MPI_LAND, forecast));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAForecastProduct - Predicts the time of the product of two sparse matrices, for each format and accumulator

  Collective

  Input Parameters:
+ A - the left operand, an assembled ESSLA or AIJ matrix
- B - the right operand, likewise

  Output Parameter:
. forecast - the candidates and the choice, the same on every process; see essla_model.h

  Level: intermediate

.seealso: `MATESSLA`, `MatMatMult()`, `MatESSLAForecast()`, `MatESSLASetProductFormat()`, `MatESSLAPredictProductSize()`
@*/
PetscErrorCode MatESSLAForecastProduct(Mat A, Mat B, EsslaForecast *forecast)
{
  Step step = {.type = MATPRODUCT_AB};

  PetscFunctionBegin;
  PetscCheck(A && B, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "The matrix %s is NULL", A ? "B" : "A");
  PetscCheckSameComm(A, 1, B, 2);
  MatESSLACheckOutput(forecast);
  const PetscErrorCode error = Forecast(&step, (Mat[]){A, B, NULL}, forecast);
  PoolClear(&step.pool);
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
