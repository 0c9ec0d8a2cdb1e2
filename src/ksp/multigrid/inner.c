#include "inner.h"

PetscErrorCode PCESSLACyclesOn(PETSC_UNUSED PC pc, PETSC_UNUSED EsslaDevice device, PETSC_UNUSED EsslaScalarType scalar, PetscBool *cycles)
{
  *cycles = PETSC_FALSE;
  return PETSC_SUCCESS;
}

PetscErrorCode PCESSLACycle(PETSC_UNUSED PC pc, PETSC_UNUSED double weight, PETSC_UNUSED PetscInt columns, PETSC_UNUSED const void *r,
                            PETSC_UNUSED void *z)
{
  return PETSC_ERR_SUP;
}
