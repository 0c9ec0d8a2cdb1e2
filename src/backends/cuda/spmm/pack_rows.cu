// Listing the light rows, and the rows of each heavy or dense panel.
#include "backends/cuda/spmm/survey.cuh"

namespace essla
{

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

// Each row claims the windows that begin in it, and the last row the one past the end.
static __global__ void find_windows(LightRows light)
{
  const int64_t place = thread_number();
  if (place >= light.count) return;
  const int64_t end = divide_up(light.start[place + 1], LIGHT_WINDOW) + (place + 1 == light.count);
  for (int64_t window = divide_up(light.start[place], LIGHT_WINDOW); window < end; window++) light.window_place[window] = place;
}

// A block for each panel. Light rows count as empty.
static __global__ void rank_rows(Survey survey, HeavyTiles heavy)
{
  __shared__ int32_t length[MOST_PANEL_ROWS];
  const int64_t      first = int64_t{blockIdx.x} * survey.panel_rows, place = first + threadIdx.x;
  const int32_t      own = heavy.row[place] < 0 ? 0 : divide_up(survey.start[place + 1] - survey.start[place], QUAD);
  length[threadIdx.x]    = own;
  __syncthreads();
  int rank = 0;
  for (unsigned other = 0; other < blockDim.x; other++) rank += length[other] > own || (length[other] == own && other < threadIdx.x);
  heavy.by_length[first + rank] = threadIdx.x;
}

EsslaStatus pack_rows(const Execution *run, const Survey &survey, SpmmPlan *plan, Layout *layout)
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
  const int64_t windows = divide_up(light.items, LIGHT_WINDOW);
  TRY(keep(run, plan, &light.window_place, windows + 1));
  TRY(launch(list_light_rows, thread_for_each(places), run, survey.order, rows, items, light));
  TRY(launch(rank_rows, {layout->heavy.row ? survey.panels : 0, survey.panel_rows}, run, survey, layout->heavy));
  return launch(find_windows, thread_for_each(light.count), run, light);
}

} // namespace essla
