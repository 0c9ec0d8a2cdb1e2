/* The CPU's table for sparse times sparse. */
#include "backends/cpu/spgemm/spgemm.h"
#include "core/names.h"

static void release_plan(NumericPlan *plan)
{
  for (int p = 0; p < plan->part_count; p++) free(plan->parts[p].room.memory);
  free(plan->methods);
  free(plan->right_likeness);
  free(plan->left.value);
  free(plan->right.value);
  free(plan->result_place);
  free(plan->by_columns);
  free(plan);
}

void essla_cpu_release_stage_plan(Stage *stage)
{
  const Stage *turned = ((NumericPlan *)stage->plan)->by_columns;
  if (turned) {
    if (turned->plan) release_plan(turned->plan);
    free(turned->row_start);
    free(turned->column);
    free(turned->value);
  }
  release_plan(stage->plan);
}

static void describe(const Stage *stage, FILE *output)
{
  static const char *const names[METHOD_GROUPED] = {"dense", "merge", "hash", "block", "stencil"};
  const NumericPlan       *plan                  = stage->plan;
  const bool               by_columns            = plan->by_columns;
  if (is_complex(stage->left.scalar)) {
    (void)fprintf(output, "  format: csr; threads: %d; complex terms are added in place\n", plan->part_count);
    return;
  }
  if (by_columns) plan = plan->by_columns->plan;
  (void)fprintf(output, "  format: %s; threads: %d; %s by method", essla_format_names[stage->format], plan->part_count,
                by_columns ? "columns" : "rows");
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
    .release_plan    = essla_cpu_release_stage_plan,
    .estimate        = essla_cpu_estimate_stage,
    .describe        = describe,
};
