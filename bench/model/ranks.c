/* essla-bench-model-ranks: A times A through PETSc, in each format, on all ranks. Every rank makes the whole matrix and keeps its rows. */
#include "model.h"

#include <petscessla.h>

static PetscMPIInt rank;
static PetscBool   waits;

static bool AllAreQuiet(void)
{
  int quiet = core_is_quiet();

  return MPI_Allreduce(MPI_IN_PLACE, &quiet, 1, MPI_INT, MPI_LAND, PETSC_COMM_WORLD) == MPI_SUCCESS && quiet;
}

static PetscErrorCode CreateMat(const Csr *csr, Mat *A)
{
  PetscInt rows = PETSC_DECIDE, all = csr->rows, end, *row_start, *column;

  PetscFunctionBeginUser;
  PetscCall(PetscSplitOwnership(PETSC_COMM_WORLD, &rows, &all));
  PetscCallMPI(MPI_Scan(&rows, &end, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  const int32_t *start = csr->row_start + end - rows;
  PetscCall(PetscMalloc2(rows + 1, &row_start, start[rows] - start[0], &column));
  for (PetscInt row = 0; row <= rows; row++) row_start[row] = start[row] - start[0];
  for (PetscInt k = 0; k < row_start[rows]; k++) column[k] = csr->column_index[start[0] + k];
  PetscCall(MatCreateMPIAIJWithArrays(PETSC_COMM_WORLD, rows, rows, all, all, row_start, column, csr->values + start[0], A));
  PetscCall(PetscFree2(row_start, column));
  PetscCall(MatConvert(*A, MATESSLA, MAT_INPLACE_MATRIX, A));
  PetscCall(MatESSLASetThreads(*A, 1));
  PetscFunctionReturn(0);
}

static PetscErrorCode TimeSquare(Mat A, MatReuse reuse, Mat *C, double *seconds)
{
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  const double start = seconds_now();
  PetscCall(MatMatMult(A, A, reuse, PETSC_DEFAULT, C));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  *seconds = seconds_now() - start;
  PetscFunctionReturn(0);
}

static PetscErrorCode Race(const char *name, const Csr *csr)
{
  EsslaForecast forecast;
  Timings       firsts = {0}, laters = {0};
  Mat           A, C;

  PetscFunctionBeginUser;
  PetscCall(CreateMat(csr, &A));
  PetscCall(MatESSLAForecastProduct(A, A, &forecast));
  for (int k = 0; k < forecast.count; k++) forecast.candidates[k].applies &= accumulator_of_candidate(k) == ESSLA_ACCUMULATOR_AUTO;
  for (int round = 0; round < ROUNDS; round++)
    for (int k = 0; k < forecast.count; k++)
      for (int taken = 0; is_worth_timing(&forecast, k) && !sample_stands(taken, waits ? AllAreQuiet : NULL); taken++) {
        PetscCall(MatESSLASetProductFormat(A, format_of_candidate(k)));
        PetscCall(TimeSquare(A, MAT_INITIAL_MATRIX, &C, &firsts.seconds[k][round]));
        PetscCall(TimeSquare(A, MAT_REUSE_MATRIX, &C, &laters.seconds[k][round]));
        PetscCall(MatDestroy(&C));
      }
  PetscCall(MatDestroy(&A));
  if (rank > 0) PetscFunctionReturn(0);
  record_times(SPGEMM_REUSED, name, &forecast, &laters);
  record_times(SPGEMM_FIRST, name, &forecast, &firsts);
  record_choice(SPGEMM_FIRST, name, &forecast, &laters, &firsts);
  PetscFunctionReturn(0);
}

static void Visit(const char *name, const Csr *csr)
{
  PetscCallAbort(PETSC_COMM_WORLD, Race(name, csr));
}

int main(int argc, char **argv)
{
  char      folder[PETSC_MAX_PATH_LEN] = "";
  PetscReal scale                      = 1;

  PetscCall(PetscInitialize(&argc, &argv, NULL, "options: -matrices FOLDER, -scale FACTOR, -wait, -essla_profile FILE\n"));
  PetscCall(PetscESSLAInitializePackage());
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-matrices", folder, sizeof folder, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-scale", &scale, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-wait", &waits, NULL));
  visit_corpus(*folder ? folder : NULL, (int64_t)(1e7 * scale) + 1, true, Visit);
  if (rank == 0) print_scores();
  PetscCall(PetscFinalize());
  return 0;
}
