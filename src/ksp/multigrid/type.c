/* The preconditioner as PETSc sees it. */
#include "multigrid.h"
#include "ksp/registration.h"

MultigridEvents essla_multigrid_events;

/* Methods such as GMRES take the preconditioner as exactly linear. With fp32's rounding errors in it, their residual's estimate is off
   by 1e-7 times the condition number, and they would report a convergence that they did not reach. preonly may serve one of them. */
static PetscErrorCode PCPreSolve_ESSLA(PC pc, KSP ksp, PETSC_UNUSED Vec b, PETSC_UNUSED Vec x)
{
  PC_ESSLA *mg = pc->data;
  PetscBool tolerant;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &tolerant, "essla", KSPCG, KSPNASH, KSPSTCG, KSPGLTR, KSPFCG, KSPFGMRES, KSPGCR,
                                      KSPFBCGS, KSPFBCGSR, KSPRICHARDSON, KSPCHEBYSHEV, ""));
  mg->needs_linearity = (PetscBool)!tolerant;
  HierarchyChoosePrecision(mg);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCReset_ESSLA(PC pc)
{
  PC_ESSLA *mg = pc->data;

  PetscFunctionBegin;
  PetscCall(HierarchyDestroy(mg));
  PetscCall(OperatorRelease(&mg->levels[0].A));
  PetscCall(MatDestroy(&mg->matrix));
  PetscCall(PetscFree(mg->coordinates));
  mg->dimension    = 0;
  mg->cause[0]     = '\0';
  pc->failedreason = PC_NOERROR;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCDestroy_ESSLA(PC pc)
{
  PC_ESSLA *mg = pc->data;

  PetscFunctionBegin;
  PetscCall(PCReset_ESSLA(pc));
  PetscCall(KSPDestroy(&mg->coarse.ksp));
  PetscCall(PetscFree(pc->data));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCSetCoordinates_C", NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  PCESSLA - "essla", smoothed aggregation multigrid that is set up and applied on its matrix's device

  Options Database Keys:
+ -pc_essla_threshold share                     - of a node's strongest connection, from which another is strong
. -pc_essla_smoother_degree degree              - of the Chebyshev smoother
. -pc_essla_max_levels count                    - the most levels
. -pc_essla_coarse_size rows                    - a level this small is the coarsest
. -pc_essla_rows_per_rank rows                  - a level with fewer moves to fewer ranks
. -pc_essla_coarse_solver (direct|smoother|ksp) - how the coarsest level is solved
. -pc_essla_precision (auto|single|double)      - of the cycle's matrices and vectors
. -pc_essla_reuse_prolongators bool             - whether new values on the same pattern keep them
- -pc_essla_use_graph bool                      - whether the coarse levels run as a CUDA graph

  Level: beginner

  Note:
  It honours the block size, `MatSetNearNullSpace()`, `MatSetNullSpace()` and `PCSetCoordinates()`.

.seealso: `PCGAMG`, `PCESSLASetThreshold()`, `PCESSLASetPrecision()`, `PCESSLAGetCoarseKSP()`, `PCESSLAGetFailureCause()`
M*/
static PetscErrorCode PCCreate_ESSLA(PC pc)
{
  PC_ESSLA *mg;

  PetscFunctionBegin;
  PetscCall(PetscNew(&mg));
  mg->settings            = essla_default_multigrid;
  mg->scalar              = ESSLA_SCALAR_FLOAT32;
  pc->data                = mg;
  pc->ops->setup          = PCSetUp_ESSLA;
  pc->ops->presolve       = PCPreSolve_ESSLA;
  pc->ops->apply          = PCApply_ESSLA;
  pc->ops->applytranspose = PCApplyTranspose_ESSLA;
  pc->ops->matapply       = PCMatApply_ESSLA;
  pc->ops->setfromoptions = PCSetFromOptions_ESSLA;
  pc->ops->view           = PCView_ESSLA;
  pc->ops->reset          = PCReset_ESSLA;
  pc->ops->destroy        = PCDestroy_ESSLA;
#if PETSC_VERSION_GE(3, 24, 0)
  pc->ops->matapplytranspose = PCMatApplyTranspose_ESSLA;
#endif
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCSetCoordinates_C", PCSetCoordinates_ESSLA));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCESSLARegister(void)
{
  MultigridEvents *events = &essla_multigrid_events;

  PetscFunctionBegin;
  PetscCall(PCRegister(PCESSLA, PCCreate_ESSLA));
  PetscCall(PetscLogEventRegister("PCESSLASmoother", PC_CLASSID, &events->steps[STEP_SMOOTHERS]));
  PetscCall(PetscLogEventRegister("PCESSLACoarsen", PC_CLASSID, &events->coarsen));
  PetscCall(PetscLogEventRegister("PCESSLACoarsest", PC_CLASSID, &events->steps[STEP_COARSE]));
  PetscCall(PetscLogEventRegister("PCESSLAPack", PC_CLASSID, &events->steps[STEP_PACKING]));
  PetscCall(PetscLogEventRegister("PCESSLACycle", PC_CLASSID, &events->cycle));
  PetscFunctionReturn(PETSC_SUCCESS);
}
