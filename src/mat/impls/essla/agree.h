/* Keeps a failure on one rank from hanging the others. */
#pragma once
#include <petscsys.h>

/* Collective. If the call that gave `error` failed on any rank, this fails on all, with that rank's reason. */
PetscErrorCode MatESSLAAgree(MPI_Comm comm, PetscErrorCode error);

/* For a call that each rank of a PETSc object makes alone, before one that they make together. */
#define PetscCallOnEachRank(object, call) PetscCall(MatESSLAAgree(PetscObjectComm((PetscObject)(object)), call))
