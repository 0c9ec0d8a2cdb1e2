/* Loading values. Each thread takes its tiles in order: it arranges one's values in a scratch array, chooses their
   coding, and appends them to its share. The CSR values are read once. */
#include "backends/cpu/cpu.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/mirror.h"

typedef struct {
  const Csr *csr;
  Plan      *plan;
  int32_t    first_panel; /* of the share: other threads' values are not there yet */
  double    *arranged, *gathered;
} Loader;

/* The CSR values of `count` entries from `first`, consecutively. */
static const double *csr_values(const Loader *loader, int32_t first, int32_t count, double *room)
{
  const Csr *csr = loader->csr;
  if (!csr->source) return csr->value + first;
  for (int32_t k = 0; k < count; k++) room[k] = csr->value[csr->source[first + k]];
  return room;
}

/* Finds each row's values, and starts fetching them: they are about to be read across the rows. */
static void find_row_values(const Loader *loader, const Tile *tile, const double **row_values)
{
  const int32_t *row_start = loader->csr->row_start + tile->first_row;
  double        *room      = loader->gathered;
  for (int r = 0; r < tile->panel.rows; r++) {
    const int32_t length = row_start[r + 1] - row_start[r] > tile->panel.longest_kept ? 0 : row_start[r + 1] - row_start[r];
    row_values[r]        = csr_values(loader, row_start[r], length, room);
    for (int32_t k = 0; k < length; k += 8) __builtin_prefetch(row_values[r] + k);
    room += length;
  }
}

/* Gives up as soon as no narrow coding is left, which ordinary values show at once. */
static Coding find_coding(const double *values, int64_t count, double *dictionary)
{
  ValueCensus census = {0, true, true};
  for (int64_t k = 0; k < count && (census.fit_fp32 || census.distinct <= DICTIONARY_SIZE); k++) {
    if (k > 0 && bits_of(values[k]) == bits_of(values[k - 1])) continue;
    census.fit_fp32 &= fits_fp32(values[k]);
    census.fit_fp16 &= fits_fp16(values[k]);
    if (census.distinct > DICTIONARY_SIZE) continue;
    int code = 0;
    while (code < census.distinct && bits_of(dictionary[code]) != bits_of(values[k])) code++;
    if (code == census.distinct && census.distinct++ < DICTIONARY_SIZE) dictionary[code] = values[k];
  }
  return choose_coding(census, count);
}

/* Returns the bytes written. */
static int64_t encode(Coding coding, const double *dictionary, const double *values, int64_t count, uint8_t *coded)
{
  const int64_t bytes = coded_bytes(coding, count);
  if (coding == CODING_FP64 || coding == CODING_UNIFORM) {
    memcpy(coded, values, (size_t)bytes);
    return bytes;
  }
  if (coding == CODING_DICTIONARY) memcpy(coded, dictionary, DICTIONARY_BYTES);
  for (int64_t k = 0; k < count; k++) encode_value(coding, coded, k, values[k]);
  memset(coded + bytes - CODE_PADDING, 0, CODE_PADDING);
  return bytes;
}

static int64_t load_consecutive(const Loader *loader, Tile *tile, const double *values)
{
  double dictionary[DICTIONARY_SIZE] = {0};
  tile->coding                       = find_coding(values, tile->entries, dictionary);
  return encode(tile->coding, dictionary, values, tile->entries, loader->plan->values + tile->value_offset);
}

static int64_t load_slices(const Loader *loader, Tile *tile)
{
  const SliceHeader *header = (const SliceHeader *)(loader->plan->pattern + tile->index_offset);
  const double      *row_values[LARGEST_BLOCK * PANEL_ROWS];
  find_row_values(loader, tile, row_values);
  const int block = tile->block;
  double   *out   = loader->arranged;
  for (int first = 0; first < tile->panel.kept_rows; first += SLICE_ROWS) {
    const double *from[LARGEST_BLOCK][SLICE_ROWS];
    for (int r = 0; r < block; r++)
      for (int lane = 0; lane < SLICE_ROWS; lane++) from[r][lane] = row_values[header->row[first + lane] * block + r];
    for (int step = 0, lanes = SLICE_ROWS; step < header->length[first]; step++) {
      lanes = busy_lanes(header->length + first, lanes, step);
      for (int r = 0; r < block; r++)
        for (int k = step * block; k < (step + 1) * block; k++)
          for (int lane = 0; lane < lanes; lane++) *out++ = from[r][lane][k];
    }
  }
  return load_consecutive(loader, tile, loader->arranged);
}

/* Sets constant diagonals aside, and puts the others' values one after another, from start[d] to start[d + 1]. */
static void arrange_diagonals(const Loader *loader, const Tile *tile, Diagonal *diagonals, int32_t *start)
{
  const double *next[PANEL_ROWS];
  find_row_values(loader, tile, next);
  start[0] = 0;
  for (int d = 0; d < tile->panel.diagonals; d++) {
    double *values = loader->arranged + start[d];
    int     count  = 0;
    for (int word = 0; word < MASK_WORDS; word++)
      for (uint32_t rows = diagonals[d].rows[word]; rows; rows &= rows - 1) values[count++] = *next[32 * word + __builtin_ctz(rows)]++;
    const bool constant  = memcmp(values, values + 1, (size_t)(count - 1) * sizeof *values) == 0;
    diagonals[d].storage = constant ? STORAGE_CONSTANT : STORAGE_OWN;
    diagonals[d].split   = PANEL_ROWS;
    if (constant) diagonals[d].constant = values[0];
    else diagonals[d].run.start = start[d];
    start[d + 1] = start[d] + (constant ? 0 : count);
  }
}

static bool try_mirror(const Loader *loader, const Tile *tile, Diagonal *lower, const double *values)
{
  const Plan   *plan   = loader->plan;
  const double *stored = (const double *)(plan->values + tile->value_offset);
  Mirror        mirror;
  if (!find_mirror(plan->tiles, plan->pattern, loader->first_panel, (int)(tile - plan->tiles), lower, &mirror)) return false;
  for (int part = 0; part < 2; values += mirror.entries[part++])
    if (memcmp(values, stored + mirror.run[part], (size_t)mirror.entries[part] * sizeof *values) != 0) return false;
  use_mirror(lower, &mirror);
  return true;
}

static int64_t load_diagonals(const Loader *loader, Tile *tile)
{
  Diagonal *diagonals = (Diagonal *)(loader->plan->pattern + tile->index_offset);
  uint8_t  *coded     = loader->plan->values + tile->value_offset;
  int32_t   start[MOST_DIAGONALS + 1];
  double    dictionary[DICTIONARY_SIZE] = {0};
  arrange_diagonals(loader, tile, diagonals, start);
  const int32_t varying = start[tile->panel.diagonals];
  tile->coding          = find_coding(loader->arranged, varying, dictionary);
  if (tile->coding != CODING_FP64) return encode(tile->coding, dictionary, loader->arranged, varying, coded);

  /* Upper diagonals go first, since a near lower one has its twin in this very tile. */
  int32_t stored = 0;
  for (int d = tile->panel.diagonals - 1; d >= 0; d--) {
    const double *values = loader->arranged + start[d];
    if (diagonals[d].storage == STORAGE_CONSTANT || try_mirror(loader, tile, &diagonals[d], values)) continue;
    diagonals[d].run.start = stored;
    memcpy((double *)coded + stored, values, (size_t)(start[d + 1] - start[d]) * sizeof *values);
    stored += start[d + 1] - start[d];
  }
  return coded_bytes(CODING_FP64, stored);
}

/* Returns the offset after the range's values. */
static int64_t load_tiles(const Loader *loader, Range range, int64_t offset)
{
  for (Tile *tile = loader->plan->tiles + range.begin; tile < loader->plan->tiles + range.end; tile++) {
    tile->value_offset = offset;
    if (tile->entries == 0) continue;
    int64_t bytes;
    if (is_segment(tile))
      bytes = load_consecutive(loader, tile, csr_values(loader, tile->segment.first_entry, tile->entries, loader->gathered));
    else if (tile->form == ESSLA_KERNEL_DIAGONAL) bytes = load_diagonals(loader, tile);
    else bytes = load_slices(loader, tile);
    offset += aligned_bytes(tile, bytes);
  }
  return offset;
}

static bool load_share(const Csr *csr, Plan *plan, Share *share)
{
  Loader loader = {csr, plan, share->panels.begin, NULL, NULL};
  if (essla_allocate(2 * (size_t)share->largest_tile * sizeof(double), &loader.arranged) != ESSLA_OK) return false;
  loader.gathered   = loader.arranged + share->largest_tile;
  const int64_t end = load_tiles(&loader, share->segments, load_tiles(&loader, share->panels, share->value_offset));
  free(loader.arranged);
  const int64_t bytes = end - share->value_offset;
  if (bytes < share->value_bytes) essla_discard(plan->values + end, (size_t)(share->value_room - bytes));
  share->value_bytes = bytes;
  return true;
}

EsslaStatus essla_cpu_load(const Execution *run, const Csr *csr, Plan *plan)
{
  (void)run;
  Schedule *schedule = plan->schedule;
  bool      loaded   = true;
#pragma omp parallel for schedule(static) num_threads(schedule->share_count) reduction(&& : loaded)
  for (int s = 0; s < schedule->share_count; s++) loaded = load_share(csr, plan, &schedule->shares[s]) && loaded;
  if (!loaded) return FAILURE(ESSLA_ERROR_MEMORY, "out of host memory: no room to arrange a tile's values");

  plan->value_bytes = 0;
  for (int s = 0; s < schedule->share_count; s++) plan->value_bytes += schedule->shares[s].value_bytes;
  for (int w = 0; w < WATCHED_VALUES; w++) {
    schedule->watched_entry[w] = watched_entry(w, WATCHED_VALUES, csr->entries);
    schedule->watched[w]       = csr->value[schedule->watched_entry[w]];
  }
  return ESSLA_OK;
}

bool essla_cpu_values_moved(const Csr *csr, const Plan *plan)
{
  const Schedule *schedule    = plan->schedule;
  uint64_t        differences = 0;
  for (int w = 0; w < WATCHED_VALUES; w++) differences |= bits_of(schedule->watched[w]) ^ bits_of(csr->value[schedule->watched_entry[w]]);
  return differences != 0;
}
