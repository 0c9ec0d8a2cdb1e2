// SpAMM's bookkeeping on the GPU. The host joins the blocks' totals, in their order.
#include "backends/cuda/spamm/spamm.cuh"
#include <cub/block/block_reduce.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

namespace essla::spamm
{

constexpr int THREADS = 256;

template <Totals RULE(const Sweep *, int64_t)>
static __global__ void run_rule(const __grid_constant__ Sweep sweep, int64_t items, Totals *totals)
{
  Totals own = totals_of(0, 0);
  for (int64_t item = thread_number(); item < items; item += int64_t{gridDim.x} * THREADS) own = joined_totals(own, RULE(&sweep, item));
  if (!totals) return;
  own = cub::BlockReduce<Totals, THREADS>().Reduce(own, [](Totals a, Totals b) { return joined_totals(a, b); });
  if (threadIdx.x == 0) totals[blockIdx.x] = own;
}

#define RULE_KERNEL(rule) run_rule<rule>,

EsslaStatus sweep(Workshop *shop, SweepRule rule, const Sweep *sweep, int64_t items, Totals *totals)
{
  static void (*const kernels[SWEEPS])(Sweep, int64_t, Totals *) = {FOR_EACH_SWEEP(RULE_KERNEL)};
  const int64_t blocks                                           = SMALLER(divide_up(items, THREADS), totals ? Mailbox::BLOCKS : INT32_MAX);
  Mailbox      *mailbox;
  TRY(get_mailbox(shop, &mailbox));
  TRY(launch(kernels[rule], {blocks, THREADS}, &shop->run, *sweep, items, totals ? mailbox->of_blocks : nullptr));
  if (!totals) return ESSLA_OK;
  CUDA_TRY(cudaStreamSynchronize(stream_of(&shop->run)));
  *totals = totals_of(0, 0);
  for (int block = 0; block < blocks; block++) *totals = joined_totals(*totals, mailbox->of_blocks[block]);
  return ESSLA_OK;
}

EsslaStatus scan(Workshop *shop, int64_t *offsets, int64_t count, int64_t *total)
{
  const cudaStream_t stream = stream_of(&shop->run);
  void              *space;
  size_t             bytes;
  Mailbox           *mailbox;
  TRY(get_mailbox(shop, &mailbox));
  CUDA_TRY(cub::DeviceScan::ExclusiveSum(nullptr, bytes, offsets, count + 1, stream));
  TRY(essla_grow(shop, &shop->scratch, bytes, &space));
  CUDA_TRY(cudaMemsetAsync(offsets + count, 0, sizeof *offsets, stream));
  CUDA_TRY(cub::DeviceScan::ExclusiveSum(space, bytes, offsets, count + 1, stream));
  TRY(copy(&shop->run, &mailbox->total, offsets + count, sizeof *total));
  *total = mailbox->total;
  return ESSLA_OK;
}

struct KeyOfPair {
  __host__ __device__ ::cuda::std::tuple<uint64_t &> operator()(PatchPair &pair) const { return {pair.key}; }
};

EsslaStatus sort(Workshop *shop, PatchPair *pairs, int32_t count, uint64_t largest)
{
  if (count < 2) return ESSLA_OK;
  const cudaStream_t           stream = stream_of(&shop->run);
  const int                    bits   = 64 - __builtin_clzll(largest | 1);
  const size_t                 room   = round_up(count * sizeof *pairs, 256);
  cub::DoubleBuffer<PatchPair> both(pairs, nullptr);
  char                        *space;
  size_t                       bytes;
  CUDA_TRY(cub::DeviceRadixSort::SortKeys(nullptr, bytes, both, count, KeyOfPair{}, 0, bits, stream));
  TRY(essla_grow(shop, &shop->scratch, room + bytes, &space));
  both = {pairs, reinterpret_cast<PatchPair *>(space)};
  CUDA_TRY(cub::DeviceRadixSort::SortKeys(space + room, bytes, both, count, KeyOfPair{}, 0, bits, stream));
  if (both.Current() == pairs) return ESSLA_OK;
  return status_of(cudaMemcpyAsync(pairs, both.Current(), count * sizeof *pairs, cudaMemcpyDeviceToDevice, stream));
}

} // namespace essla::spamm
