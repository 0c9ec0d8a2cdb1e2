#include "../families.h"

static bool holds(const Csr *matrix, int32_t row, int32_t column, double value)
{
  int32_t low = matrix->row_start[row], high = matrix->row_start[row + 1];

  while (low < high) {
    const int32_t middle = low + (high - low) / 2;

    if (matrix->column_index[middle] == column) return matrix->values[middle] == value;
    if (matrix->column_index[middle] < column) low = middle + 1;
    else high = middle;
  }
  return false;
}

/* Every entry above the diagonal has its mirror image, and there are no more below than those. */
bool csr_is_symmetric(const Csr *matrix)
{
  bool    mirrored = matrix->rows == matrix->columns;
  int64_t balance  = 0;

  if (!mirrored) return false;
#pragma omp parallel for reduction(&& : mirrored) reduction(+ : balance)
  for (int32_t row = 0; row < matrix->rows; row++) {
    for (int32_t k = matrix->row_start[row]; mirrored && k < matrix->row_start[row + 1]; k++) {
      const int32_t column = matrix->column_index[k];

      balance += (column > row) - (column < row);
      mirrored = column <= row || holds(matrix, column, row, matrix->values[k]);
    }
  }
  return mirrored && balance == 0;
}
