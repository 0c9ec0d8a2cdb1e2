/* Making a matrix and giving it arrays. */
#include "core/matrix.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/names.h"

EsslaStatus essla_find_backend(EsslaDevice device, const Backend **backend)
{
  REQUIRE_ENUM(device, ESSLA_DEVICE_CUDA);
  return device == ESSLA_DEVICE_CUDA ? essla_cuda_backend(backend) : essla_cpu_backend(backend);
}

EsslaStatus essla_check_scalar(const Backend *backend, EsslaScalarType scalar)
{
  if (is_complex(scalar) ? backend->complex_values != NULL : scalar <= backend->spmm->last_scalar) return ESSLA_OK;
  return FAILURE(ESSLA_ERROR_UNSUPPORTED, "the %s has no kernels for %s values", essla_device_names[backend->device],
                 essla_scalar_names[scalar]);
}

EsslaStatus essla_device_available(EsslaDevice device)
{
  const Backend *backend;
  return essla_find_backend(device, &backend);
}

EsslaStatus essla_matrix_create(EsslaDevice device, EsslaIndexType index, EsslaScalarType scalar, EsslaMatrix **matrix)
{
  REQUIRE_POINTER(matrix);
  *matrix = NULL;
  if (index != ESSLA_INDEX_INT32 || (unsigned)scalar > ESSLA_SCALAR_COMPLEX128)
    return FAILURE(ESSLA_ERROR_UNSUPPORTED,
                   "ESSLA %s has 32-bit indices and fp64, fp32, bfloat16 or complex values, not index type %d with scalar type %d",
                   ESSLA_VERSION, (int)index, (int)scalar);
  const Backend *backend;
  TRY(essla_find_backend(device, &backend));
  TRY(essla_check_scalar(backend, scalar));
  TRY(essla_allocate(sizeof **matrix, matrix));
  **matrix = (EsslaMatrix){.backend = backend, .scalar = scalar, .check = ESSLA_CHECK_PATTERN, .tolerance = ESSLA_DEFAULT_TOLERANCE};
  return ESSLA_OK;
}

void essla_matrix_destroy(EsslaMatrix *matrix)
{
  if (matrix) essla_forget_pattern(matrix);
  free(matrix);
}

EsslaStatus essla_matrix_set_csr(EsslaMatrix *matrix, int64_t rows, int64_t columns, const void *row_start, const void *column_index,
                                 const void *values)
{
  REQUIRE_POINTER(matrix);
  /* The margin lets a tile's row numbers run past the last row without overflowing. */
  const int64_t most = INT32_MAX - LARGEST_BLOCK * PANEL_ROWS;
  REQUIRE(rows >= 0 && rows <= most && columns >= 0 && columns <= most,
          "a matrix with 32-bit indices cannot be %lld x %lld: each size must be from 0 to %lld", (long long)rows, (long long)columns,
          (long long)most);
  if (rows > 0) REQUIRE_POINTER(row_start);
  Csr csr = {.rows      = (int32_t)rows,
             .columns   = (int32_t)columns,
             .row_start = row_start,
             .column    = column_index,
             .value     = values,
             .scalar    = matrix->scalar};
  if (matrix->check != ESSLA_CHECK_NONE) TRY(essla_check_pattern(matrix, &csr));
  essla_forget_pattern(matrix);
  matrix->operands[ESSLA_NORMAL].csr    = csr;
  matrix->operands[ESSLA_TRANSPOSE].csr = (Csr){.rows = csr.columns, .columns = csr.rows, .value = values, .scalar = matrix->scalar};
  return ESSLA_OK;
}

EsslaStatus essla_matrix_set_values(EsslaMatrix *matrix, const void *values)
{
  REQUIRE_POINTER(matrix);
  if (matrix->operands[ESSLA_NORMAL].csr.entries > 0) REQUIRE_POINTER(values);
  matrix->operands[ESSLA_NORMAL].csr.value = matrix->operands[ESSLA_TRANSPOSE].csr.value = values;
  essla_forget_values(matrix);
  return ESSLA_OK;
}
