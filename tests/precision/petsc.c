/* Mixed precision through PETSc, on any number of ranks. The tests read off the whole matrix that each kind of product sees. */
#include "../mat/tests.h"
#include <stdbool.h>

enum { SIZE = 45 };

typedef PetscScalar Entries[SIZE][SIZE];

static PetscInt MostEntries(PetscInt row, PetscInt columns, PetscInt column[])
{
  PetscInt count = 0;

  for (PetscInt j = 0; j < columns; j++)
    if (row == j || (row + j) % 5 != 0) column[count++] = j;
  return count;
}

static const Shape most = {"most entries", SIZE, SIZE, MostEntries};

/* Symmetric, with entries of many sizes. It has every entry of the shape, and perhaps others. */
static PetscErrorCode FillSpread(Mat A, PetscReal scale, PetscBool everywhere)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt i = first; i < end; i++)
    for (PetscInt j = 0; j < SIZE; j++) {
      const PetscReal random = Random(PetscMin(i, j), PetscMax(i, j));
      if (everywhere || i == j || (i + j) % 5 != 0) PetscCall(MatSetValue(A, i, j, scale * pow(1e9, random), INSERT_VALUES));
    }
  PetscCall(Assemble(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSpread(PetscMPIInt idle_rank, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(CreateUntyped(&most, idle_rank, A));
  PetscCall(MatSetType(*A, mode.type));
  PetscCall(Preallocate(*A, &most));
  PetscCall(FillSpread(*A, 1, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank has filled in its own rows. */
static PetscErrorCode ShareRows(Entries entries)
{
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, entries, SIZE * SIZE, MPIU_SCALAR, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadEntries(Mat A, Entries entries)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  memset(entries, 0, sizeof(Entries));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt i = first; i < end; i++)
    for (PetscInt j = 0; j < SIZE; j++) PetscCall(MatGetValues(A, 1, &i, 1, &j, &entries[i][j]));
  PetscCall(ShareRows(entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadByVectors(Mat A, EsslaOperation operation, Entries entries)
{
  const PetscScalar *column;
  PetscScalar       *unit;
  PetscInt           first, end;
  Vec                x, y;

  PetscFunctionBeginUser;
  memset(entries, 0, sizeof(Entries));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(MatCreateVecs(A, &x, &y));
  for (PetscInt j = 0; j < SIZE; j++) {
    PetscCall(VecGetArrayWrite(x, &unit));
    for (PetscInt i = first; i < end; i++) unit[i - first] = i == j;
    PetscCall(VecRestoreArrayWrite(x, &unit));
    PetscCall((operation == ESSLA_NORMAL ? MatMult : MatMultTranspose)(A, x, y));
    PetscCall(VecGetArrayRead(y, &column));
    for (PetscInt i = first; i < end; i++) entries[i][j] = column[i - first];
    PetscCall(VecRestoreArrayRead(y, &column));
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(ShareRows(entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Multiplies by an identity matrix of a sparse or a dense type. */
static PetscErrorCode ReadByProduct(Mat A, PetscBool dense, Entries entries)
{
  PetscInt first, end;
  Mat      identity, product;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  if (dense) PetscCall(MatCreateDense(PETSC_COMM_WORLD, end - first, end - first, SIZE, SIZE, NULL, &identity));
  else PetscCall(MatDuplicate(A, MAT_DO_NOT_COPY_VALUES, &identity));
  for (PetscInt i = first; i < end; i++) PetscCall(MatSetValue(identity, i, i, 1, INSERT_VALUES));
  PetscCall(Assemble(identity));
  PetscCall(MatMatMult(A, identity, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &product));
  PetscCall(ReadEntries(product, entries));
  PetscCall(MatDestroy(&identity));
  PetscCall(MatDestroy(&product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CountDifferences(Entries a, Entries b, bool transposed)
{
  int differences = 0;

  for (int i = 0; i < SIZE; i++)
    for (int j = 0; j < SIZE; j++) differences += a[i][j] != (transposed ? b[j][i] : b[i][j]);
  return differences;
}

static int CountOutOfBound(Entries exact, Entries seen, EsslaPrecision precision, PetscReal tolerance)
{
  PetscReal norm[SIZE] = {0};
  int       count      = 0;

  for (int i = 0; i < SIZE; i++)
    for (int j = 0; j < SIZE; j++) norm[i] = PetscMax(norm[i], fabs(exact[i][j]));
  for (int i = 0; i < SIZE; i++)
    for (int j = 0; j < SIZE; j++) {
      const PetscReal bound = precision == ESSLA_PRECISION_ADAPTIVE ? tolerance * PetscMin(norm[i], norm[j]) : 0x1p-24 * fabs(exact[i][j]);
      count += !(fabs(seen[i][j] - exact[i][j]) <= bound);
    }
  return count;
}

/* All products with vectors and dense matrices see one symmetric matrix, which is rounded within the bound. */
static PetscErrorCode CheckRounded(Mat A, EsslaPrecision precision, PetscReal tolerance)
{
  Entries exact, seen, other;

  PetscFunctionBeginUser;
  PetscCall(ReadByVectors(A, ESSLA_NORMAL, seen));
  PetscCall(ReadEntries(A, exact));
  EXPECT(CountDifferences(exact, seen, false) > SIZE, "hardly anything is rounded");
  EXPECT(CountOutOfBound(exact, seen, precision, tolerance) == 0, "some entries are beyond the bound");
  EXPECT(CountDifferences(seen, seen, true) == 0, "the rounded matrix is not symmetric");
  PetscCall(ReadByVectors(A, ESSLA_TRANSPOSE, other));
  EXPECT(CountDifferences(seen, other, true) == 0, "transposed products see another matrix");
  PetscCall(ReadByProduct(A, PETSC_TRUE, other));
  EXPECT(CountDifferences(seen, other, false) == 0, "dense products see another matrix");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EveryPrecision(PETSC_UNUSED const void *unused)
{
  Entries exact, seen;
  Mat     A;

  PetscFunctionBeginUser;
  PetscCall(CreateSpread(mode.takeover ? 1 : -1, &A));
  for (EsslaPrecision precision = ESSLA_PRECISION_ADAPTIVE; precision <= ESSLA_PRECISION_MAGNITUDE; precision++) {
    PetscCall(MatESSLASetPrecision(A, precision));
    PetscCall(CheckRounded(A, precision, ESSLA_DEFAULT_TOLERANCE));
  }
  PetscCall(ReadEntries(A, exact));
  PetscCall(ReadByProduct(A, PETSC_FALSE, seen));
  EXPECT(CountDifferences(exact, seen, false) == 0, "a sparse product saw rounded values");
  PetscCall(MatESSLASetPack(A, ESSLA_PACK_NEVER));
  PetscCall(CheckProducts(A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChangesAndDuplicates(PETSC_UNUSED const void *unused)
{
  const PetscReal tolerance = 1e-9;
  PetscBool       verify;
  PetscInt64      count, total = 0;
  Mat             A, B;

  PetscFunctionBeginUser;
  PetscCall(CreateSpread(-1, &A));
  PetscCall(MatESSLASetPrecision(A, ESSLA_PRECISION_ADAPTIVE));
  PetscCall(MatESSLASetTolerance(A, tolerance));
  PetscCall(CheckRounded(A, ESSLA_PRECISION_ADAPTIVE, tolerance));
  PetscCall(MatScale(A, 1e40));
  PetscCall(CheckRounded(A, ESSLA_PRECISION_ADAPTIVE, tolerance));
  PetscCall(FillSpread(A, 1e-40, PETSC_TRUE));
  PetscCall(CheckRounded(A, ESSLA_PRECISION_ADAPTIVE, tolerance));
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &B));
  PetscCall(PetscESSLAGetVerify(&verify));
  PetscCall(PetscESSLASetVerify(PETSC_TRUE));
  const PetscErrorCode error = CheckRounded(B, ESSLA_PRECISION_ADAPTIVE, tolerance);
  PetscCall(PetscESSLASetVerify(verify));
  PetscCall(error);
  for (EsslaCount which = ESSLA_COUNT_FP64_ENTRIES; which <= ESSLA_COUNT_DROPPED_ENTRIES; which++, total += count) {
    PetscCall(SumCount(B, ESSLA_NORMAL, which, &count));
    EXPECT(count > 0, "no entry has the format of count %d", (int)which);
  }
  EXPECT(total == (PetscInt64)SIZE * SIZE, "the formats have %d entries in all", (int)total);
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectSettings(Mat A, EsslaPrecision expected, PetscReal expected_tolerance)
{
  EsslaPrecision precision;
  PetscReal      tolerance;

  PetscFunctionBeginUser;
  PetscCall(MatESSLAGetPrecision(A, &precision));
  PetscCall(MatESSLAGetTolerance(A, &tolerance));
  EXPECT(precision == expected && tolerance == expected_tolerance, "the precision is %d, and the tolerance %g", (int)precision, tolerance);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrecisionSettings(PETSC_UNUSED const void *unused)
{
  PetscOptions options;
  Mat          A;

  PetscFunctionBeginUser;
  PetscCall(CreateSpread(-1, &A));
  PetscCall(ExpectFailed(MatESSLASetTolerance(A, 1), "from 0 to below 1"));
  PetscCall(ExpectFailed(MatESSLASetTolerance(A, -1e-8), "from 0 to below 1"));
  PetscCall(ExpectFailed(MatESSLASetPrecision(A, (EsslaPrecision)9), "precision"));
  PetscCall(ExpectSettings(A, ESSLA_PRECISION_EXACT, 0x1p-24));
  PetscCall(PetscOptionsCreate(&options));
  PetscCall(PetscOptionsInsertString(options, "-mine_mat_essla_precision adaptive -mine_mat_essla_tolerance 1e-3 "
                                              "-other_mat_essla_precision single"));
  PetscCall(PetscObjectSetOptions((PetscObject)A, options));
  PetscCall(MatSetOptionsPrefix(A, "mine_"));
  PetscCall(MatSetFromOptions(A));
  PetscCall(ExpectSettings(A, ESSLA_PRECISION_ADAPTIVE, 1e-3));
  PetscCall(PetscObjectSetOptions((PetscObject)A, NULL));
  PetscCall(CheckRounded(A, ESSLA_PRECISION_ADAPTIVE, 1e-3));
  PetscCall(MatESSLASetTolerance(A, PETSC_DEFAULT));
  PetscCall(ExpectSettings(A, ESSLA_PRECISION_ADAPTIVE, 0x1p-24));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscOptionsDestroy(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestPrecision(void)
{
  PetscFunctionBeginUser;
  PetscCall(SetMode(PETSC_TRUE, ESSLA_PACK_ALWAYS));
  RUN(EveryPrecision);
  PetscCall(SetMode(PETSC_FALSE, ESSLA_PACK_AUTO));
  RUN(EveryPrecision);
  RUN(ChangesAndDuplicates);
  RUN(PrecisionSettings);
  PetscFunctionReturn(PETSC_SUCCESS);
}
