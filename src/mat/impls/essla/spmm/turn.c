/* Transposing a dense matrix across the ranks. PETSc gives each rank some whole rows, and a product with the transpose needs some
   whole columns. Both are column-major, so each pair of ranks exchanges one block, which MPI reads and writes in place. */
#include "spmm.h"

typedef struct {
  MPI_Comm     comm;
  PetscMPIInt  tag, count;
  MPI_Request *requests;
} Messages;

static PetscErrorCode Post(Messages *messages, PetscBool sends, PetscMPIInt rank, EsslaDense block)
{
  MPI_Datatype type;

  PetscFunctionBegin;
  if (DenseBytes(&block) == 0) PetscFunctionReturn(PETSC_SUCCESS);
  MPI_Request *request = &messages->requests[messages->count++];
  PetscCallMPI(MPI_Type_vector((int)block.columns, (int)block.rows, (int)block.stride, MPIU_SCALAR, &type));
  PetscCallMPI(MPI_Type_commit(&type));
  if (sends) PetscCallMPI(MPI_Isend(block.values, 1, type, rank, messages->tag, messages->comm, request));
  else PetscCallMPI(MPI_Irecv(block.values, 1, type, rank, messages->tag, messages->comm, request));
  PetscCallMPI(MPI_Type_free(&type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. An input goes from PETSc's array to `dense`, and an output the other way. Both are on the host. */
PetscErrorCode OperandTurn(const DenseOperand *operand)
{
  Mat             matrix = operand->matrix;
  const PetscInt *rows = matrix->rmap->range, *columns = operand->rows->range;
  const PetscBool input    = (PetscBool)(operand->role == INPUT);
  Messages        messages = {.comm = PetscObjectComm((PetscObject)matrix), .requests = operand->buffers->requests.memory};
  PetscInt        stride;

  PetscFunctionBegin;
  PetscCall(MatDenseGetLDA(matrix, &stride));
  PetscCall(PetscCommGetNewTag(messages.comm, &messages.tag));
  for (PetscMPIInt rank = 0; rank < matrix->rmap->size; rank++) {
    PetscScalar *their_columns = operand->array ? operand->array + (size_t)columns[rank] * (size_t)stride : NULL;
    PetscScalar *their_rows    = (PetscScalar *)operand->dense.values + rows[rank];

    PetscCall(Post(&messages, input, rank, ColumnMajor(their_columns, matrix->rmap->n, columns[rank + 1] - columns[rank], stride)));
    PetscCall(
        Post(&messages, (PetscBool)!input, rank, ColumnMajor(their_rows, rows[rank + 1] - rows[rank], operand->rows->n, matrix->rmap->N)));
  }
  PetscCallMPI(MPI_Waitall(messages.count, messages.requests, MPI_STATUSES_IGNORE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
