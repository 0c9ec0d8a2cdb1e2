// Batched reads of a tile. Only many loads in flight reach the memory's bandwidth, so a kernel asks for a whole batch
// before it uses any of it. Written as `wanted ? *address : 0`, each load would be followed by a move that waits for it,
// so they are predicated by hand.
#pragma once
#include "backends/cuda/cuda.cuh"
#include <cuda_fp16.h>

namespace essla
{

#define PREDICATED_LOAD(type, constraint, to, wanted, address)                                                                             \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; @p ld.global." type " %0, [%1]; }"                                                   \
               : "+" constraint(to)                                                                                                        \
               : "l"(address), "r"(int{wanted}))

// Keeps a computed address in registers. The compiler would otherwise add it up again for every load.
template <typename T> DEVICE const T *held(const T *address)
{
  asm("" : "+l"(address));
  return address;
}

// For what is read again: x, and a diagonal's values, which may have a mirror. An idle lane keeps what `to` held.
DEVICE void read_if(bool wanted, const double *address, double &to)
{
  PREDICATED_LOAD("nc.f64", "d", to, wanted, address);
}

// For what is read once, and should not push x out of the caches.
DEVICE void stream_if(bool wanted, const double *address, double &to)
{
  PREDICATED_LOAD("cs.nc.f64", "d", to, wanted, address);
}

template <int BYTES> DEVICE void stream_if(bool wanted, const void *array, int32_t position, uint32_t &to)
{
  const char *address = static_cast<const char *>(array) + int64_t{position} * BYTES;
  if constexpr (BYTES == 1) PREDICATED_LOAD("cs.nc.u8", "r", to, wanted, address);
  else if constexpr (BYTES == 2) PREDICATED_LOAD("cs.nc.u16", "r", to, wanted, address);
  else PREDICATED_LOAD("cs.nc.u32", "r", to, wanted, address);
}

DEVICE void prefetch_line(const void *address)
{
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// The warp asks for a range of bytes to be brought into the second-level cache.
DEVICE void prefetch(const void *array, int64_t begin, int64_t end)
{
  constexpr int LINE = 128;
#pragma unroll 1
  for (int64_t at = begin + lane_number() * LINE; at < end; at += WARP * LINE) prefetch_line(static_cast<const char *>(array) + at);
}

// Which of a tile's columns or values a lane wants.
struct Want {
  bool    wanted;
  int32_t position;
};

// Unsigned numbers of 1, 2 or 4 bytes, or zeros.
template <int N> DEVICE void read_numbers(const uint8_t *array, int bytes, const Want (&wants)[N], uint32_t (&to)[N])
{
  UNROLLED_FOR (int i = 0; i < N; i++) to[i] = 0;
  if (bytes == 2)
    UNROLLED_FOR (int i = 0; i < N; i++) stream_if<2>(wants[i].wanted, array, wants[i].position, to[i]);
  else if (bytes == 4)
    UNROLLED_FOR (int i = 0; i < N; i++) stream_if<4>(wants[i].wanted, array, wants[i].position, to[i]);
  else
    UNROLLED_FOR (int i = 0; i < N; i++) stream_if<1>(wants[i].wanted, array, wants[i].position, to[i]);
}

// A batch of values, or zeros. They are requested first, and only waited for in `get`.
template <bool FP64, int N> struct Values;

template <int N> struct Values<true, N> {
  double value[N] = {};

  __device__ Values(const uint8_t *values, int, const Want (&wants)[N], bool read_again = false)
  {
    UNROLLED_FOR (int i = 0; i < N; i++) {
      const double *address = reinterpret_cast<const double *>(values) + wants[i].position;
      if (read_again) read_if(wants[i].wanted, address, value[i]);
      else stream_if(wants[i].wanted, address, value[i]);
    }
  }
  __device__ void get(const Want (&)[N], double (&to)[N]) const
  {
    UNROLLED_FOR (int i = 0; i < N; i++) to[i] = value[i];
  }
};

template <int N> struct Values<false, N> {
  const double *table;
  int           coding;
  uint32_t      code[N] = {};

  __device__ Values(const uint8_t *values, int tile_coding, const Want (&wants)[N], bool = false)
      : table(reinterpret_cast<const double *>(values)), coding(tile_coding)
  {
    if (coding == CODING_DICTIONARY) read_numbers(values + DICTIONARY_BYTES, 1, wants, code);
    else if (coding != CODING_UNIFORM) read_numbers(values, coding == CODING_FP32 ? 4 : 2, wants, code);
  }
  __device__ void get(const Want (&wants)[N], double (&to)[N]) const
  {
    if (coding == CODING_UNIFORM)
      UNROLLED_FOR (int i = 0; i < N; i++) to[i] = wants[i].wanted ? __ldg(table) : 0;
    else if (coding == CODING_DICTIONARY)
      UNROLLED_FOR (int i = 0; i < N; i++) read_if(wants[i].wanted, table + code[i], to[i] = 0);
    else if (coding == CODING_FP32)
      UNROLLED_FOR (int i = 0; i < N; i++) to[i] = __uint_as_float(code[i]);
    else
      UNROLLED_FOR (int i = 0; i < N; i++) to[i] = __half2float(__ushort_as_half(code[i]));
  }
};

} // namespace essla
