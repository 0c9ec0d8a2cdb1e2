#include "arena.h"

/* For MPI's scatters and gathers: where each rank's share of an array starts, and its length. */
typedef struct {
  PetscMPIInt *start, *count;
} Shares;

static PetscErrorCode SharesCreate(MPI_Comm comm, PetscMPIInt own_count, Shares *shares)
{
  PetscMPIInt ranks;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscCall(PetscCalloc2(ranks, &shares->start, ranks, &shares->count));
  PetscCallMPI(MPI_Allgather(&own_count, 1, MPI_INT, shares->count, 1, MPI_INT, comm));
  for (PetscMPIInt rank = 1; rank < ranks; rank++) shares->start[rank] = shares->start[rank - 1] + shares->count[rank - 1];
  PetscFunctionReturn(0);
}

static PetscErrorCode Scatter(MPI_Comm comm, const void *whole, MPI_Datatype type, PetscMPIInt own_count, void *own)
{
  Shares shares;

  PetscFunctionBeginUser;
  PetscCall(SharesCreate(comm, own_count, &shares));
  PetscCallMPI(MPI_Scatterv(whole, shares.count, shares.start, type, own, own_count, type, 0, comm));
  PetscCall(PetscFree2(shares.start, shares.count));
  PetscFunctionReturn(0);
}

typedef struct {
  int32_t rows, columns, nonzeros;
} Extent;

/* Gives the ranks equal work, an entry and a row counting alike. Equal rows would leave all but one idle on a power-law
   graph. The columns are cut in the same proportions. */
static void Partition(const Problem *problem, PetscMPIInt ranks, Extent *extent)
{
  const Csr    *A    = &problem->matrix;
  const int64_t work = (int64_t)csr_nonzeros(A) + A->rows;
  int32_t       row = 0, column = 0;

  for (PetscMPIInt rank = 0; rank < ranks; rank++) {
    const int32_t first_row = row, first_column = column;

    while ((int64_t)A->row_start[row] + row < work * (rank + 1) / ranks) row += problem->block_size;
    column       = (int32_t)((int64_t)row * A->columns / A->rows);
    extent[rank] = (Extent){row - first_row, column - first_column, A->row_start[row] - A->row_start[first_row]};
  }
}

static PetscErrorCode DistributeRows(Arena *arena)
{
  const Csr *whole = &arena->problem->matrix;
  Csr       *own   = &arena->own;
  Extent    *extents, extent;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(arena->machine->ranks, &extents));
  if (arena->machine->rank == 0) Partition(arena->problem, arena->machine->ranks, extents);
  PetscCallMPI(MPI_Scatter(extents, 3, MPI_INT32_T, &extent, 3, MPI_INT32_T, 0, arena->comm));
  PetscCall(PetscFree(extents));

  *own = (Csr){.rows = extent.rows, .columns = extent.columns};
  PetscCall(PetscMalloc3(own->rows + 1, &own->row_start, extent.nonzeros + 1, &own->column_index, extent.nonzeros + 1, &own->values));
  PetscCall(Scatter(arena->comm, whole->row_start, MPI_INT32_T, own->rows, own->row_start));
  PetscCall(Scatter(arena->comm, whole->column_index, MPI_INT32_T, extent.nonzeros, own->column_index));
  PetscCall(Scatter(arena->comm, whole->values, MPI_DOUBLE, extent.nonzeros, own->values));
  for (int32_t row = own->rows - 1; row >= 0; row--) own->row_start[row] -= own->row_start[0];
  own->row_start[own->rows] = extent.nonzeros;
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateParallelMat(Arena *arena)
{
  const Csr *own = &arena->own;

  PetscFunctionBeginUser;
  PetscCall(DistributeRows(arena));
  PetscCall(MatCreate(arena->comm, &arena->aij));
  PetscCall(MatSetSizes(arena->aij, own->rows, own->columns, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetBlockSize(arena->aij, arena->problem->block_size));
  PetscCall(MatSetType(arena->aij, MATMPIAIJ));
  PetscCall(MatMPIAIJSetPreallocationCSR(arena->aij, own->row_start, own->column_index, own->values));
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateVec(const Arena *arena, PetscInt own_length, Vec *vector)
{
  PetscFunctionBeginUser;
  PetscCall(VecCreate(arena->comm, vector));
  PetscCall(VecSetSizes(*vector, own_length, PETSC_DETERMINE));
  PetscCall(VecSetType(*vector, arena->layout == LAYOUT_GPU ? VECCUDA : VECSTANDARD));
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateInput(const Arena *arena, PetscInt own_length, const double *whole, Vec *vector)
{
  PetscScalar *own;

  PetscFunctionBeginUser;
  PetscCall(CreateVec(arena, own_length, vector));
  PetscCall(VecGetArrayWrite(*vector, &own));
  PetscCall(Scatter(arena->comm, whole, MPI_DOUBLE, own_length, own));
  PetscCall(VecRestoreArrayWrite(*vector, &own));
  PetscFunctionReturn(0);
}

PetscErrorCode ArenaSetUp(Arena *arena)
{
  const bool transposed = arena->operation == OPERATION_TRANSPOSE;

  PetscFunctionBeginUser;
  arena->comm = MachineComm(arena->machine, arena->layout);
  if (arena->layout == LAYOUT_RANKS) PetscCall(CreateParallelMat(arena));
  else {
    arena->own = arena->problem->matrix;
    PetscCall(ProblemCreateMat(arena->problem, &arena->aij));
  }
  PetscCall(CreateInput(arena, transposed ? arena->own.rows : arena->own.columns, arena->reference->x, &arena->x));
  PetscCall(CreateVec(arena, transposed ? arena->own.columns : arena->own.rows, &arena->y));
  if (arena->operation == OPERATION_ADD) PetscCall(CreateInput(arena, arena->own.rows, arena->reference->z, &arena->z));
  PetscFunctionReturn(0);
}

PetscErrorCode ArenaDestroy(Arena *arena)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&arena->aij));
  PetscCall(VecDestroy(&arena->x));
  PetscCall(VecDestroy(&arena->z));
  PetscCall(VecDestroy(&arena->y));
  if (arena->layout == LAYOUT_RANKS) PetscCall(PetscFree3(arena->own.row_start, arena->own.column_index, arena->own.values));
  PetscFunctionReturn(0);
}

PetscErrorCode ArenaCheck(const Arena *arena, char cause[CAUSE_LENGTH])
{
  const PetscScalar *own;
  double            *whole = NULL;
  PetscInt           own_length;
  Shares             shares;

  PetscFunctionBeginUser;
  PetscCall(VecGetArrayRead(arena->y, &own));
  if (arena->layout == LAYOUT_RANKS) {
    PetscCall(VecGetLocalSize(arena->y, &own_length));
    PetscCall(PetscMalloc1(arena->reference->outputs + 1, &whole));
    PetscCall(SharesCreate(arena->comm, own_length, &shares));
    PetscCallMPI(MPI_Gatherv(own, own_length, MPI_DOUBLE, whole, shares.count, shares.start, MPI_DOUBLE, 0, arena->comm));
    PetscCall(PetscFree2(shares.start, shares.count));
  }
  if (arena->machine->rank == 0) (void)reference_accepts(arena->reference, whole ? whole : own, cause);
  PetscCall(VecRestoreArrayRead(arena->y, &own));
  PetscCall(PetscFree(whole));
  PetscFunctionReturn(0);
}
