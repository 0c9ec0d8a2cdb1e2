/* Rank 0 reads the file, and hands each rank its rows. */
#include "tool/load.h"

#include "tool/matrix_market.h"
#include "tool/petsc_binary.h"

#if defined(PETSC_USE_64BIT_INDICES) || defined(PETSC_USE_COMPLEX) || !defined(PETSC_USE_REAL_DOUBLE)
  #error "ESSLA needs a PETSc with 32-bit indices and real double-precision scalars"
#endif

static bool ReadRealMatrix(const char *path, FileMatrix *file, FileError *error)
{
  if (!(petsc_binary_recognise(path) ? petsc_binary_read : matrix_market_read)(path, file, error)) return false;
  if (!file->imaginary) return true;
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
  if (rank == 0) ReadRealMatrix(path, file, &error);
  PetscCallMPI(MPI_Bcast(error.message, sizeof error.message, MPI_CHAR, 0, comm));
  PetscCheck(!error.message[0], comm, PETSC_ERR_FILE_READ, "%s", error.message);
  PetscCallMPI(MPI_Bcast(&file->rows, 1, MPIU_INT, 0, comm));
  PetscCallMPI(MPI_Bcast(&file->columns, 1, MPIU_INT, 0, comm));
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

static PetscErrorCode FillRows(Mat A, PetscInt rows, const FileMatrix *file)
{
  MPI_Comm     comm = PetscObjectComm((PetscObject)A);
  PetscInt    *start, *columns, first = 0;
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc1(rows + 1, &start));
  PetscCall(ScatterParts(comm, file->row_start ? file->row_start + 1 : NULL, MPIU_INT, rows, start + 1));
  PetscCallMPI(MPI_Exscan(&start[rows], &first, 1, MPIU_INT, MPI_MAX, comm));
  if (file->row_start) first = 0; /* MPI leaves it undefined on rank 0 */
  for (PetscInt row = 1; row <= rows; row++) start[row] -= first;

  PetscCall(PetscMalloc2(start[rows] + 1, &columns, start[rows] + 1, &values));
  PetscCall(ScatterParts(comm, file->column_index, MPIU_INT, start[rows], columns));
  PetscCall(ScatterParts(comm, file->values, MPIU_SCALAR, start[rows], values));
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
