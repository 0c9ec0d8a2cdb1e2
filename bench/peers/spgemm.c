/* MatMatMult and MatPtAP with sparse operands, the first time or with reuse, and the choice of contender. */
#include "peers.h"

typedef struct {
  Mat A, P, C;
} Product;

static PetscErrorCode Multiply(Product *product, MatReuse reuse)
{
  const PetscErrorCode error = product->P ? MatPtAP(product->A, product->P, reuse, PETSC_DEFAULT, &product->C)
                                          : MatMatMult(product->A, product->A, reuse, PETSC_DEFAULT, &product->C);

  /* After a failure aijcusparse's result holds pointers that were never set, so destroying it could end the run. */
  if (error) product->C = NULL;
  return error;
}

static PetscErrorCode Run(const Contender *contender, PetscInt repetitions)
{
  Product *product = contender->data;

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < repetitions; i++) PetscCall(Multiply(product, product->C ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX));
  PetscFunctionReturn(0);
}

static PetscErrorCode Clear(Product *product)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&product->C));
  PetscCall(MatDestroy(&product->P));
  PetscCall(MatDestroy(&product->A));
  PetscFunctionReturn(0);
}

/* New operands too, since the old ones may keep a transpose or an analysis. */
static PetscErrorCode StartAfresh(const Contender *contender)
{
  const Arena *arena   = contender->arena;
  Product     *product = contender->data;

  PetscFunctionBeginUser;
  PetscCall(Clear(product));
  PetscCall(OperandCreate(contender, arena->aij, &arena->problem->matrix, &product->A));
  if (arena->prolongator) PetscCall(OperandCreate(contender, arena->prolongator, &arena->problem->prolongator, &product->P));
  PetscFunctionReturn(0);
}

/* As in a Newton step, PETSc sees new values in A. They are the old ones, which the reference and the other contenders share. */
static PetscErrorCode ChangeValues(const Contender *contender)
{
  const Product *product = contender->data;

  PetscFunctionBeginUser;
  PetscCall(MatScale(product->A, -1));
  PetscCall(MatScale(product->A, -1));
  PetscCall(MatZeroEntries(product->C));
  PetscFunctionReturn(0);
}

static PetscErrorCode Check(const Contender *contender, char cause[CAUSE_LENGTH])
{
  return ArenaCheckMat(contender->arena, ((const Product *)contender->data)->C, cause);
}

static PetscErrorCode Destroy(Contender *contender)
{
  PetscFunctionBeginUser;
  PetscCall(Clear(contender->data));
  PetscCall(PetscFree(contender->data));
  PetscFunctionReturn(0);
}

static PetscErrorCode MatProductSetUp(Contender *contender, bool first)
{
  Product *product;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&product));
  contender->data    = product;
  contender->run     = Run;
  contender->reset   = first ? StartAfresh : ChangeValues;
  contender->check   = Check;
  contender->destroy = Destroy;
  if (first) PetscFunctionReturn(0);
  PetscCall(StartAfresh(contender));
  PetscCall(Multiply(product, MAT_INITIAL_MATRIX));
  PetscFunctionReturn(0);
}

PetscErrorCode SpGEMMSetUp(Contender *contender)
{
  const Peer   peer   = contender->peer;
  const Layout layout = contender->arena->layout;
  const bool   first = FIRST_PRODUCTS & BIT(contender->arena->operation), square = contender->arena->operation == OPERATION_SQUARE;

  PetscFunctionBeginUser;
  if (SuitsPetscType(peer, layout)) PetscCall(MatProductSetUp(contender, first));
  if (peer == PEER_MKL && square && SuitsThreads(layout)) PetscCall(MKLSpGEMMSetUp(contender));
  if (peer == PEER_GRAPHBLAS && square && SuitsThreads(layout)) PetscCall(GraphBLASSetUp(contender));
  if (peer == PEER_CUSPARSE && square && layout == LAYOUT_GPU) PetscCall(CuSparseSpGEMMSetUp(contender));
  /* On the GPU only the core interface can tell the peak of memory, so it enters for the triple product too. */
  if (peer == PEER_ESSLA_CORE && (layout == LAYOUT_GPU ? first : square && SuitsThreads(layout))) PetscCall(CoreSpGEMMSetUp(contender));
  PetscFunctionReturn(0);
}
