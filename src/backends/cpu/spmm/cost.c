/* What a product costs, in about nanoseconds on one core. Every pass reads the matrix again, so wide passes save that. But the
   wider they are, the fewer rows of X each cache holds. The signature says how many reads then miss. */
#include "backends/cpu/spmm/spmm.h"

/* Reading an entry, and the loop around it, in each pass. A heavy tile is read again for every strip. */
static const double TILE_ENTRY = 0.3, HEAVY_ENTRY = 0.3, LIGHT_ENTRY = 1.2;
/* For each cache line of a row of X or Y: multiplying it, and what is added if it comes from further away. */
static const double MULTIPLY = 0.55, FROM_L2 = 0.2, FROM_L3 = 0.4, FROM_MEMORY = 3;
/* Copying one into a heavy tile, and writing one of a reordered Y: whole, or a number at a time if Y is column-major. */
static const double STAGE = 2, SCATTER = 2, SCATTER_NUMBERS = 25;
/* The columns of a column-major operand are streams. With more than this, what a batch fetches and stages crowds the caches. */
enum { FREE_STREAMS = 32 };
static const double CROWDING = 2; /* a line, for each doubling */

/* Once there is a layout, it has them for every power of two. */
static double misses(const SpmmPlan *plan, double cache_bytes, double row_bytes)
{
  const Layout *layout = plan->layout;
  const int     level  = 63 - __builtin_clzll((uint64_t)(cache_bytes / row_bytes) | 1);
  return layout ? layout->misses[level] : cache_misses(&plan->reuse, (double)(INT64_C(1) << level));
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

/* Of the rows that are not in diagonal or block tiles. */
static double cost_of_panels(const SpmmPlan *plan, const DenseOperands *operands, int threads, int size)
{
  const double entries = entries_in(&plan->reuse), pairs = active_pairs(&plan->reuse, plan->panel_rows);
  const int    width  = SMALLER(operands->pass_columns, operands->columns);
  const double lines  = (double)divide_up((int64_t)operands->columns * size, LINE_BYTES),
               passes = (double)divide_up(operands->columns, width);
  /* Part of a row-major row takes the cache sets of all of it. */
  const double row_bytes = (double)size * (operands->x.column_stride == 1 ? operands->columns : width);
  const double far       = FROM_L3 * misses(plan, L2_BYTES, row_bytes) + FROM_MEMORY * misses(plan, L3_BYTES, row_bytes);
  const double order     = plan->reordered ? plan->order.count * (operands->y.column_stride == 1 ? SCATTER : SCATTER_NUMBERS) : 0;
  if (!essla_cpu_worth_tiling(entries, plan->order.count, pairs)) {
    /* A taller panel is likelier to be heavy, where some are. */
    const double near = FROM_L2 * misses(plan, L1_BYTES, row_bytes) + pairs / TALLEST_PANEL;
    return passes * entries * LIGHT_ENTRY + lines * (entries * MULTIPLY + near + far + order);
  }
  const double strips = LARGER(passes, lines * LINE_BYTES / STRIP_BYTES);
  return ((strips + passes / 8) * entries * HEAVY_ENTRY + lines * (entries * MULTIPLY + pairs * STAGE + order)) * imbalance(plan, threads);
}

/* Of the column-major operands, for each of their cache lines. */
static double cost_of_turning(const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands, int threads, int size)
{
  const int    width     = SMALLER(operands->pass_columns, operands->columns);
  const double doublings = width > FREE_STREAMS ? gap_bin((uint32_t)divide_up(width, FREE_STREAMS)) : 0;
  const Access access    = plan && !plan->layout ? ACCESS_WHOLE : essla_cpu_spmm_access(csr, plan, operands, threads);
  double       cost      = 0;
  if (operands->y.column_stride != 1) cost += CROWDING * doublings * (double)SMALLER(csr->rows, csr->entries);
  if (access == ACCESS_RING || access == ACCESS_WHOLE) {
    const double held  = access == ACCESS_RING ? (double)layout_of(plan)->ring_rows * threads : csr->columns;
    const double spill = SMALLER(held * width * size / L3_BYTES, 1);
    cost += csr->columns * (CROWDING * doublings + 1.5 * FROM_MEMORY * spill); /* a spilled line is streamed out and read again */
  }
  return cost * operands->columns * size / LINE_BYTES;
}

double essla_cpu_spmm_cost(const Execution *run, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands)
{
  const int    size = scalar_bytes(csr->scalar), threads = essla_cpu_spmm_threads(run, csr->entries, operands->columns);
  const double passes  = (double)divide_up(operands->columns, operands->pass_columns);
  const double turning = cost_of_turning(csr, plan, operands, threads, size);
  if (!plan) return turning + passes * ((double)csr->entries + csr->rows) * LIGHT_ENTRY;
  const double tiled = (double)(plan->entries[SPMM_DIAGONAL] + plan->entries[SPMM_BLOCK]);
  const double tiles = tiled * (passes * TILE_ENTRY + MULTIPLY * operands->columns * size / LINE_BYTES);
  return turning + tiles + passes * csr->rows * LIGHT_ENTRY + (plan->order.count > 0 ? cost_of_panels(plan, operands, threads, size) : 0);
}
