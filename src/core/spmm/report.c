/* What a matrix tells about its products with dense matrices. */
#include "core/matrix.h"
#include "core/precision/precision.h"

static int64_t packed_bytes(const SpmmPlan *plan)
{
  return plan->bytes + plan->order.count * (int64_t)sizeof *plan->order.row;
}

static int64_t own_count(const EsslaMatrix *matrix, EsslaOperation operation, EsslaCount which)
{
  const SpmmState *state = &matrix->operands[operation].spmm;
  switch (which) {
  case ESSLA_COUNT_SPMM_PACKED_PRODUCTS: return state->packed_products;
  case ESSLA_COUNT_SPMM_IN_PLACE_PRODUCTS: return state->in_place_products;
  case ESSLA_COUNT_SPMM_ANALYSES: return state->analyses;
  case ESSLA_COUNT_SPMM_LOADS: return state->loads;
  case ESSLA_COUNT_SPMM_PACKED_BYTES: return packed_bytes(&state->plan);
  case ESSLA_COUNT_SPMM_WORKSPACE_BYTES: return (int64_t)matrix->workspace_bytes;
  case ESSLA_COUNT_SPMM_PANEL_ROWS: return state->plan.panel_rows;
  case ESSLA_COUNT_SPMM_PASS_COLUMNS: return state->pass_columns;
  case ESSLA_COUNT_SPMM_REORDERED_ROWS: return state->plan.reordered ? state->plan.order.count : 0;
  default: return state->plan.entries[which - ESSLA_COUNT_SPMM_DIAGONAL_ENTRIES];
  }
}

/* A matrix keeps the history of its earlier twins. Its other counts are the present one's. */
int64_t essla_spmm_count(const EsslaMatrix *matrix, EsslaOperation operation, EsslaCount which)
{
  const EsslaMatrix *worker = dense_worker(matrix);
  if (worker == matrix) return own_count(matrix, operation, which);
  const int64_t count = own_count(worker, operation, which);
  if (which == ESSLA_COUNT_SPMM_PACKED_BYTES) return count + essla_twin_bytes(matrix, operation);
  return which <= ESSLA_COUNT_SPMM_LOADS ? count + own_count(matrix, operation, which) : count;
}

static void describe_plan(const SpmmState *state, double entries, FILE *output)
{
  static const char *const kinds[SPMM_KINDS][2] = {
      [SPMM_DIAGONAL] = {"diagonal", "the tiles of vector products"},
      [SPMM_BLOCK]    = {"block", "the tiles of vector products"},
      [SPMM_DENSE]    = {"dense", "the panel's rows use most of each other's columns"},
      [SPMM_HEAVY]    = {"heavy", "the panel's rows share columns, so they share rows of the dense operand"},
      [SPMM_LIGHT]    = {"light", "too little is shared, so the rows are read from the CSR arrays"},
  };
  const SpmmPlan *plan = &state->plan;
  if (entries_in(&plan->reuse) > 0)
    (void)fprintf(output, "  %lld bytes; panels of %d rows %s, which use each of their columns %.1f times\n", (long long)packed_bytes(plan),
                  plan->panel_rows, plan->reordered ? "reordered by similarity" : "in their own order",
                  entries_in(&plan->reuse) / active_pairs(&plan->reuse, plan->panel_rows));
  for (int kind = 0; kind < SPMM_KINDS; kind++)
    if (plan->entries[kind])
      (void)fprintf(output, "  %-8s %5.1f%% of the entries: %s\n", kinds[kind][0], 100 * (double)plan->entries[kind] / entries,
                    kinds[kind][1]);
}

void essla_describe_spmm(const EsslaMatrix *matrix, EsslaOperation operation, FILE *output)
{
  const int64_t packed     = essla_spmm_count(matrix, operation, ESSLA_COUNT_SPMM_PACKED_PRODUCTS);
  const int64_t in_place   = essla_spmm_count(matrix, operation, ESSLA_COUNT_SPMM_IN_PLACE_PRODUCTS);
  matrix                   = dense_worker(matrix);
  const Operand   *operand = &matrix->operands[operation];
  const SpmmState *state   = &operand->spmm;
  if (!state->has_plan && state->columns_on_pattern == 0) return;
  (void)fprintf(output,
                "%sproducts with dense matrices (%lld packed, %lld in place so far): ", operation == ESSLA_NORMAL ? "" : "transposed ",
                (long long)packed, (long long)in_place);
  const char *reason = essla_reason_not_to_pack_spmm(matrix, operation, state->columns);
  if (state->is_loaded) (void)fputs("packed\n", output);
  else if (state->pass_columns == 0 && state->columns > 0) (void)fputs("as vectors, because there are so few columns\n", output);
  else if (reason) (void)fprintf(output, "in place, because %s\n", reason);
  else (void)fputs("the next one packs\n", output);
  if (state->pass_columns > 0)
    (void)fprintf(output, "  the latest took its %d columns in passes of %d; workspace: %zu bytes\n", state->columns, state->pass_columns,
                  matrix->workspace_bytes);
  if (state->has_plan) describe_plan(state, operand->csr.entries, output);
}
