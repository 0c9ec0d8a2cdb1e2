/* The few rows of Ad, Ao and Pd that the seam reads, brought to the host, and Po. All four have the boundary's rows. */
#include "work.h"

enum { OUTSIDE = -1, MARKED = 0 };

static PetscErrorCode SelectMarkedRows(TransferWork *work, PetscInt rows)
{
  Boundary *boundary = &work->boundary;
  PetscInt *steps;

  PetscFunctionBegin;
  PetscCall(PoolHostArray(&work->host, rows, &boundary->row));
  boundary->count = 0;
  for (PetscInt row = 0; row < rows; row++) {
    if (boundary->place[row] == OUTSIDE) continue;
    boundary->place[row]             = boundary->count;
    boundary->row[boundary->count++] = row;
  }
  PetscCall(PoolHostArray(&work->host, boundary->count + 1, &steps));
  for (PetscInt k = 0; k <= boundary->count; k++) steps[k] = k;
  PetscCall(WorkCreateSelection(work, &(Pattern){boundary->count, rows, steps, boundary->row}, &boundary->selection));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MarkRowsWithEntries(TransferWork *work, const Csr *csr)
{
  const int32_t *start;

  PetscFunctionBegin;
  if (csr->entries == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(WorkBring(work, &work->host, csr->row_start, ((size_t)csr->rows + 1) * sizeof *start, (void *)&start));
  for (PetscInt row = 0; row < csr->rows; row++)
    if (start[row] < start[row + 1]) work->boundary.place[row] = MARKED;
  PoolRelease(&work->host, start);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of the selected rows. The pattern need not be symmetric, so it looks both ways. */
static PetscErrorCode MarkNeighbours(TransferWork *work)
{
  Boundary      *boundary = &work->boundary;
  EsslaProduct  *product;
  Csr            found;
  const int32_t *column;

  PetscFunctionBegin;
  PetscCall(WorkAnalyse(&work->device, ESSLA_PRODUCT_ABT, work->interior.a, boundary->selection, &product, &found));
  PetscCall(MarkRowsWithEntries(work, &found));
  PoolRelease(&work->device, product);
  PetscCall(WorkAnalyse(&work->device, ESSLA_PRODUCT_AB, boundary->selection, work->interior.a, &product, &found));
  PetscCall(WorkBring(work, &work->host, found.column, (size_t)found.entries * sizeof *column, (void *)&column));
  for (PetscInt k = 0; k < found.entries; k++) boundary->place[column[k]] = MARKED;
  PoolRelease(&work->host, column);
  PoolRelease(&work->device, product);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Pick(TransferWork *work, EsslaMatrix *matrix, Excerpt *excerpt)
{
  EsslaProduct *product;
  Csr           rows;

  PetscFunctionBegin;
  PetscCall(WorkAnalyse(&work->device, ESSLA_PRODUCT_AB, work->boundary.selection, matrix, &product, &rows));
  PetscCall(ExcerptCreate(work, &rows, product, excerpt));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An operator without ghosts has no second block, so this stands in for it. */
static PetscErrorCode PickNothing(TransferWork *work, Excerpt *excerpt)
{
  const PetscInt rows = work->boundary.count;
  PetscInt      *zeros;

  PetscFunctionBegin;
  PetscCall(PoolHostArray(&work->host, rows + 1, &zeros));
  PetscCall(PetscArrayzero(zeros, rows + 1));
  *excerpt = (Excerpt){.pattern = {rows, 0, zeros, zeros}};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PickRows(TransferWork *work, const Operator *fine, const PetscInt asked[], PetscInt asked_count)
{
  Boundary      *boundary = &work->boundary;
  const Csr     *remote   = &fine->blocks[REMOTE];
  const PetscInt rows     = fine->rows->n;

  PetscFunctionBegin;
  PetscCall(PoolHostArray(&work->host, rows, &boundary->place));
  for (PetscInt row = 0; row < rows; row++) boundary->place[row] = OUTSIDE;
  if (remote->entries > 0) {
    PetscCall(MarkRowsWithEntries(work, remote));
    PetscCall(SelectMarkedRows(work, rows));
    PetscCall(MarkNeighbours(work));
    PetscCall(PoolCreateCore(&work->device, remote, &boundary->remote));
  }
  for (PetscInt k = 0; k < asked_count; k++) boundary->place[asked[k] - fine->rows->rstart] = MARKED;
  PetscCall(SelectMarkedRows(work, rows));
  PetscCall(Pick(work, work->interior.a, &boundary->ad));
  PetscCall(Pick(work, work->interior.p, &boundary->pd));
  PetscCall(boundary->remote ? Pick(work, boundary->remote, &boundary->ao) : PickNothing(work, &boundary->ao));
  const size_t bytes = (size_t)boundary->count * sizeof(double);
  PetscCall(PoolAllocate(&work->device, work->place.device, bytes, (void *)&boundary->diagonal_on_device));
  PetscCall(WorkMirror(work, &work->host, boundary->diagonal_on_device, bytes, (void *)&boundary->diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. For each ghost, `bytes` of its owner's array on the device come to the host. */
static PetscErrorCode FetchGhosts(TransferWork *work, Operator *fine, size_t bytes, const void *owned, void *pointer)
{
  const size_t total   = bytes * (size_t)fine->blocks[REMOTE].columns;
  void        *fetched = NULL;

  PetscFunctionBegin;
  PetscCallAgreed(&work->host, PoolAllocate(&work->device, work->place.device, total, (void *)&fetched));
  PetscCall(OperatorFetchGhosts(fine, bytes, owned, fetched));
  PetscCallAgreed(&work->host, WorkBring(work, &work->host, fetched, total, pointer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Ao Tg, from each ghost's aggregate on its own rank and its row of T. A stalled level is not smoothed, and leaves Tg empty. */
static PetscErrorCode AnalyseOuterProlongator(TransferWork *work, const Operator *fine, const int32_t aggregate[], PetscScalar values[])
{
  Boundary      *boundary = &work->boundary;
  const PetscInt ghosts = boundary->ao.pattern.columns, modes = work->modes;
  PetscInt      *row_start, *column, entries = 0;
  Local          ao, tentative;
  Csr            po;

  PetscFunctionBegin;
  PetscCall(PoolHostArray(&work->host, ghosts + 1, &row_start));
  PetscCall(PoolHostArray(&work->host, (size_t)ghosts * (size_t)modes, &column));
  row_start[0] = 0;
  for (PetscInt ghost = 0, owner = 0; ghost < ghosts; row_start[++ghost] = entries) {
    if (aggregate[ghost] == NO_AGGREGATE || work->stalled) continue;
    while (fine->ghost_columns[ghost] >= fine->columns->range[owner + 1]) owner++;
    for (PetscInt mode = 0; mode < modes; mode++) {
      column[entries]   = work->found->range[owner] + aggregate[ghost] * modes + mode;
      values[entries++] = values[(size_t)ghost * (size_t)modes + (size_t)mode];
    }
  }
  PetscCall(
      LocalCreateCompact(&work->host, work->found, &(Pattern){ghosts, 0, row_start, column}, values, &boundary->po_columns, &tentative));
  PetscCall(LocalCreate(&work->host, &boundary->ao.pattern, boundary->ao.values, &ao));
  PetscCall(WorkAnalyse(&work->host, ESSLA_PRODUCT_AB, ao.core, tentative.core, &boundary->po.product, &po));
  PetscCall(WorkFetchPattern(work, ESSLA_DEVICE_CPU, &po, &boundary->po.pattern));
  boundary->po.values = (PetscScalar *)po.value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. `asked` lists, by their global numbers, the rank's rows that are other ranks' ghosts. */
PetscErrorCode BoundaryCreate(TransferWork *work, Operator *fine, const PetscInt asked[], PetscInt asked_count)
{
  const Interior *interior  = &work->interior;
  int32_t        *aggregate = NULL;
  PetscScalar    *tentative = NULL;

  PetscFunctionBegin;
  PetscCallAgreed(&work->host, PickRows(work, fine, asked, asked_count));
  PetscCall(FetchGhosts(work, fine, sizeof *aggregate, interior->aggregates.of_row, (void *)&aggregate));
  PetscCall(FetchGhosts(work, fine, (size_t)work->modes * sizeof *tentative, interior->tentative, (void *)&tentative));
  PetscCallAgreed(&work->host, AnalyseOuterProlongator(work, fine, aggregate, tentative));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Brings A's current values. */
PetscErrorCode BoundaryUpdate(TransferWork *work, const Operator *fine)
{
  const Boundary *boundary = &work->boundary;

  PetscFunctionBegin;
  if (boundary->remote) PetscCallESSLA(essla_matrix_set_values(boundary->remote, fine->blocks[REMOTE].value));
  PetscCall(ExcerptUpdate(work, &boundary->ad));
  PetscCall(ExcerptUpdate(work, &boundary->ao));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Brings Pd's current values, and computes Po's. */
PetscErrorCode BoundarySmooth(TransferWork *work, const double *diagonal, double damping)
{
  const Boundary *boundary = &work->boundary;
  const PetscInt *start    = boundary->po.pattern.row_start;

  PetscFunctionBegin;
  if (boundary->count == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ExcerptUpdate(work, &boundary->pd));
  PetscCallESSLA(essla_matrix_multiply(boundary->selection, ESSLA_NORMAL, diagonal, NULL, boundary->diagonal_on_device));
  PetscCall(WorkCopy(work, boundary->diagonal, boundary->diagonal_on_device, (size_t)boundary->count * sizeof *diagonal));
  PetscCall(PoolCompute(&work->host, boundary->po.product, NULL));
  for (PetscInt row = 0; row < boundary->count; row++)
    for (PetscInt k = start[row]; k < start[row + 1]; k++) boundary->po.values[k] *= -damping / boundary->diagonal[row];
  PetscFunctionReturn(PETSC_SUCCESS);
}
