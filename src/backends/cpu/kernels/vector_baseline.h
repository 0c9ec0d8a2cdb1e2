/* The compiler's generic vectors: SSE2 on x86-64, NEON on Arm. */
#pragma once

#ifdef FP32
enum { LANES = 4 };
  #define EACH_LANE(AT) ((Vec){AT(0), AT(1), AT(2), AT(3)})
#else
enum { LANES = 2 };
  #define EACH_LANE(AT) ((Vec){AT(0), AT(1)})
#endif

typedef Real    Vec __attribute__((vector_size(16)));
typedef int32_t Flags __attribute__((vector_size(16)));

#define FLAG(m, quarter) (-((m) >> (quarter)*LANES / 4 & 1))
// clang-format off
#define LANE_FLAGS(m) {FLAG(m, 0), FLAG(m, 1), FLAG(m, 2), FLAG(m, 3)}
// clang-format on
static const Flags lane_flags[16] = {FOR_EACH_MASK(LANE_FLAGS)};

/* Only zeros and normal numbers are stored, so moving the bits and fixing the exponent's bias is enough. */
INLINE Real from_fp16(uint16_t half)
{
  const uint64_t magnitude = half & 0x7fff;
  const uint64_t bits      = (uint64_t)(half & 0x8000) << 48 | (magnitude ? (magnitude + ((1023 - 15) << 10)) << 42 : 0);
  double         value;
  memcpy(&value, &bits, sizeof value);
  return (Real)value;
}

/* An idle lane reads a zero instead, which needs no branch. */
INLINE Real load_if(Mask wanted, const Real *from)
{
  static const Real zero = 0;
  return *(wanted ? from : &zero);
}

#define SAME(lane)      value
#define NEXT(lane)      from[lane]
#define WANTED(lane)    load_if(m >> (lane)&1, from + (lane))
#define HALF(lane)      from_fp16(from[lane])
#define LOOKED_UP(lane) (Real) dictionary[codes[lane]]
#define EXPANDED(lane)  v[mask_count(m & ((1u << (lane)) - 1))]
#define SHIFTED(lane)   (by + (lane) < LANES ? low : high)[(by + (lane)) % LANES]

// clang-format off
INLINE int  mask_count(Mask m)                            { return (int)(LANES == 2 ? m - (m >> 1) : m - (m >> 1) - (m >> 2) - (m >> 3)); }
INLINE Vec  vec_splat(Real value)                         { return EACH_LANE(SAME); }
INLINE Vec  vec_load(const Real *from)                    { return EACH_LANE(NEXT); }
INLINE Vec  vec_load_masked(Mask m, const Real *from)     { return EACH_LANE(WANTED); }
INLINE Vec  vec_load_fp32(const float *from)              { return EACH_LANE(NEXT); }
INLINE Vec  vec_load_fp16(const uint16_t *from)           { return EACH_LANE(HALF); }
INLINE void vec_store(Real *to, Vec v)                    { memcpy(to, &v, sizeof v); }
INLINE Vec  vec_fma(Vec a, Vec b, Vec sum)                { return a * b + sum; }
INLINE Vec  vec_fma_masked(Mask m, Vec a, Vec b, Vec sum) { return (Vec)((Flags)a & lane_flags[m]) * (Vec)((Flags)b & lane_flags[m]) + sum; }
INLINE Vec  vec_expand(Mask m, Vec v)                     { return EACH_LANE(EXPANDED); }
INLINE Real vec_sum(Vec v)                                { return LANES == 2 ? v[0] + v[1] : (v[0] + v[1]) + (v[LANES - 2] + v[LANES - 1]); }
INLINE Vec  vec_look_up(const double *dictionary, const uint8_t *codes) { return EACH_LANE(LOOKED_UP); }
INLINE Vec  shifted(Vec low, Vec high, int by)            { return EACH_LANE(SHIFTED); }
// clang-format on

INLINE Mask mask_longer(const uint8_t *lengths, int step)
{
  Mask longer = 0;
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++) longer |= (Mask)(lengths[lane] > step) << lane;
  return longer;
}

INLINE Vec vec_window(Vec low, Vec high, int first)
{
  UNROLLED_FOR (int by = 1; by < LANES; by++)
    if (first == by) return shifted(low, high, by);
  return low;
}
