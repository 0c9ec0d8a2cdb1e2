#ifndef ESSLA_TOOL_LOAD_H
#define ESSLA_TOOL_LOAD_H

#include <petscmat.h>

/* Collective. Reads a Matrix Market or PETSc binary file into an assembled matrix of the type. Honours -mat_block_size.
   A bad file raises the same error on every rank. */
PetscErrorCode ToolLoadMatrix(MPI_Comm comm, const char *path, MatType type, Mat *A);

#endif
