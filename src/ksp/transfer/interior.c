/* The prolongator and the Galerkin product of a rank's own block, on its device. */
#include "work.h"

static Tentative TentativeOf(const TransferWork *work)
{
  const Interior *interior = &work->interior;

  return (Tentative){
      .aggregates = &interior->aggregates, .modes = work->modes, .values = interior->tentative, .coarse = interior->coarse_modes};
}

static LevelRows OwnBlock(const TransferWork *work, const Operator *fine, const double *diagonal)
{
  return (LevelRows){.local = fine->blocks[LOCAL], .diagonal = diagonal, .block = work->block};
}

PetscErrorCode InteriorAggregate(TransferWork *work, const Operator *fine, const double *diagonal, double threshold)
{
  Aggregates *aggregates = &work->interior.aggregates;
  LevelRows   rows       = OwnBlock(work, fine, diagonal);

  PetscFunctionBegin;
  rows.remote = fine->blocks[REMOTE];
  PetscCall(PoolDeviceArray(&work->device, fine->rows->n, &aggregates->of_row));
  if (fine->rows->n > 0) PetscCallESSLA(work->place.backend->multigrid->aggregate(&work->place.run, &rows, threshold, aggregates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ReleaseMembers(TransferWork *work)
{
  Aggregates *aggregates = &work->interior.aggregates;

  if (aggregates->own) work->place.backend->multigrid->release_aggregates(aggregates);
  aggregates->own = NULL;
}

static PetscErrorCode FindEmptyPattern(const Place *place, Csr *pattern)
{
  const size_t bytes = ((size_t)pattern->rows + 1) * sizeof *pattern->row_start;

  PetscFunctionBegin;
  PetscCall(PlaceAllocate(place, bytes, (void *)&pattern->row_start));
  PetscCallESSLA(place->backend->vectors->zero(&place->run, (void *)pattern->row_start, bytes));
  PetscCall(PlaceAllocate(place, 0, (void *)&pattern->column));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* T, the coarse modes, and the pattern of Pd. */
PetscErrorCode InteriorAnalyse(TransferWork *work, const Operator *fine, const double *diagonal, const double *fine_modes)
{
  const MultigridBackend *backend  = work->place.backend->multigrid;
  const Execution        *run      = &work->place.run;
  const LevelRows         rows     = OwnBlock(work, fine, diagonal);
  Interior               *interior = &work->interior;
  Csr                    *p        = &interior->prolongator;

  PetscFunctionBegin;
  *p = (Csr){.rows = fine->rows->n, .columns = work->found->n};
  PetscCall(PoolDeviceArray(&work->device, (size_t)p->rows * (size_t)work->modes, &interior->tentative));
  PetscCall(PoolDeviceArray(&work->device, (size_t)p->columns * (size_t)work->modes, &interior->coarse_modes));
  if (p->columns > 0) {
    const Tentative tentative = TentativeOf(work);

    PetscCallESSLA(
        backend->factor_modes(run, &rows, &interior->aggregates, work->modes, fine_modes, interior->tentative, interior->coarse_modes));
    PetscCallESSLA(backend->find_prolongator(run, &rows, &tentative, (int32_t **)&p->row_start, (int32_t **)&p->column, &p->entries));
  } else PetscCall(FindEmptyPattern(&work->place, p));
  ReleaseMembers(work);
  PetscCall(PoolAllocate(&work->device, work->place.device, (size_t)p->entries * sizeof *p->value, (void *)&p->value));
  PetscCall(PoolCreateCore(&work->device, p, &interior->p));
  PetscCall(PoolCreateCore(&work->device, &fine->blocks[LOCAL], &interior->a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InteriorSmooth(TransferWork *work, const Operator *fine, const double *diagonal, double damping)
{
  const LevelRows rows      = OwnBlock(work, fine, diagonal);
  const Tentative tentative = TentativeOf(work);
  const Csr      *p         = &work->interior.prolongator;

  PetscFunctionBegin;
  if (p->entries > 0)
    PetscCallESSLA(work->place.backend->multigrid->smooth(&work->place.run, &rows, &tentative, damping, p, (double *)p->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Pd' Ad Pd. The first call also finds its pattern. */
PetscErrorCode InteriorMultiply(TransferWork *work, const Operator *fine)
{
  const MultigridBackend *backend  = work->place.backend->multigrid;
  Interior               *interior = &work->interior;
  int64_t                 multiplications;

  PetscFunctionBegin;
  if (backend->galerkin) {
    PetscCallESSLA(backend->galerkin(&work->place.run, &fine->blocks[LOCAL], &interior->prolongator, work->modes, &interior->coarse,
                                     &multiplications));
    PetscCall(PetscLogFlops(2.0 * (PetscLogDouble)multiplications));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (!interior->galerkin)
    PetscCall(WorkAnalyse(&work->device, ESSLA_PRODUCT_PTAP, interior->a, interior->p, &interior->galerkin, &interior->coarse));
  PetscCall(PoolCompute(&work->device, interior->galerkin, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void InteriorForgetTentative(TransferWork *work)
{
  Interior *interior = &work->interior;

  PoolRelease(&work->device, interior->tentative);
  PoolRelease(&work->device, interior->aggregates.of_row);
  interior->tentative         = NULL;
  interior->aggregates.of_row = NULL;
}

/* What the backend allocated. The pools hold the rest. */
void InteriorRelease(TransferWork *work)
{
  ReleaseMembers(work);
  PlaceRelease(&work->place, (void *)&work->interior.prolongator.row_start);
  PlaceRelease(&work->place, (void *)&work->interior.prolongator.column);
  if (work->interior.galerkin) return;
  PlaceRelease(&work->place, (void *)&work->interior.coarse.row_start);
  PlaceRelease(&work->place, (void *)&work->interior.coarse.column);
  PlaceRelease(&work->place, (void *)&work->interior.coarse.value);
}
