// The numeric phase: sums into the known pattern, in an order that the pattern fixes.
//
// A team takes a row, or a piece of a long one, and hashes its columns to their places in shared memory. Each of its warps has sums of
// its own, which are added in order at the end. The lanes in one segment meet different places, and the segments of a row that share
// a step take turns, so there are no atomics. A piece finds its part of each segment by bisection.
#include "backends/cuda/spgemm/teams.cuh"

namespace essla
{

constexpr int PIECE_BITS        = 9; // longer pieces would leave room for too few warps
constexpr int LARGEST_BITS      = 8; // of a team, whose sums then fill a block's shared memory
constexpr int PLACE_BITS        = 2; // for each thread, in a team of up to a warp
constexpr int LOOKUP_BITS       = 1; // a table has two slots for each place
constexpr int SHORT_LOOKUP_BITS = 2; // or four where it is small, which shortens the probes
constexpr int SUM_BLOCKS        = 6; // of the largest teams, on a multiprocessor; 8 would spill registers
constexpr int SUMS_IN_FLIGHT    = 2;

// A row with many entries on the left gets a larger team, however short its result.
constexpr int FEWEST_SUM_BITS[LOADS] = {0, 5, 7, LARGEST_BITS};

// CAREFUL allows for anything: repeated or unsorted columns, and columns too large for a slot.
enum class Right { PLAIN, INDIRECT, CAREFUL };

// A team's shared memory is a table, and then `capacity` sums for each warp.
struct Pieces {
  int      count_bits; // for each row
  uint32_t capacity;
  int      slot_bits;
  uint32_t table_bytes, team_bytes;

  // A slot holds a column's low bits above its place. The spare bit between them keeps it apart from NONE.
  __host__ __device__ uint32_t column_step() const { return 2 * capacity; }
};

struct Result {
  const int32_t *row_start, *column;
  double        *value;
};

struct Term {
  uint32_t column;
  int      team, turn;
  bool     is_repeat;
  double   scale, value;
};

DEVICE uint32_t *table_of(const Pieces &pieces, Segment *queues, int team)
{
  return reinterpret_cast<uint32_t *>(reinterpret_cast<char *>(queues + blockDim.x) + team * pieces.team_bytes);
}

DEVICE double *sums_of(const Pieces &pieces, uint32_t *table, int warp)
{
  return reinterpret_cast<double *>(reinterpret_cast<char *>(table) + pieces.table_bytes) + warp * pieces.capacity;
}

// The row is cut evenly into as few pieces as will do, which may leave a team with none.
DEVICE Range piece_of(Range row, uint32_t task, const Pieces &pieces)
{
  if (pieces.count_bits == 0) return row;
  const uint32_t length = row.end - row.begin, count = (length - 1) / pieces.capacity + 1, each = (length - 1) / count + 1;
  const uint32_t before = (task & ((1 << pieces.count_bits) - 1)) * each;
  return {row.begin + min(before, length), row.begin + min(before + each, length)};
}

// Clears the table and the sums, and hashes the piece's columns.
DEVICE void prepare_piece(Teams teams, const Pieces &pieces, uint32_t *table, const int32_t *column, uint32_t length)
{
  constexpr int BATCH = 4; // loads that wait together
#pragma unroll 1
  for (uint32_t i = teams.member(); i < pieces.team_bytes / sizeof(uint4); i += teams.threads()) {
    const uint32_t bits                 = i < pieces.table_bytes / sizeof(uint4) ? NONE : 0;
    reinterpret_cast<uint4 *>(table)[i] = {bits, bits, bits, bits};
  }
  sync_team(teams.threads());
  for (uint32_t first = teams.member(); first < length; first += BATCH * teams.threads()) {
    uint32_t columns[BATCH];
    UNROLLED_FOR (int i = 0; i < BATCH; i++) columns[i] = __ldg(column + min(first + i * teams.threads(), length - 1));
    UNROLLED_FOR (int i = 0; i < BATCH; i++) {
      const uint32_t place = first + i * teams.threads();
      Probe          probe = {columns[i]};
      if (place < length)
        while (atomicCAS(table + probe.next(pieces.slot_bits), NONE, columns[i] * pieces.column_step() + place) != NONE) continue;
    }
  }
  sync_team(teams.threads());
}

// A column's place, or one beyond the capacity if the piece lacks it. `is_right` tells apart the columns that share their low bits.
template <typename Check> DEVICE uint32_t find_place(const Pieces &pieces, const uint32_t *table, uint32_t column, Check is_right)
{
  for (Probe probe = {column};;) {
    const uint32_t slot = table[probe.next(pieces.slot_bits)], place = slot - column * pieces.column_step();
    if (slot == NONE || (place < pieces.capacity && is_right(place))) return place;
  }
}

DEVICE void add_by_segments(const Pieces &pieces, double *sums, uint32_t place, const Term &term)
{
  const int own = term.is_repeat || place >= pieces.capacity ? -1 : term.turn, last = __shfl_sync(WHOLE_WARP, term.turn, WARP - 1);
  int       turn = __shfl_sync(WHOLE_WARP, term.turn, 0);
#pragma unroll 1
  do {
    if (turn == own) sums[place] = fma(term.scale, term.value, sums[place]);
    __syncwarp();
  } while (++turn <= last);
}

// Where a segment may repeat a column, the lanes that meet one place take turns, the lowest first.
DEVICE void add_by_lanes(const Pieces &pieces, double *sums, uint32_t place, const Term &term)
{
  const bool adds = !term.is_repeat && place < pieces.capacity;
  const int  own  = lanes_below(__match_any_sync(WHOLE_WARP, adds ? term.team * pieces.capacity + place : ~lane_number()));
  for (int turn = 0; __any_sync(WHOLE_WARP, turn <= own); turn++) {
    if (adds && turn == own) sums[place] = fma(term.scale, term.value, sums[place]);
    __syncwarp();
  }
}

template <Right right>
DEVICE void sum_pieces(const Factors &factors, Teams teams, const Pieces &pieces, Range entries, const int32_t *column, Range piece,
                       Segment *queues)
{
  // With several pieces to a row, a warp is in one team.
  const auto select = [&](uint32_t entry, uint32_t) {
    Selection selection = {selected_by(factors, entry), csr_value(&factors.left, entry)};
    if (pieces.count_bits > 0 && factors.is_tidy)
      selection.entries = clip(factors.right.column, selection.entries, __ldg(column + piece.begin), __ldg(column + piece.end - 1));
    return selection;
  };
  const auto read = [&](const Step &step) {
    const bool     is_indirect = right == Right::INDIRECT || (right == Right::CAREFUL && factors.right.source);
    const uint32_t source      = is_indirect ? __ldg(factors.right.source + step.entry) : step.entry;
    return Term{static_cast<uint32_t>(__ldg(factors.right.column + step.entry)),
                step.segment.team,
                step.segment.turn,
                step.is_repeat,
                step.segment.scale,
                __ldg(factors.right.value + source)};
  };
  walk_rows<SUMS_IN_FLIGHT>(teams, entries, queues, select, read, [&](const Term &term) {
    uint32_t *const table = table_of(pieces, queues, term.team);
    const uint32_t  begin = right == Right::CAREFUL ? __shfl_sync(WHOLE_WARP, piece.begin, term.team << teams.bits) : 0;
    const uint32_t  place = find_place(pieces, table, term.column, [&](uint32_t found) {
      return right != Right::CAREFUL || static_cast<uint32_t>(__ldg(column + begin + found)) == term.column;
    });
    if (right == Right::CAREFUL && !factors.is_tidy) add_by_lanes(pieces, sums_of(pieces, table, teams.member() / WARP), place, term);
    else add_by_segments(pieces, sums_of(pieces, table, teams.member() / WARP), place, term);
  });
  sync_team(teams.threads());
}

template <Right right>
static __global__ __launch_bounds__(1 << LARGEST_BITS, SUM_BLOCKS) void sum_rows(Factors factors, Bin bin, Teams teams, Pieces pieces,
                                                                                 Result result)
{
  extern __shared__ Segment queues[];
  uint32_t *const           table   = table_of(pieces, queues, teams.in_block());
  const int32_t             row     = row_in(bin, teams.in_grid() >> pieces.count_bits);
  const Range               entries = row == NO_ROW ? Range{} : row_range(factors.left.row_start, row);
  const Range               piece   = row == NO_ROW ? Range{} : piece_of(row_range(result.row_start, row), teams.in_grid(), pieces);
  if (teams.threads() >= SMALLEST_BLOCK && piece.begin == piece.end) return;
  prepare_piece(teams, pieces, table, result.column + piece.begin, piece.end - piece.begin);
  sum_pieces<right>(factors, teams, pieces, piece.begin < piece.end ? entries : Range{}, result.column, piece, queues);

  const double *const sums = sums_of(pieces, table, 0);
#pragma unroll 1
  for (uint32_t place = teams.member(); place < piece.end - piece.begin; place += teams.threads()) {
    double sum = sums[place];
#pragma unroll 1
    for (int warp = 1; warp < teams.warps(); warp++) sum += sums[warp * pieces.capacity + place];
    result.value[piece.begin + place] = sum;
  }
}

// A row's warps fix the order of its sums, so they must not depend on whether it shares the bin of longer rows.
static Teams sum_teams(const Stage *stage, const Bin &bin)
{
  const int fitting = bin.length_bits > SHARED_BIN_BITS ? WARP_BITS + 1 : SMALLER(bin.length_bits - PLACE_BITS, WARP_BITS);
  return {LARGER(fitting, LARGER(FEWEST_SUM_BITS[bin.load], reading_bits(stage)))};
}

// In a few pieces, one of the heaviest rows would end long after all the rest. So it gets up to 32, of 64 places or more.
static int capacity_bits_for(const Stage *stage, const Bin &bin)
{
  constexpr int COUNT_BITS = 5, SHORTEST_PIECE_BITS = 6;
  const int     whole = SMALLER(bin.length_bits, PIECE_BITS);
  if (bin.load < LOADS - 1 || !workspace_of(stage).is_tidy) return whole;
  return SMALLER(whole, LARGER(bin.length_bits - COUNT_BITS, SHORTEST_PIECE_BITS));
}

static EsslaStatus sum_bin(const Execution *run, const Stage *stage, const Bin &bin)
{
  const int   capacity_bits = capacity_bits_for(stage, bin);
  const int   slot_bits     = capacity_bits + (capacity_bits < PIECE_BITS ? SHORT_LOOKUP_BITS : LOOKUP_BITS);
  const Teams teams         = sum_teams(stage, bin);
  Pieces      pieces        = {bin.length_bits - capacity_bits, 1u << capacity_bits, slot_bits, 0, 0};
  pieces.table_bytes        = sizeof(uint32_t) << pieces.slot_bits;
  pieces.team_bytes         = pieces.table_bytes + teams.warps() * pieces.capacity * sizeof(double);
  // Like rows meet like places at once, so a warp's teams start in different banks.
  if (teams.threads() < WARP) pieces.team_bytes += 3 * sizeof(uint4);

  const Grid grid   = {divide_up(static_cast<int64_t>(bin.count) << pieces.count_bits, teams.per_block()), teams.block_threads(),
                       teams.block_threads() * sizeof(Segment) + teams.per_block() * pieces.team_bytes};
  const bool fits   = static_cast<uint32_t>(stage->right.columns) <= UINT32_MAX / pieces.column_step();
  const auto kernel = !workspace_of(stage).is_tidy || !fits ? sum_rows<Right::CAREFUL>
                      : stage->right.source                 ? sum_rows<Right::INDIRECT>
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
