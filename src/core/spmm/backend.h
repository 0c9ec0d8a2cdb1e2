/* What the core asks of a device for products with dense matrices.

   Diagonal and block tiles are read from the packed copy that vector products use. The other rows are taken in some order, and
   cut into panels. A panel whose rows share their columns is packed into heavy tiles, which reuse a few rows of X from the nearest
   memory, or into dense ones. The rest are light, and are read from the CSR arrays. */
#pragma once
#include "core/backend.h"
#include "core/spmm/reuse.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Entry (i, j) is scalar number i * row_stride + j * column_stride. One stride is 1; in a single column, column_stride is. */
typedef struct {
  void   *values;
  int64_t row_stride, column_stride;
} Dense;

/* Of Y = A X, or of a sampled product, where y is on the left. There is at least one row and one column. */
typedef struct {
  Dense   x, y;
  int32_t columns;
  int32_t pass_columns;
  bool    add;
  void   *workspace; /* aligned for any vector */
} DenseOperands;

/* In the order of their counts in EsslaCount. */
typedef enum { SPMM_DIAGONAL, SPMM_BLOCK, SPMM_DENSE, SPMM_HEAVY, SPMM_LIGHT, SPMM_KINDS } SpmmKind;

typedef struct {
  int32_t *row; /* in the backend's memory */
  int32_t  count;
} RowOrder;

typedef struct {
  const Plan   *tiles; /* whose diagonal and block panels take their rows, or NULL. Only for fp64, and loaded before `apply` */
  RowOrder      order; /* all other rows */
  Reuse         reuse; /* of those, in that order */
  bool          reordered;
  int32_t       panel_rows;
  DenseOperands expected; /* the columns and strides of the product that it is made for */
  EsslaKernel   forced;   /* sliced asks for heavy tiles, dense for dense ones, and balanced for light rows, wherever they can be */

  /* Set by `pack`. */
  int64_t entries[SPMM_KINDS]; /* the core counts the first two */
  int64_t bytes;
  void   *layout; /* the backend's own */
} SpmmPlan;

typedef struct {
  int32_t fewest, most;
} Limits;

struct SpmmBackend {
  EsslaScalarType last_scalar;
  int32_t         most_vectors;             /* so few column-major fp64 columns are multiplied one at a time */
  Limits          panel_rows, pass_columns; /* every power of two between them works */

  /* Analyse. `cluster` fills `to` with the same rows, by the rule in cluster.h. */
  EsslaStatus (*measure_reuse)(const Execution *run, const Csr *csr, RowOrder order, Reuse *reuse);
  EsslaStatus (*cluster)(const Execution *run, const Csr *csr, RowOrder from, RowOrder to);
  /* Charges a product, from the plan's tiles, reuse, reordered and panel_rows, and from its layout once it has one. The core takes the
     order, the panel height and the pass that cost least. In place the plan is NULL, and `reuse` may be the rows' signature. */
  void (*charge)(Cost *cost, const Execution *run, const Csr *csr, const SpmmPlan *plan, const Reuse *reuse, const DenseOperands *operands);
  /* It may rearrange the order. release_layout follows, after a failure too. */
  EsslaStatus (*pack)(const Execution *run, const Csr *csr, SpmmPlan *plan);
  void (*release_layout)(void *layout);

  /* Load. values_moved compares the watched values; it is NULL where `apply` does that itself. */
  EsslaStatus (*load)(const Execution *run, const Csr *csr, SpmmPlan *plan);
  bool (*values_moved)(const Csr *csr, const SpmmPlan *plan);

  /* Apply, in place if the plan is NULL. No workspace is larger than the two dense operands. */
  size_t (*workspace_bytes)(const Execution *run, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands);
  EsslaStatus (*apply)(const Execution *run, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands);
  EsslaStatus (*scatter)(const Csr *csr, const DenseOperands *operands); /* by the transpose of an fp64 matrix, in place; or NULL */
  size_t (*sample_workspace_bytes)(const Execution *run, const Csr *csr, const DenseOperands *operands);
  EsslaStatus (*sample)(const Execution *run, const Csr *csr, const DenseOperands *operands, void *values);
};

#ifdef __cplusplus
}
#endif
