/* AIJ matrices as SpAMM's operands and results. A result has the entries that are not zero, so each product gives it a new pattern. */
#include "../spgemm/spgemm.h"
#include "spamm.h"

/* The indices change between PETSc's width and the core's in place. */
typedef struct {
  PetscInt    *row_start, *column;
  PetscScalar *value;
} Rows;

static PetscErrorCode ReserveEntries(Pool *pool, PetscInt entries, Rows *rows)
{
  PetscFunctionBegin;
  PetscCall(PoolHostArray(pool, entries, &rows->column));
  PetscCall(PoolHostArray(pool, entries, &rows->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadRows(Pool *pool, Mat A, PetscInt lead, EsslaTiled *tiled)
{
  MatInfo info;
  Rows    rows;

  PetscFunctionBegin;
  PetscCall(MatGetInfo(A, MAT_LOCAL, &info));
  PetscCheck(info.nz_used <= INT32_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP, "ESSLA: a rank has more entries than 32-bit indices can count");
  PetscCall(PoolHostArray(pool, lead + A->rmap->n + 1, &rows.row_start));
  PetscCall(PetscArrayzero(rows.row_start, lead + 1));
  PetscCall(ReserveEntries(pool, (PetscInt)info.nz_used, &rows));
  for (PetscInt row = A->rmap->rstart, *start = rows.row_start + lead; row < A->rmap->rend; row++, start++) {
    const PetscInt    *column;
    const PetscScalar *value;
    PetscInt           length;

    PetscCall(MatGetRow(A, row, &length, &column, &value));
    PetscCall(PetscArraycpy(rows.column + *start, column, length));
    PetscCall(PetscArraycpy(rows.value + *start, value, length));
    start[1] = *start + length;
    PetscCall(MatRestoreRow(A, row, &length, &column, &value));
  }
  const PetscInt count = lead + A->rmap->n;
  IndicesNarrow((size_t)rows.row_start[count], rows.column, (void *)rows.column);
  IndicesNarrow((size_t)count + 1, rows.row_start, (void *)rows.row_start);
  PetscCallESSLA(essla_tiled_set_csr(tiled, count, A->cmap->N, (void *)rows.row_start, (void *)rows.column, rows.value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TiledFromSparse(Mat A, PetscInt lead, EsslaTiled *tiled)
{
  Pool pool = {0};

  PetscFunctionBegin;
  const PetscErrorCode error = ReadRows(&pool, A, lead, tiled);
  PoolClear(&pool);
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListEntries(Pool *pool, const EsslaTiled *tiled, PetscInt count, Rows *rows)
{
  PetscFunctionBegin;
  PetscCall(PoolHostArray(pool, count + 1, &rows->row_start));
  PetscCallESSLA(essla_tiled_get_csr(tiled, (void *)rows->row_start, NULL, NULL));
  const int32_t entries = ((const int32_t *)(void *)rows->row_start)[count];
  PetscCall(ReserveEntries(pool, entries, rows));
  PetscCallESSLA(essla_tiled_get_csr(tiled, (void *)rows->row_start, (void *)rows->column, rows->value));
  IndicesWiden((size_t)count + 1, (void *)rows->row_start, rows->row_start);
  IndicesWiden((size_t)entries, (void *)rows->column, rows->column);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A parallel matrix's nonzero state is the sum of its blocks', and new blocks start again from nothing. */
static PetscErrorCode WriteRows(Pool *pool, const EsslaTiled *tiled, Mat C)
{
  const PetscObjectState passed = C->nonzerostate + 1;
  PetscMPIInt            rank;
  Rows                   rows = {0};
  Mat                    blocks[PARTS];

  PetscFunctionBegin;
  PetscCallAgreed(pool, ListEntries(pool, tiled, C->rmap->n, &rows));
  PetscCall(MatSetOption(C, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  PetscCall(MatSeqAIJSetPreallocationCSR(C, rows.row_start, rows.column, rows.value));
  PetscCall(MatMPIAIJSetPreallocationCSR(C, rows.row_start, rows.column, rows.value));
  PetscCall(MatSetOption(C, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  PetscCallMPI(MPI_Comm_rank(pool->comm, &rank));
  PetscCall(MatESSLAGetBlocks(C, blocks));
  if (blocks[OFF_DIAGONAL] && rank == 0) blocks[DIAGONAL]->nonzerostate += passed;
  C->nonzerostate += blocks[OFF_DIAGONAL] ? passed : 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
PetscErrorCode TiledToSparse(const EsslaTiled *tiled, Mat C)
{
  Pool pool = {.comm = PetscObjectComm((PetscObject)C)};

  PetscFunctionBegin;
  const PetscErrorCode error = WriteRows(&pool, tiled, C);
  PoolClear(&pool);
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. It has no entries yet. */
PetscErrorCode SpammSetUpSparse(MatProductType type, Mat A, Mat B, Mat C)
{
  PetscFunctionBegin;
  PetscCall(ResultSetUp(type, (Mat[]){A, B, NULL}, C));
  PetscCall(MatSeqAIJSetPreallocation(C, 0, NULL));
  PetscCall(MatMPIAIJSetPreallocation(C, 0, NULL, 0, NULL));
  PetscCall(ResultAssemblePattern(C));
  PetscFunctionReturn(PETSC_SUCCESS);
}
