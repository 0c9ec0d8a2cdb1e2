/* Tiled matrices. Each is built in the workspace, and its owner takes it only once it is whole. */
#include "core/memory.h"
#include "core/solve/vectors.h"
#include "core/spamm/spamm.h"

void essla_release_store(const EsslaSpamm *spamm, Store *store)
{
  spamm->shop.backend->release(store->patches.memory);
  spamm->shop.backend->release(store->values.memory);
  *store = (Store){0};
}

EsslaStatus essla_reserve_patches(EsslaSpamm *spamm, Store *store, int64_t rows, int64_t columns, int64_t count)
{
  if (count > MOST_PATCHES)
    return FAILURE(ESSLA_ERROR_UNSUPPORTED, "a tiled matrix cannot have %lld patches of %d x %d: the most is %d", (long long)count,
                   PATCH_EDGE, PATCH_EDGE, MOST_PATCHES);
  store->tiles = (Tiles){.rows = rows, .columns = columns, .count = (int32_t)count};
  return essla_grow(&spamm->shop, &store->patches, (size_t)count * sizeof(Patch), &store->tiles.patches);
}

EsslaStatus essla_reserve_slots(EsslaSpamm *spamm, Store *store)
{
  return essla_grow(&spamm->shop, &store->values, (size_t)store->tiles.slots * tile_bytes(spamm), &store->tiles.values);
}

EsslaStatus essla_sum_up(EsslaSpamm *spamm, Tiles *tiles)
{
  return kernels_of(spamm)->sweep(&spamm->shop, SWEEP_sum_up, &(Sweep){.result = *tiles}, tiles->count, &tiles->norms);
}

EsslaStatus essla_measure(EsslaSpamm *spamm, const Place *place, Tiles *tiles)
{
  TRY(kernels_of(spamm)->measure(&spamm->shop, place, tiles->patches, tiles->count));
  return essla_sum_up(spamm, tiles);
}

static int by_place(const void *first, const void *second)
{
  const Patch *a = first, *b = second;
  return a->row != b->row ? a->row - b->row : a->column - b->column;
}

/* The given patches are on the host, in any order, and their tiles follow one another in that order. It numbers and sorts them. */
EsslaStatus essla_adopt_tiles(EsslaSpamm *spamm, const Tiles *given, Store *owner)
{
  const Backend *backend = spamm->shop.backend;
  Tiles         *tiles   = &spamm->result.tiles;
  TRY(essla_reserve_patches(spamm, &spamm->result, given->rows, given->columns, given->count));
  for (Patch *patch = given->patches; patch < given->patches + given->count; patch++)
    for (int t = 0; t < PATCH_TILES; t++)
      if (patch->slot[t] != NO_SLOT) patch->slot[t] = tiles->slots++;
  qsort(given->patches, (size_t)given->count, sizeof(Patch), by_place);
  TRY(essla_reserve_slots(spamm, &spamm->result));
  TRY(backend->copy(&spamm->shop.run, tiles->patches, given->patches, (size_t)given->count * sizeof(Patch)));
  TRY(backend->copy(&spamm->shop.run, tiles->values, given->values, (size_t)tiles->slots * tile_bytes(spamm)));
  TRY(essla_sum_up(spamm, tiles));
  return essla_deliver(spamm, owner);
}

/* Leaves their places in the offsets. */
static EsslaStatus count_stored(EsslaSpamm *spamm, const Tiles *tiles, int32_t *patches, int32_t *slots)
{
  int64_t both;
  TRY(RESERVE(spamm, offsets, tiles->count + 1));
  TRY(kernels_of(spamm)->sweep(&spamm->shop, SWEEP_count_slots, &(Sweep){.result = *tiles, .offsets = spamm->plan.offsets}, tiles->count,
                               NULL));
  TRY(kernels_of(spamm)->scan(&spamm->shop, spamm->plan.offsets, tiles->count, &both));
  *patches = (int32_t)(both >> 32);
  *slots   = (int32_t)both;
  return ESSLA_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the sweep writes it
static EsslaStatus renumber(EsslaSpamm *spamm, const Tiles *tiles, Patch *renumbered, int32_t *origin)
{
  const Sweep sweep = {.result = *tiles, .renumbered = renumbered, .origin = origin, .offsets = spamm->plan.offsets};
  return kernels_of(spamm)->sweep(&spamm->shop, SWEEP_number_slots, &sweep, tiles->count, NULL);
}

/* Gives each tile that has any slot one of its own, in the patches' order. */
EsslaStatus essla_number_slots(EsslaSpamm *spamm, Store *store)
{
  int32_t patches;
  TRY(count_stored(spamm, &store->tiles, &patches, &store->tiles.slots));
  TRY(renumber(spamm, &store->tiles, store->tiles.patches, NULL));
  return essla_reserve_slots(spamm, store);
}

static EsslaStatus copy_kept_tiles(EsslaSpamm *spamm, const Place *source, Store *made)
{
  const Tiles *all  = &spamm->result.tiles;
  Tiles       *kept = &made->tiles;
  int32_t      patches, slots;
  TRY(count_stored(spamm, all, &patches, &slots));
  TRY(essla_reserve_patches(spamm, made, all->rows, all->columns, patches));
  kept->slots = slots;
  TRY(essla_reserve_slots(spamm, made));
  TRY(RESERVE(spamm, origin, slots));
  TRY(renumber(spamm, all, kept->patches, spamm->plan.origin));
  const Place to = in_slots(kept->values);
  if (source->is_dense) TRY(kernels_of(spamm)->move(&spamm->shop, source, &to, kept->patches, patches));
  else TRY(spamm->shop.backend->vectors->gather(&spamm->shop.run, slots, spamm->plan.origin, tile_bytes(spamm), source->values, to.values));
  return essla_sum_up(spamm, kept);
}

/* The workspace's result has the patches and their norms, and `source` their values. The owner gets memory of just the right size. */
EsslaStatus essla_keep_tiles(EsslaSpamm *spamm, const Place *source, double drop, double *dropped, Store *owner)
{
  const Tiles *all  = &spamm->result.tiles;
  Store        made = {0};
  Totals       lost;
  REQUIRE(isgreaterequal(drop, 0), "tiles cannot be dropped up to a norm of %g: give 0 or more", drop);
  TRY(kernels_of(spamm)->sweep(&spamm->shop, SWEEP_select_by_norm, &(Sweep){.result = *all, .threshold = drop}, all->count, &lost));
  const EsslaStatus status = copy_kept_tiles(spamm, source, &made);
  essla_release_store(spamm, status == ESSLA_OK ? owner : &made);
  TRY(status);
  *owner = made;
  if (dropped) *dropped = lost.norm;
  return ESSLA_OK;
}

/* The workspace's result is measured. The two trade their memory, unless much of it would be idle. */
EsslaStatus essla_deliver(EsslaSpamm *spamm, Store *owner)
{
  const Store  made   = spamm->result;
  const Place  values = in_slots(made.tiles.values);
  const double needed = made.tiles.norms.sum * (double)tile_bytes(spamm);
  if (!isfinite(made.tiles.norms.largest))
    TRY(kernels_of(spamm)->sweep(&spamm->shop, SWEEP_clear_padding, &(Sweep){.result = made.tiles, .scalar = spamm->shop.scalar},
                                 (int64_t)made.tiles.count * PATCH_TILES * TILE_EDGE, NULL));
  if ((double)(made.values.bytes + made.patches.bytes) > 1.5 * needed) return essla_keep_tiles(spamm, &values, 0, NULL, owner);
  spamm->result = *owner;
  *owner        = made;
  return ESSLA_OK;
}

/* Sorts the plan's pairs, and gives the workspace's result an empty patch for each key. */
EsslaStatus essla_group_pairs(EsslaSpamm *spamm, int64_t rows, int64_t columns)
{
  Sweep  *plan = &spamm->plan;
  int64_t groups;
  TRY(kernels_of(spamm)->sort(&spamm->shop, plan->pairs, plan->pair_count, (uint64_t)(patches_in(rows) * patches_in(columns))));
  TRY(RESERVE(spamm, offsets, (int64_t)plan->pair_count + 1));
  TRY(run_sweep(spamm, SWEEP_flag_groups, plan->pair_count, NULL));
  TRY(kernels_of(spamm)->scan(&spamm->shop, plan->offsets, plan->pair_count, &groups));
  TRY(essla_reserve_patches(spamm, &spamm->result, rows, columns, groups));
  TRY(RESERVE(spamm, first_pair, groups + 1));
  plan->result = spamm->result.tiles;
  return run_sweep(spamm, SWEEP_open_groups, plan->pair_count, NULL);
}

EsslaStatus essla_tiled_create(EsslaSpamm *spamm, EsslaTiled **tiled)
{
  REQUIRE_POINTER(tiled);
  *tiled = NULL;
  REQUIRE_POINTER(spamm);
  TRY(essla_allocate(sizeof **tiled, tiled));
  **tiled = (EsslaTiled){.spamm = spamm};
  return ESSLA_OK;
}

void essla_tiled_destroy(EsslaTiled *tiled)
{
  if (tiled) essla_release_store(tiled->spamm, &tiled->store);
  free(tiled);
}

EsslaStatus essla_tiled_truncate(EsslaTiled *tiled, double drop, double *dropped)
{
  REQUIRE_POINTER(tiled);
  EsslaSpamm  *spamm  = tiled->spamm;
  const Tiles *tiles  = &tiled->store.tiles;
  const Place  values = in_slots(tiles->values);
  TRY(essla_reserve_patches(spamm, &spamm->result, tiles->rows, tiles->columns, tiles->count));
  TRY(spamm->shop.backend->copy(&spamm->shop.run, spamm->result.tiles.patches, tiles->patches, (size_t)tiles->count * sizeof(Patch)));
  return essla_keep_tiles(spamm, &values, drop, dropped, &tiled->store);
}

EsslaStatus essla_tiled_get_facts(const EsslaTiled *tiled, EsslaTiledFacts *facts)
{
  REQUIRE_POINTER(tiled);
  REQUIRE_POINTER(facts);
  const Store *store = &tiled->store;
  *facts             = (EsslaTiledFacts){store->tiles.rows, store->tiles.columns, store->tiles.slots,
                                         (int64_t)(store->patches.bytes + store->values.bytes), store->tiles.norms.norm};
  return ESSLA_OK;
}
