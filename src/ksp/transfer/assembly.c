/* The blocks of an operator whose columns are the coarse rows, from a bulk on the device and pieces on the host. The pieces are added up
   first. Where they meet the bulk, the two are stacked on the device, and a selection adds the rows of one to those of the other. */
#include "work.h"

/* The caller then adds pieces, with global columns, to the sum. */
PetscErrorCode AssemblyBegin(TransferWork *work, PetscInt rows, int most_pieces, Assembly *assembly)
{
  assembly->sum = (Sum){.rows = rows, .first_column = work->layout->rstart, .end_column = work->layout->rend};
  return PoolHostArray(&work->host, most_pieces, &assembly->sum.pieces);
}

/* One block of the pieces' sum as it is. */
static PetscErrorCode Upload(TransferWork *work, int block, PetscInt columns, const PetscInt column[], Assembly *assembly)
{
  const Sum   *sum     = &assembly->sum;
  const size_t entries = (size_t)sum->entries[block];
  Csr         *csr     = &assembly->blocks[block];

  PetscFunctionBegin;
  *csr = (Csr){.rows = sum->rows, .columns = columns, .entries = sum->entries[block]};
  PetscCall(PoolSendIndices(&work->device, sum->rows + 1, sum->row_start[block], &csr->row_start));
  PetscCall(PoolSendIndices(&work->device, sum->entries[block], column, &csr->column));
  PetscCall(WorkMirror(work, &work->device, assembly->on_host[block], entries * sizeof(PetscScalar), (void *)&assembly->on_device[block]));
  csr->value = assembly->on_device[block];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The bulk, and below it the rows of the pieces' sum that have entries. `added` says which of those make up each row. */
static PetscErrorCode Stack(TransferWork *work, const int32_t column[], Assembly *assembly, Csr *stack, Pattern *added)
{
  const Csr      *bulk  = assembly->bulk;
  const PetscInt *start = assembly->sum.row_start[LOCAL], rows = bulk->rows, entries = start[rows];
  PetscInt       *added_start, *added_row, lower                                     = 0;
  int32_t        *lower_end, *row_start, *stacked_column;

  PetscFunctionBegin;
  PetscCheck(entries <= INT32_MAX - bulk->entries, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "ESSLA: a rank's part of a coarse level has more entries than 32-bit indices can count");
  PetscCall(PoolHostArray(&work->host, rows + 1, &added_start));
  PetscCall(PoolHostArray(&work->host, 2 * (size_t)rows, &added_row));
  PetscCall(PoolHostArray(&work->host, rows, &lower_end));
  added_start[0] = 0;
  for (PetscInt row = 0; row < rows; row++) {
    added_row[row + lower] = row;
    if (start[row] < start[row + 1]) {
      added_row[row + lower + 1] = rows + lower;
      lower_end[lower++]         = bulk->entries + start[row + 1];
    }
    added_start[row + 1] = row + 1 + lower;
  }
  *added = (Pattern){rows, rows + lower, added_start, added_row};
  PetscCall(PoolDeviceArray(&work->device, rows + lower + 1, &row_start));
  PetscCall(PoolDeviceArray(&work->device, bulk->entries + entries, &stacked_column));
  PetscCall(PoolDeviceArray(&work->device, bulk->entries + entries, &assembly->stacked));
  PetscCall(WorkCopy(work, row_start, bulk->row_start, ((size_t)rows + 1) * sizeof *row_start));
  PetscCall(WorkCopy(work, row_start + rows + 1, lower_end, (size_t)lower * sizeof *row_start));
  PetscCall(WorkCopy(work, stacked_column, bulk->column, (size_t)bulk->entries * sizeof *column));
  PetscCall(WorkCopy(work, stacked_column + bulk->entries, column, (size_t)entries * sizeof *column));
  *stack =
      (Csr){.rows = rows + lower, .columns = bulk->columns, .row_start = row_start, .column = stacked_column, .value = assembly->stacked};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Merge(TransferWork *work, PetscInt column[], Assembly *assembly)
{
  Csr          stack = {0};
  Pattern      added = {0};
  EsslaMatrix *left, *right;

  PetscFunctionBegin;
  IndicesNarrow((size_t)assembly->sum.entries[LOCAL], column, (void *)column);
  PetscCall(Stack(work, (void *)column, assembly, &stack, &added));
  PetscCall(WorkCreateSelection(work, &added, &left));
  PetscCall(PoolCreateCore(&work->device, &stack, &right));
  PetscCall(WorkAnalyse(&work->device, ESSLA_PRODUCT_AB, left, right, &assembly->merge, &assembly->blocks[LOCAL]));
  assembly->on_device[LOCAL] = assembly->stacked + assembly->bulk->entries;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Finds the blocks' patterns. The bulk, if there is one, has the rank's own rows and columns. */
PetscErrorCode AssemblyEnd(TransferWork *work, const Csr *bulk, Assembly *assembly)
{
  Sum      *sum = &assembly->sum;
  PetscInt *column[BLOCKS];
  Columns   ghosts;

  PetscFunctionBegin;
  assembly->bulk = bulk;
  PetscCall(SumMerge(&work->host, sum));
  for (int block = 0; block < BLOCKS; block++) {
    PetscCall(PoolHostArray(&work->host, sum->entries[block], &column[block]));
    PetscCall(PoolHostArray(&work->host, sum->entries[block], &assembly->on_host[block]));
  }
  SumWriteColumns(sum, column);
  PetscCall(SumFinish(&work->host, sum));
  PetscCall(ColumnsCreate(&work->host, 0, 0, column[REMOTE], sum->entries[REMOTE], &ghosts));
  PetscCall(ColumnsRenumber(&ghosts, column[REMOTE], sum->entries[REMOTE], column[REMOTE]));
  assembly->ghost_columns = ghosts.global;
  if (ghosts.count > 0) PetscCall(Upload(work, REMOTE, ghosts.count, column[REMOTE], assembly));
  if (!bulk) PetscCall(Upload(work, LOCAL, work->layout->n, column[LOCAL], assembly));
  else if (sum->entries[LOCAL] > 0) PetscCall(Merge(work, column[LOCAL], assembly));
  else assembly->blocks[LOCAL] = *bulk;
  if (bulk) PoolRelease(&work->host, sum->row_start[LOCAL]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From the current values of the bulk and the pieces. */
PetscErrorCode AssemblyUpdate(const TransferWork *work, const Assembly *assembly)
{
  const Sum *sum = &assembly->sum;

  PetscFunctionBegin;
  PetscCall(SumAdd(&work->host, sum, assembly->on_host));
  for (int block = 0; block < BLOCKS; block++)
    PetscCall(WorkCopy(work, assembly->on_device[block], assembly->on_host[block], (size_t)sum->entries[block] * sizeof(PetscScalar)));
  if (!assembly->merge) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(WorkCopy(work, assembly->stacked, assembly->bulk->value, (size_t)assembly->bulk->entries * sizeof(PetscScalar)));
  PetscCall(PoolCompute(&work->device, assembly->merge, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
