/* SpAMM's two levels. A tile is 32 x 32 values, row by row, with zeros past the matrix's edge. A patch is 4 x 4 tiles: the unit of
   planning, and of sharing operands in a kernel. */
#pragma once
#include "core/csr.h"
#include <math.h>

enum {
  TILE_EDGE   = 32,
  TILE_VALUES = TILE_EDGE * TILE_EDGE,
  PATCH_SIDE  = 4,
  PATCH_TILES = PATCH_SIDE * PATCH_SIDE,
  PATCH_EDGE  = PATCH_SIDE * TILE_EDGE,
  NO_SLOT     = -1
};

/* A tile with a NaN or an Inf has an infinite norm, and only a tile of zeros has a norm of zero. */
typedef struct {
  int32_t row, column;       /* in patches */
  int32_t slot[PATCH_TILES]; /* of each tile among the stored ones, row by row */
  double  norm[PATCH_TILES];
  double  largest, total; /* of those norms */
} Patch;

/* What a sweep finds, over all its items. */
typedef struct {
  double sum, norm, largest, smallest;
} Totals;

/* The arrays are in the backend's memory. */
typedef struct {
  int64_t rows, columns;
  Patch  *patches; /* by row, then by column */
  int32_t count, slots;
  void   *values;
  Totals  norms; /* of the tiles; the sum counts those that are not zero */
} Tiles;

/* Where the values of some patches lie: in their slots, or in a dense matrix. */
typedef struct {
  void   *values;
  bool    is_dense;
  int64_t rows, columns, row_stride, column_stride;
} Place;

/* The part of a tile that lies inside its matrix. The sizes may be negative. */
typedef struct {
  int64_t offset, row_stride, column_stride;
  int     rows, columns;
} TileView;

/* The tile products of two patches that share one column of tiles of the left. A tile that none of them needs has no slot. */
typedef struct {
  int32_t  left[PATCH_SIDE], right[PATCH_SIDE];
  uint32_t kept; /* a bit for each tile of the result */
} Layer;

/* Indices of two patches, sorted by the key. */
typedef struct {
  uint64_t key;
  int32_t  left, right;
} PatchPair;

SHARED_RULE Patch empty_patch(int64_t row, int64_t column)
{
  Patch patch;
  patch.row     = (int32_t)row;
  patch.column  = (int32_t)column;
  patch.largest = patch.total = 0;
  for (int t = 0; t < PATCH_TILES; t++) {
    patch.slot[t] = NO_SLOT;
    patch.norm[t] = 0;
  }
  return patch;
}

SHARED_RULE Place in_slots(void *values)
{
  const Place place = {values, false, 0, 0, 0, 0};
  return place;
}

SHARED_RULE Place transposed(Place dense)
{
  const Place turned = {dense.values, true, dense.columns, dense.rows, dense.column_stride, dense.row_stride};
  return turned;
}

/* A single row or column may have both strides 1. */
SHARED_RULE bool is_by_rows(const Place *dense)
{
  return dense->column_stride == 1 && dense->row_stride >= dense->columns;
}

/* A dense matrix or its transpose, whichever is row-major. */
SHARED_RULE Place by_lines(Place dense)
{
  return is_by_rows(&dense) ? dense : transposed(dense);
}

SHARED_RULE TileView view_of(const Place *place, const Patch *patch, int tile)
{
  TileView view = {(int64_t)patch->slot[tile] * TILE_VALUES, TILE_EDGE, 1, patch->slot[tile] == NO_SLOT ? 0 : TILE_EDGE, TILE_EDGE};
  if (!place->is_dense) return view;
  const int64_t row    = ((int64_t)patch->row * PATCH_SIDE + tile / PATCH_SIDE) * TILE_EDGE;
  const int64_t column = ((int64_t)patch->column * PATCH_SIDE + tile % PATCH_SIDE) * TILE_EDGE;
  view.offset          = row * place->row_stride + column * place->column_stride;
  view.row_stride      = place->row_stride;
  view.column_stride   = place->column_stride;
  view.rows            = (int)SMALLER(place->rows - row, (int64_t)TILE_EDGE);
  view.columns         = (int)SMALLER(place->columns - column, (int64_t)TILE_EDGE);
  return view;
}

/* A norm does not care which way a tile is read, so it is read along the memory. */
SHARED_RULE TileView along_memory(TileView view)
{
  const TileView turned = {view.offset, view.column_stride, view.row_stride, view.columns, view.rows};
  return view.column_stride == 1 ? view : turned;
}

/* A factor under which the squares of a tile with this largest magnitude neither overflow nor vanish. */
SHARED_RULE double safe_scale(double largest)
{
  return largest > 0x1p400 ? 0x1p-600 : largest < 0x1p-400 ? 0x1p600 : 1;
}

SHARED_RULE double norm_from_squares(double squares, double scale)
{
  return isfinite(squares) ? sqrt(squares) / scale : INFINITY;
}

/* hypot(), in a fraction of its time. */
SHARED_RULE double joined_norm(double a, double b)
{
  const double high = LARGER(a, b), low = SMALLER(a, b);
  return low <= 1e-9 * high ? high : high * sqrt(1 + (low / high) * (low / high));
}

SHARED_RULE Totals totals_of(double sum, double norm)
{
  const Totals totals = {sum, norm, 0, INFINITY};
  return totals;
}

SHARED_RULE Totals joined_totals(Totals a, Totals b)
{
  const Totals both = {a.sum + b.sum, joined_norm(a.norm, b.norm), LARGER(a.largest, b.largest), SMALLER(a.smallest, b.smallest)};
  return both;
}

SHARED_RULE bool is_kept(double left_norm, double right_norm, double threshold)
{
  return left_norm > 0 && right_norm > 0 && left_norm * right_norm >= threshold;
}

SHARED_RULE uint32_t kept_in_layer(const Patch *left, const Patch *right, int k, double threshold)
{
  uint32_t kept = 0;
  for (int t = 0; t < PATCH_TILES; t++)
    kept |= (uint32_t)is_kept(left->norm[t - t % PATCH_SIDE + k], right->norm[k * PATCH_SIDE + t % PATCH_SIDE], threshold) << t;
  return kept;
}

SHARED_RULE bool has_row(uint32_t kept, int row)
{
  return kept >> row * PATCH_SIDE & 0xf;
}

SHARED_RULE bool has_column(uint32_t kept, int column)
{
  return kept >> column & 0x1111;
}

SHARED_RULE Layer layer_of(const Patch *left, const Patch *right, int k, double threshold)
{
  Layer layer;
  layer.kept = kept_in_layer(left, right, k, threshold);
  for (int n = 0; n < PATCH_SIDE; n++) {
    layer.left[n]  = has_row(layer.kept, n) ? left->slot[n * PATCH_SIDE + k] : NO_SLOT;
    layer.right[n] = has_column(layer.kept, n) ? right->slot[k * PATCH_SIDE + n] : NO_SLOT;
  }
  return layer;
}
