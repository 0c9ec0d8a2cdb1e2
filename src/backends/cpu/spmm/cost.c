/* What a product costs. */
#include "backends/cpu/spmm/spmm.h"

double essla_cpu_spmm_cost(const Execution *run, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands)
{
  (void)run;
  const int    widest = operands->x.column_stride == 1 ? WIDEST_PASS : 32;
  const double passes =
      (double)divide_up(operands->columns, operands->pass_columns) + (operands->pass_columns > widest ? operands->columns : 0);
  if (!plan) return passes * csr->entries;
  return passes * (csr->entries + 2 * active_pairs(&plan->reuse, plan->panel_rows)) * (plan->reordered ? 1.1 : 1);
}
