// The CUDA backend's table, tiles and memory.
#include "backends/cuda/cuda.cuh"

namespace essla
{

EsslaStatus status_of(cudaError_t error)
{
  if (error == cudaSuccess) return ESSLA_OK;
  (void)cudaGetLastError(); // or the caller's next launch would report it again
  return FAILURE(error == cudaErrorMemoryAllocation ? ESSLA_ERROR_MEMORY : ESSLA_ERROR_DEVICE, "CUDA: %s", cudaGetErrorString(error));
}

EsslaStatus allocate(size_t bytes, void *pointer)
{
  return status_of(cudaMalloc(static_cast<void **>(pointer), LARGER(bytes, 1)));
}

void release(void *memory)
{
  if (memory) (void)cudaFree(memory);
}

EsslaStatus copy(const Execution *run, void *to, const void *from, size_t bytes)
{
  if (bytes > 0) CUDA_TRY(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_of(run)));
  return status_of(cudaStreamSynchronize(stream_of(run)));
}

static __global__ void check_rows(Csr csr, int32_t *first_invalid)
{
  const int64_t row = thread_number();
  if (row < csr.rows && !csr_row_is_valid(&csr, row)) atomicMin(first_invalid, row);
}

static EsslaStatus find_invalid_row(const Execution *run, const Csr *csr, int32_t *row)
{
  Scratch<int32_t> first_invalid;
  TRY(first_invalid.reserve(1));
  TRY(copy(run, first_invalid.data, &csr->rows, sizeof *row));
  TRY(launch(check_rows, thread_for_each(csr->rows), run, *csr, first_invalid.data));
  return copy(run, row, first_invalid.data, sizeof *row);
}

static TileRules tile_rules(const Execution *)
{
  TileRules rules       = {};
  rules.chained_columns = true; // an addition is cheap here, and bytes are not
  rules.short_row       = 64;   // a row alone needs two loads by each lane to cover its tile's overhead
  rules.longest_sliced  = 96;   // a lane's steps wait for each other, so longer ones would hold up their block
  rules.longest_segment = 1024; // and so would a warp's
  rules.slice_rows      = WARP;
  rules.narrowness      = 1;
  return rules;
}

static void name_machine(char *name)
{
  int            device;
  cudaDeviceProp properties;
  const bool     known = cudaGetDevice(&device) == cudaSuccess && cudaGetDeviceProperties(&properties, device) == cudaSuccess;
  (void)snprintf(name, MACHINE_NAME_ROOM, "%.100s", known ? properties.name : "not answering");
}

static void describe(const Execution *, FILE *output)
{
  char name[MACHINE_NAME_ROOM];
  name_machine(name);
  (void)fprintf(output, "device: cuda, %s\n", name);
}

static Backend make_table()
{
  Backend cuda          = {};
  cuda.spmm             = &essla_cuda_spmm;
  cuda.spgemm           = &essla_cuda_spgemm;
  cuda.fused            = &essla_cuda_fused;
  cuda.vectors          = &essla_cuda_vectors;
  cuda.multigrid        = &essla_cuda_multigrid;
  cuda.cycle            = &essla_cuda_cycle;
  cuda.precision        = &essla_cuda_precision;
  cuda.krylov           = &essla_cuda_krylov;
  cuda.spamm            = &essla_cuda_spamm;
  cuda.device           = ESSLA_DEVICE_CUDA;
  cuda.threads_for      = [](const Execution *, int64_t) { return 1; };
  cuda.name_machine     = name_machine;
  cuda.tile_rules       = tile_rules;
  cuda.describe         = describe;
  cuda.allocate         = allocate;
  cuda.release          = release;
  cuda.copy             = copy;
  cuda.find_invalid_row = find_invalid_row;
  cuda.transpose        = transpose;
  cuda.survey           = survey;
  cuda.pack_pattern     = pack_pattern;
  cuda.release_schedule = release_schedule;
  cuda.load             = load;
  cuda.apply            = apply;
  cuda.apply_in_place   = apply_in_place;
  return cuda;
}

} // namespace essla

EsslaStatus essla_cuda_backend(const Backend **backend)
{
  static const Backend cuda = essla::make_table();
  int                  devices;
  const cudaError_t    error = cudaGetDeviceCount(&devices);
  if (essla::status_of(error) != ESSLA_OK)
    return FAILURE(ESSLA_ERROR_UNSUPPORTED, "CUDA finds no usable GPU: %s", cudaGetErrorString(error));
  *backend = &cuda;
  return ESSLA_OK;
}
