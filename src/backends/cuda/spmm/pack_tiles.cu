// Cutting heavy and dense panels into tiles, sorting their entries into strips, and loading their values.
#include "backends/cuda/spmm/chunks.cuh"
#include "backends/cuda/spmm/survey.cuh"
#include "backends/cuda/watch.cuh"

namespace essla
{

// A panel's tiles take equal shares of its bytes. A column may lie in two.
DEVICE int32_t tile_of(const Survey &survey, int32_t i)
{
  const SpmmPanelFacts &facts = survey.facts[survey.panel[i]];
  const int64_t         share = divide_up(staged_bytes(survey.csr, facts.columns, facts.entries), facts.tiles);
  return facts.first_tile + staged_bytes(survey.csr, survey.column_rank(i), i - facts.first) / share;
}

struct Totals {
  int32_t            most_columns, most_entries;
  unsigned long long sectors;
};

// A tile's first entry writes where its columns begin, and its last where they end.
static __global__ void cut_tiles(Survey survey, HeavyTiles heavy, int32_t *strip, Totals *totals)
{
  const int64_t i = thread_number();
  if (i >= survey.count || !survey.is_packed(i)) return;
  const SpmmPanelFacts &facts  = survey.facts[survey.panel[i]];
  const int32_t         number = tile_of(survey, i), entry = facts.first_entry + (i - facts.first),
                slot   = facts.first_column + survey.column_rank(i);
  const int32_t column = survey.column[survey.by_column[i]], in_sector = 32 / scalar_bytes(survey.csr.scalar);
  HeavyTile    &tile = heavy.tiles[number];
  strip[entry]       = number * survey.panel_rows + survey.place[survey.by_column[i]] % survey.panel_rows;
  if (i == facts.first || tile_of(survey, i - 1) != number) tile.first_column = slot;
  if (i + 1 == facts.first + facts.entries || tile_of(survey, i + 1) != number) tile.columns = slot + 1;
  if (survey.columns_before[i + 1] == survey.columns_before[i]) return;
  heavy.column[slot] = column;
  if (i == facts.first || survey.column[survey.by_column[i - 1]] / in_sector != column / in_sector) atomicAdd(&totals->sectors, 1);
}

static __global__ void describe_panels(Survey survey, HeavyTiles heavy, Totals *totals)
{
  const int64_t p = thread_number();
  if (p >= survey.panels || survey.facts[p].slot < 0) return;
  const SpmmPanelFacts &facts = survey.facts[p];
  Totals                most  = {};
  for (HeavyTile *tile = heavy.tiles + facts.first_tile; tile < heavy.tiles + facts.first_tile + facts.tiles; tile++) {
    most.most_columns          = max(most.most_columns, tile->columns -= tile->first_column);
    const int32_t *strip_start = heavy.strip_start + (tile - heavy.tiles) * survey.panel_rows;
    tile->first_entry          = strip_start[0];
    most.most_entries          = max(most.most_entries, tile->entries = strip_start[survey.panel_rows] - strip_start[0]);
  }
  heavy.panels[facts.slot] = {heavy.tiles[facts.first_tile], facts.first_tile, facts.tiles, static_cast<int32_t>(p * survey.panel_rows)};
  atomicMax(&totals->most_columns, most.most_columns);
  atomicMax(&totals->most_entries, most.most_entries);
}

// `unpadded` gets each strip's start among the sorted entries, and `padded` its length in the tile.
static __global__ void measure_strips(int32_t strips, int32_t entries, const int32_t *sorted_strip, int32_t *unpadded, int32_t *padded)
{
  const int64_t strip = thread_number();
  if (strip >= strips) return;
  unpadded[strip] = lower_bound(sorted_strip, 0, entries, strip);
  padded[strip]   = round_up(lower_bound(sorted_strip, unpadded[strip], entries, strip + 1) - unpadded[strip], QUAD);
}

static __global__ void find_places(int32_t entries, const int32_t *sorted_strip, const int32_t *came_from, const int32_t *unpadded,
                                   const int32_t *padded, int32_t *goes_to)
{
  const int64_t i = thread_number();
  if (i < entries) goes_to[came_from[i]] = padded[sorted_strip[i]] + (i - unpadded[sorted_strip[i]]);
}

static __global__ void place_entries(Survey survey, HeavyTiles heavy, const int32_t *goes_to, int32_t dense_tiles)
{
  const int64_t i = thread_number();
  if (i >= survey.count || !survey.is_packed(i)) return;
  const SpmmPanelFacts &facts = survey.facts[survey.panel[i]];
  const int32_t number = tile_of(survey, i), place = survey.place[survey.by_column[i]], to = goes_to[facts.first_entry + (i - facts.first)];
  const int32_t index = facts.first_column + survey.column_rank(i) - heavy.tiles[number].first_column;
  const int32_t entry = survey.csr.row_start[survey.order.row[place]] + (survey.number[survey.by_column[i]] - survey.start[place]);
  heavy.index[to]     = index + 1;
  heavy.source[to]    = csr_value_place(&survey.csr, entry);
  if (number < dense_tiles)
    atomicOr(&heavy.masks[(int64_t{number} * TILE_MASK_WORDS + index / WARP) * survey.panel_rows + place % survey.panel_rows],
             1u << index % WARP);
}

EsslaStatus pack_tiles(const Execution *run, const Survey &survey, Sizes sizes, SpmmPlan *plan, Layout *layout)
{
  HeavyTiles   &heavy  = layout->heavy;
  const int32_t strips = sizes.tiles * survey.panel_rows, entries = sizes.entries, bytes = scalar_bytes(survey.csr.scalar);
  TRY(keep(run, plan, &heavy.panels, layout->dense_panels + layout->heavy_panels));
  TRY(keep(run, plan, &heavy.tiles, sizes.tiles));
  TRY(keep(run, plan, &heavy.row, int64_t{survey.panels} * survey.panel_rows));
  TRY(keep(run, plan, &heavy.column, sizes.columns));
  TRY(keep(run, plan, &heavy.strip_start, strips + 1));
  TRY(keep(run, plan, &heavy.by_length, int64_t{survey.panels} * survey.panel_rows));
  TRY(keep(run, plan, &heavy.masks, int64_t{sizes.dense_tiles} * survey.panel_rows * TILE_MASK_WORDS));
  TRY(keep(run, plan, &heavy.watched, WATCHED_VALUES, bytes));

  Scratch<int32_t> scratch;
  Scratch<Totals>  device_totals;
  Totals           totals = {};
  TRY(scratch.reserve(3 * int64_t{entries} + strips));
  TRY(device_totals.reserve(1));
  TRY(copy(run, device_totals.data, &totals, sizeof totals));
  int32_t *const strip = scratch.data, *const sorted_strip = strip + entries, *const came_from = sorted_strip + entries;
  int32_t *const unpadded = came_from + entries, *const goes_to = strip;
  TRY(launch(cut_tiles, thread_for_each(survey.count), run, survey, heavy, strip, device_totals.data));
  TRY(sort_by_key(run, entries, strips, strip, sorted_strip, came_from));
  TRY(launch(measure_strips, thread_for_each(strips), run, strips, entries, sorted_strip, unpadded, heavy.strip_start));
  TRY(add_up(run, heavy.strip_start, strips + 1));
  TRY(launch(find_places, thread_for_each(entries), run, entries, sorted_strip, came_from, unpadded, heavy.strip_start, goes_to));
  TRY(launch(describe_panels, thread_for_each(survey.panels), run, survey, heavy, device_totals.data));

  TRY(copy(run, &layout->slots, heavy.strip_start + strips, sizeof layout->slots));
  TRY(keep(run, plan, &heavy.index, layout->slots));
  TRY(keep(run, plan, &heavy.source, layout->slots));
  TRY(keep(run, plan, &heavy.value, layout->slots, bytes));
  CUDA_TRY(cudaMemsetAsync(heavy.source, 0xff, layout->slots * sizeof *heavy.source, stream_of(run)));
  TRY(launch(place_entries, thread_for_each(survey.count), run, survey, heavy, goes_to, sizes.dense_tiles));
  TRY(copy(run, &totals, device_totals.data, sizeof totals));
  layout->most_columns   = totals.most_columns;
  layout->most_entries   = totals.most_entries;
  layout->staged_sectors = totals.sectors;
  return ESSLA_OK;
}

template <typename S> static __global__ void load_values(Csr csr, HeavyTiles heavy, int32_t entries)
{
  const int64_t i = thread_number();
  if (i < entries && heavy.source[i] >= 0) static_cast<S *>(heavy.value)[i] = static_cast<const S *>(csr.typed_value)[heavy.source[i]];
  if (i < WATCHED_VALUES) static_cast<BitsOf<S> *>(heavy.watched)[i] = watched_bits<S>(csr, i);
}

EsslaStatus load_panels(const Execution *run, const Csr *csr, SpmmPlan *plan)
{
  const Layout &layout = *static_cast<const Layout *>(plan->layout);
  return with_scalar(csr->scalar, [&](auto scalar) {
    return launch(load_values<decltype(scalar)>, thread_for_each(layout.slots), run, *csr, layout.heavy, layout.slots);
  });
}

} // namespace essla
