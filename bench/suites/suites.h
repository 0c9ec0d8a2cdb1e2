/* A suite chooses problems and races on them, in the layouts of one device. All are collective. */
#ifndef BENCH_SUITES_SUITES_H
#define BENCH_SUITES_SUITES_H

#include "../race.h"

#include <petscpc.h>

typedef PetscErrorCode SuiteRunner(Bench *bench, EsslaDevice device);

SuiteRunner RaceSpMV, RaceProlongators, RaceEndToEnd, RaceSpMM, RaceTiling, RaceSpGEMM, RaceEx56, RaceSuperLU, RacePrecision, RaceKrylov,
    RaceMultigrid;

/* It may replace the problem's matrix. */
typedef PetscErrorCode ProblemRacer(Bench *bench, const Contest *contest, Problem *problem);

/* Reads each real matrix on rank 0, and hands it to `race`. */
PetscErrorCode SuiteRaceReal(Bench *bench, const Contest *contest, ProblemRacer *race);

/* For the suites that race the real matrices only once, either name chooses them. */
enum { REAL_FAMILIES = BIT(FAMILY_REAL) | BIT(FAMILY_REPEATED) };

/* GAMG with its default coarsening, on this rank alone. */
PetscErrorCode SuiteSetUpMultigrid(const Problem *problem, PC *pc, PetscInt *levels);

/* Generates a family on rank 0. */
static inline PetscErrorCode SuiteGenerate(Bench *bench, const Family *family, int64_t nonzeros, Problem *problem)
{
  PetscFunctionBeginUser;
  *problem = (Problem){0};
  BenchProgress(bench, "generating", family->name);
  if (bench->machine.rank == 0) PetscCall(ProblemGenerate(family, nonzeros, bench->settings.seed, bench->settings.folder, problem));
  PetscFunctionReturn(0);
}

#endif
