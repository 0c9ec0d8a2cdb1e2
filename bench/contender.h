/* One peer in one layout, and the steps that a race takes it through. All are collective on the layout's ranks. */
#ifndef BENCH_CONTENDER_H
#define BENCH_CONTENDER_H

#include "arena.h"
#include "settings.h"

typedef struct Contender Contender;

typedef PetscErrorCode ContenderStep(Contender *contender);

/* Gives a contender its data and its functions. */
typedef ContenderStep ContenderSetUp;

struct Contender {
  Peer            peer;
  const Arena    *arena;
  bool            as_is;
  Packing        *packing;    /* for ESSLA to fill */
  Prediction     *prediction; /* likewise */
  Timing         *timing;     /* a peer may fill in its variant, its preparation and its memory */
  ContenderSetUp *set_up;

  void *data;
  int   algorithm; /* of a peer that has several, from 0 */
  /* Does the operation so many times. NULL if the peer has nothing to enter here. */
  PetscErrorCode (*run)(const Contender *contender, PetscInt repetitions);
  /* Optional. Untimed work before each batch. */
  PetscErrorCode (*reset)(const Contender *contender);
  /* Optional, for an answer that is not in the arena's y. If it is wrong, some rank says how. */
  PetscErrorCode (*check)(const Contender *contender, char cause[CAUSE_LENGTH]);
  /* Optional. Further measurements, after the last round. */
  ContenderStep *conclude;
  /* Optional. It is called after a failure too. */
  ContenderStep *destroy;

  PetscInt repetitions, sample_count;
  double   estimate, samples[MOST_ROUNDS + 1];
};

/* Entering sets the contender up and checks it. Calibrating finds a batch that lasts a sample. */
ContenderStep ContenderEnter, ContenderCalibrate, ContenderSample, ContenderCheck, ContenderSampleAndCheck, ContenderConclude;

/* Takes a step. An error puts only this contender out, with its cause, on all the layout's ranks. */
PetscErrorCode ContenderAttempt(ContenderStep *step, Contender *contender);

/* For a contender on one rank: keeps the fastest algorithm that gives the right answer. It is an error if none does.
   `make_ready` may be NULL. */
PetscErrorCode ContenderChooseAlgorithm(Contender *contender, int algorithms, ContenderStep *make_ready);

/* The seconds for one repetition, averaged over a batch. Every rank gets the same figure. */
PetscErrorCode ContenderTime(const Contender *contender, PetscInt repetitions, double *seconds);

/* Sorts the samples. */
PetscErrorCode SummariseSamples(PetscInt count, double *samples, double *median, double *spread);

#endif
