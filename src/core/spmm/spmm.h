/* What a matrix keeps for products with dense matrices, and what the files of this folder share. */
#pragma once
#include "core/spmm/backend.h"

typedef struct {
  EsslaReorder reorder;
  int64_t      expected_products;
  int          panel_rows, pass_columns;
} SpmmSettings;

/* When each step repays itself in products of so many columns: in columns multiplied on one pattern, or for a load on one set of values. */
typedef struct {
  int32_t columns;
  int64_t columns_per_analysis, columns_per_reordering, columns_per_load;
} SpmmPayback;

/* Of one operation. Work is counted in columns of X, as a product's cost grows with them. */
typedef struct {
  bool        has_plan, is_loaded, tried_reordering;
  bool        out_of_memory; /* packing failed, and is not tried again on this pattern */
  SpmmPlan    plan;
  SpmmPayback payback;
  int32_t     columns, pass_columns; /* of the latest product */
  int64_t     columns_on_pattern, columns_on_values, columns_on_previous_values;
  int64_t     packed_products, in_place_products, analyses, loads;
} SpmmState;

/* A dense matrix's scalars from its first to its last. */
static inline size_t dense_extent(Dense dense, int64_t rows, int64_t columns)
{
  return rows && columns ? (size_t)((rows - 1) * dense.row_stride + (columns - 1) * dense.column_stride + 1) : 0;
}

/* operands.c */
EsslaStatus essla_check_dense_alone(EsslaScalarType scalar, const char *name, const EsslaDense *dense);
EsslaStatus essla_check_dense(const EsslaMatrix *matrix, const char *name, const EsslaDense *dense, int64_t rows, const char *counted);
EsslaStatus essla_pair_operands(const char *x_name, const EsslaDense *x, const char *y_name, const EsslaDense *y, DenseOperands *operands);
bool        essla_dense_overlap(EsslaScalarType scalar, const EsslaDense *a, const EsslaDense *b);
EsslaStatus essla_reserve_workspace(EsslaMatrix *matrix, size_t bytes, DenseOperands *operands);

/* tiling.c */
double      essla_choose_pass(const EsslaMatrix *matrix, const Csr *csr, const SpmmPlan *plan, DenseOperands *operands);
EsslaStatus essla_plan_spmm(EsslaMatrix *matrix, EsslaOperation operation, const DenseOperands *operands, bool reorder);

/* packing.c */
const char *essla_reason_not_to_pack_spmm(const EsslaMatrix *matrix, EsslaOperation operation, int32_t columns);
bool        essla_transposing_is_due(const EsslaMatrix *matrix, int32_t columns);
bool        essla_reordering_is_due(const EsslaMatrix *matrix, EsslaOperation operation, int32_t columns);
EsslaStatus essla_pack_spmm(EsslaMatrix *matrix, EsslaOperation operation, const DenseOperands *operands, bool reorder);
void        essla_drop_spmm_plan(EsslaMatrix *matrix, EsslaOperation operation);
void        essla_forget_spmm_plans(EsslaMatrix *matrix);

/* report.c */
int64_t essla_spmm_count(const EsslaMatrix *matrix, EsslaOperation operation, EsslaCount which);
void    essla_describe_spmm(const EsslaMatrix *matrix, EsslaOperation operation, FILE *output);

/* multiply.c. The first checks the operands for the others. */
EsslaStatus essla_take_dense_operands(const EsslaMatrix *matrix, EsslaOperation operation, const EsslaDense *x, const EsslaDense *y,
                                      DenseOperands *operands);
bool        essla_goes_by_vectors(const EsslaMatrix *matrix, const DenseOperands *operands);
EsslaStatus essla_prepare_spmm(EsslaMatrix *matrix, EsslaOperation operation, const DenseOperands *operands);
EsslaStatus essla_multiply_dense(EsslaMatrix *matrix, EsslaOperation operation, DenseOperands *operands);
