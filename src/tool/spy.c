/* essla spy FILE: a picture of the whole matrix's tiles, as one rank would pack them. */
#include "tool/commands.h"

#include <errno.h>
#include <petscessla.h>
#include <sys/stat.h>

static bool IsSameFile(const char *path, const char *other)
{
  struct stat first, second;

  return !stat(path, &first) && !stat(other, &second) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* An empty path is the standard output. */
static PetscErrorCode Draw(Mat A, const char *name, EsslaColouring colouring, const char *path)
{
  const char *slash = strrchr(name, '/');

  PetscFunctionBeginUser;
  PetscCheck(!IsSameFile(name, path), PETSC_COMM_SELF, PETSC_ERR_USER_INPUT, "the picture would overwrite the matrix in %s", path);
  PetscCall(ToolConvertFromOptions(A));
  FILE *output = *path ? fopen(path, "w") : stdout;
  PetscCheck(output, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "cannot write %s: %s", path, strerror(errno));
  const PetscErrorCode error   = MatESSLADraw(A, colouring, slash ? slash + 1 : name, output);
  const bool           written = fflush(output) == 0 && !ferror(output);
  if (*path) (void)fclose(output);
  PetscCall(error);
  PetscCheck(written, PETSC_COMM_SELF, PETSC_ERR_FILE_WRITE, "cannot write %s: %s", *path ? path : "the picture", strerror(errno));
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
