/* What a product with a vector costs, tile by tile or in place. */
#include "core/error.h"
#include "core/memory.h"
#include "core/model/model.h"
#include "core/precision/precision.h"
#include <math.h>

void essla_charge_tile(Cost *cost, const TileRules *rules, const TileLoad *tile)
{
  double values = tile->slots;
  if (tile->form == ESSLA_KERNEL_DIAGONAL) {
    values -= tile->constants;
    charge(cost, PER_PANEL, 1);
    charge(cost, PER_DIAGONAL_ROW, tile->rows);
    charge(cost, PER_DIAGONAL_SLOT, values * rules->narrowness);
    charge(cost, PER_CONSTANT_SLOT, tile->constants * rules->narrowness);
    charge(cost, PER_MIRROR_SLOT, tile->mirrors);
  } else if (tile->form == ESSLA_KERNEL_BALANCED) {
    charge(cost, PER_SEGMENT, 1);
    charge(cost, PER_BALANCED_ENTRY, tile->slots);
  } else if (tile->form == ESSLA_KERNEL_DENSE) {
    charge(cost, PER_SEGMENT, 1);
    charge(cost, PER_DENSE_COLUMN, tile->slots * rules->narrowness);
  } else {
    charge(cost, PER_PANEL, 1);
    charge(cost, PER_SLICED_ROW, tile->rows);
    if (tile->block == 1) charge(cost, PER_SLICED_SLOT, tile->slots);
    else {
      charge(cost, PER_BLOCK_COLUMN, tile->slots / tile->block);
      charge(cost, PER_BLOCK_SLOT, tile->slots * rules->narrowness);
    }
  }
  if (tile->coding == CODING_FP64) charge(cost, PER_FP64_VALUE, values);
  else if (tile->coding == CODING_FP16 || tile->coding == CODING_DICTIONARY) charge(cost, PER_CODED_VALUE, values);
}

/* All but the matrix: the launch, the threads, and as much of the vectors as its entries can reach. y is read before it is written. */
void essla_charge_pass(Cost *cost, const EsslaMatrix *matrix, const Csr *csr, int vector_bytes)
{
  enum { LINE_VALUES = 8 };
  const double reach = (double)LINE_VALUES * csr->entries, x = SMALLER(reach, csr->columns), y = csr->rows;
  charge(cost, PER_LAUNCH, 1);
  charge_team(cost, matrix->backend->threads_for(&matrix->run, (int64_t)csr->entries + csr->rows));
  cost->working_set += vector_bytes * (x + y);
  cost->bytes += vector_bytes * (x + (matrix->backend->device == ESSLA_DEVICE_CPU ? 2 : 1) * y);
}

static void charge_stream(Cost *cost, double bytes)
{
  cost->bytes += bytes;
  cost->working_set += bytes;
}

/* In place. A row's first few entries cost more than the rest, which a deeper loop takes. */
void essla_charge_rows(Cost *cost, const Csr *csr, EsslaOperation operation, const Locality *locality)
{
  enum { SHORT_ROW = 16 };
  const double entries = csr->entries, first = SMALLER(entries, (double)SHORT_ROW * csr->rows);
  charge(cost, PER_CSR_ROW, csr->rows);
  charge(cost, PER_CSR_UNEVEN_ROW, locality->uneven_rows * csr->rows);
  charge(cost, PER_CSR_ENTRY, first);
  charge(cost, PER_CSR_LONG_ENTRY, entries - first);
  charge(cost, PER_CSR_TRANSPOSED_ENTRY, operation == ESSLA_TRANSPOSE ? entries : 0);
  charge(cost, PER_CSR_CHAIN_ENTRY, locality->longest_row);
  charge_stream(cost, (sizeof(double) + sizeof(int32_t)) * entries + sizeof(int32_t) * (double)csr->rows);
  cost->imbalance = LARGER(1, cost->threads * locality->longest_row / LARGER(entries, 1));
}

/* Returns the steps of the tile's longest lane. */
static double read_details(const TileRules *rules, const Tile *tile, const uint8_t *pattern, TileLoad *load)
{
  if (tile->form == ESSLA_KERNEL_DIAGONAL) {
    const Diagonal *diagonals = (const Diagonal *)pattern;
    for (int d = 0; d < tile->panel.diagonals; d++) {
      load->constants += diagonals[d].storage == STORAGE_CONSTANT ? PANEL_ROWS : 0;
      load->mirrors += diagonals[d].storage == STORAGE_MIRROR ? PANEL_ROWS : 0;
    }
    return tile->panel.diagonals;
  }
  const uint8_t *lengths = ((const SliceHeader *)pattern)->length;
  load->slots            = 0;
  for (int row = 0; row < tile->panel.kept_rows; row += rules->slice_rows)
    load->slots += lengths[row] * rules->slice_rows * tile->block * tile->block;
  return chain_steps(lengths[0] * tile->block, tile->block);
}

static void charge_tiles(Cost *cost, const Plan *plan, const Tile *tiles, const uint8_t *pattern, double *gathered)
{
  double longest = 0;
  for (const Tile *tile = tiles; tile < tiles + tile_count(plan); tile++) {
    if (tile->form == FORM_COVERED) continue;
    TileLoad load  = {.form = tile->form, .block = tile->block, .coding = tile->coding, .slots = value_slots(tile)};
    double   steps = (double)tile->entries / plan->rules.slice_rows;
    if (tile->form == ESSLA_KERNEL_DENSE) load.slots = tile->segment.span;
    if (!is_segment(tile)) {
      load.rows = tile->panel.kept_rows * tile->block;
      steps     = pattern ? read_details(&plan->rules, tile, pattern + tile->index_offset, &load) : 0;
    }
    essla_charge_tile(cost, &plan->rules, &load);
    longest = LARGER(longest, steps);
    if (tile->form != ESSLA_KERNEL_DIAGONAL && tile->form != ESSLA_KERNEL_DENSE)
      *gathered += (double)tile->entries / tile->block / tile->block;
  }
  charge(cost, PER_CHAIN_STEP, longest);
}

/* Of a loaded plan. It adds the reads of x that are gathered one by one. */
EsslaStatus essla_charge_plan(Cost *cost, const EsslaMatrix *matrix, const Plan *plan, bool in_detail, double *gathered)
{
  Tile             *tiles   = NULL;
  uint8_t          *pattern = NULL;
  const EsslaStatus status  = essla_fetch_plan(matrix, plan, &tiles, in_detail ? &pattern : NULL);
  if (status == ESSLA_OK) charge_tiles(cost, plan, tiles, pattern, gathered);
  charge_stream(cost, (double)essla_plan_bytes(plan));
  free(tiles);
  free(pattern);
  return status;
}

static void charge_reads(Cost *cost, const Csr *csr, const Locality *locality, double gathered)
{
  const double resident = essla_resident_share(sizeof(double) * (double)csr->columns, cost->rates[PER_FAR_CACHE] / 2);
  charge(cost, PER_SCATTERED_READ, gathered * locality->scattered);
  charge(cost, PER_NEAR_READ, gathered * locality->near);
  charge(cost, PER_FAR_READ, gathered * locality->far);
  charge(cost, PER_MEMORY_READ, gathered * locality->far * (1 - resident));
}

/* As the matrix would run it now. */
EsslaStatus essla_charge_vector_product(Cost *cost, const EsslaMatrix *matrix, EsslaOperation operation)
{
  const Operand *operand  = &matrix->operands[operation];
  const Split   *split    = split_of(matrix, operation);
  const bool     scatters = operation == ESSLA_TRANSPOSE && !operand->is_loaded && matrix->backend->apply_transposed_in_place;
  const Csr     *csr = operation == ESSLA_TRANSPOSE && !matrix->transposed_pattern ? &matrix->operands[ESSLA_NORMAL].csr : &operand->csr;
  double         gathered = operand->is_loaded ? 0 : csr->entries;
  Locality       locality;
  TRY(essla_measure_locality(matrix, csr, operand->is_loaded && !split ? &operand->plan : NULL, &locality));
  essla_charge_pass(cost, matrix, &operand->csr, sizeof(double));
  if (scatters) cost->threads = 1;
  if (operand->is_loaded) TRY(essla_charge_plan(cost, matrix, &operand->plan, true, &gathered));
  else essla_charge_rows(cost, csr, operation, &locality);
  if (split && split->parts[WIDE_PART].entries > 0) {
    essla_charge_pass(cost, matrix, &split->parts[WIDE_PART], sizeof(double));
    TRY(essla_charge_plan(cost, matrix, &split->wide_plan, true, &gathered));
  }
  charge_reads(cost, csr, &locality, gathered);
  return ESSLA_OK;
}

/* The steps of one lane that take as long as the whole product's bytes. */
double essla_free_steps(const Cost *product)
{
  const double step = product->rates[PER_CHAIN_STEP];
  return step > 0 ? product->bytes * essla_byte_time(product) / step : INFINITY;
}

/* The least share of its span that a segment must fill, for a bit a column to beat two bytes an entry. */
float essla_least_dense_fill(const TileRules *rules, const Cost *pass)
{
  enum { STEPS = 16 };
  const double byte_time = essla_byte_time(pass), entries = rules->longest_segment;
  const Cost   none     = {.rates = pass->rates, .threads = pass->threads, .imbalance = 1};
  Cost         balanced = none;
  essla_charge_tile(&balanced, rules, &(TileLoad){.form = ESSLA_KERNEL_BALANCED, .slots = entries});
  balanced.bytes = (sizeof(double) + 2) * entries;
  for (int step = 1; step <= STEPS; step++) {
    const double span  = entries * STEPS / step;
    Cost         dense = none;
    essla_charge_tile(&dense, rules, &(TileLoad){.form = ESSLA_KERNEL_DENSE, .slots = span});
    dense.bytes = sizeof(double) * entries + span / 8;
    if (essla_time_with(&dense, byte_time) < essla_time_with(&balanced, byte_time)) return (float)step / STEPS;
  }
  return 2;
}
