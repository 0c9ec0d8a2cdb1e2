/* The cycle. Each Chebyshev step, residual, restriction and correction is one fused product. */
#include "multigrid.h"

/* The smoother damps the eigenvalues from this share of the largest on, and leaves the rest to the coarser levels. */
#define SMOOTHED_SHARE 0.18

/* One level's part in a pass: it solves (weight A) x = b. Each Chebyshev step writes to `other`, and then swaps the two. */
typedef struct {
  const Pass *pass;
  PetscInt    depth;
  double      weight;
  const void *b;
  void       *newest, *other;
} Visit;

PetscErrorCode MultiplyAndCount(Operator *A, EsslaOperation operation, const Fused *product)
{
  const double flops = 2 * ((double)A->blocks[LOCAL].entries + A->blocks[REMOTE].entries) * product->columns;

  PetscFunctionBegin;
  PetscCall(OperatorMultiply(A, operation, product));
  if (A->place.device == ESSLA_DEVICE_CUDA) PetscCall(PetscLogGpuFlops(flops));
  else PetscCall(PetscLogFlops(flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* other = b - weight A newest */
static Fused Residual(const Visit *visit)
{
  Fused product = plain_product(visit->pass->mg->scalar, visit->pass->columns, -visit->weight, visit->newest, visit->other);

  product.b = visit->b;
  return product;
}

/* y = gain d x */
static PetscErrorCode Scale(const Visit *visit, double gain, const void *d, const void *x, void *y)
{
  const PC_ESSLA *mg      = visit->pass->mg;
  const PetscInt  columns = visit->pass->columns;
  const Blend     blend   = {.rows     = mg->levels[visit->depth].smoother.rows,
                             .columns  = columns,
                             .x        = row_major(x, columns),
                             .y        = row_major(y, columns),
                             .x_scalar = mg->scalar,
                             .y_scalar = mg->scalar,
                             .gain     = gain,
                             .d        = d};

  PetscFunctionBegin;
  PetscCallESSLA(mg->place.backend->vectors->blend(&mg->place.run, &blend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x' = x + momentum (x - the x before) + gain D^-1 (b - A x). From zero, the first step needs no product. */
static PetscErrorCode Smooth(Visit *visit, PetscBool from_zero)
{
  const PC_ESSLA *mg    = visit->pass->mg;
  const Level    *level = &mg->levels[visit->depth];
  const double    top = LevelUpperBound(level), centre = top * (1 + SMOOTHED_SHARE) / 2, half_width = top - centre;
  double          ratio = half_width / centre; /* of one Chebyshev polynomial to the next, at zero */

  PetscFunctionBegin;
  for (PetscInt k = 0; k < mg->settings.degree; k++) {
    double gain = 1 / centre, momentum = 0;
    if (k > 0) {
      const double next = 1 / (2 * centre / half_width - ratio);
      gain              = 2 * next / half_width;
      momentum          = next * ratio;
      ratio             = next;
    }
    Fused step = Residual(visit);
    step.gain  = gain * level->smoother.weight / visit->weight;
    step.d     = level->smoother.d;
    step.own   = 1 + momentum;
    if (k > (from_zero ? 1 : 0)) {
      step.z    = visit->other;
      step.keep = -momentum;
    }
    if (k == 0 && from_zero) PetscCall(Scale(visit, step.gain, step.d, step.b, step.y));
    else PetscCall(MultiplyAndCount(level->A, visit->pass->operation, &step));
    visit->other  = visit->newest;
    visit->newest = step.y;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* NOLINTBEGIN(misc-no-recursion): one call for each level */

/* newest += P (what the coarser levels make of P' times the residual) */
static PetscErrorCode Correct(const Visit *visit)
{
  const Pass  *pass  = visit->pass;
  PC_ESSLA    *mg    = pass->mg;
  const Level *level = &mg->levels[visit->depth], *coarse = level + 1;
  const Fused  residual    = Residual(visit);
  const Fused  restriction = plain_product(mg->scalar, pass->columns, coarse->smoother.weight / visit->weight, visit->other, coarse->b);
  Fused        correction  = plain_product(mg->scalar, pass->columns, 1, coarse->x, visit->newest);

  PetscFunctionBegin;
  correction.z    = visit->newest;
  correction.keep = 1;
  PetscCall(MultiplyAndCount(level->A, pass->operation, &residual));
  PetscCall(MultiplyAndCount(level->transfer.prolongator, ESSLA_TRANSPOSE, &restriction));
  PetscCall(visit->depth == 0 && mg->graphs[pass->operation].executable ? GraphLaunch(pass) : CycleBelow(pass, visit->depth));
  PetscCall(MultiplyAndCount(level->transfer.prolongator, ESSLA_NORMAL, &correction));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The steps come in pairs, so the result is where the visit began. */
static PetscErrorCode Improve(Visit *visit, PetscBool from_zero)
{
  PetscFunctionBegin;
  PetscCall(Smooth(visit, from_zero));
  if (visit->depth + 1 < visit->pass->mg->level_count) PetscCall(Correct(visit));
  PetscCall(Smooth(visit, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A visit falls short of the solution, so a second starts from twice the first's. An error that one reduces to 1 - t then falls to
   (1 - t) (1 - 2 t), which keeps the cycle symmetric and definite. */
static PetscErrorCode Solve(const Pass *pass, PetscInt depth, double weight, const void *b, void *x)
{
  const PC_ESSLA *mg    = pass->mg;
  Visit           visit = {pass, depth, weight, b, x, mg->levels[depth].spare};

  PetscFunctionBegin;
  PetscCall(LevelIsSolved(mg, depth) ? CoarseSolve(pass, weight, b, x) : Improve(&visit, PETSC_TRUE));
  if (mg->levels[depth].twice) {
    PetscCall(Scale(&visit, 2, NULL, x, x));
    PetscCall(Improve(&visit, PETSC_FALSE));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All that lies between a level's restriction and its correction. */
PetscErrorCode CycleBelow(const Pass *pass, PetscInt depth)
{
  const Level *coarse = &pass->mg->levels[depth + 1];

  return Solve(pass, depth + 1, coarse->smoother.weight, coarse->b, coarse->x);
}

/* NOLINTEND(misc-no-recursion) */

/* For (weight A) x = b. With A' for A on every level, it is the exact transpose. */
PetscErrorCode CycleRun(const Pass *pass, double weight, const void *b, void *x)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(essla_multigrid_events.cycle, 0, 0, 0, 0));
  PetscCall(Solve(pass, 0, weight, b, x));
  PetscCall(PetscLogEventEnd(essla_multigrid_events.cycle, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After any change to the levels. */
void CycleForget(PC_ESSLA *mg)
{
  for (int operation = 0; operation < 2; operation++) {
    mg->prepared_columns[operation] = 0;
    GraphDestroy(&mg->graphs[operation]);
  }
}

PetscErrorCode CyclePrepareLevel(const Pass *pass, PetscInt depth)
{
  PC_ESSLA *mg = pass->mg;

  PetscFunctionBegin;
  PetscCall(LevelPrepare(pass, &mg->levels[depth]));
  PetscCall(OperatorPrepare(mg->levels[depth].A, pass->operation, mg->scalar, pass->columns, 2 * mg->settings.degree * EXPECTED_CYCLES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With several modes, a prolongator is the largest array of a set-up, and its rows are long enough for a CPU to read in place. */
static PetscInt ProlongatorsProducts(const Pass *pass)
{
  return pass->mg->place.device == ESSLA_DEVICE_CPU && pass->mg->modes > 1 && pass->columns == 1 ? 1 : EXPECTED_CYCLES;
}

/* Allocates and packs all that passes of this kind need. */
PetscErrorCode CyclePrepare(const Pass *pass)
{
  PC_ESSLA *mg = pass->mg;

  PetscFunctionBegin;
  if (mg->prepared_columns[pass->operation] != pass->columns) {
    const PetscInt of_other = mg->prepared_columns[!pass->operation];

    CycleForget(mg);
    for (PetscInt depth = 0; depth < mg->level_count; depth++) {
      PetscCall(LevelIsSolved(mg, depth) ? LevelPrepare(pass, &mg->levels[depth]) : CyclePrepareLevel(pass, depth));
      for (int operation = 0; operation < 2 && depth + 1 < mg->level_count; operation++)
        PetscCall(
            OperatorPrepare(mg->levels[depth].transfer.prolongator, operation, mg->scalar, pass->columns, ProlongatorsProducts(pass)));
    }
    mg->prepared_columns[pass->operation] = pass->columns;
    if (of_other == pass->columns) mg->prepared_columns[!pass->operation] = of_other;
  }
  if (!mg->visits_planned) PetscCall(PlanVisits(&(Pass){mg, pass->operation, 1}));
  if (!mg->graphs[pass->operation].executable) PetscCall(GraphCapture(pass));
  PetscFunctionReturn(PETSC_SUCCESS);
}
