/* Checks of ESSLA's own results against plain sums on the host. */
#pragma once
#include "core/matrix.h"
#include "core/scalar.h"

typedef struct {
  long double sum, magnitude;
  int64_t     terms;
  long double slack; /* what the rounding of the matrix's values may add to the error */
} Reference;

static inline void add_term(Reference *reference, long double term)
{
  reference->sum += term;
  reference->magnitude += fabsl(term);
  reference->terms++;
}

/* A real one has an imaginary part of zero. */
typedef struct {
  long double real, imaginary;
} Number;

static inline int parts_of(EsslaScalarType scalar)
{
  return is_complex(scalar) ? 2 : 1;
}

static inline Number number_at(EsslaScalarType scalar, const void *values, int64_t place)
{
  if (!is_complex(scalar)) return (Number){scalar_at(scalar, values, place), 0};
  return (Number){((const double *)values)[2 * place], ((const double *)values)[2 * place + 1]};
}

/* To the references of one entry, which has one for each part. */
static inline void add_product(EsslaScalarType scalar, Reference *parts, Number a, Number b)
{
  add_term(&parts[0], a.real * b.real);
  if (!is_complex(scalar)) return;
  add_term(&parts[0], -a.imaginary * b.imaginary);
  add_term(&parts[1], a.real * b.imaginary);
  add_term(&parts[1], a.imaginary * b.real);
}

/* What a result should be, worked out before its operands can change. essla_verify_result() frees it. */
typedef struct {
  const EsslaMatrix *matrix;
  int64_t            rows, columns;
  Reference         *reference; /* row-major, and for each part */
} Expectation;

EsslaStatus essla_expect_zeros(const EsslaMatrix *matrix, int64_t rows, int64_t columns, Expectation *expectation);
/* Of op(A) x + z. z may be NULL. */
EsslaStatus essla_expect_product(const EsslaMatrix *matrix, EsslaOperation operation, Dense x, const Dense *z, int32_t columns,
                                 Expectation *expectation);
EsslaStatus essla_expect_sample(const EsslaMatrix *matrix, const DenseOperands *operands, Expectation *expectation);

/* `status` is that of the operation which made the result. */
EsslaStatus essla_verify_result(Expectation *expectation, EsslaStatus status, Dense result, const char *what);

/* Multiplies one contiguous vector. */
typedef EsslaStatus ProbeProduct(EsslaMatrix *matrix, EsslaOperation operation, void *x, void *y);

EsslaStatus essla_verify_packed_copy(EsslaMatrix *matrix, EsslaOperation operation, ProbeProduct *multiply);
