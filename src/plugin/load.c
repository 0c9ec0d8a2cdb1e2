/* Getting the library into a process: -dll_append, LD_PRELOAD or linking. */
#include "plugin.h"
#include <dlfcn.h>

static PetscBool set_dll_prepend = PETSC_FALSE;

/* PETSc calls no library that it did not open itself, so one that is preloaded or linked asks to be opened. */
__attribute__((constructor)) static void PetscESSLAAskToBeOpened(void)
{
  Dl_info library;

  if (PetscInitializeCalled || !dladdr(&set_dll_prepend, &library)) return;
  const char *slash = strrchr(library.dli_fname, '/');
  if (strncmp(slash ? slash + 1 : library.dli_fname, "libessla.so", strlen("libessla.so")) != 0)
    (void)fprintf(stderr, "ESSLA: PETSc will not register %s, because the file's name is not libessla.so\n", library.dli_fname);
  else if (strchr(library.dli_fname, ','))
    (void)fprintf(stderr, "ESSLA: PETSc will not register %s, because its path has a comma\n", library.dli_fname);
  else if (PetscOptionsSetValue(NULL, "-dll_prepend", library.dli_fname) == PETSC_SUCCESS) set_dll_prepend = PETSC_TRUE;
}

static void PrintBuild(int major, int minor, size_t index_size, PetscDataType scalar, int cuda)
{
  (void)fprintf(stderr, "PETSc %d.%d (%s, %zu-bit indices, %s CUDA)", major, minor,
                scalar == PETSC_COMPLEX  ? "complex"
                : scalar == PETSC_DOUBLE ? "real"
                                         : "not double",
                CHAR_BIT * index_size, cuda ? "with" : "no");
}

/* The adapter reads PETSc's structures, whose layout differs between builds. So may MPI's handles, hence no PetscError(). */
PetscErrorCode PetscESSLACheckBuild(void)
{
  PetscInt      version[4][2] = {{0}}; /* each number has room for a 64-bit PetscInt */
  size_t        index_size;
  PetscDataType scalar;
  PetscBool     found = PETSC_FALSE, cuda = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscGetVersionNumber(version[0], version[1], version[2], version[3]));
  PetscCall(PetscDataTypeGetSize(PETSC_INT, &index_size));
  PetscCall(PetscDataTypeFromString("scalar", &scalar, &found));
  PetscCall(PetscHasExternalPackage("cuda", &cuda));

  const char *difference = NULL;
  if ((int)version[0][0] != PETSC_VERSION_MAJOR || (int)version[1][0] != PETSC_VERSION_MINOR) difference = "version";
  else if (index_size != sizeof(PetscInt)) difference = "index size";
  else if (scalar != PETSC_SCALAR) difference = "scalar type";
  else if (!cuda != !PetscDefined(HAVE_CUDA)) difference = "CUDA support";
  if (!difference) PetscFunctionReturn(PETSC_SUCCESS);
  (void)fprintf(stderr, "ESSLA was built for ");
  PrintBuild(PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, sizeof(PetscInt), PETSC_SCALAR, PetscDefined(HAVE_CUDA));
  (void)fprintf(stderr, ", and the program's ");
  PrintBuild((int)version[0][0], (int)version[1][0], index_size, scalar, cuda);
  (void)fprintf(stderr, " differs from it in its %s. Rebuild ESSLA with PETSC_DIR set to the program's PETSc.\n", difference);
  PetscFunctionReturn(PETSC_ERR_LIB);
}

/* PETSc makes this name from the name of the file. */
ESSLA_API PetscErrorCode PetscDLLibraryRegister_essla(void)
{
  PetscFunctionBegin;
  PetscCall(PetscESSLAInitializePackage());
  if (set_dll_prepend) PetscCall(PetscOptionsClearValue(NULL, "-dll_prepend"));
  set_dll_prepend = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}
