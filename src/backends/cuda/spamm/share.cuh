// How a warp reads and writes a tile.
#pragma once
#include "backends/cuda/spamm/spamm.cuh"

namespace essla::spamm
{

// Some neighbours in a row of a tile, which one instruction moves if they are aligned and inside the matrix.
template <typename Real, int COUNT> struct alignas(COUNT * sizeof(Real)) Run {
  Real value[COUNT];

  __device__ static bool is_plain(const Real *first, const TileView &view, int column)
  {
    return view.column_stride == 1 && column + COUNT <= view.columns && reinterpret_cast<uintptr_t>(first) % sizeof(Run) == 0;
  }

  __device__ static Run read(const void *values, const TileView &view, int row, int column)
  {
    const Real *first = static_cast<const Real *>(values) + view.offset + row * view.row_stride + column * view.column_stride;
    if (row < view.rows && is_plain(first, view, column)) return *reinterpret_cast<const Run *>(first);
    Run run;
    UNROLLED_FOR (int k = 0; k < COUNT; k++)
      run.value[k] = row < view.rows && column + k < view.columns ? first[k * view.column_stride] : Real{};
    return run;
  }

  __device__ void write(void *values, const TileView &view, int row, int column) const
  {
    Real *first = static_cast<Real *>(values) + view.offset + row * view.row_stride + column * view.column_stride;
    if (row >= view.rows) return;
    if (is_plain(first, view, column)) *reinterpret_cast<Run *>(first) = *this;
    else
      UNROLLED_FOR (int k = 0; k < COUNT; k++)
        if (column + k < view.columns) first[k * view.column_stride] = value[k];
  }
};

// A lane's part of a tile. All of it is asked for before any is used.
template <typename Real> struct Share {
  static constexpr int COUNT = 16 / sizeof(Real), RUNS = TILE_EDGE / COUNT;
  Run<Real, COUNT>     runs[RUNS];

  __device__ static int row(int k) { return (k * WARP + lane_number()) / RUNS; }
  __device__ static int column() { return lane_number() % RUNS * COUNT; }

  __device__ static bool is_plain(const Real *first, const TileView &view)
  {
    return view.rows == TILE_EDGE && view.row_stride % COUNT == 0 && Run<Real, COUNT>::is_plain(first, view, TILE_EDGE - COUNT);
  }

  __device__ Share(const void *values, const TileView &view)
  {
    const Real *first = static_cast<const Real *>(values) + view.offset;
    if (is_plain(first, view))
      UNROLLED_FOR (int k = 0; k < RUNS; k++)
        reinterpret_cast<int4 &>(runs[k]) = *reinterpret_cast<const int4 *>(first + row(k) * view.row_stride + column());
    else
      UNROLLED_FOR (int k = 0; k < RUNS; k++) runs[k] = Run<Real, COUNT>::read(values, view, row(k), column());
  }

  __device__ void write(void *values, const TileView &view) const
  {
    Real *first = static_cast<Real *>(values) + view.offset;
    if (is_plain(first, view))
      UNROLLED_FOR (int k = 0; k < RUNS; k++)
        *reinterpret_cast<int4 *>(first + row(k) * view.row_stride + column()) = reinterpret_cast<const int4 &>(runs[k]);
    else
      UNROLLED_FOR (int k = 0; k < RUNS; k++) runs[k].write(values, view, row(k), column());
  }

  __device__ double operator[](int k) const
  {
    if constexpr (sizeof(Real) == sizeof(double)) return runs[k / COUNT].value[k % COUNT];
    else return static_cast<float>(runs[k / COUNT].value[k % COUNT]);
  }
};

} // namespace essla::spamm
