/* Shares the cores between the layouts, and measures time, memory and bandwidth on each.

   Every rank walks through the same races. Rank 0 does all the work but that of LAYOUT_RANKS; the others go ahead to the
   next gate and sleep there, which leaves their cores to rank 0's threads. */
#ifndef BENCH_MACHINE_H
#define BENCH_MACHINE_H

#include "result.h"

#include <petscsys.h>
#include <pthread.h>

typedef struct {
  MPI_Comm           comm, node;
  PetscMPIInt        rank, ranks;
  int                usable_cores; /* by rank 0 */
  MPI_Win            window;
  pthread_barrier_t *gate;                    /* in memory that the node's ranks share */
  double             bandwidth[LAYOUT_COUNT]; /* bytes a second, on rank 0 */
} Machine;

PetscErrorCode MachineCreate(MPI_Comm comm, Machine *machine);
PetscErrorCode MachineDestroy(Machine *machine);

/* Collective. Waits, asleep, until every rank is here. */
PetscErrorCode MachineMeet(const Machine *machine);

/* Collective. Clears the cores for work in the layout, and says whether this rank takes part. */
PetscErrorCode MachineEnter(const Machine *machine, Layout layout, bool *takes_part);

MPI_Comm MachineComm(const Machine *machine, Layout layout);
int      MachineThreads(const Machine *machine, Layout layout);

/* The time, once the layout's ranks and its device have finished what they were given. */
PetscErrorCode MachineClock(const Machine *machine, Layout layout, double *seconds);

/* Memory in use, and the most since the last mark. NaN where the system does not tell. The GPU keeps no peak, and gives
   what is in use. */
PetscErrorCode MachineMarkMemory(Layout layout, double *bytes);
PetscErrorCode MachinePeakMemory(Layout layout, double *bytes);

/* Times a read of main memory, or a copy on the GPU. LAYOUT_THREADS also gives the figure of LAYOUT_RANKS. */
PetscErrorCode MachineMeasureBandwidth(Machine *machine, Layout layout);

#endif
