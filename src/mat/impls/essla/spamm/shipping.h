/* Patches and tiles that pass between ranks. They go by way of the host. */
#pragma once
#include "../spgemm/spgemm.h"
#include "spamm.h"

/* Patches on the host, each with the rank that has its tiles or is to get them. */
typedef struct {
  Patch       *patches;
  PetscMPIInt *rank;
  PetscInt     count;
} Manifest;

PetscErrorCode SpammDownload(Pool *pool, const EsslaSpamm *spamm, const void *from, size_t bytes, void *pointer);
PetscErrorCode ManifestCreate(Pool *pool, const EsslaSpamm *spamm, const Tiles *tiles, int32_t row_shift, Manifest *manifest);
PetscErrorCode ManifestInstall(Pool *pool, const Manifest *manifest, const Tiles *like, EsslaSpamm *spamm, Store *store);

/* These are collective. */
PetscErrorCode ManifestGather(Pool *pool, const Manifest *own, Manifest *all);
PetscErrorCode ManifestSend(Pool *pool, const Manifest *own, Manifest *received);
PetscErrorCode ManifestFetchTiles(Pool *pool, const Manifest *manifest, const EsslaTiled *own, const Tiles *needed, int64_t *fetched);
PetscErrorCode ManifestSendTiles(Pool *pool, const Manifest *manifest, const EsslaSpamm *spamm, const Tiles *tiles, void **received);
