/* Checks a matrix's products with vectors against sums over MatGetRow(), taken in extended precision. */
#include "tests.h"
#include <float.h>

/* One entry of op(A) x. In any order, a sum of n terms errs by at most n eps times the sum of their magnitudes. */
typedef struct {
  long double sum, imaginary_sum, magnitude, terms;
} Exact;

typedef struct {
  const char    *name;
  EsslaOperation operation;
  enum { NO_Z, SEPARATE_Z, Z_IS_Y } z;
} Product;

static const Product products[] = {{"MatMult", ESSLA_NORMAL, NO_Z},
                                   {"MatMultAdd", ESSLA_NORMAL, SEPARATE_Z},
                                   {"MatMultAdd in place", ESSLA_NORMAL, Z_IS_Y},
                                   {"MatMultTranspose", ESSLA_TRANSPOSE, NO_Z},
                                   {"MatMultTransposeAdd", ESSLA_TRANSPOSE, SEPARATE_Z},
                                   {"MatMultTransposeAdd in place", ESSLA_TRANSPOSE, Z_IS_Y},
#if defined(PETSC_USE_COMPLEX)
                                   {"MatMultHermitianTranspose", ESSLA_CONJUGATE_TRANSPOSE, NO_Z},
                                   {"MatMultHermitianTransposeAdd", ESSLA_CONJUGATE_TRANSPOSE, SEPARATE_Z},
                                   {"MatMultHermitianTransposeAdd in place", ESSLA_CONJUGATE_TRANSPOSE, Z_IS_Y}
#endif
};

enum { X_SEED = -2, Z_SEED = -3, OPERATIONS = 3 };

static PetscScalar VectorEntry(PetscInt seed, PetscInt k)
{
  return SCALAR(Random(seed, k), Random(2 * seed, k));
}

static PetscErrorCode CreateVector(Mat A, PetscBool left, VecType type, PetscInt seed, Vec *v)
{
  PetscInt     first, end;
  PetscScalar *array;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, left ? NULL : v, left ? v : NULL));
  if (type) {
    PetscInt size;
    PetscCall(VecGetLocalSize(*v, &size));
    PetscCall(VecDestroy(v));
    PetscCall(VecCreate(PetscObjectComm((PetscObject)A), v));
    PetscCall(VecSetSizes(*v, size, PETSC_DETERMINE));
    PetscCall(VecSetType(*v, type));
  }
  PetscCall(VecGetOwnershipRange(*v, &first, &end));
  PetscCall(VecGetArrayWrite(*v, &array));
  for (PetscInt k = first; k < end; k++) array[k - first] = seed ? VectorEntry(seed, k) : NAN;
  PetscCall(VecRestoreArrayWrite(*v, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(Mat A, const Product *product, VecType type, Vec *y)
{
  const PetscBool normal = (PetscBool)(product->operation == ESSLA_NORMAL);
  Vec             x, z = NULL;

  PetscFunctionBeginUser;
  PetscCall(CreateVector(A, (PetscBool)!normal, type, X_SEED, &x));
  PetscCall(CreateVector(A, normal, type, product->z == Z_IS_Y ? Z_SEED : 0, y));
  if (product->z == SEPARATE_Z) PetscCall(CreateVector(A, normal, type, Z_SEED, &z));
  const PetscBool conjugates = (PetscBool)(product->operation == ESSLA_CONJUGATE_TRANSPOSE);
  if (product->z == NO_Z) PetscCall((normal ? MatMult : conjugates ? MatMultHermitianTranspose : MatMultTranspose)(A, x, *y));
  else PetscCall((normal ? MatMultAdd : conjugates ? MatMultHermitianTransposeAdd : MatMultTransposeAdd)(A, x, z ? z : *y, *y));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void AddTerm(Exact *exact, PetscScalar a, PetscScalar x)
{
  const long double real = PetscRealPart(a), imaginary = PetscImaginaryPart(a);

  exact->sum += real * PetscRealPart(x) - imaginary * PetscImaginaryPart(x);
  exact->imaginary_sum += real * PetscImaginaryPart(x) + imaginary * PetscRealPart(x);
  exact->magnitude += (long double)PetscAbsScalar(a) * PetscAbsScalar(x);
  exact->terms += PetscDefined(USE_COMPLEX) ? 2 : 1;
}

/* The results, at their global length. */
static PetscErrorCode MultiplyExactly(Mat A, Exact *exact[OPERATIONS])
{
  PetscInt rows, columns, first, end;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &rows, &columns));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(PetscCalloc2(rows + 1, &exact[ESSLA_NORMAL], 2 * columns + 1, &exact[ESSLA_TRANSPOSE]));
  exact[ESSLA_CONJUGATE_TRANSPOSE] = exact[ESSLA_TRANSPOSE] + columns;
  for (PetscInt row = first; row < end; row++) {
    const PetscInt    *column;
    const PetscScalar *value;
    PetscInt           count;

    PetscCall(MatGetRow(A, row, &count, &column, &value));
    for (PetscInt k = 0; k < count; k++) {
      AddTerm(&exact[ESSLA_NORMAL][row], value[k], VectorEntry(X_SEED, column[k]));
      AddTerm(&exact[ESSLA_TRANSPOSE][column[k]], value[k], VectorEntry(X_SEED, row));
      AddTerm(&exact[ESSLA_CONJUGATE_TRANSPOSE][column[k]], PetscConj(value[k]), VectorEntry(X_SEED, row));
    }
    PetscCall(MatRestoreRow(A, row, &count, &column, &value));
  }
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, exact[ESSLA_TRANSPOSE], 8 * (int)columns, MPI_LONG_DOUBLE, MPI_SUM, PetscObjectComm((PetscObject)A)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Describes the first wrong entry, unless there is a complaint already. */
static PetscErrorCode Compare(const Product *product, Vec y, const Exact exact[], char complaint[], size_t room)
{
  const PetscScalar *array;
  PetscInt           first, end;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(y, &first, &end));
  PetscCall(VecGetArrayRead(y, &array));
  for (PetscInt k = first; k < end && !*complaint; k++) {
    Exact expected = exact[k];
    if (product->z != NO_Z) AddTerm(&expected, 1, VectorEntry(Z_SEED, k));
    const PetscReal real = PetscRealPart(array[k - first]), imaginary = PetscImaginaryPart(array[k - first]);
    if (hypotl(real - expected.sum, imaginary - expected.imaginary_sum) <=
        expected.terms * (PETSC_MACHINE_EPSILON * expected.magnitude + DBL_TRUE_MIN))
      continue;
    (void)snprintf(complaint, room, "%s gives %.17g in entry %d, not %.17Lg", product->name, real, (int)k, expected.sum);
  }
  PetscCall(VecRestoreArrayRead(y, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The products come first, because reading the entries makes a GPU matrix synchronise, which could hide a stale copy. */
PetscErrorCode CheckProductsWith(Mat A, VecType vectors)
{
  Vec    y[LENGTH(products)];
  Exact *exact[OPERATIONS];
  char   complaint[256] = "";

  PetscFunctionBeginUser;
  for (int k = 0; k < LENGTH(products); k++) PetscCall(Multiply(A, &products[k], vectors, &y[k]));
  PetscCall(MultiplyExactly(A, exact));
  for (int k = 0; k < LENGTH(products); k++) {
    PetscCall(Compare(&products[k], y[k], exact[products[k].operation], complaint, sizeof complaint));
    PetscCall(VecDestroy(&y[k]));
  }
  PetscCall(PetscFree2(exact[ESSLA_NORMAL], exact[ESSLA_TRANSPOSE]));
  EXPECT(!*complaint, "%s", *complaint ? complaint : "a product is wrong on another rank");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckProducts(Mat A)
{
  return CheckProductsWith(A, NULL);
}

PetscErrorCode SumCount(Mat A, EsslaOperation operation, EsslaCount which, PetscInt64 *sum)
{
  PetscFunctionBeginUser;
  PetscCall(MatESSLAGetCount(A, operation, which, sum));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPIU_INT64, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* This rank's products so far in ESSLA's kernels, without those in place if all should be packed. */
static PetscErrorCode CountProducts(Mat A, PetscInt64 *count)
{
  PetscInt64 part;

  PetscFunctionBeginUser;
  *count = 0;
  for (int operation = ESSLA_NORMAL; operation <= ESSLA_TRANSPOSE; operation++) {
    PetscCall(MatESSLAGetCount(A, (EsslaOperation)operation, ESSLA_COUNT_PACKED_PRODUCTS, &part));
    *count += part;
    PetscCall(MatESSLAGetCount(A, (EsslaOperation)operation, ESSLA_COUNT_IN_PLACE_PRODUCTS, &part));
    if (mode.pack != ESSLA_PACK_ALWAYS || !CAN_PACK) *count += part;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The products are right, and ESSLA's kernels made them, on the device under test. */
PetscErrorCode CheckESSLA(Mat A)
{
  PetscInt64  before, after;
  EsslaDevice device;
  MatInfo     info;

  PetscFunctionBeginUser;
  PetscCall(MatESSLAGetDevice(A, &device));
  EXPECT(device == mode.device, "the matrix is on device %d", (int)device);
  PetscCall(CountProducts(A, &before));
  PetscCall(CheckProducts(A));
  PetscCall(CountProducts(A, &after));
  PetscCall(MatGetInfo(A, MAT_LOCAL, &info));
  EXPECT(info.nz_used == 0 || after - before >= LENGTH(products), "ESSLA's kernels made %d products", (int)(after - before));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* B is sparse. A may be any type with rows to get, and may store zeros that B does not. */
PetscErrorCode CheckSameEntries(Mat A, Mat B)
{
  PetscInt first, end, differences = 0;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt row = first; row < end; row++) {
    const PetscInt    *column[2];
    const PetscScalar *value[2];
    PetscInt           count[2], matched = 0;

    PetscCall(MatGetRow(A, row, &count[0], &column[0], &value[0]));
    PetscCall(MatGetRow(B, row, &count[1], &column[1], &value[1]));
    for (PetscInt k = 0; k < count[0]; k++) {
      const PetscBool shared = (PetscBool)(matched < count[1] && column[1][matched] == column[0][k]);
      differences += value[0][k] != (shared ? value[1][matched++] : 0);
    }
    differences += count[1] - matched;
    PetscCall(MatRestoreRow(A, row, &count[0], &column[0], &value[0]));
    PetscCall(MatRestoreRow(B, row, &count[1], &column[1], &value[1]));
  }
  EXPECT(differences == 0, "%d entries differ", (int)differences);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The suffix is the name without its seq or mpi. */
PetscErrorCode CheckType(Mat A, const char *suffix)
{
  MatType type;

  PetscFunctionBeginUser;
  PetscCall(MatGetType(A, &type));
  EXPECT(strcmp(type + strlen("seq"), suffix) == 0, "the type is %s, not %s", type, suffix);
  PetscFunctionReturn(PETSC_SUCCESS);
}
