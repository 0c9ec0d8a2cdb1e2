/* The coarsest level: which solver it gets, and the entries that each is made from. */
#include "coarse.h"

/* A larger inverse takes longer to make than a sparse factor, and longer to apply than the levels above it. */
enum { LARGEST_DENSE = 1000 };

static PetscErrorCode FetchBlock(const Place *place, const Level *level, int which, Entries *entries)
{
  const Operator *A      = level->A;
  const Csr      *block  = &A->blocks[which];
  PetscInt       *column = entries->column + entries->count;
  int32_t        *row_start;
  double         *value = entries->value + entries->count;

  PetscFunctionBegin;
  if (block->entries == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallESSLA(place->backend->copy(&place->run, column, block->column, block->entries * sizeof *block->column));
  IndicesWiden((size_t)block->entries, (void *)column, column);
  PetscCallESSLA(place->backend->copy(&place->run, value, block->value, block->entries * sizeof *value));
  PetscCall(PetscMalloc1(block->rows + 1, &row_start));
  PetscCallESSLA(place->backend->copy(&place->run, row_start, block->row_start, (block->rows + 1) * sizeof *row_start));
  for (PetscInt row = 0; row < block->rows; row++)
    for (PetscInt k = row_start[row]; k < row_start[row + 1]; k++) {
      entries->row[entries->count++] = A->rows->rstart + row;
      column[k]                      = which == LOCAL ? A->columns->rstart + column[k] : A->ghost_columns[column[k]];
      value[k] *= entries->kinds[row] == ROW_VOID ? 0 : level->smoother.weight;
    }
  PetscCall(PetscFree(row_start));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A void row comes as zeros. The arrays have room for one more entry in each row. */
static PetscErrorCode FetchEntries(const Place *place, const Level *level, Entries *entries)
{
  const PetscInt rows = level->smoother.rows;
  const size_t   room = (size_t)level->A->blocks[LOCAL].entries + level->A->blocks[REMOTE].entries + rows;

  PetscFunctionBegin;
  PetscCall(PetscMalloc4(room, &entries->row, room, &entries->column, room, &entries->value, rows, &entries->kinds));
  PetscCallESSLA(place->backend->copy(&place->run, entries->kinds, level->smoother.kinds, rows));
  for (int which = 0; which < BLOCKS; which++) PetscCall(FetchBlock(place, level, which, entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For (weight A) x = b. */
PetscErrorCode CoarseSolve(const Pass *pass, double weight, const void *b, void *x)
{
  const Coarse *coarse = &pass->mg->coarse;
  const double  gain   = coarse->weight / weight;

  PetscFunctionBegin;
  PetscCall((coarse->method == BY_INVERSE ? CoarseApplyInverse : CoarseApplyKSP)(pass, gain, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The smoother suffices for a level that has no connections to coarsen along. */
CoarseMethod CoarseChooseMethod(PC_ESSLA *mg, PetscBool smoother_suffices)
{
  if (mg->settings.coarse_solver == PC_ESSLA_COARSE_SMOOTHER) return BY_SMOOTHER;
  if (mg->settings.coarse_solver == PC_ESSLA_COARSE_KSP) return BY_KSP;
  if (CoarsestLevel(mg)->A->rows->N <= LARGEST_DENSE) return BY_INVERSE;
  return smoother_suffices ? BY_SMOOTHER : BY_KSP;
}

PetscErrorCode CoarseSetUp(PC pc, PetscBool *failed)
{
  PC_ESSLA *mg      = pc->data;
  Entries   entries = {0};

  PetscFunctionBegin;
  *failed = PETSC_FALSE;
  if (mg->coarse.method == BY_SMOOTHER) PetscFunctionReturn(PETSC_SUCCESS);
  mg->coarse.weight    = CoarsestLevel(mg)->smoother.weight;
  PetscErrorCode error = MatESSLAAgree(mg->place.comm, FetchEntries(&mg->place, CoarsestLevel(mg), &entries));
  if (!error) error = mg->coarse.method == BY_INVERSE ? CoarseSetUpInverse(mg, &entries) : CoarseSetUpKSP(pc, &entries, failed);
  PetscCall(PetscFree4(entries.row, entries.column, entries.value, entries.kinds));
  PetscCall(error);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &mg->coarse.nullity, 1, MPIU_INT, MPI_MAX, mg->place.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps the KSP, with its settings. */
PetscErrorCode CoarseReset(PC_ESSLA *mg)
{
  Coarse *coarse = &mg->coarse;

  PetscFunctionBegin;
  PlaceRelease(&mg->place, &coarse->inverse);
  PlaceRelease(&mg->place, &coarse->whole_b);
  PetscCall(PetscFree2(coarse->host_b, coarse->placements));
  if (coarse->b) PetscCall(KSPReset(coarse->ksp));
  PetscCall(VecDestroy(&coarse->b));
  PetscCall(VecDestroy(&coarse->x));
  PetscFunctionReturn(PETSC_SUCCESS);
}
