/* One run of the benchmark: its settings, its machine and its results so far. All of this is collective. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "machine.h"
#include "settings.h"

typedef struct {
  Settings settings;
  Machine  machine;
  unsigned layouts, peers;                                             /* those that were asked for and can run */
  char     mkl[NAME_LENGTH], graphblas[NAME_LENGTH], gpu[NAME_LENGTH]; /* versions, or empty */
  bool     with_targets;
  double   start, next_progress;
  Result  *results; /* on rank 0 */
  int      result_count;
} Bench;

/* Reads the options, finds what can run, and prints the heading. */
PetscErrorCode BenchBegin(MPI_Comm comm, bool with_suites, Bench *bench);

/* The layouts that can run on a device. */
unsigned BenchLayouts(const Bench *bench, EsslaDevice device);

/* Says on stderr, now and then, what is under way. */
void BenchProgress(Bench *bench, const char *section, const char *name);

/* Prints a result and keeps it. */
PetscErrorCode BenchRecord(Bench *bench, const Result *result);

/* Prints the summary and frees everything. It is an error if ESSLA failed in any race. */
PetscErrorCode BenchEnd(Bench *bench);

#endif
