/* Products through PETSc's interface, and the choice of contender. */
#include "../gpu.h"
#include "peers.h"

static PetscErrorCode Multiply(const Contender *contender, PetscInt repetitions)
{
  const Arena *arena = contender->arena;
  Mat          A     = contender->data;

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < repetitions; i++) {
    if (arena->operation == OPERATION_TRANSPOSE) PetscCall(MatMultTranspose(A, arena->x, arena->y));
    else if (arena->operation == OPERATION_ADD) PetscCall(MatMultAdd(A, arena->x, arena->z, arena->y));
    else PetscCall(MatMult(A, arena->x, arena->y));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Destroy(Contender *contender)
{
  Mat A = contender->data;

  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

PetscErrorCode MatTypeSetUp(Contender *contender, MatType type)
{
  const Arena *arena = contender->arena;
  Mat          A     = arena->aij;

  PetscFunctionBeginUser;
  if (contender->peer == PEER_AIJ) PetscCall(PetscObjectReference((PetscObject)A));
  else PetscCall(MatConvert(arena->aij, type, MAT_INITIAL_MATRIX, &A));
  contender->data    = A;
  contender->run     = Multiply;
  contender->destroy = Destroy;
  /* GAMG asks this of its prolongators, and aijcusparse is far slower without it. */
  if (arena->operation == OPERATION_TRANSPOSE) PetscCall(MatSetOption(A, MAT_FORM_EXPLICIT_TRANSPOSE, PETSC_TRUE));
  PetscFunctionReturn(0);
}

PetscErrorCode OperandCreate(const Contender *contender, Mat aij, const Csr *whole, Mat *A)
{
  const Arena *arena = contender->arena;
  const bool   gpu = arena->layout == LAYOUT_GPU, ours = (OWN_VARIANTS | BIT(PEER_ESSLA)) & BIT(contender->peer);

  PetscFunctionBeginUser;
  if (arena->layout == LAYOUT_RANKS) PetscCall(MatDuplicate(aij, MAT_COPY_VALUES, A));
  else PetscCall(CsrCreateMat(whole, arena->problem->block_size, A));
  if (ours) {
    PetscCall(MatConvert(*A, gpu ? MATESSLACUDA : MATESSLA, MAT_INPLACE_MATRIX, A));
    PetscCall(MatESSLASetThreads(*A, MachineThreads(arena->machine, arena->layout)));
  } else if (gpu) PetscCall(MatConvert(*A, MATSEQAIJCUSPARSE, MAT_INPLACE_MATRIX, A));
  if (gpu) PetscCall(GpuUpload(*A));
  PetscFunctionReturn(0);
}

PetscErrorCode ProductSetUp(Contender *contender)
{
  const Peer   peer   = contender->peer;
  const Layout layout = contender->arena->layout;
  const bool   gpu = layout == LAYOUT_GPU, threaded = SuitsThreads(layout), ranked = SuitsRanks(layout);
  const bool   blocks = contender->arena->problem->block_size > 1, symmetric = contender->arena->problem->symmetric;

  PetscFunctionBeginUser;
  switch (peer) {
  case PEER_AIJ:
  case PEER_SELL:
    if (ranked) PetscCall(MatTypeSetUp(contender, peer_names[peer]));
    break;
  case PEER_BAIJ:
    if (ranked && blocks) PetscCall(MatTypeSetUp(contender, MATBAIJ));
    break;
  case PEER_MKL:
  case PEER_MKL_SYMMETRIC:
  case PEER_MKL_BLOCK:
    if (threaded && (symmetric || peer != PEER_MKL_SYMMETRIC) && (blocks || peer != PEER_MKL_BLOCK)) PetscCall(MKLSetUp(contender));
    break;
  case PEER_AIJCUSPARSE:
    if (gpu) PetscCall(MatTypeSetUp(contender, MATSEQAIJCUSPARSE));
    break;
  case PEER_CUSPARSE_ALG1:
  case PEER_CUSPARSE_ALG2:
    if (gpu) PetscCall(CuSparseSetUp(contender));
    break;
  default: PetscCall(ESSLASetUp(contender));
  }
  PetscFunctionReturn(0);
}
