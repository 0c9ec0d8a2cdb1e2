// The aggregates, in rounds. Each undecided node claims its neighbourhood, where the highest priority wins, and a node that holds all its
// claims becomes a root. That gives the roots of a serial pass by falling priority, whatever order the threads run in.
#include "backends/cuda/multigrid/multigrid.cuh"

namespace essla
{

constexpr double ENTRIES_EACH    = 4; // of a mean row, for each member of a team
constexpr int    ROUNDS_PER_WAIT = 4; // a round with nothing to do costs less than asking whether there is

using Claim = unsigned long long; // the round above the priority, so that no round has to clear the last one's

// An allocation is slow, so these are one, which starts at `claim`.
struct Contest {
  Claim      *claim;
  double     *scale;        // of each row
  int32_t    *root;         // of the neighbourhood that has taken the node, or NO_ROW
  int32_t    *roots_before; // a flag after each root, until it is scanned; with one more place than there are nodes
  int32_t    *latest_round; // in which any node made a claim
  bool       *is_decided;
  const bool *is_strong;
};

static __global__ void enter_nodes(LevelRows rows, Contest contest)
{
  const int64_t node = thread_number();
  if (node >= nodes_of(rows)) return;
  bool is_lone = true;
  for (int32_t i = 0; i < rows.block; i++) is_lone &= contest.scale[node * rows.block + i] == 0;
  contest.claim[node]            = 0;
  contest.root[node]             = NO_ROW;
  contest.roots_before[node + 1] = 0;
  contest.is_decided[node]       = is_lone;
  if (node == 0) *contest.roots_before = *contest.latest_round = 0;
}

template <typename Use> DEVICE void for_neighbourhood(const LevelRows &rows, const Contest &contest, int32_t node, Teams teams, Use use)
{
  const Range entries = entries_of_node(rows, node);
  if (node != NO_ROW && teams.member() == 0) use(node);
#pragma unroll 4
  for (uint32_t entry = entries.begin + teams.member(); entry < entries.end; entry += teams.threads()) {
    const uint32_t column = __ldg(rows.local.column + entry);
    if (contest.is_strong[entry]) use(column / rows.block);
  }
}

template <typename Work> DEVICE void work_on_undecided(const LevelRows &rows, const Contest &contest, Teams teams, Work work)
{
  int32_t node = item_of(teams, nodes_of(rows));
  if (node != NO_ROW && contest.is_decided[node]) node = NO_ROW;
  if (__any_sync(WHOLE_WARP, node != NO_ROW)) work_in_teams(teams, node, length_of(entries_of_node(rows, node)), work);
}

DEVICE Claim claim_of(int32_t node, int32_t round)
{
  return static_cast<Claim>(round) << 32 | root_priority(node);
}

static __global__ void make_claims(LevelRows rows, Contest contest, Teams all_teams, int32_t round)
{
  work_on_undecided(rows, contest, all_teams, [&](int32_t node, Teams teams) {
    bool meets_root = false;
    if (round > 1)
      for_neighbourhood(rows, contest, node, teams, [&](int32_t other) { meets_root |= __ldg(contest.root + other) != NO_ROW; });
    meets_root = any_in_team(teams, meets_root);
    if (node == NO_ROW) return;
    if (meets_root) {
      if (teams.member() == 0) contest.is_decided[node] = true;
      return;
    }
    // What the cache holds may be out of date, but never too high.
    const Claim claim = claim_of(node, round);
    if (__ldca(contest.latest_round) < round) *contest.latest_round = round;
    for_neighbourhood(rows, contest, node, teams, [&](int32_t other) {
      if (__ldca(contest.claim + other) < claim) atomicMax(contest.claim + other, claim);
    });
  });
}

static __global__ void settle_claims(LevelRows rows, Contest contest, Teams all_teams, int32_t round)
{
  work_on_undecided(rows, contest, all_teams, [&](int32_t node, Teams teams) {
    const Claim claim    = claim_of(node, round);
    bool        has_lost = node == NO_ROW || __ldg(contest.claim + node) != claim; // which is most often so
    for_neighbourhood(rows, contest, has_lost ? NO_ROW : node, teams,
                      [&](int32_t other) { has_lost |= __ldg(contest.claim + other) != claim; });
    if (any_in_team(teams, has_lost)) return;
    for_neighbourhood(rows, contest, node, teams, [&](int32_t other) { contest.root[other] = node; });
    if (teams.member() == 0) contest.roots_before[node + 1] = contest.is_decided[node] = true;
  });
}

static EsslaStatus choose_roots(const Execution *run, const LevelRows &rows, const Contest &contest, Teams teams)
{
  const Grid grid = team_for_each(nodes_of(rows), teams);
  TRY(launch(enter_nodes, thread_for_each(nodes_of(rows)), run, rows, contest));
  for (int32_t round = 1;; round++) {
    TRY(launch(make_claims, grid, run, rows, contest, teams, round));
    int32_t latest = round;
    if (round % ROUNDS_PER_WAIT == 0) TRY(copy(run, &latest, contest.latest_round, sizeof latest));
    if (latest < round) return ESSLA_OK;
    TRY(launch(settle_claims, grid, run, rows, contest, teams, round));
  }
}

// The neighbour that a leftover node follows, or NO_ROW.
DEVICE int32_t find_leader(const LevelRows &rows, const Contest &contest, int32_t node, Teams teams)
{
  float      best_strength = 0;
  int32_t    best          = NO_ROW;
  const auto consider      = [&](int32_t other, float strength) {
    if (pulls_harder(strength, other, best_strength, best)) best = other, best_strength = strength;
  };
  for_each_connection(
      rows, contest.scale, node, teams, [&](uint32_t entry) { return contest.is_strong[entry]; },
      [&](uint32_t, int32_t other, float strength) {
        if (__ldg(contest.root + other) != NO_ROW) consider(other, strength);
      });
  for (int distance = teams.threads() / 2; distance > 0; distance /= 2)
    consider(__shfl_xor_sync(WHOLE_WARP, best, distance), __shfl_xor_sync(WHOLE_WARP, best_strength, distance));
  return best;
}

static __global__ void assign_rows(LevelRows rows, Contest contest, Teams all_teams, int32_t *of_row)
{
  const int32_t own = item_of(all_teams, nodes_of(rows));
  work_in_teams(all_teams, own, length_of(entries_of_node(rows, own)), [&](int32_t node, Teams teams) {
    const bool    is_left_over = node != NO_ROW && contest.root[node] == NO_ROW;
    const int32_t leader       = find_leader(rows, contest, is_left_over ? node : NO_ROW, teams);
    for (int32_t i = teams.member(); node != NO_ROW && i < rows.block; i += teams.threads()) {
      const int32_t row = node * rows.block + i;
      of_row[row]       = contest.scale[row] == 0 ? NO_AGGREGATE : contest.roots_before[contest.root[is_left_over ? leader : node]];
    }
  });
}

static EsslaStatus gather_nodes(const Execution *run, const LevelRows &rows, double threshold, bool *is_strong, Aggregates *aggregates)
{
  const size_t nodes      = nodes_of(rows);
  size_t       scan_bytes = 0;
  TRY(scan_offsets_in_place(run, nullptr, &scan_bytes, nullptr, nodes));
  Scratch<char> memory;
  TRY(memory.reserve(nodes * sizeof(Claim) + rows.local.rows * sizeof(double) + (2 * nodes + 2) * sizeof(int32_t) + nodes + scan_bytes));
  Contest contest      = {};
  contest.claim        = reinterpret_cast<Claim *>(memory.data);
  contest.scale        = reinterpret_cast<double *>(contest.claim + nodes);
  contest.root         = reinterpret_cast<int32_t *>(contest.scale + rows.local.rows);
  contest.roots_before = contest.root + nodes;
  contest.latest_round = contest.roots_before + nodes + 1;
  contest.is_decided   = reinterpret_cast<bool *>(contest.latest_round + 1);
  contest.is_strong    = is_strong;

  const Teams teams = teams_for(rows.local.entries, rows.local.rows, ENTRIES_EACH);
  TRY(find_strong_entries(run, rows, threshold, teams, contest.scale, is_strong));
  TRY(choose_roots(run, rows, contest, teams));
  TRY(scan_offsets_in_place(run, contest.is_decided + nodes, &scan_bytes, contest.roots_before, nodes));
  TRY(launch(assign_rows, team_for_each(nodes, teams), run, rows, contest, teams, aggregates->of_row));
  return copy(run, &aggregates->count, contest.roots_before + nodes, sizeof aggregates->count);
}

EsslaStatus aggregate(const Execution *run, const LevelRows *rows, double threshold, Aggregates *aggregates)
{
  aggregates->count = 0;
  aggregates->own   = nullptr;
  if (rows->local.rows == 0) return ESSLA_OK;
  Scratch<bool> is_strong;
  TRY(is_strong.reserve(rows->local.entries));
  TRY(gather_nodes(run, *rows, threshold_for_block(threshold, rows->block), is_strong.data, aggregates));
  aggregates->own = std::exchange(is_strong.data, nullptr);
  return ESSLA_OK;
}

void release_aggregates(Aggregates *aggregates)
{
  release(std::exchange(aggregates->own, nullptr));
}

} // namespace essla
