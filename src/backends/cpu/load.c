/* Loading values. Each thread takes its tiles in order: it arranges one's values in a scratch array, chooses their
   coding, and appends them to its share. The CSR values are read once. */
#include "backends/cpu/cpu.h"
#include "backends/cpu/encode.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/mirror.h"

typedef struct {
  const Csr *csr;
  Plan      *plan;
  int32_t    first_panel; /* of the share: other threads' values are not there yet */
  double    *arranged, *gathered;
} Loader;

/* The matrix's values for `count` entries from `first`, consecutively. */
static const double *csr_values(const Csr *csr, int32_t first, int32_t count, double *room)
{
  if (!csr->source) return csr->value + first;
  for (int32_t k = 0; k < count; k++) room[k] = csr->value[csr->source[first + k]];
  return room;
}

/* What to store for them. They come into the cache in order, as they are about to be read across the rows. */
static const double *stored_values(const Plan *plan, const double *values, int32_t count, double *room)
{
  const double scale = plan->scale != 0 ? plan->scale : 1;
  if (plan->single) {
#pragma omp simd
    for (int32_t k = 0; k < count; k++) room[k] = stored_value(true, 0, scale * values[k]);
  } else if (scale != 1) {
    for (int32_t k = 0; k < count; k++) room[k] = scale * values[k];
  } else {
    for (int32_t k = 0; k < count; k += DOUBLES_IN_LINE) __builtin_prefetch(values + k);
    return values;
  }
  return room;
}

static const double *values_from(const Loader *loader, int32_t first, int32_t count, double *room)
{
  return stored_values(loader->plan, csr_values(loader->csr, first, count, room), count, room);
}

/* Takes each run of kept rows at once. */
static void find_row_values(const Loader *loader, const Tile *tile, const double **row_values)
{
  const int32_t *start = loader->csr->row_start + tile->first_row;
  double        *room  = loader->gathered;
  for (int begin = 0, end; begin < tile->panel.rows; begin = end + 1) {
    for (end = begin; end < tile->panel.rows && start[end + 1] - start[end] <= tile->panel.longest_kept;) end++;
    const double *values = values_from(loader, start[begin], start[end] - start[begin], room);
    for (int r = begin; r <= end && r < tile->panel.rows; r++) row_values[r] = values + (start[r] - start[begin]);
    room += start[end] - start[begin];
  }
}

/* The next tile's values, to be fetched while this one's are arranged. A transpose's lie anywhere, so it names some in cache. */
static const double *later_values(const Loader *loader, const Tile *tile)
{
  const Csr *csr = loader->csr;
  return csr->source ? loader->arranged : csr->value + csr->row_start[tile->first_row + tile->panel.rows];
}

static int64_t load_consecutive(const Loader *loader, Tile *tile, const double *values)
{
  Census census = start_census(loader->plan->single);
  essla_cpu_take_census(&census, values, tile->entries);
  tile->coding = essla_cpu_coding_for(&census, tile->entries);
  return essla_cpu_encode(tile->coding, &census, values, tile->entries, loader->plan->values + tile->value_offset);
}

static int64_t load_slices(const Loader *loader, Tile *tile)
{
  const SliceHeader *header = (const SliceHeader *)(loader->plan->pattern + tile->index_offset);
  const double      *row_values[LARGEST_BLOCK * PANEL_ROWS];
  find_row_values(loader, tile, row_values);
  const int     block = tile->block;
  double       *out   = loader->arranged;
  const double *later = later_values(loader, tile);
  for (int first = 0; first < tile->panel.kept_rows; first += SLICE_ROWS) {
    const double *from[LARGEST_BLOCK][SLICE_ROWS];
    for (int r = 0; r < block; r++)
      for (int lane = 0; lane < SLICE_ROWS; lane++) from[r][lane] = row_values[header->row[first + lane] * block + r];
    const int full_steps = header->length[first + SLICE_ROWS - 1];
    for (int64_t r = 0; r < block; r++)
      for (int64_t k = 0; k < (int64_t)full_steps * block; k++) {
        double *to = out + (k * block + r) * SLICE_ROWS;
        __builtin_prefetch(later + (to - loader->arranged), 0, 2);
        for (int lane = 0; lane < SLICE_ROWS; lane++) to[lane] = from[r][lane][k];
      }
    out += (int64_t)full_steps * block * block * SLICE_ROWS;
    for (int step = full_steps, lanes = SLICE_ROWS; step < header->length[first]; step++) {
      lanes = busy_lanes(header->length + first, lanes, step);
      for (int k = step * block; k < (step + 1) * block; k++)
        for (int r = 0; r < block; r++)
          for (int lane = 0; lane < lanes; lane++) *out++ = from[r][lane][k];
    }
  }
  return load_consecutive(loader, tile, loader->arranged);
}

/* A diagonal tile's rows, in runs that have the same diagonals. A run's values are a dense matrix. */
typedef struct {
  int count, first_row[PANEL_ROWS + 1];
} Runs;

static void find_runs(const Tile *tile, const Diagonal *diagonals, Runs *runs)
{
  runs->count = 0;
  for (int word = 0; word < MASK_WORDS; word++) {
    uint32_t changes = word == 0;
    for (const Diagonal *diagonal = diagonals; diagonal < diagonals + tile->panel.diagonals; diagonal++)
      changes |= diagonal->rows[word] ^ (diagonal->rows[word] << 1 | (word ? diagonal->rows[word - 1] >> (WORD_ROWS - 1) : 0));
    for (; changes; changes &= changes - 1) runs->first_row[runs->count++] = word * WORD_ROWS + __builtin_ctz(changes);
  }
  runs->first_row[runs->count] = PANEL_ROWS;
}

static bool has_row(const Diagonal *diagonal, int row)
{
  return diagonal->rows[row / WORD_ROWS] >> row % WORD_ROWS & 1;
}

/* A constant stencil shows in the matrix's own values, without arranging them. Sets each diagonal's constant, if all have one. */
static bool all_are_constant(const Loader *loader, const Tile *tile, const Runs *runs, const double *values, Diagonal *diagonals)
{
  const double *first[MOST_DIAGONALS] = {0};
  for (const int *row = runs->first_row; row < runs->first_row + runs->count; row++) {
    int64_t length = 0;
    for (int d = 0; d < tile->panel.diagonals; d++) {
      if (!has_row(&diagonals[d], *row)) continue;
      if (first[d] && bits_of(*first[d]) != bits_of(values[length])) return false;
      first[d]              = &values[length++];
      diagonals[d].storage  = STORAGE_CONSTANT;
      diagonals[d].constant = stored_value(loader->plan->single, loader->plan->scale, *first[d]);
    }
    const int64_t count = (row[1] - row[0]) * length;
    if (memcmp((const void *)values, (const void *)(values + length), (size_t)(count - length) * sizeof *values) != 0) return false;
    values += count;
  }
  return true;
}

/* Puts each diagonal's values in their rows, with zeros between. */
static void arrange_diagonals(const Loader *loader, const Tile *tile, const Runs *runs, const double *values, const Diagonal *diagonals)
{
  const int32_t *start = loader->csr->row_start + tile->first_row;
  const double  *later = later_values(loader, tile);
  for (const int *row = runs->first_row; row < runs->first_row + runs->count; row++) {
    const int64_t rows = row[1] - row[0], length = *row < tile->panel.rows ? start[*row + 1] - start[*row] : 0;
    const double *from = values;
    for (int64_t d = 0; d < tile->panel.diagonals; d++) {
      double *to = loader->arranged + d * PANEL_ROWS + *row;
      if (!has_row(&diagonals[d], *row)) {
        memset(to, 0, (size_t)rows * sizeof *to);
        continue;
      }
      for (int64_t r = 0; r < rows; r += DOUBLES_IN_LINE) __builtin_prefetch(later + r, 0, 2);
#pragma GCC unroll 4
      for (int64_t r = 0; r < rows; r++) to[r] = from[r * length];
      later += rows;
      from++;
    }
    values += rows * length;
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
      essla_cpu_encode_floating(tile->coding, loader->arranged + d * PANEL_ROWS, PANEL_ROWS, codes + d * PANEL_ROWS * width);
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
  const double *own       = csr_values(loader->csr, loader->csr->row_start[tile->first_row], tile->entries, loader->gathered);
  Runs          runs;
  find_runs(tile, diagonals, &runs);
  tile->coding = CODING_FP64;
  if (all_are_constant(loader, tile, &runs, own, diagonals)) return 0;
  arrange_diagonals(loader, tile, &runs, stored_values(loader->plan, own, tile->entries, loader->gathered), diagonals);
  Census census  = start_census(loader->plan->single);
  int    varying = 0;
  for (int64_t d = 0; d < tile->panel.diagonals; d++) {
    const double *values = loader->arranged + d * PANEL_ROWS;
    diagonals[d].storage = is_constant(&diagonals[d], values) ? STORAGE_CONSTANT : STORAGE_OWN;
    if (diagonals[d].storage == STORAGE_CONSTANT) continue;
    essla_cpu_take_census(&census, values, PANEL_ROWS);
    varying += PANEL_ROWS;
  }
  tile->coding = essla_cpu_coding_for(&census, varying);
  if (is_floating(tile->coding))
    return essla_cpu_pad(tile->coding, store_with_mirrors(loader, tile, diagonals), loader->plan->values + tile->value_offset);
  interleave(tile, diagonals, (const uint8_t *)loader->arranged, sizeof(double), (uint8_t *)loader->gathered);
  return essla_cpu_encode(tile->coding, &census, loader->gathered, varying, loader->plan->values + tile->value_offset);
}

/* Returns the offset after the range's values. */
static int64_t load_tiles(const Loader *loader, Range range, int64_t offset)
{
  for (Tile *tile = loader->plan->tiles + range.begin; tile < loader->plan->tiles + range.end; tile++) {
    tile->value_offset = offset;
    if (tile->entries == 0) continue;
    int64_t bytes;
    if (is_segment(tile))
      bytes = load_consecutive(loader, tile, values_from(loader, tile->segment.first_entry, tile->entries, loader->gathered));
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
  start_watch(&schedule->watch, csr);
  return ESSLA_OK;
}

bool essla_cpu_values_moved(const Csr *csr, const Plan *plan)
{
  return watch_sees_change(&((const Schedule *)plan->schedule)->watch, csr);
}
