/* Multiply, change the matrix, multiply again. Where it can, a change touches one entry, which the sample of values that guards
   against raw writes is unlikely to hold. */
#include "tests.h"

enum { ROW = 101, FAR_COLUMN = 555 }; /* in the band matrix, (ROW, FAR_COLUMN) is a new entry and, in parallel, a new ghost */

typedef struct {
  const char *name;
  PetscErrorCode (*apply)(Mat);
} Change;

static PetscErrorCode OneValue(Mat A)
{
  return SetOneEntry(A, ROW, ROW + 1, 7);
}

static PetscErrorCode NewEntry(Mat A)
{
  return SetOneEntry(A, ROW, ROW + 5, 7);
}

static PetscErrorCode NewGhost(Mat A)
{
  return SetOneEntry(A, ROW, FAR_COLUMN, 7);
}

static PetscErrorCode AddAfterFlush(Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(MatSetValue(A, ROW, ROW, 7, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(A, MAT_FLUSH_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FLUSH_ASSEMBLY));
  PetscCall(MatSetValuesBlocked(A, 1, (PetscInt[]){ROW}, 1, (PetscInt[]){FAR_COLUMN}, (PetscScalar[]){1}, ADD_VALUES));
  PetscCall(Assemble(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WholeRow(Mat A)
{
  PetscInt first;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, NULL));
  PetscCall(MatSetValuesRow(A, first + 50, (PetscScalar[]){1, 2, 3, 4, 5}));
  PetscCall(Assemble(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Scale(Mat A)
{
  return MatScale(A, 3);
}

static PetscErrorCode Shift(Mat A)
{
  return MatShift(A, 3);
}

static PetscErrorCode Randomize(Mat A)
{
  return MatSetRandom(A, NULL);
}

static PetscErrorCode CreateNearlyOnes(Mat A, Vec *v)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, v, NULL));
  PetscCall(VecSet(*v, 1));
  PetscCall(VecSetValue(*v, ROW, 7, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(*v));
  PetscCall(VecAssemblyEnd(*v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DiagonalScale(Mat A)
{
  Vec v;

  PetscFunctionBeginUser;
  PetscCall(CreateNearlyOnes(A, &v));
  PetscCall(MatDiagonalScale(A, v, v));
  PetscCall(VecDestroy(&v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DiagonalSet(Mat A)
{
  Vec v;

  PetscFunctionBeginUser;
  PetscCall(CreateNearlyOnes(A, &v));
  PetscCall(MatDiagonalSet(A, v, ADD_VALUES));
  PetscCall(VecDestroy(&v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ZeroRow(Mat A)
{
  return MatZeroRows(A, mode.rank == 0, (PetscInt[]){ROW}, 7, NULL, NULL);
}

static PetscErrorCode ZeroRowKeepingPattern(Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(MatSetOption(A, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  PetscCall(ZeroRow(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* This row's column also lies in another rank's off-diagonal block. */
static PetscErrorCode ZeroRowAndColumn(Mat A)
{
  PetscInt end;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, NULL, &end));
  PetscCall(MatZeroRowsColumns(A, mode.rank == 0, (PetscInt[]){end - 1}, 7, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Chop(Mat A)
{
#if PETSC_VERSION_LT(3, 20, 0)
  return MatChop(A, 0.1);
#else
  return MatFilter(A, 0.1, PETSC_TRUE, PETSC_FALSE);
#endif
}

static PetscErrorCode Combine(Mat A, const Shape *shape, MatStructure structure, PetscBool copy)
{
  Mat X;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.aij, shape, NONSYMMETRIC, &X));
  PetscCall(OneValue(X));
  PetscCall(copy ? MatCopy(X, A, structure) : MatAXPY(A, 2, X, structure));
  PetscCall(MatDestroy(&X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddSamePattern(Mat A)
{
  return Combine(A, &band, SAME_NONZERO_PATTERN, PETSC_FALSE);
}

static PetscErrorCode AddSubset(Mat A)
{
  return Combine(A, &band, SUBSET_NONZERO_PATTERN, PETSC_FALSE);
}

static PetscErrorCode AddOtherPattern(Mat A)
{
  return Combine(A, &scattered, DIFFERENT_NONZERO_PATTERN, PETSC_FALSE);
}

static PetscErrorCode CopySamePattern(Mat A)
{
  return Combine(A, &band, SAME_NONZERO_PATTERN, PETSC_TRUE);
}

static PetscErrorCode CopyOtherPattern(Mat A)
{
  return Combine(A, &scattered, DIFFERENT_NONZERO_PATTERN, PETSC_TRUE);
}

static PetscErrorCode TransposeInPlace(Mat A)
{
  return MatTranspose(A, MAT_INPLACE_MATRIX, &A);
}

static PetscErrorCode ReplaceHeader(Mat A)
{
  Mat B;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &scattered, NONSYMMETRIC, &B));
  PetscCall(CheckESSLA(B));
  PetscCall(MatHeaderReplace(A, &B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RetrieveValues(Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
  PetscCall(SetOneEntry(A, ROW, ROW + 1, 9));
  PetscCall(MatStoreValues(A));
  PetscCall(OneValue(A));
  PetscCall(CheckESSLA(A));
  PetscCall(MatRetrieveValues(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteBlockArray(Mat A)
{
  PetscScalar *values;
  Mat          block;

  PetscFunctionBeginUser;
  PetscCall(MatGetDiagonalBlock(A, &block));
  PetscCall(MatSeqAIJGetArray(block, &values));
  values[ROW] = 7;
  PetscCall(MatSeqAIJRestoreArray(block, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ScaleBlock(Mat A)
{
  Mat block;

  PetscFunctionBeginUser;
  PetscCall(MatGetDiagonalBlock(A, &block));
  PetscCall(MatScale(block, 3));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PreallocateAgain(Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(Preallocate(A, &scattered));
  PetscCall(Fill(A, &scattered, NONSYMMETRIC));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ResetPreallocation(Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(MatResetPreallocation(A));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(Fill(A, &band, SYMMETRIC));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank gives entries of the same rows, some of them twice. */
static PetscErrorCode Coordinates(Mat A)
{
  enum { COUNT = 900 };
  PetscInt    row[COUNT], column[COUNT];
  PetscScalar value[COUNT];

  PetscFunctionBeginUser;
  for (PetscInt k = 0; k < COUNT; k++) {
    row[k]    = k % band.rows;
    column[k] = (k % 800 * 37 + mode.rank) % band.columns;
    value[k]  = Random(k, mode.rank);
  }
  PetscCall(MatSetPreallocationCOO(A, COUNT, row, column));
  PetscCall(MatSetValuesCOO(A, value, INSERT_VALUES));
  PetscCall(CheckESSLA(A));
  value[ROW] = 7;
  PetscCall(MatSetValuesCOO(A, value, INSERT_VALUES));
  PetscCall(CheckESSLA(A));
  PetscCall(MatSetValuesCOO(A, value, ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Load(Mat A)
{
  PetscViewer file;
  Mat         B;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &scattered, NONSYMMETRIC, &B));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, "changes.bin", FILE_MODE_WRITE, &file));
  PetscCall(MatView(B, file));
  PetscCall(PetscViewerDestroy(&file));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, "changes.bin", FILE_MODE_READ, &file));
  PetscCall(MatLoad(A, file));
  PetscCall(PetscViewerDestroy(&file));
  PetscCall(CheckSameEntries(A, B));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* clang-format off */
#define CHANGE(function) {#function, function}
/* clang-format on */

static const Change changes[] = {CHANGE(OneValue),
                                 CHANGE(NewEntry),
                                 CHANGE(NewGhost),
                                 CHANGE(AddAfterFlush),
                                 CHANGE(WholeRow),
                                 CHANGE(MatZeroEntries),
                                 CHANGE(MatImaginaryPart),
                                 CHANGE(Scale),
                                 CHANGE(Shift),
                                 CHANGE(Randomize),
                                 CHANGE(DiagonalScale),
                                 CHANGE(DiagonalSet),
                                 CHANGE(ZeroRow),
                                 CHANGE(ZeroRowKeepingPattern),
                                 CHANGE(ZeroRowAndColumn),
                                 CHANGE(Chop),
                                 CHANGE(AddSamePattern),
                                 CHANGE(AddSubset),
                                 CHANGE(AddOtherPattern),
                                 CHANGE(CopySamePattern),
                                 CHANGE(CopyOtherPattern),
                                 CHANGE(TransposeInPlace),
                                 CHANGE(ReplaceHeader),
                                 CHANGE(RetrieveValues),
                                 CHANGE(WriteBlockArray),
                                 CHANGE(ScaleBlock),
                                 CHANGE(PreallocateAgain),
                                 CHANGE(ResetPreallocation),
                                 CHANGE(Coordinates),
                                 CHANGE(Load)};

/* A number that depends on every entry and on its place. */
static PetscErrorCode Fingerprint(Mat A, PetscReal *sum)
{
  Vec      x, y;
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecGetOwnershipRange(x, &first, &end));
  for (PetscInt k = first; k < end; k++) PetscCall(VecSetValue(x, k, Random(k, k), INSERT_VALUES));
  PetscCall(VecAssemblyBegin(x));
  PetscCall(VecAssemblyEnd(x));
  PetscCall(MatMult(A, x, y));
  PetscCall(VecNorm(y, NORM_1, sum));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyChangeMultiply(const void *argument)
{
  const Change *change = argument;
  PetscReal     before, after;
  Mat           A;

  PetscFunctionBeginUser;
  PetscCall(CreateFilled(mode.type, &band, NONSYMMETRIC, &A));
  PetscCall(Fingerprint(A, &before));
  PetscCall(MatESSLAPrepare(A, ESSLA_NORMAL));
  PetscCall(MatESSLAPrepare(A, ESSLA_TRANSPOSE));
  PetscCall(change->apply(A));
  PetscCall(CheckESSLA(A));
  PetscCall(Fingerprint(A, &after));
  EXPECT(PetscAbsReal(after - before) > 1e-6, "the change had no effect");
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestChanges(void)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < 3; k++) {
    PetscCall(SetMode((PetscBool)(k == 1), k ? ESSLA_PACK_ALWAYS : ESSLA_PACK_AUTO));
    for (int c = 0; c < LENGTH(changes); c++) Run(changes[c].name, MultiplyChangeMultiply, &changes[c]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
