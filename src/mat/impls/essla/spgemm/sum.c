/* Adding up sparse matrices that number their rows and columns differently. The symbolic phase merges the sorted rows and notes
   where each entry goes. The columns, and then each set of values, only follow the notes. */
#include "spgemm.h"

/* The sorted columns of one row. */
typedef struct {
  const PetscInt *column;
  Numbering       numbering;
  PetscInt        length;
} Row;

/* Where a row of the sum lies in the parts. */
typedef struct {
  PetscInt inside, beyond; /* the first part has these of its entries */
  PetscInt start[PARTS];
} Split;

static PetscInt ColumnAt(Row row, PetscInt k)
{
  return NumberOf(row.numbering, row.column[k]);
}

/* The row of the sum that the piece's next row goes to, or the row count if it has no more. */
static PetscInt NextNumber(const Sum *sum, const Piece *piece)
{
  return piece->next_row < piece->pattern.rows ? NumberOf(piece->rows, piece->next_row) : sum->rows;
}

/* Empty if the piece has no such row. */
static Row NextRow(const Sum *sum, const Piece *piece, PetscInt number)
{
  const PetscInt *start = piece->pattern.row_start + piece->next_row;

  if (NextNumber(sum, piece) != number) return (Row){.column = piece->pattern.column};
  return (Row){piece->pattern.column + start[0], piece->columns, start[1] - start[0]};
}

static Row Unite(Row a, Row b, PetscInt united[])
{
  PetscInt length = 0, i = 0, j = 0;

  while (i < a.length && j < b.length) {
    const PetscInt left = ColumnAt(a, i), right = ColumnAt(b, j);

    united[length++] = PetscMin(left, right);
    i += left <= right;
    j += right <= left;
  }
  while (i < a.length) united[length++] = ColumnAt(a, i++);
  while (j < b.length) united[length++] = ColumnAt(b, j++);
  return (Row){.column = united, .length = length};
}

/* A row that comes from one piece is not even read. */
static Row MergeRow(const Sum *sum, PetscInt number, PetscInt *const buffers[2])
{
  Row merged = {.column = buffers[0]};

  for (const Piece *piece = sum->pieces; piece < sum->pieces + sum->piece_count; piece++) {
    const Row row = NextRow(sum, piece, number);

    if (row.length > 0) merged = merged.length > 0 ? Unite(merged, row, buffers[merged.column == buffers[0]]) : row;
  }
  return merged;
}

static Split SplitRow(const Sum *sum, PetscInt number, Row merged)
{
  Split split = {0, merged.length, {sum->row_start[DIAGONAL][number], sum->row_start[OFF_DIAGONAL][number]}};

  while (split.inside < split.beyond && ColumnAt(merged, split.inside) < sum->first_column) split.inside++;
  while (split.beyond > split.inside && ColumnAt(merged, split.beyond - 1) >= sum->end_column) split.beyond--;
  return split;
}

static void Place(Row row, Row merged, Split split, Placement *placement)
{
  const PetscInt own = split.start[DIAGONAL], other = split.start[OFF_DIAGONAL], inside = split.inside, beyond = split.beyond;

  if (row.length == merged.length) {
    PlacementAppend(placement, OFF_DIAGONAL, other, inside);
    PlacementAppend(placement, DIAGONAL, own, beyond - inside);
    PlacementAppend(placement, OFF_DIAGONAL, other + inside, merged.length - beyond);
    return;
  }
  for (PetscInt k = 0, at = 0; k < row.length; k++, at++) {
    const PetscInt column = ColumnAt(row, k);

    while (ColumnAt(merged, at) != column) at++;
    if (at < inside) PlacementAppend(placement, OFF_DIAGONAL, other + at, 1);
    else if (at < beyond) PlacementAppend(placement, DIAGONAL, own + (at - inside), 1);
    else PlacementAppend(placement, OFF_DIAGONAL, other + (at - (beyond - inside)), 1);
  }
}

static PetscErrorCode Allocate(Pool *pool, Sum *sum, PetscInt *buffers[2])
{
  PetscInt64 most = 0;

  PetscFunctionBegin;
  for (Piece *piece = sum->pieces; piece < sum->pieces + sum->piece_count; piece++) {
    most += PatternEntries(&piece->pattern);
    PetscCall(PoolHostArray(pool, PatternEntries(&piece->pattern), &piece->placement.runs));
  }
  for (int part = 0; part < PARTS; part++) {
    PetscCall(PoolHostArray(pool, sum->rows + 1, &sum->row_start[part]));
    sum->row_start[part][0] = 0;
  }
  for (int k = 0; k < 2; k++) PetscCall(PoolHostArray(pool, PetscMin(most, INT32_MAX), &buffers[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Lengthen(Sum *sum, int part, PetscInt number, PetscInt length)
{
  PetscFunctionBegin;
  PetscCheck(length <= INT32_MAX - sum->row_start[part][number], PETSC_COMM_SELF, PETSC_ERR_SUP,
             "ESSLA: a rank's part of the product has more entries than 32-bit indices can count");
  sum->row_start[part][number + 1] = sum->row_start[part][number] + length;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeRow(Sum *sum, PetscInt number, PetscInt *const buffers[2])
{
  const Row   merged = MergeRow(sum, number, buffers);
  const Split split  = SplitRow(sum, number, merged);

  PetscFunctionBegin;
  PetscCall(Lengthen(sum, DIAGONAL, number, split.beyond - split.inside));
  PetscCall(Lengthen(sum, OFF_DIAGONAL, number, merged.length - (split.beyond - split.inside)));
  for (Piece *piece = sum->pieces; piece < sum->pieces + sum->piece_count; piece++) {
    if (NextNumber(sum, piece) != number) continue;
    Place(NextRow(sum, piece, number), merged, split, &piece->placement);
    piece->next_row++;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the rows from `number` on in which no piece but the bulk has entries. They are nearly all. */
static PetscErrorCode TakeBulkRows(Sum *sum, PetscInt *number)
{
  const PetscInt *start = sum->bulk ? sum->bulk->pattern.row_start : NULL, first = *number;
  PetscInt        end = sum->rows;

  PetscFunctionBegin;
  for (Piece *piece = sum->pieces; piece < sum->pieces + sum->piece_count; piece++) {
    const PetscInt *other = piece->pattern.row_start;

    if (piece == sum->bulk) continue;
    while (piece->next_row < piece->pattern.rows && other[piece->next_row] == other[piece->next_row + 1]) piece->next_row++;
    end = PetscMin(end, NextNumber(sum, piece));
  }
  for (PetscInt row = first; row < end; row++) {
    PetscCall(Lengthen(sum, DIAGONAL, row, start ? start[row + 1] - start[row] : 0));
    PetscCall(Lengthen(sum, OFF_DIAGONAL, row, 0));
  }
  *number = end;
  if (!start) PetscFunctionReturn(PETSC_SUCCESS);
  PlacementAppend(&sum->bulk->placement, DIAGONAL, sum->row_start[DIAGONAL][first], start[end] - start[first]);
  sum->bulk->next_row = end;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Finds the parts' rows, and each piece's placement. */
PetscErrorCode SumMerge(Pool *pool, Sum *sum)
{
  PetscInt *buffers[2];

  PetscFunctionBegin;
  PetscCall(Allocate(pool, sum, buffers));
  for (PetscInt number = 0; number < sum->rows; number++) {
    PetscCall(TakeBulkRows(sum, &number));
    if (number < sum->rows) PetscCall(TakeRow(sum, number, buffers));
  }
  for (int k = 0; k < 2; k++) PoolRelease(pool, buffers[k]);
  for (int part = 0; part < PARTS; part++) sum->entries[part] = sum->row_start[part][sum->rows];
  PetscFunctionReturn(PETSC_SUCCESS);
}

void SumWriteColumns(const Sum *sum, PetscInt *const to[PARTS])
{
  for (const Piece *piece = sum->pieces; piece < sum->pieces + sum->piece_count; piece++) {
    const PetscInt *from = piece->pattern.column + piece->pattern.row_start[0];
    const Run      *end  = piece->placement.runs + piece->placement.run_count;

    for (const Run *run = piece->placement.runs; run < end; from += run++->length) {
      const Numbering numbering = {piece->columns.list, piece->columns.shift - (run->part == DIAGONAL ? sum->first_column : 0)};
      const PetscInt  length    = (PetscInt)run->length;
      PetscInt *restrict place  = to[run->part] + run->start;

      for (PetscInt k = 0; k < length; k++) place[k] = NumberOf(numbering, from[k]);
    }
  }
}

/* Readies the sum for values. The pieces' patterns are not needed after it. */
PetscErrorCode SumFinish(Pool *pool, Sum *sum)
{
  PetscFunctionBegin;
  for (Piece *piece = sum->pieces; piece < sum->pieces + sum->piece_count; piece++) {
    if (piece->values) {
      PetscCall(PlacementFinish(pool, &piece->placement, sum->entries));
      piece->values += piece->pattern.row_start[0];
    } else if (piece != sum->bulk) PoolRelease(pool, piece->placement.runs);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SumAdd(const Pool *pool, const Sum *sum, PetscScalar *const to[PARTS])
{
  PetscFunctionBegin;
  for (int part = 0; part < PARTS; part++) {
    const size_t bytes = (size_t)sum->entries[part] * sizeof(PetscScalar);

    if (part == DIAGONAL && sum->in_place) PlacementSpread(&sum->bulk->placement, sum->entries[part], to[part]);
    else PetscCall(pool->device == ESSLA_DEVICE_CUDA ? DeviceZero(to[part], bytes) : PetscMemzero(to[part], bytes));
  }
  for (const Piece *piece = sum->pieces; piece < sum->pieces + sum->piece_count; piece++)
    if (piece->values) PetscCall(PlacementAdd(pool, &piece->placement, piece->values, to));
  PetscFunctionReturn(PETSC_SUCCESS);
}
