/* The coarsest level's solvers: a dense inverse in fp64, which the device applies, and a KSP of PETSc's on the host. */
#include "multigrid.h"

/* A larger inverse takes longer to make than a sparse factor, and longer to apply than the levels above it. */
enum { LARGEST_DENSE = 1000 };

/* Added to a sparse factor's diagonal, as a share of it, so that a singular matrix has no pivot that is rounding error. */
#define DIAGONAL_SHIFT 1e-8

/* A rank's entries of the weighted matrix, on the host, in global rows and columns. */
typedef struct {
  PetscCount count;
  PetscInt  *row, *column;
  double    *value;
  uint8_t   *kinds;
} Entries;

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
static PetscErrorCode SetUpInverse(PC_ESSLA *mg, const Entries *entries)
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

static PetscErrorCode ApplyInverse(const Pass *pass, double gain, const void *b, void *x)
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
  PetscCallESSLA(CycleKernels(&mg->place)->multiply_dense(&mg->place.run, &product));
  PetscCall(PetscLogFlops(2.0 * layout->n * layout->N * pass->columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  PCESSLAGetCoarseKSP - Gives the `KSP` that solves the coarsest level of a `PCESSLA` under `PC_ESSLA_COARSE_KSP`

  Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. ksp - the solver, which starts as a sparse LU. Its options have the prefix -pc_essla_coarse_

  Level: advanced

  Note:
  `PC_ESSLA_COARSE_DIRECT` uses it too, for a level that is too large for a dense inverse.

.seealso: `PCESSLA`, `PCESSLASetCoarseSolver()`
@*/
PetscErrorCode PCESSLAGetCoarseKSP(PC pc, KSP *ksp)
{
  PetscObject object = (PetscObject)pc;
  PC          inner;
  PetscMPIInt ranks;

  PetscFunctionBegin;
  PetscCall(PCESSLACheckType(pc));
  PC_ESSLA *mg = pc->data;
  MatESSLACheckOutput(ksp);
  if (!mg->coarse.ksp) {
    PetscCallMPI(MPI_Comm_size(object->comm, &ranks));
    PetscCall(KSPCreate(object->comm, &mg->coarse.ksp));
    PetscCall(PetscObjectIncrementTabLevel((PetscObject)mg->coarse.ksp, object, 1));
    PetscCall(PetscObjectSetOptions((PetscObject)mg->coarse.ksp, object->options));
    PetscCall(KSPSetOptionsPrefix(mg->coarse.ksp, object->prefix));
    PetscCall(KSPAppendOptionsPrefix(mg->coarse.ksp, "pc_essla_coarse_"));
    PetscCall(KSPSetType(mg->coarse.ksp, KSPPREONLY));
    PetscCall(KSPGetPC(mg->coarse.ksp, &inner));
    PetscCall(PCSetType(inner, ranks > 1 ? PCREDUNDANT : PCLU));
  }
  *ksp = mg->coarse.ksp;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A void row gets a unit diagonal. */
static PetscErrorCode AssembleMatrix(const Level *level, Entries *entries, Mat *M)
{
  PetscLayout layout = level->A->rows;

  PetscFunctionBegin;
  for (PetscCount k = 0; k < entries->count; k++)
    if (entries->row[k] == entries->column[k]) entries->value[k] *= 1 + DIAGONAL_SHIFT;
  for (PetscInt row = 0; row < layout->n; row++, entries->count++) {
    entries->row[entries->count] = entries->column[entries->count] = layout->rstart + row;
    entries->value[entries->count]                                 = entries->kinds[row] == ROW_VOID;
  }
  PetscCall(MatCreate(level->A->place.comm, M));
  PetscCall(MatSetSizes(*M, layout->n, layout->n, layout->N, layout->N));
  PetscCall(MatSetType(*M, MATAIJ));
  PetscCall(MatSetPreallocationCOO(*M, entries->count, entries->row, entries->column));
  PetscCall(MatSetValuesCOO(*M, entries->value, INSERT_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New values go into the same Mat, so that a factor keeps its pattern. */
static PetscErrorCode SetUpKSP(PC pc, Entries *entries, PetscBool *failed)
{
  PC_ESSLA *mg     = pc->data;
  Coarse   *coarse = &mg->coarse;
  KSP       ksp;
  PC        inner;
  Mat       M, earlier;

  PetscFunctionBegin;
  PetscCall(PCESSLAGetCoarseKSP(pc, &ksp));
  PetscCall(AssembleMatrix(CoarsestLevel(mg), entries, &M));
  if (coarse->b) {
    PetscCall(KSPGetOperators(ksp, NULL, &earlier));
    PetscCall(MatCopy(M, earlier, SAME_NONZERO_PATTERN));
  } else {
    PetscCall(KSPSetOperators(ksp, M, M));
    PetscCall(KSPSetFromOptions(ksp));
    PetscCall(MatCreateVecs(M, &coarse->x, &coarse->b));
  }
  PetscCall(MatDestroy(&M));
  PetscCall(KSPSetUp(ksp));
  PetscCall(KSPGetPC(ksp, &inner));
  int failures = inner->failedreason != PC_NOERROR;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_MAX, mg->place.comm));
  *failed = (PetscBool)failures;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Between one column of the cycle's array and a vector, in the direction that the access gives. */
static PetscErrorCode CopyColumn(const Pass *pass, const void *array, PetscInt column, double gain, Vec vector, VecAccess access)
{
  PC_ESSLA    *mg    = pass->mg;
  const Place *place = &mg->place;
  const Dense  own   = {(char *)array + (size_t)column * scalar_bytes(mg->scalar), pass->columns, 1};
  Blend        copy  = {.rows = CoarsestLevel(mg)->smoother.rows, .columns = 1, .x = own, .y = own, .gain = gain};
  OpenVec      open;

  PetscFunctionBegin;
  PetscCall(PlaceOpenVec(place, vector, access, &open));
  *(access == VEC_READ ? &copy.x : &copy.y)               = row_major(open.values, 1);
  *(access == VEC_READ ? &copy.y_scalar : &copy.x_scalar) = mg->scalar;
  const EsslaStatus status                                = place->backend->vectors->blend(&place->run, &copy);
  PetscCall(PlaceCloseVec(place, &open));
  PetscCallESSLA(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For (weight A) x = b. */
PetscErrorCode CoarseSolve(const Pass *pass, double weight, const void *b, void *x)
{
  const Coarse *coarse = &pass->mg->coarse;
  const double  gain   = coarse->weight / weight;

  PetscFunctionBegin;
  if (coarse->method == BY_INVERSE) PetscCall(ApplyInverse(pass, gain, b, x));
  else
    for (PetscInt column = 0; column < pass->columns; column++) {
      PetscCall(CopyColumn(pass, b, column, 1, coarse->b, VEC_WRITE));
      PetscCall((pass->operation == ESSLA_NORMAL ? KSPSolve : KSPSolveTranspose)(coarse->ksp, coarse->b, coarse->x));
      PetscCall(CopyColumn(pass, x, column, gain, coarse->x, VEC_READ));
    }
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
  if (!error) error = mg->coarse.method == BY_INVERSE ? SetUpInverse(mg, &entries) : SetUpKSP(pc, &entries, failed);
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
