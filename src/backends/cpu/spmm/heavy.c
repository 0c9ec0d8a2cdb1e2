/* Packing heavy panels. The columns that a panel uses are cut into tiles in the order of their first use, which keeps those of
   similar rows together. The entries are sorted by tile. In each tile,
   neighbouring rows give the columns that they all have to a dense bundle. The rows are then sorted by what they have left, and
   bundled in that order, so there is little padding and each loop is about as long as the last. */
#include "backends/cpu/spmm/spmm.h"
#include "core/error.h"
#include "core/memory.h"

enum {
  DENSE_STEPS  = 8, /* the shared columns that repay updating the rows' sums once more */
  COLUMN_WORDS = (TILE_COLUMNS + 63) / 64
};

typedef struct {
  int32_t  place; /* of its value */
  uint16_t row;
  uint8_t  index;
} Entry;

typedef struct {
  const Csr           *csr;
  const DenseOperands *expected;
  EsslaKernel          forced;
  const int32_t       *row;
  int32_t              rows, entries, columns;
  int32_t             *number; /* of each of the matrix's columns among the panel's, or -1 */
  int32_t             *column; /* the panel's */
} Packer;

/* The next free places in the panel's arrays. Without a panel, they are only counted. */
typedef struct {
  HeavyPanel *panel;
  int64_t     bundles, indices, values, dense_entries;
} Writer;

typedef struct {
  uint64_t word[COLUMN_WORDS];
} ColumnSet;

typedef struct {
  int32_t  first, length; /* among the tile's entries */
  uint16_t row;
} RowRun;

static void write_entry(Writer *writer, int64_t index_place, int64_t value_place, Entry entry)
{
  writer->panel->index[writer->indices + index_place]     = entry.index;
  writer->panel->copy.place[writer->values + value_place] = entry.place;
}

static void close_bundle(Writer *writer, Bundle bundle, bool dense)
{
  if (writer->panel) writer->panel->bundles[writer->bundles] = bundle;
  writer->bundles++;
  writer->indices += (int64_t)bundle.steps * (dense ? 1 : BUNDLE_ROWS);
  writer->values += (int64_t)bundle.steps * BUNDLE_ROWS;
  writer->dense_entries += dense ? bundle.steps * BUNDLE_ROWS : 0;
}

static int count_below(const ColumnSet *set, int index)
{
  int count = 0;
  for (int w = 0; w < COLUMN_WORDS && index > 64 * w; w++)
    count += __builtin_popcountll(index >= 64 * (w + 1) ? set->word[w] : set->word[w] << (64 - index % 64));
  return count;
}

static ColumnSet shared_columns(const Entry *entries, const RowRun *runs)
{
  ColumnSet shared;
  memset(&shared, -1, sizeof shared);
  for (int r = 0; r < BUNDLE_ROWS; r++) {
    ColumnSet own = {{0}};
    for (const Entry *entry = entries + runs[r].first, *end = entry + runs[r].length; entry < end; entry++)
      own.word[entry->index / 64] |= UINT64_C(1) << entry->index % 64;
    for (int w = 0; w < COLUMN_WORDS; w++) shared.word[w] &= own.word[w];
  }
  return shared;
}

/* Moves one entry of each shared column to the end of its row, in the columns' order, and shortens the row to leave them out. */
static void set_aside(ColumnSet shared, int steps, Entry *entries, RowRun *run)
{
  Entry     taken[TILE_COLUMNS];
  ColumnSet wanted = shared;
  int32_t   kept   = 0;
  entries += run->first;
  for (int32_t k = 0; k < run->length; k++) {
    const uint64_t bit = UINT64_C(1) << entries[k].index % 64;
    if (wanted.word[entries[k].index / 64] & bit) {
      wanted.word[entries[k].index / 64] ^= bit;
      taken[count_below(&shared, entries[k].index)] = entries[k];
    } else entries[kept++] = entries[k];
  }
  memcpy(entries + kept, taken, (size_t)steps * sizeof *taken);
  run->length = kept;
}

static void write_dense_bundle(const Packer *packer, Entry *entries, RowRun *runs, Writer *writer)
{
  const ColumnSet shared = shared_columns(entries, runs);
  Bundle          bundle = {.steps = count_below(&shared, TILE_COLUMNS)};
  if (bundle.steps < (packer->forced == ESSLA_KERNEL_DENSE ? 1 : DENSE_STEPS)) return;
  for (int r = 0; r < BUNDLE_ROWS; r++) {
    bundle.row[r] = runs[r].row;
    set_aside(shared, bundle.steps, entries, &runs[r]);
    for (int64_t step = 0; writer->panel && step < bundle.steps; step++)
      write_entry(writer, step, step * BUNDLE_ROWS + r, entries[runs[r].first + runs[r].length + step]);
  }
  close_bundle(writer, bundle, true);
}

/* The runs come longest first. */
static void write_bundle(const Packer *packer, const Entry *entries, const RowRun *runs, int count, Writer *writer)
{
  static const Entry padding = {.place = -1, .index = TILE_COLUMNS};
  Bundle             bundle  = {.steps = runs[0].length};
  for (int r = 0; writer->panel && r < BUNDLE_ROWS; r++) {
    const RowRun run = r < count ? runs[r] : (RowRun){.row = (uint16_t)packer->rows};
    bundle.row[r]    = run.row;
    for (int64_t step = 0; step < bundle.steps; step++)
      write_entry(writer, step * BUNDLE_ROWS + r, step * BUNDLE_ROWS + r, step < run.length ? entries[run.first + step] : padding);
  }
  close_bundle(writer, bundle, false);
}

static int by_falling_length(const void *a, const void *b)
{
  const RowRun *left = a, *right = b;
  return left->length != right->length ? right->length - left->length : left->row - right->row;
}

/* A stable counting sort, which leaves out the empty ones. Only repeated columns make a run longer than the tile is wide. */
static int sort_runs(const RowRun *runs, int count, RowRun *sorted)
{
  int next[TILE_COLUMNS + 2] = {0}, placed = 0;
  for (int r = 0; r < count; r++) next[SMALLER(runs[r].length, TILE_COLUMNS + 1)]++;
  for (int length = TILE_COLUMNS + 1; length > 0; length--) {
    placed += next[length];
    next[length] = placed - next[length];
  }
  for (int r = 0; r < count; r++)
    if (runs[r].length > 0) sorted[next[SMALLER(runs[r].length, TILE_COLUMNS + 1)]++] = runs[r];
  qsort(sorted, (size_t)next[TILE_COLUMNS + 1], sizeof *sorted, by_falling_length);
  return placed;
}

/* The entries come row by row. */
static void write_tile(const Packer *packer, Entry *entries, int32_t count, HeavyTile *tile, Writer *writer)
{
  RowRun runs[TALLEST_PANEL], sorted[TALLEST_PANEL];
  for (int r = 0; r < packer->rows; r++) runs[r] = (RowRun){.row = (uint16_t)r};
  for (int32_t k = 0; k < count; k++) runs[entries[k].row].length++;
  for (int r = 1; r < packer->rows; r++) runs[r].first = runs[r - 1].first + runs[r - 1].length;
  const int64_t first_bundle = writer->bundles;
  for (int r = 0; packer->forced != ESSLA_KERNEL_SLICED && r + BUNDLE_ROWS <= packer->rows; r += BUNDLE_ROWS)
    write_dense_bundle(packer, entries, runs + r, writer);
  tile->dense_bundles = (int32_t)(writer->bundles - first_bundle);
  const int busy      = sort_runs(runs, packer->rows, sorted);
  for (int r = 0; r < busy; r += BUNDLE_ROWS) write_bundle(packer, entries, sorted + r, busy - r, writer);
  tile->bundles = (int32_t)(writer->bundles - first_bundle);
}

/* Leaves in `end` where each tile's entries end. Returns how many times a row enters a tile. */
static int64_t sort_by_tile(const Packer *packer, int32_t tiles, int32_t *end, Entry *entries)
{
  const Csr *csr = packer->csr;
  memset(end, 0, ((size_t)tiles + 1) * sizeof *end);
  for (int r = 0; r < packer->rows; r++)
    for (int32_t k = csr->row_start[packer->row[r]], stop = csr->row_start[packer->row[r] + 1]; k < stop; k++)
      end[packer->number[csr->column[k]] / TILE_COLUMNS + 1]++;
  for (int32_t t = 0; t < tiles; t++) end[t + 1] += end[t];
  for (int r = 0; r < packer->rows; r++)
    for (int32_t k = csr->row_start[packer->row[r]], stop = csr->row_start[packer->row[r] + 1]; k < stop; k++) {
      const int32_t number                  = packer->number[csr->column[k]];
      entries[end[number / TILE_COLUMNS]++] = (Entry){csr_value_place(csr, k), (uint16_t)r, (uint8_t)(number % TILE_COLUMNS)};
    }
  int64_t runs = 1;
  for (int32_t k = 1; k < packer->entries; k++) runs += entries[k].row != entries[k - 1].row;
  return runs;
}

static EsslaStatus allocate_panel(const Packer *packer, int32_t tiles, const Writer *sizes, HeavyPanel **result)
{
  const int64_t values = round_up(sizeof(HeavyPanel), LINE_BYTES), places = values + sizes->values * scalar_bytes(packer->csr->scalar);
  const int64_t heads = places + sizes->values * (int64_t)sizeof(int32_t), bundles = heads + tiles * (int64_t)sizeof(HeavyTile);
  const int64_t indices = bundles + sizes->bundles * (int64_t)sizeof(Bundle), bytes = indices + sizes->indices;
  char         *memory;
  TRY(essla_allocate((size_t)bytes, &memory));
  *result  = (HeavyPanel *)memory;
  **result = (HeavyPanel){.rows          = packer->rows,
                          .tile_count    = tiles,
                          .columns       = packer->columns,
                          .dense_entries = sizes->dense_entries,
                          .bytes         = bytes,
                          .tiles         = (HeavyTile *)(memory + heads),
                          .bundles       = (Bundle *)(memory + bundles),
                          .index         = (uint8_t *)(memory + indices),
                          .copy          = {sizes->values, (int32_t *)(memory + places), memory + values}};
  return ESSLA_OK;
}

static EsslaStatus write_panel(const Packer *packer, int32_t tiles, const int32_t *end, Entry *entries, HeavyPanel **panel)
{
  Writer    writer = {0};
  HeavyTile unused;
  for (int32_t t = 0, begin = 0; t < tiles; begin = end[t++]) write_tile(packer, entries + begin, end[t] - begin, &unused, &writer);
  TRY(allocate_panel(packer, tiles, &writer, panel));
  writer = (Writer){.panel = *panel};
  for (int32_t t = 0, begin = 0; t < tiles; begin = end[t++]) {
    HeavyTile *tile = &(*panel)->tiles[t];
    tile->columns   = SMALLER(packer->columns - t * TILE_COLUMNS, TILE_COLUMNS);
    memcpy(tile->column, packer->column + (int64_t)t * TILE_COLUMNS, (size_t)tile->columns * sizeof *tile->column);
    write_tile(packer, entries + begin, end[t] - begin, tile, &writer);
  }
  return ESSLA_OK;
}

/* Leaves the panel NULL if it is better light. */
static EsslaStatus pack_panel(Packer *packer, HeavyPanel **panel)
{
  const bool forced = packer->forced == ESSLA_KERNEL_SLICED || packer->forced == ESSLA_KERNEL_DENSE;
  PanelWork  work   = {packer->rows, packer->columns, packer->entries, 0};
  if (packer->entries == 0 || (!forced && !essla_cpu_worth_tiling(packer->csr, packer->expected, work))) return ESSLA_OK;
  for (int32_t c = 0; c < packer->columns; c++) packer->number[packer->column[c]] = c;
  const int32_t tiles = (int32_t)divide_up(packer->columns, TILE_COLUMNS);
  Entry        *entries;
  TRY(essla_allocate((size_t)packer->entries * sizeof *entries + ((size_t)tiles + 1) * sizeof(int32_t), &entries));
  int32_t *end = (int32_t *)(entries + packer->entries);
  work.runs    = (double)sort_by_tile(packer, tiles, end, entries);
  const EsslaStatus status =
      forced || essla_cpu_worth_tiling(packer->csr, packer->expected, work) ? write_panel(packer, tiles, end, entries, panel) : ESSLA_OK;
  if (*panel) (*panel)->runs = (int32_t)work.runs;
  free(entries);
  return status;
}

static void list_columns(Packer *packer)
{
  const Csr *csr     = packer->csr;
  int32_t    columns = 0;
  packer->entries    = 0;
  for (int r = 0; r < packer->rows; r++) {
    packer->entries += csr_row_length(csr, packer->row[r]);
    for (int32_t k = csr->row_start[packer->row[r]], stop = csr->row_start[packer->row[r] + 1]; k < stop; k++) {
      packer->column[columns] = csr->column[k];
      columns += packer->number[csr->column[k]] < 0;
      packer->number[csr->column[k]] = 0;
    }
  }
  packer->columns = columns;
}

static EsslaStatus pack_share(const Csr *csr, const SpmmPlan *plan, Layout *layout, int thread, int threads)
{
  Packer packer = {.csr = csr, .expected = &plan->expected, .forced = plan->forced};
  TRY(essla_allocate((2 * (size_t)csr->columns + 1) * sizeof(int32_t), &packer.number));
  memset(packer.number, -1, (size_t)csr->columns * sizeof *packer.number);
  packer.column      = packer.number + csr->columns;
  EsslaStatus status = ESSLA_OK;
  for (int32_t p = thread; p < layout->panel_count && status == ESSLA_OK; p += threads) {
    packer.row  = plan->order.row + (int64_t)p * plan->panel_rows;
    packer.rows = SMALLER(plan->order.count - p * plan->panel_rows, plan->panel_rows);
    list_columns(&packer);
    status = pack_panel(&packer, &layout->panels[p]);
    for (int32_t c = 0; c < packer.columns; c++) packer.number[packer.column[c]] = -1;
  }
  free(packer.number);
  return status;
}

EsslaStatus essla_cpu_pack_heavy_panels(const Execution *run, const Csr *csr, const SpmmPlan *plan, Layout *layout)
{
  const int32_t count = (int32_t)divide_up(plan->order.count, plan->panel_rows);
  TRY(essla_allocate((size_t)count * sizeof(HeavyPanel *), &layout->panels));
  memset(layout->panels, 0, (size_t)count * sizeof(HeavyPanel *));
  layout->panel_count = count;
  if (count == 0 || plan->forced == ESSLA_KERNEL_BALANCED) return ESSLA_OK;
  const int threads = essla_cpu_threads(run, csr);
  bool      packed  = true;
#pragma omp parallel for schedule(static) num_threads(threads) reduction(&& : packed)
  for (int thread = 0; thread < threads; thread++) packed = pack_share(csr, plan, layout, thread, threads) == ESSLA_OK && packed;
  return packed ? ESSLA_OK : FAILURE(ESSLA_ERROR_MEMORY, "out of host memory: no room for the heavy tiles");
}
