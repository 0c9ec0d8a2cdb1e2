/* The set-up: all of it, the numeric part for new values, or the finest smoother alone for a preconditioner that is reused. */
#include "multigrid.h"

/* Beyond this ratio between diagonal entries, the unknowns of the smallest ones could overflow fp32. */
#define WIDEST_FP32_RANGE 1e20

/* A level that keeps this share of its nodes is not worth another. */
#define POOR_COARSENING 0.9

static PetscErrorCode BeginStep(PC_ESSLA *mg, SetUpStep step)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(essla_multigrid_events.steps[step], 0, 0, 0, 0));
  PetscCall(PetscTimeSubtract(&mg->seconds[step]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EndStep(PC_ESSLA *mg, SetUpStep step)
{
  PetscFunctionBegin;
  PetscCall(PetscTimeAdd(&mg->seconds[step]));
  PetscCall(PetscLogEventEnd(essla_multigrid_events.steps[step], 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void HierarchyChoosePrecision(PC_ESSLA *mg)
{
  const double *facts = mg->levels[0].facts;

  mg->fp64_reason = NULL;
  if (mg->settings.precision == PC_ESSLA_PRECISION_AUTO && mg->needs_linearity)
    mg->fp64_reason = "in fp32 this Krylov method, or one around it, could miss its tolerance; cg, fgmres and essla would not";
  if (mg->settings.precision == PC_ESSLA_PRECISION_AUTO && facts[LARGEST_DIAGONAL] * facts[LARGEST_INVERSE] > WIDEST_FP32_RANGE)
    mg->fp64_reason = "the diagonal's range is too wide for fp32";
  const EsslaScalarType scalar =
      mg->fp64_reason || mg->settings.precision == PC_ESSLA_PRECISION_DOUBLE ? ESSLA_SCALAR_FLOAT64 : ESSLA_SCALAR_FLOAT32;
  if (scalar == mg->scalar) return;
  CycleForget(mg);
  mg->scalar         = scalar;
  mg->visits_planned = PETSC_FALSE;
}

/* For all but the finest level's matrix, which follows PETSc's stream by itself. */
void HierarchyUseStream(PC_ESSLA *mg, void *stream)
{
  mg->place.run.stream = stream;
  for (PetscInt depth = 0; depth + 1 < mg->level_count; depth++) {
    const Transfer *transfer = &mg->levels[depth].transfer;

    transfer->prolongator->place.run.stream = transfer->coarse->place.run.stream = stream;
  }
}

/* Reads a level's values. */
static PetscErrorCode SetUpDiagonal(PC pc, PetscInt depth)
{
  PC_ESSLA *mg    = pc->data;
  Level    *level = &mg->levels[depth];

  PetscFunctionBegin;
  PetscCall(BeginStep(mg, STEP_SMOOTHERS));
  PetscCall(LevelSurvey(mg, level));
  PetscCall(LevelCheckRows(pc, depth));
  if (depth > 0) PetscCall(LevelVoidNoise(mg, depth));
  else {
    mg->smoothed_pattern = level->A->pattern_version;
    mg->smoothed_values  = level->A->values_version;
    HierarchyChoosePrecision(mg);
  }
  PetscCall(LevelPrepare(&(Pass){mg, ESSLA_NORMAL, 1}, level));
  PetscCall(EndStep(mg, STEP_SMOOTHERS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpSmoother(PC_ESSLA *mg, PetscInt depth)
{
  PetscFunctionBegin;
  PetscCall(BeginStep(mg, STEP_PACKING));
  PetscCall(CyclePrepareLevel(&(Pass){mg, ESSLA_NORMAL, 1}, depth));
  PetscCall(EndStep(mg, STEP_PACKING));
  PetscCall(BeginStep(mg, STEP_SMOOTHERS));
  PetscCall(LevelEstimateRadius(mg, &mg->levels[depth]));
  PetscCall(EndStep(mg, STEP_SMOOTHERS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds a level below the last one, unless that would not help. On several ranks, a poor level at least lies on fewer. */
static PetscErrorCode Coarsen(PC_ESSLA *mg, const Modes *modes, PetscBool *added)
{
  Level           *level    = CoarsestLevel(mg);
  Transfer        *transfer = &level->transfer;
  const Coarsening rules    = {.threshold     = mg->settings.threshold,
                               .rows_per_rank = mg->settings.rows_per_rank,
                               .coarsest_rows = mg->settings.coarse_size,
                               .smooths_again = (PetscBool)!mg->settings.reuse_prolongators};

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(essla_multigrid_events.coarsen, 0, 0, 0, 0));
  PetscCall(TransferCreate(level->A, level->smoother.diagonal, level->radius, modes, &rules, transfer));
  PetscCall(PetscLogEventEnd(essla_multigrid_events.coarsen, 0, 0, 0, 0));
  const double nodes = (double)level->A->rows->N / modes->block;
  *added = (PetscBool)(transfer->coarse && (level->ranks > 1 || transfer->coarse->rows->N < POOR_COARSENING * nodes * modes->modes));
  if (*added) PetscCall(LevelCreate(transfer->coarse, &mg->levels[mg->level_count++]));
  else PetscCall(TransferDestroy(transfer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool WantsCoarser(PC_ESSLA *mg)
{
  return (PetscBool)(CoarsestLevel(mg)->A->rows->N > mg->settings.coarse_size && mg->level_count < mg->settings.max_levels);
}

/* The finest modes are needed only once, and are as large as several vectors. */
static PetscErrorCode CoarsenFinest(PC pc, PetscBool *added)
{
  PC_ESSLA *mg    = pc->data;
  Modes     modes = {0};

  PetscFunctionBegin;
  PetscErrorCode error = ModesCreate(pc, &modes);
  if (!error) error = Coarsen(mg, &modes, added);
  PlaceRelease(&mg->place, &modes.values);
  PetscCall(error);
  mg->block = modes.block;
  mg->modes = modes.modes;
  if (!*added && mg->settings.coarse_solver == PC_ESSLA_COARSE_DIRECT)
    FailSetUp(pc, PC_FACTOR_OTHER,
              "it cannot coarsen the matrix, since next to no row is connected to another on its rank. For a diagonal matrix, use "
              "-pc_type jacobi or -pc_essla_coarse_solver smoother");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BuildLevels(PC pc)
{
  PC_ESSLA *mg    = pc->data;
  PetscBool added = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCall(PlaceAllocateOnAll(&mg->place, sizeof *mg->scalars, &mg->scalars));
  mg->level_count = 1;
  PetscCall(LevelCreate(mg->levels[0].A, &mg->levels[0]));
  for (PetscInt depth = 0; added && !*mg->cause; depth++) {
    PetscCall(SetUpDiagonal(pc, depth));
    if (*mg->cause || !WantsCoarser(mg)) break;
    PetscCall(SetUpSmoother(mg, depth));
    PetscCall(depth == 0 ? CoarsenFinest(pc, &added) : Coarsen(mg, &mg->levels[depth - 1].transfer.coarse_modes, &added));
  }
  mg->coarse.method = CoarseChooseMethod(mg, (PetscBool)!added);
  mg->built_pattern = mg->levels[0].A->pattern_version;
  mg->full_set_ups++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UpdateLevels(PC pc)
{
  PC_ESSLA *mg = pc->data;

  PetscFunctionBegin;
  for (PetscInt depth = 0; depth < mg->level_count; depth++) {
    Level *level = &mg->levels[depth];

    PetscCall(SetUpDiagonal(pc, depth));
    if (*mg->cause || level == CoarsestLevel(mg)) break;
    PetscCall(SetUpSmoother(mg, depth));
    PetscCall(PetscLogEventBegin(essla_multigrid_events.coarsen, 0, 0, 0, 0));
    PetscCall(TransferUpdate(level->A, level->smoother.diagonal, level->radius, &level->transfer));
    PetscCall(PetscLogEventEnd(essla_multigrid_events.coarsen, 0, 0, 0, 0));
  }
  mg->numeric_set_ups++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FinishLevels(PC pc)
{
  PC_ESSLA *mg = pc->data;
  PetscBool failed;

  PetscFunctionBegin;
  if (mg->coarse.method == BY_SMOOTHER) PetscCall(SetUpSmoother(mg, mg->level_count - 1));
  PetscCall(BeginStep(mg, STEP_COARSE));
  PetscCall(CoarseSetUp(pc, &failed));
  PetscCall(EndStep(mg, STEP_COARSE));
  if (failed) FailSetUp(pc, PC_SUBPC_ERROR, "the preconditioner of the coarsest level's KSP failed");
  PetscCall(BeginStep(mg, STEP_PACKING));
  PetscCall(CyclePrepare(&(Pass){mg, ESSLA_NORMAL, 1}));
  PetscCall(EndStep(mg, STEP_PACKING));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps the finest operator, which other solvers may share. */
PetscErrorCode HierarchyDestroy(PC_ESSLA *mg)
{
  PetscFunctionBegin;
  mg->complete = PETSC_FALSE;
  if (!mg->scalars) PetscFunctionReturn(PETSC_SUCCESS);
  CycleForget(mg);
  PetscCall(CoarseReset(mg));
  for (; mg->level_count > 0; mg->level_count--) {
    LevelRelease(&mg->place, CoarsestLevel(mg));
    PetscCall(TransferDestroy(&CoarsestLevel(mg)->transfer));
  }
  PlaceRelease(&mg->place, &mg->scalars);
  mg->block = mg->modes = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The next use makes the levels anew, even of a preconditioner that is reused. */
void HierarchyOutdate(PC pc)
{
  ((PC_ESSLA *)pc->data)->complete = PETSC_FALSE;
  pc->setupcalled                  = PETSC_FALSE;
}

/* Makes mg->matrix the preconditioning matrix, or an AIJ copy of it. */
static PetscErrorCode TakeMatrix(PC pc)
{
  PC_ESSLA *mg = pc->data;
  Mat       M = pc->pmat, taken = M;
  PetscBool is_shell, is_sell, has_rows, has_parts;

  PetscFunctionBegin;
  PetscCheck(M->rmap->N == M->cmap->N && M->rmap->n == M->cmap->n, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "ESSLA multigrid needs a square matrix whose rows and columns are shared out alike");
  if (MatHasOperator(M)) PetscCall(PetscObjectReference((PetscObject)M));
  else {
    PetscCall(MatIsShell(M, &is_shell));
    PetscCall(MatHasOperation(M, MATOP_GET_ROW, &has_rows));
    PetscCall(PetscObjectTypeCompareAny((PetscObject)M, &has_parts, MATNEST, MATIS, ""));
    PetscCall(PetscObjectTypeCompare((PetscObject)M, MATMPISELL, &is_sell));
    PetscCheck(has_parts || is_sell || (has_rows && !is_shell), PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP,
               "ESSLA multigrid needs the matrix's entries, which the type %s does not give. Pass an assembled preconditioning matrix to "
               "KSPSetOperators()",
               ((PetscObject)M)->type_name);
    const PetscBool        same  = (PetscBool)(mg->complete && mg->source_id == ((PetscObject)M)->id && pc->flag == SAME_NONZERO_PATTERN);
    const PetscObjectState state = ((PetscObject)M)->state, nonzerostate = M->nonzerostate;
    PetscCall(MatConvert(M, MATAIJ, MAT_INITIAL_MATRIX, &taken));
    /* Some converters raise these, and every application would then set up again. */
    ((PetscObject)M)->state = state;
    M->nonzerostate         = nonzerostate;
    if (same && !has_parts && !MatESSLAIsDense(M) && mg->matrix != M) {
      PetscCall(MatCopy(taken, mg->matrix, SAME_NONZERO_PATTERN));
      PetscCall(MatDestroy(&taken));
      PetscFunctionReturn(PETSC_SUCCESS);
    }
  }
  PetscCall(MatDestroy(&mg->matrix));
  mg->matrix = taken;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpLevels(PC pc, PetscBool numeric)
{
  PC_ESSLA *mg = pc->data;

  PetscFunctionBegin;
  if (!numeric) PetscCall(HierarchyDestroy(mg));
  CycleForget(mg);
  mg->complete = mg->visits_planned = PETSC_FALSE;
  mg->place                         = mg->levels[0].A->place;
  HierarchyUseStream(mg, mg->place.run.stream);
  PetscCall(numeric ? UpdateLevels(pc) : BuildLevels(pc));
  if (!*mg->cause) PetscCall(FinishLevels(pc));
  mg->complete = (PetscBool) !*mg->cause;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCSetUp_ESSLA(PC pc)
{
  PC_ESSLA    *mg = pc->data;
  MatNullSpace space;
  PetscBool    exact;
  PetscInt     block;

  PetscFunctionBegin;
  mg->cause[0]     = '\0';
  pc->failedreason = PC_NOERROR;
  PetscCall(PetscArrayzero(mg->seconds, SET_UP_STEPS));
  PetscCall(PetscTimeSubtract(&mg->seconds[STEP_WHOLE]));
  PetscCall(TakeMatrix(pc));
  PetscCall(OperatorFollow(mg->matrix, &mg->levels[0].A));
  PetscCall(ModesGetSpace(pc, &space, &exact));
  PetscCall(MatGetBlockSize(pc->pmat, &block));
  const PetscInt  vectors = space ? space->n + (space->has_cnst ? 1 : 0) : 0;
  const PetscBool numeric = (PetscBool)(mg->complete && mg->built_pattern == mg->levels[0].A->pattern_version &&
                                        mg->source_block == block && mg->source_vectors == vectors);
  mg->source_id           = ((PetscObject)pc->pmat)->id;
  mg->source_block        = block;
  mg->source_vectors      = vectors;
  PetscCall(SetUpLevels(pc, numeric));
  PetscCall(PetscTimeAdd(&mg->seconds[STEP_WHOLE]));
  PetscCall(ReportFailedSetUp(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Before each application. A preconditioner that is reused keeps its coarse levels, but its finest one reads the matrix itself. If that
   has changed, a smoother made for it keeps the cycle definite. */
PetscErrorCode HierarchyFollow(PC pc)
{
  PC_ESSLA *mg    = pc->data;
  Level    *level = &mg->levels[0];

  PetscFunctionBegin;
  PetscCall(OperatorFollow(mg->matrix, &level->A));
  const Operator *A = level->A;
  if (mg->complete && A->place.device == mg->place.device) HierarchyUseStream(mg, A->place.run.stream);
  if (A->pattern_version == mg->smoothed_pattern && A->values_version == mg->smoothed_values) PetscFunctionReturn(PETSC_SUCCESS);
  mg->cause[0]     = '\0';
  pc->failedreason = PC_NOERROR;
  if (!mg->complete || A->place.device != mg->place.device || A->rows->n != level->smoother.rows) PetscCall(SetUpLevels(pc, PETSC_FALSE));
  else {
    CycleForget(mg);
    PetscCall(SetUpDiagonal(pc, 0));
    if (!*mg->cause) PetscCall(SetUpSmoother(mg, 0));
  }
  PetscCall(ReportFailedSetUp(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}
