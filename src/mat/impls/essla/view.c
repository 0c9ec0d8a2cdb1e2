/* MatView() adds the core's account of its kernels to the two information formats. */
#include "esslaimpl.h"

typedef PetscErrorCode Viewer(Mat, PetscViewer);
typedef PetscErrorCode Printer(PetscViewer, const char[], ...);

/* The viewer that someone else set on the matrix, as a DMDA does to print in natural order. */
static const char OTHER_VIEWER[] = "MatESSLAOtherView_C";

static PetscErrorCode PrintIndented(Printer *print, PetscViewer viewer, char *text)
{
  char *rest;

  PetscFunctionBegin;
  for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) PetscCall(print(viewer, "  %s\n", line));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribeBlock(Mat block, Printer *print, PetscViewer viewer)
{
  Mat_ESSLA *context;
  char      *text = NULL;
  size_t     length;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetCurrent(block, &context));
  FILE *stream = open_memstream(&text, &length);
  PetscCheck(stream, PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for ESSLA's description of the matrix");
  const EsslaStatus    status = essla_matrix_describe(context->core, stream);
  const PetscErrorCode error  = fclose(stream) == 0 ? PrintIndented(print, viewer, text) : PETSC_ERR_MEM;
  free(text);
  PetscCallESSLA(status);
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribeRank(Mat A, Printer *print, PetscViewer viewer)
{
  Mat         blocks[2];
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)A), &rank));
  if (MatESSLAIsParallel(A)) PetscCall(MatESSLAUpdateBlocks(A));
  PetscCall(MatESSLAGetBlocks(A, blocks));
  for (int k = 0; k < 2; k++) {
    if (!blocks[k] || !MatIsESSLA(blocks[k])) continue;
    if (blocks[k] == A) PetscCall(print(viewer, "ESSLA:\n"));
    else PetscCall(print(viewer, "ESSLA, rank %d, %s block:\n", rank, k ? "off-diagonal" : "diagonal"));
    PetscCall(DescribeBlock(blocks[k], print, viewer));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribeEveryRank(Mat A, PetscViewer viewer)
{
  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPushSynchronized(viewer));
  PetscCall(DescribeRank(A, PetscViewerASCIISynchronizedPrintf, viewer));
  PetscCall(PetscViewerFlush(viewer));
  PetscCall(PetscViewerASCIIPopSynchronized(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatView_ESSLA(Mat A, PetscViewer viewer)
{
  MatESSLAParent   *parent;
  Viewer           *other;
  PetscViewerFormat format;
  PetscBool         ascii;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(PetscObjectQueryFunction((PetscObject)A, OTHER_VIEWER, &other));
  PetscCall((other ? other : parent->ops.view)(A, viewer));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  PetscCall(PetscViewerGetFormat(viewer, &format));
  if (!ascii || !A->assembled || A->structure_only || !MatIsESSLA(A) || !MatESSLACanInstall(A)) PetscFunctionReturn(PETSC_SUCCESS);
  if (format == PETSC_VIEWER_ASCII_INFO_DETAIL && parent->parallel) PetscCall(DescribeEveryRank(A, viewer));
  else if (format == PETSC_VIEWER_ASCII_INFO_DETAIL || format == PETSC_VIEWER_ASCII_INFO)
    PetscCall(DescribeRank(A, PetscViewerASCIIPrintf, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatESSLAWrapView(Mat A, const MatESSLAParent *parent)
{
  PetscFunctionBegin;
  if (A->ops->view == MatView_ESSLA) PetscFunctionReturn(PETSC_SUCCESS);
  if (A->ops->view != parent->ops.view) PetscCall(PetscObjectComposeFunction((PetscObject)A, OTHER_VIEWER, A->ops->view));
  A->ops->view       = MatView_ESSLA;
  A->ops->viewnative = parent->ops.view;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatESSLAUnwrapView(Mat A, const MatESSLAParent *parent)
{
  Viewer *other;

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)A, OTHER_VIEWER, &other));
  if (other) PetscCall(PetscObjectComposeFunction((PetscObject)A, OTHER_VIEWER, NULL));
  if (A->ops->view == MatView_ESSLA) A->ops->view = other ? other : parent->ops.view;
  PetscFunctionReturn(PETSC_SUCCESS);
}
