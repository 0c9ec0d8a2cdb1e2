/* The compiler's generic vectors: SSE2 on x86-64, NEON on Arm. */
#pragma once

enum { LANES = 2 };

typedef double   Vec __attribute__((vector_size(16)));
typedef int64_t  Flags __attribute__((vector_size(16)));
typedef uint32_t Ints __attribute__((vector_size(8)));

static const Flags lane_flags[4] = {{0, 0}, {-1, 0}, {0, -1}, {-1, -1}};

/* Only zeros and normal numbers are stored, so moving the bits and fixing the exponent's bias is enough. */
INLINE double from_fp16(uint16_t half)
{
  const uint64_t magnitude = half & 0x7fff;
  const uint64_t bits      = (uint64_t)(half & 0x8000) << 48 | (magnitude ? (magnitude + ((1023 - 15) << 10)) << 42 : 0);
  double         value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* An idle lane reads a zero instead, which needs no branch. */
INLINE double load_if(Mask wanted, const double *from)
{
  static const double zero = 0;
  return *(wanted ? from : &zero);
}

// clang-format off
INLINE Vec    vec_splat(double value)                      { return (Vec){value, value}; }
INLINE Vec    vec_load(const double *from)                 { return (Vec){from[0], from[1]}; }
INLINE Vec    vec_load_masked(Mask m, const double *from)  { return (Vec){load_if(m & 1, from), load_if(m & 2, from + 1)}; }
INLINE Vec    vec_load_fp32(const float *from)             { return (Vec){from[0], from[1]}; }
INLINE Vec    vec_load_fp16(const uint16_t *from)          { return (Vec){from_fp16(from[0]), from_fp16(from[1])}; }
INLINE void   vec_store(double *to, Vec v)                 { memcpy(to, &v, sizeof v); }
INLINE Vec    vec_fma(Vec a, Vec b, Vec sum)               { return a * b + sum; }
INLINE Vec    vec_fma_masked(Mask m, Vec a, Vec b, Vec sum) { return (Vec)((Flags)a & lane_flags[m]) * b + sum; }
INLINE Vec    vec_expand(Mask m, Vec v)                    { return (Vec){v[0], v[m & 1]}; }
INLINE double vec_sum(Vec v)                               { return v[0] + v[1]; }
INLINE Vec    vec_gather(Mask m, const double *x, Ints at) { return (Vec){load_if(m & 1, x + at[0]), load_if(m & 2, x + at[1])}; }
INLINE Vec    vec_look_up(const double *dictionary, const uint8_t *codes) { return (Vec){dictionary[codes[0]], dictionary[codes[1]]}; }

INLINE Ints ints_splat(int32_t value)         { return (Ints){(uint32_t)value, (uint32_t)value}; }
INLINE Ints ints_load_8(const uint8_t *from)  { return (Ints){from[0], from[1]}; }
INLINE Ints ints_load_16(const uint8_t *from) { return (Ints){((const uint16_t *)from)[0], ((const uint16_t *)from)[1]}; }
INLINE Ints ints_load_32(const uint8_t *from) { return (Ints){((const uint32_t *)from)[0], ((const uint32_t *)from)[1]}; }
INLINE Ints ints_add(Ints a, Ints b)          { return a + b; }
INLINE Mask ints_greater(Ints a, Ints b)      { return (Mask)(a[0] > b[0]) | (Mask)(a[1] > b[1]) << 1; }
INLINE int  mask_count(Mask m)                { return (int)(m - (m >> 1)); }
// clang-format on
