/* How a product of an AIJ matrix and a dense one finds ESSLA. PETSc looks for a function named after both types, on each operand in
   turn. A sequential AIJ matrix can offer all such names. A parallel dense one would answer first, so it gets ESSLA's operation instead,
   which PETSc asks before any name. */
#include "esslaimpl.h"

static struct {
  MatESSLAMethod *create[2]; /* by device */
  MatESSLAMethod *products;
} mpidense;

static PetscErrorCode Create(Mat A, EsslaDevice device)
{
  PetscFunctionBegin;
  PetscCall(mpidense.create[device](A));
  mpidense.products             = A->ops->productsetfromoptions;
  A->ops->productsetfromoptions = MatProductSetFromOptions_ESSLA;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreate_WrappedMPIDense(Mat A)
{
  return Create(A, ESSLA_DEVICE_CPU);
}

static PetscErrorCode MatCreate_WrappedMPIDenseCUDA(Mat A)
{
  return Create(A, ESSLA_DEVICE_CUDA);
}

PetscErrorCode MatESSLAWrapDenseTypes(void)
{
  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(MatList, MATMPIDENSE, &mpidense.create[ESSLA_DEVICE_CPU]));
  PetscCall(PetscFunctionListFind(MatList, MATMPIDENSECUDA, &mpidense.create[ESSLA_DEVICE_CUDA]));
  PetscCall(MatRegister(MATMPIDENSE, MatCreate_WrappedMPIDense));
  if (mpidense.create[ESSLA_DEVICE_CUDA]) PetscCall(MatRegister(MATMPIDENSECUDA, MatCreate_WrappedMPIDenseCUDA));
  PetscFunctionReturn(PETSC_SUCCESS);
}

MatESSLAMethod *MatESSLAOriginalProducts_MPIDense(void)
{
  return mpidense.products;
}

#define NAME(left, right) "MatProductSetFromOptions_" left "_" right "_C"
#define NAMES(aij)                                                                                                                         \
  {                                                                                                                                        \
    NAME(aij, MATSEQDENSE), NAME(aij, MATSEQDENSECUDA), NAME(MATSEQDENSE, aij), NAME(MATSEQDENSECUDA, aij)                                 \
  }

static const char *const names[][DENSE_PAIRINGS] = {[ESSLA_DEVICE_CPU] = NAMES(MATSEQAIJ), [ESSLA_DEVICE_CUDA] = NAMES(MATSEQAIJCUSPARSE)};

/* With a plain AIJ matrix, it calls the function that PETSc would have found. */
static PetscErrorCode MatProductSetFromOptions_SeqAIJ_WithDense(Mat C)
{
  const bool      dense_first = MatESSLAIsDense(C->product->A);
  Mat             dense = dense_first ? C->product->A : C->product->B, sparse = dense_first ? C->product->B : C->product->A;
  const int       pairing = 2 * dense_first + (strcmp(((PetscObject)dense)->type_name, MATSEQDENSECUDA) == 0);
  MatESSLAParent *parent;

  PetscFunctionBegin;
  if (C->ops->productsymbolic) PetscFunctionReturn(PETSC_SUCCESS); /* PETSc asks again after a success */
  PetscCall(MatESSLAOfferProduct(C));
  if (MatIsESSLA(sparse)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAGetParent(sparse, &parent));
  MatESSLAMethod *original = parent->dense_products[pairing];
  if (!original) PetscCall(PetscObjectQueryFunction((PetscObject)dense, names[parent->device][pairing], &original));
  if (original) PetscCall(original(C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatESSLAProbeDenseProducts(Mat probe, MatESSLAParent *parent)
{
  PetscFunctionBegin;
  for (int k = 0; k < DENSE_PAIRINGS; k++)
    PetscCall(PetscObjectQueryFunction((PetscObject)probe, names[parent->device][k], &parent->dense_products[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatESSLAWatchDenseProducts(Mat A, const MatESSLAParent *parent)
{
  PetscFunctionBegin;
  for (int k = 0; k < DENSE_PAIRINGS; k++)
    PetscCall(PetscObjectComposeFunction((PetscObject)A, names[parent->device][k], MatProductSetFromOptions_SeqAIJ_WithDense));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix that has moved to the GPU has the names of both devices. */
PetscErrorCode MatESSLAForgetDenseProducts(Mat A)
{
  PetscFunctionBegin;
  for (size_t device = 0; device < PETSC_STATIC_ARRAY_LENGTH(names); device++)
    for (int k = 0; k < DENSE_PAIRINGS; k++) PetscCall(PetscObjectComposeFunction((PetscObject)A, names[device][k], NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
