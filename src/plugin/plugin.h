/* The top of the library: it gets into the process, and registers the matrices and the solvers with PETSc. */
#pragma once
#include "ksp/registration.h"
#include "mat/impls/essla/esslaimpl.h"

/* load.c */
PetscErrorCode PetscESSLACheckBuild(void);
