/* essla spy FILE: a picture of the whole matrix's tiles, as one rank would pack them. */
#include "tool/commands.h"

#include <errno.h>
#include <petscessla.h>

/* An empty path is the standard output. */
static PetscErrorCode Save(const char *picture, const char *path)
{
  FILE *output = *path ? fopen(path, "w") : stdout;

  PetscFunctionBeginUser;
  PetscCheck(output, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "cannot write %s: %s", path, strerror(errno));
  const bool written = fputs(picture, output) != EOF && fflush(output) == 0;
  if (*path) (void)fclose(output);
  PetscCheck(written, PETSC_COMM_SELF, PETSC_ERR_FILE_WRITE, "cannot write %s: %s", *path ? path : "the picture", strerror(errno));
  PetscFunctionReturn(0);
}

/* In memory first, so that a failure leaves an older picture whole. */
static PetscErrorCode Draw(Mat A, const char *name, EsslaColouring colouring, const char *path)
{
  const char *slash = strrchr(name, '/');
  char       *picture;
  size_t      length;

  PetscFunctionBeginUser;
  PetscCall(ToolConvertFromOptions(A));
  FILE *draft = open_memstream(&picture, &length);
  PetscCheck(draft, PETSC_COMM_SELF, PETSC_ERR_MEM, "no memory for the picture");
  PetscCall(MatESSLADraw(A, colouring, slash ? slash + 1 : name, draft));
  PetscCheck(fclose(draft) == 0, PETSC_COMM_SELF, PETSC_ERR_MEM, "no memory for the picture");
  PetscCall(Save(picture, path));
  free(picture);
  PetscFunctionReturn(0);
}

PetscErrorCode ToolSpy(Mat A, const char *name)
{
  static const char *const colourings[]             = {"form", "precision"};
  char                     path[PETSC_MAX_PATH_LEN] = "";
  PetscInt                 colouring                = ESSLA_COLOUR_BY_FORM;
  PetscMPIInt              rank;
  Mat                     *whole;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-o", path, sizeof path, NULL));
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-colour", colourings, PETSC_STATIC_ARRAY_LENGTH(colourings), &colouring, NULL));
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)A), &rank));
  PetscCall(ToolGather(A, &whole));
  if (rank == 0) {
    Mat copy;

    PetscCall(MatDuplicate(whole[0], MAT_COPY_VALUES, &copy));
    PetscCall(Draw(copy, name, (EsslaColouring)colouring, path));
    PetscCall(MatDestroy(&copy));
  }
  PetscCall(MatDestroySubMatrices(1, &whole));
  PetscFunctionReturn(0);
}
