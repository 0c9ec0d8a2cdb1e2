/* Each contender is set up, checked and calibrated. They then take turns, round after round, so that a drift in the
   machine's speed reaches all alike. A last check catches what went wrong on the way. */
#include "race.h"

/* A product of two matrices can take a second, and there are hundreds of such races. Unless the rounds were asked for, they
   end once the fewest are done and the device's patience is spent. Tilings differ by little, and get more rounds instead. A solve takes
   seconds, and gets one. */
enum { FEWEST_ROUNDS = 3, TILING_ROUNDS = 21 };
static const double PATIENCE_SECONDS[DEVICE_COUNT] = {0.5, 0.05};

typedef struct {
  const Machine *machine;
  const Contest *contest;
  Arena          arenas[LAYOUT_COUNT];
  Contender      contenders[LAYOUT_COUNT][PEER_COUNT];
} Field;

/* Takes every contender that is still in the race through one step. */
static PetscErrorCode TakeTurns(Field *field, ContenderStep *step)
{
  PetscFunctionBeginUser;
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++) {
    bool takes_part = false;

    if (field->contest->layouts & BIT(layout)) PetscCall(MachineEnter(field->machine, layout, &takes_part));
    for (Peer peer = 0; takes_part && peer < PEER_COUNT; peer++) {
      Contender *contender = &field->contenders[layout][peer];

      if (step == ContenderEnter ? field->contest->peers & BIT(peer) : contender->timing->entered && !contender->timing->failure[0])
        PetscCall(ContenderAttempt(step, contender));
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
  for (Peer peer = 0; peer < PEER_COUNT; peer++)
    field->contenders[layout][peer] = (Contender){.peer       = peer,
                                                  .arena      = arena,
                                                  .as_is      = result->as_is,
                                                  .packing    = &result->packing[layout],
                                                  .prediction = &result->prediction[layout],
                                                  .timing     = &result->timing[layout][peer],
                                                  .set_up     = field->contest->set_up};
  PetscFunctionReturn(0);
}

static PetscErrorCode CloseLayout(Field *field, Layout layout)
{
  bool takes_part;

  PetscFunctionBeginUser;
  PetscCall(MachineEnter(field->machine, layout, &takes_part));
  if (!takes_part) PetscFunctionReturn(0);
  for (Peer peer = 0; peer < PEER_COUNT; peer++) {
    Contender *contender = &field->contenders[layout][peer];
    Timing    *timing    = contender->timing;

    if (timing->entered && !timing->failure[0])
      PetscCall(SummariseSamples(contender->sample_count, contender->samples, &timing->seconds, &timing->spread));
    if (contender->destroy) PetscCall(contender->destroy(contender));
  }
  PetscCall(ArenaDestroy(&field->arenas[layout]));
  PetscFunctionReturn(0);
}

static PetscErrorCode RunRounds(const Settings *settings, Field *field, int *rounds)
{
  PetscFunctionBeginUser;
  PetscCall(TakeTurns(field, ContenderCalibrate));
  for (*rounds = 0; *rounds < settings->rounds; ++*rounds) PetscCall(TakeTurns(field, ContenderSample));
  PetscCall(TakeTurns(field, ContenderCheck));
  PetscFunctionReturn(0);
}

/* For products of two matrices, and solves. The last round is also the last check. */
static PetscErrorCode RunFewRounds(const Settings *settings, Field *field, int *rounds)
{
  const bool    tiling   = field->contest->operation == OPERATION_TILING;
  const int64_t most     = tiling && !settings->rounds_given ? TILING_ROUNDS : settings->rounds;
  const double  deadline = MPI_Wtime() + PATIENCE_SECONDS[ContestDevice(field->contest)];
  const bool    solves   = SOLVES & BIT(field->contest->operation);
  int           late     = solves && !settings->rounds_given;

  PetscFunctionBeginUser;
  for (*rounds = 1; *rounds < most && !(late && *rounds >= (solves ? 1 : FEWEST_ROUNDS)); ++*rounds) {
    PetscCall(TakeTurns(field, ContenderSample));
    PetscCall(MachineMeet(field->machine));
    late = !settings->rounds_given && !tiling && MPI_Wtime() > deadline;
    PetscCallMPI(MPI_Bcast(&late, 1, MPI_INT, 0, field->machine->comm));
  }
  PetscCall(TakeTurns(field, ContenderSampleAndCheck));
  PetscCall(TakeTurns(field, ContenderConclude));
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
  PetscCall(TakeTurns(&field, ContenderEnter));
  PetscCall((LONG_OPERATIONS & BIT(contest->operation) ? RunFewRounds : RunRounds)(&bench->settings, &field, &result->rounds));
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
  if (bench->machine.rank > 0) {
    shared.matrix = shared.prolongator = (Csr){0};
    shared.coordinates                 = NULL;
  }
  StartResult(&possible, &shared, &result);
  if (!shared.skipped[0]) PetscCall(RunField(bench, &possible, &shared, &result));
  PetscCall(BenchRecord(bench, &result));
  PetscFunctionReturn(0);
}
