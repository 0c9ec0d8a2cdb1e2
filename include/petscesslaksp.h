/* ESSLA's Krylov solver. A program needs this only to call these functions: the type and its options work without it. */
#ifndef PETSCESSLAKSP_H
#define PETSCESSLAKSP_H

#include <petscksp.h>
#include <essla.h>

#define KSPESSLA "essla"

/* AUTO is CG for an operator that is flagged MAT_SPD, and GMRES for any other. */
typedef enum { KSP_ESSLA_AUTO, KSP_ESSLA_CG, KSP_ESSLA_GMRES, KSP_ESSLA_BCGS } KSPESSLAMethod;

PETSC_EXTERN ESSLA_API PetscErrorCode KSPESSLASetMethod(KSP, KSPESSLAMethod);
PETSC_EXTERN ESSLA_API PetscErrorCode KSPESSLAGetMethod(KSP, KSPESSLAMethod *);
PETSC_EXTERN ESSLA_API PetscErrorCode KSPESSLASetRestart(KSP, PetscInt);
PETSC_EXTERN ESSLA_API PetscErrorCode KSPESSLAGetRestart(KSP, PetscInt *);

PETSC_EXTERN ESSLA_API PetscErrorCode KSPESSLAGetPrecision(KSP, EsslaScalarType *);
PETSC_EXTERN ESSLA_API PetscErrorCode KSPESSLAGetTrueResidualCount(KSP, PetscInt *);

#endif
