// The patterns of short and medium rows, by hashing in shared memory. A team has a thread for every 16 slots of its table.
#include "backends/cuda/spgemm/teams.cuh"

namespace essla
{

constexpr int SLOT_BITS_EACH  = 4;
constexpr int SLOTS_EACH      = 1 << SLOT_BITS_EACH;
constexpr int KEYS_EACH       = SLOTS_EACH / 2; // once its row's length is known, a table is at most half full
constexpr int LARGEST_TEAM    = (1 << HASH_LIMIT_BITS) / KEYS_EACH;
constexpr int MOST_PROBES     = 32;                            // a table that needs more is nearly full
constexpr int TOO_MANY        = 2 * LARGEST_TEAM * SLOTS_EACH; // more than any table holds, and small enough for a team to sum
constexpr int IN_FLIGHT       = 2;                             // more steps would mostly be empty in short rows
constexpr int RESIDENT_BLOCKS = 2048 / LARGEST_TEAM;           // holds the registers to what full occupancy allows

// A row with many entries on the left gets a larger team, however short its result.
constexpr int FEWEST_TEAM_BITS[LOADS] = {0, 4, 6, 6};

DEVICE uint32_t *table_of(Teams teams, Segment *queues, int team)
{
  return reinterpret_cast<uint32_t *>(queues + blockDim.x) + team * (SLOTS_EACH << teams.bits);
}

// The first of a run of twins works for them all.
DEVICE int32_t leader_in(const Factors &factors, const Bin &bin, Teams teams)
{
  const int32_t row = row_in(bin, teams.in_grid());
  return row != NO_ROW && factors.twins.left && factors.twins.left[row] ? NO_ROW : row;
}

// The row after the leader's run.
DEVICE int32_t end_of_twins(const Factors &factors, int32_t leader)
{
  int32_t end = leader + 1;
  while (factors.twins.left && end < factors.left.rows && factors.twins.left[end]) end++;
  return end;
}

// Nothing, if the row's next entry selects a twin.
DEVICE Selection select_once(const Factors &factors, uint32_t entry, uint32_t end)
{
  const int32_t selected = __ldg(factors.left.column + entry);
  const Range   segment  = row_range(factors.right.row_start, selected);
  const bool    is_met_again =
      factors.twins.right && entry + 1 < end && __ldg(factors.left.column + entry + 1) == selected + 1 && factors.twins.right[selected + 1];
  return {is_met_again ? Range{} : segment, {}};
}

struct Key {
  uint32_t column;
  int      team;
};

// Hashes the columns that the team's entries meet, with one compare-and-swap for each probe. Returns whether there was no room.
template <bool may_overflow> DEVICE bool insert_rows(const Factors &factors, Teams teams, Range entries, Segment *queues)
{
  uint4 *const table = reinterpret_cast<uint4 *>(table_of(teams, queues, teams.in_block()));
  UNROLLED_FOR (int i = 0; i < SLOTS_EACH / 4; i++) table[(i << teams.bits) + teams.member()] = {NONE, NONE, NONE, NONE};
  sync_team(teams.threads());

  unsigned overflowed = 0; // a bit for each of the warp's teams
  walk_rows<IN_FLIGHT>(
      teams, entries, queues, [&](uint32_t entry, uint32_t end) { return select_once(factors, entry, end); },
      [&](const Step &step) {
        return Key{static_cast<uint32_t>(__ldg(factors.right.column + step.entry)), step.segment.team};
      },
      [&](Key key) {
        uint32_t *const slots = table_of(teams, queues, key.team);
        Probe           probe = {key.column};
#pragma unroll 1
        for (int probes = 0; !may_overflow || probes < MOST_PROBES; probes++) {
          const uint32_t found = atomicCAS(slots + probe.next(teams.bits + SLOT_BITS_EACH), NONE, key.column);
          if (found == NONE || found == key.column) return;
        }
        overflowed |= 1u << key.team % WARP;
      });
  sync_team(teams.threads());
  return may_overflow && __reduce_or_sync(WHOLE_WARP, overflowed) >> teams.in_block() % WARP & 1;
}

// Returns how many of this thread's slots hold a column.
DEVICE int read_slots(Teams teams, const uint32_t *table, uint32_t (&slots)[SLOTS_EACH])
{
  UNROLLED_FOR (int i = 0; i < SLOTS_EACH; i += 4) {
    const uint4 four = reinterpret_cast<const uint4 *>(table)[(i / 4 << teams.bits) + teams.member()];
    slots[i] = four.x, slots[i + 1] = four.y, slots[i + 2] = four.z, slots[i + 3] = four.w;
  }
  int empty = 0;
  UNROLLED_FOR (int i = 0; i < SLOTS_EACH; i++) empty += slots[i] >> 31;
  return SLOTS_EACH - empty;
}

static __global__ __launch_bounds__(LARGEST_TEAM, RESIDENT_BLOCKS) void count_hashed(Factors factors, Bin bin, Teams teams,
                                                                                     int32_t *lengths)
{
  extern __shared__ Segment queues[];
  const int32_t             row = leader_in(factors, bin, teams);
  if (factors.twins.left && __syncthreads_and(row == NO_ROW)) return;
  const Range entries    = row == NO_ROW ? Range{} : row_range(factors.left.row_start, row);
  const bool  overflowed = insert_rows<true>(factors, teams, entries, queues);
  uint32_t    slots[SLOTS_EACH];
  int         length;
  scan_team(teams.threads(), overflowed ? TOO_MANY : read_slots(teams, table_of(teams, queues, teams.in_block()), slots), &length);
  if (row == NO_ROW || teams.member() > 0) return;
  for (int32_t twin = end_of_twins(factors, row) - 1; twin >= row; twin--) lengths[twin] = length < TOO_MANY ? length : OVERFLOWED;
}

using Keys = uint32_t[KEYS_EACH];

// Moves the columns to the table's front, and deals them out.
DEVICE void gather_keys(Teams teams, uint32_t *table, Keys &keys)
{
  uint32_t slots[SLOTS_EACH];
  int      length, place = scan_team(teams.threads(), read_slots(teams, table, slots), &length);
  __syncwarp();
  UNROLLED_FOR (int i = 0; i < SLOTS_EACH; i++)
    if (slots[i] != NONE) table[place++] = slots[i];
  sync_team(teams.threads());
  UNROLLED_FOR (int i = 0; i < KEYS_EACH; i++) {
    place   = (i << teams.bits) + teams.member();
    keys[i] = place < length ? table[place] : NONE;
  }
}

// Orders each of a thread's keys with the one whose number differs by the bits of `flip`.
template <int flip> DEVICE void order_own(Keys &keys)
{
  UNROLLED_FOR (int i = 0; i < KEYS_EACH; i++)
    if (i < (i ^ flip)) {
      const uint32_t lower = min(keys[i], keys[i ^ flip]);
      keys[i ^ flip]       = max(keys[i], keys[i ^ flip]);
      keys[i]              = lower;
    }
}

// The same with the member whose number differs by the bits of `partner`.
template <int flip> DEVICE void order_with(Teams teams, int partner, uint32_t *table, Keys &keys)
{
  Keys theirs;
  if (partner < WARP) {
    UNROLLED_FOR (int i = 0; i < KEYS_EACH; i++) theirs[i] = __shfl_xor_sync(WHOLE_WARP, keys[i ^ flip], partner);
  } else {
    __syncthreads();
    UNROLLED_FOR (int i = 0; i < KEYS_EACH; i++) table[(i << teams.bits) + teams.member()] = keys[i ^ flip];
    __syncthreads();
    UNROLLED_FOR (int i = 0; i < KEYS_EACH; i++) theirs[i] = table[(i << teams.bits) + (teams.member() ^ partner)];
  }
  const bool is_lower = teams.member() < (teams.member() ^ partner);
  UNROLLED_FOR (int i = 0; i < KEYS_EACH; i++) keys[i] = is_lower ? min(keys[i], theirs[i]) : max(keys[i], theirs[i]);
}

// A bitonic network in registers. Member 0 ends with the lowest keys.
DEVICE void sort_keys(Teams teams, uint32_t *table, Keys &keys)
{
  static_assert(KEYS_EACH == 8, "the network is written out for a thread's own keys");
  order_own<1>(keys), order_own<3>(keys), order_own<1>(keys);
  order_own<7>(keys), order_own<2>(keys), order_own<1>(keys);
  for (int merged = 2; merged <= teams.threads(); merged *= 2) {
    order_with<7>(teams, merged - 1, table, keys);
    for (int partner = merged / 4; partner > 0; partner /= 2) order_with<0>(teams, partner, table, keys);
    order_own<4>(keys), order_own<2>(keys), order_own<1>(keys);
  }
}

static __global__ __launch_bounds__(LARGEST_TEAM, RESIDENT_BLOCKS) void fill_hashed(Factors factors, Bin bin, Teams teams,
                                                                                    const int32_t *row_start, int32_t *column)
{
  extern __shared__ Segment queues[];
  const int32_t             row = leader_in(factors, bin, teams);
  if (factors.twins.left && __syncthreads_and(row == NO_ROW)) return;
  insert_rows<false>(factors, teams, row == NO_ROW ? Range{} : row_range(factors.left.row_start, row), queues);
  const Range     result = row == NO_ROW ? Range{} : row_range(row_start, row);
  uint32_t *const table  = table_of(teams, queues, teams.in_block());
  Keys            keys;
  gather_keys(teams, table, keys);
  sort_keys(teams, table, keys);

  // Through the table once more, so that neighbours write neighbouring columns.
  sync_team(teams.threads());
  UNROLLED_FOR (int i = 0; i < KEYS_EACH; i += 4)
    reinterpret_cast<uint4 *>(table)[(teams.member() * KEYS_EACH + i) / 4] = {keys[i], keys[i + 1], keys[i + 2], keys[i + 3]};
  sync_team(teams.threads());
  if (row == NO_ROW) return;
  const uint32_t length = result.end - result.begin, end = row_start[end_of_twins(factors, row)];
  for (uint32_t begin = result.begin; begin < end; begin += length)
    for (uint32_t i = teams.member(); i < length; i += teams.threads()) column[begin + i] = table[i];
}

static Teams teams_for(const Stage *stage, const Bin &bin)
{
  const int slot_bits = SMALLER(bin.length_bits + compresses_well(stage), HASH_LIMIT_BITS) + 1;
  return {LARGER(slot_bits - SLOT_BITS_EACH, LARGER(FEWEST_TEAM_BITS[bin.load], reading_bits(stage)))};
}

static Grid grid_for(Teams teams, const Bin &bin)
{
  const int threads = teams.block_threads();
  return {divide_up(bin.count, teams.per_block()), threads, threads * (sizeof(Segment) + SLOTS_EACH * sizeof(uint32_t))};
}

EsslaStatus count_by_hash(const Execution *run, const Stage *stage, const Bin &bin)
{
  const Teams teams = teams_for(stage, bin);
  return launch(count_hashed, grid_for(teams, bin), run, factors_of(stage), bin, teams, stage->row_start + 1);
}

EsslaStatus fill_by_hash(const Execution *run, const Stage *stage, const Bin &bin)
{
  const Teams teams = teams_for(stage, bin);
  return launch(fill_hashed, grid_for(teams, bin), run, factors_of(stage), bin, teams, stage->row_start, stage->column);
}

} // namespace essla
