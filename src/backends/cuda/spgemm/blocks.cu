// The numeric phase for a left factor of dense blocks, each of which selects rows with the same columns, as in the Galerkin product of a
// system of equations. A team takes a row of blocks, so one look in its table serves a whole block's multiplications.
#include "backends/cuda/spgemm/pieces.cuh"

namespace essla
{

constexpr int CHECKING_THREADS = 1 << 18; // fill a device; each warp stops at its first misfit
constexpr int BLOCKS_IN_FLIGHT = 2;
constexpr int RESIDENT_TEAMS   = 8; // of the largest; their shared memory seldom allows more

// Whether the lane's share of the rows from `first` on have the same columns, and those come in whole blocks if they must.
DEVICE bool are_alike(const Csr &csr, int32_t first, int block, bool in_whole_blocks)
{
  const Range    entries = row_range(csr.row_start, first);
  const uint32_t length  = length_of(entries);
  if (in_whole_blocks && length % block != 0) return false;
  for (int row = 1; row < block; row++)
    if (length_of(row_range(csr.row_start, first + row)) != length) return false;
  bool are_same = true;
  for (uint32_t i = lane_number(); i < length; i += WARP) {
    const int32_t *const column = csr.column + entries.begin + i;
    const int            offset = i % block;
    for (int row = 1; row < block; row++) are_same &= __ldg(column + row * length) == __ldg(column);
    if (in_whole_blocks) are_same &= offset == 0 ? __ldg(column) % block == 0 : __ldg(column) == __ldg(column - 1) + 1;
  }
  return are_same;
}

static __global__ void check_blocks(Csr csr, int block, bool in_whole_blocks, bool *misfit)
{
  for (int64_t first = thread_number() / WARP * block; first < csr.rows; first += gridDim.x * blockDim.x / WARP * block)
    if (!__all_sync(WHOLE_WARP, are_alike(csr, first, block, in_whole_blocks))) {
      *misfit = true;
      return;
    }
}

static EsslaStatus start_check(const Execution *run, const Csr &csr, int block, bool in_whole_blocks, bool *misfit)
{
  return launch(check_blocks, thread_for_each(SMALLER(int64_t{WARP} * csr.rows / block, CHECKING_THREADS)), run, csr, block,
                in_whole_blocks, misfit);
}

EsslaStatus find_block(const Execution *run, const Stage *stage, int32_t *block)
{
  const Workspace &workspace = workspace_of(stage);
  const Csr       &left = stage->left, &right = stage->right;
  *block = 1;
  if (!workspace.is_tidy || right.source || !slots_fit(stage, 1 << (PIECE_BITS - BLOCK_SAVING_BITS))) return ESSLA_OK;
  for (int size = LARGEST_SUMMED_BLOCK; size > 1 && *block == 1; size--) {
    if (left.rows % size || right.rows % size || left.entries % (size * size) || right.entries % size) continue;
    bool *const on_device = &workspace.counters->misfit, misfit;
    TRY(clear(run, on_device, sizeof misfit));
    TRY(start_check(run, left, size, true, on_device));
    TRY(start_check(run, right, size, false, on_device));
    TRY(copy(run, &misfit, on_device, sizeof misfit));
    if (!misfit) *block = size;
  }
  return ESSLA_OK;
}

// A column of the rows that a block selects.
template <int block> struct BlockTerm {
  uint32_t column, lane;
  int      turn;
  bool     is_repeat;
  double   value[block];
};

// `sums` are the warp's. Behind them are the blocks that its lanes have selected, number by number.
template <int block>
DEVICE void sum_blocks(const Factors &factors, Teams teams, const Pieces &pieces, Range entries, const int32_t *column, Range piece,
                       Segment *queues, const uint32_t *table, double *sums)
{
  double *const blocks = sums + block * pieces.capacity;
  const auto    select = [&](uint32_t which, uint32_t) {
    const uint32_t entry   = entries.begin + which * block;
    const Range    segment = selected_by(factors, entry);
    double         numbers[block * block];
    UNROLLED_FOR (int i = 0; i < block * block; i++)
      numbers[i] = csr_value(&factors.left, entry + i / block * length_of(entries) + i % block);
       UNROLLED_FOR (int i = 0; i < block * block; i++) blocks[i * WARP + lane_number()] = numbers[i];
       Selection selection    = {clip_to_piece(factors, pieces, segment, column, piece), {}};
    selection.weight.block = {static_cast<uint32_t>(lane_number()), length_of(segment)};
    return selection;
  };
  const auto read = [&](const Step &step) {
    const auto       selected = step.segment.weight.block;
    BlockTerm<block> term     = {
            static_cast<uint32_t>(__ldg(factors.right.column + step.entry)), selected.lane, step.segment.turn, step.is_repeat, {}};
    UNROLLED_FOR (int i = 0; i < block; i++) term.value[i] = __ldg(factors.right.value + step.entry + i * selected.right_length);
    return term;
  };
  walk_rows<BLOCKS_IN_FLIGHT>(teams, {0, length_of(entries) / block}, queues, select, read, [&](const BlockTerm<block> &term) {
    const uint32_t place          = find_place(pieces, table, term.column, [](uint32_t) { return true; });
    double         product[block] = {};
    UNROLLED_FOR (int i = 0; i < block * block; i++) product[i / block] += blocks[i * WARP + term.lane] * term.value[i % block];
    add_by_segments(term.turn, !term.is_repeat, [&] {
      UNROLLED_FOR (int row = 0; row < block; row++) product[row] += sums[row * pieces.capacity + place];
      UNROLLED_FOR (int row = 0; row < block; row++) sums[row * pieces.capacity + place] = product[row];
    });
  });
  sync_team(teams.threads());
}

// A team is a warp or more.
template <int block>
static __global__ __launch_bounds__(1 << (LARGEST_BITS - BLOCK_SAVING_BITS),
                                    RESIDENT_TEAMS) void sum_block_rows(Factors factors, Bin bin, Teams teams, Pieces pieces, Result result)
{
  extern __shared__ Segment queues[];
  uint32_t *const           table   = table_of(pieces, queues, teams.in_block());
  const int32_t             row     = row_in(bin, teams.in_grid() >> pieces.count_bits);
  const Range               entries = row == NO_ROW ? Range{} : row_range(factors.left.row_start, row);
  const Range               whole   = row == NO_ROW ? Range{} : row_range(result.row_start, row);
  const Range               piece   = row == NO_ROW ? Range{} : piece_of(whole, teams.in_grid(), pieces);
  if (teams.threads() >= SMALLEST_BLOCK && piece.begin == piece.end) return;
  prepare_piece(teams, pieces, table, result.column + piece.begin, length_of(piece));
  sum_blocks<block>(factors, teams, pieces, piece.begin < piece.end ? entries : Range{}, result.column, piece, queues, table,
                    sums_of(pieces, table, teams.member() / WARP));
  for (int i = 0; i < block; i++)
    write_sums(teams, pieces, sums_of(pieces, table, 0) + i * pieces.capacity, result.value + piece.begin + i * length_of(whole),
               length_of(piece));
}

SumKernel *block_kernel(int block)
{
  static_assert(LARGEST_SUMMED_BLOCK == 3, "each size has a kernel");
  return block == 2 ? sum_block_rows<2> : sum_block_rows<3>;
}

} // namespace essla
