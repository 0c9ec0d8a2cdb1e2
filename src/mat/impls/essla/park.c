/* MatSetType() destroys a matrix's contents and then calls the new type's constructor, and neither step is told of the other.
   That would lose the preallocation of MatCreateAIJ() at MatSetFromOptions(), and a GPU matrix's values whenever its type is set
   again. So the first step parks the contents in a second matrix, and the second takes them back if it can use them. */
#include "esslaimpl.h"

static const char PARKED[] = "MatESSLAParked";

#define SWAP(a, b)                                                                                                                         \
  do {                                                                                                                                     \
    const __typeof__(a) first_ = (a);                                                                                                      \
    (a)                        = (b);                                                                                                      \
    (b)                        = first_;                                                                                                   \
  } while (0)

/* Everything that an AIJ constructor makes or assembly fills. Both matrices have the same parent. */
void MatESSLASwapContents(Mat A, Mat B)
{
  SWAP(*A->ops, *B->ops);
  SWAP(A->data, B->data);
  SWAP(A->spptr, B->spptr);
  SWAP(A->stash, B->stash);
  SWAP(A->insertmode, B->insertmode);
  SWAP(A->preallocated, B->preallocated);
  SWAP(A->assembled, B->assembled);
  SWAP(A->was_assembled, B->was_assembled);
#if defined(PETSC_HAVE_DEVICE)
  SWAP(A->offloadmask, B->offloadmask);
  SWAP(A->boundtocpu, B->boundtocpu);
#endif
}

static void SwapNullSpaces(Mat A, Mat B)
{
  SWAP(A->nullsp, B->nullsp);
  SWAP(A->nearnullsp, B->nearnullsp);
}

/* Leaves A with empty contents to destroy. If the new type is not ours, the parked matrix lasts as long as A. */
PetscErrorCode MatESSLAPark(Mat A, const MatESSLAParent *parent)
{
  const PetscBool on_gpu = (PetscBool)(parent->device == ESSLA_DEVICE_CUDA);
  Mat             parked;

  PetscFunctionBegin;
  if (!on_gpu && A->assembled && !MatESSLAIsNamed(A)) PetscFunctionReturn(PETSC_SUCCESS); /* PETSc would convert it to ESSLA */
  const PetscBool has_contents = (PetscBool)(A->preallocated && A->ops->destroy == parent->destroy_hook); /* else freed in part */
  if (!has_contents && !(on_gpu && MatIsESSLA(A))) PetscFunctionReturn(PETSC_SUCCESS); /* an empty one still records the device */
  PetscCall(MatESSLACreateEmpty(PetscObjectComm((PetscObject)A), parent, &parked));
  if (has_contents) MatESSLASwapContents(A, parked);
  SwapNullSpaces(A, parked);
  ((PetscObject)parked)->state = ((PetscObject)A)->state;
  PetscCall(PetscObjectCompose((PetscObject)A, PARKED, (PetscObject)parked));
  PetscCall(MatDestroy(&parked));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the caller what this call of MatSetType() parked, or NULL. That call raises the state once between its two steps. */
PetscErrorCode MatESSLATakeParked(Mat A, Mat *parked)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectQuery((PetscObject)A, PARKED, (PetscObject *)parked));
  if (!*parked) PetscFunctionReturn(PETSC_SUCCESS);
  if (((PetscObject)*parked)->state + 1 == ((PetscObject)A)->state) PetscCall(PetscObjectReference((PetscObject)*parked));
  else *parked = NULL;
  PetscCall(PetscObjectCompose((PetscObject)A, PARKED, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A has just been constructed with the parked matrix's parent. */
PetscErrorCode MatESSLAUnpark(Mat A, Mat *parked)
{
  PetscFunctionBegin;
  if ((*parked)->preallocated) {
    MatESSLASwapContents(A, *parked);
    A->nonzerostate--; /* MatSetType() raised it, but the pattern is the same */
#if defined(PETSC_HAVE_DEVICE)
    if (A->boundtocpu) PetscTryTypeMethod(A, bindtocpu, PETSC_TRUE); /* the constructor composed the GPU's functions */
#endif
  }
  SwapNullSpaces(A, *parked);
  PetscCall(MatDestroy(parked));
  PetscFunctionReturn(PETSC_SUCCESS);
}
