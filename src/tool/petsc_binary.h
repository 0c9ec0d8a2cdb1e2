#ifndef ESSLA_TOOL_PETSC_BINARY_H
#define ESSLA_TOOL_PETSC_BINARY_H

#include "tool/matrix_file.h"

/* Whether the path is a regular file that starts with one of PETSc's class numbers. */
bool petsc_binary_recognise(const char *path);

/* Reads the matrix that starts a PETSc binary file, plain or gzip. On failure it fills the error and leaves nothing to free. */
bool petsc_binary_read(const char *path, FileMatrix *matrix, FileError *error);

#endif
