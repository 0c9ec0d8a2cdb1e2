// What a product costs, in cycles of one multiprocessor. The constants were measured on an H200, with slabs of 256 bytes.
#include "backends/cuda/spmm/spmm.cuh"
#include <cmath>

namespace essla
{

constexpr double MEMORY_BYTE = 0.03;     // half of a byte's time from memory: the rest overlaps with the kernel's own
constexpr double CACHE_BYTES = 24 << 20; // of X. Each half of the second-level cache keeps its own copy of a line

// For each of these. A slot is a row times a column of a dense panel, filled or not.
struct Rates {
  double entry, row, staged_row, panel, slot;
};

constexpr Rates  LIGHT = {5.9, 28, 0, 0, 0}, HEAVY = {3.0, 14, 8, 640, 0}, DENSE = {0.2, 14, 15, 640, 0.25};
constexpr double FIXED_SHARE = 0.25, FIXED_SLOT_SHARE = 0.7; // of the rates, which a narrower slab has too
constexpr double SCATTERED_ROW = 100;                        // of a column-major Y, when the lanes write parts of sectors

// A narrower slab's cost over the widest's, given the share that does not shrink with it.
static double narrowed(const Csr &csr, int columns, double fixed_share)
{
  return fixed_share + (1 - fixed_share) * SMALLER(1.0 * columns * scalar_bytes(csr.scalar) / WIDEST_SLAB, 1);
}

static double panel_cost(const Csr &csr, const DenseOperands &operands, SpmmKind kind, bool reordered, PanelWork work)
{
  const Rates &rates     = kind == SPMM_LIGHT ? LIGHT : kind == SPMM_HEAVY ? HEAVY : DENSE;
  const int    scattered = operands.y.column_stride == 1 ? 0 : (kind == SPMM_LIGHT) + reordered;
  const double slot      = rates.slot * narrowed(csr, operands.columns, FIXED_SLOT_SHARE) / narrowed(csr, operands.columns, FIXED_SHARE);
  return rates.panel + rates.entry * work.entries + (rates.staged_row + slot * work.rows) * work.columns + rates.row * work.rows +
         scattered * SCATTERED_ROW * SMALLER(work.rows, operands.add ? work.entries : work.rows);
}

// The blocks that would take as long as these. Too few leave multiprocessors idle, or waiting for memory.
static double as_if_full(double blocks)
{
  const double slots = MULTIPROCESSORS * std::ceil(blocks / MULTIPROCESSORS);
  return slots * LARGER(std::cbrt(BLOCKS_AT_ONCE / slots), 1);
}

// A panel is one block's work, so it must not be a large part of the product, unless they all are.
static bool is_too_large(const SpmmPlan &plan, PanelWork work)
{
  const double entries = entries_in(&plan.reuse);
  return work.entries > entries / (5 * BLOCKS_AT_ONCE) && work.entries > 4 * entries * work.rows / plan.order.count;
}

SpmmKind cheapest_kind(const Csr &csr, const SpmmPlan &plan, PanelWork work, bool can_be_dense)
{
  const auto cost = [&](SpmmKind kind) { return panel_cost(csr, plan.expected, kind, plan.reordered, work); };
  if (is_too_large(plan, work)) return SPMM_LIGHT;
  const SpmmKind staged = can_be_dense && cost(SPMM_DENSE) < cost(SPMM_HEAVY) ? SPMM_DENSE : SPMM_HEAVY;
  return cost(staged) < cost(SPMM_LIGHT) ? staged : SPMM_LIGHT;
}

// Of the ordered rows, as if all panels were alike.
static double ordered_cost(const Csr &csr, const SpmmPlan &plan, const DenseOperands &operands, double slabs)
{
  const double    panels = divide_up(plan.order.count, plan.panel_rows);
  const PanelWork mean = {plan.order.count / panels, active_pairs(&plan.reuse, plan.panel_rows) / panels, entries_in(&plan.reuse) / panels};
  const auto      cost = [&](SpmmKind kind) { return panel_cost(csr, operands, kind, plan.reordered, mean); };
  const double    staged  = csr.scalar == ESSLA_SCALAR_FLOAT64 ? SMALLER(cost(SPMM_DENSE), cost(SPMM_HEAVY)) : cost(SPMM_HEAVY);
  const double    windows = std::ceil((entries_in(&plan.reuse) + plan.order.count) / LIGHT_WINDOW);
  return SMALLER(staged * as_if_full(panels * slabs), cost(SPMM_LIGHT) * panels / windows * as_if_full(windows * slabs)) / slabs;
}

static double miss_cost(const Csr &csr, const Reuse &reuse, const DenseOperands &operands)
{
  const double pass_bytes = SMALLER(operands.pass_columns, operands.columns) * scalar_bytes(csr.scalar);
  return MEMORY_BYTE * cache_misses(&reuse, CACHE_BYTES / pass_bytes) * operands.columns * scalar_bytes(csr.scalar);
}

double spmm_cost(const Execution *, const Csr *csr, const SpmmPlan *plan, const DenseOperands *operands)
{
  const int    width = SMALLER(SMALLER(operands->pass_columns, operands->columns), WIDEST_SLAB / scalar_bytes(csr->scalar));
  const double slabs = divide_up(operands->columns, width), widest_slabs = slabs * narrowed(*csr, width, FIXED_SHARE);
  // With no signature, nothing says that a pass wider than a slab would keep X in the cache.
  if (!plan) return widest_slabs;
  const double passes = divide_up(operands->columns, operands->pass_columns);
  double       cost   = (plan->entries[SPMM_DIAGONAL] + plan->entries[SPMM_BLOCK]) * HEAVY.entry * widest_slabs;
  if (plan->order.count > 0)
    cost += ordered_cost(*csr, *plan, *operands, slabs) * widest_slabs + miss_cost(*csr, plan->reuse, *operands) +
            MEMORY_BYTE * passes * entries_in(&plan->reuse) * scalar_bytes(csr->scalar);
  if (plan->layout) cost += miss_cost(*csr, static_cast<const Layout *>(plan->layout)->diagonal_reuse, *operands);
  return cost;
}

} // namespace essla
