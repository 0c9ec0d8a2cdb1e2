/* The symbolic phase from start to end: survey the factors, choose their format, find the pattern, and make the numeric phase's
 * accumulators. */
#include "backends/cpu/spgemm/spgemm.h"

/* The prediction only sizes arrays and shares here, so a small matrix is not counted twice for it. */
static int32_t samples_for_analysis(int32_t rows)
{
  return SMALLER(sample_size(rows), 64 + rows / 64);
}

/* The right factor's likeness serves the left one's alike rows, so there must be enough of those to repay reading it. */
static EsslaStatus compare_right_rows(Survey *survey, const uint8_t *left_likeness, int32_t alike_rows, uint8_t **likeness)
{
  const Stage *stage = survey->stage;
  const Csr   *left = &stage->left, *right = &stage->right;
  if (alike_rows <= left->rows / 4 || stage->predicted.multiplications < right->entries || right->rows > left->entries) return ESSLA_OK;
  TRY(essla_allocate_recorded(stage->ledger, right->rows, likeness));

  if (left->row_start != right->row_start || left->column != right->column || left->rows != right->rows)
    TRY(essla_find_likeness(survey->run, right, *likeness, &alike_rows));
  else memcpy(*likeness, left_likeness, (size_t)right->rows);
  if (alike_rows <= right->rows / 4) {
    free(*likeness);
    *likeness = NULL;
    record_bytes(stage->ledger, -right->rows);
  }
  survey->factors.right_likeness = *likeness;
  return ESSLA_OK;
}

static EsslaStatus make_plan(const Execution *run, Stage *stage, NumericPlan **plan)
{
  const int    most_parts = essla_spgemm_parts(run, stage, INT64_MAX);
  const size_t bytes      = sizeof **plan + (size_t)most_parts * sizeof(Part);
  TRY(essla_allocate(bytes, plan));
  stage->plan = memset(*plan, 0, bytes);
  TRY(essla_allocate_recorded(stage->ledger, stage->left.rows, &(*plan)->methods));
  return essla_allocate_recorded(stage->ledger, ((int64_t)stage->left.rows + 1) * (int64_t)sizeof(int32_t), &stage->row_start);
}

/* The words are gone before the result has values, so they may take the room of those. */
static EsslaStatus find_pattern_with_words(Survey *survey, const uint8_t *left_likeness)
{
  Stage        *stage   = survey->stage;
  Factors      *factors = &survey->factors;
  const int64_t bytes   = (int64_t)sizeof(Word) * stage->right.entries + (int64_t)sizeof(Range) * stage->right.rows;
  if (!suits_dense(stage->accumulator) || bytes > survey->budget / 2 + 3 * stage->predicted.entries ||
      !essla_words_repay(factors, left_likeness))
    return essla_find_pattern(survey);
  TRY(essla_allocate_recorded(stage->ledger, bytes, &factors->words));
  factors->words_of_row = (Range *)(factors->words + stage->right.entries);
  EsslaStatus status    = essla_make_words(survey->run, factors);
  if (status == ESSLA_OK) status = essla_find_pattern(survey);
  free(factors->words);
  record_bytes(stage->ledger, -bytes);
  return status;
}

/* Until a row's pattern is found, its method holds the left factor's likeness, and its end holds its multiplications. */
static EsslaStatus survey_stage(const Execution *run, Stage *stage, Survey *survey)
{
  NumericPlan *plan;
  int32_t      alike_rows;
  *survey = (Survey){.run = run, .stage = stage, .factors = {.left = stage->left, .right = stage->right}};
  TRY(make_plan(run, stage, &plan));
  TRY(essla_find_likeness(run, &stage->left, plan->methods, &alike_rows));
  TRY(essla_take_census(survey, plan->methods, stage->row_start + 1));
  TRY(compare_right_rows(survey, plan->methods, alike_rows, &plan->right_likeness));
  TRY(essla_take_sample(survey, samples_for_analysis(stage->left.rows), STANDARD_ERROR));
  survey->budget = essla_spgemm_budget(stage);
  return ESSLA_OK;
}

static const uint8_t *left_likeness(const Stage *stage)
{
  return ((const NumericPlan *)stage->plan)->methods;
}

static EsslaStatus analyse_rows(Survey *survey)
{
  TRY(find_pattern_with_words(survey, left_likeness(survey->stage)));
  return essla_make_accumulators(survey->run, survey->stage);
}

/* The columns of A B are the rows of B' A'. Their pattern is then turned into the result's. */
static EsslaStatus analyse_columns(const Execution *run, Stage *stage)
{
  NumericPlan *plan = stage->plan;
  Survey       survey;
  TRY(essla_allocate(sizeof(Stage), &plan->by_columns));
  Stage *turned = plan->by_columns;
  *turned       = (Stage){.left            = plan->right.csr,
                          .right           = plan->left.csr,
                          .workspace_limit = stage->workspace_limit,
                          .accumulator     = stage->accumulator,
                          .format          = ESSLA_FORMAT_CSR,
                          .ledger          = stage->ledger};
  TRY(survey_stage(run, turned, &survey));
  TRY(analyse_rows(&survey));
  const int64_t entries = stage->entries = turned->entries;
  TRY(essla_allocate_recorded(stage->ledger, entries * (int64_t)sizeof(double), &turned->value));
  TRY(essla_allocate_recorded(stage->ledger, entries * (int64_t)sizeof(int32_t), &stage->column));
  TRY(essla_allocate_recorded(stage->ledger, entries * (int64_t)sizeof(int32_t), &plan->result_place));
  const Csr pattern = {turned->left.rows,   turned->right.columns, turned->entries, turned->row_start, turned->column, {NULL}, NULL,
                       ESSLA_SCALAR_FLOAT64};
  stage->room       = (Room){0};
  return essla_cpu_transpose(run, &pattern, stage->row_start, stage->column, plan->result_place);
}

static EsslaStatus choose_format(const Survey *survey)
{
  Stage *stage = survey->stage;
  if (stage->observer) stage->observer(ESSLA_STEP_CHOOSE, false);
  const EsslaStatus status = essla_choose_format(survey, left_likeness(stage), &stage->format);
  if (stage->observer) stage->observer(ESSLA_STEP_CHOOSE, true);
  return status;
}

/* The values are left to the numeric phase: adding into a known pattern is faster than building both at once. */
EsslaStatus essla_cpu_analyse_stage(const Execution *run, Stage *stage, bool with_values)
{
  Survey survey;
  (void)with_values;
  if (is_complex(stage->left.scalar)) stage->format = ESSLA_FORMAT_CSR;
  if (stage->format == ESSLA_FORMAT_ELL) TRY(essla_check_padding(stage));
  TRY(survey_stage(run, stage, &survey));
  if (stage->format == ESSLA_FORMAT_AUTO) TRY(choose_format(&survey));
  if (stage->format != ESSLA_FORMAT_CSR) TRY(essla_store_factors(run, stage));
  return stage->format == ESSLA_FORMAT_CSC ? analyse_columns(run, stage) : analyse_rows(&survey);
}

/* The choice rests on the analysis's own survey, and the times on a full sample. */
EsslaStatus essla_cpu_estimate_stage(const Execution *run, const Stage *stage, int count, Estimate *estimates)
{
  Stage       trial = *stage;
  Survey      survey;
  EsslaFormat chosen = ESSLA_FORMAT_CSR;
  EsslaStatus status = survey_stage(run, &trial, &survey);
  if (status == ESSLA_OK) status = essla_choose_format(&survey, left_likeness(&trial), &chosen);
  for (int k = 0; k < count; k++)
    if (estimates[k].strategy.format == ESSLA_FORMAT_AUTO) estimates[k].strategy.format = chosen;
  if (status == ESSLA_OK) status = essla_take_sample(&survey, sample_size(stage->left.rows), 0);
  if (status == ESSLA_OK) status = essla_estimate_strategies(&survey, left_likeness(&trial), count, estimates);
  if (trial.plan) essla_cpu_release_stage_plan(&trial);
  free(trial.row_start);
  return status;
}
