/* BiCGStab, preconditioned from the right. */
#include "refine.h"

/* The terms of each combination are neighbours. */
enum { FIRST_PRODUCT = COMMON_VECTORS, SECOND_PRODUCT, FIRST_STEP, SECOND_STEP, DIRECTION, SHADOW, BCGS_VECTORS };

static PetscInt CountVectors(PETSC_UNUSED const Solve *s)
{
  return BCGS_VECTORS;
}

static PetscErrorCode Resume(Solve *s, ColumnSet fresh)
{
  void *r = VectorOf(s, RESIDUAL), *shadow = VectorOf(s, SHADOW);

  PetscFunctionBegin;
  if (fresh == ALL_COLUMNS) {
    PetscCall(ZeroArray(s, Inner(s, VectorOf(s, DIRECTION))));
    PetscCall(ZeroArray(s, Inner(s, VectorOf(s, FIRST_PRODUCT))));
  }
  PetscCall(BlendColumns(s, fresh, Inner(s, r), NULL, 0, Inner(s, shadow)));
  PetscCall(Combine(s, (Combination){.y = r, .u = shadow, .sums = s->sums}));
  PetscCall(TakeStep(s, STEP_BCGS_BETA, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = factors y + factors terms, by the vectors' numbers. */
static Combination Update(const Solve *s, PetscInt y, PetscInt factors, PetscInt terms, PetscInt count)
{
  return (Combination){
      .y = VectorOf(s, y), .factors = FactorsFrom(s, factors), .x = VectorOf(s, y), .terms = VectorOf(s, terms), .count = count};
}

static PetscErrorCode Iterate(Solve *s)
{
  Combination direction   = Update(s, DIRECTION, BCGS_DIRECTION, RESIDUAL, 2);
  Combination first_half  = Update(s, RESIDUAL, BCGS_FIRST_HALF, FIRST_PRODUCT, 1);
  Combination second_half = Update(s, RESIDUAL, BCGS_SECOND_HALF, SECOND_PRODUCT, 1);

  PetscFunctionBegin;
  direction.z = VectorOf(s, FIRST_STEP);
  PetscCall(CombineAndPrecondition(s, direction));
  PetscCall(Multiply(s, direction.z, VectorOf(s, FIRST_PRODUCT), VectorOf(s, SHADOW)));
  PetscCall(TakeStep(s, STEP_BCGS_ALPHA, 0));

  first_half.z = VectorOf(s, SECOND_STEP);
  PetscCall(CombineAndPrecondition(s, first_half));
  PetscCall(Multiply(s, first_half.z, VectorOf(s, SECOND_PRODUCT), NULL));
  PetscCall(Combine(s, (Combination){.y = VectorOf(s, SECOND_PRODUCT), .u = VectorOf(s, RESIDUAL), .sums = s->sums}));
  PetscCall(TakeStep(s, STEP_BCGS_OMEGA, 0));

  second_half.u    = VectorOf(s, SHADOW);
  second_half.sums = s->sums;
  PetscCall(Combine(s, Update(s, CORRECTION, BCGS_CORRECTION, FIRST_STEP, 2)));
  PetscCall(Combine(s, second_half));
  PetscCall(TakeStep(s, STEP_BCGS_FINISH, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Settle(Solve *s, void *correction)
{
  void *e = VectorOf(s, CORRECTION);

  return BlendColumns(s, correction == e ? 0 : ALL_COLUMNS, Inner(s, e), NULL, 0, Inner(s, correction));
}

const Method essla_bcgs = {.name              = "BiCGStab",
                           .keeps_directions  = PETSC_TRUE,
                           .tolerable_drift   = 3e-3,
                           .deepest_reduction = 1e-4,
                           .count_vectors     = CountVectors,
                           .resume            = Resume,
                           .iterate           = Iterate,
                           .settle            = Settle};
