// The GPU's table for products with dense matrices, and the order of a product's kernels.
#include "backends/cuda/spmm/spmm.cuh"

namespace essla
{

static LightRows light_rows(const Csr &csr, const SpmmPlan *plan)
{
  if (plan) return static_cast<const Layout *>(plan->layout)->light;
  return {csr.rows, static_cast<uint32_t>(csr.entries) + csr.rows, nullptr, nullptr, nullptr};
}

// Memory is read in sectors of 32 bytes, so a scattered read of a column-major X wastes most of each. Both sides count rows of X.
bool repays_repacking(const Csr &csr, const SpmmPlan *plan, const DenseOperands &operands)
{
  constexpr double REPACKING = 3; // a read and a write of memory, against a read of the second-level cache
  if (operands.x.column_stride == 1) return false;
  const double in_sector = 32 / scalar_bytes(csr.scalar);
  double       wasted    = (plan ? plan->entries[SPMM_LIGHT] + plan->entries[SPMM_BLOCK] : csr.entries) * (in_sector - 1);
  if (const Layout *layout = plan ? static_cast<const Layout *>(plan->layout) : nullptr)
    wasted += layout->staged_sectors * in_sector - layout->staged_rows;
  return wasted > REPACKING * csr.columns;
}

// X's copy comes first, and then the light rows' partial sums.
static size_t repacked_bytes(const Csr &csr, const SpmmPlan *plan, const DenseOperands &operands)
{
  const int64_t bytes = int64_t{csr.columns} * operands.columns * scalar_bytes(csr.scalar);
  return repays_repacking(csr, plan, operands) ? round_up(bytes, sizeof(float)) : 0;
}

static size_t workspace_bytes(const Execution *, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands)
{
  return repacked_bytes(*csr, plan, *operands) + light_workspace_bytes(*csr, light_rows(*csr, plan), operands->columns);
}

static EsslaStatus multiply(const Execution *run, const Csr *csr, const SpmmPlan *plan, const DenseOperands *given)
{
  DenseOperands operands = *given;
  if (plan && plan->entries[SPMM_DIAGONAL]) TRY(multiply_diagonal_tiles(run, *csr, *plan->tiles, operands));
  if (const size_t bytes = repacked_bytes(*csr, plan, operands)) {
    TRY(repack(run, csr->scalar, csr->columns, operands.columns, operands.workspace, &operands.x));
    operands.workspace = static_cast<char *>(operands.workspace) + bytes;
  }
  if (plan) {
    const Layout &layout = *static_cast<const Layout *>(plan->layout);
    if (plan->entries[SPMM_BLOCK]) TRY(multiply_block_tiles(run, *csr, *plan->tiles, operands));
    if (layout.dense_panels) TRY(multiply_dense_panels(run, *csr, layout, operands));
    if (layout.heavy_panels) TRY(multiply_heavy_panels(run, *csr, layout, operands));
  }
  const LightRows rows = light_rows(*csr, plan);
  return rows.count ? multiply_light_rows(run, *csr, rows, operands) : ESSLA_OK;
}

static constexpr SpmmBackend make_table()
{
  SpmmBackend spmm            = {};
  spmm.last_scalar            = ESSLA_SCALAR_BFLOAT16;
  spmm.most_vectors           = 2; // a vector product is more than twice as fast as the narrowest slab
  spmm.panel_rows             = {FEWEST_PANEL_ROWS, MOST_PANEL_ROWS};
  spmm.pass_columns           = {8, 256};
  spmm.measure_reuse          = measure_reuse;
  spmm.cluster                = cluster_rows;
  spmm.charge                 = charge_spmm;
  spmm.pack                   = pack_panels;
  spmm.release_layout         = release_layout;
  spmm.load                   = load_panels;
  spmm.workspace_bytes        = workspace_bytes;
  spmm.apply                  = multiply;
  spmm.sample_workspace_bytes = sample_workspace_bytes;
  spmm.sample                 = sample;
  return spmm;
}

} // namespace essla

const SpmmBackend essla_cuda_spmm = essla::make_table();
