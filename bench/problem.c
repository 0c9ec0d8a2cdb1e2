#include "problem.h"

_Static_assert(sizeof(PetscInt) == sizeof(int32_t) && sizeof(PetscScalar) == sizeof(double), "PETSc borrows a Csr's arrays");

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

static void *Duplicate(const void *source, size_t count, size_t size)
{
  void *copy = calloc(count + 1, size);

  if (copy && count) memcpy(copy, source, count * size);
  return copy;
}

PetscErrorCode ProblemFromMat(Mat A, const char *name, Group group, Problem *problem)
{
  Csr            *matrix = &problem->matrix;
  const PetscInt *row_start, *column_index;
  PetscScalar    *values;

  PetscFunctionBeginUser;
  *problem = (Problem){.group = group, .block_size = 1};
  PetscCall(PetscStrncpy(problem->name, name, sizeof problem->name));
  PetscCall(MatGetSize(A, &matrix->rows, &matrix->columns));
  PetscCall(MatSeqAIJGetCSRAndMemType(A, &row_start, &column_index, &values, NULL));
  matrix->row_start    = Duplicate(row_start, matrix->rows + 1, sizeof *row_start);
  matrix->column_index = Duplicate(column_index, row_start[matrix->rows], sizeof *column_index);
  matrix->values       = Duplicate(values, row_start[matrix->rows], sizeof *values);
  PetscCheck(matrix->row_start && matrix->column_index && matrix->values, PETSC_COMM_SELF, PETSC_ERR_MEM, "out of memory for a copy of %s",
             name);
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
  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, matrix->rows, matrix->columns, matrix->row_start, matrix->column_index,
                                      matrix->values, A));
  PetscCall(MatSetBlockSize(*A, block_size));
  PetscFunctionReturn(0);
}

PetscErrorCode ProblemCreateMat(const Problem *problem, Mat *A)
{
  return CsrCreateMat(&problem->matrix, problem->block_size, A);
}
