/* The steps from one level to the next, and those that new values repeat. */
#include "work.h"
#include <malloc.h>

/* Times the spectral radius of D^-1 A. It gives the prolongator's columns the least energy that one Jacobi step can. */
#define DAMPING (4.0 / 3)

/* Smoothing a stalled level would fill in a matrix that has hardly shrunk. */
static double Damping(const TransferWork *work, double radius)
{
  return work->stalled ? 0 : DAMPING / radius;
}

/* Adds the time since the last call to a phase, once the device has caught up. */
static PetscErrorCode Clock(Transfer *transfer, TransferPhase phase)
{
  TransferWork        *work  = transfer->work;
  const PetscLogDouble since = work->clock;

  PetscFunctionBegin;
  PetscCallAgreed(&work->host, WorkWait(work));
  PetscCall(PetscTime(&work->clock));
  transfer->seconds[phase] += work->clock - since;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A step's temporary arrays would stay resident, as holes in the heap that the next step's do not fit. */
static void ReturnFreedMemory(const Operator *fine)
{
  enum { LARGE_LEVEL = 1000000 };

  if (fine->place.device == ESSLA_DEVICE_CPU && fine->blocks[LOCAL].entries >= LARGE_LEVEL) (void)malloc_trim(0);
}

static PetscErrorCode Begin(const Operator *fine, const Modes *modes, Transfer *transfer)
{
  const Place *place = &fine->place;

  PetscFunctionBegin;
  PetscCheck(modes->modes >= 1 && modes->modes <= MOST_MODES, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "ESSLA's multigrid takes from 1 to %d near-null vectors, not %" PetscInt_FMT, MOST_MODES, modes->modes);
  PetscCheck(modes->block >= 1 && fine->rows->n % modes->block == 0, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "A rank's %" PetscInt_FMT " rows are not whole nodes of %" PetscInt_FMT, fine->rows->n, modes->block);
  PetscCall(PetscNew(&transfer->work));
  TransferWork *work = transfer->work;
  *work              = (TransferWork){.place = *place, .block = modes->block, .modes = modes->modes, .smooths = PETSC_TRUE};
  work->host         = (Pool){.comm = place->comm, .device = ESSLA_DEVICE_CPU};
  PetscCall(PetscArraycpy(work->host.settings, place->settings, SETTINGS));
  work->device        = work->host;
  work->device.device = place->device;
  PetscCall(PetscTime(&work->clock));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The interior's Galerkin product, and the patterns of both operators. */
static PetscErrorCode Analyse(Operator *fine, Transfer *transfer)
{
  TransferWork *work     = transfer->work;
  Interior     *interior = &work->interior;

  PetscFunctionBegin;
  PetscCallAgreed(&work->host, InteriorMultiply(work, fine));
  work->prolongator.blocks[LOCAL] = interior->prolongator;
  work->coarse.blocks[LOCAL]      = interior->coarse;
  transfer->coarse_modes          = (Modes){work->modes, work->modes, interior->coarse_modes};
  if (work->place.ranks > 1) PetscCall(RanksAnalyse(work, fine, &transfer->coarse_modes.values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Their values, once the interior has been multiplied. */
static PetscErrorCode Compute(const Operator *fine, const double *diagonal, double radius, TransferWork *work)
{
  PetscFunctionBegin;
  if (work->place.ranks > 1) PetscCall(RanksCompute(work, fine, diagonal, Damping(work, radius)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TransferCreate(Operator *fine, const double *diagonal, double radius, const Modes *modes, const Coarsening *rules,
                              Transfer *transfer)
{
  PetscFunctionBegin;
  *transfer = (Transfer){0};
  PetscCall(MatESSLAAgree(fine->place.comm, Begin(fine, modes, transfer)));
  TransferWork *work = transfer->work;
  PetscCallAgreed(&work->host, InteriorAggregate(work, fine, diagonal, rules->threshold));
  PetscCall(RanksChooseLayout(work, fine, rules));
  PetscCall(Clock(transfer, PHASE_AGGREGATE));
  if (work->layout->N == 0) PetscFunctionReturn(PETSC_SUCCESS);

  PetscCallAgreed(&work->host, InteriorAnalyse(work, fine, diagonal, modes->values));
  ReturnFreedMemory(fine);
  PetscCallAgreed(&work->host, InteriorSmooth(work, fine, diagonal, Damping(work, radius)));
  PetscCall(Clock(transfer, PHASE_PROLONGATOR));

  PetscCall(Analyse(fine, transfer));
  if (!rules->smooths_again) InteriorForgetTentative(work);
  PetscCall(Compute(fine, diagonal, radius, work));
  work->smooths = rules->smooths_again;
  ReturnFreedMemory(fine);
  PetscCall(OperatorCreate(&work->place, fine->rows, work->layout, work->prolongator.blocks, work->prolongator.ghost_columns,
                           &transfer->prolongator));
  PetscCall(OperatorCreate(&work->place, work->layout, work->layout, work->coarse.blocks, work->coarse.ghost_columns, &transfer->coarse));
  PetscCall(Clock(transfer, PHASE_GALERKIN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The stream may have changed, and the values may have moved. */
static PetscErrorCode Resume(const Operator *fine, TransferWork *work)
{
  PetscFunctionBegin;
  work->place = fine->place;
  PetscCall(PetscTime(&work->clock));
  PetscCall(PoolRefresh(&work->device));
  PetscCallESSLA(essla_matrix_set_values(work->interior.a, fine->blocks[LOCAL].value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TransferUpdate(Operator *fine, const double *diagonal, double radius, Transfer *transfer)
{
  TransferWork *work = transfer->work;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(transfer->seconds, TRANSFER_PHASES));
  if (!transfer->coarse) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallAgreed(&work->host, Resume(fine, work));
  if (work->smooths) {
    PetscCallAgreed(&work->host, InteriorSmooth(work, fine, diagonal, Damping(work, radius)));
    PetscCall(Clock(transfer, PHASE_PROLONGATOR));
  }
  PetscCallAgreed(&work->host, InteriorMultiply(work, fine));
  PetscCall(Compute(fine, diagonal, radius, work));
  if (work->smooths) PetscCall(OperatorValuesChanged(transfer->prolongator));
  PetscCall(OperatorValuesChanged(transfer->coarse));
  PetscCall(Clock(transfer, PHASE_GALERKIN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TransferDestroy(Transfer *transfer)
{
  TransferWork *work = transfer->work;

  PetscFunctionBegin;
  PetscCall(OperatorRelease(&transfer->prolongator));
  PetscCall(OperatorRelease(&transfer->coarse));
  *transfer = (Transfer){0};
  if (!work) PetscFunctionReturn(PETSC_SUCCESS);
  InteriorRelease(work);
  PoolClear(&work->host);
  PoolClear(&work->device);
  PetscCall(PetscLayoutDestroy(&work->found));
  PetscCall(PetscLayoutDestroy(&work->layout));
  PetscCall(PetscFree(work));
  PetscFunctionReturn(PETSC_SUCCESS);
}
