/* ESSLA's own data on a PETSc matrix, which destroys it with itself. */
#include "esslaimpl.h"

/* `destroy` finds the data with ContainerPointer(). */
PetscErrorCode MatESSLAAttach(Mat A, const char name[], void *data, PetscErrorCode (*destroy)(void *))
{
  PetscContainer container;

  PetscFunctionBegin;
  PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &container));
  PetscCall(PetscContainerSetPointer(container, data));
  PetscCall(ContainerSetDestroy(container, destroy));
  PetscCall(PetscObjectCompose((PetscObject)A, name, (PetscObject)container));
  PetscCall(PetscContainerDestroy(&container));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* NULL if there is none. */
PetscErrorCode MatESSLAFindAttached(Mat A, const char name[], void **data)
{
  PetscContainer container;

  PetscFunctionBegin;
  *data = NULL;
  PetscCall(PetscObjectQuery((PetscObject)A, name, (PetscObject *)&container));
  if (container) PetscCall(PetscContainerGetPointer(container, data));
  PetscFunctionReturn(PETSC_SUCCESS);
}
