/* cuSPARSE's SpMM in one layout, with the fastest of its three CSR algorithms, after preprocessing. */
#include "../gpu.h"
#include "peers.h"

#if PetscDefined(HAVE_CUDA)
  #include <petscdevice_cuda.h>

enum { ALGORITHMS = 3 };

static const cusparseSpMMAlg_t algorithms[ALGORITHMS] = {CUSPARSE_SPMM_CSR_ALG1, CUSPARSE_SPMM_CSR_ALG2, CUSPARSE_SPMM_CSR_ALG3};

typedef struct {
  cusparseHandle_t     handle;
  cusparseDnMatDescr_t x, y;
  cusparseSpMatDescr_t A[ALGORITHMS]; /* preprocessing leaves its mark in the descriptor */
  void                *buffer[ALGORITHMS];
  cudaDataType         sum_type;
  const void          *one, *zero;
} Product;

  #define SPMM_ARGUMENTS(product, algorithm)                                                                                               \
    (product)->handle, CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE, (product)->one, (product)->A[algorithm],        \
        (product)->x, (product)->zero, (product)->y, (product)->sum_type, algorithms[algorithm]

static cudaDataType ValueType(EsslaScalarType scalar)
{
  if (scalar == ESSLA_SCALAR_BFLOAT16) return CUDA_R_16BF;
  return scalar == ESSLA_SCALAR_FLOAT32 ? CUDA_R_32F : CUDA_R_64F;
}

static PetscErrorCode Multiply(const Contender *contender, PetscInt repetitions)
{
  const Product *product = contender->data;

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < repetitions; i++)
    PetscCallCUSPARSE(cusparseSpMM(SPMM_ARGUMENTS(product, contender->algorithm), product->buffer[contender->algorithm]));
  PetscFunctionReturn(0);
}

static PetscErrorCode Destroy(Contender *contender)
{
  Product *product = contender->data;

  PetscFunctionBeginUser;
  for (int i = 0; i < ALGORITHMS; i++) {
    if (product->A[i]) PetscCallCUSPARSE(cusparseDestroySpMat(product->A[i]));
    PetscCall(GpuFree(product->buffer[i]));
  }
  if (product->x) PetscCallCUSPARSE(cusparseDestroyDnMat(product->x));
  if (product->y) PetscCallCUSPARSE(cusparseDestroyDnMat(product->y));
  if (product->handle) PetscCallCUSPARSE(cusparseDestroy(product->handle));
  PetscCall(PetscFree(product));
  PetscFunctionReturn(0);
}

static PetscErrorCode DescribeDense(EsslaDense dense, cudaDataType type, cusparseDnMatDescr_t *descriptor)
{
  PetscFunctionBeginUser;
  PetscCallCUSPARSE(cusparseCreateDnMat(descriptor, dense.rows, dense.columns, dense.stride, dense.values, type,
                                        dense.layout == ESSLA_ROW_MAJOR ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL));
  PetscFunctionReturn(0);
}

static PetscErrorCode Preprocess(Contender *contender)
{
  const Arena *arena   = contender->arena;
  const Csr   *A       = &arena->resident;
  Product     *product = contender->data;
  size_t       bytes;

  PetscFunctionBeginUser;
  PetscCallCUSPARSE(cusparseCreateCsr(&product->A[contender->algorithm], A->rows, A->columns, csr_nonzeros(&arena->own), A->row_start,
                                      A->column_index, A->values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                                      ValueType(arena->dense.scalar)));
  PetscCallCUSPARSE(cusparseSpMM_bufferSize(SPMM_ARGUMENTS(product, contender->algorithm), &bytes));
  PetscCall(GpuAllocate(bytes, &product->buffer[contender->algorithm]));
  PetscCallCUSPARSE(cusparseSpMM_preprocess(SPMM_ARGUMENTS(product, contender->algorithm), product->buffer[contender->algorithm]));
  PetscFunctionReturn(0);
}

PetscErrorCode CuSparseSpMMSetUp(Contender *contender)
{
  static const double wide[2]   = {0, 1};
  static const float  narrow[2] = {0, 1};
  const Dense        *dense     = &contender->arena->dense;
  const bool          fp64      = dense->scalar == ESSLA_SCALAR_FLOAT64;
  Product            *product;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&product));
  contender->data    = product;
  contender->run     = Multiply;
  contender->destroy = Destroy;
  product->sum_type  = fp64 ? CUDA_R_64F : CUDA_R_32F;
  product->zero      = fp64 ? (const void *)&wide[0] : &narrow[0];
  product->one       = fp64 ? (const void *)&wide[1] : &narrow[1];
  PetscCallCUSPARSE(cusparseCreate(&product->handle));
  PetscCall(DescribeDense(DenseInput(dense, SpMMLayout(contender)), ValueType(dense->scalar), &product->x));
  PetscCall(DescribeDense(DenseOutput(dense, SpMMLayout(contender)), ValueType(dense->scalar), &product->y));
  PetscCall(ContenderChooseAlgorithm(contender, ALGORITHMS, Preprocess));
  PetscFunctionReturn(0);
}

#else

PetscErrorCode CuSparseSpMMSetUp(Contender *contender)
{
  return CuSparseSetUp(contender);
}

#endif
