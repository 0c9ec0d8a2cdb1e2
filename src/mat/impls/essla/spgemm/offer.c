/* Which sparse products ESSLA takes: all that it can, unless the user asks for one of PETSc's ways. */
#include "spgemm.h"

/* MatMatMult() and its like each have options of their own. */
static const char *const option_stems[] = {[MATPRODUCT_AB] = "matmatmult",       [MATPRODUCT_AtB] = "mattransposematmult",
                                           [MATPRODUCT_ABt] = "matmattransmult", [MATPRODUCT_PtAP] = "matptap",
                                           [MATPRODUCT_RARt] = "matrart",        [MATPRODUCT_ABC] = "matmatmatmult"};

typedef enum { ASKS_NOTHING, ASKS_FOR_SPAMM, ASKS_FOR_PETSC } Request;

/* A triple product has no approximate form, nor has a complex one. An exact one meets any goal. */
static PetscErrorCode ReadRequest(Mat C, Request *request)
{
  const Mat_Product *product = C->product;
  PetscObject        object  = (PetscObject)C;
  const char        *stem    = product->api_user ? option_stems[product->type] : "mat_product_algorithm";
  char               option[64], algorithm[64] = "";
  PetscBool          on_host = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(option, sizeof option, "-%s%s", stem, product->api_user ? "_via" : ""));
  PetscCall(PetscOptionsGetString(object->options, object->prefix, option, algorithm, sizeof algorithm, NULL));
  PetscCall(PetscSNPrintf(option, sizeof option, "-%s_backend_cpu", stem));
  if (MatESSLACurrentDevice(product->A) == ESSLA_DEVICE_CUDA)
    PetscCall(PetscOptionsGetBool(object->options, object->prefix, option, &on_host, NULL));
  const char *name      = *algorithm ? algorithm : product->alg;
  const bool  is_double = product->type == MATPRODUCT_AB || product->type == MATPRODUCT_AtB || product->type == MATPRODUCT_ABt;
  if (strcmp(name, MATPRODUCTALGORITHMSPAMM) == 0) *request = is_double ? ASKS_FOR_SPAMM : ASKS_NOTHING;
  else *request = on_host || strcmp(name, MATPRODUCTALGORITHMDEFAULT) != 0 ? ASKS_FOR_PETSC : ASKS_NOTHING;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's algorithms form products of their own, and a user who names one expects those to be PETSc's too. */
static PetscBool within_named_algorithm;

static PetscErrorCode MatProductSymbolic_NamedAlgorithm(Mat C)
{
  PetscFunctionBegin;
  C->ops->productsymbolic = NULL;
  PetscCall(MatESSLAOfferToPETSc(C));
  PetscCheck(C->ops->productsymbolic, PetscObjectComm((PetscObject)C), PETSC_ERR_SUP, "PETSc has no product of these operands");
  within_named_algorithm     = PETSC_TRUE;
  const PetscErrorCode error = C->ops->productsymbolic(C);
  within_named_algorithm     = PETSC_FALSE;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UseNamedAlgorithm(Mat C)
{
  PetscFunctionBegin;
  essla_package.tally[TALLY_OTHER_ALGORITHM]++;
  PetscCall(MatESSLAOfferToPETSc(C));
  if (C->ops->productsymbolic) C->ops->productsymbolic = MatProductSymbolic_NamedAlgorithm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Every operand is AIJ, and one at least is ESSLA. Leaving the symbolic phase unset leaves the product to PETSc. */
PetscErrorCode MatProductSetFromOptions_ESSLA_Sparse(Mat C)
{
  Mat       operands[3];
  const int count   = MatESSLAGetOperands(C, operands);
  Request   request = ASKS_NOTHING;

  PetscFunctionBegin;
  if (within_named_algorithm || C->structure_only) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < count; k++)
    if (operands[k]->structure_only || MatESSLAIsParallel(operands[k]) != MatESSLAIsParallel(operands[0]))
      PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ReadRequest(C, &request));
  if (request == ASKS_FOR_PETSC) PetscCall(UseNamedAlgorithm(C));
  else C->ops->productsymbolic = MatProductSymbolic_ESSLA_Sparse;
#if defined(PETSC_USE_COMPLEX)
  essla_package.tally[TALLY_EXACT_INSTEAD] += request == ASKS_FOR_SPAMM;
#else
  if (request == ASKS_FOR_SPAMM) C->ops->productsymbolic = MatProductSymbolic_SpAMM;
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char *NameOfMAIJProducts(PetscBool parallel)
{
  return parallel ? "MatProductSetFromOptions_mpiaij_mpimaij_C" : "MatProductSetFromOptions_seqaij_seqmaij_C";
}

/* P' A P, where P interpolates a DMDA with several fields. A parallel P becomes AIJ for good, as it does in PETSc's own product. */
static PetscErrorCode MatProductSetFromOptions_ESSLA_MAIJ(Mat C)
{
  Mat             A = C->product->A, P = C->product->B;
  Request         request = ASKS_NOTHING;
  MatESSLAMethod *theirs;

  PetscFunctionBegin;
  if (MatESSLACanInstall(P)) PetscFunctionReturn(PETSC_SUCCESS); /* PETSc asks again after P's conversion */
  PetscCall(ReadRequest(C, &request));
  if (request == ASKS_FOR_PETSC || within_named_algorithm || C->product->type != MATPRODUCT_PtAP || !MatIsESSLA(A)) {
    PetscCall(PetscObjectQueryFunction((PetscObject)P, NameOfMAIJProducts(MatESSLAIsParallel(A)), &theirs));
    if (theirs) PetscCall(theirs(C));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (MatESSLAIsParallel(A)) PetscCall(MatConvert(P, MATMPIAIJ, MAT_INPLACE_MATRIX, &P));
  C->ops->productsymbolic = MatProductSymbolic_ESSLA_Sparse;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A DMDA converts its interpolation for the GPU only if its matrix type starts with "aij", which esslacuda does not. */
static PetscErrorCode MatProductSetFromOptions_ESSLACUDA_MAIJ(Mat C)
{
  Mat             P = C->product->B;
  MatESSLAParent *parent;

  PetscFunctionBegin;
  if (MatESSLACanInstall(P)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAGetParent(C->product->A, &parent));
  PetscCall(MatConvert(P, parent->name, MAT_INPLACE_MATRIX, &P));
  PetscCall(MatProductSetFromOptions(C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc asks the first operand before the MAIJ matrix. */
PetscErrorCode MatESSLAOfferMAIJProducts(Mat A, const MatESSLAParent *parent, PetscBool offer)
{
  MatESSLAMethod *on_host = offer ? MatProductSetFromOptions_ESSLA_MAIJ : NULL;
  MatESSLAMethod *on_gpu  = offer ? MatProductSetFromOptions_ESSLACUDA_MAIJ : NULL;
  const char     *gpu_name =
      parent->parallel ? "MatProductSetFromOptions_mpiaijcusparse_mpimaij_C" : "MatProductSetFromOptions_seqaijcusparse_seqmaij_C";

  PetscFunctionBegin;
  PetscCall(PetscObjectComposeFunction((PetscObject)A, NameOfMAIJProducts(parent->parallel), on_host));
  PetscCall(PetscObjectComposeFunction((PetscObject)A, gpu_name, on_gpu));
  PetscFunctionReturn(PETSC_SUCCESS);
}
