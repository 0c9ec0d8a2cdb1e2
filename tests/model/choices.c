/* That choices follow the constants, that forecasts say what then runs, and that the fit finds constants again. Nothing here is timed. */
#include "../spgemm/trial.h"
#include "core/model/calibration.h"
#include <math.h>
#include <stdlib.h>

static int64_t tiles_of(const Sample *sample, EsslaKernel form)
{
  Subject subject = make_subject(sample);
  int64_t tiles;
  must(essla_matrix_prepare(subject.matrix, ESSLA_NORMAL));
  must(essla_matrix_count_tiles(subject.matrix, ESSLA_NORMAL, form, &tiles));
  free_subject(&subject);
  return tiles;
}

static void test_forms_follow_constants(void)
{
  static const struct {
    const char *pattern, *rate;
    EsslaKernel form;
  } cases[] = {{"stencil", "diagonal_slot", ESSLA_KERNEL_DIAGONAL},
               {"3 x 3 blocks", "block_slot", ESSLA_KERNEL_BLOCK},
               {"one dense row", "dense_column", ESSLA_KERNEL_DENSE}};
  for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
    Sample        sample = make_sample(cases[k].pattern, VALUES_NONSYMMETRIC);
    const int64_t before = tiles_of(&sample, cases[k].form);
    /* So small a matrix waits for a GPU's latency, which is less in slices than in blocks. */
    if (device == ESSLA_DEVICE_CUDA && cases[k].form == ESSLA_KERNEL_BLOCK) must(essla_profile_set(device, "sliced_slot", 1));
    const int64_t favoured = tiles_of(&sample, cases[k].form);
    must(essla_profile_set(device, cases[k].rate, 1e6));
    expect(favoured > 0 && tiles_of(&sample, cases[k].form) == 0, "a dear %s rules its form out", cases[k].rate);
    must(essla_profile_load(NULL));
    expect(tiles_of(&sample, cases[k].form) == before, "the built-in %s brings it back", cases[k].rate);
    free_sample(&sample);
  }
}

static int products_in_place(const Sample *sample)
{
  enum { MOST = 3000 };
  Subject subject = make_subject(sample);
  double *x = zeroed((size_t)sample->rows, 2 * sizeof *x), *there = to_device(x, 2 * (size_t)sample->rows * sizeof *x);
  int     count = 0;
  for (; count < MOST && count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_LOADS) == 0; count++)
    must(essla_matrix_multiply(subject.matrix, ESSLA_NORMAL, there, NULL, there + sample->rows));
  free_subject(&subject);
  release(there);
  free(x);
  return count;
}

static void test_packing_follows_constants(void)
{
  Sample    sample = generated("var27", 2000000);
  const int usual  = products_in_place(&sample);
  for (const char *const *name = (const char *[]){"analysis", "analysis_row", "analysis_entry", "load", "load_entry", NULL}; *name;
       name++) {
    double rate;
    must(essla_profile_get(device, *name, &rate));
    must(essla_profile_set(device, *name, 3 * rate));
  }
  const int dearer = products_in_place(&sample);
  expect(usual > 2 && abs(dearer - 3 * usual) <= 6, "packing at three times the cost waits for %d products, against %d", dearer, usual);
  must(essla_profile_load(NULL));
  free_sample(&sample);
}

static bool is_sound(const EsslaForecast *forecast)
{
  bool sound = forecast->chosen >= 0 && forecast->chosen < forecast->count;
  for (const EsslaCandidate *one = forecast->candidates; one < forecast->candidates + forecast->count; one++)
    sound &= *one->name &&
             (!one->applies || (isfinite(one->seconds + one->preparation_seconds) && one->seconds >= 0 && one->preparation_seconds >= 0));
  return sound;
}

static void test_forecasts(const Pattern *pattern)
{
  Sample        sample  = make_sample(pattern->name, VALUES_NONSYMMETRIC);
  Subject       subject = make_subject(&sample);
  double       *unread  = to_device(&(double){0}, sizeof *unread);
  EsslaForecast vector, again, dense, transpose;
  must(essla_matrix_forecast(subject.matrix, ESSLA_NORMAL, &vector));
  must(essla_matrix_forecast(subject.matrix, ESSLA_TRANSPOSE, &transpose));
  must(essla_matrix_forecast_dense(subject.matrix, ESSLA_NORMAL, &(EsslaDense){unread, sample.columns, 24, 24, ESSLA_ROW_MAJOR},
                                   &(EsslaDense){unread, sample.rows, 24, sample.rows, ESSLA_COLUMN_MAJOR}, &dense));
  expect(is_sound(&vector) && is_sound(&transpose) && is_sound(&dense) && count_of(&subject, ESSLA_NORMAL, ESSLA_COUNT_ANALYSES) == 0,
         "%s: the forecasts are sound, and pack nothing", pattern->name);
  for (EsslaKernel form = ESSLA_KERNEL_DIAGONAL; form <= ESSLA_KERNEL_DENSE; form++) {
    int64_t tiles;
    must(essla_matrix_set_pack(subject.matrix, ESSLA_PACK_ALWAYS));
    must(essla_matrix_set_kernel(subject.matrix, form));
    must(essla_matrix_prepare(subject.matrix, ESSLA_NORMAL));
    must(essla_matrix_count_tiles(subject.matrix, ESSLA_NORMAL, form, &tiles));
    must(essla_matrix_forecast(subject.matrix, ESSLA_NORMAL, &again));
    expect(vector.candidates[form].applies == (tiles > 0) && again.candidates[form].seconds == vector.candidates[form].seconds &&
               again.chosen == (entries_of(&sample) > 0 ? (int)form : 0),
           "%s: the forecast for %s", pattern->name, vector.candidates[form].name);
  }
  release(unread);
  free_subject(&subject);
  free_sample(&sample);
}

static double seconds_for(const char *family, int64_t entries, int threads)
{
  Sample        sample  = generated(family, entries);
  Subject       subject = make_subject(&sample);
  EsslaForecast forecast;
  must(essla_matrix_set_threads(subject.matrix, threads));
  must(essla_matrix_forecast(subject.matrix, ESSLA_NORMAL, &forecast));
  free_subject(&subject);
  free_sample(&sample);
  return forecast.candidates[forecast.chosen].seconds;
}

static void test_trends(void)
{
  const double usual = seconds_for("mesh", 1000000, 1);
  expect(seconds_for("mesh", 100000, 1) < usual, "a smaller matrix is predicted to be faster");
  expect(seconds_for("lap7", 1000000, 1) < usual, "and so is a constant stencil");
  if (device == ESSLA_DEVICE_CPU) expect(seconds_for("mesh", 1000000, 2) < usual, "and so are two threads");
}

/* Each other format wins once it is cheap and the rest are dear. */
static void test_formats_follow_constants(void)
{
  static const struct {
    const char *described, *dear[2];
  } cases[] = {
      {"format: csr", {"coo_step", "ell_step"}}, {"format: coo", {"sum_list", "ell_step"}}, {"format: ell", {"sum_list", "coo_step"}}};
  Sample sample = generated("mesh", 20000);
  for (int k = 0; k < 3; k++) {
    Trial         trial = start_trial(ESSLA_PRODUCT_AB, &sample, &sample, NULL);
    EsslaForecast forecast;
    for (int r = 0; r < 2; r++) must(essla_profile_set(device, cases[k].dear[r], 1e4));
    must(essla_product_forecast(trial.product, &forecast));
    expect(is_sound(&forecast) && computes_right(&trial) && described_count(&trial, cases[k].described) >= 0 && forecast.chosen == k,
           "%s is forecast, chosen and right", cases[k].described);
    must(essla_profile_load(NULL));
    end_trial(&trial);
  }
  free_sample(&sample);
}

/* A third of the made-up timings come from a slowed core. */
static void test_fit(void)
{
  enum { COUNT = 300 };
  static const Rate moved[]      = {PER_CSR_ROW, PER_CSR_ENTRY, PER_SLICED_SLOT, PER_PANEL};
  Observation      *observations = zeroed(COUNT, sizeof *observations);
  double            truth[RATES], found[RATES], worst = 0;
  memcpy(found, memcpy(truth, essla_builtin_rates[ESSLA_DEVICE_CPU], sizeof truth), sizeof found);
  for (int r = 0; r < 4; r++) truth[moved[r]] *= 0.4 + 0.7 * r;
  for (int k = 0; k < COUNT; k++) {
    Observation *one = &observations[k];
    one->cost        = (Cost){.rates = truth, .counts = one->counts, .threads = 1, .imbalance = 1};
    for (int r = 0; r < 4; r++) charge(&one->cost, moved[r], 1e4 * pow(uniform(), 4) / truth[moved[r]]);
    one->is_slowed   = k % 3 == 0;
    one->nanoseconds = essla_time(&one->cost) * (one->is_slowed ? 1.8 : 1) * (0.98 + 0.04 * uniform());
  }
  must(essla_fit_rates(observations, COUNT, found));
  for (int r = 0; r < 4; r++) worst = fmax(worst, fabs(found[moved[r]] / truth[moved[r]] - 1));
  expect(worst < 0.03, "the fit misses a constant by %.1f%%", 100 * worst);
  free(observations);
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  test_forms_follow_constants();
  test_packing_follows_constants();
  for (const Pattern *pattern = patterns; pattern->name; pattern++) test_forecasts(pattern);
  test_trends();
  if (device == ESSLA_DEVICE_CPU) test_formats_follow_constants();
  test_fit();
  return finish_tests();
}
