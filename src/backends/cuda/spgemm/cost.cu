// What a sparse product costs, from the classes of its rows. The GPU has the one kernel, on CSR.
#include "backends/cuda/spgemm/spgemm.cuh"

namespace essla
{

static void charge_phases(const Stage *stage, const RowCensus &census, Estimate *estimate)
{
  constexpr double LONGEST_PIECE = 512; // each piece of a longer row searches all its lists
  const Csr       &left = stage->left, &right = stage->right;
  const Prediction all      = prediction_from(census, right.columns);
  Cost            *symbolic = &estimate->symbolic, *numeric = &estimate->numeric;
  charge(symbolic, PER_SYMBOLIC, 1);
  charge(symbolic, PER_SYMBOLIC_ROW, left.rows);
  charge(symbolic, PER_SYMBOLIC_LIST, left.entries);
  charge(symbolic, PER_FOUND_TERM, all.multiplications);
  charge(symbolic, PER_SYMBOLIC_ENTRY, all.entries);
  charge(numeric, PER_NUMERIC, 1);
  charge(numeric, PER_SUM_ROW, left.rows);
  charge(numeric, PER_SUM_LIST, left.entries);
  charge(numeric, PER_SUM_TERM, all.multiplications);
  charge(numeric, PER_SUM_INDIRECT_TERM, right.source ? all.multiplications : 0);
  charge(numeric, PER_SUM_ENTRY, all.entries);
  double heaviest = 0;
  for (int which = 0; which < ROW_CLASSES; which++) {
    const RowClass &rows = census.classes[which];
    if (rows.rows == 0) continue;
    const double pieces = class_entries(census.classes, which, right.columns) / rows.rows / LONGEST_PIECE;
    if (pieces > 1) charge(numeric, PER_SUM_WIDE_TERM, rows.multiplications);
    heaviest = LARGER(heaviest, rows.multiplications / rows.rows / LARGER(pieces, 1));
  }
  charge(numeric, PER_SUM_CHAIN_TERM, heaviest);
  numeric->bytes = numeric->working_set = (sizeof(double) + sizeof(int32_t)) * (1.0 * left.entries + right.entries + all.entries);
}

EsslaStatus estimate_product(const Execution *run, const Stage *stage, int count, Estimate *estimates)
{
  RowCensus census;
  TRY(count_classes(run, stage->left, stage->right, &census));
  for (Estimate *estimate = estimates; estimate < estimates + count; estimate++) {
    Strategy &strategy = estimate->strategy;
    if (strategy.format == ESSLA_FORMAT_AUTO) strategy = {strategy.name, ESSLA_FORMAT_CSR, ESSLA_ACCUMULATOR_AUTO};
    estimate->applies = strategy.format == ESSLA_FORMAT_CSR && strategy.accumulator == ESSLA_ACCUMULATOR_AUTO;
    charge_phases(stage, census, estimate);
  }
  return ESSLA_OK;
}

} // namespace essla
