/* What all of the adapter shares. src/plugin fills it in. */
#include "esslaimpl.h"

PetscESSLAPackage essla_package;

PetscErrorCode PetscESSLAErrorCode(EsslaStatus status)
{
  switch (status) {
  case ESSLA_OK: return PETSC_SUCCESS;
  case ESSLA_ERROR_ARGUMENT: return PETSC_ERR_ARG_WRONG;
  case ESSLA_ERROR_MEMORY: return PETSC_ERR_MEM;
  case ESSLA_ERROR_UNSUPPORTED: return PETSC_ERR_SUP;
  case ESSLA_ERROR_DEVICE: return PETSC_ERR_GPU;
  case ESSLA_ERROR_VERIFY: return PETSC_ERR_COR;
  }
  return PETSC_ERR_LIB;
}
