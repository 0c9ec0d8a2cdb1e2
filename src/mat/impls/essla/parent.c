/* The four types of PETSc's that ESSLA builds on. PETSc does not export their operations, so an empty matrix is asked for them. */
#include "esslaimpl.h"

/* MatHeaderMerge() takes away the type's name before it destroys, so here the parent cannot be found by name. */
static PetscErrorCode MatDestroy_SeqAIJESSLA(Mat A)
{
  return MatDestroy_ESSLA(A, &essla_parents[PETSC_FALSE][ESSLA_DEVICE_CPU]);
}

static PetscErrorCode MatDestroy_MPIAIJESSLA(Mat A)
{
  return MatDestroy_ESSLA(A, &essla_parents[PETSC_TRUE][ESSLA_DEVICE_CPU]);
}

static PetscErrorCode MatDestroy_SeqAIJESSLACUDA(Mat A)
{
  return MatDestroy_ESSLA(A, &essla_parents[PETSC_FALSE][ESSLA_DEVICE_CUDA]);
}

static PetscErrorCode MatDestroy_MPIAIJESSLACUDA(Mat A)
{
  return MatDestroy_ESSLA(A, &essla_parents[PETSC_TRUE][ESSLA_DEVICE_CUDA]);
}

MatESSLAParent essla_parents[2][2] = {
    {{.name = MATSEQAIJ, .parallel = PETSC_FALSE, .device = ESSLA_DEVICE_CPU, .destroy_hook = MatDestroy_SeqAIJESSLA},
     {.name = MATSEQAIJCUSPARSE, .parallel = PETSC_FALSE, .device = ESSLA_DEVICE_CUDA, .destroy_hook = MatDestroy_SeqAIJESSLACUDA}},
    {{.name = MATMPIAIJ, .parallel = PETSC_TRUE, .device = ESSLA_DEVICE_CPU, .destroy_hook = MatDestroy_MPIAIJESSLA},
     {.name = MATMPIAIJCUSPARSE, .parallel = PETSC_TRUE, .device = ESSLA_DEVICE_CUDA, .destroy_hook = MatDestroy_MPIAIJESSLACUDA}}};

/* Other subtypes of AIJ, such as aijperm, count as AIJ itself: under takeover they keep those of our operations that they do not replace.
 */
static MatESSLAParent *FindParent(Mat A)
{
  MatESSLAParent *by_device = essla_parents[MatESSLAIsParallel(A)];
  const int       cuda      = PetscDefined(HAVE_CUDA) && strcmp(((PetscObject)A)->type_name, by_device[ESSLA_DEVICE_CUDA].name) == 0;

  return &by_device[cuda ? ESSLA_DEVICE_CUDA : ESSLA_DEVICE_CPU];
}

/* It sees no options: -mat_seqaij_type would change its type, and -help would list it. */
PetscErrorCode MatESSLACreateEmpty(MPI_Comm comm, const MatESSLAParent *parent, Mat *A)
{
  PetscOptions none;

  PetscFunctionBegin;
  PetscCall(MatCreate(comm, A));
  PetscCall(PetscOptionsCreate(&none));
  PetscCall(PetscObjectSetOptions((PetscObject)*A, none));
  PetscCall(parent->create(*A));
  PetscCall(PetscObjectSetOptions((PetscObject)*A, NULL));
  PetscCall(PetscOptionsDestroy(&none));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Probe(MatESSLAParent *parent)
{
  Mat probe;

  PetscFunctionBegin;
  PetscCall(MatESSLACreateEmpty(PETSC_COMM_SELF, parent, &probe));
  parent->ops = *probe->ops;
  PetscCall(PetscObjectQueryFunction((PetscObject)probe, "MatRetrieveValues_C", &parent->retrieve_values));
  PetscCall(PetscObjectQueryFunction((PetscObject)probe, MatESSLAToCUDAName(parent), &parent->convert_to_cuda));
  PetscCall(MatESSLAProbeDenseProducts(probe, parent));
  PetscCall(MatDestroy(&probe));
  parent->probed = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatESSLAGetParent(Mat A, MatESSLAParent **parent)
{
  PetscFunctionBegin;
  *parent = FindParent(A);
  if (!(*parent)->probed) PetscCall(Probe(*parent));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatESSLAGetHostParent(Mat A, MatESSLAParent **parent)
{
  PetscFunctionBegin;
  *parent = &essla_parents[MatESSLAIsParallel(A)][ESSLA_DEVICE_CPU];
  if (!(*parent)->probed) PetscCall(Probe(*parent));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the type is exactly one of the parents or of ESSLA's. */
PetscBool MatESSLACanInstall(Mat A)
{
  MatType name = ((PetscObject)A)->type_name;

  if (!name || A->factortype != MAT_FACTOR_NONE) return PETSC_FALSE;
  return (PetscBool)(strcmp(name, FindParent(A)->name) == 0 || MatESSLAIsNamed(A));
}

PetscBool MatESSLAIsNamed(Mat A)
{
  MatType name = ((PetscObject)A)->type_name;

  return (PetscBool)(name && (strcmp(name, MATSEQAIJESSLA) == 0 || strcmp(name, MATMPIAIJESSLA) == 0));
}

/* From MatSetUp() to the first assembly, a matrix with no preallocation gathers entries in a hash table. It has other operations
   meanwhile, and then puts back the old ones, which would undo any change of ours. */
PetscBool MatESSLAIsHashing(Mat A, const MatESSLAParent *parent)
{
  return (PetscBool)(!A->assembled && A->ops->destroy != parent->destroy_hook && A->ops->destroy != parent->ops.destroy);
}
