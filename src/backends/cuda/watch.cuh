// Noticing writes to the caller's values that nobody announced. Asking the host would stall it. Instead every block compares the
// watched values, and if they have moved, reads its part of the CSR arrays in place.
#pragma once
#include "backends/cuda/cuda.cuh"
#include <type_traits>

namespace essla
{

template <typename S> using BitsOf = std::conditional_t<sizeof(S) == 8, uint64_t, std::conditional_t<sizeof(S) == 4, uint32_t, uint16_t>>;

template <typename S> DEVICE BitsOf<S> watched_bits(const Csr &csr, int sample)
{
  return __ldg(static_cast<const BitsOf<S> *>(csr.typed_value) + watched_entry(sample, WATCHED_VALUES, csr.entries));
}

// The whole block calls it.
template <typename S> DEVICE bool values_moved(const Csr &csr, const void *watched)
{
  bool moved = false;
  if (threadIdx.x < WATCHED_VALUES)
    moved = __ldg(static_cast<const BitsOf<S> *>(watched) + threadIdx.x) != watched_bits<S>(csr, threadIdx.x);
  return __syncthreads_or(moved);
}

} // namespace essla
