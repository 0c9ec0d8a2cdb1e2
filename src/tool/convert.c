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

PetscErrorCode ToolGather(Mat A, Mat *whole[])
{
  PetscInt    rows, columns;
  PetscMPIInt rank;
  IS          all_rows, all_columns;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)A), &rank));
  PetscCall(MatGetSize(A, &rows, &columns));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, rank == 0 ? rows : 0, 0, 1, &all_rows));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, columns, 0, 1, &all_columns));
  PetscCall(MatCreateSubMatrices(A, 1, &all_rows, &all_columns, MAT_INITIAL_MATRIX, whole));
  PetscCall(ISDestroy(&all_rows));
  PetscCall(ISDestroy(&all_columns));
  PetscFunctionReturn(0);
}
