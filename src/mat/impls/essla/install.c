/* Replacing an AIJ matrix's operations with ESSLA's, and putting them back. Every way in ends here. */
#include "esslaimpl.h"

typedef void (*Operation)(void);

/* A table of operations, seen as an array. */
typedef union {
  struct _MatOps ops;
  Operation      slots[sizeof(struct _MatOps) / sizeof(Operation)];
} OperationTable;

/* Each operation that `ours` has, and the parent too, becomes ours or the parent's again. */
static void ReplaceOperations(Mat A, const MatESSLAParent *parent, const struct _MatOps *ours, PetscBool install)
{
  OperationTable       table    = {*A->ops};
  const OperationTable original = {parent->ops}, replacement = {*ours};

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(table.slots); k++) {
    if (!replacement.slots[k] || !original.slots[k]) continue;
    if (install) table.slots[k] = replacement.slots[k];
    else if (table.slots[k] == replacement.slots[k]) table.slots[k] = original.slots[k];
  }
  *A->ops = table.ops;
}

static const struct _MatOps *MultOperations(const MatESSLAParent *parent)
{
  return parent->parallel ? &MatMultOps_MPIAIJESSLA : &MatMultOps_SeqAIJESSLA;
}

/* cuSPARSE's version sets the products, whichever way it binds. */
static PetscErrorCode MatBindToCPU_ESSLA(Mat A, PetscBool bind)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(parent->ops.bindtocpu(A, bind));
  ReplaceOperations(A, parent, MultOperations(parent), PETSC_TRUE);
  PetscCall(MatESSLAWatchProducts(A, parent));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Assembly may have made new blocks, and a DMDA sets its own viewer after the type. */
static PetscErrorCode MatAssemblyEnd_MPIAIJESSLA(Mat A, MatAssemblyType type)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(parent->ops.assemblyend(A, type));
  if (type == MAT_FLUSH_ASSEMBLY) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallOnEachRank(A, MatESSLAUpdateBlocks(A));
  PetscCall(MatESSLAWrapView(A, parent));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatRetrieveValues_SeqAIJESSLA(Mat A)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(parent->retrieve_values(A));
  PetscCall(MatESSLAHostValuesChanged(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatLoad_ESSLA(Mat A, PetscViewer viewer)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(parent->ops.load(A, viewer));
  PetscCall(MatESSLAHostValuesChanged(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const struct _MatOps wrappers = {.duplicate         = MatDuplicate_ESSLA,
                                        .transpose         = MatTranspose_ESSLA,
                                        .permute           = MatPermute_ESSLA,
                                        .createsubmatrix   = MatCreateSubMatrix_ESSLA,
                                        .createsubmatrices = MatCreateSubMatrices_ESSLA,
                                        .bindtocpu         = MatBindToCPU_ESSLA,
                                        .load              = MatLoad_ESSLA};

static const struct _MatOps parallel_wrappers = {.assemblyend = MatAssemblyEnd_MPIAIJESSLA};

PetscBool MatIsESSLA(Mat A)
{
  return (PetscBool)(A->ops->duplicate == MatDuplicate_ESSLA);
}

static PetscErrorCode SetOperations(Mat A, const MatESSLAParent *parent, PetscBool install)
{
  PetscFunctionBegin;
  ReplaceOperations(A, parent, MultOperations(parent), install);
  ReplaceOperations(A, parent, &wrappers, install);
  if (parent->parallel) ReplaceOperations(A, parent, &parallel_wrappers, install);
  /* AIJ has none, so PETSc would conjugate copies of the vectors. */
  if (PetscDefined(USE_COMPLEX) && !parent->parallel) {
    A->ops->multhermitiantranspose    = (install ? &MatMultOps_SeqAIJESSLA : &parent->ops)->multhermitiantranspose;
    A->ops->multhermitiantransposeadd = (install ? &MatMultOps_SeqAIJESSLA : &parent->ops)->multhermitiantransposeadd;
  }
  A->ops->setfromoptions = install ? MatSetFromOptions_ESSLA : parent->ops.setfromoptions;
  PetscCall(install ? MatESSLAWrapView(A, parent) : MatESSLAUnwrapView(A, parent));
  if (!parent->parallel)
    PetscCall(PetscObjectComposeFunction((PetscObject)A, "MatRetrieveValues_C",
                                         install ? MatRetrieveValues_SeqAIJESSLA : parent->retrieve_values));
  if (parent->parallel && parent->device == ESSLA_DEVICE_CUDA) PetscCall(MatESSLAOfferMixedProducts(A, install));
  PetscCall(MatESSLAOfferMAIJProducts(A, parent, install));
  PetscCall(MatESSLAWatchProducts(A, parent));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc finds converters and products by the type's name, so a new name needs a way to AIJ's. */
static PetscErrorCode SetName(Mat A, const MatESSLAParent *parent, PetscBool named)
{
  MatType essla_name = parent->parallel ? MATMPIAIJESSLA : MATSEQAIJESSLA;

  PetscFunctionBegin;
  if (named != MatESSLAIsNamed(A)) PetscCall(PetscObjectChangeTypeName((PetscObject)A, named ? essla_name : parent->name));
  PetscCall(PetscObjectComposeFunction((PetscObject)A, "MatProductSetFromOptions_anytype_C",
                                       named ? MatProductSetFromOptions_ESSLA_AnyType : NULL));
  A->ops->convert     = named ? MatConvert_ESSLA : parent->ops.convert;
  A->ops->convertfrom = named ? MatConvertFrom_ESSLA : parent->ops.convertfrom;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix must pass MatESSLACanInstall(). On the GPU it keeps its name. A parallel one's blocks follow when they are next used. */
PetscErrorCode MatESSLAInstall(Mat A, PetscBool named)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(SetOperations(A, parent, PETSC_TRUE));
  if (A->ops->destroy == parent->ops.destroy) A->ops->destroy = parent->destroy_hook; /* a submatrix has its own, which calls on */
  if (named && parent->device == ESSLA_DEVICE_CPU) PetscCall(SetName(A, parent, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Uninstall(Mat A)
{
  MatESSLAParent *parent;
  Mat_ESSLA      *context;

  PetscFunctionBegin;
  if (!A || !MatIsESSLA(A) || !MatESSLACanInstall(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(SetName(A, parent, PETSC_FALSE));
  if (!essla_package.takeover) PetscCall(SetOperations(A, parent, PETSC_FALSE));
  PetscCall(MatESSLAFindContext(A, &context));
  if (context) context->settings_applied = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the matrix and its blocks what a new AIJ matrix would be. The packed copies stay, in case ESSLA comes back. */
PetscErrorCode MatESSLAUninstall(Mat A)
{
  MatESSLAParent *parent;
  Mat             blocks[2];

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(MatESSLAGetBlocks(A, blocks));
  for (int k = 0; k < 2; k++) PetscCall(Uninstall(blocks[k]));
  if (parent->parallel) PetscCall(Uninstall(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Plain AIJ matrices come here too, so that MatSetType() can keep their contents for ESSLA. */
PetscErrorCode MatDestroy_ESSLA(Mat A, const MatESSLAParent *parent)
{
  PetscFunctionBegin;
  PetscCall(MatESSLAReset(A));
  PetscCall(MatESSLAUnwrapView(A, parent));
  if (((PetscObject)A)->refct > 0 && MatESSLACanInstall(A)) PetscCall(MatESSLAPark(A, parent));
  PetscCall(PetscObjectComposeFunction((PetscObject)A, "MatProductSetFromOptions_anytype_C", NULL));
  PetscCall(MatESSLAOfferMAIJProducts(A, parent, PETSC_FALSE));
  if (!parent->parallel) PetscCall(MatESSLAForgetDenseProducts(A));
  PetscCall(parent->ops.destroy(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
