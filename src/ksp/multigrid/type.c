#include "ksp/operator/operator.h"

PetscErrorCode PCESSLARegister(void)
{
  return PETSC_SUCCESS;
}
