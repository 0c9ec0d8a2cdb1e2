/* A times A and Pt A P, the first time and with reuse. Their cost follows the multiplications, so those limit the sizes too. */
#include "../peers/peers.h"
#include "suites.h"

enum {
  MULTIPLICATIONS_A_NONZERO = 32, /* of the size asked for: a 27-point stencil's square stays within it */
  SMALLER_RMAT              = 8   /* its hubs give R-MAT hundreds of multiplications for each nonzero */
};

/* The real matrices are many, so they get this fraction of the size. */
static const int SMALLER_REAL[DEVICE_COUNT] = {6, 8};

/* The most nonzeros, up to the size asked for, for a matrix with rows like this one's. */
static int64_t FittingNonzeros(const Csr *like, int64_t size)
{
  const double multiplications = (double)csr_multiplications(like, like) / csr_nonzeros(like);

  return (int64_t)ceil((double)size * fmin(1, MULTIPLICATIONS_A_NONZERO / multiplications));
}

/* GAMG's where the problem suits it and its set-up is short beside the races; they take a moment on the GPU. */
static PetscErrorCode MakeProlongator(const Contest *contest, Problem *problem)
{
  PC       pc     = NULL;
  PetscInt levels = 0;

  PetscFunctionBeginUser;
  if (problem->group == GROUP_PDE && ContestDevice(contest) == ESSLA_DEVICE_CPU) PetscCall(SuiteSetUpMultigrid(problem, &pc, &levels));
  if (levels > 1) {
    Problem copy;
    Mat     P;

    PetscCall(PCMGGetInterpolation(pc, levels - 1, &P));
    PetscCall(ProblemFromMat(P, problem->name, problem->group, &copy));
    problem->prolongator = copy.matrix;
  } else {
    const char *error = family_prolongator(&problem->matrix, problem->block_size, &problem->prolongator);

    if (error) PetscCall(PetscStrncpy(problem->skipped, error, sizeof problem->skipped));
  }
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(0);
}

static PetscErrorCode RaceOperations(Bench *bench, const Contest *contest, Problem *problem)
{
  Contest each = *contest;

  PetscFunctionBeginUser;
  for (each.operation = OPERATION_SQUARE; each.operation <= OPERATION_PTAP_REUSE; each.operation++) {
    if (each.operation == OPERATION_PTAP && problem->matrix.row_start && !problem->skipped[0]) PetscCall(MakeProlongator(contest, problem));
    PetscCall(Race(bench, &each, problem));
  }
  csr_free(&problem->prolongator);
  PetscFunctionReturn(0);
}

static PetscErrorCode RaceFamily(Bench *bench, const Contest *contest, const Family *family)
{
  const int64_t size = bench->settings.spgemm_nonzeros[ContestDevice(contest)];
  Problem       problem;

  PetscFunctionBeginUser;
  PetscCall(SuiteGenerate(bench, family, family->group == GROUP_PDE ? size : (size - 1) / SMALLER_RMAT + 1, &problem));
  if (family->group == GROUP_PDE && problem.matrix.row_start) {
    const int64_t fitting = FittingNonzeros(&problem.matrix, size);

    if (fitting < size) {
      csr_free(&problem.matrix);
      PetscCall(SuiteGenerate(bench, family, fitting, &problem));
    }
  }
  PetscCall(RaceOperations(bench, contest, &problem));
  csr_free(&problem.matrix);
  PetscFunctionReturn(0);
}

static PetscErrorCode RaceRepeated(Bench *bench, const Contest *contest, Problem *problem)
{
  const int64_t size = (bench->settings.spgemm_nonzeros[ContestDevice(contest)] - 1) / SMALLER_REAL[ContestDevice(contest)] + 1;
  const Csr    *A    = &problem->matrix;

  PetscFunctionBeginUser;
  if (A->rows != A->columns) PetscCall(PetscStrncpy(problem->skipped, "the matrix is not square", sizeof problem->skipped));
  else if (A->row_start && !csr_nonzeros(A))
    PetscCall(PetscStrncpy(problem->skipped, "the matrix has no entries", sizeof problem->skipped));
  else if (A->row_start) PetscCall(ProblemRepeat(FittingNonzeros(A, size), bench->settings.seed, problem));
  PetscCall(RaceOperations(bench, contest, problem));
  PetscFunctionReturn(0);
}

PetscErrorCode RaceSpGEMM(Bench *bench, EsslaDevice device)
{
  const Contest contest = {"spgemm", OPERATION_SQUARE, false, BenchLayouts(bench, device), SPGEMM_PEERS, SpGEMMSetUp};
  const Family *rmat    = family_find("rmat");

  PetscFunctionBeginUser;
  for (int i = 0; i < FAMILY_COUNT; i++)
    if (bench->settings.families & BIT(i) && families[i].group == GROUP_PDE) PetscCall(RaceFamily(bench, &contest, &families[i]));
  if (bench->settings.families & REAL_FAMILIES) PetscCall(SuiteRaceReal(bench, &contest, RaceRepeated));
  if (bench->settings.families & BIT(rmat - families)) PetscCall(RaceFamily(bench, &contest, rmat));
  PetscFunctionReturn(0);
}
