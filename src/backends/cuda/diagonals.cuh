// A diagonal tile's masks and runs in shared memory, ready for each lane to find its value.
#pragma once
#include "backends/cuda/cuda.cuh"

namespace essla
{

struct alignas(16) StagedDiagonal {
  struct alignas(16) Head {
    int32_t  offset;
    uint16_t storage, split;
    union {
      double  constant;
      int32_t jump;
    };
  } head;
  struct alignas(8) Word {
    uint32_t rows;
    int32_t  position; // of the first of these rows' values, before any jump
  } words[MASK_WORDS];
};

DEVICE bool has_entry(StagedDiagonal::Word word)
{
  return word.rows >> lane_number() & 1;
}

// `row` counts from the panel's first, and belongs to this lane.
DEVICE int32_t value_position(const StagedDiagonal::Head &head, StagedDiagonal::Word word, int row)
{
  return word.position + lanes_below(word.rows) + (row >= head.split ? head.jump : 0);
}

// The whole block calls this. Empty diagonals fill the list up to a multiple of `batch`.
DEVICE void stage_diagonals(const Diagonal *diagonals, int count, int batch, StagedDiagonal *staged)
{
  const int slots = (count + batch - 1) / batch * batch, word = threadIdx.x % MASK_WORDS;
  for (int first = 0; first < slots; first += blockDim.x / MASK_WORDS) {
    const int            d     = first + threadIdx.x / MASK_WORDS;
    const Diagonal      &own   = diagonals[min(d, count - 1)];
    const uint32_t       rows  = d < count ? own.rows[word] : 0;
    StagedDiagonal::Head head  = {own.offset, own.storage, own.split, {own.constant}};
    const int32_t        start = own.run.start;
    if (head.storage != STORAGE_CONSTANT) head.jump = own.run.jump;
    int through = __popc(rows);
    UNROLLED_FOR (int distance = 1; distance < MASK_WORDS; distance *= 2) {
      const int earlier = __shfl_up_sync(WHOLE_WARP, through, distance, MASK_WORDS);
      if (word >= distance) through += earlier;
    }
    if (d >= slots) continue;
    staged[d].words[word] = {rows, start + through - __popc(rows)};
    if (word == 0) staged[d].head = head;
  }
  __syncthreads();
}

} // namespace essla
