// What the files of the GPU's products with dense matrices share.
#pragma once
#include "backends/cuda/cuda.cuh"
#include "core/spmm/backend.h"

namespace essla
{

constexpr int SPMM_THREADS = 256, SPMM_WARPS = SPMM_THREADS / WARP;
constexpr int CHUNK_BYTES = 16;                          // the widest load
constexpr int ROW_LANES   = 8;                           // the most that share a row; their chunks fill a cache line
constexpr int WIDEST_SLAB = 2 * ROW_LANES * CHUNK_BYTES; // of a row of X that one block takes

constexpr int FEWEST_PANEL_ROWS = 32, MOST_PANEL_ROWS = 128;                      // a thread's sums must fit its registers
constexpr int TILE_COLUMNS = SPMM_THREADS, TILE_MASK_WORDS = TILE_COLUMNS / WARP; // a thread fetches each, and a byte names it
constexpr int TILE_BYTES = 62 << 10; // of X and entries in shared memory, so that three blocks share a multiprocessor

constexpr int MULTIPROCESSORS = 132, BLOCKS_AT_ONCE = 3 * MULTIPROCESSORS; // of an H100; only speed depends on them

// The part of a heavy or dense panel that fits shared memory: some of its columns, and their entries.
struct HeavyTile {
  int32_t first_column, columns; // in the list of all tiles' columns
  int32_t first_entry, entries;
};

struct HeavyPanel {
  HeavyTile first; // a copy, which saves most panels one wait for memory
  int32_t   first_tile, tiles;
  int32_t   first_place; // in the order of the rows
};

// The entries are stored by tile, then by row, then by column. A row's entries in one tile are a strip, padded to whole quads so
// that a lane reads a quad at once. The padding multiplies zero by a row of zeros, which is staged before the tile's rows of X.
constexpr int QUAD = 4;

struct HeavyTiles {
  int32_t     panel_rows;
  HeavyPanel *panels; // the dense ones first
  HeavyTile  *tiles;
  int32_t    *row;       // for each place in the order; -1 if that row is light
  uint8_t    *by_length; // each panel's rows, the longest first
  int32_t    *column;
  int32_t    *strip_start; // of the entries of each row of each tile
  uint8_t    *index;       // each entry's staged row of X
  uint32_t   *masks;       // the same for dense tiles, as TILE_MASK_WORDS for each row
  int32_t    *source;      // each entry's place among the caller's values; -1 for padding
  void       *value, *watched;
};

constexpr int LIGHT_WINDOW = WARP * WARP; // items

// The light rows as one list of items: each row's entries, then its end. Without arrays, these are all rows in their own order.
struct LightRows {
  int32_t   count;
  uint32_t  items;
  int32_t  *row;
  uint32_t *start;        // of each row's items
  int32_t  *window_place; // the row of each window's first item
};

// What the panels of each kind hold.
struct Division {
  struct {
    double panels, columns, entries, most_entries;
  } kinds[SPMM_KINDS];
};

struct Layout {
  Division   division;
  HeavyTiles heavy;
  LightRows  light;
  Reuse      diagonal_reuse; // the signature of the diagonal tiles
  int32_t    dense_panels, heavy_panels;
  int32_t    slots;                       // entries and padding
  int32_t    most_columns, most_entries;  // in any tile
  int64_t    staged_rows, staged_sectors; // of X, by all tiles: the rows, and the 32-byte pieces of one column that hold them
};

// A block takes one unit of the matrix, and a slab of X's columns. The slabs of one pass are neighbours in the grid, and the passes
// follow each other.
struct Slabs {
  int32_t units, width, slabs_in_pass, columns;

  Slabs(int64_t unit_count, int slab_width, const DenseOperands &operands) : units(unit_count), width(slab_width), columns(operands.columns)
  {
    slabs_in_pass = divide_up(SMALLER(operands.pass_columns, columns), width);
  }
  Grid grid(size_t shared_bytes = 0, int threads = SPMM_THREADS) const
  {
    return {divide_up(columns, width * slabs_in_pass) * slabs_in_pass * units, threads, shared_bytes};
  }
  __device__ int32_t unit() const { return blockIdx.x / slabs_in_pass % units; }
  __device__ int32_t first_column() const
  {
    return (blockIdx.x / slabs_in_pass / units * slabs_in_pass + blockIdx.x % slabs_in_pass) * width;
  }
};

// The least power of two, from `fewest` to `most`, that covers a pass.
inline int slab_width(const DenseOperands &operands, int fewest, int most)
{
  int width = fewest;
  while (width < SMALLER(most, SMALLER(operands.pass_columns, operands.columns))) width *= 2;
  return width;
}

// signature.cu. Numbers the entries of the ordered rows, and gives each one's place in the order, sorted stably by column.
struct SortedEntries {
  int32_t          count;
  Scratch<int32_t> start;                 // of each row's entries
  Scratch<int32_t> column, place, number; // in the sorted order
};
EsslaStatus sort_entries(const Execution *run, const Csr &csr, RowOrder order, SortedEntries *sorted);
EsslaStatus measure_diagonal_reuse(const Execution *run, const Plan &tiles, Reuse *reuse);
EsslaStatus add_up(const Execution *run, int32_t *numbers, int64_t count); // an exclusive scan, in place, which may wrap around

// backend.cu
bool repays_repacking(const Csr &csr, const SpmmPlan *plan, const DenseOperands &operands);

// cost.cu
struct PanelWork {
  double rows, columns, entries;
};
SpmmKind cheapest_kind(const Csr &csr, const SpmmPlan &plan, PanelWork work, bool can_be_dense);

// Each kind's part of the product.
EsslaStatus multiply_diagonal_tiles(const Execution *run, const Csr &csr, const Plan &tiles, const DenseOperands &operands);
EsslaStatus multiply_block_tiles(const Execution *run, const Csr &csr, const Plan &tiles, const DenseOperands &operands);
EsslaStatus multiply_dense_panels(const Execution *run, const Csr &csr, const Layout &layout, const DenseOperands &operands);
EsslaStatus multiply_heavy_panels(const Execution *run, const Csr &csr, const Layout &layout, const DenseOperands &operands);
EsslaStatus multiply_light_rows(const Execution *run, const Csr &csr, const LightRows &rows, const DenseOperands &operands);
size_t      light_workspace_bytes(const Csr &csr, const LightRows &rows, int32_t columns);

// repack.cu. Copies a column-major matrix into `room`, row-major, and makes `dense` that copy.
EsslaStatus repack(const Execution *run, EsslaScalarType scalar, int32_t rows, int32_t columns, void *room, Dense *dense);

// The entries of the backend's table.
EsslaStatus measure_reuse(const Execution *run, const Csr *csr, RowOrder order, Reuse *reuse);
EsslaStatus cluster_rows(const Execution *run, const Csr *csr, RowOrder from, RowOrder to);
void charge_spmm(Cost *cost, const Execution *run, const Csr *csr, const SpmmPlan *plan, const Reuse *reuse, const DenseOperands *operands);
EsslaStatus pack_panels(const Execution *run, const Csr *csr, SpmmPlan *plan);
void        release_layout(void *layout);
EsslaStatus load_panels(const Execution *run, const Csr *csr, SpmmPlan *plan);
size_t      sample_workspace_bytes(const Execution *run, const Csr *csr, const DenseOperands *operands);
EsslaStatus sample(const Execution *run, const Csr *csr, const DenseOperands *operands, void *values);
double      time_of_division(const Csr &csr, const SpmmPlan &plan, const Division &division);

} // namespace essla
