/* PETSc's tutorial ex56 with GAMG. It is a program of its own, so bench/ex56.sh runs it, and this records the times. */
#include "suites.h"

#include <errno.h>

enum { SPARE_ITERATIONS = 1 }; /* what another order of summation may cost */

typedef struct {
  double   seconds[MOST_ROUNDS], iterations;
  PetscInt count;
} Runs;

static int FindName(const char *name, const char *const names[], int count)
{
  int i = 0;

  while (i < count && (!name || strcmp(name, names[i]) != 0)) i++;
  return i;
}

static double NextNumber(char **rest)
{
  const char *word = strtok_r(NULL, " \n", rest);

  return word ? strtod(word, NULL) : NAN;
}

/* A line is: layout, contender, rows, nonzeros, seconds, iterations. The last are 0 if the solve failed. */
static bool ParseLine(char *line, Result *result, Runs runs[LAYOUT_COUNT][PEER_COUNT])
{
  char        *rest   = NULL;
  const int    layout = FindName(strtok_r(line, " ", &rest), layout_names, LAYOUT_COUNT);
  const int    peer   = FindName(strtok_r(NULL, " ", &rest), peer_names, PEER_COUNT);
  const double rows = NextNumber(&rest), nonzeros = NextNumber(&rest), seconds = NextNumber(&rest), iterations = NextNumber(&rest);

  if (layout == LAYOUT_COUNT || peer == PEER_COUNT || isnan(iterations) || runs[layout][peer].count == MOST_ROUNDS) return false;
  result->rows = result->columns = (int32_t)rows;
  result->nonzeros               = (int32_t)nonzeros;

  Runs *own                  = &runs[layout][peer];
  own->seconds[own->count++] = seconds;
  own->iterations            = fmax(own->iterations, iterations > 0 ? iterations : INFINITY);
  return true;
}

static PetscErrorCode Summarise(Runs *runs, double aij_iterations, Timing *timing)
{
  PetscFunctionBeginUser;
  timing->entered = true;
  if (isinf(runs->iterations)) snprintf(timing->failure, sizeof timing->failure, "it gave an error or did not converge");
  else if (aij_iterations > 0 && runs->iterations > aij_iterations + SPARE_ITERATIONS)
    snprintf(timing->failure, sizeof timing->failure, "wrong result: %g iterations, where aij takes %g", runs->iterations, aij_iterations);
  else PetscCall(SummariseSamples(runs->count, runs->seconds, &timing->seconds, &timing->spread));
  PetscFunctionReturn(0);
}

static PetscErrorCode ReadTimes(const char *path, Result *result)
{
  Runs  runs[LAYOUT_COUNT][PEER_COUNT] = {0};
  FILE *file                           = fopen(path, "r");
  char  line[256];
  bool  understood = true;

  PetscFunctionBeginUser;
  PetscCheck(file, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "cannot read %s: %s", path, strerror(errno));
  while (understood && fgets(line, sizeof line, file)) understood = ParseLine(line, result, runs);
  fclose(file);
  PetscCheck(understood, PETSC_COMM_SELF, PETSC_ERR_FILE_READ, "%s is not the output of bench/ex56.sh", path);
  for (Layout layout = 0; layout < LAYOUT_COUNT; layout++) {
    for (Peer peer = 0; peer < PEER_COUNT; peer++) {
      if (!runs[layout][peer].count || !(result->layouts & BIT(layout))) continue;
      result->rounds = runs[layout][peer].count;
      PetscCall(Summarise(&runs[layout][peer], runs[layout][PEER_AIJ].iterations, &result->timing[layout][peer]));
    }
  }
  PetscFunctionReturn(0);
}

PetscErrorCode RaceEx56(Bench *bench, EsslaDevice device)
{
  Result result = {.section   = "tutorial",
                   .name      = "ex56",
                   .group     = GROUP_NONE,
                   .operation = OPERATION_EX56,
                   .as_is     = true,
                   .layouts   = BenchLayouts(bench, device),
                   .peers     = BIT(PEER_AIJ)};

  PetscFunctionBeginUser;
  if (device != ESSLA_DEVICE_CPU || bench->machine.rank > 0) PetscFunctionReturn(0);
  result_clear_figures(&result);
  if (bench->settings.ex56_times[0]) PetscCall(ReadTimes(bench->settings.ex56_times, &result));
  if (!result.rounds)
    PetscCall(PetscStrncpy(result.skipped, "its times come from make bench, given its source in EX56", sizeof result.skipped));
  PetscCall(BenchRecord(bench, &result));
  PetscFunctionReturn(0);
}
