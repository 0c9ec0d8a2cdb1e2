/* A plain V-cycle takes more iterations with each level, so some levels are visited twice for each visit of the one above. */
#include "multigrid.h"

/* They keep the work in proportion, and a GPU's launches few. */
enum { LEAST_SHRINKING = 4, MOST_DOUBLED_LEVELS = 3 };

/* A second visit corrects the first by its residual. If that residual's rounding errors, solved for, came near the solution's size,
   the cycle would be indefinite. One random sample of them must be this much smaller. */
#define MOST_DRIFT 2e-3

/* Any factor that changes how a product rounds. */
#define ROUNDING_FACTOR 1.37

/* Solves for the level's b, and gives the square of the solution's size. */
static PetscErrorCode SolveAndMeasure(const Pass *pass, PetscInt depth, double *square)
{
  const Level *level = &pass->mg->levels[depth];
  double       sums[2];

  PetscFunctionBegin;
  PetscCall(CycleBelow(pass, depth - 1));
  PetscCall(LevelOrthogonalise(pass->mg, level, 0, level->x, level->x, sums));
  *square = sums[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It is large where a region of a high coefficient floats in one of a low one. The errors are the difference between two products of
   one smooth vector. */
static PetscErrorCode MeasureDrift(const Pass *pass, PetscInt depth, double *drift)
{
  PC_ESSLA           *mg       = pass->mg;
  const Level        *level    = &mg->levels[depth];
  const SmootherRows *rows     = &level->smoother;
  const Blend         copy     = {.rows     = rows->rows,
                                  .columns  = 1,
                                  .x        = row_major(level->x, 1),
                                  .y        = row_major(level->spare, 1),
                                  .x_scalar = mg->scalar,
                                  .y_scalar = mg->scalar,
                                  .gain     = ROUNDING_FACTOR};
  const Fused         first    = plain_product(mg->scalar, 1, rows->weight / ROUNDING_FACTOR, level->spare, level->b);
  Fused               second   = plain_product(mg->scalar, 1, -rows->weight, level->x, level->b);
  double              solution = 0, errors = 0;

  PetscFunctionBegin;
  second.b = level->b;
  PetscCallESSLA(mg->place.backend->cycle->start(&mg->place.run, rows, level->b));
  PetscCall(SolveAndMeasure(pass, depth, &solution));
  PetscCallESSLA(mg->place.backend->vectors->blend(&mg->place.run, &copy));
  PetscCall(MultiplyAndCount(level->A, pass->operation, &first));
  PetscCall(MultiplyAndCount(level->A, pass->operation, &second));
  PetscCall(SolveAndMeasure(pass, depth, &errors));
  *drift = sqrt(errors / solution);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a prepared pass of one column. With rigid motions, a second visit repays even the second level's cost. */
PetscErrorCode PlanVisits(const Pass *pass)
{
  PC_ESSLA      *mg     = pass->mg;
  Level         *levels = mg->levels;
  const PetscInt first = mg->modes > mg->block ? 1 : 2, end = mg->level_count - 1;
  double         drift = 0;

  PetscFunctionBegin;
  for (PetscInt depth = 0; depth <= end; depth++) levels[depth].twice = PETSC_FALSE;
  if (first < end) PetscCall(MeasureDrift(pass, first, &drift));
  for (PetscInt depth = first, doubled = 0; depth < end && doubled < MOST_DOUBLED_LEVELS && drift < MOST_DRIFT; depth++) {
    levels[depth].twice = (PetscBool)(levels[depth].A->rows->N <= levels[depth - 1].A->rows->N / LEAST_SHRINKING);
    if (levels[depth].twice) doubled++;
  }
  mg->visits_planned = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}
