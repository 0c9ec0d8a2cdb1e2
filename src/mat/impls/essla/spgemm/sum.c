/* Adding up sparse matrices that number their rows and columns differently. The symbolic phase merges the sorted rows and notes
   where each entry went; the numeric one only follows the notes. */
#include "spgemm.h"

/* One row of the sum, and how far the parts have been filled. */
typedef struct {
  PetscInt *merged, *spare, length;
  PetscInt  inside, beyond; /* where the first part's columns begin and end in `merged` */
  PetscInt *row_start[PARTS], *column[PARTS];
} Merge;

static PetscBool IsNext(const Piece *piece, PetscInt row)
{
  return (PetscBool)(piece->next_row < piece->pattern.rows && NumberOf(piece->rows, piece->next_row) == row);
}

static void Unite(Merge *merge, const Piece *piece)
{
  const PetscInt *old = merge->merged, *old_end = old + merge->length, end = piece->pattern.row_start[piece->next_row + 1];
  PetscInt       *united = merge->spare, length = 0, k = piece->pattern.row_start[piece->next_row];

  if (k == end) return;
  while (k < end && old < old_end) {
    const PetscInt theirs = NumberOf(piece->columns, piece->pattern.column[k]), ours = *old;
    united[length++] = PetscMin(theirs, ours);
    k += theirs <= ours;
    old += ours <= theirs;
  }
  while (k < end) united[length++] = NumberOf(piece->columns, piece->pattern.column[k++]);
  while (old < old_end) united[length++] = *old++;
  merge->spare  = merge->merged;
  merge->merged = united;
  merge->length = length;
}

static PetscErrorCode Split(const Sum *sum, Merge *merge, PetscInt row)
{
  const PetscInt *merged = merge->merged;
  PetscInt        inside = 0, beyond = merge->length;

  PetscFunctionBegin;
  while (inside < beyond && merged[inside] < sum->first_column) inside++;
  while (beyond > inside && merged[beyond - 1] >= sum->end_column) beyond--;
  const PetscInt lengths[PARTS] = {beyond - inside, merge->length - (beyond - inside)};
  for (int part = 0; part < PARTS; part++) {
    PetscCheck(lengths[part] <= INT32_MAX - merge->row_start[part][row], PETSC_COMM_SELF, PETSC_ERR_SUP,
               "ESSLA: a rank's part of the product has more entries than 32-bit indices can count");
    merge->row_start[part][row + 1] = merge->row_start[part][row] + lengths[part];
  }
  PetscInt *own   = merge->column[DIAGONAL] + merge->row_start[DIAGONAL][row];
  PetscInt *other = merge->column[OFF_DIAGONAL] + merge->row_start[OFF_DIAGONAL][row];
  for (PetscInt k = 0; k < inside; k++) *other++ = merged[k];
  for (PetscInt k = inside; k < beyond; k++) *own++ = merged[k] - sum->first_column;
  for (PetscInt k = beyond; k < merge->length; k++) *other++ = merged[k];
  merge->inside = inside;
  merge->beyond = beyond;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Place(const Merge *merge, PetscInt row, Piece *piece)
{
  const PetscInt begin = piece->pattern.row_start[piece->next_row], end = piece->pattern.row_start[piece->next_row + 1];
  const PetscInt own = merge->row_start[DIAGONAL][row], other = merge->row_start[OFF_DIAGONAL][row];
  const PetscInt inside = merge->inside, beyond = merge->beyond;

  if (end - begin == merge->length) {
    PlacementAppend(&piece->placement, OFF_DIAGONAL, other, inside);
    PlacementAppend(&piece->placement, DIAGONAL, own, beyond - inside);
    PlacementAppend(&piece->placement, OFF_DIAGONAL, other + inside, merge->length - beyond);
    return;
  }
  for (PetscInt k = begin, at = 0; k < end; k++, at++) {
    const PetscInt column = NumberOf(piece->columns, piece->pattern.column[k]);

    while (merge->merged[at] != column) at++;
    if (at < inside) PlacementAppend(&piece->placement, OFF_DIAGONAL, other + at, 1);
    else if (at < beyond) PlacementAppend(&piece->placement, DIAGONAL, own + (at - inside), 1);
    else PlacementAppend(&piece->placement, OFF_DIAGONAL, other + (at - (beyond - inside)), 1);
  }
}

static PetscErrorCode Allocate(Pool *pool, Sum *sum, Merge *merge)
{
  PetscInt64 most = 0;

  PetscFunctionBegin;
  for (Piece *piece = sum->pieces; piece < sum->pieces + sum->piece_count; piece++) {
    most += PatternEntries(&piece->pattern);
    if (piece->values) PetscCall(PoolHostArray(pool, PatternEntries(&piece->pattern), &piece->placement.runs));
  }
  most = PetscMin(most, INT32_MAX);
  for (int part = 0; part < PARTS; part++) {
    PetscCall(PoolHostArray(pool, sum->rows + 1, &merge->row_start[part]));
    PetscCall(PoolHostArray(pool, most, &merge->column[part]));
    merge->row_start[part][0] = 0;
  }
  PetscCall(PoolHostArray(pool, most, &merge->merged));
  PetscCall(PoolHostArray(pool, most, &merge->spare));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Afterwards the pieces' columns are no longer needed. */
PetscErrorCode SumMerge(Pool *pool, Sum *sum)
{
  Piece *const end = sum->pieces + sum->piece_count;
  Merge        merge;

  PetscFunctionBegin;
  PetscCall(Allocate(pool, sum, &merge));
  for (PetscInt row = 0; row < sum->rows; row++) {
    merge.length = 0;
    for (Piece *piece = sum->pieces; piece < end; piece++)
      if (IsNext(piece, row)) Unite(&merge, piece);
    PetscCall(Split(sum, &merge, row));
    for (Piece *piece = sum->pieces; piece < end; piece++) {
      if (!IsNext(piece, row)) continue;
      if (piece->values) Place(&merge, row, piece);
      piece->next_row++;
    }
  }
  PoolRelease(pool, merge.merged);
  PoolRelease(pool, merge.spare);
  for (int part = 0; part < PARTS; part++) {
    const PetscInt columns = part == DIAGONAL ? sum->end_column - sum->first_column : sum->columns;

    sum->parts[part]   = (Pattern){sum->rows, columns, merge.row_start[part], merge.column[part]};
    sum->entries[part] = PatternEntries(&sum->parts[part]);
  }
  for (Piece *piece = sum->pieces; piece < end; piece++) {
    if (!piece->values) continue;
    PetscCall(PlacementFinish(pool, &piece->placement, PatternEntries(&piece->pattern), sum->entries));
    piece->values += piece->pattern.row_start[0];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SumAdd(const Pool *pool, const Sum *sum, PetscScalar *const to[PARTS])
{
  PetscFunctionBegin;
  for (int part = 0; part < PARTS; part++) {
    const size_t bytes = (size_t)sum->entries[part] * sizeof(PetscScalar);

    PetscCall(pool->device == ESSLA_DEVICE_CUDA ? DeviceZero(to[part], bytes) : PetscMemzero(to[part], bytes));
  }
  for (const Piece *piece = sum->pieces; piece < sum->pieces + sum->piece_count; piece++)
    if (piece->values) PetscCall(PlacementAdd(pool, &piece->placement, piece->values, to));
  PetscFunctionReturn(PETSC_SUCCESS);
}
