/* A matrix as read from a file. The readers need no PETSc. */
#ifndef ESSLA_TOOL_MATRIX_FILE_H
#define ESSLA_TOOL_MATRIX_FILE_H

#include <stdbool.h>
#include <stdint.h>

/* Zero-based CSR with sorted rows. Repeated entries are summed, explicit zeros kept, and symmetry is expanded. */
typedef struct {
  int32_t  rows, columns;
  int32_t *row_start, *column_index;
  double  *values;
  double  *imaginary; /* NULL unless the file is complex */
} FileMatrix;

/* "FILE:LINE: cause", or "FILE: cause" where no line is to blame. */
typedef struct {
  char message[1024];
} FileError;

void file_matrix_free(FileMatrix *matrix);

#endif
