#include "esslaimpl.h"

PetscErrorCode MatESSLAAgree(MPI_Comm comm, PetscErrorCode error)
{
  struct {
    PetscErrorCode error;
    char           reason[512];
  } failure = {error, ""};
  PetscMPIInt rank, ranks, first;
  const char *reason;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  first = error ? rank : ranks;
  if (ranks > 1) PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm));
  if (first == ranks) PetscFunctionReturn(PETSC_SUCCESS);
  if (rank == first && !PetscErrorMessage(error, NULL, (void *)&reason))
    (void)snprintf(failure.reason, sizeof failure.reason, "%s", reason);
  PetscCallMPI(MPI_Bcast(&failure, sizeof failure, MPI_BYTE, first, comm));
  PetscCall(error);
  SETERRQ(PETSC_COMM_SELF, failure.error, "ESSLA failed on rank %d: %s", first, failure.reason);
}
