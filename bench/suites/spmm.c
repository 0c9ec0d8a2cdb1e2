/* Products with a dense matrix, and the sweep of their tilings. Time and memory grow with the columns, so a matrix shrinks until
   its dense operands fit. */
#include "../peers/peers.h"
#include "suites.h"

enum {
  SMALLER        = 2, /* the real matrices are many and a sweep is long, so they get this fraction of the sizes */
  NARROW_COLUMNS = 32 /* the target for fp32 names this count alone */
};

/* The most nonzeros for a matrix with rows like this one's. */
static int64_t FittingNonzeros(const Bench *bench, const Contest *contest, const Csr *like, int columns, int divisor)
{
  const EsslaDevice device = ContestDevice(contest);
  const double      bytes  = ((double)like->rows + like->columns) * columns * sizeof(double);
  const double      fit    = csr_nonzeros(like) * (double)bench->settings.dense_bytes[device] / bytes;

  return (int64_t)ceil(fmin(fit, (double)bench->settings.spmm_nonzeros[device]) / divisor);
}

static PetscErrorCode RaceTypes(Bench *bench, const Contest *contest, Group group, const Problem *problem)
{
  Contest narrow = *contest;

  PetscFunctionBeginUser;
  PetscCall(Race(bench, contest, problem));
  if (contest->operation != OPERATION_SPMM || ContestDevice(contest) == ESSLA_DEVICE_CPU) PetscFunctionReturn(0);
  if (group == GROUP_PDE || problem->dense_columns != NARROW_COLUMNS) PetscFunctionReturn(0);
  narrow.operation = OPERATION_SPMM_FP32;
  PetscCall(Race(bench, &narrow, problem));
  narrow.operation = OPERATION_SPMM_BF16;
  if (group == GROUP_IRREGULAR) PetscCall(Race(bench, &narrow, problem));
  PetscFunctionReturn(0);
}

static PetscErrorCode RaceFamily(Bench *bench, const Contest *contest, const Family *family, int divisor)
{
  int64_t nonzeros = (bench->settings.spmm_nonzeros[ContestDevice(contest)] + divisor - 1) / divisor;
  Problem problem;

  PetscFunctionBeginUser;
  PetscCall(SuiteGenerate(bench, family, nonzeros, &problem));
  for (const int *columns = bench->settings.columns; *columns; columns++) {
    const int64_t fitting = problem.matrix.row_start ? FittingNonzeros(bench, contest, &problem.matrix, *columns, divisor) : nonzeros;

    if (fitting > 0 && fitting < nonzeros) {
      nonzeros = fitting;
      csr_free(&problem.matrix);
      PetscCall(SuiteGenerate(bench, family, nonzeros, &problem));
    }
    problem.dense_columns = *columns;
    PetscCall(RaceTypes(bench, contest, family->group, &problem));
  }
  csr_free(&problem.matrix);
  PetscFunctionReturn(0);
}

static PetscErrorCode RaceFamilies(Bench *bench, const Contest *contest, int divisor)
{
  PetscFunctionBeginUser;
  for (int i = 0; i < FAMILY_COUNT; i++)
    if (bench->settings.families & BIT(i) && families[i].group != GROUP_NONE) PetscCall(RaceFamily(bench, contest, &families[i], divisor));
  PetscFunctionReturn(0);
}

/* The copies lie down the diagonal, so fewer of them are a leading block of the same arrays. */
static PetscErrorCode RaceRepeated(Bench *bench, const Contest *contest, Problem *problem)
{
  const Csr     copy     = problem->matrix;
  const int32_t nonzeros = copy.row_start ? csr_nonzeros(&copy) : 0;

  PetscFunctionBeginUser;
  if (nonzeros)
    PetscCall(ProblemRepeat(FittingNonzeros(bench, contest, &copy, bench->settings.columns[0], SMALLER), bench->settings.seed, problem));
  for (const int *columns = bench->settings.columns; *columns; columns++) {
    Problem leading = *problem;

    if (nonzeros && !problem->skipped[0]) {
      const int64_t copies = (FittingNonzeros(bench, contest, &problem->matrix, *columns, SMALLER) - 1) / nonzeros + 1;

      leading.matrix.rows    = (int32_t)PetscMin(copies * copy.rows, problem->matrix.rows);
      leading.matrix.columns = (int32_t)PetscMin(copies * copy.columns, problem->matrix.columns);
    }
    leading.dense_columns = *columns;
    PetscCall(RaceTypes(bench, contest, GROUP_REAL, &leading));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode RaceSpMM(Bench *bench, EsslaDevice device)
{
  const Contest contest = {"spmm", OPERATION_SPMM, false, BenchLayouts(bench, device), SPMM_PEERS, SpMMSetUp};

  PetscFunctionBeginUser;
  PetscCall(RaceFamilies(bench, &contest, 1));
  if (bench->settings.families & REAL_FAMILIES) PetscCall(SuiteRaceReal(bench, &contest, RaceRepeated));
  PetscFunctionReturn(0);
}

PetscErrorCode RaceTiling(Bench *bench, EsslaDevice device)
{
  const unsigned layouts = BenchLayouts(bench, device) & (BIT(LAYOUT_CORE) | BIT(LAYOUT_GPU));
  const Contest  contest = {"tiling", OPERATION_TILING, false, layouts, BIT(PEER_SWEEP) | BIT(PEER_ESSLA_CORE), SpMMSetUp};

  PetscFunctionBeginUser;
  if (layouts) PetscCall(RaceFamilies(bench, &contest, SMALLER));
  PetscFunctionReturn(0);
}
