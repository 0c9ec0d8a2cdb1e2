/* MatProduct's phases for one AIJ operand and one dense. All that is worth keeping stays with the sparse matrix, so the product has
   no data of its own, and PETSc may clear it or replace its operands at no cost. */
#include "spmm.h"

static PetscLayout ResultRows(MatProductType type, Mat A)
{
  return type == MATPRODUCT_AtB ? A->cmap : A->rmap;
}

static PetscLayout ResultColumns(MatProductType type, Mat B)
{
  return type == MATPRODUCT_ABt ? B->rmap : B->cmap;
}

/* With the dense operand on the left, the whole product is transposed: (A B)' = B' A'. */
static PetscErrorCode Multiply(MatProductType type, Mat A, Mat B, Mat C)
{
  const bool sparse_first = !MatESSLAIsDense(A), a_transposed = type == MATPRODUCT_AtB, b_transposed = type == MATPRODUCT_ABt;
  const bool normal = sparse_first ? !a_transposed : b_transposed;
  Mat        sparse = sparse_first ? A : B;

  DenseOperand x = {.role       = INPUT,
                    .matrix     = sparse_first ? B : A,
                    .transposed = (PetscBool)(sparse_first ? b_transposed : !a_transposed),
                    .rows       = normal ? sparse->cmap : sparse->rmap};
  DenseOperand y = {.role = OUTPUT, .matrix = C, .transposed = (PetscBool)!sparse_first, .rows = normal ? sparse->rmap : sparse->cmap};

  PetscFunctionBegin;
  PetscCheck(A->assembled && B->assembled, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE, "Not for an unassembled matrix");
  PetscCall(OperandCheckFit(&x));
  PetscCall(OperandCheckFit(&y));
  PetscCheck(C->rmap->N == ResultRows(type, A)->N && C->cmap->N == ResultColumns(type, B)->N, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The result is %" PetscInt_FMT " x %" PetscInt_FMT ", but the product is %" PetscInt_FMT " x %" PetscInt_FMT, C->rmap->N,
             C->cmap->N, ResultRows(type, A)->N, ResultColumns(type, B)->N);
  PetscCheck(x.matrix != C, PETSC_COMM_SELF, PETSC_ERR_ARG_IDN, "The result cannot be the dense operand");
  PetscCall(MatESSLAMultiplyDense(sparse, normal ? ESSLA_NORMAL : ESSLA_TRANSPOSE, &x, &y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductNumeric_ESSLA_Dense(Mat C)
{
  return Multiply(C->product->type, C->product->A, C->product->B, C);
}

/* PETSc's general triple products call these three, with operands of their own. */
static PetscErrorCode MatMatMultNumeric_ESSLA_Dense(Mat A, Mat B, Mat C)
{
  return Multiply(MATPRODUCT_AB, A, B, C);
}

static PetscErrorCode MatTransposeMatMultNumeric_ESSLA_Dense(Mat A, Mat B, Mat C)
{
  return Multiply(MATPRODUCT_AtB, A, B, C);
}

static PetscErrorCode MatMatTransposeMultNumeric_ESSLA_Dense(Mat A, Mat B, Mat C)
{
  return Multiply(MATPRODUCT_ABt, A, B, C);
}

/* MatSetUp() would fill the array with zeros from one thread. The product overwrites it, and each thread then touches its own pages. */
static PetscErrorCode AllocateUnwritten(Mat C)
{
  PetscScalar *array = NULL;

  PetscFunctionBegin;
  const PetscErrorCode error =
      MatESSLAAgree(PetscObjectComm((PetscObject)C), PetscMalloc1(PetscMax((size_t)C->rmap->n * (size_t)C->cmap->N, 1), &array));
  if (error) PetscCall(PetscFree(array));
  PetscCall(error);
  PetscCall(MatSeqDenseSetPreallocation(C, array));
  PetscCall(MatMPIDenseSetPreallocation(C, array));
  PetscCall(MatDenseReplaceArray(C, array)); /* which hands it over to the matrix */
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A dense matrix that the user gave keeps its type and its array. */
PetscErrorCode MatESSLASetUpDenseResult(Mat C, PetscLayout rows, PetscLayout columns, MatType type, VecType vectors)
{
  MatESSLAMethod *symbolic = C->ops->productsymbolic;
  const PetscBool given    = MatESSLAIsDense(C);

  PetscFunctionBegin;
  if (!given || !C->preallocated) PetscCall(MatSetSizes(C, rows->n, columns->n, rows->N, columns->N));
  if (!given) {
    if (rows->bs > 1 || columns->bs > 1) PetscCall(MatSetBlockSizes(C, PetscAbs(rows->bs), PetscAbs(columns->bs)));
    PetscCall(MatSetType(C, type));
    PetscCall(MatSetVecType(C, vectors));
    C->ops->productsymbolic = symbolic;
    if (strcmp(type + strlen("seq"), MATDENSE) == 0) PetscCall(AllocateUnwritten(C));
#if defined(PETSC_HAVE_CUDA) && PETSC_VERSION_GE(3, 21, 0)
    if (strcmp(type, MATMPIDENSECUDA) == 0) PetscCall(MatDenseCUDASetPreallocation(C, NULL)); /* MatSetUp() would make a host array */
#endif
  }
  if (!C->preallocated) PetscCall(MatSetUp(C));
  if (C->assembled) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatAssemblyBegin(C, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(C, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The result has the dense operand's type, except that, as with seqaijcusparse, a sequential GPU matrix on the left keeps it on the GPU. */
static PetscErrorCode MatProductSymbolic_ESSLA_Dense(Mat C)
{
  const Mat_Product *product = C->product;
  Mat                A = product->A, B = product->B, dense = MatESSLAIsDense(A) ? A : B;
  const bool         to_gpu = !MatESSLAIsParallel(A) && MatESSLACurrentDevice(A) == ESSLA_DEVICE_CUDA;

  PetscFunctionBegin;
  PetscCall(MatESSLASetUpDenseResult(C, ResultRows(product->type, A), ResultColumns(product->type, B),
                                     to_gpu ? MATSEQDENSECUDA : ((PetscObject)dense)->type_name, to_gpu ? VECCUDA : dense->defaultvectype));
  C->ops->productnumeric          = MatProductNumeric_ESSLA_Dense;
  C->ops->matmultnumeric          = MatMatMultNumeric_ESSLA_Dense;
  C->ops->transposematmultnumeric = MatTransposeMatMultNumeric_ESSLA_Dense;
  C->ops->mattransposemultnumeric = MatMatTransposeMultNumeric_ESSLA_Dense;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One operand is ESSLA and the other dense. PETSc splits the triple products that are not taken here, and comes back with the parts. */
PetscErrorCode MatProductSetFromOptions_ESSLA_Dense(Mat C)
{
  const Mat_Product *product = C->product;

  PetscFunctionBegin;
  if (MatESSLAIsParallel(product->A) != MatESSLAIsParallel(product->B)) PetscFunctionReturn(PETSC_SUCCESS);
  if (product->type != MATPRODUCT_PtAP && product->type != MATPRODUCT_RARt) C->ops->productsymbolic = MatProductSymbolic_ESSLA_Dense;
  else if (MatESSLAIsDense(product->B)) C->ops->productsymbolic = MatProductSymbolic_ESSLA_DenseTriple;
  PetscFunctionReturn(PETSC_SUCCESS);
}
