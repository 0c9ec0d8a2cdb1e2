/* A matrix's settings for its products with other matrices. */
#include "esslaimpl.h"

/*@C
  MatESSLASetReorder - Sets whether products with a dense matrix take similar rows together

  Logically Collective

  Input Parameters:
+ A       - the matrix; other types ignore the call
- reorder - `ESSLA_REORDER_AUTO`, `ESSLA_REORDER_ALWAYS` or `ESSLA_REORDER_NEVER`

  Options Database Key:
. -mat_essla_reorder (auto|always|never) - whether to reorder

  Level: advanced

  Note:
  The order is internal, and no result shows it.

.seealso: `MATESSLA`, `MatESSLAGetReorder()`
@*/
PetscErrorCode MatESSLASetReorder(Mat A, EsslaReorder reorder)
{
  return MatESSLASet(A, SETTING_REORDER, reorder);
}

/*@C
  MatESSLAGetReorder - Gets the setting of `MatESSLASetReorder()`

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. reorder - the setting

  Level: advanced

.seealso: `MATESSLA`, `MatESSLASetReorder()`
@*/
PetscErrorCode MatESSLAGetReorder(Mat A, EsslaReorder *reorder)
{
  PetscInt64 value = 0;

  PetscFunctionBegin;
  MatESSLACheckOutput(reorder);
  PetscCall(MatESSLAGet(A, SETTING_REORDER, &value));
  *reorder = (EsslaReorder)value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetExpectedProducts - Sets how many products with a dense matrix each pattern will serve

  Logically Collective

  Input Parameters:
+ A        - the matrix; other types ignore the call
- products - the count, or 0 to expect as many again as there have been

  Options Database Key:
. -mat_essla_expected_products n - the count

  Level: advanced

  Note:
  It decides how soon packing and reordering repay themselves.

.seealso: `MATESSLA`, `MatESSLAGetExpectedProducts()`
@*/
PetscErrorCode MatESSLASetExpectedProducts(Mat A, PetscInt products)
{
  return MatESSLASet(A, SETTING_EXPECTED_PRODUCTS, products);
}

/*@C
  MatESSLAGetExpectedProducts - Gets the setting of `MatESSLASetExpectedProducts()`

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. products - the setting

  Level: advanced

.seealso: `MATESSLA`, `MatESSLASetExpectedProducts()`
@*/
PetscErrorCode MatESSLAGetExpectedProducts(Mat A, PetscInt *products)
{
  PetscInt64 value = 0;

  PetscFunctionBegin;
  MatESSLACheckOutput(products);
  PetscCall(MatESSLAGet(A, SETTING_EXPECTED_PRODUCTS, &value));
  *products = (PetscInt)value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetPanelRows - Sets how many rows share a piece of the dense operand

  Logically Collective

  Input Parameters:
+ A    - the matrix; other types ignore the call
- rows - a power of two, or 0 to choose it from the pattern

  Options Database Key:
. -mat_essla_panel_rows n - the height of a panel

  Level: advanced

.seealso: `MATESSLA`, `MatESSLAGetPanelRows()`
@*/
PetscErrorCode MatESSLASetPanelRows(Mat A, PetscInt rows)
{
  return MatESSLASet(A, SETTING_PANEL_ROWS, rows);
}

/*@C
  MatESSLAGetPanelRows - Gets the setting of `MatESSLASetPanelRows()`

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. rows - the setting

  Level: advanced

.seealso: `MATESSLA`, `MatESSLASetPanelRows()`
@*/
PetscErrorCode MatESSLAGetPanelRows(Mat A, PetscInt *rows)
{
  PetscInt64 value = 0;

  PetscFunctionBegin;
  MatESSLACheckOutput(rows);
  PetscCall(MatESSLAGet(A, SETTING_PANEL_ROWS, &value));
  *rows = (PetscInt)value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetPassColumns - Sets how many columns of the dense operand one pass over the matrix takes

  Logically Collective

  Input Parameters:
+ A       - the matrix; other types ignore the call
- columns - a power of two, or 0 to choose it from the pattern

  Options Database Key:
. -mat_essla_pass_columns n - the width of a pass

  Level: advanced

.seealso: `MATESSLA`, `MatESSLAGetPassColumns()`
@*/
PetscErrorCode MatESSLASetPassColumns(Mat A, PetscInt columns)
{
  return MatESSLASet(A, SETTING_PASS_COLUMNS, columns);
}

/*@C
  MatESSLAGetPassColumns - Gets the setting of `MatESSLASetPassColumns()`

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. columns - the setting

  Level: advanced

.seealso: `MATESSLA`, `MatESSLASetPassColumns()`
@*/
PetscErrorCode MatESSLAGetPassColumns(Mat A, PetscInt *columns)
{
  PetscInt64 value = 0;

  PetscFunctionBegin;
  MatESSLACheckOutput(columns);
  PetscCall(MatESSLAGet(A, SETTING_PASS_COLUMNS, &value));
  *columns = (PetscInt)value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetAccumulator - Sets how the CPU adds up the rows of the matrix's sparse products

  Logically Collective

  Input Parameters:
+ A           - the matrix; other types ignore the call
- accumulator - the method, or `ESSLA_ACCUMULATOR_AUTO` to choose for each row

  Options Database Key:
. -mat_essla_accumulator (auto|merge|hash|dense) - the method

  Level: advanced

  Note:
  A product takes the setting of its first ESSLA operand.

.seealso: `MATESSLA`, `MatESSLAGetAccumulator()`
@*/
PetscErrorCode MatESSLASetAccumulator(Mat A, EsslaAccumulator accumulator)
{
  return MatESSLASet(A, SETTING_ACCUMULATOR, accumulator);
}

/*@C
  MatESSLAGetAccumulator - Gets the setting of `MatESSLASetAccumulator()`

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. accumulator - the setting

  Level: advanced

.seealso: `MATESSLA`, `MatESSLASetAccumulator()`
@*/
PetscErrorCode MatESSLAGetAccumulator(Mat A, EsslaAccumulator *accumulator)
{
  PetscInt64 value = 0;

  PetscFunctionBegin;
  MatESSLACheckOutput(accumulator);
  PetscCall(MatESSLAGet(A, SETTING_ACCUMULATOR, &value));
  *accumulator = (EsslaAccumulator)value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetWorkspaceLimit - Sets the most workspace that a sparse product of the matrix may use on each process

  Logically Collective

  Input Parameters:
+ A     - the matrix; other types ignore the call
- bytes - the limit, or 0 to allow what is free

  Options Database Key:
. -mat_essla_workspace_limit bytes - the limit

  Level: advanced

  Note:
  A product takes the setting of its first ESSLA operand. The result, transposed operands and a triple product's intermediate
  do not count as workspace.

.seealso: `MATESSLA`, `MatESSLAGetWorkspaceLimit()`
@*/
PetscErrorCode MatESSLASetWorkspaceLimit(Mat A, PetscInt64 bytes)
{
  return MatESSLASet(A, SETTING_WORKSPACE_LIMIT, bytes);
}

/*@C
  MatESSLAGetWorkspaceLimit - Gets the setting of `MatESSLASetWorkspaceLimit()`

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. bytes - the setting

  Level: advanced

.seealso: `MATESSLA`, `MatESSLASetWorkspaceLimit()`
@*/
PetscErrorCode MatESSLAGetWorkspaceLimit(Mat A, PetscInt64 *bytes)
{
  PetscFunctionBegin;
  MatESSLACheckOutput(bytes);
  PetscCall(MatESSLAGet(A, SETTING_WORKSPACE_LIMIT, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetProductFormat - Sets the storage that the CPU multiplies in, in the matrix's sparse products

  Logically Collective

  Input Parameters:
+ A      - the matrix; other types ignore the call
- format - CSR, COO, ELL or CSC, or `ESSLA_FORMAT_AUTO` for the one that the model expects to be fastest

  Options Database Key:
. -mat_essla_product_format (auto|csr|coo|ell|csc) - the format

  Level: advanced

  Note:
  A product takes the setting of its first ESSLA operand. It refuses ELL for factors that would need much padding.

.seealso: `MATESSLA`, `MatESSLAGetProductFormat()`, `MatESSLAForecastProduct()`
@*/
PetscErrorCode MatESSLASetProductFormat(Mat A, EsslaFormat format)
{
  return MatESSLASet(A, SETTING_PRODUCT_FORMAT, format);
}

/*@C
  MatESSLAGetProductFormat - Gets the setting of `MatESSLASetProductFormat()`

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. format - the setting

  Level: advanced

.seealso: `MATESSLA`, `MatESSLASetProductFormat()`
@*/
PetscErrorCode MatESSLAGetProductFormat(Mat A, EsslaFormat *format)
{
  PetscInt64 value = 0;

  PetscFunctionBegin;
  MatESSLACheckOutput(format);
  PetscCall(MatESSLAGet(A, SETTING_PRODUCT_FORMAT, &value));
  *format = (EsslaFormat)value;
  PetscFunctionReturn(PETSC_SUCCESS);
}
