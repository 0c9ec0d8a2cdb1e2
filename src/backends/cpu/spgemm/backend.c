/* The CPU's table for sparse times sparse. */
#include "backends/cpu/spgemm/spgemm.h"

static void release_plan(Stage *stage)
{
  NumericPlan *plan = stage->plan;
  for (int p = 0; p < plan->part_count; p++) free(plan->parts[p].room.memory);
  free(plan->methods);
  free(plan->right_likeness);
  free(plan);
}

static void describe(const Stage *stage, FILE *output)
{
  static const char *const names[METHOD_GROUPED] = {"dense", "merge", "hash", "block", "stencil"};
  const NumericPlan       *plan                  = stage->plan;
  (void)fprintf(output, "  threads: %d; rows by method", plan->part_count);
  for (int method = 0; method < METHOD_GROUPED; method++) {
    int32_t rows = 0;
    for (int p = 0; p < plan->part_count; p++) rows += plan->parts[p].rows_by_method[method];
    (void)fprintf(output, "%c %s %d", method ? ',' : ':', names[method], rows);
  }
  (void)fprintf(output, "\n");
}

const SpgemmBackend essla_cpu_spgemm = {
    .predict         = essla_cpu_predict,
    .predict_entries = essla_cpu_predict_entries,
    .analyse         = essla_cpu_analyse_stage,
    .compute         = essla_cpu_compute_stage,
    .release_plan    = release_plan,
    .describe        = describe,
};
