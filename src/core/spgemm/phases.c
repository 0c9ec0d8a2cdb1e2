/* A product's symbolic and numeric phases, stage by stage. */
#include "core/error.h"
#include "core/memory.h"
#include "core/spgemm/product.h"

EsslaStatus essla_check_result_size(const Stage *stage, int64_t entries)
{
  if (entries <= INT32_MAX) return ESSLA_OK;
  return FAILURE(ESSLA_ERROR_UNSUPPORTED, "the %d x %d product has at least %lld entries, and 32-bit indices count only to %d",
                 stage->left.rows, stage->right.columns, (long long)entries, INT32_MAX);
}

EsslaStatus essla_product_allocate(EsslaProduct *product, size_t bytes, void *pointer)
{
  TRY(product->backend->allocate(bytes, pointer));
  record_bytes(&product->ledger, (int64_t)bytes);
  return ESSLA_OK;
}

void essla_product_release(EsslaProduct *product)
{
  const Backend *backend = product->backend;
  for (int s = 0; s < product->recipe->stages; s++) {
    Stage *stage = &product->stages[s];
    if (stage->plan) backend->spgemm->release_plan(stage);
    stage->plan = NULL;
    backend->release(stage->row_start);
    if (stage->column != stage->room.column) backend->release(stage->column);
    if (stage->value != stage->room.value) backend->release(stage->value);
    stage->row_start = stage->column = NULL;
    stage->value                     = NULL;
  }
  backend->release((void *)product->transpose.row_start);
  product->transpose    = (Csr){0};
  product->ledger.bytes = 0;
  product->is_analysed  = false;
}

static size_t value_bytes_of(const Stage *stage)
{
  return (size_t)stage->entries * (size_t)scalar_bytes(stage->left.scalar);
}

static EsslaStatus make_values(EsslaProduct *product, Stage *stage)
{
  const size_t bytes = value_bytes_of(stage);
  if (!stage->value && stage->room.column && stage->column == stage->room.column) {
    stage->value = stage->room.value;
    record_bytes(&product->ledger, (int64_t)bytes);
  }
  return stage->value ? ESSLA_OK : essla_product_allocate(product, bytes, &stage->value);
}

static EsslaStatus analyse_empty_stage(EsslaProduct *product, Stage *stage)
{
  const size_t bytes = ((size_t)stage->left.rows + 1) * sizeof(int32_t);
  int32_t     *zeros;
  TRY(essla_product_allocate(product, bytes, &stage->row_start));
  TRY(essla_product_allocate(product, 0, &stage->column));
  TRY(essla_allocate(bytes, &zeros));
  const EsslaStatus status = product->backend->copy(&product->operands[0]->run, stage->row_start, memset(zeros, 0, bytes), bytes);
  free(zeros);
  return status;
}

/* Into the stage's own array if `values` is NULL. */
static EsslaStatus compute_stage(EsslaProduct *product, Stage *stage, double *values)
{
  if (!values) TRY(make_values(product, stage));
  if (stage->entries == 0) return ESSLA_OK;
  return product->backend->spgemm->compute(&product->operands[0]->run, stage, values ? values : stage->value);
}

/* Gives it its settings and its factors. */
EsslaStatus essla_start_stage(EsslaProduct *product, int stage)
{
  product->stages[stage] = (Stage){.workspace_limit = product->workspace_limit,
                                   .accumulator     = product->accumulator,
                                   .format          = product->format,
                                   .observer        = product->operands[0]->observer,
                                   .ledger          = &product->ledger};
  if (stage == product->recipe->stages - 1) product->stages[stage].room = product->room;
  return essla_bind_factors(product, stage);
}

EsslaStatus essla_analyse_stage(EsslaProduct *product, int stage, bool with_values)
{
  Stage *own = &product->stages[stage];
  if (has_multiplications(own)) TRY(product->backend->spgemm->analyse(&product->operands[0]->run, own, with_values));
  else TRY(analyse_empty_stage(product, own));
  return with_values && !own->value ? compute_stage(product, own, NULL) : ESSLA_OK;
}

static EsslaStatus analyse_stages(EsslaProduct *product, bool with_values)
{
  for (int s = 0; s < product->recipe->stages; s++) {
    TRY(essla_start_stage(product, s));
    TRY(essla_analyse_stage(product, s, with_values));
  }
  return ESSLA_OK;
}

static bool is_in_an_operand(const EsslaProduct *product, const void *memory, size_t bytes)
{
  for (int i = 0; memory && i < product->recipe->operands; i++) {
    const Csr   *csr     = &product->operands[i]->operands[ESSLA_NORMAL].csr;
    const size_t entries = (size_t)csr->entries;
    if (overlap(memory, bytes, csr->row_start, (size_t)csr->rows * sizeof(int32_t)) ||
        overlap(memory, bytes, csr->column, entries * sizeof(int32_t)) ||
        overlap(memory, bytes, csr->value, entries * (size_t)scalar_bytes(csr->scalar)))
      return true;
  }
  return false;
}

static EsslaStatus check_apart(const EsslaProduct *product, const void *memory, size_t bytes)
{
  REQUIRE(!is_in_an_operand(product, memory, bytes), "the result of %s overlaps an operand: copy it first, or let two products take turns",
          product->recipe->name);
  return ESSLA_OK;
}

/* The old result is freed before the operands are read. */
static EsslaStatus check_can_release(const EsslaProduct *product)
{
  const Stage *last    = &product->stages[product->recipe->stages - 1];
  const size_t entries = (size_t)last->entries;
  TRY(check_apart(product, last->row_start, (size_t)last->left.rows * sizeof(int32_t)));
  if (last->column != last->room.column) TRY(check_apart(product, last->column, entries * sizeof(int32_t)));
  return last->value == last->room.value ? ESSLA_OK : check_apart(product, last->value, value_bytes_of(last));
}

static EsslaStatus analyse(EsslaProduct *product, bool with_values)
{
  TRY(essla_check_operands(product));
  TRY(check_can_release(product));
  essla_product_release(product);
  const EsslaStatus status = analyse_stages(product, with_values);
  if (status != ESSLA_OK) {
    essla_product_release(product);
    return status;
  }
  for (int i = 0; i < product->recipe->operands; i++) product->pattern_versions[i] = product->operands[i]->pattern_version;
  product->is_analysed = true;
  product->analyses++;
  return ESSLA_OK;
}

EsslaStatus essla_product_analyse(EsslaProduct *product)
{
  REQUIRE_POINTER(product);
  return analyse(product, false);
}

static bool is_current(const EsslaProduct *product)
{
  for (int i = 0; i < product->recipe->operands; i++)
    if (product->pattern_versions[i] != product->operands[i]->pattern_version) return false;
  return product->is_analysed;
}

static EsslaStatus compute_stages(EsslaProduct *product, double *values)
{
  const Stage *last = &product->stages[product->recipe->stages - 1];
  TRY(check_apart(product, values ? values : last->value, value_bytes_of(last)));
  for (int s = 0; s < product->recipe->stages; s++) {
    TRY(essla_bind_factors(product, s));
    TRY(compute_stage(product, &product->stages[s], s == product->recipe->stages - 1 ? values : NULL));
  }
  return ESSLA_OK;
}

EsslaStatus essla_product_compute(EsslaProduct *product, void *values)
{
  REQUIRE_POINTER(product);
  REQUIRE(!values || is_current(product), "%s: call essla_product_analyse() to learn the size that `values` needs",
          product->is_analysed ? "an operand has been given a new pattern" : "there has been no symbolic phase");
  TRY(is_current(product) ? compute_stages(product, values) : analyse(product, true));
  product->computations++;
  for (int s = 0; product->operands[0]->check == ESSLA_CHECK_RESULTS && s < product->recipe->stages; s++) {
    const Stage *stage = &product->stages[s];
    TRY(essla_verify_stage(product->operands[0], stage, values && s == product->recipe->stages - 1 ? values : stage->value));
  }
  return ESSLA_OK;
}

EsslaStatus essla_product_get_csr(EsslaProduct *product, const void **row_start, const void **column_index, void **values)
{
  REQUIRE_POINTER(product);
  REQUIRE(product->is_analysed, "%s: there is no result before the symbolic phase", __func__);
  Stage *last = &product->stages[product->recipe->stages - 1];
  if (values) TRY(make_values(product, last));
  if (values) *values = last->value;
  if (row_start) *row_start = last->row_start;
  if (column_index) *column_index = last->column;
  return ESSLA_OK;
}
