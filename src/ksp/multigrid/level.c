/* A level's diagonal and vectors. */
#include "multigrid.h"

/* The three arrays share one allocation, and d has room for either type. */
PetscErrorCode LevelCreate(Operator *A, Level *level)
{
  PetscLayout   layout = A->rows;
  SmootherRows *rows   = &level->smoother;

  PetscFunctionBegin;
  level->A       = A;
  level->entries = (PetscInt64)A->blocks[LOCAL].entries + A->blocks[REMOTE].entries;
  level->ranks   = 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &level->entries, 1, MPIU_INT64, MPI_SUM, A->place.comm));
  for (PetscMPIInt rank = 0; rank < A->place.ranks; rank++) level->ranks += layout->range[rank + 1] > layout->range[rank];

  const size_t room = (size_t)round_up(layout->n, VECTOR_ALIGNMENT);
  PlaceRelease(&A->place, &rows->diagonal);
  *rows = (SmootherRows){.rows = layout->n, .rows_to_end = layout->N - layout->rstart};
  PetscCall(PlaceAllocateOnAll(&A->place, room * (2 * sizeof(double) + 1), &rows->diagonal));
  rows->d     = rows->diagonal + room;
  rows->kinds = (uint8_t *)(rows->diagonal + 2 * room);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void LevelRelease(const Place *place, Level *level)
{
  PlaceRelease(place, &level->smoother.diagonal);
  PlaceRelease(place, &level->b);
  level->vector_bytes = 0;
}

/* Finds the diagonal, the facts of all ranks, and the weight. */
PetscErrorCode LevelSurvey(PC_ESSLA *mg, Level *level)
{
  const Place *place  = &mg->place;
  const Csr   *blocks = level->A->blocks;
  double       inverse;

  PetscFunctionBegin;
  PetscCallESSLA(place->backend->cycle->survey(&place->run, &blocks[LOCAL], &blocks[REMOTE], &level->smoother, mg->scalars->facts));
  PetscCallESSLA(place->backend->copy(&place->run, level->facts, mg->scalars->facts, sizeof level->facts));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, level->facts, ROW_FACTS, MPI_DOUBLE, MPI_MAX, place->comm));
  find_gain(level->facts[LARGEST_DIAGONAL], &level->smoother.weight, &inverse);
  level->has_d = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Invert(PC_ESSLA *mg, Level *level, const double *floors)
{
  PetscFunctionBegin;
  level->smoother.scalar = mg->scalar;
  PetscCallESSLA(mg->place.backend->cycle->invert(&mg->place.run, &level->smoother, floors));
  level->has_d = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* floors = noise (P o P)' diagonal: for each coarse row, the rounding error of the terms that its diagonal was summed from. */
static PetscErrorCode FindFloors(const Place *place, const Level *fine, double noise, double *squares, double *floors)
{
  const Operator *P       = fine->transfer.prolongator;
  Operator       *squared = NULL;
  Csr             blocks[BLOCKS];

  PetscFunctionBegin;
  for (int k = 0; k < BLOCKS; k++) {
    const Csr *block = &P->blocks[k];
    blocks[k]        = *block;
    if (block->entries == 0) continue;
    const Blend square = {
        .rows = block->entries, .columns = 1, .x = row_major(block->value, 1), .y = row_major(squares, 1), .gain = 1, .d = block->value};
    PetscCallESSLA(place->backend->vectors->blend(&place->run, &square));
    blocks[k].value = squares;
    squares += block->entries;
  }
  const Fused    product = plain_product(ESSLA_SCALAR_FLOAT64, 1, noise, fine->smoother.diagonal, floors);
  PetscErrorCode error   = OperatorCreate(place, P->rows, P->columns, blocks, P->ghost_columns, &squared);
  if (!error) error = OperatorPrepare(squared, ESSLA_TRANSPOSE, ESSLA_SCALAR_FLOAT64, 1, 1);
  if (!error) error = OperatorMultiply(squared, ESSLA_TRANSPOSE, &product);
  PetscCall(OperatorRelease(&squared));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where a floating part of a singular matrix has shrunk to one node, that node's diagonal is rounding error, which the smoother must not
   divide by. Few levels have a diagonal small enough to need the closer look. */
PetscErrorCode LevelVoidNoise(PC_ESSLA *mg, PetscInt depth)
{
  Level       *level = &mg->levels[depth];
  const Level *fine  = level - 1;
  const Csr   *P     = fine->transfer.prolongator->blocks;
  const double noise = RoundingNoise(depth);
  double      *floors;

  PetscFunctionBegin;
  if (noise * fine->facts[LARGEST_DIAGONAL] * level->facts[LARGEST_INVERSE] < 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(
      PlaceAllocateOnAll(&mg->place, ((size_t)level->smoother.rows + P[LOCAL].entries + P[REMOTE].entries) * sizeof(double), &floors));
  PetscErrorCode error = FindFloors(&mg->place, fine, noise, floors + level->smoother.rows, floors);
  if (!error) error = Invert(mg, level, floors);
  PlaceRelease(&mg->place, &floors);
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Prepare(const Pass *pass, Level *level)
{
  PC_ESSLA    *mg    = pass->mg;
  const size_t bytes = (size_t)round_up((int64_t)level->smoother.rows * pass->columns * scalar_bytes(mg->scalar), VECTOR_ALIGNMENT);

  PetscFunctionBegin;
  if (!level->has_d || level->smoother.scalar != mg->scalar) PetscCall(Invert(mg, level, NULL));
  if (level->b && bytes <= level->vector_bytes) PetscFunctionReturn(PETSC_SUCCESS);
  PlaceRelease(&mg->place, &level->b);
  PetscCall(PlaceAllocate(&mg->place, 3 * bytes, &level->b));
  level->x            = (char *)level->b + bytes;
  level->spare        = (char *)level->b + 2 * bytes;
  level->vector_bytes = bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. Makes d and the vectors fit a pass. */
PetscErrorCode LevelPrepare(const Pass *pass, Level *level)
{
  return MatESSLAAgree(pass->mg->place.comm, Prepare(pass, level));
}
