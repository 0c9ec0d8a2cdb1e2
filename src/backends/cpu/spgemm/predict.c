/* A census of the rows' multiplications, and the sample that turns it into a predicted size. */
#include "backends/cpu/spgemm/spgemm.h"
#include <math.h>

static int64_t multiplications_in_row(const Csr *left, const Csr *right, int32_t row)
{
  int64_t count = 0;
  for (int32_t k = left->row_start[row]; k < left->row_start[row + 1]; k++) count += csr_row_length(right, left->column[k]);
  return count;
}

static void add_row(RowClass *classes, int64_t multiplications)
{
  RowClass *row_class = &classes[class_of_row(multiplications)];
  row_class->rows++;
  row_class->multiplications += multiplications;
}

typedef struct {
  Survey        *survey;
  const uint8_t *likeness;
  int32_t       *multiplications;
} Census;

static EsslaStatus count_part(void *context, int part, int parts)
{
  const Census census = *(const Census *)context;
  const Csr    left = census.survey->factors.left, right = census.survey->factors.right;
  const Range  rows                 = essla_cpu_rows_of_thread(&left, part, parts);
  RowClass     classes[ROW_CLASSES] = {{0}};
  int64_t      count                = 0;
  for (int32_t row = rows.begin; row < rows.end; row++) {
    if (row == rows.begin || !census.likeness || census.likeness[row] != SAME) count = multiplications_in_row(&left, &right, row);
    if (census.multiplications) census.multiplications[row] = (int32_t)SMALLER(count, INT32_MAX);
    add_row(classes, count);
  }
#pragma omp critical(essla_census)
  for (int c = 0; c < ROW_CLASSES; c++) {
    census.survey->classes[c].rows += classes[c].rows;
    census.survey->classes[c].multiplications += classes[c].multiplications;
    census.survey->stage->predicted.multiplications += classes[c].multiplications;
  }
  return ESSLA_OK;
}

EsslaStatus essla_take_census(Survey *survey, const uint8_t *likeness, int32_t *multiplications)
{
  const int threads      = essla_cpu_threads(survey->run, &survey->factors.left);
  Census    census       = {.survey = survey, .likeness = likeness};
  census.multiplications = multiplications;
  return essla_spgemm_run(survey->run, threads, count_part, &census);
}

static EsslaStatus count_samples(Survey *survey, int32_t samples, Finder *finder)
{
  const Factors *factors = &survey->factors;
  for (int32_t sample = 0; sample < samples; sample++) {
    const int32_t row             = sampled_row(factors->left.rows, samples, sample);
    const int64_t multiplications = multiplications_in_row(&factors->left, &factors->right, row);
    int32_t       length;
    if (multiplications == 0) continue;
    TRY(essla_find_row(finder, factors, row, multiplications, &length));
    essla_list_row(finder, length, NULL);
    survey->classes[class_of_row(multiplications)].sampled_multiplications += multiplications;
    survey->classes[class_of_row(multiplications)].sampled_entries += length;
  }
  return ESSLA_OK;
}

EsslaStatus essla_take_sample(Survey *survey, int32_t samples)
{
  Stage      *stage = survey->stage;
  Finder      finder;
  EsslaStatus status = essla_open_finder(survey->run, stage, essla_spgemm_budget(stage), &finder);
  if (status == ESSLA_OK) status = count_samples(survey, samples, &finder);
  essla_close_finder(&finder);
  stage->predicted.entries = predicted_entries(survey->classes, stage->right.columns);
  return status;
}

/* Takes the census of some rows only. Returns false, and leaves none, if their counts differ too much to speak for the rest. */
static bool estimate_census(Survey *survey)
{
  enum { POLLED_ROWS = 2048 };
  const double most_error          = 0.01;
  const Csr   *left                = &survey->factors.left;
  RowClass     polled[ROW_CLASSES] = {{0}};
  double       sum = 0, squares = 0;
  if (left->rows < 8 * POLLED_ROWS) return false;
  for (int32_t sample = 0; sample < POLLED_ROWS; sample++) {
    const int64_t count = multiplications_in_row(left, &survey->factors.right, sampled_row(left->rows, POLLED_ROWS, sample));
    add_row(polled, count);
    sum += (double)count;
    squares += (double)count * (double)count;
  }
  if (squares - sum * sum / POLLED_ROWS >= pow(most_error * sum, 2)) return false;
  const double scale = (double)left->rows / POLLED_ROWS;
  for (int c = 0; c < ROW_CLASSES; c++)
    survey->classes[c] =
        (RowClass){.rows = llround((double)polled[c].rows * scale), .multiplications = llround((double)polled[c].multiplications * scale)};
  return true;
}

static EsslaStatus predict(const Execution *run, const Csr *left, const Csr *right, bool may_estimate, Prediction *prediction)
{
  Stage  stage  = {.left = *left, .right = *right};
  Survey survey = {.run = run, .stage = &stage, .factors = {.left = *left, .right = *right}};
  if (!may_estimate || !estimate_census(&survey)) TRY(essla_take_census(&survey, NULL, NULL));
  TRY(essla_take_sample(&survey, sample_size(left->rows)));
  *prediction = stage.predicted;
  return ESSLA_OK;
}

EsslaStatus essla_cpu_predict(const Execution *run, const Csr *left, const Csr *right, Prediction *prediction)
{
  return predict(run, left, right, false, prediction);
}

EsslaStatus essla_cpu_predict_entries(const Execution *run, const Csr *left, const Csr *right, int64_t *entries)
{
  Prediction prediction;
  TRY(predict(run, left, right, true, &prediction));
  *entries = prediction.entries;
  return ESSLA_OK;
}
