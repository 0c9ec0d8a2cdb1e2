/* Which sparse products ESSLA takes. */
#include "../esslaimpl.h"

/* Every operand is AIJ, and one at least is ESSLA. Leaving the symbolic phase unset leaves the product to PETSc. */
PetscErrorCode MatProductSetFromOptions_ESSLA_Sparse(PETSC_UNUSED Mat C)
{
  return PETSC_SUCCESS;
}
