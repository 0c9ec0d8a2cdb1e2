/* From a product's type and operands to the factors of its stages. */
#include "core/error.h"
#include "core/names.h"
#include "core/spgemm/product.h"

/* A triple product starts from the right: in multigrid that factor is the narrow one, and so is the intermediate. */
const Recipe *essla_recipe(EsslaProductType type)
{
  static const Recipe recipes[] = {
      [ESSLA_PRODUCT_AB]   = {"A B", 2, 1, {FACTOR_A}, {FACTOR_B}},
      [ESSLA_PRODUCT_ATB]  = {"A' B", 2, 1, {FACTOR_A_TRANSPOSED}, {FACTOR_B}},
      [ESSLA_PRODUCT_ABT]  = {"A B'", 2, 1, {FACTOR_A}, {FACTOR_B_TRANSPOSED}},
      [ESSLA_PRODUCT_PTAP] = {"B' A B", 2, 2, {FACTOR_A, FACTOR_B_TRANSPOSED}, {FACTOR_B, FACTOR_FIRST_RESULT}},
      [ESSLA_PRODUCT_RART] = {"B A B'", 2, 2, {FACTOR_A, FACTOR_B}, {FACTOR_B_TRANSPOSED, FACTOR_FIRST_RESULT}},
      [ESSLA_PRODUCT_ABC]  = {"A B C", 3, 2, {FACTOR_B, FACTOR_A}, {FACTOR_C, FACTOR_FIRST_RESULT}},
  };
  return &recipes[type];
}

static bool is_transposed(Factor factor)
{
  return factor == FACTOR_A_TRANSPOSED || factor == FACTOR_B_TRANSPOSED;
}

static int operand_of(Factor factor)
{
  return (int)(is_transposed(factor) ? factor - FACTOR_A_TRANSPOSED : factor);
}

/* Only its sizes are of use if it is transposed. */
static const Csr *shape_of(const EsslaProduct *product, Factor factor)
{
  return &product->operands[operand_of(factor)]->operands[is_transposed(factor) ? ESSLA_TRANSPOSE : ESSLA_NORMAL].csr;
}

/* Also sets the result's sizes. */
EsslaStatus essla_check_operands(EsslaProduct *product)
{
  static const char *const names[] = {"A", "B", "C", "A'", "B'"};
  const Recipe            *recipe  = product->recipe;
  const EsslaScalarType    scalar  = is_complex(product->operands[0]->scalar) ? ESSLA_SCALAR_COMPLEX128 : ESSLA_SCALAR_FLOAT64;
  for (Factor factor = FACTOR_A; (int)factor < recipe->operands; factor++) {
    REQUIRE(product->operands[factor]->backend == product->backend, "in %s, A and %s are on different devices", recipe->name,
            names[factor]);
    if (product->operands[factor]->scalar != scalar)
      return FAILURE(ESSLA_ERROR_UNSUPPORTED, "sparse times sparse needs %s values, which %s does not have", essla_scalar_names[scalar],
                     names[factor]);
    TRY(essla_count_entries(product->operands[factor]));
  }
  for (int stage = 0; stage < recipe->stages; stage++) {
    const Factor left = recipe->left[stage], right = stage == 0 ? recipe->right[0] : recipe->left[0];
    const Csr   *first = shape_of(product, left), *second = shape_of(product, right);
    REQUIRE(first->columns == second->rows, "the sizes do not fit in %s: %s is %d x %d, and %s is %d x %d", recipe->name, names[left],
            first->rows, first->columns, names[right], second->rows, second->columns);
  }
  product->rows    = shape_of(product, recipe->left[recipe->stages - 1])->rows;
  product->columns = shape_of(product, recipe->right[0])->columns;
  return ESSLA_OK;
}

static EsslaStatus make_transpose(EsslaProduct *product, const Csr *csr)
{
  int32_t *row_start;
  product->transpose = (Csr){.rows = csr->columns, .columns = csr->rows, .entries = csr->entries, .scalar = csr->scalar};
  if (csr->entries == 0) return ESSLA_OK;
  TRY(essla_product_allocate(product, ((size_t)csr->columns + 1 + 2 * (size_t)csr->entries) * sizeof(int32_t), &row_start));
  int32_t *column = row_start + csr->columns + 1, *source = column + csr->entries;
  product->transpose.row_start = row_start;
  product->transpose.column    = column;
  product->transpose.source    = source;
  return product->backend->transpose(&product->operands[0]->run, csr, row_start, column, source);
}

static EsslaStatus bind(EsslaProduct *product, Factor factor, Csr *csr)
{
  *csr = factor == FACTOR_FIRST_RESULT ? result_of(&product->stages[0]) : product->operands[operand_of(factor)]->operands[ESSLA_NORMAL].csr;
  if (!is_transposed(factor)) return ESSLA_OK;
  if (!product->transpose.row_start) TRY(make_transpose(product, csr));
  product->transpose.value = csr->value;
  *csr                     = product->transpose;
  return ESSLA_OK;
}

/* Points a stage at its factors' current arrays. */
EsslaStatus essla_bind_factors(EsslaProduct *product, int stage)
{
  TRY(bind(product, product->recipe->left[stage], &product->stages[stage].left));
  return bind(product, product->recipe->right[stage], &product->stages[stage].right);
}
