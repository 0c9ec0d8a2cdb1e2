/* The settings of products with dense matrices. One that shapes their packed copy drops it when it changes. */
#include "core/error.h"
#include "core/matrix.h"

static bool is_zero_or_power_of_two(int number)
{
  return number >= 0 && (number & (number - 1)) == 0;
}

EsslaStatus essla_matrix_set_reorder(EsslaMatrix *matrix, EsslaReorder reorder)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_ENUM(reorder, ESSLA_REORDER_NEVER);
  if (reorder != matrix->spmm.reorder) essla_forget_spmm_plans(matrix);
  matrix->spmm.reorder = reorder;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_set_expected_products(EsslaMatrix *matrix, int64_t products)
{
  REQUIRE_POINTER(matrix);
  REQUIRE(products >= 0, "the expected products cannot be %lld: give a positive number, or 0 to go by the past", (long long)products);
  matrix->spmm.expected_products = products;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_set_panel_rows(EsslaMatrix *matrix, int rows)
{
  REQUIRE_POINTER(matrix);
  REQUIRE(is_zero_or_power_of_two(rows), "a panel cannot have %d rows: give a power of two, or 0 to let the signature choose", rows);
  if (rows != matrix->spmm.panel_rows) essla_forget_spmm_plans(matrix);
  matrix->spmm.panel_rows = rows;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_set_pass_columns(EsslaMatrix *matrix, int columns)
{
  REQUIRE_POINTER(matrix);
  REQUIRE(is_zero_or_power_of_two(columns), "a pass cannot have %d columns: give a power of two, or 0 to let the signature choose",
          columns);
  matrix->spmm.pass_columns = columns;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_get_reorder(const EsslaMatrix *matrix, EsslaReorder *reorder)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(reorder);
  *reorder = matrix->spmm.reorder;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_get_expected_products(const EsslaMatrix *matrix, int64_t *products)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(products);
  *products = matrix->spmm.expected_products;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_get_panel_rows(const EsslaMatrix *matrix, int *rows)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(rows);
  *rows = matrix->spmm.panel_rows;
  return ESSLA_OK;
}

EsslaStatus essla_matrix_get_pass_columns(const EsslaMatrix *matrix, int *columns)
{
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(columns);
  *columns = matrix->spmm.pass_columns;
  return ESSLA_OK;
}
