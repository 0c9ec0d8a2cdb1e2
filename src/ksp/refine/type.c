#include "ksp/operator/operator.h"

PetscErrorCode KSPESSLARegister(void)
{
  return PETSC_SUCCESS;
}
