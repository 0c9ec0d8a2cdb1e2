// The prolongator's pattern, counted and then listed for each node. A team holds the aggregates of a node's entries in registers, and
// peels them off from the least. Entries beyond the registers are read again each time; only a hub could have very many.
#include "backends/cuda/multigrid/multigrid.cuh"

namespace essla
{

constexpr int    HELD_AGGREGATES = 8;   // by each member
constexpr double MEAN_HELD       = 7.7; // leaves room for the nodes of a mesh, which are seldom far above their mean

// Without `column`, each row's length goes after it in row_start, and is added to `entries`.
struct Listing {
  LevelRows  rows;
  Aggregates aggregates;
  Tentative  tentative; // whose own pointer to the aggregates is the host's
  int32_t   *row_start, *column;
  int64_t   *entries;
};

// NO_AGGREGATE is NONE here.
struct Node {
  int32_t  first_row;
  uint32_t own        = NONE;
  bool     drops_weak = false;
  Range    entries    = {};

  // Whole warps call it.
  __device__ Node(const Listing &work, int32_t node, Teams teams) : first_row(node * work.rows.block)
  {
    const int32_t *const of_row = work.aggregates.of_row;
    for (int32_t i = 0; node != NO_ROW && i < work.rows.block; i++) own = min(own, __ldg(of_row + first_row + i));
    if (own != NONE) entries = entries_of_node(work.rows, node);
    if (is_hub(length_of(entries), work.rows.block)) entries = {};
    const bool is_full    = own == NONE || has_every_mode(&work.tentative, own);
    bool       meets_full = false;
    for (uint32_t entry = entries.begin + teams.member(); !is_full && !meets_full && entry < entries.end; entry += teams.threads())
      meets_full = strong_entries(work.aggregates)[entry] && has_every_mode(&work.tentative, of_row[work.rows.local.column[entry]]);
    drops_weak = drops_weak_connections(is_full, any_in_team(teams, meets_full));
  }

  __device__ uint32_t aggregate_at(const Listing &work, uint32_t i) const
  {
    if (i >= length_of(entries)) return NONE;
    const int32_t column = __ldg(work.rows.local.column + entries.begin + i);
    return drops_weak && !strong_entries(work.aggregates)[entries.begin + i] ? NONE : __ldg(work.aggregates.of_row + column);
  }
};

// Writes the aggregate's columns as the `place`-th in each of the node's rows.
DEVICE void list_aggregate(const Listing &work, const Node &node, Teams teams, int32_t place, uint32_t aggregate)
{
  const int modes = work.tentative.modes;
  for (int32_t i = teams.member(); work.column && i < work.rows.block; i += teams.threads()) {
    const Range row = row_range(work.row_start, node.first_row + i);
    for (int m = 0; length_of(row) > 0 && m < modes; m++) work.column[row.begin + place * modes + m] = aggregate * modes + m;
  }
}

// Returns how many there are.
DEVICE int32_t peel_aggregates(const Listing &work, const Node &node, Teams teams)
{
  uint32_t held[HELD_AGGREGATES];
  UNROLLED_FOR (int i = 0; i < HELD_AGGREGATES; i++) held[i] = node.aggregate_at(work, (i << teams.bits) + teams.member());
  int32_t count = 0;
  for (uint32_t from = 0; __any_sync(WHOLE_WARP, from != NONE);) {
    uint32_t   least    = NONE;
    const auto consider = [&](uint32_t aggregate) { least = aggregate >= from ? min(least, aggregate) : least; };
    consider(node.own);
    UNROLLED_FOR (int i = 0; i < HELD_AGGREGATES; i++) consider(held[i]);
#pragma unroll 4
    for (uint32_t i = (HELD_AGGREGATES << teams.bits) + teams.member(); i < length_of(node.entries); i += teams.threads())
      consider(node.aggregate_at(work, i));
    least = reduce_team(teams, least, [](uint32_t a, uint32_t b) { return min(a, b); });
    if (least != NONE) list_aggregate(work, node, teams, count++, least);
    from = least == NONE ? NONE : least + 1;
  }
  return count;
}

static __global__ __launch_bounds__(TEAM_BLOCK) void list_nodes(const __grid_constant__ Listing work, Teams all_teams)
{
  const int32_t own     = item_of(all_teams, nodes_of(work.rows));
  int64_t       entries = 0;
  work_in_teams(all_teams, own, length_of(entries_of_node(work.rows, own)), [&](int32_t node, Teams teams) {
    const int64_t count = peel_aggregates(work, Node(work, node, teams), teams);
    for (int32_t i = teams.member(); !work.column && node != NO_ROW && i < work.rows.block; i += teams.threads()) {
      const int32_t row       = node * work.rows.block + i;
      const int64_t length    = work.aggregates.of_row[row] == NO_AGGREGATE ? 0 : count * work.tentative.modes;
      work.row_start[row + 1] = length;
      entries += length;
    }
  });
  if (work.column) return;
  scan_team(TEAM_BLOCK, entries, &entries);
  if (threadIdx.x == 0) add_count(work.entries, entries);
}

static EsslaStatus list_all(const Execution *run, const Listing &work)
{
  const Teams teams = teams_for(work.rows.local.entries, nodes_of(work.rows), MEAN_HELD);
  return launch(list_nodes, team_for_each(nodes_of(work.rows), teams), run, work, teams);
}

// The total and the scan's space lie behind the rows' starts, which saves an allocation.
static EsslaStatus count_entries(const Execution *run, Listing work, Scratch<int32_t> *row_start, int64_t *entries)
{
  const size_t rows = work.rows.local.rows, starts = round_up(rows + 1, 2);
  size_t       scan_bytes = 0;
  TRY(scan_offsets_in_place(run, nullptr, &scan_bytes, nullptr, rows));
  TRY(row_start->reserve(starts + divide_up(sizeof(int64_t) + scan_bytes, sizeof(int32_t))));
  work.row_start = row_start->data;
  work.entries   = reinterpret_cast<int64_t *>(work.row_start + starts);
  TRY(clear(run, work.row_start, starts * sizeof(int32_t) + sizeof(int64_t)));
  TRY(list_all(run, work));
  TRY(scan_offsets_in_place(run, work.entries + 1, &scan_bytes, work.row_start, rows));
  return copy(run, entries, work.entries, sizeof *entries);
}

EsslaStatus find_prolongator(const Execution *run, const LevelRows *rows, const Tentative *tentative, int32_t **row_start, int32_t **column,
                             int32_t *entries)
{
  Listing          work = {*rows, *tentative->aggregates, *tentative, nullptr, nullptr, nullptr};
  Scratch<int32_t> starts, columns;
  int64_t          total;
  TRY(count_entries(run, work, &starts, &total));
  if (total > INT32_MAX)
    return FAILURE(ESSLA_ERROR_UNSUPPORTED, "the prolongator has %lld entries, and 32-bit indices count only to %d",
                   static_cast<long long>(total), INT32_MAX);
  TRY(columns.reserve(total));
  work.row_start = starts.data;
  work.column    = columns.data;
  TRY(list_all(run, work));
  *row_start = std::exchange(starts.data, nullptr);
  *column    = std::exchange(columns.data, nullptr);
  *entries   = static_cast<int32_t>(total);
  return ESSLA_OK;
}

} // namespace essla
