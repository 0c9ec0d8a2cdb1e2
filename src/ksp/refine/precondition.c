/* The preconditioner of the scaled matrix. Jacobi and point-block Jacobi are part of a pass, PCESSLA cycles on the method's own
   vectors, and any other gets copies in fp64. */
#include "refine.h"
#include "ksp/multigrid/inner.h"

static PetscErrorCode ApplyToVec(const Solve *s)
{
  return (s->operation == ESSLA_TRANSPOSE ? PCApplyTranspose : PCApply)(s->ksp->pc, s->essla->in, s->essla->out);
}

/* Ones in the j-th row of each block. */
static PetscErrorCode SetProbe(const Solve *s, PetscInt j)
{
  PetscScalar *probe;

  PetscFunctionBegin;
  if (s->block == 1) PetscFunctionReturn(VecSet(s->essla->in, 1));
  PetscCall(VecGetArrayWrite(s->essla->in, &probe));
  for (PetscInt top = 0; top < s->rows; top += s->block)
    for (PetscInt i = 0; i < s->block; i++) probe[top + i] = i == j;
  PetscCall(VecRestoreArrayWrite(s->essla->in, &probe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Reads the blocks by applying the PC, so that all its options hold, and so does a PC that is kept while the matrix changes. */
static PetscErrorCode ReadBlocks(Solve *s)
{
  const size_t bytes  = (size_t)s->rows * (size_t)scalar_bytes(s->sweep.scalar);
  Solve        single = *s;

  PetscFunctionBegin;
  single.columns = 1;
  PetscCallOnEachRank(s->ksp, BufferReserve(&s->essla->diagonal, s->place.device, (size_t)s->block * bytes));
  s->d = s->essla->diagonal.memory;
  for (PetscInt j = 0; j < s->block; j++) {
    PetscCall(SetProbe(s, j));
    PetscCall(ApplyToVec(s));
    PetscCall(ColumnFromVec(&single, s->essla->out, 1 / s->weight, 0, Inner(s, (const char *)s->d + (size_t)j * bytes), 0));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SetUpPreconditioner(Solve *s)
{
  PC        pc = s->ksp->pc;
  PetscBool none, jacobi, blocks, cycles = PETSC_FALSE;
  Mat       source;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCNONE, &none));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCJACOBI, &jacobi));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCPBJACOBI, &blocks));
  if (s->operation != ESSLA_TRANSPOSE) PetscCall(PCESSLACyclesOn(pc, s->matrix->rmap, s->place.device, s->sweep.scalar, &cycles));
  s->d     = NULL;
  s->block = 1;
  PetscCall(PCGetOperators(pc, NULL, &source));
  if (blocks) PetscCall(MatGetBlockSize(source, &s->block));
  s->route = cycles ? PC_CYCLED : none || jacobi || (blocks && s->block <= LARGEST_FUSED_BLOCK) ? PC_FUSED : PC_BY_PETSC;
  if (s->route == PC_FUSED && !none) PetscCall(ReadBlocks(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyToDense(const Solve *s, const void *r, void *z)
{
  KSP_ESSLA *essla = s->essla;

  PetscFunctionBegin;
  if (!essla->many_in) PetscCall(MatDuplicate(s->dense, MAT_DO_NOT_COPY_VALUES, &essla->many_in));
  if (!essla->many_out) PetscCall(MatDuplicate(s->dense, MAT_DO_NOT_COPY_VALUES, &essla->many_out));
  PetscCall(ColumnsToDense(s, Inner(s, r), essla->many_in));
  PetscCall(PCMatApply(s->ksp->pc, essla->many_in, essla->many_out));
  PetscCall(ColumnsFromDense(s, essla->many_out, 1 / s->weight, Inner(s, z)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A null space is removed before z is rounded, since a factorisation may have put huge multiples of it there. */
static PetscErrorCode ApplyByPETSc(const Solve *s, const void *r, void *z)
{
  PetscFunctionBegin;
  if (s->columns > 1 && !s->null_space && s->operation != ESSLA_TRANSPOSE) PetscFunctionReturn(ApplyToDense(s, r, z));
  for (PetscInt column = 0; column < s->columns; column++) {
    PetscCall(ColumnToVec(s, Inner(s, r), column, s->essla->in));
    PetscCall(ApplyToVec(s));
    if (s->null_space) PetscCall(MatNullSpaceRemove(s->null_space, s->essla->out));
    PetscCall(ColumnFromVec(s, s->essla->out, 1 / s->weight, 0, Inner(s, z), column));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The combination, with the preconditioner as its D. Unless that is fused and diagonal, z must be kept. */
PetscErrorCode CombineAndPrecondition(Solve *s, Combination job)
{
  PetscFunctionBegin;
  if (s->route == PC_FUSED) {
    job.d     = s->d;
    job.block = s->block;
    PetscFunctionReturn(Combine(s, job));
  }
  if (job.factors)
    PetscCall(Combine(s, (Combination){.y = job.y, .factors = job.factors, .x = job.x, .terms = job.terms, .count = job.count}));
  if (s->route == PC_CYCLED) PetscCall(PCESSLACycle(s->ksp->pc, s->weight, s->columns, job.y, job.z));
  else PetscCall(ApplyByPETSc(s, job.y, job.z));
  if (job.sums) PetscCall(Combine(s, (Combination){.y = job.y, .z = job.z, .z_is_given = true, .u = job.u, .sums = job.sums}));
  PetscFunctionReturn(PETSC_SUCCESS);
}
