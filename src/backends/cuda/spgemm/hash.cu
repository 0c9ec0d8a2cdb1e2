// The patterns of short and medium rows, by hashing in shared memory. A team has a thread for every 16 slots of its table.
#include "backends/cuda/spgemm/teams.cuh"

namespace essla
{

constexpr int SLOT_BITS_EACH  = 4;
constexpr int SLOTS_EACH      = 1 << SLOT_BITS_EACH;
constexpr int KEYS_EACH       = SLOTS_EACH / 2; // once its row's length is known, a table is at most half full
constexpr int LARGEST_TEAM    = (1 << HASH_LIMIT_BITS) / KEYS_EACH;
constexpr int MOST_PROBES     = 48;                            // a table that needs more is nearly full
constexpr int TOO_MANY        = 2 * LARGEST_TEAM * SLOTS_EACH; // more than any table holds, and small enough for a team to sum
constexpr int RESIDENT_BLOCKS = 2048 / LARGEST_TEAM;           // holds the registers to what full occupancy allows

// A row with many entries on the left gets a larger team, however short its result.
constexpr int FEWEST_TEAM_BITS[LOADS] = {0, 3, 5, 5};

DEVICE uint32_t *clear_table(Teams teams, Segment *queues)
{
  uint32_t *const table = reinterpret_cast<uint32_t *>(queues + blockDim.x) + (teams.in_block() << (teams.bits() + SLOT_BITS_EACH));
  UNROLLED_FOR (int i = 0; i < SLOTS_EACH / 4; i++)
    reinterpret_cast<uint4 *>(table)[(i << teams.bits()) + teams.member()] = {NONE, NONE, NONE, NONE};
  sync_team(teams.threads());
  return table;
}

// Returns how many columns this thread was the first to insert, or TOO_MANY. Each probe is one compare-and-swap.
template <bool may_overflow> DEVICE int insert_row(const Factors &factors, Teams teams, Range entries, Segment *queues, uint32_t *table)
{
  const int slot_bits = teams.bits() + SLOT_BITS_EACH;
  int       inserted  = 0;
  walk_row(
      teams, entries, queues,
      [&](uint32_t entry) {
        return Segment{selected_by(factors, entry), 0};
      },
      [&](uint32_t entry, Term *term) { term->column = __ldg(factors.right.column + entry); },
      [&](const Term &term) {
        if (term.column == NONE || (may_overflow && inserted >= TOO_MANY)) return;
        for (Probe probe(term.column, slot_bits);; probe.advance(slot_bits)) {
          const uint32_t found = atomicCAS(table + probe.slot, NONE, term.column);
          inserted += found == NONE;
          if (found == NONE || found == term.column) return;
          if (may_overflow && probe.steps == MOST_PROBES) break;
        }
        inserted = TOO_MANY;
      });
  return inserted;
}

static __global__ __launch_bounds__(LARGEST_TEAM, RESIDENT_BLOCKS) void count_hashed(Factors factors, Bin bin, Teams teams,
                                                                                     int32_t *lengths)
{
  extern __shared__ Segment queues[];
  const bool                has_row = teams.in_grid() < bin.count;
  const int32_t             row     = has_row ? bin.rows[teams.in_grid()] : 0;
  const Range               entries = has_row ? row_range(factors.left.row_start, row) : Range{};
  int                       length;
  scan_team(teams.threads(), insert_row<true>(factors, teams, entries, queues, clear_table(teams, queues)), &length);
  if (has_row && teams.member() == 0) lengths[row] = length < TOO_MANY ? length : OVERFLOWED;
}

using Keys = uint32_t[KEYS_EACH];

// Moves the columns to the table's front, and deals them out.
DEVICE void gather_keys(Teams teams, uint32_t *table, Keys &keys)
{
  uint32_t slots[SLOTS_EACH];
  int      used = 0, length;
  sync_team(teams.threads());
  UNROLLED_FOR (int i = 0; i < SLOTS_EACH; i += 4) {
    const uint4 four = reinterpret_cast<uint4 *>(table)[(i / 4 << teams.bits()) + teams.member()];
    slots[i] = four.x, slots[i + 1] = four.y, slots[i + 2] = four.z, slots[i + 3] = four.w;
  }
  UNROLLED_FOR (int i = 0; i < SLOTS_EACH; i++) used += slots[i] != NONE;
  int place = scan_team(teams.threads(), used, &length);
  __syncwarp();
  UNROLLED_FOR (int i = 0; i < SLOTS_EACH; i++)
    if (slots[i] != NONE) table[place++] = slots[i];
  sync_team(teams.threads());
  UNROLLED_FOR (int i = 0; i < KEYS_EACH; i++) {
    place   = (i << teams.bits()) + teams.member();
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
    UNROLLED_FOR (int i = 0; i < KEYS_EACH; i++) table[(i << teams.bits()) + teams.member()] = keys[i ^ flip];
    __syncthreads();
    UNROLLED_FOR (int i = 0; i < KEYS_EACH; i++) theirs[i] = table[(i << teams.bits()) + (teams.member() ^ partner)];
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
  const bool                has_row = teams.in_grid() < bin.count;
  const int32_t             row     = has_row ? bin.rows[teams.in_grid()] : 0;
  const Range               entries = has_row ? row_range(factors.left.row_start, row) : Range{};
  uint32_t *const           table   = clear_table(teams, queues);
  Keys                      keys;
  insert_row<false>(factors, teams, entries, queues, table);
  gather_keys(teams, table, keys);
  sort_keys(teams, table, keys);

  // Through the table once more, so that neighbours write neighbouring columns.
  const Range result = has_row ? row_range(row_start, row) : Range{};
  sync_team(teams.threads());
  UNROLLED_FOR (int i = 0; i < KEYS_EACH; i += 4)
    reinterpret_cast<uint4 *>(table)[(teams.member() * KEYS_EACH + i) / 4] = {keys[i], keys[i + 1], keys[i + 2], keys[i + 3]};
  sync_team(teams.threads());
  for (uint32_t i = teams.member(); i < result.end - result.begin; i += teams.threads()) column[result.begin + i] = table[i];
}

constexpr double HASH_LANES_PER_ENTRY = 0.6; // of a mean segment, before rounding up to a power of two

static Teams teams_for(const Stage *stage, const Bin &bin)
{
  const int bits      = LARGER(bin.length_bits + 1 - SLOT_BITS_EACH, FEWEST_TEAM_BITS[bin.load]);
  const int lane_bits = SMALLER(bits_to_reach(HASH_LANES_PER_ENTRY * mean_segment(stage)), SMALLER(bits, WARP_BITS));
  return {lane_bits, bits - lane_bits};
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
