#include "tool/failure.h"

#include <stdbool.h>
#include <unistd.h>

/* How long a failed rank waits for the others before it concludes that it failed alone. */
static const double PATIENCE_SECONDS = 5;

static char     cause[2048];
static MPI_Comm failed_ranks = MPI_COMM_NULL; /* private, as the other ranks may be inside any collective call */

PetscErrorCode ToolRecordFailure(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line, PETSC_UNUSED const char *function,
                                 PETSC_UNUSED const char *file, PetscErrorCode code, PetscErrorType type, const char *message,
                                 PETSC_UNUSED void *context)
{
  if (type != PETSC_ERROR_INITIAL) return code;
  if ((!message || !message[strspn(message, " ")]) && PetscErrorMessage(code, &message, NULL)) return code;
  snprintf(cause, sizeof cause, "%s", message ? message : "PETSc reported an error");
  return code;
}

PetscErrorCode ToolWatchForFailure(void)
{
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_dup(MPI_COMM_WORLD, &failed_ranks));
  PetscFunctionReturn(0);
}

static bool EveryRankFailed(MPI_Comm comm)
{
  const double deadline = MPI_Wtime() + PATIENCE_SECONDS;
  MPI_Request  arrival;
  int          all_arrived = 0;

  MPI_Ibarrier(comm, &arrival);
  while (MPI_Test(&arrival, &all_arrived, MPI_STATUS_IGNORE) == MPI_SUCCESS && !all_arrived && MPI_Wtime() < deadline) usleep(1000);
  return all_arrived;
}

static void PrintCause(void)
{
  const size_t length = strlen(cause);

  fflush(stdout);
  fprintf(stderr, "essla: %s%s", cause, length && cause[length - 1] == '\n' ? "" : "\n");
}

int ToolReportFailure(void)
{
  int started, ended, rank;

  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (!started || ended) {
    PrintCause();
    return EXIT_FAILURE;
  }
  if (!EveryRankFailed(failed_ranks == MPI_COMM_NULL ? MPI_COMM_WORLD : failed_ranks)) {
    PrintCause();
    sleep(1); /* on an abort, MPICH's launcher drops what it has not yet passed on */
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) PrintCause();
  MPI_Finalize();
  /* PETSc could not be finalized, and a CUDA-enabled one then corrupts the heap in its exit handlers. */
  fflush(NULL);
  _exit(EXIT_FAILURE);
}
