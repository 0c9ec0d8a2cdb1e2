/* The factor as PETSc sees it. */
#include "lu.h"
#include "ksp/registration.h"

LUEvents essla_lu_events;

static PetscErrorCode ReadOptions(Mat F)
{
  PetscInt steps = ((const Mat_ESSLALU *)F->data)->most_steps;

  PetscFunctionBegin;
  PetscOptionsBegin(PetscObjectComm((PetscObject)F), ((PetscObject)F)->prefix, "ESSLA LU options", "Mat");
  PetscCall(PetscOptionsInt("-mat_essla_refinement_steps", "The most steps in a solve; -1 for as many as fp64 accuracy takes",
                            "MatESSLASetRefinementSteps", steps, &steps, NULL));
  PetscOptionsEnd();
  PetscCall(MatESSLASetRefinementSteps(F, steps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Pivoting chooses the columns. Without an order for the rows, one is chosen when the values are known. */
static PetscErrorCode MatLUFactorSymbolic_ESSLA(Mat F, Mat A, IS rows, PETSC_UNUSED IS columns, PETSC_UNUSED const MatFactorInfo *info)
{
  Mat_ESSLALU   *lu = F->data;
  const PetscInt n  = F->rmap->n;

  PetscFunctionBegin;
  PetscCheck(A->rmap->n == n && A->cmap->n == n, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "ESSLA: the factor was made for a matrix of another size");
  PetscCall(ReadOptions(F));
  lu->ordering            = LU_ORDER_NONE;
  F->ops->lufactornumeric = MatLUFactorNumeric_ESSLA;
  if (!rows) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(LUPlaceRows(rows, n, lu->position));
  lu->ordering = LU_ORDER_GIVEN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatGetInfo_ESSLALU(Mat F, PETSC_UNUSED MatInfoType type, MatInfo *info)
{
  const Mat_ESSLALU *lu = F->data;

  PetscFunctionBegin;
  *info = (MatInfo){.block_size = 1};
  if (!lu->factors) PetscFunctionReturn(PETSC_SUCCESS);
  info->nz_used = info->nz_allocated = lu->facts.entries;
  info->memory                       = lu->facts.bytes;
  info->fill_ratio_needed            = lu->facts.entries / lu->matrix.row_start[lu->matrix.n];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewFactors(const Mat_ESSLALU *lu, PetscViewer viewer)
{
  static const char *const orderings[] = {[LU_ORDER_GIVEN]          = "as given",
                                          [LU_ORDER_MINIMUM_DEGREE] = "minimum degree on A + At",
                                          [LU_ORDER_DISSECTION]     = "nested dissection",
                                          [LU_ORDER_COLAMD]         = "COLAMD"};

  PetscFunctionBegin;
  if (lu->fp32_trouble)
    PetscCall(PetscViewerASCIIPrintf(viewer, "factors in fp64, since in fp32 %s\n", essla_lu_troubles[lu->fp32_trouble]));
  else PetscCall(PetscViewerASCIIPrintf(viewer, "factors in fp32\n"));
  PetscCall(PetscViewerASCIIPrintf(viewer, "%.0f bytes; ordering: %s; %s\n", lu->facts.bytes, orderings[lu->ordering],
                                   lu->diagonal_pivots ? "diagonal pivots preferred" : "partial pivoting"));
  if (lu->shift > 0) PetscCall(PetscViewerASCIIPrintf(viewer, "the equilibrated diagonal is shifted by %g\n", lu->shift));
  PetscCall(PetscViewerASCIIPrintf(viewer, "%" PetscInt64_FMT " refinement steps in %" PetscInt64_FMT " solves\n", lu->steps, lu->solves));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatView_ESSLALU(Mat F, PetscViewer viewer)
{
  const Mat_ESSLALU *lu = F->data;
  PetscBool          ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  if (lu->most_steps == PETSC_DECIDE) PetscCall(PetscViewerASCIIPrintf(viewer, "ESSLA LU by SuperLU, refined to fp64 accuracy\n"));
  else PetscCall(PetscViewerASCIIPrintf(viewer, "ESSLA LU by SuperLU, refined by at most %" PetscInt_FMT " steps\n", lu->most_steps));
  PetscCall(PetscViewerASCIIPushTab(viewer));
  if (lu->failure) PetscCall(PetscViewerASCIIPrintf(viewer, "failed: %s\n", essla_lu_troubles[lu->failure]));
  else if (lu->factors) PetscCall(ViewFactors(lu, viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDestroy_ESSLALU(Mat F)
{
  Mat_ESSLALU *lu = F->data;

  PetscFunctionBegin;
  PetscCall(LUFactorsDestroy(&lu->factors));
  PetscCall(LUMatrixFree(&lu->matrix));
  PetscCall(PetscFree3(lu->exponent[0], lu->exponent[1], lu->position));
  PetscCall(PetscFree4(lu->residual, lu->terms, lu->ceiling, lu->term_limits));
  PetscCall(PetscFree(lu->scaled));
  PetscCall(PetscFree(F->data));
  PetscCall(PetscObjectComposeFunction((PetscObject)F, "MatFactorGetSolverType_C", NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatFactorGetSolverType_ESSLA(PETSC_UNUSED Mat F, MatSolverType *type)
{
  *type = MATSOLVERESSLA;
  return PETSC_SUCCESS;
}

static PetscErrorCode SetUpFactor(Mat A, Mat F)
{
  const PetscInt n = A->rmap->n;
  Mat_ESSLALU   *lu;

  PetscFunctionBegin;
  PetscCall(MatSetSizes(F, n, n, n, n));
  PetscCall(PetscObjectChangeTypeName((PetscObject)F, "esslalu"));
  PetscCall(MatSetUp(F));
  PetscCall(PetscNew(&lu));
  lu->most_steps           = PETSC_DECIDE;
  lu->precision            = ESSLA_SCALAR_FLOAT32;
  F->data                  = lu;
  F->factortype            = MAT_FACTOR_LU;
  F->canuseordering        = PETSC_TRUE;
  F->ops->lufactorsymbolic = MatLUFactorSymbolic_ESSLA;
  F->ops->getinfo          = MatGetInfo_ESSLALU;
  F->ops->view             = MatView_ESSLALU;
  F->ops->destroy          = MatDestroy_ESSLALU;
  PetscCall(PetscMalloc3(n, &lu->exponent[0], n, &lu->exponent[1], n, &lu->position));
  PetscCall(PetscMalloc4(n, &lu->residual, n, &lu->terms, n, &lu->ceiling, n, &lu->term_limits));
  PetscCall(PetscMalloc(n * sizeof(double), &lu->scaled));
  PetscCall(PetscStrallocpy(MATORDERINGEXTERNAL, (char **)&F->preferredordering[MAT_FACTOR_LU]));
  PetscCall(PetscFree(F->solvertype));
  PetscCall(PetscStrallocpy(MATSOLVERESSLA, &F->solvertype));
  PetscCall(PetscObjectComposeFunction((PetscObject)F, "MatFactorGetSolverType_C", MatFactorGetSolverType_ESSLA));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  MATSOLVERESSLA - "essla", an LU factorization of a sequential AIJ matrix in fp32, whose solves are refined to fp64 accuracy

  Options Database Keys:
+ -pc_type lu -pc_factor_mat_solver_type essla - use it
- -mat_essla_refinement_steps steps            - the most refinement steps in a solve

  Level: beginner

  Note:
  It needs SuperLU. Where fp32 cannot do, it factors again in fp64, and its view says why.

.seealso: `PCLU`, `PCFactorSetMatSolverType()`, `MatESSLASetRefinementSteps()`, `MatESSLAGetFactorPrecision()`
M*/
static PetscErrorCode MatGetFactor_SeqAIJ_ESSLA(Mat A, PETSC_UNUSED MatFactorType type, Mat *F)
{
  PetscFunctionBegin;
  PetscCall(LURequireSuperLU());
  PetscCheck(A->rmap->n == A->cmap->n, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "ESSLA: LU needs a square matrix, not %" PetscInt_FMT " x %" PetscInt_FMT, A->rmap->n, A->cmap->n);
  PetscCall(MatCreate(PetscObjectComm((PetscObject)A), F));
  const PetscErrorCode error = SetUpFactor(A, *F);
  if (error) PetscCall(MatDestroy(F));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc matches the start of a type's name, so this serves seqaijessla and seqaijcusparse too. */
PetscErrorCode MatESSLARegisterSolver(void)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("MatESSLAOrder", MAT_CLASSID, &essla_lu_events.order));
  PetscCall(PetscLogEventRegister("MatESSLALU32", MAT_CLASSID, &essla_lu_events.factor[ESSLA_SCALAR_FLOAT32]));
  PetscCall(PetscLogEventRegister("MatESSLALU64", MAT_CLASSID, &essla_lu_events.factor[ESSLA_SCALAR_FLOAT64]));
  PetscCall(PetscLogEventRegister("MatESSLARefine", MAT_CLASSID, &essla_lu_events.refine));
  PetscCall(MatSolverTypeRegister(MATSOLVERESSLA, MATSEQAIJ, MAT_FACTOR_LU, MatGetFactor_SeqAIJ_ESSLA));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFactor(Mat F)
{
  PetscFunctionBegin;
  PetscCheck(F && F->ops->destroy == MatDestroy_ESSLALU, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "This is not a factor of the solver type essla. Get one from MatGetFactor() or PCFactorGetMatrix()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLASetRefinementSteps - Limits the refinement in each solve with a `MATSOLVERESSLA` factor

  Logically Collective

  Input Parameters:
+ F     - the factor, from `MatGetFactor()` or `PCFactorGetMatrix()`
- steps - the most steps, or `PETSC_DECIDE`, the default, for as many as fp64 accuracy takes

  Options Database Key:
. -mat_essla_refinement_steps steps - the limit; it is read by the symbolic factorization

  Level: intermediate

  Note:
  0 gives the bare fp32 solve, for an outer Krylov method to improve on.

.seealso: `MATSOLVERESSLA`, `MatESSLAGetRefinementSteps()`
@*/
PetscErrorCode MatESSLASetRefinementSteps(Mat F, PetscInt steps)
{
  PetscFunctionBegin;
  PetscCall(CheckFactor(F));
  PetscCheck(steps >= 0 || steps == PETSC_DECIDE, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "The refinement steps must be 0 or more, or -1 for as many as it takes, not %" PetscInt_FMT, steps);
  ((Mat_ESSLALU *)F->data)->most_steps = steps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAGetRefinementSteps - Gives the limit on the refinement in each solve with a `MATSOLVERESSLA` factor

  Not Collective

  Input Parameter:
. F - the factor

  Output Parameter:
. steps - the most steps, or `PETSC_DECIDE`

  Level: intermediate

.seealso: `MATSOLVERESSLA`, `MatESSLASetRefinementSteps()`
@*/
PetscErrorCode MatESSLAGetRefinementSteps(Mat F, PetscInt *steps)
{
  PetscFunctionBegin;
  PetscCall(CheckFactor(F));
  MatESSLACheckOutput(steps);
  *steps = ((const Mat_ESSLALU *)F->data)->most_steps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatESSLAGetFactorPrecision - Tells whether a `MATSOLVERESSLA` factor is in fp32, or had to be made again in fp64

  Not Collective

  Input Parameter:
. F - the factor

  Output Parameter:
. precision - `ESSLA_SCALAR_FLOAT32` or `ESSLA_SCALAR_FLOAT64`

  Level: intermediate

  Note:
  A solve can raise the precision. Each numeric factorization starts in fp32.

.seealso: `MATSOLVERESSLA`
@*/
PetscErrorCode MatESSLAGetFactorPrecision(Mat F, EsslaScalarType *precision)
{
  PetscFunctionBegin;
  PetscCall(CheckFactor(F));
  MatESSLACheckOutput(precision);
  *precision = ((const Mat_ESSLALU *)F->data)->precision;
  PetscFunctionReturn(PETSC_SUCCESS);
}
