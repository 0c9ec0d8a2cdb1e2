// A warp's walk through one slice of a sliced or block tile. Packing, loading and multiplying all take it.
#pragma once
#include "backends/cuda/cuda.cuh"

namespace essla
{

struct SliceWalk {
  int  row;    // this lane's, in blocks from the tile's first
  int  length; // of that row
  int  steps;
  bool kept;

  struct Step {
    bool busy;
    int  first; // the place of lane 0's column among the tile's
    int  lanes;
  };

  __device__ SliceWalk(const Tile &tile, const SliceHeader *header, int slice)
  {
    const int sorted = slice * WARP + lane_number();
    row              = header->row[sorted];
    length           = header->length[sorted];
    kept             = sorted < tile.panel.kept_rows;
    // The slice starts after the entries of all earlier rows. Each lane adds up eight of their lengths.
    const uint2    eight = reinterpret_cast<const uint2 *>(header->length)[lane_number()];
    const unsigned sum   = __dp4a(eight.x, 0x01010101u, __dp4a(eight.y, 0x01010101u, 0u));
    position             = __reduce_add_sync(WHOLE_WARP, lane_number() * 8 < slice * WARP ? sum : 0);
    steps                = __shfl_sync(WHOLE_WARP, length, 0);
  }

  // The whole warp takes the steps in order. Those past the last have no busy lane.
  __device__ Step take(int step)
  {
    const Step next = {step < length, position, __popc(__ballot_sync(WHOLE_WARP, step < length))};
    position += next.lanes;
    return next;
  }

  // The place of a lane's value at (r, c) of its block.
  static __device__ int value_position(Step step, int block, int r, int c, int lane = lane_number())
  {
    return step.first * block * block + (c * block + r) * step.lanes + lane;
  }

  int position;
};

} // namespace essla
