// One warp's part of the product, for each tile form.
#pragma once
#include "backends/cuda/diagonals.cuh"
#include "backends/cuda/reads.cuh"
#include "backends/cuda/slices.cuh"

namespace essla
{

constexpr int BATCH = 8; // values in flight for each lane: what 64 registers allow

struct TileData {
  Tile           tile;
  const uint8_t *pattern, *values;
};

// Adds `count` staged words, of which those in `constants` have constant values.
template <bool FP64, int WORDS, bool ALL_CONSTANT>
DEVICE void add_diagonals(const TileData &data, const DiagonalWord *staged, int count, unsigned constants, const double *x, double *sums)
{
#pragma unroll 1
  for (int first = 0; first < count; first += BATCH, constants >>= BATCH) {
    Want   wants[BATCH];
    double a[BATCH] = {}, b[BATCH] = {};
    UNROLLED_FOR (int i = 0; i < BATCH; i++) {
      const DiagonalWord word = staged[first + i];
      read_if(word.has_entry(), x + word.offset + i % WORDS * WARP, b[i]);
      wants[i] = {word.has_entry() && !(constants >> i & 1), word.value_position()};
    }
    if (!ALL_CONSTANT) Values<FP64, BATCH>(data.values, data.tile.coding, wants, true).get(wants, a);
    if (ALL_CONSTANT || constants & ((1 << BATCH) - 1))
      UNROLLED_FOR (int i = 0; i < BATCH; i++)
        if (ALL_CONSTANT || constants >> i & 1) a[i] = staged[first + i].constant;
    UNROLLED_FOR (int i = 0; i < BATCH; i++) sums[i % WORDS] += a[i] * b[i];
  }
}

// The warp takes WORDS words of rows. In each round, every lane stages one word of one diagonal for all.
template <bool FP64, int WORDS> DEVICE void multiply_diagonals(const TileData &data, int part, DiagonalWord *staged, Vectors vectors)
{
  const Diagonal *diagonals = reinterpret_cast<const Diagonal *>(data.pattern);
  const int       count = data.tile.panel.diagonals * WORDS, row = part * WORDS * WARP + lane_number();
  const double   *x           = held(vectors.x + data.tile.first_row + row);
  double          sums[WORDS] = {};
  for (int first = 0; first < count; first += WARP) {
    const Diagonal &diagonal = diagonals[min(first + lane_number(), count - 1) / WORDS];
    DiagonalWord    mine     = word_of(diagonal, part * WORDS + lane_number() % WORDS);
    if (first + lane_number() >= count) mine.rows = 0;
    __syncwarp();
    staged[lane_number()] = mine;
    __syncwarp();
    const unsigned constants = __ballot_sync(WHOLE_WARP, diagonal.storage == STORAGE_CONSTANT);
    if (constants == WHOLE_WARP) add_diagonals<FP64, WORDS, true>(data, staged, min(count - first, WARP), constants, x, sums);
    else add_diagonals<FP64, WORDS, false>(data, staged, min(count - first, WARP), constants, x, sums);
  }
  UNROLLED_FOR (int w = 0; w < WORDS; w++)
    if (row + w * WARP < data.tile.panel.rows) finish_row(vectors, data.tile.first_row + row + w * WARP, sums[w]);
}

template <bool FP64, int BLOCK> DEVICE void multiply_slice(const TileData &data, int slice, Vectors vectors)
{
  constexpr int  STEPS = BLOCK == 1 ? BATCH : BLOCK <= 3 ? 2 : 1, ENTRIES = STEPS * BLOCK * BLOCK;
  SliceWalk      walk(data.tile, reinterpret_cast<const SliceHeader *>(data.pattern), slice);
  uint32_t       column      = data.tile.base_column;
  double         sums[BLOCK] = {};
  const uint8_t *chain       = held(data.pattern + sizeof(SliceHeader));
#pragma unroll 1
  for (int first = 0; first < walk.steps; first += STEPS) {
    Want columns[STEPS], wants[ENTRIES];
    UNROLLED_FOR (int k = 0; k < STEPS; k++) {
      const SliceWalk::Step step = walk.take(first + k);
      columns[k]                 = {step.busy, step.first + lane_number()};
      UNROLLED_FOR (int e = 0; e < BLOCK * BLOCK; e++)
        wants[k * BLOCK * BLOCK + e] = {step.busy, SliceWalk::value_position(step, BLOCK, e % BLOCK, e / BLOCK)};
    }
    uint32_t                    distances[STEPS];
    double                      a[ENTRIES], b[STEPS * BLOCK] = {};
    const Values<FP64, ENTRIES> values(data.values, data.tile.coding, wants);
    read_numbers(chain, data.tile.index_bytes, columns, distances);
    UNROLLED_FOR (int k = 0; k < STEPS; k++) {
      column += distances[k];
      UNROLLED_FOR (int c = 0; c < BLOCK; c++) read_if(columns[k].wanted, vectors.x + column + c, b[k * BLOCK + c]);
    }
    values.get(wants, a);
    UNROLLED_FOR (int i = 0; i < ENTRIES; i++) sums[i % BLOCK] += a[i] * b[i / BLOCK];
  }
  UNROLLED_FOR (int r = 0; r < BLOCK; r++)
    if (walk.kept) finish_row(vectors, data.tile.first_row + walk.row * BLOCK + r, sums[r]);
}

// The two segment kernels return this lane's part of the sum.
template <bool FP64> DEVICE double multiply_balanced(const TileData &data, const double *x)
{
  double sum = 0;
#pragma unroll 1
  for (int32_t first = lane_number(); first < data.tile.entries; first += BATCH * WARP) {
    Want     wants[BATCH];
    uint32_t distances[BATCH];
    double   a[BATCH], b[BATCH] = {};
    UNROLLED_FOR (int i = 0; i < BATCH; i++) wants[i] = {first + i * WARP < data.tile.entries, first + i * WARP};
    const Values<FP64, BATCH> values(data.values, data.tile.coding, wants);
    read_numbers(data.pattern, data.tile.index_bytes, wants, distances);
    UNROLLED_FOR (int i = 0; i < BATCH; i++) read_if(wants[i].wanted, x + distances[i], b[i]);
    values.get(wants, a);
    UNROLLED_FOR (int i = 0; i < BATCH; i++) sum += a[i] * b[i];
  }
  return sum;
}

// Each lane fetches one word of the mask, for the whole warp to work through.
template <bool FP64> DEVICE double multiply_dense(const TileData &data, const double *x)
{
  const int words    = (data.tile.segment.span + WARP - 1) / WARP;
  double    sum      = 0;
  int32_t   position = 0;
  uint32_t  fetched  = 0;
#pragma unroll 1
  for (int first = 0; first < words; first += BATCH) {
    if (first % WARP == 0)
      fetched = first + lane_number() < words ? reinterpret_cast<const uint32_t *>(data.pattern)[first + lane_number()] : 0;
    Want   wants[BATCH];
    double a[BATCH], b[BATCH] = {};
    UNROLLED_FOR (int i = 0; i < BATCH; i++) {
      const uint32_t present = __shfl_sync(WHOLE_WARP, fetched, first + i);
      wants[i]               = {(present >> lane_number() & 1) != 0, position + lanes_below(present)};
      position += __popc(present);
      read_if(wants[i].wanted, x + (first + i) * WARP + lane_number(), b[i]);
    }
    Values<FP64, BATCH>(data.values, data.tile.coding, wants).get(wants, a);
    UNROLLED_FOR (int i = 0; i < BATCH; i++) sum += a[i] * b[i];
  }
  return sum;
}

} // namespace essla
