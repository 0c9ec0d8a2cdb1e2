/* The chain of legs, and all the fp64 work between them. */
#include "refine.h"

/* x += the correction so far, which `room` is used for. */
PetscErrorCode AddCorrection(Solve *s, void *room, double *x)
{
  PetscFunctionBegin;
  PetscCall(s->method->settle(s, room));
  PetscCall(LogWork(s, 2));
  if (!s->null_space) PetscFunctionReturn(BlendColumns(s, ALL_COLUMNS, Inner(s, room), s->progress->gain, 1, Wide(x)));
  PetscCall(BlendColumns(s, ALL_COLUMNS, Inner(s, room), s->progress->gain, 0, Wide(s->wide_work)));
  PetscCall(RemoveNullSpace(s, s->null_space, s->wide_work));
  PetscCall(BlendColumns(s, ALL_COLUMNS, Wide(s->wide_work), NULL, 1, Wide(x)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the true residual in wide_work, and its norms with the columns that go on. */
static PetscErrorCode FindTrueResidual(Solve *s)
{
  double norms[MOST_COLUMNS];

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(essla_refine_events.residual, s->ksp, 0, 0, 0));
  if (s->A && s->essla->outcome.true_residuals == 0) PetscCall(OperatorPrepare(s->A, s->operation, ESSLA_SCALAR_FLOAT64, s->columns, 1));
  s->essla->outcome.true_residuals++;
  PetscCall(SubtractProduct(s, 1, s->b, s->x, Wide(s->wide_work)));
  PetscCall(MeasureColumns(s, Wide(s->wide_work), norms));
  for (PetscInt c = 0; c < s->columns; c++)
    if (s->ksp->its == 0 || s->seen.columns[c].live) s->column[c].norm = norms[c];
  PetscCall(PetscLogEventEnd(essla_refine_events.residual, s->ksp, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In fp32 the method's residual is about to be replaced, so the difference takes its place. Otherwise the norms alone are compared. */
static PetscErrorCode FindDrift(Solve *s)
{
  const bool by_vectors = IsNarrow(s) && s->method->keeps_directions;
  double     drifts[MOST_COLUMNS];

  PetscFunctionBegin;
  if (by_vectors) {
    PetscCall(BlendColumns(s, ALL_COLUMNS, Wide(s->wide_work), s->progress->scale, -1, Inner(s, VectorOf(s, RESIDUAL))));
    PetscCall(MeasureColumns(s, Inner(s, VectorOf(s, RESIDUAL)), drifts));
  }
  for (PetscInt c = 0; c < s->columns; c++) {
    Column *column = &s->column[c];
    if (!s->seen.columns[c].live) continue;
    column->estimate = s->seen.columns[c].estimate / s->seen.scale[c];
    column->drift    = by_vectors ? drifts[c] / s->seen.scale[c] : fabs(column->norm - column->estimate);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepBest(Solve *s)
{
  ColumnSet better = 0;

  PetscFunctionBegin;
  for (PetscInt c = 0; c < s->columns; c++)
    if (s->column[c].norm < s->column[c].best) {
      s->column[c].best = s->column[c].norm;
      better |= OnlyColumn(c);
    }
  PetscCall(BlendColumns(s, better, Wide(s->x), NULL, 0, Wide(s->best_x)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GoBackToBest(Solve *s, ColumnSet chosen)
{
  for (PetscInt c = 0; c < s->columns; c++)
    if (chosen & OnlyColumn(c)) s->column[c].norm = s->column[c].best;
  return BlendColumns(s, chosen, Wide(s->best_x), NULL, 0, Wide(s->x));
}

/* Leaves the true residual in wide_work, if any column is chosen. */
static PetscErrorCode StartFromBest(Solve *s, ColumnSet chosen)
{
  PetscFunctionBegin;
  if (!chosen) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GoBackToBest(s, chosen));
  PetscCall(FindTrueResidual(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The columns that fp32 has made worse. A method that was only slow has still reduced the error that it minimises. */
static ColumnSet FindSpoiled(const Solve *s, RaiseCause raise)
{
  ColumnSet spoiled = 0;

  if (!raise || (raise == RAISED_STAGNATION && s->method->minimises_error)) return 0;
  for (PetscInt c = 0; c < s->columns; c++)
    if (!s->column[c].reason && s->column[c].norm > s->column[c].best) spoiled |= OnlyColumn(c);
  return spoiled;
}

static PetscErrorCode SetPrecision(Solve *s, RaiseCause raised)
{
  Outcome *outcome = &s->essla->outcome;

  PetscFunctionBegin;
  s->sweep.scalar = raised ? ESSLA_SCALAR_FLOAT64 : ESSLA_SCALAR_FLOAT32;
  s->packs        = PETSC_FALSE;
  PetscCall(SetUpPreconditioner(s));
  PetscCallOnEachRank(s->ksp, ReserveInner(s));
  outcome->scalar    = s->sweep.scalar;
  outcome->route     = s->route;
  outcome->raised    = raised;
  outcome->raised_at = s->ksp->its;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `residual` is the true one. */
static PetscErrorCode BeginLeg(Solve *s, double *residual, PetscBool first_of_precision)
{
  ColumnSet fresh = first_of_precision ? ALL_COLUMNS : 0, replaced = fresh;

  PetscFunctionBegin;
  AimLeg(s, first_of_precision);
  for (PetscInt c = 0; c < s->columns; c++) {
    if (s->column[c].restarts) fresh |= OnlyColumn(c);
    if (s->column[c].replaces) replaced |= OnlyColumn(c);
  }
  PetscCallESSLA(s->place.backend->copy(&s->place.run, s->progress, &s->seen, ProgressBytes(s)));
  PetscCall(BlendColumns(s, replaced, Wide(residual), s->progress->scale, 0, Inner(s, VectorOf(s, RESIDUAL))));
  PetscCall(ZeroArray(s, Inner(s, VectorOf(s, CORRECTION))));
  PetscCall(s->method->resume(s, fresh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A caller who asked for no norm gets no last residual, unless the method has met trouble. */
static bool EndsUnmeasured(const Solve *s)
{
  return s->ksp->normtype == KSP_NORM_NONE && s->ksp->its == s->ksp->max_it && !s->seen.halted;
}

static PetscErrorCode EndLeg(Solve *s, RaiseCause *raise)
{
  PetscFunctionBegin;
  PetscCall(AddCorrection(s, VectorOf(s, CORRECTION), s->x));
  const PetscInt iterations = s->age;
  s->age                    = 0;
  for (Column *column = s->column; column < s->column + s->columns; column++) {
    column->old_norm = column->norm;
    column->idle += iterations;
  }
  if (EndsUnmeasured(s)) {
    s->ksp->reason = KSP_CONVERGED_ITS;
    PetscFunctionReturn(Announce(s->ksp, s->seen.norms[(iterations - 1) % LONGEST_BATCH]));
  }
  PetscCall(FindTrueResidual(s));
  const ColumnSet runaways = FindRunaways(s);
  PetscCall(StartFromBest(s, runaways));
  PetscCall(FindDrift(s));
  PetscCall(JudgeLeg(s, raise));
  if (runaways && IsNarrow(s)) *raise = RAISED_GROWTH;
  PetscCall(StartFromBest(s, FindSpoiled(s, *raise)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A solve that failed returns its best iterate. */
static PetscErrorCode Conclude(Solve *s)
{
  ColumnSet worse   = 0;
  double    squares = 0;

  PetscFunctionBegin;
  for (PetscInt c = 0; c < s->columns; c++) {
    const Column *column    = &s->column[c];
    const bool    last_best = s->method->minimises_error && column->reason == KSP_DIVERGED_ITS && !column->was_struck;
    if (column->reason < 0 && !last_best && isfinite(column->best) && !islessequal(column->norm, column->best)) worse |= OnlyColumn(c);
  }
  if (!worse) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GoBackToBest(s, worse));
  for (PetscInt c = 0; c < s->columns; c++) squares += s->column[c].norm * s->column[c].norm;
  s->ksp->rnorm = sqrt(squares);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves from s->b and s->x, and sets the KSP's reason. */
PetscErrorCode Refine(Solve *s, PetscBool zero_guess)
{
  double    right_side_norms[MOST_COLUMNS], *residual = zero_guess ? s->b : s->wide_work;
  PetscBool deflates;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)s->ksp->pc, PCDEFLATION, &deflates));
  RaiseCause raise = !s->A ? RAISED_NO_ENTRIES : deflates ? RAISED_DEFLATION : NOT_RAISED;
  PetscCall(MeasureColumns(s, Wide(s->b), right_side_norms));
  for (PetscInt c = 0; c < s->columns; c++)
    s->column[c] = (Column){.norm = right_side_norms[c], .right_side = right_side_norms[c], .best = INFINITY, .margin = 1};
  if (!zero_guess) PetscCall(FindTrueResidual(s));
  PetscCall(JudgeGuess(s));
  for (bool first = true; !s->ksp->reason; first = false, residual = s->wide_work) {
    PetscCall(KeepBest(s));
    if (first || raise) PetscCall(SetPrecision(s, raise));
    PetscCall(BeginLeg(s, residual, (PetscBool)(first || raise)));
    PetscCall(RunLeg(s));
    PetscCall(EndLeg(s, &raise));
  }
  PetscCall(Conclude(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}
