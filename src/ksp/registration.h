/* Each is in its solver's type.c. Under complex scalars, src/plugin/real_only.c stands in for them. */
#pragma once
#include <petscsys.h>

PetscErrorCode MatESSLARegisterSolver(void);
PetscErrorCode KSPESSLARegister(void);
PetscErrorCode PCESSLARegister(void);
