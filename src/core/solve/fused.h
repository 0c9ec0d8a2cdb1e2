/* The products that solvers run on: in fp32 or fp64, with the vector work that follows each row done while its sum is at hand. */
#pragma once
#include "core/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

/* With s = weight op(A) x, each row becomes  y = gain d (b + s) + own x + keep z.
   That covers a product, a residual, a Jacobi or Chebyshev step, a correction, and the off-diagonal block's part of each.

   The vectors are row-major with `columns` columns and no gaps. Only z and b may be y. A weight near 1 / |A| keeps fp32 in range,
   whatever the matrix's scale. */
typedef struct {
  EsslaScalarType scalar; /* of every vector here: fp64 or fp32 */
  int32_t         columns;
  const void     *x;
  void           *y;
  double          weight, gain;
  const void     *d;   /* one column, or NULL for ones */
  const void     *b;   /* or NULL for zeros */
  double          own; /* 0 unless the matrix is square, and then x is not read for it */
  const void     *z;   /* or NULL for zeros */
  double          keep;
  const void     *w;    /* or NULL. For each column, the sum of w s over the rows goes to `dots`, added up in a fixed order */
  double         *dots; /* in the backend's memory */
} Fused;

/* y = weight op(A) x, to be added to. */
SHARED_RULE Fused plain_product(EsslaScalarType scalar, int32_t columns, double weight, const void *x, void *y)
{
  const Fused product = {scalar, columns, x, y, weight, 1, NULL, NULL, 0, NULL, 0, NULL, NULL};
  return product;
}

/* The matrix has fp64 values. With fp32 vectors its precision must be ESSLA_PRECISION_SINGLE, and with fp64 ones exact.
   It runs packed after essla_prepare_fused() has packed the current values, and otherwise in place. Once prepared, it allocates nothing
   and does not wait for the device, so a CUDA graph can capture it. It does not look for unannounced writes. */
EsslaStatus essla_multiply_fused(EsslaMatrix *matrix, EsslaOperation operation, const Fused *product);

/* Makes what such products need, and packs if `expected_products` of them will repay that. Cheap when nothing has changed. */
EsslaStatus essla_prepare_fused(EsslaMatrix *matrix, EsslaOperation operation, EsslaScalarType scalar, int32_t columns,
                                int64_t expected_products);

/* Of a prepared matrix. Columns that iterate together share it, but may leave the cache that would hold one. */
bool essla_iterates_faster_alone(const EsslaMatrix *matrix, EsslaOperation operation, int32_t columns);

/* One product, as a backend gets it. The matrix has rows, though perhaps no entries. */
typedef struct {
  const Csr  *csr;  /* of op(A), or of A itself for `scatter`. With a plan, only its sizes may be read */
  const Plan *plan; /* loaded, and single if the vectors are fp32; or NULL for a product in place */
  Fused       product;
  void       *room; /* aligned scratch. It starts as zeros, and stays where it is until the pattern changes */
} FusedJob;

struct FusedBackend {
  /* The bytes of room for products of the job's type and columns, whatever their other fields. */
  size_t (*room)(const Execution *run, const FusedJob *job);
  EsslaStatus (*apply)(const Execution *run, const FusedJob *job);
  /* The transposed product in place. Both may be NULL, and `apply` is then given the transposed pattern. */
  size_t (*scatter_room)(const Execution *run, const FusedJob *job);
  EsslaStatus (*scatter)(const Execution *run, const FusedJob *job);
};

#ifdef __cplusplus
}
#endif
