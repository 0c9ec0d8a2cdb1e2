/* The compiler's generic vectors: SSE2 on x86-64, NEON on Arm. */
#pragma once

enum { LANES = 2 };
#define EACH_LANE(AT) ((Vec){AT(0), AT(1)})

typedef double  Vec __attribute__((vector_size(16)));
typedef int64_t Flags __attribute__((vector_size(16)));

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
INLINE Vec    vec_fma_masked(Mask m, Vec a, Vec b, Vec sum) { return (Vec)((Flags)a & lane_flags[m]) * (Vec)((Flags)b & lane_flags[m]) + sum; }
INLINE Vec    vec_expand(Mask m, Vec v)                    { return (Vec){v[0], v[m & 1]}; }
INLINE double vec_sum(Vec v)                               { return v[0] + v[1]; }
INLINE Vec    vec_look_up(const double *dictionary, const uint8_t *codes) { return (Vec){dictionary[codes[0]], dictionary[codes[1]]}; }

INLINE int  mask_count(Mask m)                { return (int)(m - (m >> 1)); }
// clang-format on

INLINE Mask mask_longer(const uint8_t *lengths, int step)
{
  return (Mask)(lengths[0] > step) | (Mask)(lengths[1] > step) << 1;
}

INLINE Vec vec_window(Vec low, Vec high, int first)
{
  return first ? (Vec){low[1], high[0]} : low;
}
