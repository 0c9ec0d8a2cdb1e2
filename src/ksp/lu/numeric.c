/* The numeric factorisation: in fp32 if that will do, else in fp64, and shifted if the user allows it and nothing else helps. */
#include "lu.h"

/* Each shift is this many times the one before, so that few factorisations reach any size. */
static const PetscReal SHIFT_GROWTH = 100;

const char *const essla_lu_troubles[] = {[LU_ZERO_PIVOT]            = "a pivot is zero",
                                         [LU_OVERFLOW]              = "the factors overflow",
                                         [LU_STALLED]               = "refinement stalls",
                                         [LU_STRUCTURALLY_SINGULAR] = "the matrix is structurally singular",
                                         [LU_NOT_FINITE]            = "the matrix holds Inf or NaN",
                                         [LU_NO_MEMORY]             = "memory ran out"};

static PetscInt FindNonFiniteRow(const LUMatrix *A)
{
  for (PetscInt row = 0; row < A->n; row++)
    for (PetscInt k = A->row_start[row]; k < A->row_start[row + 1]; k++)
      if (!isfinite(A->values[k])) return row;
  return -1;
}

/* Brings the largest entry of each row, and then of each column, to between 1 and 2. Powers of two round nothing. */
static void Equilibrate(const LUMatrix *A, int row_exponent[], int column_exponent[])
{
  for (PetscInt column = 0; column < A->n; column++) column_exponent[column] = INT_MAX;
  for (PetscInt row = 0; row < A->n; row++) {
    PetscReal largest = 0;

    for (PetscInt k = A->row_start[row]; k < A->row_start[row + 1]; k++) largest = PetscMax(largest, fabs(A->values[k]));
    row_exponent[row] = largest > 0 ? -ilogb(largest) : 0;
    for (PetscInt k = A->row_start[row]; k < A->row_start[row + 1]; k++) {
      const int room = A->values[k] != 0 ? -ilogb(A->values[k]) - row_exponent[row] : INT_MAX;

      column_exponent[A->column[k]] = PetscMin(column_exponent[A->column[k]], room);
    }
  }
  for (PetscInt column = 0; column < A->n; column++)
    if (column_exponent[column] == INT_MAX) column_exponent[column] = 0;
}

static PetscErrorCode Factor(Mat_ESSLALU *lu, LUTrouble *trouble)
{
  const LUMatrix *A = &lu->matrix;
  void           *values;

  PetscFunctionBegin;
  PetscCall(LUFactorsDestroy(&lu->factors));
  PetscCall(PetscLogEventBegin(essla_lu_events.factor[lu->precision], 0, 0, 0, 0));
  PetscCall(PetscMalloc((size_t)A->row_start[A->n] * scalar_bytes(lu->precision), &values));
  lu->least_entry = 1;
  for (PetscInt row = 0; row < A->n; row++) {
    for (PetscInt k = A->row_start[row]; k < A->row_start[row + 1]; k++) {
      const PetscInt    column = A->column[k];
      const PetscScalar scaled = ldexp(A->values[k], lu->exponent[0][row] + lu->exponent[1][column]);

      if (scaled != 0) lu->least_entry = PetscMin(lu->least_entry, fabs(scaled));
      set_scalar(lu->precision, values, k, column == row ? scaled + copysign(lu->shift, scaled) : scaled);
    }
  }
  const PetscErrorCode error = LUFactorsCreate(lu, values);
  PetscCall(PetscFree(values));
  PetscCall(error);
  PetscCall(PetscLogEventEnd(essla_lu_events.factor[lu->precision], 0, 0, 0, 0));
  if (!lu->factors) *trouble = LU_NO_MEMORY;
  else if (isnan(lu->facts.least_pivot)) *trouble = LU_OVERFLOW;
  else *trouble = lu->facts.least_pivot > lu->zero_pivot ? LU_FINE : LU_ZERO_PIVOT;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whatever leaves no pivot counts as a zero pivot, the one failure after which PCLU tries the next values. */
static PetscErrorCode Fail(Mat F, LUTrouble failure, PetscInt row)
{
  Mat_ESSLALU *lu = F->data;

  PetscFunctionBegin;
  PetscCall(LUFactorsDestroy(&lu->factors));
  lu->failure                    = failure;
  F->factorerrortype             = failure == LU_NO_MEMORY ? MAT_FACTOR_OUTMEMORY : MAT_FACTOR_NUMERIC_ZEROPIVOT;
  F->factorerror_zeropivot_value = failure == LU_ZERO_PIVOT ? lu->facts.least_pivot : 0;
  F->factorerror_zeropivot_row   = row;
  PetscCall(PetscInfo(F, "The factorization failed: %s\n", essla_lu_troubles[failure]));
  if (!lu->error_if_failure) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(failure != LU_NO_MEMORY, PETSC_COMM_SELF, PETSC_ERR_MEM, "ESSLA: memory ran out for the LU factors");
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_MAT_LU_ZRPVT, "ESSLA: the LU factorization failed in row %" PetscInt_FMT ": %s", row,
          essla_lu_troubles[failure]);
}

PetscErrorCode MatESSLARefactorInFP64(Mat F, LUTrouble why)
{
  Mat_ESSLALU *lu      = F->data;
  LUTrouble    trouble = LU_ZERO_PIVOT;

  PetscFunctionBegin;
  PetscCall(PetscInfo(F, "Factoring in fp64, since in fp32 %s\n", essla_lu_troubles[why]));
  lu->precision    = ESSLA_SCALAR_FLOAT64;
  lu->fp32_trouble = why;
  if (why != LU_STRUCTURALLY_SINGULAR) PetscCall(Factor(lu, &trouble));
  while (trouble == LU_ZERO_PIVOT && lu->first_shift > 0 && lu->shift < 1) {
    if (lu->shift == 0) PetscCall(LUMatrixCompleteDiagonal(&lu->matrix));
    lu->shift = lu->shift > 0 ? SHIFT_GROWTH * lu->shift : lu->first_shift;
    PetscCall(Factor(lu, &trouble));
  }
  if (trouble) PetscCall(Fail(F, trouble, lu->facts.least_pivot_row));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FactorCopy(Mat F, Mat A)
{
  Mat_ESSLALU *lu      = F->data;
  LUTrouble    trouble = LU_STRUCTURALLY_SINGULAR;
  PetscBool    stalled = PETSC_FALSE;
  PetscInt     row     = FindNonFiniteRow(&lu->matrix);

  PetscFunctionBegin;
  if (row >= 0) PetscFunctionReturn(Fail(F, LU_NOT_FINITE, row));
  PetscCall(LUFindUnmatchedRow(&lu->matrix, &row));
  if (row >= 0 && lu->first_shift == 0) PetscFunctionReturn(Fail(F, LU_STRUCTURALLY_SINGULAR, row));
  Equilibrate(&lu->matrix, lu->exponent[0], lu->exponent[1]);
  if (row >= 0) PetscCall(LUMatrixCompleteDiagonal(&lu->matrix));
  PetscCall(LUChooseOrdering(lu, A));
  if (row < 0) PetscCall(Factor(lu, &trouble));
  if (!trouble) PetscCall(LUProbe(lu, &stalled));
  if (trouble == LU_NO_MEMORY) PetscCall(Fail(F, trouble, 0));
  else if (trouble || stalled) PetscCall(MatESSLARefactorInFP64(F, stalled ? LU_STALLED : trouble));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatLUFactorNumeric_ESSLA(Mat F, Mat A, const MatFactorInfo *info)
{
  Mat_ESSLALU    *lu     = F->data;
  const PetscBool shifts = (PetscBool)(info->shifttype != (PetscReal)MAT_SHIFT_NONE);

  PetscFunctionBegin;
  PetscCall(LUFactorsDestroy(&lu->factors));
  PetscCall(LUMatrixCopy(A, &lu->matrix));
  lu->zero_pivot       = PetscMax(info->zeropivot, 0);
  lu->first_shift      = shifts ? PetscMax(info->shiftamount, 2 * PetscMax(lu->zero_pivot, PETSC_MACHINE_EPSILON)) : 0;
  lu->error_if_failure = A->erroriffailure;
  lu->precision        = ESSLA_SCALAR_FLOAT32;
  lu->facts            = (LUFacts){0};
  lu->shift            = 0;
  lu->fp32_trouble = lu->failure = LU_FINE;
  lu->solves = lu->steps = 0;
  F->factorerrortype     = MAT_FACTOR_NOERROR;
  F->assembled           = PETSC_TRUE;
  F->ops->solve          = MatSolve_ESSLA;
  F->ops->solvetranspose = MatSolveTranspose_ESSLA;
  if (lu->matrix.n == 0) PetscFunctionReturn(PETSC_SUCCESS);
  /* An overflow in fp32 is expected, and dealt with. */
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  const PetscErrorCode error = FactorCopy(F, A);
  PetscCall(PetscFPTrapPop());
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
