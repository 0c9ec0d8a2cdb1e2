// The strong connections, as a flag on each entry. The matrix itself serves as their graph.
#include "backends/cuda/multigrid/multigrid.cuh"

namespace essla
{

DEVICE bool is_coupled(const Csr &csr, int32_t row, int32_t diagonal_column, double diagonal)
{
  const Range entries = entries_of(csr, row, 1);
  for (uint32_t entry = entries.begin; entry < entries.end; entry++)
    if (couples_row(__ldg(csr.value + entry), diagonal) && __ldg(csr.column + entry) != diagonal_column) return true;
  return false;
}

// A row's first entry or two nearly always settle it, so one thread is enough.
static __global__ void scale_rows(LevelRows rows, double *scale)
{
  const int64_t row = thread_number();
  if (row >= rows.local.rows) return;
  const double diagonal = rows.diagonal[row];
  scale[row] = row_scale(diagonal, !is_coupled(rows.local, row, row, diagonal) && !is_coupled(rows.remote, row, NO_ROW, diagonal));
}

// Of the member's share.
DEVICE float strongest_ghost(const LevelRows &rows, const double *scale, int32_t node, Teams teams)
{
  float strongest = 0;
  for (int32_t i = 0; node != NO_ROW && i < rows.block; i++) {
    const int32_t row     = node * rows.block + i;
    const Range   entries = entries_of(rows.remote, row, 1);
    for (uint32_t entry = entries.begin + teams.member(); entry < entries.end; entry += teams.threads())
      strongest = fmaxf(strongest, ghost_strength(__ldg(rows.remote.value + entry), __ldg(scale + row)));
  }
  return strongest;
}

static __global__ void flag_entries(LevelRows rows, const double *scale, double threshold, Teams all_teams, bool *flags)
{
  const int32_t own = item_of(all_teams, nodes_of(rows));
  work_in_teams(all_teams, own, length_of(entries_of_node(rows, own)), [&](int32_t node, Teams teams) {
    const auto every     = [](uint32_t) { return true; };
    float      strongest = strongest_ghost(rows, scale, node, teams);
    for_each_connection(rows, scale, node, teams, every,
                        [&](uint32_t, int32_t, float strength) { strongest = fmaxf(strongest, strength); });
    strongest = reduce_team(teams, strongest, [](float a, float b) { return fmaxf(a, b); });
    for_each_connection(rows, scale, node, teams, every,
                        [&](uint32_t entry, int32_t, float strength) { flags[entry] = is_strong(strength, strongest, threshold); });
  });
}

EsslaStatus find_strong_entries(const Execution *run, const LevelRows &rows, double threshold, Teams teams, double *scale, bool *is_strong)
{
  TRY(launch(scale_rows, thread_for_each(rows.local.rows), run, rows, scale));
  return launch(flag_entries, team_for_each(nodes_of(rows), teams), run, rows, scale, threshold, teams, is_strong);
}

} // namespace essla
