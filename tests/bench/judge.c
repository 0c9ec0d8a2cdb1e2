/* judge reference|targets: checks that the benchmark rejects wrong answers, and draws the right verdicts from made-up times. */
#include "../../bench/dense_reference.h"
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

/* [1 0 2; 0 3 0] times 2 columns. The output is so small that all of it is sampled. */
static void check_dense_product(EsslaScalarType scalar, EsslaLayout layout, double error)
{
  static double  x[DENSE_PERIOD];
  const Csr      A         = {2, 3, (int32_t[]){0, 2, 3}, (int32_t[]){0, 2, 1}, (double[]){1, 2, 3}};
  DenseReference reference = {.scalar = scalar, .layout = layout, .rows = 2, .columns = 2};
  char           cause[CAUSE_LENGTH];
  double         samples[4];

  for (int i = 0; i < 6; i++) x[i] = i + 1;
  dense_reference_fill(&reference, &A, 3, x);
  EXPECT(reference.count == 4 && reference.first == 0 && reference.step == 1);

  double *y = layout == ESSLA_ROW_MAJOR ? (double[]){11, 14, 9, 12} : (double[]){7, 6, 16, 15};

  dense_encode(scalar, y, 4, samples);
  EXPECT(dense_reference_accepts(&reference, samples, cause));
  y[1] += error;
  dense_encode(scalar, y, 4, samples);
  EXPECT(!dense_reference_accepts(&reference, samples, cause) && strstr(cause, layout == ESSLA_ROW_MAJOR ? "(0, 1)" : "(1, 0)"));
}

/* A = [1 2 0; 0 3 0; 0 0 4] has the square [1 8 0; 0 9 0; 0 0 16]. With P = [1 0; 1 0; 0 2], Pt A P = [6 0; 0 16]. */
static void check_sparse_products(void)
{
  const Csr A = {3, 3, (int32_t[]){0, 2, 3, 4}, (int32_t[]){0, 1, 1, 2}, (double[]){1, 2, 3, 4}};
  const Csr P = {3, 2, (int32_t[]){0, 1, 2, 3}, (int32_t[]){0, 0, 1}, (double[]){1, 1, 2}};
  Reference square, triple;
  char      cause[CAUSE_LENGTH];

  EXPECT(reference_create_sparse(&A, NULL, 1, &square) && reference_create_sparse(&A, &P, 1, &triple));
  EXPECT(square.multiplications == 5 && triple.multiplications == 7);
  EXPECT(reference_accepts_entries(&square, 4, cause) && reference_accepts_entries(&triple, 2, cause));
  EXPECT(!reference_accepts_entries(&square, 5, cause) && strstr(cause, "5 entries, not 4"));
  EXPECT(square.allowed_bytes == 64e6 + 2 * 60 + 60 && triple.allowed_bytes == 64e6 + 2 * 32 + 44 + 48);
  EXPECT(reference_accepts(&square, (double[]){square.x[0] + 8 * square.x[1], 9 * square.x[1], 16 * square.x[2]}, cause));
  EXPECT(reference_accepts(&triple, (double[]){6 * triple.x[0], 16 * triple.x[1]}, cause));
  EXPECT(!reference_accepts(&triple, (double[]){6 * triple.x[0], 16 * triple.x[1] + 1e-12}, cause));
  EXPECT(reference_accepts_order(2, (int32_t[]){7, 9, 10}, (int32_t[]){0, 1, 0}, cause));
  EXPECT(!reference_accepts_order(2, (int32_t[]){7, 8, 10}, (int32_t[]){0, 1, 0}, cause));
  EXPECT(!reference_accepts_order(1, (int32_t[]){0, 2}, (int32_t[]){1, 1}, cause));
  reference_free(&square);
  reference_free(&triple);
}

/* A chain of 6 has the aggregates {0, 1} and {2, 3, 4, 5}. Its inner rows sum to zero, so P keeps a constant there. */
static void check_prolongator(void)
{
  const Csr A = {6, 6, (int32_t[]){0, 2, 5, 8, 11, 14, 16}, (int32_t[]){0, 1, 0, 1, 2, 1, 2, 3, 2, 3, 4, 3, 4, 5, 4, 5},
                 (double[]){2, -1, -1, 2, -1, -1, 2, -1, -1, 2, -1, -1, 2, -1, -1, 2}};
  Csr       P;

  EXPECT(!family_prolongator(&A, 1, &P) && P.columns == 2);
  EXPECT(!memcmp(P.row_start, (int32_t[]){0, 1, 3, 5, 6, 7, 8}, 7 * sizeof(int32_t)));
  EXPECT(!memcmp(P.column_index, (int32_t[]){0, 0, 1, 0, 1, 1, 1, 1}, 8 * sizeof(int32_t)));
  EXPECT(fabs(P.values[1] - 2.0 / 3) < 1e-15 && fabs(P.values[2] - 1.0 / 3) < 1e-15);
  csr_free(&P);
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

/* MKL takes `speedup` times as long as ESSLA's row-major entrant, and the column-major one takes twice as long. */
static Result made_up_spmm(const char *name, Group group, int columns, double speedup)
{
  Result result = {.group = group, .operation = OPERATION_SPMM, .dense_columns = columns};

  snprintf(result.name, sizeof result.name, "%s", name);
  result.timing[LAYOUT_THREADS][PEER_ESSLA]         = (Timing){.entered = true, .seconds = 7};
  result.timing[LAYOUT_THREADS][PEER_ESSLA_CORE]    = (Timing){.entered = true, .seconds = 1};
  result.timing[LAYOUT_THREADS][PEER_ESSLA_COLUMNS] = (Timing){.entered = true, .seconds = 2};
  result.timing[LAYOUT_THREADS][PEER_MKL_ROWS]      = (Timing){.entered = true, .seconds = speedup};
  result.timing[LAYOUT_THREADS][PEER_MKL_COLUMNS]   = (Timing){.entered = true, .seconds = 3 * speedup};
  return result;
}

static void check_matrix_targets(void)
{
  const Omissions none = {0};
  Result results[] = {made_up_spmm("lap7", GROUP_PDE, 8, 1), made_up_spmm("lap7", GROUP_PDE, 32, 4), made_up_spmm("cora", GROUP_REAL, 8, 4),
                      made_up_spmm("cora", GROUP_REAL, 32, 16)};

  /* The family counts as 2, and the real matrices as 8. */
  EXPECT(fabs(judge("SpMM over MKL, best layouts", results, 4, none).figure - 4) < 1e-12);
  EXPECT(fabs(judge("  MKL, 32 columns", results, 4, none).figure - 8) < 1e-12);
  EXPECT(fabs(judge("  column-major alone, over MKL's best", results, 4, none).figure - 2) < 1e-12);
  results[0].timing[LAYOUT_THREADS][PEER_ESSLA_COLUMNS] = (Timing){.entered = true, .failure = "wrong", .seconds = NAN};
  EXPECT(judge("SpMM over MKL, best layouts", results, 4, none).verdict == VERDICT_FAILED);

  /* Errors of 0 and 3 percent. */
  for (int i = 0; i < 2; i++) {
    results[i].operation                          = OPERATION_SQUARE;
    results[i].dense_columns                      = 0;
    results[i].entries                            = 100;
    results[i].prediction[LAYOUT_THREADS].entries = 100 - 3 * i;
  }
  EXPECT(fabs(judge("size prediction, mean error in percent", results, 2, none).figure - 1.5) < 1e-12);
}

int main(int argc, char **argv)
{
  EXPECT(argc == 2);
  if (!strcmp(argv[1], "targets")) {
    check_targets();
    check_matrix_targets();
  } else {
    for (Operation operation = OPERATION_MULT; operation <= OPERATION_ADD; operation++) check_product(operation);
    check_solution();
    for (EsslaLayout layout = ESSLA_ROW_MAJOR; layout <= ESSLA_COLUMN_MAJOR; layout++) {
      check_dense_product(ESSLA_SCALAR_FLOAT64, layout, 1e-13);
      check_dense_product(ESSLA_SCALAR_FLOAT32, layout, 1e-4);
      check_dense_product(ESSLA_SCALAR_BFLOAT16, layout, 0.25);
    }
    check_sparse_products();
    check_prolongator();
  }
  return EXIT_SUCCESS;
}
