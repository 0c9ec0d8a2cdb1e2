/* The preconditioner's settings. A change takes effect in a whole new set-up. */
#include "multigrid.h"

/* The coarse size keeps the dense inverse to a few milliseconds, and a rank with fewer rows than these spends its time on messages. */
const MultigridSettings essla_default_multigrid = {.threshold          = DEFAULT_STRENGTH_THRESHOLD,
                                                   .degree             = 2,
                                                   .max_levels         = MOST_LEVELS,
                                                   .coarse_size        = 200,
                                                   .rows_per_rank      = 500,
                                                   .reuse_prolongators = PETSC_TRUE,
                                                   .use_graph          = PETSC_TRUE};

static const char *const solver_names[]    = {"direct", "smoother", "ksp", "PCESSLACoarseSolver", "PC_ESSLA_COARSE_", NULL};
static const char *const precision_names[] = {"auto", "single", "double", "PCESSLAPrecision", "PC_ESSLA_PRECISION_", NULL};

PetscErrorCode PCESSLACheckType(PC pc)
{
  PetscFunctionBegin;
  PetscCheck(pc && pc->ops->setup == PCSetUp_ESSLA, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "This is not an ESSLA preconditioner. Call PCSetType() with PCESSLA first");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a setter: checks the value, and has the preconditioner set up again if it is new. */
static PetscErrorCode Change(PC pc, const char name[], double old, double value, double least, double most)
{
  PetscFunctionBegin;
  PetscCheck(value >= least && value <= most, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "-pc_essla_%s must be from %.10g to %.10g, not %.10g", name, least, most, value);
  if (value != old) HierarchyOutdate(pc);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCSetFromOptions_ESSLA(PC pc, OptionItems PetscOptionsObject)
{
  MultigridSettings given = *SettingsOf(pc);

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "ESSLA multigrid options");
  PetscCall(PetscOptionsReal("-pc_essla_threshold", "The share of a node's strongest connection from which another counts as strong",
                             "PCESSLASetThreshold", given.threshold, &given.threshold, NULL));
  PetscCall(PetscOptionsInt("-pc_essla_smoother_degree", "The degree of the Chebyshev smoother", "PCESSLASetSmootherDegree", given.degree,
                            &given.degree, NULL));
  PetscCall(PetscOptionsInt("-pc_essla_max_levels", "The most levels, with the finest", "PCESSLASetMaxLevels", given.max_levels,
                            &given.max_levels, NULL));
  PetscCall(PetscOptionsInt("-pc_essla_coarse_size", "The size at which coarsening stops", "PCESSLASetCoarseSize", given.coarse_size,
                            &given.coarse_size, NULL));
  PetscCall(PetscOptionsInt("-pc_essla_rows_per_rank", "The rows a rank below which a level moves to fewer ranks", "PCESSLASetRowsPerRank",
                            given.rows_per_rank, &given.rows_per_rank, NULL));
  PetscCall(PetscOptionsEnum("-pc_essla_coarse_solver", "How the coarsest level is solved", "PCESSLASetCoarseSolver", solver_names,
                             (PetscEnum)given.coarse_solver, (PetscEnum *)&given.coarse_solver, NULL));
  PetscCall(PetscOptionsEnum("-pc_essla_precision", "The precision of the cycle's matrices and vectors", "PCESSLASetPrecision",
                             precision_names, (PetscEnum)given.precision, (PetscEnum *)&given.precision, NULL));
  PetscCall(PetscOptionsBool("-pc_essla_reuse_prolongators", "Whether new values on the same pattern keep the prolongators",
                             "PCESSLASetReuseProlongators", given.reuse_prolongators, &given.reuse_prolongators, NULL));
  PetscCall(PetscOptionsBool("-pc_essla_use_graph", "Whether the coarse levels may run as a CUDA graph", "PCESSLASetUseGraph",
                             given.use_graph, &given.use_graph, NULL));
  PetscOptionsHeadEnd();
  PetscCall(PCESSLASetThreshold(pc, given.threshold));
  PetscCall(PCESSLASetSmootherDegree(pc, given.degree));
  PetscCall(PCESSLASetMaxLevels(pc, given.max_levels));
  PetscCall(PCESSLASetCoarseSize(pc, given.coarse_size));
  PetscCall(PCESSLASetRowsPerRank(pc, given.rows_per_rank));
  PetscCall(PCESSLASetCoarseSolver(pc, given.coarse_solver));
  PetscCall(PCESSLASetPrecision(pc, given.precision));
  PetscCall(PCESSLASetReuseProlongators(pc, given.reuse_prolongators));
  PetscCall(PCESSLASetUseGraph(pc, given.use_graph));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLASetThreshold - Sets the share of a node's strongest connection from which another counts as strong

  Logically Collective

  Input Parameters:
+ pc        - the preconditioner
- threshold - from 0 to 1; the default is 0.4

  Options Database Key:
. -pc_essla_threshold share - the same

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLAGetThreshold()`
@*/
PetscErrorCode PCESSLASetThreshold(PC pc, PetscReal threshold)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  PetscCall(Change(pc, "threshold", SettingsOf(pc)->threshold, threshold, 0, 1));
  SettingsOf(pc)->threshold = threshold;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLASetSmootherDegree - Sets the degree of the Chebyshev smoother

  Logically Collective

  Input Parameters:
+ pc     - the preconditioner
- degree - from 1 to 100; the default is 2

  Options Database Key:
. -pc_essla_smoother_degree degree - the same

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLAGetSmootherDegree()`
@*/
PetscErrorCode PCESSLASetSmootherDegree(PC pc, PetscInt degree)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  PetscCall(Change(pc, "smoother_degree", SettingsOf(pc)->degree, degree, 1, MOST_DEGREE));
  SettingsOf(pc)->degree = degree;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLASetMaxLevels - Sets the most levels, with the finest

  Logically Collective

  Input Parameters:
+ pc    - the preconditioner
- count - from 1 to 20, the default

  Options Database Key:
. -pc_essla_max_levels count - the same

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLAGetMaxLevels()`
@*/
PetscErrorCode PCESSLASetMaxLevels(PC pc, PetscInt count)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  PetscCall(Change(pc, "max_levels", SettingsOf(pc)->max_levels, count, 1, MOST_LEVELS));
  SettingsOf(pc)->max_levels = count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLASetCoarseSize - Sets the size at which coarsening stops

  Logically Collective

  Input Parameters:
+ pc   - the preconditioner
- rows - at least 1; the default is 200

  Options Database Key:
. -pc_essla_coarse_size rows - the same

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLAGetCoarseSize()`
@*/
PetscErrorCode PCESSLASetCoarseSize(PC pc, PetscInt rows)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  PetscCall(Change(pc, "coarse_size", SettingsOf(pc)->coarse_size, rows, 1, INT32_MAX));
  SettingsOf(pc)->coarse_size = rows;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLASetRowsPerRank - Sets the rows a rank below which a level moves to fewer ranks

  Logically Collective

  Input Parameters:
+ pc   - the preconditioner
- rows - at least 1; the default is 500

  Options Database Key:
. -pc_essla_rows_per_rank rows - the same

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLAGetRowsPerRank()`
@*/
PetscErrorCode PCESSLASetRowsPerRank(PC pc, PetscInt rows)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  PetscCall(Change(pc, "rows_per_rank", SettingsOf(pc)->rows_per_rank, rows, 1, INT32_MAX));
  SettingsOf(pc)->rows_per_rank = rows;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLASetCoarseSolver - Sets how the coarsest level is solved

  Logically Collective

  Input Parameters:
+ pc     - the preconditioner
- solver - `PC_ESSLA_COARSE_DIRECT`, the default, `PC_ESSLA_COARSE_SMOOTHER` or `PC_ESSLA_COARSE_KSP`

  Options Database Key:
. -pc_essla_coarse_solver (direct|smoother|ksp) - the same

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLAGetCoarseSolver()`
@*/
PetscErrorCode PCESSLASetCoarseSolver(PC pc, PCESSLACoarseSolver solver)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  PetscCall(Change(pc, "coarse_solver", SettingsOf(pc)->coarse_solver, solver, PC_ESSLA_COARSE_DIRECT, PC_ESSLA_COARSE_KSP));
  SettingsOf(pc)->coarse_solver = solver;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLASetPrecision - Sets the precision of the cycle's matrices and vectors

  Logically Collective

  Input Parameters:
+ pc        - the preconditioner
- precision - `PC_ESSLA_PRECISION_AUTO`, the default, `PC_ESSLA_PRECISION_SINGLE` or `PC_ESSLA_PRECISION_DOUBLE`

  Options Database Key:
. -pc_essla_precision (auto|single|double) - the same

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLAGetPrecision()`
@*/
PetscErrorCode PCESSLASetPrecision(PC pc, PCESSLAPrecision precision)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  PetscCall(Change(pc, "precision", SettingsOf(pc)->precision, precision, PC_ESSLA_PRECISION_AUTO, PC_ESSLA_PRECISION_DOUBLE));
  SettingsOf(pc)->precision = precision;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLASetReuseProlongators - Sets whether new values on the same pattern keep the prolongators

  Logically Collective

  Input Parameters:
+ pc    - the preconditioner
- reuse - `PETSC_TRUE`, the default, or `PETSC_FALSE` to smooth them again

  Options Database Key:
. -pc_essla_reuse_prolongators bool - the same

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLAGetReuseProlongators()`
@*/
PetscErrorCode PCESSLASetReuseProlongators(PC pc, PetscBool reuse)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  PetscCall(Change(pc, "reuse_prolongators", SettingsOf(pc)->reuse_prolongators, reuse, PETSC_FALSE, PETSC_TRUE));
  SettingsOf(pc)->reuse_prolongators = reuse;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLASetUseGraph - Sets whether the coarse levels may run as a CUDA graph

  Logically Collective

  Input Parameters:
+ pc  - the preconditioner
- use - `PETSC_TRUE`, the default, or `PETSC_FALSE`

  Options Database Key:
. -pc_essla_use_graph bool - the same

  Level: intermediate

.seealso: `PCESSLA`, `PCESSLAGetUseGraph()`
@*/
PetscErrorCode PCESSLASetUseGraph(PC pc, PetscBool use)
{
  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  PetscCall(Change(pc, "use_graph", SettingsOf(pc)->use_graph, use, PETSC_FALSE, PETSC_TRUE));
  SettingsOf(pc)->use_graph = use;
  PetscFunctionReturn(PETSC_SUCCESS);
}
