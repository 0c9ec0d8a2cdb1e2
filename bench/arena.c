#include "arena.h"
#include "gpu.h"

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

/* The prolongator's rows go with the matrix's, and its columns are cut in the same proportions. */
static void PartitionProlongator(const Problem *problem, PetscMPIInt ranks, Extent *extent)
{
  const Csr    *P      = &problem->prolongator;
  const int32_t blocks = P->columns / problem->block_size;
  int32_t       row = 0, column = 0;

  Partition(problem, ranks, extent);
  for (PetscMPIInt rank = 0; rank < ranks; rank++) {
    const int32_t first_row = row, first_column = column;

    row += extent[rank].rows;
    column       = (int32_t)((int64_t)row * blocks / P->rows) * problem->block_size;
    extent[rank] = (Extent){row - first_row, column - first_column, P->row_start[row] - P->row_start[first_row]};
  }
}

static PetscErrorCode DistributeRows(const Arena *arena, const Csr *whole, Csr *own)
{
  Extent *extents, extent;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(arena->machine->ranks, &extents));
  if (arena->machine->rank == 0)
    (whole == &arena->problem->matrix ? Partition : PartitionProlongator)(arena->problem, arena->machine->ranks, extents);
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

static PetscErrorCode CreateMat(const Arena *arena, const Csr *whole, Csr *own, Mat *A)
{
  PetscInt *row_start, *column_index;

  PetscFunctionBeginUser;
  if (arena->layout != LAYOUT_RANKS) {
    *own = *whole;
    PetscCall(CsrCreateMat(whole, arena->problem->block_size, A));
    PetscFunctionReturn(0);
  }
  PetscCall(DistributeRows(arena, whole, own));
  PetscCall(MatCreate(arena->comm, A));
  PetscCall(MatSetSizes(*A, own->rows, own->columns, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetBlockSize(*A, arena->problem->block_size));
  PetscCall(MatSetType(*A, MATMPIAIJ));
  PetscCall(IndicesLend(*A, "rows", own->rows + 1, own->row_start, &row_start));
  PetscCall(IndicesLend(*A, "columns", row_start[own->rows], own->column_index, &column_index));
  PetscCall(MatMPIAIJSetPreallocationCSR(*A, row_start, column_index, own->values));
  PetscFunctionReturn(0);
}

static PetscErrorCode MakeResident(const Arena *arena, const Csr *own, Csr *resident)
{
  const EsslaScalarType scalar   = dense_scalar_type(arena->operation);
  const size_t          nonzeros = csr_nonzeros(own), bytes = nonzeros * dense_scalar_size(scalar);
  void                 *narrow = NULL;

  PetscFunctionBeginUser;
  *resident = *own;
  if (arena->layout != LAYOUT_GPU) PetscFunctionReturn(0);
  if (scalar != ESSLA_SCALAR_FLOAT64) {
    PetscCall(PetscMalloc(bytes, &narrow));
    dense_encode(scalar, own->values, nonzeros, narrow);
  }
  PetscCall(GpuDuplicate(own->row_start, (own->rows + 1UL) * sizeof(int32_t), (void **)&resident->row_start));
  PetscCall(GpuDuplicate(own->column_index, nonzeros * sizeof(int32_t), (void **)&resident->column_index));
  PetscCall(GpuDuplicate(narrow ? narrow : own->values, bytes, (void **)&resident->values));
  PetscCall(PetscFree(narrow));
  PetscFunctionReturn(0);
}

static PetscErrorCode FreeResident(const Arena *arena, Csr *resident)
{
  PetscFunctionBeginUser;
  if (arena->layout == LAYOUT_GPU && resident->row_start) {
    PetscCall(GpuFree(resident->row_start));
    PetscCall(GpuFree(resident->column_index));
    PetscCall(GpuFree(resident->values));
  }
  *resident = (Csr){0};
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

static PetscErrorCode CreateVectors(Arena *arena, int32_t inputs, int32_t outputs)
{
  PetscFunctionBeginUser;
  PetscCall(CreateInput(arena, inputs, arena->reference->x, &arena->x));
  PetscCall(CreateVec(arena, outputs, &arena->y));
  if (arena->operation == OPERATION_ADD) PetscCall(CreateInput(arena, outputs, arena->reference->z, &arena->z));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetUpProlongator(Arena *arena)
{
  Csr own;

  PetscFunctionBeginUser;
  PetscCall(CreateMat(arena, &arena->problem->prolongator, &own, &arena->prolongator));
  PetscCall(CreateVectors(arena, own.columns, own.columns));
  if (arena->layout == LAYOUT_RANKS) PetscCall(PetscFree3(own.row_start, own.column_index, own.values));
  else if (arena->operation == OPERATION_PTAP) PetscCall(MakeResident(arena, &own, &arena->resident_prolongator));
  PetscFunctionReturn(0);
}

PetscErrorCode ArenaSetUp(Arena *arena)
{
  const unsigned operation = BIT(arena->operation);
  const Csr     *own       = &arena->own;

  PetscFunctionBeginUser;
  arena->comm = MachineComm(arena->machine, arena->layout);
  PetscCall(CreateMat(arena, &arena->problem->matrix, &arena->own, &arena->aij));
  if (operation & (DENSE_PRODUCTS | FIRST_PRODUCTS)) PetscCall(MakeResident(arena, own, &arena->resident));
  if (operation & DENSE_PRODUCTS) {
    arena->dense = (Dense){
        .on_gpu = arena->layout == LAYOUT_GPU, .scalar = dense_scalar_type(arena->operation), .columns = arena->problem->dense_columns};
    PetscCall(DenseSetUp(&arena->dense, arena->aij, own));
  } else if (operation & TRIPLE_PRODUCTS) PetscCall(SetUpProlongator(arena));
  else if (arena->operation == OPERATION_TRANSPOSE) PetscCall(CreateVectors(arena, own->rows, own->columns));
  else PetscCall(CreateVectors(arena, own->columns, own->rows));
  if (arena->problem->elastic) {
    PetscCall(CreateInput(arena, own->rows, arena->problem->coordinates, &arena->coordinates));
    PetscCall(VecSetBlockSize(arena->coordinates, 3));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode ArenaDestroy(Arena *arena)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&arena->aij));
  PetscCall(MatDestroy(&arena->prolongator));
  PetscCall(VecDestroy(&arena->x));
  PetscCall(VecDestroy(&arena->z));
  PetscCall(VecDestroy(&arena->coordinates));
  PetscCall(VecDestroy(&arena->y));
  PetscCall(DenseDestroy(&arena->dense));
  PetscCall(FreeResident(arena, &arena->resident));
  PetscCall(FreeResident(arena, &arena->resident_prolongator));
  if (arena->layout == LAYOUT_RANKS) PetscCall(PetscFree3(arena->own.row_start, arena->own.column_index, arena->own.values));
  PetscFunctionReturn(0);
}

PetscErrorCode ArenaCreateCoreMatrix(const Arena *arena, const Csr *resident, EsslaMatrix **matrix)
{
  const EsslaDevice device = arena->layout == LAYOUT_GPU ? ESSLA_DEVICE_CUDA : ESSLA_DEVICE_CPU;

  PetscFunctionBeginUser;
  PetscCallCore(essla_matrix_create(device, ESSLA_INDEX_INT32, dense_scalar_type(arena->operation), matrix));
  PetscCallCore(essla_matrix_set_threads(*matrix, MachineThreads(arena->machine, arena->layout)));
  PetscCallCore(
      essla_matrix_set_csr(*matrix, resident->rows, resident->columns, resident->row_start, resident->column_index, resident->values));
  PetscFunctionReturn(0);
}

PetscErrorCode ArenaSpoil(const Arena *arena)
{
  return arena->y ? VecSet(arena->y, NAN) : DenseSpoil(&arena->dense);
}

PetscErrorCode ArenaCheck(const Arena *arena, char cause[CAUSE_LENGTH], double *error)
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
  if (arena->machine->rank == 0 && arena->operation == OPERATION_ROUNDED) *error = reference_error(arena->reference, whole ? whole : own);
  PetscCall(VecRestoreArrayRead(arena->y, &own));
  PetscCall(PetscFree(whole));
  PetscFunctionReturn(0);
}
