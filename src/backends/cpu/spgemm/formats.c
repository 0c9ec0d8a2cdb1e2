/* What a whole stage costs in each format, from a poll of its rows. A polled row's lists are measured but not read, and it speaks for
   its share of its class's multiplications. */
#include "backends/cpu/spgemm/choose.h"
#include <math.h>

enum {
  LONGEST_LOOK  = 2 * GROUP_ROWS, /* along a run of alike rows, each way */
  DEEPEST_BLOCK = 3,
  FORECAST_ROWS = 2048,
  NEAR_BYTES    = 1 << 19, /* what a second-level cache keeps of one array */
  FAR_BYTES     = 4 << 20,
  FRESH_BYTES   = 32 << 20 /* the C library maps a larger array anew each time */
};

/* As many again as the first. */
static const double EXPECTED_PHASES = 2;
/* A first product's time is predicted only to about a quarter, so a copy must promise more than that. */
static const double COPY_HANDICAP = 1.3;

typedef struct {
  RowWork  work;
  Likeness likeness;       /* of its group */
  bool     is_copy;        /* of the row before */
  double   longer_than[2]; /* the terms in lists of over one step, and of over two */
  double   weight;
} PolledRow;

typedef struct {
  const Survey *survey;
  PolledRow    *rows;
  int32_t       count;
  int32_t       left_width, right_width;
} Poll;

static void measure_lists(const Factors *factors, int32_t row, PolledRow *polled)
{
  const Range lists  = entries_in_row(&factors->left, row);
  int32_t     lowest = INT32_MAX, highest = 0, repeats = 0;
  int64_t     terms = 0, steps = 0, over_one = 0, over_two = 0, in_runs = 0;
  for (int32_t k = lists.begin; k < lists.end; k++) {
    const Range   list   = entries_in_row(&factors->right, factors->left.column[k]);
    const int32_t length = list.end - list.begin;
    steps += length / STEP + 1;
    if (length == 0) continue;
    const int32_t first = factors->right.column[list.begin], last = factors->right.column[list.end - 1];
    terms += length;
    over_one += length > STEP ? length : 0;
    over_two += length > 2 * STEP ? length : 0;
    in_runs += length >= 4 * STEP && last - first < length + length / STEP ? length : 0;
    repeats += k > lists.begin && repeats_list(factors, k);
    lowest  = SMALLER(lowest, first);
    highest = LARGER(highest, last);
  }
  const double count     = lists.end - lists.begin;
  polled->longer_than[0] = (double)over_one;
  polled->longer_than[1] = (double)over_two;
  polled->work           = (RowWork){.lists     = count,
                                     .terms     = (double)terms,
                                     .span      = fabs((double)highest - lowest) + 1,
                                     .run_terms = (double)in_runs,
                                     .steps     = (double)steps,
                                     .group     = 1,
                                     .depth     = count > 0 ? fmin(count / (count - repeats), DEEPEST_BLOCK) : 1};
}

/* Lists that the row before has too, or all but, are near. The others lie as far apart as the row's columns do. */
static void measure_reach(const Factors *factors, int32_t row, PolledRow *polled)
{
  const Range lists = entries_in_row(&factors->left, row), before = entries_in_row(&factors->left, LARGER(row - 1, 0));
  int32_t     unseen = 0, other_lengths = 0;
  for (int32_t k = lists.begin, near = before.begin; k < lists.end; k++) {
    const int32_t column = factors->left.column[k], twin = before.begin + k - lists.begin;
    while (near < before.end && factors->left.column[near] < column - STEP) near++;
    unseen += near == before.end || factors->left.column[near] > column + STEP;
    other_lengths +=
        twin >= before.end || csr_row_length(&factors->right, factors->left.column[twin]) != csr_row_length(&factors->right, column);
  }
  if (lists.begin == lists.end) return;
  const int32_t first = factors->left.column[lists.begin], last = factors->left.column[lists.end - 1];
  const double  bytes = (sizeof(double) + sizeof(int32_t)) * fabs((double)factors->right.row_start[last] - factors->right.row_start[first]);
  polled->work.far_lists  = unseen * (1 - essla_resident_share(bytes, NEAR_BYTES));
  polled->work.unevenness = (double)other_lengths / (lists.end - lists.begin);
}

static void measure_group(const Factors *factors, const uint8_t *likeness, int32_t row, PolledRow *polled)
{
  const int32_t rows = factors->left.rows;
  polled->likeness   = likeness_in_result(factors, row, likeness[row]);
  polled->is_copy    = polled->likeness != UNLIKE;
  if (!polled->is_copy && row + 1 < rows) polled->likeness = likeness_in_result(factors, row + 1, likeness[row + 1]);
  if (polled->likeness == UNLIKE) return;
  int32_t first = row, last = row;
  while (first > row - LONGEST_LOOK && likeness[first] == polled->likeness) first--;
  while (last < row + LONGEST_LOOK && last + 1 < rows && likeness[last + 1] == polled->likeness) last++;
  const int32_t run  = last - first + 1;
  polled->work.group = run > LONGEST_LOOK ? GROUP_ROWS : (double)run / (double)divide_up(run, GROUP_ROWS);
}

/* A class that the poll missed is added to the nearest that it met. */
static void weigh_rows(const Poll *poll)
{
  const RowClass *classes             = poll->survey->classes;
  double          polled[ROW_CLASSES] = {0}, spoken_for[ROW_CLASSES] = {0};
  for (const PolledRow *row = poll->rows; row < poll->rows + poll->count; row++)
    polled[class_of_row((int64_t)row->work.terms)] += row->work.terms;
  for (int c = 1; c < ROW_CLASSES && poll->count > 0; c++) {
    int nearest = c;
    for (int step = 1; classes[c].multiplications > 0 && polled[nearest] == 0; step++) {
      const int other = c + (step % 2 ? -1 : 1) * ((step + 1) / 2);
      if (other > 0 && other < ROW_CLASSES) nearest = other;
    }
    spoken_for[nearest] += (double)classes[c].multiplications;
  }
  for (PolledRow *row = poll->rows; row < poll->rows + poll->count; row++) {
    const int c      = class_of_row((int64_t)row->work.terms);
    row->weight      = spoken_for[c] / polled[c];
    row->work.length = fmax(fmin(row->work.terms * class_ratio(classes, c), row->work.span), 1);
  }
}

/* Half of the rows are drawn evenly, and half by their entries, which finds the few that have most of the work. */
static EsslaStatus take_poll(const Survey *survey, const uint8_t *likeness, int32_t rows, Poll *poll)
{
  const Factors *factors = &survey->factors;
  const int32_t  half    = SMALLER(rows / 2, SMALLER(factors->left.rows, factors->left.entries));
  *poll                  = (Poll){.survey = survey};
  TRY(essla_allocate(2 * (size_t)half * sizeof *poll->rows, &poll->rows));
  for (int32_t k = 0; k < 2 * half; k++) {
    PolledRow    *polled = &poll->rows[poll->count];
    const int32_t row    = k < half ? sampled_row(factors->left.rows, half, k)
                                    : essla_cpu_row_after_work(&factors->left, 0, sampled_row(factors->left.entries, half, k - half) + 1) - 1;
    measure_lists(factors, row, polled);
    measure_reach(factors, row, polled);
    measure_group(factors, likeness, row, polled);
    poll->count += polled->work.terms > 0;
  }
  weigh_rows(poll);
  return ESSLA_OK;
}

static void charge_finding(Cost *cost, EsslaAccumulator accumulator, const RowWork *row, double times)
{
  const double lists = row->lists / row->depth, terms = row->terms / row->depth;
  charge(cost, PER_FOUND_ROW, times);
  charge(cost, PER_FOUND_LIST, times * lists);
  charge(cost, PER_FOUND_ENTRY, times * row->length);
  charge(cost, PER_FOUND_SPARSE_ENTRY, times * sparse_entries(row));
  charge(cost, PER_SUM_FAR_LIST, times * row->far_lists);
  if (suits_dense(accumulator)) charge(cost, PER_FOUND_TERM, times * (terms - row->run_terms / row->depth * (1 - 1.0 / STEP)));
  else if (accumulator == ESSLA_ACCUMULATOR_MERGE && row->terms <= MOST_MERGED_TERMS)
    charge(cost, PER_FOUND_MERGE_TERM, times * merged_terms(row));
  else {
    charge(cost, PER_FOUND_HASH_TERM, times * terms);
    charge(cost, PER_FOUND_MERGE_TERM, times * row->length * log2(row->length) * (1 - 0.75 * row->run_terms / row->terms));
  }
}

static void charge_polled_row(const MethodLimits *limits, const PolledRow *polled, Estimate *estimate)
{
  RowWork row            = polled->work;
  row.long_terms         = limits->batched_list == INT32_MAX ? 0 : polled->longer_than[limits->batched_list / STEP - 1];
  row.run_terms          = SMALLER(row.run_terms, row.long_terms);
  const RowFacts facts   = {polled->likeness, (int32_t)fmin(row.terms, INT32_MAX), (int32_t)row.length, (int32_t)row.span};
  const unsigned allowed = allowed_methods(limits, facts), groups = allowed >> METHOD_BLOCK << METHOD_BLOCK;
  essla_charge_row(&estimate->numeric, limits, essla_cheapest_method(limits, groups ? groups | 1u << METHOD_DENSE : allowed, &row), &row,
                   polled->weight);
  if (!polled->is_copy) charge_finding(&estimate->symbolic, limits->accumulator, &polled->work, polled->weight);
}

/* Only the square of a matrix is taken to have columns like its rows. Otherwise every column is like the mean. */
static void charge_rows(const Poll *poll, const MethodLimits *limits, Estimate *estimate)
{
  const Stage *stage = poll->survey->stage;
  if (limits->format != ESSLA_FORMAT_CSC || stage->left.row_start == stage->right.row_start) {
    for (const PolledRow *row = poll->rows; row < poll->rows + poll->count; row++) charge_polled_row(limits, row, estimate);
    return;
  }
  const double columns = SMALLER(stage->right.columns, stage->right.entries), length = fmax((double)stage->predicted.entries / columns, 1);
  PolledRow    mean = {.weight = columns};
  mean.work = essla_typical_row(limits, stage->right.entries / columns, fmax((double)stage->predicted.multiplications / columns, 1), length,
                                fmin(LINE_WORDS * length, stage->left.rows));
  mean.longer_than[0] = mean.longer_than[1] = mean.work.long_terms;
  charge_polled_row(limits, &mean, estimate);
}

/* Of the result, as it is turned: each of a row's entries goes to another row, and those of a wide one are not in the cache. */
static double far_entries(const Poll *poll)
{
  const Stage *stage   = poll->survey->stage;
  const double entries = (double)stage->predicted.entries;
  double       far     = 0;
  for (const PolledRow *row = poll->rows; row < poll->rows + poll->count; row++)
    far += row->weight * row->work.length *
           (1 - essla_resident_share(sizeof(double) * entries * row->work.span / stage->right.columns, FAR_BYTES)) * (row->is_copy ? 0 : 1);
  return far;
}

/* Returns the bytes of the format's copies. */
static double charge_storage(const Poll *poll, Estimate *estimate)
{
  const Stage *stage   = poll->survey->stage;
  const double entries = (double)stage->left.entries + stage->right.entries, all = entries + (double)stage->predicted.entries;
  const double slots = (double)poll->left_width * stage->left.rows + (double)poll->right_width * stage->right.rows;
  switch (estimate->strategy.format) {
  case ESSLA_FORMAT_COO:
  case ESSLA_FORMAT_ELL: {
    const bool is_coo = estimate->strategy.format == ESSLA_FORMAT_COO;
    charge(&estimate->symbolic, PER_CONVERTED_SLOT, is_coo ? 1.5 * entries : slots);
    charge(&estimate->numeric, PER_COPIED_VALUE, entries);
    charge(&estimate->numeric, PER_PERMUTED_VALUE,
           (stage->left.source ? stage->left.entries : 0.0) + (stage->right.source ? stage->right.entries : 0));
    return is_coo ? 18 * entries : 12 * slots;
  }
  case ESSLA_FORMAT_CSC:
    charge(&estimate->symbolic, PER_TRANSPOSE_ENTRY, all);
    charge(&estimate->symbolic, PER_SYMBOLIC_LIST, stage->right.entries);
    charge(&estimate->numeric, PER_PERMUTED_VALUE, all);
    charge(&estimate->symbolic, PER_TRANSPOSE_FAR_ENTRY, far_entries(poll));
    charge(&estimate->numeric, PER_PERMUTED_FAR_VALUE, far_entries(poll));
    return 16 * all;
  default: return 0;
  }
}

static double charge_stage(const Poll *poll, Estimate *estimate)
{
  const Stage *stage    = poll->survey->stage;
  const double entries  = (double)stage->predicted.entries;
  const int    parts    = essla_spgemm_parts(poll->survey->run, stage, stage->predicted.multiplications + stage->left.rows);
  MethodLimits limits   = limits_of(poll->survey, estimate->strategy.format, estimate->strategy.accumulator, parts);
  Cost        *symbolic = &estimate->symbolic, *numeric = &estimate->numeric;
  limits.ell_width  = poll->right_width;
  estimate->applies = limits.format != ESSLA_FORMAT_ELL || essla_padding_fits(stage, poll->left_width, poll->right_width);
  charge_team(symbolic, parts);
  charge_team(numeric, parts);
  charge(symbolic, PER_SYMBOLIC, 1);
  charge(symbolic, PER_SYMBOLIC_ROW, stage->left.rows);
  charge(symbolic, PER_SYMBOLIC_LIST, stage->left.entries);
  charge(symbolic, PER_SYMBOLIC_ENTRY, entries);
  charge(symbolic, PER_FRESH_ENTRY, entries * (1 - essla_resident_share(sizeof(double) * entries, FRESH_BYTES)));
  charge(numeric, PER_NUMERIC, 1);
  charge_rows(poll, &limits, estimate);
  const double copies  = charge_storage(poll, estimate);
  numeric->working_set = copies + (sizeof(double) + sizeof(int32_t)) * (entries + stage->left.entries + stage->right.entries);
  numeric->bytes       = numeric->working_set + sizeof(double) * entries;
  return copies;
}

static void find_widths(Poll *poll)
{
  poll->left_width  = essla_longest_row(&poll->survey->factors.left);
  poll->right_width = essla_longest_row(&poll->survey->factors.right);
}

EsslaStatus essla_estimate_strategies(const Survey *survey, const uint8_t *left_likeness, int count, Estimate *estimates)
{
  Poll poll;
  TRY(take_poll(survey, left_likeness, FORECAST_ROWS, &poll));
  find_widths(&poll);
  for (int k = 0; k < count; k++) charge_stage(&poll, &estimates[k]);
  free(poll.rows);
  return ESSLA_OK;
}

/* Infinite if it is refused, or its copies would take more than half of the workspace. Unlike a calibration's, a first product's
   copies go to new pages. */
static double expected_time(const Poll *poll, EsslaFormat format)
{
  const Cost   none     = essla_no_cost(ESSLA_DEVICE_CPU);
  Estimate     estimate = {{NULL, format, poll->survey->stage->accumulator}, none, none, true};
  const double copies   = charge_stage(poll, &estimate);
  if (!estimate.applies || 2 * copies > (double)poll->survey->budget) return INFINITY;
  charge(&estimate.symbolic, PER_FRESH_ENTRY, copies / sizeof(double));
  return (copies > 0 ? COPY_HANDICAP : 1) * (essla_time(&estimate.symbolic) + EXPECTED_PHASES * essla_time(&estimate.numeric));
}

/* ELL's widths take a pass over the rows, so it must first win without any padding. */
EsslaStatus essla_choose_format(const Survey *survey, const uint8_t *left_likeness, EsslaFormat *format)
{
  const Csr *left = &survey->factors.left, *right = &survey->factors.right;
  Poll       poll;
  double     least = INFINITY;
  TRY(take_poll(survey, left_likeness, SMALLER(8 + left->rows / 256, 128), &poll));
  poll.left_width  = (int32_t)divide_up(left->entries, left->rows);
  poll.right_width = (int32_t)divide_up(right->entries, right->rows);
  *format          = ESSLA_FORMAT_CSR;
  for (EsslaFormat other = ESSLA_FORMAT_CSR; other <= ESSLA_FORMAT_CSC; other++) {
    double time = expected_time(&poll, other);
    if (other == ESSLA_FORMAT_ELL && time < least) {
      find_widths(&poll);
      time = expected_time(&poll, other);
    }
    if (time < least) *format = other;
    least = fmin(least, time);
  }
  free(poll.rows);
  return ESSLA_OK;
}
