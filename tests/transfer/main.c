static const char help[] = "Tests the step from one multigrid level to the next.\n"
                           "  -device cpu|cuda   where it runs\n";

#include "core/error.h"
#include "core/multigrid/backend.h"
#include "problems.h"
#include <petsc/private/vecimpl.h>

enum { COARSEST_ROWS = 12, MOST_LEVELS = 10 };

static const double RADIUS = 2, TOLERANCE = 1e-12;

static const Problem problems[] = {
    {"a singular scalar problem", 30, 1, 1, .rows_per_rank = 1},
    {"gathering by steps", 30, 1, 1, .rows_per_rank = 50},
    {"a one-way pattern with fixed rows", 24, 1, 1, .rows_per_rank = 1, .one_way = PETSC_TRUE, .fixed_edge = PETSC_TRUE},
    {"blocks with more modes than components", 16, 2, 3, .rows_per_rank = 1},
    {"ranks without rows", 16, 2, 3, .rows_per_rank = 40, .idle_ranks = PETSC_TRUE},
    {"neighbours on other ranks", 20, 1, 2, .rows_per_rank = 1, .scattered = PETSC_TRUE},
};

static MatType type;

/* The program holds the plugin's objects itself, so no other PETSc can have loaded them. */
PetscErrorCode PetscESSLACheckBuild(void)
{
  return PETSC_SUCCESS;
}

/* A fine level, with what a transfer asks for. */
typedef struct {
  Operator *A;
  Modes     modes;
  Mat       plain;
  Vec       diagonal;
  double   *diagonal_on_device;
} Level;

static PetscErrorCode LevelForget(Level *level)
{
  PetscFunctionBeginUser;
  PlaceRelease(&level->A->place, (void *)&level->diagonal_on_device);
  PetscCall(MatDestroy(&level->plain));
  PetscCall(VecDestroy(&level->diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LevelFollow(Level *level)
{
  const PetscInt rows = level->A->rows->n;
  PetscScalar   *values;

  PetscFunctionBeginUser;
  PetscCall(LevelForget(level));
  PetscCall(MatFromOperator(level->A, &level->plain));
  PetscCall(MatCreateVecs(level->plain, NULL, &level->diagonal));
  PetscCall(MatGetDiagonal(level->plain, level->diagonal));
  PetscCall(VecGetArray(level->diagonal, &values));
  for (PetscInt row = 0; row < rows; row++)
    if (values[row] == 0) values[row] = 1;
  PetscCall(Upload(&level->A->place, values, (size_t)rows * sizeof *values, (void *)&level->diagonal_on_device));
  PetscCall(VecRestoreArray(level->diagonal, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FinestCreate(const Problem *problem, Mat *M, Level *level)
{
  PetscFunctionBeginUser;
  *level = (Level){0};
  PetscCall(ProblemCreate(problem, type, M));
  PetscCall(OperatorFollow(*M, &level->A));
  PetscCall(ProblemCreateModes(problem, level->A, &level->modes));
  PetscCall(LevelFollow(level));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FinestDestroy(Mat *M, Level *level)
{
  PetscFunctionBeginUser;
  PetscCall(LevelForget(level));
  PlaceRelease(&level->A->place, (void *)&level->modes.values);
  PetscCall(OperatorRelease(&level->A));
  PetscCall(MatDestroy(M));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(const Level *level, const Coarsening *rules, Transfer *transfer)
{
  return TransferCreate(level->A, level->diagonal_on_device, RADIUS, &level->modes, rules, transfer);
}

static PetscInt RanksWithRows(PetscLayout layout)
{
  PetscInt count = 0;

  for (PetscMPIInt rank = 0; rank < layout->size; rank++) count += layout->range[rank] < layout->range[rank + 1];
  return count;
}

static PetscErrorCode Distance(const Operator *A, Mat expected, PetscReal *distance)
{
  Mat difference;

  PetscFunctionBeginUser;
  PetscCall(MatFromOperator(A, &difference));
  PetscCall(MatAXPY(difference, -1, expected, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatNorm(difference, NORM_FROBENIUS, distance));
  PetscCall(MatDestroy(&difference));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckGalerkin(const Level *fine, const Transfer *transfer)
{
  Mat       P, expected;
  PetscReal distance, norm;

  PetscFunctionBeginUser;
  PetscCall(MatFromOperator(transfer->prolongator, &P));
  PetscCall(MatPtAP(fine->plain, P, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &expected));
  PetscCall(Distance(transfer->coarse, expected, &distance));
  PetscCall(MatNorm(fine->plain, NORM_FROBENIUS, &norm));
  EXPECT(distance <= TOLERANCE * norm, "the coarse level is %g away from PETSc's product", distance);
  PetscCall(MatDestroy(&expected));
  PetscCall(MatDestroy(&P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetMode(const Place *place, const Modes *modes, PetscInt mode, Vec vector)
{
  const PetscInt rows = vector->map->n;
  double        *all, *values;

  PetscFunctionBeginUser;
  PetscCall(Download(place, modes->values, (size_t)(rows * modes->modes) * sizeof *all, (void *)&all));
  PetscCall(VecGetArrayWrite(vector, &values));
  for (PetscInt row = 0; row < rows; row++) values[row] = all[row * modes->modes + mode];
  PetscCall(VecRestoreArrayWrite(vector, &values));
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* P maps each coarse mode to the fine one after a Jacobi step, which leaves a null vector as it is. */
static PetscErrorCode CheckModes(const Level *fine, const Transfer *transfer, PetscReal damping)
{
  Mat       P;
  Vec       coarse_mode, mode, error;
  PetscReal distance, norm;

  PetscFunctionBeginUser;
  PetscCall(MatFromOperator(transfer->prolongator, &P));
  PetscCall(MatCreateVecs(P, &coarse_mode, &mode));
  PetscCall(VecDuplicate(mode, &error));
  for (PetscInt k = 0; k < fine->modes.modes; k++) {
    PetscCall(GetMode(&fine->A->place, &fine->modes, k, mode));
    PetscCall(GetMode(&fine->A->place, &transfer->coarse_modes, k, coarse_mode));
    PetscCall(MatMult(fine->plain, mode, error));
    PetscCall(VecPointwiseDivide(error, error, fine->diagonal));
    PetscCall(VecAXPBY(error, -1, damping, mode));
    PetscCall(MatMultAdd(P, coarse_mode, error, error));
    PetscCall(VecNorm(error, NORM_2, &distance));
    PetscCall(VecNorm(mode, NORM_2, &norm));
    EXPECT(distance <= TOLERANCE * norm, "mode %" PetscInt_FMT " is missed by %g of %g", k, distance, norm);
  }
  PetscCall(VecDestroy(&coarse_mode));
  PetscCall(VecDestroy(&mode));
  PetscCall(VecDestroy(&error));
  PetscCall(MatDestroy(&P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A level that has not halved its nodes on many ranks is not smoothed, and moves to fewer. */
static PetscBool HasStalled(const Level *fine, const Transfer *transfer)
{
  return (PetscBool)(RanksWithRows(fine->A->rows) > 1 &&
                     2 * (transfer->coarse->rows->N / fine->modes.modes) > fine->A->rows->N / fine->modes.block);
}

static PetscErrorCode CheckTransfer(const Level *fine, const Coarsening *rules, const Transfer *transfer)
{
  PetscFunctionBeginUser;
  EXPECT(transfer->coarse, "no aggregate was found");
  const PetscInt rows = transfer->coarse->rows->N, before = RanksWithRows(fine->A->rows);
  const PetscInt wanted = rows <= rules->coarsest_rows || HasStalled(fine, transfer) ? 1 : PetscMax(rows / rules->rows_per_rank, 1);
  EXPECT(RanksWithRows(transfer->coarse->rows) == PetscMin(before, wanted), "%" PetscInt_FMT " rows are on %" PetscInt_FMT " ranks", rows,
         RanksWithRows(transfer->coarse->rows));
  PetscCall(CheckGalerkin(fine, transfer));
  PetscCall(CheckModes(fine, transfer, HasStalled(fine, transfer) ? 0 : 4 / (3 * RADIUS)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestLevels(const Problem *problem)
{
  const Coarsening rules = {DEFAULT_STRENGTH_THRESHOLD, problem->rows_per_rank, COARSEST_ROWS, PETSC_FALSE};
  Level            levels[MOST_LEVELS];
  Transfer         transfers[MOST_LEVELS];
  Mat              M;
  int              count = 0;

  PetscFunctionBeginUser;
  PetscCall(FinestCreate(problem, &M, &levels[0]));
  for (; levels[count].A->rows->N > COARSEST_ROWS; count++) {
    EXPECT(count + 1 < MOST_LEVELS, "coarsening does not end");
    PetscCall(Create(&levels[count], &rules, &transfers[count]));
    PetscCall(CheckTransfer(&levels[count], &rules, &transfers[count]));
    levels[count + 1] = (Level){.A = transfers[count].coarse, .modes = transfers[count].coarse_modes};
    PetscCall(LevelFollow(&levels[count + 1]));
  }
  if (problem->scattered && levels[0].A->place.ranks == 4) EXPECT(HasStalled(&levels[0], &transfers[0]), "aggregation did not stall");
  for (; count > 0; count--) {
    PetscCall(LevelForget(&levels[count]));
    PetscCall(TransferDestroy(&transfers[count - 1]));
  }
  PetscCall(FinestDestroy(&M, &levels[0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refill(const Problem *problem, int variant, Mat M, Level *fine, Transfer *transfer)
{
  const PetscInt64 version = transfer->coarse->values_version;

  PetscFunctionBeginUser;
  PetscCall(ProblemFill(problem, variant, M));
  PetscCall(OperatorFollow(M, &fine->A));
  PetscCall(LevelFollow(fine));
  PetscCall(TransferUpdate(fine->A, fine->diagonal_on_device, RADIUS, transfer));
  EXPECT(transfer->coarse->values_version != version, "the coarse level's new values were not announced");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Other values, and then the first again, which must give the first bits. */
static PetscErrorCode TestUpdates(const Problem *problem, PetscBool smooths_again)
{
  const Coarsening rules = {DEFAULT_STRENGTH_THRESHOLD, problem->rows_per_rank, COARSEST_ROWS, smooths_again};
  Level            fine;
  Transfer         first, transfer;
  Mat              M, first_P, first_coarse;
  PetscReal        distance;

  PetscFunctionBeginUser;
  PetscCall(FinestCreate(problem, &M, &fine));
  PetscCall(Create(&fine, &rules, &first));
  PetscCall(MatFromOperator(first.prolongator, &first_P));
  PetscCall(MatFromOperator(first.coarse, &first_coarse));
  PetscCall(TransferDestroy(&first));
  PetscCall(Create(&fine, &rules, &transfer));

  PetscCall(Refill(problem, 1, M, &fine, &transfer));
  PetscCall(smooths_again ? CheckTransfer(&fine, &rules, &transfer) : CheckGalerkin(&fine, &transfer));
  PetscCall(Distance(transfer.prolongator, first_P, &distance));
  EXPECT(smooths_again || distance == 0, "the prolongator was not kept");

  PetscCall(Refill(problem, 0, M, &fine, &transfer));
  PetscCall(Distance(transfer.coarse, first_coarse, &distance));
  EXPECT(distance == 0, "the same values gave a coarse level that is %g away", distance);
  PetscCall(MatDestroy(&first_P));
  PetscCall(MatDestroy(&first_coarse));
  PetscCall(TransferDestroy(&transfer));
  PetscCall(FinestDestroy(&M, &fine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestNoAggregates(void)
{
  const Problem    identity = {"", 1, 2, 2, .fixed_edge = PETSC_TRUE};
  const Coarsening rules    = {DEFAULT_STRENGTH_THRESHOLD, 1, 0, PETSC_FALSE};
  Level            fine;
  Transfer         transfer;
  Mat              M;

  PetscFunctionBeginUser;
  PetscCall(FinestCreate(&identity, &M, &fine));
  PetscCall(Create(&fine, &rules, &transfer));
  EXPECT(!transfer.prolongator && !transfer.coarse, "the identity was coarsened");
  PetscCall(TransferDestroy(&transfer));
  PetscCall(FinestDestroy(&M, &fine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const Backend *true_backend;
static int            copies_left;

static EsslaStatus FailingCopy(const Execution *run, void *to, const void *from, size_t bytes)
{
  return copies_left-- == 0 ? FAILURE(ESSLA_ERROR_DEVICE, "a planted fault") : true_backend->copy(run, to, from, bytes);
}

/* The last rank's first copy fails, then its second, and so on. Every rank must return the error, and leak nothing. */
static PetscErrorCode TestFailures(const Problem *problem)
{
  const Coarsening rules = {DEFAULT_STRENGTH_THRESHOLD, problem->rows_per_rank, COARSEST_ROWS, PETSC_FALSE};
  Level            fine;
  Transfer         transfer;
  Mat              M;
  PetscMPIInt      rank;
  int              failures = 0;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(FinestCreate(problem, &M, &fine));
  true_backend    = fine.A->place.backend;
  Backend failing = *true_backend;
  failing.copy    = FailingCopy;
  for (int failed = 1; failed; failures += failed) {
    copies_left           = rank + 1 == fine.A->place.ranks ? failures : -1;
    fine.A->place.backend = &failing;
    PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
    const PetscErrorCode error = Create(&fine, &rules, &transfer);
    PetscCall(PetscPopErrorHandler());
    failed = copies_left < 0;
    PetscCallMPI(MPI_Bcast(&failed, 1, MPI_INT, fine.A->place.ranks - 1, PETSC_COMM_WORLD));
    EXPECT(!error == !failed, "rank %d did not hear of fault %d", rank, failures);
    PetscCall(TransferDestroy(&transfer));
  }
  EXPECT(failures > 0, "no fault was planted");
  fine.A->place.backend = true_backend;
  PetscCall(FinestDestroy(&M, &fine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunTests(void)
{
  PetscFunctionBeginUser;
  for (const Problem *problem = problems; problem < problems + PETSC_STATIC_ARRAY_LENGTH(problems); problem++) {
    PetscCall(TestLevels(problem));
    PetscCall(TestUpdates(problem, PETSC_FALSE));
    PetscCall(TestUpdates(problem, PETSC_TRUE));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "passed: %s\n", problem->name));
  }
  PetscCall(TestNoAggregates());
  PetscCall(TestFailures(&problems[0]));
  PetscCall(TestFailures(&problems[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const devices[] = {"cpu", "cuda"};
  PetscInt          device    = ESSLA_DEVICE_CPU;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscESSLAInitializePackage());
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-device", devices, PETSC_STATIC_ARRAY_LENGTH(devices), &device, NULL));
  type = device == ESSLA_DEVICE_CUDA ? MATAIJCUSPARSE : MATAIJ;
  if (essla_device_available((EsslaDevice)device) == ESSLA_OK) PetscCall(RunTests());
  else PetscCall(PetscPrintf(PETSC_COMM_WORLD, "no device: %s\n", essla_last_error()));
  PetscCall(PetscFinalize());
  return 0;
}
