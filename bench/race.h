/* Times contenders against each other on one problem. It does not know what they compute. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include "arena.h"
#include "bench.h"

typedef struct Contender Contender;

/* One peer in one layout. Its functions are collective on the layout's ranks. */
struct Contender {
  Peer         peer;
  const Arena *arena;
  bool         as_is;
  Packing     *packing;    /* for ESSLA to fill */
  Prediction  *prediction; /* likewise */
  Timing      *timing;     /* for its variant, its preparation and its memory */
  void        *data;
  int          algorithm; /* of a peer that has several, from 0 */
  /* Does the operation so many times, and leaves the answer in the arena. NULL if the peer has nothing to enter here. */
  PetscErrorCode (*run)(const Contender *contender, PetscInt repetitions);
  /* Optional. Untimed work before each batch. */
  PetscErrorCode (*reset)(const Contender *contender);
  /* Optional, for an answer that is not in the arena's y. If it is wrong, some rank says how. */
  PetscErrorCode (*check)(const Contender *contender, char cause[CAUSE_LENGTH]);
  /* Optional. It is called after a failure too. */
  PetscErrorCode (*destroy)(Contender *contender);
};

typedef PetscErrorCode ContenderStep(Contender *contender);

/* Gives a contender its data and its functions. */
typedef ContenderStep ContenderSetUp;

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

/* The seconds for one repetition, averaged over a batch. Every rank gets the same figure. */
PetscErrorCode ContenderTime(const Contender *contender, PetscInt repetitions, double *seconds);

/* For a contender on one rank: makes each algorithm ready, and keeps the fastest that gives the right answer. It is an error if
   none does. */
PetscErrorCode ContenderChooseAlgorithm(Contender *contender, int algorithms, ContenderStep *make_ready);

/* Sorts the samples. */
PetscErrorCode SummariseSamples(PetscInt count, double *samples, double *median, double *spread);

#endif
