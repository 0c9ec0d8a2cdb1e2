/* Converting to and from ESSLA, and moving between devices. */
#include "esslaimpl.h"

static PetscErrorCode ConvertToCUSPARSE(Mat A)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  if (parent->device == ESSLA_DEVICE_CUDA) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatESSLAReset(A));
  PetscCall(parent->convert_to_cuda(A, essla_parents[parent->parallel][ESSLA_DEVICE_CUDA].name, MAT_INPLACE_MATRIX, &A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The blocks go first, because the parallel converter would drop the preallocation of unassembled ones. */
static PetscErrorCode MoveToGPU(Mat A)
{
  Mat blocks[2];

  PetscFunctionBegin;
  PetscCall(MatESSLARequireCUDA());
  PetscCall(MatESSLAUninstall(A));
  PetscCall(MatESSLAGetBlocks(A, blocks));
  for (int k = 0; k < 2; k++)
    if (blocks[k]) PetscCall(ConvertToCUSPARSE(blocks[k]));
  PetscCall(ConvertToCUSPARSE(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyEntries(Mat A, Mat B)
{
  PetscInt    *row_start, *column;
  PetscScalar *value;
  MatInfo      info;

  PetscFunctionBegin;
  PetscCall(MatGetInfo(A, MAT_LOCAL, &info));
  PetscCall(PetscCalloc3(A->rmap->n + 1, &row_start, (size_t)info.nz_used, &column, (size_t)info.nz_used, &value));
  for (PetscInt row = 0; row < A->rmap->n; row++) {
    const PetscInt    *row_column;
    const PetscScalar *row_value;
    PetscInt           length;

    PetscCall(MatGetRow(A, A->rmap->rstart + row, &length, &row_column, &row_value));
    PetscCall(PetscArraycpy(column + row_start[row], row_column, length));
    PetscCall(PetscArraycpy(value + row_start[row], row_value, length));
    row_start[row + 1] = row_start[row] + length;
    PetscCall(MatRestoreRow(A, A->rmap->rstart + row, &length, &row_column, &row_value));
  }
  PetscCall(PetscLayoutReference(A->rmap, &B->rmap));
  PetscCall(PetscLayoutReference(A->cmap, &B->cmap));
  PetscCall(MatSeqAIJSetPreallocationCSR(B, row_start, column, value));
  PetscCall(MatMPIAIJSetPreallocationCSR(B, row_start, column, value));
  PetscCall(MatSetOption(B, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  PetscCall(PetscFree3(row_start, column, value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc has no converter from cuSPARSE, and its general one would lose the prefix, the DM and the null spaces. */
static PetscErrorCode MoveToHost(Mat A, const MatESSLAParent *parent)
{
  const MatESSLAParent *host = &essla_parents[parent->parallel][ESSLA_DEVICE_CPU];
  Mat                   copy;

  PetscFunctionBegin;
  PetscCheck(A->assembled || !A->preallocated, PetscObjectComm((PetscObject)A), PETSC_ERR_ORDER,
             "A matrix can leave the GPU before its preallocation or after its assembly, but not in between");
  PetscCall(MatESSLACreateEmpty(PetscObjectComm((PetscObject)A), host, &copy));
  if (A->assembled) PetscCall(CopyEntries(A, copy));
  PetscCall(MatESSLAReset(A));
  PetscCall(MatESSLAUnwrapView(A, parent));
  PetscCall(parent->ops.destroy(A));
  PetscCall(host->create(A));
  MatESSLASwapContents(A, copy);
  PetscCall(MatSetVecType(A, VECSTANDARD));
  PetscCall(MatDestroy(&copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Turns an AIJ or ESSLA matrix into an ESSLA one on the device, in place: pointers into the CSR arrays on the host stay valid,
   unless it leaves the GPU. */
PetscErrorCode MatESSLABecome(Mat A, EsslaDevice device)
{
  MPI_Comm        comm = PetscObjectComm((PetscObject)A);
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscCheck(MatESSLACanInstall(A), comm, PETSC_ERR_SUP,
             "ESSLA builds on unfactored aij and aijcusparse matrices, and this one is %s. Is -mat_seqaij_type set?",
             ((PetscObject)A)->type_name);
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCheck(!MatESSLAIsHashing(A, parent), comm, PETSC_ERR_ORDER, "Choose ESSLA and its device before MatSetUp(), or after assembly");
  if (parent->device != device) PetscCall(device == ESSLA_DEVICE_CUDA ? MoveToGPU(A) : MoveToHost(A, parent));
  PetscCall(MatESSLAInstall(A, PETSC_TRUE));
  if (parent->parallel && A->assembled) PetscCall(MatESSLAUpdateBlocks(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseDevice(Mat A, MatType type, EsslaDevice *device)
{
  MatESSLAParent *parent;

  PetscFunctionBegin;
  *device = strstr(type, MATESSLACUDA) || strstr(type, MATAIJCUSPARSE) ? ESSLA_DEVICE_CUDA : ESSLA_DEVICE_CPU;
  if (strcmp(type, MATESSLA) != 0 && strcmp(type, MATAIJESSLA) != 0) PetscFunctionReturn(PETSC_SUCCESS);
  if (MatESSLACanInstall(A)) {
    PetscCall(MatESSLAGetParent(A, &parent));
    *device = parent->device;
  }
  PetscCall(MatESSLAReadDevice(((PetscObject)A)->options, NULL, device));
  PetscCall(MatESSLAReadDevice(((PetscObject)A)->options, ((PetscObject)A)->prefix, device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The AIJ type to pass through on the way to `type`, or NULL if A is one already. */
static MatType FirstStop(Mat A, MatType type)
{
  const PetscBool wants_parallel = (PetscBool)(strncmp(type, "mpi", 3) == 0);

  if (MatESSLACanInstall(A) && (!wants_parallel || MatESSLAIsParallel(A))) return NULL;
  return wants_parallel ? MATMPIAIJ : MATAIJ;
}

PetscErrorCode MatConvertFrom_ESSLA(Mat A, MatType type, MatReuse reuse, Mat *B)
{
  MatType     first_stop = FirstStop(A, type);
  EsslaDevice device;
  PetscBool   overridden;
  Mat         aij = A;

  PetscFunctionBegin;
  PetscCall(ChooseDevice(A, type, &device));
  if (first_stop) {
    PetscCall(PetscOptionsHasName(((PetscObject)A)->options, ((PetscObject)A)->prefix, "-matconvert_type", &overridden));
    PetscCheck(!overridden, PetscObjectComm((PetscObject)A), PETSC_ERR_SUP,
               "A %s matrix reaches ESSLA by way of aij, which -matconvert_type forbids", ((PetscObject)A)->type_name);
    PetscCall(MatConvert(A, first_stop, reuse == MAT_INPLACE_MATRIX ? reuse : MAT_INITIAL_MATRIX, &aij));
  } else if (reuse == MAT_INITIAL_MATRIX) PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &aij));

  if (reuse == MAT_REUSE_MATRIX) {
    PetscCall(MatCopy(aij, *B, SAME_NONZERO_PATTERN));
    if (first_stop) PetscCall(MatDestroy(&aij));
  } else {
    PetscCall(MatESSLABecome(aij, device));
    *B = aij;
  }
  if (*B != A) PetscCall(MatPropagateSymmetryOptions(A, *B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConvertInPlace(Mat A, MatType type)
{
  Mat blocks[2];

  PetscFunctionBegin;
  PetscCall(MatESSLAGetBlocks(A, blocks));
  for (int k = 0; k < 2; k++)
    if (blocks[k]) PetscCall(MatESSLAReset(blocks[k]));
  PetscCall(MatESSLAUninstall(A));
  PetscCall(MatConvert(A, type, MAT_INPLACE_MATRIX, &A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix is plain AIJ for the length of the call, so that every converter of AIJ's applies. */
PetscErrorCode MatConvert_ESSLA(Mat A, MatType type, MatReuse reuse, Mat *B)
{
  PetscObject object = (PetscObject)A;
  char       *name   = object->type_name; /* the caller may hold it, from MatGetType() */

  PetscFunctionBegin;
  if (reuse == MAT_INPLACE_MATRIX) {
    PetscCall(ConvertInPlace(A, type));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscStrallocpy(name, &object->type_name));
  PetscCall(MatESSLAUninstall(A));
  const PetscErrorCode error = MatConvert(A, type, reuse, B);
  PetscCall(MatESSLAInstall(A, PETSC_TRUE));
  PetscCall(PetscFree(object->type_name));
  object->type_name = name;
  if (MatESSLAIsParallel(A)) PetscCall(MatESSLAUpdateBlocks(A));
  PetscCall(error);
  PetscCall(MatPropagateSymmetryOptions(A, *B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's converter sets cuSPARSE's operations without passing through its constructor. */
PetscErrorCode MatConvert_WrappedAIJ_AIJCUSPARSE(Mat A, MatType type, MatReuse reuse, Mat *B)
{
  const PetscBool essla = MatIsESSLA(A);
  MatESSLAParent *parent;

  PetscFunctionBegin;
  PetscCall(MatESSLAGetParent(A, &parent));
  PetscCall(parent->convert_to_cuda(A, type, reuse, B));
  PetscCall(MatESSLAGetParent(*B, &parent));
  PetscCall(essla ? MatESSLAInstall(*B, PETSC_FALSE) : MatESSLAWatchProducts(*B, parent));
  PetscFunctionReturn(PETSC_SUCCESS);
}
