/* Preloaded, it makes PETSc describe itself as another build. OTHER_PETSC says how: version, indices, scalars or cuda. */
#include <petscsys.h>
#include <dlfcn.h>

#pragma GCC visibility push(default)

static int Differs(const char *how)
{
  const char *asked = getenv("OTHER_PETSC");
  return asked && strcmp(asked, how) == 0;
}

/* Calls PETSc's own version of the current function. */
#define ORIGINAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

PetscErrorCode PetscGetVersionNumber(PetscInt *major, PetscInt *minor, PetscInt *subminor, PetscInt *release)
{
  const PetscErrorCode error = ORIGINAL(PetscGetVersionNumber)(major, minor, subminor, release);
  if (minor && Differs("version")) *minor += 1;
  return error;
}

PetscErrorCode PetscDataTypeGetSize(PetscDataType type, size_t *size)
{
  const PetscErrorCode error = ORIGINAL(PetscDataTypeGetSize)(type, size);
  if (type == PETSC_INT && Differs("indices")) *size = *size == 4 ? 8 : 4;
  return error;
}

PetscErrorCode PetscDataTypeFromString(const char *name, PetscDataType *type, PetscBool *found)
{
  const char *other = PetscDefined(USE_COMPLEX) ? "double" : "complex";
  return ORIGINAL(PetscDataTypeFromString)(strcmp(name, "scalar") == 0 && Differs("scalars") ? other : name, type, found);
}

PetscErrorCode PetscHasExternalPackage(const char package[], PetscBool *has)
{
  const PetscErrorCode error = ORIGINAL(PetscHasExternalPackage)(package, has);
  if (strcmp(package, "cuda") == 0 && Differs("cuda")) *has = (PetscBool) !*has;
  return error;
}

#pragma GCC visibility pop
