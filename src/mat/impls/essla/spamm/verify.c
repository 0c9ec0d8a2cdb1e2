/* What -essla_verify checks of an approximate product. */
#include "spamm.h"

/* From the entries, since MatMult() may round them, and for any layout of x. */
static PetscErrorCode MultiplyByRows(Mat A, Vec x, Vec y)
{
  const PetscScalar *all;
  PetscScalar       *sums;
  VecScatter         scatter;
  Vec                whole;

  PetscFunctionBegin;
  PetscCall(VecScatterCreateToAll(x, &scatter, &whole));
  PetscCall(VecScatterBegin(scatter, x, whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(scatter, x, whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecGetArrayRead(whole, &all));
  PetscCall(VecGetArrayWrite(y, &sums));
  for (PetscInt row = 0, count; row < A->rmap->n; row++) {
    const PetscInt    *columns;
    const PetscScalar *values;

    PetscCall(MatGetRow(A, A->rmap->rstart + row, &count, &columns, &values));
    sums[row] = 0;
    for (PetscInt k = 0; k < count; k++) sums[row] += values[k] * all[columns[k]];
    PetscCall(MatRestoreRow(A, A->rmap->rstart + row, &count, &columns, &values));
  }
  PetscCall(VecRestoreArrayWrite(y, &sums));
  PetscCall(VecRestoreArrayRead(whole, &all));
  PetscCall(VecScatterDestroy(&scatter));
  PetscCall(VecDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The error times a vector is at most the bound times its norm, with the rounding of this check. */
PetscErrorCode SpammVerify(Mat A, Mat B, Mat C, PetscReal bound)
{
  Vec       x, middle, exact, found;
  PetscReal length, error, norms[2];

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(B, &x, &middle));
  PetscCall(MatCreateVecs(C, NULL, &found));
  PetscCall(VecDuplicate(found, &exact));
  PetscCall(VecSetRandom(x, NULL));
  PetscCall(MultiplyByRows(B, x, middle));
  PetscCall(MultiplyByRows(A, middle, exact));
  PetscCall(MultiplyByRows(C, x, found));
  PetscCall(VecAXPY(found, -1, exact));
  PetscCall(VecNorm(found, NORM_2, &error));
  PetscCall(VecNorm(x, NORM_2, &length));
  PetscCall(MatNorm(A, NORM_FROBENIUS, &norms[0]));
  PetscCall(MatNorm(B, NORM_FROBENIUS, &norms[1]));
  for (Vec *vector = (Vec[]){x, middle, exact, found, NULL}; *vector; vector++) PetscCall(VecDestroy(vector));
  const PetscReal allowed = length * (bound + 2 * PETSC_MACHINE_EPSILON * ((PetscReal)B->rmap->N + B->cmap->N) * norms[0] * norms[1]);
  PetscCheck(!(error > allowed), PetscObjectComm((PetscObject)C), PETSC_ERR_PLIB,
             "ESSLA: SpAMM's result errs by %g on a random vector, where its bound allows %g", (double)error, (double)allowed);
  PetscFunctionReturn(PETSC_SUCCESS);
}
