/* What a product costs. Every pass reads the matrix again, so wide passes save that. But the wider they are, the fewer rows of X each
   cache holds. The signature says how many reads then miss. */
#include "backends/cpu/spmm/spmm.h"
#include <math.h>

/* The columns of a column-major operand are streams. With more than this, what a batch fetches and stages crowds the caches. */
enum { FREE_STREAMS = 32 };

/* How a product takes its columns. A heavy or block tile is read again for every strip. */
typedef struct {
  double passes, strips, lines;
  double row_bytes; /* that a row of X takes in a cache */
} Widths;

static Widths widths_of(const Csr *csr, const DenseOperands *operands)
{
  const int64_t size   = scalar_bytes(csr->scalar),
                width  = SMALLER(operands->pass_columns ? operands->pass_columns : WIDEST_PASS, operands->columns);
  const int64_t passes = divide_up(operands->columns, width);
  /* Part of a row-major row takes the cache sets of all of it. */
  return (Widths){(double)passes, (double)(passes * divide_up(width * size, STRIP_BYTES)),
                  (double)divide_up(operands->columns * size, LINE_BYTES),
                  (double)(size * (operands->x.column_stride == 1 ? operands->columns : width))};
}

static void charge_light(Cost *cost, const Widths *widths, PanelWork work)
{
  charge(cost, PER_SPMM_LIGHT_ENTRY, work.entries * widths->strips);
  charge(cost, PER_SPMM_LIGHT_LINE, work.entries * widths->lines);
  charge(cost, PER_SPMM_LIGHT_ROW_LINE, work.rows * widths->lines);
}

/* Of one panel or several. A row enters between one tile and as many as it can. */
static void charge_heavy(Cost *cost, const Widths *widths, PanelWork work, double panels, double dense_entries)
{
  const double most_runs = SMALLER(work.entries / work.rows, ceil(work.columns / panels / TILE_COLUMNS));
  charge(cost, PER_SPMM_PANEL, panels * widths->strips);
  charge(cost, PER_SPMM_HEAVY_ENTRY, work.entries * (widths->strips + widths->passes / 8));
  charge(cost, PER_SPMM_HEAVY_LINE, (work.entries - dense_entries) * widths->lines);
  charge(cost, PER_SPMM_DENSE_LINE, dense_entries * widths->lines);
  charge(cost, PER_SPMM_STAGED_LINE, work.columns * widths->lines);
  charge(cost, PER_SPMM_RUN_LINE, (work.runs > 0 ? work.runs : work.rows * pow(most_runs, 0.75)) * widths->lines);
}

/* Light rows read a column from the second-level cache each time, unless the first holds all the panel's. */
bool essla_cpu_worth_tiling(const Csr *csr, const DenseOperands *operands, PanelWork work)
{
  const Widths widths = widths_of(csr, operands);
  const double near = LARGER(0, 1 - L1_BYTES / (widths.row_bytes * SMALLER(work.columns, 2 * work.entries / work.rows + work.columns / 4)));
  Cost         light = essla_no_cost(ESSLA_DEVICE_CPU), heavy = light;
  charge_light(&light, &widths, work);
  charge(&light, PER_SPMM_NEAR_LINE, (work.columns + near * (work.entries - work.columns)) * widths.lines);
  charge_heavy(&heavy, &widths, work, 1, 0);
  return heavy.time[KIND_COMPUTE] < light.time[KIND_COMPUTE];
}

/* A layout has them for every power of two. */
static double misses(const Layout *layout, const Reuse *reuse, double cache_bytes, double row_bytes)
{
  const int level = cache_level(cache_bytes, row_bytes);
  return layout ? layout->misses[level] : cache_misses(reuse, (double)(INT64_C(1) << level));
}

/* First uses are charged as bytes. Heavy tiles miss no more often than they stage a row. */
static void charge_misses(Cost *cost, const Layout *layout, const Reuse *reuse, const Widths *widths, double light_share, double staged)
{
  const double first = (double)reuse->first_uses;
  const double far = misses(layout, reuse, L2_BYTES, widths->row_bytes), memory = misses(layout, reuse, L3_BYTES, widths->row_bytes);
  charge(cost, PER_SPMM_NEAR_LINE, light_share * misses(layout, reuse, L1_BYTES, widths->row_bytes) * widths->lines);
  charge(cost, PER_SPMM_FAR_LINE, (light_share * (far - first) + (1 - light_share) * SMALLER(far - first, staged)) * widths->lines);
  charge(cost, PER_SPMM_MEMORY_LINE,
         (light_share * (memory - first) + (1 - light_share) * SMALLER(memory - first, staged)) * widths->lines);
}

/* The longest thread's share over the mean, as each ends at the nearest edge of a panel. */
static double imbalance(const SpmmPlan *plan, int threads)
{
  const int64_t rows = plan->order.count, height = plan->panel_rows;
  int64_t       most = 0;
  for (int64_t thread = 1, begin = 0; thread <= threads; thread++) {
    const int64_t end = thread == threads ? rows : SMALLER((rows * thread / threads + height / 2) & -height, rows);
    most              = LARGER(most, end - begin);
    begin             = end;
  }
  return (double)most * threads / (double)rows;
}

/* Of the rows that are not in diagonal or block tiles. Until they are packed, all panels are taken to be like the mean. */
static void charge_panels(Cost *cost, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands, const Widths *widths)
{
  const Layout *layout  = layout_of(plan);
  const double  entries = entries_in(&plan->reuse), rows = plan->order.count,
               panels = (double)divide_up(plan->order.count, plan->panel_rows);
  const double pairs  = layout ? layout->staged_rows : active_pairs(&plan->reuse, plan->panel_rows);
  if (entries == 0) return;
  const double light = layout ? (double)plan->entries[SPMM_LIGHT] / entries
                              : !essla_cpu_worth_tiling(csr, operands, (PanelWork){rows / panels, pairs / panels, entries / panels, 0});
  charge_light(cost, widths, (PanelWork){.rows = light * rows, .entries = light * entries});
  charge_misses(cost, layout, &plan->reuse, widths, light, pairs);
  if (plan->reordered)
    charge(cost, operands->y.column_stride == 1 ? PER_SPMM_REORDERED_LINE : PER_SPMM_SCATTERED_LINE, rows * widths->lines);
  /* A taller panel is likelier to be heavy, where some are. */
  if (!layout) charge(cost, PER_SPMM_STAGED_LINE, light * pairs / TALLEST_PANEL);
  if (light == 1) return;
  const PanelWork heavy = {(1 - light) * rows, pairs, (1 - light) * entries, layout ? layout->heavy_runs : 0};
  charge_heavy(cost, widths, heavy, (1 - light) * panels, layout ? (double)plan->entries[SPMM_DENSE] : 0);
  cost->imbalance = imbalance(plan, (int)cost->threads);
}

/* Of the column-major operands. */
static void charge_turning(Cost *cost, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands, const Widths *widths)
{
  const int    width     = SMALLER(operands->pass_columns, operands->columns);
  const double doublings = width > FREE_STREAMS ? gap_bin((uint32_t)divide_up(width, FREE_STREAMS)) : 0;
  const Access access    = plan && !plan->layout && operands->x.column_stride != 1
                               ? ACCESS_WHOLE
                               : essla_cpu_spmm_access(csr, plan, operands, (int)cost->threads);
  double       rows      = operands->y.column_stride == 1 ? 0 : SMALLER(csr->rows, csr->entries);
  if (access == ACCESS_RING || access == ACCESS_WHOLE) {
    const double held = access == ACCESS_RING ? (double)layout_of(plan)->ring_rows * cost->threads : csr->columns;
    rows += csr->columns;
    /* A line that spills is streamed out and read again. */
    cost->bytes += 3 * SMALLER(held * widths->row_bytes / L3_BYTES, 1) * csr->columns * widths->lines * LINE_BYTES;
  }
  charge(cost, PER_SPMM_TURNED_LINE, rows * widths->lines);
  charge(cost, PER_SPMM_TURNED_FAR_LINE, rows * widths->lines * (1 - essla_resident_share(rows * widths->lines * LINE_BYTES, L3_BYTES)));
  charge(cost, PER_SPMM_CROWDED_LINE, rows * widths->lines * doublings);
}

void essla_cpu_charge_spmm(Cost *cost, const Execution *run, const Csr *csr, const SpmmPlan *plan, const Reuse *reuse,
                           const DenseOperands *operands)
{
  const Widths widths = widths_of(csr, operands);
  const double size   = scalar_bytes(csr->scalar);
  const double tiled  = plan ? (double)(plan->entries[SPMM_DIAGONAL] + plan->entries[SPMM_BLOCK]) : 0;
  const double matrix = size * csr->entries + sizeof(int32_t) * (csr->entries - tiled),
               dense  = size * operands->columns * ((double)csr->rows + csr->columns);
  charge(cost, PER_SPMM_LAUNCH, widths.passes);
  charge_team(cost, essla_cpu_spmm_threads(run, csr->entries, operands->columns));
  charge(cost, PER_SPMM_ROW, csr->rows * widths.passes);
  charge(cost, PER_SPMM_ROW_LINE, csr->rows * widths.lines);
  cost->working_set = matrix + dense;
  cost->bytes       = matrix * widths.passes + dense;
  charge_turning(cost, csr, plan, operands, &widths);
  if (!plan) {
    charge_light(cost, &widths, (PanelWork){.rows = csr->rows, .entries = csr->entries});
    if (reuse) charge_misses(cost, NULL, reuse, &widths, 1, 0);
    return;
  }
  const double slots = plan->tiles ? (double)plan->tiles->diagonal_slots : 0;
  charge(cost, PER_SPMM_DIAGONAL_ENTRY, slots * widths.passes);
  charge(cost, PER_SPMM_DIAGONAL_LINE, slots * widths.lines);
  charge(cost, PER_SPMM_BLOCK_ENTRY, (double)plan->entries[SPMM_BLOCK] * widths.strips);
  charge(cost, PER_SPMM_BLOCK_LINE, (double)plan->entries[SPMM_BLOCK] * widths.lines);
  if (plan->order.count > 0) charge_panels(cost, csr, plan, operands, &widths);
}
