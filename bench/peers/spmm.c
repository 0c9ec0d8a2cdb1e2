/* MatMatMult with a dense operand and reuse, and the choice of contender. */
#include "peers.h"

typedef struct {
  Mat A, X, Y;
} Product;

EsslaLayout SpMMLayout(const Contender *contender)
{
  const unsigned by_rows = BIT(PEER_MKL_ROWS) | BIT(PEER_CUSPARSE_ROWS) | BIT(PEER_ESSLA_CORE) | BIT(PEER_SWEEP);

  return by_rows & BIT(contender->peer) ? ESSLA_ROW_MAJOR : ESSLA_COLUMN_MAJOR;
}

static PetscErrorCode Multiply(const Contender *contender, PetscInt repetitions)
{
  Product *product = contender->data;

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < repetitions; i++) PetscCall(MatMatMult(product->A, product->X, MAT_REUSE_MATRIX, PETSC_DEFAULT, &product->Y));
  PetscFunctionReturn(0);
}

static PetscErrorCode Destroy(Contender *contender)
{
  Product *product = contender->data;

  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&product->Y));
  PetscCall(MatDestroy(&product->X));
  PetscCall(MatDestroy(&product->A));
  PetscCall(PetscFree(product));
  PetscFunctionReturn(0);
}

static PetscErrorCode WrapDense(const Arena *arena, int32_t rows, void *values, Mat *wrapper)
{
  PetscFunctionBeginUser;
#if PetscDefined(HAVE_CUDA)
  if (arena->layout == LAYOUT_GPU)
    PetscCall(MatCreateDenseCUDA(arena->comm, rows, PETSC_DECIDE, PETSC_DETERMINE, arena->dense.columns, values, wrapper));
#endif
  if (arena->layout != LAYOUT_GPU)
    PetscCall(MatCreateDense(arena->comm, rows, PETSC_DECIDE, PETSC_DETERMINE, arena->dense.columns, values, wrapper));
  PetscCall(MatAssemblyBegin(*wrapper, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*wrapper, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

static PetscErrorCode Prepare(const Contender *contender)
{
  const Arena   *arena   = contender->arena;
  const Product *product = contender->data;
  double         start, end;

  PetscFunctionBeginUser;
  PetscCall(MachineClock(arena->machine, arena->layout, &start));
  PetscCall(MatESSLAPrepareDense(product->A, ESSLA_NORMAL, product->X));
  PetscCall(MachineClock(arena->machine, arena->layout, &end));
  contender->timing->preparation_seconds = end - start;
  PetscFunctionReturn(0);
}

static PetscErrorCode Check(const Contender *contender, char cause[CAUSE_LENGTH])
{
  return DenseCheck(&contender->arena->dense, SpMMLayout(contender), cause);
}

/* A workspace may grow at any product, so it is counted after them. */
static PetscErrorCode CheckAndCount(const Contender *contender, char cause[CAUSE_LENGTH])
{
  double    *bytes = &contender->timing->memory_bytes;
  PetscInt64 count;

  PetscFunctionBeginUser;
  PetscCall(MatESSLAGetCount(((const Product *)contender->data)->A, ESSLA_NORMAL, ESSLA_COUNT_SPMM_WORKSPACE_BYTES, &count));
  *bytes = (double)count;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, bytes, 1, MPI_DOUBLE, MPI_SUM, contender->arena->comm));
  PetscCall(Check(contender, cause));
  PetscFunctionReturn(0);
}

/* Y gets its product here. Left to MatMatMult, a matrix that the caller made would repeat the symbolic phase at every call. */
static PetscErrorCode MatProductSetUp(Contender *contender)
{
  const Arena *arena = contender->arena;
  Product     *product;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&product));
  contender->data    = product;
  contender->run     = Multiply;
  contender->destroy = Destroy;
  PetscCall(OperandCreate(contender, arena->aij, &arena->own, &product->A));
  PetscCall(WrapDense(arena, arena->dense.inputs, arena->dense.x, &product->X));
  PetscCall(WrapDense(arena, arena->dense.outputs, arena->dense.y, &product->Y));
  PetscCall(MatProductCreateWithMat(product->A, product->X, NULL, product->Y));
  PetscCall(MatProductSetType(product->Y, MATPRODUCT_AB));
  PetscCall(MatProductSetFromOptions(product->Y));
  PetscCall(MatProductSymbolic(product->Y));
  if (contender->peer == PEER_ESSLA) {
    contender->check = CheckAndCount;
    PetscCall(Prepare(contender));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode SpMMSetUp(Contender *contender)
{
  const unsigned peer   = BIT(contender->peer);
  const Layout   layout = contender->arena->layout;

  PetscFunctionBeginUser;
  contender->check = Check;
  if (SuitsPetscType(contender->peer, layout) && contender->arena->operation == OPERATION_SPMM) PetscCall(MatProductSetUp(contender));
  if (peer & MKL_SPMM_PEERS && SuitsThreads(layout)) PetscCall(MKLSpMMSetUp(contender));
  if (peer & CUSPARSE_SPMM_PEERS && layout == LAYOUT_GPU) PetscCall(CuSparseSpMMSetUp(contender));
  if (peer & (CORE_ENTRANTS | BIT(PEER_SWEEP)) && layout != LAYOUT_RANKS) PetscCall(CoreSpMMSetUp(contender));
  PetscFunctionReturn(0);
}
