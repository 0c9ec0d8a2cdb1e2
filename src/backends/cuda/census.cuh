// A block's joint account of a tile's values. It lives in shared memory.
#pragma once
#include "backends/cuda/cuda.cuh"

namespace essla
{

struct Census {
  static constexpr unsigned long long VACANT = ~0ull; // a NaN; a tile that holds this very one gets no dictionary

  unsigned long long dictionary[DICTIONARY_SIZE];
  int                too_many, beyond_fp32, beyond_fp16;

  __device__ void clear()
  {
    if (threadIdx.x < DICTIONARY_SIZE) dictionary[threadIdx.x] = VACANT;
    if (threadIdx.x == 0) too_many = beyond_fp32 = beyond_fp16 = false;
    __syncthreads();
  }

  // Adds the value if it is new. DICTIONARY_SIZE means that there is no room.
  __device__ int code_of(double value)
  {
    const unsigned long long bits = bits_of(value);
    int                      code = bits == VACANT ? DICTIONARY_SIZE : 0;
    for (; code < DICTIONARY_SIZE; code++) {
      unsigned long long held = *static_cast<volatile unsigned long long *>(&dictionary[code]);
      if (held == VACANT) held = atomicCAS(&dictionary[code], VACANT, bits);
      if (held == VACANT || held == bits) break;
    }
    return code;
  }

  __device__ void add(double value)
  {
    if (!fits_fp16(value)) beyond_fp16 = true;
    if (!fits_fp32(value)) beyond_fp32 = true;
    if (is_set(too_many)) return;
    // Of the lanes with one value, only the first goes to the dictionary. Ordinary values are all firsts, and stop here.
    const unsigned active = __activemask();
    const bool     first  = lanes_below(__match_any_sync(active, bits_of(value))) == 0;
    if (__popc(__ballot_sync(active, first)) > DICTIONARY_SIZE || (first && code_of(value) == DICTIONARY_SIZE)) too_many = true;
  }

  // Further values cannot change the outcome.
  __device__ bool is_settled(bool single) const { return is_set(too_many) && is_set(single ? beyond_fp16 : beyond_fp32); }

  __device__ ValueCensus outcome(bool single) const
  {
    int distinct = 0;
    while (distinct < DICTIONARY_SIZE && dictionary[distinct] != VACANT) distinct++;
    return {too_many ? DICTIONARY_SIZE + 1 : distinct, single || !beyond_fp32, !beyond_fp16};
  }

private:
  static __device__ bool is_set(const volatile int &flag) { return flag; }
};

} // namespace essla
