// The GPU's SpAMM table. A product that skips nothing is cuBLAS's.
#include "backends/cuda/spamm/spamm.cuh"
#include <cublas_v2.h>

namespace essla::spamm
{

// A workshop's belongings, all in pinned memory.
struct Belongings {
  Mailbox        mailbox;
  cublasHandle_t handle; // or NULL
};

static EsslaStatus get_belongings(Workshop *shop, Belongings **belongings)
{
  if (!shop->belongings) {
    CUDA_TRY(cudaMallocHost(belongings, sizeof **belongings));
    (*belongings)->handle = nullptr;
    shop->belongings      = *belongings;
  }
  *belongings = static_cast<Belongings *>(shop->belongings);
  return ESSLA_OK;
}

static void release_belongings(void *belongings)
{
  if (const cublasHandle_t handle = static_cast<Belongings *>(belongings)->handle) (void)cublasDestroy(handle);
  (void)cudaFreeHost(belongings);
}

EsslaStatus get_mailbox(Workshop *shop, Mailbox **mailbox)
{
  Belongings *belongings;
  TRY(get_belongings(shop, &belongings));
  *mailbox = &belongings->mailbox;
  return ESSLA_OK;
}

static EsslaStatus status_of(cublasStatus_t status)
{
  if (status == CUBLAS_STATUS_SUCCESS) return ESSLA_OK;
  return FAILURE(status == CUBLAS_STATUS_ALLOC_FAILED ? ESSLA_ERROR_MEMORY : ESSLA_ERROR_DEVICE, "cuBLAS: %s",
                 cublasGetStatusString(status));
}

// The bound counts on sums in fp32 at least.
static EsslaStatus get_handle(Workshop *shop, cublasHandle_t *handle)
{
  Belongings *belongings;
  TRY(get_belongings(shop, &belongings));
  *handle = belongings->handle;
  if (!*handle) TRY(status_of(cublasCreate(handle)));
  belongings->handle = *handle;
  TRY(status_of(cublasSetMathMode(*handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)));
  return status_of(cublasSetStream(*handle, stream_of(&shop->run)));
}

static cublasOperation_t operation_for(const Place *dense)
{
  return is_by_rows(dense) ? CUBLAS_OP_N : CUBLAS_OP_T;
}

// cuBLAS is column-major, so it forms the transpose.
static EsslaStatus multiply_whole(Workshop *shop, const Place *left, const Place *right, const Place *result)
{
  static const double ones_fp64[] = {1, 0};
  static const float  ones_fp32[] = {1, 0};
  const bool          wide        = shop->scalar == ESSLA_SCALAR_FLOAT64;
  const void         *one         = wide ? static_cast<const void *>(ones_fp64) : ones_fp32,
             *zero                = wide ? static_cast<const void *>(ones_fp64 + 1) : ones_fp32 + 1;
  const cudaDataType type         = wide ? CUDA_R_64F : shop->scalar == ESSLA_SCALAR_FLOAT32 ? CUDA_R_32F : CUDA_R_16BF;
  const auto         compute      = wide ? CUBLAS_COMPUTE_64F : shop->uses_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  cublasHandle_t     handle;
  TRY(get_handle(shop, &handle));
  return status_of(cublasGemmEx_64(handle, operation_for(right), operation_for(left), result->columns, result->rows, left->columns, one,
                                   right->values, type, by_lines(*right).row_stride, left->values, type, by_lines(*left).row_stride, zero,
                                   result->values, type, result->row_stride, compute, CUBLAS_GEMM_DEFAULT));
}

} // namespace essla::spamm

using namespace essla;

const SpammBackend essla_cuda_spamm = {spamm::sweep, spamm::scan,     spamm::sort,           spamm::measure,           spamm::move,
                                       spamm::clear, spamm::multiply, spamm::multiply_whole, spamm::release_belongings};
