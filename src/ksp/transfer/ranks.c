/* What more than one rank adds to a transfer: where the coarse rows go, and the interior and the seam joined there. The coarse rows keep
   their global numbers when they are gathered. The interior then changes ranks too, so it passes through the host like the seam. */
#include "work.h"

enum {
  STALLED_AGGREGATE = 2, /* nodes: with fewer on average, the ranks' boundaries cut most connections */
  STALLED_GATHERING = 4  /* ranks become one then, so a few levels mend any distribution */
};

static PetscInt RanksWithRows(const Place *place, PetscLayout layout)
{
  PetscInt count = 0;

  for (PetscMPIInt rank = 0; rank < place->ranks; rank++) count += layout->range[rank] < layout->range[rank + 1];
  return count;
}

/* Collective. Every rank knows all the ranges, so they all choose alike. */
PetscErrorCode RanksChooseLayout(TransferWork *work, const Operator *fine, const Coarsening *rules)
{
  const Place *place = &work->place;
  PetscMPIInt  rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(place->comm, &rank));
  PetscCall(
      PetscLayoutCreateFromSizes(place->comm, work->interior.aggregates.count * work->modes, PETSC_DECIDE, work->modes, &work->found));
  const PetscInt   rows = work->found->N, holders = RanksWithRows(place, work->found);
  const PetscInt64 aggregates = rows / work->modes;
  PetscInt64       wanted     = rows <= rules->coarsest_rows ? 1 : rows / PetscMax(rules->rows_per_rank, 1);

  work->stalled = (PetscBool)(holders > 1 && aggregates * STALLED_AGGREGATE > fine->rows->N / work->block);
  if (work->stalled) wanted = PetscMin(wanted, holders / STALLED_GATHERING);
  wanted        = PetscMax(wanted, 1);
  work->gathers = (PetscBool)(wanted < holders);
  if (!work->gathers) {
    PetscCall(PetscLayoutReference(work->found, &work->layout));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  /* The ranks that stay are spread out, to use every node's memory. */
  const PetscInt64 before = divide_up(rank * wanted, place->ranks), after = divide_up((rank + 1) * wanted, place->ranks);
  const PetscInt   share = (PetscInt)(aggregates * after / wanted - aggregates * before / wanted);
  PetscCall(PetscLayoutCreateFromSizes(place->comm, share * work->modes, rows, work->modes, &work->layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AssembleProlongator(TransferWork *work)
{
  const Boundary *boundary = &work->boundary;
  const Csr      *pd       = &work->interior.prolongator;
  Excerpt        *gathered = &work->gathered_prolongator;
  Sum            *sum      = &work->prolongator.sum;

  PetscFunctionBegin;
  PetscCall(AssemblyBegin(work, pd->rows, BLOCKS, &work->prolongator));
  sum->pieces[sum->piece_count++] = (Piece){.pattern      = boundary->po.pattern,
                                            .rows.list    = boundary->row,
                                            .columns.list = boundary->po_columns.global,
                                            .values       = boundary->po.values};
  if (work->gathers) {
    PetscCall(ExcerptCreate(work, pd, NULL, gathered));
    sum->pieces[sum->piece_count++] =
        (Piece){.pattern = gathered->pattern, .columns.shift = work->found->rstart, .values = gathered->values};
  }
  PetscCall(AssemblyEnd(work, work->gathers ? NULL : pd, &work->prolongator));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The global numbers of the coarse rows of the rank's own aggregates. */
static const PetscInt *FoundRows(const TransferWork *work)
{
  return work->seam.columns.global + work->seam.columns.first_own;
}

static PetscErrorCode EndCoarse(TransferWork *work)
{
  const Csr *bulk = work->gathers ? NULL : &work->interior.coarse;
  Sum       *sum  = &work->coarse.sum;

  PetscFunctionBegin;
  if (bulk && sum->piece_count > 0 && work->place.device == ESSLA_DEVICE_CPU) {
    /* It is on the host already, so it needs no stack. */
    sum->bulk  = &sum->pieces[sum->piece_count++];
    *sum->bulk = (Piece){.columns.shift = work->layout->rstart, .values = bulk->value};
    PetscCall(WorkFetchPattern(work, ESSLA_DEVICE_CPU, bulk, &sum->bulk->pattern));
    bulk = NULL;
  }
  PetscCall(AssemblyEnd(work, bulk, &work->coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
static PetscErrorCode AssembleCoarse(TransferWork *work)
{
  Pool    *host     = &work->host;
  Excerpt *gathered = &work->gathered_coarse;
  Sum     *sum      = &work->coarse.sum;

  PetscFunctionBegin;
  PetscCallAgreed(host, AssemblyBegin(work, work->layout->n, 2 * work->place.ranks, &work->coarse));
  if (work->gathers) {
    PetscCallAgreed(host, ExcerptCreate(work, &work->interior.coarse, NULL, gathered));
    const Term term = {
        .rows.list = FoundRows(work), .columns.shift = work->found->rstart, .pattern = gathered->pattern, .values = gathered->values};
    PetscCall(ParallelCollectTerm(host, &term, work->layout, &work->gathered_arrivals, sum));
  }
  PetscCall(ParallelCollectTerm(host, &work->seam.term, work->layout, &work->seam.arrivals, sum));
  PetscCallAgreed(host, EndCoarse(work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. The coarse modes go where their rows do. */
static PetscErrorCode GatherModes(TransferWork *work, double **modes)
{
  const size_t row_bytes = (size_t)work->modes * sizeof **modes;
  Pool        *host      = &work->host;
  Exchange     values    = {0};
  double      *sent = NULL, *received = NULL;

  PetscFunctionBegin;
  PetscCallAgreed(host, ExchangeCreate(host, &values));
  for (PetscMPIInt other = 0; other < values.ranks; other++) {
    const PetscLayout own[]    = {work->found, work->layout};
    const Slices      slices[] = {values.sent, values.received};

    for (int side = 0; side < 2; side++) {
      const PetscInt *range = own[!side]->range + other, first = own[side]->rstart, end = own[side]->rend;

      slices[side].offset[other] = work->modes * (PetscClipInterval(range[0], first, end) - first);
      slices[side].count[other]  = work->modes * (PetscClipInterval(range[1], first, end) - first) - slices[side].offset[other];
    }
  }
  PetscCallAgreed(host, WorkBring(work, host, *modes, (size_t)work->found->n * row_bytes, (void *)&sent));
  PetscCallAgreed(host, PoolAllocate(host, ESSLA_DEVICE_CPU, (size_t)work->layout->n * row_bytes, (void *)&received));
  PetscCall(ExchangeSend(host, &values, MPI_DOUBLE, sent, received));
  PetscCallAgreed(host, WorkBring(work, &work->device, received, (size_t)work->layout->n * row_bytes, (void *)modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. After the interior's patterns, those of both operators. */
PetscErrorCode RanksAnalyse(TransferWork *work, Operator *fine, double **coarse_modes)
{
  PetscFunctionBegin;
  PetscCall(SeamCreate(work, fine));
  PetscCallAgreed(&work->host, AssembleProlongator(work));
  PetscCall(AssembleCoarse(work));
  if (work->gathers) PetscCall(GatherModes(work, coarse_modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Smooth(TransferWork *work, const double *diagonal, double damping)
{
  PetscFunctionBegin;
  PetscCall(BoundarySmooth(work, diagonal, damping));
  PetscCall(ExcerptUpdate(work, &work->gathered_prolongator));
  PetscCall(AssemblyUpdate(work, &work->prolongator));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. After the interior's values, those of the operators. */
PetscErrorCode RanksCompute(TransferWork *work, const Operator *fine, const double *diagonal, double damping)
{
  const Pool *host = &work->host;

  PetscFunctionBegin;
  PetscCallAgreed(host, BoundaryUpdate(work, fine));
  if (work->smooths) {
    PetscCallAgreed(host, Smooth(work, diagonal, damping));
    PetscCall(SeamUpdateProlongator(work));
  }
  PetscCallAgreed(host, SeamMultiply(work));
  PetscCall(ShipmentSend(host, &work->seam.arrivals, work->seam.term.values));
  if (work->gathers) {
    PetscCallAgreed(host, ExcerptUpdate(work, &work->gathered_coarse));
    PetscCall(ShipmentSend(host, &work->gathered_arrivals, work->gathered_coarse.values));
  }
  PetscCallAgreed(host, AssemblyUpdate(work, &work->coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}
