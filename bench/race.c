/* Each contender is set up, checked and calibrated. They then take turns, round after round, so that a drift in the
   machine's speed reaches all alike. A last check catches what went wrong on the way. */
#include "race.h"

static const double SAMPLE_SECONDS = 3e-3; /* dwarfs the clock, a barrier and a GPU's synchronisation */

typedef struct {
  Contender contender;
  Timing   *timing;
  PetscInt  repetitions, sample_count;
  double    estimate, samples[MOST_ROUNDS];
} Entry;

typedef struct {
  const Machine *machine;
  const Contest *contest;
  Arena          arenas[LAYOUT_COUNT];
  Entry          entries[LAYOUT_COUNT][PEER_COUNT];
} Field;

typedef PetscErrorCode Step(const Contest *contest, Entry *entry);

PetscErrorCode ContenderTime(const Contender *contender, PetscInt repetitions, double *seconds)
{
  const Arena *arena = contender->arena;
  double       start, end;

  PetscFunctionBeginUser;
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

static PetscErrorCode Check(PETSC_UNUSED const Contest *contest, Entry *entry)
{
  PetscFunctionBeginUser;
  PetscCall(VecSet(entry->contender.arena->y, NAN));
  PetscCall(ContenderTime(&entry->contender, 1, &entry->estimate));
  PetscCall(ArenaCheck(entry->contender.arena, entry->timing->failure));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetUp(const Contest *contest, Entry *entry)
{
  PetscFunctionBeginUser;
  PetscCall(contest->set_up(&entry->contender));
  entry->timing->entered = entry->contender.run != NULL;
  if (entry->timing->entered) PetscCall(Check(contest, entry));
  PetscFunctionReturn(0);
}

/* Finds a batch that lasts a sample. The first run may have built things, so its time is not trusted. */
static PetscErrorCode Calibrate(PETSC_UNUSED const Contest *contest, Entry *entry)
{
  PetscFunctionBeginUser;
  for (entry->repetitions = 1;; entry->repetitions *= 4) {
    PetscCall(ContenderTime(&entry->contender, entry->repetitions, &entry->estimate));
    if (4 * entry->repetitions * entry->estimate >= SAMPLE_SECONDS) break;
  }
  entry->repetitions = (PetscInt)ceil(SAMPLE_SECONDS / entry->estimate);
  PetscFunctionReturn(0);
}

/* The warm-up wakes the threads and takes the caches back from the contender before. A workload starts afresh anyway. */
static PetscErrorCode Sample(const Contest *contest, Entry *entry)
{
  PetscFunctionBeginUser;
  if (PRODUCTS & BIT(contest->operation)) PetscCall(entry->contender.run(&entry->contender, (entry->repetitions + 3) / 4));
  PetscCall(ContenderTime(&entry->contender, entry->repetitions, &entry->samples[entry->sample_count++]));
  PetscFunctionReturn(0);
}

static PetscErrorCode KeepCause(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line, PETSC_UNUSED const char *function,
                                PETSC_UNUSED const char *file, PetscErrorCode code, PetscErrorType type, const char *message, void *cause)
{
  if (type == PETSC_ERROR_INITIAL) snprintf(cause, CAUSE_LENGTH, "error %d: %s", (int)code, message ? message : "");
  return code;
}

/* An error puts only this contender out, with its cause, on all the layout's ranks. */
static PetscErrorCode Attempt(Step *step, const Contest *contest, Entry *entry)
{
  MPI_Comm comm  = entry->contender.arena->comm;
  char    *cause = entry->timing->failure;

  PetscFunctionBeginUser;
  PetscCall(PetscPushErrorHandler(KeepCause, cause));
  const PetscErrorCode code = step(contest, entry);
  PetscCall(PetscPopErrorHandler());
  if (code && !cause[0]) PetscCall(PetscSNPrintf(cause, CAUSE_LENGTH, "error %d", (int)code));

  PetscMPIInt reporter = cause[0] ? entry->contender.arena->machine->rank : -1;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &reporter, 1, MPI_INT, MPI_MAX, comm));
  if (reporter >= 0) {
    PetscCallMPI(MPI_Bcast(cause, CAUSE_LENGTH, MPI_CHAR, reporter, comm));
    entry->timing->entered = true;
  }
  PetscFunctionReturn(0);
}

/* Takes every contender that is still in the race through one step. */
static PetscErrorCode TakeTurns(Field *field, Step *step)
{
  PetscFunctionBeginUser;
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++) {
    bool takes_part = false;

    if (field->contest->layouts & BIT(layout)) PetscCall(MachineEnter(field->machine, layout, &takes_part));
    for (Peer peer = 0; takes_part && peer < PEER_COUNT; peer++) {
      Entry *entry = &field->entries[layout][peer];

      if (step == SetUp ? field->contest->peers & BIT(peer) : entry->timing->entered && !entry->timing->failure[0])
        PetscCall(Attempt(step, field->contest, entry));
    }
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode OpenLayout(Field *field, Layout layout, const Problem *problem, const Reference *reference, Result *result)
{
  Arena *arena = &field->arenas[layout];
  bool   takes_part;

  PetscFunctionBeginUser;
  PetscCall(MachineEnter(field->machine, layout, &takes_part));
  if (!takes_part) PetscFunctionReturn(0);
  *arena = (Arena){.machine = field->machine, .problem = problem, .reference = reference, .operation = result->operation, .layout = layout};
  PetscCall(ArenaSetUp(arena));
  for (Peer peer = 0; peer < PEER_COUNT; peer++) {
    Entry *entry = &field->entries[layout][peer];

    entry->contender = (Contender){.peer = peer, .arena = arena, .as_is = result->as_is, .packing = &result->packing[layout]};
    entry->timing    = &result->timing[layout][peer];
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode CloseLayout(Field *field, Layout layout)
{
  bool takes_part;

  PetscFunctionBeginUser;
  PetscCall(MachineEnter(field->machine, layout, &takes_part));
  if (!takes_part) PetscFunctionReturn(0);
  for (Peer peer = 0; peer < PEER_COUNT; peer++) {
    Entry  *entry  = &field->entries[layout][peer];
    Timing *timing = entry->timing;

    if (timing->entered && !timing->failure[0])
      PetscCall(SummariseSamples(entry->sample_count, entry->samples, &timing->seconds, &timing->spread));
    if (entry->contender.destroy) PetscCall(entry->contender.destroy(&entry->contender));
  }
  PetscCall(ArenaDestroy(&field->arenas[layout]));
  PetscFunctionReturn(0);
}

static PetscErrorCode RunField(const Bench *bench, const Contest *contest, const Problem *problem, Result *result)
{
  Field     field     = {.machine = &bench->machine, .contest = contest};
  Reference reference = {0};

  PetscFunctionBeginUser;
  PetscCheck(bench->machine.rank > 0 || reference_create(&problem->matrix, contest->operation, bench->settings.seed, &reference),
             PETSC_COMM_SELF, PETSC_ERR_MEM, "out of memory for the reference of %s", problem->name);
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++)
    if (contest->layouts & BIT(layout)) PetscCall(OpenLayout(&field, layout, problem, &reference, result));
  PetscCall(TakeTurns(&field, SetUp));
  PetscCall(TakeTurns(&field, Calibrate));
  for (int round = 0; round < bench->settings.rounds; round++) PetscCall(TakeTurns(&field, Sample));
  PetscCall(TakeTurns(&field, Check));
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++)
    if (contest->layouts & BIT(layout)) PetscCall(CloseLayout(&field, layout));
  reference_free(&reference);
  PetscFunctionReturn(0);
}

static void StartResult(const Contest *contest, const Problem *problem, Result *result)
{
  const Csr *matrix = &problem->matrix;

  *result = (Result){.section   = contest->section,
                     .group     = problem->group,
                     .operation = contest->operation,
                     .as_is     = contest->as_is,
                     .layouts   = contest->layouts,
                     .peers     = contest->peers,
                     .rows      = matrix->rows,
                     .columns   = matrix->columns,
                     .nonzeros  = matrix->row_start ? csr_nonzeros(matrix) : 0};
  memcpy(result->name, problem->name, sizeof result->name);
  memcpy(result->skipped, problem->skipped, sizeof result->skipped);
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++) {
    result->packing[layout] = (Packing){NAN, NAN, NAN, NAN, NAN};
    for (Peer peer = 0; peer < PEER_COUNT; peer++) result->timing[layout][peer] = (Timing){.seconds = NAN, .spread = NAN};
  }
}

PetscErrorCode Race(Bench *bench, const Contest *contest, const Problem *problem)
{
  Contest possible = *contest;
  Problem shared   = *problem;
  Result  result;

  PetscFunctionBeginUser;
  possible.peers = (contest->peers & bench->peers) | BIT(PEER_ESSLA);
  if (bench->machine.rank == 0 && !shared.skipped[0] && csr_nonzeros(&shared.matrix) == 0)
    PetscCall(PetscStrncpy(shared.skipped, "the matrix has no entries", sizeof shared.skipped));
  BenchProgress(bench, contest->section, problem->name);
  PetscCall(MachineMeet(&bench->machine));
  PetscCallMPI(MPI_Bcast(&shared, sizeof shared, MPI_BYTE, 0, bench->machine.comm));
  if (bench->machine.rank > 0) shared.matrix = (Csr){0};
  StartResult(&possible, &shared, &result);
  if (!shared.skipped[0]) PetscCall(RunField(bench, &possible, &shared, &result));
  PetscCall(BenchRecord(bench, &result));
  PetscFunctionReturn(0);
}
