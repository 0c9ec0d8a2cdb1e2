/* essla calibrate: measures the machine, and saves its profile. Rank 0 measures the devices, and all ranks what lies between them. */
#include "tool/commands.h"

#include <petscessla.h>
#include <errno.h>
#include <unistd.h>

#define CALL_CORE(call) PetscCheck((call) == ESSLA_OK, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", essla_last_error())

enum { DEVICE_COUNT = ESSLA_DEVICE_CUDA + 1, SAMPLES = 5 };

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
  PetscReal seconds = 45;
  char      folder[PETSC_MAX_PATH_LEN + 2];

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-seconds", &seconds, NULL));
  PetscCall(PetscSNPrintf(folder, sizeof folder, "%.*s.", strrchr(path, '/') ? (int)(strrchr(path, '/') - path + 1) : 0, path));
  PetscCheck(access(folder, W_OK) == 0, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "cannot write the profile %s: %s", path, strerror(errno));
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

static PetscErrorCode Median(MPI_Comm comm, double samples[SAMPLES], double *median)
{
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, samples, SAMPLES, MPI_DOUBLE, MPI_MAX, comm));
  PetscCall(PetscSortReal(SAMPLES, samples));
  *median = samples[SAMPLES / 2];
  PetscFunctionReturn(0);
}

/* Each rank sends to the next. */
static PetscErrorCode TimeMessage(MPI_Comm comm, int bytes, double *seconds)
{
  enum { REPEATS = 20 };
  double      samples[SAMPLES];
  PetscMPIInt rank, ranks;
  char       *buffers;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscCall(PetscCalloc1(2 * bytes, &buffers));
  for (int sample = 0; sample < SAMPLES; sample++) {
    const double start = MPI_Wtime();

    for (int k = 0; k < REPEATS; k++)
      PetscCallMPI(MPI_Sendrecv(buffers, bytes, MPI_BYTE, (rank + 1) % ranks, 0, buffers + bytes, bytes, MPI_BYTE,
                                (rank + ranks - 1) % ranks, 0, comm, MPI_STATUS_IGNORE));
    samples[sample] = (MPI_Wtime() - start) / REPEATS;
  }
  PetscCall(PetscFree(buffers));
  PetscCall(Median(comm, samples, seconds));
  PetscFunctionReturn(0);
}

/* A band with holes, so that no row is like the one before. */
static PetscErrorCode CreateBand(MPI_Comm comm, Mat *A)
{
  enum { ROWS = 60000, LENGTH = 9, GAP = 37 };
  PetscInt first, end, rows;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(comm, ROWS, ROWS, PETSC_DETERMINE, PETSC_DETERMINE, LENGTH, NULL, LENGTH, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  PetscCall(MatGetSize(*A, &rows, NULL));
  for (PetscInt row = first; row < end; row++)
    for (PetscInt k = 0; k < LENGTH; k++) {
      const PetscInt column = row + (k - LENGTH / 2) * GAP + (PetscInt)((uint32_t)(row * LENGTH + k) * 2654435761u >> 30);

      if (column >= 0 && column < rows) PetscCall(MatSetValue(*A, row, column, 1, INSERT_VALUES));
    }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatConvert(*A, MATESSLA, MAT_INPLACE_MATRIX, A));
  PetscCall(MatESSLASetDevice(*A, ESSLA_DEVICE_CPU));
  PetscFunctionReturn(0);
}

static PetscErrorCode TimeSquare(Mat A, double *preparation, double *numeric)
{
  MPI_Comm comm = PetscObjectComm((PetscObject)A);
  double   firsts[SAMPLES], laters[SAMPLES];
  Mat      C;

  PetscFunctionBeginUser;
  for (int sample = 0; sample < SAMPLES; sample++) {
    PetscCallMPI(MPI_Barrier(comm));
    const double start = MPI_Wtime();
    PetscCall(MatMatMult(A, A, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &C));
    const double middle = MPI_Wtime();
    PetscCall(MatMatMult(A, A, MAT_REUSE_MATRIX, PETSC_DEFAULT, &C));
    laters[sample] = MPI_Wtime() - middle;
    firsts[sample] = middle - start - laters[sample];
    PetscCall(MatDestroy(&C));
  }
  PetscCall(Median(comm, firsts, preparation));
  PetscCall(Median(comm, laters, numeric));
  PetscFunctionReturn(0);
}

/* So that the prediction, which is linear in it, meets the measurement. A noisy one cannot take it below a tenth of what it was. */
static PetscErrorCode Correct(const char *name, double excess_seconds, double count)
{
  double rate;

  PetscFunctionBeginUser;
  CALL_CORE(essla_profile_get(ESSLA_DEVICE_CPU, name, &rate));
  CALL_CORE(essla_profile_set(ESSLA_DEVICE_CPU, name, fmax(rate + 1e9 * excess_seconds / count, rate / 10)));
  PetscFunctionReturn(0);
}

static PetscErrorCode MeasureRanks(MPI_Comm comm, PetscMPIInt ranks)
{
  enum { LONG_MESSAGE = 1 << 18 };
  double        latency = 0, long_seconds = 0, preparation = 0, numeric = 0;
  PetscInt64    entries;
  EsslaForecast forecast;
  Mat           A;

  PetscFunctionBeginUser;
  PetscCall(TimeMessage(comm, sizeof(double), &latency));
  PetscCall(TimeMessage(comm, LONG_MESSAGE, &long_seconds));
  CALL_CORE(essla_profile_set(ESSLA_DEVICE_CPU, "link_message", 1e9 * latency));
  CALL_CORE(essla_profile_set(ESSLA_DEVICE_CPU, "link_byte", 1e9 * long_seconds / LONG_MESSAGE));
  PetscCall(CreateBand(comm, &A));
  PetscCall(MatESSLAPredictProductSize(A, A, &entries, NULL));
  PetscCall(MatESSLAForecastProduct(A, A, &forecast));
  PetscCall(TimeSquare(A, &preparation, &numeric));
  PetscCall(Correct("rank_sum_entry", numeric - forecast.candidates[forecast.chosen].seconds, (double)entries / ranks));
  PetscCall(Correct("rank_pattern_entry", preparation - forecast.candidates[forecast.chosen].preparation_seconds, (double)entries / ranks));
  PetscCall(MatDestroy(&A));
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
    PetscCall(MeasureRanks(comm, ranks));
    if (rank == 0) CALL_CORE(essla_profile_save(path));
  }
  PetscCall(PetscPrintf(comm, "Saved. Use it with -essla_profile %s\n", path));
  PetscFunctionReturn(0);
}
