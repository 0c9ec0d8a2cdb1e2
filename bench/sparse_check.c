/* Checks a sparse product where it lies: the order and the size of its pattern, and its product with the arena's x. */
#include "arena.h"
#include "gpu.h"

/* Of a pattern on the GPU, this many stretches of rows are checked for order, of about this many entries each. */
enum { STRETCHES = 16, STRETCH_ENTRIES = 1 << 16 };

static PetscErrorCode CheckSizeAndProbe(const Arena *arena, int64_t entries, char cause[CAUSE_LENGTH])
{
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &entries, 1, MPI_INT64_T, MPI_SUM, arena->comm));
  PetscCall(ArenaCheck(arena, cause, NULL));
  if (arena->machine->rank == 0) (void)reference_accepts_entries(arena->reference, entries, cause);
  PetscFunctionReturn(0);
}

PetscErrorCode ArenaCheckMat(const Arena *arena, Mat C, char cause[CAUSE_LENGTH])
{
  Mat     blocks[2] = {C, NULL};
  int64_t entries   = 0;

  PetscFunctionBeginUser;
  if (arena->layout == LAYOUT_RANKS) PetscCall(MatMPIAIJGetSeqAIJ(C, &blocks[0], &blocks[1], NULL));
  for (int i = 0; i < 2 && blocks[i]; i++) {
    const PetscInt *row_start, *columns;
    PetscInt        rows;
    PetscBool       done;

    PetscCall(MatGetRowIJ(blocks[i], 0, PETSC_FALSE, PETSC_FALSE, &rows, &row_start, &columns, &done));
    PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_SUP, "the product does not show its pattern");
    entries += row_start[rows];
    int32_t *starts = IndicesCopy(rows + 1, row_start), *indices = IndicesCopy(row_start[rows], columns);
    if (starts && indices) (void)reference_accepts_order((int32_t)rows, starts, indices, cause);
    else snprintf(cause, CAUSE_LENGTH, "out of memory for a copy of the result");
    free(starts);
    free(indices);
    PetscCall(MatRestoreRowIJ(blocks[i], 0, PETSC_FALSE, PETSC_FALSE, &rows, &row_start, &columns, &done));
  }
  /* A malformed pattern is not multiplied by, as that could take the CUDA context down. */
  if (cause[0] && arena->layout == LAYOUT_GPU) PetscFunctionReturn(0);
  PetscCall(MatMult(C, arena->x, arena->y));
  PetscCall(CheckSizeAndProbe(arena, entries, cause));
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckOrderOnGpu(const Csr *C, int64_t *entries, char cause[CAUSE_LENGTH])
{
  int32_t *row_start, *columns;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(C->rows + 1, &row_start));
  PetscCall(GpuCopy(row_start, C->row_start, (C->rows + 1UL) * sizeof *row_start));
  *entries = row_start[C->rows];
  for (int64_t stretch = 0; stretch < STRETCHES; stretch++) {
    const int32_t first = (int32_t)(stretch * C->rows / STRETCHES), limit = (int32_t)((stretch + 1) * C->rows / STRETCHES);
    int32_t       end = first;

    while (end < limit && row_start[end] - row_start[first] < STRETCH_ENTRIES) end++;
    PetscCall(PetscMalloc1(row_start[end] - row_start[first], &columns));
    PetscCall(GpuCopy(columns, C->column_index + row_start[first], (row_start[end] - row_start[first]) * sizeof *columns));
    (void)reference_accepts_order(end - first, row_start + first, columns, cause);
    PetscCall(PetscFree(columns));
  }
  PetscCall(PetscFree(row_start));
  PetscFunctionReturn(0);
}

/* ESSLA's product with a vector reads the arrays in place on either device, and refuses a malformed pattern. */
static PetscErrorCode Probe(const Arena *arena, const Csr *C)
{
  EsslaMatrix       *matrix;
  const PetscScalar *x;
  PetscScalar       *y;

  PetscFunctionBeginUser;
  PetscCall(ArenaCreateCoreMatrix(arena, C, &matrix));
  PetscCall(VecGetArrayReadAndMemType(arena->x, &x, NULL));
  PetscCall(VecGetArrayWriteAndMemType(arena->y, &y, NULL));
  if (arena->layout == LAYOUT_GPU) PetscCall(GpuSynchronize());
  PetscCallCore(essla_matrix_multiply(matrix, ESSLA_NORMAL, x, NULL, y));
  if (arena->layout == LAYOUT_GPU) PetscCall(GpuSynchronize());
  PetscCall(VecRestoreArrayWriteAndMemType(arena->y, &y));
  PetscCall(VecRestoreArrayReadAndMemType(arena->x, &x));
  essla_matrix_destroy(matrix);
  PetscFunctionReturn(0);
}

PetscErrorCode ArenaCheckCsr(const Arena *arena, const void *row_start, const void *column_index, const void *values,
                             char cause[CAUSE_LENGTH])
{
  const Csr C = {arena->reference->outputs, arena->reference->inputs, (int32_t *)row_start, (int32_t *)column_index, (double *)values};
  int64_t   entries = 0;

  PetscFunctionBeginUser;
  PetscCall(Probe(arena, &C));
  if (arena->layout == LAYOUT_GPU) PetscCall(CheckOrderOnGpu(&C, &entries, cause));
  else {
    entries = csr_nonzeros(&C);
    (void)reference_accepts_order(C.rows, row_start, column_index, cause);
  }
  PetscCall(CheckSizeAndProbe(arena, entries, cause));
  PetscFunctionReturn(0);
}
