/* A suite chooses problems and races on them, in the layouts of one device. All are collective. */
#ifndef BENCH_SUITES_SUITES_H
#define BENCH_SUITES_SUITES_H

#include "../race.h"

typedef PetscErrorCode SuiteRunner(Bench *bench, EsslaDevice device);

SuiteRunner RaceSpMV, RaceProlongators, RaceEndToEnd;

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
