// Batched reads of a tile. Only many loads in flight reach the memory's bandwidth, so a kernel asks for a whole batch
// before it uses any of it. Written as `wanted ? *address : 0`, each load would be followed by a move that waits for it,
// so they are predicated by hand.
#pragma once
#include "backends/cuda/cuda.cuh"
#include <cuda_fp16.h>
#include <type_traits>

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

// Four columns of a row in fp32, which make the widest load.
struct alignas(16) Quad {
  float at[4];
};

// For what is read again: x, and a diagonal's values, which may have a mirror. An idle lane keeps what `to` held.
DEVICE void read_if(bool wanted, const double *address, double &to)
{
  PREDICATED_LOAD("nc.f64", "d", to, wanted, address);
}

DEVICE void read_if(bool wanted, const float *address, float &to)
{
  PREDICATED_LOAD("nc.f32", "f", to, wanted, address);
}

DEVICE void read_if(bool wanted, const uint16_t *address, uint32_t &to)
{
  PREDICATED_LOAD("nc.u16", "r", to, wanted, address);
}

DEVICE void read_if(bool wanted, const uint32_t *address, uint32_t &to)
{
  PREDICATED_LOAD("nc.u32", "r", to, wanted, address);
}

DEVICE void read_if(bool wanted, const Quad *address, Quad &to)
{
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %5, 0; @p ld.global.nc.v4.f32 {%0, %1, %2, %3}, [%4]; }"
               : "+f"(to.at[0]), "+f"(to.at[1]), "+f"(to.at[2]), "+f"(to.at[3])
               : "l"(address), "r"(int{wanted}));
}

// For what is read once, and should not push x out of the caches.
DEVICE void stream_if(bool wanted, const double *address, double &to)
{
  PREDICATED_LOAD("cs.nc.f64", "d", to, wanted, address);
}

DEVICE void stream_if(bool wanted, const float *address, float &to)
{
  PREDICATED_LOAD("cs.nc.f32", "f", to, wanted, address);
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

// A kernel is made for tiles of one coding, named by its type. It takes the others as this, more slowly.
struct AnyCoding;

template <typename Stored> DEVICE bool is_coded_as(const Tile &tile)
{
  return (std::is_same_v<Stored, double> && tile.coding == CODING_FP64) || (std::is_same_v<Stored, float> && tile.coding == CODING_FP32);
}

// A batch of values, or zeros. They are requested first, and only waited for in `get`.
template <typename Stored, int N> struct Values {
  Stored value[N] = {};

  __device__ Values(const uint8_t *values, int, const Want (&wants)[N], bool read_again = false)
  {
    UNROLLED_FOR (int i = 0; i < N; i++) {
      const Stored *address = reinterpret_cast<const Stored *>(values) + wants[i].position;
      if (read_again) read_if(wants[i].wanted, address, value[i]);
      else stream_if(wants[i].wanted, address, value[i]);
    }
  }
  template <typename Real> __device__ void get(const Want (&)[N], Real (&to)[N]) const
  {
    UNROLLED_FOR (int i = 0; i < N; i++) to[i] = value[i];
  }
};

// Values in fp64 are their own dictionary, with their places for codes.
template <int N> struct Values<AnyCoding, N> {
  const double *table;
  int           coding;
  uint32_t      code[N] = {};

  __device__ Values(const uint8_t *values, int tile_coding, const Want (&wants)[N], bool read_again = false)
      : table(reinterpret_cast<const double *>(values)), coding(tile_coding)
  {
    if (coding == CODING_DICTIONARY) read_numbers(values + DICTIONARY_BYTES, 1, wants, code);
    else if (coding == CODING_FP32) read_codes<uint32_t>(wants, read_again);
    else if (coding == CODING_FP16) read_codes<uint16_t>(wants, read_again);
    else if (coding == CODING_FP64)
      UNROLLED_FOR (int i = 0; i < N; i++) code[i] = wants[i].position;
  }
  template <typename Real> __device__ void get(const Want (&wants)[N], Real (&to)[N]) const
  {
    if (coding == CODING_UNIFORM) {
      const Real only = __ldg(table);
      UNROLLED_FOR (int i = 0; i < N; i++) to[i] = wants[i].wanted ? only : 0;
    } else if (coding == CODING_FP32) {
      UNROLLED_FOR (int i = 0; i < N; i++) to[i] = __uint_as_float(code[i]);
    } else if (coding == CODING_FP16) {
      UNROLLED_FOR (int i = 0; i < N; i++) to[i] = __half2float(__ushort_as_half(code[i]));
    } else {
      double found[N] = {};
      UNROLLED_FOR (int i = 0; i < N; i++) read_if(wants[i].wanted, table + static_cast<int32_t>(code[i]), found[i]);
      UNROLLED_FOR (int i = 0; i < N; i++) to[i] = found[i];
    }
  }

private:
  template <typename Code> __device__ void read_codes(const Want (&wants)[N], bool read_again)
  {
    UNROLLED_FOR (int i = 0; i < N; i++) {
      if (read_again) read_if(wants[i].wanted, reinterpret_cast<const Code *>(table) + wants[i].position, code[i]);
      else stream_if<sizeof(Code)>(wants[i].wanted, table, wants[i].position, code[i]);
    }
  }
};

} // namespace essla
