/* The arrays that every kernel starts from. They are in the backend's memory. */
#pragma once
#include <essla.h>
#include <stdbool.h>
#include <stdint.h>

/* Marks the rules that all backends share. A backend that also runs them off the host defines it first. */
#ifndef SHARED_RULE
  #define SHARED_RULE static inline
#endif

typedef struct {
  int32_t        rows, columns, entries;
  const int32_t *row_start, *column;
  union {
    const double *value;       /* if the scalar type is fp64 */
    const void   *typed_value; /* whatever it is */
  };
  const int32_t  *source; /* where in `value` each entry is, so that a transpose needs no values of its own; or NULL */
  EsslaScalarType scalar;
} Csr;

/* The operands of y = A x + z. z may be NULL, or y. */
typedef struct {
  const double *x, *z;
  double       *y;
} Vectors;

SHARED_RULE int32_t csr_row_length(const Csr *csr, int32_t row)
{
  return csr->row_start[row + 1] - csr->row_start[row];
}

SHARED_RULE int32_t csr_value_place(const Csr *csr, int32_t entry)
{
  return csr->source ? csr->source[entry] : entry;
}

SHARED_RULE double csr_value(const Csr *csr, int32_t entry)
{
  return csr->value[csr_value_place(csr, entry)];
}

SHARED_RULE int scalar_bytes(EsslaScalarType scalar)
{
  return scalar == ESSLA_SCALAR_FLOAT64 ? 8 : scalar == ESSLA_SCALAR_FLOAT32 ? 4 : scalar == ESSLA_SCALAR_BFLOAT16 ? 2 : 16;
}

SHARED_RULE bool is_complex(EsslaScalarType scalar)
{
  return scalar == ESSLA_SCALAR_COMPLEX128;
}

SHARED_RULE EsslaOperation without_conjugate(EsslaOperation operation)
{
  return operation == ESSLA_NORMAL ? ESSLA_NORMAL : ESSLA_TRANSPOSE;
}

SHARED_RULE bool csr_row_is_valid(const Csr *csr, int32_t row)
{
  const int32_t begin = csr->row_start[row], end = csr->row_start[row + 1];
  if (begin < 0 || end < begin || end > csr->entries) return false;
  for (int32_t k = begin; k < end; k++)
    if (csr->column[k] < 0 || csr->column[k] >= csr->columns) return false;
  return true;
}

SHARED_RULE void finish_row(Vectors vectors, int64_t row, double sum)
{
  vectors.y[row] = vectors.z ? vectors.z[row] + sum : sum;
}

SHARED_RULE int64_t divide_up(int64_t count, int64_t divisor)
{
  return (count + divisor - 1) / divisor;
}

SHARED_RULE int64_t round_up(int64_t count, int64_t multiple)
{
  return divide_up(count, multiple) * multiple;
}

/* For qsort() and bsearch(), on 32-bit indices. */
static inline int by_rising_index(const void *a, const void *b)
{
  return *(const int32_t *)a - *(const int32_t *)b;
}

#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define LARGER(a, b)  ((a) > (b) ? (a) : (b))
