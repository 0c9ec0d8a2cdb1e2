/* The coarsest level by a dense inverse in fp64, which the device applies. */
#include "coarse.h"

static PetscErrorCode ReserveInverse(PC_ESSLA *mg, double **matrix)
{
  const Place *place  = &mg->place;
  const Level *level  = CoarsestLevel(mg);
  Coarse      *coarse = &mg->coarse;
  const size_t size = (size_t)level->A->rows->N, most_bytes = size * MOST_COLUMNS * sizeof(double);

  PetscFunctionBegin;
  if (level->ranks > 1 && !coarse->whole_b) PetscCall(PlaceAllocate(place, most_bytes, &coarse->whole_b));
  if (level->ranks > 1 && !coarse->host_b) PetscCall(PetscMalloc2(most_bytes, &coarse->host_b, 2 * place->ranks, &coarse->placements));
  if (level->smoother.rows > 0 && !coarse->inverse) PetscCall(PlaceAllocate(place, size * size * sizeof(double), &coarse->inverse));
  if (level->smoother.rows > 0 || level->ranks > 1) PetscCall(PetscCalloc1(size * size + size, matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The inverse of the transpose is the transposed inverse, so rows serve as well as columns. The scales lie behind the matrix. */
static PetscErrorCode Invert(PC_ESSLA *mg, const Entries *entries, double matrix[])
{
  const Place   *place = &mg->place;
  const Level   *level = CoarsestLevel(mg);
  const PetscInt size  = level->A->rows->N;
  const size_t   count = (size_t)size * size;

  PetscFunctionBegin;
  mg->coarse.nullity = 0;
  if (!matrix) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscCount k = 0; k < entries->count; k++) matrix[(int64_t)entries->row[k] * size + entries->column[k]] += entries->value[k];
  if (level->ranks > 1) PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, matrix, (PetscMPIInt)count, MPI_DOUBLE, MPI_SUM, place->comm));
  if (level->smoother.rows == 0) PetscFunctionReturn(PETSC_SUCCESS);
  for (int64_t row = 0; row < size; row++) {
    const double diagonal = fabs(matrix[row * size + row]);
    matrix[count + row]   = diagonal > 0 ? 1 / sqrt(diagonal) : 0;
  }
  PetscCall(InvertDense(size, RoundingNoise(mg->level_count - 1), matrix + count, matrix, &mg->coarse.nullity));
  PetscCallESSLA(place->backend->copy(&place->run, mg->coarse.inverse, matrix, count * sizeof *matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank with rows inverts the whole. */
PetscErrorCode CoarseSetUpInverse(PC_ESSLA *mg, const Entries *entries)
{
  double *matrix = NULL;

  PetscFunctionBegin;
  PetscErrorCode error = MatESSLAAgree(mg->place.comm, ReserveInverse(mg, &matrix));
  if (!error) error = MatESSLAAgree(mg->place.comm, Invert(mg, entries, matrix));
  PetscCall(PetscFree(matrix));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GatherRightHandSide(const Pass *pass, const void *b)
{
  PC_ESSLA     *mg        = pass->mg;
  const Place  *place     = &mg->place;
  const Coarse *coarse    = &mg->coarse;
  PetscLayout   layout    = CoarsestLevel(mg)->A->rows;
  const size_t  row_bytes = (size_t)pass->columns * scalar_bytes(mg->scalar);
  PetscMPIInt  *counts = coarse->placements, *offsets = counts + place->ranks;

  PetscFunctionBegin;
  for (PetscMPIInt rank = 0; rank < place->ranks; rank++) {
    offsets[rank] = (PetscMPIInt)(layout->range[rank] * row_bytes);
    counts[rank]  = (PetscMPIInt)(layout->range[rank + 1] * row_bytes) - offsets[rank];
  }
  PetscCallESSLA(place->backend->copy(&place->run, coarse->host_b + layout->rstart * row_bytes, b, layout->n * row_bytes));
  PetscCallMPI(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, coarse->host_b, counts, offsets, MPI_BYTE, place->comm));
  PetscCallESSLA(place->backend->copy(&place->run, coarse->whole_b, coarse->host_b, layout->N * row_bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseApplyInverse(const Pass *pass, double gain, const void *b, void *x)
{
  PC_ESSLA    *mg     = pass->mg;
  const Level *level  = CoarsestLevel(mg);
  PetscLayout  layout = level->A->rows;

  PetscFunctionBegin;
  if (level->ranks > 1) PetscCall(GatherRightHandSide(pass, b));
  if (layout->n == 0) PetscFunctionReturn(PETSC_SUCCESS);
  const int64_t      row_stride = pass->operation == ESSLA_NORMAL ? layout->N : 1;
  const DenseProduct product    = {.rows    = layout->n,
                                   .size    = layout->N,
                                   .columns = pass->columns,
                                   .matrix  = {mg->coarse.inverse + layout->rstart * row_stride, row_stride, layout->N / row_stride},
                                   .gain    = gain,
                                   .scalar  = mg->scalar,
                                   .b       = level->ranks > 1 ? mg->coarse.whole_b : b,
                                   .x       = x};
  PetscCallESSLA(mg->place.backend->cycle->multiply_dense(&mg->place.run, &product));
  PetscCall(PetscLogFlops(2.0 * layout->n * layout->N * pass->columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}
