/* From flags and words to masks, and from masks to the numbers of their set bits. A listing may write past its end. */
#pragma once
#include "backends/cpu/spgemm/kernels/common.h"

/* A bit for each byte of a cache line. They are 0 or 255, and are left 0. */
INLINE uint64_t take_flags(uint8_t *flags)
{
  uint64_t mask = 0;
#if defined(__AVX512VL__)
  mask = _mm512_movepi8_mask(_mm512_load_si512(flags));
#elif defined(__AVX2__)
  UNROLLED_FOR (int i = 0; i < LINE_BYTES; i += 32)
    mask |= (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_load_si256((const void *)(flags + i))) << i;
#else
  UNROLLED_FOR (int i = 0; i < LINE_BYTES; i += 8) {
    uint64_t eight;
    memcpy(&eight, flags + i, sizeof eight);
    mask |= (eight & 0x8040201008040201u) * 0x0101010101010101u >> 56 << i; /* each byte keeps its own bit, and they add up */
  }
#endif
  if (mask) memset(flags, 0, LINE_BYTES);
  return mask;
}

/* A bit for each of LINE_WORDS words. */
INLINE uint32_t nonzero_words(const uint32_t *words)
{
  uint32_t mask = 0;
#if defined(__AVX512VL__)
  mask = _mm512_test_epi32_mask(_mm512_load_si512(words), _mm512_load_si512(words));
#elif defined(__AVX2__)
  UNROLLED_FOR (int i = 0; i < LINE_WORDS; i += 8) mask |= (uint32_t)_mm256_movemask_ps((__m256)(*(const Indices *)(words + i) != 0)) << i;
#else
  UNROLLED_FOR (int i = 0; i < LINE_WORDS; i++) mask |= (uint32_t)(words[i] != 0) << i;
#endif
  return mask;
}

#ifdef __AVX512VL__
INLINE uint32_t *list_16_bits(uint32_t first, uint32_t bits, uint32_t *numbers)
{
  const __m512i all = (__m512i)((int32_t)first + (Indices){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
  _mm512_storeu_si512(numbers, _mm512_mask_compress_epi32(all, (__mmask16)bits, all));
  return numbers + __builtin_popcount(bits);
}

INLINE uint32_t *list_32_bits(uint32_t first, uint32_t bits, uint32_t *numbers)
{
  return list_16_bits(first + 16, bits >> 16, list_16_bits(first, bits & 0xffff, numbers));
}
#else
/* Four at a time, so that most words take one turn. */
INLINE uint32_t *list_32_bits(uint32_t first, uint32_t bits, uint32_t *numbers)
{
  uint32_t *next = numbers;
  for (uint32_t rest = bits; rest;)
    UNROLLED_FOR (int turn = 0; turn < 4; turn++, rest &= rest - 1) *next++ = first + (uint32_t)__builtin_ctz(rest | 1u << 31);
  return numbers + __builtin_popcount(bits);
}

INLINE uint32_t *list_16_bits(uint32_t first, uint32_t bits, uint32_t *numbers)
{
  return list_32_bits(first, bits, numbers);
}
#endif
