// What the GPU's SpAMM files share.
#pragma once
#include "backends/cuda/cuda.cuh"
#include "core/spamm/backend.h"
#include <cuda_bf16.h>

namespace essla::spamm
{

// What the host waits for. Kernels write it straight into pinned memory, which spares each wait a copy.
struct Mailbox {
  static constexpr int BLOCKS = 1024;

  Totals  of_blocks[BLOCKS];
  int64_t total;
};

// backend.cu
EsslaStatus get_mailbox(Workshop *shop, Mailbox **mailbox);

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

} // namespace essla::spamm
