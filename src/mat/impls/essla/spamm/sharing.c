/* Sharing rows of patches between the ranks, by their tile products. Neighbouring rows need much the same tiles, so each rank gets
   a run of them if that is even enough. Otherwise the heaviest row goes to the idlest rank, again and again. */
#include "spamm.h"

static const double EVEN_ENOUGH = 1.05;

static double ShareInRuns(PetscInt rows, const PetscReal work[], double mean, PetscMPIInt ranks, PetscMPIInt worker[])
{
  double before = 0, load = 0, most = 0;

  for (PetscInt row = 0; row < rows; before += work[row++]) {
    worker[row] = (PetscMPIInt)PetscMin((before + work[row] / 2) / mean, ranks - 1);
    load        = work[row] + (row > 0 && worker[row] == worker[row - 1] ? load : 0);
    most        = PetscMax(most, load);
  }
  return most / mean;
}

static PetscErrorCode ShareByWeight(PetscInt rows, const PetscReal work[], double mean, PetscMPIInt ranks, PetscMPIInt worker[],
                                    double *imbalance)
{
  PetscInt  *order;
  PetscReal *load;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(rows, &order, ranks, &load));
  for (PetscInt row = 0; row < rows; row++) order[row] = row;
  const PetscErrorCode error = PetscSortRealWithPermutation(rows, work, order);
  *imbalance                 = 0;
  for (PetscInt k = rows - 1; k >= 0; k--) {
    PetscMPIInt idlest = 0;

    for (PetscMPIInt rank = 1; rank < ranks; rank++) idlest = load[rank] < load[idlest] ? rank : idlest;
    worker[order[k]] = idlest;
    load[idlest] += work[order[k]];
    *imbalance = PetscMax(*imbalance, load[idlest] / mean);
  }
  PetscCall(PetscFree2(order, load));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpammShareRows(PetscInt rows, const PetscReal work[], PetscMPIInt ranks, PetscMPIInt worker[], double *imbalance)
{
  double all = 0, by_weight = 0;

  PetscFunctionBegin;
  for (PetscInt row = 0; row < rows; row++) all += work[row];
  const double mean = PetscMax(all, 1) / ranks, in_runs = ShareInRuns(rows, work, mean, ranks, worker);
  *imbalance = PetscMax(in_runs, 1);
  if (in_runs <= EVEN_ENOUGH) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ShareByWeight(rows, work, mean, ranks, worker, &by_weight));
  if (by_weight < in_runs) *imbalance = by_weight;
  else (void)ShareInRuns(rows, work, mean, ranks, worker);
  PetscFunctionReturn(PETSC_SUCCESS);
}
