// A diagonal tile as one warp sees it, for one word of rows. Loading and multiplying both use it.
#pragma once
#include "backends/cuda/cuda.cuh"

namespace essla
{

static_assert(WORD_ROWS == WARP);

struct alignas(16) DiagonalWord {
  uint32_t rows;
  int32_t  offset;
  union {
    double  constant;
    int32_t position[2]; // to add to the lane. A mirror's last lanes take the second.
  };

  __device__ bool    has_entry() const { return rows >> lane_number() & 1; }
  __device__ int32_t value_position() const
  {
    return (lane_number() + (offset & (WARP - 1)) < WARP ? position[0] : position[1]) + lane_number();
  }
};

DEVICE DiagonalWord word_of(const Diagonal &diagonal, int word)
{
  DiagonalWord part = {diagonal.rows[word], diagonal.offset, {diagonal.constant}};
  if (diagonal.storage == STORAGE_CONSTANT) return part;
  const int shift = shift_of(&diagonal), source = word + shift / WARP;
  part.position[0] = word_start(&diagonal, source) + shift % WARP;
  part.position[1] = shift ? word_start(&diagonal, source + 1) + shift % WARP - WARP : part.position[0];
  return part;
}

} // namespace essla
