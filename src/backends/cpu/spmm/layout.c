/* Packing: cutting the work into batches, and finding which rows of X each needs. */
#include "backends/cpu/spmm/spmm.h"
#include "core/error.h"
#include "core/memory.h"

static Batch batch_of_tile(const Tile *tile)
{
  return (Batch){.kind      = tile->form == ESSLA_KERNEL_DIAGONAL ? SPMM_DIAGONAL : SPMM_BLOCK,
                 .first_row = tile->first_row,
                 .rows      = tile->panel.rows,
                 .entries   = tile->entries};
}

/* The heavy panel that starts at this place in the order, or the light rows from there on that make a batch. */
static Batch batch_at(const Csr *csr, const SpmmPlan *plan, const Layout *layout, int32_t place)
{
  const int32_t    *row   = plan->order.row + place;
  const HeavyPanel *heavy = layout->panels[place / plan->panel_rows];
  Batch             batch = {.kind = heavy ? SPMM_HEAVY : SPMM_LIGHT, .first_row = row[0], .place = place, .heavy = heavy};
  for (const int32_t most = heavy ? heavy->rows : SMALLER(plan->order.count - place, BATCH_ROWS); batch.rows < most; batch.rows++) {
    const int32_t length = csr_row_length(csr, row[batch.rows]), next = place + batch.rows;
    const bool    follows = row[batch.rows] - batch.rows == row[0];
    if (!heavy && batch.rows > 0) {
      const bool meets_heavy = (next & (plan->panel_rows - 1)) == 0 && layout->panels[next / plan->panel_rows];
      if (meets_heavy || batch.entries + length > BATCH_ENTRIES || (!follows && !plan->reordered)) break;
    }
    if (!follows) batch.row = row;
    batch.entries += length;
  }
  return batch;
}

/* In about the order of their rows. Without an array, it only counts them. */
static int32_t list_batches(const Csr *csr, const SpmmPlan *plan, const Layout *layout, Batch *batches)
{
  const int32_t tiles = plan->tiles ? plan->tiles->panels : 0;
  int32_t       count = 0;
  for (int32_t t = 0, place = 0; t < tiles || place < plan->order.count;) {
    Batch batch;
    if (t < tiles && (place == plan->order.count || t * PANEL_ROWS <= plan->order.row[place])) {
      const Tile *tile = &plan->tiles->tiles[t++];
      if (tile->form != ESSLA_KERNEL_DIAGONAL && tile->form != ESSLA_KERNEL_BLOCK) continue;
      batch = batch_of_tile(tile);
    } else {
      batch = batch_at(csr, plan, layout, place);
      place += batch.rows;
    }
    if (batches) batches[count] = batch;
    count++;
  }
  return count;
}

/* Diagonal tiles read X where it is, so they need none. */
static Range columns_of(const Csr *csr, const Batch *batch)
{
  int32_t lowest = INT32_MAX, highest = -1;
  for (int32_t r = 0; batch->kind != SPMM_DIAGONAL && r < batch->rows; r++) {
    const int32_t row = batch->row ? batch->row[r] : batch->first_row + r;
    for (int32_t k = csr->row_start[row], end = csr->row_start[row + 1]; k < end; k++) {
      lowest  = SMALLER(lowest, csr->column[k]);
      highest = LARGER(highest, csr->column[k]);
    }
  }
  if (highest < 0) return (Range){0, 0};
  return (Range){lowest / RING_GRAIN * RING_GRAIN, (int32_t)SMALLER(round_up(highest + 1, RING_GRAIN), csr->columns)};
}

static void find_windows(const Execution *run, const Csr *csr, Layout *layout)
{
#pragma omp parallel for schedule(dynamic, 16) num_threads(essla_cpu_threads(run, csr))
  for (int32_t b = 0; b < layout->batch_count; b++) layout->batches[b].window = columns_of(csr, &layout->batches[b]);
  for (int32_t b = layout->batch_count - 1, lowest = INT32_MAX; b >= 0; b--) {
    Range *window = &layout->batches[b].window;
    if (window->end > 0) window->begin = lowest = SMALLER(lowest, window->begin);
  }
  layout->ring_rows = RING_GRAIN;
  for (int32_t b = 0, end = 0; b < layout->batch_count; b++) {
    Range *window = &layout->batches[b].window;
    if (window->end == 0) continue;
    window->end = LARGER(end, window->end);
    layout->repacked_rows += window->end - LARGER(end, window->begin);
    end = window->end;
    while (layout->ring_rows < window->end - window->begin) layout->ring_rows *= 2;
  }
}

static void count_work(SpmmPlan *plan, Layout *layout)
{
  int64_t work              = 0;
  plan->entries[SPMM_DENSE] = plan->entries[SPMM_HEAVY] = plan->entries[SPMM_LIGHT] = 0;
  for (Batch *batch = layout->batches; batch < layout->batches + layout->batch_count; batch++) {
    batch->work_before = work;
    work += batch->entries + (int64_t)batch->rows * ROW_WORK;
    if (batch->kind == SPMM_LIGHT) plan->entries[SPMM_LIGHT] += batch->entries;
    if (!batch->heavy) continue;
    plan->entries[SPMM_DENSE] += batch->heavy->dense_entries;
    plan->entries[SPMM_HEAVY] += batch->entries - batch->heavy->dense_entries;
    plan->bytes += batch->heavy->bytes;
    layout->staged_rows += batch->heavy->columns;
    layout->heavy_runs += batch->heavy->runs;
  }
  layout->batches[layout->batch_count] = (Batch){.work_before = work};
}

/* The kernel then reads one stream, and can see which rows of X come next. */
static EsslaStatus copy_light_rows(const Csr *csr, SpmmPlan *plan, Layout *layout)
{
  const size_t entries = (size_t)plan->entries[SPMM_LIGHT], rows = (size_t)plan->order.count;
  const size_t pattern_size = (rows + 1 + 2 * entries) * sizeof(int32_t), value_size = entries * scalar_bytes(csr->scalar);
  TRY(essla_allocate(pattern_size, &layout->pattern));
  TRY(essla_allocate(value_size, &layout->copy.values));
  plan->bytes += (int64_t)(pattern_size + value_size);
  int32_t *row_start = layout->pattern, *column = row_start + rows + 1, *value_place = column + entries, count = 0;
  for (int32_t place = 0; place < plan->order.count; place++) {
    const int32_t row = plan->order.row[place];
    row_start[place]  = count;
    if (layout->panels[place / plan->panel_rows]) continue;
    for (int32_t k = csr->row_start[row], end = csr->row_start[row + 1]; k < end; k++, count++) {
      column[count]      = csr->column[k];
      value_place[count] = csr_value_place(csr, k);
    }
  }
  row_start[rows]    = count;
  layout->copy.count = count;
  layout->copy.place = value_place;
  layout->light      = (Csr){plan->order.count, csr->columns, count, row_start, column, {layout->copy.values}, NULL, csr->scalar};
  return ESSLA_OK;
}

EsslaStatus essla_cpu_spmm_pack(const Execution *run, const Csr *csr, SpmmPlan *plan)
{
  TRY(essla_allocate(sizeof(Layout), &plan->layout));
  Layout *layout = memset(plan->layout, 0, sizeof *layout);
  TRY(essla_cpu_pack_heavy_panels(run, csr, plan, layout));
  layout->batch_count      = list_batches(csr, plan, layout, NULL);
  const size_t batch_bytes = ((size_t)layout->batch_count + 1) * sizeof(Batch);
  TRY(essla_allocate(batch_bytes, &layout->batches));
  list_batches(csr, plan, layout, layout->batches);
  layout->threads            = essla_cpu_spmm_threads(run, csr->entries + (int64_t)csr->rows * ROW_WORK, WIDEST_PASS);
  const size_t scratch_bytes = (size_t)layout->threads * SCRATCH_BYTES;
  TRY(essla_allocate(scratch_bytes, &layout->scratch));
  plan->bytes = (int64_t)(sizeof *layout + batch_bytes + scratch_bytes + (size_t)layout->panel_count * sizeof(HeavyPanel *));
  count_work(plan, layout);
  find_windows(run, csr, layout);
  for (int level = 0; level < CACHE_SIZES; level++) layout->misses[level] = cache_misses(&plan->reuse, 1 << level);
  return plan->reordered || csr->source ? copy_light_rows(csr, plan, layout) : ESSLA_OK;
}

void essla_cpu_spmm_release(void *memory)
{
  Layout *layout = memory;
  if (!layout) return;
  for (int32_t p = 0; p < layout->panel_count; p++) free(layout->panels[p]);
  free(layout->panels);
  free(layout->batches);
  free(layout->scratch);
  free(layout->pattern);
  free(layout->copy.values);
  free(layout);
}
