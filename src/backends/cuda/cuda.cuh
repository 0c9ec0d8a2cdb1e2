// What the CUDA backend's files share.
#pragma once
#include <cstdint>
#include <cuda_runtime.h>

#define SHARED_RULE static inline __host__ __device__
#define DEVICE      static __device__ __forceinline__
#define UNROLLED_FOR _Pragma("unroll") for

#include "core/backend.h"
#include "core/error.h"

#define CUDA_TRY(call) TRY(essla::status_of(call))

namespace essla
{

constexpr int      WARP           = 32; // also the height of a slice
constexpr unsigned WHOLE_WARP     = 0xffffffff;
constexpr int      WATCHED_VALUES = 16; // every block of a product reads them

// What the host learns from packing.
struct Report {
  int64_t total_bytes;
  int     has_mirrors, mirror_is_wrong;
  int64_t fp32_lead; // the values in fp32 tiles, less those in fp64 ones
};

// A plan's workspace. The pointers lead into one device allocation.
struct Schedule {
  void     *memory;
  Report   *report;
  double   *watched;
  int64_t  *offsets;  // each tile's bytes, and after a scan its place
  unsigned *arrivals; // for each split row, the pieces finished so far
  void     *scan_space;
  size_t    scan_bytes;
  int64_t   value_room;
  bool      mostly_fp32;
  bool      mirrors_misled; // values once passed for symmetric and were not
};

EsslaStatus status_of(cudaError_t error);
EsslaStatus allocate(size_t bytes, void *pointer);
void        release(void *memory);
EsslaStatus copy(const Execution *run, void *to, const void *from, size_t bytes);

// schedule.cu
EsslaStatus make_schedule(const Execution *run, Plan *plan);
void        release_schedule(void *schedule);
EsslaStatus scan_offsets(const Execution *run, const Schedule &schedule, int count, Report *report);

// segments.cu
EsslaStatus lay_out_segments(const Execution *run, const Csr &csr, Plan *plan);
EsslaStatus pack_segments(const Execution *run, const Csr &csr, const Plan &plan, int64_t first_offset);

// transpose.cu. A stable sort of keys from 0 to `largest`; order[i] is the place that the i-th smallest came from.
EsslaStatus sort_by_key(const Execution *run, int32_t count, int32_t largest, const int32_t *keys, int32_t *sorted_keys, int32_t *order);

// The entries of the backend's table.
EsslaStatus survey(const Execution *run, const Csr *csr, const TileRules *rules, Shape *signature);
EsslaStatus pack_pattern(const Execution *run, const Csr *csr, Plan *plan);
EsslaStatus load(const Execution *run, const Csr *csr, Plan *plan);
EsslaStatus apply(const Execution *run, const Csr *csr, const Plan *plan, Vectors vectors);
EsslaStatus apply_in_place(const Execution *run, const Csr *csr, Vectors vectors);
EsslaStatus transpose(const Execution *run, const Csr *csr, int32_t *row_start, int32_t *column, int32_t *source);

// Device memory for the length of a scope.
template <typename T> struct Scratch {
  T *data = nullptr;
  ~Scratch() { release(data); }
  EsslaStatus reserve(size_t count) { return allocate(count * sizeof(T), &data); }
};

inline cudaStream_t stream_of(const Execution *run)
{
  return static_cast<cudaStream_t>(run->stream);
}

inline Schedule &schedule_of(const Plan &plan)
{
  return *static_cast<Schedule *>(plan.schedule);
}

struct Grid {
  int64_t blocks;
  int     threads;
  size_t  shared_bytes = 0;
};

template <typename... Parameters, typename... Arguments>
EsslaStatus launch(void (*kernel)(Parameters...), Grid grid, const Execution *run, const Arguments &...arguments)
{
  if (grid.blocks == 0) return ESSLA_OK;
  kernel<<<static_cast<unsigned>(grid.blocks), grid.threads, grid.shared_bytes, stream_of(run)>>>(arguments...);
  return status_of(cudaGetLastError());
}

inline Grid thread_for_each(int64_t count)
{
  return {divide_up(count, 256), 256};
}

DEVICE int64_t thread_number()
{
  return static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}

DEVICE int lane_number()
{
  return threadIdx.x % WARP;
}

DEVICE int lanes_below(unsigned mask)
{
  return __popc(mask & ((1u << lane_number()) - 1));
}

// Always in the same order, and every lane gets the result.
DEVICE double warp_sum(double value)
{
  UNROLLED_FOR (int distance = WARP / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(WHOLE_WARP, value, distance);
  return value;
}

// The same over each group of `group` lanes, among those that are a multiple of `apart` from each other. Both are powers of two.
template <typename Real> DEVICE Real sum_over_lanes(Real value, int apart, int group)
{
  for (int distance = group / 2; distance >= apart; distance /= 2) value += __shfl_xor_sync(WHOLE_WARP, value, distance);
  return value;
}

// The first place in a rising array that holds `wanted` or more.
DEVICE int32_t lower_bound(const int32_t *array, int32_t begin, int32_t end, int32_t wanted)
{
  while (begin < end) {
    const int32_t middle = begin + (end - begin) / 2;
    if (array[middle] < wanted) begin = middle + 1;
    else end = middle;
  }
  return begin;
}

} // namespace essla
