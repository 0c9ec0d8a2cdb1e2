#include "machine.h"
#include "gpu.h"

#include <dlfcn.h>
#include <malloc.h>
#include <omp.h>

enum {
  BANDWIDTH_BYTES  = 1 << 29, /* far beyond any cache */
  BANDWIDTH_PASSES = 10,
  LINE_BYTES       = 64
};

/* MPI's barrier spins. A POSIX one sleeps in the kernel. */
static PetscErrorCode CreateGate(Machine *machine)
{
  PetscMPIInt rank, ranks, unit;
  MPI_Aint    size = sizeof *machine->gate;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_split_type(machine->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine->node));
  PetscCallMPI(MPI_Comm_rank(machine->node, &rank));
  PetscCallMPI(MPI_Comm_size(machine->node, &ranks));
  PetscCallMPI(MPI_Win_allocate_shared(rank ? 0 : size, 1, MPI_INFO_NULL, machine->node, &machine->gate, &machine->window));
  PetscCallMPI(MPI_Win_shared_query(machine->window, 0, &size, &unit, &machine->gate));
  if (rank == 0) {
    pthread_barrierattr_t shared;

    PetscCheck(!pthread_barrierattr_init(&shared) && !pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED) &&
                   !pthread_barrier_init(machine->gate, &shared, ranks) && !pthread_barrierattr_destroy(&shared),
               PETSC_COMM_SELF, PETSC_ERR_SYS, "Cannot make a barrier that the ranks share");
  }
  PetscCallMPI(MPI_Barrier(machine->node));
  PetscFunctionReturn(0);
}

/* PETSc's vectors call the BLAS, whose threads would give one core a second, and crowd the ranks. */
static void UseOneBLASThread(void)
{
  void (*set_threads)(int) = (void (*)(int))dlsym(RTLD_DEFAULT, "openblas_set_num_threads");

  if (set_threads) set_threads(1);
}

PetscErrorCode MachineCreate(MPI_Comm comm, Machine *machine)
{
  PetscFunctionBeginUser;
  *machine = (Machine){.comm = comm, .usable_cores = omp_get_num_procs(), .bandwidth = {NAN, NAN, NAN, NAN}};
  PetscCallMPI(MPI_Comm_rank(comm, &machine->rank));
  PetscCallMPI(MPI_Comm_size(comm, &machine->ranks));
  PetscCallMPI(MPI_Bcast(&machine->usable_cores, 1, MPI_INT, 0, comm));
  if (machine->ranks > 1) PetscCall(CreateGate(machine));
  UseOneBLASThread();
  PetscFunctionReturn(0);
}

PetscErrorCode MachineDestroy(Machine *machine)
{
  PetscFunctionBeginUser;
  if (!machine->gate) PetscFunctionReturn(0);
  PetscCall(MachineMeet(machine));
  PetscCallMPI(MPI_Win_free(&machine->window));
  PetscCallMPI(MPI_Comm_free(&machine->node));
  PetscFunctionReturn(0);
}

/* Idle OpenMP threads spin for up to a fifth of a second, on cores that others need. */
static void RestThreads(void)
{
  (void)omp_pause_resource_all(omp_pause_soft);
}

PetscErrorCode MachineMeet(const Machine *machine)
{
  PetscFunctionBeginUser;
  RestThreads();
  if (machine->gate) pthread_barrier_wait(machine->gate);
  PetscFunctionReturn(0);
}

PetscErrorCode MachineEnter(const Machine *machine, Layout layout, bool *takes_part)
{
  PetscFunctionBeginUser;
  *takes_part = layout == LAYOUT_RANKS || machine->rank == 0;
  if (layout == LAYOUT_RANKS) PetscCall(MachineMeet(machine));
  else if (layout != LAYOUT_THREADS) RestThreads();
  PetscFunctionReturn(0);
}

MPI_Comm MachineComm(const Machine *machine, Layout layout)
{
  return layout == LAYOUT_RANKS ? machine->comm : PETSC_COMM_SELF;
}

int MachineThreads(const Machine *machine, Layout layout)
{
  return layout == LAYOUT_THREADS ? machine->ranks : 1;
}

PetscErrorCode MachineClock(const Machine *machine, Layout layout, double *seconds)
{
  PetscFunctionBeginUser;
  if (layout == LAYOUT_GPU) PetscCall(GpuSynchronize());
  if (layout == LAYOUT_RANKS) PetscCallMPI(MPI_Barrier(machine->comm));
  *seconds = MPI_Wtime();
  PetscFunctionReturn(0);
}

static double StatusBytes(const char *field)
{
  FILE  *status = fopen("/proc/self/status", "r");
  char   line[256];
  double bytes = NAN;

  if (!status) return NAN;
  while (fgets(line, sizeof line, status))
    if (!strncmp(line, field, strlen(field))) bytes = 1024 * strtod(line + strlen(field), NULL);
  fclose(status);
  return bytes;
}

PetscErrorCode MachineMarkMemory(Layout layout, double *bytes)
{
  PetscFunctionBeginUser;
  if (layout == LAYOUT_GPU) PetscCall(GpuMemoryInUse(bytes));
  else {
    FILE *reset = fopen("/proc/self/clear_refs", "w");

    malloc_trim(0);               /* or freed memory would be reused unseen */
    if (reset) fputs("5", reset); /* Linux's code for resetting the peak */
    *bytes = reset && !fclose(reset) ? StatusBytes("VmRSS:") : NAN;
  }
  PetscFunctionReturn(0);
}

PetscErrorCode MachinePeakMemory(Layout layout, double *bytes)
{
  PetscFunctionBeginUser;
  if (layout == LAYOUT_GPU) PetscCall(GpuMemoryInUse(bytes));
  else *bytes = StatusBytes("VmHWM:");
  PetscFunctionReturn(0);
}

/* The best of several passes, in bytes a second. One byte of a cache line fetches it all, and the core never limits the rate. */
static PetscErrorCode TimeReads(int threads, double *bandwidth)
{
  char *bytes;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc(BANDWIDTH_BYTES, &bytes));
#pragma omp parallel for num_threads(threads)
  for (int i = 0; i < BANDWIDTH_BYTES; i += LINE_BYTES) bytes[i] = 1;
  *bandwidth = 0;
  for (int pass = 0; pass < BANDWIDTH_PASSES; pass++) {
    const double start = MPI_Wtime();
    int64_t      count = 0;

#pragma omp parallel for num_threads(threads) reduction(+ : count)
    for (int i = 0; i < BANDWIDTH_BYTES; i += LINE_BYTES) count += bytes[i];
    *bandwidth = fmax(*bandwidth, (double)count * LINE_BYTES / (MPI_Wtime() - start));
  }
  PetscCall(PetscFree(bytes));
  PetscFunctionReturn(0);
}

PetscErrorCode MachineMeasureBandwidth(Machine *machine, Layout layout)
{
  double *bandwidth = machine->bandwidth;

  PetscFunctionBeginUser;
  if (machine->rank > 0) PetscFunctionReturn(0);
  if (layout == LAYOUT_GPU) PetscCall(GpuTimeCopies(BANDWIDTH_BYTES, BANDWIDTH_PASSES, &bandwidth[layout]));
  else PetscCall(TimeReads(MachineThreads(machine, layout), &bandwidth[layout]));
  if (layout == LAYOUT_THREADS) bandwidth[LAYOUT_RANKS] = bandwidth[layout]; /* the same cores */
  PetscFunctionReturn(0);
}
