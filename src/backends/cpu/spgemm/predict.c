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

/* Samples are taken in rounds, each spread over all rows, until they agree well enough. */
enum { ROUNDS = 8 };

/* A round takes one of every `rounds` neighbouring samples. Which one is hashed, since a fixed stride can meet a grid's. */
static int32_t sample_in_round(int32_t stretch, int round, int rounds)
{
  return stretch * rounds + (sampled_row((stretch + 1) * rounds, stretch + 1, stretch) + round) % rounds;
}

/* Sums over a sample, for the ratio of y to x. */
typedef struct {
  double x, y, xx, xy, yy;
} Moments;

static void add_point(Moments *sums, double x, double y)
{
  *sums = (Moments){sums->x + x, sums->y + y, sums->xx + x * x, sums->xy + x * y, sums->yy + y * y};
}

/* Whether the ratio's relative standard error is below `error`. */
static bool is_settled(const Moments *sums, double error)
{
  const double ratio = sums->x > 0 ? sums->y / sums->x : 0, allowed = error * sums->y;
  return sums->y > 0 && error > 0 && sums->yy - 2 * ratio * sums->xy + ratio * ratio * sums->xx < allowed * allowed;
}

/* Samples may agree only because they have missed the rows that differ. */
static bool has_met_most_work(const RowClass *classes)
{
  int64_t met = 0, missed = 0;
  for (int c = 0; c < ROW_CLASSES; c++) *(classes[c].sampled_entries ? &met : &missed) += classes[c].multiplications;
  return missed <= met / 50;
}

static EsslaStatus count_samples(Survey *survey, int32_t samples, double wanted_error, Finder *finder)
{
  const Factors *factors = &survey->factors;
  Moments        sums    = {0};
  for (int round = 0; round < ROUNDS && !(is_settled(&sums, wanted_error) && has_met_most_work(survey->classes)); round++)
    for (int32_t stretch = 0; stretch * ROUNDS < samples; stretch++) {
      const int32_t sample = sample_in_round(stretch, round, ROUNDS);
      if (sample >= samples) continue;
      const int32_t row             = sampled_row(factors->left.rows, samples, sample);
      const int64_t multiplications = multiplications_in_row(&factors->left, &factors->right, row);
      int32_t       length;
      if (multiplications == 0) continue;
      TRY(essla_find_row(finder, factors, row, multiplications, NULL, &length));
      survey->classes[class_of_row(multiplications)].sampled_multiplications += multiplications;
      survey->classes[class_of_row(multiplications)].sampled_entries += length;
      add_point(&sums, (double)multiplications, length);
    }
  return ESSLA_OK;
}

EsslaStatus essla_take_sample(Survey *survey, int32_t most_samples, double wanted_error)
{
  Stage      *stage = survey->stage;
  Finder      finder;
  EsslaStatus status = essla_open_finder(survey, essla_spgemm_budget(stage), &finder);
  if (status == ESSLA_OK) status = count_samples(survey, most_samples, wanted_error, &finder);
  essla_close_finder(&finder);
  stage->predicted.entries = predicted_entries(survey->classes, stage->right.columns);
  return status;
}

/* Takes the census of some rows only. Returns false, and leaves none, if they differ too much to speak for the rest. */
static bool poll_rows(Survey *survey)
{
  enum { POLLS = 32, POLLED_ROWS = POLLS * 256, ROWS_PER_POLLED_ROW = 32 /* reading rows out of order costs up to ten times more */ };
  const Csr *left                = &survey->factors.left;
  RowClass   polled[ROW_CLASSES] = {{0}};
  Moments    sums                = {0};
  for (int poll = 0; !is_settled(&sums, STANDARD_ERROR); poll++) {
    if (poll == POLLS || left->rows < LARGER(POLLED_ROWS, sums.x * ROWS_PER_POLLED_ROW)) return false;
    for (int32_t stretch = 0; stretch < POLLED_ROWS / POLLS; stretch++) {
      const int32_t row   = sampled_row(left->rows, POLLED_ROWS, sample_in_round(stretch, poll, POLLS));
      const int64_t count = multiplications_in_row(left, &survey->factors.right, row);
      add_row(polled, count);
      add_point(&sums, 1, (double)count);
    }
  }
  for (int c = 0; c < ROW_CLASSES; c++) {
    survey->classes[c].rows            = llround((double)polled[c].rows * left->rows / sums.x);
    survey->classes[c].multiplications = llround((double)polled[c].multiplications * left->rows / sums.x);
  }
  return true;
}

static EsslaStatus predict(const Execution *run, const Csr *left, const Csr *right, bool may_estimate, Prediction *prediction)
{
  Stage  stage  = {.left = *left, .right = *right};
  Survey survey = {.run = run, .stage = &stage, .factors = {.left = *left, .right = *right}};
  if (!may_estimate || !poll_rows(&survey)) TRY(essla_take_census(&survey, NULL, NULL));
  const int32_t samples = sample_size(left->rows);
  TRY(essla_take_sample(&survey, samples, samples < left->rows ? STANDARD_ERROR : 0));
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
