/* Making a product, its settings, and what it tells of itself. */
#include "core/spgemm/product.h"
#include "core/error.h"
#include "core/memory.h"

EsslaStatus essla_predict_product_size(EsslaMatrix *a, EsslaMatrix *b, int64_t *entries, int64_t *multiplications)
{
  REQUIRE_POINTER(a);
  REQUIRE_POINTER(b);
  REQUIRE_POINTER(entries);
  TRY(essla_check_operands(&(EsslaProduct){.recipe = essla_recipe(ESSLA_PRODUCT_AB), .backend = a->backend, .operands = {a, b}}));
  const SpgemmBackend *spgemm = a->backend->spgemm;
  const Csr           *left = &a->operands[ESSLA_NORMAL].csr, *right = &b->operands[ESSLA_NORMAL].csr;
  Prediction           prediction = {0};
  if (left->entries > 0 && right->entries > 0) {
    if (!multiplications && spgemm->predict_entries) return spgemm->predict_entries(&a->run, left, right, entries);
    TRY(spgemm->predict(&a->run, left, right, &prediction));
  }
  *entries = prediction.entries;
  if (multiplications) *multiplications = prediction.multiplications;
  return ESSLA_OK;
}

EsslaStatus essla_product_create(EsslaProductType type, EsslaMatrix *a, EsslaMatrix *b, EsslaMatrix *c, EsslaProduct **product)
{
  REQUIRE_POINTER(product);
  *product = NULL;
  REQUIRE_ENUM(type, ESSLA_PRODUCT_ABC);
  REQUIRE_POINTER(a);
  REQUIRE_POINTER(b);
  EsslaProduct made = {.recipe = essla_recipe(type), .backend = a->backend, .operands = {a, b, c}};
  if (type == ESSLA_PRODUCT_ABC) REQUIRE_POINTER(c);
  else REQUIRE(!c, "%s has two operands, so `c` must be NULL", made.recipe->name);
  TRY(essla_check_operands(&made));
  TRY(essla_allocate(sizeof made, product));
  **product = made;
  return ESSLA_OK;
}

void essla_product_destroy(EsslaProduct *product)
{
  if (product) essla_product_release(product);
  free(product);
}

EsslaStatus essla_product_set_workspace_limit(EsslaProduct *product, int64_t bytes)
{
  REQUIRE_POINTER(product);
  REQUIRE(bytes >= 0, "the workspace limit cannot be %lld: give a positive number of bytes, or 0 for none", (long long)bytes);
  product->workspace_limit = bytes;
  return ESSLA_OK;
}

EsslaStatus essla_product_get_workspace_limit(const EsslaProduct *product, int64_t *bytes)
{
  REQUIRE_POINTER(product);
  REQUIRE_POINTER(bytes);
  *bytes = product->workspace_limit;
  return ESSLA_OK;
}

EsslaStatus essla_product_set_accumulator(EsslaProduct *product, EsslaAccumulator accumulator)
{
  REQUIRE_POINTER(product);
  REQUIRE_ENUM(accumulator, ESSLA_ACCUMULATOR_DENSE);
  product->accumulator = accumulator;
  return ESSLA_OK;
}

EsslaStatus essla_product_get_accumulator(const EsslaProduct *product, EsslaAccumulator *accumulator)
{
  REQUIRE_POINTER(product);
  REQUIRE_POINTER(accumulator);
  *accumulator = product->accumulator;
  return ESSLA_OK;
}

EsslaStatus essla_product_set_format(EsslaProduct *product, EsslaFormat format)
{
  REQUIRE_POINTER(product);
  REQUIRE_ENUM(format, ESSLA_FORMAT_CSC);
  product->format = format;
  return ESSLA_OK;
}

EsslaStatus essla_product_get_format(const EsslaProduct *product, EsslaFormat *format)
{
  REQUIRE_POINTER(product);
  REQUIRE_POINTER(format);
  *format = product->format;
  return ESSLA_OK;
}

void essla_product_set_room(EsslaProduct *product, EsslaResultRoom *room, void *owner)
{
  product->room = (Room){.offer = room, .owner = owner};
}

EsslaStatus essla_product_get_count(const EsslaProduct *product, EsslaProductCount which, int64_t *count)
{
  REQUIRE_POINTER(product);
  REQUIRE_POINTER(count);
  REQUIRE_ENUM(which, ESSLA_PRODUCT_COUNT_PEAK_BYTES);
  const Stage  *stages   = product->stages;
  const int64_t counts[] = {
      [ESSLA_PRODUCT_COUNT_ROWS]    = product->rows,
      [ESSLA_PRODUCT_COUNT_COLUMNS] = product->columns,
      [ESSLA_PRODUCT_COUNT_ENTRIES] = product->is_analysed ? stages[product->recipe->stages - 1].entries : 0,
      [ESSLA_PRODUCT_COUNT_MULTIPLICATIONS] =
          product->is_analysed ? stages[0].predicted.multiplications + stages[1].predicted.multiplications : 0,
      [ESSLA_PRODUCT_COUNT_ANALYSES]     = product->analyses,
      [ESSLA_PRODUCT_COUNT_COMPUTATIONS] = product->computations,
      [ESSLA_PRODUCT_COUNT_PEAK_BYTES]   = product->ledger.peak_bytes,
  };
  *count = counts[which];
  return ESSLA_OK;
}

EsslaStatus essla_product_describe(const EsslaProduct *product, FILE *output)
{
  REQUIRE_POINTER(product);
  REQUIRE_POINTER(output);
  (void)fprintf(output, "product: %s, %d x %d%s\n", product->recipe->name, product->rows, product->columns,
                product->is_analysed ? "" : ", not analysed yet");
  for (int s = 0; product->is_analysed && s < product->recipe->stages; s++) {
    const Stage *stage = &product->stages[s];
    (void)fprintf(output, "%s: %lld multiplications, %d entries, %lld predicted\n",
                  s < product->recipe->stages - 1 ? "intermediate" : "result", (long long)stage->predicted.multiplications, stage->entries,
                  (long long)stage->predicted.entries);
    if (stage->plan) product->backend->spgemm->describe(stage, output);
  }
  (void)fprintf(output, "peak memory: %lld bytes\n", (long long)product->ledger.peak_bytes);
  return essla_finish_writing(output, "the description");
}
