/* Iterative refinement: x += solve(b - A x), with the residual and the sum in fp64.

   It aims at a componentwise backward error of a few roundings, which no scaling of rows or columns can fake. A solution with zeros
   or a steep decay puts that out of any solver's reach, so a stall is judged by the normwise error of each row. That is
   never taken against more than the largest row's terms, or a penalty would excuse any residual in its own row. */
#include "lu.h"

static const PetscReal CONVERGED      = 4 * PETSC_MACHINE_EPSILON;  /* the residual's own rounding is about half of this */
static const PetscReal ACCEPTABLE     = 64 * PETSC_MACHINE_EPSILON; /* as good as fp64 factors give, and above a long row's rounding */
static const PetscReal PROGRESS       = 4;    /* the least that a step must divide the error by; on a singular matrix it halves it */
static const PetscReal DOUBTFUL_PIVOT = 1e-3; /* fp32's rounding can leave this much of a zero */

typedef struct {
  PetscReal componentwise, normwise;
} BackwardError;

/* x += the solution for r. The scaled r is brought to about 1, whatever its size, so that fp32 can hold it. */
static PetscErrorCode Correct(const Mat_ESSLALU *lu, EsslaOperation operation, const PetscScalar r[], PetscScalar x[])
{
  const int *in = lu->exponent[operation], *out = lu->exponent[!operation];
  int        size = INT_MIN;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < lu->matrix.n; i++) {
    const int exponent = r[i] != 0 ? ilogb(r[i]) + in[i] : INT_MIN;

    size = PetscMax(size, exponent);
  }
  if (size == INT_MIN) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt i = 0; i < lu->matrix.n; i++) set_scalar(lu->precision, lu->scaled, i, ldexp(r[i], in[i] - size));
  PetscCall(LUFactorsSolve(lu->factors, operation, lu->scaled));
  for (PetscInt i = 0; i < lu->matrix.n; i++) x[i] += ldexp(scalar_at(lu->precision, lu->scaled, i), out[i] + size);
  PetscCall(PetscLogFlops(2 * lu->facts.entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool AllFinite(PetscInt n, const PetscScalar x[])
{
  for (PetscInt i = 0; i < n; i++)
    if (!isfinite(x[i])) return PETSC_FALSE;
  return PETSC_TRUE;
}

/* How large each component could be without raising the maximum norm of x, either as it is or equilibrated. */
static void FindCeiling(const Mat_ESSLALU *lu, const int exponent[], const PetscScalar x[])
{
  PetscReal norm = 0, scaled_norm = 0;

  for (PetscInt i = 0; i < lu->matrix.n; i++) {
    norm        = fmax(norm, fabs(x[i]));
    scaled_norm = fmax(scaled_norm, ldexp(fabs(x[i]), -exponent[i]));
  }
  for (PetscInt i = 0; i < lu->matrix.n; i++) lu->ceiling[i] = fmin(norm, ldexp(scaled_norm, exponent[i]));
}

/* One pass over the matrix gives residual = b - A x, terms = |b| + |A| |x| and term_limits = |b| + |A| ceiling. */
static void FindResidual(const Mat_ESSLALU *lu, EsslaOperation operation, const PetscScalar b[], const PetscScalar x[])
{
  const LUMatrix *A              = &lu->matrix;
  PetscScalar *restrict residual = lu->residual, *restrict terms = lu->terms, *restrict term_limits = lu->term_limits;

  for (PetscInt i = 0; i < A->n; i++) {
    residual[i] = b[i];
    terms[i] = term_limits[i] = fabs(b[i]);
  }
  for (PetscInt row = 0; row < A->n; row++) {
    for (PetscInt k = A->row_start[row]; k < A->row_start[row + 1]; k++) {
      const PetscInt    i = operation == ESSLA_NORMAL ? row : A->column[k], j = operation == ESSLA_NORMAL ? A->column[k] : row;
      const PetscScalar term = A->values[k] * x[j];

      residual[i] -= term;
      terms[i] += fabs(term);
      term_limits[i] += fabs(A->values[k]) * lu->ceiling[j];
    }
  }
}

static PetscErrorCode Measure(const Mat_ESSLALU *lu, EsslaOperation operation, const PetscScalar b[], const PetscScalar x[],
                              BackwardError *error)
{
  PetscReal largest_terms = 0;

  PetscFunctionBegin;
  FindCeiling(lu, lu->exponent[!operation], x);
  FindResidual(lu, operation, b, x);
  PetscCall(PetscLogFlops(5.0 * lu->matrix.row_start[lu->matrix.n]));
  *error = (BackwardError){INFINITY, INFINITY};
  if (!AllFinite(lu->matrix.n, lu->terms)) PetscFunctionReturn(PETSC_SUCCESS);
  *error = (BackwardError){0, 0};
  for (PetscInt i = 0; i < lu->matrix.n; i++) largest_terms = PetscMax(largest_terms, lu->terms[i]);
  for (PetscInt i = 0; i < lu->matrix.n; i++) {
    if (lu->residual[i] == 0) continue;
    error->componentwise = fmax(error->componentwise, fabs(lu->residual[i]) / lu->terms[i]);
    error->normwise      = fmax(error->normwise, fabs(lu->residual[i]) / fmin(lu->term_limits[i], largest_terms));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It ends even without a limit on the steps, as each must divide the least that one of the errors has been. */
static PetscErrorCode Refine(Mat_ESSLALU *lu, EsslaOperation operation, PetscInt most_steps, const PetscScalar b[], PetscScalar x[],
                             PetscBool *stalled)
{
  BackwardError least = {INFINITY, INFINITY}, error;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(x, lu->matrix.n));
  PetscCall(Correct(lu, operation, b, x));
  *stalled = (PetscBool)!AllFinite(lu->matrix.n, x);
  if (*stalled || most_steps == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(essla_lu_events.refine, 0, 0, 0, 0));
  for (PetscInt step = 0;; step++, lu->steps++) {
    PetscCall(Measure(lu, operation, b, x, &error));
    if (error.componentwise <= CONVERGED) break;
    if (PROGRESS * error.componentwise >= least.componentwise &&
        (error.normwise <= CONVERGED || PROGRESS * error.normwise >= least.normwise)) {
      *stalled = (PetscBool)(error.normwise > ACCEPTABLE);
      break;
    }
    if (step == most_steps) break;
    least = (BackwardError){fmin(least.componentwise, error.componentwise), fmin(least.normwise, error.normwise)};
    PetscCall(Correct(lu, operation, lu->residual, x));
  }
  PetscCall(PetscLogEventEnd(essla_lu_events.refine, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tries a right-hand side without structure: for one step, or to the end if a pivot is doubtful. In fp32 rounding hides a singular
   matrix's zero pivot, and PCLU hears of a failure only during its set-up. */
PetscErrorCode LUProbe(Mat_ESSLALU *lu, PetscBool *stalled)
{
  unsigned short state[3] = {1, 2, 3};
  PetscScalar   *b, *x;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(lu->matrix.n, &b, lu->matrix.n, &x));
  for (PetscInt i = 0; i < lu->matrix.n; i++) b[i] = ldexp(erand48(state), -lu->exponent[0][i]);
  const PetscErrorCode error = Refine(lu, ESSLA_NORMAL, lu->facts.least_pivot < DOUBTFUL_PIVOT ? PETSC_DECIDE : 1, b, x, stalled);
  PetscCall(PetscFree2(b, x));
  PetscCall(error);
  lu->steps = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveArrays(Mat F, EsslaOperation operation, const PetscScalar b[], PetscScalar x[])
{
  Mat_ESSLALU    *lu      = F->data;
  const PetscBool finite  = AllFinite(lu->matrix.n, b);
  PetscBool       stalled = PETSC_FALSE;

  PetscFunctionBegin;
  lu->solves++;
  if (finite && lu->factors) PetscCall(Refine(lu, operation, lu->most_steps, b, x, &stalled));
  if (stalled && lu->precision == ESSLA_SCALAR_FLOAT32) {
    PetscCall(MatESSLARefactorInFP64(F, LU_STALLED));
    if (lu->factors) PetscCall(Refine(lu, operation, lu->most_steps, b, x, &stalled));
  }
  if (stalled) PetscCall(PetscInfo(F, "Refinement stalls with the factors in fp64 too\n"));
  /* Inf is how PETSc's solves tell of factors that failed. */
  if (!finite || !lu->factors)
    for (PetscInt i = 0; i < lu->matrix.n; i++) x[i] = finite ? INFINITY : NAN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(Mat F, EsslaOperation operation, Vec b, Vec x)
{
  const PetscScalar *given;
  PetscScalar       *solution;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(b, &given));
  PetscCall(VecGetArrayWrite(x, &solution));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  const PetscErrorCode error = SolveArrays(F, operation, given, solution);
  PetscCall(PetscFPTrapPop());
  PetscCall(VecRestoreArrayWrite(x, &solution));
  PetscCall(VecRestoreArrayRead(b, &given));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSolve_ESSLA(Mat F, Vec b, Vec x)
{
  return Solve(F, ESSLA_NORMAL, b, x);
}

PetscErrorCode MatSolveTranspose_ESSLA(Mat F, Vec b, Vec x)
{
  return Solve(F, ESSLA_TRANSPOSE, b, x);
}
