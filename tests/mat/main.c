/* Runs the suites that the program is linked with, and counts their tests. */
#include "tests.h"

Mode mode;

static int       passed, failed, skipped;
static char      cause[1024];
static PetscBool verbose;

static PetscErrorCode RecordCause(PETSC_UNUSED MPI_Comm comm, int line, const char *function, PETSC_UNUSED const char *file,
                                  PetscErrorCode error, PetscErrorType type, const char *message, PETSC_UNUSED void *context)
{
  const size_t used = type == PETSC_ERROR_INITIAL ? 0 : strlen(cause);

  (void)snprintf(cause + used, sizeof cause - used, "%s\n    in %s, line %d", used ? "" : message, function, line);
  return error;
}

static void Say(const char *verdict, const char *name, const char *detail)
{
  printf("%s: %s (%s, pack %s, rank %d of %d)%s%s\n", verdict, name, mode.takeover ? "takeover" : "named",
         mode.pack == ESSLA_PACK_ALWAYS ? "always" : "auto", mode.rank, mode.ranks, *detail ? ": " : "", detail);
  (void)fflush(stdout);
}

void Run(const char *name, Test *test, const void *argument)
{
  if (verbose && mode.rank == 0) Say("running", name, "");
  const PetscErrorCode error = test(argument);
  if (error) Say("FAILED", name, cause);
  int failures = error != PETSC_SUCCESS;
  MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, PETSC_COMM_WORLD);
  if (failures) failed++;
  else passed++;
}

void Skip(const char *name, const char *reason)
{
  if (mode.rank == 0) printf("skipped: %s, as %s\n", name, reason);
  skipped++;
}

PetscErrorCode OnAllRanks(PetscBool here, PetscBool *everywhere)
{
  int holds = here;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &holds, 1, MPI_INT, MPI_MIN, PETSC_COMM_WORLD));
  *everywhere = holds ? PETSC_TRUE : PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

const char *LatestCause(void)
{
  return cause;
}

/* The call that gave `error` must have failed, with a message that holds this text. */
PetscErrorCode ExpectFailed(PetscErrorCode error, const char *message)
{
  char said[sizeof cause];

  PetscFunctionBeginUser;
  memcpy(said, cause, sizeof said);
  EXPECT(error && strstr(said, message), "expected an error about \"%s\", and got %s", message, error ? said : "none");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SetMode(PetscBool takeover, EsslaPack pack)
{
  const PetscBool cuda  = (PetscBool)(mode.device == ESSLA_DEVICE_CUDA);
  MatType         named = cuda ? MATESSLACUDA : MATESSLA;

  PetscFunctionBeginUser;
  mode.takeover = takeover;
  mode.pack     = pack;
  mode.aij      = cuda ? MATAIJCUSPARSE : MATAIJ;
  mode.type     = takeover ? mode.aij : named;
  PetscCall(PetscESSLASetTakeover(takeover));
  PetscCall(pack == ESSLA_PACK_ALWAYS ? PetscOptionsSetValue(NULL, "-mat_essla_pack", "always")
                                      : PetscOptionsClearValue(NULL, "-mat_essla_pack"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunSuites(void)
{
  char chosen[256] = "";

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-suites", chosen, sizeof chosen, NULL));
  for (const Suite *suite = suites; suite->run; suite++)
    if (!*chosen || strstr(chosen, suite->name)) PetscCall(suite->run());
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const devices[] = {"cpu", "cuda"};
  PetscInt          device    = ESSLA_DEVICE_CPU;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscESSLAInitializePackage());
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &mode.rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &mode.ranks));
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-device", devices, LENGTH(devices), &device, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-verbose", &verbose, NULL));
  mode.device = (EsslaDevice)device;

  PetscCall(PetscPushErrorHandler(RecordCause, NULL));
  PetscErrorCode error = PETSC_SUCCESS;
  if (essla_device_available(mode.device) == ESSLA_OK) error = RunSuites();
  else Skip("every test", essla_last_error());
  PetscCall(PetscPopErrorHandler());
  if (error) Say("FAILED", "between tests", cause);
  failed += error != PETSC_SUCCESS;

  PetscCall(PetscFinalize());
  if (mode.rank == 0) printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
  return failed > 0;
}
