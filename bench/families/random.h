/* SplitMix64. Each row, point or edge opens its own stream, so no number depends on which thread draws it. */
#ifndef BENCH_FAMILIES_RANDOM_H
#define BENCH_FAMILIES_RANDOM_H

#include <math.h>
#include <stdint.h>

typedef struct {
  uint64_t state;
} Random;

static inline uint64_t random_bits(Random *random)
{
  uint64_t bits = random->state += 0x9e3779b97f4a7c15U;

  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

/* The stream that belongs to the pair (first, second). */
static inline Random random_open(uint64_t seed, int32_t first, int32_t second)
{
  Random random = {seed};

  random.state = random_bits(&random) ^ ((uint64_t)(uint32_t)first << 32 | (uint32_t)second);
  random.state = random_bits(&random);
  return random;
}

/* In [low, high), with every bit of the significand in use. */
static inline double random_uniform(Random *random, double low, double high)
{
  return low + (high - low) * ((double)(int64_t)(random_bits(random) >> 11) * 0x1p-53);
}

/* An entry of a vector: of either sign, and never so small as to hide an entry of the matrix. */
static inline double random_operand(Random *random)
{
  const double value = random_uniform(random, -1, 1);

  return value + copysign(0.5, value);
}

/* The weight of a directed edge. */
static inline double random_weight(uint64_t seed, int32_t from, int32_t to)
{
  Random random = random_open(seed, from, to);

  return random_uniform(&random, 0.1, 1.9);
}

static inline double random_symmetric_weight(uint64_t seed, int32_t from, int32_t to)
{
  return from < to ? random_weight(seed, from, to) : random_weight(seed, to, from);
}

#endif
