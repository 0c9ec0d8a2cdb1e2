/* Dense matrices as SpAMM's operands and results. One on the host is staged if the product runs on the GPU. */
#include "../spmm/spmm.h"
#include "spamm.h"

typedef struct {
  DenseOperand   operand;
  OperandBuffers buffers;
} Opened;

typedef struct {
  EsslaSpamm       *spamm;
  EsslaTiled       *tiled;
  Goal              goal;
  EsslaSpammReport *report;
} Request;

typedef EsslaStatus Action(const Request *request, const Opened *matrices);

EsslaDevice SpammDeviceOf(Mat A)
{
  if (!MatESSLAIsDense(A)) return MatESSLACurrentDevice(A);
  return MatESSLADenseIsOnGPU(A) ? ESSLA_DEVICE_CUDA : ESSLA_DEVICE_CPU;
}

/* The inputs come first. Whatever happens, each is closed again. */
static PetscErrorCode WithArrays(int inputs, int count, const Mat matrices[], Action *action, const Request *request)
{
  Opened         all[3] = {0};
  PetscErrorCode error  = PETSC_SUCCESS;
  int            open   = 0;

  PetscFunctionBegin;
  for (; open < count && !error; open++) {
    all[open].operand = (DenseOperand){.matrix = matrices[open], .role = open < inputs ? INPUT : OUTPUT, .rows = matrices[open]->rmap};
    if (open == 1 && matrices[1] == matrices[0]) all[1].operand.dense = all[0].operand.dense;
    else {
      error = OperandReserve(&all[open].operand, spamm_device(request->spamm), &all[open].buffers);
      if (!error) error = OperandOpen(&all[open].operand);
    }
  }
  const EsslaStatus status = error ? ESSLA_OK : action(request, all);
  while (open-- > 0) {
    DenseOperand *operand = &all[open].operand;

    operand->staged = (PetscBool)(operand->staged && !error && status == ESSLA_OK);
    if (operand->array) PetscCall(OperandClose(operand));
    PetscCall(BufferFree(&all[open].buffers.staged));
  }
  PetscCall(error);
  PetscCallESSLA(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static EsslaStatus Read(const Request *request, const Opened *matrices)
{
  return essla_tiled_set_dense(request->tiled, &matrices[0].operand.dense, 0, NULL);
}

static EsslaStatus Write(const Request *request, const Opened *matrices)
{
  return essla_tiled_get_dense(request->tiled, &matrices[0].operand.dense);
}

static EsslaStatus Multiply(const Request *request, const Opened *matrices)
{
  return essla_spamm_multiply_dense(request->spamm, &matrices[0].operand.dense, &matrices[1].operand.dense, request->goal.kind,
                                    request->goal.value, &matrices[2].operand.dense, request->report);
}

static PetscErrorCode CopyBelowZeros(Mat A, PetscInt lead, Mat *padded)
{
  const size_t       rows = (size_t)A->rmap->n;
  const PetscScalar *from;
  PetscScalar       *to;
  PetscInt           stride;

  PetscFunctionBegin;
  PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, lead + A->rmap->n, A->cmap->N, NULL, padded));
  PetscCall(MatDenseGetLDA(A, &stride));
  PetscCall(MatDenseGetArrayRead(A, &from));
  PetscCall(MatDenseGetArray(*padded, &to));
  for (size_t column = 0; rows > 0 && column < (size_t)A->cmap->N; column++)
    memcpy(to + column * (rows + (size_t)lead) + lead, from + column * (size_t)stride, rows * sizeof *to);
  PetscCall(MatDenseRestoreArray(*padded, &to));
  PetscCall(MatDenseRestoreArrayRead(A, &from));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TiledFromDense(Mat A, PetscInt lead, EsslaTiled *tiled)
{
  Mat padded = NULL;

  PetscFunctionBegin;
  PetscErrorCode error = lead > 0 ? CopyBelowZeros(A, lead, &padded) : PETSC_SUCCESS;
  if (!error) error = WithArrays(1, 1, padded ? &padded : &A, Read, &(Request){.spamm = tiled->spamm, .tiled = tiled});
  PetscCall(MatDestroy(&padded));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TiledToDense(const EsslaTiled *tiled, Mat C)
{
  return WithArrays(0, 1, &C, Write, &(Request){.spamm = tiled->spamm, .tiled = (EsslaTiled *)tiled});
}

/* On one rank. */
PetscErrorCode SpammMultiplyDense(EsslaSpamm *spamm, Mat A, Mat B, Goal goal, Mat C, EsslaSpammReport *report)
{
  return WithArrays(2, 3, (Mat[]){A, B, C}, Multiply, &(Request){.spamm = spamm, .goal = goal, .report = report});
}

/* Collective. The result is like the first dense operand. */
PetscErrorCode SpammSetUpDense(Mat A, Mat B, Mat C)
{
  Mat like = MatESSLAIsDense(A) ? A : B;

  return MatESSLASetUpDenseResult(C, A->rmap, B->cmap, ((PetscObject)like)->type_name, like->defaultvectype);
}
