static const char help[] = "Tests PCESSLA.\n"
                           "  -device cpu|cuda             where it runs\n"
                           "  -slow growth|ranks|FOLDER    instead, its limits on iterations, or the SPD matrices in the folder\n";

#include "tests.h"

MatType aij_type = MATAIJ, essla_type = MATESSLA;

static char      complaint[1024];
static PetscBool any_failed;

static PetscErrorCode KeepComplaint(PETSC_UNUSED MPI_Comm comm, int line, PETSC_UNUSED const char *function, const char *file,
                                    PetscErrorCode error, PetscErrorType type, const char *message, PETSC_UNUSED void *context)
{
  if (type == PETSC_ERROR_INITIAL) (void)snprintf(complaint, sizeof complaint, "%s (%s:%d)", message, file, line);
  return error;
}

void Try(const char *name, Trial *trial, const void *argument)
{
  if (trial(argument) == PETSC_SUCCESS) (void)PetscPrintf(PETSC_COMM_WORLD, "passed: %s\n", name);
  else {
    printf("FAILED: %s: %s\n", name, complaint);
    any_failed = PETSC_TRUE;
  }
  (void)fflush(stdout);
}

PetscErrorCode DemandError(PetscErrorCode error, const char *words)
{
  PetscFunctionBeginUser;
  DEMAND(error, "there is no error about \"%s\"", words);
  PetscFunctionReturn(strstr(complaint, words) ? PETSC_SUCCESS : error);
}

int main(int argc, char **argv)
{
  char device[8] = "", slow[PETSC_MAX_PATH_LEN] = "";

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscESSLAInitializePackage());
  PetscCall(PetscOptionsGetString(NULL, NULL, "-device", device, sizeof device, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-slow", slow, sizeof slow, NULL));
  if (strcmp(device, "cuda") == 0) {
    aij_type   = MATAIJCUSPARSE;
    essla_type = MATESSLACUDA;
  }
  PetscCall(PetscPushErrorHandler(KeepComplaint, NULL));
  if (*slow) TryLimits(slow);
  else {
    TrySolves();
    TryUses();
    TryFaults();
  }
  PetscCall(PetscPopErrorHandler());
  PetscCall(PetscFinalize());
  return any_failed;
}
