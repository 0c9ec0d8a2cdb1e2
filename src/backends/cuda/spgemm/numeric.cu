// The numeric phase: sums into the known pattern, in an order that the pattern fixes.
//
// A team takes a row, or a piece of a long one, and hashes its columns to their places in shared memory. Each way has its own sums.
// The lanes of a way are in one row of the right factor, so they meet different places and need no atomics. At the end the ways'
// sums are added in order. A piece finds its part of each segment by bisection.
#include "backends/cuda/spgemm/teams.cuh"

namespace essla
{

constexpr int PIECE_BITS   = 9; // longer pieces would leave room for too few warps
constexpr int LARGEST_BITS = 8; // of a team, whose sums then fill a block's shared memory
constexpr int LOOKUP_BITS  = 1; // a table has two slots for each place

// A slot holds a column's low bits above its place. The spare bit keeps every slot apart from NONE.
constexpr int TAG_SHIFT = PIECE_BITS + 1;

constexpr int WAY_BITS[LOADS] = {0, 1, 3, LARGEST_BITS};

enum class Right { PLAIN, INDIRECT, UNTIDY };

struct Pieces {
  int count_bits, capacity_bits, slot_bits;
  int stride; // from one way's sums to the next's
};

struct Result {
  const int32_t *row_start, *column;
  double        *value;
};

struct Lookup {
  uint32_t      *table;
  int            slot_bits;
  const int32_t *column;
  uint32_t       length;
  int32_t        first, last;

  __device__ void build(Teams teams) const
  {
    for (int i = teams.member(); i < 1 << (slot_bits - 2); i += teams.threads())
      reinterpret_cast<uint4 *>(table)[i] = {NONE, NONE, NONE, NONE};
    sync_team(teams.threads());
    for (uint32_t batch = teams.member(); batch < length; batch += IN_FLIGHT * teams.threads()) {
      uint32_t columns[IN_FLIGHT];
      UNROLLED_FOR (int i = 0; i < IN_FLIGHT; i++) columns[i] = __ldg(column + SMALLER(batch + i * teams.threads(), length - 1));
      UNROLLED_FOR (int i = 0; i < IN_FLIGHT; i++) {
        const uint32_t place = batch + i * teams.threads();
        if (place >= length) break;
        Probe probe(columns[i], slot_bits);
        while (atomicCAS(table + probe.slot, NONE, columns[i] << TAG_SHIFT | place) != NONE) probe.advance(slot_bits);
      }
    }
    sync_team(teams.threads());
  }

  // NONE for a column that the piece lacks. In a very wide piece, columns can share their low bits.
  template <bool is_wide> __device__ uint32_t find(uint32_t wanted) const
  {
    for (Probe probe(wanted, slot_bits);; probe.advance(slot_bits)) {
      const uint32_t slot = table[probe.slot], place = slot ^ wanted << TAG_SHIFT;
      if (place < length && (!is_wide || static_cast<uint32_t>(column[place]) == wanted)) return place;
      if (slot == NONE) return NONE;
    }
  }
};

// Lanes of a way that meet one place take turns, the lowest first.
DEVICE void add_in_turns(Teams teams, double *sums, uint32_t place, const Term &term)
{
  const uint32_t meeting = place == NONE ? ~lane_number() : place * WARP + (lane_number() >> teams.lane_bits);
  const int      own     = lanes_below(__match_any_sync(WHOLE_WARP, meeting));
  for (int turn = 0; __any_sync(WHOLE_WARP, turn <= own); turn++) {
    if (turn == own && place != NONE) sums[place] = fma(term.scale, term.value, sums[place]);
    __syncwarp();
  }
}

template <Right right, bool is_wide>
DEVICE void sum_piece(const Factors &factors, Teams teams, Range entries, bool is_part, const Lookup &lookup, Segment *queues, double *sums)
{
  const auto select = [&](uint32_t entry) {
    Segment segment = {selected_by(factors, entry), csr_value(&factors.left, entry)};
    if (right != Right::UNTIDY && is_part) segment.entries = clip(factors.right.column, segment.entries, lookup.first, lookup.last);
    return segment;
  };
  const auto read = [&](uint32_t entry, Term *term) {
    const bool is_indirect = right == Right::INDIRECT || (right == Right::UNTIDY && factors.right.source);
    term->column           = __ldg(factors.right.column + entry);
    term->value            = __ldg(factors.right.value + (is_indirect ? __ldg(factors.right.source + entry) : entry));
  };
  walk_row(teams, entries, queues, select, read, [&](const Term &term) {
    const bool is_met =
        right == Right::UNTIDY ? term.column - lookup.first <= static_cast<uint32_t>(lookup.last - lookup.first) : term.column != NONE;
    const uint32_t place = is_met ? lookup.find<is_wide>(term.column) : NONE;
    if (right == Right::UNTIDY) return add_in_turns(teams, sums, place, term);
    if (place != NONE) sums[place] = fma(term.scale, term.value, sums[place]);
    __syncwarp();
  });
}

// The row is cut evenly. It is longer than half of its bin's bound, so no piece is empty.
DEVICE Range piece_of(Range row, int64_t task, int count_bits)
{
  const uint64_t length = row.end - row.begin, piece = task & ((1 << count_bits) - 1);
  return {row.begin + static_cast<uint32_t>(length * piece >> count_bits),
          row.begin + static_cast<uint32_t>(length * (piece + 1) >> count_bits)};
}

constexpr int SUM_BLOCKS = 5;

template <Right right>
static __global__ __launch_bounds__(1 << LARGEST_BITS, SUM_BLOCKS) void sum_rows(Factors factors, Bin bin, Teams teams, Pieces pieces,
                                                                                 Result result)
{
  extern __shared__ Segment queues[];
  uint32_t *const           tables    = reinterpret_cast<uint32_t *>(queues + blockDim.x);
  double *const             all_sums  = reinterpret_cast<double *>(tables + (blockDim.x >> teams.bits() << pieces.slot_bits));
  double *const             team_sums = all_sums + (teams.in_block() << teams.way_bits) * pieces.stride;
  double *const             way_sums  = all_sums + (threadIdx.x >> teams.lane_bits) * pieces.stride;

  const bool    has_row = teams.in_grid() >> pieces.count_bits < bin.count;
  const int32_t row     = has_row ? bin.rows[teams.in_grid() >> pieces.count_bits] : 0;
  const Range   entries = has_row ? row_range(factors.left.row_start, row) : Range{};
  const Range   piece   = has_row ? piece_of(row_range(result.row_start, row), teams.in_grid(), pieces.count_bits) : Range{};
  const Lookup  lookup  = {tables + (teams.in_block() << pieces.slot_bits),
                           pieces.slot_bits,
                           result.column + piece.begin,
                           piece.end - piece.begin,
                         has_row ? result.column[piece.begin] : 0,
                         has_row ? result.column[piece.end - 1] : 0};
  for (uint32_t place = threadIdx.x & (teams.lanes() - 1); place < lookup.length; place += teams.lanes()) way_sums[place] = 0;
  lookup.build(teams);

  if (__any_sync(WHOLE_WARP, (lookup.last - lookup.first) >> (32 - TAG_SHIFT)))
    sum_piece<right, true>(factors, teams, entries, pieces.count_bits > 0, lookup, queues, way_sums);
  else sum_piece<right, false>(factors, teams, entries, pieces.count_bits > 0, lookup, queues, way_sums);
  sync_team(teams.threads());

  for (uint32_t place = teams.member(); place < lookup.length; place += teams.threads()) {
    double sum = team_sums[place];
    for (int way = 1; way < teams.ways(); way++) sum += team_sums[way * pieces.stride + place];
    result.value[piece.begin + place] = sum;
  }
}

constexpr double LANES_PER_ENTRY = 0.6; // of a mean segment, before rounding up to a power of two
constexpr int    MOST_PLACE_BITS = 3;   // for each lane; more would leave room for too few warps

static Teams teams_for(const Stage *stage, const Bin &bin, int capacity_bits)
{
  const int matched   = SMALLER(bits_to_reach(LANES_PER_ENTRY * mean_segment(stage)), capacity_bits - 1);
  const int lane_bits = SMALLER(LARGER(matched, capacity_bits - MOST_PLACE_BITS), WARP_BITS);
  return {lane_bits, SMALLER(WAY_BITS[bin.load], LARGEST_BITS - lane_bits)};
}

static EsslaStatus sum_bin(const Execution *run, const Stage *stage, const Bin &bin)
{
  const int   capacity_bits = SMALLER(bin.length_bits, PIECE_BITS);
  const Teams teams         = teams_for(stage, bin, capacity_bits);
  // Like rows meet like places at once, so narrow ways start in different banks.
  const int    stride = (1 << capacity_bits) + teams.lanes() % (WARP / 2);
  const Pieces pieces = {bin.length_bits - capacity_bits, capacity_bits, capacity_bits + LOOKUP_BITS, stride};
  const size_t bytes  = teams.threads() * sizeof(Segment) + (sizeof(uint32_t) << pieces.slot_bits) + teams.ways() * stride * sizeof(double);
  const Grid   grid   = {divide_up(static_cast<int64_t>(bin.count) << pieces.count_bits, teams.per_block()), teams.block_threads(),
                         teams.per_block() * bytes};
  const auto   kernel = !workspace_of(stage).is_tidy ? sum_rows<Right::UNTIDY>
                        : stage->right.source        ? sum_rows<Right::INDIRECT>
                                                     : sum_rows<Right::PLAIN>;
  return launch(kernel, grid, run, factors_of(stage), bin, teams, pieces, Result{stage->row_start, stage->column, stage->value});
}

EsslaStatus compute_product(const Execution *run, Stage *stage, double *values)
{
  const Workspace &workspace = workspace_of(stage);
  Stage            target    = *stage;
  target.value               = values;
  for (int32_t i = 0; i < workspace.chunk_count; i++) {
    // A single chunk's list is still there from the symbolic phase.
    if (workspace.chunk_count > 1) TRY(list_rows(run, stage, workspace.chunks[i], Lengths::SCANNED));
    TRY(for_each_bin(run, &target, workspace.chunks[i], sum_bin));
  }
  return ESSLA_OK;
}

} // namespace essla
