// Dividing the ordered rows into dense, heavy and light. Sorting the entries by panel and column tells each panel's kind. Only a few
// counts for each panel come to the host.
#include "backends/cuda/spmm/survey.cuh"
#include <cmath>
#include <memory>
#include <new>

namespace essla
{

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

static bool can_be_dense(const Csr &csr, const SpmmPanelFacts &panel)
{
  return csr.scalar == ESSLA_SCALAR_FLOAT64 && !panel.has_repeats;
}

static SpmmKind kind_of(const Csr &csr, const SpmmPlan &plan, const SpmmPanelFacts &panel)
{
  if (panel.entries == 0 || plan.forced == ESSLA_KERNEL_BALANCED) return SPMM_LIGHT;
  if (plan.forced == ESSLA_KERNEL_DENSE && can_be_dense(csr, panel)) return SPMM_DENSE;
  if (plan.forced == ESSLA_KERNEL_DENSE || plan.forced == ESSLA_KERNEL_SLICED) return SPMM_HEAVY;
  return cheapest_kind(csr, plan, {1.0 * plan.panel_rows, 1.0 * panel.columns, 1.0 * panel.entries}, can_be_dense(csr, panel));
}

// A panel's kind, if those of the kinds in the mask join another.
struct Joining {
  unsigned from;
  SpmmKind to;

  SpmmKind operator()(const Csr &csr, const SpmmPanelFacts &panel) const
  {
    const bool joins = from >> panel.kind & 1 && panel.entries > 0;
    return !joins ? static_cast<SpmmKind>(panel.kind) : to == SPMM_DENSE && !can_be_dense(csr, panel) ? SPMM_HEAVY : to;
  }
};

// Rows far longer than their neighbours are in no panel, and are light.
static Division divide(const Csr &csr, const SpmmPlan &plan, int32_t panels, const SpmmPanelFacts *facts, Joining joining)
{
  Division division = {};
  double   outliers = entries_in(&plan.reuse);
  for (const SpmmPanelFacts *panel = facts; panel < facts + panels; panel++) {
    auto &all = division.kinds[joining(csr, *panel)];
    all = {all.panels + 1, all.columns + panel->columns, all.entries + panel->entries, LARGER(all.most_entries, 1.0 * panel->entries)};
    outliers -= panel->entries;
  }
  division.kinds[SPMM_LIGHT].entries += outliers;
  division.kinds[SPMM_LIGHT].panels += outliers > 0;
  return division;
}

// Each kind is a launch of its own, which a few panels cannot fill. So it may pay to give some panels a kind that suits them less.
static Division choose_kinds(const Csr &csr, const SpmmPlan &plan, int32_t panels, SpmmPanelFacts *facts)
{
  constexpr unsigned STAGED = 1u << SPMM_DENSE | 1u << SPMM_HEAVY, ALL = ~0u;
  constexpr Joining  joinings[] = {{ALL, SPMM_LIGHT},    {ALL, SPMM_HEAVY},    {ALL, SPMM_DENSE},
                                   {STAGED, SPMM_HEAVY}, {STAGED, SPMM_DENSE}, {0, SPMM_LIGHT}};
  Joining            best       = {0, SPMM_LIGHT};
  double             least      = INFINITY;
  for (SpmmPanelFacts *panel = facts; panel < facts + panels; panel++) panel->kind = kind_of(csr, plan, *panel);
  for (const Joining joining : joinings) {
    if (plan.forced == ESSLA_KERNEL_SLICED || plan.forced == ESSLA_KERNEL_DENSE || plan.forced == ESSLA_KERNEL_BALANCED) break;
    const double time = time_of_division(csr, plan, divide(csr, plan, panels, facts, joining));
    if (time < least) best = joining;
    least = SMALLER(least, time);
  }
  for (SpmmPanelFacts *panel = facts; panel < facts + panels; panel++) panel->kind = best(csr, *panel);
  return divide(csr, plan, panels, facts, best);
}

// Gives the dense panels their places in every array, and then the heavy ones.
static Sizes place_panels(const Csr &csr, int32_t panels, SpmmPanelFacts *facts, SpmmPlan *plan, Layout *layout)
{
  Sizes sizes      = {};
  layout->division = choose_kinds(csr, *plan, panels, facts);
  for (int32_t p = 0; p < panels; p++) facts[p].slot = -1;
  for (const SpmmKind kind : {SPMM_DENSE, SPMM_HEAVY}) {
    sizes.dense_tiles = sizes.tiles;
    for (SpmmPanelFacts *panel = facts; panel < facts + panels; panel++) {
      if (panel->kind != kind) continue;
      panel->tiles         = divide_up(staged_bytes(csr, panel->columns, panel->entries), TILE_BYTES);
      const int64_t strips = (int64_t{sizes.tiles} + panel->tiles) * plan->panel_rows;
      if (QUAD * strips + sizes.entries + panel->entries >= INT32_MAX) continue; // its padded entries could not be numbered
      panel->slot         = layout->dense_panels + layout->heavy_panels;
      panel->first_tile   = sizes.tiles;
      panel->first_entry  = sizes.entries;
      panel->first_column = sizes.columns;
      sizes.tiles += panel->tiles;
      sizes.columns += panel->columns;
      sizes.entries += panel->entries;
      plan->entries[kind] += panel->entries;
      ++(kind == SPMM_DENSE ? layout->dense_panels : layout->heavy_panels);
    }
  }
  layout->staged_rows = sizes.columns;
  return sizes;
}

static EsslaStatus survey_panels(const Execution *run, const Survey &survey, SpmmPanelFacts *facts)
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
  const int32_t                           panels = divide_up(plan->order.count, plan->panel_rows);
  const std::unique_ptr<SpmmPanelFacts[]> facts(new (std::nothrow) SpmmPanelFacts[panels]);
  Layout *const                           layout = new (std::nothrow) Layout{};
  plan->layout                                   = layout;
  if (!layout || !facts) return FAILURE(ESSLA_ERROR_MEMORY, "out of host memory");
  layout->heavy.panel_rows = plan->panel_rows;
  if (plan->entries[SPMM_DIAGONAL]) TRY(measure_diagonal_reuse(run, *plan->tiles, &layout->diagonal_reuse));
  if (panels == 0) return ESSLA_OK;

  SortedEntries           sorted;
  Scratch<int32_t>        arrays;
  Scratch<SpmmPanelFacts> device_facts;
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
  TRY(copy(run, device_facts.data, facts.get(), panels * sizeof(SpmmPanelFacts)));
  if (sizes.tiles > 0) TRY(pack_tiles(run, survey, sizes, plan, layout));
  return pack_rows(run, survey, plan, layout);
}

void release_layout(void *memory)
{
  const Layout     *layout = static_cast<Layout *>(memory);
  const HeavyTiles &heavy  = layout->heavy;
  for (void *array : std::initializer_list<void *>{heavy.panels, heavy.tiles, heavy.row, heavy.by_length, heavy.column, heavy.strip_start,
                                                   heavy.index, heavy.masks, heavy.source, heavy.value, heavy.watched, layout->light.row,
                                                   layout->light.start, layout->light.window_place})
    release(array);
  delete layout;
}

} // namespace essla
