// What the numeric kernels share: a piece of a row in shared memory, with a table that gives each column's place among its sums.
#pragma once
#include "backends/cuda/spgemm/teams.cuh"

namespace essla
{

constexpr int PIECE_BITS        = 9; // longer pieces would leave room for too few warps
constexpr int BLOCK_SAVING_BITS = 1; // a row of blocks has several sums for each place, so its pieces and largest teams are smaller
constexpr int LARGEST_BITS      = 8; // of a team, whose sums then fill a block's shared memory

// A team's shared memory is a table, and then each warp's numbers, which start with `capacity` sums for each row.
struct Pieces {
  int      count_bits; // for each row
  uint32_t capacity;
  int      slot_bits;
  uint32_t table_bytes, warp_numbers, team_bytes;

  // A slot holds a column's low bits above its place. The spare bit between them keeps it apart from NONE.
  __host__ __device__ uint32_t column_step() const { return 2 * capacity; }
};

struct Result {
  const int32_t *row_start, *column;
  double        *value;
};

using SumKernel = void(Factors factors, Bin bin, Teams teams, Pieces pieces, Result result);

// blocks.cu
SumKernel *block_kernel(int block);

// Whether a slot has room for all the bits of a column.
inline bool slots_fit(const Stage *stage, uint32_t capacity)
{
  return static_cast<uint32_t>(stage->right.columns) <= UINT32_MAX / (2 * capacity);
}

DEVICE uint32_t *table_of(const Pieces &pieces, Segment *queues, int team)
{
  return reinterpret_cast<uint32_t *>(reinterpret_cast<char *>(queues + blockDim.x) + team * pieces.team_bytes);
}

DEVICE double *sums_of(const Pieces &pieces, uint32_t *table, int warp)
{
  return reinterpret_cast<double *>(reinterpret_cast<char *>(table) + pieces.table_bytes) + warp * pieces.warp_numbers;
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

// With several pieces to a row, a warp is in one team.
DEVICE Range clip_to_piece(const Factors &factors, const Pieces &pieces, Range segment, const int32_t *column, Range piece)
{
  if (pieces.count_bits == 0 || !factors.is_tidy) return segment;
  return clip(factors.right.column, segment, __ldg(column + piece.begin), __ldg(column + piece.end - 1));
}

// The lanes of a step call `add` in the order of their segments' turns.
template <typename Add> DEVICE void add_by_segments(int own_turn, bool adds, Add add)
{
  const int own = adds ? own_turn : -1, last = __shfl_sync(WHOLE_WARP, own_turn, WARP - 1);
  int       turn = __shfl_sync(WHOLE_WARP, own_turn, 0);
#pragma unroll 1
  do {
    if (turn == own) add();
    __syncwarp();
  } while (++turn <= last);
}

// Adds the warps' sums in order. `sums` are the first warp's.
DEVICE void write_sums(Teams teams, const Pieces &pieces, const double *sums, double *value, uint32_t length)
{
#pragma unroll 1
  for (uint32_t place = teams.member(); place < length; place += teams.threads()) {
    double sum = sums[place];
#pragma unroll 1
    for (int warp = 1; warp < teams.warps(); warp++) sum += sums[warp * pieces.warp_numbers + place];
    value[place] = sum;
  }
}

} // namespace essla
