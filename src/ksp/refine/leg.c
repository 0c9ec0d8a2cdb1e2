/* One leg. Iterations are queued in batches, and the device halts at the first one that needs the host, so the size of a batch
   changes no result. It only decides how often the host waits, and how many products run in vain after a halt. */
#include "refine.h"

enum {
  SHORT_SOLVE = 8, /* iterations; a factorisation needs fewer, and no packed matrix */
  FIRST_BATCH = 2
};

/* The share of the predicted iterations that is queued. Convergence tends to speed up. */
static const double BATCH_CAUTION = 0.7;
/* After this reduction, a true residual takes the place of the one that GMRES would compute for its restart. */
static const double CYCLES_REDUCTION = 1e-2;

/* Only PETSc's own tests are known not to look at the iterate. */
bool IsWatched(KSP ksp)
{
  return ksp->numbermonitors > 0 || ksp->err_hist || (ksp->converged != KSPConvergedDefault && ksp->converged != KSPConvergedSkip);
}

static PetscInt PredictIterations(const Solve *s)
{
  double to_floor = INFINITY, to_target = 1;

  if (!(s->rate < 0)) return s->ksp->its > 0 && s->route == PC_FUSED ? SHORT_SOLVE : FIRST_BATCH;
  for (const Recurrence *state = s->seen.columns; state < s->seen.columns + s->columns; state++) {
    if (!state->live) continue;
    to_floor  = fmin(to_floor, state->estimate / state->floor);
    to_target = fmax(to_target, state->target > 0 ? state->estimate / state->target : INFINITY);
  }
  const double predicted = BATCH_CAUTION * log(fmin(to_floor, to_target)) / -s->rate;
  return (PetscInt)fmax(1, fmin(predicted, 2.0 * s->ksp->its));
}

static PetscInt ChooseBatch(const Solve *s, PetscInt longest_leg)
{
  const PetscInt longest = s->place.backend->krylov->longest_batch;

  if (longest == 1 || s->route == PC_BY_PETSC || !s->A || IsWatched(s->ksp)) return 1;
  PetscInt batch = PredictIterations(s);
  batch          = PetscMin(PetscMin(batch, longest), longest_leg - s->age);
  if (!s->packs) batch = PetscMin(batch, SHORT_SOLVE - s->ksp->its);
  /* A restart cannot be halted, so only the first iteration of a batch may make one. */
  return s->method->keeps_directions ? batch : PetscMin(batch, s->restart - s->age % s->restart);
}

static PetscErrorCode Prepare(Solve *s)
{
  const bool is_long = s->route == PC_FUSED || s->ksp->its >= SHORT_SOLVE;

  PetscFunctionBegin;
  if (s->packs || (!is_long && s->age > 0)) PetscFunctionReturn(PETSC_SUCCESS);
  s->packs = (PetscBool)is_long;
  if (s->A)
    PetscCall(OperatorPrepare(s->A, s->operation, s->sweep.scalar, s->columns, is_long ? PetscMin(s->ksp->max_it, MANY_PRODUCTS) : 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunBatch(Solve *s, PetscInt batch)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(essla_refine_events.iterate, s->ksp, 0, 0, 0));
  s->sweep.halted = &s->progress->halted;
  for (PetscInt k = 0; k < batch; k++, s->age++) PetscCall(s->method->iterate(s));
  s->sweep.halted = NULL;
  PetscCallESSLA(s->place.backend->copy(&s->place.run, &s->seen, s->progress, ProgressBytes(s)));
  s->age = s->seen.age;
  PetscCall(PetscLogEventEnd(essla_refine_events.iterate, s->ksp, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Finite differences add noise in proportion to the vector. A cycle's step shrinks with the residual, but the iterate does not. */
static bool CyclesHaveGained(const Solve *s)
{
  if (s->method->keeps_directions || s->essla->outcome.is_differenced || s->age % s->restart != 0) return false;
  for (PetscInt c = 0; c < s->columns; c++)
    if (s->seen.columns[c].live && s->seen.columns[c].estimate <= CYCLES_REDUCTION * s->column[c].norm * s->seen.scale[c]) return true;
  return false;
}

/* An iteration that ends with an estimate. A test may end the leg on it, but only the true residual can make a solve converge, unless
   finite differences have made that noise. */
static PetscErrorCode ReportEstimate(Solve *s, double estimate, bool *ends)
{
  KSP                ksp     = s->ksp;
  KSPConvergedReason verdict = KSP_CONVERGED_ITERATING;

  PetscFunctionBegin;
  ksp->rnorm = estimate;
  if (!s->dense && IsWatched(ksp)) PetscCall((*ksp->converged)(ksp, ksp->its, estimate, &verdict, ksp->cnvP));
  *ends = verdict != KSP_CONVERGED_ITERATING;
  if (verdict < 0 || s->essla->outcome.is_differenced) s->column[0].reason = verdict;
  if (!*ends) PetscCall(Announce(ksp, estimate));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Runs at least one iteration, and announces all but the last. */
PetscErrorCode RunLeg(Solve *s)
{
  KSP            ksp     = s->ksp;
  const PetscInt cycle   = s->method->keeps_directions ? 1 : s->restart;
  const PetscInt longest = PetscMin(ksp->max_it - ksp->its, IsNarrow(s) ? (PetscInt)round_up(LongestNarrowLeg(s), cycle) : PETSC_MAX_INT);

  PetscFunctionBegin;
  for (bool ends = false; !ends;) {
    const PetscInt first  = s->age;
    const double   before = ksp->rnorm;

    PetscCall(Prepare(s));
    PetscCall(RunBatch(s, ChooseBatch(s, longest)));
    const bool due = s->seen.halted || s->age == longest || CyclesHaveGained(s);
    for (PetscInt age = first; age < s->age; age++) {
      ksp->its++;
      ends = due && age == s->age - 1;
      if (!ends) PetscCall(ReportEstimate(s, s->seen.norms[age % LONGEST_BATCH], &ends));
    }
    const double after = s->seen.norms[(s->age - 1) % LONGEST_BATCH];
    s->rate            = after > 0 ? log(after / before) / (s->age - first) : 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
