/* Which sparse products ESSLA takes: all that it can, unless the user asks for one of PETSc's ways. */
#include "spgemm.h"

/* MatMatMult() and its like each have options of their own. */
static const char *const option_stems[] = {[MATPRODUCT_AB] = "matmatmult",       [MATPRODUCT_AtB] = "mattransposematmult",
                                           [MATPRODUCT_ABt] = "matmattransmult", [MATPRODUCT_PtAP] = "matptap",
                                           [MATPRODUCT_RARt] = "matrart",        [MATPRODUCT_ABC] = "matmatmatmult"};

static PetscErrorCode AsksForPETSc(Mat C, PetscBool *asks)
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
  *asks = (PetscBool)(on_host || strcmp(*algorithm ? algorithm : product->alg, MATPRODUCTALGORITHMDEFAULT) != 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Every operand is AIJ, and one at least is ESSLA. Leaving the symbolic phase unset leaves the product to PETSc. */
PetscErrorCode MatProductSetFromOptions_ESSLA_Sparse(Mat C)
{
  Mat       operands[3];
  const int count = MatESSLAGetOperands(C, operands);
  PetscBool asks  = PETSC_FALSE;

  PetscFunctionBegin;
  if (C->structure_only) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < count; k++)
    if (operands[k]->structure_only || MatESSLAIsParallel(operands[k]) != MatESSLAIsParallel(operands[0]))
      PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AsksForPETSc(C, &asks));
  if (asks) essla_package.tally[TALLY_OTHER_ALGORITHM]++;
  else C->ops->productsymbolic = MatProductSymbolic_ESSLA_Sparse;
  PetscFunctionReturn(PETSC_SUCCESS);
}
