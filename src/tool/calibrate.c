/* essla calibrate: measures the machine, and saves its profile. Rank 0 measures the devices, and all ranks what lies between them. */
#include "tool/commands.h"

#include <petscessla.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEVICE_COUNT = ESSLA_DEVICE_CUDA + 1 };

static const char *const device_names[DEVICE_COUNT] = {"cpu", "cuda"};

/* A terminal gets one line that is redrawn, and a log a line for each step. */
static void ShowProgress(void *device_name, double done)
{
  static const char full[] = "########################################";
  const int         width = sizeof full - 1, filled = (int)(done * width);
  const bool        redraws = isatty(STDERR_FILENO);

  (void)fprintf(stderr, "%s%-4s [%.*s%*s] %3.0f%%%s", redraws ? "\r" : "", (const char *)device_name, filled, full, width - filled, "",
                100 * done, redraws && done < 1 ? "" : "\n");
}

static PetscErrorCode ChooseDevices(bool chosen[DEVICE_COUNT])
{
  char      list[64], *rest;
  PetscBool given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-devices", list, sizeof list, &given));
  for (int device = 0; device < DEVICE_COUNT; device++) chosen[device] = !given && essla_device_available(device) == ESSLA_OK;
  for (const char *word = given ? strtok_r(list, ",", &rest) : NULL; word; word = strtok_r(NULL, ",", &rest)) {
    const int device = strcmp(word, device_names[ESSLA_DEVICE_CPU]) != 0;

    PetscCheck(!strcmp(word, device_names[device]), PETSC_COMM_SELF, PETSC_ERR_USER_INPUT, "-devices takes cpu and cuda, not '%s'", word);
    CALL_CORE(essla_device_available(device));
    chosen[device] = true;
  }
  PetscCheck(chosen[ESSLA_DEVICE_CPU] || chosen[ESSLA_DEVICE_CUDA], PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
             "-devices needs cpu, cuda or both");
  PetscFunctionReturn(0);
}

/* Beside a CPU, a GPU needs only a third of the time. */
static PetscErrorCode MeasureDevices(const bool chosen[DEVICE_COUNT], const char *path)
{
  PetscReal   seconds = 45;
  char        resolved[PATH_MAX], folder[PATH_MAX + 2];
  struct stat old;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-seconds", &seconds, NULL));
  if (realpath(path, resolved)) path = resolved;
  PetscCall(PetscSNPrintf(folder, sizeof folder, "%.*s.", strrchr(path, '/') ? (int)(strrchr(path, '/') - path + 1) : 0, path));
  PetscCheck(access(folder, W_OK) == 0, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "cannot write the profile %s: %s", path, strerror(errno));
  PetscCheck(lstat(path, &old) || S_ISREG(old.st_mode), PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN,
             "cannot write the profile %s: it is not a regular file", path);
  for (int device = 0; device < DEVICE_COUNT; device++) {
    const double share = !chosen[!device] ? 1 : device == ESSLA_DEVICE_CPU ? 2.0 / 3 : 1.0 / 3;

    if (chosen[device]) CALL_CORE(essla_profile_calibrate(device, share * seconds, ShowProgress, (void *)device_names[device]));
  }
  CALL_CORE(essla_profile_save(path));
  PetscFunctionReturn(0);
}

/* MPI's barrier would spin, on a core that is being measured. */
static PetscErrorCode SleepUntilAllArrive(MPI_Comm comm)
{
  MPI_Request request;
  int         arrived = 0;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Ibarrier(comm, &request));
  while (!arrived) {
    PetscCall(PetscSleep(0.02));
    PetscCallMPI(MPI_Test(&request, &arrived, MPI_STATUS_IGNORE));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode ToolCalibrate(MPI_Comm comm)
{
  char        path[PETSC_MAX_PATH_LEN] = "essla.profile";
  bool        chosen[DEVICE_COUNT];
  PetscMPIInt rank, ranks;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-o", path, sizeof path, NULL));
  PetscCheck(*path, comm, PETSC_ERR_USER_INPUT, "-o needs the name of a file");
  PetscCall(ChooseDevices(chosen));
  if (rank == 0) PetscCall(MeasureDevices(chosen, path));
  if (ranks > 1 && chosen[ESSLA_DEVICE_CPU]) {
    PetscCall(SleepUntilAllArrive(comm));
    PetscCall(PetscESSLASetProfile(path));
    PetscCall(ToolCalibrateRanks(comm, ranks));
    if (rank == 0) CALL_CORE(essla_profile_save(path));
  }
  PetscCall(PetscPrintf(comm, "Saved. Use it with -essla_profile %s\n", path));
  PetscFunctionReturn(0);
}
