/* What the PDE examples share. */
#pragma once
#include "../example.h"

/* CG with this preconditioner, unless options choose otherwise. */
static inline PetscErrorCode UseCG(KSP ksp, PCType preconditioner, PetscReal tolerance)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, preconditioner));
  PetscCall(KSPSetTolerances(ksp, tolerance, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscFunctionReturn(0);
}

/* To the file of -o, or else to this one. */
static inline PetscErrorCode WriteVTK(Vec u, const char *name, const char *default_file)
{
  char        file[PETSC_MAX_PATH_LEN];
  PetscViewer viewer;

  PetscFunctionBeginUser;
  PetscCall(PetscStrncpy(file, default_file, sizeof file));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-o", file, sizeof file, NULL));
  PetscCall(PetscObjectSetName((PetscObject)u, name));
  PetscCall(PetscViewerVTKOpen(PETSC_COMM_WORLD, file, FILE_MODE_WRITE, &viewer));
  PetscCall(VecView(u, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscFunctionReturn(0);
}
