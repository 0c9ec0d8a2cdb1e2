/* MatMultTranspose and MatMultAdd, multigrid's restriction and prolongation, on the prolongators that GAMG builds.

   A set-up large enough to put them out of cache would take minutes. So every level is raced as it is, and the finest
   also repeated down the diagonal. */
#include "../peers/peers.h"
#include "suites.h"

/* The smoothers and the coarse solve do not shape a prolongator, and are left out. */
PetscErrorCode SuiteSetUpMultigrid(const Problem *problem, PC *pc, PetscInt *levels)
{
  PetscOptions options;
  Mat          A;

  PetscFunctionBeginUser;
  PetscCall(ProblemCreateMat(problem, &A));
  PetscCall(PetscOptionsCreate(&options));
  PetscCall(PetscOptionsInsertString(options, "-mg_levels_ksp_type richardson -mg_levels_pc_type none -mg_coarse_pc_type none"));
  PetscCall(PetscOptionsPush(options));
  PetscCall(PCCreate(PETSC_COMM_SELF, pc));
  PetscCall(PCSetType(*pc, PCGAMG));
  PetscCall(PCSetOperators(*pc, A, A));
  PetscCall(PCSetFromOptions(*pc));
  PetscCall(PCSetUp(*pc));
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&options));
  PetscCall(PCMGGetLevels(*pc, levels));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode RaceBothWays(Bench *bench, EsslaDevice device, bool as_is, const Problem *prolongator)
{
  Contest contest = {"prolongators", OPERATION_TRANSPOSE, as_is, BenchLayouts(bench, device), DEFAULT_PEERS, ProductSetUp};

  PetscFunctionBeginUser;
  PetscCall(Race(bench, &contest, prolongator));
  contest.operation = OPERATION_ADD;
  PetscCall(Race(bench, &contest, prolongator));
  PetscFunctionReturn(0);
}

/* P1 leads to the finest level, P2 to the next. */
static PetscErrorCode RaceLevels(Bench *bench, EsslaDevice device, const char *family, PC pc, PetscInt levels)
{
  PetscFunctionBeginUser;
  for (PetscInt depth = 1; depth < levels; depth++) {
    Problem prolongator = {0};
    char    name[NAME_LENGTH];
    Mat     P;

    if (pc) {
      PetscCall(PetscSNPrintf(name, sizeof name, "%s P%" PetscInt_FMT, family, depth));
      PetscCall(PCMGGetInterpolation(pc, levels - depth, &P));
      PetscCall(ProblemFromMat(P, name, GROUP_PDE, &prolongator));
    }
    PetscCall(RaceBothWays(bench, device, true, &prolongator));
    if (depth == 1) {
      PetscCall(ProblemRepeat(bench->settings.repeat_nonzeros[device], bench->settings.seed, &prolongator));
      PetscCall(PetscStrlcat(prolongator.name, " repeated", sizeof prolongator.name));
      PetscCall(RaceBothWays(bench, device, false, &prolongator));
    }
    csr_free(&prolongator.matrix);
  }
  PetscFunctionReturn(0);
}

PetscErrorCode RaceProlongators(Bench *bench, EsslaDevice device)
{
  PetscFunctionBeginUser;
  for (int i = 0; i < FAMILY_COUNT; i++) {
    Problem  problem;
    PC       pc     = NULL;
    PetscInt levels = 0;

    if (families[i].group != GROUP_PDE || !(bench->settings.families & BIT(i))) continue;
    PetscCall(SuiteGenerate(bench, &families[i], bench->settings.solver_nonzeros, &problem));
    BenchProgress(bench, "GAMG's set-up", families[i].name);
    if (problem.matrix.row_start) PetscCall(SuiteSetUpMultigrid(&problem, &pc, &levels));
    if (levels == 1) PetscCall(PetscStrncpy(problem.skipped, "the matrix is too small for GAMG to coarsen", sizeof problem.skipped));
    PetscCall(MachineMeet(&bench->machine));
    PetscCallMPI(MPI_Bcast(&levels, 1, MPIU_INT, 0, bench->machine.comm));
    if (levels > 1) PetscCall(RaceLevels(bench, device, families[i].name, pc, levels));
    else PetscCall(RaceBothWays(bench, device, false, &problem));
    PetscCall(PCDestroy(&pc));
    csr_free(&problem.matrix);
  }
  PetscFunctionReturn(0);
}
