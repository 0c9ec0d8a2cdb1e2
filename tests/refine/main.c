static const char help[] = "Tests KSPESSLA.\n"
                           "  -device cpu|cuda                  where it runs\n"
                           "  -only WORDS                       just the trials with these in their names\n"
                           "  -folder FOLDER -matrices A,B,...  instead, its outcomes on these files beside PETSc's\n";

#include "trials.h"

MatType aij_type = MATAIJ, essla_type = MATESSLA;

static int  failures;
static char only[64];

/* PETSc's own handler explains only the first error of a run. */
static PetscErrorCode Explain(PETSC_UNUSED MPI_Comm comm, int line, const char *function, PETSC_UNUSED const char *file,
                              PetscErrorCode error, PetscErrorType type, const char *message, PETSC_UNUSED void *context)
{
  printf("%s  in %s, line %d\n", type == PETSC_ERROR_INITIAL ? message : "", function, line);
  return error;
}

static void Record(PetscErrorCode error, const char *name, const char *detail)
{
  failures += error != PETSC_SUCCESS;
  (void)PetscPrintf(PETSC_COMM_WORLD, "%s: %s, %s\n", error ? "FAILED" : "passed", name, detail);
}

/* PCDEFLATION multiplies an mpiaij matrix by the operator, which PETSc cannot do if that is mpiaijcusparse. */
static bool CanRun(const MethodTrial *trial)
{
  PetscMPIInt ranks;

  MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  if (ranks == 1 || strcmp(aij_type, MATAIJ) == 0 || !strstr(trial->name, "deflat")) return true;
  (void)PetscPrintf(PETSC_COMM_WORLD, "skipped: %s, which PETSc lacks on several GPU ranks\n", trial->name);
  return false;
}

static void RunTrials(const MethodTrial trials[])
{
  const char *const methods[] = {KSPCG, KSPGMRES, KSPBCGS};

  for (; trials->name; trials++) {
    if (!strstr(trials->name, only) || !CanRun(trials)) continue;
    for (size_t m = 0; m < COUNT_OF(methods); m++) Record(trials->run(methods[m]), trials->name, methods[m]);
  }
}

int main(int argc, char **argv)
{
  char      folder[PETSC_MAX_PATH_LEN] = "", *files[64];
  PetscInt  file_count = COUNT_OF(files), device = ESSLA_DEVICE_CPU;
  PetscBool has_files;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscESSLAInitializePackage());
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-device", (const char *const[]){"cpu", "cuda"}, 2, &device, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-only", only, sizeof only, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-folder", folder, sizeof folder, NULL));
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-matrices", files, &file_count, &has_files));
  aij_type   = device == ESSLA_DEVICE_CUDA ? MATAIJCUSPARSE : MATAIJ;
  essla_type = device == ESSLA_DEVICE_CUDA ? MATESSLACUDA : MATESSLA;
  PetscCall(PetscPushErrorHandler(Explain, NULL));
  if (has_files) {
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-34s %-6s %-36s %s\n", "matrix", "method", "PETSc: residual, iterations, reason", "ESSLA"));
    for (PetscInt k = 0; k < file_count; k++) {
      Record(CompareOnFile(folder, files[k]), "within a factor of 10 of PETSc", files[k]);
      PetscCall(PetscFree(files[k]));
    }
  } else {
    RunTrials(accuracy_trials);
    RunTrials(interface_trials);
    RunTrials(matrix_free_trials);
    RunTrials(nonlinear_trials);
    RunTrials(column_trials);
  }
  PetscCall(PetscPopErrorHandler());
  PetscCall(PetscOptionsSetValue(NULL, "-options_left", "0")); /* the trials clear the command line's */
  PetscCall(PetscFinalize());
  return failures > 0;
}
