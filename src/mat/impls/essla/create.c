/* Constructors: those of ESSLA's types, and wrappers around those of AIJ. */
#include "esslaimpl.h"

/* Private: PETSc rebuilds a matrix through the first root name of its type, which therefore may not depend on an option. */
#define MATAIJESSLACPU "aijesslacpu"

/* The matrix stays on the GPU if it was there. */
static PetscErrorCode MatCreate_ESSLA(Mat A, PetscBool parallel, EsslaDevice device)
{
  MatESSLAParent *parent = &essla_parents[parallel][device], *previous;
  Mat             parked;

  PetscFunctionBegin;
  if (device == ESSLA_DEVICE_CUDA) PetscCall(MatESSLARequireCUDA());
  PetscCall(MatESSLATakeParked(A, &parked));
  if (parked) {
    PetscCall(MatESSLAGetParent(parked, &previous));
    if (previous->parallel == parallel) parent = previous;
    else PetscCall(MatDestroy(&parked));
  }
  PetscCall(parent->create(A));
  if (parked) PetscCall(MatESSLAUnpark(A, &parked));
  PetscCall(MatESSLABecome(A, parent->device == ESSLA_DEVICE_CUDA ? ESSLA_DEVICE_CUDA : device));
  A->ops->convertfrom = MatConvertFrom_ESSLA; /* on the GPU too: MatConvert() asks a new matrix of the type for it */
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreate_WrappedAIJ(Mat A, PetscBool parallel, EsslaDevice device)
{
  MatESSLAParent *parent = &essla_parents[parallel][device], *previous;
  Mat             parked;

  PetscFunctionBegin;
  PetscCall(MatESSLATakeParked(A, &parked));
  PetscCall(parent->create(A));
  if (parked) {
    PetscCall(MatESSLAGetParent(parked, &previous));
    if (previous != parent) PetscCall(MatDestroy(&parked));
  }
  if (parked) {
    PetscCall(MatESSLAUnpark(A, &parked));
    PetscCall(MatESSLAUninstall(A));
  }
  if (!MatESSLACanInstall(A) || MatESSLAIsNamed(A)) PetscFunctionReturn(PETSC_SUCCESS); /* a factor, or -mat_seqaij_type chose */
  PetscCall(MatESSLAGetParent(A, &parent));
  A->ops->destroy = parent->destroy_hook;
  PetscCall(MatESSLAWatchProducts(A, parent));
  if (essla_package.takeover) PetscCall(MatESSLAInstall(A, PETSC_FALSE));
  else if (essla_package.summary && !parallel) MatESSLACountPlainProducts(A);
  if (A->product && device == ESSLA_DEVICE_CUDA) PetscCallOnEachRank(A, MatESSLAInheritFromOperands(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define CONSTRUCTOR(name, shared, parallel, device)                                                                                        \
  static PetscErrorCode name(Mat A)                                                                                                        \
  {                                                                                                                                        \
    return shared(A, parallel, device);                                                                                                    \
  }

/*MC
  MATESSLA - "essla" - An AIJ matrix whose products with vectors and matrices run in ESSLA's kernels. All else is inherited from `MATAIJ`.

  Options Database Keys:
+ -mat_type essla                      - choose the type; `aijessla` is the same, and also reaches a `DMDA`'s interpolations
. -mat_essla_device (cpu|cuda)         - where the products run; the type `esslacuda` is short for `essla` on `cuda`
. -mat_essla_pack (auto|always|never)  - when to make the packed copy
. -mat_essla_threads n                 - the most CPU threads to use
. -mat_essla_isa name                  - the CPU's instruction set
- -mat_essla_kernel name               - force a form on the tiles

  Level: beginner

  Note:
  The concrete types are `MATSEQAIJESSLA` and `MATMPIAIJESSLA`. On the GPU a matrix keeps the names of `MATAIJCUSPARSE`.

.seealso: `Mat`, `MATAIJ`, `PetscESSLAInitializePackage()`, `PetscESSLASetTakeover()`, `MatESSLASetDevice()`, `MatESSLASetPack()`
M*/
CONSTRUCTOR(MatCreate_SeqAIJESSLA, MatCreate_ESSLA, PETSC_FALSE, ESSLA_DEVICE_CPU)
CONSTRUCTOR(MatCreate_MPIAIJESSLA, MatCreate_ESSLA, PETSC_TRUE, ESSLA_DEVICE_CPU)
CONSTRUCTOR(MatCreate_SeqAIJESSLACUDA, MatCreate_ESSLA, PETSC_FALSE, ESSLA_DEVICE_CUDA)
CONSTRUCTOR(MatCreate_MPIAIJESSLACUDA, MatCreate_ESSLA, PETSC_TRUE, ESSLA_DEVICE_CUDA)

CONSTRUCTOR(MatCreate_WrappedSeqAIJ, MatCreate_WrappedAIJ, PETSC_FALSE, ESSLA_DEVICE_CPU)
CONSTRUCTOR(MatCreate_WrappedMPIAIJ, MatCreate_WrappedAIJ, PETSC_TRUE, ESSLA_DEVICE_CPU)
CONSTRUCTOR(MatCreate_WrappedSeqAIJCUSPARSE, MatCreate_WrappedAIJ, PETSC_FALSE, ESSLA_DEVICE_CUDA)
CONSTRUCTOR(MatCreate_WrappedMPIAIJCUSPARSE, MatCreate_WrappedAIJ, PETSC_TRUE, ESSLA_DEVICE_CUDA)

static PetscErrorCode WrapConstructor(MatESSLAParent *parent, MatESSLAMethod *wrapper)
{
  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(MatList, parent->name, &parent->create));
  if (parent->create) PetscCall(MatRegister(parent->name, wrapper));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RegisterRootName(MatType root, EsslaDevice device)
{
  PetscFunctionBegin;
  if (device == ESSLA_DEVICE_CUDA) PetscCall(MatRegisterRootName(root, MATSEQAIJESSLACUDA, MATMPIAIJESSLACUDA));
  else PetscCall(MatRegisterRootName(root, MATSEQAIJESSLA, MATMPIAIJESSLA));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc gives a derived matrix its source's concrete type, so only the root names follow -mat_essla_device. */
PetscErrorCode MatESSLARegisterTypes(void)
{
  EsslaDevice device = ESSLA_DEVICE_CPU;

  PetscFunctionBegin;
  PetscCall(MatESSLAReadDevice(NULL, NULL, &device));
  PetscCall(WrapConstructor(&essla_parents[PETSC_FALSE][ESSLA_DEVICE_CPU], MatCreate_WrappedSeqAIJ));
  PetscCall(WrapConstructor(&essla_parents[PETSC_TRUE][ESSLA_DEVICE_CPU], MatCreate_WrappedMPIAIJ));
  PetscCall(WrapConstructor(&essla_parents[PETSC_FALSE][ESSLA_DEVICE_CUDA], MatCreate_WrappedSeqAIJCUSPARSE));
  PetscCall(WrapConstructor(&essla_parents[PETSC_TRUE][ESSLA_DEVICE_CUDA], MatCreate_WrappedMPIAIJCUSPARSE));
  PetscCall(MatESSLAWrapDenseTypes());
  PetscCall(MatRegister(MATSEQAIJESSLA, MatCreate_SeqAIJESSLA));
  PetscCall(MatRegister(MATMPIAIJESSLA, MatCreate_MPIAIJESSLA));
  PetscCall(MatRegister(MATSEQAIJESSLACUDA, MatCreate_SeqAIJESSLACUDA));
  PetscCall(MatRegister(MATMPIAIJESSLACUDA, MatCreate_MPIAIJESSLACUDA));
  PetscCall(MatSeqAIJRegister(MATSEQAIJESSLA, MatConvertFrom_ESSLA));
  PetscCall(RegisterRootName(MATAIJESSLACPU, ESSLA_DEVICE_CPU));
  PetscCall(RegisterRootName(MATESSLA, device));
  PetscCall(RegisterRootName(MATAIJESSLA, device));
  PetscCall(RegisterRootName(MATESSLACUDA, ESSLA_DEVICE_CUDA));
  PetscFunctionReturn(PETSC_SUCCESS);
}
