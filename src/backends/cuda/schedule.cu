// A plan's workspace, and the scan that turns the tiles' sizes into places.
#include "backends/cuda/cuda.cuh"
#include <cub/device/device_scan.cuh>
#include <new>

namespace essla
{

EsslaStatus make_schedule(const Execution *run, Plan *plan)
{
  Schedule *schedule = new (std::nothrow) Schedule{};
  plan->schedule     = schedule;
  if (!schedule) return FAILURE(ESSLA_ERROR_MEMORY, "out of host memory");
  const int offsets = tile_count(plan) + 1;
  CUDA_TRY(cub::DeviceScan::ExclusiveSum(nullptr, schedule->scan_bytes, schedule->offsets, offsets));

  plan->schedule_bytes = sizeof(Report) + WATCHED_VALUES * sizeof(double) + offsets * sizeof(int64_t) + plan->segments * sizeof(unsigned) +
                         schedule->scan_bytes;
  TRY(allocate(plan->schedule_bytes, &schedule->memory));
  schedule->report     = static_cast<Report *>(schedule->memory);
  schedule->watched    = reinterpret_cast<double *>(schedule->report + 1);
  schedule->offsets    = reinterpret_cast<int64_t *>(schedule->watched + WATCHED_VALUES);
  schedule->arrivals   = reinterpret_cast<unsigned *>(schedule->offsets + offsets);
  schedule->scan_space = schedule->arrivals + plan->segments;
  return status_of(cudaMemsetAsync(schedule->memory, 0, plan->schedule_bytes, stream_of(run)));
}

void release_schedule(void *schedule)
{
  if (schedule) release(static_cast<Schedule *>(schedule)->memory);
  delete static_cast<Schedule *>(schedule);
}

// Scans the first `count` sizes, and fetches the report with their total in it.
EsslaStatus scan_offsets(const Execution *run, const Schedule &schedule, int count, Report *report)
{
  size_t scan_bytes = schedule.scan_bytes;
  CUDA_TRY(cub::DeviceScan::ExclusiveSum(schedule.scan_space, scan_bytes, schedule.offsets, count + 1, stream_of(run)));
  CUDA_TRY(
      cudaMemcpyAsync(&schedule.report->total_bytes, schedule.offsets + count, sizeof(int64_t), cudaMemcpyDeviceToDevice, stream_of(run)));
  return copy(run, report, schedule.report, sizeof *report);
}

} // namespace essla
