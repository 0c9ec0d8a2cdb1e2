/* Preloaded under racecheck, which crashes in cuBLAS's bf16 kernels for tensor cores. Pedantic arithmetic takes other kernels. */
#include <cublas_v2.h>
#include <dlfcn.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): cuBLAS names its parameters in another style
__attribute__((visibility("default"))) cublasStatus_t cublasGemmEx_64(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b,
                                                                      int64_t rows, int64_t columns, int64_t inner, const void *alpha,
                                                                      const void *a, cudaDataType a_type, int64_t a_stride, const void *b,
                                                                      cudaDataType b_type, int64_t b_stride, const void *beta, void *c,
                                                                      cudaDataType c_type, int64_t c_stride, cublasComputeType_t arithmetic,
                                                                      cublasGemmAlgo_t algorithm)
{
  __typeof__(&cublasGemmEx_64) multiply = dlsym(RTLD_NEXT, "cublasGemmEx_64");
  return multiply(handle, on_a, on_b, rows, columns, inner, alpha, a, a_type, a_stride, b, b_type, b_stride, beta, c, c_type, c_stride,
                  a_type == CUDA_R_16BF ? CUBLAS_COMPUTE_32F_PEDANTIC : arithmetic, algorithm);
}
