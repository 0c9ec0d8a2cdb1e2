/* The getters of the preconditioner's settings. */
#include "multigrid.h"

/*@C
  PCESSLAGetThreshold - Gives the share of a node's strongest connection from which another counts as strong

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. threshold - the setting

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLASetThreshold()`
@*/
PetscErrorCode PCESSLAGetThreshold(PC pc, PetscReal *threshold)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  MatESSLACheckOutput(threshold);
  *threshold = SettingsOf(pc)->threshold;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLAGetSmootherDegree - Gives the degree of the Chebyshev smoother

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. degree - the setting

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLASetSmootherDegree()`
@*/
PetscErrorCode PCESSLAGetSmootherDegree(PC pc, PetscInt *degree)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  MatESSLACheckOutput(degree);
  *degree = SettingsOf(pc)->degree;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLAGetMaxLevels - Gives the most levels, with the finest

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. count - the setting

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLASetMaxLevels()`
@*/
PetscErrorCode PCESSLAGetMaxLevels(PC pc, PetscInt *count)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  MatESSLACheckOutput(count);
  *count = SettingsOf(pc)->max_levels;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLAGetCoarseSize - Gives the size at which coarsening stops

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. rows - the setting

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLASetCoarseSize()`
@*/
PetscErrorCode PCESSLAGetCoarseSize(PC pc, PetscInt *rows)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  MatESSLACheckOutput(rows);
  *rows = SettingsOf(pc)->coarse_size;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLAGetRowsPerRank - Gives the rows a rank below which a level moves to fewer ranks

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. rows - the setting

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLASetRowsPerRank()`
@*/
PetscErrorCode PCESSLAGetRowsPerRank(PC pc, PetscInt *rows)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  MatESSLACheckOutput(rows);
  *rows = SettingsOf(pc)->rows_per_rank;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLAGetCoarseSolver - Tells how the coarsest level is solved

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. solver - the setting

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLASetCoarseSolver()`
@*/
PetscErrorCode PCESSLAGetCoarseSolver(PC pc, PCESSLACoarseSolver *solver)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  MatESSLACheckOutput(solver);
  *solver = SettingsOf(pc)->coarse_solver;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLAGetPrecision - Gives the precision of the cycle's matrices and vectors

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. precision - the setting

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLASetPrecision()`
@*/
PetscErrorCode PCESSLAGetPrecision(PC pc, PCESSLAPrecision *precision)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  MatESSLACheckOutput(precision);
  *precision = SettingsOf(pc)->precision;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLAGetReuseProlongators - Tells whether new values on the same pattern keep the prolongators

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. reuse - the setting

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLASetReuseProlongators()`
@*/
PetscErrorCode PCESSLAGetReuseProlongators(PC pc, PetscBool *reuse)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  MatESSLACheckOutput(reuse);
  *reuse = SettingsOf(pc)->reuse_prolongators;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLAGetUseGraph - Tells whether the coarse levels may run as a CUDA graph

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. use - the setting

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLASetUseGraph()`
@*/
PetscErrorCode PCESSLAGetUseGraph(PC pc, PetscBool *use)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  MatESSLACheckOutput(use);
  *use = SettingsOf(pc)->use_graph;
  PetscFunctionReturn(PETSC_SUCCESS);
}
