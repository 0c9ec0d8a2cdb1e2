// What a product costs. A block takes a slab of the columns, and has some work for each entry and row whatever the slab's width.
#include "backends/cuda/spmm/spmm.cuh"
#include <cmath>

namespace essla
{

constexpr double CACHE_BYTES = 24 << 20; // of X. Each half of the second-level cache keeps its own copy of a line
constexpr int    LINE_BYTES  = 64;

struct Widths {
  double slabs, lines;
  double padded_lines; // of a dense panel, whose multiplications hardly shrink with the slab

  Widths(const Csr &csr, const DenseOperands &operands)
  {
    const int size = scalar_bytes(csr.scalar), pass = operands.pass_columns ? operands.pass_columns : operands.columns;
    const int width = SMALLER(SMALLER(pass, operands.columns), WIDEST_SLAB / size);
    slabs           = divide_up(operands.columns, width);
    lines           = slabs * width * size / LINE_BYTES;
    padded_lines    = 0.7 * slabs * WIDEST_SLAB / LINE_BYTES + 0.3 * lines;
  }
};

// Of `times` panels like this one.
static void charge_panels(Cost *cost, const Widths &widths, const DenseOperands &operands, SpmmKind kind, bool reordered, PanelWork work,
                          double times)
{
  const double slabs = times * widths.slabs, lines = times * widths.lines;
  const int    scattered = operands.y.column_stride == 1 ? 0 : (kind == SPMM_LIGHT) + reordered;
  charge(cost, PER_SPMM_ROW, work.rows * slabs);
  charge(cost, PER_SPMM_ROW_LINE, work.rows * lines);
  charge(cost, PER_SPMM_SCATTERED_LINE, scattered * SMALLER(work.rows, operands.add ? work.entries : work.rows) * lines);
  if (kind == SPMM_LIGHT) {
    charge(cost, PER_SPMM_LIGHT_ENTRY, work.entries * slabs);
    charge(cost, PER_SPMM_LIGHT_LINE, work.entries * lines);
    charge(cost, PER_SPMM_LIGHT_ROW_LINE, work.rows * lines);
    return;
  }
  charge(cost, PER_SPMM_PANEL, slabs);
  if (kind == SPMM_HEAVY) {
    charge(cost, PER_SPMM_HEAVY_ENTRY, work.entries * slabs);
    charge(cost, PER_SPMM_HEAVY_LINE, work.entries * lines);
    charge(cost, PER_SPMM_STAGED_LINE, work.columns * lines);
  } else {
    charge(cost, PER_SPMM_DENSE_LINE, work.rows * work.columns * times * widths.padded_lines);
    charge(cost, PER_SPMM_DENSE_STAGED_LINE, work.columns * lines);
  }
}

static double panel_time(const Widths &widths, const DenseOperands &operands, SpmmKind kind, bool reordered, PanelWork work)
{
  Cost cost = essla_no_cost(ESSLA_DEVICE_CUDA);
  charge_panels(&cost, widths, operands, kind, reordered, work, 1);
  return cost.time[KIND_COMPUTE];
}

// Too few blocks leave multiprocessors idle, or waiting for memory.
static double idleness(double blocks)
{
  const double slots = MULTIPROCESSORS * std::ceil(blocks / MULTIPROCESSORS);
  return slots * LARGER(std::cbrt(BLOCKS_AT_ONCE / slots), 1) / blocks;
}

static double light_idleness(const Widths &widths, double rows, double entries)
{
  return idleness(std::ceil((entries + rows) / LIGHT_WINDOW) * widths.slabs);
}

// A panel is one block's work, so it must not be a large part of the product, unless they all are.
static bool is_too_large(const SpmmPlan &plan, PanelWork work)
{
  const double entries = entries_in(&plan.reuse);
  return work.entries > entries / (5 * BLOCKS_AT_ONCE) && work.entries > 4 * entries * work.rows / plan.order.count;
}

// Staged panels are as idle as all of them together would be.
static SpmmKind cheapest_for(const Csr &csr, const SpmmPlan &plan, const DenseOperands &operands, PanelWork work, bool can_be_dense)
{
  const Widths   widths(csr, operands);
  const auto     time   = [&](SpmmKind kind) { return panel_time(widths, operands, kind, plan.reordered, work); };
  const SpmmKind staged = can_be_dense && time(SPMM_DENSE) < time(SPMM_HEAVY) ? SPMM_DENSE : SPMM_HEAVY;
  return time(staged) * idleness(divide_up(plan.order.count, plan.panel_rows) * widths.slabs) <
                 time(SPMM_LIGHT) * light_idleness(widths, plan.order.count, entries_in(&plan.reuse))
             ? staged
             : SPMM_LIGHT;
}

SpmmKind cheapest_kind(const Csr &csr, const SpmmPlan &plan, PanelWork work, bool can_be_dense)
{
  return is_too_large(plan, work) ? SPMM_LIGHT : cheapest_for(csr, plan, plan.expected, work, can_be_dense);
}

static void charge_light_rows(Cost *cost, const Widths &widths, const DenseOperands &operands, bool reordered, double rows, double entries)
{
  if (rows == 0) return;
  charge(cost, PER_SPMM_LIGHT_LAUNCH, 1);
  charge_panels(cost, widths, operands, SPMM_LIGHT, reordered, {rows, 0, entries}, light_idleness(widths, rows, entries));
}

static void charge_division(Cost *cost, const SpmmPlan &plan, const DenseOperands &operands, const Widths &widths, const Division &division)
{
  const auto &light = division.kinds[SPMM_LIGHT];
  charge_light_rows(cost, widths, operands, plan.reordered, SMALLER(light.panels * plan.panel_rows, 1.0 * plan.order.count), light.entries);
  for (const SpmmKind kind : {SPMM_DENSE, SPMM_HEAVY}) {
    const auto &all = division.kinds[kind];
    if (all.panels == 0) continue;
    charge(cost, PER_SPMM_LAUNCH, 1);
    charge(cost, PER_SPMM_LARGEST_ENTRY, (all.most_entries - all.entries / all.panels) * widths.lines / widths.slabs);
    charge_panels(cost, widths, operands, kind, plan.reordered, {1.0 * plan.panel_rows, all.columns / all.panels, all.entries / all.panels},
                  all.panels * idleness(all.panels * widths.slabs));
  }
}

double time_of_division(const Csr &csr, const SpmmPlan &plan, const Division &division)
{
  Cost cost = essla_no_cost(ESSLA_DEVICE_CUDA);
  charge_division(&cost, plan, plan.expected, Widths(csr, plan.expected), division);
  return cost.time[KIND_SERIAL] + cost.time[KIND_COMPUTE];
}

// Until they are packed, all panels are taken to be like the mean.
static void charge_ordered_rows(Cost *cost, const Csr &csr, const SpmmPlan &plan, const DenseOperands &operands, const Widths &widths)
{
  const Layout *layout = static_cast<const Layout *>(plan.layout);
  if (!layout) {
    const double    panels = divide_up(plan.order.count, plan.panel_rows), entries = entries_in(&plan.reuse);
    const PanelWork mean = {plan.order.count / panels, active_pairs(&plan.reuse, plan.panel_rows) / panels, entries / panels};
    const SpmmKind  kind = cheapest_for(csr, plan, operands, mean, csr.scalar == ESSLA_SCALAR_FLOAT64);
    if (kind == SPMM_LIGHT) return charge_light_rows(cost, widths, operands, plan.reordered, plan.order.count, entries);
    charge(cost, PER_SPMM_LAUNCH, 1);
    return charge_panels(cost, widths, operands, kind, plan.reordered, mean, panels * idleness(panels * widths.slabs));
  }
  charge_division(cost, plan, operands, widths, layout->division);
}

// First uses are charged as bytes.
static void charge_misses(Cost *cost, const Csr &csr, const Reuse &reuse, const DenseOperands &operands, const Widths &widths)
{
  const double pass_bytes = SMALLER(operands.pass_columns, operands.columns) * scalar_bytes(csr.scalar);
  charge(cost, PER_SPMM_MEMORY_LINE, (cache_misses(&reuse, CACHE_BYTES / pass_bytes) - reuse.first_uses) * widths.lines);
}

static void charge_tiles(Cost *cost, const Csr &csr, const SpmmPlan &plan, const Widths &widths)
{
  const double slots = plan.tiles ? plan.tiles->diagonal_slots : 0;
  charge(cost, PER_SPMM_LAUNCH, (plan.entries[SPMM_DIAGONAL] > 0) + (plan.entries[SPMM_BLOCK] > 0));
  charge(cost, PER_SPMM_ROW_LINE, (csr.rows - plan.order.count) * widths.lines);
  charge(cost, PER_SPMM_DIAGONAL_ENTRY, slots * widths.slabs);
  charge(cost, PER_SPMM_DIAGONAL_LINE, slots * widths.lines);
  charge(cost, PER_SPMM_BLOCK_ENTRY, plan.entries[SPMM_BLOCK] * widths.slabs);
  charge(cost, PER_SPMM_BLOCK_LINE, plan.entries[SPMM_BLOCK] * widths.lines);
}

void charge_spmm(Cost *cost, const Execution *, const Csr *csr, const SpmmPlan *plan, const Reuse *reuse, const DenseOperands *operands)
{
  const Widths widths(*csr, *operands);
  const double size = scalar_bytes(csr->scalar), matrix = (size + 2) * csr->entries;
  const double dense = size * operands->columns * (1.0 * csr->rows + csr->columns);
  // With no signature, nothing says that a pass wider than a slab would keep X in the cache.
  const double passes = plan || reuse ? divide_up(operands->columns, operands->pass_columns) : widths.slabs;
  cost->working_set   = matrix + dense;
  cost->bytes         = matrix * passes + dense;
  if (operands->x.column_stride != 1 && ((plan && !plan->layout) || repays_repacking(*csr, plan, *operands)))
    charge(cost, PER_SPMM_TURNED_LINE, csr->columns * widths.lines);
  if (!plan) {
    charge_light_rows(cost, widths, *operands, false, csr->rows, csr->entries);
    if (reuse) charge_misses(cost, *csr, *reuse, *operands, widths);
    return;
  }
  charge_tiles(cost, *csr, *plan, widths);
  if (plan->layout) charge_misses(cost, *csr, static_cast<const Layout *>(plan->layout)->diagonal_reuse, *operands, widths);
  if (plan->order.count == 0) return;
  charge_ordered_rows(cost, *csr, *plan, *operands, widths);
  charge_misses(cost, *csr, plan->reuse, *operands, widths);
}

} // namespace essla
