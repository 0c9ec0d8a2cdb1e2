#include "backends/cuda/spmm/spmm.cuh"

namespace essla
{

double spmm_cost(const Execution *, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands)
{
  const double passes = divide_up(operands->columns, SMALLER(operands->pass_columns, WIDEST_SLAB / scalar_bytes(csr->scalar)));
  return passes * (plan && plan->order.count ? active_pairs(&plan->reuse, SMALLER(plan->panel_rows, 64)) : 1);
}

} // namespace essla
