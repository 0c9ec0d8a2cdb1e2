/* ESSLA as a PETSc user meets it, and what its packed copy costs. */
#include "../gpu.h"
#include "peers.h"

enum {
  SETTLING_PRODUCTS = 1000, /* a long solve's worth: by then the default settings have packed, if they ever will */
  PACKINGS          = 3,
  VALUE_CHANGES     = 4, /* even, so that the changes of sign cancel */
  WARM_UP_NONZEROS  = 200000
};

static EsslaOperation CoreOperation(const Arena *arena)
{
  return arena->operation == OPERATION_TRANSPOSE ? ESSLA_TRANSPOSE : ESSLA_NORMAL;
}

/* How much longer it takes to prepare and multiply than to multiply again. Work put off to the product is counted too. */
static PetscErrorCode TimePreparation(const Contender *contender, double *seconds)
{
  const Arena *arena = contender->arena;
  double       start, end, product;

  PetscFunctionBeginUser;
  PetscCall(MachineClock(arena->machine, arena->layout, &start));
  PetscCall(MatESSLAPrepare(contender->data, CoreOperation(arena)));
  PetscCall(contender->run(contender, 1));
  PetscCall(MachineClock(arena->machine, arena->layout, &end));
  PetscCall(ContenderTime(contender, 1, &product));
  *seconds = fmax(0, end - start - product);
  PetscFunctionReturn(0);
}

/* PETSc's own copies to the GPU, and the first touch of y, are not part of packing. */
static PetscErrorCode TouchOperands(const Contender *contender)
{
  const Arena *arena = contender->arena;

  PetscFunctionBeginUser;
  PetscCall(VecSet(arena->y, NAN));
  if (arena->layout != LAYOUT_GPU) PetscFunctionReturn(0);
  PetscCall(GpuUpload(contender->data));
  for (int i = 0; i < 2; i++) {
    Vec                input = i ? arena->z : arena->x;
    const PetscScalar *values;

    if (!input) continue;
    PetscCall(VecGetArrayReadAndMemType(input, &values, NULL));
    PetscCall(VecRestoreArrayReadAndMemType(input, &values));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode MeasurePacking(const Contender *contender)
{
  const Arena *arena   = contender->arena;
  Packing     *packing = contender->packing;
  double       before, peak, packings[PACKINGS], samples[VALUE_CHANGES], spread;
  EsslaPack    pack;

  PetscFunctionBeginUser;
  PetscCall(TouchOperands(contender));
  PetscCall(MachineMarkMemory(arena->layout, &before));
  PetscCall(TimePreparation(contender, &packings[0]));
  PetscCall(MachinePeakMemory(arena->layout, &peak));
  packing->peak_bytes = peak - before;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &packing->peak_bytes, 1, MPI_DOUBLE, MPI_SUM, arena->comm));
  PetscCall(MatESSLAGetPack(contender->data, &pack));
  for (int again = 1; again < PACKINGS; again++) {
    PetscCall(MatESSLASetPack(contender->data, ESSLA_PACK_NEVER));
    PetscCall(MatESSLAPrepare(contender->data, CoreOperation(arena))); /* frees the packed copy */
    PetscCall(MatESSLASetPack(contender->data, pack));
    PetscCall(TimePreparation(contender, &packings[again]));
  }
  PetscCall(SummariseSamples(PACKINGS, packings, &packing->analysis_seconds, &spread));
  for (int change = 0; change < VALUE_CHANGES; change++) {
    PetscCall(MatScale(contender->data, -1));
    PetscCall(TimePreparation(contender, &samples[change]));
  }
  PetscCall(SummariseSamples(VALUE_CHANGES, samples, &packing->new_values_seconds, &spread));
  PetscFunctionReturn(0);
}

static PetscErrorCode CountBytes(const Contender *contender, EsslaCount which, double *bytes)
{
  PetscInt64 count;

  PetscFunctionBeginUser;
  PetscCall(MatESSLAGetCount(contender->data, CoreOperation(contender->arena), which, &count));
  *bytes = (double)count;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, bytes, 1, MPI_DOUBLE, MPI_SUM, contender->arena->comm));
  PetscFunctionReturn(0);
}

/* These two rules promise no bound, so their error is only reported. */
static PetscErrorCode CheckUnbounded(const Contender *contender, char cause[CAUSE_LENGTH])
{
  PetscFunctionBeginUser;
  PetscCall(ArenaCheck(contender->arena, cause, &contender->timing->error));
  if (isfinite(contender->timing->error)) cause[0] = 0;
  PetscFunctionReturn(0);
}

static PetscErrorCode SetPrecision(Contender *contender)
{
  const Peer peer = contender->peer;

  PetscFunctionBeginUser;
  if (peer == PEER_ESSLA) {
    PetscCall(MatESSLASetPrecision(contender->data, ESSLA_PRECISION_ADAPTIVE));
    PetscCall(MatESSLASetTolerance(contender->data, ROUNDED_TOLERANCE));
  } else if (peer != PEER_EXACT) {
    PetscCall(MatESSLASetPrecision(contender->data, peer == PEER_SINGLE ? ESSLA_PRECISION_SINGLE : ESSLA_PRECISION_MAGNITUDE));
    contender->check = CheckUnbounded;
  }
  PetscFunctionReturn(0);
}

PetscErrorCode ESSLASetUp(Contender *contender)
{
  const Arena *arena = contender->arena;

  PetscFunctionBeginUser;
  PetscCall(MatTypeSetUp(contender, arena->layout == LAYOUT_GPU ? MATESSLACUDA : MATESSLA));
  PetscCall(MatESSLASetThreads(contender->data, MachineThreads(arena->machine, arena->layout)));
  if (arena->operation == OPERATION_ROUNDED) PetscCall(SetPrecision(contender));
  if (contender->as_is) PetscCall(contender->run(contender, SETTLING_PRODUCTS));
  else PetscCall(contender->peer == PEER_ESSLA ? MeasurePacking(contender) : MatESSLAPrepare(contender->data, ESSLA_NORMAL));
  if (contender->peer != PEER_ESSLA) PetscFunctionReturn(0);
  PetscCall(CountBytes(contender, ESSLA_COUNT_PACKED_BYTES, &contender->packing->packed_bytes));
  PetscCall(CountBytes(contender, ESSLA_COUNT_CSR_BYTES, &contender->packing->csr_bytes));
  PetscFunctionReturn(0);
}

PetscErrorCode ESSLAWarmUpGpu(void)
{
  PetscFunctionBeginUser;
  for (int i = 0; i < FAMILY_COUNT; i++) {
    Problem problem;
    Mat     aij, A;

    if (families[i].needs_folder) continue;
    PetscCall(ProblemGenerate(&families[i], WARM_UP_NONZEROS, 1, "", &problem));
    PetscCall(ProblemCreateMat(&problem, &aij));
    PetscCall(MatConvert(aij, MATESSLACUDA, MAT_INITIAL_MATRIX, &A));
    PetscCall(MatESSLAPrepare(A, ESSLA_NORMAL));
    PetscCall(MatESSLAPrepare(A, ESSLA_TRANSPOSE));
    PetscCall(MatDestroy(&A));
    PetscCall(MatDestroy(&aij));
    csr_free(&problem.matrix);
  }
  PetscFunctionReturn(0);
}
