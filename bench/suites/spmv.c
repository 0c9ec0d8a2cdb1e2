/* MatMult, exact or rounded: on the generated families, on the real matrices as they are, and on those repeated. */
#include "../peers/peers.h"
#include "suites.h"

static PetscErrorCode RaceFamilies(Bench *bench, const Contest *contest, unsigned chosen)
{
  Problem problem;

  PetscFunctionBeginUser;
  for (int i = 0; i < FAMILY_COUNT; i++) {
    if (!(bench->settings.families & chosen & BIT(i))) continue;
    PetscCall(SuiteGenerate(bench, &families[i], bench->settings.nonzeros[ContestDevice(contest)], &problem));
    PetscCall(Race(bench, contest, &problem));
    csr_free(&problem.matrix);
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode RaceRealMatrix(Bench *bench, const Contest *contest, Problem *problem)
{
  PetscFunctionBeginUser;
  if (!contest->as_is) PetscCall(ProblemRepeat(bench->settings.repeat_nonzeros[ContestDevice(contest)], bench->settings.seed, problem));
  PetscCall(Race(bench, contest, problem));
  PetscFunctionReturn(0);
}

static PetscErrorCode RaceReal(Bench *bench, Contest contest, const char *section, const char *repeated_section)
{
  PetscFunctionBeginUser;
  for (int choice = FAMILY_REAL; choice <= FAMILY_REPEATED; choice++) {
    contest.as_is   = choice == FAMILY_REAL;
    contest.section = contest.as_is ? section : repeated_section;
    if (bench->settings.families & BIT(choice)) PetscCall(SuiteRaceReal(bench, &contest, RaceRealMatrix));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode RaceSpMV(Bench *bench, EsslaDevice device)
{
  const Contest contest = {"families", OPERATION_MULT, false, BenchLayouts(bench, device), SPMV_PEERS, ProductSetUp};

  PetscFunctionBeginUser;
  PetscCall(RaceFamilies(bench, &contest, EVERY));
  PetscCall(RaceReal(bench, contest, "real", "repeated"));
  PetscFunctionReturn(0);
}

/* On the families whose exact values need all of fp64. */
PetscErrorCode RacePrecision(Bench *bench, EsslaDevice device)
{
  const unsigned chosen  = BIT(family_find("var27") - families) | BIT(family_find("fem3") - families) | BIT(family_find("mesh") - families);
  Contest        contest = {"precision", OPERATION_ROUNDED, false, BenchLayouts(bench, device), PRECISIONS | BIT(PEER_MKL) | CUSPARSE_PEERS,
                            ProductSetUp};

  PetscFunctionBeginUser;
  PetscCall(RaceFamilies(bench, &contest, chosen));
  contest.peers = PRECISIONS;
  PetscCall(RaceReal(bench, contest, "precision, real", "precision, repeated"));
  PetscFunctionReturn(0);
}
