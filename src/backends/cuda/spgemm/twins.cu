// Finds twins: rows with the same columns as the row before, as in a matrix of blocks. Twins on the left have one result pattern,
// which is hashed once. Of twins on the right that a row meets together, one gives all the columns.
#include "backends/cuda/spgemm/teams.cuh"

namespace essla
{

constexpr int TWIN_LANES = 8;
constexpr int MOST_TWINS = 24; // in a run, as one team writes them all; the usual block sizes divide it

static __global__ void compare_rows(Csr csr, bool *is_twin)
{
  const int64_t  row     = thread_number() / TWIN_LANES;
  const bool     may     = row < csr.rows && row % MOST_TWINS > 0;
  const Range    own     = may ? row_range(csr.row_start, row) : Range{};
  const uint32_t length  = own.end - own.begin;
  bool           is_same = may && length <= 1 << HASH_LIMIT_BITS && own.begin - csr.row_start[row - 1] == length;
  for (uint32_t entry = own.begin + threadIdx.x % TWIN_LANES; is_same && entry < own.end; entry += TWIN_LANES)
    is_same = __ldg(csr.column + entry) == __ldg(csr.column + entry - length);
  const unsigned differing = __ballot_sync(WHOLE_WARP, !is_same) >> lane_number();
  if (row < csr.rows && threadIdx.x % TWIN_LANES == 0) is_twin[row] = differing % (1 << TWIN_LANES) == 0;
}

static EsslaStatus mark_twins(const Execution *run, const Csr &csr, bool *is_twin)
{
  return launch(compare_rows, thread_for_each(static_cast<int64_t>(csr.rows) * TWIN_LANES), run, csr, is_twin);
}

EsslaStatus find_twins(const Execution *run, const Stage *stage)
{
  Workspace &workspace = workspace_of(stage);
  if (!workspace.twin_marks || !compresses_well(stage)) return ESSLA_OK;
  const Csr  &left = stage->left, &right = stage->right;
  const bool  is_square   = left.rows == right.rows && left.row_start == right.row_start && left.column == right.column;
  bool *const right_marks = workspace.twin_marks + (is_square ? 0 : left.rows);
  workspace.twins         = {workspace.twin_marks, right_marks};
  TRY(mark_twins(run, left, workspace.twin_marks));
  return is_square ? ESSLA_OK : mark_twins(run, right, right_marks);
}

} // namespace essla
