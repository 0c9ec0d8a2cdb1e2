/* Under complex scalars, the names of the solvers that need real ones. Each says what to use instead. */
#include "plugin.h"

#if defined(PETSC_USE_COMPLEX)

static PetscErrorCode Refuse(void *object, const char option[], const char instead[])
{
  PetscFunctionBegin;
  SETERRQ(PetscObjectComm(object), PETSC_ERR_SUP,
          "%s essla needs real scalars, and this PETSc is complex. Use %s, which works with -mat_type essla", option, instead);
}

static PetscErrorCode KSPCreate_ESSLA(KSP ksp)
{
  return Refuse(ksp, "-ksp_type", "cg or gmres");
}

static PetscErrorCode PCCreate_ESSLA(PC pc)
{
  return Refuse(pc, "-pc_type", "gamg");
}

static PetscErrorCode MatGetFactor_SeqAIJ_ESSLA(Mat A, PETSC_UNUSED MatFactorType type, PETSC_UNUSED Mat *F)
{
  return Refuse(A, "-pc_factor_mat_solver_type", "petsc or superlu");
}

PetscErrorCode KSPESSLARegister(void)
{
  return KSPRegister(KSPESSLA, KSPCreate_ESSLA);
}

PetscErrorCode PCESSLARegister(void)
{
  return PCRegister(PCESSLA, PCCreate_ESSLA);
}

PetscErrorCode MatESSLARegisterSolver(void)
{
  return MatSolverTypeRegister(MATSOLVERESSLA, MATSEQAIJ, MAT_FACTOR_LU, MatGetFactor_SeqAIJ_ESSLA);
}

#endif
