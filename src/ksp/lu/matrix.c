/* The factor's copy of the matrix, and whether its nonzeros can give every row a pivot. */
#include "lu.h"

static PetscErrorCode Allocate(PetscInt n, PetscInt64 entries, LUMatrix *matrix)
{
  PetscFunctionBegin;
  PetscCheck(n < INT_MAX && entries <= INT_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "ESSLA: the matrix is too large for SuperLU's 32-bit counts");
  PetscCall(PetscMalloc3(n + 1, &matrix->row_start, entries, &matrix->column, entries, &matrix->values));
  matrix->n            = n;
  matrix->row_start[0] = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LUMatrixFree(LUMatrix *matrix)
{
  PetscFunctionBegin;
  PetscCall(PetscFree3(matrix->row_start, matrix->column, matrix->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LUMatrixCopy(Mat A, LUMatrix *copy)
{
  MatInfo info;

  PetscFunctionBegin;
  PetscCall(MatGetInfo(A, MAT_LOCAL, &info));
  PetscCall(LUMatrixFree(copy));
  PetscCall(Allocate(A->rmap->n, (PetscInt64)info.nz_used, copy));
  for (PetscInt row = 0; row < copy->n; row++) {
    const PetscInt    *column, start = copy->row_start[row];
    const PetscScalar *values;
    PetscInt           length;

    PetscCall(MatGetRow(A, row, &length, &column, &values));
    IndicesNarrow((size_t)length, column, copy->column + start);
    PetscCall(PetscArraycpy(copy->values + start, values, length));
    copy->row_start[row + 1] = start + length;
    PetscCall(MatRestoreRow(A, row, &length, &column, &values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* -1 if the entry is not stored. */
PetscInt LUMatrixFind(const LUMatrix *matrix, PetscInt row, PetscInt column)
{
  PetscInt low = matrix->row_start[row], high = matrix->row_start[row + 1];

  while (low < high) {
    const PetscInt middle = low + (high - low) / 2;

    if (matrix->column[middle] == column) return middle;
    if (matrix->column[middle] < column) low = middle + 1;
    else high = middle;
  }
  return -1;
}

/* Stores a zero wherever the diagonal has no entry. */
PetscErrorCode LUMatrixCompleteDiagonal(LUMatrix *matrix)
{
  LUMatrix whole;
  PetscInt end = 0;

  PetscFunctionBegin;
  PetscCall(Allocate(matrix->n, (PetscInt64)matrix->row_start[matrix->n] + matrix->n, &whole));
  for (PetscInt row = 0; row < matrix->n; row++) {
    PetscBool lacks = (PetscBool)(LUMatrixFind(matrix, row, row) < 0);

    for (PetscInt k = matrix->row_start[row]; lacks || k < matrix->row_start[row + 1]; end++) {
      const PetscBool due = (PetscBool)(lacks && (k == matrix->row_start[row + 1] || matrix->column[k] > row));

      whole.column[end] = due ? row : matrix->column[k];
      whole.values[end] = due ? 0 : matrix->values[k++];
      if (due) lacks = PETSC_FALSE;
    }
    whole.row_start[row + 1] = end;
  }
  PetscCall(LUMatrixFree(matrix));
  *matrix = whole;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Pairs rows with columns through nonzeros. */
typedef struct {
  PetscInt *row_of, *column_of; /* -1 while unpaired */
  PetscInt *reached_from;       /* for a column, the row from which a search came to it */
  PetscInt *search;             /* and which search that was */
  PetscInt *queue;
} Matching;

/* Searches breadth first for an unpaired column, and pairs anew along the path to it. */
static PetscBool Augment(const LUMatrix *matrix, const Matching *matching, PetscInt root)
{
  PetscInt queued = 0;

  matching->queue[queued++] = root;
  for (PetscInt next = 0; next < queued; next++) {
    const PetscInt row = matching->queue[next];

    for (PetscInt k = matrix->row_start[row]; k < matrix->row_start[row + 1]; k++) {
      PetscInt column = matrix->column[k];

      if (matrix->values[k] == 0 || matching->search[column] == root) continue;
      matching->search[column]       = root;
      matching->reached_from[column] = row;
      if (matching->row_of[column] >= 0) {
        matching->queue[queued++] = matching->row_of[column];
        continue;
      }
      while (column >= 0) {
        const PetscInt taker = matching->reached_from[column], released = matching->column_of[taker];

        matching->row_of[column]   = taker;
        matching->column_of[taker] = column;
        column                     = released;
      }
      return PETSC_TRUE;
    }
  }
  return PETSC_FALSE;
}

/* Gives a row that can have no pivot whatever the nonzeros' values are, or -1. SuperLU reads out of bounds on such a matrix. */
PetscErrorCode LUFindUnmatchedRow(const LUMatrix *matrix, PetscInt *unmatched)
{
  const PetscInt n = matrix->n;
  Matching       matching;

  PetscFunctionBegin;
  PetscCall(PetscMalloc5(n, &matching.row_of, n, &matching.column_of, n, &matching.reached_from, n, &matching.search, n, &matching.queue));
  for (PetscInt row = 0; row < n; row++) {
    const PetscInt diagonal = LUMatrixFind(matrix, row, row);

    matching.row_of[row] = matching.column_of[row] = diagonal >= 0 && matrix->values[diagonal] != 0 ? row : -1;
    matching.search[row]                           = -1;
  }
  *unmatched = -1;
  for (PetscInt row = 0; row < n && *unmatched < 0; row++)
    if (matching.column_of[row] < 0 && !Augment(matrix, &matching, row)) *unmatched = row;
  PetscCall(PetscFree5(matching.row_of, matching.column_of, matching.reached_from, matching.search, matching.queue));
  PetscFunctionReturn(PETSC_SUCCESS);
}
