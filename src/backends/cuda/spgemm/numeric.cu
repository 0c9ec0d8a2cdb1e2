// The numeric phase: sums into the known pattern, in an order that the pattern fixes.
//
// A team takes a row, or a piece of a long one, and hashes its columns to their places in shared memory. Each of its warps has sums of
// its own, which are added in order at the end. The lanes in one segment meet different places, and the segments of a row that share
// a step take turns, so there are no atomics. A piece finds its part of each segment by bisection.
#include "backends/cuda/spgemm/pieces.cuh"

namespace essla
{

constexpr int PLACE_BITS        = 2; // for each thread, in a team of up to a warp
constexpr int LOOKUP_BITS       = 1; // a table has two slots for each place
constexpr int SHORT_LOOKUP_BITS = 2; // or four where it is small, which shortens the probes
constexpr int SUM_BLOCKS        = 6; // of the largest teams, on a multiprocessor; 8 would spill registers
constexpr int SUMS_IN_FLIGHT    = 2;

// A row with many entries on the left gets a larger team, however short its result.
constexpr int FEWEST_SUM_BITS[LOADS] = {0, 5, 7, LARGEST_BITS};

// CAREFUL allows for anything: repeated or unsorted columns, and columns too large for a slot.
enum class Right { PLAIN, INDIRECT, CAREFUL };

struct Term {
  uint32_t column;
  int      team, turn;
  bool     is_repeat;
  double   scale, value;
};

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
  const auto select = [&](uint32_t entry, uint32_t) {
    return Selection{clip_to_piece(factors, pieces, selected_by(factors, entry), column, piece), {csr_value(&factors.left, entry)}};
  };
  const auto read = [&](const Step &step) {
    const bool     is_indirect = right == Right::INDIRECT || (right == Right::CAREFUL && factors.right.source);
    const uint32_t source      = is_indirect ? __ldg(factors.right.source + step.entry) : step.entry;
    return Term{static_cast<uint32_t>(__ldg(factors.right.column + step.entry)),
                step.segment.team,
                step.segment.turn,
                step.is_repeat,
                step.segment.weight.scale,
                __ldg(factors.right.value + source)};
  };
  walk_rows<SUMS_IN_FLIGHT>(teams, entries, queues, select, read, [&](const Term &term) {
    uint32_t *const table = table_of(pieces, queues, term.team);
    const uint32_t  begin = right == Right::CAREFUL ? __shfl_sync(WHOLE_WARP, piece.begin, term.team << teams.bits) : 0;
    const uint32_t  place = find_place(pieces, table, term.column, [&](uint32_t found) {
      return right != Right::CAREFUL || static_cast<uint32_t>(__ldg(column + begin + found)) == term.column;
    });
    double *const   sums  = sums_of(pieces, table, teams.member() / WARP);
    if (right == Right::CAREFUL && !factors.is_tidy) add_by_lanes(pieces, sums, place, term);
    else
      add_by_segments(term.turn, !term.is_repeat && place < pieces.capacity,
                      [&] { sums[place] = fma(term.scale, term.value, sums[place]); });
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
  write_sums(teams, pieces, sums_of(pieces, table, 0), result.value + piece.begin, length_of(piece));
}

// A row's warps fix the order of its sums, so they must not depend on whether it shares the bin of longer rows.
static Teams sum_teams(const Stage *stage, const Bin &bin)
{
  const int fitting = bin.length_bits > SHARED_BIN_BITS ? WARP_BITS + 1 : SMALLER(bin.length_bits - PLACE_BITS, WARP_BITS);
  const int bits    = LARGER(fitting, LARGER(FEWEST_SUM_BITS[bin.load], reading_bits(stage)));
  return {workspace_of(stage).block > 1 ? SMALLER(LARGER(bits, WARP_BITS), LARGEST_BITS - BLOCK_SAVING_BITS) : bits};
}

static int longest_piece_bits(const Stage *stage)
{
  return PIECE_BITS - (workspace_of(stage).block > 1 ? BLOCK_SAVING_BITS : 0);
}

// In a few pieces, a heavy row would end long after all the rest. So it gets up to 32: one of the heaviest always, and another as far
// as its bin leaves the device idle. Pieces change no sum's order.
static int capacity_bits_for(const Stage *stage, const Bin &bin)
{
  constexpr int COUNT_BITS = 5, SHORTEST_PIECE_BITS = 4, HEAVIEST_PIECE_BITS = 6;
  constexpr int BUSY_TEAM_BITS = 11; // so many teams fill the device
  const int     whole          = SMALLER(bin.length_bits, longest_piece_bits(stage));
  if (bin.load == 0 || !workspace_of(stage).is_tidy) return whole;
  const int to_fill = LARGER(bin.length_bits - (BUSY_TEAM_BITS - bits_to_reach(bin.count)), SHORTEST_PIECE_BITS);
  const int wanted  = bin.load == LOADS - 1 ? SMALLER(to_fill, HEAVIEST_PIECE_BITS) : to_fill;
  return SMALLER(whole, LARGER(bin.length_bits - COUNT_BITS, wanted));
}

static Pieces pieces_for(const Stage *stage, const Bin &bin, Teams teams)
{
  const int block = workspace_of(stage).block, capacity_bits = capacity_bits_for(stage, bin);
  Pieces    pieces    = {};
  pieces.count_bits   = bin.length_bits - capacity_bits;
  pieces.capacity     = 1u << capacity_bits;
  pieces.slot_bits    = capacity_bits + (capacity_bits < longest_piece_bits(stage) ? SHORT_LOOKUP_BITS : LOOKUP_BITS);
  pieces.table_bytes  = sizeof(uint32_t) << pieces.slot_bits;
  pieces.warp_numbers = block * pieces.capacity + (block > 1 ? block * block * WARP : 0);
  pieces.team_bytes   = pieces.table_bytes + teams.warps() * pieces.warp_numbers * sizeof(double);
  // Like rows meet like places at once, so a warp's teams start in different banks.
  if (teams.threads() < WARP) pieces.team_bytes += 3 * sizeof(uint4);
  return pieces;
}

static SumKernel *kernel_for(const Stage *stage, const Pieces &pieces)
{
  const Workspace &workspace = workspace_of(stage);
  if (workspace.block > 1) return block_kernel(workspace.block);
  if (!workspace.is_tidy || !slots_fit(stage, pieces.capacity)) return sum_rows<Right::CAREFUL>;
  return stage->right.source ? sum_rows<Right::INDIRECT> : sum_rows<Right::PLAIN>;
}

static EsslaStatus sum_bin(const Execution *run, const Stage *stage, const Bin &bin)
{
  const Teams  teams  = sum_teams(stage, bin);
  const Pieces pieces = pieces_for(stage, bin, teams);
  const Grid   grid   = {divide_up(static_cast<int64_t>(bin.count) << pieces.count_bits, teams.per_block()), teams.block_threads(),
                         teams.block_threads() * sizeof(Segment) + teams.per_block() * pieces.team_bytes};
  return launch(kernel_for(stage, pieces), grid, run, factors_of(stage), bin, teams, pieces,
                Result{stage->row_start, stage->column, stage->value});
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
