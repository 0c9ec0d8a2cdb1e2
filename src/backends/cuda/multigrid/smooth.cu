// The prolongator's values. A team holds a stretch of a row's entries in registers, each with the place of its aggregate in the pattern.
// For each mode it adds up the terms of one place after another, always in the same order.
#include "backends/cuda/multigrid/multigrid.cuh"

namespace essla
{

constexpr int    HELD_TERMS       = 6;   // by each member; more would leave registers for too few warps
constexpr double MEAN_TERMS       = 5.5; // so that most rows are one stretch
constexpr int    SMOOTHING_BLOCKS = 6;   // on a multiprocessor; more would spill registers

constexpr uint32_t DROPPED = NONE - 1; // in place of a place

struct Smoothing {
  LevelRows      rows;
  const int32_t *of_row;
  Tentative      tentative; // whose pointer to the aggregates is the host's
  double         damping;
  Csr            pattern;
  double        *values;
};

struct HeldTerms {
  double   weight[HELD_TERMS];
  int32_t  selected[HELD_TERMS];
  uint32_t place[HELD_TERMS]; // among the row's aggregates; NONE if there is no term
};

// A row of the prolongator.
struct Target {
  uint32_t begin, aggregates;
};

DEVICE uint32_t place_in(const Smoothing &work, Target target, int32_t aggregate)
{
  if (aggregate == NO_AGGREGATE) return NONE;
  const int            modes  = work.tentative.modes;
  const int32_t *const column = work.pattern.column + target.begin;
  uint32_t             place  = 0;
  for (uint32_t left = target.aggregates; left > 1; left -= left / 2)
    if (__ldg(column + (place + left / 2) * modes) <= aggregate * modes) place += left / 2;
  return __ldg(column + place * modes) == aggregate * modes ? place : DROPPED;
}

DEVICE HeldTerms hold_terms(const Smoothing &work, Range stretch, Teams teams, Target target, double factor)
{
  HeldTerms held;
  int32_t   aggregate[HELD_TERMS];
  UNROLLED_FOR (int k = 0; k < HELD_TERMS; k++) {
    const uint32_t entry  = stretch.begin + (k << teams.bits) + teams.member();
    const bool     exists = entry < stretch.end;
    held.selected[k]      = exists ? __ldg(work.rows.local.column + entry) : 0;
    held.weight[k]        = exists ? factor * __ldg(work.rows.local.value + entry) : 0;
    aggregate[k]          = exists ? __ldg(work.of_row + held.selected[k]) : NO_AGGREGATE;
  }
  UNROLLED_FOR (int k = 0; k < HELD_TERMS; k++) held.place[k] = place_in(work, target, aggregate[k]);
  return held;
}

DEVICE double tentative_value(const Tentative &tentative, int32_t row, int mode)
{
  return __ldg(tentative.values + static_cast<int64_t>(row) * tentative.modes + mode);
}

DEVICE double team_sum(Teams teams, double value)
{
  return reduce_team(teams, value, [](double a, double b) { return a + b; });
}

// What the dropped terms gave to a mode.
DEVICE double lost_to_mode(const Smoothing &work, const HeldTerms &held, Teams teams, int mode)
{
  double lost = 0;
  UNROLLED_FOR (int k = 0; k < HELD_TERMS; k++) {
    if (held.place[k] != DROPPED) continue;
    const double *const triangle = triangle_of(&work.tentative, __ldg(work.of_row + held.selected[k]));
    for (int m = 0; m <= mode; m++)
      lost += held.weight[k] * tentative_value(work.tentative, held.selected[k], m) * __ldg(triangle + m * work.tentative.modes + mode);
  }
  return team_sum(teams, lost);
}

// The teams of a warp step together through every place that any of them has.
DEVICE void add_to_mode(const Smoothing &work, const HeldTerms &held, Teams teams, Target target, int mode, bool is_first)
{
  double term[HELD_TERMS];
  UNROLLED_FOR (int k = 0; k < HELD_TERMS; k++)
    term[k] = held.place[k] < DROPPED ? held.weight[k] * tentative_value(work.tentative, held.selected[k], mode) : 0;
  for (uint32_t place = 0; place < DROPPED;) {
    double   sum  = 0;
    uint32_t next = NONE;
    UNROLLED_FOR (int k = 0; k < HELD_TERMS; k++) {
      if (held.place[k] == place) sum += term[k];
      if (held.place[k] > place) next = min(next, held.place[k]);
    }
    sum = team_sum(teams, sum);
    if (teams.member() == 0 && place < target.aggregates) {
      double *const value = work.values + target.begin + place * work.tentative.modes + mode;
      *value              = is_first ? sum : *value + sum;
    }
    place = __reduce_min_sync(WHOLE_WARP, next);
  }
}

// `lost` has room for each mode, and is the first member's.
DEVICE void smooth_row(const Smoothing &work, int32_t row, Teams teams, double *lost)
{
  const int     modes = work.tentative.modes;
  const int32_t own   = row == NO_ROW ? NO_AGGREGATE : __ldg(work.of_row + row);
  if (own == NO_AGGREGATE) row = NO_ROW;
  const Range  entries = entries_of(work.rows.local, row, 1);
  const Range  result  = entries_of(work.pattern, row, 1);
  const Target target  = {result.begin, length_of(result) / modes};
  const double factor  = row == NO_ROW ? 0 : -work.damping / __ldg(work.rows.diagonal + row);
  const bool   leads   = teams.member() == 0 && row != NO_ROW;
  for (uint32_t i = result.begin + teams.member(); i < result.end; i += teams.threads()) work.values[i] = 0;
  for (int m = 0; leads && m < modes; m++) lost[m] = 0;
  __syncwarp();

  for (uint32_t first = entries.begin; __any_sync(WHOLE_WARP, first < entries.end); first += HELD_TERMS << teams.bits) {
    const HeldTerms held = hold_terms(work, {first, entries.end}, teams, target, factor);
    for (int m = 0; m < modes; m++) {
      add_to_mode(work, held, teams, target, m, first == entries.begin);
      const double more = lost_to_mode(work, held, teams, m);
      if (leads) lost[m] += more;
    }
  }
  if (leads) {
    lump_lost_modes(&work.tentative, own, lost);
    double *const values = work.values + target.begin + place_in(work, target, own) * modes;
    for (int m = 0; m < modes; m++) values[m] += tentative_value(work.tentative, row, m) + lost[m];
  }
  __syncwarp();
}

static __global__ __launch_bounds__(TEAM_BLOCK, SMOOTHING_BLOCKS) void smooth_rows(const __grid_constant__ Smoothing work, Teams all_teams)
{
  extern __shared__ double lost_modes[];
  const int32_t            own = item_of(all_teams, work.rows.local.rows);
  work_in_teams(all_teams, own, length_of(entries_of(work.rows.local, own, 1)),
                [&](int32_t row, Teams teams) { smooth_row(work, row, teams, lost_modes + all_teams.in_block() * work.tentative.modes); });
}

EsslaStatus smooth(const Execution *run, const LevelRows *rows, const Tentative *tentative, double damping, const Csr *pattern,
                   double *values)
{
  if (pattern->entries == 0) return ESSLA_OK;
  const Teams teams = teams_for(rows->local.entries, rows->local.rows, MEAN_TERMS);
  Grid        grid  = team_for_each(rows->local.rows, teams);
  grid.shared_bytes = (TEAM_BLOCK >> teams.bits) * tentative->modes * sizeof(double);
  return launch(smooth_rows, grid, run, Smoothing{*rows, tentative->aggregates->of_row, *tentative, damping, *pattern, values}, teams);
}

} // namespace essla
