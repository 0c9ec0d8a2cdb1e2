/* Applications: PETSc's vectors and dense matrices, which are scaled and converted on their way, and a solver's plain arrays. */
#include "inner.h"
#include "multigrid.h"
#include <petsc/private/vecimpl.h>

/* Each column is brought near unit size by a power of two, which the device finds by itself. */
static PetscErrorCode ApplyToColumns(const Pass *pass, Dense r, Dense z)
{
  PC_ESSLA            *mg      = pass->mg;
  const Place         *place   = &mg->place;
  const VectorBackend *vectors = place->backend->vectors;
  const Level         *level   = &mg->levels[0];
  const PetscInt       rows = level->smoother.rows, columns = pass->columns;
  Scalars             *scalars = mg->scalars;

  PetscFunctionBegin;
  PetscCall(CyclePrepare(pass));
  for (PetscInt k = 0; k < columns; k++)
    PetscCallESSLA(vectors->largest(&place->run, rows, (const double *)r.values + k * r.column_stride, &scalars->sizes[k]));
  PetscCall(PlaceSum(place, columns, scalars->sizes));
  PetscCallESSLA(place->backend->cycle->find_gains(&place->run, columns, scalars->sizes, scalars->gains, scalars->inverse_gains));

  Blend in         = {.rows = rows, .columns = columns, .x = r, .y = row_major(level->b, columns), .y_scalar = mg->scalar, .gain = 1};
  Blend out        = {.rows = rows, .columns = columns, .x = row_major(level->x, columns), .y = z, .x_scalar = mg->scalar};
  in.column_gains  = scalars->gains;
  out.column_gains = scalars->inverse_gains;
  out.gain         = level->smoother.weight;
  PetscCallESSLA(vectors->blend(&place->run, &in));
  PetscCall(CycleRun(pass, level->smoother.weight, level->b, level->x));
  PetscCallESSLA(vectors->blend(&place->run, &out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc checks some of these, and only against its own matrix, of which the levels may hold an older copy. */
static PetscErrorCode CheckRows(const PC_ESSLA *mg, PetscInt of_input, PetscInt of_output)
{
  const PetscInt rows = mg->levels[0].smoother.rows;

  PetscFunctionBegin;
  PetscCheck(of_input == rows && of_output == rows, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "ESSLA multigrid was set up for %" PetscInt_FMT " rows on this rank, but its input has %" PetscInt_FMT
             " and its output %" PetscInt_FMT,
             rows, of_input, of_output);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After a failed set-up the result is infinite, which is how PETSc's solvers learn of it. */
static PetscErrorCode ApplyToVec(PC pc, EsslaOperation operation, Vec r, Vec z)
{
  PC_ESSLA *mg = pc->data;
  OpenVec   in, out;

  PetscFunctionBegin;
  PetscCall(HierarchyFollow(pc));
  if (*mg->cause) PetscFunctionReturn(VecSet(z, INFINITY));
  PetscCall(CheckRows(mg, r->map->n, z->map->n));
  PetscCall(PlaceOpenVec(&mg->place, r, VEC_READ, &in));
  PetscCall(PlaceOpenVec(&mg->place, z, VEC_WRITE, &out));
  const PetscErrorCode error = ApplyToColumns(&(Pass){mg, operation, 1}, row_major(in.values, 1), row_major(out.values, 1));
  PetscCall(PlaceCloseVec(&mg->place, &out));
  PetscCall(PlaceCloseVec(&mg->place, &in));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MarkColumnsFailed(Mat Z)
{
  Vec column;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < Z->cmap->N; k++) {
    PetscCall(MatDenseGetColumnVecWrite(Z, k, &column));
    PetscCall(VecSet(column, INFINITY));
    PetscCall(MatDenseRestoreColumnVecWrite(Z, k, &column));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static Dense ColumnsFrom(const OpenDense *open, PetscInt first)
{
  return (Dense){open->values + (int64_t)first * open->stride, 1, open->stride};
}

static PetscErrorCode ApplyToMat(PC pc, EsslaOperation operation, Mat R, Mat Z)
{
  PC_ESSLA      *mg    = pc->data;
  PetscErrorCode error = PETSC_SUCCESS;
  OpenDense      in, out;

  PetscFunctionBegin;
  PetscCall(HierarchyFollow(pc));
  if (*mg->cause) PetscFunctionReturn(MarkColumnsFailed(Z));
  PetscCall(CheckRows(mg, R->rmap->n, Z->rmap->n));
  PetscCall(PlaceOpenDense(&mg->place, R, VEC_READ, &in));
  PetscCall(PlaceOpenDense(&mg->place, Z, VEC_WRITE, &out));
  for (PetscInt first = 0; first < R->cmap->N && !error; first += MOST_COLUMNS)
    error = ApplyToColumns(&(Pass){mg, operation, PetscMin(R->cmap->N - first, MOST_COLUMNS)}, ColumnsFrom(&in, first),
                           ColumnsFrom(&out, first));
  PetscCall(PlaceCloseDense(&mg->place, &out));
  PetscCall(PlaceCloseDense(&mg->place, &in));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCApply_ESSLA(PC pc, Vec r, Vec z)
{
  return ApplyToVec(pc, ESSLA_NORMAL, r, z);
}

PetscErrorCode PCApplyTranspose_ESSLA(PC pc, Vec r, Vec z)
{
  return ApplyToVec(pc, ESSLA_TRANSPOSE, r, z);
}

PetscErrorCode PCMatApply_ESSLA(PC pc, Mat R, Mat Z)
{
  return ApplyToMat(pc, ESSLA_NORMAL, R, Z);
}

PetscErrorCode PCMatApplyTranspose_ESSLA(PC pc, Mat R, Mat Z)
{
  return ApplyToMat(pc, ESSLA_TRANSPOSE, R, Z);
}

PetscErrorCode PCESSLACyclesOn(PC pc, PetscLayout rows, EsslaDevice device, EsslaScalarType scalar, PetscBool *cycles)
{
  const PC_ESSLA *mg = pc->data;

  PetscFunctionBegin;
  *cycles = PETSC_FALSE;
  if (pc->ops->setup != PCSetUp_ESSLA) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCSetUp(pc));
  PetscCall(HierarchyFollow(pc));
  if (!*mg->cause && mg->place.device == device && mg->scalar == scalar) PetscCall(PetscLayoutCompare(mg->levels[0].A->rows, rows, cycles));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCESSLACycle(PC pc, double weight, PetscInt columns, const void *r, void *z)
{
  const Pass pass = {pc->data, ESSLA_NORMAL, columns};

  PetscFunctionBegin;
  PetscCall(CyclePrepare(&pass));
  PetscCall(CycleRun(&pass, weight, r, z));
  PetscFunctionReturn(PETSC_SUCCESS);
}
