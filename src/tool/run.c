/* essla run [PETSc options] -- PROGRAM [ARGUMENTS]. It starts neither PETSc nor MPI, so it may stand on either side of mpiexec. */
#include "tool/commands.h"

#include <dlfcn.h>
#include <err.h>
#include <petscessla.h>
#include <unistd.h>

/* PETSc splits its options at blanks, except between double quotes. */
static void WriteWord(FILE *options, const char *word)
{
  if (strchr(word, '"')) errx(EXIT_FAILURE, "PETSc's options cannot hold a double quote, as in %s", word);
  (void)fprintf(options, strchr(word, ' ') ? "\"%s\" " : "%s ", word);
}

/* The plugin is the library that this command runs on. It is prepended, which leaves -dll_append to the user. */
static void SetOptions(int count, char *const words[])
{
  const char *inherited = getenv("PETSC_OPTIONS");
  char       *text, library[PATH_MAX];
  size_t      length;
  Dl_info     found;
  FILE       *options = open_memstream(&text, &length);

  if (!options || !dladdr((void *)PetscESSLAInitializePackage, &found) || !realpath(found.dli_fname, library))
    err(EXIT_FAILURE, "cannot find libessla.so");
  if (strchr(library, ',')) errx(EXIT_FAILURE, "PETSc cannot load a library whose path has a comma, as %s does", library);
  WriteWord(options, "-dll_prepend");
  WriteWord(options, library);
  (void)fprintf(options, "%s ", inherited ? inherited : "");
  for (int k = 0; k < count; k++) WriteWord(options, words[k]);
  if (fclose(options) || setenv("PETSC_OPTIONS", text, 1)) err(EXIT_FAILURE, "cannot set PETSC_OPTIONS");
  free(text);
}

void ToolRun(int count, char *const words[])
{
  int divider = 0;

  while (divider < count && strcmp(words[divider], "--") != 0) divider++;
  if (divider + 1 >= count) errx(EXIT_FAILURE, "run needs a program after --, as in: essla run -- ./app -mat_type essla");
  if (divider > 0 && words[0][0] != '-') errx(EXIT_FAILURE, "only PETSc's options may come before --, and '%s' is not one", words[0]);
  SetOptions(divider, words);
  execvp(words[divider + 1], words + divider + 1);
  err(EXIT_FAILURE, "cannot run %s", words[divider + 1]);
}
