/* Between dense matrices and tiles. */
#include "core/matrix.h"
#include "core/spamm/spamm.h"

EsslaStatus essla_take_dense(const EsslaSpamm *spamm, const char *name, const EsslaDense *dense, Place *place)
{
  TRY(essla_check_dense_alone(spamm->shop.scalar, name, dense));
  const bool by_rows = dense->layout == ESSLA_ROW_MAJOR;
  *place             = (Place){dense->values, true, dense->rows, dense->columns, by_rows ? dense->stride : 1, by_rows ? 1 : dense->stride};
  return ESSLA_OK;
}

/* Every patch, with its norms and no slots. */
EsslaStatus essla_survey_dense(EsslaSpamm *spamm, const Place *dense, Store *store)
{
  TRY(essla_reserve_patches(spamm, store, dense->rows, dense->columns, patches_in(dense->rows) * patches_in(dense->columns)));
  TRY(kernels_of(spamm)->sweep(&spamm->shop, SWEEP_cover, &(Sweep){.result = store->tiles}, store->tiles.count, NULL));
  return essla_measure(spamm, dense, &store->tiles);
}

EsslaStatus essla_tiled_set_dense(EsslaTiled *tiled, const EsslaDense *dense, double drop, double *dropped)
{
  Place source;
  REQUIRE_POINTER(tiled);
  TRY(essla_take_dense(tiled->spamm, "dense", dense, &source));
  TRY(essla_survey_dense(tiled->spamm, &source, &tiled->spamm->result));
  return essla_keep_tiles(tiled->spamm, &source, drop, dropped, &tiled->store);
}

EsslaStatus essla_tiled_get_dense(const EsslaTiled *tiled, const EsslaDense *dense)
{
  Place target;
  REQUIRE_POINTER(tiled);
  const Tiles *tiles  = &tiled->store.tiles;
  const Place  source = in_slots(tiles->values);
  TRY(essla_take_dense(tiled->spamm, "dense", dense, &target));
  REQUIRE(dense->rows == tiles->rows && dense->columns == tiles->columns, "`dense` is %lld x %lld, but the tiled matrix is %lld x %lld",
          (long long)dense->rows, (long long)dense->columns, (long long)tiles->rows, (long long)tiles->columns);
  TRY(kernels_of(tiled->spamm)->clear(&tiled->spamm->shop, &target));
  return kernels_of(tiled->spamm)->move(&tiled->spamm->shop, &source, &target, tiles->patches, tiles->count);
}
