/* MatMult against every peer: on the generated families, on the real matrices as they are, and on those repeated. */
#include "../peers/peers.h"
#include "suites.h"

static PetscErrorCode RaceFamilies(Bench *bench, EsslaDevice device)
{
  const Contest contest = {"families", OPERATION_MULT, false, BenchLayouts(bench, device), SPMV_PEERS, ProductSetUp};
  Problem       problem;

  PetscFunctionBeginUser;
  for (int i = 0; i < FAMILY_COUNT; i++) {
    if (!(bench->settings.families & BIT(i))) continue;
    PetscCall(SuiteGenerate(bench, &families[i], bench->settings.nonzeros[device], &problem));
    PetscCall(Race(bench, &contest, &problem));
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

static PetscErrorCode RaceReal(Bench *bench, EsslaDevice device, bool repeated)
{
  const Contest contest = {repeated ? "repeated" : "real", OPERATION_MULT, !repeated,
                           BenchLayouts(bench, device),    SPMV_PEERS,     ProductSetUp};

  return SuiteRaceReal(bench, &contest, RaceRealMatrix);
}

PetscErrorCode RaceSpMV(Bench *bench, EsslaDevice device)
{
  PetscFunctionBeginUser;
  PetscCall(RaceFamilies(bench, device));
  if (bench->settings.families & BIT(FAMILY_REAL)) PetscCall(RaceReal(bench, device, false));
  if (bench->settings.families & BIT(FAMILY_REPEATED)) PetscCall(RaceReal(bench, device, true));
  PetscFunctionReturn(0);
}
