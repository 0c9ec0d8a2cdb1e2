/* The inside of an EsslaProduct. */
#pragma once
#include "core/matrix.h"
#include "core/spgemm/backend.h"

enum { MOST_OPERANDS = 3, MOST_STAGES = 2, STRATEGIES = 7 };

/* What a stage multiplies. */
typedef enum { FACTOR_A, FACTOR_B, FACTOR_C, FACTOR_A_TRANSPOSED, FACTOR_B_TRANSPOSED, FACTOR_FIRST_RESULT } Factor;

typedef struct {
  const char *name;
  int         operands, stages;
  Factor      left[MOST_STAGES], right[MOST_STAGES];
} Recipe;

struct EsslaProduct {
  const Recipe    *recipe;
  const Backend   *backend;
  EsslaMatrix     *operands[MOST_OPERANDS];
  int64_t          pattern_versions[MOST_OPERANDS];
  int64_t          workspace_limit;
  EsslaAccumulator accumulator;
  EsslaFormat      format;
  Room             room;
  bool             is_analysed;
  int32_t          rows, columns;
  Csr              transpose; /* of one operand; its arrays are one allocation, which starts at row_start */
  Stage            stages[MOST_STAGES];
  Ledger           ledger;
  int64_t          analyses, computations;
};

static inline bool has_multiplications(const Stage *stage)
{
  return stage->left.entries > 0 && stage->right.entries > 0;
}

static inline Csr result_of(const Stage *stage)
{
  Csr result       = {.rows = stage->left.rows, .columns = stage->right.columns, .entries = stage->entries, .scalar = stage->left.scalar};
  result.row_start = stage->row_start;
  result.column    = stage->column;
  result.value     = stage->value;
  return result;
}

/* operands.c */
const Recipe *essla_recipe(EsslaProductType type);
EsslaStatus   essla_check_operands(EsslaProduct *product);
EsslaStatus   essla_bind_factors(EsslaProduct *product, int stage);

/* phases.c */
EsslaStatus essla_product_allocate(EsslaProduct *product, size_t bytes, void *pointer);
void        essla_product_release(EsslaProduct *product);
EsslaStatus essla_start_stage(EsslaProduct *product, int stage);
EsslaStatus essla_analyse_stage(EsslaProduct *product, int stage, bool with_values);

/* forecast.c */
extern const Strategy essla_strategies[STRATEGIES];
EsslaStatus           essla_estimate_first_stage(const EsslaProduct *product, Estimate *estimate);

/* verify.c */
EsslaStatus essla_verify_stage(const EsslaMatrix *matrix, const Stage *stage, double *values);
