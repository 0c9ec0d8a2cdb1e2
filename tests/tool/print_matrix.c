/* Prints what the readers make of a file: "ROWS COLUMNS", then "ROW COLUMN REAL [IMAGINARY]" for each entry, counting from 1. */
#include "tool/matrix_market.h"
#include "tool/petsc_binary.h"

#include <stdio.h>

int main(int argc, char **argv)
{
  FileMatrix matrix;
  FileError  error;

  if (argc != 2) return 2;
  if (!(petsc_binary_recognise(argv[1]) ? petsc_binary_read : matrix_market_read)(argv[1], &matrix, &error)) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }
  printf("%d %d\n", matrix.rows, matrix.columns);
  for (int32_t row = 0; row < matrix.rows; row++)
    for (int32_t k = matrix.row_start[row]; k < matrix.row_start[row + 1]; k++) {
      printf("%d %d %.17g", row + 1, matrix.column_index[k] + 1, matrix.values[k]);
      if (matrix.imaginary) printf(" %.17g", matrix.imaginary[k]);
      printf("\n");
    }
  file_matrix_free(&matrix);
  return 0;
}
