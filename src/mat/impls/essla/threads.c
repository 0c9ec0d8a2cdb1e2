/* How many threads a rank may use without oversubscribing its node. */
#include "esslaimpl.h"
#include <omp.h>
#include <sched.h>

/* Marks the CPUs that this process may run on. With places, OpenMP has already bound the calling thread to the first of them. */
static void MarkUsableCPUs(int usable[CPU_SETSIZE])
{
  cpu_set_t mask;

  if (sched_getaffinity(0, sizeof mask, &mask) == 0)
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) usable[cpu] = CPU_ISSET(cpu, &mask) != 0;
  for (int place = 0; place < omp_get_num_places(); place++) {
    int       cpus[CPU_SETSIZE];
    const int count = omp_get_place_num_procs(place);

    if (count > CPU_SETSIZE) continue;
    omp_get_place_proc_ids(place, cpus);
    for (int k = 0; k < count; k++)
      if (cpus[k] < CPU_SETSIZE) usable[cpus[k]] = 1;
  }
}

/* Collective. Each CPU is divided evenly between the ranks that may run on it. */
PetscErrorCode PetscESSLAShareNode(int *threads)
{
  int         usable[CPU_SETSIZE] = {0}, users[CPU_SETSIZE];
  PetscMPIInt petsc_ranks, all_ranks;
  MPI_Comm    node;

  PetscFunctionBegin;
  MarkUsableCPUs(usable);
  PetscCallMPI(MPI_Comm_split_type(PETSC_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Allreduce(usable, users, CPU_SETSIZE, MPI_INT, MPI_SUM, node));
  PetscCallMPI(MPI_Comm_free(&node));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &petsc_ranks));
  PetscCallMPI(MPI_Comm_size(MPI_COMM_WORLD, &all_ranks));

  double share = 1e-6; /* so that three thirds make a whole */
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
    if (usable[cpu]) share += 1.0 / users[cpu];
  const char *chosen = getenv("OMP_NUM_THREADS");
  if (chosen && *chosen) *threads = 0;
  else if (petsc_ranks < all_ranks) *threads = 1; /* the other ranks cannot be asked where they run */
  else *threads = PetscMax(1, (int)share);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The count that a matrix's setting stands for. */
int PetscESSLAThreads(PetscInt setting)
{
  if (setting > 0) return setting;
  return essla_package.thread_share ? PetscMin(essla_package.thread_share, omp_get_max_threads()) : omp_get_max_threads();
}
