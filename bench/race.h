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
  Packing     *packing; /* for ESSLA to fill */
  void        *data;
  /* Does the operation so many times, and leaves the answer in the arena's y. NULL if the peer has nothing to enter here. */
  PetscErrorCode (*run)(const Contender *contender, PetscInt repetitions);
  /* Optional. It is called after a failure too. */
  PetscErrorCode (*destroy)(Contender *contender);
};

/* Gives a contender its data and its functions. */
typedef PetscErrorCode ContenderSetUp(Contender *contender);

typedef struct {
  const char     *section;
  Operation       operation;
  bool            as_is;
  unsigned        layouts, peers;
  ContenderSetUp *set_up;
} Contest;

/* Collective. The problem need be filled on rank 0 only. Records the result. */
PetscErrorCode Race(Bench *bench, const Contest *contest, const Problem *problem);

/* The seconds for one repetition, averaged over a batch. Every rank gets the same figure. */
PetscErrorCode ContenderTime(const Contender *contender, PetscInt repetitions, double *seconds);

/* Sorts the samples. */
PetscErrorCode SummariseSamples(PetscInt count, double *samples, double *median, double *spread);

#endif
