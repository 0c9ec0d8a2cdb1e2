/* P' (A P) and (R A) R', where A is sparse and P or R is dense. The second step is PETSc's, and its result is small.
   PETSc's general route would do the same, but does not see replaced operands. */
#include "spmm.h"

typedef struct {
  Mat first, second;
} Steps;

static PetscErrorCode DestroySteps(void *argument)
{
  Steps *steps = ProductPointer(argument);

  PetscFunctionBegin;
  PetscCall(MatDestroy(&steps->first));
  PetscCall(MatDestroy(&steps->second));
  PetscCall(PetscFree(steps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Runs the symbolic phase if there is no result yet, and otherwise the numeric one. */
static PetscErrorCode Advance(MatProductType type, Mat A, Mat B, Mat *C)
{
  PetscFunctionBegin;
  if (*C) {
    PetscCall(MatProductReplaceMats(A, B, NULL, *C));
    PetscCall(MatProductNumeric(*C));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatProductCreate(A, B, NULL, C));
  PetscCall(MatProductSetType(*C, type));
  PetscCall(MatProductSetFromOptions(*C));
  (*C)->product->clear = PETSC_FALSE; /* -mat_product_clear is for the whole product */
  PetscCall(MatProductSymbolic(*C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AdvanceBoth(const Mat_Product *product)
{
  Steps *steps = product->data;

  PetscFunctionBegin;
  if (product->type == MATPRODUCT_PtAP) {
    PetscCall(Advance(MATPRODUCT_AB, product->A, product->B, &steps->first));
    PetscCall(Advance(MATPRODUCT_AtB, product->B, steps->first, &steps->second));
  } else {
    PetscCall(Advance(MATPRODUCT_AB, product->B, product->A, &steps->first));
    PetscCall(Advance(MATPRODUCT_ABt, steps->first, product->B, &steps->second));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductNumeric_ESSLA_DenseTriple(Mat C)
{
  const Steps *steps = C->product->data;

  PetscFunctionBegin;
  PetscCall(AdvanceBoth(C->product));
  PetscCall(MatCopy(steps->second, C, SAME_NONZERO_PATTERN));
  MatESSLAForgetSymmetry(C);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSteps(Mat_Product *product)
{
  PetscFunctionBegin;
  PetscCall(PetscCalloc(sizeof(Steps), &product->data));
  product->destroy = DestroySteps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatProductSymbolic_ESSLA_DenseTriple(Mat C)
{
  PetscFunctionBegin;
  PetscCallOnEachRank(C, CreateSteps(C->product));
  PetscCall(AdvanceBoth(C->product));
  Mat small = ((Steps *)C->product->data)->second;
  PetscCall(MatESSLASetUpDenseResult(C, small->rmap, small->cmap, ((PetscObject)small)->type_name, small->defaultvectype));
  C->ops->productnumeric = MatProductNumeric_ESSLA_DenseTriple;
  PetscFunctionReturn(PETSC_SUCCESS);
}
