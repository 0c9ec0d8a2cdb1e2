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

/* The values to store for `count` entries from `first`, consecutively. */
static const double *csr_values(const Loader *loader, int32_t first, int32_t count, double *room)
{
  const Csr    *csr    = loader->csr;
  const bool    single = loader->plan->single;
  const double  scale  = loader->plan->scale;
  const double *values = csr->source ? room : csr->value + first;
  if (csr->source)
    for (int32_t k = 0; k < count; k++) room[k] = csr->value[csr->source[first + k]];
  if (!single && scale == 0) return values;
  for (int32_t k = 0; k < count; k++) room[k] = stored_value(single, scale, values[k]);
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

typedef struct {
  ValueCensus found;
  bool        single; /* then fp32 holds every value */
  double      dictionary[DICTIONARY_SIZE];
} Census;

static Census start_census(const Plan *plan)
{
  return (Census){.found = {0, true, true}, .single = plan->single};
}

/* The value's place among the dictionary's first `distinct`, or `distinct`. It reads them all, as a branch would be unpredictable. */
static int code_of(const double *dictionary, int distinct, double value)
{
  int code = distinct;
  for (int place = 0; place < distinct; place++) code = bits_of(dictionary[place]) == bits_of(value) ? place : code;
  return code;
}

/* Gives up as soon as no narrow coding is left, which ordinary values show at once. */
static void take_census(Census *census, const double *values, int64_t count)
{
  ValueCensus found = census->found;
  for (int64_t k = 0; k < count && ((census->single ? found.fit_fp16 : found.fit_fp32) || found.distinct <= DICTIONARY_SIZE); k++) {
    if (found.distinct <= DICTIONARY_SIZE) {
      if (code_of(census->dictionary, found.distinct, values[k]) < found.distinct) continue;
      if (found.distinct++ < DICTIONARY_SIZE) census->dictionary[found.distinct - 1] = values[k];
    }
    found.fit_fp32 &= fits_fp32(values[k]);
    found.fit_fp16 &= fits_fp16(values[k]);
  }
  census->found = found;
}

/* The kernels for fp32 vectors read no fp64, even where padding makes that smaller. */
static Coding coding_for(const Census *census, int64_t count)
{
  ValueCensus found = census->found;
  found.fit_fp32 |= census->single;
  const Coding coding = choose_coding(found, count);
  return census->single && count > 0 && coding == CODING_FP64 ? CODING_FP32 : coding;
}

static void encode_floating(Coding coding, const double *values, int64_t count, uint8_t *coded)
{
  if (coding == CODING_FP64) memcpy(coded, values, (size_t)count * sizeof *values);
  else if (coding == CODING_FP32)
    for (int64_t k = 0; k < count; k++) encode_value(CODING_FP32, coded, k, values[k]);
  else
    for (int64_t k = 0; k < count; k++) encode_value(CODING_FP16, coded, k, values[k]);
}

/* Returns the bytes of `count` codes with their padding. */
static int64_t pad(Coding coding, int64_t count, uint8_t *coded)
{
  const int64_t bytes = coded_bytes(coding, count);
  if (coding != CODING_FP64 && coding != CODING_UNIFORM) memset(coded + bytes - CODE_PADDING, 0, CODE_PADDING);
  return bytes;
}

/* Returns the bytes written. */
static int64_t encode(Coding coding, const Census *census, const double *values, int64_t count, uint8_t *coded)
{
  if (is_floating(coding)) encode_floating(coding, values, count, coded);
  else if (coding == CODING_UNIFORM) memcpy(coded, values, sizeof *values);
  else {
    memcpy(coded, census->dictionary, DICTIONARY_BYTES);
    const int distinct = census->found.distinct;
    for (int64_t k = 0; k < count; k++) coded[DICTIONARY_BYTES + k] = (uint8_t)code_of(census->dictionary, distinct, values[k]);
  }
  return pad(coding, count, coded);
}

static int64_t load_consecutive(const Loader *loader, Tile *tile, const double *values)
{
  Census census = start_census(loader->plan);
  take_census(&census, values, tile->entries);
  tile->coding = coding_for(&census, tile->entries);
  return encode(tile->coding, &census, values, tile->entries, loader->plan->values + tile->value_offset);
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
      for (int k = step * block; k < (step + 1) * block; k++)
        for (int r = 0; r < block; r++)
          for (int lane = 0; lane < lanes; lane++) *out++ = from[r][lane][k];
    }
  }
  return load_consecutive(loader, tile, loader->arranged);
}

/* Puts a diagonal's values in their rows, with zeros between. `next` is each row's next value. */
static void arrange_diagonal(const Diagonal *diagonal, const double **next, double *values)
{
  for (int word = 0; word < MASK_WORDS; word++, next += WORD_ROWS, values += WORD_ROWS) {
    uint32_t rows = diagonal->rows[word];
    if (rows == UINT32_MAX) {
      for (int row = 0; row < WORD_ROWS; row++) values[row] = *next[row]++;
      continue;
    }
    memset(values, 0, WORD_ROWS * sizeof *values);
    for (; rows; rows &= rows - 1) values[__builtin_ctz(rows)] = *next[__builtin_ctz(rows)]++;
  }
}

/* Sets the diagonal's constant, if it has one. */
static bool is_constant(Diagonal *diagonal, const double *values)
{
  const double *first = NULL;
  for (int word = 0; word < MASK_WORDS; word++, values += WORD_ROWS)
    for (uint32_t rows = diagonal->rows[word]; rows; rows &= rows - 1) {
      if (!first) diagonal->constant = *(first = &values[__builtin_ctz(rows)]);
      if (bits_of(values[__builtin_ctz(rows)]) != bits_of(*first)) return false;
    }
  return true;
}

/* Writes the diagonals that store their own values, in the tile's order. Returns the number of values. */
static int32_t interleave(const Tile *tile, Diagonal *diagonals, const uint8_t *arranged, size_t width, uint8_t *out)
{
  int64_t own[MOST_DIAGONALS];
  int     count = 0;
  for (int64_t d = 0; d < tile->panel.diagonals; d++)
    if (diagonals[d].storage == STORAGE_OWN) own[count++] = d;
  for (int place = 0; place < count; place++) set_own(&diagonals[own[place]], place, count);
  for (int row = 0; row < PANEL_ROWS; row += WORD_ROWS)
    for (int place = 0; place < count; place++, out += WORD_ROWS * width)
      memcpy(out, arranged + (own[place] * PANEL_ROWS + row) * width, WORD_ROWS * width);
  return count * PANEL_ROWS;
}

static bool confirm_mirror(const Loader *loader, const Tile *tile, Diagonal *lower, const uint8_t *codes)
{
  const Plan    *plan   = loader->plan;
  const uint8_t *stored = plan->values + tile->value_offset;
  const int64_t  width  = coded_width(tile->coding);
  if (!find_mirror(plan->tiles, plan->pattern, loader->first_panel, (int)(tile - plan->tiles), lower, lower)) return false;
  for (int row = 0, count; row < PANEL_ROWS; row += count) {
    const int source = row + shift_of(lower);
    count            = SMALLER(WORD_ROWS - source % WORD_ROWS, PANEL_ROWS - row);
    if (memcmp(codes + row * width, stored + (word_start(lower, source / WORD_ROWS) + source % WORD_ROWS) * width,
               (size_t)(count * width)) != 0)
      return false;
  }
  return true;
}

/* A near lower diagonal has its twin in this very tile, whose layout depends on which diagonals are mirrors. So all lower
   ones are first taken for mirrors, and the tile is written again without those that were not. */
static int32_t store_with_mirrors(const Loader *loader, const Tile *tile, Diagonal *diagonals)
{
  const size_t width = (size_t)coded_width(tile->coding);
  uint8_t     *codes = (uint8_t *)(tile->coding == CODING_FP64 ? loader->arranged : loader->gathered);
  for (int64_t d = 0; d < tile->panel.diagonals; d++) {
    if (diagonals[d].storage != STORAGE_OWN) continue;
    if (tile->coding != CODING_FP64)
      encode_floating(tile->coding, loader->arranged + d * PANEL_ROWS, PANEL_ROWS, codes + d * PANEL_ROWS * width);
    if (diagonals[d].offset < 0) diagonals[d].storage = STORAGE_MIRROR;
  }
  for (;;) {
    const int32_t stored    = interleave(tile, diagonals, codes, width, loader->plan->values + tile->value_offset);
    bool          confirmed = true;
    for (int64_t d = 0; d < tile->panel.diagonals; d++) {
      if (diagonals[d].storage != STORAGE_MIRROR || confirm_mirror(loader, tile, &diagonals[d], codes + d * PANEL_ROWS * width)) continue;
      diagonals[d].storage = STORAGE_OWN;
      confirmed            = false;
    }
    if (confirmed) return stored;
  }
}

static int64_t load_diagonals(const Loader *loader, Tile *tile)
{
  Diagonal     *diagonals = (Diagonal *)(loader->plan->pattern + tile->index_offset);
  const double *next[PANEL_ROWS];
  Census        census  = start_census(loader->plan);
  int           varying = 0;
  for (int r = 0; r < PANEL_ROWS; r++) next[r] = loader->gathered; /* stays so for rows past the matrix's last */
  find_row_values(loader, tile, next);
  for (int64_t d = 0; d < tile->panel.diagonals; d++) {
    double *values = loader->arranged + d * PANEL_ROWS;
    arrange_diagonal(&diagonals[d], next, values);
    diagonals[d].storage = is_constant(&diagonals[d], values) ? STORAGE_CONSTANT : STORAGE_OWN;
    if (diagonals[d].storage == STORAGE_CONSTANT) continue;
    take_census(&census, values, PANEL_ROWS);
    varying += PANEL_ROWS;
  }
  tile->coding = coding_for(&census, varying);
  if (is_floating(tile->coding))
    return pad(tile->coding, store_with_mirrors(loader, tile, diagonals), loader->plan->values + tile->value_offset);
  interleave(tile, diagonals, (const uint8_t *)loader->arranged, sizeof(double), (uint8_t *)loader->gathered);
  return encode(tile->coding, &census, loader->gathered, varying, loader->plan->values + tile->value_offset);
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
  Schedule *schedule = plan->schedule;
  bool      loaded   = true;
#pragma omp parallel for schedule(static) num_threads(essla_cpu_team(run, csr, schedule)) reduction(&& : loaded)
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
