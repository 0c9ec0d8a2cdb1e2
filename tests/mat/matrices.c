/* Seeded matrices that are the same on any number of ranks. */
#include "tests.h"

static uint64_t Hash(PetscInt a, PetscInt b)
{
  uint64_t bits = (uint64_t)a << 32 | (uint32_t)b;

  for (int round = 0; round < 3; round++) bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15 + 1;
  return bits >> 11;
}

/* In (-1, 1), with all 53 bits in use. */
PetscReal Random(PetscInt a, PetscInt b)
{
  return (PetscReal)Hash(a, b) / 0x1p52 - 1;
}

static PetscInt Band(PetscInt row, PetscInt columns, PetscInt column[])
{
  static const PetscInt offsets[] = {-23, -1, 0, 1, 23};
  PetscInt              count     = 0;

  for (int k = 0; k < LENGTH(offsets); k++)
    if (row + offsets[k] >= 0 && row + offsets[k] < columns) column[count++] = row + offsets[k];
  return count;
}

static PetscInt Blocks(PetscInt row, PetscInt columns, PetscInt column[])
{
  PetscInt count = 0;

  for (PetscInt j = 0; j < columns; j++)
    if (Hash(row / 3, j / 3) % 30 == 0) column[count++] = j;
  return count;
}

static PetscInt OneIn(PetscInt row, PetscInt columns, uint64_t spacing, PetscInt column[])
{
  PetscInt count = 0;

  for (PetscInt j = (PetscInt)(Hash(row, -1) % (2 * spacing)); j < columns; j += 1 + (PetscInt)(Hash(row, j) % (2 * spacing - 1)))
    column[count++] = j;
  return count;
}

static PetscInt Scattered(PetscInt row, PetscInt columns, PetscInt column[])
{
  return row % 7 == 3 ? 0 : OneIn(row, columns, 1 + (uint64_t)columns / 8, column);
}

static PetscInt MostlyEmpty(PetscInt row, PetscInt columns, PetscInt column[])
{
  return row % 11 ? 0 : Scattered(row, columns, column);
}

static PetscInt Full(PetscInt row, PetscInt columns, PetscInt column[])
{
  for (PetscInt j = 0; j < columns; j++) column[j] = j;
  return row < 0 ? 0 : columns;
}

static PetscInt OneDenseRow(PetscInt row, PetscInt columns, PetscInt column[])
{
  return (row == 40 ? Full : Scattered)(row, columns, column);
}

static PetscInt LongRows(PetscInt row, PetscInt columns, PetscInt column[])
{
  return row % 13 ? Scattered(row, columns, column) : OneIn(row, columns, 5, column);
}

static PetscInt NoEntries(PetscInt row, PETSC_UNUSED PetscInt columns, PetscInt column[])
{
  return Full(row, 0, column);
}

const Shape band = {"band", 606, 606, Band}, scattered = {"scattered", 606, 606, Scattered};

const Shape shapes[] = {{"band", 1531, 1531, Band},
                        {"blocks", 774, 774, Blocks},
                        {"empty rows", 517, 517, Scattered},
                        {"mostly empty rows", 401, 401, MostlyEmpty},
                        {"one dense row", 75, 9001, OneDenseRow},
                        {"long rows", 67, 12007, LongRows},
                        {"tall", 1033, 37, Scattered},
                        {"full", 70, 450, Full},
                        {"1 x 1", 1, 1, Full},
                        {"no entries", 33, 35, NoEntries},
                        {"0 x 0", 0, 0, Full},
                        {"0 x 5", 0, 5, Full},
                        {"5 x 0", 5, 0, Full}};

const int shape_count = LENGTH(shapes);

static PetscScalar Value(Values values, PetscInt row, PetscInt column)
{
  const PetscReal symmetric = Random(PetscMin(row, column), PetscMax(row, column));

  switch (values) {
  case CONSTANT: return row == column ? 4.1 : -1.1;
  case SYMMETRIC: return SCALAR(symmetric, symmetric / 3);
  case NONSYMMETRIC: return SCALAR(Random(row, column), Random(~row, column));
  case SMALL_INTEGERS: return SCALAR((PetscReal)(Hash(row, column) % 2000) - 1000, (PetscReal)(Hash(~row, column) % 200) - 100);
  case DOMINANT: break;
  }
  return row == column ? 4.5 : -1 + symmetric / 10;
}

static PetscInt LocalSize(PetscInt size, PetscMPIInt idle_rank)
{
  if (idle_rank < 0 || mode.ranks == 1) return PETSC_DECIDE;
  if (mode.rank == idle_rank) return 0;
  const PetscInt owners = mode.ranks - 1, place = mode.rank - (mode.rank > idle_rank);
  return size / owners + (place < size % owners);
}

/* The idle rank, unless it is negative, owns no rows or columns. */
PetscErrorCode CreateUntyped(const Shape *shape, PetscMPIInt idle_rank, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_WORLD, A));
  PetscCall(MatSetSizes(*A, LocalSize(shape->rows, idle_rank), LocalSize(shape->columns, idle_rank), shape->rows, shape->columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Exactly: PETSc then refuses any entry that does not fit. */
PetscErrorCode Preallocate(Mat A, const Shape *shape)
{
  PetscLayout rows, columns;
  PetscInt   *column, *inside, *outside, first, end, first_column, end_column;

  PetscFunctionBeginUser;
  PetscCall(MatGetLayouts(A, &rows, &columns));
  PetscCall(PetscLayoutSetUp(rows));
  PetscCall(PetscLayoutSetUp(columns));
  PetscCall(PetscLayoutGetRange(rows, &first, &end));
  PetscCall(PetscLayoutGetRange(columns, &first_column, &end_column));
  PetscCall(PetscCalloc3(shape->columns, &column, end - first, &inside, end - first, &outside));
  for (PetscInt row = first; row < end; row++) {
    const PetscInt count = shape->pattern(row, shape->columns, column);
    for (PetscInt k = 0; k < count; k++) (column[k] >= first_column && column[k] < end_column ? inside : outside)[row - first]++;
  }
  PetscCall(MatSeqAIJSetPreallocation(A, 0, inside));
  PetscCall(MatMPIAIJSetPreallocation(A, 0, inside, 0, outside));
  PetscCall(PetscFree3(column, inside, outside));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Assemble(Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Fill(Mat A, const Shape *shape, Values values)
{
  PetscInt    *column, first, end;
  PetscScalar *value;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(PetscMalloc2(shape->columns, &column, shape->columns, &value));
  for (PetscInt row = first; row < end; row++) {
    const PetscInt count = shape->pattern(row, shape->columns, column);
    for (PetscInt k = 0; k < count; k++) value[k] = Value(values, row, column[k]);
    PetscCall(MatSetValues(A, 1, &row, count, column, value, INSERT_VALUES));
  }
  PetscCall(PetscFree2(column, value));
  PetscCall(Assemble(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateFilled(MatType type, const Shape *shape, Values values, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(CreateUntyped(shape, -1, A));
  PetscCall(MatSetType(*A, type));
  PetscCall(Preallocate(*A, shape));
  PetscCall(Fill(*A, shape, values));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own type, even under takeover. */
PetscErrorCode CreatePlain(MatType type, const Shape *shape, Values values, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(PetscESSLASetTakeover(PETSC_FALSE));
  PetscCall(CreateFilled(type, shape, values, A));
  PetscCall(PetscESSLASetTakeover(mode.takeover));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last rank sets it, whichever rank owns the row. */
PetscErrorCode SetOneEntry(Mat A, PetscInt row, PetscInt column, PetscScalar value)
{
  PetscFunctionBeginUser;
  if (mode.rank == mode.ranks - 1) PetscCall(MatSetValue(A, row, column, value, INSERT_VALUES));
  PetscCall(Assemble(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Every `step`th of this rank's rows, from its `first`. */
PetscErrorCode CreateOwnedRows(Mat A, PetscInt first, PetscInt step, IS *rows)
{
  PetscInt begin, end;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  PetscCall(ISCreateStride(PETSC_COMM_WORLD, (end - begin - first + step - 1) / step, begin + first, step, rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}
