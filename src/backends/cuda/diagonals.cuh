// A diagonal tile as one warp sees it, for one word of rows. Loading and multiplying both use it.
#pragma once
#include "backends/cuda/cuda.cuh"

namespace essla
{

static_assert(WORD_ROWS == WARP);

// Whether a mirror finds this row's value in the second of the two words that it reads.
DEVICE bool is_past_word(int row, int32_t offset)
{
  return (offset & (WARP - 1)) >= WARP - row;
}

struct alignas(16) DiagonalWord {
  uint32_t rows;
  int32_t  offset;
  union {
    double  constant;
    float   narrow_constant;
    int32_t position[2]; // to add to the row. A mirror's last rows take the second.
  };

  template <typename Real> __device__ Real constant_as() const
  {
    if constexpr (sizeof(Real) == 8) return constant;
    else return narrow_constant;
  }
  __device__ bool    has_entry(int row = lane_number()) const { return rows >> row & 1; }
  __device__ int32_t value_position(int row = lane_number()) const { return (is_past_word(row, offset) ? position[1] : position[0]) + row; }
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
