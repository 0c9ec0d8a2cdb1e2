/* Turns a PETSc error into one message, however many ranks meet it. */
#ifndef ESSLA_TOOL_FAILURE_H
#define ESSLA_TOOL_FAILURE_H

#include <petscsys.h>

/* An error handler that keeps the cause and prints nothing. */
PetscErrorCode ToolRecordFailure(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code, PetscErrorType type,
                                 const char *message, void *context);

/* Collective; call it once MPI has started. */
PetscErrorCode ToolWatchForFailure(void);

/* Prints the cause, ends MPI, and gives the exit status. */
int ToolReportFailure(void);

#endif
