// What the files of smoothed aggregation share.
//
// A team of up to a warp takes a row or a node. The teams of a warp keep in step, and the whole warp then takes any that was too long
// for its team, so a hub costs its length over 32.
#pragma once
#include "backends/cuda/spgemm/teams.cuh"
#include "core/multigrid/rules.h"
#include <utility>

namespace essla
{

constexpr int      TEAM_BLOCK   = 128; // threads
constexpr uint32_t LONGEST_EACH = 64;  // entries for each member of a team; beyond that the rest of its warp would wait too long

// Aggregates::own has a flag for each local entry.
__host__ __device__ inline const bool *strong_entries(const Aggregates &aggregates)
{
  return static_cast<const bool *>(aggregates.own);
}

__host__ __device__ inline int32_t nodes_of(const LevelRows &rows)
{
  return rows.local.rows / rows.block;
}

// The smallest teams in which an item of the mean length has at most `each` entries for each member.
inline Teams teams_for(double entries, int32_t items, double each)
{
  const int bits = bits_to_reach(entries / LARGER(items, 1) / each);
  return {SMALLER(bits, WARP_BITS)};
}

inline Grid team_for_each(int32_t items, Teams teams)
{
  return {divide_up(static_cast<int64_t>(items) << teams.bits, TEAM_BLOCK), TEAM_BLOCK};
}

// Of `count` rows from `first` on. There are none for a negative `first`, or in an absent block.
DEVICE Range entries_of(const Csr &csr, int32_t first, int32_t count)
{
  if (first < 0 || csr.entries == 0) return {};
  return {static_cast<uint32_t>(__ldg(csr.row_start + first)), static_cast<uint32_t>(__ldg(csr.row_start + first + count))};
}

DEVICE Range entries_of_node(const LevelRows &rows, int32_t node)
{
  return entries_of(rows.local, node * rows.block, rows.block);
}

// Always in the same order, and every member gets the result. Whole warps call this and the next two.
template <typename T, typename Combine> DEVICE T reduce_team(Teams teams, T value, Combine combine)
{
  for (int distance = teams.threads() / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
  return value;
}

DEVICE bool any_in_team(Teams teams, bool holds)
{
  return (__ballot_sync(WHOLE_WARP, holds) >> (lane_number() - teams.member()) << (WARP - teams.threads())) != 0;
}

// Calls work(item, teams) with the team's item, or with NO_ROW if it has none.
template <typename Work> DEVICE void work_in_teams(Teams teams, int32_t item, uint32_t length, Work work)
{
  const bool is_long = length > LONGEST_EACH << teams.bits;
  work(is_long ? NO_ROW : item, teams);
  for (unsigned owners = __ballot_sync(WHOLE_WARP, is_long && teams.member() == 0); owners; owners &= owners - 1)
    work(__shfl_sync(WHOLE_WARP, item, __ffs(owners) - 1), Teams{WARP_BITS});
}

DEVICE int32_t item_of(Teams teams, int32_t items)
{
  return teams.in_grid() < static_cast<uint32_t>(items) ? static_cast<int32_t>(teams.in_grid()) : NO_ROW;
}

// strength.cu. `scale` gets each row's, and `is_strong` a flag for each local entry.
EsslaStatus find_strong_entries(const Execution *run, const LevelRows &rows, double threshold, Teams teams, double *scale, bool *is_strong);

// Calls use(entry, neighbour, strength) for the member's share of the node's entries that `is_wanted`. Its own columns have no strength.
template <typename Wanted, typename Use>
DEVICE void for_each_connection(const LevelRows &rows, const double *scale, int32_t node, Teams teams, Wanted is_wanted, Use use)
{
  for (int32_t component = 0; node != NO_ROW && component < rows.block; component++) {
    const int32_t row       = node * rows.block + component;
    const Range   entries   = row_range(rows.local.row_start, row);
    const double  own_scale = __ldg(scale + row);
#pragma unroll 4
    for (uint32_t entry = entries.begin + teams.member(); entry < entries.end; entry += teams.threads()) {
      if (!is_wanted(entry)) continue;
      const int32_t column = __ldg(rows.local.column + entry), neighbour = column / static_cast<uint32_t>(rows.block);
      const float   strength =
          entry_strength(__ldg(rows.local.value + entry), own_scale, __ldg(scale + column), column - neighbour * rows.block == component);
      use(entry, neighbour, neighbour == node ? 0 : strength);
    }
  }
}

// The entries of the backend's table.
EsslaStatus aggregate(const Execution *run, const LevelRows *rows, double threshold, Aggregates *aggregates);
void        release_aggregates(Aggregates *aggregates);
EsslaStatus factor_modes(const Execution *run, const LevelRows *rows, const Aggregates *aggregates, int32_t modes, const double *fine,
                         double *tentative, double *coarse);
EsslaStatus find_prolongator(const Execution *run, const LevelRows *rows, const Tentative *tentative, int32_t **row_start, int32_t **column,
                             int32_t *entries);
EsslaStatus smooth(const Execution *run, const LevelRows *rows, const Tentative *tentative, double damping, const Csr *pattern,
                   double *values);

} // namespace essla
