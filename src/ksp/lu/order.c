/* The choice of ordering. Where pivots can stay on the diagonal, fill is known beforehand, and the ordering with less of it wins:
   as a rule nested dissection on 3-D meshes, and minimum degree on circuits. COLAMD bounds the fill of any pivoting. */
#include "lu.h"

/* Pivots stay on the diagonal if this share of it is nonzero, and if this share of the other entries has a mirror image.
   Otherwise exchanges undo an ordering that was made for A + At. */
static const double FULL_DIAGONAL = 0.9, SYMMETRIC_PATTERN = 0.5;

/* Factors within this multiple of the matrix cost less than a second ordering would. */
enum { LITTLE_FILL = 4 };

#ifdef PETSC_HAVE_METIS
  #define DISSECTION MATORDERINGMETISND
#else
  #define DISSECTION MATORDERINGND
#endif

static PetscBool SuitsDiagonalPivots(const LUMatrix *A)
{
  PetscInt diagonal = 0, others = 0, mirrored = 0;

  for (PetscInt row = 0; row < A->n; row++) {
    for (PetscInt k = A->row_start[row]; k < A->row_start[row + 1]; k++) {
      diagonal += A->column[k] == row && A->values[k] != 0;
      others += A->column[k] != row;
      mirrored += A->column[k] > row && LUMatrixFind(A, A->column[k], row) >= 0;
    }
  }
  return (PetscBool)(diagonal >= FULL_DIAGONAL * A->n && 2.0 * mirrored >= SYMMETRIC_PATTERN * others);
}

PetscErrorCode LUPlaceRows(IS rows, PetscInt n, int position[])
{
  const PetscInt *order;
  PetscInt        length, placed = 0;

  PetscFunctionBegin;
  PetscCall(ISGetLocalSize(rows, &length));
  PetscCall(ISGetIndices(rows, &order));
  for (PetscInt row = 0; row < n; row++) position[row] = -1;
  for (; placed < length && order[placed] >= 0 && order[placed] < n && position[order[placed]] < 0; placed++)
    position[order[placed]] = placed;
  PetscCall(ISRestoreIndices(rows, &order));
  PetscCheck(placed == n && length == n, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "ESSLA: the ordering is not a permutation of the matrix's rows");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lower triangle of the ordered A + At, with repeats. `start` comes zeroed, and has room for n + 2. */
static void Fold(const LUMatrix *A, const int position[], PetscInt start[], PetscInt column[])
{
  for (PetscInt row = 0; row < A->n; row++)
    for (PetscInt k = A->row_start[row]; k < A->row_start[row + 1]; k++) start[PetscMax(position[row], position[A->column[k]]) + 2]++;
  for (PetscInt row = 0; row < A->n; row++) start[row + 2] += start[row + 1];
  for (PetscInt row = 0; row < A->n; row++) {
    for (PetscInt k = A->row_start[row]; k < A->row_start[row + 1]; k++) {
      const PetscInt i = position[row], j = position[A->column[k]];

      column[start[PetscMax(i, j) + 1]++] = PetscMin(i, j);
    }
  }
}

/* The entries of L and U, counted no further than just past `enough`. A row of L is the union of the paths that lead from its
   entries up the elimination tree. */
static PetscErrorCode CountFill(const LUMatrix *A, const int position[], PetscInt64 enough, PetscInt64 *entries)
{
  PetscInt *start, *column, *parent, *visitor;

  PetscFunctionBegin;
  PetscCall(PetscCalloc4(A->n + 2, &start, A->row_start[A->n], &column, A->n, &parent, A->n, &visitor));
  Fold(A, position, start, column);
  *entries = A->n;
  for (PetscInt row = 0; row < A->n && *entries <= enough; row++) {
    visitor[row] = row;
    for (PetscInt k = start[row]; k < start[row + 1]; k++) {
      for (PetscInt node = column[k]; visitor[node] != row; node = parent[node]) {
        if (!parent[node]) parent[node] = row;
        visitor[node] = row;
        *entries += 2;
      }
    }
  }
  PetscCall(PetscFree4(start, column, parent, visitor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Dissect(Mat A, int position[])
{
  IS rows, columns;

  PetscFunctionBegin;
  PetscCall(MatGetOrdering(A, DISSECTION, &rows, &columns));
  PetscCall(LUPlaceRows(rows, A->rmap->n, position));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TryDissection(Mat_ESSLALU *lu, Mat A)
{
  const LUMatrix *matrix = &lu->matrix;
  PetscInt64      to_beat, entries;
  int            *position;

  PetscFunctionBegin;
  PetscCall(CountFill(matrix, lu->position, INT64_MAX, &to_beat));
  if (to_beat <= (PetscInt64)LITTLE_FILL * matrix->row_start[matrix->n]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(matrix->n, &position));
  PetscErrorCode error = Dissect(A, position);
  if (!error) error = CountFill(matrix, position, to_beat, &entries);
  if (!error && entries < to_beat) {
    PetscCall(PetscArraycpy(lu->position, position, matrix->n));
    lu->ordering = LU_ORDER_DISSECTION;
  }
  PetscCall(PetscFree(position));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An ordering serves later values too, as long as they suit the same pivoting. */
PetscErrorCode LUChooseOrdering(Mat_ESSLALU *lu, Mat A)
{
  const PetscBool before = lu->diagonal_pivots;

  PetscFunctionBegin;
  lu->diagonal_pivots = SuitsDiagonalPivots(&lu->matrix);
  if (lu->ordering == LU_ORDER_GIVEN || (lu->ordering != LU_ORDER_NONE && lu->diagonal_pivots == before))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(essla_lu_events.order, 0, 0, 0, 0));
  lu->ordering = LU_ORDER_NONE;
  PetscCall(LUOrderBySuperLU(lu));
  lu->ordering = lu->diagonal_pivots ? LU_ORDER_MINIMUM_DEGREE : LU_ORDER_COLAMD;
  if (lu->diagonal_pivots) PetscCall(TryDissection(lu, A));
  PetscCall(PetscLogEventEnd(essla_lu_events.order, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
