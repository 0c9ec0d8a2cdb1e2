/* Distributed fused products. The rank's own block runs while the halo travels, and the ghosts' part is then added. */
#include "ghosts.h"

static size_t RowBytes(EsslaScalarType scalar, PetscInt columns)
{
  return (size_t)scalar_bytes(scalar) * (size_t)columns;
}

static PetscErrorCode Prepare(Operator *A, EsslaOperation operation, EsslaScalarType scalar, PetscInt columns, PetscInt expected_products)
{
  const PetscBool collects = (PetscBool)(A->ghosts && operation == ESSLA_TRANSPOSE);

  PetscFunctionBegin;
  if (A->ghosts) PetscCall(GhostsReserve(&A->place, A->ghosts, RowBytes(scalar, columns)));
  if (collects && !A->collector.value) PetscCall(GhostsMakeCollector(&A->place, A->ghosts, A->columns->n, &A->collector));
  for (int part = 0; part < (collects ? PARTS_OF_OPERATOR : BLOCKS); part++) {
    EsslaMatrix *core;
    PetscCall(OperatorGetCore(A, scalar, part, &core));
    if (core) PetscCallESSLA(essla_prepare_fused(core, part == COLLECTOR ? ESSLA_NORMAL : operation, scalar, columns, expected_products));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorPrepare(Operator *A, EsslaOperation operation, EsslaScalarType scalar, PetscInt columns, PetscInt expected_products)
{
  return MatESSLAAgree(A->place.comm, Prepare(A, operation, scalar, columns, expected_products));
}

static PetscErrorCode MultiplyPart(Operator *A, int part, EsslaOperation operation, const Fused *product)
{
  EsslaMatrix *core;

  PetscFunctionBegin;
  PetscCall(OperatorGetCore(A, product->scalar, part, &core));
  if (core) PetscCallESSLA(essla_multiply_fused(core, operation, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds to the product's y, and to its dots, what `part` makes of the rows that came. */
static PetscErrorCode AddArrivals(Operator *A, int part, double weight, const Neighbours *from, const Fused *product)
{
  Fused rest = *product;

  PetscFunctionBegin;
  if (from->count == 0) PetscFunctionReturn(PETSC_SUCCESS);
  rest.x      = from->rows;
  rest.weight = weight;
  rest.b      = NULL;
  rest.own    = 0;
  rest.z      = product->y;
  rest.keep   = 1;
  if (product->w) rest.dots += product->columns;
  PetscCall(MultiplyPart(A, part, ESSLA_NORMAL, &rest));
  if (!product->w) PetscFunctionReturn(PETSC_SUCCESS);
  const Blend sum = {
      .rows = product->columns, .columns = 1, .x = row_major(rest.dots, 1), .y = row_major(product->dots, 1), .gain = 1, .keep = 1};
  PetscCallESSLA(A->place.backend->vectors->blend(&A->place.run, &sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorMultiply(Operator *A, EsslaOperation operation, const Fused *product)
{
  const size_t bytes  = RowBytes(product->scalar, product->columns);
  const int    side   = operation == ESSLA_NORMAL ? READERS : OWNERS;
  Ghosts      *ghosts = A->ghosts;

  PetscFunctionBegin;
  if (!ghosts) PetscFunctionReturn(MultiplyPart(A, LOCAL, operation, product));
  PetscCheck(bytes <= ghosts->room && (operation == ESSLA_NORMAL || A->collector.value), PETSC_COMM_SELF, PETSC_ERR_ORDER,
             "The operator was not prepared for this product");
  if (operation == ESSLA_NORMAL) PetscCall(GhostsGather(&A->place, ghosts, bytes, product->x));
  else {
    const Fused to_owners = plain_product(product->scalar, product->columns, product->weight, product->x, ghosts->sides[OWNERS].rows);
    PetscCall(MultiplyPart(A, REMOTE, operation, &to_owners));
  }
  PetscErrorCode error = GhostsSendBegin(&A->place, ghosts, side, bytes);
  if (!error) error = MultiplyPart(A, LOCAL, operation, product);
  PetscCall(GhostsSendEnd(&A->place, ghosts, side, bytes));
  PetscCall(error);
  if (operation == ESSLA_NORMAL) PetscCall(AddArrivals(A, REMOTE, product->weight, &ghosts->sides[OWNERS], product));
  else PetscCall(AddArrivals(A, COLLECTOR, 1, &ghosts->sides[READERS], product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Fetch(const Place *place, Ghosts *ghosts, size_t bytes, void *of_ghosts)
{
  const Neighbours *owners = &ghosts->sides[OWNERS];

  PetscFunctionBegin;
  PetscCall(GhostsSend(place, ghosts, READERS, bytes));
  PetscCallESSLA(place->backend->copy(&place->run, of_ghosts, owners->rows, (size_t)RowsOf(owners) * bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorFetchGhosts(Operator *A, size_t bytes, const void *owned, void *of_ghosts)
{
  const Place *place = &A->place;

  PetscFunctionBegin;
  if (!A->ghosts) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAAgree(place->comm, GhostsReserve(place, A->ghosts, bytes)));
  PetscCall(MatESSLAAgree(place->comm, GhostsGather(place, A->ghosts, bytes, owned)));
  PetscCall(MatESSLAAgree(place->comm, Fetch(place, A->ghosts, bytes, of_ghosts)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
