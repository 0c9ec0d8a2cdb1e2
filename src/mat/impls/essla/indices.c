#include "esslaimpl.h"
#include "core/memory.h"

/* Lets the two arrays be one. */
typedef int32_t __attribute__((may_alias)) Narrow;

void IndicesNarrow(size_t count, const PetscInt from[], int32_t to[])
{
  for (size_t k = 0; (const void *)from != to && k < count; k++) to[k] = (int32_t)from[k];
  for (size_t k = 0; (const void *)from == to && INDICES_ARE_WIDE && k < count; k++) ((Narrow *)to)[k] = (int32_t)from[k];
}

void IndicesWiden(size_t count, const int32_t from[], PetscInt to[])
{
  for (size_t k = 0; (const void *)from != to && k < count; k++) to[k] = from[k];
  while ((const void *)from == to && INDICES_ARE_WIDE && count-- > 0) to[count] = ((const Narrow *)from)[count];
}

PetscErrorCode MatESSLANarrowArrays(const MatESSLAArrays *arrays, void **copy, Csr *csr)
{
  const int32_t *row_start = (const void *)arrays->row_start, *column = (const void *)arrays->column;

  PetscFunctionBegin;
  if (INDICES_ARE_WIDE && row_start) {
    const PetscInt64 rows = arrays->rows, columns = arrays->columns, entries = arrays->row_start[rows];
    int32_t         *narrow;

    PetscCheck(PetscMax(PetscMax(rows, columns), entries) <= INT32_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
               "ESSLA counts each rank's share of a matrix in 32 bits, and this one is %lld x %lld with %lld nonzeros. Use more ranks, "
               "or aij for this matrix",
               (long long)rows, (long long)columns, (long long)entries);
    PetscCallESSLA(essla_allocate((size_t)(rows + 1 + entries) * sizeof *narrow, &narrow));
    IndicesNarrow((size_t)rows + 1, arrays->row_start, narrow);
    IndicesNarrow((size_t)entries, arrays->column, narrow + rows + 1);
    free(*copy);
    row_start = *copy = narrow;
    column            = narrow + rows + 1;
  }
  *csr = (Csr){.rows        = (int32_t)arrays->rows,
               .columns     = (int32_t)arrays->columns,
               .row_start   = row_start,
               .column      = column,
               .typed_value = arrays->values,
               .scalar      = CORE_SCALAR};
  PetscFunctionReturn(PETSC_SUCCESS);
}
