/* The solver as PETSc sees it. */
#include "refine.h"
#include "ksp/registration.h"

RefineEvents essla_refine_events;

enum { DEFAULT_RESTART = 30, LONGEST_RESTART = 100000 /* the least-squares problem alone then takes 80 GB */ };

static const char *const methods[] = {"auto", "cg", "gmres", "bcgs"};

static PetscErrorCode KSPReset_ESSLA(KSP ksp)
{
  KSP_ESSLA *essla     = ksp->data;
  Buffer    *buffers[] = {&essla->wide, &essla->inner, &essla->scalars, &essla->diagonal, &essla->iterate};

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(buffers); k++) PetscCall(BufferFree(buffers[k]));
  PetscCall(OperatorRelease(&essla->A));
  PetscCall(DestroyWorkVectors(essla));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What a solve needs depends on its right-hand sides and on how it goes, so it allocates for itself. */
static PetscErrorCode KSPSetUp_ESSLA(PETSC_UNUSED KSP ksp)
{
  return PETSC_SUCCESS;
}

static PetscErrorCode KSPDestroy_ESSLA(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPReset_ESSLA(ksp));
  PetscCall(PetscFree(ksp->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSetFromOptions_ESSLA(KSP ksp, OptionItems PetscOptionsObject)
{
  const KSP_ESSLA *essla  = ksp->data;
  PetscInt         method = essla->method, restart = essla->restart;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "KSP ESSLA options");
  PetscCall(PetscOptionsEList("-ksp_essla_method", "The inner method; auto is cg if the matrix is flagged SPD, and gmres otherwise",
                              "KSPESSLASetMethod", methods, PETSC_STATIC_ARRAY_LENGTH(methods), methods[method], &method, NULL));
  PetscCall(PetscOptionsInt("-ksp_essla_restart", "The iterations in a cycle of GMRES", "KSPESSLASetRestart", restart, &restart, NULL));
  PetscOptionsHeadEnd();
  PetscCall(KSPESSLASetMethod(ksp, (KSPESSLAMethod)method));
  PetscCall(KSPESSLASetRestart(ksp, restart));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewOutcome(const Outcome *outcome, PetscViewer viewer)
{
  static const char *const routes[] = {[PC_UNUSED]   = "was not needed",
                                       [PC_FUSED]    = "is fused",
                                       [PC_CYCLED]   = "cycles on the method's vectors",
                                       [PC_BY_PETSC] = "goes through PCApply()"};
  static const char *const causes[] = {[RAISED_NO_ENTRIES] = "the operator is not an AIJ matrix",
                                       [RAISED_DEFLATION]  = "fp32's rounding would bring back what deflation took out",
                                       [RAISED_DRIFT]      = "the residual drifted from the true one",
                                       [RAISED_BREAKDOWN]  = "the method broke down",
                                       [RAISED_GROWTH]     = "the residual diverged",
                                       [RAISED_STAGNATION] = "the residual stagnated"};

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "  latest solve: %s in %s on the %s, with %" PetscInt_FMT " true residuals in fp64\n",
                                   outcome->method->name, outcome->scalar == ESSLA_SCALAR_FLOAT32 ? "fp32" : "fp64",
                                   outcome->device == ESSLA_DEVICE_CUDA ? "GPU" : "CPU", outcome->true_residuals));
  PetscCall(PetscViewerASCIIPrintf(viewer, "    the preconditioner %s\n", routes[outcome->route]));
  if (outcome->width > 0) PetscCall(PetscViewerASCIIPrintf(viewer, "    right-hand sides at a time: %" PetscInt_FMT "\n", outcome->width));
  if (outcome->raised == RAISED_NO_ENTRIES || outcome->raised == RAISED_DEFLATION)
    PetscCall(PetscViewerASCIIPrintf(viewer, "    in fp64, since %s\n", causes[outcome->raised]));
  else if (outcome->raised)
    PetscCall(PetscViewerASCIIPrintf(viewer, "    precision raised to fp64 after iteration %" PetscInt_FMT ", since in fp32 %s\n",
                                     outcome->raised_at, causes[outcome->raised]));
  if (outcome->is_differenced)
    PetscCall(PetscViewerASCIIPrintf(viewer, "    the method's estimate may end it, since the operator takes finite differences\n"));
  if (outcome->at_limit) PetscCall(PetscViewerASCIIPrintf(viewer, "    stopped at the limit of fp64: the true residual no longer falls\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPView_ESSLA(KSP ksp, PetscViewer viewer)
{
  const KSP_ESSLA *essla = ksp->data;
  PetscBool        ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(viewer, "  iterative refinement; method %s, restart %" PetscInt_FMT "\n", methods[essla->method],
                                   essla->restart));
  if (essla->outcome.method) PetscCall(ViewOutcome(&essla->outcome, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  KSPESSLA - "essla", iterative refinement: CG, GMRES or BiCGStab in fp32, with the solution and the true residual in fp64

  Options Database Keys:
+ -ksp_type essla                      - use it
. -ksp_essla_method auto|cg|gmres|bcgs - the inner method
- -ksp_essla_restart iterations        - the length of a cycle of GMRES

  Level: beginner

  Notes:
  Except with `MATMFFD`, it converges only on the true residual. It has `KSP_NORM_UNPRECONDITIONED` and `KSP_NORM_NONE`. Where fp32
  cannot do, it goes on in fp64, and its view says why.
  When fp64 can do no better either, it stops with `KSP_DIVERGED_BREAKDOWN`.

  `KSPMatSolve()` solves its right-hand sides together.

.seealso: `KSPSetType()`, `KSPESSLASetMethod()`, `KSPESSLASetRestart()`, `KSPESSLAGetPrecision()`, `KSPESSLAGetTrueResidualCount()`
M*/
static PetscErrorCode KSPCreate_ESSLA(KSP ksp)
{
  KSP_ESSLA *essla;

  PetscFunctionBegin;
  PetscCall(PetscNew(&essla));
  essla->restart           = DEFAULT_RESTART;
  essla->outcome.scalar    = ESSLA_SCALAR_FLOAT32;
  ksp->data                = essla;
  ksp->ops->setup          = KSPSetUp_ESSLA;
  ksp->ops->solve          = KSPSolve_ESSLA;
  ksp->ops->matsolve       = KSPMatSolve_ESSLA;
  ksp->ops->buildsolution  = KSPBuildSolution_ESSLA;
  ksp->ops->buildresidual  = KSPBuildResidualDefault;
  ksp->ops->setfromoptions = KSPSetFromOptions_ESSLA;
  ksp->ops->view           = KSPView_ESSLA;
  ksp->ops->reset          = KSPReset_ESSLA;
  ksp->ops->destroy        = KSPDestroy_ESSLA;
  /* The side changes nothing. Left is accepted since programs written for CG ask for it. */
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_RIGHT, 3));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_LEFT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_RIGHT, 1));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_LEFT, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPESSLARegister(void)
{
  PetscFunctionBegin;
  PetscCall(KSPRegister(KSPESSLA, KSPCreate_ESSLA));
  PetscCall(PetscLogEventRegister("KSPESSLAIterate", KSP_CLASSID, &essla_refine_events.iterate));
  PetscCall(PetscLogEventRegister("KSPESSLAResidual", KSP_CLASSID, &essla_refine_events.residual));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool KSPIsESSLA(KSP ksp)
{
  return ksp->ops->destroy == KSPDestroy_ESSLA;
}

static PetscErrorCode CheckQuery(KSP ksp, const void *answer)
{
  PetscFunctionBegin;
  PetscCheck(ksp && KSPIsESSLA(ksp), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "This is not a KSP of the type essla. Use KSPSetType() or -ksp_type essla");
  MatESSLACheckOutput(answer);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  KSPESSLASetMethod - Chooses the inner method of `KSPESSLA`

  Logically Collective

  Input Parameters:
+ ksp    - the solver; one of another type ignores the call
- method - `KSP_ESSLA_CG`, `KSP_ESSLA_GMRES`, `KSP_ESSLA_BCGS`, or `KSP_ESSLA_AUTO`, the default

  Options Database Key:
. -ksp_essla_method auto|cg|gmres|bcgs - the method

  Level: beginner

  Note:
  `KSP_ESSLA_AUTO` is CG if the operator is flagged `MAT_SPD`, and GMRES otherwise.

.seealso: `KSPESSLA`, `KSPESSLAGetMethod()`
@*/
PetscErrorCode KSPESSLASetMethod(KSP ksp, KSPESSLAMethod method)
{
  PetscFunctionBegin;
  PetscCheck(ksp, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "The KSP is NULL");
  PetscCheck((unsigned)method <= KSP_ESSLA_BCGS, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "%d is not a KSPESSLAMethod", (int)method);
  if (KSPIsESSLA(ksp)) ((KSP_ESSLA *)ksp->data)->method = method;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  KSPESSLAGetMethod - Gives the inner method of `KSPESSLA`, as it was set

  Not Collective

  Input Parameter:
. ksp - the solver

  Output Parameter:
. method - the method

  Level: beginner

.seealso: `KSPESSLA`, `KSPESSLASetMethod()`
@*/
PetscErrorCode KSPESSLAGetMethod(KSP ksp, KSPESSLAMethod *method)
{
  PetscFunctionBegin;
  PetscCall(CheckQuery(ksp, method));
  *method = ((const KSP_ESSLA *)ksp->data)->method;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  KSPESSLASetRestart - Sets the length of a cycle of `KSPESSLA`'s GMRES

  Logically Collective

  Input Parameters:
+ ksp     - the solver; one of another type ignores the call
- restart - the iterations in a cycle, 30 by default

  Options Database Key:
. -ksp_essla_restart iterations - the length

  Level: intermediate

.seealso: `KSPESSLA`, `KSPESSLAGetRestart()`
@*/
PetscErrorCode KSPESSLASetRestart(KSP ksp, PetscInt restart)
{
  PetscFunctionBegin;
  PetscCheck(ksp, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "The KSP is NULL");
  PetscCheck(restart >= 1 && restart <= LONGEST_RESTART, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "The restart must be from 1 to %d, not %" PetscInt_FMT, LONGEST_RESTART, restart);
  if (KSPIsESSLA(ksp)) ((KSP_ESSLA *)ksp->data)->restart = restart;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  KSPESSLAGetRestart - Gives the length of a cycle of `KSPESSLA`'s GMRES

  Not Collective

  Input Parameter:
. ksp - the solver

  Output Parameter:
. restart - the iterations in a cycle

  Level: intermediate

.seealso: `KSPESSLA`, `KSPESSLASetRestart()`
@*/
PetscErrorCode KSPESSLAGetRestart(KSP ksp, PetscInt *restart)
{
  PetscFunctionBegin;
  PetscCall(CheckQuery(ksp, restart));
  *restart = ((const KSP_ESSLA *)ksp->data)->restart;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  KSPESSLAGetPrecision - Tells whether the inner method of the latest solve stayed in fp32, or ended in fp64

  Not Collective

  Input Parameter:
. ksp - the solver

  Output Parameter:
. precision - `ESSLA_SCALAR_FLOAT32` or `ESSLA_SCALAR_FLOAT64`

  Level: intermediate

  Note:
  Each solve with an AIJ matrix starts in fp32.

.seealso: `KSPESSLA`, `KSPESSLAGetTrueResidualCount()`
@*/
PetscErrorCode KSPESSLAGetPrecision(KSP ksp, EsslaScalarType *precision)
{
  PetscFunctionBegin;
  PetscCall(CheckQuery(ksp, precision));
  *precision = ((const KSP_ESSLA *)ksp->data)->outcome.scalar;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  KSPESSLAGetTrueResidualCount - Tells how often the latest solve computed its true residual in fp64

  Not Collective

  Input Parameter:
. ksp - the solver

  Output Parameter:
. count - the number of products with the true matrix

  Level: intermediate

.seealso: `KSPESSLA`, `KSPESSLAGetPrecision()`
@*/
PetscErrorCode KSPESSLAGetTrueResidualCount(KSP ksp, PetscInt *count)
{
  PetscFunctionBegin;
  PetscCall(CheckQuery(ksp, count));
  *count = ((const KSP_ESSLA *)ksp->data)->outcome.true_residuals;
  PetscFunctionReturn(PETSC_SUCCESS);
}
