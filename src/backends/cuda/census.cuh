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
  __device__ int code_of(double value)
  {
    const unsigned long long bits = bits_of(value);
    int                      code = bits == VACANT ? DICTIONARY_SIZE : 0;
    for (; code < DICTIONARY_SIZE; code++) {
      unsigned long long held = *static_cast<volatile unsigned long long *>(&entries[code]);
      if (held == VACANT) held = atomicCAS(&entries[code], VACANT, bits);
      if (held == VACANT || held == bits) break;
    }
    return code;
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
    // Of the lanes with one value, only the first goes to the dictionary. Ordinary values are all firsts, and stop here.
    const unsigned active = __activemask();
    const bool     first  = lanes_below(__match_any_sync(active, bits_of(value))) == 0;
    too_many = __popc(__ballot_sync(active, first)) > DICTIONARY_SIZE || (first && dictionary.code_of(value) == DICTIONARY_SIZE);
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
