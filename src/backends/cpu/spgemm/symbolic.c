/* The result's pattern, in one pass. Threads take equal shares of the predicted work, and each writes its rows into an array of
   the predicted size, which grows if that was too small. The first thread's array is the result's, and the others' are then
   moved behind it. A row that is like the one before is copied, not found. */
#include "backends/cpu/spgemm/choose.h"

/* One thread's rows so far. */
typedef struct {
  int32_t *column;
  int64_t  entries, capacity;
  int64_t  offset;        /* in the result */
  int64_t  passing_bytes; /* held for a while, beside the columns */
  bool     is_lent;
} Draft;

typedef struct {
  Survey      *survey;
  NumericPlan *plan;
  Draft       *drafts;
} Search;

/* The latest row that was found, and how far the rows since have moved from it. */
typedef struct {
  int64_t begin;
  int32_t length, shift, span;
} Model;

static int64_t bytes_of(const Draft *draft)
{
  return draft->capacity * (int64_t)sizeof *draft->column;
}

static EsslaStatus resize(Draft *draft, int64_t capacity)
{
  int32_t *column;
  TRY(essla_allocate((size_t)capacity * sizeof *column, &column));
  if (draft->column) memcpy(column, draft->column, (size_t)draft->entries * sizeof *column);
  if (!draft->is_lent) free(draft->column);
  draft->passing_bytes = bytes_of(draft);
  draft->column        = column;
  draft->capacity      = capacity;
  draft->is_lent       = false;
  return ESSLA_OK;
}

static EsslaStatus make_room(Draft *draft, int32_t length)
{
  const int64_t end = draft->entries + length;
  return end + WRITE_SLACK > draft->capacity ? resize(draft, end + end / 2 + WRITE_SLACK) : ESSLA_OK;
}

/* A row that may not fit is counted first. */
static EsslaStatus find_model(const Factors *factors, int32_t row, int32_t multiplications, Finder *finder, Draft *draft, Model *model)
{
  *model = (Model){.begin = draft->entries};
  if (multiplications == 0) return ESSLA_OK;
  if (!draft->column || draft->entries + SMALLER(multiplications, factors->right.columns) + WRITE_SLACK > draft->capacity) {
    TRY(essla_find_row(finder, factors, row, multiplications, NULL, &model->length));
    if (!draft->column) return ESSLA_OK;
    TRY(make_room(draft, model->length));
  }
  int32_t *column = draft->column + draft->entries;
  TRY(essla_find_row(finder, factors, row, multiplications, column, &model->length));
  model->span = column[model->length - 1] - column[0] + 1;
  return ESSLA_OK;
}

/* A draft without columns only counts. */
static EsslaStatus draft_rows(const Search *search, Range rows, Draft *draft, Finder *finder, Chooser *chooser)
{
  const Factors *factors = &search->survey->factors;
  int32_t       *row_end = search->survey->stage->row_start + 1;
  Model          model   = {0};
  for (int32_t row = rows.begin; row < rows.end && draft->entries <= INT32_MAX; row++) {
    const int32_t  multiplications = row_end[row];
    const Likeness likeness = row > rows.begin && multiplications ? likeness_in_result(factors, row, search->plan->methods[row]) : UNLIKE;
    if (likeness == UNLIKE) TRY(find_model(factors, row, multiplications, finder, draft, &model));
    else if (draft->column) {
      TRY(make_room(draft, model.length));
      model.shift += likeness == SHIFTED;
      finder->kernels->shift_row(draft->column + model.begin, model.length, model.shift, draft->column + draft->entries);
    }
    draft->entries += model.length;
    if (!draft->column) continue;
    choose_method(chooser, row, (RowFacts){likeness, multiplications, model.length, model.span});
    row_end[row] = (int32_t)SMALLER(draft->entries, INT32_MAX);
  }
  return ESSLA_OK;
}

/* On copies, so that threads do not share cache lines. */
static EsslaStatus search_part(void *context, int index, int parts)
{
  const Search *search  = context;
  const Survey *survey  = search->survey;
  Part          part    = search->plan->parts[index];
  Draft         draft   = search->drafts[index];
  Chooser       chooser = {.limits  = limits_of(survey, survey->stage->format, survey->stage->accumulator, parts),
                           .left    = &survey->factors.left,
                           .methods = search->plan->methods,
                           .part    = &part};
  Finder        finder;
  EsslaStatus   status = essla_open_finder(survey, survey->budget / parts, &finder);
  if (status == ESSLA_OK) status = draft_rows(search, part.rows, &draft, &finder, &chooser);
  draft.passing_bytes += essla_close_finder(&finder);
  search->plan->parts[index] = part;
  search->drafts[index]      = draft;
  return status;
}

static EsslaStatus search_parts(Search *search, int64_t *entries)
{
  const int parts = search->plan->part_count;
  TRY(essla_spgemm_run(search->survey->run, parts, search_part, search));
  *entries = 0;
  for (int p = 0; p < parts; p++) {
    search->drafts[p].offset = *entries;
    *entries += search->drafts[p].entries;
  }
  return essla_check_result_size(search->survey->stage, *entries);
}

/* Three times the usual error of the prediction. */
static int64_t with_margin(int64_t entries)
{
  return entries + entries / 16 + 1024;
}

/* Sets the parts' rows, and the drafts' capacities. An entry costs about as much as this many multiplications, and a row too. */
static void share_out(Search *search)
{
  enum { ENTRY_COST = 3, ROW_COST = 16 };
  const Survey *survey = search->survey;
  const Stage  *stage  = survey->stage;
  const int     parts  = search->plan->part_count;
  double        ratios[ROW_CLASSES], total = 0, done = 0;
  for (int c = 0; parts > 1 && c < ROW_CLASSES; c++) {
    const RowClass *row_class = &survey->classes[c];
    ratios[c] =
        row_class->multiplications ? class_entries(survey->classes, c, stage->right.columns) / (double)row_class->multiplications : 0;
    total += (double)row_class->multiplications * (1 + ENTRY_COST * ratios[c]) + (double)row_class->rows * ROW_COST;
  }
  int32_t row = stage->left.rows;
  for (int p = parts - 1; p > 0; p--) {
    const double goal               = total * (parts - p) / parts;
    double       entries            = 0;
    search->plan->parts[p].rows.end = row;
    for (; row > 0 && done < goal; row--) {
      const double multiplications = stage->row_start[row], length = multiplications * ratios[class_of_row(stage->row_start[row])];
      entries += length;
      done += multiplications + ENTRY_COST * length + ROW_COST;
    }
    search->plan->parts[p].rows.begin = row;
    search->drafts[p].capacity        = with_margin((int64_t)entries);
  }
  search->plan->parts[0].rows = (Range){0, row};
  search->drafts[0].capacity  = with_margin(stage->predicted.entries);
}

/* A result that may be too large is counted before anything is allocated for it. */
static EsslaStatus count_exactly(Search *search)
{
  int64_t entries;
  memset(search->drafts, 0, (size_t)search->plan->part_count * sizeof(Draft));
  TRY(search_parts(search, &entries));
  for (int p = 0; p < search->plan->part_count; p++)
    search->drafts[p] = (Draft){.capacity = (p == 0 ? entries : search->drafts[p].entries) + WRITE_SLACK};
  return ESSLA_OK;
}

static EsslaStatus allocate_drafts(Search *search)
{
  Room  *room    = &search->survey->stage->room;
  Draft *first   = search->drafts;
  first->is_lent = room->offer && room->offer(room->owner, first->capacity, &room->column, &room->value);
  if (first->is_lent) first->column = room->column;
  else *room = (Room){0};
  for (Draft *draft = first + first->is_lent; draft < first + search->plan->part_count; draft++)
    TRY(essla_allocate((size_t)bytes_of(draft), &draft->column));
  return ESSLA_OK;
}

/* Every thread takes a share of every draft. */
static EsslaStatus join_drafts(void *context, int part, int parts)
{
  const Search *search  = context;
  int32_t      *row_end = search->survey->stage->row_start + 1;
  for (int p = 1; p < parts; p++) {
    const Draft  *draft = &search->drafts[p];
    const Range   rows  = search->plan->parts[p].rows;
    const int64_t begin = draft->entries * part / parts, end = draft->entries * (part + 1) / parts, count = rows.end - rows.begin;
    memcpy(search->drafts[0].column + draft->offset + begin, draft->column + begin, (size_t)(end - begin) * sizeof(int32_t));
    for (int64_t i = count * part / parts; i < count * (part + 1) / parts; i++) row_end[rows.begin + i] += (int32_t)draft->offset;
  }
  return ESSLA_OK;
}

static EsslaStatus search_and_join(Search *search)
{
  Stage    *stage = search->survey->stage;
  Draft    *first = search->drafts;
  const int parts = search->plan->part_count;
  int64_t   entries, held = 0;
  share_out(search);
  if (stage->predicted.entries > INT32_MAX / 2) TRY(count_exactly(search));
  TRY(allocate_drafts(search));
  TRY(search_parts(search, &entries));
  if (entries > first->capacity) TRY(resize(first, entries));
  TRY(essla_spgemm_run(search->survey->run, parts, join_drafts, search));
  for (int p = 0; p < parts; p++) held += bytes_of(&search->drafts[p]) + search->drafts[p].passing_bytes;
  record_bytes(stage->ledger, held);
  record_bytes(stage->ledger, entries * (int64_t)sizeof(int32_t) - held);
  int32_t *trimmed = first->is_lent ? NULL : realloc(first->column, (size_t)(entries + 1) * sizeof(int32_t));
  if (trimmed) first->column = trimmed;
  stage->row_start[0] = 0;
  stage->entries      = (int32_t)entries;
  return ESSLA_OK;
}

EsslaStatus essla_find_pattern(Survey *survey)
{
  Stage    *stage  = survey->stage;
  Search    search = {.survey = survey, .plan = stage->plan};
  const int parts  = essla_spgemm_parts(survey->run, stage, stage->predicted.multiplications + stage->left.rows);
  TRY(essla_allocate((size_t)parts * sizeof(Draft), &search.drafts));
  memset(search.drafts, 0, (size_t)parts * sizeof(Draft));
  search.plan->part_count  = parts;
  const EsslaStatus status = search_and_join(&search);
  stage->column            = search.drafts[0].column;
  for (int p = 1; p < parts; p++) free(search.drafts[p].column);
  free(search.drafts);
  return status;
}
