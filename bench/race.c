/* Each contender is set up, checked and calibrated. They then take turns, round after round, so that a drift in the
   machine's speed reaches all alike. A last check catches what went wrong on the way. */
#include "race.h"
#include "gpu.h"

static const double SAMPLE_SECONDS = 3e-3; /* dwarfs the clock, a barrier and a GPU's synchronisation */

enum { AUDITIONS = 3 };

/* A product of two matrices can take a second, and there are hundreds of such races. Unless the rounds were asked for, they
   end once the fewest are done and the device's patience is spent. */
enum { FEWEST_ROUNDS = 3 };
static const double PATIENCE_SECONDS[DEVICE_COUNT] = {0.5, 0.05};
static const double LONG_SECONDS                   = 0.02; /* a product this long gains nothing from a warm-up */

typedef struct {
  Contender       contender; /* first, so that it leads to its entry */
  ContenderSetUp *set_up;
  PetscInt        repetitions, sample_count;
  double          estimate, samples[MOST_ROUNDS];
} Entry;

typedef struct {
  const Machine *machine;
  const Contest *contest;
  Arena          arenas[LAYOUT_COUNT];
  Entry          entries[LAYOUT_COUNT][PEER_COUNT];
} Field;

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

  return contender->check ? contender->check(contender, cause) : ArenaCheck(contender->arena, cause);
}

static PetscErrorCode Check(Contender *contender)
{
  PetscFunctionBeginUser;
  PetscCall(ArenaSpoil(contender->arena));
  PetscCall(ContenderTime(contender, 1, &((Entry *)contender)->estimate));
  PetscCall(Judge(contender));
  PetscFunctionReturn(0);
}

/* How far the resident memory rises during a first product. */
static PetscErrorCode CheckAndWeigh(Contender *contender)
{
  const Arena *arena = contender->arena;
  double      *bytes = &contender->timing->memory_bytes, before, peak;

  PetscFunctionBeginUser;
  PetscCall(ArenaSpoil(arena));
  PetscCall(contender->reset(contender));
  PetscCall(MachineMarkMemory(arena->layout, &before));
  const double start = MPI_Wtime();
  PetscCall(contender->run(contender, 1));
  ((Entry *)contender)->estimate = MPI_Wtime() - start;
  PetscCall(MachinePeakMemory(arena->layout, &peak));
  *bytes = peak - before;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, bytes, 1, MPI_DOUBLE, MPI_SUM, arena->comm));
  PetscCallMPI(MPI_Bcast(&((Entry *)contender)->estimate, 1, MPI_DOUBLE, 0, arena->comm));
  PetscCall(Judge(contender));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetUp(Contender *contender)
{
  const Arena *arena = contender->arena;

  PetscFunctionBeginUser;
  PetscCall(((Entry *)contender)->set_up(contender));
  contender->timing->entered = contender->run != NULL;
  if (!contender->run) PetscFunctionReturn(0);
  PetscCall(FIRST_PRODUCTS & BIT(arena->operation) && arena->layout != LAYOUT_GPU ? CheckAndWeigh(contender) : Check(contender));
  PetscFunctionReturn(0);
}

/* Finds a batch that lasts a sample. The first run may have built things, so its time is not trusted. */
static PetscErrorCode Calibrate(Contender *contender)
{
  Entry *entry = (Entry *)contender;

  PetscFunctionBeginUser;
  for (entry->repetitions = 1;; entry->repetitions *= 4) {
    PetscCall(ContenderTime(contender, entry->repetitions, &entry->estimate));
    if (4 * entry->repetitions * entry->estimate >= SAMPLE_SECONDS) break;
  }
  entry->repetitions = (PetscInt)ceil(SAMPLE_SECONDS / entry->estimate);
  PetscFunctionReturn(0);
}

/* The warm-up wakes the threads and takes the caches back from the contender before. A workload starts afresh anyway. */
static PetscErrorCode Sample(Contender *contender)
{
  Entry         *entry     = (Entry *)contender;
  const unsigned operation = BIT(contender->arena->operation);

  PetscFunctionBeginUser;
  /* These have no calibration: each batch is sized by the one before. */
  if (operation & MATRIX_PRODUCTS) entry->repetitions = operation & FIRST_PRODUCTS ? 1 : (PetscInt)ceil(SAMPLE_SECONDS / entry->estimate);
  if (operation & PRODUCTS || (operation & DENSE_PRODUCTS && entry->estimate < LONG_SECONDS))
    PetscCall(contender->run(contender, (entry->repetitions + 3) / 4));
  PetscCall(ContenderTime(contender, entry->repetitions, &entry->estimate));
  entry->samples[entry->sample_count++] = entry->estimate;
  PetscFunctionReturn(0);
}

static PetscErrorCode SampleAndCheck(Contender *contender)
{
  PetscFunctionBeginUser;
  PetscCall(ArenaSpoil(contender->arena));
  PetscCall(Sample(contender));
  PetscCall(Judge(contender));
  PetscFunctionReturn(0);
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
  double *least = &((Entry *)contender)->estimate, seconds;

  PetscFunctionBeginUser;
  PetscCall(Check(contender));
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
    if (!timing->failure[0] && ((Entry *)contender)->estimate < least) {
      least = ((Entry *)contender)->estimate;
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

/* An error puts only this contender out, with its cause, on all the layout's ranks. */
static PetscErrorCode Attempt(ContenderStep *step, Contender *contender)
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

/* Takes every contender that is still in the race through one step. */
static PetscErrorCode TakeTurns(Field *field, ContenderStep *step)
{
  PetscFunctionBeginUser;
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++) {
    bool takes_part = false;

    if (field->contest->layouts & BIT(layout)) PetscCall(MachineEnter(field->machine, layout, &takes_part));
    for (Peer peer = 0; takes_part && peer < PEER_COUNT; peer++) {
      Contender *contender = &field->entries[layout][peer].contender;

      if (step == SetUp ? field->contest->peers & BIT(peer) : contender->timing->entered && !contender->timing->failure[0])
        PetscCall(Attempt(step, contender));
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

    entry->contender = (Contender){.peer       = peer,
                                   .arena      = arena,
                                   .as_is      = result->as_is,
                                   .packing    = &result->packing[layout],
                                   .prediction = &result->prediction[layout],
                                   .timing     = &result->timing[layout][peer]};
    entry->set_up    = field->contest->set_up;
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
    Timing *timing = entry->contender.timing;

    if (timing->entered && !timing->failure[0])
      PetscCall(SummariseSamples(entry->sample_count, entry->samples, &timing->seconds, &timing->spread));
    if (entry->contender.destroy) PetscCall(entry->contender.destroy(&entry->contender));
  }
  PetscCall(ArenaDestroy(&field->arenas[layout]));
  PetscFunctionReturn(0);
}

static PetscErrorCode RunRounds(const Settings *settings, Field *field, int *rounds)
{
  PetscFunctionBeginUser;
  PetscCall(TakeTurns(field, Calibrate));
  for (*rounds = 0; *rounds < settings->rounds; ++*rounds) PetscCall(TakeTurns(field, Sample));
  PetscCall(TakeTurns(field, Check));
  PetscFunctionReturn(0);
}

/* For products of two matrices. The last round is also the last check. */
static PetscErrorCode RunFewRounds(const Settings *settings, Field *field, int *rounds)
{
  const double deadline = MPI_Wtime() + PATIENCE_SECONDS[ContestDevice(field->contest)];
  int          late     = 0;

  PetscFunctionBeginUser;
  for (*rounds = 1; *rounds < settings->rounds && !(late && *rounds >= FEWEST_ROUNDS); ++*rounds) {
    PetscCall(TakeTurns(field, Sample));
    PetscCall(MachineMeet(field->machine));
    late = !settings->rounds_given && field->contest->operation != OPERATION_TILING && MPI_Wtime() > deadline;
    PetscCallMPI(MPI_Bcast(&late, 1, MPI_INT, 0, field->machine->comm));
  }
  PetscCall(TakeTurns(field, SampleAndCheck));
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateReference(const Problem *problem, uint64_t seed, Reference *reference, Result *result)
{
  const Operation operation = result->operation;
  const Csr      *A         = &problem->matrix;

  PetscFunctionBeginUser;
  if (DENSE_PRODUCTS & BIT(operation)) {
    result->allowed_bytes =
        ((double)A->rows + A->columns) * problem->dense_columns * (double)dense_scalar_size(dense_scalar_type(operation));
    PetscFunctionReturn(0);
  }
  const bool sparse = SPARSE_PRODUCTS & BIT(operation);
  PetscCheck(sparse ? reference_create_sparse(A, TRIPLE_PRODUCTS & BIT(operation) ? &problem->prolongator : NULL, seed, reference)
                    : reference_create(A, operation, seed, reference),
             PETSC_COMM_SELF, PETSC_ERR_MEM, "out of memory for the reference of %s", problem->name);
  if (!sparse) PetscFunctionReturn(0);
  result->entries         = (double)reference->entries;
  result->multiplications = (double)reference->multiplications;
  result->allowed_bytes   = reference->allowed_bytes;
  PetscFunctionReturn(0);
}

static PetscErrorCode RunField(const Bench *bench, const Contest *contest, const Problem *problem, Result *result)
{
  Field     field     = {.machine = &bench->machine, .contest = contest};
  Reference reference = {0};

  PetscFunctionBeginUser;
  if (bench->machine.rank == 0) PetscCall(CreateReference(problem, bench->settings.seed, &reference, result));
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++)
    if (contest->layouts & BIT(layout)) PetscCall(OpenLayout(&field, layout, problem, &reference, result));
  PetscCall(TakeTurns(&field, SetUp));
  PetscCall((MATRIX_PRODUCTS & BIT(contest->operation) ? RunFewRounds : RunRounds)(&bench->settings, &field, &result->rounds));
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++)
    if (contest->layouts & BIT(layout)) PetscCall(CloseLayout(&field, layout));
  reference_free(&reference);
  PetscFunctionReturn(0);
}

static void StartResult(const Contest *contest, const Problem *problem, Result *result)
{
  const Csr *matrix = &problem->matrix;

  *result = (Result){.section       = contest->section,
                     .group         = problem->group,
                     .operation     = contest->operation,
                     .as_is         = contest->as_is,
                     .layouts       = contest->layouts,
                     .peers         = contest->peers,
                     .rows          = matrix->rows,
                     .columns       = matrix->columns,
                     .nonzeros      = matrix->row_start ? csr_nonzeros(matrix) : 0,
                     .dense_columns = problem->dense_columns};
  memcpy(result->name, problem->name, sizeof result->name);
  memcpy(result->skipped, problem->skipped, sizeof result->skipped);
  result_clear_figures(result);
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
  if (bench->machine.rank > 0) shared.matrix = shared.prolongator = (Csr){0};
  StartResult(&possible, &shared, &result);
  if (!shared.skipped[0]) PetscCall(RunField(bench, &possible, &shared, &result));
  PetscCall(BenchRecord(bench, &result));
  PetscFunctionReturn(0);
}
