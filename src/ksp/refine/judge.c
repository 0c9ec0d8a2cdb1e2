/* What a true residual says: which columns have ended and why, whether fp32 still serves, and how far the next leg may go. */
#include "refine.h"
#include <float.h>

/* A leg's error is its drift as a share of the residual that it started from. Beyond this, legs gain too little to pay their way. */
static const double LARGEST_NARROW_ERROR = 0.02;
/* The error is not known before the first leg in fp32. No later one stops short of the second. */
static const double FIRST_REDUCTION = 1e-2, LEAST_REDUCTION = 0.1;
/* A leg in fp64 disturbs only a method that works in cycles, and nearly any reduction can be had in one. The others' legs are short,
   since their residuals are erratic, and the best iterate is kept only between legs. */
static const double WIDE_REDUCTION = 0.3, WIDE_CYCLE_REDUCTION = 1e-10;
/* Below this drift, as a share of the true residual, fp64's limit is still far. */
static const double SLIGHT_DRIFT = 1e-2;
/* Near fp64's limit the residual is rounding noise, which a few iterations reduce by this much, and many by little more. */
static const double PROBING_REDUCTION = 0.3;
/* A residual below this share of b is noise, whatever the method then complains of. */
static const double NOISE = 1e3 * DBL_EPSILON;
/* With this much drift, as a share of the true residual, the old directions have nothing to do with it. */
static const double RESTARTING_DRIFT = 0.5;
/* A residual has gained when it is below this share of the best. A leg that just missed the tolerance aims lower by as much. */
static const double GAIN = 0.7;

enum {
  MOST_STRIKES = 2,   /* one could be bad luck in rounding */
  LONGEST_IDLE = 400, /* iterations in fp32 without a gain */
  /* Once its iterations near the matrix's order, a method lives on orthogonality, which fp32 loses. */
  ROWS_PER_NARROW_ITERATION = 10
};

PetscErrorCode Announce(KSP ksp, double norm)
{
  PetscFunctionBegin;
  ksp->rnorm = norm;
  PetscCall(KSPLogResidualHistory(ksp, norm));
  PetscCall(KSPLogErrorHistory(ksp));
  PetscCall(KSPMonitor(ksp, ksp->its, norm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool Tests(KSP ksp)
{
  return ksp->normtype != KSP_NORM_NONE && ksp->converged != KSPConvergedSkip;
}

static bool IsTooEarlyToEnd(KSP ksp)
{
#if PETSC_VERSION_GE(3, 20, 0)
  if (ksp->its < ksp->min_it) return true;
#endif
  return ksp->its <= ksp->chknorm;
}

/* KSPConvergedDefault(), for one of several columns. */
static KSPConvergedReason TestColumn(KSP ksp, const Column *column)
{
  const KSPConvergedDefaultCtx *options = ksp->converged == KSPConvergedDefault ? ksp->cnvP : NULL;

  if (ksp->its >= ksp->max_it && (!options || options->convmaxits)) return KSP_CONVERGED_ITS;
  if (!Tests(ksp) || IsTooEarlyToEnd(ksp)) return KSP_CONVERGED_ITERATING;
  if (column->norm <= column->tolerance) return column->norm < ksp->abstol ? KSP_CONVERGED_ATOL : KSP_CONVERGED_RTOL;
  return column->norm >= column->ceiling ? KSP_DIVERGED_DTOL : KSP_CONVERGED_ITERATING;
}

/* A PC that fails on some rank returns infinities there. */
static PetscErrorCode BlameNotFinite(const Solve *s, KSPConvergedReason *reason)
{
  PCFailedReason failure;

  PetscFunctionBegin;
#if PETSC_VERSION_LT(3, 22, 0)
  PetscCall(PCGetFailedReasonRank(s->ksp->pc, &failure));
#else
  PetscCall(PCGetFailedReason(s->ksp->pc, &failure));
#endif
  int worst = failure == PC_SETUP_ERROR ? INT_MAX : (int)failure;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_INT, MPI_MAX, s->place.comm));
  if (worst) PetscCall(PCSetFailedReason(s->ksp->pc, worst == INT_MAX ? PC_SETUP_ERROR : (PCFailedReason)worst));
  *reason = worst ? KSP_DIVERGED_PC_FAILED : KSP_DIVERGED_NANORINF;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Test(Solve *s, Column *column)
{
  KSP ksp = s->ksp;

  PetscFunctionBegin;
  if (!isfinite(column->norm)) PetscFunctionReturn(BlameNotFinite(s, &column->reason));
  if (s->dense) column->reason = TestColumn(ksp, column);
  else PetscCall((*ksp->converged)(ksp, ksp->its, column->norm, &column->reason, ksp->cnvP));
  if (!column->reason && column->norm == 0) column->reason = KSP_CONVERGED_ATOL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnnounceColumns(Solve *s)
{
  double norm = 0;

  for (PetscInt c = 0; c < s->columns; c++) norm = hypot(norm, s->column[c].norm);
  return Announce(s->ksp, norm);
}

/* The solve ends with its last column. */
static void SumUpReasons(Solve *s)
{
  KSP                ksp    = s->ksp;
  KSPConvergedReason reason = KSP_CONVERGED_ATOL;

  for (Column *column = s->column; column < s->column + s->columns; column++)
    if (!column->reason && ksp->its >= ksp->max_it) column->reason = ksp->normtype == KSP_NORM_NONE ? KSP_CONVERGED_ITS : KSP_DIVERGED_ITS;
  for (const Column *column = s->column; column < s->column + s->columns; column++) {
    if (!column->reason) return;
    reason = WorseReason(reason, column->reason);
  }
  ksp->reason = reason;
}

static double ReferenceNorm(KSP ksp, double right_side, double first_residual)
{
  const KSPConvergedDefaultCtx *options = ksp->converged == KSPConvergedDefault ? ksp->cnvP : NULL;

  if (!options || options->initialrtol || right_side == 0) return first_residual;
  return options->mininitialrtol ? fmin(right_side, first_residual) : right_side;
}

static void SetLimits(KSP ksp, double tolerance, double reference, Column *column)
{
  column->tolerance = Tests(ksp) ? tolerance : 0;
  column->ceiling   = Tests(ksp) && ksp->divtol < PETSC_MAX_REAL / fmax(reference, 1) ? ksp->divtol * reference : INFINITY;
}

PetscErrorCode JudgeGuess(Solve *s)
{
  KSP ksp = s->ksp;

  PetscFunctionBegin;
  /* A caller's test leaves these alone, unless it calls PETSc's. */
  ksp->ttol   = 0;
  ksp->rnorm0 = s->column[0].norm;
  PetscCall(AnnounceColumns(s));
  for (PetscInt c = 0; c < s->columns; c++) {
    const double reference = ReferenceNorm(ksp, s->column[c].right_side, s->column[c].norm);
    s->column[c].last_gain = s->column[c].last_start = s->column[c].norm;
    if (s->dense) SetLimits(ksp, fmax(ksp->rtol * reference, ksp->abstol), reference, &s->column[c]);
    PetscCall(Test(s, &s->column[c]));
    if (!s->dense) SetLimits(ksp, ksp->ttol, ksp->rnorm0, &s->column[c]);
  }
  SumUpReasons(s);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The columns that a leg has ruined, and that get another start from their best iterate before they count as diverged. In fp64 that
   iterate must be a new one. */
ColumnSet FindRunaways(Solve *s)
{
  ColumnSet runaways = 0;

  for (PetscInt c = 0; c < s->columns; c++) {
    Column *column = &s->column[c];
    if (column->reason || isless(column->norm, column->ceiling) || !(IsNarrow(s) || column->best < GAIN * column->last_start)) continue;
    column->last_start = column->best;
    runaways |= OnlyColumn(c);
  }
  return runaways;
}

static double FirstReduction(const Solve *s, const Column *column)
{
  if (IsNarrow(s)) return s->method->keeps_directions ? FIRST_REDUCTION : s->method->deepest_reduction;
  if (s->essla->outcome.is_differenced) return DBL_EPSILON;
  /* If fp32 has only met the limit of fp64, short legs will soon say so. */
  const double deepest = s->method->keeps_directions ? WIDE_REDUCTION : WIDE_CYCLE_REDUCTION;
  return fmin(fmax(deepest, DBL_EPSILON * column->right_side / column->norm), PROBING_REDUCTION);
}

/* Idle iterations are lost when the precision is raised, so they may take only a tenth of a small allowance. */
static PetscInt LongestIdle(const Solve *s)
{
  return PetscMin(LONGEST_IDLE, PetscMax(s->ksp->max_it / 10, LongestNarrowLeg(s)));
}

static RaiseCause JudgeNarrow(const Solve *s, RecurrenceHealth health, Column *column)
{
  const double error = column->drift / fmax(column->old_norm, column->norm);

  column->reduction = fmin(fmax(error / s->method->tolerable_drift, s->method->deepest_reduction), LEAST_REDUCTION);
  column->replaces  = PETSC_TRUE;
  if (health != RECURRENCE_SOUND) return RAISED_BREAKDOWN;
  if (error > LARGEST_NARROW_ERROR) {
    /* One column's bad luck in rounding would slow all the others. */
    if (s->columns == 1 || column->has_drifted || column->norm >= column->old_norm) return RAISED_DRIFT;
    column->has_drifted = PETSC_TRUE;
  }
  if (s->ksp->its >= PetscMax(s->matrix->rmap->N / ROWS_PER_NARROW_ITERATION, LongestNarrowLeg(s)) && s->method->keeps_directions)
    return RAISED_STAGNATION;
  return column->idle >= LongestIdle(s) && !s->method->minimises_error ? RAISED_STAGNATION : NOT_RAISED;
}

/* A caller who asked for no test, or for more iterations, wants every one. */
static void StopAtLimit(Solve *s, Column *column)
{
  column->restarts = column->replaces = PETSC_TRUE;
  if (!Tests(s->ksp) || IsTooEarlyToEnd(s->ksp)) return;
  column->reason             = KSP_DIVERGED_BREAKDOWN;
  s->essla->outcome.at_limit = PETSC_TRUE;
}

/* In fp64 the true residual is no more accurate than the method's own, so that stays until the two part ways. */
static PetscErrorCode JudgeWide(Solve *s, RecurrenceHealth health, bool missed, Column *column)
{
  const bool broke = health == RECURRENCE_BROKE_DOWN, struck = broke || ((column->restarts || missed) && !s->essla->outcome.is_differenced);

  PetscFunctionBegin;
  column->restarts = (PetscBool)struck;
  if (struck) column->was_struck = PETSC_TRUE;
  if (struck) column->reduction = PROBING_REDUCTION;
  else if (column->drift < SLIGHT_DRIFT * column->norm) column->reduction = FirstReduction(s, column);
  column->replaces = (PetscBool)(struck || !s->method->keeps_directions);
  column->strikes  = column->idle == 0 ? 0 : column->strikes + struck;
  if (health == RECURRENCE_NOT_FINITE) PetscCall(BlameNotFinite(s, &column->reason));
  else if (health != RECURRENCE_SOUND && column->best < NOISE * column->right_side) StopAtLimit(s, column);
  else if (health == RECURRENCE_INDEFINITE_MATRIX) column->reason = KSP_DIVERGED_INDEFINITE_MAT;
  else if (health == RECURRENCE_INDEFINITE_PC) column->reason = KSP_DIVERGED_INDEFINITE_PC;
  else if (column->strikes >= MOST_STRIKES) {
    if (broke) column->reason = KSP_DIVERGED_BREAKDOWN;
    else StopAtLimit(s, column);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Finite differences leave more noise in a true residual than Newton's steps need. Such a solve has one column. */
static PetscErrorCode TestEstimate(KSP ksp, Column *column)
{
  KSPConvergedReason verdict = column->reason;

  PetscFunctionBegin;
  if (!verdict && isfinite(column->estimate) && isfinite(column->norm))
    PetscCall((*ksp->converged)(ksp, ksp->its, column->estimate, &verdict, ksp->cnvP));
  if (verdict <= 0) PetscFunctionReturn(PETSC_SUCCESS);
  column->reason = verdict;
  column->norm   = fmin(column->norm, column->estimate);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode JudgeLeg(Solve *s, RaiseCause *raise)
{
  PetscFunctionBegin;
  *raise = NOT_RAISED;
  if (s->essla->outcome.is_differenced) PetscCall(TestEstimate(s->ksp, s->column));
  PetscCall(AnnounceColumns(s));
  for (PetscInt c = 0; c < s->columns; c++) {
    Column                *column = &s->column[c];
    const RecurrenceHealth health = s->seen.columns[c].health;

    if (!column->reason) PetscCall(Test(s, column));
    if (column->reason) continue;
    const bool missed = column->estimate <= column->margin * column->tolerance && column->norm > column->tolerance;
    if (missed) column->margin *= GAIN;
    if (column->norm < GAIN * column->last_gain) {
      column->last_gain = column->norm;
      column->idle      = 0;
    }
    column->restarts = (PetscBool)!islessequal(column->drift, RESTARTING_DRIFT * column->norm);
    if (!IsNarrow(s)) PetscCall(JudgeWide(s, health, missed, column));
    else {
      const RaiseCause cause = JudgeNarrow(s, health, column);
      if (cause) *raise = cause;
    }
    PetscCall(PetscInfo(s->ksp, "Iteration %" PetscInt_FMT ", column %" PetscInt_FMT ": true residual %g, estimate %g, drift %g\n",
                        s->ksp->its, c, column->norm, column->estimate, column->drift));
  }
  SumUpReasons(s);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Legs in fp32 share the way to the tolerance evenly, which costs no more of them and gives each less drift. */
static double FloorOf(const Solve *s, const Column *column)
{
  const double way = column->tolerance / column->norm;

  if (!IsNarrow(s) || !(way > 0 && way < 1)) return column->reduction * column->norm;
  const double legs = ceil(log(way) / log(column->reduction));
  return (legs > 1 ? pow(way, 1 / legs) : column->reduction) * column->norm;
}

/* Fills in what the device needs to know. Only fp32 needs a new scale for each leg. */
void AimLeg(Solve *s, PetscBool first_of_precision)
{
  s->seen.halted = s->seen.age = 0;
  for (PetscInt c = 0; c < s->columns; c++) {
    Column     *column = &s->column[c];
    Recurrence *state  = &s->seen.columns[c];
    double     *scale  = &s->seen.scale[c];

    state->live   = !column->reason;
    state->health = RECURRENCE_SOUND;
    if (!state->live) {
      *scale = s->seen.gain[c] = 0;
      column->replaces         = PETSC_TRUE;
      continue;
    }
    if (first_of_precision) column->reduction = FirstReduction(s, column);
    if (first_of_precision || IsNarrow(s)) *scale = ldexp(1, -ilogb(column->norm));
    s->seen.gain[c] = s->weight / *scale;
    state->fresh    = first_of_precision || column->restarts;
    state->replaced = column->replaces;
    state->estimate = *scale * column->norm;
    state->floor    = *scale * FloorOf(s, column);
    /* A caller's test may want to go on beyond PETSc's limits. */
    state->target  = column->norm > column->tolerance ? *scale * column->margin * column->tolerance : 0;
    state->ceiling = column->norm < column->ceiling ? *scale * column->ceiling : INFINITY;
  }
}
