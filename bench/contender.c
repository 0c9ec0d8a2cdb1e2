#include "contender.h"
#include "gpu.h"

static const double SAMPLE_SECONDS = 3e-3; /* dwarfs the clock, a barrier and a GPU's synchronisation */
static const double LONG_SECONDS   = 0.02; /* a product this long gains nothing from a warm-up */
static const double LONG_SOLVE     = 5;    /* seconds. One this long averages out the noise by itself */

enum { AUDITIONS = 3 };

PetscErrorCode ContenderTime(const Contender *contender, PetscInt repetitions, double *seconds)
{
  const Arena *arena = contender->arena;
  double       start, end;

  PetscFunctionBeginUser;
  if (contender->reset) PetscCall(contender->reset(contender));
  PetscCall(MachineClock(arena->machine, arena->layout, &start));
  PetscCall(contender->run(contender, repetitions));
  PetscCall(MachineClock(arena->machine, arena->layout, &end));
  *seconds = (end - start) / repetitions;
  PetscCallMPI(MPI_Bcast(seconds, 1, MPI_DOUBLE, 0, arena->comm));
  PetscFunctionReturn(0);
}

PetscErrorCode SummariseSamples(PetscInt count, double *samples, double *median, double *spread)
{
  PetscFunctionBeginUser;
  PetscCall(PetscSortReal(count, samples));
  *median = (samples[(count - 1) / 2] + samples[count / 2]) / 2;
  *spread = (samples[count - 1 - count / 4] - samples[count / 4]) / 2 / *median;
  PetscFunctionReturn(0);
}

static PetscErrorCode Judge(const Contender *contender)
{
  char *cause = contender->timing->failure;

  return contender->check ? contender->check(contender, cause) : ArenaCheck(contender->arena, cause, &contender->timing->error);
}

PetscErrorCode ContenderCheck(Contender *contender)
{
  PetscFunctionBeginUser;
  PetscCall(ArenaSpoil(contender->arena));
  PetscCall(ContenderTime(contender, 1, &contender->estimate));
  PetscCall(Judge(contender));
  PetscFunctionReturn(0);
}

/* How far the memory in use rises during a first run. */
static PetscErrorCode CheckAndWeigh(Contender *contender)
{
  const Arena *arena = contender->arena;
  double      *bytes = &contender->timing->memory_bytes, before, peak, start, end;

  PetscFunctionBeginUser;
  PetscCall(ArenaSpoil(arena));
  if (contender->reset) PetscCall(contender->reset(contender));
  PetscCall(MachineMarkMemory(arena->layout, &before));
  if (arena->layout == LAYOUT_GPU) PetscCall(GpuWatchMemory());
  PetscCall(MachineClock(arena->machine, arena->layout, &start));
  const PetscErrorCode error = contender->run(contender, 1);
  PetscCall(arena->layout == LAYOUT_GPU ? GpuMostMemorySeen(&peak) : MachinePeakMemory(arena->layout, &peak));
  PetscCall(error);
  PetscCall(MachineClock(arena->machine, arena->layout, &end));
  contender->estimate = end - start;
  *bytes              = peak - before;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, bytes, 1, MPI_DOUBLE, MPI_SUM, arena->comm));
  PetscCallMPI(MPI_Bcast(&contender->estimate, 1, MPI_DOUBLE, 0, arena->comm));
  PetscCall(Judge(contender));
  PetscFunctionReturn(0);
}

PetscErrorCode ContenderEnter(Contender *contender)
{
  const Arena *arena = contender->arena;

  PetscFunctionBeginUser;
  PetscCall(contender->set_up(contender));
  contender->timing->entered = contender->run != NULL;
  if (!contender->run) PetscFunctionReturn(0);
  /* The GPU's first run loads kernels, which take memory too. The CPU's solves are too long to waste one. */
  if (arena->layout == LAYOUT_GPU || !(WEIGHED & BIT(arena->operation))) PetscCall(ContenderCheck(contender));
  if (arena->layout == LAYOUT_GPU ? arena->operation == OPERATION_MULTIGRID : WEIGHED & BIT(arena->operation))
    PetscCall(CheckAndWeigh(contender));
  if (arena->layout != LAYOUT_GPU && SOLVES & BIT(arena->operation)) contender->samples[contender->sample_count++] = contender->estimate;
  PetscFunctionReturn(0);
}

/* The first run may have built things, so its time is not trusted. */
PetscErrorCode ContenderCalibrate(Contender *contender)
{
  PetscFunctionBeginUser;
  for (contender->repetitions = 1;; contender->repetitions *= 4) {
    PetscCall(ContenderTime(contender, contender->repetitions, &contender->estimate));
    if (4 * contender->repetitions * contender->estimate >= SAMPLE_SECONDS) break;
  }
  contender->repetitions = (PetscInt)ceil(SAMPLE_SECONDS / contender->estimate);
  PetscFunctionReturn(0);
}

/* The warm-up wakes the threads and takes the caches back from the contender before. A workload starts afresh anyway. */
PetscErrorCode ContenderSample(Contender *contender)
{
  const unsigned operation = BIT(contender->arena->operation);

  PetscFunctionBeginUser;
  /* These have no calibration: each batch is sized by the one before. */
  if (operation & LONG_OPERATIONS) contender->repetitions = operation & WEIGHED ? 1 : (PetscInt)ceil(SAMPLE_SECONDS / contender->estimate);
  if (operation & VECTOR_PRODUCTS || (operation & DENSE_PRODUCTS && contender->estimate < LONG_SECONDS))
    PetscCall(contender->run(contender, (contender->repetitions + 3) / 4));
  PetscCall(ContenderTime(contender, contender->repetitions, &contender->estimate));
  contender->samples[contender->sample_count++] = contender->estimate;
  PetscFunctionReturn(0);
}

PetscErrorCode ContenderSampleAndCheck(Contender *contender)
{
  PetscFunctionBeginUser;
  if (SOLVES & BIT(contender->arena->operation) && contender->sample_count > 0 && contender->estimate > LONG_SOLVE) PetscFunctionReturn(0);
  PetscCall(ArenaSpoil(contender->arena));
  PetscCall(ContenderSample(contender));
  PetscCall(Judge(contender));
  PetscFunctionReturn(0);
}

PetscErrorCode ContenderConclude(Contender *contender)
{
  return contender->conclude ? contender->conclude(contender) : 0;
}

static PetscErrorCode KeepCause(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line, PETSC_UNUSED const char *function,
                                PETSC_UNUSED const char *file, PetscErrorCode code, PetscErrorType type, const char *message, void *cause)
{
  if (type == PETSC_ERROR_INITIAL) snprintf(cause, CAUSE_LENGTH, "error %d: %s", (int)code, message ? message : "");
  return code;
}

/* Does a step that may fail. If it does, gives the cause on this rank. */
static PetscErrorCode Try(ContenderStep *step, Contender *contender, char cause[CAUSE_LENGTH])
{
  PetscFunctionBeginUser;
  PetscCall(PetscPushErrorHandler(KeepCause, cause));
  const PetscErrorCode code = step(contender);
  PetscCall(PetscPopErrorHandler());
  if (code && !cause[0]) PetscCall(PetscSNPrintf(cause, CAUSE_LENGTH, "error %d", (int)code));
  if (code && contender->arena->layout == LAYOUT_GPU) PetscCall(GpuClearError());
  PetscFunctionReturn(0);
}

/* The least of a few runs, of which the first loads the kernels. Short ones are repeated more, lest noise choose the algorithm. */
static PetscErrorCode Audition(Contender *contender)
{
  double *least = &contender->estimate, seconds;

  PetscFunctionBeginUser;
  PetscCall(ContenderCheck(contender));
  for (int run = 0; run < (*least < SAMPLE_SECONDS ? AUDITIONS : 1); run++) {
    PetscCall(ContenderTime(contender, 1, &seconds));
    *least = fmin(*least, seconds);
  }
  PetscFunctionReturn(0);
}

PetscErrorCode ContenderChooseAlgorithm(Contender *contender, int algorithms, ContenderStep *make_ready)
{
  Timing *timing              = contender->timing;
  double  least               = INFINITY;
  int     best                = -1;
  char    cause[CAUSE_LENGTH] = "";

  PetscFunctionBeginUser;
  for (contender->algorithm = 0; contender->algorithm < algorithms; contender->algorithm++) {
    if (make_ready) PetscCall(Try(make_ready, contender, timing->failure));
    if (!timing->failure[0]) PetscCall(Try(Audition, contender, timing->failure));
    if (!timing->failure[0] && contender->estimate < least) {
      least = contender->estimate;
      best  = contender->algorithm;
    }
    memcpy(cause, timing->failure, sizeof cause);
    timing->failure[0] = 0;
  }
  PetscCheck(best >= 0, PETSC_COMM_SELF, PETSC_ERR_LIB, "no algorithm finishes; the last gives %s", cause);
  contender->algorithm = best;
  PetscCall(PetscSNPrintf(timing->variant, sizeof timing->variant, "algorithm %d", best + 1));
  PetscFunctionReturn(0);
}

PetscErrorCode ContenderAttempt(ContenderStep *step, Contender *contender)
{
  MPI_Comm comm  = contender->arena->comm;
  char    *cause = contender->timing->failure;

  PetscFunctionBeginUser;
  PetscCall(Try(step, contender, cause));

  PetscMPIInt reporter = cause[0] ? contender->arena->machine->rank : -1;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &reporter, 1, MPI_INT, MPI_MAX, comm));
  if (reporter >= 0) {
    PetscCallMPI(MPI_Bcast(cause, CAUSE_LENGTH, MPI_CHAR, reporter, comm));
    contender->timing->entered = true;
  }
  PetscFunctionReturn(0);
}
