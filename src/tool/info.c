#include "tool/commands.h"

#include <petscessla.h>

PetscErrorCode ToolInfo(Mat A, const char *name)
{
  PetscViewer viewer;

  PetscFunctionBeginUser;
  PetscCall(ToolConvertFromOptions(A));
  PetscCall(PetscObjectSetName((PetscObject)A, name));
  PetscCall(MatESSLAPrepare(A, ESSLA_NORMAL));
  PetscCall(PetscViewerASCIIGetStdout(PetscObjectComm((PetscObject)A), &viewer));
  PetscCall(PetscViewerPushFormat(viewer, PETSC_VIEWER_ASCII_INFO));
  PetscCall(MatView(A, viewer));
  PetscCall(PetscViewerPopFormat(viewer));
  PetscFunctionReturn(0);
}
