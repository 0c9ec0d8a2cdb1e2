/* What the CPU's files for sparse times sparse share. */
#pragma once
#include "backends/cpu/spgemm/kernels.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/spgemm/backend.h"

/* Beyond so many terms, a merge's two buffers leave the cache. */
enum { MOST_MERGED_TERMS = 16384, MERGE_BYTES_PER_TERM = 28 };

/* Of a sampled ratio, and again of a census by poll. Together they make a mean error of about 1%. */
#define STANDARD_ERROR 0.01

/* Memory that grows, and forgets what it held when it does. */
typedef struct {
  void   *memory;
  int64_t bytes;
} Scratch;

/* One thread's means of finding rows' patterns. */
typedef struct {
  const SpgemmKernels *kernels;
  int64_t              most_merged_lists, most_merged_terms, most_peeled_terms;
  Bitmap               bitmap; /* without bits if it would be too large */
  Scratch              bitmap_room, table, buffers;
} Finder;

/* What a part's rows need of each accumulator. */
typedef struct {
  int32_t dense_span, group_span, group_length, hashed_length, merged_terms;
} Needs;

/* The rows of one thread. */
typedef struct {
  Range   rows;
  Needs   needs;
  int32_t rows_by_method[METHOD_GROUPED];
  Scratch room; /* for what follows */
  Window  window;
} Part;

typedef struct {
  uint8_t *methods, *right_likeness;
  Stored   left, right;  /* unless the format is CSR */
  Stage   *by_columns;   /* for CSC: the transposed product, which has the parts */
  int32_t *result_place; /* of each of the result's values among that product's */
  int      part_count;
  Part     parts[];
} NumericPlan;

/* What the symbolic phase knows before it starts on the rows. */
typedef struct {
  const Execution *run;
  Stage           *stage;
  Factors          factors;
  RowClass         classes[ROW_CLASSES];
  int64_t          budget; /* of workspace bytes, for all threads */
} Survey;

/* team.c */
typedef EsslaStatus PartTask(void *context, int part, int parts);

int                  essla_spgemm_parts(const Execution *run, const Stage *stage, int64_t work);
EsslaStatus          essla_spgemm_run(const Execution *run, int parts, PartTask *task, void *context);
const SpgemmKernels *essla_spgemm_kernels(const Execution *run);
EsslaStatus          essla_reserve(Scratch *scratch, int64_t bytes);
EsslaStatus          essla_allocate_recorded(Ledger *ledger, int64_t bytes, void *pointer);
int64_t              essla_spgemm_budget(const Stage *stage);

/* likeness.c */
EsslaStatus essla_find_likeness(const Execution *run, const Csr *csr, uint8_t *likeness, int32_t *alike_rows);
EsslaStatus essla_make_words(const Execution *run, Factors *factors);
bool        essla_words_repay(const Factors *factors, const uint8_t *likeness);

/* finder.c. `column` is NULL if the length is all that is wanted. */
EsslaStatus essla_open_finder(const Survey *survey, int64_t budget, Finder *finder);
EsslaStatus essla_find_row(Finder *finder, const Factors *factors, int32_t row, int64_t multiplications, int32_t *column, int32_t *length);
int64_t     essla_close_finder(Finder *finder);

/* merge.c. The buffers have MERGE_BYTES_PER_TERM for each term. */
int32_t        essla_merge_pattern(const Factors *factors, int32_t row, void *buffers, int32_t terms, const int32_t **columns);
const int32_t *essla_sort_columns(int32_t *buffers, int32_t count);

/* hash.c */
EsslaStatus essla_hash_pattern(const Factors *factors, int32_t row, int64_t multiplications, Scratch *room, int32_t *length);
int64_t     essla_hash_slots(int64_t length);

/* predict.c. `multiplications` gets each row's, up to INT32_MAX. It and `likeness` may be NULL. */
EsslaStatus essla_take_census(Survey *survey, const uint8_t *likeness, int32_t *multiplications);
EsslaStatus essla_take_sample(Survey *survey, int32_t most_samples, double wanted_error);

/* stored.c. */
int32_t     essla_longest_row(const Csr *csr);
EsslaStatus essla_check_padding(const Stage *stage);
EsslaStatus essla_store_factors(const Execution *run, Stage *stage);
bool        essla_padding_fits(const Stage *stage, int32_t left_width, int32_t right_width);
/* Takes the entries at `place`, or all in their order. With a width, each row starts that far after the last. */
void essla_copy_values(const Execution *run, const Csr *from, const int32_t *place, int32_t width, double *to);

/* formats.c */
EsslaStatus essla_choose_format(const Survey *survey, const uint8_t *left_likeness, EsslaFormat *format);
EsslaStatus essla_estimate_strategies(const Survey *survey, const uint8_t *left_likeness, int count, Estimate *estimates);

/* symbolic.c */
EsslaStatus essla_find_pattern(Survey *survey);

/* numeric.c */
EsslaStatus essla_make_accumulators(const Execution *run, Stage *stage);

/* The entries of the backend's table. */
EsslaStatus essla_cpu_predict(const Execution *run, const Csr *left, const Csr *right, Prediction *prediction);
EsslaStatus essla_cpu_predict_entries(const Execution *run, const Csr *left, const Csr *right, int64_t *entries);
EsslaStatus essla_cpu_estimate_stage(const Execution *run, const Stage *stage, int count, Estimate *estimates);
void        essla_cpu_release_stage_plan(Stage *stage);
EsslaStatus essla_cpu_analyse_stage(const Execution *run, Stage *stage, bool with_values);
EsslaStatus essla_cpu_compute_stage(const Execution *run, Stage *stage, double *values);

static inline bool suits_dense(EsslaAccumulator accumulator)
{
  return accumulator == ESSLA_ACCUMULATOR_AUTO || accumulator == ESSLA_ACCUMULATOR_DENSE;
}

/* What a thread with so many bytes of workspace can merge. */
static inline int64_t mergeable_terms(int64_t budget)
{
  return SMALLER(MOST_MERGED_TERMS, budget / 8 / MERGE_BYTES_PER_TERM);
}
