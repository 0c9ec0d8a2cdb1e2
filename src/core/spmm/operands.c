/* Checking dense operands, and finding room to repack them. */
#include "core/error.h"
#include "core/matrix.h"

/* A line is a row of a row-major matrix, or a column of a column-major one. */
static int64_t line_length(const EsslaDense *dense)
{
  return dense->layout == ESSLA_ROW_MAJOR ? dense->columns : dense->rows;
}

static Dense strided(const EsslaDense *dense)
{
  if (dense->layout == ESSLA_ROW_MAJOR) return (Dense){dense->values, dense->stride, 1};
  return (Dense){dense->values, 1, dense->columns == 1 ? 1 : dense->stride};
}

EsslaStatus essla_check_dense_alone(EsslaScalarType scalar, const char *name, const EsslaDense *dense)
{
  REQUIRE(dense, "`%s` is NULL", name);
  REQUIRE((unsigned)dense->layout <= ESSLA_COLUMN_MAJOR, "`%s` has layout %d, which is neither row-major nor column-major", name,
          (int)dense->layout);
  REQUIRE(dense->rows >= 0 && dense->columns >= 0 && dense->columns <= INT32_MAX / 2, "`%s` cannot be %lld x %lld", name,
          (long long)dense->rows, (long long)dense->columns);
  if (dense->rows == 0 || dense->columns == 0) return ESSLA_OK;
  const char *line = dense->layout == ESSLA_ROW_MAJOR ? "row" : "column";
  REQUIRE(dense->stride >= line_length(dense), "`%s` has a stride of %lld, but its %ss are %lld long: %s 0 runs into %s 1", name,
          (long long)dense->stride, line, (long long)line_length(dense), line, line);
  REQUIRE(dense->stride <= INT64_MAX / 16 / (dense->rows + dense->columns), "`%s` has a stride of %lld, which no memory could hold", name,
          (long long)dense->stride);
  REQUIRE(dense->values, "`%s` has no values: the pointer is NULL", name);
  const int bytes = SMALLER(scalar_bytes(scalar), (int)sizeof(double));
  REQUIRE((uintptr_t)dense->values % (unsigned)bytes == 0, "the values of `%s` are not aligned to their %d bytes", name, bytes);
  return ESSLA_OK;
}

/* `counted` says what of the sparse matrix there must be a row for. */
EsslaStatus essla_check_dense(const EsslaMatrix *matrix, const char *name, const EsslaDense *dense, int64_t rows, const char *counted)
{
  REQUIRE(dense, "`%s` is NULL", name);
  REQUIRE(dense->rows == rows, "`%s` has %lld rows, but the sparse matrix has %lld %s: row %lld is %s", name, (long long)dense->rows,
          (long long)rows, counted, (long long)SMALLER(dense->rows, rows), dense->rows < rows ? "missing" : "one too many");
  return essla_check_dense_alone(matrix->scalar, name, dense);
}

EsslaStatus essla_pair_operands(const char *x_name, const EsslaDense *x, const char *y_name, const EsslaDense *y, DenseOperands *operands)
{
  REQUIRE(x->columns == y->columns, "each row of `%s` has %lld columns, but each row of `%s` has %lld", x_name, (long long)x->columns,
          y_name, (long long)y->columns);
  *operands = (DenseOperands){.x = strided(x), .y = strided(y), .columns = (int32_t)x->columns};
  return ESSLA_OK;
}

/* Two blocks of one array may interleave, and then do not overlap if each line of one lies between two lines of the other. */
bool essla_dense_overlap(EsslaScalarType scalar, const EsslaDense *a, const EsslaDense *b)
{
  const size_t bytes = (size_t)scalar_bytes(scalar);
  if (!overlap(a->values, dense_extent(strided(a), a->rows, a->columns) * bytes, b->values,
               dense_extent(strided(b), b->rows, b->columns) * bytes))
    return false;
  if (a->stride != b->stride) return true;
  const bool        ordered = (uintptr_t)a->values <= (uintptr_t)b->values;
  const EsslaDense *first = ordered ? a : b, *second = ordered ? b : a;
  const int64_t     offset = (int64_t)(((uintptr_t)second->values - (uintptr_t)first->values) / bytes) % a->stride;
  return offset < line_length(first) || offset + line_length(second) > a->stride;
}

EsslaStatus essla_reserve_workspace(EsslaMatrix *matrix, size_t bytes, DenseOperands *operands)
{
  if (bytes > matrix->workspace_bytes) {
    essla_drop_workspace(matrix);
    TRY(matrix->backend->allocate(bytes, &matrix->workspace));
    matrix->workspace_bytes = bytes;
  }
  operands->workspace = matrix->workspace;
  return ESSLA_OK;
}
