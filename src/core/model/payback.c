/* When packing repays itself: once the products in place have lost as much as it costs. That bounds the regret by the cost.
   Before a pattern is analysed, only its sizes are known, and half of it is taken to have a structure. */
#include "core/model/model.h"
#include "core/solve/fused.h"
#include <math.h>

static const double LIKELY_STRUCTURE = 0.5, LIKELY_UNEVENNESS = 0.15;
/* With dense operands, tiles save up to half of a product but may take a launch more. A new order seldom saves a fifth. */
static const double LIKELY_TILING_GAIN = 0.25, LIKELY_REORDERING_GAIN = 0.1;

/* With fewer, a packed copy's fixed 3 kB would be over a quarter of the matrix. */
enum { FEWEST_ENTRIES = 1024 };

/* Loads that only just repay themselves would never repay the analysis. */
static const double LOAD_MARGIN = 1.5;

static void charge_packers(Cost *cost, const EsslaMatrix *matrix, const Csr *csr)
{
  charge_team(cost, matrix->backend->threads_for(&matrix->run, (int64_t)csr->entries + csr->rows));
}

void essla_charge_analysis(Cost *cost, const EsslaMatrix *matrix, EsslaOperation operation)
{
  const Csr *csr = &matrix->operands[operation].csr;
  charge_packers(cost, matrix, csr);
  charge(cost, PER_ANALYSIS, 1);
  charge(cost, PER_ANALYSIS_ROW, csr->rows);
  charge(cost, PER_ANALYSIS_ENTRY, csr->entries);
  if (operation == ESSLA_TRANSPOSE && matrix->backend->apply_transposed_in_place) charge(cost, PER_TRANSPOSE_ENTRY, csr->entries);
}

/* A transpose reads its values out of order. */
void essla_charge_load(Cost *cost, const EsslaMatrix *matrix, EsslaOperation operation)
{
  const Csr *csr = &matrix->operands[operation].csr;
  charge_packers(cost, matrix, csr);
  charge(cost, PER_LOAD, 1);
  charge(cost, PER_LOAD_ENTRY, csr->entries);
  if (operation == ESSLA_TRANSPOSE) charge(cost, PER_PERMUTED_VALUE, csr->entries);
}

void essla_charge_dense_analysis(Cost *cost, const EsslaMatrix *matrix, EsslaOperation operation, bool reorders)
{
  const Csr *csr = &matrix->operands[operation].csr;
  charge(cost, PER_SPMM_ANALYSIS, 1);
  charge(cost, PER_SPMM_ANALYSIS_ENTRY, (double)csr->entries + csr->rows);
  if (reorders) charge(cost, PER_SPMM_REORDER_ENTRY, (double)csr->entries + csr->rows);
}

static double time_in_place(const EsslaMatrix *matrix, EsslaOperation operation, int vector_bytes)
{
  const bool     scatters = operation == ESSLA_TRANSPOSE && matrix->backend->apply_transposed_in_place;
  const Csr     *csr      = &matrix->operands[scatters ? ESSLA_NORMAL : operation].csr;
  const Locality likely   = {.uneven_rows = LIKELY_UNEVENNESS, .longest_row = (double)csr->entries / csr->rows};
  Cost           cost     = no_cost(matrix);
  essla_charge_pass(&cost, matrix, &matrix->operands[operation].csr, vector_bytes);
  if (scatters) cost.threads = 1;
  essla_charge_rows(&cost, csr, operation, &likely);
  return essla_time(&cost);
}

/* As if every panel had the mean row, in one form. Its values are as wide as the vectors'. */
static double time_packed(const EsslaMatrix *matrix, const Csr *csr, EsslaKernel form, int vector_bytes)
{
  const TileRules rules  = matrix->backend->tile_rules(&matrix->run);
  const bool      sliced = form == ESSLA_KERNEL_SLICED;
  const double    panels = (double)divide_up(csr->rows, PANEL_ROWS), length = (double)csr->entries / csr->rows;
  const double    slots = sliced ? csr->entries : panels * PANEL_ROWS * length;
  Cost            cost  = no_cost(matrix);
  essla_charge_pass(&cost, matrix, csr, vector_bytes);
  essla_charge_tile(&cost, &rules,
                    &(TileLoad){form, 1, vector_bytes == sizeof(double) ? CODING_FP64 : CODING_FP32, csr->rows, slots, 0, 0});
  charge(&cost, PER_PANEL, panels - 1);
  charge(&cost, PER_CHAIN_STEP, SMALLER(length, SHORTEST_CUT_ROW));
  const double bytes = slots * vector_bytes + panels * sizeof(Tile) + (sliced ? 2 * slots + panels * sizeof(SliceHeader) : 0);
  cost.bytes += bytes;
  cost.working_set += bytes;
  return essla_time(&cost);
}

static int64_t products_to_repay(double cost, double gain)
{
  return gain > 0 && cost < gain * INT32_MAX ? (int64_t)ceil(cost / gain) : NEVER_REPAID;
}

Payback essla_vector_payback(const EsslaMatrix *matrix, EsslaOperation operation, int vector_bytes)
{
  const Operand *operand = &matrix->operands[operation];
  const Csr     *csr     = &operand->csr;
  if (csr->entries < FEWEST_ENTRIES) return (Payback){NEVER_REPAID, NEVER_REPAID};
  const double structure = operand->has_plan ? (double)operand->plan.structured_entries / csr->entries : LIKELY_STRUCTURE;
  const double gain      = time_in_place(matrix, operation, vector_bytes) -
                      structure * time_packed(matrix, csr, ESSLA_KERNEL_DIAGONAL, vector_bytes) -
                      (1 - structure) * time_packed(matrix, csr, ESSLA_KERNEL_SLICED, vector_bytes);
  Cost analysis = no_cost(matrix), load = analysis;
  essla_charge_analysis(&analysis, matrix, operation);
  essla_charge_load(&load, matrix, operation);
  return (Payback){products_to_repay(essla_time(&analysis) + essla_time(&load), gain),
                   products_to_repay(LOAD_MARGIN * essla_time(&load), gain)};
}

static int64_t columns_to_repay(double cost, double gain, int32_t columns)
{
  return products_to_repay(cost, gain / columns);
}

SpmmPayback essla_dense_payback(const EsslaMatrix *matrix, EsslaOperation operation, int32_t columns)
{
  const Csr    *csr      = &matrix->operands[operation].csr;
  DenseOperands operands = {.x = {NULL, columns, 1}, .y = {NULL, columns, 1}, .columns = columns};
  const double  in_place = essla_choose_pass(matrix, csr, NULL, &operands);
  const double  gain     = LIKELY_TILING_GAIN * (in_place - 2 * essla_rates(matrix->backend->device)[PER_SPMM_LAUNCH]);
  Cost          analysis = no_cost(matrix), reordering = analysis, load = analysis;
  essla_charge_dense_analysis(&analysis, matrix, operation, false);
  essla_charge_dense_analysis(&reordering, matrix, operation, true);
  essla_charge_load(&load, matrix, operation);
  return (SpmmPayback){.columns                = columns,
                       .columns_per_analysis   = columns_to_repay(essla_time(&analysis) + essla_time(&load), gain, columns),
                       .columns_per_reordering = columns_to_repay(essla_time(&reordering), LIKELY_REORDERING_GAIN * in_place, columns),
                       .columns_per_load       = columns_to_repay(essla_time(&load), gain, columns)};
}

/* For each column, in fp32. Its arithmetic takes about as long as the far cache's bytes. */
static double iteration_time(const EsslaMatrix *matrix, const Operand *operand, int32_t columns)
{
  enum { VECTORS = 4, VECTOR_PASSES = 10 }; /* those of CG */
  const double packed = (double)(operand->plan.pattern_bytes + operand->plan.value_bytes),
               vector = (double)operand->csr.rows * sizeof(float);
  Cost cost           = no_cost(matrix);
  charge_packers(&cost, matrix, &operand->csr);
  cost.working_set = packed + VECTORS * vector * columns;
  return (packed / columns + VECTOR_PASSES * vector) * LARGER(essla_byte_time(&cost), cost.rates[PER_FAR_BYTE] / cost.threads);
}

bool essla_iterates_faster_alone(const EsslaMatrix *matrix, EsslaOperation operation, int32_t columns)
{
  const Operand *operand = &matrix->operands[operation];
  return operand->is_loaded && iteration_time(matrix, operand, 1) < iteration_time(matrix, operand, columns);
}
