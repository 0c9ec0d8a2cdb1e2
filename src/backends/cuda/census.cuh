// A block's account of a tile's values.
#pragma once
#include "backends/cuda/cuda.cuh"

namespace essla
{

// In shared memory.
struct Dictionary {
  static constexpr unsigned long long VACANT = ~0ull; // a NaN; a tile that holds this very one gets no dictionary

  unsigned long long entries[DICTIONARY_SIZE];

  __device__ void clear()
  {
    if (threadIdx.x < DICTIONARY_SIZE) entries[threadIdx.x] = VACANT;
    __syncthreads();
  }

  // Adds the value if it is new. DICTIONARY_SIZE means that there is no room.
  __device__ int insert(unsigned long long bits)
  {
    const unsigned start = bits * 0x9e3779b97f4a7c15ull >> 60;
    for (unsigned step = 0; step < DICTIONARY_SIZE && bits != VACANT; step++) {
      const unsigned           code = (start + step) % DICTIONARY_SIZE;
      const unsigned long long held = atomicCAS(&entries[code], VACANT, bits);
      if (held == VACANT || held == bits) return code;
    }
    return DICTIONARY_SIZE;
  }

  // Of the lanes with one value, only the first goes to the dictionary.
  __device__ int code_of(double value)
  {
    const unsigned alike = __match_any_sync(__activemask(), bits_of(value));
    return __shfl_sync(alike, lanes_below(alike) == 0 ? insert(bits_of(value)) : 0, __ffs(alike) - 1);
  }
};

// One thread's findings.
struct Census {
  Dictionary &dictionary;
  bool        too_many = false, beyond_fp32 = false, beyond_fp16 = false;

  __device__ void add(double value)
  {
    beyond_fp16 |= !fits_fp16(value);
    beyond_fp32 |= !fits_fp32(value);
    if (too_many) return;
    // Ordinary values all differ within a warp, and stop here.
    const unsigned active = __activemask();
    const bool     first  = lanes_below(__match_any_sync(active, bits_of(value))) == 0;
    too_many = __popc(__ballot_sync(active, first)) > DICTIONARY_SIZE || (first && dictionary.insert(bits_of(value)) == DICTIONARY_SIZE);
  }

  // Further values cannot change the outcome.
  __device__ bool is_settled(bool single) const { return too_many && (single ? beyond_fp16 : beyond_fp32); }

  // Of the whole block, all of whose threads must ask.
  __device__ ValueCensus outcome(bool single) const
  {
    const bool overflows = __syncthreads_or(too_many), all_fp32 = !__syncthreads_or(beyond_fp32), all_fp16 = !__syncthreads_or(beyond_fp16);
    const int  distinct = __syncthreads_count(threadIdx.x < DICTIONARY_SIZE && dictionary.entries[threadIdx.x] != Dictionary::VACANT);
    return {overflows ? DICTIONARY_SIZE + 1 : distinct, single || all_fp32, all_fp16};
  }
};

} // namespace essla
