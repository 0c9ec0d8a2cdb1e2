/* The tiled store, chains of products, values that are not finite, and bad input. */
#include "plain.h"
#include <math.h>
#include <stdlib.h>

static const EsslaScalarType FP64 = ESSLA_SCALAR_FLOAT64;

static EsslaSpamm *spamm;
static EsslaTiled *x, *y, *z;

static EsslaTiledFacts facts_of(const EsslaTiled *tiled)
{
  EsslaTiledFacts facts;
  must(essla_tiled_get_facts(tiled, &facts));
  return facts;
}

static bool is_near(double found, double wanted)
{
  return fabs(found - wanted) <= 1e-12 * fabs(wanted);
}

static void test_sums_and_truncation(void)
{
  Plain a = decaying(300, 270, SCATTERED_TILES, true, 1, FP64), b = decaying(300, 270, SCATTERED_TILES, true, 1, FP64),
        c      = zero_plain(300, 270);
  double trace = 0, found, dropped, dropped_at_once;
  bool   same  = true;
  set_tiled(x, &a, FP64, true);
  set_tiled(y, &b, FP64, false);
  must(essla_tiled_add(2, x, -0.5, y, y));
  (void)get_tiled(y, &c, FP64, false);
  for (int64_t k = 0; k < c.rows * c.columns; k++) same &= c.value[k] == 2 * a.value[k] - 0.5 * b.value[k];
  for (int64_t k = 0; k < c.columns; k++) trace += c.value[k * (c.columns + 1)];
  must(essla_tiled_get_trace(y, &found));
  expect(same && is_near(found, trace) && is_near(facts_of(y).norm, norm_of(&c)), "a sum, its trace and its norm");

  const EsslaTiledFacts before = facts_of(x);
  must(essla_tiled_truncate(x, 1e-3, &dropped));
  (void)get_tiled(x, &c, FP64, true);
  for (int64_t k = 0; k < c.rows * c.columns; k++) c.value[k] -= a.value[k];
  expect(dropped > 0 && is_near(dropped, norm_of(&c)) && facts_of(x).bytes < before.bytes,
         "truncation frees memory, and says what it drops");
  const Placed placed = place(&a, FP64, ESSLA_COLUMN_MAJOR, 0);
  must(essla_tiled_set_dense(z, &placed.dense, 1e-3, &dropped_at_once));
  expect(is_near(dropped_at_once, dropped) && facts_of(z).tiles == facts_of(x).tiles, "dense input drops the same tiles");
  must(essla_tiled_add(1, x, -1, z, z));
  expect(facts_of(z).tiles == 0 && facts_of(z).norm == 0, "tiles that cancel are not stored");
  release(placed.memory);
  free(a.value);
  free(b.value);
  free(c.value);
}

/* Its dense form would take 128 TB, and a plan over all tiles 10^15 steps. Each entry is given in two halves. */
static void test_huge_chain(void)
{
  enum { SIZE = 4000000, CYCLE = 8, APART = SIZE / CYCLE };
  int32_t         *row_start = zeroed(SIZE + 1, sizeof *row_start), column[2 * CYCLE];
  double           values[2 * CYCLE], trace;
  EsslaSpammReport report;
  for (int row = 0; row < SIZE; row++) row_start[row + 1] = 2 * (row / APART + 1);
  for (int k = 0; k < 2 * CYCLE; k++) {
    column[k] = (k / 2 + 1) % CYCLE * APART;
    values[k] = 1.5;
  }
  must(essla_tiled_set_csr(x, SIZE, SIZE, row_start, column, values));
  for (int power = 1; power < CYCLE; power *= 2) must(essla_tiled_multiply(x, x, ESSLA_GOAL_RELATIVE_ERROR, 1e-9, x, &report));
  must(essla_tiled_get_trace(x, &trace));
  expect(trace == CYCLE * pow(3, CYCLE) && facts_of(x).tiles == CYCLE && facts_of(x).bytes < 100000, "a cycle's eighth power has trace %g",
         trace);
  free(row_start);
}

static void test_not_finite(void)
{
  for (int trial = 0; trial < 8; trial++) {
    Plain a = decaying(200, 200, EXPONENTIAL, false, 1, FP64), b = decaying(200, 200, EXPONENTIAL, false, 1, FP64),
          c = zero_plain(200, 200);
    EsslaSpammReport report;
    (trial / 4 ? a : b).value[199] = trial % 3 ? NAN : -INFINITY;
    set_tiled(x, &a, FP64, trial % 2);
    set_tiled(y, &b, FP64, trial % 2);
    must(essla_tiled_truncate(trial / 4 ? x : y, INFINITY, NULL));
    must(essla_tiled_multiply(x, y, trial % 4, trial % 4 == ESSLA_GOAL_SHARE ? 0 : 1e30, z, &report));
    (void)get_tiled(z, &c, FP64, true);
    expect(!isfinite(c.value[199]) && isinf(report.bound) && isinf(facts_of(z).norm),
           "a NaN or an Inf in a far corner shows, under goal %d", trial % 4);
    free(a.value);
    free(b.value);
    free(c.value);
  }
}

/* The terms of each entry cancel, but for a part in 10^8 that lies in small tiles. A trial product must not be trusted. */
static void test_cancellation(void)
{
  Plain            a = zero_plain(64, 384), b = zero_plain(384, 64), c = zero_plain(64, 64);
  EsslaSpammReport report;
  double           norm, error;
  for (int64_t k = 0; k < a.rows * a.columns; k++) {
    const int64_t third = k % 384 / 128;
    a.value[k]          = third == 0 ? 1 : third == 1 ? -1 : 1e-8;
    b.value[k]          = 1;
  }
  set_tiled(x, &a, FP64, false);
  set_tiled(y, &b, FP64, false);
  must(essla_tiled_multiply(x, y, ESSLA_GOAL_RELATIVE_ERROR, 1e-3, z, &report));
  (void)get_tiled(z, &c, FP64, false);
  compare_product(&a, &b, &c, &norm, &error);
  expect(error <= report.bound && report.bound <= 1e-3 * norm, "a relative error of %g where the large terms cancel", error / norm);
  free(a.value);
  free(b.value);
  free(c.value);
}

static void test_refusals(void)
{
  const EsslaStatus BAD = ESSLA_ERROR_ARGUMENT;
  const Plain       a = decaying(40, 50, FLAT, false, 1, FP64), square = zero_plain(40, 40);
  const Placed      wide = place(&a, FP64, ESSLA_ROW_MAJOR, 0), c = place(&square, FP64, ESSLA_ROW_MAJOR, 0);
  EsslaSpamm       *other;
  EsslaTiled       *stranger;
  set_tiled(x, &a, FP64, false);
  set_tiled(y, &square, FP64, false);
  expect(refused(essla_tiled_multiply(x, y, ESSLA_GOAL_ERROR, 1, x, NULL), BAD, "50 columns meet 40 rows"), "sizes that do not fit");
  expect(refused(essla_tiled_multiply(y, x, ESSLA_GOAL_ERROR, -1, x, NULL), BAD, "tolerance cannot be -1"), "a negative tolerance");
  expect(refused(essla_tiled_multiply(y, x, ESSLA_GOAL_THRESHOLD, NAN, x, NULL), BAD, "threshold cannot be"), "a threshold of NaN");
  expect(refused(essla_tiled_multiply(y, x, ESSLA_GOAL_SHARE, 5, x, NULL), BAD, "from 0 to 1"), "a share in percent");
  expect(refused(essla_tiled_multiply(y, x, 4, 0, x, NULL), BAD, "not an EsslaGoal"), "an unknown goal");
  expect(refused(essla_tiled_add(1, x, 1, y, x), BAD, "cannot be added"), "a sum of two sizes");
  expect(refused(essla_tiled_truncate(x, -1, NULL), BAD, "give 0 or more"), "a negative drop");
  expect(refused(essla_tiled_get_dense(x, &c.dense), BAD, "40 x 40"), "a dense matrix of another size");
  expect(refused(essla_tiled_set_csr(x, 1, 3, (int32_t[]){0, 1}, (int32_t[]){3}, (double[]){1}), BAD, "row 0"), "a column past the end");
  expect(refused(essla_tiled_set_csr(x, 1, 3, (int32_t[]){1, 2}, (int32_t[]){1}, (double[]){1}), BAD, "zero-based"), "one-based arrays");
  expect(refused(essla_spamm_multiply_dense(spamm, &c.dense, &wide.dense, 0, 0, &c.dense, NULL), BAD, "product is 40 x 50"),
         "a result's size");
  expect(refused(essla_spamm_multiply_dense(spamm, &c.dense, &wide.dense, 0, 0, &wide.dense, NULL), BAD, "overlaps"), "an overlap");
  expect(refused(essla_spamm_set_tf32(spamm, 1), ESSLA_ERROR_UNSUPPORTED, "fp32"), "tf32 for fp64");
  expect(refused(essla_spamm_create(ESSLA_DEVICE_CPU, ESSLA_SCALAR_BFLOAT16, &other), ESSLA_ERROR_UNSUPPORTED, "no kernels"),
         "bfloat16 on the CPU");
  must(essla_spamm_create(device, FP64, &other));
  must(essla_tiled_create(other, &stranger));
  expect(refused(essla_tiled_multiply(y, x, 0, 0, stranger, NULL), BAD, "different EsslaSpamm"), "matrices of two workspaces");
  expect(facts_of(x).columns == 50 && is_near(facts_of(x).norm, norm_of(&a)), "a matrix outlasts all refusals");
  essla_tiled_destroy(stranger);
  essla_spamm_destroy(other);
  release(wide.memory);
  release(c.memory);
  free(a.value);
  free(square.value);
}

static void test_infinity_at_the_edge(void)
{
  Plain  square = {2, 2, (double[]){INFINITY, 1, 1, 1}}, ones = {2, 2, (double[]){1, 1, 1, 1}};
  double trace;
  set_tiled(x, &square, FP64, true);
  set_tiled(y, &ones, FP64, true);
  for (int twice = 0; twice < 2; twice++) must(essla_tiled_multiply(x, y, ESSLA_GOAL_ERROR, 0, x, NULL));
  (void)get_tiled(x, &square, FP64, false);
  expect(isinf(square.value[0]) && isinf(square.value[1]) && square.value[2] == 4, "an Inf stays one in a second product");
  set_tiled(x, &(Plain){2, 1, (double[]){1, INFINITY}}, FP64, true);
  set_tiled(y, &(Plain){1, 1, (double[]){1}}, FP64, true);
  must(essla_tiled_multiply(x, y, ESSLA_GOAL_ERROR, 0, z, NULL));
  must(essla_tiled_get_trace(z, &trace));
  expect(trace == 1, "an Inf below the diagonal's end makes the trace %g", trace);
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  must(essla_spamm_create(device, FP64, &spamm));
  must(essla_tiled_create(spamm, &x));
  must(essla_tiled_create(spamm, &y));
  must(essla_tiled_create(spamm, &z));
  test_sums_and_truncation();
  test_huge_chain();
  test_not_finite();
  test_infinity_at_the_edge();
  test_cancellation();
  test_refusals();
  essla_tiled_destroy(x);
  essla_tiled_destroy(y);
  essla_tiled_destroy(z);
  essla_spamm_destroy(spamm);
  return finish_tests();
}
