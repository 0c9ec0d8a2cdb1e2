/* Rank 0 reads the file, and hands each rank its rows. */
#include "tool/load.h"

#include "tool/matrix_market.h"
#include "tool/petsc_binary.h"

static bool ReadMatrix(const char *path, FileMatrix *file, FileError *error)
{
  if (!(petsc_binary_recognise(path) ? petsc_binary_read : matrix_market_read)(path, file, error)) return false;
  if (!file->imaginary || PetscDefined(USE_COMPLEX)) return true;
  file_matrix_free(file);
  snprintf(error->message, sizeof error->message, "%s: the matrix is complex, and this PETSc is built for real numbers", path);
  return false;
}

/* Every rank gets the sizes, and rank 0 the arrays. */
static PetscErrorCode ReadOnFirstRank(MPI_Comm comm, const char *path, FileMatrix *file)
{
  FileError   error = {""};
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (rank == 0) ReadMatrix(path, file, &error);
  PetscCallMPI(MPI_Bcast(error.message, sizeof error.message, MPI_CHAR, 0, comm));
  PetscCheck(!error.message[0], comm, PETSC_ERR_FILE_READ, "%s", error.message);
  PetscCallMPI(MPI_Bcast(&file->rows, 1, MPI_INT32_T, 0, comm));
  PetscCallMPI(MPI_Bcast(&file->columns, 1, MPI_INT32_T, 0, comm));
  PetscFunctionReturn(0);
}

/* Rank 0's array is cut into consecutive parts, and each rank gets one, of the length that it asks for. */
static PetscErrorCode ScatterParts(MPI_Comm comm, const void *whole, MPI_Datatype type, PetscMPIInt length, void *part)
{
  PetscMPIInt size, *lengths, *starts;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(PetscCalloc2(size, &lengths, size, &starts));
  PetscCallMPI(MPI_Gather(&length, 1, MPI_INT, lengths, 1, MPI_INT, 0, comm));
  for (PetscMPIInt rank = 1; rank < size; rank++) starts[rank] = starts[rank - 1] + lengths[rank - 1];
  PetscCallMPI(MPI_Scatterv(whole, lengths, starts, type, part, length, type, 0, comm));
  PetscCall(PetscFree2(lengths, starts));
  PetscFunctionReturn(0);
}

/* Adds this rank's part of an array, times the factor. */
static PetscErrorCode AddValues(MPI_Comm comm, const double whole[], PetscScalar factor, PetscMPIInt entries, PetscScalar values[])
{
  double *part;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(entries + 1, &part));
  PetscCall(ScatterParts(comm, whole, MPI_DOUBLE, entries, part));
  for (PetscMPIInt k = 0; k < entries; k++) values[k] += factor * part[k];
  PetscCall(PetscFree(part));
  PetscFunctionReturn(0);
}

static PetscErrorCode ScatterIndices(MPI_Comm comm, const int32_t whole[], PetscMPIInt count, PetscInt indices[])
{
  int32_t *part;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(count + 1, &part));
  PetscCall(ScatterParts(comm, whole, MPI_INT32_T, count, part));
  for (PetscMPIInt k = 0; k < count; k++) indices[k] = part[k];
  PetscCall(PetscFree(part));
  PetscFunctionReturn(0);
}

static PetscErrorCode FillRows(Mat A, PetscInt rows, const FileMatrix *file)
{
  MPI_Comm     comm = PetscObjectComm((PetscObject)A);
  PetscInt    *start, *columns, first = 0;
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc1(rows + 1, &start));
  PetscCall(ScatterIndices(comm, file->row_start ? file->row_start + 1 : NULL, (PetscMPIInt)rows, start + 1));
  PetscCallMPI(MPI_Exscan(&start[rows], &first, 1, MPIU_INT, MPI_MAX, comm));
  if (file->row_start) first = 0; /* MPI leaves it undefined on rank 0 */
  for (PetscInt row = 1; row <= rows; row++) start[row] -= first;

  const PetscMPIInt entries = (PetscMPIInt)start[rows];
  PetscCall(PetscCalloc2(entries + 1, &columns, entries + 1, &values));
  PetscCall(ScatterIndices(comm, file->column_index, entries, columns));
  PetscCall(AddValues(comm, file->values, 1, entries, values));
#if defined(PETSC_USE_COMPLEX)
  int has_imaginary = file->imaginary != NULL;
  PetscCallMPI(MPI_Bcast(&has_imaginary, 1, MPI_INT, 0, comm));
  if (has_imaginary) PetscCall(AddValues(comm, file->imaginary, PETSC_i, entries, values));
#endif
  PetscCall(MatSeqAIJSetPreallocationCSR(A, start, columns, values));
  PetscCall(MatMPIAIJSetPreallocationCSR(A, start, columns, values));
  PetscCall(PetscFree2(columns, values));
  PetscCall(PetscFree(start));
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateAIJ(MPI_Comm comm, const FileMatrix *file, Mat *A)
{
  PetscInt block = 1, rows = PETSC_DECIDE, columns = PETSC_DECIDE, all_rows = file->rows, all_columns = file->columns;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-mat_block_size", &block, NULL));
  PetscCheck(block > 0 && all_rows % block == 0 && all_columns % block == 0, comm, PETSC_ERR_USER_INPUT,
             "-mat_block_size %" PetscInt_FMT " does not divide a %" PetscInt_FMT " x %" PetscInt_FMT " matrix", block, all_rows,
             all_columns);
  PetscCall(PetscSplitOwnershipBlock(comm, block, &rows, &all_rows));
  PetscCall(PetscSplitOwnershipBlock(comm, block, &columns, &all_columns));
  PetscCall(MatCreate(comm, A));
  PetscCall(MatSetSizes(*A, rows, columns, all_rows, all_columns));
  PetscCall(MatSetBlockSize(*A, block));
  PetscCall(MatSetType(*A, MATAIJ));
  PetscCall(FillRows(*A, rows, file));
  PetscFunctionReturn(0);
}

PetscErrorCode ToolLoadMatrix(MPI_Comm comm, const char *path, MatType type, Mat *A)
{
  FileMatrix file = {0};

  PetscFunctionBeginUser;
  PetscCall(ReadOnFirstRank(comm, path, &file));
  const PetscErrorCode status = CreateAIJ(comm, &file, A);
  file_matrix_free(&file);
  PetscCall(status);
  if (strcmp(type, MATAIJ) != 0) PetscCall(MatConvert(*A, type, MAT_INPLACE_MATRIX, A));
  PetscFunctionReturn(0);
}
