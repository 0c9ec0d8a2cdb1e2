/* The halo exchange. A GPU's rows pass through the host, which works with any MPI. */
#include "ghosts.h"

/* The ghosts rise, so each owner's lie together. */
static PetscErrorCode FindOwners(PetscLayout columns, PetscInt count, const PetscInt ghost_columns[], Ghosts **ghosts)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(ghosts));
  Neighbours *owners = &(*ghosts)->sides[OWNERS];
  PetscCall(PetscCalloc2(PetscMin(count, columns->size), &owners->ranks, PetscMin(count, columns->size) + 1, &owners->start));
  for (PetscInt k = 0; k < count; k++) {
    if (k == 0 || ghost_columns[k] >= columns->range[owners->ranks[owners->count - 1] + 1])
      PetscCall(PetscLayoutFindOwner(columns, ghost_columns[k], &owners->ranks[owners->count++]));
    owners->start[owners->count]++;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void AddUpCounts(Neighbours *side)
{
  for (PetscMPIInt k = 0; k < side->count; k++) side->start[k + 1] += side->start[k];
}

static PetscErrorCode KeepReaders(PetscMPIInt count, const PetscMPIInt ranks[], const PetscInt rows[], Ghosts *ghosts)
{
  Neighbours *readers = &ghosts->sides[READERS];

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(count, &readers->ranks, count + 1, &readers->start));
  readers->count = count;
  PetscCall(PetscArraycpy(readers->ranks, ranks, count));
  PetscCall(PetscArraycpy(readers->start + 1, rows, count));
  AddUpCounts(readers);
  PetscCall(PetscMalloc1(ghosts->sides[OWNERS].count + count, &ghosts->requests));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Until now, the owners' starts hold their counts. */
static PetscErrorCode FindReaders(MPI_Comm comm, Ghosts *ghosts)
{
  Neighbours *owners = &ghosts->sides[OWNERS];
  PetscMPIInt count, *ranks;
  PetscInt   *rows;

  PetscFunctionBegin;
  PetscCall(PetscCommBuildTwoSided(comm, 1, MPIU_INT, owners->count, owners->ranks, owners->start + 1, &count, &ranks, &rows));
  AddUpCounts(owners);
  PetscCall(PetscSortMPIIntWithIntArray(count, ranks, rows));
  const PetscErrorCode error = KeepReaders(count, ranks, rows, ghosts);
  PetscCall(PetscFree(ranks));
  PetscCall(PetscFree(rows));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListGhosts(const Place *place, const PetscInt ghost_columns[], Ghosts *ghosts)
{
  const Neighbours *owners = &ghosts->sides[OWNERS];

  PetscFunctionBegin;
  PetscCall(GhostsReserve(place, ghosts, sizeof(PetscInt)));
  PetscCallESSLA(place->backend->copy(&place->run, owners->rows, ghost_columns, (size_t)RowsOf(owners) * sizeof(PetscInt)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first exchange tells the owners which of their columns are read. */
static PetscErrorCode AskForColumns(const Place *place, PetscLayout columns, Ghosts *ghosts)
{
  const Neighbours *readers = &ghosts->sides[READERS];
  const size_t      bytes   = (size_t)RowsOf(readers) * sizeof(int32_t);

  PetscFunctionBegin;
  PetscCall(GhostsSend(place, ghosts, OWNERS, sizeof(PetscInt)));
  PetscCall(PetscMalloc(bytes, &ghosts->read_columns));
  for (PetscInt k = 0; k < RowsOf(readers); k++)
    ghosts->read_columns[k] = (int32_t)(((const PetscInt *)readers->on_host)[k] - columns->rstart);
  PetscCall(PlaceAllocate(place, bytes, &ghosts->read_columns_on_device));
  PetscCallESSLA(place->backend->copy(&place->run, ghosts->read_columns_on_device, ghosts->read_columns, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostsCreate(const Place *place, PetscLayout columns, PetscInt count, const PetscInt ghost_columns[], Ghosts **ghosts)
{
  PetscFunctionBegin;
  PetscCall(MatESSLAAgree(place->comm, FindOwners(columns, count, ghost_columns, ghosts)));
  PetscCall(PetscCommGetNewTag(place->comm, &(*ghosts)->tag));
  PetscCall(MatESSLAAgree(place->comm, FindReaders(place->comm, *ghosts)));
  PetscCall(MatESSLAAgree(place->comm, ListGhosts(place, ghost_columns, *ghosts)));
  PetscCall(MatESSLAAgree(place->comm, AskForColumns(place, columns, *ghosts)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreeRows(const Place *place, Neighbours *side)
{
  PetscFunctionBegin;
  if (place->device != ESSLA_DEVICE_CPU) PetscCall(PetscFree(side->on_host));
  PlaceRelease(place, &side->rows);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostsDestroy(const Place *place, Ghosts **ghosts)
{
  PetscFunctionBegin;
  if (!*ghosts) PetscFunctionReturn(PETSC_SUCCESS);
  for (Neighbours *side = (*ghosts)->sides; side < (*ghosts)->sides + SIDES; side++) {
    PetscCall(FreeRows(place, side));
    PetscCall(PetscFree2(side->ranks, side->start));
  }
  PlaceRelease(place, &(*ghosts)->read_columns_on_device);
  PetscCall(PetscFree((*ghosts)->read_columns));
  PetscCall(PetscFree((*ghosts)->requests));
  PetscCall(PetscFree(*ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostsReserve(const Place *place, Ghosts *ghosts, size_t bytes)
{
  PetscFunctionBegin;
  if (bytes <= ghosts->room) PetscFunctionReturn(PETSC_SUCCESS);
  ghosts->room = 0;
  for (Neighbours *side = ghosts->sides; side < ghosts->sides + SIDES; side++) {
    PetscCall(FreeRows(place, side));
    PetscCall(PlaceAllocate(place, (size_t)RowsOf(side) * bytes, &side->rows));
    if (place->device == ESSLA_DEVICE_CPU) side->on_host = side->rows;
    else PetscCall(PetscMalloc((size_t)RowsOf(side) * bytes, &side->on_host));
  }
  ghosts->room = bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostsGather(const Place *place, Ghosts *ghosts, size_t bytes, const void *owned)
{
  const Neighbours *readers = &ghosts->sides[READERS];

  PetscFunctionBegin;
  PetscCallESSLA(
      place->backend->vectors->gather(&place->run, RowsOf(readers), ghosts->read_columns_on_device, bytes, owned, readers->rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static char *MessageOf(const Neighbours *side, int k, size_t bytes)
{
  return (char *)side->on_host + (size_t)side->start[k] * bytes;
}

static PetscErrorCode CountWords(const Neighbours *side, int k, size_t bytes, PetscMPIInt *words)
{
  PetscFunctionBegin;
  const size_t count = (size_t)(side->start[k + 1] - side->start[k]) * bytes / sizeof(int32_t);
  PetscCheck(count <= INT_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP, "The halo for rank %d is too large for one message", side->ranks[k]);
  *words = (PetscMPIInt)count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostsSendBegin(const Place *place, Ghosts *ghosts, int side, size_t bytes)
{
  const Neighbours *to = &ghosts->sides[side], *from = &ghosts->sides[!side];
  MPI_Request      *request = ghosts->requests;
  PetscMPIInt       words   = 0;

  PetscFunctionBegin;
  for (int k = 0; k < from->count; k++) {
    PetscCall(CountWords(from, k, bytes, &words));
    PetscCallMPI(MPI_Irecv(MessageOf(from, k, bytes), words, MPI_INT32_T, from->ranks[k], ghosts->tag, place->comm, request++));
  }
  const EsslaStatus status = to->count > 0 && to->on_host != to->rows
                                 ? place->backend->copy(&place->run, to->on_host, to->rows, (size_t)RowsOf(to) * bytes)
                                 : ESSLA_OK;
  for (int k = 0; k < to->count; k++) {
    PetscCall(CountWords(to, k, bytes, &words));
    PetscCallMPI(MPI_Isend(MessageOf(to, k, bytes), words, MPI_INT32_T, to->ranks[k], ghosts->tag, place->comm, request++));
  }
  PetscCallESSLA(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostsSendEnd(const Place *place, Ghosts *ghosts, int side, size_t bytes)
{
  const Neighbours *from = &ghosts->sides[!side];

  PetscFunctionBegin;
  PetscCallMPI(MPI_Waitall(ghosts->sides[side].count + from->count, ghosts->requests, MPI_STATUSES_IGNORE));
  if (from->count > 0 && from->on_host != from->rows)
    PetscCallESSLA(place->backend->copy(&place->run, from->rows, from->on_host, (size_t)RowsOf(from) * bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostsSend(const Place *place, Ghosts *ghosts, int side, size_t bytes)
{
  PetscFunctionBegin;
  const PetscErrorCode error = GhostsSendBegin(place, ghosts, side, bytes);
  PetscCall(GhostsSendEnd(place, ghosts, side, bytes));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostsMakeCollector(const Place *place, const Ghosts *ghosts, PetscInt columns, Csr *collector)
{
  const PetscInt count = RowsOf(&ghosts->sides[READERS]);
  const size_t   bytes = (size_t)count * sizeof(double) + ((size_t)count + (size_t)columns + 2) * sizeof(int32_t);
  double        *ones, *kept;

  PetscFunctionBegin;
  PetscCall(PetscCalloc(bytes, &ones));
  /* Counted two places on, the starts end up right once each row has been filled through the one after it. */
  int32_t *entry = (int32_t *)(ones + count), *start = entry + count;
  for (PetscInt k = 0; k < count; k++) start[ghosts->read_columns[k] + 2]++;
  for (PetscInt row = 0; row < columns; row++) start[row + 2] += start[row + 1];
  for (PetscInt k = 0; k < count; k++) {
    entry[start[ghosts->read_columns[k] + 1]++] = k;
    ones[k]                                     = 1;
  }
  EsslaStatus status = place->backend->allocate(bytes, &kept);
  if (status == ESSLA_OK) {
    entry      = (int32_t *)(kept + count);
    *collector = (Csr){.rows = columns, .columns = count, .entries = count, .row_start = entry + count, .column = entry, .value = kept};
    status     = place->backend->copy(&place->run, kept, ones, bytes);
  }
  PetscCall(PetscFree(ones));
  PetscCallESSLA(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
