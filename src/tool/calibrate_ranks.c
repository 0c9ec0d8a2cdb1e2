/* The constants of what lies between ranks: messages, and the merging of a parallel sparse product. */
#include "tool/commands.h"

#include <petscessla.h>

enum { SAMPLES = 5 };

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

PetscErrorCode ToolCalibrateRanks(MPI_Comm comm, PetscMPIInt ranks)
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
