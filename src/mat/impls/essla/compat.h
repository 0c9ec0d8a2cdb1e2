/* The PETSc builds that the adapter supports, and what differs between them. */
#pragma once
#include <petsc/private/matimpl.h>

#if PETSC_VERSION_LT(3, 18, 0)
  #error "ESSLA needs PETSc 3.18 or later"
#endif
#if !defined(PETSC_USE_REAL_DOUBLE)
  #error "ESSLA needs a PETSc in double precision; set PETSC_DIR to one"
#endif
#if defined(PETSC_HAVE_CUDA) && (defined(PETSC_USE_COMPLEX) || defined(PETSC_USE_64BIT_INDICES))
  #error "With CUDA, ESSLA needs a PETSc with real scalars and 32-bit indices; set PETSC_DIR to one"
#endif

#if defined(PETSC_USE_COMPLEX)
  #define CORE_SCALAR ESSLA_SCALAR_COMPLEX128
#else
  #define CORE_SCALAR ESSLA_SCALAR_FLOAT64
#endif

#if PETSC_VERSION_LT(3, 19, 0)
  #define PETSC_SUCCESS 0
#endif

#if PETSC_VERSION_LT(3, 22, 0)
  #define PetscOptionsPushCreateViewerOff PetscOptionsPushGetViewerOff
  #define PetscOptionsPopCreateViewerOff  PetscOptionsPopGetViewerOff
#endif

#if PETSC_VERSION_LT(3, 23, 0)
typedef PetscOptionItems *OptionItems;
  #define ContainerSetDestroy(container, destroy) PetscContainerSetUserDestroy(container, destroy)
  #define ContainerPointer(argument)              (argument)
#else
typedef PetscOptionItems OptionItems;
  #define ContainerSetDestroy(container, destroy) PetscContainerSetCtxDestroy(container, (PetscCtxDestroyFn *)(destroy))
  #define ContainerPointer(argument)              (*(void **)(argument))
#endif

/* What a MatProduct's destroy function is given. */
#if PETSC_VERSION_LT(3, 25, 0)
  #define ProductPointer(argument) (argument)
#else
  #define ProductPointer(argument) (*(void **)(argument))
#endif
