/* Conjugate gradients. The step along p reaches the correction one iteration late, in the pass that reads p anyway. */
#include "refine.h"

enum { DIRECTION = COMMON_VECTORS, PRODUCT, PRECONDITIONED, CG_VECTORS };

/* With a diagonal preconditioner, z is never written: each pass that needs it has r at hand. */
static void *KeptZ(const Solve *s)
{
  return s->route == PC_FUSED && s->block == 1 ? NULL : VectorOf(s, PRECONDITIONED);
}

static PetscInt CountVectors(PETSC_UNUSED const Solve *s)
{
  return CG_VECTORS;
}

static PetscErrorCode Resume(Solve *s, ColumnSet fresh)
{
  PetscFunctionBegin;
  if (fresh != ALL_COLUMNS) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ZeroArray(s, Inner(s, VectorOf(s, DIRECTION))));
  PetscCall(ZeroArray(s, Inner(s, VectorOf(s, PRODUCT))));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A fused preconditioner is applied at the end of an iteration, for free. Any other waits until the next is sure to run. */
static PetscErrorCode Iterate(Solve *s)
{
  void *r = VectorOf(s, RESIDUAL), *p = VectorOf(s, DIRECTION), *q = VectorOf(s, PRODUCT), *z = KeptZ(s);

  const Turn  turn    = {VectorOf(s, CORRECTION), p, z ? z : r, z ? NULL : s->d, FactorsFrom(s, CG_TURN)};
  Combination descent = {.y = r, .factors = FactorsFrom(s, CG_DESCENT), .x = r, .terms = q, .count = 1, .u = q, .sums = s->sums};

  PetscFunctionBegin;
  if (s->route != PC_FUSED || s->age == 0) {
    PetscCall(CombineAndPrecondition(s, (Combination){.y = r, .z = z, .u = q, .sums = s->sums}));
    PetscCall(TakeStep(s, STEP_CG_BETA, 0));
  }
  PetscCallESSLA(s->place.backend->krylov->turn(&s->place.run, &s->sweep, &turn));
  PetscCall(LogWork(s, 4));
  PetscCall(Multiply(s, p, q, p));
  PetscCall(TakeStep(s, STEP_CG_ALPHA, 0));
  if (s->route == PC_FUSED) descent.z = z;
  PetscCall(s->route == PC_FUSED ? CombineAndPrecondition(s, descent) : Combine(s, descent));
  PetscCall(TakeStep(s, STEP_CG_FINISH, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Settle(Solve *s, void *correction)
{
  return Combine(s, (Combination){.y       = correction,
                                  .factors = FactorsFrom(s, CG_SETTLEMENT),
                                  .x       = VectorOf(s, CORRECTION),
                                  .terms   = VectorOf(s, DIRECTION),
                                  .count   = 1});
}

const Method essla_cg = {.name              = "CG",
                         .keeps_directions  = PETSC_TRUE,
                         .minimises_error   = PETSC_TRUE,
                         .tolerable_drift   = 3e-3, /* more spoils the conjugacy of the directions */
                         .deepest_reduction = 1e-4,
                         .count_vectors     = CountVectors,
                         .resume            = Resume,
                         .iterate           = Iterate,
                         .settle            = Settle};
