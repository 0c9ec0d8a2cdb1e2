/* How far a product's reads of x must come. A few stretches of them pass through three simulated caches, in the order that they run. */
#include "core/error.h"
#include "core/memory.h"
#include "core/model/model.h"

enum {
  LINE_COLUMNS  = 8,
  TINY_LINES    = 32,    /* what neighbouring lanes or steps share */
  NEAR_LINES    = 512,   /* a first-level cache */
  FAR_LINES     = 16384, /* a second-level one */
  GUESS_BITS    = 10,
  STRETCHES     = 4,
  STRETCH_READS = 1 << 18,
  WARMING_READS = STRETCH_READS / 4
};

typedef struct {
  int32_t tiny[TINY_LINES], near[NEAR_LINES], far[FAR_LINES];
  int64_t seen; /* in this stretch */
  int64_t warming, reads, tiny_misses, near_misses, far_misses;
} Caches;

static bool misses(int32_t *lines, int32_t count, int32_t line)
{
  const bool missed   = lines[line % count] != line;
  lines[line % count] = line;
  return missed;
}

/* A line that follows a recent one belongs to a stream, which is charged as bytes. */
static void read_columns(Caches *caches, const int32_t *column, int32_t count, int stride)
{
  for (int32_t k = 0; k < count; k += stride) {
    const int32_t line = column[k] / LINE_COLUMNS, counts = caches->seen++ >= caches->warming;
    const bool follows = line > 0 && caches->far[(line - 1) % FAR_LINES] == line - 1 && caches->near[(line - 1) % NEAR_LINES] == line - 1;
    caches->reads += counts;
    caches->tiny_misses += counts & misses(caches->tiny, TINY_LINES, line);
    caches->near_misses += counts & misses(caches->near, NEAR_LINES, line);
    caches->far_misses += counts & misses(caches->far, FAR_LINES, line) & !follows;
  }
}

static int32_t reads_of(const Tile *tile)
{
  const bool gathers = tile->form == ESSLA_KERNEL_SLICED || tile->form == ESSLA_KERNEL_BLOCK || tile->form == ESSLA_KERNEL_BALANCED;
  return gathers ? tile->entries / tile->block / tile->block : 0;
}

static void read_tile(Caches *caches, const Csr *csr, const Tile *tile)
{
  if (reads_of(tile) == 0) return;
  if (is_segment(tile)) read_columns(caches, csr->column + tile->segment.first_entry, tile->entries, 1);
  else
    for (int32_t row = tile->first_row; row < tile->first_row + tile->panel.rows; row += tile->block)
      if (csr_row_length(csr, row) <= tile->panel.longest_kept)
        read_columns(caches, csr->column + csr->row_start[row], csr_row_length(csr, row), tile->block);
}

/* A small matrix is read twice, as its x stays in the caches from one product to the next. */
static void read_tiles(Caches *caches, const Csr *csr, const Tile *tiles, int64_t count)
{
  int64_t total = 0, before = 0, stretch = 0;
  for (int64_t t = 0; t < count; t++) total += reads_of(&tiles[t]);
  if (total <= (int64_t)STRETCHES * STRETCH_READS / 2) {
    caches->warming = total;
    for (int64_t t = 0; t < 2 * count; t++) read_tile(caches, csr, &tiles[t < count ? t : t - count]);
    return;
  }
  caches->warming = WARMING_READS;
  for (int64_t t = 0; t < count; before += reads_of(&tiles[t++])) {
    if (before * STRETCHES >= (stretch + 1) * total) {
      stretch++;
      caches->seen = 0;
    }
    if (caches->seen < STRETCH_READS) read_tile(caches, csr, &tiles[t]);
  }
}

/* In place, every panel is like a sliced one that keeps all its rows. */
static EsslaStatus list_tiles(const EsslaMatrix *matrix, const Csr *host, const Plan *plan, Tile **tiles, int64_t *count)
{
  *count = plan ? tile_count(plan) : divide_up(host->rows, PANEL_ROWS);
  if (plan) return essla_fetch_plan(matrix, plan, tiles, NULL);
  TRY(essla_allocate((size_t)*count * sizeof **tiles, tiles));
  for (int32_t p = 0; p < *count; p++) {
    const int32_t first = p * PANEL_ROWS, end = SMALLER(first + PANEL_ROWS, host->rows);
    (*tiles)[p] = (Tile){.first_row = first,
                         .entries   = host->row_start[end] - host->row_start[first],
                         .form      = ESSLA_KERNEL_SLICED,
                         .block     = 1,
                         .panel     = {.longest_kept = INT32_MAX, .rows = (uint16_t)(end - first)}};
  }
  return ESSLA_OK;
}

/* As a branch predictor would guess them, from the last three. */
static void measure_lengths(const Csr *host, Locality *locality)
{
  uint8_t  guesses[1 << GUESS_BITS] = {0};
  uint32_t history = 0, wrong = 0;
  for (int32_t row = 0; row < host->rows; row++) {
    const uint8_t length = (uint8_t)csr_row_length(host, row);
    uint8_t      *guess  = &guesses[history * 2654435761u >> (32 - GUESS_BITS)];
    wrong += *guess != length;
    *guess                = length;
    history               = (history << 8 | length) & 0xffffff;
    locality->longest_row = LARGER(locality->longest_row, csr_row_length(host, row));
  }
  locality->uneven_rows = (double)wrong / host->rows;
}

static EsslaStatus measure_on_host(const EsslaMatrix *matrix, const Csr *host, const Plan *plan, Locality *locality)
{
  Tile   *tiles;
  Caches *caches;
  int64_t count;
  measure_lengths(host, locality);
  TRY(list_tiles(matrix, host, plan, &tiles, &count));
  const EsslaStatus status = essla_allocate(sizeof *caches, &caches);
  if (status == ESSLA_OK) {
    read_tiles(memset(caches, 0, sizeof *caches), host, tiles, count);
    const double reads  = (double)LARGER(caches->reads, 1);
    locality->scattered = (double)caches->tiny_misses / reads;
    locality->near      = (double)caches->near_misses / reads;
    locality->far       = (double)caches->far_misses / reads;
    free(caches);
  }
  free(tiles);
  return status;
}

EsslaStatus essla_measure_locality(const EsslaMatrix *matrix, const Csr *csr, const Plan *plan, Locality *locality)
{
  Csr host;
  *locality = (Locality){0};
  if (csr->entries == 0) return ESSLA_OK;
  EsslaStatus status = essla_open_pattern(matrix, csr, &host);
  if (status == ESSLA_OK) status = measure_on_host(matrix, &host, plan, locality);
  essla_close_pattern(matrix, &host);
  return status;
}
