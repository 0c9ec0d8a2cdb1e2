/* ESSLA's PETSc interface. A program needs it only to call these functions: the types and options work without it. */
#ifndef PETSCESSLA_H
#define PETSCESSLA_H

#include <petscmat.h>
#include <essla.h>

#define MATESSLA       "essla"
#define MATAIJESSLA    "aijessla"
#define MATSEQAIJESSLA "seqaijessla"
#define MATMPIAIJESSLA "mpiaijessla"
#define MATESSLACUDA   "esslacuda"

PETSC_EXTERN PetscErrorCode PetscESSLAInitializePackage(void);

PETSC_EXTERN PetscErrorCode MatESSLASetDevice(Mat, EsslaDevice);
PETSC_EXTERN PetscErrorCode MatESSLAGetDevice(Mat, EsslaDevice *);
PETSC_EXTERN PetscErrorCode MatESSLASetPack(Mat, EsslaPack);
PETSC_EXTERN PetscErrorCode MatESSLAGetPack(Mat, EsslaPack *);
PETSC_EXTERN PetscErrorCode MatESSLASetThreads(Mat, PetscInt);
PETSC_EXTERN PetscErrorCode MatESSLAGetThreads(Mat, PetscInt *);
PETSC_EXTERN PetscErrorCode MatESSLASetISA(Mat, EsslaIsa);
PETSC_EXTERN PetscErrorCode MatESSLAGetISA(Mat, EsslaIsa *);
PETSC_EXTERN PetscErrorCode MatESSLASetKernel(Mat, EsslaKernel);
PETSC_EXTERN PetscErrorCode MatESSLAGetKernel(Mat, EsslaKernel *);

PETSC_EXTERN PetscErrorCode MatESSLAPrepare(Mat, EsslaOperation);
PETSC_EXTERN PetscErrorCode MatESSLAGetCount(Mat, EsslaOperation, EsslaCount, PetscInt64 *);
PETSC_EXTERN PetscErrorCode MatESSLAGetTileCount(Mat, EsslaOperation, EsslaKernel, PetscInt64 *);

#endif
