// The CUDA backend's table for sparse times sparse, and its view.
#include "backends/cuda/spgemm/spgemm.cuh"

namespace essla
{

static void describe_product(const Stage *stage, FILE *output)
{
  const Workspace &workspace = workspace_of(stage);
  int32_t          hashed = 0, marked = 0, overflows = 0;
  for (int32_t i = 0; i < workspace.chunk_count; i++) {
    const Tally &tally = workspace.chunks[i].tally;
    for (int bin = 0; bin < BINS; bin++)
      (is_hashed(stage, bin % LENGTH_CLASSES + SHORTEST_BITS, bin / LENGTH_CLASSES) ? hashed : marked) += workspace.block * tally.rows[bin];
    overflows += tally.overflows;
  }
  (void)fprintf(output, "  hash: %d rows, %d of them longer than their predicted tables\n", hashed, overflows);
  (void)fprintf(output, "  bitmap: %d long rows\n", marked);
  if (workspace.block > 1) (void)fprintf(output, "  summed in blocks of %d x %d\n", workspace.block, workspace.block);
  (void)fprintf(output, "  workspace: %zu bytes, for %d chunk%s of rows\n", workspace.bytes, workspace.chunk_count,
                workspace.chunk_count > 1 ? "s" : "");
}

static constexpr SpgemmBackend make_spgemm_table()
{
  SpgemmBackend table   = {};
  table.predict         = predict_product;
  table.predict_entries = predict_entries;
  table.estimate        = estimate_product;
  table.analyse         = analyse_product;
  table.compute         = compute_product;
  table.release_plan    = release_workspace;
  table.describe        = describe_product;
  return table;
}

} // namespace essla

const SpgemmBackend essla_cuda_spgemm = essla::make_spgemm_table();
