/* ESSLA's PETSc interface. A program needs it only to call these functions: the types and options work without it. */
#ifndef PETSCESSLA_H
#define PETSCESSLA_H

#include <petscmat.h>
#include <essla.h>
#include <essla_model.h>
#include <essla_product.h>
#include <essla_spamm.h>
#include <petscesslaksp.h>
#include <petscesslapc.h>

#define MATESSLA       "essla"
#define MATAIJESSLA    "aijessla"
#define MATSEQAIJESSLA "seqaijessla"
#define MATMPIAIJESSLA "mpiaijessla"
#define MATESSLACUDA   "esslacuda"

#define MATSOLVERESSLA           "essla"
#define MATPRODUCTALGORITHMSPAMM "spamm"

PETSC_EXTERN ESSLA_API PetscErrorCode PetscESSLAInitializePackage(void);
PETSC_EXTERN ESSLA_API PetscErrorCode PetscESSLASetTakeover(PetscBool);
PETSC_EXTERN ESSLA_API PetscErrorCode PetscESSLAGetTakeover(PetscBool *);
PETSC_EXTERN ESSLA_API PetscErrorCode PetscESSLASetVerify(PetscBool);
PETSC_EXTERN ESSLA_API PetscErrorCode PetscESSLAGetVerify(PetscBool *);
PETSC_EXTERN ESSLA_API PetscErrorCode PetscESSLASetSummary(PetscBool);
PETSC_EXTERN ESSLA_API PetscErrorCode PetscESSLAGetSummary(PetscBool *);
PETSC_EXTERN ESSLA_API PetscErrorCode PetscESSLASetProfile(const char[]);
PETSC_EXTERN ESSLA_API PetscErrorCode PetscESSLAGetProfile(const char *[]);

PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetDevice(Mat, EsslaDevice);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetDevice(Mat, EsslaDevice *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetPack(Mat, EsslaPack);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetPack(Mat, EsslaPack *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetThreads(Mat, PetscInt);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetThreads(Mat, PetscInt *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetISA(Mat, EsslaIsa);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetISA(Mat, EsslaIsa *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetKernel(Mat, EsslaKernel);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetKernel(Mat, EsslaKernel *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetPrecision(Mat, EsslaPrecision);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetPrecision(Mat, EsslaPrecision *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetTolerance(Mat, PetscReal);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetTolerance(Mat, PetscReal *);

PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetReorder(Mat, EsslaReorder);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetReorder(Mat, EsslaReorder *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetExpectedProducts(Mat, PetscInt);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetExpectedProducts(Mat, PetscInt *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetPanelRows(Mat, PetscInt);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetPanelRows(Mat, PetscInt *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetPassColumns(Mat, PetscInt);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetPassColumns(Mat, PetscInt *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetAccumulator(Mat, EsslaAccumulator);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetAccumulator(Mat, EsslaAccumulator *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetProductFormat(Mat, EsslaFormat);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetProductFormat(Mat, EsslaFormat *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetWorkspaceLimit(Mat, PetscInt64);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetWorkspaceLimit(Mat, PetscInt64 *);

PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAPrepare(Mat, EsslaOperation);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAPrepareDense(Mat, EsslaOperation, Mat);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetCount(Mat, EsslaOperation, EsslaCount, PetscInt64 *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetTileCount(Mat, EsslaOperation, EsslaKernel, PetscInt64 *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAPredictProductSize(Mat, Mat, PetscInt64 *, PetscInt64 *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASampleProduct(Mat, Mat, Mat);

PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAForecast(Mat, EsslaOperation, PetscInt, EsslaForecast *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAForecastProduct(Mat, Mat, EsslaForecast *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLADraw(Mat, EsslaColouring, const char[], FILE *);

PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetSpAMMGoal(Mat, EsslaGoal, PetscReal);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetSpAMMGoal(Mat, EsslaGoal *, PetscReal *);

/* A library for complex scalars lacks these, and the functions of KSPESSLA and PCESSLA. */
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASpAMM(Mat, Mat, EsslaGoal, PetscReal, MatReuse, Mat *, EsslaSpammReport *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetSpAMMReport(Mat, EsslaSpammReport *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLASetRefinementSteps(Mat, PetscInt);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetRefinementSteps(Mat, PetscInt *);
PETSC_EXTERN ESSLA_API PetscErrorCode MatESSLAGetFactorPrecision(Mat, EsslaScalarType *);

#endif
