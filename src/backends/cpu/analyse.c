/* Surveying the pattern, and packing it into tiles. */
#include "backends/cpu/cpu.h"
#include "core/error.h"
#include "core/memory.h"

/* As survey_row() would find them without blocks, but in one loop that takes no branch between rows. */
static Shape survey_short_rows(const Csr *csr, Range rows, int32_t longest)
{
  const int32_t *column = csr->column, begin = csr->row_start[rows.begin], end = csr->row_start[rows.end];
  Shape          shape = empty_shape();
  for (int32_t k = begin; k < end; k++) {
    shape.lowest  = SMALLER(shape.lowest, column[k]);
    shape.highest = LARGER(shape.highest, column[k]);
  }
  shape.entries     = end - begin;
  shape.longest_row = longest;
  return shape;
}

static Shape survey_panel(const Csr *csr, const TileRules *rules, Range rows)
{
  Shape shape = empty_shape();
  for (int32_t row = rows.begin, end; row < rows.end; row = LARGER(end, row + 1)) {
    int32_t longest = 0;
    for (end = row; !shape.block_sizes && end < rows.end && csr_row_length(csr, end) <= rules->short_row; end++)
      longest = LARGER(longest, csr_row_length(csr, end));
    shape = merge_shapes(shape,
                         end > row ? survey_short_rows(csr, (Range){row, end}, longest) : survey_row(csr, rules, row, shape.block_sizes));
  }
  /* More diagonals would be too empty to be chosen. */
  const int filled =
      rules->forced == ESSLA_KERNEL_DIAGONAL ? MOST_DIAGONALS : (int)(shape.entries / (LEAST_DIAGONAL_FILL * PANEL_ROWS)) + 1;
  const int period = 31 - __builtin_clz(shape.block_sizes | 2);
  shape.diagonals  = essla_cpu_count_diagonals(csr, rows, period, SMALLER(filled, MOST_DIAGONALS));
  return shape;
}

EsslaStatus essla_cpu_survey(const Execution *run, const Csr *csr, const TileRules *rules, Shape *signature)
{
#pragma omp parallel for schedule(dynamic, 16) num_threads(essla_cpu_threads(run, csr))
  for (int32_t first = 0; first < csr->rows; first += PANEL_ROWS)
    signature[first / PANEL_ROWS] = survey_panel(csr, rules, (Range){first, SMALLER(first + PANEL_ROWS, csr->rows)});
  return ESSLA_OK;
}

static void list_segments(const Csr *csr, const TileRules *rules, const Tile *panel, Tile *segments)
{
  Tile *segment = segments + panel->panel.first_segment;
  if (panel->form != ESSLA_KERNEL_SLICED || panel->panel.kept_rows == panel->panel.rows) return;
  for (int r = 0; r < panel->panel.rows; r++) {
    if (kept_length(csr, panel, r) >= 0) continue;
    const int32_t row = panel->first_row + r, pieces = segments_in_row(rules, csr_row_length(csr, row));
    for (int32_t piece = 0; piece < pieces; piece++, segment++) {
      *segment              = cut_segment(csr, row, piece, pieces, (int32_t)(segment - segments) - piece);
      const int32_t *column = csr->column + segment->segment.first_entry;
      int32_t        lowest = column[0], highest = column[0], descents = 0;
      for (int32_t k = 1; k < segment->entries; k++) {
        lowest  = SMALLER(lowest, column[k]);
        highest = LARGER(highest, column[k]);
        descents += column[k] <= column[k - 1];
      }
      shape_segment(rules, segment, lowest, highest, descents == 0);
    }
  }
}

static int by_running_order(const void *a, const void *b)
{
  const Tile *left = a, *right = b;
  return segment_order(left) != segment_order(right) ? segment_order(left) - segment_order(right)
                                                     : left->segment.first_entry - right->segment.first_entry;
}

/* A stable counting sort, longest first. */
static void sort_rows(const Csr *csr, const Tile *tile, SliceHeader *header)
{
  int length[PANEL_ROWS], next[UINT8_MAX + 1] = {0};
  for (int r = 0; r < PANEL_ROWS; r++) {
    length[r] = kept_length(csr, tile, r);
    if (length[r] >= 0) next[length[r]]++;
  }
  for (int l = UINT8_MAX, placed = 0; l >= 0; l--) {
    placed += next[l];
    next[l] = placed - next[l];
  }
  memset(header, 0, sizeof *header);
  for (int r = 0; r < PANEL_ROWS; r++) {
    if (length[r] < 0) continue;
    const int sorted       = next[length[r]]++;
    header->row[sorted]    = (uint8_t)r;
    header->length[sorted] = (uint8_t)length[r];
  }
}

static inline void pack_slices(int index_bytes, const Csr *csr, const Tile *tile, uint8_t *pattern)
{
  SliceHeader *header = (SliceHeader *)pattern;
  sort_rows(csr, tile, header);
  const int block = tile->block, base = tile->base_column;
  uint8_t  *columns  = pattern + sizeof *header;
  int64_t   position = 0;
  for (int first = 0; first < tile->panel.kept_rows; first += SLICE_ROWS) {
    const int32_t *column[SLICE_ROWS];
    for (int lane = 0; lane < SLICE_ROWS; lane++)
      column[lane] = csr->column + csr->row_start[tile->first_row + header->row[first + lane] * block];
    int64_t step = 0;
    for (const int full_steps = header->length[first + SLICE_ROWS - 1]; step < full_steps; step++)
      for (int lane = 0; lane < SLICE_ROWS; lane++) store_distance(columns, index_bytes, position++, base, column[lane][step * block]);
    for (int lanes = SLICE_ROWS; step < header->length[first]; step++) {
      lanes = busy_lanes(header->length + first, lanes, step);
      for (int lane = 0; lane < lanes; lane++) store_distance(columns, index_bytes, position++, base, column[lane][step * block]);
    }
  }
  memset(columns + position * index_bytes, 0, COLUMN_PADDING);
}

static void pack_segment(const Csr *csr, const Tile *tile, uint8_t *pattern)
{
  const int32_t *column = csr->column + tile->segment.first_entry;
  const int32_t  base = tile->base_column, entries = tile->entries, index_bytes = tile->index_bytes;
  if (tile->form == ESSLA_KERNEL_BALANCED) {
    for (int32_t k = 0; k < entries; k++) store_distance(pattern, index_bytes, k, base, column[k]);
    memset(pattern + (int64_t)entries * index_bytes, 0, COLUMN_PADDING);
    return;
  }
  memset(pattern, 0, (size_t)pattern_bytes(tile));
  for (int32_t k = 0; k < entries; k++) pattern[(column[k] - base) / 8] |= (uint8_t)(1 << (column[k] - base) % 8);
}

static void pack_tiles(const Csr *csr, const Plan *plan, Range range)
{
  for (const Tile *tile = plan->tiles + range.begin; tile < plan->tiles + range.end; tile++) {
    uint8_t *pattern = plan->pattern + tile->index_offset;
    if (is_segment(tile)) pack_segment(csr, tile, pattern);
    else if (tile->form == ESSLA_KERNEL_DIAGONAL) essla_cpu_pack_diagonals(csr, tile, (Diagonal *)pattern);
    else if (tile->form == FORM_COVERED) continue;
    else if (tile->index_bytes == 2) pack_slices(2, csr, tile, pattern); /* the commonest width gets a loop of its own */
    else pack_slices(tile->index_bytes, csr, tile, pattern);
  }
}

EsslaStatus essla_cpu_pack_pattern(const Execution *run, const Csr *csr, Plan *plan)
{
  const int threads  = essla_cpu_threads(run, csr);
  Tile     *segments = plan->tiles + plan->panels;
#pragma omp parallel for schedule(dynamic, 16) num_threads(threads)
  for (int32_t p = 0; p < plan->panels; p++) list_segments(csr, &plan->rules, &plan->tiles[p], segments);
  qsort(segments, (size_t)plan->segments, sizeof *segments, by_running_order);
  for (int32_t s = 0; s < plan->segments; s++) {
    segments[s].index_offset = plan->pattern_bytes;
    plan->pattern_bytes += pattern_bytes(&segments[s]) + COLUMN_PADDING;
  }
  TRY(essla_allocate((size_t)plan->pattern_bytes, &plan->pattern));
  TRY(essla_cpu_schedule(threads, plan));

  const Schedule *schedule = plan->schedule;
#pragma omp parallel for schedule(static) num_threads(threads)
  for (int s = 0; s < threads; s++) {
    pack_tiles(csr, plan, schedule->shares[s].panels);
    pack_tiles(csr, plan, schedule->shares[s].segments);
    essla_cpu_look_ahead(csr, plan, schedule->shares[s].panels);
  }
  return ESSLA_OK;
}
