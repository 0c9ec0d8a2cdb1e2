/* The inverse of a small dense matrix that may be singular, by LAPACK. All matrices here are square and column-major. */
#include "multigrid.h"
#include <petscblaslapack.h>

/* Of workspace for each row: enough for LAPACK's blocked algorithms. */
enum { WORK_A_ROW = 80 };

static double ColumnNorm(int64_t size, const double matrix[])
{
  double norm = 0;

  for (int64_t column = 0; column < size; column++) {
    double sum = 0;
    for (int64_t row = 0; row < size; row++) sum += fabs(matrix[column * size + row]);
    if (!(sum <= norm)) norm = isnan(sum) ? INFINITY : sum;
  }
  return norm;
}

/* It is `regular` unless the matrix is within its noise of a singular one. */
static PetscErrorCode InvertByLU(PetscBLASInt size, double noise, double matrix[], double work[], PetscBool *regular)
{
  const double norm = ColumnNorm(size, matrix);
  PetscBLASInt room = WORK_A_ROW * size, *pivots, info;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(size, &pivots));
  PetscCallBLAS("LAPACKgetrf", LAPACKgetrf_(&size, &size, matrix, &size, pivots, &info));
  if (info == 0) PetscCallBLAS("LAPACKgetri", LAPACKgetri_(&size, matrix, &size, pivots, work, &room, &info));
  PetscCall(PetscFree(pivots));
  *regular = (PetscBool)(info == 0 && noise * norm * ColumnNorm(size, matrix) < 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsSymmetric(int64_t size, double noise, const double matrix[])
{
  for (int64_t column = 0; column < size; column++)
    for (int64_t row = 0; row < column; row++)
      if (fabs(matrix[column * size + row] - matrix[row * size + column]) > noise) return PETSC_FALSE;
  return PETSC_TRUE;
}

/* matrix = U values V'. U overwrites the matrix. The values of a symmetric one are its eigenvalues, which come much cheaper. */
static PetscErrorCode Decompose(PetscBLASInt size, double noise, double matrix[], double values[], double turned_v[], double work[])
{
  PetscBLASInt room = WORK_A_ROW * size, info;

  PetscFunctionBegin;
  if (IsSymmetric(size, noise, matrix)) {
    PetscCallBLAS("LAPACKsyev", LAPACKsyev_("V", "L", &size, matrix, &size, values, work, &room, &info));
    for (int64_t column = 0; column < size; column++)
      for (int64_t row = 0; row < size; row++) turned_v[row * size + column] = matrix[column * size + row];
  } else
    PetscCallBLAS("LAPACKgesvd",
                  LAPACKgesvd_("O", "A", &size, &size, matrix, &size, values, matrix, &size, turned_v, &size, work, &room, &info));
  PetscCheck(info == 0, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK could not decompose the coarsest matrix: error %d", (int)info);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The null space gets the gain of the stiffest mode. That amplifies no rounding error, and keeps the preconditioner regular. */
static PetscErrorCode PseudoInvert(PetscBLASInt size, double noise, double matrix[], double inverse[], double work[], PetscInt *nullity)
{
  double *values, *turned_v, largest = 0, one = 1, zero = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(size, &values, (size_t)size * size, &turned_v));
  PetscCall(Decompose(size, noise, matrix, values, turned_v, work));
  for (PetscBLASInt k = 0; k < size; k++) largest = PetscMax(largest, fabs(values[k]));
  for (int64_t k = 0; k < size; k++) {
    const PetscBool is_null = (PetscBool)(fabs(values[k]) <= noise * largest);

    *nullity += is_null ? 1 : 0;
    for (int64_t row = 0; row < size; row++)
      matrix[k * size + row] /= is_null ? copysign(largest, values[0] + values[size - 1]) : values[k];
  }
  PetscCallBLAS("BLASgemm", BLASgemm_("T", "T", &size, &size, &size, &one, turned_v, &size, matrix, &size, &zero, inverse, &size));
  PetscCall(PetscFree2(values, turned_v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ScaleBothSides(int64_t size, const double scales[], double matrix[])
{
  for (int64_t column = 0; column < size; column++)
    for (int64_t row = 0; row < size; row++) matrix[column * size + row] *= scales[row] * scales[column];
}

/* In place. `noise` is the entries' error, as a share of the diagonal. The unknown of a row whose scale is 0 stays zero. */
PetscErrorCode InvertDense(PetscInt size, double noise, const double scales[], double matrix[], PetscInt *nullity)
{
  const size_t entries = (size_t)size * size;
  double      *copy, *work;
  PetscBool    regular = PETSC_FALSE;

  PetscFunctionBegin;
  *nullity = 0;
  PetscCall(PetscMalloc2(entries, &copy, (size_t)WORK_A_ROW * size, &work));
  ScaleBothSides(size, scales, matrix);
  for (int64_t row = 0; row < size; row++)
    if (scales[row] == 0) matrix[row * size + row] = 1;
  PetscCall(PetscArraycpy(copy, matrix, entries));
  PetscErrorCode error = InvertByLU(size, noise, matrix, work, &regular);
  if (!error && !regular) error = PseudoInvert(size, noise, copy, matrix, work, nullity);
  ScaleBothSides(size, scales, matrix);
  PetscCall(PetscFree2(copy, work));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
