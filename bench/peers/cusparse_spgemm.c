/* cuSPARSE's SpGEMM, with the fastest of its three algorithms that finishes. Its allocations are timed, and its frees are not. */
#include "../gpu.h"
#include "peers.h"

#if PetscDefined(HAVE_CUDA)
  #include <petscdevice_cuda.h>

enum { ALGORITHMS = 3 };
enum { ESTIMATE_BUFFER, MEMORY_BUFFER, COMPUTE_BUFFER, ROW_START, COLUMN_INDEX, VALUES, ARRAYS };

static const cusparseSpGEMMAlg_t algorithms[ALGORITHMS] = {CUSPARSE_SPGEMM_ALG1, CUSPARSE_SPGEMM_ALG2, CUSPARSE_SPGEMM_ALG3};

static const float  CHUNK_FRACTION = 0.2F; /* of the multiplications that the third algorithm takes at a time, as in NVIDIA's sample */
static const double one = 1, zero = 0;

typedef struct {
  cusparseHandle_t      handle;
  cusparseSpMatDescr_t  A, C;
  cusparseSpGEMMDescr_t state;
  cusparseSpGEMMAlg_t   algorithm;
  void                 *arrays[ARRAYS];
} Product;

  #define SPGEMM_ARGUMENTS(product)                                                                                                        \
    (product)->handle, CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, (product)->A, (product)->A, &zero,        \
        (product)->C, CUDA_R_64F, (product)->algorithm, (product)->state

static PetscErrorCode Clear(const Contender *contender)
{
  Product *product = contender->data;

  PetscFunctionBeginUser;
  if (product->state) PetscCallCUSPARSE(cusparseSpGEMM_destroyDescr(product->state));
  if (product->C) PetscCallCUSPARSE(cusparseDestroySpMat(product->C));
  for (int i = 0; i < ARRAYS; i++) PetscCall(GpuFree(product->arrays[i]));
  *product = (Product){.handle = product->handle, .A = product->A};
  PetscFunctionReturn(0);
}

static PetscErrorCode Compute(Product *product)
{
  void **arrays = product->arrays;
  size_t bytes = 0, compute_bytes = 0;

  PetscFunctionBeginUser;
  PetscCallCUSPARSE(cusparseSpGEMM_workEstimation(SPGEMM_ARGUMENTS(product), &bytes, NULL));
  PetscCall(GpuAllocate(bytes, &arrays[ESTIMATE_BUFFER]));
  PetscCallCUSPARSE(cusparseSpGEMM_workEstimation(SPGEMM_ARGUMENTS(product), &bytes, arrays[ESTIMATE_BUFFER]));
  if (product->algorithm == CUSPARSE_SPGEMM_ALG1)
    PetscCallCUSPARSE(cusparseSpGEMM_compute(SPGEMM_ARGUMENTS(product), &compute_bytes, NULL));
  else {
    PetscCallCUSPARSE(cusparseSpGEMM_estimateMemory(SPGEMM_ARGUMENTS(product), CHUNK_FRACTION, &bytes, NULL, NULL));
    PetscCall(GpuAllocate(bytes, &arrays[MEMORY_BUFFER]));
    PetscCallCUSPARSE(
        cusparseSpGEMM_estimateMemory(SPGEMM_ARGUMENTS(product), CHUNK_FRACTION, &bytes, arrays[MEMORY_BUFFER], &compute_bytes));
  }
  PetscCall(GpuAllocate(compute_bytes, &arrays[COMPUTE_BUFFER]));
  PetscCallCUSPARSE(cusparseSpGEMM_compute(SPGEMM_ARGUMENTS(product), &compute_bytes, arrays[COMPUTE_BUFFER]));
  PetscFunctionReturn(0);
}

static PetscErrorCode Multiply(const Contender *contender, PETSC_UNUSED PetscInt once)
{
  Product *product = contender->data;
  void   **arrays  = product->arrays;
  int64_t  rows    = contender->arena->own.rows, columns, entries;

  PetscFunctionBeginUser;
  product->algorithm = algorithms[contender->algorithm];
  PetscCall(GpuAllocate((rows + 1) * sizeof(int32_t), &arrays[ROW_START]));
  PetscCallCUSPARSE(cusparseCreateCsr(&product->C, rows, rows, 0, arrays[ROW_START], NULL, NULL, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                      CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  PetscCallCUSPARSE(cusparseSpGEMM_createDescr(&product->state));
  PetscCall(Compute(product));
  PetscCallCUSPARSE(cusparseSpMatGetSize(product->C, &rows, &columns, &entries));
  PetscCall(GpuAllocate(entries * sizeof(int32_t), &arrays[COLUMN_INDEX]));
  PetscCall(GpuAllocate(entries * sizeof(double), &arrays[VALUES]));
  PetscCallCUSPARSE(cusparseCsrSetPointers(product->C, arrays[ROW_START], arrays[COLUMN_INDEX], arrays[VALUES]));
  PetscCallCUSPARSE(cusparseSpGEMM_copy(SPGEMM_ARGUMENTS(product)));
  PetscFunctionReturn(0);
}

static PetscErrorCode Check(const Contender *contender, char cause[CAUSE_LENGTH])
{
  void *const *arrays = ((const Product *)contender->data)->arrays;

  return ArenaCheckCsr(contender->arena, arrays[ROW_START], arrays[COLUMN_INDEX], arrays[VALUES], cause);
}

static PetscErrorCode Destroy(Contender *contender)
{
  Product *product = contender->data;

  PetscFunctionBeginUser;
  PetscCall(Clear(contender));
  if (product->A) PetscCallCUSPARSE(cusparseDestroySpMat(product->A));
  if (product->handle) PetscCallCUSPARSE(cusparseDestroy(product->handle));
  PetscCall(PetscFree(product));
  PetscFunctionReturn(0);
}

PetscErrorCode CuSparseSpGEMMSetUp(Contender *contender)
{
  const Csr *A = &contender->arena->resident;
  Product   *product;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&product));
  contender->data    = product;
  contender->run     = Multiply;
  contender->reset   = Clear;
  contender->check   = Check;
  contender->destroy = Destroy;
  PetscCallCUSPARSE(cusparseCreate(&product->handle));
  PetscCallCUSPARSE(cusparseCreateCsr(&product->A, A->rows, A->columns, csr_nonzeros(&contender->arena->own), A->row_start, A->column_index,
                                      A->values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  PetscCall(ContenderChooseAlgorithm(contender, ALGORITHMS, NULL));
  PetscFunctionReturn(0);
}

#else

PetscErrorCode CuSparseSpGEMMSetUp(Contender *contender)
{
  return CuSparseSetUp(contender);
}

#endif
