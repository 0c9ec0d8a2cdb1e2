/* The settings of mixed precision in C. */
#include "esslaimpl.h"

PetscInt64 MatESSLAToleranceSetting(PetscReal tolerance)
{
  const bool by_default = tolerance == (PetscReal)PETSC_DEFAULT || tolerance == (PetscReal)PETSC_DECIDE;

  return (MatESSLAReal){.real = by_default ? ESSLA_DEFAULT_TOLERANCE : tolerance}.setting;
}

PetscErrorCode MatESSLAApplyPrecision(const PetscInt64 settings[], EsslaMatrix *core)
{
  PetscFunctionBegin;
  PetscCallESSLA(essla_matrix_set_precision(core, (EsslaPrecision)settings[SETTING_PRECISION]));
  PetscCallESSLA(essla_matrix_set_tolerance(core, (MatESSLAReal){.setting = settings[SETTING_TOLERANCE]}.real));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetPrecision - Sets how products with vectors and dense matrices round the matrix's values

  Logically Collective

  Input Parameters:
+ A         - the matrix; other types ignore the call
- precision - `ESSLA_PRECISION_EXACT`, `ESSLA_PRECISION_ADAPTIVE`, `ESSLA_PRECISION_SINGLE` or `ESSLA_PRECISION_MAGNITUDE`

  Options Database Key:
. -mat_essla_precision (exact|adaptive|single|magnitude) - the precision

  Level: intermediate

  Note:
  Vectors and sums stay in fp64, and every other operation reads the exact values. So do all products under `ESSLA_PACK_NEVER`.

.seealso: `MATESSLA`, `MatESSLAGetPrecision()`, `MatESSLASetTolerance()`
@*/
PetscErrorCode MatESSLASetPrecision(Mat A, EsslaPrecision precision)
{
  PetscFunctionBegin;
  PetscCall(MatESSLASet(A, SETTING_PRECISION, (PetscInt)precision));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAGetPrecision - Gets how products round the matrix's values

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. precision - the setting

  Level: intermediate

.seealso: `MATESSLA`, `MatESSLASetPrecision()`
@*/
PetscErrorCode MatESSLAGetPrecision(Mat A, EsslaPrecision *precision)
{
  PetscInt64 value = 0;

  PetscFunctionBegin;
  MatESSLACheckOutput(precision);
  PetscCall(MatESSLAGet(A, SETTING_PRECISION, &value));
  *precision = (EsslaPrecision)value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetTolerance - Sets the error that `ESSLA_PRECISION_ADAPTIVE` allows

  Logically Collective

  Input Parameters:
+ A         - the matrix; other types ignore the call
- tolerance - from 0 to below 1, or `PETSC_DEFAULT` for 2^-24

  Options Database Key:
. -mat_essla_tolerance eps - the tolerance

  Level: intermediate

  Note:
  No entry changes by more than the tolerance times the largest magnitude in its row, nor by more than that times the largest in its
  column.

.seealso: `MATESSLA`, `MatESSLAGetTolerance()`, `MatESSLASetPrecision()`
@*/
PetscErrorCode MatESSLASetTolerance(Mat A, PetscReal tolerance)
{
  PetscFunctionBegin;
  PetscCall(MatESSLASet(A, SETTING_TOLERANCE, MatESSLAToleranceSetting(tolerance)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAGetTolerance - Gets the error that `ESSLA_PRECISION_ADAPTIVE` allows

  Not Collective

  Input Parameter:
. A - an ESSLA matrix

  Output Parameter:
. tolerance - the setting

  Level: intermediate

.seealso: `MATESSLA`, `MatESSLASetTolerance()`
@*/
PetscErrorCode MatESSLAGetTolerance(Mat A, PetscReal *tolerance)
{
  MatESSLAReal value = {0};

  PetscFunctionBegin;
  MatESSLACheckOutput(tolerance);
  PetscCall(MatESSLAGet(A, SETTING_TOLERANCE, &value.setting));
  *tolerance = value.real;
  PetscFunctionReturn(PETSC_SUCCESS);
}
