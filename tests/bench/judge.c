/* judge reference|targets: checks that the benchmark rejects wrong answers, and draws the right verdicts from made-up times. */
#include "../../bench/reference.h"
#include "../../bench/report/targets.h"
#include "expect.h"

#include <math.h>
#include <string.h>

/* [1 0 2; 0 3 0] */
static void check_product(Operation operation)
{
  const Csr A = {2, 3, (int32_t[]){0, 2, 3}, (int32_t[]){0, 2, 1}, (double[]){1, 2, 3}};
  Reference reference;
  char      cause[CAUSE_LENGTH] = "";

  EXPECT(reference_create(&A, operation, 1, &reference));

  const double *x = reference.x, *z = operation == OPERATION_ADD ? reference.z : (double[]){0, 0};
  double *y = operation == OPERATION_TRANSPOSE ? (double[]){x[0], 3 * x[1], 2 * x[0]} : (double[]){z[0] + 2 * x[2] + x[0], z[1] + 3 * x[1]};

  EXPECT(reference_accepts(&reference, y, cause) && !cause[0]);
  y[1] += 1e-13;
  EXPECT(!reference_accepts(&reference, y, cause) && strstr(cause, "entry 1"));
  y[0] = NAN;
  EXPECT(!reference_accepts(&reference, y, cause) && strstr(cause, "entry 0"));
  reference_free(&reference);
}

static void check_solution(void)
{
  const Csr A = {2, 2, (int32_t[]){0, 1, 2}, (int32_t[]){0, 1}, (double[]){2, 4}};
  Reference reference;
  char      cause[CAUSE_LENGTH];

  EXPECT(reference_create(&A, OPERATION_GMRES, 1, &reference));
  EXPECT(reference_accepts(&reference, (double[]){reference.x[0] / 2, reference.x[1] / 4}, cause));
  EXPECT(!reference_accepts(&reference, (double[]){reference.x[0] / 2 + 1e-5, reference.x[1] / 4}, cause));
  EXPECT(!reference_accepts(&reference, (double[]){NAN, NAN}, cause));
  reference_free(&reference);
}

/* ESSLA on threads takes a second, and aij on ranks takes `speedup`. */
static Result made_up(Group group, bool as_is, double speedup)
{
  Result result = {.group = group, .as_is = as_is, .operation = OPERATION_MULT};

  result.timing[LAYOUT_THREADS][PEER_ESSLA] = (Timing){.entered = true, .seconds = 1};
  result.timing[LAYOUT_RANKS][PEER_AIJ]     = (Timing){.entered = true, .seconds = speedup};
  return result;
}

static Standing judge(const char *label, const Result *results, int count, Omissions omissions)
{
  int i = 0;

  while (i < target_count && strcmp(targets[i].label, label) != 0) i++;
  EXPECT(i < target_count);
  return target_judge(&targets[i], LAYOUT_THREADS, results, count, omissions);
}

static void check_targets(void)
{
  const char     *mean = "rmat, pruned, real over aij", *any = "any one matrix over aij or aijcusparse";
  const Omissions none      = {0};
  Result          results[] = {made_up(GROUP_IRREGULAR, false, 1), made_up(GROUP_IRREGULAR, false, 2), made_up(GROUP_REAL, false, 2),
                               made_up(GROUP_REAL, false, 8),      made_up(GROUP_NONE, false, 50),     made_up(GROUP_REAL, true, 0.9)};

  /* The two repeated matrices count once, as 4. The last two results do not count. */
  EXPECT(fabs(judge(mean, results, 6, none).figure - 2) < 1e-12 && judge(mean, results, 6, none).verdict == VERDICT_MET);
  EXPECT(judge(mean, results, 2, none).verdict == VERDICT_PARTIAL);
  EXPECT(judge(mean, results, 6, (Omissions){.size = true}).verdict == VERDICT_PARTIAL);
  EXPECT(judge(mean, results, 6, (Omissions){.real_matrices = true}).verdict == VERDICT_PARTIAL);
  EXPECT(judge("PDE over aij", results, 6, none).verdict == VERDICT_NOT_RUN);
  EXPECT(judge("rmat, pruned, real over MKL", results, 6, none).verdict == VERDICT_NOT_RUN);

  EXPECT(judge(any, results, 6, none).verdict == VERDICT_MISSED && judge(any, results, 6, none).worst == &results[5]);
  EXPECT(judge(any, results, 5, none).verdict == VERDICT_MET);
  EXPECT(judge(any, results, 5, (Omissions){.matrices = true}).verdict == VERDICT_PARTIAL);

  results[1] = made_up(GROUP_IRREGULAR, false, 0.5);
  EXPECT(judge(mean, results, 6, none).verdict == VERDICT_MISSED);
  results[3].timing[LAYOUT_THREADS][PEER_ESSLA] = (Timing){.entered = true, .failure = "wrong", .seconds = NAN};
  EXPECT(judge(mean, results, 6, none).verdict == VERDICT_FAILED);
}

int main(int argc, char **argv)
{
  EXPECT(argc == 2);
  if (!strcmp(argv[1], "targets")) check_targets();
  else {
    for (Operation operation = OPERATION_MULT; operation <= OPERATION_ADD; operation++) check_product(operation);
    check_solution();
  }
  return EXIT_SUCCESS;
}
