/* One direct solve of an ordered matrix: ESSLA's refined fp32 factors against PETSc's fp64 SuperLU. */
#include "suites.h"

/* Fill follows the rows far more than the nonzeros. A sample of this size tells a family's nonzeros for each row. */
enum { SAMPLE_NONZEROS = 200000 };

/* The 3-D families, but for tet, which is singular. */
static const char *const family_names[] = {"lap7", "var27", "fem3", "mesh"};

/* The order as it is, and the pivoting that ESSLA chooses on these problems. SuperLU's own defaults fill in far more. */
static const char PEER_OPTIONS[] =
    "-peer_mat_superlu_colperm NATURAL -peer_mat_superlu_symmetricmode -peer_mat_superlu_diagpivotthresh 0.01";

static PetscErrorCode Run(const Contender *contender, PetscInt repetitions)
{
  const Arena  *arena = contender->arena;
  MatFactorInfo info;
  Mat           F;
  IS            natural;

  PetscFunctionBeginUser;
  PetscCall(MatFactorInfoInitialize(&info));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, arena->own.rows, 0, 1, &natural));
  for (PetscInt i = 0; i < repetitions; i++) {
    PetscCall(MatGetFactor(arena->aij, peer_names[contender->peer], MAT_FACTOR_LU, &F));
    if (contender->peer == PEER_SUPERLU) PetscCall(MatSetOptionsPrefix(F, "peer_"));
    PetscCall(MatLUFactorSymbolic(F, arena->aij, natural, natural, &info));
    PetscCall(MatLUFactorNumeric(F, arena->aij, &info));
    PetscCall(MatSolve(F, arena->x, arena->y));
    PetscCall(MatDestroy(&F));
  }
  PetscCall(ISDestroy(&natural));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetUp(Contender *contender)
{
  PetscFunctionBeginUser;
  if (contender->peer == PEER_SUPERLU && !PetscDefined(HAVE_SUPERLU)) PetscFunctionReturn(0);
  if (contender->peer == PEER_SUPERLU) PetscCall(PetscOptionsInsertString(NULL, PEER_OPTIONS));
  contender->run = Run;
  PetscFunctionReturn(0);
}

/* PETSc's SuperLU takes no ordering but its own, so both sides get a matrix that is in order already. */
static PetscErrorCode Dissect(Problem *problem)
{
  Problem given = *problem;
  Mat     A, ordered;
  IS      rows, columns;

  PetscFunctionBeginUser;
  PetscCall(ProblemCreateMat(&given, &A));
  PetscCall(MatGetOrdering(A, MATORDERINGND, &rows, &columns));
  PetscCall(MatPermute(A, rows, columns, &ordered));
  PetscCall(ProblemFromMat(ordered, given.name, given.group, problem));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&columns));
  PetscCall(MatDestroy(&ordered));
  PetscCall(MatDestroy(&A));
  csr_free(&given.matrix);
  PetscFunctionReturn(0);
}

static PetscErrorCode Generate(Bench *bench, const Family *family, Problem *problem)
{
  int64_t nonzeros = 0;

  PetscFunctionBeginUser;
  PetscCall(SuiteGenerate(bench, family, SAMPLE_NONZEROS, problem));
  if (problem->matrix.row_start) nonzeros = bench->settings.lu_rows * csr_nonzeros(&problem->matrix) / problem->matrix.rows;
  csr_free(&problem->matrix);
  PetscCall(SuiteGenerate(bench, family, nonzeros, problem));
  if (problem->matrix.row_start) PetscCall(Dissect(problem));
  PetscFunctionReturn(0);
}

PetscErrorCode RaceSuperLU(Bench *bench, EsslaDevice device)
{
  const Contest contest = {"superlu", OPERATION_LU, false, BenchLayouts(bench, device) & BIT(LAYOUT_CORE), BIT(PEER_SUPERLU), SetUp};
  Problem       problem;

  PetscFunctionBeginUser;
  for (size_t i = 0; contest.layouts && i < PETSC_STATIC_ARRAY_LENGTH(family_names); i++) {
    const Family *family = family_find(family_names[i]);

    if (!(bench->settings.families & BIT(family - families))) continue;
    PetscCall(Generate(bench, family, &problem));
    if (!ESSLA_HAVE_SUPERLU) PetscCall(PetscStrncpy(problem.skipped, "ESSLA was built without SuperLU", sizeof problem.skipped));
    PetscCall(Race(bench, &contest, &problem));
    csr_free(&problem.matrix);
  }
  PetscFunctionReturn(0);
}
