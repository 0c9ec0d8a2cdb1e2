#include "shipping.h"
#include "core/solve/vectors.h"

PetscErrorCode SpammDownload(Pool *pool, const EsslaSpamm *spamm, const void *from, size_t bytes, void *pointer)
{
  void *host;

  PetscFunctionBegin;
  PetscCall(PoolAllocate(pool, ESSLA_DEVICE_CPU, bytes, &host));
  PetscCallESSLA(spamm->shop.backend->copy(&spamm->shop.run, host, from, bytes));
  memcpy(pointer, &host, sizeof host);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Upload(const EsslaSpamm *spamm, void *to, const void *from, size_t bytes)
{
  PetscFunctionBegin;
  PetscCallESSLA(spamm->shop.backend->copy(&spamm->shop.run, to, from, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The ranks are left to be filled in. */
PetscErrorCode ManifestCreate(Pool *pool, const EsslaSpamm *spamm, const Tiles *tiles, int32_t row_shift, Manifest *manifest)
{
  PetscFunctionBegin;
  manifest->count = tiles->count;
  PetscCall(SpammDownload(pool, spamm, tiles->patches, (size_t)tiles->count * sizeof(Patch), &manifest->patches));
  PetscCall(PoolHostArray(pool, tiles->count, &manifest->rank));
  for (PetscInt k = 0; k < tiles->count; k++) manifest->patches[k].row += row_shift;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As a factor whose tiles are yet to be fetched, with the sizes and norms of `like`. */
PetscErrorCode ManifestInstall(Pool *pool, const Manifest *manifest, const Tiles *like, EsslaSpamm *spamm, Store *store)
{
  Patch *bare;

  PetscFunctionBegin;
  PetscCall(PoolHostArray(pool, manifest->count, &bare));
  PetscCall(PetscArraycpy(bare, manifest->patches, manifest->count));
  for (PetscInt k = 0; k < manifest->count; k++)
    for (int t = 0; t < PATCH_TILES; t++) bare[k].slot[t] = NO_SLOT;
  PetscCallESSLA(essla_reserve_patches(spamm, store, like->rows, like->columns, manifest->count));
  PetscCall(Upload(spamm, store->tiles.patches, bare, (size_t)manifest->count * sizeof *bare));
  store->tiles.norms = like->norms;
  PoolRelease(pool, bare);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns the count of all, or -1 if that is too large. */
static PetscInt LayOut(Slices slices, PetscMPIInt ranks)
{
  PetscInt64 total = 0;

  for (PetscMPIInt rank = 0; rank < ranks && total <= INT32_MAX; total += slices.count[rank++]) slices.offset[rank] = (PetscMPIInt)total;
  return total > INT32_MAX ? -1 : (PetscInt)total;
}

static PetscErrorCode MakeRoom(Pool *pool, Exchange *exchange, size_t bytes, void *pointer)
{
  PetscFunctionBegin;
  exchange->total = LayOut(exchange->received, exchange->ranks);
  PetscCheck(exchange->total >= 0, PETSC_COMM_SELF, PETSC_ERR_SUP, "ESSLA: a rank would receive more tiles than 32-bit indices can count");
  PetscCall(PoolAllocate(pool, ESSLA_DEVICE_CPU, (size_t)exchange->total * bytes, pointer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without `sent` slices, every rank gets all. */
static PetscErrorCode Transmit(const Pool *pool, const Exchange *exchange, size_t bytes, const void *from, void *to)
{
  const Slices received = exchange->received;
  MPI_Datatype item;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Type_contiguous((PetscMPIInt)bytes, MPI_BYTE, &item));
  PetscCallMPI(MPI_Type_commit(&item));
  if (exchange->sent.count) PetscCall(ExchangeSend(pool, exchange, item, from, to));
  else PetscCallMPI(MPI_Allgatherv(from, received.count[exchange->rank], item, to, received.count, received.offset, item, pool->comm));
  PetscCallMPI(MPI_Type_free(&item));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const void        *items;
  const PetscMPIInt *rank;
  size_t             bytes; /* of each */
  PetscInt           count;
} Cargo;

static PetscErrorCode SortByRank(Pool *pool, Cargo cargo, Exchange *exchange, char **sorted)
{
  PetscFunctionBegin;
  PetscCall(ExchangeCreate(pool, exchange));
  PetscCall(PoolHostArray(pool, (size_t)cargo.count * cargo.bytes, sorted));
  for (PetscInt k = 0; k < cargo.count; k++) exchange->sent.count[cargo.rank[k]]++;
  (void)LayOut(exchange->sent, exchange->ranks);
  for (size_t k = 0; k < (size_t)cargo.count; k++)
    memcpy(*sorted + (size_t)exchange->sent.offset[cargo.rank[k]]++ * cargo.bytes, (const char *)cargo.items + k * cargo.bytes,
           cargo.bytes);
  (void)LayOut(exchange->sent, exchange->ranks);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The items arrive in the order of their senders, and then in their own. */
static PetscErrorCode Ship(Pool *pool, Cargo cargo, Exchange *exchange, void *pointer)
{
  char *sorted   = NULL;
  void *received = NULL;

  PetscFunctionBegin;
  PetscCallAgreed(pool, SortByRank(pool, cargo, exchange, &sorted));
  PetscCallMPI(MPI_Alltoall(exchange->sent.count, 1, MPI_INT, exchange->received.count, 1, MPI_INT, pool->comm));
  PetscCallAgreed(pool, MakeRoom(pool, exchange, cargo.bytes, &received));
  PetscCall(Transmit(pool, exchange, cargo.bytes, sorted, received));
  PoolRelease(pool, sorted);
  memcpy(pointer, &received, sizeof received);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NoteSenders(Pool *pool, const Exchange *exchange, Manifest *manifest)
{
  PetscFunctionBegin;
  PetscCallAgreed(pool, PoolHostArray(pool, exchange->total, &manifest->rank));
  manifest->count = 0;
  for (PetscMPIInt rank = 0; rank < exchange->ranks; rank++)
    for (PetscMPIInt k = 0; k < exchange->received.count[rank]; k++) manifest->rank[manifest->count++] = rank;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ManifestGather(Pool *pool, const Manifest *own, Manifest *all)
{
  const PetscMPIInt count    = (PetscMPIInt)own->count;
  Exchange          exchange = {0};

  PetscFunctionBegin;
  PetscCallAgreed(pool, ExchangeCreate(pool, &exchange));
  exchange.sent = (Slices){0};
  PetscCallMPI(MPI_Allgather(&count, 1, MPI_INT, exchange.received.count, 1, MPI_INT, pool->comm));
  PetscCallAgreed(pool, MakeRoom(pool, &exchange, sizeof(Patch), &all->patches));
  PetscCall(Transmit(pool, &exchange, sizeof(Patch), own->patches, all->patches));
  PetscCall(NoteSenders(pool, &exchange, all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ManifestSend(Pool *pool, const Manifest *own, Manifest *received)
{
  Exchange exchange = {0};

  PetscFunctionBegin;
  PetscCall(Ship(pool, (Cargo){own->patches, own->rank, sizeof(Patch), own->count}, &exchange, &received->patches));
  PetscCall(NoteSenders(pool, &exchange, received));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For each slot of `tiles`, whose patches are the manifest's: that patch's rank, and the slot that the manifest has for the tile. */
static PetscErrorCode ListSlots(Pool *pool, const Manifest *manifest, const EsslaSpamm *spamm, const Tiles *tiles, Cargo *slots)
{
  Patch       *patches;
  int32_t     *theirs;
  PetscMPIInt *rank;

  PetscFunctionBegin;
  PetscCall(SpammDownload(pool, spamm, tiles->patches, (size_t)tiles->count * sizeof *patches, &patches));
  PetscCall(PoolHostArray(pool, tiles->slots, &theirs));
  PetscCall(PoolHostArray(pool, tiles->slots, &rank));
  for (PetscInt k = 0; k < tiles->count; k++)
    for (int t = 0; t < PATCH_TILES; t++) {
      if (patches[k].slot[t] == NO_SLOT) continue;
      theirs[patches[k].slot[t]] = manifest->patches[k].slot[t];
      rank[patches[k].slot[t]]   = manifest->rank[k];
    }
  *slots = (Cargo){theirs, rank, sizeof *theirs, tiles->slots};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PickTiles(Pool *pool, const EsslaTiled *own, const int32_t slots[], PetscInt count, void **picked)
{
  const EsslaSpamm *spamm = own->spamm;
  int32_t          *list;
  char             *tiles;

  PetscFunctionBegin;
  PetscCall(PoolDeviceArray(pool, count, &list));
  PetscCall(PoolDeviceArray(pool, (size_t)count * tile_bytes(spamm), &tiles));
  PetscCall(Upload(spamm, list, slots, (size_t)count * sizeof *list));
  PetscCallESSLA(spamm->shop.backend->vectors->gather(&spamm->shop.run, count, list, tile_bytes(spamm), own->store.tiles.values, tiles));
  *picked = tiles;
  if (pool->device == ESSLA_DEVICE_CPU) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SpammDownload(pool, spamm, tiles, (size_t)count * tile_bytes(spamm), picked));
  PoolRelease(pool, tiles);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills the slots of `needed`, and adds those that came from other ranks. The manifest is in the order of its ranks, and so the answers
   come in that of the slots. */
PetscErrorCode ManifestFetchTiles(Pool *pool, const Manifest *manifest, const EsslaTiled *own, const Tiles *needed, int64_t *fetched)
{
  const size_t bytes = tile_bytes(own->spamm), all = (size_t)needed->slots * bytes;
  Exchange     asked    = {0};
  Cargo        requests = {0};
  int32_t     *slots;
  void        *picked = NULL, *arrived = needed->values;

  PetscFunctionBegin;
  PetscCallAgreed(pool, ListSlots(pool, manifest, own->spamm, needed, &requests));
  PetscCall(Ship(pool, requests, &asked, &slots));
  PetscCallAgreed(pool, PickTiles(pool, own, slots, asked.total, &picked));
  if (pool->device != ESSLA_DEVICE_CPU) PetscCallAgreed(pool, PoolAllocate(pool, ESSLA_DEVICE_CPU, all, &arrived));
  PetscCall(Transmit(pool, &(Exchange){.sent = asked.received, .received = asked.sent}, bytes, picked, arrived));
  if (pool->device != ESSLA_DEVICE_CPU) PetscCallAgreed(pool, Upload(own->spamm, needed->values, arrived, all));
  PoolRelease(pool, picked);
  PoolRelease(pool, arrived);
  *fetched += needed->slots - asked.sent.count[asked.rank];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* They arrive in the order in which ManifestSend() brings their patches. */
PetscErrorCode ManifestSendTiles(Pool *pool, const Manifest *manifest, const EsslaSpamm *spamm, const Tiles *tiles, void **received)
{
  Exchange exchange = {0};
  Cargo    cargo    = {0};

  PetscFunctionBegin;
  PetscCallAgreed(pool, ListSlots(pool, manifest, spamm, tiles, &cargo));
  cargo.items = tiles->values;
  cargo.bytes = tile_bytes(spamm);
  if (pool->device != ESSLA_DEVICE_CPU)
    PetscCallAgreed(pool, SpammDownload(pool, spamm, tiles->values, (size_t)tiles->slots * cargo.bytes, &cargo.items));
  PetscCall(Ship(pool, cargo, &exchange, received));
  PetscFunctionReturn(PETSC_SUCCESS);
}
