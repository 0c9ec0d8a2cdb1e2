/* Times contenders against each other on one problem. It does not know what they compute. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include "bench.h"
#include "contender.h"

typedef struct {
  const char     *section;
  Operation       operation;
  bool            as_is;
  unsigned        layouts, peers;
  ContenderSetUp *set_up;
} Contest;

static inline EsslaDevice ContestDevice(const Contest *contest)
{
  return contest->layouts & BIT(LAYOUT_GPU) ? ESSLA_DEVICE_CUDA : ESSLA_DEVICE_CPU;
}

/* Collective. The problem need be filled on rank 0 only. Records the result. */
PetscErrorCode Race(Bench *bench, const Contest *contest, const Problem *problem);

#endif
