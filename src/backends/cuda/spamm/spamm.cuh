// What the GPU's SpAMM files share.
#pragma once
#include "backends/cuda/cuda.cuh"
#include "core/spamm/backend.h"
#include <cuda_bf16.h>

namespace essla::spamm
{

// sweeps.cu
EsslaStatus sweep(Workshop *shop, SweepRule rule, const Sweep *sweep, int64_t items, Totals *totals);
EsslaStatus scan(Workshop *shop, int64_t *offsets, int64_t count, int64_t *total);
EsslaStatus sort(Workshop *shop, PatchPair *pairs, int32_t count, uint64_t largest);

// tiles.cu
EsslaStatus measure(Workshop *shop, const Place *place, Patch *patches, int32_t count);
EsslaStatus move(Workshop *shop, const Place *from, const Place *to, const Patch *patches, int32_t count);
EsslaStatus clear(Workshop *shop, const Place *dense);

// multiply.cu
EsslaStatus multiply(Workshop *shop, const Sweep *plan, const Place *result);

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

} // namespace essla::spamm
