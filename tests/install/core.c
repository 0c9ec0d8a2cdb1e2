/* A user of the installed core library, with no PETSc. */
#include <essla.h>

int main(void)
{
  const int32_t row_start[] = {0, 2, 3}, column[] = {0, 1, 1};
  const double  value[] = {1, 2, 3}, x[] = {10, 100};
  double        y[2] = {0, 0};
  EsslaMatrix  *matrix;
  if (essla_matrix_create(ESSLA_DEVICE_CPU, ESSLA_INDEX_INT32, ESSLA_SCALAR_FLOAT64, &matrix) ||
      essla_matrix_set_csr(matrix, 2, 2, row_start, column, value) || essla_matrix_multiply(matrix, ESSLA_NORMAL, x, NULL, y))
    puts(essla_last_error());
  essla_matrix_destroy(matrix);
  return y[0] != 210 || y[1] != 300;
}
