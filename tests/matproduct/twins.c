#include "twins.h"

/* Like smoothed aggregation's: each row has its own aggregate of four, and the next. */
static PetscInt Prolongs(PetscInt row, PetscInt columns, PetscInt column[])
{
  column[0] = PetscMin(row / 4, columns - 2);
  column[1] = column[0] + 1;
  return 2;
}

static PetscInt Restricts(PetscInt row, PetscInt columns, PetscInt column[])
{
  PetscInt count = 0;

  for (PetscInt j = PetscMax(0, 4 * row - 2); j < PetscMin(columns, 4 * row + 5); j++) column[count++] = j;
  return count;
}

const Shape prolongator = {"prolongator", 606, 150, Prolongs}, restriction = {"restriction", 150, 606, Restricts};

static PetscErrorCode CreateOperand(const Case *test, int k, Kind kind, Mat *A)
{
  const Shape *shape = test->shapes[k];

  PetscFunctionBeginUser;
  PetscCall(PetscESSLASetTakeover((PetscBool)(kind == ESSLA && mode.takeover)));
  PetscCall(CreateUntyped(shape, test->idle_rank - 1, A));
  if (k == 1 && test->columns_at_last)
    PetscCall(MatSetSizes(*A, PETSC_DECIDE, mode.rank + 1 == mode.ranks ? shape->columns : 0, shape->rows, shape->columns));
  PetscCall(MatSetType(*A, kind == ESSLA ? mode.type : kind == PLAIN ? mode.aij : MATAIJ));
  PetscCall(Preallocate(*A, shape));
  PetscCall(Fill(*A, shape, SMALL_INTEGERS));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(PetscESSLASetTakeover(mode.takeover));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateOperands(const Case *test, Twins *twins)
{
  PetscFunctionBeginUser;
  *twins = (Twins){.type = test->type, .count = test->type == MATPRODUCT_ABC ? 3 : 2};
  for (int k = 0; k < twins->count; k++) {
    PetscCall(CreateOperand(test, k, test->kinds[k], &twins->operands[k]));
    PetscCall(CreateOperand(test, k, PLAIN_ON_HOST, &twins->twins[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DestroyOperands(Twins *twins)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < twins->count; k++) {
    PetscCall(MatDestroy(&twins->operands[k]));
    PetscCall(MatDestroy(&twins->twins[k]));
  }
  PetscCall(MatDestroy(&twins->result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormProduct(MatProductType type, const Mat operands[], MatReuse reuse, Mat *result)
{
  switch (type) {
  case MATPRODUCT_AtB: return MatTransposeMatMult(operands[0], operands[1], reuse, PETSC_DEFAULT, result);
  case MATPRODUCT_ABt: return MatMatTransposeMult(operands[0], operands[1], reuse, PETSC_DEFAULT, result);
  case MATPRODUCT_PtAP: return MatPtAP(operands[0], operands[1], reuse, PETSC_DEFAULT, result);
  case MATPRODUCT_RARt: return MatRARt(operands[0], operands[1], reuse, PETSC_DEFAULT, result);
  case MATPRODUCT_ABC: return MatMatMatMult(operands[0], operands[1], operands[2], reuse, PETSC_DEFAULT, result);
  default: return MatMatMult(operands[0], operands[1], reuse, PETSC_DEFAULT, result);
  }
}

/* From transposes and A B alone, which every PETSc has for any layout. */
PetscErrorCode FormExpected(const Twins *twins, Mat *expected)
{
  Mat A = twins->twins[0], B = twins->twins[1], transpose, partial;

  PetscFunctionBeginUser;
  PetscCall(PetscESSLASetTakeover(PETSC_FALSE));
  PetscCall(MatTranspose(twins->type == MATPRODUCT_AtB ? A : B, MAT_INITIAL_MATRIX, &transpose));
  const Mat factors[][3] = {[MATPRODUCT_AB]   = {A, B},
                            [MATPRODUCT_AtB]  = {transpose, B},
                            [MATPRODUCT_ABt]  = {A, transpose},
                            [MATPRODUCT_PtAP] = {transpose, A, B},
                            [MATPRODUCT_RARt] = {B, A, transpose},
                            [MATPRODUCT_ABC]  = {A, B, twins->twins[2]}},
            *factor      = factors[twins->type];
  PetscCall(FormProduct(MATPRODUCT_AB, factor, MAT_INITIAL_MATRIX, expected));
  if (factor[2]) {
    partial = *expected;
    PetscCall(MatMatMult(partial, factor[2], MAT_INITIAL_MATRIX, PETSC_DEFAULT, expected));
    PetscCall(MatDestroy(&partial));
  }
  PetscCall(MatDestroy(&transpose));
  PetscCall(PetscESSLASetTakeover(mode.takeover));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On the device under test, as the product's view tells. */
PetscErrorCode IsFormedByESSLA(Mat result, PetscBool *formed)
{
  char        text[4096] = "";
  FILE       *stream     = fmemopen(text, sizeof text - 1, "w");
  PetscViewer viewer;

  PetscFunctionBeginUser;
  PetscCall(PetscViewerASCIIOpenWithFILE(PETSC_COMM_WORLD, stream, &viewer));
  PetscCall(MatProductView(result, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  (void)fclose(stream);
  const char *expected = mode.device == ESSLA_DEVICE_CUDA ? "ESSLA, on the GPU" : "ESSLA, on the CPU";
  PetscCall(OnAllRanks((PetscBool)(mode.rank > 0 || strstr(text, expected)), formed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the same layouts, and columns in the same order. */
PetscErrorCode CheckSamePattern(Mat A, Mat B)
{
  PetscInt  first, end, sizes[2][2], differences = 0;
  PetscBool same;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(A, &sizes[0][0], &sizes[0][1]));
  PetscCall(MatGetLocalSize(B, &sizes[1][0], &sizes[1][1]));
  EXPECT(sizes[0][0] == sizes[1][0] && sizes[0][1] == sizes[1][1], "the local sizes differ");
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt row = first; row < end; row++) {
    const PetscInt *column[2];
    PetscInt        count[2];

    PetscCall(MatGetRow(A, row, &count[0], &column[0], NULL));
    PetscCall(MatGetRow(B, row, &count[1], &column[1], NULL));
    same = (PetscBool)(count[0] == count[1]);
    for (PetscInt k = 0; same && k < count[0]; k++)
      same = (PetscBool)(column[0][k] == column[1][k] && (k == 0 || column[0][k - 1] < column[0][k]));
    differences += !same;
    PetscCall(MatRestoreRow(A, row, &count[0], &column[0], NULL));
    PetscCall(MatRestoreRow(B, row, &count[1], &column[1], NULL));
  }
  EXPECT(differences == 0, "%d rows have other columns, or are not sorted", (int)differences);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckResult(const Twins *twins)
{
  Mat       expected;
  PetscBool formed;

  PetscFunctionBeginUser;
  PetscCall(IsFormedByESSLA(twins->result, &formed));
  EXPECT(formed, "ESSLA did not form the product on the device under test");
  PetscCall(FormExpected(twins, &expected));
  PetscCall(CheckSamePattern(twins->result, expected));
  PetscCall(CheckSameEntries(twins->result, expected));
  PetscCall(MatDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It reuses the result if there is one. */
PetscErrorCode MultiplyAndCheck(Twins *twins)
{
  PetscFunctionBeginUser;
  PetscCall(FormProduct(twins->type, twins->operands, twins->result ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &twins->result));
  PetscCall(CheckResult(twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}
