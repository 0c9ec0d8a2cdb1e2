/* cuSPARSE called directly, with one of its two CSR algorithms, after preprocessing. */
#include "../gpu.h"
#include "peers.h"

#if PetscDefined(HAVE_CUDA)
  #include <petscdevice_cuda.h>

typedef struct {
  void                *row_start, *column_index, *values, *buffer;
  cusparseHandle_t     handle;
  cusparseSpMatDescr_t A;
  cusparseDnVecDescr_t x, y;
  cusparseSpMVAlg_t    algorithm;
} CuSparseMatrix;

static const double one = 1, zero = 0;

/* The arguments that cuSPARSE's three SpMV functions share. */
  #define SPMV_ARGUMENTS(matrix)                                                                                                           \
    (matrix)->handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, (matrix)->A, (matrix)->x, &zero, (matrix)->y, CUDA_R_64F, (matrix)->algorithm

static PetscErrorCode Multiply(const Contender *contender, PetscInt repetitions)
{
  const Arena          *arena  = contender->arena;
  const CuSparseMatrix *matrix = contender->data;
  const PetscScalar    *x;
  PetscScalar          *y;

  PetscFunctionBeginUser;
  /* The descriptors hold these addresses already. Asking again tells PETSc that y changes on the device. */
  PetscCall(VecCUDAGetArrayRead(arena->x, &x));
  PetscCall(VecCUDAGetArrayWrite(arena->y, &y));
  for (PetscInt i = 0; i < repetitions; i++) PetscCallCUSPARSE(cusparseSpMV(SPMV_ARGUMENTS(matrix), matrix->buffer));
  PetscCall(VecCUDARestoreArrayWrite(arena->y, &y));
  PetscCall(VecCUDARestoreArrayRead(arena->x, &x));
  PetscFunctionReturn(0);
}

static PetscErrorCode Destroy(Contender *contender)
{
  CuSparseMatrix *matrix = contender->data;

  PetscFunctionBeginUser;
  if (matrix->x) PetscCallCUSPARSE(cusparseDestroyDnVec(matrix->x));
  if (matrix->y) PetscCallCUSPARSE(cusparseDestroyDnVec(matrix->y));
  if (matrix->A) PetscCallCUSPARSE(cusparseDestroySpMat(matrix->A));
  if (matrix->handle) PetscCallCUSPARSE(cusparseDestroy(matrix->handle));
  PetscCallCUDA(cudaFree(matrix->row_start));
  PetscCallCUDA(cudaFree(matrix->column_index));
  PetscCallCUDA(cudaFree(matrix->values));
  PetscCallCUDA(cudaFree(matrix->buffer));
  PetscCall(PetscFree(matrix));
  PetscFunctionReturn(0);
}

static PetscErrorCode Describe(const Arena *arena, CuSparseMatrix *matrix)
{
  const Csr         *A = &arena->own;
  const PetscScalar *x;
  PetscScalar       *y;

  PetscFunctionBeginUser;
  PetscCall(GpuDuplicate(A->row_start, (A->rows + 1UL) * sizeof(int32_t), &matrix->row_start));
  PetscCall(GpuDuplicate(A->column_index, csr_nonzeros(A) * sizeof(int32_t), &matrix->column_index));
  PetscCall(GpuDuplicate(A->values, csr_nonzeros(A) * sizeof(double), &matrix->values));
  PetscCallCUSPARSE(cusparseCreateCsr(&matrix->A, A->rows, A->columns, csr_nonzeros(A), matrix->row_start, matrix->column_index,
                                      matrix->values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  PetscCall(VecCUDAGetArrayRead(arena->x, &x));
  PetscCall(VecCUDAGetArrayWrite(arena->y, &y));
  PetscCallCUSPARSE(cusparseCreateDnVec(&matrix->x, A->columns, (void *)x, CUDA_R_64F));
  PetscCallCUSPARSE(cusparseCreateDnVec(&matrix->y, A->rows, y, CUDA_R_64F));
  PetscCall(VecCUDARestoreArrayWrite(arena->y, &y));
  PetscCall(VecCUDARestoreArrayRead(arena->x, &x));
  PetscFunctionReturn(0);
}

PetscErrorCode CuSparseSetUp(Contender *contender)
{
  CuSparseMatrix *matrix;
  cudaStream_t    stream;
  size_t          bytes;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&matrix));
  contender->data    = matrix;
  contender->run     = Multiply;
  contender->destroy = Destroy;
  matrix->algorithm  = contender->peer == PEER_CUSPARSE_ALG1 ? CUSPARSE_SPMV_CSR_ALG1 : CUSPARSE_SPMV_CSR_ALG2;
  PetscCall(Describe(contender->arena, matrix));
  PetscCallCUDA(cudaDeviceSynchronize());
  PetscCall(PetscGetCurrentCUDAStream(&stream));
  PetscCallCUSPARSE(cusparseCreate(&matrix->handle));
  PetscCallCUSPARSE(cusparseSetStream(matrix->handle, stream));
  PetscCallCUSPARSE(cusparseSpMV_bufferSize(SPMV_ARGUMENTS(matrix), &bytes));
  PetscCallCUDA(cudaMalloc(&matrix->buffer, bytes + 1));
  PetscCallCUSPARSE(cusparseSpMV_preprocess(SPMV_ARGUMENTS(matrix), matrix->buffer));
  PetscFunctionReturn(0);
}

#else

PetscErrorCode CuSparseSetUp(PETSC_UNUSED Contender *contender)
{
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_SUP, "this PETSc was built without CUDA");
}

#endif
