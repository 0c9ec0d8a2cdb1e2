/* The coarsest level by a KSP of PETSc's, on the host. */
#include "coarse.h"

/* Added to a sparse factor's diagonal, as a share of it, so that a singular matrix has no pivot that is rounding error. */
#define DIAGONAL_SHIFT 1e-8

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
PetscErrorCode CoarseSetUpKSP(PC pc, Entries *entries, PetscBool *failed)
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

PetscErrorCode CoarseApplyKSP(const Pass *pass, double gain, const void *b, void *x)
{
  const Coarse *coarse = &pass->mg->coarse;

  PetscFunctionBegin;
  for (PetscInt column = 0; column < pass->columns; column++) {
    PetscCall(CopyColumn(pass, b, column, 1, coarse->b, VEC_WRITE));
    PetscCall((pass->operation == ESSLA_NORMAL ? KSPSolve : KSPSolveTranspose)(coarse->ksp, coarse->b, coarse->x));
    PetscCall(CopyColumn(pass, x, column, gain, coarse->x, VEC_READ));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
