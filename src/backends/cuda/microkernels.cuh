// One warp's part of the product, for each tile form. `Stored` is the type of the tile's values, and `L` a Lane.
#pragma once
#include "backends/cuda/diagonals.cuh"
#include "backends/cuda/operands.cuh"
#include "backends/cuda/slices.cuh"

namespace essla
{

constexpr int BATCH = 8; // values in flight for each lane. More would take the registers of other warps, which hide more latency

// Where lanes share a row, each entry brings a wide load of x, and only values of a known narrow coding leave room for a whole batch.
template <typename Stored, typename L> struct Batches {
  static constexpr bool NARROW       = std::is_same_v<Stored, float>;
  static constexpr int  ENTRIES      = L::WIDTH > 1 && !NARROW ? BATCH / 2 : BATCH;
  static constexpr int  SMALL_BLOCKS = (L::WIDTH > 1 ? 1 : 2) + NARROW;
};

struct TileData {
  Tile           tile;
  const uint8_t *pattern, *values;
};

DEVICE TileData data_of(const Plan &plan, int32_t t)
{
  const Tile tile = plan.tiles[t];
  return {tile, held(plan.pattern + tile.index_offset), held(plan.values + tile.value_offset)};
}

// A round of diagonals, as one lane sees it. Each staged word is 32 rows of one diagonal.
template <typename T> struct Round {
  const DiagonalWord *staged;
  int                 count;
  unsigned            constants; // a bit for each word whose value is one
  int                 row;       // the lane's, in each word
  const T            *x;         // at the lane's row of its first word
};

// The two common cases have loops of their own, since these few instructions are most of a stencil's time.
template <int WORDS, typename L, typename T> DEVICE void add_constant_diagonals(const Round<T> &round, const L &lane, T *sums)
{
#pragma unroll 1
  for (const DiagonalWord *words = round.staged; words < round.staged + round.count; words += BATCH) {
    T b[BATCH] = {};
    UNROLLED_FOR (int i = 0; i < BATCH; i++)
      read_if(words[i].has_entry(round.row), lane.below(round.x, words[i - i % WORDS].offset) + i % WORDS * WARP, b[i]);
    UNROLLED_FOR (int i = 0; i < BATCH; i++) add_product(sums[i % WORDS], words[i - i % WORDS].constant_as<typename L::Real>(), b[i]);
  }
}

template <typename Stored, int WORDS, typename L, typename T>
DEVICE void add_stored_diagonals(const TileData &data, const Round<T> &round, const L &lane, T *sums)
{
  constexpr int N      = Batches<Stored, L>::ENTRIES;
  const Stored *values = held(reinterpret_cast<const Stored *>(data.values) + round.row);
#pragma unroll 1
  for (const DiagonalWord *words = round.staged; words < round.staged + round.count; words += N) {
    Stored a[N] = {};
    T      b[N] = {};
    UNROLLED_FOR (int i = 0; i < N; i++) {
      const DiagonalWord word   = words[i];
      const int32_t      offset = words[i - i % WORDS].offset;
      read_if(word.has_entry(round.row), values + (is_past_word(round.row, offset) ? word.position[1] : word.position[0]), a[i]);
      read_if(word.has_entry(round.row), lane.below(round.x, offset) + i % WORDS * WARP, b[i]);
    }
    UNROLLED_FOR (int i = 0; i < N; i++) add_product(sums[i % WORDS], typename L::Real{a[i]}, b[i]);
  }
}

template <typename Stored, int WORDS, typename L, typename T>
DEVICE void add_any_diagonals(const TileData &data, const Round<T> &round, const L &lane, T *sums)
{
  using Real      = typename L::Real;
  constexpr int N = Batches<AnyCoding, L>::ENTRIES;
#pragma unroll 1
  for (int first = 0; first < round.count; first += N) {
    const unsigned constants = round.constants >> first;
    Want           wants[N];
    Real           a[N];
    T              b[N] = {};
    UNROLLED_FOR (int i = 0; i < N; i++) {
      const DiagonalWord word = round.staged[first + i];
      read_if(word.has_entry(round.row), lane.below(round.x, word.offset) + i % WORDS * WARP, b[i]);
      wants[i] = {word.has_entry(round.row) && !(constants >> i & 1), word.value_position(round.row)};
    }
    Values<Stored, N>(data.values, data.tile.coding, wants, true).get(wants, a);
    if (constants & ((1 << N) - 1))
      UNROLLED_FOR (int i = 0; i < N; i++)
        if (constants >> i & 1) a[i] = round.staged[first + i].template constant_as<Real>();
    UNROLLED_FOR (int i = 0; i < N; i++) add_product(sums[i % WORDS], a[i], b[i]);
  }
}

// The warp takes WORDS words of rows, or one turn of a word. In each round, every lane stages one word of one diagonal for all.
template <typename Stored, int WORDS, typename L>
DEVICE void multiply_diagonals(const TileData &data, int part, int turn, DiagonalWord *staged, L &lane)
{
  using T                   = typename L::Piece;
  const Diagonal *diagonals = reinterpret_cast<const Diagonal *>(data.pattern);
  const int       count = data.tile.panel.diagonals * WORDS, row = part * WORDS * WARP + lane.row_in(turn);
  const T        *x           = held(lane.below(lane.start(lane.of.x), data.tile.first_row + row));
  T               sums[WORDS] = {};
  for (int first = 0; first < count; first += WARP) {
    const Diagonal &diagonal = diagonals[min(first + lane_number(), count - 1) / WORDS];
    DiagonalWord    mine     = word_of(diagonal, part * WORDS + lane_number() % WORDS);
    if (first + lane_number() >= count) mine.rows = 0;
    if (sizeof(typename L::Real) == 4 && diagonal.storage == STORAGE_CONSTANT) mine.narrow_constant = diagonal.constant;
    __syncwarp();
    staged[lane_number()] = mine;
    __syncwarp();
    const Round<T> round = {staged, min(count - first, WARP), __ballot_sync(WHOLE_WARP, diagonal.storage == STORAGE_CONSTANT),
                            lane.row_in(turn), x};
    if (round.constants == WHOLE_WARP) add_constant_diagonals<WORDS>(round, lane, sums);
    else if (!is_coded_as<Stored>(data.tile)) add_any_diagonals<AnyCoding, WORDS>(data, round, lane, sums);
    else if constexpr (!std::is_same_v<Stored, AnyCoding>) {
      if (round.constants) add_any_diagonals<Stored, WORDS>(data, round, lane, sums);
      else add_stored_diagonals<Stored, WORDS>(data, round, lane, sums);
    }
  }
  Want rows[WORDS];
  UNROLLED_FOR (int w = 0; w < WORDS; w++) rows[w] = {row + w * WARP < data.tile.panel.rows, data.tile.first_row + row + w * WARP};
  lane.finish(rows, sums);
}

// All lanes walk the whole slice, and `mine` is the lane whose row this one takes in this turn.
template <typename Stored, int BLOCK, typename L, typename T>
DEVICE void add_steps(const TileData &data, SliceWalk walk, int turn, const L &lane, T *sums)
{
  using Batch          = Batches<Stored, L>;
  constexpr int  STEPS = BLOCK == 1 ? Batch::ENTRIES : BLOCK <= 3 ? Batch::SMALL_BLOCKS : 1, ENTRIES = STEPS * BLOCK * BLOCK;
  const int      mine   = lane.row_in(turn);
  const int      steps  = L::SHARES_ROWS ? __shfl_sync(WHOLE_WARP, walk.length, turn * lane.rows_in_turn()) : walk.steps;
  uint32_t       column = data.tile.base_column;
  const T       *x      = lane.start(lane.of.x);
  const uint8_t *chain  = held(data.pattern + sizeof(SliceHeader));
#pragma unroll 1
  for (int first = 0; first < steps; first += STEPS) {
    Want columns[STEPS], wants[ENTRIES];
    UNROLLED_FOR (int k = 0; k < STEPS; k++) {
      const SliceWalk::Step step = walk.take(first + k);
      columns[k]                 = {L::SHARES_ROWS ? mine < step.lanes : step.busy, step.first + mine};
      UNROLLED_FOR (int e = 0; e < BLOCK * BLOCK; e++)
        wants[k * BLOCK * BLOCK + e] = {columns[k].wanted, SliceWalk::value_position(step, BLOCK, e % BLOCK, e / BLOCK, mine)};
    }
    uint32_t                      distances[STEPS];
    typename L::Real              a[ENTRIES];
    T                             b[STEPS * BLOCK] = {};
    const Values<Stored, ENTRIES> values(data.values, data.tile.coding, wants, L::SHARES_ROWS);
    read_numbers(chain, data.tile.index_bytes, columns, distances);
    UNROLLED_FOR (int k = 0; k < STEPS; k++) {
      column += distances[k];
      UNROLLED_FOR (int c = 0; c < BLOCK; c++) read_if(columns[k].wanted, lane.below(lane.below(x, column), c), b[k * BLOCK + c]);
    }
    values.get(wants, a);
    UNROLLED_FOR (int i = 0; i < ENTRIES; i++) add_product(sums[i % BLOCK], a[i], b[i / BLOCK]);
  }
}

// The warp takes a slice, or one turn of it.
template <typename Stored, int BLOCK, typename L> DEVICE void multiply_slice(const TileData &data, int slice, int turn, L &lane)
{
  const SliceWalk   walk(data.tile, reinterpret_cast<const SliceHeader *>(data.pattern), slice);
  typename L::Piece sums[BLOCK] = {};
  if (is_coded_as<Stored>(data.tile)) add_steps<Stored, BLOCK>(data, walk, turn, lane, sums);
  else add_steps<AnyCoding, BLOCK>(data, walk, turn, lane, sums);
  const bool    kept = slice * WARP + lane.row_in(turn) < data.tile.panel.kept_rows;
  const int32_t row  = data.tile.first_row + (L::SHARES_ROWS ? __shfl_sync(WHOLE_WARP, walk.row, lane.row_in(turn)) : walk.row) * BLOCK;
  if constexpr (L::SHARES_ROWS) { // a row at a time, as the registers allow
    UNROLLED_FOR (int r = 0; r < BLOCK; r++) lane.finish(kept, row + r, sums[r]);
  } else {
    Want rows[BLOCK];
    UNROLLED_FOR (int r = 0; r < BLOCK; r++) rows[r] = {kept, row + r};
    lane.finish(rows, sums);
  }
}

// The two segment kernels return this lane's part of the sum.
template <typename Stored, typename L, typename T> DEVICE T multiply_balanced(const TileData &data, const L &lane, const T *x)
{
  const int apart = lane.rows_in_turn();
  T         sum   = {};
#pragma unroll 1
  for (int32_t first = lane.row_in(0); first < data.tile.entries; first += BATCH * apart) {
    Want             wants[BATCH];
    uint32_t         distances[BATCH];
    typename L::Real a[BATCH];
    T                b[BATCH] = {};
    UNROLLED_FOR (int i = 0; i < BATCH; i++) wants[i] = {first + i * apart < data.tile.entries, first + i * apart};
    const Values<Stored, BATCH> values(data.values, data.tile.coding, wants);
    read_numbers(data.pattern, data.tile.index_bytes, wants, distances);
    UNROLLED_FOR (int i = 0; i < BATCH; i++) read_if(wants[i].wanted, lane.below(x, distances[i]), b[i]);
    values.get(wants, a);
    UNROLLED_FOR (int i = 0; i < BATCH; i++) add_product(sum, a[i], b[i]);
  }
  return sum;
}

// Each lane fetches one word of the mask, for the whole warp to work through.
template <typename Stored, typename L, typename T> DEVICE T multiply_dense(const TileData &data, const L &lane, const T *x)
{
  const int words = (data.tile.segment.span + WARP - 1) / WARP;
  T         sum   = {};
#pragma unroll 1
  for (int turn = 0; turn < lane.turns(); turn++) {
    const int bit      = lane.row_in(turn);
    int32_t   position = 0;
    uint32_t  fetched  = 0;
#pragma unroll 1
    for (int first = 0; first < words; first += BATCH) {
      if (first % WARP == 0)
        fetched = first + lane_number() < words ? reinterpret_cast<const uint32_t *>(data.pattern)[first + lane_number()] : 0;
      Want             wants[BATCH];
      typename L::Real a[BATCH];
      T                b[BATCH] = {};
      UNROLLED_FOR (int i = 0; i < BATCH; i++) {
        const uint32_t present = __shfl_sync(WHOLE_WARP, fetched, first + i);
        wants[i]               = {(present >> bit & 1) != 0, position + __popc(present & ((1u << bit) - 1))};
        position += __popc(present);
        read_if(wants[i].wanted, lane.below(lane.below(x, first * WARP + bit), i * WARP), b[i]);
      }
      Values<Stored, BATCH>(data.values, data.tile.coding, wants).get(wants, a);
      UNROLLED_FOR (int i = 0; i < BATCH; i++) add_product(sum, a[i], b[i]);
    }
  }
  return sum;
}

template <typename Stored, typename L> DEVICE typename L::Piece sum_segment(const TileData &data, const L &lane)
{
  const auto *x = held(lane.below(lane.start(lane.of.x), data.tile.base_column));
  return data.tile.form == ESSLA_KERNEL_DENSE ? multiply_dense<Stored>(data, lane, x) : multiply_balanced<Stored>(data, lane, x);
}

} // namespace essla
