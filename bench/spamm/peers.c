/* BLAS, cuBLAS and cuSPARSE, called directly. */
#include "spamm.h"

#include <math.h>
#include <stdlib.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *, const void *, const int *, const void *,
            const int *, const double *, void *, const int *, size_t, size_t);

static const double one = 1, zero = 0;

#ifdef HAVE_CUDA
  #include <cublas_v2.h>
  #include <cusparse.h>

static void cublas_product(EsslaScalarType scalar, bool tf32, int n, const void *a, const void *b, void *c)
{
  static const cudaDataType types[]    = {CUDA_R_64F, CUDA_R_32F, CUDA_R_16BF};
  static const float        narrow_one = 1, narrow_zero = 0;
  static cublasHandle_t     handle;
  const bool                wide = scalar == ESSLA_SCALAR_FLOAT64;
  if ((!handle && cublasCreate(&handle)) ||
      cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, wide ? (const void *)&one : &narrow_one, b, types[scalar], n, a,
                   types[scalar], n, wide ? (const void *)&zero : &narrow_zero, c, types[scalar], n,
                   wide   ? CUBLAS_COMPUTE_64F
                   : tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                          : CUBLAS_COMPUTE_32F,
                   CUBLAS_GEMM_DEFAULT))
    give_up("cuBLAS failed");
}

enum { ESTIMATE, MEMORY, COMPUTE, ROW_START, COLUMN, VALUES, ARRAYS };

typedef struct {
  cusparseHandle_t      handle;
  cusparseSpMatDescr_t  a, c;
  cusparseSpGEMMDescr_t state;
  cusparseSpGEMMAlg_t   algorithm;
  void                 *arrays[ARRAYS];
  double                allocating; /* seconds, which do not count, as SpAMM's workspace is reused */
} Sparse;

  #define OPERANDS(s)                                                                                                                      \
    (s)->handle, CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, (s)->a, (s)->a, &zero, (s)->c, CUDA_R_64F,      \
        (s)->algorithm, (s)->state

static bool lacks(Sparse *s, int array, size_t bytes)
{
  wait_for_device();
  const double start  = seconds_now();
  const bool   failed = cudaMalloc(&s->arrays[array], bytes + 1);
  s->allocating += seconds_now() - start;
  return failed;
}

static bool fails(Sparse *s, int64_t n)
{
  const float chunk = 0.2F; /* as in NVIDIA's sample */
  size_t      bytes = 0, compute_bytes = 0;
  int64_t     entries;
  if (lacks(s, ROW_START, (size_t)(n + 1) * sizeof(int32_t)) ||
      cusparseCreateCsr(&s->c, n, n, 0, s->arrays[ROW_START], NULL, NULL, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                        CUDA_R_64F) ||
      cusparseSpGEMM_createDescr(&s->state) || cusparseSpGEMM_workEstimation(OPERANDS(s), &bytes, NULL) || lacks(s, ESTIMATE, bytes) ||
      cusparseSpGEMM_workEstimation(OPERANDS(s), &bytes, s->arrays[ESTIMATE]))
    return true;
  if (s->algorithm == CUSPARSE_SPGEMM_ALG1
          ? cusparseSpGEMM_compute(OPERANDS(s), &compute_bytes, NULL) != 0
          : cusparseSpGEMM_estimateMemory(OPERANDS(s), chunk, &bytes, NULL, NULL) || lacks(s, MEMORY, bytes) ||
                cusparseSpGEMM_estimateMemory(OPERANDS(s), chunk, &bytes, s->arrays[MEMORY], &compute_bytes))
    return true;
  return lacks(s, COMPUTE, compute_bytes) || cusparseSpGEMM_compute(OPERANDS(s), &compute_bytes, s->arrays[COMPUTE]) ||
         cusparseSpMatGetSize(s->c, &n, &n, &entries) || lacks(s, COLUMN, (size_t)entries * sizeof(int32_t)) ||
         lacks(s, VALUES, (size_t)entries * sizeof(double)) ||
         cusparseCsrSetPointers(s->c, s->arrays[ROW_START], s->arrays[COLUMN], s->arrays[VALUES]) || cusparseSpGEMM_copy(OPERANDS(s)) ||
         cudaDeviceSynchronize();
}

static double fastest_algorithm(Sparse given, int64_t n)
{
  double least = INFINITY;
  for (int trial = 0; trial < 6; trial++) {
    Sparse s           = given;
    s.algorithm        = CUSPARSE_SPGEMM_ALG1 + trial / 2;
    const double start = seconds_now();
    if (!fails(&s, n)) least = fmin(least, seconds_now() - start - s.allocating);
    if (s.state) cusparseSpGEMM_destroyDescr(s.state);
    if (s.c) cusparseDestroySpMat(s.c);
    for (int k = 0; k < ARRAYS; k++) release(s.arrays[k]);
    (void)cudaGetLastError();
  }
  return least;
}

double time_cusparse(int64_t n, const double *values, double drop, double *fill)
{
  int32_t *row_start = checked(calloc((size_t)(n + 1 + n * n), sizeof *row_start)), *column = row_start + n + 1;
  double  *kept  = checked(calloc((size_t)(n * n), sizeof *kept));
  size_t   count = 0;
  Sparse   s     = {0};
  for (int64_t i = 0; i < n; row_start[++i] = (int32_t)count)
    for (int32_t j = 0; j < n; j++) {
      column[count] = j;
      kept[count]   = values[i * n + j];
      count += fabs(kept[count]) > drop;
    }
  void *arrays[] = {to_device(row_start, (size_t)(n + 1) * sizeof *row_start), to_device(column, count * sizeof *column),
                    to_device(kept, count * sizeof *kept)};
  if (cusparseCreate(&s.handle) || cusparseCreateCsr(&s.a, n, n, (int64_t)count, arrays[0], arrays[1], arrays[2], CUSPARSE_INDEX_32I,
                                                     CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F))
    give_up("cuSPARSE failed");
  const double seconds = fastest_algorithm(s, n);
  cusparseDestroySpMat(s.a);
  cusparseDestroy(s.handle);
  for (int k = 0; k < 3; k++) release(arrays[k]);
  free(row_start);
  free(kept);
  *fill = (double)count / (double)(n * n);
  return seconds;
}
#endif

/* Both libraries are column-major, so they form the transpose. The CPU's races are in fp64. */
void library_product(EsslaDevice device, EsslaScalarType scalar, bool tf32, int64_t n, const void *a, const void *b, void *c)
{
  const int size = (int)n;
  if (device == ESSLA_DEVICE_CPU && scalar == ESSLA_SCALAR_FLOAT64 && !tf32)
    dgemm_("N", "N", &size, &size, &size, &one, b, &size, a, &size, &zero, c, &size, 1, 1);
#ifdef HAVE_CUDA
  else cublas_product(scalar, tf32, size, a, b, c);
#endif
}
