/* Between CSR arrays and tiles, on the host. */
#include "core/memory.h"
#include "core/spamm/spamm.h"

/* A copy of some tiles, unless the backend's memory is the host's. */
typedef struct {
  Patch *patches;
  void  *values;
} Mirror;

static bool is_on_host(const EsslaSpamm *spamm)
{
  return spamm_device(spamm) == ESSLA_DEVICE_CPU;
}

static EsslaStatus open_mirror(const EsslaSpamm *spamm, const Tiles *tiles, Mirror *mirror)
{
  *mirror = is_on_host(spamm) ? (Mirror){tiles->patches, tiles->values} : (Mirror){0};
  if (is_on_host(spamm)) return ESSLA_OK;
  TRY(essla_allocate((size_t)tiles->count * sizeof(Patch), &mirror->patches));
  return essla_allocate((size_t)tiles->slots * tile_bytes(spamm), &mirror->values);
}

static EsslaStatus copy_mirror(const EsslaSpamm *spamm, const Tiles *tiles, Mirror to, Mirror from)
{
  if (is_on_host(spamm)) return ESSLA_OK;
  TRY(spamm->shop.backend->copy(&spamm->shop.run, to.patches, from.patches, (size_t)tiles->count * sizeof(Patch)));
  return spamm->shop.backend->copy(&spamm->shop.run, to.values, from.values, (size_t)tiles->slots * tile_bytes(spamm));
}

static void close_mirror(const EsslaSpamm *spamm, Mirror mirror)
{
  if (is_on_host(spamm)) return;
  free(mirror.patches);
  free(mirror.values);
}

/* One row of patches at a time. The first two arrays have a number for each column of patches. */
typedef struct {
  const Csr *csr;
  int32_t   *tiles_in, *index_of; /* a bit for each tile with an entry; the patch's place in the store */
  int32_t   *columns, count;      /* of the patches with entries */
} Strip;

static int tile_at(int64_t row, int64_t column)
{
  return (int)(row / TILE_EDGE % PATCH_SIDE * PATCH_SIDE + column / TILE_EDGE % PATCH_SIDE);
}

static void survey_strip(Strip *strip, int64_t first_row)
{
  const Csr *csr = strip->csr;
  while (strip->count > 0) strip->tiles_in[strip->columns[--strip->count]] = 0;
  for (int64_t row = first_row; row < SMALLER(first_row + PATCH_EDGE, csr->rows); row++)
    for (int32_t k = csr->row_start[row]; k < csr->row_start[row + 1]; k++) {
      const int32_t column = csr->column[k] / PATCH_EDGE;
      if (!strip->tiles_in[column]) strip->columns[strip->count++] = column;
      strip->tiles_in[column] |= 1 << tile_at(row, csr->column[k]);
    }
  qsort(strip->columns, (size_t)strip->count, sizeof *strip->columns, by_rising_index);
}

static void fill_strips(Strip *strip, size_t bytes, Mirror to)
{
  const Csr *csr     = strip->csr;
  int32_t    patches = 0, slots = 0;
  for (int64_t first_row = 0; first_row < csr->rows; first_row += PATCH_EDGE) {
    survey_strip(strip, first_row);
    for (const int32_t *column = strip->columns; column < strip->columns + strip->count; column++, patches++) {
      strip->index_of[*column] = patches;
      to.patches[patches]      = empty_patch(first_row / PATCH_EDGE, *column);
      for (int t = 0; t < PATCH_TILES; t++)
        if (strip->tiles_in[*column] >> t & 1)
          memset((char *)to.values + (size_t)(to.patches[patches].slot[t] = slots++) * bytes, 0, bytes);
    }
    for (int64_t row = first_row; row < SMALLER(first_row + PATCH_EDGE, csr->rows); row++)
      for (int32_t k = csr->row_start[row]; k < csr->row_start[row + 1]; k++) {
        const int64_t column = csr->column[k], slot = to.patches[strip->index_of[column / PATCH_EDGE]].slot[tile_at(row, column)];
        const int64_t place = slot * TILE_VALUES + row % TILE_EDGE * TILE_EDGE + column % TILE_EDGE;
        set_nearest_scalar(csr->scalar, to.values, place,
                           scalar_at(csr->scalar, to.values, place) + scalar_at(csr->scalar, csr->typed_value, k));
      }
  }
}

static EsslaStatus read_strips(EsslaSpamm *spamm, Strip *strip)
{
  Tiles  *tiles   = &spamm->result.tiles;
  int64_t patches = 0, slots = 0;
  Mirror  mirror;
  for (int64_t first_row = 0; first_row < strip->csr->rows; first_row += PATCH_EDGE) {
    survey_strip(strip, first_row);
    patches += strip->count;
    for (int32_t k = 0; k < strip->count; k++) slots += __builtin_popcount((unsigned)strip->tiles_in[strip->columns[k]]);
  }
  TRY(essla_reserve_patches(spamm, &spamm->result, strip->csr->rows, strip->csr->columns, patches));
  tiles->slots = (int32_t)slots;
  TRY(essla_reserve_slots(spamm, &spamm->result));
  EsslaStatus status = open_mirror(spamm, tiles, &mirror);
  if (status == ESSLA_OK) {
    fill_strips(strip, tile_bytes(spamm), mirror);
    status = copy_mirror(spamm, tiles, (Mirror){tiles->patches, tiles->values}, mirror);
  }
  close_mirror(spamm, mirror);
  return status;
}

static EsslaStatus check_csr(const Csr *csr)
{
  REQUIRE(csr->rows == 0 || csr->row_start[0] == 0, "row 0 starts at entry %d: CSR arrays must be zero-based", csr->row_start[0]);
  for (int32_t row = 0; row < csr->rows; row++)
    REQUIRE(csr_row_is_valid(csr, row),
            "row %d of the CSR arrays is malformed: its start may not fall, and its columns must be from 0 to %d", row, csr->columns - 1);
  return ESSLA_OK;
}

EsslaStatus essla_tiled_set_csr(EsslaTiled *tiled, int64_t rows, int64_t columns, const int32_t *row_start, const int32_t *column,
                                const void *values)
{
  REQUIRE_POINTER(tiled);
  REQUIRE(rows >= 0 && rows <= INT32_MAX && columns >= 0 && columns <= INT32_MAX, "a matrix with 32-bit indices cannot be %lld x %lld",
          (long long)rows, (long long)columns);
  if (rows > 0) REQUIRE_POINTER(row_start);
  EsslaSpamm *spamm = tiled->spamm;
  const Csr csr = {(int32_t)rows, (int32_t)columns, rows > 0 ? row_start[rows] : 0, row_start, column, {values}, NULL, spamm->shop.scalar};
  REQUIRE(csr.entries <= 0 || (column && values), "%s: `column` or `values` is NULL", __func__);
  TRY(check_csr(&csr));

  const size_t across = (size_t)patches_in(columns);
  int32_t     *numbers;
  TRY(essla_allocate(3 * across * sizeof *numbers, &numbers));
  memset(numbers, 0, across * sizeof *numbers);
  const EsslaStatus status = read_strips(spamm, &(Strip){&csr, numbers, numbers + across, numbers + 2 * across, 0});
  free(numbers);
  TRY(status);
  const Place made = in_slots(spamm->result.tiles.values);
  TRY(essla_measure(spamm, &made, &spamm->result.tiles));
  return essla_deliver(spamm, &tiled->store);
}

/* Returns the count of entries, which is complete only if it fits the row starts. */
static int64_t list_entries(const Tiles *tiles, EsslaScalarType scalar, Mirror from, int32_t *row_start, int32_t *column, void *values)
{
  const Patch *first = from.patches, *const end = first + tiles->count;
  int64_t count = 0;
  for (int64_t row = 0; row < tiles->rows && count <= INT32_MAX; row++) {
    row_start[row] = (int32_t)count;
    while (first < end && first->row < row / PATCH_EDGE) first++;
    for (const Patch *patch = first; patch < end && patch->row == row / PATCH_EDGE; patch++)
      for (int64_t at = (int64_t)patch->column * PATCH_EDGE, stop = SMALLER(at + PATCH_EDGE, tiles->columns); at < stop; at += TILE_EDGE) {
        const int64_t slot = patch->slot[tile_at(row, at)];
        for (int64_t k = 0; slot != NO_SLOT && k < SMALLER(TILE_EDGE, stop - at); k++) {
          const double value = scalar_at(scalar, from.values, slot * TILE_VALUES + row % TILE_EDGE * TILE_EDGE + k);
          if (value == 0) continue;
          if (column) column[count] = (int32_t)(at + k);
          if (values) set_scalar(scalar, values, count, value);
          count++;
        }
      }
  }
  row_start[tiles->rows] = (int32_t)count;
  return count;
}

EsslaStatus essla_tiled_get_csr(const EsslaTiled *tiled, int32_t *row_start, int32_t *column, void *values)
{
  REQUIRE_POINTER(tiled);
  REQUIRE_POINTER(row_start);
  const Tiles *tiles = &tiled->store.tiles;
  Mirror       mirror;
  EsslaStatus  status = open_mirror(tiled->spamm, tiles, &mirror);
  if (status == ESSLA_OK) status = copy_mirror(tiled->spamm, tiles, mirror, (Mirror){tiles->patches, tiles->values});
  if (status == ESSLA_OK && list_entries(tiles, tiled->spamm->shop.scalar, mirror, row_start, column, values) > INT32_MAX)
    status = FAILURE(ESSLA_ERROR_UNSUPPORTED, "the tiled matrix has more entries than 32-bit indices can count: truncate it first");
  close_mirror(tiled->spamm, mirror);
  return status;
}
