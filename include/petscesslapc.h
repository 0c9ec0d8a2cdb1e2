/* PCESSLA, ESSLA's algebraic multigrid. A program needs this header only to call these functions: -pc_type essla works without it. */
#ifndef PETSCESSLAPC_H
#define PETSCESSLAPC_H

#include <petscksp.h>
#include <petscessla.h>

#define PCESSLA "essla"

/* Of the cycle's matrices and vectors. AUTO is SINGLE, unless the matrix's range or the Krylov method around it needs DOUBLE. */
typedef enum { PC_ESSLA_PRECISION_AUTO = 0, PC_ESSLA_PRECISION_SINGLE = 1, PC_ESSLA_PRECISION_DOUBLE = 2 } PCESSLAPrecision;

typedef enum { PC_ESSLA_COARSE_DIRECT = 0, PC_ESSLA_COARSE_SMOOTHER = 1, PC_ESSLA_COARSE_KSP = 2 } PCESSLACoarseSolver;

PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLASetThreshold(PC, PetscReal);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetThreshold(PC, PetscReal *);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLASetSmootherDegree(PC, PetscInt);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetSmootherDegree(PC, PetscInt *);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLASetMaxLevels(PC, PetscInt);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetMaxLevels(PC, PetscInt *);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLASetCoarseSize(PC, PetscInt);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetCoarseSize(PC, PetscInt *);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLASetRowsPerRank(PC, PetscInt);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetRowsPerRank(PC, PetscInt *);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLASetCoarseSolver(PC, PCESSLACoarseSolver);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetCoarseSolver(PC, PCESSLACoarseSolver *);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLASetPrecision(PC, PCESSLAPrecision);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetPrecision(PC, PCESSLAPrecision *);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLASetReuseProlongators(PC, PetscBool);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetReuseProlongators(PC, PetscBool *);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLASetUseGraph(PC, PetscBool);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetUseGraph(PC, PetscBool *);

PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetCoarseKSP(PC, KSP *);

/* What the latest set-up made. Level 0 is the finest. */
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetLevels(PC, PetscInt *);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetLevelSize(PC, PetscInt, PetscInt *, PetscInt64 *, PetscInt *);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetOperatorComplexity(PC, PetscReal *);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetCycleScalarType(PC, EsslaScalarType *);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetSetUpCounts(PC, PetscInt *, PetscInt *);
PETSC_EXTERN ESSLA_API PetscErrorCode PCESSLAGetFailureCause(PC, const char *[]);

#endif
