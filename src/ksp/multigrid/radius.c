/* The largest eigenvalue of D^-1 A: Lanczos's estimate from below, and Gershgorin's bound from above. */
#include "multigrid.h"
#include <petscblaslapack.h>

/* So many steps come within about 5% of the top of a spectrum, and find a lone eigenvalue that is 20% above the rest. */
enum { LANCZOS_STEPS = 10 };
#define SAFETY 1.1

/* A new direction this short is rounding error: the vectors so far span all that the start reaches. */
#define BREAKDOWN 1e-4

typedef struct {
  PetscBLASInt size;
  double       diagonal[LANCZOS_STEPS], beside[LANCZOS_STEPS];
} Tridiagonal;

static PetscErrorCode FindRadius(Tridiagonal matrix, double *radius)
{
  PetscBLASInt one = 1, info;
  double       unused;

  PetscFunctionBegin;
  PetscCallBLAS("LAPACKsteqr", LAPACKsteqr_("N", &matrix.size, matrix.diagonal, matrix.beside, &unused, &one, &unused, &info));
  PetscCheck(info == 0, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK's steqr failed with %d", (int)info);
  *radius = PetscMax(-matrix.diagonal[0], matrix.diagonal[matrix.size - 1]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* u -= shift v; then the sums are (u, v) and (u, u). */
PetscErrorCode LevelOrthogonalise(PC_ESSLA *mg, const Level *level, double shift, const void *v, void *u, double sums[2])
{
  const Place *place = &mg->place;

  PetscFunctionBegin;
  PetscCallESSLA(place->backend->cycle->orthogonalise(&place->run, &level->smoother, shift, v, u, mg->scalars->scratch, mg->scalars->sums));
  PetscCallESSLA(place->backend->copy(&place->run, sums, mg->scalars->sums, 2 * sizeof *sums));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_SUM, place->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

double LevelUpperBound(const Level *level)
{
  return PetscMax(PetscMin(SAFETY * level->radius, level->facts[RADIUS_BOUND]), 1);
}

/* The vectors keep their lengths, which the next product divides out. The trace shows that the radius is at least 1. */
PetscErrorCode LevelEstimateRadius(PC_ESSLA *mg, Level *level)
{
  const SmootherRows *rows   = &level->smoother;
  const double        bound  = PetscMax(level->facts[RADIUS_BOUND], 1);
  void               *newest = level->x, *other = level->spare;
  Tridiagonal         matrix = {0};
  double              sums[2], earlier_length = 0;

  PetscFunctionBegin;
  PetscCallESSLA(mg->place.backend->cycle->start(&mg->place.run, rows, newest));
  PetscCall(LevelOrthogonalise(mg, level, 0, newest, newest, sums));
  double length = sqrt(sums[1]);
  level->radius = 1;
  for (int step = 0; step < LANCZOS_STEPS && length > (step ? BREAKDOWN : 0) && SAFETY * level->radius < bound; step++) {
    Fused product = plain_product(rows->scalar, 1, rows->weight, newest, other);
    product.gain  = 1 / length;
    product.d     = rows->d;
    if (step > 0) {
      product.z    = other;
      product.keep = -length / earlier_length;
    }
    PetscCall(MultiplyAndCount(level->A, ESSLA_NORMAL, &product));
    PetscCall(LevelOrthogonalise(mg, level, 0, newest, other, sums));
    matrix.diagonal[matrix.size++] = sums[0] / length;
    if (isfinite(sums[0] + sums[1])) PetscCall(FindRadius(matrix, &level->radius));
    else level->radius = bound;
    if (step + 1 < LANCZOS_STEPS) PetscCall(LevelOrthogonalise(mg, level, matrix.diagonal[step] / length, newest, other, sums));
    earlier_length      = length;
    matrix.beside[step] = length = sqrt(sums[1]);
    other                        = newest;
    newest                       = product.y;
  }
  level->radius = PetscMax(PetscMin(level->radius, bound), 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}
