/* The operator of a Mat, which its solvers share, kept current. */
#include "core/matrix.h"
#include "operator.h"

static const char OPERATOR[] = "ESSLA operator";

typedef enum { UNCHANGED, NEW_VALUES, NEW_PATTERN } Change;

PetscBool MatHasOperator(Mat M)
{
  return MatESSLACanInstall(M);
}

static PetscErrorCode Disown(void *argument)
{
  Operator *A = ContainerPointer(argument);

  PetscFunctionBegin;
  A->kept_by_mat = PETSC_FALSE;
  if (A->users == 0) PetscCall(PetscFree(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateShared(Mat M, Operator **A)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(A));
  (*A)->kept_by_mat = PETSC_TRUE;
  PetscCall(MatESSLAAttach(M, OPERATOR, *A, Disown));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All ranks have one, or none has. */
static PetscErrorCode GetShared(Mat M, Operator **A)
{
  PetscFunctionBegin;
  PetscCall(MatESSLAFindAttached(M, OPERATOR, (void **)A));
  if (*A) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscErrorCode error = MatESSLAAgree(PetscObjectComm((PetscObject)M), CreateShared(M, A));
  if (error) PetscCall(PetscObjectCompose((PetscObject)M, OPERATOR, NULL));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether a packed copy shows that the values were written without PETSc knowing. */
static PetscBool ValuesMoved(const Operator *A, int block)
{
  for (int scalar = 0; scalar < SOLVER_SCALARS; scalar++) {
    const EsslaMatrix *core = A->cores[scalar][block];
    if (!core || !core->backend->values_moved) continue;
    for (const Operand *operand = core->operands; operand < core->operands + 2; operand++)
      if (operand->is_loaded && core->backend->values_moved(&operand->csr, &operand->plan)) return PETSC_TRUE;
  }
  return PETSC_FALSE;
}

static Change ChangeOf(const Operator *A, int block, const MatESSLAArrays *now)
{
  const MatESSLAArrays *seen = &A->seen[block];

  if (!MatESSLASamePattern(now, seen)) return NEW_PATTERN;
  return now->state != seen->state || now->values != seen->values || ValuesMoved(A, block) ? NEW_VALUES : UNCHANGED;
}

static PetscErrorCode DescribeBlocks(const Mat blocks[BLOCKS], const MatESSLAArrays now[BLOCKS], Operator *A, Csr csr[BLOCKS])
{
  MatInfo info;

  PetscFunctionBegin;
  for (int k = 0; k < BLOCKS && blocks[k]; k++) {
    PetscCall(MatGetInfo(blocks[k], MAT_LOCAL, &info));
    PetscCall(MatESSLANarrowArrays(&now[k], &A->narrow_patterns[k], &csr[k]));
    csr[k].entries = (int32_t)info.nz_used;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakePattern(Mat M, const Mat blocks[BLOCKS], const MatESSLAArrays now[BLOCKS], Operator *A)
{
  const PetscInt *ghost_columns = NULL;
  Csr             csr[BLOCKS]   = {0};
  Place           place;

  PetscFunctionBegin;
  memset(A->seen, 0, sizeof A->seen);
  PetscCallOnEachRank(M, DescribeBlocks(blocks, now, A, csr));
  if (blocks[REMOTE]) PetscCall(MatMPIAIJGetSeqAIJ(M, NULL, NULL, &ghost_columns));
  PetscCall(PlaceOfMat(M, MatESSLACurrentDevice(M), &place));
  PetscCall(OperatorSetPattern(A, &place, M->rmap, M->cmap, csr, ghost_columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New settings start it afresh. */
static PetscErrorCode FollowSettings(Mat M, Operator *A, int *change)
{
  Mat_ESSLA *context;

  PetscFunctionBegin;
  PetscCall(MatESSLAFindContext(M, &context));
  if (context && memcmp(context->settings, A->place.settings, sizeof context->settings) != 0) *change = NEW_PATTERN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Update(Mat M, Operator *A)
{
  const EsslaDevice device      = MatESSLACurrentDevice(M);
  MatESSLAArrays    now[BLOCKS] = {0};
  Mat               blocks[BLOCKS];
  int               change = !A->rows ? NEW_PATTERN : A->outer_state != ((PetscObject)M)->state ? NEW_VALUES : UNCHANGED;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetBlocks(M, blocks));
  for (int k = 0; k < BLOCKS && blocks[k]; k++) {
    PetscCall(MatESSLAGetArrays(blocks[k], device, NULL, &now[k]));
    change = PetscMax(change, (int)ChangeOf(A, k, &now[k]));
  }
  PetscCall(FollowSettings(M, A, &change));
  if (M->rmap->size > 1) PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_INT, MPI_MAX, PetscObjectComm((PetscObject)M)));
  if (change == NEW_PATTERN) PetscCall(TakePattern(M, blocks, now, A));
  if (change == NEW_VALUES) {
    for (int k = 0; k < BLOCKS; k++)
      if (A->blocks[k].columns > 0) A->blocks[k].value = now[k].values;
    PetscCall(OperatorValuesChanged(A));
  }
  memcpy(A->seen, now, sizeof now);
  A->outer_state = ((PetscObject)M)->state;
  PlaceFollowStream(&A->place);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorFollow(Mat M, Operator **A)
{
  Operator *shared = NULL;

  PetscFunctionBegin;
  PetscCheck(M->assembled, PetscObjectComm((PetscObject)M), PETSC_ERR_ARG_WRONGSTATE,
             "The matrix is not assembled: call MatAssemblyBegin() and MatAssemblyEnd() before solving with it");
  PetscCall(GetShared(M, &shared));
  if (shared != *A) {
    PetscCall(OperatorRelease(A));
    *A = shared;
    shared->users++;
  }
  PetscCall(Update(M, shared));
  PetscFunctionReturn(PETSC_SUCCESS);
}
