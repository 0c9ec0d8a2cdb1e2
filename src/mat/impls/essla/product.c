/* Finding who computes a MatProduct: ESSLA if an operand is its own and it takes the product, and otherwise whom PETSc would choose. */
#include "esslaimpl.h"

int MatESSLAGetOperands(Mat C, Mat operands[3])
{
  operands[0] = C->product->A;
  operands[1] = C->product->B;
  operands[2] = C->product->C;
  return C->product->type == MATPRODUCT_ABC && operands[2] ? 3 : 2;
}

/* How many of a product's operands are of each kind. */
typedef struct {
  int all, aij, essla, dense;
} Kinds;

static Kinds CountKinds(Mat C)
{
  Mat   operands[3];
  Kinds kinds = {.all = MatESSLAGetOperands(C, operands)};

  for (int k = 0; k < kinds.all; k++) {
    if (MatESSLAIsDense(operands[k])) kinds.dense++;
    if (!MatESSLACanInstall(operands[k])) continue;
    kinds.aij++;
    if (MatIsESSLA(operands[k])) kinds.essla++;
  }
  return kinds;
}

/* ESSLA takes a product by setting its symbolic phase. */
PetscErrorCode MatESSLAOfferProduct(Mat C)
{
  const Kinds kinds = CountKinds(C);

  PetscFunctionBegin;
  if (kinds.essla == 0) essla_package.tally[TALLY_PLAIN_PRODUCTS] += kinds.aij > 0;
  else if (kinds.aij == kinds.all) PetscCall(MatProductSetFromOptions_ESSLA_Sparse(C));
  else if (kinds.all == 2 && kinds.dense == 1) PetscCall(MatProductSetFromOptions_ESSLA_Dense(C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The operation that MatProductSetFromOptions_ESSLA() stands in for. */
static PetscErrorCode GetOriginal(Mat A, MatESSLAMethod **original)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  *original = MatESSLAOriginalProducts_MPIDense();
  if (MatESSLAIsDense(A)) PetscFunctionReturn(PETSC_SUCCESS);
  if (!MatESSLAIsParallel(A) && MatESSLACurrentDevice(A) == ESSLA_DEVICE_CPU) PetscCall(MatESSLAGetHostParent(A, &parent));
  else PetscCall(MatESSLAGetParent(A, &parent));
  *original = parent->ops.productsetfromoptions;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc calls the operands' operation only if they all have the same. So plain AIJ and parallel dense matrices get ours too, and this
   calls their own on the same condition. */
PetscErrorCode MatESSLAOfferToPETSc(Mat C)
{
  Mat             operands[3];
  const int       count = MatESSLAGetOperands(C, operands);
  MatESSLAMethod *first, *other;

  PetscFunctionBegin;
  PetscCall(GetOriginal(operands[0], &first));
  for (int k = 1; k < count; k++) {
    PetscCall(GetOriginal(operands[k], &other));
    if (other != first) PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(first(C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatProductSetFromOptions_ESSLA(Mat C)
{
  PetscFunctionBegin;
  PetscCall(MatESSLAOfferProduct(C));
  if (!C->ops->productsymbolic) PetscCall(MatESSLAOfferToPETSc(C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For any AIJ matrix, since a plain one may be multiplied by one of ESSLA's. PETSc's converter to the GPU would undo it. */
PetscErrorCode MatESSLAWatchProducts(Mat A, const MatESSLAParent *parent)
{
  PetscFunctionBegin;
  A->ops->productsetfromoptions = MatProductSetFromOptions_ESSLA;
  if (!parent->parallel) PetscCall(MatESSLAWatchDenseProducts(A, parent));
  if (parent->convert_to_cuda)
    PetscCall(PetscObjectComposeFunction((PetscObject)A, MatESSLAToCUDAName(parent), MatConvert_WrappedAIJ_AIJCUSPARSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Calls the function of that name on the first operand that has one, other than ours. */
static PetscErrorCode TryOperands(Mat C, const char name[])
{
  Mat             operands[3];
  const int       count = MatESSLAGetOperands(C, operands);
  MatESSLAMethod *found = NULL;

  PetscFunctionBegin;
  for (int k = 0; k < count && !found; k++) {
    PetscCall(PetscObjectQueryFunction((PetscObject)operands[k], name, &found));
    if (found == MatProductSetFromOptions_ESSLA_AnyType) found = NULL;
  }
  if (found) PetscCall(found(C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc comes here when it knows no product for the operands' names. Repeat its search with AIJ's name in place of ESSLA's,
   then ask the other operands, since PETSc asks only the first that offers. */
PetscErrorCode MatProductSetFromOptions_ESSLA_AnyType(Mat C)
{
  char            name[256] = "MatProductSetFromOptions_";
  Mat             operands[3];
  const int       count = MatESSLAGetOperands(C, operands);
  MatESSLAParent *parent;

  PetscFunctionBegin;
  for (int k = 0; k < count; k++) {
    MatType type = ((PetscObject)operands[k])->type_name;
    if (MatESSLAIsNamed(operands[k])) {
      PetscCall(MatESSLAGetParent(operands[k], &parent));
      type = parent->name;
    }
    PetscCall(PetscStrlcat(name, type, sizeof name));
    PetscCall(PetscStrlcat(name, k + 1 < count ? "_" : "_C", sizeof name));
  }
  PetscCall(TryOperands(C, name));
  if (!C->ops->productsymbolic) PetscCall(TryOperands(C, "MatProductSetFromOptions_anytype_C"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductSetFromOptions_MPIAIJESSLA_Host(Mat C)
{
  MatESSLAParent *host;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetHostParent(C->product->A, &host));
  PetscCall(host->ops.productsetfromoptions(C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc has no parallel product of a GPU matrix and a host one. -dm_mat_type esslacuda asks for it, since a DMDA then makes
   plain interpolations. AIJ's own product serves. */
PetscErrorCode MatESSLAOfferMixedProducts(Mat A, PetscBool offer)
{
  MatESSLAMethod *method = offer ? MatProductSetFromOptions_MPIAIJESSLA_Host : NULL;

  PetscFunctionBegin;
  PetscCall(PetscObjectComposeFunction((PetscObject)A, "MatProductSetFromOptions_mpiaijcusparse_mpiaij_C", method));
  PetscCall(PetscObjectComposeFunction((PetscObject)A, "MatProductSetFromOptions_mpiaij_mpiaijcusparse_C", method));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsCUSPARSE(Mat A, PetscBool *is)
{
  return PetscObjectTypeCompareAny((PetscObject)A, is, MATSEQAIJCUSPARSE, MATMPIAIJCUSPARSE, "");
}

/* A product is giving its result the type aijcusparse. If an operand is ESSLA then so is the result, and so are the other
   operands of that type: GAMG makes its prolongators from a type's name alone, and they first meet ESSLA here. */
PetscErrorCode MatESSLAInheritFromOperands(Mat C)
{
  Mat       operands[3], source = NULL;
  const int count = MatESSLAGetOperands(C, operands);
  PetscBool cusparse;

  PetscFunctionBegin;
  for (int k = 0; k < count && !source; k++)
    if (operands[k] && MatIsESSLA(operands[k])) source = operands[k];
  if (!source) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAInherit(source, C));
  for (int k = 0; k < count; k++) {
    PetscCall(IsCUSPARSE(operands[k], &cusparse));
    if (cusparse && !MatIsESSLA(operands[k])) PetscCall(MatESSLAInherit(source, operands[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
