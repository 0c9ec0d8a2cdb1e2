#include "tool/commands.h"

#include <petscessla.h>

PetscErrorCode ToolConvertFromOptions(Mat A)
{
  char type[256] = MATESSLA;

  PetscFunctionBeginUser;
  /* MatSetFromOptions() would change the type by discarding the values, so it must find the type already right. */
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_type", type, sizeof type, NULL));
  PetscCall(MatConvert(A, type, MAT_INPLACE_MATRIX, &A));
  PetscCall(MatSetFromOptions(A));
  PetscFunctionReturn(0);
}
