/* Smoothed aggregation's steps, on the matrices that each of its rules is there for. */
#include "coarsen.h"

static void expect_again(const char *name, const char *change, const Level *level, const Outcome *outcome, EsslaDevice where, int threads)
{
  Outcome again = coarsen(level, where, threads);
  expect(outcomes_agree(level, outcome, &again, where == device ? 0 : 1e-8), "%s: the same %s", name, change);
  free_outcome(&again);
}

static void scale_matrix(const Sample *matrix, double factor)
{
  for (int32_t k = 0; matrix->rows && k < entries_of(matrix); k++) matrix->value[k] *= factor;
}

static Outcome check(const char *name, const Level *level)
{
  const Outcome outcome = coarsen(level, device, 3);
  if (!expect(outcome.count > 0 && aggregates_match_sweep(level, &outcome), "%s: the aggregates of a sweep", name)) exit(finish_tests());
  expect(modes_are_factored(level, &outcome), "%s: the modes' factors", name);
  if (expect(pattern_has_whole_blocks(level, &outcome), "%s: the prolongator's pattern", name))
    expect(prolongator_is_smoothed(level, &outcome), "%s: the prolongator's values", name);
  if (device == ESSLA_DEVICE_CPU) expect(galerkin_matches_product(level, &outcome), "%s: the Galerkin product", name);
  expect_again(name, "on one thread", level, &outcome, device, 1);
  if (device != ESSLA_DEVICE_CPU) expect_again(name, "on the CPU", level, &outcome, ESSLA_DEVICE_CPU, 1);
  return outcome;
}

static void finish(Level *level, Outcome *outcome)
{
  free_level(level);
  free_outcome(outcome);
}

static void check_and_finish(const char *name, Level level)
{
  Outcome outcome = check(name, &level);
  finish(&level, &outcome);
}

/* Whether each aggregate's rows all have the same `row / divisor % modulus`. */
static bool aggregates_keep_to(const Outcome *outcome, int32_t divisor, int32_t modulus)
{
  int32_t *seen = zeroed((size_t)outcome->count, sizeof *seen);
  bool     kept = true;
  for (int32_t row = 0; kept && row < outcome->prolongator.rows; row++) {
    const int32_t label = 1 + row / divisor % modulus, own = outcome->of_row[row];
    kept      = !seen[own] || seen[own] == label;
    seen[own] = label;
  }
  free(seen);
  return kept;
}

static void test_scales(int32_t block)
{
  Level   level   = make_box((Box){block == 1 ? 14 : 8, block, 1, 1});
  Outcome outcome = check(block == 1 ? "Laplacian" : "elasticity", &level);
  expect(outcome.count * block * 8 < level.matrix.rows, "aggregates have more than 8 nodes");
  scale_matrix(&level.matrix, -0x1p600);
  expect_again("huge and negative definite", "as unscaled", &level, &outcome, device, 2);
  scale_matrix(&level.matrix, -0x1p-600);
  scale_matrix(&level.matrix, 0x1p-600);
  expect_again("tiny", "as unscaled", &level, &outcome, device, 2);
  check_and_finish("a coarse level", make_coarse_level(&level, &outcome));
  finish(&level, &outcome);
}

static void test_anisotropy(int32_t block, double threshold)
{
  enum { SIDE = 9 };
  Level level     = make_box((Box){SIDE, block, 0.03, 1});
  level.threshold = threshold;
  Outcome outcome = check("flat elements", &level);
  expect(aggregates_keep_to(&outcome, block, SIDE * SIDE), "aggregates follow the strong direction");
  expect(entries_of(&outcome.prolongator) <= 3 * level.modes * level.matrix.rows, "smoothing follows the strong direction");
  Level   coarse = make_coarse_level(&level, &outcome);
  Outcome next   = coarsen(&coarse, device, 2);
  int32_t lone   = 0;
  for (int32_t row = 0; row < coarse.matrix.rows; row++) lone += next.of_row[row] == NO_AGGREGATE;
  expect(lone == (block == 1 ? 0 : outcome.count), "a line has room for all but one rotation");
  expect(aggregates_match_sweep(&coarse, &next) && modes_are_factored(&coarse, &next), "a coarse level of lines");
  finish(&coarse, &next);
  finish(&level, &outcome);
}

/* The nodes on the interface belong with the stiff side. */
static void test_jump(void)
{
  enum { SIDE = 12 };
  Level   level   = make_box((Box){SIDE, 1, 1, 1e4});
  Outcome outcome = check("a jump", &level);
  expect(aggregates_keep_to(&outcome, SIDE * SIDE * SIDE / 2, 2), "no aggregate crosses the jump");
  finish(&level, &outcome);
}

/* The bottom is clamped, and single components elsewhere. */
static void test_identity_rows(int32_t block)
{
  enum { SIDE = 8, SPACING = 17 };
  Level level = make_box((Box){SIDE, block, 1, 1});
  bool  right = true;
  for (int32_t row = 0; row < level.matrix.rows; row++)
    if (row < SIDE * SIDE * block || row % SPACING == 0) make_identity_row(&level.matrix, row);
  Outcome outcome = check("identity rows", &level);
  for (int32_t row = 0; row < level.matrix.rows; row++) {
    right = right && (outcome.of_row[row] == NO_AGGREGATE) == (row < SIDE * SIDE * block || row % SPACING == 0);
    make_identity_row(&level.matrix, row);
  }
  expect(right, "identity rows, and no others, have no aggregate");
  free_outcome(&outcome);
  outcome = coarsen(&level, device, 2);
  expect(outcome.count == 0 && aggregates_match_sweep(&level, &outcome), "the identity has no aggregate");
  finish(&level, &outcome);
}

static void test_ghosts(void)
{
  enum { LEAVES = 20, TIED = 5, UNTIED = 6 };
  Level level  = make_star(LEAVES);
  level.ghosts = (Sample){LEAVES + 1, 1, zeroed(LEAVES + 2, sizeof(int32_t)), zeroed(1, sizeof(int32_t)), zeroed(1, sizeof(double))};
  for (int32_t row = TIED; row <= LEAVES; row++) level.ghosts.row_start[row + 1] = 1;
  level.ghosts.value[0] = -1;
  make_identity_row(&level.matrix, TIED);
  make_identity_row(&level.matrix, UNTIED);
  Outcome outcome = check("ghosts", &level);
  expect(outcome.of_row[TIED] != NO_AGGREGATE && outcome.of_row[UNTIED] == NO_AGGREGATE, "a row that only has a ghost is not lone");
  finish(&level, &outcome);
}

/* A chain whose every node is tied far more strongly to a ghost. */
static void test_strong_ghosts(void)
{
  enum { LEAVES = 200, ROWS = LEAVES + 1 };
  Level level  = make_star(LEAVES);
  level.ghosts = (Sample){ROWS, 1, zeroed(ROWS + 1, sizeof(int32_t)), zeroed(ROWS, sizeof(int32_t)), zeroed(ROWS, sizeof(double))};
  for (int32_t row = 0; row < ROWS; row++) {
    level.ghosts.row_start[row + 1] = row + 1;
    level.ghosts.value[row]         = -1000;
    for (int32_t k = level.matrix.row_start[row]; k < level.matrix.row_start[row + 1]; k++)
      if (level.matrix.column[k] == row) level.matrix.value[k] += 1000;
  }
  Outcome outcome = check("strong ghosts", &level);
  expect(outcome.count == ROWS, "nodes whose strong neighbours are all ghosts stay apart");
  finish(&level, &outcome);
}

static void test_unsymmetric(int32_t block, double removed)
{
  Level level = make_box((Box){block == 1 ? 14 : 8, block, 1, 1});
  remove_entries(&level.matrix, removed);
  for (int32_t k = 0; k < entries_of(&level.matrix); k++) level.matrix.value[k] *= 1 + uniform() / 4;
  check_and_finish("entries missing at random", level);
}

static void test_positive_entries(void)
{
  Level level = make_box((Box){8, 1, 1, 1});
  for (int32_t k = 0; k < entries_of(&level.matrix); k++) level.matrix.value[k] = fabs(level.matrix.value[k]);
  Outcome outcome = check("positive entries", &level);
  expect(outcome.count * 8 < level.matrix.rows, "a matrix without negative entries is coarsened");
  finish(&level, &outcome);
}

/* Some aggregates are too small for so many. */
static void test_random_modes(int32_t block, int32_t modes, double threshold)
{
  Level level = make_box((Box){block > 3 ? 5 : 8, block, 1, 1});
  free(level.near_null);
  level.modes     = modes;
  level.threshold = threshold;
  level.near_null = zeroed((size_t)level.matrix.rows * (size_t)modes, sizeof(double));
  for (int32_t at = 0; at < level.matrix.rows * modes; at++) level.near_null[at] = uniform();
  check_and_finish("random modes", level);
}

static void test_hub(int32_t leaves)
{
  Level   level   = make_star(leaves);
  Outcome outcome = check("a long row", &level);
  expect(outcome.prolongator.row_start[1] == (leaves < HUB_NEIGHBOURS ? outcome.count : 1), "a long row is smoothed unless it is a hub's");
  finish(&level, &outcome);
}

int main(int argc, char **argv)
{
  start_tests(argc, argv);
  for (int32_t block = 1; block <= 3; block += 2) {
    test_scales(block);
    test_identity_rows(block);
    test_unsymmetric(block, 0.5);
  }
  test_unsymmetric(1, 0.95);
  test_anisotropy(1, DEFAULT_STRENGTH_THRESHOLD);
  test_anisotropy(3, 2 * DEFAULT_STRENGTH_THRESHOLD);
  test_jump();
  test_ghosts();
  test_strong_ghosts();
  test_positive_entries();
  test_random_modes(1, MOST_MODES, 0);
  test_random_modes(2, 3, 1);
  test_random_modes(7, 7, DEFAULT_STRENGTH_THRESHOLD);
  test_hub(HUB_NEIGHBOURS - 1);
  test_hub(100000);
  return finish_tests();
}
