#include "problem.h"

PetscErrorCode ProblemGenerate(const Family *family, int64_t nonzeros, uint64_t seed, const char *folder, Problem *problem)
{
  PetscFunctionBeginUser;
  *problem = (Problem){.group = family->group, .block_size = family->block_size, .seed = seed};
  PetscCall(PetscStrncpy(problem->name, family->name, sizeof problem->name));
  if (family->needs_folder && !folder[0]) {
    PetscCall(PetscStrncpy(problem->skipped, "its mesh comes from -bench_matrices FOLDER", sizeof problem->skipped));
    PetscFunctionReturn(0);
  }
  const char *error = family_generate(family->name, &(FamilyRequest){nonzeros, seed, folder}, &problem->matrix);
  PetscCheck(!error, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT, "cannot generate %s%s%s: %s", family->name,
             family->needs_folder ? " from " : "", family->needs_folder ? folder : "", error);
  problem->symmetric = csr_is_symmetric(&problem->matrix);
  PetscFunctionReturn(0);
}

PetscErrorCode ProblemLocate(const Family *family, int64_t nonzeros, const char *folder, Problem *problem)
{
  PetscFunctionBeginUser;
  if (!family->locate) PetscFunctionReturn(0);
  const char *error = family->locate(&(FamilyRequest){nonzeros, problem->seed, folder}, &problem->coordinates);
  PetscCheck(!error, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT, "cannot find the nodes of %s: %s", family->name, error);
  problem->elastic   = true;
  problem->free_body = family->free_body;
  PetscFunctionReturn(0);
}

int32_t *IndicesCopy(PetscInt count, const PetscInt indices[])
{
  int32_t *copy = calloc((size_t)count + 1, sizeof *copy);

  for (PetscInt k = 0; copy && k < count; k++) copy[k] = (int32_t)indices[k];
  return copy;
}

PetscErrorCode IndicesLend(void *borrower, const char *name, PetscInt count, const int32_t indices[], PetscInt **lent)
{
  IS owner;

  PetscFunctionBeginUser;
  *lent = (void *)indices;
  if (sizeof(PetscInt) == sizeof *indices) PetscFunctionReturn(0);
  PetscCall(PetscMalloc1(count, lent));
  for (PetscInt k = 0; k < count; k++) (*lent)[k] = indices[k];
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, count, *lent, PETSC_OWN_POINTER, &owner));
  PetscCall(PetscObjectCompose(borrower, name, (PetscObject)owner));
  PetscCall(ISDestroy(&owner));
  PetscFunctionReturn(0);
}

PetscErrorCode ProblemFromMat(Mat A, const char *name, Group group, Problem *problem)
{
  Csr            *matrix = &problem->matrix;
  const PetscInt *row_start, *column_index;
  PetscScalar    *values;
  PetscInt        rows, columns;

  PetscFunctionBeginUser;
  *problem = (Problem){.group = group, .block_size = 1};
  PetscCall(PetscStrncpy(problem->name, name, sizeof problem->name));
  PetscCall(MatGetSize(A, &rows, &columns));
  PetscCall(MatSeqAIJGetCSRAndMemType(A, &row_start, &column_index, &values, NULL));
  matrix->rows         = (int32_t)rows;
  matrix->columns      = (int32_t)columns;
  matrix->row_start    = IndicesCopy(rows + 1, row_start);
  matrix->column_index = IndicesCopy(row_start[rows], column_index);
  matrix->values       = calloc((size_t)row_start[rows] + 1, sizeof *values);
  PetscCheck(matrix->row_start && matrix->column_index && matrix->values, PETSC_COMM_SELF, PETSC_ERR_MEM, "out of memory for a copy of %s",
             name);
  PetscCall(PetscArraycpy(matrix->values, values, row_start[rows]));
  problem->symmetric = csr_is_symmetric(matrix);
  PetscFunctionReturn(0);
}

PetscErrorCode ProblemRepeat(int64_t nonzeros, uint64_t seed, Problem *problem)
{
  Csr repeated;

  PetscFunctionBeginUser;
  if (!problem->matrix.row_start || problem->skipped[0] || csr_nonzeros(&problem->matrix) >= nonzeros) PetscFunctionReturn(0);
  const char *error = family_repeat(&problem->matrix, &(FamilyRequest){nonzeros, seed, NULL}, &repeated);
  if (error) PetscCall(PetscStrncpy(problem->skipped, error, sizeof problem->skipped));
  csr_free(&problem->matrix);
  problem->matrix = repeated;
  PetscFunctionReturn(0);
}

PetscErrorCode CsrCreateMat(const Csr *matrix, int block_size, Mat *A)
{
  PetscInt      *row_start, *column_index;
  PetscContainer indices;

  PetscFunctionBeginUser;
  PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &indices));
  PetscCall(IndicesLend(indices, "rows", matrix->rows + 1, matrix->row_start, &row_start));
  PetscCall(IndicesLend(indices, "columns", row_start[matrix->rows], matrix->column_index, &column_index));
  PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, matrix->rows, matrix->columns, row_start, column_index, matrix->values, A));
  PetscCall(PetscObjectCompose((PetscObject)*A, "indices", (PetscObject)indices));
  PetscCall(PetscContainerDestroy(&indices));
  PetscCall(MatSetBlockSize(*A, block_size));
  PetscFunctionReturn(0);
}

PetscErrorCode ProblemCreateMat(const Problem *problem, Mat *A)
{
  return CsrCreateMat(&problem->matrix, problem->block_size, A);
}
