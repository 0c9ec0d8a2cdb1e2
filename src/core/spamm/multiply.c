/* Products of tiled matrices, and of dense ones. Of the latter, only the tiles that the plan needs are copied. */
#include "core/matrix.h"
#include "core/spamm/spamm.h"

/* Into the workspace's result, as the plan has it. */
EsslaStatus essla_compute_tiles(EsslaSpamm *spamm)
{
  TRY(essla_number_slots(spamm, &spamm->result));
  spamm->plan.result = spamm->result.tiles;
  const Place result = in_slots(spamm->result.tiles.values);
  TRY(kernels_of(spamm)->multiply(&spamm->shop, &spamm->plan, &result));
  return essla_measure(spamm, &result, &spamm->result.tiles);
}

static EsslaStatus check_inner_sizes(int64_t rows, int64_t columns, int64_t other_rows, int64_t other_columns)
{
  REQUIRE(columns == other_rows, "a %lld x %lld matrix cannot multiply a %lld x %lld one: %lld columns meet %lld rows", (long long)rows,
          (long long)columns, (long long)other_rows, (long long)other_columns, (long long)columns, (long long)other_rows);
  return ESSLA_OK;
}

EsslaStatus essla_tiled_multiply(const EsslaTiled *a, const EsslaTiled *b, EsslaGoal goal, double value, EsslaTiled *c,
                                 EsslaSpammReport *report)
{
  REQUIRE_POINTER(a);
  REQUIRE_POINTER(b);
  REQUIRE_POINTER(c);
  EsslaSpamm  *spamm = c->spamm;
  const Tiles *left = &a->store.tiles, *right = &b->store.tiles;
  Pursuit      pursuit = essla_begin_pursuit((Goal){goal, value}, left->rows, left->columns, right->columns);
  Verdict      verdict;
  REQUIRE(a->spamm == spamm && b->spamm == spamm, "%s: the matrices were made on different EsslaSpamm objects", __func__);
  TRY(check_inner_sizes(left->rows, left->columns, right->rows, right->columns));
  TRY(essla_check_goal(pursuit.wanted));
  essla_set_factors(spamm, left, right);
  TRY(essla_rank_patches(spamm));
  TRY(essla_aim_first_attempt(spamm, &pursuit));
  do {
    TRY(essla_plan(spamm, &pursuit, &verdict));
    TRY(essla_compute_tiles(spamm));
  } while (!essla_is_satisfied(&pursuit, &verdict, spamm->result.tiles.norms.norm));
  TRY(essla_deliver(spamm, &c->store));
  if (report) *report = pursuit.report;
  return ESSLA_OK;
}

typedef struct {
  Place left, right, result;
} DenseProduct;

/* A column-major product is the row-major one of the transposes. */
static EsslaStatus take_operands(const EsslaSpamm *spamm, const EsslaDense *a, const EsslaDense *b, const EsslaDense *c,
                                 DenseProduct *product)
{
  TRY(essla_take_dense(spamm, "a", a, &product->left));
  TRY(essla_take_dense(spamm, "b", b, &product->right));
  TRY(essla_take_dense(spamm, "c", c, &product->result));
  TRY(check_inner_sizes(a->rows, a->columns, b->rows, b->columns));
  REQUIRE(c->rows == a->rows && c->columns == b->columns, "`c` is %lld x %lld, but the product is %lld x %lld", (long long)c->rows,
          (long long)c->columns, (long long)a->rows, (long long)b->columns);
  REQUIRE(!essla_dense_overlap(spamm->shop.scalar, a, c) && !essla_dense_overlap(spamm->shop.scalar, b, c), "`c` overlaps an operand");
  if (c->layout == ESSLA_COLUMN_MAJOR)
    *product = (DenseProduct){transposed(product->right), transposed(product->left), transposed(product->result)};
  return ESSLA_OK;
}

static EsslaStatus copy_needed(EsslaSpamm *spamm, const Place *dense, const Tiles *tiles)
{
  const Place slots = in_slots(tiles->values);
  return kernels_of(spamm)->move(&spamm->shop, dense, &slots, tiles->patches, tiles->count);
}

/* An earlier attempt's tiles stay marked, which does no harm. */
static EsslaStatus attempt_dense(EsslaSpamm *spamm, const DenseProduct *product, const Pursuit *pursuit, Verdict *verdict)
{
  const SpammBackend *kernels = kernels_of(spamm);
  TRY(essla_plan(spamm, pursuit, verdict));
  if (kernels->multiply_whole && verdict->products > 0 && verdict->products == pursuit->all_products)
    return kernels->multiply_whole(&spamm->shop, &product->left, &product->right, &product->result);
  TRY(essla_find_needed_tiles(spamm));
  TRY(copy_needed(spamm, &product->left, &spamm->left.tiles));
  TRY(copy_needed(spamm, &product->right, &spamm->right.tiles));
  if (verdict->products < pursuit->all_products || verdict->products == 0) TRY(kernels->clear(&spamm->shop, &product->result));
  return kernels->multiply(&spamm->shop, &spamm->plan, &product->result);
}

static EsslaStatus pursue_dense(EsslaSpamm *spamm, const DenseProduct *product, Pursuit *pursuit)
{
  Verdict verdict;
  if (kernels_of(spamm)->multiply_whole && essla_keeps_everything(spamm, pursuit, &verdict)) {
    (void)essla_is_satisfied(pursuit, &verdict, 0);
    return kernels_of(spamm)->multiply_whole(&spamm->shop, &product->left, &product->right, &product->result);
  }
  TRY(essla_rank_patches(spamm));
  TRY(essla_aim_first_attempt(spamm, pursuit));
  do {
    TRY(attempt_dense(spamm, product, pursuit, &verdict));
    if (pursuit->wanted.kind == ESSLA_GOAL_RELATIVE_ERROR) TRY(essla_measure(spamm, &product->result, &spamm->result.tiles));
  } while (!essla_is_satisfied(pursuit, &verdict, spamm->result.tiles.norms.norm));
  return ESSLA_OK;
}

EsslaStatus essla_spamm_multiply_dense(EsslaSpamm *spamm, const EsslaDense *a, const EsslaDense *b, EsslaGoal goal, double value,
                                       const EsslaDense *c, EsslaSpammReport *report)
{
  DenseProduct product;
  REQUIRE_POINTER(spamm);
  TRY(take_operands(spamm, a, b, c, &product));
  Pursuit pursuit = essla_begin_pursuit((Goal){goal, value}, a->rows, a->columns, b->columns);
  TRY(essla_check_goal(pursuit.wanted));
  TRY(essla_survey_dense(spamm, &product.left, &spamm->left));
  TRY(essla_survey_dense(spamm, &product.right, &spamm->right));
  essla_set_factors(spamm, &spamm->left.tiles, &spamm->right.tiles);
  TRY(pursue_dense(spamm, &product, &pursuit));
  if (report) *report = pursuit.report;
  return ESSLA_OK;
}
