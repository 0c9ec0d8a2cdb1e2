// Packing heavy and dense panels. The entries are sorted by panel and column, which tells each panel's kind and cuts its tiles, and
// then by tile and row. Only a few counts for each panel come to the host.
#include "backends/cuda/spmm/chunks.cuh"
#include "backends/cuda/watch.cuh"
#include <new>

namespace essla
{

struct PanelFacts {
  int32_t first, entries, columns; // in the sorted entries
  int32_t has_repeats;
  // Set by the host. `slot` is the place in the list of heavy panels, or -1.
  int32_t slot, first_tile, tiles, first_entry, first_column;
};

// The entries, sorted by panel and then by column. Those of rows that are light in any case come last.
struct Survey {
  Csr         csr;
  RowOrder    order;
  int32_t     panel_rows, panels, count;
  int32_t    *start;                   // of each row's entries, before sorting
  int32_t    *column, *place, *number; // sorted by column alone; `by_column` leads there
  int32_t    *panel, *by_column;
  int32_t    *columns_before; // how many columns of panels began before each entry
  PanelFacts *facts;

  // One group of lanes walks each row, so a far longer one than its neighbours would hold up their block.
  __device__ bool is_outlier(int32_t at) const
  {
    constexpr int64_t HARMLESS = 64, MOST_OVER_MEAN = 8;
    const int32_t     first = at / panel_rows * panel_rows, last = min(first + panel_rows, order.count);
    const int64_t     length = start[at + 1] - start[at];
    return length > HARMLESS && length * panel_rows > MOST_OVER_MEAN * (start[last] - start[first]);
  }
  __device__ bool is_packed(int32_t i) const { return i < count && panel[i] < panels && facts[panel[i]].slot >= 0; }
  // Among its panel's columns.
  __device__ int32_t column_rank(int32_t i) const { return columns_before[i + 1] - 1 - columns_before[facts[panel[i]].first]; }
};

SHARED_RULE int64_t staged_bytes(const Csr &csr, int64_t columns, int64_t entries)
{
  return columns * (WIDEST_SLAB + CHUNK_BYTES) + entries * (scalar_bytes(csr.scalar) + 1);
}

static __global__ void name_panels(Survey survey, int32_t *panel)
{
  const int64_t i = thread_number();
  if (i < survey.count) panel[i] = survey.is_outlier(survey.place[i]) ? survey.panels : survey.place[i] / survey.panel_rows;
}

static __global__ void mark_new_columns(Survey survey)
{
  const int64_t i = thread_number();
  if (i == survey.count) survey.columns_before[i] = 0;
  if (i >= survey.count) return;
  const int32_t own = survey.by_column[i], previous = survey.by_column[i ? i - 1 : 0];
  const bool    again      = i > 0 && survey.panel[i] == survey.panel[i - 1] && survey.column[own] == survey.column[previous];
  survey.columns_before[i] = !again;
  if (again && survey.panel[i] < survey.panels && survey.place[own] == survey.place[previous])
    atomicOr(&survey.facts[survey.panel[i]].has_repeats, 1);
}

static __global__ void count_panels(Survey survey)
{
  const int64_t p = thread_number();
  if (p >= survey.panels) return;
  const int32_t first = lower_bound(survey.panel, 0, survey.count, p), end = lower_bound(survey.panel, first, survey.count, p + 1);
  survey.facts[p].first   = first;
  survey.facts[p].entries = end - first;
  survey.facts[p].columns = survey.columns_before[end] - survey.columns_before[first];
}

// A panel's tiles take equal shares of its bytes. A column may lie in two.
DEVICE int32_t tile_of(const Survey &survey, int32_t i)
{
  const PanelFacts &facts = survey.facts[survey.panel[i]];
  const int64_t     share = divide_up(staged_bytes(survey.csr, facts.columns, facts.entries), facts.tiles);
  return facts.first_tile + staged_bytes(survey.csr, survey.column_rank(i), i - facts.first) / share;
}

struct Totals {
  int32_t            most_columns, most_entries;
  unsigned long long sectors;
};

// A tile's first entry writes where it begins, and its last where it ends.
static __global__ void cut_tiles(Survey survey, HeavyTiles heavy, int32_t *strip, Totals *totals)
{
  const int64_t i = thread_number();
  if (i >= survey.count || !survey.is_packed(i)) return;
  const PanelFacts &facts  = survey.facts[survey.panel[i]];
  const int32_t     number = tile_of(survey, i), entry = facts.first_entry + (i - facts.first),
                slot   = facts.first_column + survey.column_rank(i);
  const int32_t column = survey.column[survey.by_column[i]], in_sector = 32 / scalar_bytes(survey.csr.scalar);
  HeavyTile    &tile = heavy.tiles[number];
  strip[entry]       = number * survey.panel_rows + survey.place[survey.by_column[i]] % survey.panel_rows;
  if (i == facts.first || tile_of(survey, i - 1) != number) tile.first_column = slot, tile.first_entry = entry;
  if (i + 1 == facts.first + facts.entries || tile_of(survey, i + 1) != number) tile.columns = slot + 1, tile.entries = entry + 1;
  if (survey.columns_before[i + 1] == survey.columns_before[i]) return;
  heavy.column[slot] = column;
  if (i == facts.first || survey.column[survey.by_column[i - 1]] / in_sector != column / in_sector) atomicAdd(&totals->sectors, 1);
}

static __global__ void describe_panels(Survey survey, HeavyTiles heavy, Totals *totals)
{
  const int64_t p = thread_number();
  if (p >= survey.panels || survey.facts[p].slot < 0) return;
  const PanelFacts &facts = survey.facts[p];
  Totals            most  = {};
  for (HeavyTile *tile = heavy.tiles + facts.first_tile; tile < heavy.tiles + facts.first_tile + facts.tiles; tile++) {
    most.most_columns = max(most.most_columns, tile->columns -= tile->first_column);
    most.most_entries = max(most.most_entries, tile->entries -= tile->first_entry);
  }
  heavy.panels[facts.slot] = {heavy.tiles[facts.first_tile], facts.first_tile, facts.tiles, static_cast<int32_t>(p * survey.panel_rows)};
  atomicMax(&totals->most_columns, most.most_columns);
  atomicMax(&totals->most_entries, most.most_entries);
}

// Where each entry goes, from where it came.
static __global__ void invert(int32_t count, const int32_t *came_from, int32_t *goes_to)
{
  if (thread_number() < count) goes_to[came_from[thread_number()]] = thread_number();
}

static __global__ void place_entries(Survey survey, HeavyTiles heavy, const int32_t *goes_to, int32_t dense_tiles)
{
  const int64_t i = thread_number();
  if (i >= survey.count || !survey.is_packed(i)) return;
  const PanelFacts &facts = survey.facts[survey.panel[i]];
  const int32_t number = tile_of(survey, i), place = survey.place[survey.by_column[i]], to = goes_to[facts.first_entry + (i - facts.first)];
  const int32_t index = facts.first_column + survey.column_rank(i) - heavy.tiles[number].first_column;
  const int32_t entry = survey.csr.row_start[survey.order.row[place]] + (survey.number[survey.by_column[i]] - survey.start[place]);
  heavy.index[to]     = index;
  heavy.source[to]    = csr_value_place(&survey.csr, entry);
  if (number < dense_tiles)
    atomicOr(&heavy.masks[(int64_t{number} * TILE_MASK_WORDS + index / WARP) * survey.panel_rows + place % survey.panel_rows],
             1u << index % WARP);
}

static __global__ void find_strips(int32_t strips, int32_t entries, const int32_t *sorted_strip, int32_t *strip_start)
{
  if (thread_number() <= strips) strip_start[thread_number()] = lower_bound(sorted_strip, 0, entries, thread_number());
}

// Fills the heavy rows, and for each place whether its row is light, and with how many items.
static __global__ void divide_rows(Survey survey, int32_t *heavy_row, int32_t *is_light, int32_t *items)
{
  const int64_t place  = thread_number();
  const bool    exists = place < survey.order.count;
  const bool    light  = exists && (survey.facts[place / survey.panel_rows].slot < 0 || survey.is_outlier(place));
  if (heavy_row && place < int64_t{survey.panels} * survey.panel_rows) heavy_row[place] = exists && !light ? survey.order.row[place] : -1;
  if (place > survey.order.count) return;
  is_light[place] = light;
  items[place]    = light ? survey.start[place + 1] - survey.start[place] + 1u : 0;
}

static __global__ void list_light_rows(RowOrder order, const int32_t *light_before, const int32_t *items_before, LightRows light)
{
  const int64_t place = thread_number();
  if (place > order.count || (place < order.count && light_before[place + 1] == light_before[place])) return;
  light.start[light_before[place]] = items_before[place];
  if (place < order.count) light.row[light_before[place]] = order.row[place];
}

static SpmmKind kind_of(const Csr &csr, const SpmmPlan &plan, const PanelFacts &facts)
{
  const double entries = facts.entries, columns = facts.columns, rows = plan.panel_rows;
  const bool   can_be_dense = csr.scalar == ESSLA_SCALAR_FLOAT64 && !facts.has_repeats;
  if (facts.entries == 0 || plan.forced == ESSLA_KERNEL_BALANCED) return SPMM_LIGHT;
  if (plan.forced == ESSLA_KERNEL_DENSE && can_be_dense) return SPMM_DENSE;
  if (plan.forced == ESSLA_KERNEL_DENSE || plan.forced == ESSLA_KERNEL_SLICED) return SPMM_HEAVY;
  if (can_be_dense && entries >= TUNE("FILL", 20) / 100.0 * rows * columns) return SPMM_DENSE;
  return entries >= TUNE("REUSE", 20) / 10.0 * columns || (entries >= rows && columns <= TUNE("NEAR", 3) * rows) ? SPMM_HEAVY : SPMM_LIGHT;
}

struct Sizes {
  int32_t tiles, dense_tiles, columns;
};

// Gives the dense panels their places in every array, and then the heavy ones.
static Sizes place_panels(const Csr &csr, int32_t panels, PanelFacts *facts, SpmmPlan *plan, Layout *layout)
{
  Sizes sizes = {};
  for (int32_t p = 0; p < panels; p++) facts[p].slot = -1;
  for (const SpmmKind kind : {SPMM_DENSE, SPMM_HEAVY}) {
    sizes.dense_tiles = sizes.tiles;
    for (PanelFacts *panel = facts; panel < facts + panels; panel++) {
      if (kind_of(csr, *plan, *panel) != kind) continue;
      panel->tiles = divide_up(staged_bytes(csr, panel->columns, panel->entries), TILE_BYTES);
      if ((int64_t{sizes.tiles} + panel->tiles) * plan->panel_rows >= INT32_MAX) continue; // its strips could not be numbered
      panel->slot         = layout->dense_panels + layout->heavy_panels;
      panel->first_tile   = sizes.tiles;
      panel->first_entry  = layout->entries;
      panel->first_column = sizes.columns;
      sizes.tiles += panel->tiles;
      sizes.columns += panel->columns;
      layout->entries += panel->entries;
      plan->entries[kind] += panel->entries;
      ++(kind == SPMM_DENSE ? layout->dense_panels : layout->heavy_panels);
    }
  }
  layout->staged_rows = sizes.columns;
  return sizes;
}

// Zeroed, with room for a last chunk to run over.
template <typename T> static EsslaStatus keep(const Execution *run, SpmmPlan *plan, T **array, int64_t count, size_t size = sizeof(T))
{
  const size_t bytes = count * size + CHUNK_BYTES;
  TRY(allocate(bytes, array));
  plan->bytes += bytes;
  return status_of(cudaMemsetAsync(*array, 0, bytes, stream_of(run)));
}

static EsslaStatus pack_tiles(const Execution *run, const Survey &survey, Sizes sizes, SpmmPlan *plan, Layout *layout)
{
  HeavyTiles   &heavy  = layout->heavy;
  const int32_t strips = sizes.tiles * survey.panel_rows, entries = layout->entries, bytes = scalar_bytes(survey.csr.scalar);
  TRY(keep(run, plan, &heavy.panels, layout->dense_panels + layout->heavy_panels));
  TRY(keep(run, plan, &heavy.tiles, sizes.tiles));
  TRY(keep(run, plan, &heavy.row, int64_t{survey.panels} * survey.panel_rows));
  TRY(keep(run, plan, &heavy.column, sizes.columns));
  TRY(keep(run, plan, &heavy.strip_start, strips + 1));
  TRY(keep(run, plan, &heavy.index, entries));
  TRY(keep(run, plan, &heavy.masks, int64_t{sizes.dense_tiles} * survey.panel_rows * TILE_MASK_WORDS));
  TRY(keep(run, plan, &heavy.source, entries));
  TRY(keep(run, plan, &heavy.value, entries, bytes));
  TRY(keep(run, plan, &heavy.watched, WATCHED_VALUES, bytes));

  Scratch<int32_t> strip, sorted_strip;
  Scratch<Totals>  device_totals;
  Totals           totals = {};
  TRY(strip.reserve(entries));
  TRY(sorted_strip.reserve(entries));
  TRY(device_totals.reserve(1));
  TRY(copy(run, device_totals.data, &totals, sizeof totals));
  TRY(launch(cut_tiles, thread_for_each(survey.count), run, survey, heavy, strip.data, device_totals.data));
  TRY(launch(describe_panels, thread_for_each(survey.panels), run, survey, heavy, device_totals.data));
  int32_t *const came_from = heavy.source, *const goes_to = strip.data;
  TRY(sort_by_key(run, entries, strips, strip.data, sorted_strip.data, came_from));
  TRY(launch(find_strips, thread_for_each(strips + 1), run, strips, entries, sorted_strip.data, heavy.strip_start));
  TRY(launch(invert, thread_for_each(entries), run, entries, came_from, goes_to));
  TRY(launch(place_entries, thread_for_each(survey.count), run, survey, heavy, goes_to, sizes.dense_tiles));
  TRY(copy(run, &totals, device_totals.data, sizeof totals));
  layout->most_columns   = totals.most_columns;
  layout->most_entries   = totals.most_entries;
  layout->staged_sectors = totals.sectors;
  return ESSLA_OK;
}

static EsslaStatus pack_light_rows(const Execution *run, const Survey &survey, SpmmPlan *plan, Layout *layout)
{
  const int64_t    places = survey.order.count + int64_t{1};
  LightRows       &light  = layout->light;
  Scratch<int32_t> counts;
  TRY(counts.reserve(2 * places));
  int32_t *const rows = counts.data, *const items = rows + places;
  TRY(launch(divide_rows, thread_for_each(places + survey.panel_rows), run, survey, layout->heavy.row, rows, items));
  TRY(add_up(run, rows, places));
  TRY(add_up(run, items, places));
  TRY(copy(run, &light.count, rows + places - 1, sizeof light.count));
  TRY(copy(run, &light.items, items + places - 1, sizeof light.items));
  plan->entries[SPMM_LIGHT] = light.items - light.count;
  TRY(keep(run, plan, &light.row, light.count));
  TRY(keep(run, plan, &light.start, light.count + 1));
  return launch(list_light_rows, thread_for_each(places), run, survey.order, rows, items, light);
}

static EsslaStatus survey_panels(const Execution *run, const Survey &survey, PanelFacts *facts)
{
  const Grid each = thread_for_each(survey.count + int64_t{1});
  CUDA_TRY(cudaMemsetAsync(survey.facts, 0, survey.panels * sizeof *facts, stream_of(run)));
  TRY(launch(name_panels, each, run, survey, survey.columns_before));
  if (survey.count > 0) TRY(sort_by_key(run, survey.count, survey.panels, survey.columns_before, survey.panel, survey.by_column));
  TRY(launch(mark_new_columns, each, run, survey));
  TRY(add_up(run, survey.columns_before, survey.count + int64_t{1}));
  TRY(launch(count_panels, thread_for_each(survey.panels), run, survey));
  return copy(run, facts, survey.facts, survey.panels * sizeof *facts);
}

EsslaStatus pack_panels(const Execution *run, const Csr *csr, SpmmPlan *plan)
{
  const int32_t                       panels = divide_up(plan->order.count, plan->panel_rows);
  const std::unique_ptr<PanelFacts[]> facts(new (std::nothrow) PanelFacts[panels]);
  Layout *const                       layout = new (std::nothrow) Layout{};
  plan->layout                               = layout;
  if (!layout || !facts) return FAILURE(ESSLA_ERROR_MEMORY, "out of host memory");
  layout->heavy.panel_rows = plan->panel_rows;
  if (panels == 0) return ESSLA_OK;

  SortedEntries       sorted;
  Scratch<int32_t>    arrays;
  Scratch<PanelFacts> device_facts;
  TRY(sort_entries(run, *csr, plan->order, &sorted));
  const int64_t count = sorted.count;
  TRY(arrays.reserve(3 * count + 1));
  TRY(device_facts.reserve(panels));
  const Survey survey = {*csr,
                         plan->order,
                         plan->panel_rows,
                         panels,
                         sorted.count,
                         sorted.start.data,
                         sorted.column.data,
                         sorted.place.data,
                         sorted.number.data,
                         arrays.data,
                         arrays.data + count,
                         arrays.data + 2 * count,
                         device_facts.data};
  TRY(survey_panels(run, survey, facts.get()));
  const Sizes sizes = place_panels(*csr, panels, facts.get(), plan, layout);
  TRY(copy(run, device_facts.data, facts.get(), panels * sizeof(PanelFacts)));
  if (sizes.tiles > 0) TRY(pack_tiles(run, survey, sizes, plan, layout));
  return pack_light_rows(run, survey, plan, layout);
}

void release_layout(void *memory)
{
  const Layout     *layout = static_cast<Layout *>(memory);
  const HeavyTiles &heavy  = layout->heavy;
  for (void *array :
       std::initializer_list<void *>{heavy.panels, heavy.tiles, heavy.row, heavy.column, heavy.strip_start, heavy.index, heavy.masks,
                                     heavy.source, heavy.value, heavy.watched, layout->light.row, layout->light.start})
    release(array);
  delete layout;
}

template <typename S> static __global__ void load_values(Csr csr, HeavyTiles heavy, int32_t entries)
{
  const int64_t i = thread_number();
  if (i < entries) static_cast<S *>(heavy.value)[i] = static_cast<const S *>(csr.typed_value)[heavy.source[i]];
  if (i < WATCHED_VALUES) static_cast<BitsOf<S> *>(heavy.watched)[i] = watched_bits<S>(csr, i);
}

EsslaStatus load_panels(const Execution *run, const Csr *csr, SpmmPlan *plan)
{
  const Layout &layout = *static_cast<const Layout *>(plan->layout);
  return with_scalar(csr->scalar, [&](auto scalar) {
    return launch(load_values<decltype(scalar)>, thread_for_each(layout.entries), run, *csr, layout.heavy, layout.entries);
  });
}

} // namespace essla
