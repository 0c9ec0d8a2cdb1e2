/* Restarted GMRES, preconditioned from the right. The basis starts with the residual itself.

   A fused preconditioner is applied once more at the end of a cycle. Any other costs more than memory does, so its results are kept,
   as in flexible GMRES, and it may then vary. */
#include "refine.h"

static bool IsFlexible(const Solve *s)
{
  return s->route != PC_FUSED;
}

static void *BasisVector(const Solve *s, PetscInt j)
{
  return VectorOf(s, RESIDUAL + j);
}

/* Two vectors follow the basis: a cycle's step, and the first or only preconditioned basis vector. */
static void *CycleStep(const Solve *s)
{
  return BasisVector(s, s->restart + 1);
}

static void *Preconditioned(const Solve *s, PetscInt j)
{
  return BasisVector(s, s->restart + 2 + (IsFlexible(s) ? j : 0));
}

static PetscInt CountVectors(const Solve *s)
{
  return RESIDUAL + s->restart + 2 + (IsFlexible(s) ? s->restart : 1);
}

static PetscErrorCode Resume(Solve *s, PETSC_UNUSED ColumnSet fresh)
{
  const Combination start = {.y = BasisVector(s, 0), .z = IsFlexible(s) ? NULL : Preconditioned(s, 0), .sums = s->sums};

  PetscFunctionBegin;
  PetscCall(IsFlexible(s) ? Combine(s, start) : CombineAndPrecondition(s, start));
  PetscCall(TakeStep(s, STEP_GMRES_START, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Settle(Solve *s, void *correction)
{
  const PetscInt last = (s->age - 1) % s->restart;
  void          *e    = VectorOf(s, CORRECTION);
  Combination    step = {.factors = s->factors, .count = last};

  PetscFunctionBegin;
  PetscCall(TakeStep(s, STEP_GMRES_SOLVE, last));
  step.y     = IsFlexible(s) ? CycleStep(s) : VectorOf(s, SPARE);
  step.z     = IsFlexible(s) ? NULL : CycleStep(s);
  step.x     = IsFlexible(s) ? Preconditioned(s, 0) : BasisVector(s, 0);
  step.terms = IsFlexible(s) ? Preconditioned(s, 1) : BasisVector(s, 1);
  PetscCall(IsFlexible(s) ? Combine(s, step) : CombineAndPrecondition(s, step));
  if (correction != e) PetscCall(BlendColumns(s, ALL_COLUMNS, Inner(s, e), NULL, 0, Inner(s, correction)));
  PetscCall(BlendColumns(s, ALL_COLUMNS, Inner(s, CycleStep(s)), NULL, 1, Inner(s, correction)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Within a leg, the narrow matrix gives the next cycle its residual. */
static PetscErrorCode Restart(Solve *s)
{
  PetscFunctionBegin;
  PetscCall(Settle(s, VectorOf(s, CORRECTION)));
  PetscCall(SubtractProduct(s, s->weight, BasisVector(s, 0), CycleStep(s), Inner(s, BasisVector(s, 0))));
  PetscCall(Resume(s, ALL_COLUMNS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Iterate(Solve *s)
{
  const PetscInt   j          = s->age % s->restart;
  void            *w          = BasisVector(s, j + 1);
  const Projection projection = {w, BasisVector(s, 0), j + 1, s->sums};
  Combination      rest       = {.y = w, .factors = s->factors, .x = w, .terms = BasisVector(s, 0), .count = j + 1, .sums = s->sums};

  PetscFunctionBegin;
  if (j == 0 && s->age > 0) PetscCall(Restart(s));
  if (IsFlexible(s)) PetscCall(CombineAndPrecondition(s, (Combination){.y = BasisVector(s, j), .z = Preconditioned(s, j)}));
  PetscCall(Multiply(s, Preconditioned(s, j), w, NULL));
  PetscCallESSLA(s->place.backend->krylov->project(&s->place.run, &s->sweep, &projection));
  PetscCall(PlaceSum(&s->place, projection.count * s->columns, s->sums));
  PetscCall(LogWork(s, 2 * projection.count));
  PetscCall(TakeStep(s, STEP_GMRES_PROJECT, j));
  if (!IsFlexible(s)) rest.z = Preconditioned(s, 0);
  PetscCall(IsFlexible(s) ? Combine(s, rest) : CombineAndPrecondition(s, rest));
  PetscCall(TakeStep(s, STEP_GMRES_FINISH, j));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Method essla_gmres = {.name              = "GMRES",
                            .tolerable_drift   = 0.3, /* it starts anew from the true residual, so drift only wastes the last steps */
                            .deepest_reduction = 1e-4,
                            .count_vectors     = CountVectors,
                            .resume            = Resume,
                            .iterate           = Iterate,
                            .settle            = Settle};
